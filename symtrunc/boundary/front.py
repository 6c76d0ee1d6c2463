"""The solved boundary: its formulas, and the numbers, tables and files made from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.boundary import closing
from symtrunc.boundary.chart import Chart
from symtrunc.boundary.costs import at_cost, names_in, read_costs, substituted
from symtrunc.boundary.limiting import Limit, own_symbols
from symtrunc.boundary.numeric import Column, columns_of, edge_function
from symtrunc.boundary.results import Edge, Span, Spans
from symtrunc.boundary.solve import Solution, solve
from symtrunc.derivation.centring import centre
from symtrunc.derivation.implicit import Crossing
from symtrunc.derivation.results import Derivation, Method
from symtrunc.derivation.writing import stated
from symtrunc.errors import ArgumentError
from symtrunc.model.displayed import Displayed
from symtrunc.sequential.pointwise import Pointwise
from symtrunc.sequential.precision import Precision
lazy from symtrunc.boundary.export import export
lazy from symtrunc.boundary.table import Table, table_of
lazy from symtrunc.boundary.verify import verify
lazy from symtrunc.verification.report import Report

if TYPE_CHECKING:
    from symtrunc.shape import Shape


@dataclass(frozen=True, repr=False)
class Boundary(Displayed):
    """Where a test stops, solved for `statistic`, given n and the statistics in `given`.

    Numeric methods take each given statistic by its name, and `c` in place of the boundary's own cost.
    """

    derivation: Derivation
    solution: Solution
    costs: tuple[Expr, Expr]
    own: dict[Expr, Expr]  # the user's symbol for each of the derivation's

    @classmethod
    def of(
        cls,
        shape: Shape,
        c: Any = None,
        statistic: str | Expr | None = None,
        given: Iterable[str | Expr] | None = None,
        roots: bool = True,
    ) -> Boundary:
        """Solve log_lr_i = log(1/c), where c is a number, a symbol or a pair of them.

        `statistic` replaces the estimate of the quantity under test, and `given` lists statistics to hold
        fixed. Without `roots`, a boundary that has no closed form is refused.
        """
        costs = read_costs(c, names_in(shape.derivation))
        solution = solve(centre(shape.derivation), statistic, given, roots)
        return cls(shape.derivation, solution, costs, own_symbols(shape.problem))

    @property
    def chart(self) -> Chart:
        return self.solution.gauge.chart

    @property
    def n(self) -> Symbol:
        return self.derivation.statistics.n

    @property
    def statistic(self) -> Symbol:
        return self.chart.statistic

    @property
    def given(self) -> tuple[Symbol, ...]:
        return self.chart.given

    @cached_property
    def definitions(self) -> dict[Symbol, Expr]:
        """The statistics that are not the derivation's own, in s, m and the spreads."""
        new = (each for each in self.chart.coordinates if each not in self.derivation.statistics.s)
        found = {symbol: self.chart.definitions[symbol] for symbol in new}
        return {symbol: self._public(value) for symbol, value in found.items() if symbol != value}

    @property
    def method(self) -> Method:
        edges = (edge for spans in self.solution.spans for span in spans for _, edge in span.edges)
        if not any(edge.value.has(Crossing) for edge in edges):
            return "closed-form"
        return "numeric" if self.derivation.method == "numeric" else "implicit"

    @cached_property
    def spans(self) -> tuple[Spans, ...]:
        """For each hypothesis, the intervals of the statistic in which it is rejected."""

        def public(edge: Edge | None, cost: Expr) -> Edge | None:
            return edge and replace(edge, value=self._public(at_cost(edge.value, cost, self.n)))

        return tuple(
            tuple(Span(public(span.lower, cost), public(span.upper, cost)) for span in spans)
            for spans, cost in zip(self.solution.spans, self.costs, strict=True)
        )

    @cached_property
    def rejects(self) -> tuple[Boolean, ...]:
        """For each hypothesis, the condition under which its log_lr has reached log(1/c)."""
        return tuple(sp.Or(*(span.condition(self.statistic) for span in spans)) for spans in self.spans)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """What each of `edges`, and each result of a call, is an edge of."""
        return columns_of(self.solution.spans)

    @cached_property
    def edges(self) -> tuple[Expr, ...]:
        spans = (self.spans[column.hypothesis][column.span] for column in self.columns)
        return tuple(
            dict(span.edges)[each.side].value for span, each in zip(spans, self.columns, strict=True)
        )

    @property
    def continuation(self) -> tuple[Expr, ...] | None:
        """(lower, upper), if the test goes on while the statistic is between two edges."""
        is_plain = [column.side for column in self.columns] == [-1, 1] and all(self.spans)
        return self.edges if is_plain else None

    @property
    def domain(self) -> Boolean:
        """Where the statistics can lie with a bounded likelihood. The formulas hold there."""
        return self._public(stated(self.chart.domain, frozenset(self.derivation.problem.symbolic_constants)))

    @property
    def provisos(self) -> Boolean:
        """What the formulas need of the constants, beyond `assume`."""
        return self._public(sp.And(self.derivation.provisos, stated(self.solution.provisos, frozenset())))

    @cached_property
    def closing(self) -> Expr | None:
        """The n from which the test stops whatever the statistic, if that has a formula at equal costs."""
        first, second = self.costs
        found = closing.closing_n(self.solution, sp.log(1 / first)) if first == second else None
        return None if found is None else self._public(found)

    @cached_property
    def limit(self) -> Limit:
        """The limiting region in (n, S, M), Λ, and the n at which a ray stops."""
        return Limit(self.derivation, self.own)

    def __call__(self, n: Any, /, c: Any = None, **given: Any) -> tuple[Any, ...]:
        """Return the edges as numbers, or as arrays of the broadcast shape.

        An infinite edge is one that the statistic cannot reach, or is always past. NaN is for given
        statistics outside `domain`, and for a root that was not found.
        """
        return self._function([n, *self.values(given).values(), *self.numeric_costs(c)], None)

    def rejected(self, n: Any, value: Any, /, c: Any = None, **given: Any) -> tuple[Any, Any]:
        """Say, for each hypothesis, whether this value of the statistic is past its edges."""
        edges = self(n, c, **given)
        if np.isnan(edges).any() or np.isnan(value).any():
            raise ArgumentError(
                f"Some value is NaN or has no edges. The boundary needs {sp.And(self.n > 0, self.domain)}."
            )
        inside: dict[tuple[int, int], Any] = {}
        for column, edge in zip(self.columns, edges, strict=True):
            past = (np.greater if column.strict else np.greater_equal)(
                column.side * np.asarray(value), column.side * edge
            )
            inside[column[:2]] = inside.get(column[:2], True) & past
        nowhere = np.zeros_like(next(iter(inside.values())))
        first, second = (
            np.any([nowhere, *(x for key, x in inside.items() if key[0] == i)], axis=0) for i in (0, 1)
        )
        return first, second

    def largest_n(self, c: Any = None, **given: float) -> float:
        """Return the n, not rounded up, by which the test has stopped: inf if the region does not close.

        This is a search. One given statistic may be left out, and the greatest over it is then found too.
        """
        thresholds = Precision().thresholds(self.numeric_costs(c))
        missing = [symbol for symbol in self.given if symbol.name not in given]
        place = self.values(given | {symbol.name: np.nan for symbol in missing[:1]})
        if any(np.ndim(value) for value in place.values()):
            raise ArgumentError("largest_n takes one number for each given statistic, not an array.")
        if missing:
            return closing.slowest_over(self.solution.gauge, missing[0], place, thresholds)
        return closing.slowest(self.solution.gauge, place, thresholds)

    def table(self, n: Iterable[int] | None = None, /, c: Any = None, **given: float) -> Table:
        """Return the edges over n: by default, up to where the region closes."""
        return table_of(self, n, c, given)

    def export(self, language: str, name: str = "rule") -> str:
        """Return the test's source file in that language, with one more function: `boundary`."""
        return export(self, language, name)

    def verify(self, dps: int = 15) -> Report:
        """Check the edges against likelihoods that mpmath finds from the declaration alone."""
        return verify(self, dps)

    def latex(self) -> str:
        return self._repr_latex_()

    def __repr__(self) -> str:
        given = ", ".join(map(str, (self.n, *self.given)))
        return f"<Boundary: {self.method}, for {self.statistic} given {given}>"

    def values(self, given: Mapping[str, Any]) -> dict[Symbol, Any]:
        """Return the given statistics' values, by symbol and in order."""
        self.derivation.problem.require_values()
        if set(given) != {symbol.name for symbol in self.given}:
            wanted = [
                f"{each} = {self.definitions[each]}" if each in self.definitions else each.name
                for each in self.given
            ]
            raise ArgumentError(
                f"The boundary of {self.statistic} takes {'a value for ' * bool(wanted)}"
                f"{' and '.join(wanted) or 'no other statistic'}, but got {', '.join(given) or 'none'}."
            )
        return {symbol: given[symbol.name] for symbol in self.given}

    def numeric_costs(self, c: Any = None) -> tuple[float, float]:
        first, second = self.costs if c is None else read_costs(c, names_in(self.derivation))
        if not (first.is_number and second.is_number):
            raise ArgumentError("The cost is a symbol. Give it a value, as in c=0.001.")
        return float(first), float(second)

    def _public(self, expr: Basic) -> Any:
        return substituted(expr, self.own)

    @cached_property
    def _function(self) -> Pointwise:
        return Pointwise(edge_function(self.solution.gauge, self.solution.spans), Precision())
