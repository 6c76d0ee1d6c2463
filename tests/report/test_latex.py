"""The documents compile, fit the page, and read as the paper does."""

import os
import random
import re
import shutil
import subprocess

import pytest

import symtrunc as st
from symtrunc.errors import ArgumentError
from symtrunc.report import PARTS, typesetting
from symtrunc.report.breaking import Medium
from symtrunc.report.spelling import escaped, is_safe_latex, spelt
from tests.reference import problem_of
from tests.report.reports import NAMES, blocks_of, parts_of, shape_of

BEGIN, END = r"\begin{document}", r"\end{document}"


def assert_compiles(document, folder):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex is not installed")
    (folder / "paper.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
    assert run.returncode == 0, run.stdout[-1500:]
    assert not re.findall(
        r"(?:Overfull|Missing character).*", (folder / "paper.log").read_text(errors="replace")
    )


def paper(body):
    return f"\\documentclass{{article}}\\usepackage{{amsmath}}{BEGIN}\n{body}\n{END}"


def test_every_derivation_compiles_and_fits_the_page(tmp_path):
    """They share a preamble, so one run of pdflatex takes them all."""
    documents = [typesetting.document("", blocks_of(name), parts_of(name).article.notation) for name in NAMES]
    bodies = [each[each.index(r"\section") : each.index(END)] for each in documents]
    preamble = documents[0].partition(BEGIN)[0]
    assert_compiles(preamble + BEGIN + "\n\\clearpage\n".join(bodies) + END, tmp_path)


def test_a_whole_document_with_an_awkward_title_compiles(tmp_path):
    document = shape_of("taken-names").latex(standalone=True)
    assert_compiles(document, tmp_path)
    assert re.findall(r"\\section\{(.*)\}", document) == list(dict.fromkeys(PARTS.values()))
    for words in ("never rises", "closed form", "proved global", "-testable", "not an error rate"):
        assert words in document


def test_results_paste_into_a_paper_that_loads_only_amsmath(tmp_path):
    fragments = [shape_of(name).latex() for name in ("german-tank", "guarantee-time-rate", "taken-names")]
    assert all("In terms of" in fragment for fragment in fragments)
    fragments += [shape_of("uniform-midrange").latex(parts=part) for part in PARTS]
    assert_compiles(paper("\n".join(fragments)), tmp_path)


def test_any_text_name_and_accepted_symbol_compiles(tmp_path):
    chance = random.Random(6)
    letters = [
        chr(code) for code in (*range(0x250), *range(0x370, 0x400), *range(0x2000, 0x20A0), 0x4E2D, 0x1F600)
    ]
    texts = ["".join(chance.choices(letters, k=12)) for _ in range(400)]
    pieces = [*"xxy1_^{}{}' +(", r"\mu", r"\hat", r"\max", r"\mathrm", r"\overline", r"\prime", "_{", "^{"]
    tried = {"".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(20000)}
    symbols = sorted(filter(is_safe_latex, tried))
    assert len(symbols) > 200
    names = [spelt(text[:2]).latex for text in texts]
    lines = [*(escaped(text[:5]) for text in texts), *(f"${each}$" for each in symbols + names)]
    assert_compiles(paper("\n\n".join(lines)), tmp_path)


@pytest.mark.parametrize(
    ("name", "part", "formula"),
    [
        ("uniform-midrange", "log_lr", r"n \log\left(1 + \frac{2 (g - g_{0})}{t}\right)"),
        ("uniform-midrange", "boundary", r"\leq g \leq g_{0} + \frac{1}{2} \min(V - t, t (c^{-1/n} - 1))"),
        ("normal-t", "log_lr", r"\frac{n}{2} \log\left(1 + \frac{(\bar{x} - \mu_{0})^{2}}{v}\right)"),
        ("normal-mean-sprt", "log_lr", r"n (\mu_{1} - \mu_{0}) (2 \bar{x} - \mu_{0} - \mu_{1})"),
        ("normal-cutoff", "b", r"b(\theta) = \log \Phi(\theta) + \frac{1}{2} \log(2 \pi)"),
        ("normal-effect-size", "log_lr", r"R = \sqrt{"),
        ("gamma-shape", "log_lr", r"n [Q(\hat{k}) - Q(k_{0})]"),
        ("gamma-shape", "log_lr", r"\log k - \psi(k)"),
        ("bernoulli", "domain", "$0 < p < 1$"),
        ("bernoulli", "hypotheses", "$0 < p_{0} < p_{1} < 1$"),
        ("pareto-tail", "family", r"-(\alpha + 1) \log x - b(x_{m}, \alpha)"),
        ("pareto-tail", "family", "where $b$ is the log normaliser"),
        ("pareto-tail", "log_lr", r"n [\alpha_{0} w - \log(\alpha_{0} w) - 1]"),
        ("pareto-tail", "boundary", r"W_{-1}(-c^{1/n}/\mathrm{e})"),
        ("uniform-unit-width", "sups", r"\hat{\ell}_{1} = \hat{\ell}."),
        ("truncated-normal", "b", "the first that holds applies"),
        ("binomial-two-sided", "sups", r"-12 \log 2"),
        ("inverse-gaussian", "boundary", r"L < \bar{T} < U"),
    ],
)
def test_formulas_read_as_an_author_would_write_them(name, part, formula):
    assert formula in shape_of(name).latex(parts=part).replace("&", "")


@pytest.mark.parametrize("name", NAMES)
def test_nothing_of_the_machinery_shows(name):
    latex = typesetting.latex(blocks_of(name), parts_of(name).article.notation)
    assert not re.findall(
        r"- *\(? *-|\+ *-|LogIntegral|LogSum|XLogY|argmax|Dummy|True|expm1|log1p|U\+|\\textit", latex
    )


def test_a_limit_that_no_sample_reaches_is_not_a_case():
    assert "unbounded" not in shape_of("rayleigh").latex(parts="log_lr")
    assert "unbounded" in shape_of("normal-t").latex(parts="log_lr")


def test_a_problem_without_values_has_a_report():
    problem = problem_of("uniform-endpoint")
    shape = st.derive(st.Problem(problem.family, problem.H0, problem.H1, assume=problem.assume))
    assert r"\theta_{1}" in shape.latex(standalone=True)


def test_a_boundary_without_a_closed_form_is_bracketed_when_asked_for_alone():
    shape = shape_of("bernoulli")
    assert "No closed form was found" in shape.latex()
    assert "is the value of $\\bar{x}$ between" in shape.latex(parts="boundary")


def test_an_unknown_part_is_refused():
    shape = shape_of("bernoulli")
    with pytest.raises(ArgumentError, match="Did you mean sups"):
        shape.latex(parts="sup")
    with pytest.raises(ArgumentError, match="not as 'html'"):
        next(shape.sections("html"))


def test_cases_keep_their_columns_while_they_can():
    medium, values, tests = Medium(len, "  ", gap=1), ["0", "a + b + c + d"], ["if x and y", "otherwise"]
    assert medium.cases(values, tests, 24) == [[("0", "if x and y")], [("a + b + c + d", "otherwise")]]
    assert medium.cases(values, tests, 20)[1] == [("a + b + c", ""), ("  + d", "otherwise")]


def test_lines_end_at_the_outermost_place_and_keep_their_brackets_whole():
    assert Medium(len, "  ").lines("a·(b + c) + d·(e + f) ≤ g", 21) == ["a·(b + c) + d·(e + f)", "  ≤ g"]
    assert Medium(len).lines(r"n \left(\frac{a + b}{c} + d\right)", 26) == [
        r"n \biggl(\frac{a + b}{c}",
        r"+ d\biggr)",
    ]
