import math

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some

from symtrunc.verification.arithmetic import Float64, Multiprecision
from symtrunc.verification.distribution import Distribution

x, y, z, a, b = sp.symbols("x y z a b", real=True)
R = sp.Rational
QUICK, PRECISE = Float64(), Multiprecision(50)
NORMAL = sp.exp(-((x - a) ** 2) / (2 * b**2))
GAMMA = x ** (a - 1) * sp.exp(-b * x)
BETA = x ** (a - 1) * (1 - x) ** (b - 1)
UNIT = (x > 0) & (x < 1)


def declared(density, support, whole=False):
    coordinates = [c for c in (x, y, z) if sp.Tuple(density, support).has(c)]
    return Distribution(sp.S(density), support, coordinates, [a, b], coordinates if whole else [])


def mass(density, support, point, whole=False, arithmetic=PRECISE):
    with np.errstate(all="ignore"):
        at = [arithmetic.number(value) for value in point]
        return declared(density, support, whole).mass(at, arithmetic, min(30, arithmetic.digits - 1))


TOTALS = {
    "narrow peak far out": (NORMAL, sp.true, (1e9, 2), False, sp.sqrt(8 * sp.pi), 30),
    "far tail": (NORMAL, x > 40, (0, 1), False, sp.sqrt(sp.pi / 2) * sp.erfc(40 / sp.sqrt(2)), 30),
    "singular at 0": (GAMMA, x > 0, (1 / 8, 1), False, sp.gamma(R(1, 8)), 30),
    "singular at 1": (BETA, UNIT, (1, 1 / 4), False, 4, 30),
    "overflow": (sp.exp(a * x), (x > 0) & (x < b), (400, 2), False, (sp.exp(800) - 1) / 400, 30),
    "kink": (sp.exp(-a * abs(x - 1)), sp.true, (4, 0), False, R(1, 2), 30),
    "two pieces": (sp.exp(-(x**2)), abs(x) > a, (1, 0), False, sp.sqrt(sp.pi) * sp.erfc(1), 30),
    "edge in a log": (1 / x**2, sp.log(x) >= a, (2, 0), False, sp.exp(-2), 30),
    "short sum": (a**x / sp.factorial(x), x >= 0, (3, 0), True, sp.exp(3), 30),
    "long sum": (a**x / sp.factorial(x), x >= 0, (3000, 0), True, sp.exp(3000), 30),
    "heavy tail": (x**-a, x >= 1, (2, 0), True, sp.pi**2 / 6, 30),
    "all whole numbers": (a ** -abs(x), sp.true, (2, 0), True, 3, 30),
    "strict bound on counts": (1, (x >= 1) & (x < a), (2000, 0), True, 1999, 30),
    "one-hot": (a**x * b**y, (x >= 0) & (y >= 0) & (z >= 0) & sp.Eq(x + y + z, 1), (3, 2), True, 6, 30),
    "disc": (1, x**2 + y**2 <= a**2, (2, 0), False, 4 * sp.pi, 30),
    "ball": (1, x**2 + y**2 + z**2 <= a**2, (1, 0), False, 4 * sp.pi / 3, 10),
    "triangle": (x**a * y**b, (x > 0) & (y > 0) & (x + y < 1), (1, 2), False, R(1, 60), 10),
    "simplex": (x**a * y**b * z, (x > 0) & (y > 0) & (z > 0) & (x + y + z < 1), (1, 2), False, R(1, 2520), 6),
    "correlated": (sp.exp(a * x * y - x**2 - y**2), sp.true, (1, 0), False, 2 * sp.pi / sp.sqrt(3), 10),
}


@pytest.mark.parametrize("name", TOTALS)
def test_mass_reaches_the_accuracy_that_it_states(name):
    density, support, point, whole, total, digits = TOTALS[name]
    found = mass(density, support, point, whole)
    assert abs(found.log - PRECISE.number(sp.log(total))) <= found.error < 2 * 10.0**-digits


@pytest.mark.parametrize("arithmetic", [QUICK, PRECISE], ids=["float64", "mpmath"])
@pytest.mark.parametrize(
    ("density", "support", "point", "whole"),
    [
        (GAMMA, x > 0, (0, 1), False),
        (GAMMA, x > 0, (2, -1), False),
        (BETA, UNIT, (3, -0.25), False),
        (sp.exp(a * x**2), sp.true, (0, 0), False),
        (x**-a, x >= 1, (1, 0), True),
    ],
)
def test_divergence_is_infinite(density, support, point, whole, arithmetic):
    assert mass(density, support, point, whole, arithmetic).log == math.inf


def test_empty_support_has_no_mass():
    assert mass(1, (x >= a) & (x <= b), (2, 1)).log == -math.inf


@settings(max_examples=40)
@given(some.floats(0.2, 300), some.floats(1e-3, 1e3))
def test_float64_mass_is_the_gamma_integral(shape, rate):
    expected = math.lgamma(shape) - shape * math.log(rate)
    found = mass(GAMMA, x > 0, (shape, rate), arithmetic=QUICK)
    assert found.log == pytest.approx(expected, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize(
    ("density", "support", "whole", "mean", "deviation"),
    [
        (GAMMA, x > 0, False, 1.5, math.sqrt(3) / 2),
        (a**x / sp.factorial(x), x >= 0, True, 3, math.sqrt(3)),
        (1, x**2 + y**2 <= a**2, False, 0, 1.5),
    ],
)
def test_draws_follow_the_density(density, support, whole, mean, deviation):
    with np.errstate(all="ignore"):
        drawn = declared(density, support, whole).draw([3, 2], 2000, np.random.default_rng(0))[:, -1]
    assert drawn.mean() == pytest.approx(mean, abs=4 * deviation / math.sqrt(2000))
    assert drawn.std() == pytest.approx(deviation, rel=0.1)
