import pytest
import sympy as sp

from symtrunc import load
from symtrunc.errors import DeclarationError, NotInClassError
from symtrunc.model.parser import FUNCTIONS, KEYWORDS, NUMBERS
from symtrunc.model.problem_file import loads
from tests.reference import SOLVABLE, problem_of

CLEAN = """\
title = "Rate"
[family]
observation = "x"
parameters = ["lam"]
density = "lam*exp(-lam*x)"
support = "x >= 0"
parameter_space = "lam > 0"
[test]
H0 = "lam <= r0"
H1 = "lam >= r1"
assume = "0 < r0 < r1"
[constants]
r0 = 0.1
r1 = 0.2
"""


@pytest.mark.parametrize("name", SOLVABLE)
def test_reference_cases_load_with_data_and_parameters_apart(name):
    family = problem_of(name).family
    for key, statistic in (*family.T.items(), *family.Y.items()):
        assert not key.has(*family.observation)
        assert not statistic.has(*family.parameters)
    assert not sp.Tuple(family.base_density, family.sample_space).has(*family.parameters)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("binomial-size", r"binomial\(N, x\)"),
        ("cauchy-location", r"\(-mu \+ x\)\*\*2 \+ 1"),
        ("shifted-gamma", r"\(-mu \+ x\)\*\*2"),
        ("triangular", "theta - x"),
    ],
)
def test_refusals_name_the_factor(name, said):
    with pytest.raises(NotInClassError, match=said):
        problem_of(f"refuse-{name}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("title", "\ufefftitle"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        (" = ", "\N{NO-BREAK SPACE}= "),
        ("[family]", "[Family]"),
        ("H0", "h0"),
        ("parameter_space", "Parameter-Space"),
        ('["lam"]', '"lam"'),
        (">=", "≥"),
        ("r1 = 0.2", 'r1 = "2*r0"'),
        ("r0 = 0.1", 'r0 = "r1/2"'),
        ('"0 < r0 < r1"', '["0 < r0", "r0 < r1"]'),
    ],
)
def test_files_as_people_save_them(tmp_path, old, new):
    path = tmp_path / "rate.toml"
    path.write_bytes(CLEAN.replace(old, new).encode())
    assert load(path) == loads(CLEAN)


def test_the_family_keeps_only_the_assumptions_that_bear_on_it():
    assert loads(CLEAN).family.assume is sp.true
    assert loads(CLEAN.replace("x >= 0", "x >= r1")).family.assume == loads(CLEAN).assume


def test_a_constant_of_the_test_may_be_listed_as_whole():
    text = CLEAN.replace("[test]", 'integers = ["x", "r1"]\n[test]').replace("0.2", "2")
    assert set(map(str, loads(text).family.integers)) == {"x"}
    with pytest.raises(DeclarationError, match="the family has no r2"):
        loads(text.replace('"r1"]', '"r2"]'))


def test_decimals_are_exact_at_any_length():
    problem = loads(CLEAN.replace("0.1", "0.1000000000000000000000001"))
    assert list(problem.constants.values()) == [sp.Rational(10**24 + 1, 10**25), sp.Rational(1, 5)]


def test_a_constant_follows_those_that_define_it():
    problem = loads(CLEAN.replace("r1 = 0.2", 'r1 = "2*r0"'))
    assert list(problem.with_constants({"r0": 3}).constants.values()) == [3, 6]
    assert list(problem.with_constants({"r1": 5}).with_constants({"r0": "r1 - 1"}).constants.values()) == [
        4,
        5,
    ]
    with pytest.raises(DeclarationError, match="defined by itself"):
        problem.with_constants({"r0": "r1/3"})


@pytest.mark.parametrize("name", ["lambda", "λ", "gamma", "E", "N", "exp"])
def test_any_name_can_be_a_parameter(name):
    symbol = sp.Symbol(name, real=True)
    assert list(loads(CLEAN.replace("lam", name)).family.Y) == [-symbol]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("support", "suport", "Did you mean support"),
        ("[constants]", "[constant]", "Did you mean constants"),
        ("[test]\n", "", r"belongs under \[test\]"),
        ('H1 = "lam >= r1"', "", "lacks H1"),
        ('H1 = "lam >= r1"', 'h0 = "lam >= r1"', "twice"),
        ('parameters = ["lam"]', "", "lacks parameters"),
        ('"lam >= r1"', "lam >= r1", r"line 10.*\n    H1 = lam >= r1"),
        ('"lam >= r1"', "true", "condition in quotes"),
        ("lam >= r1", "lam >= r_1", "Did you mean r1"),
        ("-lam*x", "-lam*X", "Did you mean x"),
        ("r1 = 0.2", "r1 = 0.05", "break the assumption r0 < r1"),
        ("r1 = 0.2", "r1 = true", "must be a number"),
        ("r1 = 0.2", "r1 = 2027-01-01", "must be a number"),
        ("r1 = 0.2", "r1 = nan", "no real value"),
        ("r1 = 0.2", "r1 = 0.2\nlam = 1", "lam is both"),
        ('["lam"]', '{ lam = "positive" }', "symbols or their names"),
        ("exp(", "\\exp(", r"not in LaTeX.\n    lam\*\?xp"),
        ('"x"', "3", "symbols or their names"),
    ],
)
def test_mistakes_are_named(old, new, said):
    with pytest.raises(DeclarationError, match=said):
        loads(CLEAN.replace(old, new))


def test_unreadable_files(tmp_path):
    with pytest.raises(DeclarationError, match="Cannot read"):
        load(tmp_path / "missing.toml")
    (tmp_path / "wide.toml").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(DeclarationError, match="Save it as UTF-8"):
        load(tmp_path / "wide.toml")


# Users keep such files. Add to this text, but never change it.
STORED = """
title = "Every key"
[family]
observation = ["x", "y"]
parameters = ["θ", "lambda"]
integers = ["y"]
density = "x^2/y_max * (1 if y == 0 else 2)"
support = ["x > 0", "0 ≤ y ≤ y_max"]
parameter_space = "θ > 0 and not lambda > 5"
T = { "θ" = "x" }
Y = { "log(lambda)" = "y" }
[test]
H0 = "θ <= t0 or θ == 1.5"
H1 = "θ >= t1"
prior_support = "abs(lambda - 1) <= 1e-1"
assume = "0 < t0 < t1"
[constants]
y_max = 3
t0 = 0.1
t1 = "20*t0"
"""


def test_no_word_of_stored_files_is_dropped_or_newly_reserved():
    functions = """Abs Heaviside Max Min abs acos acosh asin asinh atan atanh besseli besselk beta binomial
    ceil ceiling cos cosh erf erfc erfi exp factorial floor gamma ln log log10 log2 loggamma lowergamma max
    min pow sign sin sinh sqrt tan tanh uppergamma zeta"""
    assert set(functions.split()) <= FUNCTIONS.keys()
    assert {"pi", "π", "E", "oo", "inf", "∞"} <= NUMBERS.keys()
    assert set(KEYWORDS) == {"and", "or", "not", "if", "else"}


def test_a_stored_file_keeps_its_meaning():
    x, y, theta, lam, t0, t1, y_max = sp.symbols("x y θ lambda t0 t1 y_max", real=True)
    problem = loads(STORED)
    family, tenth = problem.family, sp.Rational(1, 10)
    assert ({theta: x}, {sp.log(lam): y}, {y}) == (family.T, family.Y, family.integers)
    assert family.density.subs({x: 3, y: 2, lam: 5, y_max: 3}) == 150
    assert problem.constants == {y_max: 3, t0: tenth, t1: 2}
    assert (theta <= t0) | sp.Eq(theta, 15 * tenth) == problem.H0
    assert (theta >= t1, abs(lam - 1) <= tenth) == (problem.H1, problem.prior_support)
