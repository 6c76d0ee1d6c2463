"""What the form of an exponent says about the way to its total."""

from __future__ import annotations

from math import inf

import sympy as sp
from sympy import Basic, Expr, Symbol

_WAVES = sp.sin, sp.cos, sp.tan
_STEPS = sp.floor, sp.ceiling, sp.Mod, sp.frac


def degree(expr: Expr, x: Symbol) -> float:
    """Return a bound on the degree of `expr` in x, read off its form: inf unless it is a polynomial."""
    if x not in expr.free_symbols:
        return 0
    if expr.is_Add or expr.is_Mul:
        degrees = [degree(part, x) for part in expr.args]
        return max(degrees) if expr.is_Add else sum(degrees)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return int(expr.exp) * degree(expr.base, x)
    return 1 if expr == x else inf


def is_wavy(exponent: Expr, x: Symbol) -> bool:
    """Say whether an exponent oscillates, is of a high degree, or is that of a mixture."""
    if any(x in wave.free_symbols for wave in exponent.atoms(*_WAVES)):
        return True
    sums = [sp.Add.make_args(log.args[0]) for log in exponent.atoms(sp.log)]
    mixed = any(
        len(terms) > 1 and any(degree(bump.args[0], x) > 1 for term in terms for bump in term.atoms(sp.exp))
        for terms in sums
    )
    return mixed or any(4 < degree(part, x) < inf for part in exponent.atoms(sp.Mul, sp.Pow))


def is_rough(terms: Basic, x: Symbol) -> bool:
    """Say whether the values between whole numbers may say nothing of those at them."""
    signs = [power for power in terms.atoms(sp.Pow) if power.base.is_negative]
    return any(x in part.free_symbols for part in (*signs, *terms.atoms(*_WAVES, *_STEPS)))
