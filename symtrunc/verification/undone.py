"""The parts that a published formula leaves undone: integrals, sums, and the values of roots and sups.

Roots belong to the derivation, which this package may not import. They are known by their `solver`, which is
what `evalf` runs for a reader of the formula.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import sympy as sp

from symtrunc.verification.arithmetic import Arithmetic, Function, Number, Point, Unverifiable
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.distribution import Distribution

_SOLVER_GUARD_DIGITS = 10


def is_root(node: Any) -> bool:
    return hasattr(node, "solver")


def is_total(node: Any) -> bool:
    """Whether a node is an integral or a sum, as SymPy writes it or as a root's objective does."""
    return isinstance(node, sp.Integral | sp.Sum) or hasattr(node, "total")


def is_searched_in_float64(node: Any) -> bool:
    """Whether a node needs the search over several unknowns, which has no more digits to give."""
    problem = getattr(node, "optimisation", None)
    return problem is not None and not problem.concave and len(problem.unknowns) > 1


def undone_parts(expression: Any) -> list[Any]:
    """The outermost roots, integrals and sums."""
    found, walk = [], sp.preorder_traversal(expression)
    for node in walk:
        if is_root(node) or is_total(node):
            found.append(node)
            walk.skip()
    return list(dict.fromkeys(found))


class Undone:
    """Gives the undone parts values, as functions of `symbols`: at some digits or, for None, in float64."""

    def __init__(self, symbols: Sequence[sp.Symbol], declaration: Declaration) -> None:
        self.symbols, self._declaration = symbols, declaration
        self._function = cache(self._remembering)

    def compile(self, expression: Any, arithmetic: Arithmetic, digits: int | None) -> Function:
        known = {node: self._function(node, digits) for node in undone_parts(expression)}
        converted = {node: lambda at, f=f: arithmetic.number(f(at)) for node, f in known.items()}
        return arithmetic.compile(expression, self.symbols, converted)

    def _remembering(self, node: Any, digits: int | None) -> Function:
        build = cache(lambda: self._root(node, digits) if is_root(node) else self._total(node, digits))
        value = cache(lambda *at: build()(at))
        return lambda at: value(*at)

    def _root(self, node: Any, digits: int | None) -> Function:
        solve = node.solver(digits and digits + _SOLVER_GUARD_DIGITS)
        places = [self.symbols.index(symbol) for symbol in sp.ordered(node.free_symbols)]
        return lambda at: self._declaration.precise.number(solve(*(at[i] for i in places)))

    def _total(self, node: Any, digits: int | None) -> Function:
        """An integral or a sum of positive terms, by this package's own quadrature."""
        declaration = self._declaration
        precise, arithmetic = declaration.precise, declaration.precise if digits else declaration.quick
        roots = {root: sp.Dummy(real=True) for root in undone_parts(sp.Tuple(*node.args)) if is_root(root)}
        solved = [self._function(root, digits) for root in roots]
        node, symbols = node.xreplace(roots), (*self.symbols, *roots.values())
        variables = [x for x, _, _ in node.limits]
        ends = [x >= a for x, a, _ in node.limits if a != -sp.oo]
        ends += [x <= b for x, _, b in node.limits if b != sp.oo]
        whole = variables if isinstance(node, sp.Sum) else []
        distribution = Distribution(node.function, sp.And(*ends), variables, symbols, whole)
        factor = precise.compile(distribution.log_factor, symbols)

        def total(at: Point) -> Number:
            at = [*map(precise.number, at), *(root(at) for root in solved)]
            mass = distribution.mass(
                [arithmetic.number(value) for value in at], arithmetic, (digits or 12) + 2
            )
            if not mass.error < 10.0 ** -(digits or 10) or not mass.log < math.inf:
                raise Unverifiable("an integral in the formula did not converge")
            return precise.context.exp(precise.number(mass.log) + factor(at))

        return total
