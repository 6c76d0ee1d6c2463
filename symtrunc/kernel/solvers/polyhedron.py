"""The maximum of a concave function of k unknowns where m linear inequalities hold.

`evaluate(*x, *given)` returns the value, the k slopes and the k·k bends, which are minus the Hessian.
`size(*x, *given)` returns the size of the terms η·s, which cancel against b.
"""

from collections.abc import Callable
from functools import partial
from math import inf, isfinite, isnan, nan

from symtrunc.kernel.routine import EPSILON, Pack, routine
from symtrunc.kernel.solvers.bracket import horizon
from symtrunc.kernel.solvers.interval import Evaluate, climb_instead, negligible
from symtrunc.kernel.solvers.quadratic import net, newton_step

_STEP_LIMIT = 3000  # a sup at infinity gains about one digit a step
_PATIENCE = 8
_MOST_ROUNDING = 1e-6  # of the sup; with more, the ascent fails rather than give a few digits


@routine
def _moved(x: Pack, d: Pack, t: float) -> tuple[float, ...]:
    """Return x + t·d, where a step onto 0 lands on it exactly."""
    return tuple(net(x[i] + t * d[i], abs(x[i])) for i in range(len(x)))


@routine
def _along(t: float, *rest: float, evaluate: Evaluate, k: int) -> tuple[float, ...]:
    """Return the value, slope and bend at x + t·d; `rest` is (*x, *d, *given)."""
    value, *found = evaluate(*_moved(rest[:k], rest[k : 2 * k], t), *rest[2 * k :])
    slope = sum(found[i] * rest[k + i] for i in range(k))
    bend = sum(rest[k + i] * sum(found[k + i * k + e] * rest[k + e] for e in range(k)) for i in range(k))
    return value, slope, bend


@routine
def _is_sound(value: float, base_value: float, promise: float, onward: float) -> bool:
    """Say whether a full step did well enough. Small gains are judged by the slope, which has more digits."""
    if onward < -0.3:
        return onward >= -8 and value >= base_value + promise / 8
    return onward >= 0 or value >= base_value - 64 * negligible(value) or promise < 1e-6


@routine
def _limit(x: Pack, d: Pack, start: Pack) -> tuple[float, ...]:
    """Return the end of the ray from x along d if only one unknown still drifts, and else x."""
    drifts = [1.0 if abs(d[i]) > abs(x[i] - start[i]) / 1000 else 0.0 for i in range(len(x))]
    return tuple(d[i] * inf if drifts[i] == 1 and sum(drifts) == 1 else x[i] for i in range(len(x)))


@routine
def _has_no_bend(x: float) -> bool:
    """Say whether an unknown is so large that a curvature of its own scale, 1/x², underflows."""
    return x * x * (EPSILON * EPSILON * EPSILON) > horizon()


@routine
def ascend(
    start: Pack,
    rows: Pack,
    limits: Pack,
    *given: float,
    evaluate: Evaluate,
    size: Callable[..., float],
    k: int,
    m: int,
) -> tuple[float, ...]:
    """Return the maximiser and the sup of a concave function where rows·x <= limits.

    Where the sup is a limit along one axis, that unknown is infinite. Along any other ray the point is a far
    one that attains the sup to rounding, since infinities would lose the ray's direction.
    """
    # x is on the ray from `base` along d. `promise` is the slope there, and `onward` the share left at x.
    x = list(start)
    base = [0.0] * k
    d = list(start)
    bends = [0.0] * (k * k)
    base_value, promise, reach, best, least_promise = nan, 1.0, 1.0, -inf, inf
    full_step, short_steps, stalls = False, 0, 0
    if any(_has_no_bend(start[i]) for i in range(k)):
        return *([nan] * k), nan
    for iteration in range(_STEP_LIMIT):
        if any(sum(rows[j * k + i] * x[i] for i in range(k)) > limits[j] for j in range(m)):
            metric = [bend if isfinite(bend) else 0.0 for bend in bends]
            inside, *back = newton_step(x, [0.0] * k, metric, rows, limits, k=k, m=m)
            if inside == -inf and iteration == 0:
                return *([nan] * k), -inf
            x[:] = _moved(x, back, 1.0)
        value, *found = evaluate(*x, *given)
        if value == inf:
            return *x, inf
        bends = found[k:]
        defined = isfinite(value + sum(found))
        onward = sum(found[i] * d[i] for i in range(k)) / promise
        short_steps = short_steps + 1 if full_step and onward > 0.3 and reach > 1.5 else 0
        creeping = short_steps > 2 and promise > 1e-6

        if not defined and not (full_step or iteration == 0):
            break
        if not defined or creeping or (full_step and not _is_sound(value, base_value, promise, onward)):
            # A function that overflows at the start is approached from the origin.
            t = 3.0 if creeping else max(1 / (1 - onward), 0.25) if defined else 0.5
            enough = min(promise, 1.0) / 100
            t, value = climb_instead(
                0.0, reach, t, enough, *base, *d, *given, evaluate=partial(_along, evaluate=evaluate, k=k)
            )
            if value == inf:
                return *[base[i] if d[i] == 0 else d[i] * inf for i in range(k)], inf
            x[:] = _moved(base, d, t)
            full_step = False
            continue

        reach, *d = newton_step(x, found[:k], bends, rows, limits, k=k, m=m)
        promise, previous = sum(found[i] * d[i] for i in range(k)), promise
        if not reach > 0 or isnan(promise):
            break
        stalls = 0 if value > best + negligible(value) or promise < least_promise / 2 else stalls + 1
        best, least_promise = max(best, value), min(least_promise, promise)
        # The loss from rounding x itself. Where it is large, floats cannot tell a peak from a ridge.
        blur = sum(abs(bends[i * k + i] * x[i]) * abs(x[i]) for i in range(k)) * EPSILON * EPSILON
        rounding = negligible(value) + 16 * blur
        if promise <= rounding or stalls > _PATIENCE:
            if promise > 1e5 * rounding or blur > 1e-6 + 16 * negligible(min(value, 0.0)):
                break
            # Far out on a plateau, large terms cancel exactly; at a sharp peak they do not.
            if min(EPSILON * size(*x, *given), blur / EPSILON) > _MOST_ROUNDING * (1 + abs(value)):
                break
            if stalls > _PATIENCE:
                return *x, value
            if iteration > 3 and onward > 0.25 and promise > previous / 8 and reach == inf:
                return *_limit(x, d, start), value + promise
            return *_moved(x, d, 1.0), value + promise / 2
        if any(abs(x[i]) > horizon() for i in range(k)):
            return *x, inf
        base = list(x)
        base_value, full_step = value, True
        x[:] = _moved(base, d, 1.0)
    return *([nan] * k), nan
