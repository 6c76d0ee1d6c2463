"""A global search: local ascent from the best separate points of a fixed sample over all scales."""

from __future__ import annotations

import itertools
import math
import random

import numpy as np

from symtrunc.kernel.solvers.ascent import ascend, restore
from symtrunc.kernel.solvers.landscape import EPSILON, FAR, Landscape, Point, Sample, with_entry

_POINTS_PER_UNKNOWN = 64
_RESTORED = 24  # infeasible points that are moved onto the constraints, when few are feasible
_STARTS = 8
_ROUNDS = 40


def maximise(landscape: Landscape, start: Point) -> tuple[Point, float]:
    """Return the best point found and its value: -inf if none is feasible, NaN if no ascent settles."""
    nowhere = [math.nan] * len(start)
    bounds = list(zip(landscape.lower, landscape.upper, strict=True))
    if any(
        low == math.inf or high == -math.inf or low - high > 8 * EPSILON * abs(low) for low, high in bounds
    ):
        return nowhere, -math.inf
    start = [x if math.isfinite(x) else 0.0 for x in start]
    centre = landscape.clip(start)
    scales = [abs(x) or abs(clipped) or 1.0 for x, clipped in zip(start, centre, strict=True)]
    with np.errstate(all="ignore"):
        pool = _pool(landscape, centre, scales)
        found = [_settle(landscape, sample, scales, 1e-9)[0] for sample in _starts(pool)]
        if not any(sample.counts for sample in found):
            values = [sample.value for sample in pool if sample.violation == 0]
            known = [value for value in values if not math.isnan(value)]
            return nowhere, max(known, default=math.nan if values else -math.inf)
        best, settled = _polish(landscape, min(found, key=lambda sample: sample.rank), scales)
        if _is_unbounded(landscape, best):
            return best.x, math.inf
    return (best.x, best.value) if settled else (nowhere, math.nan)


def _draw(source: random.Random, low: float, high: float, centre: float, scale: float) -> float:
    """Return a bound, a point between two, or one at a heavy-tailed distance from a landmark."""
    ends = [end for end in (low, high) if math.isfinite(end)]
    kind = source.random()
    if ends and kind < 0.2:
        return ends[int(source.random() * len(ends))]
    if len(ends) == 2 and kind < 0.6:
        return low + (high - low) * source.random()
    anchors = [centre, centre, *ends, min(max(0.0, low), high)]
    anchor = anchors[int(source.random() * len(anchors))]
    scale = abs(anchor) if anchor and source.random() < 0.5 else scale
    distance = min(scale, high - low) * math.exp(
        min(max(math.tan(math.pi * (source.random() - 0.5)), -300), 300)
    )
    sides = [x for x in (anchor - distance, anchor + distance) if low <= x <= high] or [anchor]
    return sides[int(source.random() * len(sides))]


def _pool(landscape: Landscape, centre: Point, scales: Point) -> list[Sample]:
    """Return the same spread of points on every machine, feasible ones among them wherever possible."""
    source = random.Random(0)
    axes = list(zip(landscape.lower, landscape.upper, centre, scales, strict=True))
    drawn = [[_draw(source, *axis) for axis in axes] for _ in range(_POINTS_PER_UNKNOWN * len(axes))]
    pool = [landscape.sample(x) for x in dict.fromkeys(map(landscape.clip, [centre, *drawn]))]
    outside = [sample for sample in pool if sample.violation > 0]
    feasible = sum(sample.counts for sample in pool)
    nearest = sorted(outside, key=lambda sample: sample.rank)
    chosen = (sample for pair in zip(outside, nearest, strict=True) for sample in pair)
    for sample in itertools.islice(
        dict.fromkeys(chosen), _RESTORED if feasible < _RESTORED else _RESTORED // 4
    ):
        pool.append(restore(landscape, sample.x, _sizes(sample.x, scales)))
    return pool


def _starts(pool: list[Sample]) -> list[Sample]:
    """Return the best samples that beat their nearest neighbours, and then the best of the others."""
    ranked = sorted(
        (sample for sample in dict.fromkeys(pool) if sample.merit > -math.inf), key=lambda s: s.rank
    )
    ranked = ranked[: max(sum(sample.counts for sample in ranked), 2 * _STARTS)]
    if len(ranked) <= 3:
        return ranked
    # Distances are between ranks along each axis, which no change of scale alters.
    places = np.array([np.searchsorted(np.sort(axis), axis) for axis in np.array([s.x for s in ranked]).T]).T
    distances = ((places[:, None] - places[None]) ** 2).sum(axis=2)
    neighbours = np.argsort(distances, axis=1, kind="stable")[
        :, : min(places.shape[1] + 3, len(ranked) // 6 + 2)
    ]
    summits = [sample for i, sample in enumerate(ranked) if neighbours[i].min() >= i]
    return list(dict.fromkeys([*summits[:_STARTS], *ranked[:2]]))


def _explore(landscape: Landscape, best: Sample, scales: Point) -> Sample:
    """Try the long moves that no slope suggests: to a bound, to the other sign, to another magnitude."""

    def better(x: Point) -> Sample | None:
        trial = restore(landscape, x, _sizes(x, scales))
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


def _sizes(x: Point, scales: Point) -> list[float]:
    return [abs(entry) or scale for entry, scale in zip(x, scales, strict=True)]


def _polish(landscape: Landscape, best: Sample, scales: Point) -> tuple[Sample, bool]:
    """Alternate local ascent and long moves until neither gains."""
    for _ in range(_ROUNDS):
        rested, settled = _settle(landscape, best, scales, 1e-15)
        best = _explore(landscape, rested, scales)
        if best is rested:
            return best, settled
    return best, False


def _settle(landscape: Landscape, at: Sample, scales: Point, tolerance: float) -> tuple[Sample, bool]:
    """Return a local maximum, and whether the ascent to it came to rest.

    Whole unknowns move by steps that double while they gain, with the real ones refitted after each.
    """
    at, settled = _fit(landscape, at, scales, tolerance)
    axes = np.eye(len(at.x))[list(landscape.whole)]
    pairs = [a + sign * b for a, b in itertools.combinations(axes, 2) for sign in (1, -1)]
    moves = [sign * move for move in (*axes, *pairs) for sign in (1, -1)]
    tried = {at.x}
    for _ in range(10 * _ROUNDS):
        before = at
        for move in moves:
            stride = 1.0
            while stride < FAR and (x := landscape.clip((at.x + stride * move).tolist())) not in tried:
                tried.add(x)
                trial, rested = _fit(landscape, landscape.sample(x), scales, tolerance)
                if not _gains(at, trial, tolerance):
                    break
                at, settled, stride = trial, rested, stride * (2 if stride < 1e6 else 1e3)
        if at is before:
            return at, settled
    return at, False


def _fit(landscape: Landscape, at: Sample, scales: Point, tolerance: float) -> tuple[Sample, bool]:
    """Ascend in the real unknowns, with fresh scales each round, until a round gains nothing."""
    if not landscape.moving or at.merit == -math.inf:
        return at, True
    for _ in range(_ROUNDS):
        at, before = ascend(landscape, at, scales, tolerance), at
        if not _gains(before, at, 100 * tolerance):
            return at, True
    return at, False


def _gains(old: Sample, new: Sample, tolerance: float) -> bool:
    if old.violation > 0:
        return new.violation < old.violation * (1 - 1e-6) and new.merit > -math.inf
    return new.violation == 0 and new.merit - tolerance * (1 + abs(new.merit)) > old.merit


def _is_unbounded(landscape: Landscape, best: Sample) -> bool:
    """Say whether the ascent stopped only because floats ran out, far away or against a singular bound."""
    if best.value > FAR:
        return True
    for i, x in enumerate(best.x):
        ends = [
            end for end in (landscape.lower[i], landscape.upper[i]) if abs(x - end) <= 1e-11 * abs(x) + 1e-140
        ]
        singular = [end for end in ends if not landscape.sample(with_entry(best.x, i, end)).counts]
        for back in [x / 1024] * (abs(x) > 1e140) + [end + 1024 * (x - end) for end in singular]:
            if best.value - landscape.sample(with_entry(best.x, i, back)).value > 0.01:
                return True
    return False
