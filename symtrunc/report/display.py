"""How families, problems, normalisers, derived tests and boundaries show themselves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sympy as sp

from symtrunc.derivation.normaliser import Normaliser
from symtrunc.errors import ArgumentError
from symtrunc.model.displayed import Form
from symtrunc.model.family import Family
from symtrunc.model.problem import Problem
from symtrunc.report import terminal, typesetting
from symtrunc.report.article import Article
from symtrunc.report.blocks import Block, Heading
from symtrunc.report.declared import real
from symtrunc.report.parts import Parts
from symtrunc.report.stopping import boundary_blocks
from symtrunc.symbolic.facts import Facts

WRITERS = {"text": terminal.text, "markdown": typesetting.markdown, "latex": typesetting.latex}


def shown(subject: Any, form: Form) -> str:
    if isinstance(subject, Family | Problem):
        article = Article(subject)
        blocks = article.declared.family()
        if isinstance(subject, Problem):
            hypotheses = article.declared.hypotheses(subject.with_real_symbols())
            blocks = [*_titled(subject, form), *blocks, *hypotheses]
    elif isinstance(subject, Normaliser):
        article = Article(subject.family)
        # A symbol that was made positive hides that part of the domain.
        space = article.notation.family.parameter_space
        hidden = [part for part in sp.And.make_args(space) if not Facts(real(subject.domain)).implies(part)]
        whole = replace(subject, domain=sp.And(real(subject.domain), *hidden))
        blocks = [*article.declared.normaliser(whole), *article.declared.domain(whole)]
    else:
        article = Article(subject.derivation)
        blocks = boundary_blocks(subject, article)
    return WRITERS[form](article.finished(blocks, set()), article.notation)


def _titled(problem: Problem, form: Form) -> list[Block]:
    """Return the title as a heading, except for LaTeX, which goes into a paper with headings of its own."""
    return [Heading(problem.title)] if problem.title.strip() and form != "latex" else []


def sections(parts: Parts, asked: str | Sequence[str], form: Form) -> Iterator[str]:
    """Yield a report piece by piece, so that a reader need not wait for its slower end."""
    if form not in WRITERS:
        raise ArgumentError(f"A report is written as {' or '.join(WRITERS)}, not as {form!r}.")
    title = _titled(parts.derivation.problem, form)
    for _, blocks in parts.sections(asked):
        yield WRITERS[form]([*title, *blocks], parts.article.notation)
        title = []


def document(parts: Parts, asked: str | Sequence[str]) -> str:
    title = parts.derivation.problem.title.strip() or "A sequential test"
    blocks = [*(Heading(heading), *blocks) for heading, blocks in parts.sections(asked)]
    return typesetting.document(title, blocks, parts.article.notation)
