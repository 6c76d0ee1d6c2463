"""The normal law between two unknown cut points, against Newton's method on erf and erfi at 260 digits."""

import math

import mpmath
import numpy as np
import pytest

from tests.kernel.totals.gaussian import gaussian
from tests.reference import rule_of

mp = mpmath.mp.clone()
mp.dps = 260
PLANE = [[1, 0], [0, 1]]
generator = np.random.default_rng(5)
SHAPES = {
    "bell": generator.normal(0, 1, 40),
    "flat": np.linspace(-1, 1, 40),
    "ramp": generator.exponential(1, 40),
    "valley": generator.beta(0.2, 0.3, 40),
    "deep valley": generator.integers(0, 2, 40) + generator.normal(0, 1e-4, 40),
    "spike": np.append(generator.normal(0, 1, 500), [-300, 400]),
}


def moments(a, b, lower, upper):
    """The log integral of exp(ax + bx²), and the means of x⁰ to x⁴ by parts."""
    b = b or 1e-20 / (lower**2 + upper**2)
    log_total = gaussian(a, b, lower, upper)
    means = [mp.one]
    for k in range(4):
        low, high = (end**k * mp.exp(a * end + b * end**2 - log_total) for end in (lower, upper))
        means.append((high - low - a * means[k] - k * means[k - 1]) / (2 * b))
    return log_total, means


def best(s, ends, start, directions):
    """The sup of the log-likelihood, and its η, on the plane or line through `start`."""

    def at(eta):
        log_total, means = moments(mp.mpf(eta[0]), mp.mpf(eta[1]), *ends)
        return eta[0] * s[0] + eta[1] * s[1] - log_total, means

    eta, basis = mp.matrix(start), mp.matrix(directions).T
    value, m = at(eta)
    while True:
        gaps = mp.matrix([s[0] - m[1], s[1] - m[2]])
        bends = mp.matrix([[m[i + j] - m[i] * m[j] for j in (1, 2)] for i in (1, 2)])
        step = basis * mp.lu_solve(basis.T * bends * basis, basis.T * gaps)
        if (gaps.T * step)[0] < 1e-25:
            return value, eta
        while (trial := at(eta + step))[0] < value:
            step /= 2
        eta, (value, m) = eta + step, trial


def linear_coefficient(s, ends, top, eta):
    tests = (-0.5, eta[0] <= -0.5), (0.5, eta[0] >= 0.5)
    far = abs(s[0]) > ends[1] - ends[0]
    return [
        0 if met else top - best(s, ends, [edge, -edge / (2 * s[0]) if far else 0], PLANE[1:])[0]
        for edge, met in tests
    ]


def mean(s, ends, top, eta):
    """Each hypothesis is a cone between the ray of its edge, where η2 < 0, and one where η2 = 0."""

    def along(direction, start):
        value, found = best(s, ends, [start * entry for entry in direction], [direction])
        return value if mp.fdot(found, direction) > 0 else -mp.log(ends[1] - ends[0])

    sups = []
    for edge, side in (0, -1), (0.5, 1):
        rays = along([2 * edge, -1], 1 / (2 * s[1] + 1)), along([side, 0], 1 / (ends[1] - ends[0]))
        sups.append(top if eta[1] < 0 < side * (eta[0] + 2 * edge * eta[1]) else max(rays))
    overall = top if eta[1] < 0 else max(sups)
    return [overall - sup for sup in sups]


def end_point(s, ends, top, eta):
    variance = s[1] - s[0] ** 2
    moved = best(s, (ends[0], max(ends[1], 2.5)), [s[0] / variance, -1 / (2 * variance)], PLANE)[0]
    return [mp.inf if ends[1] > 2 else 0, top - moved]


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (0, 1e-6), (-1e6, 1e-2), (1e9, 1)])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_sign_of_the_curvature_wherever_the_data_lie(shape, shift, scale):
    data = shift + scale * SHAPES[shape]
    exact = list(map(mp.mpf, data))
    s = [mp.fsum(exact) / len(data), mp.fsum(exact, squared=True) / len(data)]
    ends, variance = (min(exact), max(exact)), s[1] - s[0] ** 2
    free = best(s, ends, [s[0] / variance, -1 / (2 * variance)], PLANE)
    for name, gaps in ("", linear_coefficient), ("-mean", mean), ("-endpoint", end_point):
        expected = [float(len(data) * gap) for gap in gaps(s, ends, *free)]
        found = rule_of(f"truncated-normal{name}").evaluate(data)
        assert found == pytest.approx(expected, rel=1e-11, abs=1e-11), name


@pytest.mark.parametrize("curvature", [-1e8, -3, -1e-9, 0, 1e-9, 3, 1e4])
@pytest.mark.parametrize("slope", [-40, 0, 1])
def test_b_below_at_and_above_a_curvature_of_zero(slope, curvature):
    expected = moments(*map(mp.mpf, (slope, curvature, -1, 2)))[0]
    found = rule_of("truncated-normal").b(theta1=1, theta2=2, eta1=slope, eta2=curvature)
    assert math.isclose(found, expected, rel_tol=1e-14)
