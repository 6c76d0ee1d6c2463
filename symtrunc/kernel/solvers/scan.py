"""The global maximum of any function of one unknown, by a grid over all scales.

`measure(x, *given)` returns by how much x violates the constraints, the value, and the size of the
terms that make up the value. Points are ranked by violation first, so one search finds a thin feasible set,
its edges and its peaks. Their merit is the value less its rounding, so that no noise far out can win.
"""

from collections.abc import Callable
from math import ceil, exp, floor, inf, isfinite, isinf, isnan, log, nan, sqrt

from symtrunc.kernel.routine import EPSILON, routine
from symtrunc.kernel.solvers.bracket import STEP_LIMIT, between, cross, hasten, touching
from symtrunc.kernel.solvers.interval import Evaluate, is_empty, negligible

_SPAN = 1e140  # the grid reaches this factor above and below its scale; squares still fit a float
_GOLDEN = 0.381966
REMOTE = 1e30  # beyond this, or its inverse, a function that has no value has probably overflowed
BLUR = 0.01  # a value that may be rounded by this much was still rising when its merit began to fall


@routine
def _rank(x: float, *given: float, measure: Evaluate) -> tuple[float, float]:
    """Return the violation and the merit, which is -inf where x is no candidate."""
    violation, value, size = measure(x, *given)
    if violation == 0 and isfinite(value):
        return 0.0, value - EPSILON * size
    return inf if isnan(violation) else violation, -inf


@routine
def _beats(violation: float, merit: float, other_violation: float, other_merit: float) -> bool:
    return violation < other_violation or (violation == other_violation and merit > other_merit)


@routine
def _ties(violation: float, merit: float, other_violation: float, other_merit: float) -> bool:
    if violation > 0:
        return (
            violation == other_violation
            or abs(violation - other_violation) <= sqrt(EPSILON) * violation < inf
        )
    return other_violation == 0 and (
        merit == other_merit or abs(merit - other_merit) <= negligible(merit) / 4 < inf
    )


@routine
def _growth(distance: float, small: float, large: float) -> float:
    """Return the ratio of neighbouring distances from an anchor, which is least near the two scales."""
    remoteness = min(abs(log(distance / small)), abs(log(distance / large)))
    return exp(0.09 * sqrt(1.5 + remoteness * remoteness))


@routine
def _next_point(x: float, left: float, right: float, small: float, large: float) -> float:
    """Return the grid point after x, between two anchors towards which the grid thickens."""
    following = min(right, x + (right - left) / 32) if isfinite(right - left) else right
    if isfinite(left):
        gone = x - left
        gone = gone * _growth(gone, small, large) if gone > 0 else max(4 * EPSILON * abs(left), small / _SPAN)
        following = min(following, left + gone)
    if isfinite(right):
        ahead = (right - x) / _growth(right - x, small, large)
        if ahead > max(4 * EPSILON * abs(right), small / _SPAN):
            following = min(following, right - ahead)
    return max(following, min(right, x + 2 * EPSILON * abs(x)))


@routine
def _edge(
    inside: float, outside: float, *given: float, measure: Evaluate, whole: bool
) -> tuple[float, float]:
    """Return the last candidate on the way from `inside` to `outside`, and its merit."""
    haste = 2.0
    for _ in range(STEP_LIMIT):
        trial, haste = between(inside, outside, haste), hasten(haste)
        if whole:
            trial = floor(trial) if floor(trial) > min(inside, outside) else ceil(trial)
        if touching(inside, outside) or not min(inside, outside) < trial < max(inside, outside):
            break
        if _rank(trial, *given, measure=measure)[1] > -inf:
            inside = trial
        else:
            outside = trial
    return inside, _rank(inside, *given, measure=measure)[1]


@routine
def _refine(
    a: float, x: float, b: float, *given: float, measure: Evaluate, whole: bool
) -> tuple[float, float]:
    """Return the best point of [a, b] and its merit, by golden section from an x that beats both ends."""
    violation, merit = _rank(x, *given, measure=measure)
    tied_a, tied_b = False, False
    for _ in range(STEP_LIMIT):
        move = _GOLDEN * (b - x if b - x > x - a else a - x)
        if whole:
            move = ceil(move) if move > 0 else floor(move)
        trial = x + move
        if trial == x or not a < trial < b or (tied_a and tied_b):
            break
        trial_violation, trial_merit = _rank(trial, *given, measure=measure)
        tied = _ties(violation, merit, trial_violation, trial_merit)
        if _beats(trial_violation, trial_merit, violation, merit):
            x, trial, violation, merit = trial, x, trial_violation, trial_merit
        if trial < x:
            a, tied_a = trial, tied
        else:
            b, tied_b = trial, tied
    return x, merit


@routine
def _survey(
    lower: float, upper: float, start: float, *given: float, measure: Evaluate, whole: bool
) -> tuple[float, float]:
    """Return the best point and its merit."""
    zero = min(max(0.0, lower), upper)
    anchors = [lower, min(zero, start), max(zero, start), upper]
    gaps = [anchors[i + 1] - anchors[i] for i in range(3)]
    large = abs(start) if start != 0 else 1.0
    small = min(large, *[gap if gap > 0 else inf for gap in gaps])
    best, best_merit = nan, -inf

    x = lower if isfinite(lower) else anchors[1] - _SPAN * large
    violation, merit = _rank(x, *given, measure=measure)
    a, violation_a, merit_a = x, violation, merit
    segment = 0
    for _ in range(10 * STEP_LIMIT):
        for _ in range(2):
            if segment < 2 and x >= anchors[segment + 1]:
                segment += 1
        b = x
        if x < min(upper, anchors[2] + _SPAN * large):
            b = _next_point(x, anchors[segment], anchors[segment + 1], small, large)
            b = ceil(b) if whole else b
        violation_b, merit_b = _rank(b, *given, measure=measure)

        peak, peak_merit = x, merit
        summit = not (
            _beats(violation_a, merit_a, violation, merit) or _beats(violation_b, merit_b, violation, merit)
        )
        level = _ties(violation, merit, violation_a, merit_a) and _ties(
            violation, merit, violation_b, merit_b
        )
        if summit and not level:
            peak, peak_merit = _refine(a, x, b, *given, measure=measure, whole=whole)
        if peak_merit > best_merit:
            best, best_merit = peak, peak_merit
        for side in range(2):
            if peak_merit > -inf and (merit_a if side == 0 else merit_b) == -inf:
                edge, edge_merit = _edge(peak, a if side == 0 else b, *given, measure=measure, whole=whole)
                if edge_merit > best_merit:
                    best, best_merit = edge, edge_merit
        if b == x:
            return best, best_merit
        a, violation_a, merit_a = x, violation, merit
        x, violation, merit = b, violation_b, merit_b
    return nan, nan


@routine
def _is_pole(x: float, merit: float, lower: float, upper: float, *given: float, measure: Evaluate) -> bool:
    """Say whether the function falls from x as it does from a singularity: at once, and then ever slower."""
    unit = max(EPSILON * abs(x), abs(x) if abs(x) < 1 / sqrt(_SPAN) else 0.0)
    found = False
    for side in range(-1, 2, 2):
        near, far = x + 64 * side * unit, x + 4096 * side * unit
        if lower <= far <= upper:
            drop = merit - _rank(near, *given, measure=measure)[1]
            further = merit - _rank(far, *given, measure=measure)[1]
            if isfinite(further):
                if not ((drop > 0.1 + 1e-9 * abs(merit) and drop < further < 8 * drop) or drop > 1e15):
                    return False
                found = found or further < 8 * drop
    return found


@routine
def scan(
    lower: float,
    upper: float,
    start: float,
    *given: float,
    measure: Evaluate,
    slope: Callable[..., float] | None,
    whole: bool,
) -> tuple[float, float]:
    """Return the maximiser and the sup on [lower, upper]. Any `slope` polishes the maximiser."""
    if is_empty(lower, upper) or (whole and lower > upper):
        return nan, -inf
    upper = max(lower, upper)
    start = start if isfinite(start) else 0.0
    start = min(max(floor(start) if whole else start, lower), upper)
    if not isfinite(start) or any(isnan(number) for number in given):
        return nan, nan
    x, merit = _survey(lower, upper, start, *given, measure=measure, whole=whole)
    if not merit > -inf:
        violation, value, _ = measure(start, *given)
        return nan, value if violation == 0 else merit

    _, value, size = measure(x, *given)
    if EPSILON * size > BLUR * (1 + abs(value) / 1e6):
        return x, inf
    slack = negligible(size)
    for side in range(2):
        end = lower if side == 0 else upper
        if isfinite(end):
            violation, at_end, _ = measure(end, *given)
            # 1/0 has the wrong sign from one side, so inf counts only if the function rises all the way.
            is_beside = abs(x - end) <= 64 * EPSILON * abs(end) + 1 / sqrt(_SPAN)
            if violation == 0 and value - slack <= at_end and (at_end < inf or is_beside):
                return end, max(value, at_end)
    if value > 1e300 or (not whole and _is_pole(x, merit, lower, upper, *given, measure=measure)):
        return x, inf

    # Where nothing is lost by going much nearer to an open end, the sup is the limit there.
    end = upper if x > start else lower
    outermost = isinf(end) and abs(x) > _SPAN / 1e10 * (abs(start) if start != 0 else 1.0)
    probe = start + 1024 * (x - start) if isinf(end) else end + (x - end) / 1024
    violation, beyond, size = measure(probe, *given)
    overflows = not isfinite(beyond) and (abs(x) > REMOTE if isinf(end) else 0 < abs(x - end) < 1 / REMOTE)
    behind = x / 1024 if isinf(end) else end + (x - end) * 1024
    if (outermost or (overflows and violation == 0)) and merit - measure(behind, *given)[1] > 1e-6:
        return end, inf
    if x != start and (isinf(end) or not whole):
        holds_up = violation == 0 and EPSILON * size < 1e-3 and beyond >= value - negligible(4 * size)
        if holds_up or touching(x, end):
            return end, value

    if slope is not None:
        root, radius = nan, sqrt(EPSILON) * abs(x)
        for _ in range(8):
            if isnan(root):
                root = cross(max(lower, x - radius), min(upper, x + radius), x, *given, f=slope)
                radius *= 32
        if isfinite(root) and _rank(root, *given, measure=measure)[1] >= merit - slack:
            return root, measure(root, *given)[1]
    return x, value
