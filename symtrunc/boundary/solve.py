"""From a derivation to the spans of both hypotheses, in the best chart that has them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from symtrunc.boundary.chart import Chart
from symtrunc.boundary.choice import Choice
from symtrunc.boundary.closed import Solver
from symtrunc.boundary.probes import Gauge, Probes
from symtrunc.boundary.results import LEVEL, Edge, Span, Spans
from symtrunc.boundary.roots import root_spans
from symtrunc.boundary.unordered import UnorderedSolver
from symtrunc.derivation.results import Derivation
from symtrunc.derivation.tasks import Declined
from symtrunc.errors import ArgumentError, UnavailableError
from symtrunc.symbolic.factoring import size


@dataclass(frozen=True)
class Solution:
    """`gauge` has the constants' own values baked in, and `probes` vary them.

    `provisos` adds to the derivation's.
    """

    gauge: Gauge
    spans: tuple[Spans, ...]
    provisos: Boolean
    probes: Callable[[], Probes]


def solve(
    derivation: Derivation,
    statistic: object = None,
    given: Iterable[object] | None = None,
    roots: bool = True,
) -> Solution:
    """Take the first statistic that can be solved for; for it, prefer a chart in which all is closed form."""
    tried = []
    for charts in Choice(derivation).charts(statistic, given):
        attempts = [_Attempt(chart) for chart in charts]
        for attempt in sorted(attempts, key=lambda each: _length(each.chart)):
            if found := attempt.solution(roots=False):
                return found
        for attempt in attempts if roots else ():
            if found := attempt.solution(roots=True):
                return found
        tried.append(str(charts[0].definitions[charts[0].statistic]))
        if not roots:
            raise UnavailableError(f"The boundary has no closed form in {tried[0]}: it needs a root.")
    if not tried:
        raise not_a_chart(statistic, given)
    raise UnavailableError(
        f"The boundary cannot be solved for {' or '.join(tried)}: log_lr does not rise and fall along "
        "it in one pattern for all values of the other statistics. Choose another statistic, or others to be "
        "given. The plot and the limiting region need no solving."
    )


def _length(chart: Chart) -> tuple[int, int]:
    """Rank first the chart in which the given statistics least confine the statistic."""
    ties = sum(part.has(*chart.given) for part in sp.And.make_args(chart.domain) if part.has(chart.statistic))
    return ties, sum(size(value) for gap in chart.gaps for value, _ in gap.cases)


def not_a_chart(statistic: object, given: object) -> ArgumentError:
    return ArgumentError(
        f"The sufficient statistics cannot be recovered from {statistic or 'the estimate'} and "
        f"{given or 'the others'}. Choose statistics that are monotone and independent of one another."
    )


class _Attempt:
    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.gauge = Gauge(chart, chart.derivation.problem.constants)
        self.probes = cache(lambda: Probes.of(self.gauge))
        # A formula is published with its constants as symbols, so it is checked at other values too.
        self.general_probes = cache(lambda: Probes.of(Gauge(chart, {})))
        self.closed = cache(self._closed)

    def solution(self, roots: bool) -> Solution | None:
        if not roots and not all(gap.is_short for gap in self.chart.gaps):
            return None
        spans, provisos = [], []
        for hypothesis in (0, 1):
            if closed := self.closed(hypothesis):
                spans.append(tuple(map(self._rounded, closed[0])))
                provisos.append(closed[1])
            elif not roots:
                return None
            else:
                try:
                    spans.append(root_spans(self.probes(), hypothesis))
                except Declined:
                    return None
        return Solution(self.gauge, tuple(spans), sp.And(*provisos), self.general_probes)

    def _closed(self, hypothesis: int) -> tuple[Spans, Boolean] | None:
        if self.chart.gaps[hypothesis].is_short:
            with suppress(Declined):
                solver = Solver(self.general_probes(), hypothesis)
                solver = solver if solver.is_ordered else UnorderedSolver(solver.probes, hypothesis)
                spans, provisos = solver.spans(), sp.And(*solver.provisos)
                if agrees(spans, self.general_probes().where(provisos), hypothesis):
                    return spans, provisos
        return None

    def _rounded(self, span: Span) -> Span:
        """End a span of a whole-number statistic at the last whole numbers that are in it."""
        if self.chart.statistic not in self.chart.whole:
            return span
        ends = {side: Edge(side * _least_whole(side * edge.value, edge.strict)) for side, edge in span.edges}
        return Span(ends.get(1), ends.get(-1))


def _least_whole(bound: sp.Expr, strict: bool) -> sp.Expr:
    if strict:
        return sp.floor(bound) + 1
    return -sp.floor(-bound) if bound.as_coeff_Add()[1].could_extract_minus_sign() else sp.ceiling(bound)


def agrees(spans: Spans, probes: Probes, hypothesis: int) -> bool:
    """Say whether the spans hold just the probes whose gap reaches the level, for levels near it and far."""
    gap, u = probes.gaps[hypothesis], probes.statistic
    if not spans:
        return not gap.any()
    ends = [
        edge.value if edge else side * sp.oo
        for span in spans
        for side, edge in ((-1, span.lower), (1, span.upper))
    ]
    own = np.where((gap > 1e-4) & (gap < np.inf), gap, 1e-3)
    far = np.resize(np.geomspace(1e-4, 30, 7), len(gap))
    levels = np.array([own * (1 - 1e-6), own * (1 + 1e-6), far])
    found = probes.gauge.function(*ends)({**probes.columns, LEVEL: levels})
    lower, upper, rounding = found[::2], found[1::2], probes.rounding
    within = ((lower + rounding < u) & (u < upper - rounding)).any(axis=0)
    beyond = ((u < lower - rounding) | (upper + rounding < u)).all(axis=0)
    return bool(len(gap)) and not (np.isnan(found).any() or np.where(gap >= levels, beyond, within).any())
