"""Expressions split into a part that varies with the unknowns and the arguments that do not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.derivation.implicit import Implicit
from symtrunc.derivation.integrals import LogTotal, OverRange


@cache
def _placeholder(letter: str, index: int) -> Symbol:
    """Return the same symbol each time, so that problems of one structure have equal templates."""
    return sp.Dummy(f"{letter}{index}", real=True)


class Template:
    """Rewrites expressions in placeholders: `unknowns`, and `parameters` that stand for `arguments`.

    Each argument is a largest part that is free of the unknowns, and so is computed once, outside the loop.
    """

    def __init__(self, unknowns: Sequence[Symbol]) -> None:
        self.unknowns = tuple(_placeholder("x", i) for i in range(len(unknowns)))
        self._renamed = dict(zip(unknowns, self.unknowns, strict=True))
        self._parameters: dict[Expr, Symbol] = {}

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        return tuple(self._parameters.values())

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return tuple(self._parameters)

    def filled(self, expression: Expr) -> Expr:
        """Put the arguments back."""
        return expression.xreplace(dict(zip(self.parameters, self.arguments, strict=True)))

    def of(self, node: Basic, bound: frozenset[Symbol] = frozenset()) -> Basic:
        """Return a node in the placeholders. `bound` holds the variables of the integrals around it."""
        if node.is_Atom and (node in bound or not node.is_Symbol):
            return node
        varying = bound.union(self._renamed)
        if node in self._renamed:
            return self._renamed[node]
        if isinstance(node, Expr) and not node.free_symbols & varying:
            return self._parameters.setdefault(node, _placeholder("c", len(self._parameters)))
        if isinstance(node, LogTotal):
            bound |= {node.variable}
        elif isinstance(node, Implicit | OverRange):
            return node.xreplace({symbol: self.of(symbol, bound) for symbol in sp.ordered(node.free_symbols)})
        parts = node.args
        if node.is_Add or node.is_Mul:
            fixed = [part for part in parts if not part.free_symbols & varying]
            parts = (node.func(*fixed), *(part for part in parts if part.free_symbols & varying))
        return node.func(*(self.of(part, bound) for part in parts))
