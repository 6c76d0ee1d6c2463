"""Replace special functions by calls of routines, in the forms that keep their digits."""

from collections.abc import Sequence
from functools import cache

import sympy as sp
from sympy import Basic, Expr

from symtrunc.errors import UnavailableError
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.special import error, gamma, roots
from symtrunc.kernel.special.stirling import StirlingRemainder
lazy from symtrunc.kernel.lower import Lowering

_LARGEST_ROOT = 9
_GAMMA_RATIOS = (
    *(sp.gamma, sp.factorial, sp.binomial, sp.beta),
    *(sp.RisingFactorial, sp.FallingFactorial),
)


def replace_special(expressions: Sequence[Expr], lowering: Lowering) -> list[Expr]:
    """Return the expressions with an `Invoke` for each special function that has a routine."""

    @cache
    def replace(expr: Basic) -> Basic:
        if not expr.args:
            return expr
        if (rewritten := _stabilise(expr)) != expr:
            return replace(rewritten)
        parts = tuple(map(replace, expr.args))
        return _call(expr, parts) or (expr if parts == expr.args else expr.func(*parts))

    return [replace(expr) for expr in expressions]


class _LogErfc(sp.Function):  # type: ignore[misc]
    """log(erfc(x))."""


class _Erfc(sp.Function):  # type: ignore[misc]
    """erfc(x). SymPy's own turns erfc(-x) into 2 - erfc(x), which cancels in the tail."""


class _Erfcx(sp.Function):  # type: ignore[misc]
    """exp(x²)·erfc(x)."""


class _LogGamma(sp.Function):  # type: ignore[misc]
    """log|Γ(x)|."""


class _GammaSign(sp.Function):  # type: ignore[misc]
    """The sign of Γ(x)."""


def _call(expr: Basic, parts: tuple[Expr, ...]) -> Expr | None:
    """Return the call for a special function, given its arguments after replacement."""
    match expr:
        case sp.loggamma() | _LogGamma():
            return Invoke(gamma.log_gamma.function(), parts)
        case _GammaSign():
            return Invoke(gamma.gamma_sign.function(), parts)
        case sp.polygamma() if parts[0].is_Integer and parts[0] >= 0:
            return Invoke(gamma.log_gamma_derivative(int(parts[0]) + 1), parts[1:])
        case StirlingRemainder():
            return Invoke(gamma.stirling_remainder(int(parts[0])), parts[1:])
        case sp.erf():
            return Invoke(error.erf.function(), parts)
        case _Erfc():
            return Invoke(error.erfc.function(), parts)
        case _Erfcx():
            return Invoke(error.erfcx.function(), parts)
        case _LogErfc():
            return Invoke(error.log_erfc.function(), parts)
        case sp.LambertW():
            return _lambert(*parts)
        case sp.Pow() if _is_odd_root(expr):
            return Invoke(roots.odd_root.function(order=parts[1].q), parts[:1]) ** parts[1].p
    return None


def _is_odd_root(power: sp.Pow) -> bool:
    odd = power.exp.is_Rational and power.exp.q in range(3, _LARGEST_ROOT + 1, 2)
    return bool(odd and not power.base.is_nonnegative)


def _stabilise(expr: Basic) -> Basic:
    """Rewrite the top of an expression towards the functions that have routines."""
    if isinstance(expr, sp.erfc):
        return _Erfc(expr.args[0])
    if isinstance(expr, _GAMMA_RATIOS):
        factors = _gamma_factors(expr)
        return sp.Mul(*(_GammaSign(z) for z, _ in factors), sp.exp(_log_of(expr)))
    if isinstance(expr, sp.log):
        return _split_log(expr)
    if expr.is_Add:
        return _join_tails(expr)
    if expr.is_Mul and expr.has(sp.erf, sp.erfc) and expr.has(sp.exp):
        return _scale_tail(expr)
    return expr


def _gamma_factors(expr: Expr) -> list[tuple[Expr, int]]:
    """Return the (z, power) of the Γ(z) whose product is `expr`."""
    a, b = expr.args[0], expr.args[-1]
    return {
        sp.gamma: [(a, 1)],
        sp.factorial: [(a + 1, 1)],
        sp.binomial: [(a + 1, 1), (b + 1, -1), (a - b + 1, -1)],
        sp.beta: [(a, 1), (b, 1), (a + b, -1)],
        sp.RisingFactorial: [(a + b, 1), (a, -1)],
        sp.FallingFactorial: [(a + 1, 1), (a - b + 1, -1)],
    }[type(expr)]


def _log_of(factor: Expr) -> Expr | None:
    """Return log|factor| if it can be had without the factor, which may overflow or underflow."""
    if isinstance(factor, _GAMMA_RATIOS):
        return sp.Add(*(power * _LogGamma(z) for z, power in _gamma_factors(factor)))
    scale, tail = _as_tail(factor)
    return sp.log(scale) + _LogErfc(tail) if tail is not None and scale.is_positive else None


def _split_log(log: sp.log) -> Expr:
    argument = log.args[0]
    unsigned = isinstance(argument, sp.Abs)
    logs, others = [], []
    for factor in sp.Mul.make_args(argument.args[0] if unsigned else argument):
        base, power = factor.as_base_exp()
        if (found := _log_of(base)) is None:
            others.append(factor)
        else:
            logs.append(power * found)
    if not logs:
        return log
    logs += [factor.args[0] for factor in others if isinstance(factor, sp.exp)]
    rest = sp.Mul(*(factor for factor in others if not isinstance(factor, sp.exp)))
    return sp.Add(*logs, sp.log(abs(rest)))


def _join_tails(total: Expr) -> Expr:
    """Turn c ± c·erf(z) and 2c - c·erfc(z) into multiples of one tail."""
    for term in total.args:
        for factor in sp.Mul.make_args(term):
            if not isinstance(factor, sp.erf | sp.erfc):
                continue
            weight, z = term / factor, factor.args[0]
            forms = [(weight, weight * _Erfc(-z)), (-weight, -weight * _Erfc(z))]
            for constant, tail in (
                forms if isinstance(factor, sp.erf) else [(-2 * weight, -weight * _Erfc(-z))]
            ):
                if constant in total.args:
                    return sp.Add(tail, *(other for other in total.args if other not in (term, constant)))
    return total


def _as_tail(expr: Expr) -> tuple[Expr, Expr | None]:
    """Return (c, z) if `expr` is c·erfc(z) for a number c."""
    scale, rest = (_join_tails(expr) if expr.is_Add else expr).as_coeff_Mul()
    return scale, rest.args[0] if isinstance(rest, sp.erfc | _Erfc) else None


def _scale_tail(product: Expr) -> Expr:
    """Let exp(E) cancel the exp(-z²) in a power of erfc(z), as in a hazard rate."""
    growth = next((factor for factor in product.args if isinstance(factor, sp.exp)), None)
    if growth is None:
        return product
    for factor in product.args:
        base, power = factor.as_base_exp()
        scale, z = _as_tail(base)
        if z is not None and sp.expand(growth.args[0] - power * z**2) == 0:
            others = (other for other in product.args if other not in (growth, factor))
            return sp.Mul(*others, (scale * _Erfcx(z)) ** power)
    return product


def _lambert(argument: Expr, branch: Expr = sp.S.Zero) -> Expr:
    if branch not in (0, -1):
        raise UnavailableError(f"Branch {branch} of LambertW is not real. Use branch 0 or -1.")
    powers, others = sp.sift(sp.Mul.make_args(argument), lambda part: isinstance(part, sp.exp), binary=True)
    if all(power.is_number for power in powers):
        routine = roots.lambert_principal if branch == 0 else roots.lambert_lower
        return Invoke(routine.function(), [argument])
    # The argument itself would overflow, or round away its distance from the branch point.
    scale, exponent = sp.Mul(*others), sp.Add(*(power.args[0] for power in powers))
    gap = roots.lambert_gap.function(branch=int(branch))
    negative = Invoke(gap, [-1 - exponent - sp.log(-scale)]) if not scale.is_positive else sp.nan
    if branch == -1 or scale.is_negative:
        return negative
    positive = Invoke(roots.lambert_exp.function(), [exponent + sp.log(scale)])
    return sp.Piecewise((negative, scale < 0), (positive, True))
