"""Expressions split into a part that varies with the unknowns and the arguments that do not."""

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
            return self._parameters.setdefault(node, _placeholder("given", len(self._parameters)))
        if isinstance(node, LogTotal):
            bound |= {node.variable}
        elif isinstance(node, Implicit | OverRange):
            return node.xreplace({symbol: self.of(symbol, bound) for symbol in sp.ordered(node.free_symbols)})
        parts = node.args
        if node.is_Add:
            # x·s - x·m is x·(s - m), whose cancellation is then done once, with care.
            weights: dict[Expr, Expr] = {}
            for weight, rest in (_split(term, varying) for term in parts):
                weights[rest] = weights.get(rest, sp.S.Zero) + weight
            return sp.Add(*(self.of(w, bound) * self.of(rest, bound) for rest, w in weights.items()))
        if node.is_Mul:
            weight, rest = _split(node, varying)
            parts = (weight, *sp.Mul.make_args(rest))
        return node.func(*(self.of(part, bound) for part in parts))


def _split(term: Expr, varying: frozenset[Symbol]) -> tuple[Expr, Expr]:
    """Return the product of a term's fixed factors, and that of the others."""
    moving, fixed = sp.sift(sp.Mul.make_args(term), lambda f: bool(f.free_symbols & varying), binary=True)
    return sp.Mul(*fixed), sp.Mul(*moving)
