"""The edges as one kernel function of n, the given statistics and the two costs."""

from collections.abc import Sequence
from math import inf, isnan, nan
from typing import NamedTuple

import sympy as sp
from sympy import Dummy

from symtrunc.boundary.chart import assumed
from symtrunc.boundary.lowering import lowered
from symtrunc.boundary.probes import Gauge
from symtrunc.boundary.results import LEVEL, Spans
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import routine


class Column(NamedTuple):
    """One edge of the boundary. `span` counts the intervals in which this hypothesis is rejected."""

    hypothesis: int
    span: int
    side: int  # 1 if the hypothesis is rejected above the edge, and -1 if below
    strict: bool

    @property
    def relation(self) -> str:
        return (">" if self.side > 0 else "<") + ("" if self.strict else "=")


def columns_of(spans: Sequence[Spans]) -> tuple[Column, ...]:
    """List the edges: the lower first if each hypothesis has only one, and else those of H0 first."""
    found = [
        Column(hypothesis, index, side, edge.strict)
        for hypothesis in (0, 1)
        for index, span in enumerate(spans[hypothesis])
        for side, edge in span.edges
    ]
    is_plain = [column.hypothesis for column in found] == [0, 1]
    return tuple(sorted(found, key=lambda column: column.side) if is_plain else found)


@routine
def confine(lower: float, upper: float, least: float, greatest: float) -> tuple[float, float]:
    """An interval within a range: (inf, -inf) if empty, and open where it passes the range."""
    if isnan(lower) or isnan(upper) or not least <= greatest:
        return nan, nan
    if lower > upper or lower > greatest or upper < least or lower == inf or upper == -inf:
        return inf, -inf
    return (-inf if lower < least else lower), (inf if upper > greatest else upper)


def edge_function(gauge: Gauge, spans: Sequence[Spans]) -> Function:
    chart, kernel = gauge.chart, gauge.kernel
    n, costs = chart.derivation.statistics.n, (Dummy("c0", real=True), Dummy("c1", real=True))
    checks = [sp.And(cost > 0, cost < 1) for cost in costs]
    finite = [abs(each) <= sp.Float(1e300) for each in (n, *chart.given)]  # SymPy takes x < oo for granted
    valid = sp.And(assumed(chart.derivation), *chart.beside, *checks, *finite, n > 0)
    calls = {}
    for hypothesis, cost in enumerate(costs):
        for index, span in enumerate(spans[hypothesis]):
            ends = [span.lower.value if span.lower else -sp.oo, span.upper.value if span.upper else sp.oo]
            confined = [Invoke(confine.function(), [*ends, *chart.ends], k) for k in (0, 1)]
            function = lowered(kernel, f"span{hypothesis}", [LEVEL, *chart.given], confined)
            calls[hypothesis, index] = function, [-sp.log(cost) / n, *chart.given, *kernel.constants]
    results = [
        sp.Piecewise((Invoke(*calls[each[:2]], int(each.side < 0)), valid), (sp.nan, True), evaluate=False)
        for each in columns_of(spans)
    ]
    return kernel.function("boundary", [n, *chart.given, *costs], results)
