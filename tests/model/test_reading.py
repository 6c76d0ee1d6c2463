"""The expected forms are worked out by hand from each density."""

from dataclasses import replace
from itertools import product

import pytest
import sympy as sp
from hypothesis import given, reject, settings
from hypothesis import strategies as draw

from symtrunc import Family
from symtrunc.errors import DeclarationError, NotInClassError
from symtrunc.model.law import Law
from symtrunc.model.parser import Scope, parse_condition, parse_expression
from symtrunc.model.reading import check_reading, read


def formula(text):
    return parse_expression(text, Scope({}, open=True), "expected")


def table(text):
    return [tuple(map(formula, pair.split(":"))) for pair in text.split(";") if pair]


def family(density, support=None, space=None, *, x="x", integers=()):
    """The parameters are those of a, b, s and t that occur; other names are constants."""
    names = {symbol.name for symbol in formula(density).free_symbols}
    names |= {s.name for s in parse_condition(support or "true", Scope({}, open=True), "").free_symbols}
    parameters = sorted(names & set("abst"))
    return Family(
        x, parameters=parameters, density=density, support=support, parameter_space=space, integers=integers
    )


@pytest.mark.parametrize(
    ("density", "support", "space", "Y", "base"),
    [
        ("a*t**a/x**(a + 1)", "x >= t", "a > 0", "-a: log(x)", "1/x"),
        ("(x/t)**a*exp(-x/t)", "x > 0", None, "-1/t: x; a: log(x)", "1"),
        ("(1 + x/c)**(-a - 1)", "x > 0", None, "-a: log(1 + x/c)", "1/(1 + x/c)"),
        ("exp(-(x - a)**2/(2*s**2))/s", None, None, "a/s**2: x; -1/(2*s**2): x**2", "1"),
        ("exp(-(x/s - m/s)**2/2)/s", None, None, "-1/(2*s**2): (x - m)**2", "1"),
        ("exp(-(x - a)**2/(2*a))", None, "a > 0", "-1/(2*a): x**2", "exp(x)"),
        ("exp(-log(x/t)**2/s)/x", "x > 0", None, "2*log(t)/s: log(x); -1/s: log(x)**2", "1/x"),
        ("exp(s*cos(x - a))", "-pi < x <= pi", "s > 0", "s*cos(a): cos(x); s*sin(a): sin(x)", "1"),
        ("x**(k - 1)*exp(-(x/s)**k)", "x > 0", "s > 0", "-s**-k: x**k", "x**(k - 1)"),
        ("exp(-abs(x/b))", None, "b > 0", "-1/b: abs(x)", "1"),
        ("exp(-abs(x - t)/b)", "x >= t", "b > 0", "-1/b: x", "1"),
        ("exp(-sqrt(a*x))", "x < 0", "a < 0", "-sqrt(-a): sqrt(-x)", "1"),
        ("(x/t)**a", "t <= x < 0", None, "a: log(-x)", "1"),
        ("x/t**3", "t <= x < 0", None, "", "-x"),
        ("(x**2)**a", "-1 < x < 1", None, "2*a: log(abs(x))", "1"),
        ("exp(a - x - exp(a - x))", None, None, "-exp(a): exp(-x)", "exp(-x)"),
        ("(x*(1 - x))**a", "0 < x < 1", None, "a: log(x) + log(1 - x)", "1"),
        ("exp(a*sin(x)**2 + b*cos(x)**2)", "0 < x < 3", None, "b - a: cos(x)**2", "1"),
        ("exp(x/(1 + a) - a*x**2/(1 + a))", None, "a > 0", "-a/(1 + a): x**2 + x", "exp(x)"),
        ("exp(a*x - b*abs(x) - s*max(x, 0))", None, None, "a - s/2: x; -b - s/2: abs(x)", "1"),
        ("exp(-a*x - b*max(x - 5000, 0))", "x > 0", None, "-a: x; -b: max(x - 5000, 0)", "1"),
        ("exp(a*x + b*x**2)", "1e9 < x < 1e9 + 1", None, "a: x; b: x**2", "1"),
    ],
)
def test_exponent_of_continuous_data(density, support, space, Y, base):
    found = family(density, support, space)
    assert list(found.Y.items()) == table(Y)
    assert found.base_density == formula(base)


@pytest.mark.parametrize(
    ("density", "support", "Y"),
    [
        ("a**x*(1 - a)**(1 - x)", "0 <= x <= 1", "log(a) - log(1 - a): x"),
        ("a*x + (1 - a)*(1 - x)", "0 <= x <= 1", "log(a) - log(1 - a): x"),
        ("binomial(k, x)*a**x*(1 - a)**(k - x)", "0 <= x <= k", "log(a) - log(1 - a): x"),
        ("exp(a*x + b*x**2)", "0 <= x <= 1", "a + b: x"),
        ("exp(a*x + b*x**2)", "0 <= x <= 2", "a: x; b: x**2"),
        ("exp(a*x)*(1 + x)**b", "0 <= x <= 1", "a + b*log(2): x"),
        (
            "a**2 if x == 2 else 2*a*(1 - a) if x == 1 else (1 - a)**2 if x == 0 else 0",
            None,
            "log(a) - log(1 - a): x",
        ),
    ],
)
def test_exponent_of_whole_data(density, support, Y):
    assert list(family(density, support, "0 < a < 1", integers="x").Y.items()) == table(Y)


def test_a_rare_value_is_not_taken_for_a_constant():
    found = family("a**x*(b if x == 777 else 1)", "x >= 0", "0 < a < 1", integers="x")
    assert set(found.Y) == {formula("log(a)"), formula("log(b)")}


def test_several_coordinates():
    common = family("exp(-((x - a)**2 + (y - b)**2)/(2*s**2))", x="x y")
    assert list(common.Y.items()) == table("a/s**2: x; b/s**2: y; -1/(2*s**2): x**2 + y**2")
    correlated = family("exp(-((x - a)**2 - 2*t*(x - a)*y + y**2/s)/(1 - t**2))", None, "-1 < t < 1", x="x y")
    assert list(correlated.Y.values()) == [formula(y) for y in ("x", "y", "x**2", "x*y", "y**2")]
    cells = family(
        "(1 - a - b)**x*a**y*b**z",
        "x >= 0 and y >= 0 and z >= 0 and x + y + z == k",
        x="x y z",
        integers="x y z",
    )
    assert list(cells.Y.items()) == table("log(a) - log(1 - a - b): y; log(b) - log(1 - a - b): z")


@pytest.mark.parametrize(
    ("support", "space", "T"),
    [
        ("t <= x <= t + 1", None, "-t: -x; t + 1: x"),
        ("-t <= x <= t", None, "t: abs(x)"),
        ("0 < x and x/t <= 1", "t > 0", "t: x"),
        ("x < 0 and x*t <= 1", "t < 0", "-1/t: -x"),
        ("abs(x - a)/s <= 3", "s > 0", "3*s - a: -x; 3*s + a: x"),
        ("(x - a)**2 <= s**2", "s > 0", "s - a: -x; s + a: x"),
        ("(x - a)**2 <= s**2", "s < 0", "-s - a: -x; a - s: x"),
        ("(x - a)*(b - x) >= 0", "a < b", "-a: -x; b: x"),
        ("max(0, t - 1) <= x <= t", None, "1 - t: -x; t: x"),
        ("x <= -t or x >= t", None, "-t: -abs(x)"),
        ("0 < x and exp(t*x) <= 2", "t > 0", "log(2)/t: x"),
        ("0 < x and x**t <= 2", "t > 0", "2**(1/t): x"),
        ("0 <= x <= t and 0 <= y <= t", None, "t: max(x, y)"),
        ("(x/t)**2 + (y/t)**2 <= 1", "t > 0", "t**2: x**2 + y**2"),
        ("0 < x < 1 and 0 < y <= t*x", None, "t: y/x"),
        ("a <= y <= b and x <= t", None, "t: x; -a: -y; b: y"),
    ],
)
def test_cuts(support, space, T):
    assert list(family("1", support, space, x="x y" if "y" in support else "x").T.items()) == table(T)


SIDES = draw.sampled_from(
    [
        "x",
        "a*x",
        "x/s",
        "abs(x - a)",
        "(x - a)**2",
        "(x/s)**2",
        "exp(s*x)",
        "max(x, a)",
        "x**3 - a",
        "(x - a)*(x - s)",
    ]
)
BOUNDS = draw.sampled_from(["s", "a", "s**2", "2", "-s", "min(a, s)", "a + x/2"])


@settings(max_examples=60)
@given(SIDES, draw.sampled_from(["<=", ">="]), BOUNDS, draw.sampled_from(["s > 0", "s < 0"]))
def test_cuts_describe_the_declared_support(side, relation, bound, space):
    x, a, s = sp.symbols("x a s", real=True)
    support = parse_condition(f"{side} {relation} {bound}", Scope({}, open=True), "")
    try:
        found = Family(x, density=sp.exp(a * x + s * x**2), support=support, parameter_space=space)
    except NotInClassError:
        reject()
    rebuilt = sp.And(found.sample_space, found.parameter_space, *(t <= theta for theta, t in found.T.items()))
    for values in product((-2.93, -0.41, 0.23, 1.17, 3.71), (-1.3, 0.7), (0.6, 2.2)):
        at = dict(zip((x, a, s), map(sp.Float, values), strict=True))
        at[s] *= 1 if space == "s > 0" else -1
        real = all(theta.xreplace(at).is_real for theta in found.T)
        assert (real and bool(rebuilt.xreplace(at))) == bool(support.xreplace(at))


def test_strict_cuts_on_whole_data_exclude_the_end():
    assert list(family("1", "a < x < b", integers="x a b").T.items()) == table("-a - 1: -x; b - 1: x")
    assert list(family("1", "0 <= x < t", integers="x").T.items()) == table("ceiling(t) - 1: x")


def test_zeros_of_the_density_bound_the_support():
    x, t = sp.symbols("x t", real=True)
    for density in (sp.Piecewise((sp.exp(-x), x >= t), (0, True)), sp.exp(-x) * sp.Heaviside(x - t)):
        found = Family(x, density=density)
        assert (found.T, found.density) == ({-t: -x}, sp.exp(-x))


@pytest.mark.parametrize(
    ("density", "support", "integers", "space", "sample_space"),
    [
        ("a**x*(1 - a)**(1 - x)", "0 <= x <= 1", "x", "a > 0 and a < 1", "0 <= x <= 1"),
        ("exp(-x**2/s**2)/s", None, (), "s > 0", "true"),
        ("x**a*exp(-x)", None, (), "true", "x > 0"),
        ("a**x/factorial(x)", "x <= t", "x", "a > 0", "x >= 0"),
        ("exp(a*x)*binomial(5, x)", None, "x", "true", "x >= 0 and x <= 5"),
        ("1", "log(x) <= t", (), "true", "x > 0"),
        ("1", "x > 0 and log(t/x) >= 1", (), "t > 0", "x > 0"),
        ("x**(-a)", "x >= t", (), "true", "x > 0"),
        ("a**(2*x)/factorial(x)", "x >= 0", "x", "true", "x >= 0"),
    ],
)
def test_spaces_are_cut_down_to_where_the_density_is_positive(
    density, support, integers, space, sample_space
):
    found, scope = family(density, support, integers=integers), Scope({}, open=True)
    assert found.parameter_space == parse_condition(space, scope, "")
    assert found.sample_space == parse_condition(sample_space, scope, "")


@pytest.mark.parametrize(
    ("density", "support", "said"),
    [
        ("1/(1 + (x - a)**2)", None, r"factor 1/\(\(-a \+ x\)\*\*2 \+ 1\) ties a to x"),
        ("exp(-abs(x - a))", None, r"through Abs\(a - x\)"),
        ("exp(-(x/s)**a)", "x > 0", "ties a, s to x"),
        ("exp(-x)*(x - t)**2", "x > t", r"factor \(-t \+ x\)\*\*2"),
        ("exp(-x) if x > t else exp(x)", None, "ties t to x"),
        ("exp(-x**2)", "abs(x - t) >= 1", "support's condition"),
        ("1", "x > 0 and x*t <= 1", "state the signs"),
    ],
)
def test_what_is_outside_the_class_is_refused(density, support, said):
    with pytest.raises(NotInClassError, match=said):
        family(density, support)


@pytest.mark.parametrize(
    ("density", "support", "said"),
    [
        ("x*exp(-t*x)", None, "negative"),
        ("-x", "0 < x < t", "negative"),
        ("x**t", "-1 < x < 1", "not real"),
        ("a*exp(-t*x)", "x > 0", "does not depend on a"),
        ("exp(t*x)", "x == 0 or x == 1", "under integers"),
    ],
)
def test_what_is_no_density_is_refused(density, support, said):
    with pytest.raises(DeclarationError, match=said):
        family(density, support)


def test_the_numerical_check_catches_a_wrong_split():
    x, a = sp.symbols("x a", real=True)
    law = Law((x,), (a,), frozenset(), x ** (a - 1), (x > 0, x < 1), sp.true, sp.true, {}, {})
    reading = read(law)
    for planted in ({"base_density": sp.S.One}, {"Y": {a: sp.log(-x)}}, {"Y": {a + 1e-12: sp.log(x)}}):
        with pytest.raises(NotInClassError, match="could not be written"):
            check_reading(replace(reading, **planted))


FACTORS = [
    "(x/a)**b",
    "(a*x)**2",
    "sqrt(x/a)",
    "exp(b*(x - a)**2)",
    "exp(log(x/a)**2)",
    "abs(b*x)**a",
    "exp(a/x)",
]


@settings(max_examples=25)
@given(draw.sets(draw.sampled_from(FACTORS)), draw.sampled_from([1, -1]))
def test_likelihood_ratios_survive_the_reading_on_either_half_line(factors, side):
    density = "*".join(["exp(a*x + b*x**3)", *sorted(factors)])
    found = family(density, f"{side}*x > 0", f"{side}*a > 0")
    x, a, b = (*found.observation, *found.parameters)
    rebuilt = found.base_density * sp.exp(sum(eta * y for eta, y in found.Y.items()))
    ratio = (rebuilt / formula(density)).xreplace({a: side * sp.Rational(7, 5), b: -sp.Rational(2, 3)})
    first, second = (ratio.evalf(30, subs={x: side * sp.Rational(value, 4)}) for value in (1, 9))
    assert first > 0
    assert abs(first / second - 1) < 1e-25
