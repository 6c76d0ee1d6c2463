"""The solvers on objectives that hold integrals, sums and gamma functions."""

import math
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symtrunc.derivation.integrals import LogIntegral, LogSum
from symtrunc.kernel.lower import Lowering
from symtrunc.kernel.solvers import tilt
from symtrunc.targets.runtime import load
from tests.kernel.solvers.solving import a, b, c, solver, u, w, x, y

inf = math.inf


@cache
def tilted():
    return solver(-LogIntegral(x * u, u, a, b), [x], [x <= c], [c - 1], [a, b, c])


def tilted_law(rate, width):
    """Return the distances from the mean to the ends, and the log normaliser about the mean."""
    with mpmath.workdps(80):
        rate, width = mpmath.mpf(rate), mpmath.mpf(width)
        below = width / -mpmath.expm1(-rate * width) - 1 / rate
        total = mpmath.log(mpmath.expm1(rate * width) / rate) - rate * below
        return float(below), float(width - below), float(total)


@given(st.floats(-6, 9), st.sampled_from([-1, 1]), st.floats(-60, 60))
def test_a_tilt_of_any_strength_at_any_scale(strength, sign, power):
    width = 10.0**power
    rate = sign * 10**strength / width
    below, above, total = tilted_law(rate, width)
    root, peak = tilted()(-below, above, 1e200)
    assert root * width == pytest.approx(rate * width, rel=1e-13, abs=1e-13)
    assert peak == pytest.approx(-total, abs=1e-13)


def test_the_first_guess_at_a_tilt_needs_only_one_step():
    guess = load(tilt._linear_tilt.function())
    for rate in np.geomspace(1e-3, 1e6, 300):
        assert guess(*tilted_law(rate, 1)[:2]) == pytest.approx(rate, rel=1.5e-8)


def test_a_tilt_that_is_clipped_or_unbounded():
    assert tilted()(-2, 1, 0) == pytest.approx((0, -math.log(3)))
    assert tilted()(-1, 0, 1e9) == pytest.approx((1e9, math.log(1e9)))
    assert tilted()(0, 1, 5) == (-inf, inf)


def test_only_a_linear_or_quadratic_tilt_on_a_fixed_interval_is_recognised():
    # At the maximum the mean of u is c/6 - 1/3, which for a tilt 3x + w of 1 is 1/(e - 1).
    guess = tilt.close_guess(c * x - 2 * LogIntegral((3 * x + w) * u + x, u, 0, 1), [x], [0])
    found = load(Lowering().function("guess", [c, w], guess))(2 + 6 / (math.e - 1), 7)
    assert found == pytest.approx(-2, rel=1e-7)
    for total in LogIntegral(x * u**3, u, a, b), LogIntegral(x * u, u, a, sp.oo), LogIntegral(x * u, u, a, x):
        assert tilt.close_guess(-total, [x], [0]) is None


@pytest.mark.parametrize("shape", [1e-4, 1, 37.5, 1e6, 1e12])
def test_a_gamma_shape(shape):
    with mpmath.workdps(60):
        k = mpmath.mpf(shape)
        gap = mpmath.log(k) - mpmath.digamma(k)
        peak = k * (mpmath.log(k) - 1 - gap) - mpmath.loggamma(k)
    solve = solver(x * (sp.log(x) - 1 - a) - sp.loggamma(x), [x], [x >= 0], [1], [a])
    assert solve(float(gap)) == pytest.approx((shape, float(peak)), rel=1e-13)


def test_a_cut_poisson_law_with_every_count_at_an_end():
    solve = solver(a * x - LogSum(x * u - sp.loggamma(u + 1), u, 0, b), [x], [], [0], [a, b])
    assert solve(0, 4) == pytest.approx((-inf, 0), abs=1e-12)
    assert solve(4, 4) == pytest.approx((inf, math.log(24)), abs=1e-12)
    assert solve(1, 2) == pytest.approx((math.log(2) / 2, -math.log(1 + math.sqrt(2))), abs=1e-14)


@cache
def cut_normal():
    return solver(-LogIntegral(x * u + y * (u**2 - c), u, a, b), [x, y], [], [0, 0], [a, b, c])


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize(
    ("linear", "square"),
    [(0, 0), (3, -2), (-1, 4), (500, 0), (400, -1e6), (2, 300), (-3000, 1000), (1e4, -4e3)],
)
def test_both_natural_parameters_of_a_cut_normal(linear, square, scale):
    total, mean, variance = cut_normal_law(linear, square)
    found = cut_normal()((-1 - mean) * scale, (1 - mean) * scale, variance * scale**2)
    peak = linear * mean + square * (variance + mean**2) - total - math.log(scale)
    assert found[2] == pytest.approx(float(peak), abs=1e-11)
    assert found[1] * scale**2 == pytest.approx(square, rel=1e-9, abs=1e-12 / float(variance))


@cache
def cut_normal_law(linear, square):
    with mpmath.workdps(30):
        knots = sorted({side * knot for side in (-1, 1) for knot in (0, 0.003, 0.02, 0.9, 0.99, 0.999, 1)})
        top = max(linear * t + square * t * t for t in knots)
        mass, first, second = (
            mpmath.quad(lambda t, n=n: t**n * mpmath.exp(linear * t + square * t * t - top), knots)
            for n in range(3)
        )
        return mpmath.log(mass) + top, first / mass, second / mass - (first / mass) ** 2
