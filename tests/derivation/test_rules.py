"""A problem for each rule of the derivation. The expected gaps were worked out by hand, per observation."""

from math import exp, inf, log, nan, sqrt

import pytest
import sympy as sp

import symtrunc as st
from symtrunc.derivation.implicit import Optimisation
from symtrunc.errors import HypothesisError
from tests.derivation.test_cases import exact_statistics


def derive(observation, parameters, density, support, space, H0, H1, integers="", **test):
    family = st.Family(
        observation.split(),
        parameters=parameters.split(),
        density=density,
        support=support,
        parameter_space=space,
        integers=integers.split(),
    )
    return st.derive(st.Problem(family, H0, H1, **test))


def divergence(ratio):
    return ratio - 1 - log(ratio)


PROBLEMS = {
    "a cut under a power": (
        ("x", "s top", "x*exp(-x**2/(2*s**2))", "x >= top", "s > 0 and top > 0", "s <= 1", "s >= 3"),
        [([1, 3], (divergence(2), divergence(2 / 9))), ([2, 2], (nan, nan))],
    ),
    "two scales": (
        ("x y", "a b", "1", "0 <= x <= a and 0 <= y <= b", None, "a <= b", "a >= 3*b"),
        [([[2, 1]], (log(2), log(1.5)))],
    ),
    "cuts on one nonlinear statistic": (
        ("x y", "r R", "1", "r**2 <= x**2 + y**2 <= R**2", "0 < r < R", "R - r <= 1", "R - r >= 2"),
        [([[3, 4], [0, 4.5]], (0, log(16 / 4.75))), ([[3, 4], [0, 1]], (inf, 0))],
    ),
    "a cylinder": (
        (
            *("x y z", "a b c", "exp(-((x - a)**2 + (y - b)**2 + (z - c)**2)/2)", None, None),
            *("a == b and b == c", "(a - b)**2 + (b - c)**2 + (a - c)**2 >= 12"),
        ),
        [([[0, 1, 2]], (1, (2 - sqrt(2)) ** 2 / 2))],
    ),
    "a shared scale, and an edge with mass": (
        ("x", "a b", "exp(-a*max(x, 0) - b*max(-x, 0))", None, "a > 0 and b > 0", "a <= b", "a >= 2*b"),
        [([1, -4], (log(10 / 9), 0)), ([1, 2], (0, log(3))), ([-1, -2], (log(2), 0))],
    ),
    "a support of two points, and an empty cell": (
        ("y", "h", "exp(h*y)", "y == 0 or y == 1", None, "abs(h) <= 1", "abs(h) >= 2", "y"),
        [([0, 0], (log(1 + exp(-1)), 0)), ([0, 1], (0, log((1 + exp(2)) / 2) - 1))],
    ),
    "a statistic that rises with T": (
        ("x", "a t", "abs(x)**(a - 1)", "-t <= x <= t", "a > 0", "a <= 1", "a >= 4"),
        [([-2, 1], (divergence(log(2) / 2), divergence(2 * log(2)))), ([-2, 2], (nan, nan))],
    ),
    "a number under a log": (
        ("x", "a c", "x**(-a - 1)", "x >= c", "a > 0 and 0 < c <= 4", "a <= 1", "a >= 2"),
        [([8, 8], (divergence(log(2)), divergence(2 * log(2))))],
    ),
    "a quadratic": (
        ("x y", "a b", "exp(-a*x - b*y)", "x > 0 and y > 0", "a > 0 and b > 0", "a + b <= 1", "a + b >= 4"),
        [([[1, 1]], (2 * divergence(1 / 2), 2 * divergence(2)))],
    ),
    "Lambert's W": (
        ("k", "r", "r**k/factorial(k)", "k >= 1", "r > 0", "r <= 1", "r >= 2", "k"),
        [([1, 1], (0, log((exp(2) - 1) / 2)))],
    ),
    "whole ends": (
        ("k", "A B", "1", "A <= k <= B", None, "B - A < 3", "B - A > 6", "k A B"),
        [([4, 6], (0, log(8 / 3))), ([4, 7], (inf, log(2)))],
    ),
    "a peak that the hull's known faces do not show": (
        ("x y", "a v", "exp(-((x - a)**2 + (y - 2*a)**2)/(2*v))", None, "v > 0", "a <= 0", "a >= 1"),
        [([[1, 0]], (log(5 / 4), log(5)))],
    ),
    "a statistic with steps": (
        ("x", "a b", "exp(a*(x > 1) + b*(x > 2))", "0 <= x <= 3", None, "b <= 0", "b >= log(3)"),
        [([0.5, 0.5], (0, 0)), ([1.5, 1.5], (0, log(4))), ([0.5, 2.5], (log(2) / 2, 0))],
    ),
    "an empty cell in a comparison": (
        (
            *("i j", "p q", "(p/(1 - p))**i*(q/(1 - q))**j", "0 <= i <= 1 and 0 <= j <= 1"),
            *("0 < p < 1 and 0 < q < 1", "p <= 0.2 and q <= 0.2", "p >= 0.5 or q >= 0.75", "i j"),
        ),
        [([[0, 0]], (0, log(2)))],
    ),
    "an edge at which the likelihood vanishes": (
        ("x", "g b", "exp(-x/b)", "x >= g", "b > 0 and g >= 0", "b >= 4*g", "b <= g"),
        [([0, 1], (0, inf))],
    ),
    "a cut that may pass a kink": (
        ("x", "t", "exp(-abs(x))", "x <= t", None, "t <= -1", "t >= 1"),
        [([-2], (0, log(2 - exp(-1)) + 2)), ([0], (inf, log(2 - exp(-1))))],
    ),
    "a real end point of whole data": (
        ("k", "t", "1", "1 <= k <= t", "t >= 1", "t < 4", "t >= 6.5", "k"),
        [([3], (0, log(2))), ([4], (inf, log(1.5)))],
    ),
    "a datum at a pole of one case": (
        ("x", "a b", "exp(-a*x)", "x >= b", "a > 0", "a*b <= 2", "a*b >= 3"),
        [([0, 2], (0, inf)), ([1, 3], (0, 3 - log(3) - 1))],
    ),
    "a comparison that is complex outside its case": (
        ("x", "a b", "exp(-x/b)", "x >= a", "b > 0", "a + b == 1 or a + b == -1", "a + b >= 2"),
        [([2, 4], (1 + log(2), 0))],
    ),
    "whole ends on a line": (
        ("k", "A B", "1", "A <= k <= B", None, "2*A + B == 2", "2*A + B >= 6", "k A B"),
        [([0, 0], (log(3), log(7))), ([3, 4], (log(3), 0))],
    ),
    "a multiplier that is 0/0 in an empty cell": (
        (
            *("i j", "a b", "a**i*b**j/(factorial(i)*factorial(j))", "i >= 0 and j >= 0", "a > 0 and b > 0"),
            *("2 <= b - a <= 3", "b - a <= 1", "i j"),
        ),
        [([[0, 3], [0, 4]], (3.5 * log(3.5 / 3) - 0.5, 3.5 * log(2) - 1))],
    ),
    "a support that closes up": (
        ("x", "t", "1", "t <= x <= 2*t", "t > 0", "t <= 1", "t >= 1.25"),
        [([1.5, 2], (0, log(1.25)))],
    ),
}


@pytest.mark.parametrize(("declaration", "samples"), PROBLEMS.values(), ids=PROBLEMS)
def test_closed_form_and_numbers_match_the_algebra(declaration, samples):
    shape = derive(*declaration)
    assert shape.method == "closed-form"
    for data, gaps in samples:
        expected = pytest.approx([len(data) * gap for gap in gaps], rel=1e-12, abs=1e-14, nan_ok=True)
        assert list(shape.lambdify().evaluate(data)) == expected
        if nan not in gaps:
            at = exact_statistics(shape, data)
            assert [float(sp.N(formula.subs(at), 30)) for formula in shape.log_lr] == expected


def test_a_comparison_keeps_the_guard_of_its_logs():
    H0, H1 = "b - a <= 2 or b < 3", "b - a >= 3 and b >= 3"
    rule = derive(
        "x", "a b", "exp(-x/b)", "x >= a", "b > 0", H0, H1, prior_support=f"({H0}) or ({H1})"
    ).lambdify()
    for least in (-2, -2.5):  # H0 is then best at b = 3, and the mean excess is 6
        assert rule.evaluate([least, least + 12]) == pytest.approx((2 * divergence(2), 0))


def test_a_search_does_not_claim_a_proof():
    density = "exp(-(x - a)**2/(2*s**2) - (y - a**3)**2/2)"
    shape = derive("x y", "a s", density, None, "s > 0", "a <= 0", "a >= 1")
    assert (shape.method, shape.proved_global) == ("numeric", False)


def test_a_sliding_window_rests_on_one_end_of_the_data():
    shape = derive("x", "g r", "exp(-r*x)", "g <= x <= g + 2", None, "r == 0", "r == 1")
    assert (shape.method, shape.proved_global) == ("implicit", True)
    against_flat, against_tilted = shape.lambdify().evaluate([5, 6])
    assert against_flat - against_tilted == pytest.approx(2 * (log(2) - 0.5 - log(1 - exp(-2))), rel=1e-9)


def test_two_means_with_unequal_variances_leave_one_unknown_to_search():
    density = "exp(-(x - a)**2/(2*u) - (y - b)**2/(2*v))"
    shape = derive("x y", "a b u v", density, None, "u > 0 and v > 0", "a == b", "a >= b + 5")
    assert {len(each.unknowns) for each in shape.log_lr[0].atoms(Optimisation)} == {1}
    # By symmetry the common mean is 1/2, which adds 1/4 to each variance of 1.
    assert shape.lambdify().evaluate([[-1, 0], [1, 2]])[0] == pytest.approx(2 * log(1.25), rel=1e-9)


def test_a_concave_root_is_proved_global():
    shape = derive("x", "k", "x**(k - 1)*exp(-x)", "x > 0", "k > 0", "k <= 1", "k >= 2")
    assert (shape.method, shape.proved_global) == ("implicit", True)


def test_each_sup_is_infinite_where_its_own_set_lets_the_law_collapse():
    shape = derive("x", "a b", "1", "a <= x <= b", None, "b - a <= 1", "b - a >= 2")
    at = dict(zip(shape.arguments[2], (-3, 3), strict=True))
    assert [sup.subs(at) for sup in (shape.sup, shape.sup_H0, shape.sup_H1)] == [sp.oo, sp.oo, -sp.log(2)]


def test_a_sign_that_assume_leaves_open_becomes_a_proviso_and_is_settled_afresh():
    shape = derive("x", "mu", "exp(-(x - mu)**2/2)", None, None, "k*mu <= 0", "k*mu >= 1", constants={"k": 1})
    (k,) = shape.problem.symbolic_constants
    assert shape.provisos.subs(k, 1) and not shape.provisos.subs(k, -1)
    assert shape.lambdify().evaluate([2]) == (2, 0)
    assert shape.lambdify({"k": -1}).evaluate([2]) == (0, 4.5)


@pytest.mark.parametrize(
    ("H0", "H1", "integers", "legal"),
    [("t <= 4", "t >= 4", "", True), ("t <= 4", "t >= 4", "x t", False), ("t < 4", "t >= 4", "x t", True)],
)
def test_hypotheses_may_touch_but_not_share_a_whole_value(H0, H1, integers, legal):
    declaration = "x", "t", "1", "1 <= x <= t", None, H0, H1, integers
    if legal:
        assert derive(*declaration).lambdify().evaluate([5]) == (inf, 0)
    else:
        with pytest.raises(HypothesisError, match="overlap"):
            derive(*declaration)
