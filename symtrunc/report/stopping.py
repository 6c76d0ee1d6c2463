"""The boundary on the data's scale, and whether the rule is the limit of the Bayes tests."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy as sp

from symtrunc.model.problem import Problem
from symtrunc.report.article import Article
from symtrunc.report.blocks import Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES
from symtrunc.report.spelling import Name

if TYPE_CHECKING:
    from symtrunc.boundary import Boundary

_D = Name.of("d", "d")


def boundary_blocks(boundary: Boundary, article: Article) -> list[Block]:
    raise NotImplementedError


def testability_blocks(problem: Problem, article: Article) -> list[Block]:
    from symtrunc.bayes.testability import testability

    verdict, c = testability(problem), article.notation.c
    limit = Prose("{0} → {1}", c, sp.S.Zero)
    lead = "At the given values of the constants, the" if problem.constants else "The"
    if verdict.testable:
        text = " hypotheses are {0}-testable, so the rule is the limit of the Bayes tests as {1} (Schwarz, 1968, Theorem 2)."
        return [Prose(lead + text, _D, limit)]
    state = (
        "are not {0}-testable"
        if verdict.testable is False
        else "were not shown to be {0}-testable, nor not to be"
    )
    text = (
        f"{lead} hypotheses {state}. The rule is the limit, as {{1}}, of stopping when the posterior risk falls "
        "below {2} (Schwarz, 1968, Theorem 1), but it is not known to be the limit of the Bayes tests."
    )
    return [Prose(text, _D, limit, c)]
