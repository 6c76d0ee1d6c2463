"""Quick float64 values of expressions and totals, on arrays. NaN means that no value was established."""

import math
from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import NDArray
lazy from scipy.special import gammaln

from symtrunc.derivation.integrals import LogSum, LogTotal
from symtrunc.symbolic.floats import Evaluator, Point

Array = NDArray[Any]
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


def _total_node(expr: sp.Basic, point: Point) -> Any:
    if not isinstance(expr, LogTotal):
        raise NotNumericError(expr)
    inner = {symbol: np.asarray(value)[..., None] for symbol, value in point.items()}
    ends = evaluate(expr.lower, point), evaluate(expr.upper, point)
    return total(
        lambda x: evaluate(expr.exponent, inner | {expr.variable: x}), *ends, isinstance(expr, LogSum)
    )


evaluate = Evaluator(
    {
        sp.loggamma: _log_gamma,
        sp.gamma: _elementwise(math.gamma),
        sp.factorial: _elementwise(lambda z: math.gamma(z + 1)),
        sp.erf: _elementwise(math.erf),
        sp.erfc: _elementwise(math.erfc),
    },
    _total_node,
)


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


def _log_distance(first: Any, second: Any) -> Any:
    """log |exp(first) - exp(second)|."""
    excess = np.expm1(second - first)  # mypy takes minutes over nested NumPy calls on untyped values
    return first + np.log(abs(excess))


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
    error = np.logaddexp(_log_distance(value, coarse), edge + 4)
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
    slope = _log_distance(logs[..., -1], logs[..., -2])
    error = np.logaddexp(*(np.nan_to_num(each, nan=-np.inf) for each in (error, slope)))
    return np.logaddexp(head, tail), np.where(np.isinf(upper[..., 0]), error, np.maximum(error, tail))
