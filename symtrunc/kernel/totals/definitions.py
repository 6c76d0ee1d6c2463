"""Special functions that have no routine of their own, as the integrals and sums that define them."""

import sympy as sp
from sympy import Expr

from symtrunc.derivation.integrals import LogIntegral, LogSum

_DEFINED = (sp.erfi, sp.zeta, sp.besseli, sp.besselk, sp.lowergamma, sp.uppergamma)


def defined_by_totals(expr: Expr) -> Expr:
    """Return `expr` with erfi, zeta and the Bessel and incomplete gamma functions as totals."""
    if not expr.has(*_DEFINED):
        return expr
    if isinstance(expr, _DEFINED):
        log, sign = _log_and_sign(expr)
        return defined_by_totals(sign * sp.exp(log))
    if isinstance(expr, sp.log) and isinstance(expr.args[0], _DEFINED):  # the function itself may overflow
        log, sign = _log_and_sign(expr.args[0])
        return defined_by_totals(log + sp.log(sign))
    return expr.func(*map(defined_by_totals, expr.args))


def _log_and_sign(function: Expr) -> tuple[Expr, Expr]:
    """Return the log of the size, and the sign: NaN where the total does not define the function."""
    # Nested functions need different variables, and equal ones the same.
    t = sp.Dummy("t", dummy_index=2**33 + sum(function.count(kind) for kind in _DEFINED), real=True)
    a, z = function.args[0], function.args[-1]

    def where(condition: sp.Basic) -> Expr:
        return sp.Piecewise((1, condition), (sp.nan, True))

    match function:
        case sp.erfi():
            return sp.log(2 / sp.sqrt(sp.pi)) + LogIntegral(t**2, t, 0, abs(z)), sp.sign(z)
        case sp.zeta():
            first = z if len(function.args) == 2 else 1
            return LogSum(-a * sp.log(t + first), t, 0, sp.oo), where(a > 1)
        case sp.besselk():
            return LogIntegral(a * t - z * (sp.cosh(t) - 1), t, -sp.oo, sp.oo) - z - sp.log(2), where(z > 0)
        case sp.besseli():
            order = abs(a) if a.is_integer else a
            term = (2 * t + order) * sp.log(abs(z) / 2) - sp.loggamma(t + 1) - sp.loggamma(t + order + 1)
            at_zero = sp.Piecewise((0, sp.Eq(order, 0)), (-sp.oo, order > 0), (sp.oo, True))
            sign = 1 if a.is_even else sp.sign(z) if a.is_odd else where((z >= 0) & (a > -1))
            return sp.Piecewise((at_zero, sp.Eq(z, 0)), (LogSum(term, t, 0, sp.oo), True)), sp.sympify(sign)
    ends = (0, z) if isinstance(function, sp.lowergamma) else (z, sp.oo)
    defined = (z >= 0) & (a > 0 if isinstance(function, sp.lowergamma) else sp.true)
    return LogIntegral((a - 1) * sp.log(t) - t, t, *ends), where(defined)
