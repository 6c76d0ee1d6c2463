import builtins
import contextlib

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as draw

from symtrunc.errors import DeclarationError, SymtruncError
from symtrunc.model.parser import FUNCTIONS, Scope, parse_condition, parse_expression

x, y, gamma, lam, mu, N, pi = SYMBOLS = sp.symbols("x y gamma lambda μ N pi", real=True)
SCOPE = Scope({symbol.name: symbol for symbol in SYMBOLS})
R = sp.Rational


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1 + 1e-3 + .5 + 1_000", R(1000601, 1000)),
        ("2*x^2 + 1", 2 * x**2 + 1),
        ("-x^2", -(x**2)),
        ("2^3^2", 512),
        ("x² − y⁻¹", x**2 - 1 / y),
        ("x/y/2*N", x * N / (2 * y)),
        ("x - y - N + 1", x - y - N + 1),
        ("lambda*exp(-lambda·x)", lam * sp.exp(-lam * x)),
        ("\N{MICRO SIGN} + μ", 2 * mu),
        ("gamma(gamma)", sp.gamma(gamma)),
        ("pi*π", pi * sp.pi),
        ("log(x, 2) + ln(y)", sp.log(x) / sp.log(2) + sp.log(y)),
        ("max(x,\n y)", sp.Max(x, y)),
        ("pow(x, 2)", x**2),
        ("(x <= y)/y", sp.Piecewise((1, x <= y), (0, True)) / y),
        ("1 if x < 0 else 2 if x < 1 else 0", sp.Piecewise((1, x < 0), (2, x < 1), (0, True))),
    ],
)
def test_expressions(text, expected):
    assert parse_expression(text, SCOPE, "density") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0 < x ≤ y", sp.Lt(0, x) & (x <= y)),
        ("x ≥ 1 or x ≠ 0 and not y < 2", (x >= 1) | (sp.Ne(x, 0) & (y >= 2))),
        ("(x == 1) | (y > 0) & (x < 0)", sp.Eq(x, 1) | ((y > 0) & (x < 0))),
        ("x > 0 && Eq(y, 1) || ¬(y < 2)", ((x > 0) & sp.Eq(y, 1)) | (y >= 2)),
        ("0 <= x < oo", sp.Le(0, x)),
    ],
)
def test_conditions(text, expected):
    assert parse_condition(text, SCOPE, "H0") == expected


@pytest.mark.parametrize(
    ("text", "place", "said"),
    [
        ("x = 1", 3, "== for equality"),
        ("x =< 1", 3, "write <="),
        ("|x| < 1", 1, r"abs\(x\)"),
        ("x in (0, 1)", 3, "a <= x <= b"),
        ("x < 1 AND y < 1", 7, "lower case"),
        ("x < width", 5, r"under \[constants\]"),
        ("2x < 1", 2, "operator such as"),
        ("x(1 - y) < 1", 1, r"x\*\(...\)"),
        ("x < (1 + y", 5, "bracket"),
        ("x < 1) + (y", 6, "bracket"),
        ("x <", 4, "invalid syntax"),
        ("x < (1 if y < 0)", 6, "write cases as"),
        ("Eq(x, 1, **y)", 1, "condition is needed"),
        ("x < 2*(1 != erf(99))", 8, "too close to compare"),
        ("x < 2*((x < y) != erf(99))", 8, "cases of its own"),
        ("x < y**½", 8, "no meaning"),
        ("lambda + * 2 < 1", 10, "invalid syntax"),
        ("x < lamda", 5, "Did you mean lambda"),
        ("x < epx(y)", 5, "Did you mean exp"),
        ("x < 0,5", 1, "condition is needed"),
        ("x + 1", 1, "condition is needed"),
        ("x < 1/0", 7, "no real value"),
        ("x < sqrt(-1)", 5, "no real value"),
        ("x < exp(1, 2)", 5, "takes 1"),
        ("x.real < 1", 2, "no meaning"),
        ("__import__('os')", 12, "no meaning"),
    ],
)
def test_errors_show_their_place(text, place, said):
    with pytest.raises(DeclarationError, match=f"H0, at character {place}: .*{said}") as caught:
        parse_condition(text, SCOPE, "H0")
    assert str(caught.value).splitlines()[-2:] == [f"    {text}", " " * (3 + place) + "^"]


def test_a_name_may_carry_an_accent_of_its_own():
    x_bar = sp.Symbol("x\N{COMBINING MACRON}", real=True)
    assert parse_expression(f"{x_bar}²", Scope({}, open=True), "density") == x_bar**2


LEAVES = draw.sampled_from(["x", "y", "0", "1", "2", "9", "0.5", "999", "1e300", "1e-300", "oo", "π", "E"])


def compounds(parts):
    signs = draw.sampled_from(["+", "-", "*", "/", "**", "<", "==", "and", "or", ",", "if x < 1 else"])
    return draw.one_of(
        draw.tuples(parts, signs, parts).map(lambda words: "({} {} {})".format(*words)),
        draw.tuples(
            draw.sampled_from([*FUNCTIONS, "-", "not"]), draw.lists(parts, min_size=1, max_size=2)
        ).map(lambda call: f"{call[0]}({', '.join(call[1])})"),
    )


@settings(max_examples=400)
@given(draw.text() | draw.text("xy019.e+-*/^()<=>, ²") | draw.recursive(LEAVES, compounds, max_leaves=8))
def test_any_text_gives_a_real_result_or_our_own_error(text):
    for parse in (parse_expression, parse_condition):
        with contextlib.suppress(SymtruncError):
            result = parse(text, SCOPE, "text")
            assert result.free_symbols <= set(SYMBOLS)
            assert not result.has(sp.nan, sp.zoo, sp.I, sp.Float)


@pytest.mark.parametrize(
    "text", ["tripwire()", "x + tripwire(1)", "exp(tripwire())", "(lambda: tripwire())()", "f'{tripwire()}'"]
)
def test_nothing_is_executed(text, monkeypatch):
    monkeypatch.setattr(builtins, "tripwire", lambda *_: pytest.fail("the text was run"), raising=False)
    with pytest.raises(DeclarationError):
        parse_expression(text, Scope({}, open=True), "density")
