import math
import pickle
from functools import cache

import numpy as np
import pytest
import sympy as sp

from tests.kernel.solvers.solving import a, b, c, solver, w, x, y, z

inf = math.inf
M, N = sp.symbols("M N", integer=True)
tiny = sp.Rational(1, 10**10)


def search(objective, region, parameters=(), start=1):
    unknowns = sorted(sp.Tuple(objective, *region).free_symbols - set(parameters), key=str)
    return solver(objective, unknowns, region, [start] * len(unknowns), parameters, concave=False)


@pytest.mark.parametrize(
    ("objective", "region", "peak"),
    [
        (-100 * (y - x**2) ** 2 - (1 + x) ** 2, [], 0),
        (-((x**2 - 4) ** 2) - (y**2 - 9) ** 2 - (x + 2) ** 2 / 99 - (y - 3) ** 2 / 99, [], 0),
        (x + 2 * y, [sp.Eq(x**2 + y**2, 5)], 5),
        (x * y * z, [x**2 + y**2 + z**2 <= 3], 1),
        (3 * x + 4 * y, [(x - 30) ** 2 + (y + 20) ** 2 <= tiny], 10.00005),
        (x**2 + y**2, [x + y <= 3, x - y <= 1, x >= -2, y >= 0], 29),
        (-((x - 3) ** 2) - y**2, [y >= x**2, y <= x**2 + tiny], -5),
        (-((x - 1) ** 2) - y**2, [x**2 + y**2 >= 16], -9),
        (-1 / x - (y - 2) ** 2, [x > 0], 0),
        (-((x / y**2 - 2) ** 2) - 1 / y**2, [y > 0], 0),
        (sp.log(x * y * z * w), [sp.Eq(x + y + z + w, 4), x > 0, y > 0, z > 0, w > 0], 0),
        (x + y, [sp.Eq(x**2, y), sp.Eq(y**2, 8 * x)], 6),
        (-sp.Abs(x - 3) - 2 * sp.Abs(y + x), [], 0),
        (-((N - x) ** 2) - (x - sp.Rational(5004, 10)) ** 2, [N >= 0], -0.08),
        (M + N, [M**2 + N**2 < 50], 9),
        (M * N, [sp.Eq(M + N, 21)], 110),
        (x + N, [x**2 + N**2 <= 30], 4 + math.sqrt(14)),
        (sp.log(x) - y**2, [x > 0], inf),
        (-sp.log(x) - y**2, [x > 0], inf),
        (x * y, [], inf),
        (-sp.log(x) - (y - 1) ** 2 * x**4 / (x**4 + x**6), [x > 0], inf),
        (sp.log(x) + x * y - sp.sqrt(x**2 * y**2 + 1), [x > 0, y >= 1, y <= 2], inf),
        (x, [x**2 + y**2 <= 1, x + y >= 2], -inf),
        (x + y, [x >= 2, x <= 1], -inf),
    ],
    ids=str,
)
def test_awkward_problems(objective, region, peak):
    assert search(objective, region)()[-1] == pytest.approx(peak, abs=1e-10)


@cache
def normal():
    """Mean x and standard deviation y, for a sample with mean a and variance b, where x <= c·y."""
    return search(-sp.log(y) - ((x - a) ** 2 + b) / (2 * y**2), [y > 0, x <= c * y], [a, b, c])


@pytest.mark.parametrize("scale", [1e-60, 1e-9, 1, 1e9, 1e60])
@pytest.mark.parametrize("effect", [-3, 0.4, 2, 50])
def test_data_at_any_scale_from_a_start_of_1(effect, scale):
    square = effect**2 + 1
    inverse = (effect / 2 + math.sqrt(effect**2 / 4 + 4 * square)) / (2 * square)
    on_edge = math.log(inverse) - ((0.5 - effect * inverse) ** 2 + inverse**2) / 2
    expected = (on_edge if effect > 0.5 else -0.5) - math.log(scale)
    assert normal()(effect * scale, scale**2, 0.5)[-1] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_end_points_that_must_cover_the_data(scale):
    """A uniform law on (x, y), where x·y >= c, for data from a to b."""
    solve = search(-sp.log(y - x), [x <= a, y >= b, x * y >= c], [a, b, c])
    assert solve(2 * scale, 3 * scale, 10 * scale**2)[-1] == pytest.approx(-math.log(3 * scale), abs=1e-10)


def test_a_search_survives_pickling_and_passes_nan_on():
    assert pickle.loads(pickle.dumps(normal()))(0, 1, 1) == pytest.approx((0, 1, -0.5), abs=1e-7)
    assert all(map(math.isnan, normal()(math.nan, 1, 1)))


@pytest.mark.parametrize("scale", [1, 1e3, 1e-20])
def test_a_common_mean_of_two_samples_has_a_narrow_peak_at_each(scale):
    objective = -sp.log(y * z) - ((x - a) ** 2 + b) / (2 * y**2) - ((x - c) ** 2 + w) / (2 * z**2)
    means = np.linspace(13.73, 13.75, 10**5)  # by the mean of the tighter sample
    profile = -1 - np.log(((means - 13.74) ** 2 + 0.018) * ((means - 0.33) ** 2 + 0.05)) / 2
    solve = search(objective, [y > 0, z > 0], [a, b, c, w])
    peak = solve(13.74 * scale, 0.018 * scale**2, 0.33 * scale, 0.05 * scale**2)[-1]
    assert peak + 2 * math.log(scale) == pytest.approx(profile.max(), abs=1e-10)
