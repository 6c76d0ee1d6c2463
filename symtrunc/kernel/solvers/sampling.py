"""The points from which a search sets out. They are the same on every run."""

import itertools
import math
import random
from collections.abc import Sequence

import numpy as np

from symtrunc.kernel.solvers.ascent import restore
from symtrunc.kernel.solvers.landscape import Landscape, Point, Sample, with_entry

_POINTS_PER_UNKNOWN = 64
_RESTORED = 16  # infeasible points that are moved onto the constraints, when few are feasible


class Sampler:
    """Draws points about a centre, and about `landmarks`: the numbers that the problem is made of."""

    def __init__(self, landscape: Landscape, landmarks: Point) -> None:
        self.landscape, self.source = landscape, random.Random(0)
        self.landmarks = [mark for mark in landmarks if 0 < abs(mark) < math.inf] or [1.0]

    def starts(self, centre: Point, scales: Point) -> list[Sample]:
        """Return fresh points where the objective is defined, the most promising and distinct first."""
        landscape = self.landscape
        drawn = [self._point(centre, scales) for _ in range(_POINTS_PER_UNKNOWN * len(centre))]
        pool = [landscape.sample(x) for x in dict.fromkeys(map(landscape.clip, [centre, *drawn]))]
        outside = [sample for sample in pool if sample.violation > 0]
        nearest = sorted(outside, key=lambda sample: sample.rank)
        highest = sorted(outside, key=lambda sample: -sample.merit)
        chosen = dict.fromkeys(itertools.chain(*zip(nearest, highest, strict=True)))
        few = sum(sample.counts for sample in pool) < _RESTORED
        pool += [
            restore(landscape, sample.x, scales) for sample in list(chosen)[: _RESTORED // (1 if few else 2)]
        ]
        return _spread_out([sample for sample in dict.fromkeys(pool) if sample.merit > -math.inf])

    def kicks(self, peak: Sample, scales: Point) -> list[Sample]:
        """Return points across the valleys around a peak: its mirror, and the best far one on each axis."""
        landscape, kicks = self.landscape, []
        bounds = list(zip(landscape.lower, landscape.upper, strict=True))
        marks = sorted({sign * mark for mark in self.landmarks for sign in (1, -1)})
        for i, (x, (low, high)) in enumerate(zip(peak.x, bounds, strict=True)):
            entries = [x - 16 * scales[i], x + 16 * scales[i], *marks]
            far = [entry for entry in entries if low < entry < high and abs(entry - x) > scales[i]]
            refitted = [self._rescaled(with_entry(peak.x, i, entry), i) for entry in far]
            kicks += sorted(refitted, key=lambda sample: sample.rank)[:1]
        mirror = [-x if low <= -x <= high else x for x, (low, high) in zip(peak.x, bounds, strict=True)]
        kicks.append(landscape.sample(mirror))
        return [sample for sample in kicks if sample.merit > -math.inf and sample.x != peak.x]

    def _rescaled(self, x: Point, held: int) -> Sample:
        """Fit the other unknowns roughly, by powers of 3."""
        best = self.landscape.sample(x)
        for i, factor in itertools.product(set(range(len(x))) - {held}, (3, 1 / 3)):
            for _ in range(5):
                trial = self.landscape.sample(with_entry(best.x, i, best.x[i] * factor))
                if not trial.rank < best.rank:
                    break
                best = trial
        return best

    def _pick(self, options: Sequence[float]) -> float:
        return options[int(self.source.random() * len(options))]

    def _point(self, centre: Point, scales: Point) -> list[float]:
        if self.source.random() < 0.4:  # all unknowns at one magnitude, that of a datum, a spread or a rate
            size = abs(self._pick(self.landmarks)) ** self._pick((1, 1, 1, 0.5, -1))
            centre = [self._pick((0, 1, -1)) * self._pick(self.landmarks) for _ in centre]
            scales = [size] * len(centre)
        axes = zip(self.landscape.lower, self.landscape.upper, centre, scales, strict=True)
        return [self._entry(*axis) for axis in axes]

    def _entry(self, low: float, high: float, centre: float, scale: float) -> float:
        """Return a bound, a point between two, or one at a heavy-tailed distance from an anchor."""
        ends = [end for end in (low, high) if math.isfinite(end)]
        kind = self.source.random()
        if ends and kind < 0.15:
            return self._pick(ends)
        if len(ends) == 2 and kind < 0.5:
            return low + (high - low) * self.source.random()
        anchor = min(max(self._pick([centre, centre, centre, 0.0, *ends]), low), high)
        power = min(max(math.tan(math.pi * (self.source.random() - 0.5)), -300), 300)
        distance = min(self._pick((scale, scale, abs(anchor) or scale)), high - low) * math.exp(power)
        return self._pick([x for x in (anchor - distance, anchor + distance) if low <= x <= high] or [anchor])


def _spread_out(pool: list[Sample]) -> list[Sample]:
    """Order the better samples by their distance from any that is better still, weighted by their rank."""
    ranked = sorted(pool, key=lambda sample: sample.rank)
    ranked = ranked[: max(sum(sample.counts for sample in ranked) * 2 // 3, 2 * _RESTORED)]
    if not ranked:
        return []
    # Distances are between ranks along each axis, which no change of scale alters.
    axes = np.array([sample.x for sample in ranked]).T
    places = np.array([np.searchsorted(np.sort(axis), axis) for axis in axes]).T
    distances = np.linalg.norm(places[:, None] - places[None], axis=2)
    isolation = [distances[i, :i].min(initial=math.inf) / math.sqrt(i + 4) for i in range(len(ranked))]
    return [ranked[i] for i in sorted(range(len(ranked)), key=lambda i: -isolation[i])]
