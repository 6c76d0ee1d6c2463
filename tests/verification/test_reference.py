import math

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some

import symtrunc as st
from symtrunc.errors import ConvergenceError, DataError
from symtrunc.verification.reference import reference_log_lr
from tests.reference import ANSWERS, problem_of

x, mu, theta = sp.symbols("x mu theta", real=True)

EVERY_SAMPLE = ["bernoulli", "bernoulli-ab", "german-tank", "uniform-midrange", "uniform-unit-width"]
# A case, the start of a sample's note, and the digits asked of the result.
ONE_SAMPLE = [
    ("disc-radius", "", 18),
    ("normal-mean-three-point", "", 18),
    ("quartic-tilt", "three observations", 18),
    ("three-sigma-normal", "outliers on both sides", 18),
    ("gutenberg-richter", "piled at the top", 18),
    ("pentanomial", "no pair lost", 18),
    ("truncated-poisson", "all equal to N", 15),
    ("truncated-normal-mean", "three observations: the sup is the limit", 8),
]


def assert_matches(name, sample, digits):
    found = reference_log_lr(problem_of(name), sample["data"], dps=20)
    with mpmath.workdps(40):
        for value, expected in zip(found, map(mpmath.mpf, sample["log_lr"]), strict=True):
            assert value == expected or abs(value - expected) < 10.0**-digits * (1 + value), sample["note"]


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_matches_every_known_answer(name):
    for sample in ANSWERS[name]["samples"]:
        if "scale" not in sample["note"]:
            assert_matches(name, sample, 18)


@pytest.mark.parametrize(("name", "note", "digits"), ONE_SAMPLE)
def test_matches_a_known_answer_of_each_kind(name, note, digits):
    assert_matches(name, next(s for s in ANSWERS[name]["samples"] if s["note"].startswith(note)), digits)


@settings(max_examples=25)
@given(some.lists(some.integers(1, 40).map(lambda k: k / 16), min_size=1, max_size=6))
def test_uniform_end_point(data):
    against_H0, against_H1 = reference_log_lr(problem_of("uniform-endpoint"), data, dps=20)
    assert against_H0 == (0 if max(data) <= 1 else math.inf)
    assert float(against_H1) == pytest.approx(len(data) * math.log(max(1.5 / max(data), 1)), abs=1e-14)


def test_unbounded_likelihood_is_nan_unless_ruled_out():
    found = reference_log_lr(problem_of("uniform-midrange-density"), [-3.0, -3.0], dps=20)
    assert mpmath.isnan(found[0])
    assert found[1] == math.inf


def test_strict_inequality_keeps_out_an_atom():
    family = st.Family(x, density=sp.exp(-((x - mu) ** 2) / 2), parameters=[mu])
    atoms = sp.Eq(mu, 0) | sp.Eq(mu, 1) | sp.Eq(mu, 2)
    problem = st.Problem(family, H0=mu < 1, H1=mu > 1, prior_support=atoms)
    assert list(map(float, reference_log_lr(problem, [1.25], dps=15))) == pytest.approx([0.75, 0.25])


def test_a_datum_on_an_open_edge_of_a_hypothesis_does_not_rule_it_out():
    family = st.Family(x, density=1, support=(x >= 0) & (x <= theta), parameters=[theta])
    found = reference_log_lr(st.Problem(family, H0=theta < 1, H1=theta >= 2), [1.0], dps=15)
    assert list(map(float, found)) == pytest.approx([0, math.log(2)], abs=1e-14)


@pytest.mark.parametrize(
    ("density", "support", "data", "expected"),
    [(sp.exp(-x / theta), x >= mu, [0.0, 1.0], math.inf), (1, abs(x - mu) <= theta, [0.0, 0.0], math.nan)],
    ids=["falling", "rising"],
)
def test_an_edge_that_holds_no_distribution_gives_a_limit(density, support, data, expected):
    """Under H1 the support reaches 0 only as theta does."""
    family = st.Family(x, density=density, support=support, parameters=[mu, theta], parameter_space=theta > 0)
    found = reference_log_lr(st.Problem(family, H0=mu <= 0, H1=mu >= 2 * theta), data, dps=15)
    assert float(found[1]) == pytest.approx(expected, nan_ok=True)


def test_empty_cells_under_a_curved_hypothesis_are_no_pole():
    """Every count is in the cell of p, so each hypothesis allows a likelihood as near 1 as one likes."""
    y, z, p, q, r = sp.symbols("y z p q r", real=True)
    rest = 1 - p - q - r
    family = st.Family(
        [x, y, z],
        density=p**x * q**y * r**z * rest ** (1 - x - y - z),
        support=(x >= 0) & (y >= 0) & (z >= 0) & (x + y + z <= 1),
        parameters=[p, q, r],
        parameter_space=(p > 0) & (q > 0) & (r > 0) & (rest > 0),
        integers=[x, y, z],
    )
    problem = st.Problem(family, H0=q * r <= p * rest, H1=q * r >= 3 * p * rest)
    # Each sup is a limit in a corner, which a search only approaches.
    assert list(map(float, reference_log_lr(problem, [[1, 0, 0]], dps=15))) == pytest.approx([0, 0], abs=1e-6)


def test_leaves_the_precision_of_mpmath_alone():
    before = mpmath.mp.prec
    reference_log_lr(problem_of("bernoulli"), [0, 1], dps=40)
    assert mpmath.mp.prec == before


@pytest.mark.parametrize("data", [[], [math.nan], [[1, 2]], ["one"], [-1.0]])
def test_bad_data_are_refused(data):
    with pytest.raises(DataError):
        reference_log_lr(problem_of("uniform-endpoint"), data)


def test_data_beyond_the_search_are_refused():
    with pytest.raises(ConvergenceError, match="size"):
        reference_log_lr(problem_of("uniform-endpoint"), [1e60])
