import math

import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symtrunc.errors import UnavailableError
from symtrunc.kernel.lower import Lowering
from symtrunc.kernel.special import split_stirling
from symtrunc.targets.runtime import load

x, y = sp.symbols("x y", real=True)
mp = mpmath.mp.clone()
mp.dps = 120
EPSILON = 2.0**-52

POSITIVE = [
    1e-300,
    1e-20,
    1e-3,
    0.3,
    0.5,
    0.75,
    0.999999,
    1.25,
    1.5,
    2 + 1e-9,
    2.5,
    7.3,
    9.99,
    10,
    26,
    171,
    1e12,
    1e200,
]
NEGATIVE = [-1e-20, -0.3, -0.9, -1.5, -4.25, -9.9, -26.25]
MODERATE = [*POSITIVE[1:-2], *NEGATIVE]
BRANCH = [-0.36787944117144, -0.3678794, -0.36, -0.3, -0.25, -0.1, -1e-3, -1e-20, -1e-300]
GAPS = [1e-40, 1e-17, 1e-15, 1e-9, 1e-4, 0.5, 1.99, 2, 2.01, 30, 700]


def compiled(expr, dps=None, both=False):
    symbols = [x, y] if both or expr.has(y) else [x]
    return load(Lowering(any_precision=dps is not None).function("f", symbols, [expr]), dps)


FUNCTIONS = {
    "loggamma": (sp.loggamma(x), lambda t: mp.loggamma(t), POSITIVE),
    "digamma": (sp.digamma(x), mp.digamma, [t for t in POSITIVE + NEGATIVE if t not in (1.5, 1.25, -1.5)]),
    "trigamma": (sp.trigamma(x), lambda t: mp.psi(1, t), POSITIVE[1:] + NEGATIVE),
    "tetragamma": (sp.polygamma(2, x), lambda t: mp.psi(2, t), POSITIVE[1:-1]),
    "erf": (sp.erf(x), mp.erf, [*MODERATE, 1e-300]),
    "erfc": (sp.erfc(x), mp.erfc, MODERATE),
    "lower tail": (sp.erfc(-x), lambda t: mp.erfc(-t), MODERATE),
    "normal cdf": ((1 + sp.erf(x)) / 2, lambda t: mp.erfc(-t) / 2, MODERATE),
    "erfcx": (sp.exp(x**2) * sp.erfc(x), lambda t: mp.exp(t * t) * mp.erfc(t), [*MODERATE, 6.28, 6.29, 1e12]),
    "log erfc": (sp.log(sp.erfc(x)), lambda t: mp.log(mp.erfc(t)), [*MODERATE, 3e5]),
    "log cdf": (sp.log(1 + sp.erf(x)), lambda t: mp.log(mp.erfc(-t)), [*MODERATE, -3e5]),
    "W": (sp.LambertW(x), mp.lambertw, POSITIVE + BRANCH),
    "lower W": (sp.LambertW(x, -1), lambda t: mp.lambertw(t, -1), BRANCH),
    "W of a gap": (sp.LambertW(-sp.exp(-1 - x)), lambda t: mp.lambertw(-mp.exp(-1 - t)), GAPS),
    "lower W of a gap": (
        sp.LambertW(-sp.exp(-1 - x), -1),
        lambda t: mp.lambertw(-mp.exp(-1 - t), -1),
        [*GAPS, 800, 1e15, 1e300],
    ),
    "W of exp": (sp.LambertW(sp.exp(x)), lambda t: mp.lambertw(mp.exp(t)), [*MODERATE, -700, 800, 1e15]),
    "cube root": (x ** sp.Rational(1, 3), lambda t: mp.sign(t) * mp.cbrt(abs(t)), POSITIVE + NEGATIVE),
    "log factorial": (sp.log(sp.factorial(x)), lambda t: mp.loggamma(t + 1), [3, 20, 500, 1e12]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_floats_match_mpmath(name):
    expr, reference, points = FUNCTIONS[name]
    function = compiled(expr)
    for point in points:
        expected = float(reference(mp.mpf(point)))
        assert function(point) == pytest.approx(expected, rel=8 * EPSILON, abs=0), point


@pytest.mark.parametrize("name", FUNCTIONS)
def test_any_precision_matches_mpmath(name):
    expr, reference, points = FUNCTIONS[name]
    function = compiled(expr, dps=40)
    for point in points:
        assert abs(mp.mpf(function(point)) / reference(mp.mpf(point)) - 1) < 1e-38, point


@pytest.mark.parametrize("dps", [None, 30])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_nan_stays_nan(name, dps):
    assert math.isnan(compiled(FUNCTIONS[name][0], dps)(math.nan))


@pytest.mark.parametrize("dps", [None, 30])
@pytest.mark.parametrize(
    ("expr", "point", "expected"),
    [
        (sp.loggamma(x), 0, math.inf),
        (sp.loggamma(x), 1, 0),
        (sp.loggamma(x), 2, 0),
        (sp.loggamma(x), math.inf, math.inf),
        (sp.digamma(x), 0, -math.inf),
        (sp.trigamma(x), math.inf, 0),
        (sp.erf(x), -math.inf, -1),
        (sp.erfc(x), math.inf, 0),
        (sp.log(sp.erfc(x)), math.inf, -math.inf),
        (sp.LambertW(x), 0, 0),
        (sp.LambertW(x), math.inf, math.inf),
        (sp.LambertW(x, -1), 0, -math.inf),
        (sp.LambertW(-sp.exp(-1 - x)), 0, -1),
        (sp.LambertW(-sp.exp(-1 - x), -1), 0, -1),
        (sp.LambertW(-sp.exp(-1 - x), -1), math.inf, -math.inf),
        (sp.binomial(5, x), 7, 0),
    ],
)
def test_edges(expr, point, expected, dps):
    assert compiled(expr, dps)(point) == expected


def test_lambert_at_and_past_its_branch_point():
    for branch in 0, -1:
        function = compiled(sp.LambertW(x, branch))
        assert function(-math.exp(-1)) == -1
        assert math.isnan(function(-0.37))


def test_both_roots_of_the_exponential_scale_boundary():
    lower, upper = (compiled(-sp.LambertW(-sp.exp(-1 - x), branch)) for branch in (0, -1))
    assert (lower(0.5), upper(0.5)) == pytest.approx((0.3017095627, 2.3576766739), abs=1e-10)
    assert upper(1e-9) - 1 == pytest.approx(4.4722e-5, rel=1e-5)


def test_published_poisson_maxsprt_boundary():
    boundary = compiled(-x * sp.LambertW(-sp.exp(-1 - y / x)))
    found = [boundary(events, 3.467952) for events in (1, 2, 5, 10)]
    assert found == pytest.approx([0.01160467, 0.13929200, 1.15913572, 3.80483971], abs=1e-8)


@given(st.floats(-5, 5), st.floats(-30, 30))
def test_lambert_of_a_scaled_exponential(scale, exponent):
    argument = mp.mpf(scale) * mp.exp(exponent)
    found = _SCALED(scale, exponent)
    if argument < -0.3679:
        assert math.isnan(found)
    elif argument > -0.36:
        assert found == pytest.approx(float(mp.lambertw(argument)), rel=2e-13, abs=1e-300)


_SCALED = compiled(sp.LambertW(x * sp.exp(y)))


@pytest.mark.parametrize("function", [sp.binomial, sp.beta, sp.rf, sp.ff, lambda a, b: sp.gamma(a - b)])
@pytest.mark.parametrize("point", [(10, 3), (2.25, 4.5), (0.5, 2.75)])
def test_ratios_of_gamma_keep_their_sign(function, point):
    expected = float(function(*map(sp.Rational, point)).evalf(30))
    assert compiled(function(x, y))(*point) == pytest.approx(expected, rel=1e-14)


def test_the_log_of_a_product_does_not_overflow():
    function = compiled(sp.log(3 * sp.binomial(x, y) / sp.factorial(y) ** 2))
    assert function(5000, 2000) == pytest.approx(
        float(mp.log(3 * mp.binomial(5000, 2000) / mp.factorial(2000) ** 2)), rel=1e-14
    )


@pytest.mark.parametrize("expr", [sp.besselj(0, x), sp.LambertW(x, 2)])
def test_a_function_with_no_routine_is_named(expr):
    with pytest.raises(UnavailableError, match=type(expr).__name__):
        compiled(expr)


HALF = sp.Rational(1, 2)
OBJECTIVES = {
    "gamma": x * (sp.log(x) - 1 - y) - sp.loggamma(x),
    "scaled": x * sp.log(x / (1 + y)) - x - sp.loggamma(x),
    "chi-square": x / 2 * (sp.log(x / 2) - 1) - sp.loggamma(x / 2) - x * y,
    "student": sp.loggamma(x + HALF) - sp.loggamma(x) - x * y,
    "symmetric beta": sp.loggamma(2 * x) - 2 * sp.loggamma(x) - x * (2 * sp.log(2) + y),
}


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize(("dps", "tolerance"), [(None, 2e-13), (40, 1e-36)])
def test_split_objectives_and_their_derivatives_do_not_cancel(name, dps, tolerance):
    objective = OBJECTIVES[name]
    for order in range(3):
        function = compiled(split_stirling(objective).diff(x, order), dps, both=True)
        for k in 1e-3, 0.7, 12.0, 1e6, 1e12:
            point = {x: sp.Float(k, 90), y: sp.Float(0.1 / k, 90)}
            expected = objective.diff(x, order).subs(point).evalf(90)
            assert abs(sp.Float(function(k, 0.1 / k), 60) / expected - 1) < tolerance, (order, k)


def test_split_beta_keeps_a_small_shape_beside_a_vast_one():
    function = compiled(split_stirling(sp.loggamma(x + y) - sp.loggamma(x) - sp.loggamma(y)))
    assert function(2.5, 1e13) == pytest.approx(float(-mp.log(mp.beta(2.5, 1e13))), rel=1e-14)


def test_split_stirling_changes_no_value():
    objective = OBJECTIVES["gamma"] + sp.loggamma(x + y) + sp.exp(sp.loggamma(y))
    point = {x: 3, y: HALF}
    assert abs((split_stirling(objective) - objective).subs(point).evalf(30)) < 1e-25
