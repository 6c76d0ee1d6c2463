import math
from functools import cache

import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st
from sympy import exp, log, loggamma, oo

from symtrunc.derivation.integrals import LogIntegral, LogSum
from symtrunc.kernel.lower import Lowering
from symtrunc.kernel.nodes import Call, walk
from symtrunc.targets.runtime import load
from tests.kernel.totals.gaussian import gaussian

x, t = sp.Dummy("x", real=True), sp.Dummy("t", real=True)
a, b, c = sp.symbols("a b c", real=True)
mp = mpmath.mp.clone()
mp.dps = 150
inf = math.inf


@cache
def compiled(*results, dps=None):
    symbols = sorted(sp.Tuple(*results).free_symbols, key=str)
    return load(Lowering(any_precision=dps is not None).function("f", symbols, results), dps)


def with_derivatives(total, dps=None):
    """The total and its first two derivatives in a."""
    return compiled(total, total.diff(a), total.diff(a, 2), dps=dps)


def log_cdf(z):
    return mp.log(mp.erfc(-z / mp.sqrt(2)) / 2)


def exponential(a, lower, upper):
    return a * lower + mp.log(mp.expm1(a * (upper - lower)) / a if a else upper - lower)


def geometric(a, count):
    return mp.log(mp.expm1(a * count) / mp.expm1(a) if a else count)


def poisson(a, last):
    return mp.exp(a) + mp.log(mp.gammainc(last + 1, mp.exp(a), regularized=True))


def harmonic(a, last):
    """By the Euler-Maclaurin formula for the terms beyond the last."""
    beyond = last ** (1 - a) / (a - 1) - last**-a / 2
    for k in range(1, 12):
        beyond += mp.bernoulli(2 * k) / mp.factorial(2 * k) * mp.rf(a, 2 * k - 1) * last ** (1 - a - 2 * k)
    return mp.log(mp.zeta(a) - beyond)


def lower_gamma(a, b, upper):
    return a * mp.log(upper) - mp.log(a) + mp.log(mp.hyp1f1(a, a + 1, b * upper))


# Each entry: a total, its value by a formula of mpmath's, and points (a, ...) in order of name.
TOTALS = {
    "linear": (
        LogIntegral(a * x, x, b, c),
        exponential,
        [(s * v, 0, 2) for v in (0, 1e-17, 1e-5, 0.4999, 0.5001, 3, 400, 1e40) for s in (1, -1)]
        + [(1e-60, 1e60, 3e60), (2, -7, -6.5)],
    ),
    "half line": (
        LogIntegral(a * x, x, b, oo),
        lambda a, b: a * b - mp.log(-a),
        [(-1e-100, 0), (-3, 2), (-1e100, 0)],
    ),
    "geometric": (
        LogSum(a * x, x, 0, b - 1),
        geometric,
        [(s * v, n) for v in (0, 1e-17, 1e-4, 0.999, 1.001, 30) for s in (1, -1) for n in (2, 7, 1e9)],
    ),
    "geometric tail": (
        LogSum(a * x, x, 0, oo),
        lambda a: -mp.log(-mp.expm1(a)),
        [(-1e-30,), (-0.5,), (-50,)],
    ),
    "quadratic": (
        LogIntegral(a * x + b * x**2, x, -1, c),
        lambda a, b, c: gaussian(a, b, -1, c),
        [
            (s, k, 1.5)
            for s in (0, 0.3, -40, 1e4)
            for k in (0, 3e-6, -3e-6, 2, -2, 24, -24, 45, 500, -500, -1e12)
        ]
        + [(0.5, 400, 1), (1, -1, -1 + 1e-9)],
    ),
    "normal tail": (
        LogIntegral(-((x - a) ** 2) / 2, x, -oo, b),
        lambda a, b: log_cdf(b - a) + mp.log(2 * mp.pi) / 2,
        [(0, -3e5), (0, -9), (0, 0), (1, 3), (1e9, 1e9 + 1)],
    ),
    "gamma": (
        LogIntegral((a - 1) * log(x) + b * x, x, 0, c),
        lower_gamma,
        [(k, s, 3) for k in (1e-12, 1e-3, 0.5, 1, 7, 400) for s in (-200, -1, 0, 50)]
        + [(2, -1e60, 1), (2, -1e-60, 1e62), (2, -1, 1e100)],
    ),
    "whole gamma": (
        LogIntegral((a - 1) * log(x) - b * x, x, 0, oo),
        lambda a, b: mp.loggamma(a) - a * mp.log(b),
        [(1e-3, 1e60), (3, 1e-60), (1e4, 1)],
    ),
    "beta on a shifted range": (
        LogIntegral((a - 1) * log(x - c) + (b - 1) * log(c + 2 - x), x, c, c + 2),
        lambda a, b, _: mp.log(mp.beta(a, b)) + (a + b - 1) * mp.log(2),
        [(1e-3, 1e-3, 5), (0.5, 3, -1), (300, 300, 1e9), (2, 0.01, 0)],
    ),
    "beta": (
        LogIntegral((a - 1) * log(x) + (b - 1) * log(1 - x), x, 0, 1),
        lambda a, b: mp.log(mp.beta(a, b)),
        [(0.01, 4e5), (3, 1e12), (1e12, 3)],
    ),
    "semicircle": (
        LogIntegral((a - 1) * log(b**2 - x**2), x, -b, b),
        lambda a, b: mp.log(mp.beta(a, 0.5)) + (2 * a - 1) * mp.log(b),
        [(1e-3, 3), (1.5, 1e-30), (200, 1)],
    ),
    "sine": (
        LogIntegral((a - 1) * log(sp.sin(x)), x, 0, sp.pi),
        lambda a: mp.log(mp.beta(a / 2, 0.5)),
        [(1e-2,), (0.5,), (9,)],
    ),
    "student": (
        LogIntegral(-a * log(1 + x**2), x, -oo, oo),
        lambda a: mp.log(mp.beta(a - 0.5, 0.5)),
        [(0.51,), (1,), (50,)],
    ),
    "power tail": (
        LogIntegral(-(a + 1) * log(x) + 2 * log(log(x)), x, 1, oo),
        lambda a: mp.log(2 / a**3),
        [(1e-4,), (1,), (300,)],
    ),
    "logistic": (
        LogIntegral(a * x - 2 * log(1 + exp(x)), x, -oo, oo),
        lambda a: mp.log(mp.beta(a, 2 - a)),
        [(1e-4,), (1,), (1.999,)],
    ),
    "hyperbolic secant": (
        LogIntegral(a * x - log(sp.cosh(x)), x, -oo, oo),
        lambda a: mp.log(mp.pi / mp.cos(mp.pi * a / 2)),
        [(0.1,), (-0.99,)],
    ),
    "bessel K": (
        LogIntegral(-a * (x + 1 / x) + (b - 1) * log(x), x, 0, oo),
        lambda a, b: mp.log(2 * mp.besselk(b, 2 * a)),
        [(1e-20, 0.25), (1, -0.5), (1e3, 2.25)],
    ),
    "von Mises": (
        LogIntegral(a * sp.cos(x), x, 0, 6 * sp.pi),
        lambda a: mp.log(6 * mp.pi * mp.besseli(0, a)),
        [(0.5,), (-3,), (200,)],
    ),
    "stretched": (
        LogIntegral(-a * x**b, x, 0, oo),
        lambda a, b: mp.loggamma(1 + 1 / b) - mp.log(a) / b,
        [(1, 0.002), (2, 0.5), (1e-60, 4), (1, 60)],
    ),
    "narrow and far": (
        LogIntegral(-a * (x - b) ** 4, x, -oo, oo),
        lambda a, _: mp.log(2 * mp.gamma(1.25)) - mp.log(a) / 4,
        [(1e24, 1000), (1, -1e9), (1e-100, 1e25), (1e100, 0)],
    ),
    "kink": (
        LogIntegral(-a * abs(x - b) + x / 2, x, -oo, oo),
        lambda a, b: b / 2 + mp.log(2 * a / (a * a - 0.25)),
        [(1, 0.3), (1e6, -20), (0.51, 0)],
    ),
    "two narrow modes": (
        LogIntegral(log(exp(-a * (x - 100) ** 2) + 3 * exp(-a * (x - b) ** 2)), x, -oo, oo),
        lambda a, _: mp.log(4 * mp.sqrt(mp.pi / a)),
        [(1e8, 101), (1e8, 100.01), (1, 104), (1e4, -3), (1, 5000), (0.025, 215)],
    ),
    "spike on a plain": (
        LogIntegral(log(1 + b * exp(-a * (x - 3) ** 2)), x, 0, 10),
        lambda a, b: mp.log(10 + b * mp.sqrt(mp.pi / a)),
        [(1e12, 1e5), (1e6, 1)],
    ),
    "general within general": (
        LogIntegral(-(x**4) + LogIntegral(-a * t**4, t, 0, x), x, 0, oo),
        lambda a: mp.log(mp.hyp2f1(0.25, 0.5, 1.25, -a) * mp.sqrt(mp.pi) / 4),
        [(0.5,)],
    ),
    "nested": (
        LogIntegral(-x + LogIntegral(-a * t, t, 0, x), x, 0, oo),
        lambda a: -mp.log(1 + a),
        [(2,), (-0.5,)],
    ),
    "poisson": (
        LogSum(a * x - loggamma(x + 1), x, 0, b),
        poisson,
        [(0.7, 4), (9, 12), (5.7, 318), (0.7, 1e9), (-20, 500), (9, 8000), (12, 300)],
    ),
    "whole poisson": (LogSum(a * x - loggamma(x + 1), x, 0, oo), mp.exp, [(0,), (6,)]),
    "binomial": (
        LogSum(a * x + log(sp.binomial(20, x)), x, 0, 20),
        lambda a: 20 * mp.log1p(mp.exp(a)),
        [(0.3,), (-40,), (40,)],
    ),
    "zeta": (LogSum(-a * log(x), x, 1, oo), lambda a: mp.log(mp.zeta(a)), [(1.001,), (1.5,), (4,), (30,)]),
    "harmonic": (
        LogSum(-a * log(x), x, 1, b),
        harmonic,
        [(0.5, 100), (0.5, 129), (1.1, 1e9), (-2.5, 1e6), (0.9, 1e20), (2.074, 3e18), (0.5, 1e80)],
    ),
    "logarithmic": (
        LogSum(a * x - log(x), x, 1, oo),
        lambda a: mp.log(-mp.log(-mp.expm1(a))),
        [(-1e-9,), (-1,)],
    ),
    "lattice normal": (
        LogSum(-a * (x - b) ** 2, x, -oo, oo),
        lambda a, b: mp.log(mp.sqrt(mp.pi / a) * mp.jtheta(3, mp.pi * b, mp.exp(-(mp.pi**2) / a))),
        [(5, 1000.25), (1e-8, -3), (0.3, 0.5)],
    ),
    "lattice Cauchy": (
        LogSum(-log(a**2 + (x - 700) ** 2), x, -oo, oo),
        lambda a: mp.log(mp.pi / a * mp.coth(mp.pi * a)),
        [(0.5,), (40,)],
    ),
    "steps": (LogSum(a * sp.floor(x / 3), x, 0, oo), lambda a: mp.log(-3 / mp.expm1(a)), [(-0.05,), (-2,)]),
}


def reference(formula, point):
    """The value and two derivatives in the first argument, by differences at 150 digits."""
    first, *others = map(mp.mpf, point)
    step = (abs(first) or 1) * mp.mpf(10) ** -25
    below, here, above = (formula(first + k * step, *others) for k in (-1, 0, 1))
    return here, (above - below) / (2 * step), (above - 2 * here + below) / step**2


def errors(found, expected):
    """Errors against the natural sizes: 1 for a log, and the spread for a mean."""
    value, mean, variance = expected
    sizes = 1 + abs(value), abs(mean) + mp.sqrt(abs(variance)), abs(variance)
    return [float(abs(mp.mpf(f) - e) / size) for f, e, size in zip(found, expected, sizes, strict=True)]


@pytest.mark.parametrize("name", TOTALS)
def test_totals_and_two_derivatives_on_floats(name):
    total, formula, points = TOTALS[name]
    function = with_derivatives(total)
    for point in points:
        value, mean, variance = errors(function(*point), reference(formula, point))
        assert value < 1e-13 and mean < 2e-13 and variance < 1e-11, (point, value, mean, variance)


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("linear", (0.3, 0, 2)),
        ("geometric", (-0.5, 7)),
        ("quadratic", (0.3, 500, 1.5)),
        ("quadratic", (0.3, -500, 1.5)),
        ("normal tail", (0, -9)),
        ("gamma", (1e-3, -1, 3)),
        ("sine", (0.5,)),
        ("poisson", (5.7, 318)),
        ("zeta", (1.5,)),
    ],
)
def test_totals_reach_the_working_precision(name, point):
    total, formula, _ = TOTALS[name]
    assert max(errors(with_derivatives(total, dps=40)(*point), reference(formula, point))) < 1e-37


@pytest.mark.parametrize(
    ("total", "point", "expected"),
    [
        (LogIntegral(a * x, x, 0, 2), (0,), math.log(2)),
        (LogIntegral(a * x, x, 0, 2), (400,), 800 - math.log(400)),
        (LogIntegral(a * x, x, 0, 2), (-1e300,), -math.log(1e300)),
        (LogIntegral(-(a + 1) * log(x), x, 1, 10), (0,), math.log(math.log(10))),
        (LogIntegral(a * x - x**2, x, -oo, oo), (1,), math.log(2.2758757945)),
        (LogIntegral(a * x - x**2, x, 0, oo), (1,), math.log(1.7302344337)),
        (LogIntegral(a * x - x**2, x, -oo, 2), (1,), math.log(2.2373055561)),
    ],
)
def test_known_values(total, point, expected):
    assert compiled(total)(*point) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("total", "points"),
    [
        (LogIntegral(a * x, x, 0, oo), [0, 1e-300, 2]),
        (LogIntegral(a * x, x, -oo, 0), [0, -2]),
        (LogSum(a * x, x, 0, oo), [0, 2]),
        (LogIntegral(-x + a * x**2, x, -oo, 0), [0, 1e-9, 1]),
        (LogIntegral(-x + a * x**2, x, 0, oo), [1e-9]),
        (LogIntegral(a * log(x) - x, x, 0, oo), [-1, -1.001, -5]),
        (LogIntegral(a * log(1 + x), x, 0, oo), [-1, -0.999, 3]),
        (LogIntegral(a * x**3 - x**2, x, 0, oo), [1e-30, 1]),
        (LogIntegral(a / x, x, 0, 1), [1]),
        (LogSum(a * log(x), x, 1, oo), [-1, -0.5, 0, 2]),
    ],
)
def test_divergence_is_infinite(total, points):
    assert [compiled(total)(point) for point in points] == [inf] * len(points)


@pytest.mark.parametrize("kind", [LogIntegral, LogSum])
@pytest.mark.parametrize("exponent", [a * x, a * x**2, a * x**4])
def test_empty_ranges_and_nan(kind, exponent):
    function = compiled(kind(exponent, x, b, c))
    assert function(1, 3, 2) == function(1, 2.5, 2.5) == -inf
    for point in (math.nan, 0, 2), (1, math.nan, 2), (1, 0, math.nan):
        assert math.isnan(function(*point))


def test_what_cannot_be_resolved_is_nan():
    assert math.isnan(compiled(LogIntegral(a * sp.sin(1 / x), x, 0, 1))(1))
    assert math.isnan(compiled(LogIntegral(sp.sqrt(a - x), x, 0, 2))(1))


def test_a_mean_that_floats_cannot_reach_spoils_nothing_else():
    total = LogIntegral(a * x - b * log(x), x, 1, oo)
    value, mean, variance = with_derivatives(total)(0, 2.5)
    assert (value, mean) == pytest.approx((-math.log(1.5), 3), rel=1e-13)
    assert not math.isfinite(variance)


@pytest.mark.parametrize("point", [(-9, 3), (0, 0), (-3e5, 0)])
def test_derivatives_in_a_limit(point):
    total = LogIntegral(-((x - b) ** 2) / 2, x, -oo, a)
    expected = reference(lambda a, b: log_cdf(a - b) + mp.log(2 * mp.pi) / 2, point)
    assert with_derivatives(total)(*point)[:2] == pytest.approx([float(v) for v in expected[:2]], rel=1e-14)


@pytest.mark.parametrize("point", [(1 + 1e-12, 1), (1, 1 + 1e-12), (12, 9), (-4, 2), (2, 2)])
def test_a_difference_in_one_limit_keeps_its_digits(point):
    upper = LogIntegral(-(x**2) / 2, x, -oo, a) - LogIntegral(-(t**2) / 2, t, -oo, b)
    lower = LogIntegral(-(x**2) / 2, x, -a, oo) - LogIntegral(-(x**2) / 2, x, -b, oo)
    expected = float(log_cdf(mp.mpf(point[0])) - log_cdf(mp.mpf(point[1])))
    assert compiled(upper, lower)(*point) == pytest.approx((expected, expected), rel=1e-13, abs=0)


def test_a_difference_of_partial_sums_keeps_its_digits():
    term = x * log(2) - loggamma(x + 1)
    expected = float(poisson(mp.log(2), 41) - poisson(mp.log(2), 40))
    found = compiled(LogSum(term, x, 0, a) - LogSum(term, x, 0, b))(41, 40)
    assert found == pytest.approx(expected, rel=1e-13, abs=0)


def test_totals_without_symbols_fold_to_numbers():
    function = compiled(a + LogIntegral(-(x**4), x, -oo, oo))
    assert not function.function.callees
    assert function(0) == pytest.approx(float(mp.log(2 * mp.gamma(1.25))), rel=1e-15)
    too_singular_to_fold = LogIntegral(-log(1 - x) * 999 / 1000, x, 0, 1)
    assert compiled(a + too_singular_to_fold)(0) == pytest.approx(math.log(1000), rel=1e-13)


def test_a_hessian_shares_one_pass():
    total = LogIntegral(a * x + b * x**2 - x**4, x, -oo, c)
    results = total, total.diff(a), total.diff(b), total.diff(a, 2), total.diff(a, b), total.diff(b, 2)
    function = Lowering().function("f", (a, b, c), results)
    assert sum(isinstance(node, Call) for node in walk(function.body)) == 1
    point = {a: 1, b: 6, c: sp.Rational(7, 4)}
    assert load(function)(1, 6, 1.75) == pytest.approx([float(r.subs(point)) for r in results], rel=1e-12)


@given(st.floats(-300, 300), st.floats(-300, 300), st.floats(-3, 3), st.floats(1e-6, 5))
def test_the_general_route_agrees_with_the_quadratic_one(slope, curvature, lower, width):
    d, zero = sp.symbols("d e", real=True)
    exponent = a * x + b * x**2
    point = slope, curvature, lower, lower + width
    lean = with_derivatives(LogIntegral(exponent, x, c, d))(*point)
    general = with_derivatives(LogIntegral(exponent + zero * x**3, x, c, d))(*point, 0)
    size = 1 + abs(slope) * 8 + abs(curvature) * 64
    assert general[:2] == pytest.approx(lean[:2], abs=1e-14 * size)


@given(st.floats(-3, 3), st.integers(1, 3000))
def test_long_sums_agree_with_adding_every_term(power, count):
    found = compiled(LogSum(a * log(x) - x / 500, x, 1, b))(power, count)
    expected = math.fsum(k**power * math.exp(-k / 500) for k in range(1, count + 1))
    assert found == pytest.approx(math.log(expected), abs=3e-14)


@pytest.mark.parametrize("point", [(0, -3e5), (0, -9), (0, 0), (1, 3), (0, 50), (1e9, 1e9 + 1), (1e9, 0)])
def test_a_normal_tail_on_either_side(point):
    left, right = LogIntegral(-((x - a) ** 2) / 2, x, -oo, b), LogIntegral(-2 * (x + a) ** 2, x, -b, oo)
    gap = mp.mpf(point[1]) - point[0]
    expected = [float(log_cdf(k * gap) + mp.log(mp.sqrt(2 * mp.pi) / k)) for k in (1, 2)]
    assert compiled(left, right)(*point) == pytest.approx(expected, rel=4e-15)


def test_a_tilted_normal_tail_keeps_its_digits_far_from_the_vertex():
    assert compiled(LogIntegral(a * x - x**2, x, 0, oo))(-1e9) == pytest.approx(-math.log(1e9), rel=1e-15)
