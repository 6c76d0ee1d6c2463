"""Wide arithmetic: a number is the unevaluated sum of two doubles, good for about 31 digits.

The exact sum is Knuth's and the exact product Dekker's. Infinities and NaN pass through in the high part.
"""

from decimal import Context, Decimal
from fractions import Fraction
from math import atan2, exp, floor, inf, isfinite, log, sqrt

from symtrunc.kernel.routine import routine

NOISE = Fraction(1, 2**100)  # bounds the relative error of a few wide operations


def halves(value: Fraction) -> tuple[Fraction, Fraction]:
    """Return the double nearest to a number, and what it leaves."""
    high = Fraction(float(value))
    return high, value - high


def _log(value: Fraction) -> Fraction:
    return Fraction(Context(prec=40).ln(Decimal(float(value))))


_KNOTS, _FIRST_KNOT = 32, 22  # logs are tabulated at 22/32, ..., 46/32
_LOG_HIGH, _LOG_LOW = zip(*(halves(_log(Fraction(j, _KNOTS))) for j in range(_FIRST_KNOT, 47)), strict=True)
LOG2_HIGH, LOG2_LOW = halves(_log(Fraction(2)))
_THIRD_LOW, _FIFTH_LOW, _SEVENTH_LOW = (halves(Fraction(1, k))[1] for k in (3, 5, 7))


@routine
def exact_sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum and its error."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@routine
def exact_product(a: float, b: float) -> tuple[float, float]:
    """The rounded product and its error."""
    product = a * b
    a_scaled = 134217729.0 * a
    b_scaled = 134217729.0 * b
    a_high = a_scaled - (a_scaled - a)
    b_high = b_scaled - (b_scaled - b)
    a_low = a - a_high
    b_low = b - b_high
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@routine
def renormalise(high: float, low: float) -> tuple[float, float]:
    """A wide number, a pair of doubles whose first is their rounded sum."""
    total = high + low
    if not isfinite(total):
        return high, 0.0
    return total, low - (total - high)


@routine
def loose_add(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    """A sum whose low part may overlap the high one. A few in a row are as good as `wide_add`."""
    total, error = exact_sum(a, b)
    return total, error + (a_low + b_low)


@routine
def wide_add(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    """The sum of two wide numbers."""
    total, error = exact_sum(a, b)
    return renormalise(total, error + (a_low + b_low))


@routine
def rounded_add(a: float, a_low: float, b: float) -> float:
    """A wide number plus a double, as a double. The low part matters only where a + b cancels."""
    total = a + b
    return total + a_low if 4 * abs(total) < abs(a) else total


@routine
def wide_multiply(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    """The product of two wide numbers."""
    product, error = exact_product(a, b)
    return renormalise(product, error + (a * b_low + a_low * b))


@routine
def wide_divide(a: float, a_low: float, b: float, b_low: float) -> tuple[float, float]:
    """The quotient of two wide numbers."""
    quotient = a / b
    product, error = exact_product(quotient, b)
    return renormalise(quotient, (((a - product) - error) + (a_low - quotient * b_low)) / b)


@routine
def wide_sqrt(a: float, a_low: float) -> tuple[float, float]:
    """The square root of a wide number."""
    root = sqrt(a)
    square, error = exact_product(root, root)
    return renormalise(root, (((a - square) - error) + a_low) / (2.0 * root))


@routine
def wide_log(a: float, a_low: float) -> tuple[float, float]:
    """With a = 2^k f and c the tabulated point nearest f: k log 2 + log c + 2 atanh((f - c)/(f + c))."""
    rough = log(a)
    if not abs(rough) < 708.0:
        return rough, 0.0
    k = floor(rough * 1.4426950408889634 + 0.5)
    scale = pow(2.0, -k)
    f = a * scale
    f_low = a_low * scale
    j = floor(f * _KNOTS + 0.5)
    c = j / _KNOTS
    top, top_low = exact_sum(f - c, f_low)
    bottom, bottom_low = wide_add(f, f_low, c, 0.0)
    z, z_low = wide_divide(top, top_low, bottom, bottom_low)
    w, w_low = wide_multiply(z, z_low, z, z_low)
    tail = w * (1.0 / 9.0 + w * (1.0 / 11.0 + w * (1.0 / 13.0 + w * (1.0 / 15.0))))
    p, p_low = wide_add(1.0 / 7.0, float(_SEVENTH_LOW), tail, 0.0)
    p, p_low = wide_multiply(p, p_low, w, w_low)
    p, p_low = wide_add(p, p_low, 0.2, float(_FIFTH_LOW))
    p, p_low = wide_multiply(p, p_low, w, w_low)
    p, p_low = wide_add(p, p_low, 1.0 / 3.0, float(_THIRD_LOW))
    p, p_low = wide_multiply(p, p_low, w, w_low)
    p, p_low = wide_multiply(p, p_low, z, z_low)
    p, p_low = wide_add(p, p_low, z, z_low)
    knot = int(j) - _FIRST_KNOT
    p, p_low = wide_add(2.0 * p, 2.0 * p_low, _LOG_HIGH[knot], _LOG_LOW[knot])
    octaves, octaves_low = wide_multiply(k, 0.0, float(LOG2_HIGH), float(LOG2_LOW))
    return wide_add(octaves, octaves_low, p, p_low)


@routine
def wide_exp(a: float, a_low: float) -> tuple[float, float]:
    """The exponential in doubles, corrected by its own wide log."""
    rough = exp(a)
    if not 0.0 < rough < inf:
        return rough, 0.0
    back, back_low = wide_log(rough, 0.0)
    missing = (a - back) + (a_low - back_low)
    return renormalise(rough, rough * (missing + 0.5 * missing * missing))


@routine
def wide_lambert(w: float, target: float, target_low: float) -> tuple[float, float]:
    """A value of Lambert's W, corrected by Newton's step on w + log|w| = target."""
    back, back_low = wide_log(abs(w), 0.0)
    back, back_low = wide_add(back, back_low, w, 0.0)
    step = ((target - back) + (target_low - back_low)) * w / (1.0 + w)
    return renormalise(w, step if abs(step) < abs(1.0 + w) else 0.0)


@routine
def wide_atan2(y: float, y_low: float, x: float, x_low: float) -> tuple[float, float]:
    """The angle in doubles, corrected by the angle that is left after turning the point back by it."""
    angle = atan2(y, x)
    u, u_low, v, v_low = x, x_low, y, y_low  # the terms of the series of (x + iy)·exp(-i·angle)
    left, left_low = y, y_low
    for k in range(1, 48):
        turn, turn_low = wide_divide(angle, 0.0, float(k), 0.0)
        w, w_low = wide_multiply(v, v_low, turn, turn_low)
        v, v_low = wide_multiply(u, u_low, -turn, -turn_low)
        u, u_low = w, w_low
        left, left_low = wide_add(left, left_low, v, v_low)
    return renormalise(angle, left / sqrt(x * x + y * y))


@routine
def wide_floor(a: float, a_low: float) -> float:
    """The floor of a wide number. One that misses a whole number by its own noise is that number."""
    whole = floor(a)
    return whole - 1.0 if whole == a and a_low < -NOISE * abs(a) else whole


@routine
def drop_noise(total: float, total_low: float, size: float) -> tuple[float, float]:
    """A wide sum that has cancelled down to the noise of its terms, of total size `size`, is 0."""
    if abs(total) < NOISE * size:
        return 0.0, 0.0
    return total, total_low
