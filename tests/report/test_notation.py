import pytest
import sympy as sp
from matplotlib.mathtext import MathTextParser

import symtrunc as st
from symtrunc.errors import DeclarationError
from symtrunc.report.notation import Notation
from symtrunc.report.spelling import look_of
from tests.report.reports import NAMES, blocks_of, parts_of, shape_of


def notation_of(name, overrides=None):
    return Notation(shape_of(name).derivation, overrides)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("uniform-midrange", ["x_{(1)}", "x_{(n)}", "t", "g"]),
        ("pareto-tail", [r"\overline{\log x}", "x_{(1)}"]),
        ("normal-t", [r"\bar{x}", r"\overline{x^{2}}", "v"]),
        (
            "two-variances",
            [r"\bar{x}", r"\bar{y}", r"\overline{x^{2}}", r"\overline{y^{2}}", "v_{x}", "v_{y}"],
        ),
        ("taken-names", ["s_{(1)}", "s_{(N)}", "R", "M"]),
    ],
)
def test_statistics_have_their_usual_names(name, written):
    notation = notation_of(name)
    assert sorted(notation.latex(each.symbol) for each in notation.statistics) == sorted(written)
    for each in notation.statistics:
        MathTextParser("path").parse(f"${notation.mathtext(each.symbol)}$")


def test_signs_are_folded_in_and_ranges_recognised():
    notation, (_, _, (low, high)) = notation_of("uniform-midrange"), shape_of("uniform-midrange").arguments
    assert [notation.text(each) for each in (-low, low, low + high, high - low)] == [
        "x₍₁₎",
        "−x₍₁₎",
        "t",
        "2g",
    ]


@pytest.mark.parametrize("name", NAMES)
def test_no_two_symbols_of_a_report_look_alike(name):
    blocks_of(name)
    names = parts_of(name).article.notation.names.values()
    assert len({look_of(each) for each in names}) == len({each.text for each in names}) == len(names)


def test_two_spellings_of_one_letter_are_kept_apart():
    notation = Notation(st.Family("x", density="exp(lam*x + λ*x**2)", support="0 <= x <= 1"))
    assert len({notation.latex(each) for each in notation.family.parameters}) == 2


def test_the_user_names_symbols_and_statistics():
    wishes = {sp.Symbol("g0"): r"\gamma_{-}", "range(x)": "w", "midrange( x )": r"\hat{\gamma}", "n": "k"}
    shape = shape_of("uniform-midrange")
    assert r"k \log\left(1 + \frac{2 (\hat{\gamma} - \gamma_{-})}{w}\right)" in shape.latex(
        notation=wishes, parts="log_lr"
    )
    assert "k·log(1 + 2(g − g0)/w)" in shape.text("log_lr", wishes)


def test_a_problem_file_carries_its_notation():
    assert r"H_{0} \colon \lambda \leq \lambda_0" in shape_of("weibull").latex(parts="hypotheses")


@pytest.mark.parametrize(
    ("wishes", "complaint"),
    [
        ({"g2": "h"}, "has no g2"),
        ({"mean(x)": "h"}, r"has no mean\(x\)"),
        ({"mean(y)": "h"}, "y"),
        ({"g0": r"\input{secrets}"}, "cannot stand for g0"),
        ({"g0": 3}, "cannot stand for g0"),
        ({"g0": "V"}, "would look alike"),
        ({"range(x)": "u", "max(x)": "u"}, "would look alike"),
        ("g0", "must map"),
    ],
)
def test_bad_notation_is_refused(wishes, complaint):
    with pytest.raises(DeclarationError, match=complaint):
        notation_of("uniform-midrange", wishes)
