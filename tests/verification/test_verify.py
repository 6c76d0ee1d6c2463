import math
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp

import symtrunc as st
from symtrunc.errors import ArgumentError
from symtrunc.verification import reference
from symtrunc.verification.verify import verify
from tests.reference import shape_of

VARIED = [
    "uniform-midrange",
    "german-tank",
    "normal-mean-three-point",
    "poisson-touching",
    "disc-radius",
    "gamma-shape",
    "truncated-exponential",
    "bernoulli-ab",
]
FIELDS = ["problem", "arguments", "b", "domain", "provisos", "sup", "sup_H0", "sup_H1", "log_lr", "lambdify"]
x, mu, theta, t0, t1 = sp.symbols("x mu theta t0 t1", real=True)


@cache
def rate():
    """The rate of an exponential law: sup_H0 and sup_H1 each have a case inside and one on the edge."""
    family = st.Family(x, density=sp.exp(-theta * x), support=x > 0, parameters=[theta])
    assume, constants = (t0 > 0) & (t0 < t1), {t0: 1, t1: 2}
    return st.derive(st.Problem(family, H0=theta <= t0, H1=theta >= t1, assume=assume, constants=constants))


@cache
def report_of(name):
    return shape_of(name).verify()


def planted(shape, **faults):
    return SimpleNamespace(**{field: getattr(shape, field) for field in FIELDS} | faults)


def failed(shape):
    report = verify(shape, dps=20)
    assert not report.ok
    return {check.name: check.worst for check in report.checks if check.status == "FAILED"}


def with_rule(shape, **methods):
    """A shape whose rule has these methods, each given the constants first."""

    def lambdify(constants, dps=None):
        rule = shape.lambdify(constants, dps)
        for name, method in methods.items():
            setattr(rule, name, lambda *arguments, method=method: method(constants, *arguments))
        return rule

    return planted(shape, lambdify=lambdify)


@pytest.mark.parametrize("name", VARIED)
def test_a_right_derivation_passes(name):
    report = report_of(name)
    assert report.ok, report
    assert max(report[sup].worst.error for sup in ("sup", "sup_H0", "sup_H1")) < 1e-8
    assert min(comparison.tolerance for comparison in report["log_lr[0]"].comparisons) < 1e-40


@pytest.mark.parametrize("name", ["uniform-midrange", "gamma-shape"])
def test_every_case_is_reached(name):
    coverage = report_of(name).coverage
    assert {each.formula for each in coverage} >= {"sup_H0", "sup_H1", "log_lr[0]", "log_lr[1]"}
    assert not any(each.missed for each in coverage)


def test_the_latitude_of_a_point_on_a_sphere():
    """b may be left as an integral, and cos x is one float for all small data."""
    support = (x >= 0) & (x <= sp.pi)
    family = st.Family(x, density=sp.exp(theta * sp.cos(x)) * sp.sin(x), support=support, parameters=[theta])
    report = st.derive(st.Problem(family, H0=theta <= 1, H1=theta >= 3)).verify()
    assert report.ok, report


def test_a_hypothesis_that_only_rounding_meets_is_ruled_out():
    """A datum above 1 needs theta > 1, and then theta**mu is above 1 for every mu > 0."""
    support, space = (x > 0) & (x <= theta), (mu > 0) & (theta > 0)
    family = st.Family(
        x, density=x ** (mu - 1), support=support, parameters=[mu, theta], parameter_space=space
    )
    problem = st.Problem(family, H0=theta**mu <= 1, H1=theta >= 2)
    assert st.derive(problem).verify(dps=15).ok


def test_symbols_may_carry_assumptions():
    scale, limit = sp.symbols("scale limit", positive=True)
    family = st.Family(x, density=sp.exp(-x / scale), support=x > 0, parameters=[scale])
    problem = st.Problem(family, H0=scale <= limit, H1=scale >= 2 * limit, constants={limit: 1})
    assert st.derive(problem).verify(dps=15).ok


def test_b_is_checked_beside_a_singular_end():
    support = (x > -1) & (x <= theta)
    family = st.Family(
        x, density=1 / sp.sqrt(1 + x), support=support, parameters=[theta], parameter_space=theta > -1
    )
    report = st.derive(st.Problem(family, H0=theta <= 0, H1=theta >= 1)).verify(dps=15)
    assert report.ok, report


def test_the_report_is_the_same_on_every_run():
    assert repr(rate().verify(dps=15)) == repr(rate().verify(dps=15))


@pytest.mark.parametrize(
    "slip", [theta / 1000, sp.Piecewise((1, theta > 2), (0, True)), sp.Rational(1, 10**14)]
)
def test_a_wrong_b_is_caught(slip):
    assert "b" in failed(planted(rate(), b=rate().b + slip))


@pytest.mark.parametrize("domain", [theta > -1, theta >= 0, theta > sp.Rational(1, 4)], ids=str)
def test_a_wrong_domain_is_caught(domain):
    assert "domain" in failed(planted(rate(), domain=domain))


def test_a_dropped_case_is_caught_with_a_witness():
    (s,) = rate().arguments[1]
    (y,) = rate().problem.family.Y.values()
    mean = s / y.coeff(x)
    found = failed(planted(rate(), sup_H0=sp.log(t0) - t0 * mean))
    assert set(found) == {"sup_H0"}
    assert float(found["sup_H0"].claimed) < float(found["sup_H0"].expected)
    assert "theta = " in found["sup_H0"].evidence


def test_a_claim_that_no_parameter_attains_is_caught():
    assert set(failed(planted(rate(), sup_H1=rate().sup))) == {"sup_H1"}


def test_a_condition_that_is_slightly_wrong_is_caught():
    moved = {t0: t0 * sp.Rational(1001, 1000)}
    wrong = sp.Piecewise(*((value, when.xreplace(moved)) for value, when in rate().log_lr[0].args))
    assert set(failed(planted(rate(), log_lr=(wrong, rate().log_lr[1])))) == {"log_lr[0]"}


def test_a_formula_that_holds_only_at_the_given_constants_is_caught():
    found = failed(planted(rate(), sup_H0=rate().sup_H0.xreplace({t0: 1})))
    assert "with t0 = " in found["sup_H0"].where


def test_a_wrong_equation_under_a_root_is_caught():
    shape = shape_of("gamma-shape")
    wrong = shape.sup.replace(sp.loggamma, lambda k: sp.loggamma(k) + k / 10**6)
    assert set(failed(planted(shape, sup=wrong))) == {"sup"}


def test_an_unstable_formula_is_caught():
    shape = shape_of("normal-variance")

    def evaluate(constants, data):
        """Right, but for the digits that a variance loses as a difference of means."""
        means = [np.mean(sp.lambdify(shape.problem.family.observation, y)(np.array(data))) for y in ys]
        return rule_at(*constants.items()).log_lr(len(data), means, [])

    ys, rule_at = shape.problem.family.Y.values(), cache(lambda *items: shape.lambdify(dict(items)))
    assert set(failed(with_rule(shape, evaluate=evaluate))) == {"float64 log_lr"}


def test_a_rule_that_gives_no_answer_is_caught():
    assert "float64 log_lr" in failed(with_rule(rate(), evaluate=lambda *_: (math.nan, math.nan)))


def test_a_search_that_stops_short_is_not_blamed_on_the_shape(monkeypatch):
    def stalled(objective, region, start, *_):
        value, noise = objective(start)
        return reference.Summit(value - 1, noise, start, is_settled=False)

    monkeypatch.setattr(reference, "ascend", stalled)
    report = verify(rate(), dps=15)
    assert not report.ok
    assert {check.status for check in report.checks} == {"passed", "not checked"}
    assert "INCOMPLETE" in repr(report)
    assert "the search stopped short" in repr(report)


@pytest.mark.parametrize("dps", [14, 101, 30.5, "50"])
def test_bad_digits_are_refused(dps):
    with pytest.raises(ArgumentError, match="dps"):
        rate().verify(dps=dps)
