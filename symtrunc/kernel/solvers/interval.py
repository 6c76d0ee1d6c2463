"""The maximum of a concave function on an interval.

`evaluate(x, *given)` returns the value, the slope and the bend, which is minus the second derivative.
"""

from collections.abc import Callable
from math import inf, isfinite, isinf, isnan, nan, sqrt

from symtrunc.kernel.routine import EPSILON, routine
from symtrunc.kernel.solvers.bracket import STEP_LIMIT, between, hasten, horizon, touching

Evaluate = Callable[..., tuple[float, ...]]

# What is known at an end of the bracket.
_UNTRIED, _DEFINED, _UNDEFINED = 0, 1, 2


@routine
def negligible(value: float) -> float:
    """Return the gain that is lost in the rounding of a log-likelihood, whose natural unit is 1."""
    return EPSILON * (32 + abs(value))


@routine
def is_empty(lower: float, upper: float) -> bool:
    """Say whether the ends of an interval cross by more than their rounding."""
    return lower == inf or upper == -inf or lower - upper > 8 * EPSILON * abs(lower)


@routine
def _rational_step(slope: float, bend: float, back: float, slope_back: float) -> float:
    """Return the root of the hyperbola that also has the slope `slope_back` at the offset `back`.

    Slopes of log-likelihoods behave like 1/x near a pole and far out, where Newton's step only doubles x.
    """
    change = slope_back - slope
    corrected = bend + slope * ((change + bend * back) / (change * back))
    return slope / (corrected if 0 < corrected < inf else bend)


@routine
def _change(slope: float, bend: float, travel: float) -> float:
    """Return about how much the function changes over a distance."""
    return max(abs(slope), abs(bend * travel)) * abs(travel)


@routine
def _limit(origin: float, travel: float, value: float, *given: float, evaluate: Evaluate) -> float:
    """Return the height of a plateau from near its start: far out, it is a difference of large terms."""
    for _ in range(STEP_LIMIT):
        travel /= 4
        nearer, slope, bend = evaluate(origin + travel, *given)
        if travel == 0 or not _change(slope, bend, travel) <= negligible(1.0):
            break
        value = nearer
    return value


@routine
def climb(
    lower: float, upper: float, start: float, enough: float, *given: float, evaluate: Evaluate
) -> tuple[float, float]:
    """Return the maximiser and the sup of a concave function on [lower, upper].

    A positive `enough` asks only for a point where the function is defined and can gain about that much.
    """
    if is_empty(lower, upper):
        return nan, -inf
    upper = max(lower, upper)
    x = min(max(start if isfinite(start) else 0.0, lower), upper)
    if not isfinite(x):
        return nan, nan
    origin, first_bend = x, nan
    a, b, known_a, known_b = lower, upper, _UNTRIED, _UNTRIED
    # Until a point is defined, `last` is where to look for one.
    last, last_value, last_slope, last_bend = min(max(0.0, lower), upper), nan, nan, nan
    move, older_move, boost, haste = inf, inf, 1.0, 2.0
    for _ in range(STEP_LIMIT):
        value, slope, bend = evaluate(x, *given)
        if value == inf or lower == upper:
            return x, value
        defined = isfinite(value) and not isnan(slope)
        if defined or (value == -inf and isnan(last_value) and abs(slope) > 0):
            rising = slope > 0
        else:
            rising = x < last or (x == last and x < upper)
        if rising:
            a, known_a = x, _DEFINED if defined else _UNDEFINED
        else:
            b, known_b = x, _DEFINED if defined else _UNDEFINED

        trial = nan
        if defined:
            bend = abs(bend)  # rounding can flip a vanishing one
            if isnan(first_bend):
                origin, first_bend = x, bend
            travel, flat = x - origin, 32 * negligible(value / 32)
            if enough == 0 and bend < first_bend / 1000 and _change(slope, bend, travel) <= flat:
                _, beyond, _ = evaluate(min(max(x + travel, lower), upper), *given)
                if not (beyond * travel < -16 * flat or 0.5 < beyond / slope < 0.99):
                    limit = _limit(origin, travel, value, *given, evaluate=evaluate)
                    return upper if travel > 0 else lower, limit
            step = slope / bend
            if slope == 0 or a == b or (slope * step < enough and -slope * x < 32 * enough):
                return x, value
            change = abs(bend - last_bend) / bend
            exact = slope * step <= negligible(value) and change * abs(step / (x - last)) <= 4 * sqrt(EPSILON)
            # A bend that is rounding noise promises a turn of the slope that never comes.
            credible = 2 * abs(slope - last_slope) >= bend * abs(x - last) or abs(slope * x) <= flat
            if change <= 0.125 and credible and (exact or abs(step) <= 4 * EPSILON * abs(x)):
                step = min(max(x + step, a), b) - x
                return x + step, value + slope * step / 2

            slow = step * last_bend / last_slope > 0.3 and (known_b if rising else known_a) == _UNTRIED
            boost = 2 * boost if slow else 1.0
            length = abs(_rational_step(slope, bend, last - x, last_slope))
            length = max(length, boost * abs(step) if slow else 0.0, 2 * EPSILON * abs(x))
            trial = x + length if rising else x - length
            last, last_value, last_slope, last_bend = x, value, slope, bend

        # The search goes on from the latest defined point, which is an end of the bracket.
        near = x if isnan(last_value) else last
        onwards = rising if isnan(last_value) else last_slope > 0
        far, known, end = b if onwards else a, known_b if onwards else known_a, upper if onwards else lower
        passes = not a < trial < b
        reach = abs(last_slope * (far - near))
        if (known == _UNDEFINED and passes and reach <= max(enough, EPSILON)) or (
            known != _UNTRIED and touching(a, b)
        ):
            if isnan(last_value):
                break
            if known == _DEFINED or enough > 0:
                return near, last_value
            if abs(end - far) <= sqrt(EPSILON) * max(abs(far), abs(origin)):
                return end, last_value
            if isinf(end) and abs(near) > sqrt(horizon()):
                return end, inf  # the function overflowed while it was still rising
            if evaluate(far, *given)[0] == -inf:
                return near, last_value
            break
        if known == _UNTRIED and passes and isfinite(far):
            trial = far
        elif passes or (known != _UNTRIED and abs(trial - x) > older_move / 2):
            trial = between(near, far, haste)
            if known == _UNDEFINED and far == end:
                closer = far + (near - far) / haste
                trial = closer if a < closer < b else trial
            haste = hasten(haste)
        if isinf(far) and abs(near) >= horizon():
            return far, nan if isnan(last_value) else inf
        if isinf(far):
            trial = min(max(trial, -horizon()), horizon())
        move, older_move = abs(trial - x), move
        x = trial
    return nan, nan


@routine(rare=True)
def climb_instead(
    lower: float, upper: float, start: float, enough: float, *given: float, evaluate: Evaluate
) -> tuple[float, float]:
    """Climb, where a quicker method has failed."""
    return climb(lower, upper, start, enough, *given, evaluate=evaluate)
