"""A global search: local ascent from the best separate points of samples over all scales."""

import itertools
import math

import numpy as np

from symtrunc.kernel.solvers.ascent import ascend, local_scales, restore
from symtrunc.kernel.solvers.landscape import EPSILON, FAR, Landscape, Point, Sample, with_entry
from symtrunc.kernel.solvers.sampling import Sampler
from symtrunc.kernel.solvers.scan import BLUR, REMOTE

_ROUNDS = 40
_DRAWS = 12
_STARTS = 4  # from each draw, and as many more for each further peak that it reveals
_MOST_STARTS = 20
_ROUGH = 1e-9
# Steps between whole points along a slanted constraint.
_SLANTS = [pair for pair in itertools.product(range(1, 6), repeat=2) if math.gcd(*pair) == 1]


def maximise(landscape: Landscape, start: Point, landmarks: Point) -> tuple[Point, float]:
    """Return the best point found and its value: -inf if none is feasible, NaN if no ascent settles."""
    nowhere = [math.nan] * len(start)
    bounds = zip(landscape.lower, landscape.upper, strict=True)
    if any(math.inf in (low, -high) or low - high > 8 * EPSILON * abs(low) for low, high in bounds):
        return nowhere, -math.inf
    with np.errstate(all="ignore"):
        first = landscape.sample([x if math.isfinite(x) else 0.0 for x in start])
        best, scales = _survey(landscape, first, Sampler(landscape, landmarks))
        if not best.counts:
            return nowhere, first.value if first.violation == 0 else -math.inf
        if not _is_unbounded(landscape, best):
            best, settled = _polish(landscape, best, scales)
        if _is_unbounded(landscape, best):
            return best.x, math.inf
    return (best.x, best.value) if settled else (nowhere, math.nan)


def _survey(landscape: Landscape, best: Sample, sampler: Sampler) -> tuple[Sample, Point]:
    """Draw starts about the best point so far, until a draw about a peak finds none higher."""
    scales = [abs(x) or 1.0 for x in best.x]
    for draw in range(_DRAWS):
        before = best
        peaks: list[Sample] = []
        kicks = sampler.kicks(best, scales) if draw and best.counts else []
        for used, sample in enumerate(kicks + sampler.starts(best.x, scales)[:_MOST_STARTS]):
            if used - len(kicks) >= _STARTS * max(len(peaks) if draw else 1, 1):
                break
            found = _settle(landscape, sample, scales, _ROUGH, rounds=1)[0]
            if not any(_is_level(found, peak) for peak in (best, *peaks)):
                found = _settle(landscape, found, scales, _ROUGH, rounds=6)[0]
            if found.counts and not any(_is_level(found, peak) for peak in peaks):
                peaks.append(found)
            best = min(best, found, key=lambda sample: (not sample.counts, sample.rank))
        if best.counts:
            best = _explore(landscape, best, scales)
            if _is_unbounded(landscape, best):
                break
            scales = [4 * scale for scale in local_scales(landscape, best, scales)]
        if draw >= (1 if best.counts else 2) and (_is_level(before, best) or not best.counts):
            break
    return best, scales


def _is_level(one: Sample, other: Sample) -> bool:
    return one.counts and other.counts and abs(one.merit - other.merit) <= 1e-6 * (1 + abs(one.merit))


def _explore(landscape: Landscape, best: Sample, scales: Point) -> Sample:
    """Try the long moves that no slope suggests: to a bound, to the other sign, to another magnitude."""

    def better(x: Point) -> Sample | None:
        trial = restore(landscape, x, scales)
        return trial if _gains(best, trial, 1e-14) else None

    k = len(best.x)
    for i in range(k):
        for rival in (landscape.lower[i], landscape.upper[i], -best.x[i]):
            if math.isfinite(rival) and rival != best.x[i]:
                best = better(with_entry(best.x, i, rival)) or best
    for powers in np.vstack([np.eye(k), np.ones(k)]).tolist():
        for factor in (4.0, 0.25):
            while trial := better([x * factor**power for x, power in zip(best.x, powers, strict=True)]):
                best, factor = trial, min(max(factor * factor, 1e-16), 1e16)
    return best


def _polish(landscape: Landscape, best: Sample, scales: Point) -> tuple[Sample, bool]:
    """Alternate local ascent and long moves until neither gains."""
    for _ in range(_ROUNDS):
        rested, settled = _settle(landscape, best, scales, 1e-15, _ROUNDS)
        best = _explore(landscape, rested, scales)
        if best is rested:
            return best, settled
    return best, False


def _settle(
    landscape: Landscape, at: Sample, scales: Point, tolerance: float, rounds: int
) -> tuple[Sample, bool]:
    """Return a local maximum, and whether the ascent to it came to rest.

    Whole unknowns move by steps that double while they gain, with the real ones refitted after each.
    """
    at, settled = _fit(landscape, at, scales, tolerance, rounds)
    axes = np.eye(len(at.x))[list(landscape.whole)]
    slants = _SLANTS if landscape.equalities else _SLANTS[:1]
    pairs = [
        p * a + sign * q * b
        for a, b in itertools.combinations(axes, 2)
        for p, q in slants
        for sign in (1, -1)
    ]
    moves = [sign * move for move in (*axes, *pairs) for sign in (1, -1)]
    tried = {at.x}
    for _ in range(10 * rounds):
        before = at
        for move in moves:
            stride = 1.0
            while stride < FAR and (x := landscape.clip((at.x + stride * move).tolist())) not in tried:
                tried.add(x)
                trial, rested = _fit(landscape, landscape.sample(x), scales, tolerance, rounds)
                if not _gains(at, trial, tolerance):
                    break
                at, settled, stride = trial, rested, stride * (2 if stride < 1e6 else 1e3)
        if at is before:
            return at, settled
    return at, False


def _fit(
    landscape: Landscape, at: Sample, scales: Point, tolerance: float, rounds: int
) -> tuple[Sample, bool]:
    """Ascend in the real unknowns, with fresh scales each round, until a round gains nothing."""
    if not landscape.moving or at.merit == -math.inf:
        return at, True
    for _ in range(rounds):
        at, before = ascend(landscape, at, scales, tolerance), at
        if not _gains(before, at, 100 * tolerance):
            return at, True
    return at, False


def _gains(old: Sample, new: Sample, tolerance: float) -> bool:
    if old.violation > 0:
        return new.violation < old.violation * (1 - 1e-6) and new.merit > -math.inf
    return new.violation == 0 and new.merit - tolerance * (1 + abs(new.merit)) > old.merit


def _is_unbounded(landscape: Landscape, best: Sample) -> bool:
    """Say whether only floats stopped the ascent: their rounding, their range, or a singular bound."""
    if best.value > FAR or best.value - best.merit > BLUR * (1 + abs(best.value) / 1e6):
        return True
    return any(_runs_out(landscape, best, i) for i in range(len(best.x)))


def _runs_out(landscape: Landscape, best: Sample, i: int) -> bool:
    """Say whether the objective still rises where floats can take one unknown no further."""
    x = best.x[i]

    def at(entry: float) -> Sample:
        return landscape.sample(with_entry(best.x, i, entry))

    def overflows(entry: float) -> bool:
        return (sample := at(entry)).violation == 0 and not math.isfinite(sample.value)

    behind = [x / 1024] if abs(x) > 1e140 or (abs(x) > REMOTE and overflows(1024 * x)) else []
    for end in (landscape.lower[i], landscape.upper[i]):
        is_singular = abs(x - end) <= 1e-11 * abs(x) + 1e-140 and not at(end).counts
        if is_singular or (0 < abs(x - end) < 1 / REMOTE and overflows(end + (x - end) / 1024)):
            behind.append(end + 1024 * (x - end))
    return any(best.value - at(entry).value > 0.01 for entry in behind)
