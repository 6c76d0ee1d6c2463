from pathlib import Path

import nbformat
import pytest
import sympy as sp
from nbclient import NotebookClient
from rich.cells import cell_len

import symtrunc as st
from symtrunc.report import terminal
from tests.reference import problem_of
from tests.report.reports import NAMES, blocks_of, parts_of, shape_of

TUTORIAL = Path(__file__).parents[2] / "examples" / "tutorial.ipynb"


@pytest.mark.parametrize("name", NAMES)
def test_text_fits_a_terminal(name):
    text = terminal.text(blocks_of(name), parts_of(name).article.notation)
    assert max(map(cell_len, text.splitlines())) < 80


def test_each_kind_of_value_shows_itself():
    shape = shape_of("uniform-midrange")
    shown = [
        (shape.problem.family, "−a ≤ x ≤ b", r"-a \leq x \leq b"),
        (shape.problem, "H0: (b − a)/2 ≤ g0", r"\frac{b - a}{2} \leq g_{0}"),
        (st.normaliser(shape.problem.family), "= log(a + b)", r"= \log(a + b)"),
        (shape, "n·log(1 + 2(g − g0)/t)", r"\frac{2 (g - g_{0})}{t}"),
        (shape.boundary(), "g0 + min(V − t, t·(c^(−1/n) − 1))/2", r"t (c^{-1/n} - 1)"),
    ]
    for value, text, latex in shown:
        assert text in str(value)
        assert latex in value._repr_latex_()
        assert latex in value._repr_markdown_()


def test_the_ratios_come_before_the_boundary_is_solved():
    shape = st.derive(problem_of("uniform-endpoint"))
    next(section for section in shape.sections("text") if "log_lr_0 =" in section)
    assert "closed_boundary" not in vars(shape._findings)


def test_an_edge_that_is_a_root_is_named():
    assert "is the value of x̄ between" in " ".join(str(shape_of("bernoulli").boundary()).split())


def test_symbols_with_assumptions_of_their_own_are_shown():
    x, theta, k = sp.symbols("x theta k", positive=True)
    family = st.Family(x, density=x**k, support=x <= theta, parameters=[theta])
    shape = st.derive(st.Problem(family, theta <= 1, theta >= 2 * k, assume=k > 1, constants={k: 2}))
    assert "b(theta) = (k + 1)·log(theta) − log(k + 1)" in str(st.normaliser(family))
    assert "theta > 0" in str(st.normaliser(family))
    assert "x₍ₙ₎ ≥ 2k" in str(shape)
    assert "satisfy k > 1." in " ".join(str(shape).split())


def test_a_title_stays_text():
    title = "<b>$x$</b> *a* [b](c) \\(d\\) {0}\x1b[2J\n# e"
    problem = st.Problem(st.Family.named("poisson"), "lam <= 1", "lam >= 2", title=title)
    heading = problem._repr_markdown_().splitlines()[0]
    assert not set(heading.replace("<span>", "").replace("</span>", "")) & set("<$*[\\")
    assert "&#35; e" in heading
    assert "{0} [2J # e" in str(problem)


def test_the_tutorial_runs_and_shows_mathematics():
    notebook = nbformat.read(TUTORIAL, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(TUTORIAL.parent)}}).execute()
    kinds = {
        kind
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        for kind in output.get("data", ())
    }
    assert {"text/markdown", "image/png"} <= kinds
