"""Declarations as a new user types them in Python."""

import numpy as np
import pytest
import sympy as sp
from sympy import Heaviside, Interval, exp, oo, stats

from symtrunc import Family, Problem
from symtrunc.errors import DeclarationError, NotInClassError

x, y, a, b, theta, k = sp.symbols("x y a b theta k", real=True)
N = sp.Symbol("N", integer=True)
UNIFORM = Family(x, 1 / theta, support=(x >= 0) & (x <= theta))


@pytest.mark.parametrize(
    "keys",
    [
        {"density": sp.Piecewise((1 / (b - a), (a <= x) & (x <= b)), (0, True))},
        {"density": Heaviside(x - a) * Heaviside(b - x) / (b - a)},
        {"density": (Heaviside(x - a) - Heaviside(x - b)) / (b - a)},
        {"density": Heaviside(x - a) * (1 - Heaviside(x - b))},
        {"density": "(a <= x <= b)/(b - a)"},
        {"density": 1 / sp.Integral(1, (y, a, b)), "support": Interval(a, b)},
        {"density": sp.pi / sp.Integral(1, (x, a, b)), "support": Interval(a, b)},
        {"support": sp.Contains(x, Interval(a, b))},
        {"support": sp.Max(a - x, x - b) <= 0},
    ],
)
def test_ways_to_write_a_uniform_law(keys):
    family = Family(x, **keys)
    assert ({-a: -x, b: x}, {}, (a, b)) == (family.T, family.Y, family.parameters)


@pytest.mark.parametrize(
    ("support", "members"),
    [(sp.S.Naturals0, [0, 1, 2, 3, 4]), (sp.Range(1, 4), [1, 2, 3]), (sp.FiniteSet(0, 3), [0, 3])],
)
def test_a_set_of_whole_numbers_makes_the_observation_a_count(support, members):
    family = Family(x, exp(a * x), support=support)
    assert family.integers == {x}
    assert [value for value in range(-2, 5) if family.support.subs(x, value)] == members


def test_a_normalising_sum_is_dropped():
    total = sp.Sum(a**k / sp.factorial(k), (k, 0, N))
    family = Family(x, a**x / sp.factorial(x) / total, support=sp.Range(0, N + 1))
    assert ({N: x}, {sp.log(a): x}) == (family.T, family.Y)


def test_hypotheses_as_points_and_sets():
    problem = Problem(UNIFORM, {theta: 1}, Interval(2, oo), prior_support=Interval(1, 3) | sp.FiniteSet(5))
    for condition, members in [
        (problem.H0, [1]),
        (problem.H1, [2, 4, 5]),
        (problem.prior_support, [1, 2, 5]),
    ]:
        assert [value for value in (1, 2, 4, 5) if condition.subs(theta, value)] == members


@pytest.mark.parametrize(
    ("typed", "meant"),
    [(1 / 3, "1/3"), (0.333, "333/1000"), (np.float64(0.1), "1/10"), (0.1 + 0.2, "0.30000000000000004")],
)
def test_a_float_is_the_number_that_was_typed(typed, meant):
    problem = Problem(UNIFORM, theta <= typed, theta >= 1 + a, constants={a: typed})
    assert problem.H0.rhs == problem.constants[a] == sp.Rational(meant)


@pytest.mark.parametrize(
    ("declare", "said"),
    [
        (lambda: Family(x, a**x / sp.factorial(x), support=x >= 0), "x is not listed under integers"),
        (lambda: Family(x, sp.Lambda(x, exp(-a * x))), "Call it"),
        (lambda: Family(stats.Normal("X", a, 1)), "from_distribution"),
        (lambda: Family([x, y], exp(a * x), support=Interval(0, 1)), "which symbol"),
        (lambda: Family(x, exp(a * x), support=sp.Range(0, 9, 2)), "cannot be read"),
        (lambda: Problem(UNIFORM, sp.Range(1, 3), theta >= 3), "list it under the family's integers"),
        (lambda: Problem(UNIFORM, theta <= 1, sp.Symbol("Theta") >= 2), "H1 .* names no parameter"),
    ],
)
def test_slips_are_named(declare, said):
    with pytest.raises(DeclarationError, match=said):
        declare()


@pytest.mark.parametrize(
    ("support", "T", "inside"),
    [
        ("0 <= x <= 1 or 2 <= x <= 2 + a", {a + 2: x}, [0, 1, 2, 3]),
        ("-a - 2 <= x <= -2 or 1 <= x <= 1 + a", {a + 2: -x, a + 1: x}, [-3, -2, 1, 2]),
        ("-3 <= x <= 3 and (x <= -a or x >= a)", {-a: -abs(x)}, [-3, -2, -1, 1, 2, 3]),
    ],
)
def test_a_support_with_a_gap(support, T, inside):
    family = Family(x, support=support, parameter_space=a > 0)
    read = sp.And(family.sample_space, *(t <= bound for bound, t in T.items())).subs(a, 1)
    assert T == family.T
    assert [value for value in range(-4, 5) if read.subs(x, value)] == inside
    assert not all(family.sample_space.subs(x, value) for value in (-0.5, 1.5, 3.5))


def test_a_gap_whose_inner_end_moves_is_outside_the_class():
    with pytest.raises(NotInClassError):
        Family(x, support="0 <= x <= a or 2 <= x <= 3", parameter_space="0 < a < 1")
