import math
from functools import cache

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from symtrunc.derivation.implicit import Optimisation, Peak
from tests.kernel.solvers.solving import a, b, solver, x, y

inf = math.inf
N = sp.Symbol("N", integer=True)
tiny = sp.Rational(1, 10**12)


@cache
def curved():
    """A normal law whose standard deviation is the size of its mean: a peak on each side of 0."""
    return solver(a / x - b / (2 * x**2) - sp.log(x**2) / 2, [x], [], [1], [a, b], concave=False)


@settings(max_examples=40)
@given(st.floats(0.001, 1), st.sampled_from([-1, 1]), st.floats(-60, 60))
def test_the_higher_of_two_peaks_at_any_scale(size, sign, power):
    scale = 10.0**power
    best = sign * (math.sqrt(size**2 + 4) - size) / 2
    root, peak = curved()(sign * size * scale, scale**2)
    assert root == pytest.approx(best * scale, rel=1e-13, abs=0)
    assert peak == pytest.approx(sign * size / best - 0.5 / best**2 - math.log(abs(best) * scale), abs=1e-12)


@pytest.mark.parametrize(
    ("objective", "region", "expected"),
    [
        (sp.cos(5 * x) - (x - 2 * sp.pi) ** 2 / 99, [x >= 0, x <= 9], (2 * math.pi, 1)),
        (x, [x**2 <= 2], (math.sqrt(2), math.sqrt(2))),
        ((x - 77) ** 2 * 10**6 + x, [(x - 77) ** 2 <= tiny], (77.000001, 77.000002)),
        (-x, [sp.Eq(x**3 - 7 * x, 6)], (-2, 2)),
        (x, [sp.Eq(sp.log(x), tiny)], (1 + 1e-12, 1 + 1e-12)),
        (-((x - 5) ** 2), [(x - 4) * (x - 7) >= 0], (4, -1)),
        (sp.atan(x), [], (inf, math.pi / 2)),
        (sp.sin(x) / x, [x >= 0, x <= 20], (0, 1)),
        (-sp.sqrt(x - 3), [], (3, 0)),
        (sp.log(x), [x > 0], (inf, inf)),
        (x**3, [], (None, inf)),
        (-sp.log(x), [x > 0], (0, inf)),
        (-sp.log(x**8 / (1 + x**8)), [x > 0], (0, inf)),
        (sp.log(x) + x - sp.sqrt(x**2 + 1), [x > 0], (None, inf)),
        (1 / (1000 * (x - 4)) - sp.log(4 - x), [x >= 0, x <= 4], (3.999, math.log(1000) - 1)),
        (-sp.log((x**2 - 2) ** 2), [x > 0], (math.sqrt(2), inf)),
        (x, [x**2 <= -1 - x], (math.nan, -inf)),
        (x, [x >= 2, x <= 1], (math.nan, -inf)),
        (Peak(Optimisation(x * y - y**2, [y], [], [0], True)) - x**4, [x >= 0], (math.sqrt(1 / 8), 1 / 64)),
    ],
)
def test_peaks_edges_and_limits(objective, region, expected):
    root, peak = solver(objective, [x], region, [1], concave=False)()
    assert peak == pytest.approx(expected[1], abs=1e-12)
    if expected[0] is not None:
        assert root == pytest.approx(expected[0], abs=1e-6 if objective.has(Peak) else 1e-12, nan_ok=True)


@pytest.mark.parametrize(
    ("objective", "region", "expected"),
    [
        (-((N - sp.Rational(123456789, 10)) ** 2), [], (12345679, -0.01)),
        (N, [N < 4], (3, 3)),
        (N, [N**2 < 10**6], (999, 999)),
        (-N, [sp.Eq(N**2, 5329)], (-73, 73)),
        (-((N - 1) ** 2) + N, [sp.Ne(N, 1), sp.Ne(N, 2), N >= 0], (0, -1)),
        (-1 / N, [N >= 1], (inf, 0)),
        (N, [3 * N >= 1, 3 * N <= 2], (math.nan, -inf)),
    ],
)
def test_a_whole_unknown(objective, region, expected):
    assert solver(objective, [N], region, [1], concave=False)() == pytest.approx(
        expected, abs=1e-9, nan_ok=True
    )


def test_any_precision():
    root, peak = solver(x * sp.exp(-(x**2)), [x], [], [1], concave=False, dps=40)()
    with mpmath.workdps(40):
        assert abs(root**2 - 0.5) < 1e-38
        assert abs(2 * peak**2 * mpmath.e - 1) < 1e-38
