"""The asymptotic shape itself: Theorem 1 of the paper and its corollary."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.boundary.costs import names_in, read_costs, substituted
from symtrunc.derivation.formulas import plain
from symtrunc.derivation.results import Derivation
from symtrunc.model.problem import Problem
from symtrunc.symbolic.facts import negated

if TYPE_CHECKING:
    from symtrunc.shape import Shape


def own_symbols(problem: Problem) -> dict[Expr, Expr]:
    """Return the user's own symbol for each real one of a derivation."""
    return {Symbol(each.name, real=True): each for each in problem.symbolic_constants}


@dataclass(frozen=True, repr=False)
class Limit:
    """What the Bayes stopping region tends to, once it is shrunk by log(1/c)."""

    derivation: Derivation
    own: dict[Expr, Expr]

    @cached_property
    def arguments(self) -> tuple[Symbol, tuple[Symbol, ...], tuple[Symbol, ...]]:
        """(n, S, M), where S = n·s and M = n·m."""
        statistics, names = self.derivation.statistics, names_in(self.derivation)
        return statistics.n, names.numbered("S", len(statistics.s)), names.numbered("M", len(statistics.m))

    @cached_property
    def Lambda(self) -> Expr:
        """The two-sided likelihood ratio, exp(max(log_lr_0, log_lr_1)), in n, S and M."""
        n = self.derivation.statistics.n
        larger = sp.Max(*(self._gap(i, lambda gap: n * gap) for i in (0, 1)), evaluate=False)
        return self._in_totals(self._guarded(sp.exp(larger, evaluate=False), ruled_out=sp.oo))

    @cached_property
    def region(self) -> Boolean:
        """The limiting stopping region, Λ ≥ e, in n, S and M."""
        derivation, stops = self.derivation, []
        for cases in derivation.gaps:
            for index, (gap, condition) in enumerate(cases):
                if gap != 0:
                    reached = sp.Ge(derivation.statistics.n * gap, 1, evaluate=False)
                    stops.append(
                        sp.And(*(negated(earlier) for _, earlier in cases[:index]), condition, reached)
                    )
        bounded = sp.And(negated(derivation.unbounded), sp.Or(*stops))
        return self._in_totals(sp.And(self._possible, sp.Or(self._ruled_out, bounded)))

    def stopping_n(self, c: Any = None) -> Expr:
        """Return the n, not rounded up, at which the test stops on the ray through s and m; oo if never."""
        costs = read_costs(c, names_in(self.derivation))
        first, second = (
            self._gap(i, lambda gap, i=i: sp.oo if gap == 0 else sp.log(1 / costs[i]) / gap)  # type: ignore[misc]
            for i in (0, 1)
        )
        return self._plain(self._guarded(sp.Min(first, second, evaluate=False), ruled_out=sp.S.Zero))

    def __repr__(self) -> str:
        return f"<Limit: {self.region}>"

    @property
    def _possible(self) -> Boolean:
        return sp.And(self.derivation.provisos, self.derivation.sups[0].feasible)

    @property
    def _ruled_out(self) -> Boolean:
        return sp.Or(*(negated(sup.feasible) for sup in self.derivation.sups[1:]))

    def _gap(self, hypothesis: int, change: Callable[[Expr], Expr]) -> Expr:
        return sp.Piecewise(
            *((change(gap), condition) for gap, condition in self.derivation.gaps[hypothesis])
        )

    def _guarded(self, value: Expr, ruled_out: Expr) -> Expr:
        cases = (
            (sp.nan, negated(self._possible)),
            (ruled_out, self._ruled_out),
            (sp.nan, self.derivation.unbounded),
        )
        return sp.Piecewise(*(case for case in cases if case[1] != sp.false), (value, True), evaluate=False)

    def _plain(self, expr: Basic) -> Basic:
        return substituted(plain(expr, self.derivation), self.own)

    def _in_totals(self, expr: Basic) -> Basic:
        statistics, (n, S, M) = self.derivation.statistics, self.arguments
        means = dict(zip((*statistics.s, *statistics.m), (total / n for total in (*S, *M)), strict=True))
        return substituted(self._plain(expr), means)


def limit(shape: Shape) -> Limit:
    """Return the limiting region of a derived test, with Λ and the n at which a ray stops."""
    return Limit(shape.derivation, own_symbols(shape.problem))
