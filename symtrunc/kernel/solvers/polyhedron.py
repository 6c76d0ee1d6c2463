"""The maximum of a concave function of k unknowns where m linear inequalities hold.

`evaluate(*x, *given)` returns the value, the k slopes and the k·k bends, which are minus the Hessian.
"""

from functools import partial
from math import inf, isfinite, isnan, nan

from symtrunc.kernel.routine import EPSILON, Pack, routine
from symtrunc.kernel.solvers.bracket import horizon
from symtrunc.kernel.solvers.interval import Evaluate, climb, negligible
from symtrunc.kernel.solvers.quadratic import net, newton_step

_STEP_LIMIT = 3000  # a sup at infinity gains about one digit a step
_PATIENCE = 8


@routine
def _along(t: float, *rest: float, evaluate: Evaluate, k: int) -> tuple[float, ...]:
    """Return the value, slope and bend at x + t·d; `rest` is (*x, *d, *given)."""
    value, *found = evaluate(
        *[net(rest[i] + t * rest[k + i], abs(rest[i])) for i in range(k)], *rest[2 * k :]
    )
    slope = sum(found[i] * rest[k + i] for i in range(k))
    bend = sum(rest[k + i] * sum(found[k + i * k + e] * rest[k + e] for e in range(k)) for i in range(k))
    return value, slope, bend


@routine
def ascend(
    start: Pack, rows: Pack, limits: Pack, *given: float, evaluate: Evaluate, k: int, m: int
) -> tuple[float, ...]:
    """Return the maximiser and the sup of a concave function where rows·x <= limits.

    Where the sup is a limit along one axis, that unknown is infinite. Along any other ray the point is a far
    one that attains the sup to rounding, since infinities would lose the ray's direction.
    """
    x = list(start)
    base = list(start)
    d = [0.0] * k
    bends = [0.0] * (k * k)
    base_value, promise, reach = nan, nan, inf
    best, least_promise = -inf, inf
    searched, short_steps, stalls = True, 0, 0
    for iteration in range(_STEP_LIMIT):
        if any(sum(rows[j * k + i] * x[i] for i in range(k)) > limits[j] for j in range(m)):
            metric = [bend if isfinite(bend) else 0.0 for bend in bends]
            inside, *back = newton_step(x, [0.0] * k, metric, rows, limits, k=k, m=m)
            if inside == -inf and iteration == 0:
                return *([nan] * k), -inf
            x = [net(x[i] + back[i], abs(x[i])) for i in range(k)]
        value, *found = evaluate(*x, *given)
        if value == inf:
            return *x, inf
        slopes = found[:k]
        bends = found[k:]
        defined = isfinite(value + sum(found))
        onward = sum(slopes[i] * d[i] for i in range(k)) / promise

        if not searched:
            short = onward > 0.3 and reach > 1.5
            short_steps = short_steps + 1 if short else 0
            good = onward >= -0.3 or (onward >= -8 and value >= base_value + promise / 8)
            rose = onward >= 0 or value >= base_value - 64 * negligible(value) or promise < 1e-6
            if not (defined and good and rose) or (short_steps > 2 and promise > 1e-6):
                guess = 0.5 if not defined else min(3.0, reach) if short else max(1 / (1 - onward), 0.25)
                line = min(promise, 1.0) / 100
                t, value = climb(
                    0.0,
                    reach,
                    guess,
                    line,
                    *base,
                    *d,
                    *given,
                    evaluate=partial(_along, evaluate=evaluate, k=k),
                )
                if value == inf:
                    return *[base[i] if d[i] == 0 else d[i] * inf for i in range(k)], inf
                x = [net(base[i] + t * d[i], abs(base[i])) for i in range(k)]
                searched = True
                continue
        if not defined:
            if iteration > 0 or all(x[i] == 0 for i in range(k)):
                break
            # The function overflows at the start: come at it from the origin.
            base = [0.0] * k
            d = list(x)
            promise, reach, searched = 1.0, 1.0, False
            continue

        previous = promise
        reach, *d = newton_step(x, slopes, bends, rows, limits, k=k, m=m)
        promise = sum(slopes[i] * d[i] for i in range(k))
        if not reach > 0 or isnan(promise):
            break
        progress = value > best + negligible(value) or promise < least_promise / 2
        stalls = 0 if progress else stalls + 1
        best, least_promise = max(best, value), min(least_promise, promise)
        blur = sum(abs(bends[i * k + i] * x[i]) * abs(x[i]) for i in range(k)) * EPSILON * EPSILON
        rounding = negligible(value) + 16 * blur
        if promise <= rounding or (stalls > _PATIENCE and promise <= 1e5 * rounding):
            if blur > 1e-6 * (1 + abs(value)):
                break  # neighbouring floats differ too much for this to be a maximum
            if stalls > _PATIENCE:
                return *x, value
            drifts = [1.0 if abs(d[i]) > abs(x[i] - start[i]) / 1000 and d[i] != 0 else 0.0 for i in range(k)]
            fades = iteration > 3 and onward > 0.25 and promise > previous / 8 and reach == inf
            return *[
                d[i] * inf if fades and sum(drifts) == 1 and drifts[i] == 1 else x[i] + d[i] for i in range(k)
            ], value + promise / 2
        if stalls > _PATIENCE:
            break
        if any(abs(x[i]) > horizon() for i in range(k)):
            return *x, inf
        base = list(x)
        base_value, searched = value, False
        x = [net(x[i] + d[i], abs(x[i])) for i in range(k)]
    return *([nan] * k), nan
