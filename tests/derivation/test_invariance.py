"""log_lr belongs to the laws, not to the way they are written or the data's units."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as draw

import symtrunc as st

samples = draw.lists(draw.integers(1, 255), min_size=3, max_size=12, unique=True).map(
    lambda ticks: [tick / 64 for tick in ticks]
)
quick = settings(max_examples=25)


@cache
def shape(parameters, density, support, space, H0, H1, assume=None):
    family = st.Family(
        "x", density=density, support=support, parameters=parameters.split(), parameter_space=space
    )
    return st.derive(st.Problem(family, H0=H0, H1=H1, assume=assume))


def same(first, second):
    return first == pytest.approx(second, rel=1e-8, abs=1e-9)


@cache
def rule(*declaration):
    return shape(*declaration).lambdify()


WRITINGS = {
    "guarantee time: rate, scale, and no normaliser": [
        ("r g", "r*exp(-r*(x - g))", "x >= g", "r > 0", "g + 1/r <= 1", "g + 1/r >= 2"),
        ("b g", "exp(-(x - g)/b)/b", "x >= g", "b > 0", "g + b <= 1", "g + b >= 2"),
        ("b mean", "7*exp(-x/b)", "x >= mean - b", "b > 0", "mean <= 1", "mean >= 2"),
    ],
    "normal: deviation, precision, and natural parameters": [
        ("mu s", "exp(-(x - mu)**2/(2*s**2))/s", None, "s > 0", "mu <= 1", "mu >= 2"),
        ("mu tau", "exp(-tau*(x - mu)**2/2)", None, "tau > 0", "mu <= 1", "mu >= 2"),
        ("a b", "exp(a*x - b*x**2)", None, "b > 0", "a <= 2*b", "a >= 4*b"),
    ],
    "uniform: ends, and centre with half-width": [
        ("a b", "1/(b - a)", "a <= x <= b", None, "a + b <= 2", "a + b >= 4"),
        ("g h", "1", "abs(x - g) <= h", None, "g <= 1", "g >= 2"),
    ],
    "truncated exponential: rate, and ratio": [
        ("r top", "exp(-r*x)", "0 <= x <= top", None, "r <= 0", "r >= log(2)"),
        ("q top", "top*q**x", "0 <= x <= top", "q > 0", "q >= 1", "q <= 1/2"),
    ],
}


@pytest.mark.parametrize("writings", WRITINGS.values(), ids=WRITINGS)
@quick
@given(data=samples)
def test_parametrisation_and_normaliser_do_not_matter(writings, data):
    first, *others = (rule(*each).evaluate(data) for each in writings)
    assert all(same(first, other) for other in others)


# Each hypothesis is on a quantity that moves and stretches with the data.
LOCATED = {
    "uniform": ("a b", "1", "a <= x <= b", None, "(a + b)/2 <= lo", "(a + b)/2 >= hi"),
    "exponential": ("g b", "exp(-x/b)", "x >= g", "b > 0", "g + b <= lo", "g + b >= hi"),
    "normal": ("mu s", "exp(-(x - mu)**2/(2*s**2))", None, "s > 0", "mu <= lo", "mu >= hi"),
    "cut normal": ("mu s top", "exp(-(x - mu)**2/(2*s**2))", "x <= top", "s > 0", "top <= lo", "top >= hi"),
}


@pytest.mark.parametrize("declaration", LOCATED.values(), ids=LOCATED)
@settings(max_examples=6)
@given(data=samples, shift=draw.integers(-(10**6), 10**6), doublings=draw.integers(-20, 20))
def test_origin_and_unit_do_not_matter(declaration, data, shift, doublings):
    def moved(value):
        return (value + shift) * 2.0**doublings  # exact in float64

    derived = shape(*declaration, "lo < hi")
    plain = derived.lambdify({"lo": 2, "hi": 5}).evaluate(data)
    lo, hi = (f"({value + shift})*2**({doublings})" for value in (2, 5))
    assert same(plain, derived.lambdify({"lo": lo, "hi": hi}).evaluate(list(map(moved, data))))


@quick
@given(data=samples)
def test_a_monotone_change_of_variable_does_not_matter(data):
    pareto = rule("a c", "x**(-a - 1)", "x >= c", "c > 0 and a > 0", "a <= 1", "a >= 2")
    exponential = rule("a g", "exp(-a*x)", "x >= g", "a > 0", "a <= 1", "a >= 2")
    assert same(pareto.evaluate([2.718281828459045**each for each in data]), exponential.evaluate(data))
