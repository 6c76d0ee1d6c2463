"""The derived results as values in a graph, with the rules for edges and rounding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.kernel import nodes
from symtrunc.kernel.formulas import Cases, Gaps
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.status import Status
from symtrunc.kernel.tolerance import Tolerance
from symtrunc.kernel.translate import Translator
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Evaluation:
    """The results at one sample, whose statistics are the translator's inputs.

    `valid` says that they are those of some sample, and `facts` hold if so. `support` is the tolerance of the
    constraints that the data put on the parameters, and `degeneracy` that of an unbounded likelihood.
    """

    translator: Translator
    value: Callable[[Expr, Facts], Value]
    formulas: Gaps
    n: Value
    valid: Value
    facts: Facts
    support: Tolerance
    degeneracy: Tolerance

    @property
    def graph(self) -> Graph:
        return self.translator.graph

    def feasible(self, index: int) -> Value:
        return self.translator.condition(self.support.relax(self.formulas.feasible[index]), self.facts)

    def first(self, index: int, cases: Cases, value: Callable[[Any, Facts], Value]) -> Value:
        """Return the value of the first case that holds, where the sup of this index is feasible."""
        constraints = self.formulas.feasible
        relaxed = [(item, self.support.relax(condition, constraints)) for item, condition in cases]
        facts = self.facts.given(constraints[0], constraints[index])
        return self.translator.cases(relaxed, facts, value)

    @cached_property
    def degenerate(self) -> Value:
        return self.translator.condition(self.degeneracy.relax(self.formulas.unbounded), self.facts)

    def log_lr(self) -> Value:
        graph = self.graph
        nothing = graph.join(graph.nan, graph.nan)
        usable = graph.every([self.valid, self.feasible(0)])
        bounded = graph.apply("not", graph.some([self.degenerate, self._peak_is(0, graph.inf)]))
        unbounded = graph.join(*(graph.choose(self._is_allowed(i), graph.nan, graph.inf) for i in (1, 2)))
        pair = graph.choose(bounded, self._bounded_pair(), unbounded)
        return graph.choose(usable, graph.choose(self._is_empty(0), nothing, pair), nothing)

    def ordinary_log_lr(self) -> Value:
        """Return whether the overall sup is plainly finite, and then the log_lr that this would give."""
        return self.graph.join(self._is_ordinary(), *self.graph.split(self._bounded_pair()))

    def is_below(self, thresholds: Sequence[Value]) -> Value:
        """Return a cheap condition that holds only where each log_lr is a number below its threshold."""
        graph, checks = self.graph, [self._is_ordinary()]
        for index, threshold in enumerate(thresholds, start=1):
            gap = self.first(index, self.formulas.gaps[index - 1], self.translator.upper_bound)
            checks += [self._is_allowed(index), graph.apply("<", graph.apply("*", self.n, gap), threshold)]
        return reduce(partial(graph.apply, "and"), checks)

    def fault(self) -> Value:
        """Return the Status that explains a NaN in log_lr."""
        graph = self.graph
        reasons = [
            (graph.apply("isnan", self.n), Status.INVALID),
            (graph.apply("==", self.n, graph.zero), Status.CONTINUE),
            (graph.apply("not", self.feasible(0)), Status.IMPOSSIBLE),
            (self.degenerate, Status.CONTINUE),
            (self._is_empty(0), Status.IMPOSSIBLE),
            (self._peak_is(0, graph.inf), Status.CONTINUE),
        ]
        codes = [(condition, graph.leaf(nodes.integer(status))) for condition, status in reasons]
        return graph.first(codes, graph.leaf(nodes.integer(Status.FAILED)))

    def sup(self, index: int, cases: Cases, unbounded: Boolean) -> Value:
        graph = self.graph
        infinite = self.translator.condition(self.degeneracy.relax(unbounded), self.facts)
        value = graph.choose(infinite, graph.inf, self.first(index, cases, self.value))
        return graph.choose(
            self.valid, graph.choose(self.feasible(index), value, graph.apply("neg", graph.inf)), graph.nan
        )

    def maximiser(self, index: int, cases: Cases) -> tuple[Value, ...]:
        graph = self.graph
        point = self.first(
            index, cases, lambda point, facts: graph.join(*(self.value(x, facts) for x in point))
        )
        nothing = graph.join(*[graph.nan] * len(point.types))
        return graph.split(graph.choose(graph.every([self.valid, self.feasible(index)]), point, nothing))

    def _bounded_pair(self) -> Value:
        graph, pair, known = self.graph, [], frozenset([self.n])
        known |= graph.positive_unless(self.degenerate, known)
        for index, gaps in enumerate(self.formulas.gaps, start=1):
            total = gap = graph.named(f"gap{index - 1}", self.first(index, gaps, self.value))
            if gap is not graph.zero:
                below = graph.apply("<=", gap, graph.zero)
                clamped = gap if graph.is_never_negative(gap, known) else graph.choose(below, graph.zero, gap)
                if self.formulas.iterate:  # a solver has failed if only a part is unbounded
                    failed = graph.apply("==", gap, graph.apply("neg", graph.inf))
                    clamped = graph.choose(failed, graph.nan, clamped)
                total = graph.apply("*", self.n, clamped)
            pair.append(
                graph.named(f"log_lr{index - 1}", graph.choose(self.feasible(index), total, graph.inf))
            )
        return graph.join(*pair)

    def _is_ordinary(self) -> Value:
        graph = self.graph
        feasible = self.translator.condition(self.formulas.feasible[0], self.facts)
        troubles = self.degenerate, self._peak_is(0, graph.inf), self._is_empty(0)
        return graph.every([self.valid, feasible, graph.apply("not", graph.some(troubles))])

    def _is_allowed(self, index: int) -> Value:
        return self.graph.every([self.feasible(index), self.graph.apply("not", self._is_empty(index))])

    def _is_empty(self, index: int) -> Value:
        return self._peak_is(index, self.graph.apply("neg", self.graph.inf))

    def _peak_is(self, index: int, infinity: Value) -> Value:
        peak = self.first(index, self.formulas.peaks[index], self.translator.value)
        return self.graph.false if peak is self.graph.zero else self.graph.apply("==", peak, infinity)


def holds(translator: Translator, tolerance: Tolerance, condition: Boolean) -> Value:
    return translator.condition(tolerance.relax(condition), Facts())
