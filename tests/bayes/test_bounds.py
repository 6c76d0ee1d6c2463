"""The two provers behind the testability rules, against sampled points and known limits."""

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some

from symtrunc.bayes.criteria.limits import T, final_sign, tends_to_zero
from symtrunc.bayes.criteria.orthant import Orthant, charts

a, b = sp.symbols("a b", real=True)
SMALL = some.integers(-3, 3)
GRID = [{a: sp.Rational(i, 2), b: sp.Rational(j, 2)} for i in range(-9, 10, 2) for j in range(-8, 9, 2)]


def largest(expression, piece):
    orthants = [Orthant([expression], chart) for chart in charts(piece, [a, b])]
    return max((orthant.largest(*orthant.functions) for orthant in orthants), default=0)


@settings(max_examples=10)
@given(some.lists(some.tuples(SMALL, SMALL, SMALL), max_size=3), SMALL, SMALL)
def test_no_point_of_a_polygon_exceeds_the_bound(lines, p, q):
    sides = (u * a + v * b <= w for u, v, w in lines if u or v)
    piece, function = (a >= -4, a <= 4, b >= -4, b <= 4, *sides), p * a * b + q * b**2 + a
    bound = largest(function, piece)
    assert bound < sp.oo
    assert all(function.xreplace(at) <= bound for at in GRID if sp.And(*piece).xreplace(at))


def test_bounds_over_unbounded_sets():
    assert largest(a**2 / (a - 1) ** 2, (a >= 2,)) == 4
    assert largest(b / a, (a > 0, b <= sp.sqrt(2) * a)) == pytest.approx(2**0.5)
    assert largest(a * b, (a >= 1, b >= 0, b <= 1)) == sp.oo


@pytest.mark.parametrize("order", [1, 3])
@pytest.mark.parametrize("z", [sp.Rational(1, 10), 1, 30])
def test_a_polygamma_is_enclosed(order, z):
    value, piece = sp.polygamma(order, z).evalf(30), (sp.Eq(a, z),)
    assert 1 / largest(1 / sp.polygamma(order, a), piece) < value < largest(sp.polygamma(order, a), piece)


@pytest.mark.parametrize(
    ("expression", "vanishes"),
    [
        (sp.log(T + 1) - sp.log(T), True),
        (T * sp.log(1 + 1 / T) - 1, True),
        (T**2 * sp.log(1 + 1 / T) - T, False),
        (sp.log(T) / T, True),
        (sp.log(T) / 10**30, False),
        (sp.log(2 * T) - sp.log(T), False),
        (sp.loggamma(2 / T) - sp.loggamma(1 / T) + sp.log(2), True),
        (sp.loggamma(T + 1) - sp.loggamma(T) - sp.log(T), True),
        (sp.sqrt(T**2 + T) - T - sp.S.Half, True),
        (sp.floor(4 + 1 / T) - 4, True),
        (sp.floor(4 - 1 / T) - 4, False),
        (sp.sin(T), False),
    ],
)
def test_limits(expression, vanishes):
    assert tends_to_zero(expression) is vanishes


def test_a_final_sign_looks_past_any_one_value():
    assert [final_sign(e) for e in (10**30 - T, sp.log(1 + 1 / T), sp.sqrt(T) - 10**30, sp.sin(T))] == [
        -1,
        1,
        1,
        None,
    ]
