import pytest

from symtrunc.report.spelling import accented, escaped, is_safe_latex, spelt


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("x", "x"),
        ("lam0", r"\lambda_{0}"),
        ("θ1", r"\theta_{1}"),
        ("x_min", r"x_{\min}"),
        ("mmax", r"m_{\max}"),
        ("mu_mid", r"\mu_{\mathrm{mid}}"),
        ("sigma_x2", r"\sigma_{x,2}"),
        ("scale", r"\mathit{scale}"),
        ("_rate_", r"\textit{\_rate\_}"),
        (r"\hat{\mu}", r"\hat{\mu}"),
    ],
)
def test_names_are_set_as_an_author_would(name, latex):
    assert (spelt(name).latex, spelt(name).text) == (latex, name)


def test_an_accent_leaves_out_the_subscript():
    assert accented(spelt("x1"), "bar").latex == r"\bar{x}_{1}"


def test_text_stays_text():
    assert escaped("50% of a_b\n\né") == r"50\% of a\_b \'{e}"
    assert escaped('a "b"') == "a {``}b''"
    assert r"\input" not in escaped(r"\input{x}") + spelt(r"\input{x}").latex


@pytest.mark.parametrize(
    "latex", [r"\lambda_0", r"\hat\mu_{\max}", r"x_{(n-1)}^*", r"\mathrm{ED}_{50}", "x'"]
)
def test_a_symbol_in_latex_is_accepted(latex):
    assert is_safe_latex(latex)


@pytest.mark.parametrize(
    "latex",
    ["", r"\input{x}", "x_", "{x", "x_1_2", "a+b", "{a-b}", "2", "$x$", "x%", r"\hat", r"x_\hat{a}", "^^5cx"],
)
def test_anything_else_is_refused(latex):
    assert not is_safe_latex(latex)
