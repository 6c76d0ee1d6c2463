"""A published formula, evaluated as it is written, with a record of which of its cases were taken."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp

from symtrunc.verification.arithmetic import Function, Number, Point, Unverifiable
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.distribution import Distribution

# A Piecewise, by its place among those of the formula, and one of its arms.
Case = tuple[int, int]


class Formula:
    """An expression in some symbols and the constants. A root in it has no value here."""

    def __init__(self, expression: sp.Expr, symbols: Sequence[sp.Symbol], declaration: Declaration) -> None:
        self._declaration = declaration
        self._constants = [declaration.precise.number(v) for v in declaration.problem.constants.values()]
        self._symbols = (*symbols, *declaration.problem.constants)
        self._expression = expression
        self._choices = list(dict.fromkeys(n for n in _outside_bound_parts(expression) if n.is_Piecewise))
        totals = {node: self._total(node) for node in expression.atoms(sp.Integral, sp.Sum)}
        self._value = declaration.precise.compile(expression, self._symbols, totals)
        self._conditions = [
            [declaration.precise.compile(when, self._symbols) for _, when in choice.args]
            for choice in self._choices
        ]
        self._inner = {arm: self._outermost(arm) for choice in self._choices for arm, _ in choice.args}
        self._top = self._outermost(expression)

    def __call__(self, at: Point) -> Number | None:
        """The value, or None where it takes a solver."""
        try:
            return self._value([*at, *self._constants])
        except Unverifiable:
            return None

    def cases(self, at: Point) -> frozenset[Case]:
        """The arms taken, as far as their conditions have values."""
        taken, waiting = set(), list(self._top)
        while waiting:
            index = waiting.pop()
            try:
                arm = next(
                    i for i, holds in enumerate(self._conditions[index]) if holds([*at, *self._constants])
                )
            except (Unverifiable, StopIteration):
                continue
            taken.add((index, arm))
            waiting += self._inner[self._choices[index].args[arm].expr]
        return frozenset(taken)

    def all_cases(self) -> dict[Case, str]:
        """Every case with its condition, but for the one that only turns away other constants."""
        constants = set(self._declaration.problem.constants)
        return {
            (index, arm): f"{when}" if when is not sp.true else f"the case after {choice.args[arm - 1].cond}"
            for index, choice in enumerate(self._choices)
            if not _is_zero_times_log(choice)
            for arm, (value, when) in enumerate(choice.args)
            if value is not sp.nan or not when.free_symbols or not when.free_symbols <= constants
        }

    def _outermost(self, node: Any) -> list[int]:
        if node in self._choices:
            return [self._choices.index(node)]
        return list({index for part in _open_parts(node) for index in self._outermost(part)})

    def _total(self, node: Any) -> Function:
        """An integral or sum of positive terms that the formula leaves undone."""
        declaration = self._declaration
        variables = [limit[0] for limit in node.limits]
        ranges = sp.And(
            *(sp.And(*([x >= a] * (a != -sp.oo)), *([x <= b] * (b != sp.oo))) for x, a, b in node.limits)
        )
        whole = variables if isinstance(node, sp.Sum) else []
        if not node.free_symbols <= set(self._symbols):
            return declaration.precise.compile(sp.Dummy(), ())
        distribution = Distribution(node.function, ranges, variables, self._symbols, whole)
        factor = declaration.precise.compile(distribution.log_factor, self._symbols)

        def total(at: Point) -> Number:
            mass = distribution.mass(at, declaration.precise, declaration.dps + 2)
            if not mass.error < 10.0**-declaration.dps or not mass.log < math.inf:
                raise Unverifiable("an integral in the formula did not converge")
            return declaration.precise.context.exp(mass.log + factor(at))

        return total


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
