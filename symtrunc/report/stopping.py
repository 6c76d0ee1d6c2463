"""The boundary on the data's scale, and whether the rule is the limit of the Bayes tests."""

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Basic

from symtrunc.derivation.implicit import Crossing
from symtrunc.model.problem import Problem
from symtrunc.report.article import Article
from symtrunc.report.blocks import Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES
from symtrunc.report.rewrites import cases_of, substituted
from symtrunc.report.spelling import Name, subscripted
from symtrunc.symbolic.facts import negated
lazy from symtrunc.bayes.testability import testability

if TYPE_CHECKING:
    from symtrunc.boundary import Boundary

_D = Name.of("d", "d")
_LONGEST_CLOSING = 18  # operations; past that, the number from `largest_n` serves a reader better


class _Edges:
    """A boundary's expressions in the report's symbols, with a name for each edge that is a root."""

    def __init__(self, boundary: Boundary, article: Article) -> None:
        self.boundary, self.article, notation = boundary, article, article.notation
        costs = set().union(*(cost.free_symbols for cost in boundary.costs))
        self.symbols = {cost: notation.c for cost in costs if cost.name.rstrip("_") == "c"}
        for symbol, definition in boundary.definitions.items():
            value = article.presenter.value(definition)
            self.symbols[symbol] = value if value.is_Symbol else notation.coordinate(symbol)
            if not value.is_Symbol:
                article.formulas[self.symbols[symbol]] = Formula.of(self.symbols[symbol], value)
        self.statistic = self.shown(boundary.statistic)
        self.roots: list[Block] = []
        for i, rejects in enumerate(boundary.rejects):
            for crossing in sp.ordered(rejects.atoms(Crossing) - self.symbols.keys()):
                self.roots.append(self._root(crossing, i))

    def _root(self, crossing: Crossing, i: int) -> Prose:
        root = self.article.notation.new(subscripted(Name.of("z", "z"), Name.of(str(i), str(i))))
        lower, upper, level = map(
            self.shown, (crossing.lower, crossing.upper, sp.log(1 / self.boundary.costs[i]))
        )
        self.symbols[crossing] = root
        text = "The edge {0} is the value of {1} between {2} and {3} at which the log-likelihood ratio against {4} reaches {5}."
        return Prose(text, root, self.statistic, lower, upper, HYPOTHESES[i], level)

    def shown(self, expr: Basic) -> Basic:
        return self.article.presenter.value(substituted(expr, self.symbols))


def boundary_blocks(boundary: Boundary, article: Article) -> list[Block]:
    boundary = replace(boundary, own={})
    edges, presenter = _Edges(boundary, article), article.presenter
    n, statistic = article.notation.n, edges.statistic
    blocks: list[Block]
    if boundary.continuation:
        below, above = (HYPOTHESES[column.hypothesis] for column in boundary.columns)
        between = sp.And(*(edges.shown(negated(rejects)) for rejects in boundary.rejects))
        blocks = [
            Prose("In terms of {0}, sampling goes on while", statistic),
            Formula.of(None, between),
            Prose("A value above that range rejects {0}, and one below it rejects {1}.", above, below),
        ]
    else:
        blocks = [Prose("In terms of {0}, the test stops as follows.", statistic)]
        for hypothesis, rejects in zip(HYPOTHESES, boundary.rejects, strict=True):
            if rejects != sp.false:
                blocks += [Prose("It rejects {0} once", hypothesis), Formula.of(None, edges.shown(rejects))]
    blocks += [*edges.roots, Prose("Should both be rejected at once, the larger ratio decides.")]
    limits = [part for part in sp.And.make_args(boundary.domain) if part.free_symbols & set(boundary.given)]
    needs = sp.And(*limits, boundary.provisos)
    if needs != sp.true:
        blocks.append(Prose("This holds for {0}.", presenter.condition(substituted(needs, edges.symbols))))
    if boundary.closing not in (None, sp.oo) and sp.count_ops(boundary.closing) <= _LONGEST_CLOSING:
        cases = cases_of(substituted(boundary.closing, edges.symbols), presenter.facts)
        blocks += [
            Prose("Whatever the value of {0}, the test stops once", statistic),
            Formula(n, presenter.cases(cases), sign="≥"),
        ]
    return blocks


def testability_blocks(problem: Problem, article: Article) -> list[Block]:
    verdict, c = testability(problem), article.notation.c
    limit = Prose("{0} → {1}", c, sp.S.Zero)
    lead = "At the given values of the constants, the" if problem.constants else "The"
    if verdict.testable:
        text = (
            f"{lead} hypotheses are {{0}}-testable, so the rule is the limit of the Bayes tests as {{1}} "
            "(Schwarz, 1968, Theorem 2)."
        )
    else:
        state = "are not" if verdict.testable is False else "were not shown to be"
        text = (
            f"{lead} hypotheses {state} {{0}}-testable. The rule is still the limit, as {{1}}, of stopping when "
            "the posterior risk falls below {2} (Schwarz, 1968, Theorem 1), but that theorem does not make it "
            "the limit of the Bayes tests."
        )
    return [Prose(text, _D, limit, c)]
