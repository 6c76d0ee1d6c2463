"""Primitives for the languages that lack them, or give them another meaning at the edges.

Inside the fill for an operation, that operation is the language's own. One that has a parameter more than its
operation takes the operand as a numerator and a denominator.
"""

from collections.abc import Mapping
from math import acos, asin, cos, exp, floor, inf, isfinite, isinf, isnan, log, log1p, nan, sin, sqrt, tan
from typing import Any

from symtrunc.kernel import series
from symtrunc.kernel.routine import Routine, routine

type Fills = Mapping[str, Routine[..., Any]]

_A, _B, _C, _D, _E, _F, _G, _H = series.LOG


@routine
def minimum(x: float, y: float) -> float:
    """The smaller value, or NaN if either is NaN."""
    return x if isnan(x) or x < y else y


@routine
def maximum(x: float, y: float) -> float:
    """The larger value, or NaN if either is NaN."""
    return x if isnan(x) or x > y else y


@routine
def real_sqrt(x: float) -> float:
    """The square root, NaN below 0."""
    return sqrt(x) if x >= 0 else nan


@routine
def real_log(x: float) -> float:
    """The logarithm, NaN below 0."""
    return log(x) if x >= 0 else nan


@routine
def real_log1p(x: float) -> float:
    """log(1 + x), NaN below -1."""
    return log1p(x) if x >= -1 else nan


@routine
def real_asin(x: float) -> float:
    """The arcsine, NaN outside [-1, 1]."""
    return asin(x) if abs(x) <= 1 else nan


@routine
def real_acos(x: float) -> float:
    """The arccosine, NaN outside [-1, 1]."""
    return acos(x) if abs(x) <= 1 else nan


@routine
def real_sin(x: float) -> float:
    """The sine, NaN at infinity."""
    return sin(x) if isfinite(x) else nan


@routine
def real_cos(x: float) -> float:
    """The cosine, NaN at infinity."""
    return cos(x) if isfinite(x) else nan


@routine
def real_tan(x: float) -> float:
    """The tangent, NaN at infinity."""
    return tan(x) if isfinite(x) else nan


@routine
def real_pow(x: float, y: float) -> float:
    """x to the power y, NaN where that is not real."""
    if abs(y) <= 0:
        return 1.0
    size = 1.0 if abs(x) == 1 else pow(abs(x), y)
    if x >= 0:
        return size
    if floor(y) != y:
        return size if isinf(x) else nan
    return size if 2 * floor(y / 2) == y else -size


@routine
def is_nan(x: float) -> bool:
    """Whether x is NaN."""
    return not abs(x) <= inf


@routine
def is_infinite(x: float) -> bool:
    """Whether x is inf or -inf."""
    return abs(x) >= inf


@routine
def is_finite(x: float) -> bool:
    """Whether x is neither infinite nor NaN."""
    return abs(x) < inf


@routine
def equal(x: float, y: float) -> bool:
    """Exact equality, written so that compilers do not warn about it."""
    return x <= y and x >= y


@routine
def unequal(x: float, y: float) -> bool:
    """Exact inequality, written so that compilers do not warn about it."""
    return not (x <= y and x >= y)


@routine
def round_down(x: float) -> float:
    """The largest whole number not above x, as a real."""
    whole = floor(x)  # here, the language's rounding towards 0
    return whole - 1 if whole > x else whole


@routine
def round_up(x: float) -> float:
    """The smallest whole number not below x, as a real."""
    return -floor(-x)


@routine
def log_one_plus(excess: float, base: float) -> float:
    """log(1 + excess/base), from a series for 2 atanh(z/2) or with the rounding of the sum undone."""
    middle = base + 0.5 * excess
    if not abs(excess) < 0.4 * abs(middle) < inf:
        ratio = excess / base
        rounded = 1 + ratio
        return log(rounded) + ((ratio - (rounded - 1)) / rounded if 0 < rounded < inf else 0.0)
    z = excess / middle
    square = z * z
    fourth = square * square
    low = (_A + square * _B) + fourth * (_C + square * _D)
    high = (_E + square * _F) + fourth * (_G + square * _H)
    return z + z * square * (low + fourth * fourth * high)


@routine
def exp_minus_one(x: float) -> float:
    """exp(x) - 1, accurate for small x."""
    rounded = exp(x)
    if not abs(x) < 1:
        return rounded - 1
    if rounded == 1:
        return x
    return (rounded - 1) * (x / log(rounded))  # the quotient undoes the rounding of exp(x)


NAN_AWARE: Fills = {"min": minimum, "max": maximum}
REAL_VALUED: Fills = {
    "sqrt": real_sqrt,
    "log": real_log,
    "log1p": real_log1p,
    "asin": real_asin,
    "acos": real_acos,
    "pow": real_pow,
}
