"""log|Γ| and its derivatives, and the same for what Stirling's formula leaves over."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache
from math import factorial, floor, inf, log, log1p, nan, pi, sin, tan
from typing import Any

from mpmath import bernfrac, libmp

from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import routine

_ASYMPTOTIC = 10  # from here on, the series in 1/z reach the last digit


def _fraction(value: tuple[int, ...]) -> Fraction:
    return Fraction(*libmp.to_rational(value))


# log Γ(2 + t)/t, for |t| <= 1/2.
_AROUND_TWO = (
    1 - _fraction(libmp.mpf_euler(100)),
    *((-1) ** k * (_fraction(libmp.mpf_zeta_int(k, 100)) - 1) / k for k in range(2, 28)),
)


def _stirling_series(order: int) -> tuple[Fraction, ...]:
    """Return the coefficients, in 1/z², of z^(order + 1) times a derivative of the remainder."""
    return tuple(
        (-1) ** order * Fraction(*bernfrac(2 * k)) * factorial(2 * k + order - 2) / factorial(2 * k)
        for k in range(1, 10 + order)
    )


_STIRLING = _stirling_series(0)


@routine
def polynomial(x: float, *, coefficients: tuple[Fraction, ...]) -> float:
    """A polynomial by Horner's rule, from coefficients with the constant first."""
    value = 0.0
    for i in range(len(coefficients) - 1, -1, -1):
        value = value * x + coefficients[i]
    return value


@routine
def _log_gamma_positive(z: float) -> float:
    """log Γ(z) for z > 0, with its digits at the zeros 1 and 2."""
    if z >= _ASYMPTOTIC:
        tail = polynomial(1 / (z * z), coefficients=_STIRLING) / z
        return (z - 0.5) * (log(z) - 1) + (log(2 * pi) - 1) / 2 + tail
    whole = floor(z + 0.5)
    t = z - whole
    near_two = t * polynomial(t, coefficients=_AROUND_TWO)
    if not whole >= 2:
        return near_two - log1p(t) - (log(t) if whole == 0 else 0.0)
    product = 1.0
    for k in range(2, int(whole)):
        product *= k + t
    return near_two + log(product)


def _native_log_gamma(context: Any, z: Any) -> Any:
    return context.inf if context.isnpint(z) else context.re(context.loggamma(z))


@routine(native=_native_log_gamma)
def log_gamma(z: float) -> float:
    """log|Γ(z)|: inf at the poles, so that a binomial coefficient beyond its range is 0."""
    if z <= 0:
        return log(pi / abs(sin(pi * (z - floor(z + 0.5))))) - _log_gamma_positive(1 - z)
    return _log_gamma_positive(z)


@routine
def gamma_sign(z: float) -> float:
    """The sign of Γ(z), and 1 at the poles."""
    return -1.0 if z < 0 and z != floor(z) and floor(z) != 2 * floor(z / 2) else 1.0


@routine
def _remainder_series(z: float, *, order: int, series: tuple[Fraction, ...]) -> float:
    """A derivative of Stirling's remainder, for large z."""
    inverse = 1 / z
    value = polynomial(inverse * inverse, coefficients=series)
    for _ in range(order + 1):
        value *= inverse
    return value


@routine
def _main_terms(z: float, *, order: int, size: int) -> float:
    """A derivative of (z - 1/2)·log(z) - z + log(2π)/2."""
    # `size` is (order - 2)!, signed as the result.
    if order == 0:
        return (z - 0.5) * log(z) - z + log(2 * pi) / 2
    if order == 1:
        return log(z) - 0.5 / z
    value = size * (1 + (order - 1) / (2 * z))
    for _ in range(order - 1):
        value /= z
    return value


@routine
def _polygamma(z: float, *, order: int, size: int, main: Any, tail: Any) -> float:
    """A derivative of log Γ, by recurrence up to where Stirling's series holds."""
    # `size` is ±(order - 1)!.
    reflected = 0.0
    if z < 0:
        angle = pi * (z - floor(z + 0.5))
        if order > 2 or angle == 0:
            return nan
        reflected = -pi / tan(angle) if order == 1 else pi * pi / (sin(angle) * sin(angle))
    w = 1 - z if z < 0 else z
    shift = int(_ASYMPTOTIC + order - w) if w < _ASYMPTOTIC + order - 1 else 0
    value: float = main(w + shift) + tail(w + shift)
    for k in range(shift - 1, -1, -1):
        term = size / (w + k)
        for _ in range(order - 1):
            term /= w + k
        value += term
    return reflected - value if z < 0 and order == 2 else reflected + value


@routine
def _stirling_remainder(z: float, *, order: int, whole: Any, main: Any, tail: Any) -> float:
    """A derivative of log Γ(z) - (z - 1/2)·log(z) + z - log(2π)/2."""
    if z >= _ASYMPTOTIC + max(order - 1, 0):
        return tail(z)  # type: ignore[no-any-return]
    if z == 0:
        return -inf if order % 2 == 1 else inf
    return whole(z) - main(z) if z > 0 else nan


@dataclass(frozen=True)
class _NativeDerivative:
    """A derivative of log Γ in mpmath, less that of Stirling's main terms if `remainder`."""

    order: int
    remainder: bool

    def __call__(self, context: Any, z: Any) -> Any:
        order = self.order
        if z == 0:
            return (-1) ** order * context.inf
        if context.isinf(z) or (self.remainder and z < 0):
            return context.nan if z < 0 else z if order == 1 and not self.remainder else context.zero
        if not self.remainder:
            return context.psi(order - 1, z)
        if z > 2**context.prec:
            return context.convert(_stirling_series(order)[0]) / z ** (order + 1)
        with context.extraprec(2 * max(context.mag(z), 0) + 40):
            if order == 0:
                value = context.loggamma(z) - (z - 0.5) * context.ln(z) + z - context.ln(2 * context.pi) / 2
            elif order == 1:
                value = context.psi(0, z) - context.ln(z) + 0.5 / z
            else:
                main = _signed_factorial(order, 2) * (1 + (order - 1) / (2 * z)) / z ** (order - 1)
                value = context.psi(order - 1, z) - main
        return +value


def _signed_factorial(order: int, less: int) -> int:
    return (1 if order % 2 == 0 else -1) * factorial(max(order - less, 0))


def _parts(order: int) -> dict[str, Function]:
    return {
        "main": _main_terms.function(order=order, size=_signed_factorial(order, 2)),
        "tail": _remainder_series.function(order=order, series=_stirling_series(order)),
    }


@cache
def log_gamma_derivative(order: int) -> Function:
    """Return log|Γ| for order 0, digamma for 1, trigamma for 2, and so on."""
    if order == 0:
        return log_gamma.function()
    function = _polygamma.function(order=order, size=_signed_factorial(order, 1), **_parts(order))
    return replace(function, native=_NativeDerivative(order, remainder=False))


@cache
def stirling_remainder(order: int) -> Function:
    """Return a derivative of log Γ(z) - (z - 1/2)·log(z) + z - log(2π)/2."""
    function = _stirling_remainder.function(order=order, whole=log_gamma_derivative(order), **_parts(order))
    return replace(function, native=_NativeDerivative(order, remainder=True))
