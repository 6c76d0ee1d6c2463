import math
from functools import cache

import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symtrunc.derivation.implicit import XLogY
from tests.kernel.solvers.solving import a, b, c, solver, x

inf = math.inf
magnitudes = st.floats(-60, 60).map(lambda power: 10.0**power)


@cache
def rate():
    return solver(sp.log(x) - a * x, [x], [x >= 0], [b], [a, b])


@cache
def chance():
    return solver(XLogY(a, x) + XLogY(1 - a, 1 - x), [x], [x >= b, x <= c], [(b + c) / 2], [a, b, c])


@cache
def logit():
    return solver(a * x - sp.log(1 + sp.exp(x)), [x], [], [b], [a, b])


@given(magnitudes, magnitudes)
def test_a_root_is_found_at_any_scale_from_any_start(mean, start):
    root, peak = rate()(mean, start)
    assert root == pytest.approx(1 / mean, rel=1e-13, abs=0)
    assert peak == pytest.approx(-math.log(mean) - 1, rel=1e-14, abs=1e-14)


@given(magnitudes, st.floats(-1e4, 1e4))
def test_an_exponential_wall_is_descended_or_backed_off(mean, start):
    root, _ = poisson()(mean, start)
    assert root == pytest.approx(math.log(mean), abs=1e-12 if mean > 1e-12 else inf)


@cache
def poisson():
    return solver(a * x - sp.exp(x), [x], [], [b], [a, b])


@given(st.floats(1e-12, 0.999), st.floats(-700, 700))
def test_a_start_where_the_curvature_has_vanished(share, start):
    root, peak = logit()(share, start)
    assert root == pytest.approx(math.log(share / (1 - share)), abs=1e-11)
    assert peak == pytest.approx(share * math.log(share) + (1 - share) * math.log1p(-share), abs=1e-14)


@given(st.sampled_from([0, 1e-12, 0.3, 1 - 1e-12, 1]), st.floats(0, 1), st.floats(0, 1))
def test_the_root_is_clipped_to_the_interval(share, one, other):
    low, high = sorted((round(one, 3), round(other, 3)))
    best = min(max(share, low), high)
    with mpmath.workdps(30):
        peak = sum(k * mpmath.log(p) for k, p in ((share, best), (1 - share, 1 - mpmath.mpf(best))) if k)
    assert chance()(share, low, high) == pytest.approx((best, float(peak)), rel=1e-13, abs=1e-14)


@pytest.mark.parametrize(
    ("objective", "region", "expected"),
    [
        (-sp.exp(-x), [], (inf, 0)),
        (-sp.log(1 + sp.exp(x)), [], (-inf, 0)),
        (2 - 1 / x, [x >= 0], (inf, 2)),
        (-1 / sp.sqrt(x), [x >= 0], (inf, 0)),
        (sp.log(x), [x >= 0], (inf, inf)),
        (-x, [], (-inf, inf)),
        (sp.sqrt(x) / 10**60, [x >= 0], (inf, inf)),
        (-x * sp.log(x), [x >= 0], (math.exp(-1), math.exp(-1))),
        ((1 - sp.exp(x - 3)) / (x - 3) + 9 * x, [x <= 3], (3, 26)),
        (-sp.Abs(x - 7), [], (7, 0)),
        (sp.Min(x, 10 - 4 * x), [], (2, 2)),
        (-x, [x >= 2, x <= 2], (2, -2)),
    ],
)
def test_limits_edges_and_kinks(objective, region, expected):
    assert solver(objective, [x], region, [1])() == pytest.approx(expected, abs=1e-12)


def test_a_flat_peak_is_not_taken_for_a_limit():
    assert solver(-(x**4), [x], [], [1])() == pytest.approx((0, 0), abs=1e-3)


def test_a_slope_of_either_sign_bounds_the_unknown():
    solve = solver(-(x**2), [x], [a * x >= b], [0], [a, b])
    assert [solve(2, 4), solve(-2, 4), solve(0, -1)] == [(2, -4), (-2, -4), (0, 0)]
    assert solve(0, 1)[1] == -inf


def test_an_empty_region_and_a_failure_do_not_look_like_answers():
    root, peak = chance()(0.5, 0.7, 0.6)
    assert math.isnan(root)
    assert peak == -inf
    assert all(map(math.isnan, rate()(math.nan, 1)))
    assert all(map(math.isnan, chance()(0.5, math.nan, 1)))
    assert math.isnan(solver(x + (1 - x) ** sp.Rational(3, 2) / -9, [x], [], [0])()[1])


def test_any_precision():
    root, peak = solver(2 * x - x**2 / 2 - sp.exp(x), [x], [], [30], dps=120)()
    with mpmath.workdps(120):
        exact = 2 - mpmath.lambertw(mpmath.exp(2))
        assert abs(root - exact) < 1e-117
        assert abs(peak - (3 * exact - exact**2 / 2 - 2)) < 1e-117
    assert abs(solver(-1 / x, [x], [x >= 0], [1], dps=60)()[1]) < 1e-56
