"""What the form of an exponent says about the way to its total."""

from math import inf

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.derivation.integrals import LogIntegral, LogTotal
from symtrunc.derivation.quadrature import switches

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


def is_bell_tail(total: LogTotal) -> bool:
    """Say whether a total is that of a normal density on one side of a point."""
    x, one_end = total.variable, (total.lower == -sp.oo) != (total.upper == sp.oo)
    quadratic = isinstance(total, LogIntegral) and degree(total.exponent, x) == 2
    return bool(one_end and quadratic and total.exponent.diff(x, 2).is_negative)


def is_mixture(exponent: Expr, x: Symbol) -> bool:
    """Say whether an exponent holds the log of a sum with a bell among its terms."""
    sums = (log.args[0] for log in exponent.atoms(sp.log) if log.args[0].is_Add)
    return any(degree(bump.args[0], x) > 1 for total in sums for bump in total.atoms(sp.exp))


def is_wavy(exponent: Expr, x: Symbol) -> bool:
    """Say whether an exponent oscillates, is of a high degree, or is that of a mixture."""
    if any(x in wave.free_symbols for wave in exponent.atoms(*_WAVES)) or is_mixture(exponent, x):
        return True
    return any(4 < degree(part, x) < inf for part in exponent.atoms(sp.Mul, sp.Pow))


def is_analytic(terms: Basic, x: Symbol) -> bool:
    """Say whether the terms have no kink or jump."""
    return not switches(terms, x) and not any(x in step.free_symbols for step in terms.atoms(*_STEPS))


def is_rough(terms: Basic, x: Symbol) -> bool:
    """Say whether the values between whole numbers may say nothing of those at them."""
    signs = [power for power in terms.atoms(sp.Pow) if power.base.is_negative]
    return any(x in part.free_symbols for part in (*signs, *terms.atoms(*_WAVES, *_STEPS)))
