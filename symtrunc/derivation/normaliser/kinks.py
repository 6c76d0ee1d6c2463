"""Functions that are made of several formulas."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.symbolic.facts import negated

KINKS = (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Piecewise)


def first_kink(expr: Expr, x: Symbol) -> Expr | None:
    """A kinked function of x in `expr` that holds no bound variable."""
    kinks = (kink for kink in sp.ordered(expr.atoms(*KINKS)) if x in kink.free_symbols)
    return next((kink for kink in kinks if kink.free_symbols <= expr.free_symbols), None)


def branches(kink: Expr) -> Iterator[tuple[Expr, Boolean]]:
    """Each formula of a kinked function, and where it alone applies."""
    first = kink.args[0]
    if isinstance(kink, sp.Abs):
        yield from ((first, first >= 0), (-first, first < 0))
    elif isinstance(kink, sp.sign):
        yield from ((sp.S.One, first > 0), (-sp.S.One, first < 0), (sp.S.Zero, sp.Eq(first, 0)))
    elif isinstance(kink, sp.Piecewise):
        for k, (value, condition) in enumerate(kink.args):
            yield value, sp.And(condition, *(negated(earlier) for _, earlier in kink.args[:k]))
    else:
        rest = kink.func(*kink.args[1:])
        wins = first >= rest if isinstance(kink, sp.Max) else first <= rest
        yield from ((first, wins), (rest, negated(wins)))
