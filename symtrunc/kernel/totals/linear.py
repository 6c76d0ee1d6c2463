"""Totals of exp(slope·x), in closed forms that hold at every slope.

Each routine returns an anchor (the heavier end), the log total less slope·anchor, and the mean and the
variance of x - anchor.
"""

from fractions import Fraction
from math import ceil, exp, expm1, factorial, floor, inf, isfinite, log, log1p

from mpmath import bernfrac

from symtrunc.kernel.routine import EPSILON, routine
from symtrunc.kernel.stable import log_ratio

_BERNOULLI = tuple(Fraction(*bernfrac(2 * k)) / factorial(2 * k) for k in range(1, 12))


@routine
def _coth_remainder(square: float, *, any_precision: bool) -> float:
    """((t/2)·coth(t/2) - 1)/t², given t² <= 1."""
    if any_precision:
        fraction = 1.0
        for k in range(int(-log(EPSILON) / 3) + 4, 0, -1):
            fraction = 2 * k + 1 + square / (4 * fraction)
        return 1 / (4 * fraction)
    # Written out in powers of t⁴, which needs no loop and halves the chain of dependent steps.
    c = _BERNOULLI
    y = square * square
    even = c[0] + y * (c[2] + y * (c[4] + y * (c[6] + y * (c[8] + y * c[10]))))
    return even + square * (c[1] + y * (c[3] + y * (c[5] + y * (c[7] + y * c[9]))))


@routine
def _decay(rate: float, width: float, *, any_precision: bool) -> tuple[float, float, float]:
    """The log integral of exp(-rate·y) over 0 < y < width, and the mean and the variance of y."""
    t = rate * width if rate != 0 else 0.0
    flat = t < 1
    remainder = _coth_remainder(min(t * t, 1.0), any_precision=any_precision)
    share = 0.5 - t * remainder
    far = exp(-t)
    # One quotient serves both forms, which keeps a vectorised loop short.
    excess = t * (1 - share)
    inverse = 1 / (1 + excess if flat else 1 - far)
    scale = width if flat else 1 / rate
    cut = t * far * inverse if far > 0 else 0.0
    mean = share if flat else 1 - cut
    variance = 0.25 - remainder * (2 + t * t * remainder) if flat else 1 - cut * (cut + t) if far > 0 else 1.0
    top, bottom = width if flat else 1 - far, 1 + excess if flat else rate
    rest = log_ratio(top, bottom, (width - 1) - excess if flat else (1 - rate) - far)
    return rest, scale * mean, scale * scale * variance


@routine
def linear_integral(
    slope: float, lower: float, upper: float, *, any_precision: bool
) -> tuple[float, float, float, float]:
    """The integral of exp(slope·x) from lower to upper."""
    anchor = upper if slope > 0 else lower
    rest, mean, variance = _decay(abs(slope), max(upper - lower, 0.0), any_precision=any_precision)
    bounded = isfinite(anchor)
    rest = inf if not bounded and lower < upper and isfinite(slope) else rest
    return anchor if bounded else 0.0, rest, -mean if slope > 0 else mean, variance


@routine
def geometric_sum(
    slope: float, lower: float, upper: float, *, any_precision: bool
) -> tuple[float, float, float, float]:
    """The sum of exp(slope·x) over whole x from lower to upper."""
    anchor = floor(upper) if slope > 0 else ceil(lower)
    count = max(floor(upper) - ceil(lower) + 1, 0.0)
    rate = abs(slope)
    if rate < 1:
        # A continuous y is the whole one plus an independent fraction, so cumulants subtract.
        rest, mean, variance = _decay(rate, count, any_precision=any_precision)
        cell, cell_mean, cell_variance = _decay(rate, 1.0, any_precision=any_precision)
        rest, mean, variance = rest - cell, mean - cell_mean, variance - cell_variance
    else:
        odds = 1 / expm1(rate)
        far = 1 / expm1(rate * count)
        cut = count * far if far > 0 else 0.0
        rest = log1p(odds) - log1p(far)
        mean = odds - cut
        variance = odds * (1 + odds) - (cut * count * (1 + far) if far > 0 else 0.0)
    if not isfinite(anchor) and count > 0 and isfinite(slope):
        rest = inf
    return anchor if isfinite(anchor) else 0.0, rest, -mean if slope > 0 else mean, variance
