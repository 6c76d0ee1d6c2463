"""Values that are defined by an equation or by continuity, as SymPy expressions."""

from __future__ import annotations

from typing import Any

import sympy as sp
from sympy import Expr, Symbol


class XLogY(sp.Function):  # type: ignore[misc]
    """x·log(y), and 0 where x = 0 whatever y is."""

    @classmethod
    def eval(cls, x: Expr, y: Expr) -> Expr | None:
        if x.is_zero or y == 1:
            return sp.S.Zero
        return x * sp.log(y) if x.is_number else None

    def fdiff(self, argindex: int = 1) -> Expr:
        x, y = self.args
        return sp.log(y) if argindex == 1 else x / y


class Optimisation(sp.Basic):  # type: ignore[misc]
    """Maximise `objective` over `unknowns` where `region`, a conjunction of relations, holds.

    With `concave`, the objective is proved concave and the region is a polyhedron of weak inequalities
    that holds `start`: strictly, unless the data leave it no interior. Without, a search is needed: the
    relations may be nonlinear or equalities, unknowns with `is_integer` are whole, and `start` gives only
    a scale. The objective may be undefined on the region's edge, and the sup may be a limit there or at
    infinity.
    """

    def __new__(cls, objective: Expr, unknowns: Any, region: Any, start: Any, concave: Any) -> Any:
        parts = sp.Tuple(*unknowns), sp.Tuple(*region), sp.Tuple(*start)
        return super().__new__(cls, sp.sympify(objective), *parts, sp.sympify(concave))

    objective = property(lambda self: self.args[0])
    unknowns = property(lambda self: self.args[1])
    region = property(lambda self: self.args[2])
    start = property(lambda self: self.args[3])
    concave = property(lambda self: bool(self.args[4]))

    @property
    def free_symbols(self) -> set[Symbol]:
        return set().union(*(part.free_symbols for part in self.args)) - set(self.unknowns)

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        """What the maximiser solves where it is inside the region."""
        return tuple(sp.Eq(self.objective.diff(unknown), 0, evaluate=False) for unknown in self.unknowns)


class _Solved(Expr):  # type: ignore[misc]
    is_commutative = True
    is_extended_real = True
    is_number = False

    optimisation = property(lambda self: self.args[0])


class Root(_Solved):
    """`Root(optimisation, k)` is the k-th unknown at the maximum."""

    index = property(lambda self: int(self.args[1]))

    def __new__(cls, optimisation: Optimisation, index: int) -> Any:
        return super().__new__(cls, optimisation, sp.Integer(index))


class Peak(_Solved):
    """`Peak(optimisation)` is the sup itself: -oo over an empty region, oo where it has no bound."""
