"""Symbolic proofs that the derivation gives the known tests."""

import pytest
import sympy as sp

import symtrunc as st
from tests.reference import shape_of

n, t, w, u = sp.symbols("n t w u", positive=True)


def constants(shape, names):
    by_name = {symbol.name: symbol for symbol in shape.problem.symbolic_constants}
    return [by_name[name] for name in names.split()]


def value_at(formula, at):
    """Substitute positive symbols that decide every condition, so the result holds on a whole region."""
    result = formula.xreplace(at).replace(
        lambda part: part.is_Relational, lambda part: part.func(sp.factor(part.lhs - part.rhs), 0)
    )
    assert not result.has(sp.Piecewise), result
    return result


def assert_same(first, second):
    assert first == second or sp.simplify(sp.expand_log(sp.simplify(first - second), force=True)) == 0


@pytest.mark.parametrize("name", ["uniform-midrange", "uniform-midrange-density"])
@pytest.mark.parametrize("hypothesis", [0, 1])
@pytest.mark.parametrize(
    ("beyond", "width", "expected"),
    [
        (-u, t + w, 0),
        (u, t + 2 * u + w, n * sp.log(1 + 2 * u / t)),
        (u, t + 2 * u, n * sp.log(1 + 2 * u / t)),
        (u + w, t + 2 * u, sp.oo),
    ],
    ids=["inside", "outside", "at V", "past V"],
)
def test_section_7(name, hypothesis, beyond, width, expected):
    """With range t and the midrange `beyond` the hypothesis, the interval must widen by twice that."""
    shape = shape_of(name)
    size, _, (low, high) = shape.arguments
    g0, g1, V = constants(shape, "g0 g1 V")
    midrange = g0 + beyond if hypothesis == 0 else g1 - beyond
    at = {size: n, low: t / 2 - midrange, high: t / 2 + midrange, V: width}
    assert_same(value_at(shape.log_lr[hypothesis], at), expected)


def test_section_7_is_written_with_one_log_a_hypothesis():
    assert [len(formula.atoms(sp.log)) for formula in shape_of("uniform-midrange").log_lr] == [1, 1]
    assert not sp.Tuple(*shape_of("uniform-midrange").log_lr).has(sp.Max, sp.Min)


def test_one_point_decides_nothing():
    shape = shape_of("uniform-midrange")
    size, _, (low, high) = shape.arguments
    at = {size: 1, low: -sp.S.One, high: sp.S.One, **shape.problem.constants}
    assert [formula.subs(at) for formula in shape.log_lr] == [sp.nan, sp.nan]


@pytest.mark.parametrize("side", [1, -1])
def test_two_point_prior_gives_walds_test_for_a_normal_mean(side):
    shape = shape_of("normal-mean-sprt")
    size, (mean,), _ = shape.arguments
    mu0, mu1, sigma = constants(shape, "mu0 mu1 sigma")
    (statistic,) = shape.problem.family.Y.values()
    xbar = mu0 + w / 2 + side * u
    at = {size: n, mean: statistic.xreplace({shape.problem.family.observation[0]: xbar, sigma: t})}
    values = [value_at(formula, {**at, mu1: mu0 + w, sigma: t}) for formula in shape.log_lr]
    wald = n * ((xbar - mu0) ** 2 - (xbar - mu0 - w) ** 2) / (2 * t**2)
    assert_same(values[0] - values[1], wald)
    assert values[(side + 1) // 2] == 0


def test_two_point_prior_gives_walds_test_for_a_poisson_rate():
    k = sp.Symbol("k", integer=True)
    rate, a, b = sp.symbols("rate a b", positive=True)
    family = st.Family(k, density=rate**k / sp.factorial(k), support=k >= 0, parameters=[rate])
    atoms = sp.Eq(rate, a), sp.Eq(rate, b)
    shape = st.derive(st.Problem(family, *atoms, prior_support=sp.Or(*atoms), assume=a < b))
    size, (mean,), _ = shape.arguments
    wald = size * (mean * sp.log(b / a) - (b - a))
    for formula, sign in zip(shape.log_lr, (1, -1), strict=True):
        (value,) = {piece.expr for piece in formula.args} - {0, sp.nan}
        assert_same(value, sign * wald)


@pytest.mark.parametrize("hypothesis", [0, 1])
def test_normal_mean_stops_on_a_parabola(hypothesis):
    """For μ ≤ -d against μ ≥ d, log_lr = L is |S| + n·d = sqrt(2nL)."""
    shape = shape_of("normal-mean")
    size, (mean,), _ = shape.arguments
    eta0, eta1 = constants(shape, "eta0 eta1")
    d, L, side = w, u, 1 - 2 * hypothesis
    total = side * (sp.sqrt(2 * n * L) - n * d)
    at = {size: n, eta0: -d, eta1: d}
    assert_same(value_at(shape.log_lr[hypothesis], {**at, mean: total / n}), L)
    assert value_at(shape.log_lr[hypothesis], {**at, mean: -side * (d + t)}) == 0
