"""Theorem 1 and its corollary: the region in (n, S, M), Λ, and where a ray stops."""

import math

import pytest
import sympy as sp

from tests.boundary.problems import boundary_of


def at(expr, **values):
    return expr.subs({each: sp.S(values[each.name]) for each in expr.free_symbols})


@pytest.mark.parametrize(("n", "S"), [(4, 1), (4, 2), (4, -2), (10, "-19/10"), (31, 0), (33, 0)])
def test_the_normal_mean(n, S):
    limit, d = boundary_of("symmetric").limit, sp.Rational(1, 4)
    log_lambda = (abs(sp.S(S)) + n * d) ** 2 / (2 * n)
    assert at(limit.Lambda, n=n, S=S, d=d).doit() == sp.exp(log_lambda)
    assert at(limit.region, n=n, S=S, d=d) == (log_lambda >= 1)


@pytest.mark.parametrize(
    ("n", "least", "greatest", "expected"),
    [(2, -1, 1, 1.5**2), (3, -1, 1, 1.5**3), (2, 0.5, 1, 4**2), (1, 2, 3, math.inf), (1, 3, 3, math.inf)],
)
def test_section_7(n, least, greatest, expected):
    """Λ is the n-th power of the narrowest width that the worse hypothesis allows, over the range."""
    limit = boundary_of("uniform-midrange").limit
    point = {"n": n, "M1": -n * least, "M2": n * greatest, "g0": 0, "g1": "1/2", "V": 4}
    assert [str(each) for each in sp.flatten(limit.arguments)] == ["n", "M1", "M2"]
    assert float(at(limit.Lambda, **point)) == pytest.approx(expected)
    assert at(limit.region, **point) == (expected >= math.e)


@pytest.mark.parametrize(("M1", "M2"), [(-1, 1), (3, 3)])
def test_an_unbounded_or_impossible_sample_is_not_in_the_region(M1, M2):
    limit = boundary_of("uniform-midrange").limit
    point = {"n": 1, "M1": M1, "M2": M2, "g0": 0, "g1": "1/2", "V": 4}
    assert (at(limit.Lambda, **point), at(limit.region, **point)) == (sp.nan, False)


def test_a_ray_stops_at_the_threshold_over_the_larger_gap():
    limit = boundary_of("symmetric").limit
    assert float(at(limit.stopping_n(1e-3), s=0.75, d=0.25)) == pytest.approx(2 * math.log(1000))
    assert float(at(limit.stopping_n((0.1, 1e-9)), s=0, d=0.25)) == pytest.approx(32 * math.log(10))
    assert at(boundary_of("unit-scale").limit.stopping_n(1e-3), s=1) == sp.oo
    midrange = boundary_of("uniform-midrange").limit.stopping_n()
    assert at(midrange, m1=-2, m2=3, g0=0, g1=0.5, V=4, c=0.1) == 0
