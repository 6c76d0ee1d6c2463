"""A derivation's expressions, with values in place of the constants and routines in place of the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Peak
from symtrunc.derivation.results import Derivation, Supremum
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.lower import Lowering
from symtrunc.kernel.work import iterates, usually_iterates

Cases = tuple[tuple[Any, Boolean], ...]


def _map(change: Callable[[Basic], Any], tree: Any) -> Any:
    return tuple(_map(change, part) for part in tree) if isinstance(tree, tuple) else change(tree)


@dataclass(frozen=True)
class Binder:
    values: Mapping[Symbol, Expr]
    lowering: Lowering

    def bind(self, expression: Basic) -> Any:
        """Put in the constants' values."""
        if isinstance(expression, sp.And | sp.Or):
            return expression.func(*map(self.bind, expression.args))
        try:
            return sp.sympify(expression).xreplace(self.values)
        except TypeError:  # a comparison with 1/0, in a case that these constants never reach
            return sp.nan if isinstance(expression, Expr) else sp.false

    def cases(self, cases: Sequence[tuple[Any, Boolean]]) -> Cases:
        """Bind (item, condition) pairs, and drop those that the constants rule out."""
        kept = []
        for item, condition in cases:
            if (bound := self.bind(condition)) is not sp.false:
                kept.append((_map(self.bind, item), bound))
            if bound is sp.true:
                break
        return tuple(kept)

    def with_routines[Tree](self, tree: Tree) -> Tree:
        """Lower all the expressions in nested tuples at once, so that they share their calls."""
        found: dict[Basic, None] = {}
        _map(found.setdefault, tree)
        replaced = dict(zip(found, self.lowering.with_routines(list(found)), strict=True))
        lowered: Tree = _map(replaced.__getitem__, tree)
        return lowered


@dataclass(frozen=True)
class Gaps:
    """All that log_lr needs. `peaks` holds, for each sup, cases that are infinite where a solver says so."""

    feasible: tuple[Boolean, ...]
    unbounded: Boolean
    gaps: tuple[Cases, ...]
    peaks: tuple[Cases, ...]

    @cached_property
    def iterate(self) -> bool:
        """Whether the gaps call a routine that loops."""
        return any(iterates(call.function) for call in sp.Tuple(*self.gaps).atoms(Invoke))

    @cached_property
    def usually_iterate(self) -> bool:
        """Whether one loops even where a close guess serves."""
        return any(usually_iterates(call.function) for call in sp.Tuple(*self.gaps).atoms(Invoke))


def gaps_of(derivation: Derivation, binder: Binder) -> Gaps:
    parts = (
        tuple(binder.bind(sup.feasible) for sup in derivation.sups),
        binder.bind(derivation.unbounded),
        tuple(map(binder.cases, derivation.gaps)),
        tuple(binder.cases(_peaks(sup)) for sup in derivation.sups),
    )
    return Gaps(*binder.with_routines(parts))


def _peaks(sup: Supremum) -> Cases:
    if not any(case.value.has(Peak) for case in sup.cases):
        return ((sp.S.Zero, sp.true),)
    return tuple((_peak_in(case.value), case.condition) for case in sup.cases)


def _peak_in(value: Expr) -> Expr:
    return sp.Add(*(term for term in sp.Add.make_args(value) if term.has(Peak)))
