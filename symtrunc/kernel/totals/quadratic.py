"""Integrals of exp(slope·y + curvature·y²), by one rule on the window where the integrand matters.

y is the distance from an anchor, the highest point of the exponent. A deep U has a second window, at its
lower end.
"""

from math import cosh, exp, inf, isfinite, isnan, log, nan, pi, sinh, sqrt

from symtrunc.kernel.routine import EPSILON, routine
from symtrunc.kernel.totals.gauss import gauss_legendre

# Forty nodes integrate a whole bell, from a drop of 38 to a drop of 38, to the last digit.
_NODES, _WEIGHTS = gauss_legendre(40)


@routine
def _depth() -> float:
    """The drop in the exponent at which a window ends."""
    return 2 - log(EPSILON)


@routine
def quadratic_anchors(
    slope: float, curvature: float, lower: float, upper: float
) -> tuple[float, float, float, float, float, float]:
    """The anchor and the range of each of two windows. The slope is that at 0."""
    vertex = -slope / (2 * curvature)
    if curvature < 0:
        anchor = min(max(vertex, lower), upper)
        return anchor if isfinite(anchor) else 0.0, lower, upper, 0.0, 0.0, 0.0
    rising = slope + curvature * (lower + upper) > 0 if curvature > 0 else slope > 0
    anchor = upper if rising else lower
    if not isfinite(anchor):
        return 0.0, lower, upper, 0.0, 0.0, 0.0
    if not (lower < vertex < upper and curvature * (anchor - vertex) * (anchor - vertex) > _depth()):
        return anchor, lower, upper, 0.0, 0.0, 0.0
    if rising:
        return upper, vertex, upper, lower, lower, vertex
    return lower, lower, vertex, upper, vertex, upper


@routine
def _reach(slope: float, curvature: float) -> float:
    """The least y > 0 at which the exponent has dropped out of sight."""
    bend = sqrt(abs(curvature)) * sqrt(_depth())
    scale = max(abs(slope) / 2, bend)
    half, bend = slope / 2 / scale, bend / scale
    root = sqrt(half * half + (bend * bend if curvature < 0 else -bend * bend))
    if slope <= 0 and root >= 0:
        return _depth() / scale / (root - half)
    return scale * (root + half) / -curvature if curvature < 0 else inf


@routine
def _sums(
    slope: float, curvature: float, start: float, *, any_precision: bool
) -> tuple[float, float, float, float, float]:
    """The means over start < t < start + 1 of t⁰ to t⁴ times exp(slope·t + curvature·t²)."""
    s0 = s1 = s2 = s3 = s4 = 0.0
    # No table reaches every precision, so there the tanh-sinh rule takes over.
    count = int(_depth() * 6) + 60 if any_precision else len(_NODES)
    for i in range(count):
        if any_precision:
            step = 2 * log(_depth()) / count
            angle = (i - (count - 1) / 2) * step
            odds = exp(pi * sinh(angle))
            t = start + odds / (1 + odds)
            weight = step * pi * cosh(angle) * odds / ((1 + odds) * (1 + odds))
        else:
            t, weight = start + _NODES[i], float(_WEIGHTS[i])
        weight *= exp(t * (slope + curvature * t))
        square = t * t
        s0 += weight
        s1 += weight * t
        s2 += weight * square
        s3 += weight * square * t
        s4 += weight * square * square
    return s0, s1, s2, s3, s4


@routine
def quadratic_window(
    slope: float, curvature: float, lower: float, upper: float, *, any_precision: bool
) -> tuple[float, float, float, float, float, float]:
    """The log integral, the means of y and y², and the lower triangle of their covariances."""
    if isnan(slope) or isnan(curvature) or isnan(lower) or isnan(upper):
        return nan, nan, nan, nan, nan, nan
    if lower >= upper:
        return -inf, nan, nan, nan, nan, nan
    # A peak may be narrower than the spacing of floats at the anchor, which then lies far down its side.
    vertex = -slope / (2 * curvature) if curvature < 0 else 0.0
    shift = min(max(vertex, lower), upper) if isfinite(vertex) else 0.0
    height = shift * (slope + curvature * shift)
    slope = 0.0 if shift != 0 and shift == vertex else slope + 2 * curvature * shift
    lower, upper = lower - shift, upper - shift
    start, end = max(lower, -_reach(-slope, curvature)), min(upper, _reach(slope, curvature))
    span = end - start
    if span == inf or (curvature > 0 and upper - lower == inf):
        return inf, nan, nan, nan, nan, nan
    s0, s1, s2, s3, s4 = _sums(
        slope * span, curvature * span * span, start / span, any_precision=any_precision
    )
    inverse, area = 1 / s0, span * span
    m1, m2 = s1 * inverse, s2 * inverse
    variance, cross = area * (m2 - m1 * m1), area * span * (s3 * inverse - m1 * m2)
    return (
        height + log(span * s0),
        span * m1 + shift,
        area * m2 + shift * (2 * span * m1 + shift),
        variance,
        cross + 2 * shift * variance,
        area * area * (s4 * inverse - m2 * m2) + 4 * shift * (cross + shift * variance),
    )
