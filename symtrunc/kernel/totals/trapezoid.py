"""A first try at a smooth integral with one broad peak: the trapezoid rule, which gives NaN unless sure.

A coordinate v maps the whole line onto the range, with the log of the distance from each finite end.
The nodes are equally spaced in t, where v is linear in t about the peak and exponential far from it.
"""

from math import exp, inf, log, log1p, nan
from typing import Any

from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import EPSILON, Pack, routine
from symtrunc.kernel.totals.panel import Integrand, at_log
from symtrunc.kernel.totals.peaks import HORIZON, climb
from symtrunc.kernel.totals.summary import monomials, summarise

# How soon the nodes spread out, on the left and on the right, for 0, 1 and 2 finite ends. Towards a finite
# end the integrand falls like exp(-|v|), and towards an infinite one it may fall off a cliff.
_SPREADS = (1 / 64, 1 / 64, 1 / 2, 1 / 64, 1 / 4, 1 / 4)
_STEP, _WIDEST = 1 / 16, 0.5
_NODES = 400  # on each side, at most
# The even and the odd nodes must agree so well. The error of all together is about the square of that.
_AGREEMENT = 1e-11
# A narrower or a higher peak is blurred by the rounding of v or of the exponent.
_NARROWEST, _HIGHEST = 0.01, 300


@routine
def _at(lower: float, upper: float, v: float, *given: float, integrand: Integrand, ends: int) -> Any:
    """The integrand in v, on a range with so many finite ends."""
    if ends == 1:
        origin, direction = lower if lower > -inf else upper, 1.0 if lower > -inf else -1.0
        return (*at_log(origin, direction, v, *given, integrand=integrand),)
    odds = exp(-abs(v))
    if ends == 0:
        x = (1 / odds - odds) / (2 if v > 0 else -2)
        return (*integrand(x, 0.0, 0.0, x, abs(v) + log((1 + odds * odds) / 2), *given),)
    origin, span = lower if v < 0 else upper, upper - lower if v < 0 else lower - upper
    offset, rest = span * odds / (1 + odds), log1p(odds)
    values = [*integrand(origin + offset, origin, 0.0, offset, log(abs(span)) - abs(v) - rest, *given)]
    return values[0] - rest, *values[1:]


@routine
def _height(lower: float, upper: float, v: float, *given: float, at: Any) -> float:
    """The exponent in v."""
    height: float = at(lower, upper, v, *given)[0]
    return height


@routine
def _peak(lower: float, upper: float, *given: float, height: Any) -> tuple[float, float, float]:
    """The place, the height and the width of a peak that lies uphill from v = 0."""
    a, b, c = -1.0, 0.0, 1.0
    at_a, at_b, at_c = (
        height(lower, upper, a, *given),
        height(lower, upper, b, *given),
        height(lower, upper, c, *given),
    )
    for _ in range(10):
        if at_b >= at_a and at_b >= at_c:
            return climb(lower, upper, a, b, c, at_a, at_b, at_c, *given, height=height)
        v = c + 2 * (c - b) if at_c > at_a else a - 2 * (b - a)
        there = height(lower, upper, v, *given)
        if at_c > at_a:
            a, b, c, at_a, at_b, at_c = b, c, v, at_b, at_c, there
        else:
            a, b, c, at_a, at_b, at_c = v, a, b, there, at_a, at_b
    return nan, nan, nan


@routine
def _node(t: float, *, ends: int) -> tuple[float, float]:
    """The offset of a node from the peak, in widths, and its rate of change with t."""
    growth = exp(t)
    left, right = _SPREADS[2 * ends] / growth, _SPREADS[2 * ends + 1] * growth
    return t + (_SPREADS[2 * ends] - left) + (right - _SPREADS[2 * ends + 1]), 1 + left + right


@routine
def _falls_on(
    lower: float, upper: float, v: float, step: float, *given: float, height: Any, dense: float
) -> bool:
    """Whether the exponent only falls beyond v. The steps grow, once |v| exceeds `dense`."""
    previous = inf
    for _ in range(_NODES):
        there = height(lower, upper, v, *given)
        if there > previous or not abs(v) < HORIZON:
            return not there > previous
        step *= 1.5 if abs(v) >= dense else 1.0
        v, previous = v + step, there
    return False


@routine
def _trapezoid(
    lower: float,
    upper: float,
    cuts: Pack,
    *given: float,
    at: Any,
    height: Any,
    order: int,
    ends: int,
    dense: float,
) -> Any:
    """The summary of an integral with no cut inside its range, or NaN."""
    peak, top, width = _peak(lower, upper, *given, height=height)
    values = [*at(lower, upper, peak, *given)]
    centre = list(values[1:])
    sums = [0.0] * len(monomials(centre, order=order))
    sizes = [0.0] * len(sums)
    swings = [0.0] * len(sums)
    sure = lower < upper and width > _NARROWEST and abs(top) < _HIGHEST
    sure = sure and not any(lower < cut < upper for cut in cuts)
    width = min(width, _WIDEST)
    for level in range(1, 3):
        step = _STEP / level
        sums[:] = [0.0] * len(sums)
        sizes[:] = [0.0] * len(sums)
        swings[:] = [0.0] * len(sums)
        for side in range(-1, 2, 2):
            v, rate, faint = peak, 0.0, False
            for i in range(_NODES if sure else 0):
                offset, rate = _node(side * (i + 0.5) * step, ends=ends)
                v = peak + width * offset
                values[:] = [*at(lower, upper, v, *given)]
                weight = exp(values[0] - top) * rate
                products = [*monomials([values[1 + k] - centre[k] for k in range(len(centre))], order=order)]
                terms = [weight * product for product in products]
                sums[:] = [sums[k] + terms[k] for k in range(len(sums))]
                sizes[:] = [sizes[k] + abs(terms[k]) for k in range(len(sums))]
                swings[:] = [swings[k] + side * (1 - 2 * (i % 2)) * terms[k] for k in range(len(sums))]
                faint = not any(abs(terms[k]) > EPSILON / 16 * sizes[k] for k in range(len(sums)))
                if faint:
                    break
            onwards = side * width * rate * step
            sure = faint and _falls_on(lower, upper, v, onwards, *given, height=height, dense=dense)
        if sure and all(abs(swings[k]) <= _AGREEMENT * sizes[k] < inf for k in range(len(sums))):
            return (*summarise(top, [total * (width * step) for total in sums], centre),)
    return (*[nan for _ in sums],)


def trapezoid_rule(integrand: Function, cuts: int, order: int, ends: int, *, wavy: bool) -> Function:
    """Return the Function from (lower, upper, *cuts, *given) to a summary, for so many finite `ends`."""
    given = len(integrand.parameters) - 5
    at = _at.function(given=given, integrand=integrand, ends=ends)
    callees = {"at": at, "height": _height.function(given=given, at=at)}
    return _trapezoid.function(cuts=cuts, given=given, order=order, ends=ends, dense=8 * wavy, **callees)
