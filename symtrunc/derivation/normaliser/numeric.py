"""Quick float64 values of expressions and totals, on arrays. NaN means that no value was established."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy import Symbol
lazy from scipy.special import gammaln

from symtrunc.derivation.integrals import LogSum, LogTotal

Array = NDArray[Any]
Point = Mapping[Symbol, Any]
ACCURACY = 1e-6
"""Of a log total that is not NaN."""

_STEP = 1 / 24
_T = np.arange(-136, 137) * _STEP
_GROWTH, _SPEED = np.pi / 2 * np.sinh(_T), np.pi / 2 * np.cosh(_T) * _STEP
_TERMS = 256
_MANY = 10_000


class NotNumericError(Exception):
    """An expression holds something that has no float64 rule here."""


def _elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(*arguments: float) -> float:
        try:
            return float(function(*arguments))
        except ValueError, OverflowError, TypeError, ZeroDivisionError, mpmath.libmp.NoConvergence:
            return math.nan

    return np.vectorize(guarded, otypes=[float])


def _log_gamma(z: Array) -> Any:
    """Only nested totals take enough values to repay the import of SciPy."""
    return gammaln(z) if np.size(z) > _MANY else _elementwise(math.lgamma)(z)


def _folding(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *arguments: reduce(function, arguments)


_SAME_NAME = "exp log sin cos tan sinh cosh tanh floor sign"
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(sp, name): getattr(np, name) for name in _SAME_NAME.split()},
    **{getattr(sp, f"a{name}"): getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "tanh")},
    sp.Add: _folding(np.add),
    sp.Mul: _folding(np.multiply),
    sp.Max: _folding(np.maximum),
    sp.Min: _folding(np.minimum),
    sp.And: _folding(np.logical_and),
    sp.Or: _folding(np.logical_or),
    sp.Not: np.logical_not,
    sp.Pow: np.power,
    sp.Abs: np.abs,
    sp.ceiling: np.ceil,
    sp.Mod: np.mod,
    sp.Lt: np.less,
    sp.Le: np.less_equal,
    sp.Gt: np.greater,
    sp.Ge: np.greater_equal,
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
    sp.loggamma: _log_gamma,
    sp.gamma: _elementwise(math.gamma),
    sp.factorial: _elementwise(lambda z: math.gamma(z + 1)),
    sp.erf: _elementwise(math.erf),
    sp.erfc: _elementwise(math.erfc),
}


def evaluate(expr: sp.Basic, point: Point) -> Any:
    """The value of an expression or a condition. The caller silences NumPy's warnings."""
    if expr in point:
        return point[expr]
    if expr.is_Atom:
        if expr.is_Symbol:
            raise NotNumericError(expr)
        if expr.is_Boolean:
            return np.bool_(bool(expr))
        return np.float64(expr if expr.is_extended_real else np.nan)
    if isinstance(expr, sp.log) and expr.args[0].is_Integer:
        return np.float64(expr)  # a factorial may be beyond the range of floats
    if isinstance(expr, LogTotal):
        inner = {symbol: np.asarray(value)[..., None] for symbol, value in point.items()}
        ends = evaluate(expr.lower, point), evaluate(expr.upper, point)
        return total(
            lambda x: evaluate(expr.exponent, inner | {expr.variable: x}), *ends, isinstance(expr, LogSum)
        )
    if isinstance(expr, sp.Piecewise):
        values, conditions = ([evaluate(pair[k], point) for pair in expr.args] for k in (0, 1))
        return np.select(conditions, values, np.nan)
    if expr.func not in _FUNCTIONS:
        raise NotNumericError(expr)
    return _FUNCTIONS[expr.func](*(evaluate(part, point) for part in expr.args))


def total(exponent: Callable[[Array], Array], lower: Any, upper: Any, whole: bool) -> Any:
    """log ∫ or log Σ of exp(exponent), taken along a new last axis. It is inf where it plainly diverges."""
    lower, upper = np.asarray(lower)[..., None], np.asarray(upper)[..., None]
    if np.isinf(lower).all():
        if np.isinf(upper).all():
            halves = total(exponent, -np.inf, 0.0 - whole, whole), total(exponent, 0.0, np.inf, whole)
            return np.logaddexp(*halves)
        return total(lambda x: exponent(-x), -upper[..., 0], np.inf, whole)
    value, error = _sum(exponent, lower, upper) if whole else _integral(exponent, lower, upper)
    empty = (upper < lower if whole else upper <= lower)[..., 0]
    return np.where(
        empty, -np.inf, np.where(np.isinf(value) | (error < value + math.log(ACCURACY)), value, np.nan)
    )


def _log_sum(logs: Array) -> Any:
    top = np.nan_to_num(logs.max(axis=-1), neginf=0.0)
    return top + np.log(np.exp(logs - top[..., None]).sum(axis=-1))


def _integral(
    exponent: Callable[[Array], Array], lower: Array, upper: Array, reach: float = np.inf
) -> tuple[Any, Any]:
    """The logs of a double-exponential quadrature and of its error."""
    if np.isinf(upper).all():
        x, log_weights = lower + np.exp(_GROWTH), _GROWTH + np.log(_SPEED)
    else:
        near = (upper - lower) / (1 + np.exp(np.abs(_GROWTH)))
        x = np.where(_T < 0, lower + near, upper - near)
        log_weights = np.log(near * _SPEED / (1 + np.exp(-np.abs(_GROWTH))))
    logs = exponent(x) + log_weights
    usable = np.isfinite(logs) & (lower < x) & (x < np.minimum(upper, reach))
    logs = np.where(usable, logs, -np.inf)
    outermost = usable.argmax(axis=-1), len(_T) - 1 - usable[..., ::-1].argmax(axis=-1)
    edge = np.maximum(*(np.take_along_axis(logs, k[..., None], -1)[..., 0] for k in outermost))
    value, coarse = _log_sum(logs), _log_sum(logs[..., ::2]) + math.log(2)
    error = np.logaddexp(value + np.log(np.abs(np.expm1(coarse - value))), edge + 4)
    middle = logs[..., np.abs(_T) < 2].max(axis=-1)
    diverges = (edge == logs.max(axis=-1)) & (edge > middle + 12) & np.isfinite(middle)
    # Beside a finite end, so steep a rise may be a peak that floats do not resolve.
    diverges &= (edge < middle + 2000) | (np.isinf(upper[..., 0]) & (logs.argmax(axis=-1) > len(_T) // 2))
    undefined = np.isnan(exponent(x[..., len(_T) // 2 :][..., :1]) + lower)[..., 0]
    return np.where(undefined, np.nan, np.where(diverges, np.inf, value)), error


def _sum(exponent: Callable[[Array], Array], lower: Array, upper: Array) -> tuple[Any, Any]:
    """The first terms, and the rest as an integral, which is good where they change slowly."""
    x = lower + np.arange(_TERMS)
    logs = np.where(x <= upper, exponent(x), -np.inf)
    head = _log_sum(logs)
    if (upper < lower + _TERMS).all():
        return head, -np.inf
    # Beyond this reach, differences of log-gamma functions are rounding noise.
    tail, error = _integral(exponent, lower + _TERMS - 0.5, upper + 0.5, reach=1e10)
    slope = logs[..., -1] + np.log(np.abs(np.expm1(logs[..., -2] - logs[..., -1])))
    error = np.logaddexp(np.nan_to_num(error, nan=-np.inf), np.nan_to_num(slope, nan=-np.inf))
    return np.logaddexp(head, tail), np.where(np.isinf(upper[..., 0]), error, np.maximum(error, tail))
