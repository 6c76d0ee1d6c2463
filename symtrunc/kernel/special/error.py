"""The error function, and its tails on the linear, scaled and log scales."""

import math
from fractions import Fraction
from math import exp, factorial, floor, inf, log, log1p, pi, sqrt
from typing import Any

from symtrunc.kernel.routine import routine
from symtrunc.kernel.special.gamma import polynomial

_NEAR_ZERO = tuple(Fraction((-1) ** k, factorial(k) * (2 * k + 1)) for k in range(18))
_SQUARES = tuple(Fraction(2 * k + 1, 4) ** 2 for k in range(13))
_BELL = tuple(math.exp(-square) for square in _SQUARES)
_VAST = 2**64  # beyond it mpmath's own functions are slow or overflow


@routine
def _exp_square(x: float, sign: float) -> float:
    """exp(±x²), with the square split so that its rounding does not show."""
    if abs(x) > 28:
        return inf if sign > 0 else 0.0
    coarse = floor(x * 1024) / 1024
    return exp(sign * coarse * coarse) * exp(sign * (x - coarse) * (x + coarse))


@routine
def _scaled_tail(x: float) -> float:
    """exp(x²)·erfc(x) for x >= 0."""
    if x > 1e8:
        return 1 / sqrt(pi) / x
    # The midpoint rule with step 1/2 on (x/π)·∫ exp(-t²)/(t² + x²) dt errs by exp(-4π²) and a pole's residue.
    total = 0.0
    for k in range(len(_BELL) - 1, -1, -1):
        total += _BELL[k] / (_SQUARES[k] + x * x)
    pole = 2 * exp(x * x) / (1 + exp(4 * pi * x)) if x < 2 * pi else 0.0
    return x * total / pi + pole


def _native_scaled_tail(context: Any, x: Any) -> Any:
    if x < -_VAST:
        return context.inf
    if x > _VAST:
        return context.hyp2f0(1, 0.5, -1 / x**2) / (x * context.sqrt(context.pi))
    return context.exp(context.fmul(x, x, exact=True)) * context.erfc(x)


def _native_tail(context: Any, x: Any) -> Any:
    return context.erfc(x) if abs(x) <= _VAST else context.mpf(0 if x > 0 else 2)


def _native_log_tail(context: Any, x: Any) -> Any:
    return context.log1p(-context.erf(x)) if x < 1 else context.ln(_native_scaled_tail(context, x)) - x * x


@routine(native=_native_scaled_tail)
def erfcx(x: float) -> float:
    """exp(x²)·erfc(x)."""
    return 2 * _exp_square(x, 1.0) - _scaled_tail(-x) if x < 0 else _scaled_tail(x)


@routine(native=_native_tail)
def erfc(x: float) -> float:
    """The complementary error function."""
    tail = _exp_square(x, -1.0) * _scaled_tail(abs(x))
    return 2 - tail if x < 0 else tail


@routine
def log_bell_tail(x: float) -> float:
    """log ∫ exp(-t²) dt over t > x, less the highest value of -t² there."""
    tail = _scaled_tail(abs(x))
    return log(sqrt(pi) / 2 * (2 - exp(-x * x) * tail if x < 0 else tail))


@routine(native="erf")
def erf(x: float) -> float:
    """The error function."""
    if abs(x) < 1:
        return 2 / sqrt(pi) * x * polynomial(x * x, coefficients=_NEAR_ZERO)
    return erfc(-x) - 1 if x < 0 else 1 - erfc(x)


@routine(native=_native_log_tail)
def log_erfc(x: float) -> float:
    """log(erfc(x)), also where erfc(x) underflows or is near 1."""
    return log1p(-erf(x)) if x < 0.5 else log(_scaled_tail(x)) - x * x
