"""A published formula, evaluated as it is written, with a record of which of its cases were taken."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import sympy as sp

from symtrunc.verification.arithmetic import Number, Point, Unverifiable
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.undone import Undone, undone_parts

# A Piecewise, by its place among those of the formula, and one of its arms.
Case = tuple[int, int]


class Formula:
    """An expression in the symbols of `undone`, the last of which are the constants."""

    def __init__(self, expression: sp.Expr, undone: Undone, declaration: Declaration) -> None:
        self.expression, self._declaration = expression, declaration
        self.is_explicit = not undone_parts(expression)
        self._symbols = undone.symbols
        self._constants = [declaration.tied.number(v) for v in declaration.problem.constants.values()]
        self._value = cache(partial(undone.compile, expression))
        self._choices = list(dict.fromkeys(n for n in _outside_bound_parts(expression) if n.is_Piecewise))
        self._conditions = [
            [undone.compile(when, declaration.tied, None) for _, when in choice.args]
            for choice in self._choices
        ]
        self._inner = {arm: self._outermost(arm) for choice in self._choices for arm, _ in choice.args}
        self._top = self._outermost(expression)

    def __call__(self, at: Point, digits: int | None) -> Number:
        """The value, with its roots and integrals at some digits or, for None, in float64."""
        return self._declaration.precise.number(self._value(self._declaration.tied, digits)(self._given(at)))

    def carefully(self, at: Point) -> Number | None:
        """The value of an explicit formula to all digits, or None if cancellation leaves too few."""
        precise, finer = self._declaration.precise, self._declaration.finer
        constants = self._declaration.problem.constants.values()
        value = precise.number(self._value(finer, None)([finer.number(v) for v in (*at, *constants)]))
        return value if abs(value - self(at, None)) < 1e-5 * (1 + abs(value)) else None

    def substituted(self, at: Sequence[sp.Expr]) -> Number:
        """The value by SymPy's `subs`, which evaluates every case and every condition; NaN if that raises."""
        declaration = self._declaration
        values = dict(zip(self._symbols, (*at, *declaration.problem.constants.values()), strict=True))
        try:
            value = sp.N(self.expression.subs(values), declaration.dps, chop=10.0**-declaration.dps)
            return declaration.precise.real(declaration.precise.number(value))
        except TypeError, ValueError:
            return math.nan

    def cases(self, at: Point) -> frozenset[Case]:
        """The arms taken, as far as their conditions have values."""
        taken, waiting, at = set(), list(self._top), self._given(at)
        while waiting:
            index = waiting.pop()
            try:
                arm = next(i for i, holds in enumerate(self._conditions[index]) if holds(at))
            except Unverifiable, StopIteration:
                continue
            taken.add((index, arm))
            waiting += self._inner[self._choices[index].args[arm].expr]
        return frozenset(taken)

    def all_cases(self) -> dict[Case, Any]:
        """Every case with its condition, but for the one that only turns away other constants."""
        constants = set(self._declaration.problem.constants)
        return {
            (index, arm): ~choice.args[arm - 1].cond if when is sp.true else when
            for index, choice in enumerate(self._choices)
            if not _is_zero_times_log(choice)
            for arm, (value, when) in enumerate(choice.args)
            if value is not sp.nan or not when.free_symbols or not when.free_symbols <= constants
        }

    def _given(self, at: Point) -> Point:
        return [*map(self._declaration.tied.number, at), *self._constants]

    def _outermost(self, node: Any) -> list[int]:
        if node in self._choices:
            return [self._choices.index(node)]
        return list({index for part in _open_parts(node) for index in self._outermost(part)})


def _is_zero_times_log(choice: Any) -> bool:
    """Whether a Piecewise only spells out that 0·log 0 is 0."""
    (value, when), *rest = choice.args
    return value == 0 and isinstance(when, sp.Eq) and len(rest) == 1 and bool(rest[0].expr.has(sp.log))


def _open_parts(node: Any) -> tuple[Any, ...]:
    """The arguments of a node that binds no variable; of a Piecewise, its values."""
    if node.is_Piecewise:
        return tuple(value for value, _ in node.args)
    return (
        node.args
        if node.is_Add or node.is_Mul or node.is_Pow or isinstance(node, sp.Function | sp.Max | sp.Min)
        else ()
    )


def _outside_bound_parts(node: Any) -> Iterator[Any]:
    yield node
    for part in _open_parts(node):
        yield from _outside_bound_parts(part)
