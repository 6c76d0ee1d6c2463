"""Totals against mpmath on the definition, and domains against conditions worked out by hand."""

from itertools import product

import mpmath
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as hs

from symtrunc.derivation.integrals import LogIntegral, LogSum, LogTotal
from symtrunc.derivation.normaliser import closed_form, has_closed_form, log_total
from symtrunc.errors import UnavailableError
from symtrunc.symbolic.facts import Facts

x, y, z, a, b, c, t, u = SYMBOLS = sp.symbols("x y z a b c t u", real=True)
NAMES = {str(symbol): symbol for symbol in SYMBOLS} | {"lg": sp.loggamma}
GRID = [sp.Rational(k, 2) for k in (-5, -2, -1, 0, 1, 2, 5)]
FORMULA, NAMED, KEPT = "formula", "named", "kept"

# exponent, region, domain, form, points (of the parameters, in order of name), and the range with its kinks
INTEGRALS = [
    ("a*x + b*x**2", "True", "b < 0", FORMULA, [(1, -1), (-3, -2)], "-oo, 0, oo"),
    ("a*x + b*x**2", "x >= 0", "(b < 0) | Eq(b, 0) & (a < 0)", NAMED, [(1, -1), (-3, -2), (-2, 0)], "0, oo"),
    ("a*x + b*x**2", "x <= 2", "(b < 0) | Eq(b, 0) & (a > 0)", NAMED, [(9, -1), (1, -1), (2, 0)], "-oo, 2"),
    ("a*x + b*x**2", "(-t <= x) & (x <= u)", "t + u > 0", NAMED,
     [(1, -1, 1, 2), (9, -1, 1, 2), (-9, -1, 1, 2), (1, 2, 1, 2), (1, 0, 1, 2), (0, 0, 1, 2)], "-t, u"),
    ("a*x", "(0 <= x) & (x <= t)", "t > 0", NAMED, [(2, 3), (0, 3), (-2, 3)], "0, t"),
    ("a*x", "(x >= 0) & (x >= t)", "a < 0", FORMULA, [(-2, 3), (-2, -3)], "Max(0, t), oo"),
    ("a*log(x)", "x >= t", "(a < -1) & (t > 0)", FORMULA, [(-3, 2)], "t, oo"),
    ("a*log(x)", "(0 < x) & (x <= t)", "(a > -1) & (t > 0)", FORMULA, [(2.5, 2)], "0, t"),
    ("a*log(x)", "(t <= x) & (x <= 2)", "(t < 2) & ((t > 0) | (a > -1))",
     NAMED, [(-1, 1), (2, -1)], "Max(t, 0), 2"),
    ("a*log(x) + b*x", "x > 0", "(a > -1) & (b < 0)", FORMULA, [(1.5, -2)], "0, oo"),
    ("a*log(x) + b*x", "(0 < x) & (x < 2)", "a > -1", NAMED, [(1.5, -2), (1.5, 0), (1.5, 2)], "0, 2"),
    ("a*log(x) + b*x", "x > 2", "(b < 0) | Eq(b, 0) & (a < -1)", NAMED, [(-1, -2), (-3, 0)], "2, oo"),
    ("a*log(x) + b*x", "(1 < x) & (x < 2)", "True", NAMED, [(-2, 1), (-1, 0), (9, -1), (-2, -1)], "1, 2"),
    ("a*log(x) + b/x", "x > 0", "(a < -1) & (b < 0)", FORMULA, [(-4, -2)], "0, 1, oo"),
    ("-3*log(x)/2 + a*x + b/x", "x > 0", "(a <= 0) & (b < 0)", FORMULA, [(-3, -2)], "0, 1, oo"),
    ("c*log(x) + a*x + b/x", "x > 0",
     "(a < 0) & (b < 0) | Eq(a, 0) & (b < 0) & (c < -1) | Eq(b, 0) & (a < 0) & (c > -1)",
     NAMED, [(-1, -2, 1), (0, -2, -3), (-1, 0, 2)], "0, 1, oo"),
    ("a*log(x - 2) + b*log(5 - x)", "(2 < x) & (x < 5)", "(a > -1) & (b > -1)", FORMULA, [(1.5, 2)], "2, 5"),
    ("a*log(x) + b*log(1 + x)", "x > 0", "(a > -1) & (a + b < -1)", FORMULA, [(1.5, -5)], "0, 1, oo"),
    ("a*log(x) + b*log(1 - x)", "(0 < x) & (x < 1/2)", "a > -1", NAMED, [(1.5, -2)], "0, 1/2"),
    ("a*log(x) + b*log(1 - x)", "(1/2 < x) & (x < 1)", "b > -1", NAMED, [(-2, 1.5)], "1/2, 1"),
    ("a*log(x) + b*log(1 + x)", "(1 < x) & (x < 3)", "True", NAMED, [(-1, 1.5), (2, -1)], "1, 3"),
    ("a*log(x) + b*log(1 + x)", "x > 3", "a + b < -1", NAMED, [(1, -4)], "3, oo"),
    ("a*x + log(x*(1 - x))", "(0 < x) & (x < 1)", "True", NAMED, [(3,), (0,)], "0, 1"),
    ("log(x) + a*log(1 - x**2)", "(0 < x) & (x < 1)", "a > -1", FORMULA, [(1.5,)], "0, 1"),
    ("a*log(x) + b*log(x)**2", "x > 0", "b < 0", FORMULA, [(1, -2)], "0, 1, oo"),
    ("a*log(x/(1 - x)) - log(x/(1 - x))**2 - log(x*(1 - x))", "(0 < x) & (x < 1)", "True",
     FORMULA, [(1,)], "0, 1/2, 1"),
    ("log(x)/2 + a*x**(3/2)", "x > t**2 + 1", "a < 0", FORMULA, [(-1, 1)], "t**2 + 1, oo"),
    ("a*x**4", "True", "a < 0", FORMULA, [(-2,)], "-oo, 0, oo"),
    ("a*log(1 + x**2)", "True", "a < -1/2", FORMULA, [(-2.5,)], "-oo, 0, oo"),
    ("a*x + b*log(1 + exp(x))", "True", "(a > 0) & (a + b < 0)", FORMULA, [(1.5, -4)], "-oo, 0, oo"),
    ("a*x - log(cosh(x))", "True", "(-1 < a) & (a < 1)", FORMULA, [(0.25,)], "-oo, 0, oo"),
    ("-x + a*exp(-x)", "True", "a < 0", FORMULA, [(-2,)], "-6, 0, 9, oo"),
    ("a*Abs(x - 1) + b*x", "True", "(a + b < 0) & (a < b)", FORMULA, [(-2, 1)], "-oo, 1, oo"),
    ("a*Abs(x)", "Abs(x) <= t", "t > 0", NAMED, [(-2, 1), (0, 1)], "-t, 0, t"),
    ("a*log(log(x)) - log(x)", "(1 < x) & (x < 3)", "a > -1", FORMULA, [(2,)], "1, 3"),
    ("a*log(erf(x)) - x**2", "x > 0", "a > -1", FORMULA, [(2,)], "0, oo"),
    ("a*log(sin(x))", "(0 < x) & (x < pi)", "a > -1", FORMULA, [(2.5,)], "0, pi"),
    ("a*log(sin(x))", "(0 < x) & (x < pi/2)", "a > -1", FORMULA, [(2.5,)], "0, pi/2"),
    ("a*cos(x) + b*sin(x)", "(0 < x) & (x < 2*pi)", "True", NAMED, [(1, -2), (0, 0)], "0, 2*pi"),
    ("a*cos(x - b)", "(0 < x) & (x < 2*pi)", "True", NAMED, [(-2, 1)], "0, 2*pi"),
    ("-log(1 + x**2)", "(t < x) & (x < u)", "t < u", FORMULA, [(-1, 3)], "t, u"),
    ("-x - 2*log(1 + exp(-x))", "x < t", "True", FORMULA, [(1,)], "-oo, t"),
    ("log(2 + sin(x))", "(0 < x) & (x < t)", "t > 0", NAMED, [(5,)], "0, t"),
    ("log(Abs(x))", "(-1 < x) & (x < t)", "t > -1", FORMULA, [(-0.5,), (2,)], "-1, Min(0, t), t"),
    ("0", "(1/x <= t) & (0 < x) & (x < 1)", "t > 1", FORMULA, [(4,)], "1/t, 1"),
    ("0", "(t <= x) & (x <= t**2)", "(t < 0) | (t > 1)", FORMULA, [(-1,), (3,)], "t, t**2"),
    ("0", "(floor(x) <= t) & (x >= 0)", "t >= 0", FORMULA, [(2,), (2.5,)], "0, floor(t) + 1"),
    ("0", "Abs(x) + Abs(x - 1) <= t", "t >= 1", FORMULA, [(1,), (3,)], "(1 - t)/2, (1 + t)/2"),
    ("-log(1 - x**2)/2", "(-1 < x) & (x < t) & (x < 1)", "t > -1", FORMULA, [(0.5,)], "-1, t"),
    ("-log(4 + x**2)/2", "(0 < x) & (x < t)", "t > 0", FORMULA, [(3,)], "0, t"),
    ("-3*log(2 + x**2)/2", "Abs(x) < t", "t > 0", FORMULA, [(3,)], "-t, t"),
    ("-log(cosh(x))", "x < t", "True", FORMULA, [(1,), (-2,)], "-oo, t"),
    ("3*log(1 - x**2)/2", "(-1 < x) & (x < t) & (x < 1)", "t > -1", NAMED, [(0.5,)], "-1, t"),
    ("-3*log(5 + x**2)", "x < t", "True", NAMED, [(-3,), (1,)], "-oo, t"),
    ("log(1 + x) + a*x", "x > 0", "a < 0", FORMULA, [(-2,)], "0, oo"),
    ("log(x) + a*x", "(0 < x) & (x < t)", "t > 0", NAMED, [(-2, 1), (0, 1), (2, 3)], "0, t"),
    ("2*log(x) + a*x**2", "(1 < x) & (x < 2)", "True", NAMED, [(-2,), (0,), (1,)], "1, 2"),
    ("log(2 + sin(x)) + a*x", "(0 < x) & (x < 3)", "True", NAMED, [(-1,), (0,)], "0, 3"),
    ("a*x + b*log(x) + c*log(1 - x)", "(0 < x) & (x < 1)", "(b > -1) & (c > -1)",
     NAMED, [(-2, 1.5, 2)], "0, 1"),
    ("a*x + b*log(x) - 2*log(1 + x)", "x > 0", "(b > -1) & ((a < 0) | Eq(a, 0) & (b < 1))",
     NAMED, [(-1, 1.5)], "0, 1, oo"),
    ("a*log(x) + b*x - x**2", "x > 0", "a > -1", NAMED, [(1.5, -2), (1.5, 0), (1.5, 3)], "0, 1, oo"),
    ("a*x**2 - x**4", "True", "True", NAMED, [(-1,), (0,), (2,)], "-oo, 0, oo"),
    ("-3*log(x)/2 + a*x - 1/x", "(0 < x) & (x < t)", "t > 0",
     NAMED, [(-1, 0.5), (-1, 3), (0, 2), (1, 2)], "0, t"),
    ("a*log(1 + x**2) + b*atan(x)", "True", "a < -1/2", NAMED, [(-2, 1)], "-oo, 0, oo"),
    ("a*log(x) - log(exp(x) + 1)", "x > 0", "a > -1", NAMED, [(1.5,), (0,)], "0, 1, oo"),
    ("a*cos(x) + log(sin(x))", "(0 < x) & (x < pi)", "True", NAMED, [(2,), (0,)], "0, pi"),
    ("a*x - x**4", "x <= t", "True", KEPT, [(1, 0.5)], "-oo, t"),
    ("a*x - log(1 + x**2)", "x > 0", "a <= 0", KEPT, [(-1,)], "0, oo"),
    ("a*sqrt(1 + x**2) + b*x", "True", "(a + b < 0) & (a < b)", NAMED, [(-2, 1)], "-oo, 0, oo"),
    ("a*log(x) - log(exp(x) - 1)", "x > 0", "a > 0", NAMED, [(2,)], "0, 1, oo"),
    ("a*x + b*x**2 + c*x**3 + t*x**4", "True", "(t < 0) | Eq(t, 0) & Eq(c, 0) & (b < 0)",
     KEPT, [(1, 1, 1, -1)], "-oo, 0, oo"),
]  # fmt: skip

SUMS = [
    ("a*x", "(0 <= x) & (x <= 1)", "True", FORMULA, [(2,)], "0, 1"),
    ("a*x", "x >= 0", "a < 0", FORMULA, [(-1,)], "0, 200"),
    ("a*x", "x <= t", "a > 0", FORMULA, [(1, 2.5)], "-200, 2"),
    ("a*x", "(0 <= x) & (x < t)", "t > 0", NAMED, [(1, 4), (0, 4.5), (-1, 4)], "0, ceiling(t) - 1"),
    ("a*Abs(x)", "True", "a < 0", FORMULA, [(-1,)], "-200, 200"),
    ("a*x - lg(x + 1)", "x >= 0", "True", FORMULA, [(1,)], "0, 200"),
    ("a*x - lg(x + 1)", "x >= 1", "True", FORMULA, [(1,)], "1, 200"),
    ("a*x - lg(x + 1)", "x <= t", "t >= 0", NAMED, [(1, 3), (1, 0)], "0, t"),
    ("a*x - lg(x + 1)", "(x >= 5) & (x <= t)", "t >= 5", NAMED, [(-1, 9), (3, 9)], "5, t"),
    ("a*x - 2*lg(x + 1)", "x >= 0", "True", NAMED, [(1,)], "0, 200"),
    ("a*x + b*lg(x + 1)", "x >= 0", "(b < 0) | Eq(b, 0) & (a < 0)", KEPT, [(1, -1.5)], "0, 200"),
    ("a*x + lg(x + 5/2) - lg(x + 1)", "x >= 0", "a < 0", FORMULA, [(-1,)], "0, 200"),
    ("a*x - log(x)", "x >= 1", "a < 0", FORMULA, [(-1,)], "1, 200"),
    ("a*x - lg(x + 1) - lg(31 - x)", "(0 <= x) & (x <= 30)", "True", FORMULA, [(1,)], "0, 30"),
    ("a*x - lg(x + 1) - lg(31 - x)", "(0 <= x) & (x <= 20)", "True", NAMED, [(1,)], "0, 20"),
    ("a*x + log(x**2)", "(-3 <= x) & (x <= 3)", "True", FORMULA, [(1,)], "-3, 3"),
    ("a*log(x)", "x >= 1", "a < -1", NAMED, [(-12,)], "1, 200"),
    ("a*log(x)", "(1 <= x) & (x <= t)", "t >= 1", NAMED, [(-1, 9), (0.5, 9)], "1, t"),
    ("a*log(x)", "(3 <= x) & (x <= 40)", "True", NAMED, [(-1,), (0.5,)], "3, 40"),
    ("a*log(x) + b*x", "x >= 1", "(b < 0) | Eq(b, 0) & (a < -1)", NAMED, [(0.5, -1), (-12, 0)], "1, 200"),
    ("2*log(x)", "(1 <= x) & (x <= t)", "t >= 1", FORMULA, [(7.5,)], "1, 7"),
    ("-log(x*(x + 1))", "(1 <= x) & (x <= t)", "t >= 1", FORMULA, [(7,)], "1, 7"),
    ("a*x + log(x + 2)", "x >= 0", "a < 0", FORMULA, [(-1,)], "0, 200"),
    ("a*x + (x - 1)*log(x) - lg(x + 1)", "x >= 1", "a <= -1", FORMULA, [(-2,)], "1, 200"),
    ("a*x + lg(x + 5/2) - lg(x + 1)", "(x >= 2) & (x <= t)", "t >= 2", KEPT, [(1, 6)], "2, t"),
    ("a*x + 2*log(x)", "(1 <= x) & (x <= t)", "t >= 1", NAMED, [(1, 6), (0, 6), (-1, 1)], "1, t"),
    ("a*log(x + 5/2)", "(1 <= x) & (x <= 300)", "True", NAMED, [(-1,), (-2,), (0.5,)], "1, 300"),
    ("a*x**2", "True", "a < 0", KEPT, [(-0.5,)], "-200, 200"),
]

# exponent, region, whole variables, domain, and the total by hand
JOINT = [
    ("0", "(0 <= x) & (x <= y) & (y <= z) & (z <= t)", "", "t > 0", "t**3/6"),
    ("0", "(x > 0) & (y > 0) & (z > 0) & (x + y + z <= t)", "", "t > 0", "t**3/6"),
    ("0", "x**2 + y**2 + z**2 <= t", "", "t > 0", "4*pi*t**(3/2)/3"),
    ("0", "(1 <= x**2 + y**2) & (x**2 + y**2 <= t)", "", "t > 1", "pi*(t - 1)"),
    ("0", "(x**2/4 + (y - 1)**2 <= t) & (x > 0)", "", "t > 0", "pi*t"),
    ("0", "x**2 + x*y + y**2 <= t", "", "t > 0", "2*pi*t/sqrt(3)"),
    ("0", "Abs(x) + Abs(y) <= t", "", "t > 0", "2*t**2"),
    ("0", "Max(Abs(x), Abs(y)) <= t", "", "t > 0", "4*t**2"),
    ("0", "(x**2 + y**2 <= z**2) & (0 <= z) & (z <= t)", "", "t > 0", "pi*t**3/3"),
    ("0", "(0 < x) & (x < 1) & (0 < y) & (y < 1) & (x + y < t)", "", "t > 0",
     "Piecewise((t**2/2, t < 1), (1 - (2 - t)**2/2, t < 2), (1, True))"),
    ("a*x + b*y", "(0 <= x) & (x <= y)", "", "(b < 0) & (a + b < 0)", "1/(b*(a + b))"),
    ("a*Max(x, y)", "(x > 0) & (y > 0)", "", "a < 0", "2/a**2"),
    ("a*sqrt(x**2 + y**2)", "True", "", "a < 0", "2*pi/a**2"),
    ("a*x**2 + b*x*y + c*y**2 + x", "True", "", "(a < 0) & (4*a*c > b**2)",
     "2*pi/sqrt(4*a*c - b**2)*exp(-c/(4*a*c - b**2))"),
    ("a*log(x) + b*log(y) + c*log(1 - x - y)", "(x > 0) & (y > 0) & (x + y < 1)", "",
     "(a > -1) & (b > -1) & (c > -1)",
     "gamma(a + 1)*gamma(b + 1)*gamma(c + 1)/gamma(a + b + c + 3)"),
    ("a*x + b*y + c*x*y", "(0 <= x) & (x <= 1) & (0 <= y) & (y <= 1)", "xy", "True",
     "1 + exp(a) + exp(b) + exp(a + b + c)"),
    ("a*x + b*y - lg(x + 1) - lg(y + 1) - lg(z + 1)",
     "(x >= 0) & (y >= 0) & (z >= 0) & Eq(x + y + z, 20)", "xyz", "True",
     "(1 + exp(a) + exp(b))**20/factorial(20)"),
    ("a*x + b*y - lg(x + 1) - lg(y + 1)", "(x >= 0) & (y >= 0) & (x + y >= 1)", "xy", "True",
     "exp(exp(a) + exp(b)) - 1"),
    ("x*log(y) + a*y - lg(x + 1)", "(x >= 0) & (y > 0)", "x", "a < -1", "-1/(a + 1)"),
]  # fmt: skip


def read(text):
    return sp.sympify(text, locals=NAMES, rational=True)


def parameters_of(*parts):
    return sorted(sp.Tuple(*parts).free_symbols - {x, y, z}, key=str)


def grid_of(parameters):
    values = GRID if len(parameters) < 4 else GRID[1:6:2]
    return [dict(zip(parameters, point, strict=True)) for point in product(values, repeat=len(parameters))]


def assert_same_domain(found, expected, parameters):
    for point in grid_of(parameters):
        assert found.xreplace(point) == expected.xreplace(point), point


def by_definition(exponent, ends, whole):
    term = sp.lambdify(x, sp.exp(exponent), "mpmath")
    with mpmath.workdps(25):
        if whole:
            return mpmath.log(mpmath.fsum(term(mpmath.mpf(k)) for k in range(ends[0], ends[1] + 1)))
        return mpmath.log(mpmath.quad(term, [sp.lambdify((), end, "mpmath")() for end in ends]).real)


@pytest.mark.parametrize(
    ("row", "whole"),
    [
        pytest.param(row, table is SUMS, id=f"{row[0]} on {row[1]}")
        for table in (INTEGRALS, SUMS)
        for row in table
    ],
)
def test_one_variable(row, whole):
    exponent, region, expected, form, points, ends = *map(read, row[:3]), row[3], row[4], read(row[5])
    parameters = parameters_of(exponent, region)
    working, domain = log_total(exponent, [x], region, {x} if whole else set(), Facts())
    named = closed_form(working, Facts(domain))

    assert_same_domain(domain, sp.sympify(expected), parameters)
    assert form == (KEPT if named.has(sp.Integral, sp.Sum) else NAMED if working.has(LogTotal) else FORMULA)
    for values in points:
        point = dict(zip(parameters, map(sp.Rational, values), strict=True))
        reference = by_definition(exponent.subs(point), [end.subs(point) for end in ends], whole)
        assert complex(named.subs(point).evalf(20)) == pytest.approx(float(reference), rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("row", JOINT, ids=lambda row: f"{row[0]} on {row[1]}")
def test_several_variables(row):
    exponent, region, expected, total = map(read, (*row[:2], *row[3:]))
    variables = [symbol for symbol in (x, y, z) if sp.Tuple(exponent, region).has(symbol)]
    parameters = parameters_of(exponent, region)
    working, domain = log_total(exponent, variables, region, {NAMES[name] for name in row[2]}, Facts())

    assert not working.has(LogTotal)
    assert_same_domain(domain, sp.sympify(expected), parameters)
    inside = [point for point in grid_of(parameters) if domain.xreplace(point)]
    assert inside
    for point in inside[:: 1 + len(inside) // 6]:
        assert float(working.subs(point)) == pytest.approx(float(sp.log(total.subs(point))), abs=1e-12)


def test_an_integral_that_does_not_separate_is_nested():
    working, domain = log_total(a * x + b * y, [x, y], (x > 0) & (y > 0) & (x + y < 1), set(), Facts())
    assert domain == sp.true
    assert working.exponent.has(LogIntegral)
    value = closed_form(working, Facts()).subs({a: 1, b: 2}).evalf()
    assert float(value) == pytest.approx(float(sp.log((sp.E - 1) ** 2 / 2)))


def test_a_coefficient_that_may_vanish_keeps_its_edge_of_the_domain():
    _, domain = log_total(-a * x - b * y - c * x * y, [x, y], (x > 0) & (y > 0), set(), Facts())
    assert_same_domain(domain, (a > 0) & (b > 0) & (c >= 0), [a, b, c])


def test_a_truncated_power_is_kept_with_a_linear_exponent():
    node, _ = log_total(a * sp.log(x), [x], (t <= x) & (x <= u), set(), Facts(t > 0))
    assert node == LogIntegral((a + 1) * node.variable, node.variable, sp.log(t), sp.log(u))


def test_equal_totals_give_equal_nodes():
    first, second = (log_total(a * x**2, [x], sp.true, {x}, Facts())[0] for _ in range(2))
    assert isinstance(first, LogSum)
    assert first == second
    assert not has_closed_form(first)


def test_a_total_that_is_never_finite_has_an_empty_domain():
    assert log_total(a * sp.log(x), [x], x > 0, set(), Facts())[1] == sp.false


def test_a_support_that_cannot_be_solved_is_named():
    with pytest.raises(UnavailableError, match="bounds on x"):
        log_total(sp.S.Zero, [x], (x > 0) & (x + 2 * sp.sin(x) < t), set(), Facts())


@settings(max_examples=15)
@given(hs.fractions(-9, 9, max_denominator=4), hs.fractions(-4, 4, max_denominator=4).filter(bool))
def test_moving_the_data_changes_b_by_the_log_of_the_scale(shift, scale):
    moved = (x - sp.Rational(shift)) / sp.Rational(scale)
    working, domain = log_total(a * sp.log(moved) + b * moved, [x], moved > 0, set(), Facts())
    expected = sp.loggamma(a + 1) - (a + 1) * sp.log(-b) + sp.log(abs(sp.Rational(scale)))
    assert domain == (a > -1) & (b < 0)
    assert float((working - expected).subs({a: 1.5, b: -0.75})) == pytest.approx(0, abs=1e-12)
