"""Inputs on which general tools go wrong, and values that other programs publish."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp

import symtrunc as st
from tests.reference import rule_of, shape_of

x, theta, eta, alpha = sp.symbols("x theta eta alpha", real=True)


def uniform(H0, H1, prior_support=None):
    family = st.Family(x, support=x >= 0, T={theta: x})
    return st.derive(st.Problem(family, H0, H1, prior_support))


@pytest.mark.parametrize(
    ("support", "total"), [(sp.true, 2.2758757945), (x >= 0, 1.7302344337), (x <= 2, 2.2373055561)]
)
def test_gaussian_integrals(support, total):
    first, second = sp.symbols("first second", real=True)
    b = st.normaliser(st.Family(x, support=support, Y={first: x, second: x**2})).b
    assert float(sp.exp(b).subs({first: 1, second: -1})) == pytest.approx(total, abs=1e-10)


def test_sup_over_an_interval_that_the_data_cut():
    shape = uniform((theta >= 1) & (theta <= 3), theta >= 4)
    assert 5 * shape.sup_H0.subs(shape.arguments[2][0], 2) == -5 * sp.log(2)
    assert 5 * shape.lambdify().sups(5, [], [2.0])[1] == pytest.approx(-5 * math.log(2), rel=1e-15)


@pytest.mark.parametrize(
    ("slope", "expected"), [(0, math.log(2)), (1e-17, math.log(2)), (400, 800 - math.log(400))]
)
def test_tilted_uniform_at_its_removable_singularity(slope, expected):
    family = st.Family(x, support=(x >= 0) & (x <= 2), Y={eta: x})
    shape = st.derive(st.Problem(family, eta <= 0, eta >= 1))
    assert shape.lambdify().b(slope) == pytest.approx(expected, rel=1e-14)
    assert float(shape.b.subs(eta, sp.Rational(slope)).evalf(40)) == pytest.approx(expected, rel=1e-14)


def test_truncated_pareto_at_exponent_zero():
    family = st.Family(x, density=x ** (-alpha - 1), support=(x >= 1) & (x <= 10), parameters=[alpha])
    shape = st.derive(st.Problem(family, alpha <= 0, alpha >= 1))
    assert shape.lambdify().b(0) == pytest.approx(math.log(math.log(10)), rel=1e-14)
    assert float(shape.b.subs(alpha, 0)) == pytest.approx(math.log(math.log(10)), rel=1e-14)


def test_arrays_and_scalars_mix_even_where_a_result_is_constant():
    tops = np.array([[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]])
    against_H0, against_H1 = rule_of("uniform-midrange").log_lr(10, [], [1.0, tops])
    assert against_H0.shape == tops.shape and not against_H0.any()
    np.testing.assert_allclose(against_H1, 10 * np.log(3 / (1 + tops)), rtol=1e-14)


def test_uniform_end_point_below_the_hypothesis():
    assert uniform(theta <= 2, theta >= 3).lambdify().log_lr(10, [], [2])[1] == pytest.approx(4.054651)


def test_data_that_rule_out_both_hypotheses_stop_the_test():
    result = uniform(theta <= 1, sp.Eq(theta, 2)).lambdify().run([3, 1, 1], c=1e-3)
    assert (result.decision, result.n) == ("neither", 1)


def score(elo):
    return str(mpmath.nstr(1 / (1 + mpmath.mpf(10) ** (-mpmath.mpf(elo) / 400)), 17))


def trinomial():
    family = st.Family(
        ["loss", "draw", "win"],
        parameters=["p", "q"],
        integers=["loss", "draw", "win"],
        density="(1 - p - q)**loss * p**draw * q**win",
        support="loss >= 0 and draw >= 0 and win >= 0 and loss + draw + win == 1",
        parameter_space="p > 0 and q > 0 and p + q < 1",
    )
    return st.derive(st.Problem(family, "p/2 + q == s0", "p/2 + q == s1", assume="0 < s0 < s1 < 1"))


@pytest.mark.parametrize(
    ("shape", "counts", "expected"),
    [
        (trinomial, [21184, 40708, 21404], -1.57188879),
        (lambda: shape_of("pentanomial"), [223, 9863, 21279, 10037, 246], -3.07412644),
    ],
    ids=["trinomial", "pentanomial"],
)
def test_gsprt_of_chess_engine_testing(shape, counts, expected):
    """fastchess publishes -1.57 and -3.07 for these counts; the further digits are by mpmath."""
    rule = shape().lambdify({"s0": score(0.5), "s1": score(2.5)})
    against_H0, against_H1 = rule.evaluate(np.repeat(np.eye(len(counts)), counts, axis=0))
    assert against_H0 - against_H1 == pytest.approx(expected, abs=1e-8)
