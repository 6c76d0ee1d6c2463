"""Objectives that keep their value on the edge of the region."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.implicit import XLogY
from symtrunc.kernel.solvers.region import size_of
from symtrunc.kernel.translate import EPSILON


def with_empty_cells(objective: Expr, unknowns: Sequence[Symbol]) -> Expr:
    """Return the objective with each share·log(probability) taken as 0 where the share is.

    The maximum then lies on the edge where the probability is 0, and a step can land there.
    """
    shares: dict[Expr, Expr] = {}
    others = []
    for term in sp.Add.make_args(objective):
        share, varying = term.as_independent(*unknowns, as_Add=False)
        cell = varying.args[0] if isinstance(varying, sp.log) else None
        if cell is not None and cell.is_polynomial(*unknowns):
            shares[cell] = shares.get(cell, sp.S.Zero) + share
        else:
            others.append(term)
    return sp.Add(*others, *(XLogY(_without_rounding(share), cell) for cell, share in shares.items()))


def _without_rounding(share: Expr) -> Expr:
    """1 - s1 - s2 is 0 for the shares 1/3 and 2/3, whichever way they were rounded."""
    whole, rest = share.as_coeff_Add()
    if whole == 0 or not rest.is_Add or not all(term.as_coeff_Mul()[1].is_Symbol for term in rest.args):
        return share
    return sp.Piecewise((0, sp.Abs(share) <= 2 * EPSILON * size_of(share)), (share, True))
