"""Scale-free bisection, and the root of a monotone function that has no derivative."""

from collections.abc import Callable
from math import inf, isfinite, isinf, isnan, nan, sqrt

from symtrunc.kernel.routine import EPSILON, routine

# Bisection alone needs 64 steps on floats. The rest is room for a thousand digits.
STEP_LIMIT = 4000


@routine
def horizon() -> float:
    """Return the size past which an unknown counts as infinite: 1e250 on floats."""
    cube = EPSILON * EPSILON * EPSILON
    return 1 / (cube * cube * cube * cube * cube * EPSILON)


@routine
def touching(a: float, b: float) -> bool:
    """Say whether two points are too close to be worth splitting."""
    return abs(a - b) <= 2 * EPSILON * min(abs(a), abs(b)) + EPSILON / horizon()


@routine
def between(near: float, far: float, haste: float) -> float:
    """Split an interval by magnitude first, moving by a factor `haste` towards 0 or infinity."""
    if isinf(far):
        if near * far < 0:
            return 0.0
        size = haste * abs(near) if near != 0 else 1.0
        return size if far > 0 else -size
    if near == 0 or far == 0:
        return (near + far) / haste
    if (near < 0) != (far < 0):
        return 0.0
    if abs(near) > 4 * abs(far) or abs(far) > 4 * abs(near):
        size = sqrt(abs(near)) * sqrt(abs(far))
        return size if near > 0 else -size
    return near + (far - near) / 2


@routine
def hasten(haste: float) -> float:
    """Return the next factor of a gallop."""
    return min(haste * haste, 1e16)


@routine
def _close_in(a: float, at_a: float, b: float, at_b: float, *given: float, f: Callable[..., float]) -> float:
    """Return the point where f changes sign, given values of opposite signs at a and b."""
    x, at_x, other, at_other = b, at_b, a, at_a
    move, older_move, haste = inf, inf, 2.0
    for _ in range(STEP_LIMIT):
        # a stays on one side of the root, and x, the latest point, on the other.
        if touching(a, x):
            return a if abs(at_a) < abs(at_x) else x
        trial = x - (x - other) * (at_x / (at_x - at_other))
        if isfinite(at_other) and touching(trial, x):
            trial = x + (1.5 if a > x else -1.5) * EPSILON * abs(x)
        if not (min(a, x) < trial < max(a, x) and abs(trial - x) < older_move / 2):
            trial, haste = between(x, a, haste), hasten(haste)
        value = f(trial, *given)
        if isnan(value):  # perhaps a removable singularity
            trial = x + 0.382 * (a - x)
            value = f(trial, *given)
        if isnan(value):
            return nan
        if value == 0:
            return trial
        if (value > 0) != (at_x > 0):
            a, at_a = x, at_x
        move, older_move = abs(trial - x), move
        x, at_x, other, at_other = trial, value, x, at_x
    return nan


@routine
def _look_towards(end: float, near: float, at_near: float, *given: float, f: Callable[..., float]) -> float:
    """Return the root between `near` and `end`, or NaN. f may be undefined towards `end`."""
    haste = 2.0
    for attempt in range(STEP_LIMIT):
        trial = end if attempt == 0 and isfinite(end) else between(near, end, haste)
        if near == end or (attempt > 0 and touching(near, end)) or not abs(trial) < horizon():
            break
        value = f(trial, *given)
        if value == 0:
            return trial
        if isnan(value):
            end = trial
        elif (value > 0) != (at_near > 0):
            return _close_in(near, at_near, trial, value, *given, f=f)
        elif abs(value) > 2 * abs(at_near):
            break  # a monotone function that leaves 0 does not come back
        else:
            near, at_near = trial, value
        haste = hasten(haste)
    return nan


@routine
def cross(lower: float, upper: float, start: float, *given: float, f: Callable[..., float]) -> float:
    """Return the point of [lower, upper] where a monotone function changes sign, or NaN."""
    if not lower <= upper:
        return nan
    x = min(max(start, lower), upper)
    value = f(x, *given)
    left, right, haste = x, x, 2.0
    for attempt in range(48):  # f is undefined at the start: look to each side in turn
        if not isnan(value):
            break
        if attempt % 2 == 0:
            x = left = between(left, lower, haste)
        else:
            x = right = between(right, upper, haste)
            haste *= 2
        value = f(x, *given)
    if isnan(value):
        return nan
    if value == 0:
        return x
    root = _look_towards(upper, x, value, *given, f=f)
    return _look_towards(lower, x, value, *given, f=f) if isnan(root) else root
