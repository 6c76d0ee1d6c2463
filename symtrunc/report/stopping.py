"""The boundary on the data's scale, and whether the rule is the limit of the Bayes tests."""

from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from sympy import Basic
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Crossing
from symtrunc.report.arrangement import Role
from symtrunc.report.article import Article
from symtrunc.report.blocks import Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES
from symtrunc.report.rewrites import cases_of, substituted
from symtrunc.report.spelling import Name, letter, subscripted
from symtrunc.report.widths import PAGE, width
from symtrunc.symbolic.facts import negated
lazy from symtrunc.bayes.verdict import Testability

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
            value = article.abbreviations.short(article.presenter.value(definition))
            self.symbols[symbol] = value if value.is_Symbol else notation.coordinate(symbol)
            if not value.is_Symbol:
                article.formulas[self.symbols[symbol]] = Formula.of(self.symbols[symbol], value)
        self.statistic = self.shown(boundary.statistic)
        self.roots: list[Block] = []
        for i, rejects in enumerate(boundary.rejects):
            for crossing in sp.ordered(rejects.atoms(Crossing) - self.symbols.keys()):
                self.roots.append(self._root(crossing, i))

    def _root(self, crossing: Crossing, i: int) -> Prose:
        root = self.article.notation.new(
            *(subscripted(letter(each), Name.of(str(i), str(i))) for each in "zyuw")
        )
        lower, upper, level = map(
            self.shown, (crossing.lower, crossing.upper, sp.log(1 / self.boundary.costs[i]))
        )
        self.symbols[crossing] = root
        text = (
            "The edge {0} is the value of {1} between {2} and {3} at which the log-likelihood ratio "
            "against {4} reaches {5}."
        )
        return Prose(text, root, self.statistic, lower, upper, HYPOTHESES[i], level)

    def shown(self, expr: Basic) -> Basic:
        return self.article.presenter.value(substituted(expr, self.symbols))

    def between(self) -> Boolean:
        """Return the statistic between its two edges, which get names if they are long or have cases."""
        bounds = [self.shown(negated(rejects)) for rejects in self.boundary.rejects]
        notation, between = self.article.notation, sp.And(*bounds)
        if width(notation.latex(between)) <= PAGE and not between.has(sp.Piecewise):
            return between
        for bound in sorted(bounds, key=lambda bound: bound.lts == self.statistic):
            edge, letters = (bound.gts, "UB") if bound.lts == self.statistic else (bound.lts, "LA")
            name = notation.new(*letters, role=Role.CONSTANT)
            self.article.formulas[name] = Formula.by_cases(name, edge)
            between = substituted(between, {edge: name})
        return between

    def closing(self) -> list[Block]:
        closing, presenter = self.boundary.closing, self.article.presenter
        if closing in (None, sp.oo) or sp.count_ops(closing) > _LONGEST_CLOSING:
            return []
        cases = presenter.cases(cases_of(substituted(closing, self.symbols), presenter.facts))
        lead = Prose("Whatever the value of {0}, the test stops", self.statistic)
        if len(cases) == 2 and cases[0][0] == 0:
            lead, cases = Prose("{0} at once if {1}, and otherwise", lead, cases[0][1]), cases[1:]
        return [Prose("{0} as soon as", lead), Formula(self.article.notation.n, cases, sign="≥")]


def boundary_blocks(boundary: Boundary, article: Article) -> list[Block]:
    boundary = replace(boundary, own={})
    edges = _Edges(boundary, article)
    limits = [part for part in sp.And.make_args(boundary.domain) if part.free_symbols & set(boundary.given)]
    needs = article.presenter.condition(substituted(sp.And(*limits, boundary.provisos), edges.symbols))
    lead = Prose("In terms of {0}" + ", and for {1}" * (needs != sp.true), edges.statistic, needs)
    blocks: list[Block]
    if boundary.continuation:
        below, above = (HYPOTHESES[column.hypothesis] for column in boundary.columns)
        blocks = [
            Prose("{0}, sampling continues while", lead),
            Formula.of(None, edges.between()),
            *edges.roots,
            Prose("A value past the upper edge rejects {0}, and one past the lower edge {1}.", above, below),
        ]
    else:
        blocks = []
        for hypothesis, rejects in zip(HYPOTHESES, boundary.rejects, strict=True):
            if rejects != sp.false:
                subject = Prose("It") if blocks else Prose("{0}, the test", lead)
                blocks += [
                    Prose("{0} rejects {1} once", subject, hypothesis),
                    Formula.of(None, edges.shown(rejects)),
                ]
        blocks += edges.roots
    return [*blocks, Prose("If both are rejected at once, the larger ratio decides."), *edges.closing()]


def unsolved_blocks(article: Article) -> list[Block]:
    text = (
        "No closed form was found for the boundary on the scale of the data. Its edges, where a "
        "log-likelihood ratio reaches {0}, are left to numerical work."
    )
    return [Prose(text, sp.log(1 / article.notation.c))]


def testability_blocks(verdict: Testability, article: Article, has_constants: bool) -> list[Block]:
    c = article.notation.c
    lead = "At the given values of the constants, the" if has_constants else "The"
    if verdict.testable:
        text = (
            "are {0}-testable, so the rule is the limit of the Bayes tests as {1} (Schwarz, 1968, Theorem 2)."
        )
    else:
        state, follows = (
            ("are not", "does not") if verdict.testable is False else ("were not shown to be", "may not")
        )
        text = (
            f"{state} {{0}}-testable, so Theorem 2 of Schwarz (1968), on the Bayes tests, {follows} apply. "
            "By Theorem 1, the rule is still the limit as {1} of stopping at a posterior risk of {2}."
        )
    return [Prose(f"{lead} hypotheses {text}", _D, Prose("{0} → {1}", c, sp.S.Zero), c)]
