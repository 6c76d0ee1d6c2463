"""Integrals and sums of any integrand: cut the range into rays, and march out from each peak of each ray."""

from fractions import Fraction
from math import ceil, exp, floor, inf, isnan, log, log1p, nan
from typing import Any

from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import EPSILON, Pack, routine
from symtrunc.kernel.totals.march import march
from symtrunc.kernel.totals.panel import DEGREE, Integrand, at_log, panel, rule_weights, sample
from symtrunc.kernel.totals.peaks import climb, height_at, lowest_rung, next_bracket
from symtrunc.kernel.totals.summary import merge, monomials, summarise, underflow

SHORT = 128  # the most terms that are added up with no search for peaks
_PEAKS = 64
_VAST = 2.0**40
_LEGS = 60
_SPLIT = 0.4871  # where the rays from two ends meet: off the middle, where symmetric integrands peak


@routine
def short_sum(lower: float, upper: float, *given: float, integrand: Integrand, order: int) -> Any:
    """The summary of 1 to 128 terms between whole ends, or else NaN."""
    heights = [0.0] * SHORT
    values = [*sample(lower - 1, 1.0, 0.0, 1.0, 0.0, *given, integrand=integrand, whole=True)]
    sums = [0.0] * len(monomials(values[1:], order=order))
    if not 0 <= upper - lower < SHORT:
        return (*[nan for _ in sums],)
    count = int(upper - lower + 1)
    stored = [0.0] * (SHORT * len(values))
    best = 0
    for i in range(count):
        if i > 0:
            values[:] = [*sample(lower - 1, 1.0, 0.0, 1.0, i, *given, integrand=integrand, whole=True)]
        heights[i] = values[0]
        for k in range(len(values)):
            stored[i * len(values) + k] = values[k]
        if heights[i] > heights[best] or isnan(heights[i]):
            best = i
    top = heights[best]
    values[:] = [stored[best * len(values) + k] for k in range(len(values))]
    if not abs(top) < inf:
        return top, *[nan for _ in sums[1:]]
    for i in range(count):
        if heights[i] - top > -underflow():
            weight = exp(heights[i] - top)
            products = [
                *monomials(
                    [stored[i * len(values) + k] - values[k] for k in range(1, len(values))], order=order
                )
            ]
            for k in range(len(sums)):
                sums[k] += weight * products[k]
    return (*summarise(top, sums, values[1:]),)


@routine
def _around_peak(
    origin: float,
    direction: float,
    place: float,
    width: float,
    left: float,
    right: float,
    extent: float,
    rule: Pack,
    summary: Pack,
    *given: float,
    march: Any,
    tail: Any,
    merge: Any,
    whole: bool,
) -> Any:
    """Add to a summary the part of a ray from the log distance `left` to `right`, which has one peak."""
    total = list(summary)
    distance = exp(place) if place < log(extent) else extent
    before, after = exp(left), exp(right) if right < log(extent) else extent
    back, forth, step = place - left, right - place, 2 * width
    if not whole and abs(place) < 600:
        # Neighbours must meet at one distance, to more digits than its log has.
        back = -log1p((before - distance) / distance) if back < 0.5 else back
        forth = log1p((after - distance) / distance) if forth < 0.5 else forth
    if whole:
        before, after = floor(before), floor(after)
        distance = min(max(floor(distance + 0.5), before + 1), after)
        back, forth, step = distance - 1 - before, after - distance + 1, max(step * distance, 32.0)
        if after <= before:
            return (*total,)
    for side in range(-1, 2, 2):
        length = forth if side > 0 else back
        start = distance - 1 if whole and side < 0 else distance
        for _ in range(_LEGS if whole else 1):
            if length <= 0:
                break
            # Counted back from a vast distance, small ones would not be whole: the count starts afresh.
            leg = (
                min(length, floor(start * (1 - 2.0**-20))) if whole and side < 0 and start > _VAST else length
            )
            found = [*march(origin, direction, place, start, side, leg, step, rule, *given)]
            total[:] = [*merge(total, found[1:])]
            if tail is not None and found[0] > 0:
                start += found[0] - 0.5
                found[:] = tail(origin, direction, log(start), start, 1.0, inf, 1.0, rule, *given)
                total[:] = [*merge(total, found[1:])]
            if leg == length:
                break
            start -= leg
            length = start - before
    return (*total,)


@routine
def _ray(
    origin: float,
    direction: float,
    extent: float,
    rule: Pack,
    summary: Pack,
    *given: float,
    integrand: Integrand,
    height: Any,
    around_peak: Any,
    merge: Any,
    whole: bool,
    smooth: bool,
    growth: float,
) -> Any:
    """Add to a summary the distances up to `extent` along a ray: from 0, or from 1 for a sum."""
    first, last = 0.0 if whole else -inf, log(extent)
    seed = min(last, 0.0)
    places = [0.0] * _PEAKS
    heights = [0.0] * _PEAKS
    widths = [0.0] * _PEAKS
    count = 0
    if whole:
        # The first terms of a sum are met from their own end, where whole numbers are exact.
        heights[0] = height(origin, direction, 0.0, *given) if smooth else summary[0]
        widths[0] = 1.0
        count = 1
    faint = 2 * log(EPSILON)  # a peak this far below the best cannot show, even in a variance
    best = max(summary[0], heights[0]) if whole else summary[0]
    blank = True  # until the integrand shows a positive, finite value

    # One ladder covers the ray; each narrow peak then gets its own, which finds its neighbours.
    for ladder in range(_PEAKS + 1 if smooth else 0):
        centre, width = seed, 0.5
        if ladder > count:
            break
        if ladder > 0:
            centre, width = places[ladder - 1], widths[ladder - 1]
            hidden = heights[ladder - 1] - best < faint or abs(heights[ladder - 1]) * EPSILON > 1 / 1024
            if hidden or width > 0.2 * (1 + abs(centre - seed)) or abs(centre) > 700:
                continue
        index = lowest_rung(origin, direction, centre, width, first, *given, height=height, growth=growth)
        if index > 0:
            return inf, *[nan for _ in summary[1:]]
        for _ in range(8 * _PEAKS):
            index, a, b, c, at_a, at_b, at_c = next_bracket(
                origin, direction, centre, width, first, last, index, *given, height=height, growth=growth
            )
            if at_b == inf:
                return inf, *[nan for _ in summary[1:]]
            known = at_b == -inf
            blank = blank and known
            for i in range(count):
                known = known or a <= places[i] <= c
            if not known:
                b, at_b, breadth = climb(origin, direction, a, b, c, at_a, at_b, at_c, *given, height=height)
                for i in range(count):
                    known = known or abs(b - places[i]) < min(breadth, widths[i])
                if at_b - best >= faint and not known:
                    if count == _PEAKS:
                        return (*[nan for _ in summary],)
                    places[count], heights[count], widths[count] = b, at_b, breadth
                    best = max(best, at_b)
                    count += 1
            if not c < last:
                break

    if smooth and blank:
        there = at_log(origin, direction, seed, *given, integrand=integrand)[0]
        return (*merge(summary, [there, *[nan for _ in summary[1:]]]),)
    total = list(summary)
    for i in range(count):
        if heights[i] - best >= faint or not smooth:
            left, right = -inf, last
            for j in range(count):
                middle = (places[i] + places[j]) / 2
                if whole:
                    # Halfway in distance: counted back from a vast one, small distances would not be whole.
                    middle = max(places[i], places[j]) + log((1 + exp(-abs(places[i] - places[j]))) / 2)
                if heights[j] - best >= faint and places[j] < places[i]:
                    left = max(left, middle)
                if heights[j] - best >= faint and places[j] > places[i]:
                    right = min(right, middle)
            total[:] = [
                *around_peak(
                    origin, direction, places[i], widths[i], left, right, extent, rule, total, *given
                )
            ]
    return (*total,)


@routine
def _total(
    lower: float,
    upper: float,
    cuts: Pack,
    *given: float,
    ray: Any,
    short_sum: Any,
    merge: Any,
    size: int,
    degree: int,
    whole: bool,
) -> Any:
    """The log total of an integrand over a range, then the means and covariances of its features."""
    total = [nan] * size
    if isnan(lower) or isnan(upper):
        return (*total,)
    total[0] = -inf
    rule = list(rule_weights(inf, degree=degree))
    stops = list(cuts)
    # A piece of a sum leaves out its left end.
    left, end = (ceil(lower) - 1, floor(upper)) if whole else (lower, upper)
    for _ in range(len(cuts) + 1):
        if not left < end:
            break
        right = end
        for i in range(len(cuts)):
            if left < stops[i] < right:
                right = stops[i]
        width = right - left
        near = 0.0 if left == -inf else inf if right == inf else _SPLIT * width
        if whole:
            near = width if width < _VAST else floor(near)
        if whole and width <= SHORT:
            total[:] = [*merge(total, [*short_sum(left + 1, right, *given)])]
        else:
            for side in range(2):
                extent = near if side == 0 else 0.0 if right == inf else width - near
                origin = left if side == 0 else right + 1 if whole else right
                if extent > 0 and total[0] < inf:
                    total[:] = [*ray(origin, 1.0 - 2 * side, extent, rule, total, *given)]
        left = right
    return (*total,)


def general_total(
    integrand: Function,
    cuts: int,
    order: int,
    *,
    whole: bool,
    smooth: bool,
    endless: bool,
    wavy: bool,
    any_precision: bool,
) -> Function:
    """Return the Function from (lower, upper, *cuts, *given) to a summary.

    The cuts, which must split the whole line, are where the integrand is not smooth; a cut of a sum is the
    last term of its piece. The terms of a `smooth` sum may be interpolated, and the range of an `endless` one
    is infinite. A `wavy` integrand may have many peaks.
    """
    features, given = len(integrand.results) - 1, len(integrand.parameters) - 5
    size = 1 + features + (order - 1) * features * (features + 1) // 2
    degree = 2 * DEGREE if any_precision else DEGREE
    shared = {"given": given, "rule": degree // 2 + 1}
    merged = merge.function(first=size, second=size, features=features)

    def marching(whole: bool) -> Function:
        form = {"integrand": integrand, "order": order, "whole": whole, **shared}
        one_panel = panel.function(centre=features, any_precision=any_precision, **form)
        return march.function(panel=one_panel, smooth=smooth, endless=endless, **form)

    marches = {"march": marching(whole), "tail": marching(False) if whole and smooth and endless else None}
    shared |= {"summary": size, "whole": whole}
    around_peak = _around_peak.function(merge=merged, **marches, **shared)
    height = height_at.function(given=given, integrand=integrand)
    # Rungs that spread by half from each to the next show the twin of a peak as a rise.
    growth = Fraction(1, 20) if wavy else Fraction(2, 5)
    ray = _ray.function(
        integrand=integrand,
        height=height,
        merge=merged,
        around_peak=around_peak,
        smooth=smooth,
        growth=growth,
        **shared,
    )
    short = short_sum.function(given=given, integrand=integrand, order=order) if whole else None
    return _total.function(
        cuts=cuts, given=given, ray=ray, short_sum=short, merge=merged, size=size, degree=degree, whole=whole
    )
