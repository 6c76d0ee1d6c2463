"""A region's relations, in the forms that the solvers take."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.kernel.solvers.derivatives import derivative
from symtrunc.kernel.translate import EPSILON


@dataclass(frozen=True)
class Constraint:
    """`excess` <= 0, or == 0 for an equality. `size` is that of the terms whose rounding is forgiven."""

    excess: Expr
    size: Expr
    equality: bool = False

    @property
    def violation(self) -> Expr:
        excess = sp.Abs(self.excess, evaluate=False) if self.equality else self.excess
        return sp.Max(0, excess - 2 * EPSILON * self.size, evaluate=False)


def size_of(expression: Expr) -> Expr:
    """Return the sum of the sizes of an expression's terms."""
    return sp.Add(*(sp.Abs(term, evaluate=term.is_Number) for term in sp.Add.make_args(expression)))


def linear_form(relation: Boolean, unknowns: Sequence[Symbol]) -> tuple[list[Expr], Expr] | None:
    """Return (row, limit) if a relation is the inequality row·unknowns <= limit, or its strict form."""
    if relation == sp.false:
        return [sp.S.Zero] * len(unknowns), sp.S.NegativeOne
    if not isinstance(relation, sp.Le | sp.Lt | sp.Ge | sp.Gt):
        return None
    excess = relation.lts - relation.gts
    if not excess.is_polynomial(*unknowns):
        return None
    row = [excess.diff(unknown) for unknown in unknowns]
    return (
        None if sp.Tuple(*row).has(*unknowns) else (row, -excess.xreplace(dict.fromkeys(unknowns, sp.S.Zero)))
    )


def box_of(
    region: Sequence[Boolean], unknowns: Sequence[Symbol], whole: Sequence[bool]
) -> tuple[list[Expr], list[Expr], list[Boolean]]:
    """Return each unknown's lower and upper bound, and the relations that those do not express."""
    lowers: list[list[Expr]] = [[] for _ in unknowns]
    uppers: list[list[Expr]] = [[] for _ in unknowns]
    others = []
    for relation in region:
        form = linear_form(relation, unknowns)
        if form is None or sum(entry != 0 for entry in form[0]) > 1:
            others.append(relation)
            continue
        row, limit = form
        i = next((i for i, entry in enumerate(row) if entry != 0), 0)
        strict = whole[i] and isinstance(relation, sp.Lt | sp.Gt)
        if row[i] != 0:
            low = high = limit / row[i]
            if whole[i]:
                low, high = (
                    (sp.floor(low) + 1, sp.ceiling(high) - 1) if strict else (sp.ceiling(low), sp.floor(high))
                )
            lowers[i].append(sp.Piecewise((low, row[i] < 0), (-sp.oo, True)))
            uppers[i].append(sp.Piecewise((high, row[i] > 0), (sp.oo, True)))
        if not row[i].is_nonzero:  # the relation may hold no unknown at all
            fails = sp.And(sp.Eq(row[i], 0), limit <= 0 if strict and row[i] != 0 else limit < 0)
            lowers[i].append(sp.Piecewise((sp.oo, fails), (-sp.oo, True)))
    return (
        [_extreme(sp.Max, bounds, -sp.oo) for bounds in lowers],
        [_extreme(sp.Min, bounds, sp.oo) for bounds in uppers],
        others,
    )


def _extreme(pick: type[Expr], bounds: list[Expr], none: Expr) -> Expr:
    kept = [bound for bound in bounds if bound != none]
    return pick(*kept, evaluate=False) if kept else none


def constraints_of(
    region: Sequence[Boolean], unknowns: Sequence[Symbol], whole: Sequence[bool]
) -> list[Constraint]:
    """Return the closure of a region. A relation among whole unknowns alone is closed as it stands."""
    reals = [unknown for unknown, is_whole in zip(unknowns, whole, strict=True) if not is_whole]
    constraints = []
    for relation in region:
        closes = relation.has(*reals) if reals else False
        if isinstance(relation, sp.Ne) and closes:
            continue
        if not isinstance(relation, sp.Le | sp.Lt | sp.Ge | sp.Gt | sp.Eq):
            constraints.append(Constraint(sp.Piecewise((-1, relation), (1, True)), sp.S.Zero))
            continue
        equality = isinstance(relation, sp.Eq)
        excess = relation.lhs - relation.rhs if equality else relation.lts - relation.gts
        if isinstance(relation, sp.Lt | sp.Gt) and not closes:
            constraints.append(Constraint(sp.Piecewise((excess, relation), (excess + 1, True)), sp.S.Zero))
            continue
        # The rounding of an unknown counts too: no float makes log(x) equal to 1e-9.
        rates = [(unknown, derivative(excess, unknown)) for unknown in reals]
        drift = [size_of(unknown * rate) for unknown, rate in rates if rate is not None and equality]
        constraints.append(Constraint(excess, sp.Add(size_of(excess), *drift), equality))
    return constraints
