import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some

from symtrunc.derivation.algebra import tidy
from symtrunc.symbolic.facts import Facts

a, b, c, v = sp.symbols("a b c v", real=True)
ORDERED = Facts(a > 0, a < b, b < 1, v > 0)


@pytest.mark.parametrize(
    ("expr", "sign"),
    [
        (b - a, 1),
        (1 / b - 1 / a, -1),
        (a * b - a, -1),
        (1 - a * b, 1),
        (sp.log(a), -1),
        (sp.log(b) - sp.log(a), 1),
        (sp.expand(v + (c - a) ** 2), 1),
        (sp.sqrt(c**2 + v) - c, 1),
        (1 - sp.exp(-v), 1),
        (sp.pi - 3 - a / 10, 1),
        (c, None),
        (a + b - 1, None),
        (c**2, None),
        ((a + b) ** 2 - a**2 - b**2 - 2 * a * b, 0),
    ],
)
def test_signs(expr, sign):
    assert ORDERED.sign(expr) == sign


def test_strict_and_weak_inequalities_differ():
    assert Facts(a >= b).refutes(a < b)
    assert not Facts(a >= b).refutes(a <= b)


def test_alternatives_are_taken_in_turn():
    assert Facts((a < -1) | (a > 1)).implies(sp.Ne(a, 0))
    assert not Facts((a < -1) | (a > 1)).implies(a > 0)


def test_logs_split_only_where_signs_are_known():
    assert tidy(sp.log(a * b / v**2), ORDERED) == sp.log(a) + sp.log(b) - 2 * sp.log(v)
    assert tidy(sp.log(c**2), ORDERED) == sp.log(c**2)
    assert tidy(sp.sqrt((a - b) ** 2), ORDERED) == b - a


TERMS = [sp.S.One, a, b, c, a * b, c**2, a * c, 1 / v, sp.sqrt(v), sp.log(v), sp.exp(a), sp.Abs(c), v * a**2]
EXPRESSIONS = some.lists(some.tuples(some.integers(-3, 3), some.sampled_from(TERMS)), max_size=3).map(
    lambda terms: sp.Add(*(weight * term for weight, term in terms))
)
VALUES = some.fractions(-3, 3, max_denominator=4).map(sp.Rational)


@settings(max_examples=150)
@given(some.lists(EXPRESSIONS, max_size=4), EXPRESSIONS, EXPRESSIONS, VALUES, VALUES, VALUES, VALUES)
def test_nothing_false_at_a_point_that_meets_the_facts_is_proved(known, first, second, p, q, r, s):
    point = {a: p, b: q, c: r, v: abs(s) + sp.Rational(1, 8)}
    facts = Facts(v > 0, *(each >= 0 if each.subs(point) >= 0 else each < 0 for each in known))
    expr = first * second + first
    value = expr.subs(point).evalf(30, chop=True)
    assert not facts.refutes()
    assert facts.sign(expr) in (None, sp.sign(value))
    assert value >= 0 or not facts.nonnegative(expr)
    assert abs(tidy(expr, facts).subs(point).evalf(30) - value) < 1e-20
