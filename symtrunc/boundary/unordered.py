"""A closed form for a gap that keeps one trend, but whose cases turn on the given statistics.

Each case has its own inverse, and the edge is the inverse that lies in its own case.
"""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.boundary.closed import Cell, Solver, smooth
from symtrunc.boundary.phrasing import first_edge
from symtrunc.boundary.results import Edge
from symtrunc.derivation.cases import shortened
from symtrunc.derivation.tasks import Declined
from symtrunc.symbolic.facts import negated

_MOST_CASES = 5


class UnorderedSolver(Solver):
    def _stretches(self) -> list[tuple[int, list[Cell]]]:
        trends = self.probes.trends(self.hypothesis)
        if len(trends) != 1 or len(self.gap.cases) > _MOST_CASES:
            raise Declined
        (trend,), cells, left = trends, [], sp.true
        for value, condition in self.gap.cases:
            if value != 0:
                cells.append(Cell(-sp.oo, sp.oo, smooth(value), trend, sp.And(left, condition)))
            elif not all(relation.has(self.u) for relation in condition.atoms(Relational)):
                raise Declined  # the gap may be zero all along the line
            left = sp.And(left, negated(condition))
        return [(trend, cells)]

    def _edge(self, trend: int, cells: Sequence[Cell], jumps: list[Edge]) -> Edge:
        foot, facts, cases = sp.oo, self.beside, []
        with suppress(Declined):
            foot = self._bound(self.gap.cases[0][1])[1]
        conditions = (condition for value, condition in self.gap.cases if value != 0)
        for cell, condition in zip(cells, conditions, strict=True):
            inverse = self._inverse(cell)
            # With the earlier cases passed over, one that asks nothing of the statistic needs no more.
            if condition.has(self.u):
                condition = sp.And(self._exists(inverse, cell), self.chart.at(cell.region, inverse))
            condition = shortened(condition, facts)
            facts = facts.given(negated(condition))
            edge = first_edge(trend, [*jumps, Edge(inverse)], foot, self.beside)
            cases.append((edge.value, self._stated(condition)))
        return Edge(sp.Piecewise(*cases, (trend * sp.oo, True)), any(jump.strict for jump in jumps))

    def _stated(self, condition: Boolean) -> Boolean:
        if isinstance(condition, sp.And | sp.Or):
            return condition.func(*map(self._stated, condition.args))
        return self._on_level(condition) if condition.is_Relational else condition
