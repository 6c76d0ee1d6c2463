import itertools
import math
from functools import cache

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from symtrunc.derivation.implicit import XLogY
from tests.kernel.solvers.solving import a, b, c, solver, w, x, y, z

inf = math.inf
shares = sp.symbols("s:5", real=True)


@cache
def pentanomial():
    """Five cells whose mean score is a, with the chances of the middle three unknown."""
    last = (4 * a - x - 2 * y - 3 * z) / 4
    chances = [1 - x - y - z - last, x, y, z, last]
    objective = sum(XLogY(share, p) for share, p in zip(shares, chances, strict=True))
    return solver(objective, [x, y, z], [p >= 0 for p in chances], [a * (1 - a) / 2] * 3, [a, *shares])


def by_duality(score, counts):
    """The sup is the entropy less the maximum over t of the mean of log(1 + t·(k/4 - score))."""
    with mpmath.workdps(40):
        cells = [(mpmath.mpf(n) / sum(counts), k / 4 - mpmath.mpf(score)) for k, n in enumerate(counts) if n]
        low, high = -1 / (1 - mpmath.mpf(score)), 1 / mpmath.mpf(score)
        for _ in range(110):
            t = (low + high) / 2
            low, high = (t, high) if sum(s * d / (1 + t * d) for s, d in cells) > 0 else (low, t)
        return float(sum(s * mpmath.log(s / (1 + t * d)) for s, d in cells))


@given(
    st.sampled_from([0.01, 0.25, 0.5, 0.55, 0.9]),
    st.lists(st.sampled_from([0, 0, 1, 7, 300, 10**9]), min_size=5, max_size=5).filter(any),
)
def test_empty_cells(score, counts):
    *_, peak = pentanomial()(score, *(n / sum(counts) for n in counts))
    assert peak == pytest.approx(by_duality(score, counts), abs=1e-12)


@cache
def normal():
    """Natural parameters of a normal law with mean a and variance b."""
    return solver(x * a + y * (a**2 + b) + x**2 / (4 * y) + sp.log(-y) / 2, [x, y], [y <= 0], [0, -1], [a, b])


@given(st.floats(-30, 30), st.floats(-45, 45))  # beyond that, y**3 in this Hessian is no float
def test_data_at_any_scale_from_a_start_of_1(effect, power):
    spread = 10.0**power
    first, second, peak = normal()(effect * spread, spread**2)
    assert (first * spread, second * spread**2) == pytest.approx((effect, -0.5), rel=1e-9, abs=1e-9)
    assert peak == pytest.approx(-0.5 - math.log(2 * spread**2) / 2, abs=2e-12)


@cache
def programme():
    root, pull, rows, limits = (
        sp.Matrix(*size, lambda *_: sp.Dummy(real=True)) for size in ((3, 3), (3, 1), (5, 3), (5, 1))
    )
    point = sp.Matrix([x, y, z])
    region = [row <= limit for row, limit in zip(rows * point, limits, strict=True)]
    objective = pull.dot(point) - sum(entry**2 for entry in root * point) / 2
    return solver(objective, [x, y, z], region, [0, 0, 0], [*root, *pull, *rows, *limits])


def by_enumeration(bend, pull, rows, limits):
    for active in (list(face) for size in range(4) for face in itertools.combinations(range(5), size)):
        system = np.block([[bend, rows[active].T], [rows[active], np.zeros((len(active),) * 2)]])
        target = np.r_[pull, limits[active]]
        found = np.linalg.lstsq(system, target, rcond=1e-11)[0]
        point = found[:3]
        if max(*abs(system @ found - target), *(rows @ point - limits), *-found[3:]) < 1e-8:
            return pull @ point - point @ bend @ point / 2
    return inf


@pytest.mark.parametrize("rank", range(4))
def test_singular_programmes_on_degenerate_polyhedra_in_any_units(rank):
    random = np.random.default_rng(rank)
    for _ in range(150):
        root = random.integers(-2, 3, (3, 3)) * (np.arange(3) < rank)[:, None]
        pull, rows, limits = (
            random.integers(-3, 4, 3),
            random.integers(-2, 3, (5, 3)),
            random.integers(0, 3, 5),
        )
        units = 2.0 ** random.integers(-150, 150, 3)
        *_, peak = programme()(*(root * units).flat, *pull * units, *(rows * units).flat, *limits)
        expected = by_enumeration(root.T @ root, pull, rows, limits)
        # Far along an oblique ray the squares are all rounding, and the solver may only report failure.
        assert peak == pytest.approx(expected, abs=1e-9) or (rank and expected == inf and math.isnan(peak))


@cache
def softmax():
    return solver(a * x + b * y - sp.log(1 + sp.exp(x) + sp.exp(y)), [x, y], [], [c, -c], [a, b, c])


@pytest.mark.parametrize("start", [0, 30, -300])
@pytest.mark.parametrize("counts", [(1, 2, 5), (0, 1, 3), (1, 3, 0), (0, 0, 1), (1, 0, 0)])
def test_sups_at_infinity(counts, start):
    chances = [n / sum(counts) for n in counts]
    *_, peak = softmax()(*chances[:2], start)
    assert peak == pytest.approx(sum(p * math.log(p) for p in chances if p), abs=1e-12)


def test_an_unknown_that_runs_away_alone_is_infinite():
    assert softmax()(0, 0.25, 0) == pytest.approx((-inf, math.log(1 / 3), 0.75 * math.log(3) - math.log(4)))


@pytest.mark.parametrize(
    ("objective", "region", "peak"),
    [
        (sp.log(x) - y**2, [x >= 0], inf),
        (x + y, [x <= 2 * y], inf),
        (x, [x + y <= 1, x >= 2, y >= 0], -inf),
        (sp.log(x) + sp.log(y), [x + y <= 2, x + y >= 2], 0),
        (-x * sp.log(x) - y * sp.log(y), [x >= 0, y >= 0], 2 / math.e),
        ((1 - sp.exp(x - 3)) / (x - 3) + 9 * x - sp.cosh(y - x), [x <= 3], 25),
        (-1 / x - sp.cosh(y), [x >= 0], -1),
    ],
)
def test_edges_and_unbounded_objectives(objective, region, peak):
    assert solver(objective, [x, y], region, [sp.S.Half, sp.Rational(3, 2)])()[2] == pytest.approx(
        peak, abs=1e-12
    )


def test_six_unknowns_at_any_precision():
    unknowns = [x, y, z, w, a, b]
    objective = sum((i + 1) * sp.log(p) for i, p in enumerate(unknowns))
    region = [sum(unknowns) <= 21, *(p >= 0 for p in unknowns)]
    *point, _ = solver(objective, unknowns, region, [sp.Rational(1, 1000)] * 6, dps=60)()
    assert all(abs(p - (i + 1)) < 1e-55 for i, p in enumerate(point))


def test_a_sup_that_rounding_swamps_is_nan_until_there_are_more_digits():
    """A beta law, for the data 0.8 ± 1e-9: its sup is that of a normal law, to about 1e-18."""
    objective = (x - 1) * a + (y - 1) * b - sp.loggamma(x) - sp.loggamma(y) + sp.loggamma(x + y)
    with mpmath.workdps(40):
        means = [mpmath.log(mpmath.mpf(p) ** 2 - mpmath.mpf("1e-18")) / 2 for p in ("0.8", "0.2")]
    rough, fine = (solver(objective, [x, y], [x >= 0, y >= 0], [1, 1], [a, b], dps=dps) for dps in (None, 40))
    assert not math.isfinite(rough(*map(float, means))[-1])
    assert float(fine(*means)[-1]) == pytest.approx(-math.log(2 * math.pi * math.e * 1e-18) / 2, abs=1e-12)
