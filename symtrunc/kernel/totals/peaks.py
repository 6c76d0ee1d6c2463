"""Find the peaks of an integrand along a ray, on the log scale in both the distance and the height."""

from math import expm1, inf, log, log1p, nan
from typing import Any

from symtrunc.kernel.routine import EPSILON, routine
from symtrunc.kernel.totals.panel import Integrand, at_log

HORIZON = 750.0  # the log distances that floats can hold
_RUNGS = 20000


@routine
def height_at(origin: float, direction: float, u: float, *given: float, integrand: Integrand) -> float:
    """The exponent in u, and -inf where it is not a number or overflows."""
    height: float = at_log(origin, direction, u, *given, integrand=integrand)[0]
    return height if height < inf else -inf


@routine
def _rung(centre: float, width: float, index: int, *, growth: float) -> float:
    """A point of a ladder whose steps grow away from `centre` by the factor exp(growth)."""
    reach = 2 * width * expm1(growth * abs(index))
    return centre + reach if index > 0 else centre - reach


@routine
def lowest_rung(
    origin: float,
    direction: float,
    centre: float,
    width: float,
    first: float,
    *given: float,
    height: Any,
    growth: float,
) -> int:
    """The index of a rung below which the integrand only falls, or 1 if it never does."""
    index = -1 - int(log1p(max(centre - max(first, -HORIZON), 0.0) / (2 * width)) / growth)
    if first > -inf:
        return index
    inner = height(origin, direction, _rung(centre, width, index + 1, growth=growth), *given)
    for _ in range(_RUNGS):
        place = _rung(centre, width, index, growth=growth)
        outer = height(origin, direction, place, *given)
        if outer < inner or outer < -1e280:
            break
        if place < -1e300:
            return 1
        inner = outer
        index -= 1
    return index


@routine
def next_bracket(
    origin: float,
    direction: float,
    centre: float,
    width: float,
    first: float,
    last: float,
    index: int,
    *given: float,
    height: Any,
    growth: float,
) -> tuple[int, float, float, float, float, float, float]:
    """Go up a ladder from `index` to a rung that tops its neighbours.

    The results are the next index, three places and their heights. The middle height is -inf if there is no
    such rung, and inf if the integrand never falls.
    """
    a = b = min(max(_rung(centre, width, index, growth=growth), first), last)
    at_a = at_b = height(origin, direction, b, *given)
    if b > first:
        at_a = inf  # the rung that a search starts from is not a peak, unless it ends the range
    for _ in range(_RUNGS):
        index += 1
        if b >= last:
            return index, a, b, b, at_a, at_b if at_b >= at_a else -inf, at_b
        c = min(max(_rung(centre, width, index, growth=growth), first), last)
        at_c = height(origin, direction, c, *given)
        if at_b >= at_a and at_b > at_c:
            return index, a, b, c, at_a, at_b, at_c
        if b > HORIZON and (at_c < at_b or at_c < -1e280):
            break
        if c > 1e300:
            return index, a, b, c, at_a, inf, at_c
        a, b, at_a, at_b = b, c, at_b, at_c
    return index, nan, nan, nan, -inf, -inf, -inf


@routine
def climb(
    origin: float,
    direction: float,
    a: float,
    b: float,
    c: float,
    at_a: float,
    at_b: float,
    at_c: float,
    *given: float,
    height: Any,
) -> tuple[float, float, float]:
    """Narrow a bracket by golden sections to about the width of its peak: the place, height and width."""
    for _ in range(int(-4 * log(EPSILON))):
        if at_b - min(at_a, at_c) < 2 + 64 * EPSILON * abs(at_b) or c - a < 8 * EPSILON * max(abs(b), 1.0):
            break
        place = b + 0.382 * (c - b if c - b > b - a else a - b)
        there = height(origin, direction, place, *given)
        if there > at_b:
            place, there, b, at_b = b, at_b, place, there
        if place < b:
            a, at_a = place, there
        else:
            c, at_c = place, there
    return b, at_b, c - a
