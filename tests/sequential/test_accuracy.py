import math

import mpmath
import numpy as np
import pytest

from tests.reference import ANSWERS, rule_of, shape_of
from tests.sequential.paths import forced
from tests.sequential.sweep import sweep_of

CLOSED_FORMS = [
    *("uniform-midrange", "normal-mean", "normal-t", "normal-variance", "normal-effect-size", "bernoulli"),
    *("poisson", "poisson-ab", "guarantee-time-mean", "pareto-tail", "german-tank", "disc-radius"),
]
IMPLICIT = ["truncated-exponential", "gamma-shape"]
SMALL_MULTIPLE = 128  # the seven bits that a sum of sums may lose before it is redone


def assert_accurate(errors):
    error, *where = max(errors, key=lambda error: error[0])
    assert error <= SMALL_MULTIPLE, where


@pytest.mark.parametrize("name", CLOSED_FORMS + IMPLICIT)
def test_the_error_is_that_of_rounding_the_inputs(name):
    sweep = sweep_of(name)
    points = sweep.points(thorough=name in CLOSED_FORMS)
    assert len(set(map(sweep.kind, points))) >= 3
    assert_accurate(sweep.errors(points))


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize(
    "name", ["uniform-midrange", "normal-t", "normal-effect-size", "guarantee-time-mean", "disc-radius"]
)
def test_a_problem_restated_in_other_units_is_as_accurate(name, unit):
    constants = shape_of(name).problem.constants.items()
    scaled = {} if name == "normal-effect-size" else {symbol: unit * value for symbol, value in constants}
    sweep = sweep_of(name, scaled, unit)
    assert_accurate(sweep.errors(sweep.beside_edges(6, (1e-12, 1e-5, 0.03))))
    for data, sample in zip(sweep.samples, ANSWERS[name]["samples"], strict=True):
        if not sample.get("hard"):
            np.testing.assert_allclose(
                sweep.rule.evaluate(data), np.array(sample["log_lr"], float), rtol=1e-11
            )


@pytest.mark.parametrize("name", CLOSED_FORMS + IMPLICIT)
def test_every_path_gives_the_reference_values(name):
    rule, exact = rule_of(name), shape_of(name).lambdify(dps=25)
    close = {"rtol": 1e-13, "atol": 1e-28} if name in CLOSED_FORMS else {"rtol": 1e-10, "atol": 1e-10}
    for sample in ANSWERS[name]["samples"]:
        data, wanted = sample["data"], np.array(sample["log_lr"], float)
        np.testing.assert_allclose(np.array(exact.evaluate(data), float), wanted, rtol=1e-15, atol=1e-28)
        for compiled in (False, True):
            with forced(compiled):
                np.testing.assert_allclose(rule.evaluate(data), wanted, **close)
                np.testing.assert_allclose(rule.run(data, 0.5, min_n=len(data)).log_lr, wanted, **close)


@pytest.mark.parametrize("count", [30, 1e3, 1e6, 1e9, 1e15, 1e30, 1e100])
def test_a_sup_at_infinity_keeps_its_digits(count):
    """All the mass can sit on the largest count, so the sup is that of a point mass."""
    with mpmath.workdps(30):
        total = mpmath.fsum(
            mpmath.mpf(2) ** k / mpmath.factorial(k) for k in range(31 if count == 30 else 99)
        )
        wanted = mpmath.loggamma(mpmath.mpf(count) + 1) - count * mpmath.log(2) + mpmath.log(total)
    found, _ = rule_of("truncated-poisson").log_lr(1, [count], [count])
    assert found == pytest.approx(float(wanted), rel=1e-14)


@pytest.mark.parametrize("mean", [5.9e9, 5.9e18, 5.9e25, 3e29, 2.5e50, 3e99])
def test_a_curvature_lost_to_rounding_does_not_end_the_climb(mean):
    """Cut so far above its mean, the law is a plain Poisson."""
    found, _ = rule_of("truncated-poisson").log_lr(1, [mean], [mean * 3])
    assert found == pytest.approx(mean * math.log(mean / 2) - mean + 2, rel=1e-14)


def test_a_peak_narrower_than_the_spacing_of_floats_is_integrated():
    """With η1 fixed, the sup grows in proportion to the data's scale once they dwarf 1/η1."""
    rule, data = (
        rule_of("truncated-normal"),
        np.array(ANSWERS["truncated-normal"]["samples"][0]["data"], float),
    )
    per_unit = [np.divide(rule.evaluate(data * unit), unit) for unit in (1e14, 1e30, 1e60)]
    np.testing.assert_allclose(per_unit[1:], [per_unit[0]] * 2, rtol=1e-10)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_a_hessian_beyond_the_range_of_doubles_changes_nothing(unit):
    shape, sample = shape_of("truncated-normal-mean"), ANSWERS["truncated-normal-mean"]["samples"][1]
    rule, data = shape.lambdify({"mu1": 0.5 * unit}), unit * np.array(sample["data"], float)
    for found in (rule.evaluate(data), rule.log_lr(*rule.statistics(data))):
        np.testing.assert_allclose(found, np.array(sample["log_lr"], float), rtol=1e-10)
