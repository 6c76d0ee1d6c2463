"""Hypotheses that lie on a closed edge of the parameter space, and data that the space rules out."""

import math

import mpmath
import pytest

import symtrunc as st

RAMP = st.Family("x", "x", parameters=["a", "b"], support="a <= x <= b", parameter_space="0 <= a < b")


def rule_for(family, H0, H1, **more):
    return st.derive(st.Problem(family, H0=H0, H1=H1, **more)).lambdify()


@pytest.mark.parametrize("H0", ["mu == 0", "mu <= 0"])
def test_a_normal_mean_that_cannot_be_negative(H0):
    family = st.Family("x", "exp(-(x - mu)^2/2)", parameters=["mu"], parameter_space="mu >= 0")
    rule = rule_for(family, H0, "mu >= 1")
    assert rule.evaluate([0.5, 1.0]) == pytest.approx((0.75**2, 0.25**2))
    assert rule.evaluate([-2.0, 0.0]) == pytest.approx((0, 2**2 - 1))


def test_an_order_restriction_against_equality():
    density = "exp(-((x - a)^2 + (y - b)^2)/2)"
    family = st.Family(["x", "y"], density, parameters=["a", "b"], parameter_space="a >= b")
    assert rule_for(family, "a <= b", "a - b >= 1").evaluate([(3, 1)]) == pytest.approx((2**2 / 4, 0))


@pytest.mark.parametrize(("H0", "area"), [("a == 0", 0.9**2), ("b - a >= 1 and b <= 1", 1)])
def test_a_cut_that_is_forced_onto_its_edge(H0, area):
    against_H0, _ = rule_for(RAMP, H0, "a >= 1/4").evaluate([0.5, 0.9])
    assert against_H0 == pytest.approx(2 * math.log(area / (0.9**2 - 0.5**2)))


def test_data_outside_the_parameter_space_are_impossible_under_a_curved_prior_too():
    rule = rule_for(RAMP, "a + b <= 1/2", "a + b >= 5", prior_support="a*b <= 1")
    with pytest.raises(st.SymtruncError, match="impossible"):
        rule.evaluate([4.0, -2.0, 7.0])


@pytest.mark.parametrize("mean", [3, 1e9, 1e12])
def test_the_small_root_of_a_quadratic_keeps_its_digits(mean):
    """On a·b = 1, two Poisson rates have a = d/2 + √(d²/4 + 1), where d is the difference of the means."""
    density, space = "a^x*b^y/(factorial(x)*factorial(y))", "a > 0 and b > 0"
    family = st.Family(
        ["x", "y"],
        density,
        parameters=["a", "b"],
        support="x >= 0 and y >= 0",
        parameter_space=space,
        integers=["x", "y"],
    )
    with mpmath.workdps(80):
        d = mpmath.mpf(mean)
        a = d / 2 + mpmath.sqrt(d * d / 4 + 1)
        wanted = d * mpmath.log(d / a) - d + a + 1 / a
    against_H0, _ = rule_for(family, "a*b >= 1", "a*b <= 1/2").log_lr(1, [mean, 0], [])
    assert against_H0 == pytest.approx(float(wanted), rel=1e-13, abs=1e-16)


@pytest.mark.parametrize(
    ("H0", "distances"),
    [
        ("a*b == 0", (1, 2)),
        ("a*b <= 0", (1, 2)),
        ("sqrt(a*b) <= 0", (1, 2)),
        ("a*(b - 3) >= 0", (1, 1)),
        ("a*b*(a + b - 9) == 0", (1, 2)),
    ],
)
def test_a_product_that_vanishes_on_closed_edges(H0, distances):
    density = "exp(-((x - a)^2 + (y - b)^2)/2)"
    family = st.Family(["x", "y"], density, parameters=["a", "b"], parameter_space="a >= 0 and b >= 0")
    rule = rule_for(family, H0, "1 <= a <= 2 and 1 <= b <= 2")
    found = [rule.evaluate([point])[0] for point in ((1, 1.5), (4, 2))]
    assert found == pytest.approx([distance**2 / 2 for distance in distances])


@pytest.mark.parametrize("H0", ["a*b <= c", "a*b == c"])
def test_a_constant_that_becomes_0_moves_a_hypothesis_onto_the_edges(H0):
    density = "exp(-((x - a)^2 + (y - b)^2)/2)"
    family = st.Family(["x", "y"], density, parameters=["a", "b"], parameter_space="a >= 0 and b >= 0")
    problem = st.Problem(family, H0=H0, H1="a >= 2 and b >= 2", constants={"c": 1}, assume="0 <= c < 4")
    rule = st.derive(problem).lambdify({"c": 0})
    assert [rule.evaluate([point])[0] for point in ((1, 1.5), (4, 2))] == pytest.approx([1 / 2, 4 / 2])
