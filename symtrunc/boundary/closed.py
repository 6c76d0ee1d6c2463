"""Spans in closed form. The cases cut the statistic's line into cells, and on each the gap is inverted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, cmp_to_key
from itertools import groupby, pairwise

import numpy as np
import sympy as sp
from sympy import Expr
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.boundary.chart import INEQUALITIES, assumed, interior
from symtrunc.boundary.inversion import reality, solutions
from symtrunc.boundary.phrasing import first_edge, upright
from symtrunc.boundary.probes import Probes
from symtrunc.boundary.results import LEVEL, Edge, Span, Spans, joined
from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.implicit import XLogY
from symtrunc.derivation.solving import bound_on, zero_of
from symtrunc.derivation.tasks import Declined
from symtrunc.derivation.writing import stated, written
from symtrunc.symbolic.facts import Facts, at_least_zero, is_strict, slack_of


def smooth(value: Expr) -> Expr:
    """Return a gap as it is away from the ends of its range."""
    return value.replace(XLogY, lambda x, y: x * sp.log(y))


@dataclass(frozen=True)
class Cell:
    """An interval on which the gap is one formula that rises (`trend` is 1), falls (-1) or is zero.

    A cell of no length is a step of the gap, and has the value at its top.
    """

    lower: Expr
    upper: Expr
    value: Expr
    trend: int = 0
    region: Boolean = sp.true  # what else holds in it


class Solver:
    """Finds the spans of one hypothesis, or raises Declined.

    An order of the cases' ends that only the constants' values settle is added to `provisos`.
    """

    def __init__(self, probes: Probes, hypothesis: int) -> None:
        self.probes, self.hypothesis, self.chart = probes, hypothesis, probes.gauge.chart
        self.u, self.gap = self.chart.statistic, self.chart.gaps[hypothesis]
        self.provisos: list[Boolean] = []
        self.beside = Facts(assumed(self.chart.derivation), *interior(self.chart.beside), LEVEL > 0)

    def spans(self) -> Spans:
        jumps, stretches = dict(self._jumps()), self._stretches()
        # A jump on the side to which the gap rises caps that edge; any other is an edge of its own.
        outer = {side: stretches[end] for side, end in ((-1, 0), (1, -1)) if stretches[end][0] == side}
        spans = joined(
            (trend, self._edge(trend, run, jumps.pop(trend, []) if outer.get(trend) == (trend, run) else []))
            for trend, run in stretches
            if trend
        )
        alone = {side: first_edge(side, found, sp.oo, self.beside) for side, found in jumps.items()}
        below, above = [Span(None, alone.get(-1))] * (-1 in alone), [Span(alone.get(1), None)] * (1 in alone)
        return (*below, *spans, *above)

    def _stretches(self) -> list[tuple[int, list[Cell]]]:
        """Return the cells from left to right, in runs of one trend."""
        cells = [part for cell in self._cells() for part in self._monotone(cell)]
        cells[1:] = [part for left, right in pairwise(cells) for part in (*self._steps(left, right), right)]
        return [(trend, list(run)) for trend, run in groupby(cells, key=lambda cell: cell.trend)]

    @property
    def is_ordered(self) -> bool:
        """Whether the cases follow one another along the line, in the same order at all given statistics."""
        try:
            return self._cuts is not None
        except Declined:
            return False

    def _bound(self, relation: Boolean) -> tuple[int, Expr]:
        found = isinstance(relation, INEQUALITIES) and bound_on(slack_of(relation), self.u, self.chart.facts)
        if not found:
            raise Declined
        return found

    def _jumps(self) -> Iterator[tuple[int, list[Edge]]]:
        """Yield, for each side, the points beyond which the data rule the hypothesis out."""
        relations = [each for each in sp.Or.make_args(self.gap.ruled_out) if each != sp.false]
        bounds = [(*self._bound(each), is_strict(each)) for each in relations]
        for wanted in {side for side, _, _ in bounds}:
            yield wanted, [Edge(value, strict) for side, value, strict in bounds if side == wanted]

    def _order(self, first: Expr, second: Expr) -> int:
        if first == second:
            return 0
        if not (sign := self.beside.weak_sign(first - second)):
            value = (first - second).xreplace(self.chart.derivation.problem.constants)
            if not value.is_number or not value.is_comparable:
                raise Declined
            sign = 1 if value >= 0 else -1
            self.provisos.append(at_least_zero(sign * (first - second)))
            self.beside = self.beside.given(self.provisos[-1])
        return sign

    @cached_property
    def _bounds(self) -> dict[Relational, tuple[int, Expr]]:
        relations = sp.Tuple(*(condition for _, condition in self.gap.cases)).atoms(Relational)
        return {relation: self._bound(relation) for relation in sorted(relations, key=str)}

    @cached_property
    def _cuts(self) -> list[Expr]:
        return sorted(dict.fromkeys(cut for _, cut in self._bounds.values()), key=cmp_to_key(self._order))

    def _formula_at(self, position: float) -> Expr:
        """Return the gap at the cut with this index or, for an index and a half, between two cuts."""
        truths = {}
        for relation, (side, cut) in self._bounds.items():
            past = side * (position - self._cuts.index(cut))
            truths[relation] = past > 0 if is_strict(relation) else past >= 0
        return smooth(next(value for value, condition in self.gap.cases if condition.xreplace(truths)))

    def _cells(self) -> Iterator[Cell]:
        ends = [-sp.oo, *self._cuts, sp.oo]
        for value, run in groupby(range(len(ends) - 1), key=lambda index: self._formula_at(index - 0.5)):
            indices = list(run)
            cell = Cell(ends[indices[0]], ends[indices[-1] + 1], value)
            if not self.chart.facts.refutes(self._inside(cell), *self.provisos):
                yield cell

    def _steps(self, left: Cell, right: Cell) -> Iterator[Cell]:
        """Yield the step between two cells, if the gap takes one against their trend."""
        if trend := {(0, -1): 1, (-1, -1): 1, (1, 0): -1, (1, 1): -1}.get((left.trend, right.trend)):
            cut, top = right.lower, right if trend > 0 else left
            (rises,) = self._probes(top).at((right.value - left.value).xreplace({self.u: cut}))
            if (trend * rises > 1e-6).any():
                yield Cell(cut, cut, top.value, trend)

    def _inside(self, cell: Cell) -> Boolean:
        slacks = [self.u - cell.lower, cell.upper - self.u]
        return sp.And(cell.region, *(at_least_zero(slack, True) for slack in slacks if not slack.has(sp.oo)))

    def _facts(self, cell: Cell) -> Facts:
        return self.chart.facts.given(self._inside(cell), LEVEL > 0, *self.provisos)

    def _probes(self, cell: Cell) -> Probes:
        probes = self.probes.where(sp.And(self._inside(cell), *self.provisos))
        gap = probes.gaps[self.hypothesis]
        return probes.only((gap > 1e-6) & (gap < np.inf))

    def _monotone(self, cell: Cell) -> list[Cell]:
        """Find the trend of a cell, which is split if the gap turns in it."""
        if cell.value == 0:
            return [cell]
        cells = [cell]
        if len(self._probes(cell).trends(self.hypothesis)) == 2:
            facts = self._facts(cell)
            turn = zero_of(tidy(cell.value.diff(self.u), facts), self.u, facts)
            if turn is None:
                raise Declined
            cells = [replace(cell, upper=turn.value), replace(cell, lower=turn.value)]
        trends = [self._probes(each).trends(self.hypothesis) for each in cells]
        if any(len(found) != 1 for found in trends):
            raise Declined
        return [replace(each, trend=found.pop()) for each, found in zip(cells, trends, strict=True)]

    def _inverse(self, cell: Cell) -> Expr:
        """Return the solution of gap = LEVEL that leads back to each probe in the cell."""
        probes, facts = self._probes(cell), self._facts(cell)
        for form in dict.fromkeys((cell.value, tidy(cell.value, facts))):
            for found in solutions(form, LEVEL, self.u, facts):
                if not is_undefined(found):
                    back = probes.at(found, level=probes.gaps[self.hypothesis])[0]
                    if np.mean(abs(back - probes.statistic) <= 1e4 * probes.rounding) > 0.9:
                        return found
        raise Declined

    def _exists(self, inverse: Expr, cell: Cell) -> Boolean:
        """Return the condition on the level under which the inverse is real."""
        probes, facts = self._probes(cell), self.beside
        for part, condition in reality(inverse, LEVEL):
            if condition is None:
                sign = np.sign(np.median(probes.at(part, level=probes.gaps[self.hypothesis])))
                condition = at_least_zero(int(sign) * part, True)
            condition = at_least_zero(facts.reduced(slack_of(condition)), is_strict(condition))
            facts = facts if facts.implies(condition) else facts.given(condition)
        return sp.And(*map(self._on_level, facts.conditions[len(self.beside.conditions) :]))

    def _edge(self, trend: int, cells: Sequence[Cell], jumps: list[Edge]) -> Edge:
        """Return where the gap reaches the level, on cells along which it keeps one trend."""
        if (step := cells[0]).lower == step.upper:
            if step.lower not in self._cuts:
                raise Declined
            return Edge(step.lower, self._formula_at(self._cuts.index(step.lower)) != step.value)
        cells = cells[::trend]
        foot = cells[0].lower if trend > 0 else cells[0].upper
        cases = []
        for cell in cells:
            inverse = self._inverse(cell)
            if cell is cells[-1]:
                condition = self._exists(inverse, cell)
            else:
                top = cell.value.xreplace({self.u: cell.upper if trend > 0 else cell.lower})
                condition = sp.Le(LEVEL, self._written(top), evaluate=False)
            cases.append(([Edge(inverse)], condition))
        cases.append(([], sp.true))
        values = [(first_edge(trend, jumps + found, foot, self.beside).value, test) for found, test in cases]
        return Edge(sp.Piecewise(*values), any(jump.strict for jump in jumps))

    def _on_level(self, condition: Boolean) -> Boolean:
        """Solve a condition for the level, if that can be done."""
        if bound := bound_on(slack_of(condition), LEVEL, self.beside):
            relation = sp.Gt if is_strict(condition) else sp.Ge
            solved = relation(*(LEVEL, self._written(bound[1]))[:: bound[0]], evaluate=False)
            return solved if bound[0] > 0 else solved.reversed
        return stated(condition, frozenset(self.chart.derivation.problem.symbolic_constants))

    def _written(self, value: Expr) -> Expr:
        return upright(written(tidy(value, self.beside), self.beside, self.beside), self.beside)
