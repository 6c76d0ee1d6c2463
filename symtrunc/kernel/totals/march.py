"""March away from a peak in panels whose length adapts, until what is left cannot matter."""

from math import exp, floor, inf, log, nan
from typing import Any

from symtrunc.kernel.routine import EPSILON, Pack, routine
from symtrunc.kernel.totals.panel import Integrand, rule_weights, sample
from symtrunc.kernel.totals.summary import monomials, summarise, underflow

_PANELS = 4000
_DIRECT = 32  # terms in a block that is added up one by one
_INTERPOLATED = 128  # the fewest terms for which interpolation pays


@routine
def _noise(
    origin: float,
    direction: float,
    start: float,
    distance: float,
    begin: float,
    length: float,
    top: float,
    rule: Pack,
    centre: Pack,
    *given: float,
    panel: Any,
    order: int,
) -> Any:
    """The relative rounding error in each monomial: what two very short panels still fail to resolve."""
    floors = [abs(size) for size in monomials(centre, order=order)]
    floors[0] = 0.0
    count = len(floors)
    noise = [inf] * len(floors)
    for side in range(2):
        place = begin + length * (0.3 + 0.41 * side)
        found = [
            *panel(origin, direction, start, distance, place, length / 1024, 0, top, rule, centre, *given)
        ]
        # A steep or unresolved stretch says nothing about rounding.
        calm = abs(found[1] - found[2]) < 1 and found[3 + count] < 1e-4 * found[3 + 2 * count]
        for k in range(len(floors)):
            share = found[3 + count + k] / (found[3 + 2 * count + k] + floors[k] * found[3 + 2 * count])
            noise[k] = min(noise[k], share if calm and share > 0 else 0.0)
    return (*noise,)


@routine
def march(
    origin: float,
    direction: float,
    start: float,
    distance: float,
    side: float,
    length: float,
    step: float,
    rule: Pack,
    *given: float,
    panel: Any,
    integrand: Integrand,
    order: int,
    whole: bool,
    smooth: bool,
    endless: bool,
) -> Any:
    """The summary of one side of a peak, after the number of terms at which a sum leaves off for an integral.

    The integrand must not have a peak of its own within `length`, which is in terms or in u.
    """
    here = [*sample(origin, direction, start, distance, 0.0, *given, integrand=integrand, whole=whole)]
    top = here[0]
    if top == -inf:
        here[:] = [0.0] * len(here)
    floors = [abs(size) for size in monomials(here[1:], order=order)]
    floors[0] = 0.0
    count = len(floors)
    beyond = -inf
    if length < inf:
        end = side * (length - 1 if whole else length)
        beyond = sample(origin, direction, start, distance, end, *given, integrand=integrand, whole=whole)[0]
    if not whole and abs(top) * EPSILON > 1 / 64:
        # Rounding hides the shape of the peak, but so high a one is the log total to its last digits.
        end = side * min(step, length)
        beyond = sample(origin, direction, start, distance, end, *given, integrand=integrand, whole=whole)[0]
        if top > 0 and not beyond < inf:
            return 0.0, inf, *[nan for _ in floors[1:]]
        return 0.0, top, *here[1:], *[nan for _ in floors[len(here) :]]

    weights = list(rule)
    sums = [0.0] * len(floors)
    sizes = [0.0] * len(floors)
    noise = [0.0] * len(floors)
    position = 0.0
    rejections = 0
    for _ in range(_PANELS):
        span = min(step, length - position)
        terms = 0
        if whole:
            span = floor(span)
            if span < _INTERPOLATED or not smooth:
                span = min(float(_DIRECT), length - position)
                terms = int(span)
            else:
                weights[:] = rule_weights(span, degree=2 * (len(rule) - 1))
        begin = side * (position - 0.5 if whole else position)
        found = [
            *panel(
                origin, direction, start, distance, begin, side * span, terms, top, weights, here[1:], *given
            )
        ]
        if found[0] > top:
            shrink = exp(top - found[0]) if found[0] - top < underflow() else 0.0
            for k in range(len(floors)):
                sums[k] *= shrink
                sizes[k] *= shrink
            top = found[0]

        # The rule's own error is thousands of times below the coefficients that are tested.
        tolerance = EPSILON * (8192 + 4 * abs(top))
        mass = sizes[0] + found[3 + 2 * count]
        resolved = terms > 0 or mass < inf
        for k in range(len(floors)):
            size = sizes[k] + found[3 + 2 * count + k] + floors[k] * mass
            if found[3 + count + k] > (tolerance + 8 * noise[k]) * size:
                resolved = False
            # A feature may overflow far out in a panel that was longer than it had to be.
            overshot = found[2] - top < 4 * log(EPSILON) and found[1] - found[2] > 20 and terms == 0
            if overshot and sizes[k] < inf and not size < inf:
                resolved = False
        if not resolved:
            rejections += 1
            if rejections % 3 == 0:
                probed = [
                    *_noise(
                        *(origin, direction, start, distance, begin, side * span, top),
                        weights,
                        here[1:],
                        *given,
                        panel=panel,
                        order=order,
                    )
                ]
                for k in range(len(floors)):
                    noise[k] = max(noise[k], probed[k])
            step = span / 2
            # A cliff where x leaves the range of floats belongs to the arithmetic, not to the integrand.
            cliff = not whole and abs(start + side * position) > 700 and step < 1e-6
            if cliff or (not whole and position + step == position):
                break
            continue

        for k in range(len(floors)):
            sums[k] += found[3 + k]
            sizes[k] += found[3 + 2 * count + k]
        if span >= length - position or not mass < inf:
            return 0.0, *summarise(top, sums, here[1:])
        position += span
        step = max(span, step) * (3 if rejections == 0 else 1)
        rejections = 0

        drop = found[1] - found[2]
        ahead = span / min(drop, 1.0) if drop > 0 else inf
        steepness = (abs(drop) / span + 1 / position) / 24
        spent = mass > 0 and not beyond - top > log(EPSILON) - 20
        level = whole and smooth and endless and length == inf and terms == 0
        for k in range(len(floors)):
            unseen = EPSILON / 4 * (sizes[k] + floors[k] * mass)
            edge = found[3 + 3 * count + k]
            if (edge * ahead if smooth else found[3 + 2 * count + k]) > unseen:
                if k > 0 and found[2] - top < -0.9 * underflow():
                    sums[k] = sizes[k] = nan  # a moment that lives where the weights underflow
                else:
                    spent = False
            if edge * steepness > unseen:
                level = False
        if spent or level:
            return 0.0 if spent else position, *summarise(top, sums, here[1:])
        if position > 1e300:
            break
    return 0.0, *[nan for _ in floors]
