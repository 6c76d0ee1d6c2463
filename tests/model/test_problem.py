import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

from symtrunc import Family, Problem
from symtrunc.errors import DeclarationError

x, a, b, g0, g1, V = sp.symbols("x a b g0 g1 V")
UNIFORM = Family(x, T={a: -x, b: x})


def midrange(**changes):
    keys = {"H0": (b - a) / 2 <= g0, "H1": (b - a) / 2 >= g1, "prior_support": a + b <= V}
    keys |= {"assume": (g0 < g1) & (V > 0), "constants": {g0: 0, g1: 0.5, V: 4}}
    return Problem(UNIFORM, **keys | changes)


def real(name):
    return sp.Symbol(name, real=True)


def test_both_forms_give_the_same_cuts_in_the_callers_symbols():
    ordinary = Family(x, density=1 / (a + b), support=(-a <= x) & (x <= b), parameters=[a, b])
    assert list(ordinary.T.items()) == list(UNIFORM.T.items()) == [(a, -x), (b, x)]
    assert UNIFORM.parameters == (a, b)
    assert UNIFORM.support == (-x <= a) & (x <= b)


def test_declared_statistics_keep_their_order():
    family = Family(x, density=sp.exp(-(x**4)), T={V: x, g0: -x}, Y={b: x**2, a: x})
    for version in (family, family.with_real_symbols()):
        assert [str(key) for key in (*version.T, *version.Y)] == ["V", "g0", "b", "a"]
    assert family.density == sp.exp(-(x**4)) * sp.exp(a * x + b * x**2)


def test_assumptions_on_symbols_become_conditions():
    k, rate, limit = sp.Symbol("k", integer=True, nonnegative=True), *sp.symbols("rate limit", positive=True)
    problem = Problem(Family(k, density=rate**k / sp.factorial(k)), rate <= limit, rate >= 2 * limit)
    assert {sp.log(rate): k} == problem.family.Y
    twin = problem.with_real_symbols()
    assert twin.family.integers == {real("k")}
    assert twin.family.sample_space == (real("k") >= 0)
    assert twin.family.parameter_space == (real("rate") > 0)
    assert twin.assume == (real("limit") > 0)
    with pytest.raises(DeclarationError, match="limit > 0"):
        problem.with_constants({limit: -1})


@pytest.mark.parametrize(
    "value", [0.1, np.float32(0.1), np.float64(0.1), sp.Float(0.1), Decimal("0.1"), Fraction(1, 10), "1/10"]
)
def test_numbers_mean_their_decimal(value):
    assert midrange().with_constants({"g1": value}).constants == {g0: 0, g1: sp.Rational(1, 10), V: 4}


def test_floats_in_formulas_and_lists_of_conditions():
    problem = midrange(H0=[a <= 0.1, "b <= 0.3"])
    assert (a <= sp.Rational(1, 10)) & (b <= sp.Rational(3, 10)) == problem.H0


def test_declarations_are_immutable_and_pickle():
    problem = midrange()
    copy = pickle.loads(pickle.dumps(problem))
    assert (copy, hash(copy)) == (problem, hash(problem))
    assert copy.with_real_symbols() == problem.with_real_symbols() != problem
    with pytest.raises(AttributeError):
        problem.H0 = sp.true
    with pytest.raises(TypeError):
        problem.family.T[a] = x


def test_a_constant_may_lack_a_value_until_numbers_are_needed():
    for problem in (midrange(constants=None, assume=None), midrange(constants={g0: 0, g1: 1})):
        assert problem.symbolic_constants == (V, g0, g1)
        with pytest.raises(DeclarationError, match="value for V"):
            problem.require_values()
        problem.with_constants({g0: 0, g1: 1, "V": "log(2)"}).require_values()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"H0": a == 0}, "sympy.Eq"),
        ({"H0": a + 1}, "equalities and inequalities"),
        ({"H0": None}, "both H0 and H1"),
        ({"H0": x <= 0}, "names the observation x"),
        ({"H1": b >= sp.Symbol("g_1")}, "g_1.*Did you mean g1"),
        ({"H1": b >= sp.Function("f")(a)}, "Write it out"),
        ({"H1": b >= 1 / g0}, "no real value at g0 = 0"),
        ({"assume": a > 0}, "assume is for constants"),
        ({"constants": {g0: 1, g1: 0.5, V: 4}}, "break the assumption g0 < g1: g0 = 1, g1 = 1/2"),
        ({"constants": {g0: 0, g1: 1, V: float("nan")}}, "no real value"),
        ({"constants": {g0: 0, g1: 1, V: float("inf")}}, "finite real number"),
        ({"constants": {g0: 0, g1: 1, V: 4, a: 1}}, "a is both"),
    ],
)
def test_malformed_problems(changes, said):
    with pytest.raises(DeclarationError, match=said):
        midrange(**changes)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"density": sp.exp(-x)}, "no parameters"),
        ({"density": sp.exp(a * x), "parameters": [a, x]}, "x is both"),
        ({"density": sp.exp(a * x), "parameters": [a, a]}, "twice"),
        ({"density": sp.exp(a * x), "parameter_space": a < x}, "Move that to support"),
        ({"density": sp.exp(a * x), "integers": "X"}, "Did you mean x"),
        ({"T": {x: a}, "parameters": [a]}, "T must map"),
        ({"Y": [x]}, "Y must map"),
        ({"T": {a: x}, "density": 0}, "must be positive"),
    ],
)
def test_malformed_families(keys, said):
    with pytest.raises(DeclarationError, match=said):
        Family(x, **keys)


def test_constants_are_checked_against_the_family():
    family = Family(x, parameters=[a], density=(1 + V * x) * sp.exp(a * x), support=(x > 0) & (x < 1))
    problem = Problem(family, a <= 0, a >= 1, constants={V: -0.5})
    with pytest.raises(DeclarationError, match="negative"):
        problem.with_constants({V: -2})
    with pytest.raises(DeclarationError, match="Did you mean V"):
        problem.with_constants({"v": 1})
    with pytest.raises(DeclarationError, match="whole number"):
        Problem(Family.named("binomial"), "p <= 0.2", "p >= 0.4", constants={"k": 2.5})
