"""The stopping regions in the plane of n and the statistic, as numbers to draw.

log_lr is n times a gap, so a value of the statistic stops at n = log(1/c)/gap, and nothing need be solved.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sympy import Symbol

from symtrunc.boundary.closing import slowest
from symtrunc.boundary.probes import Array, Gauge, bisect, changes, zoom

type Thresholds = tuple[float, float]

_POINTS = 300
_LEAST_N = 10
_OPEN_N = 200  # the most that is shown of a region that does not close, unless its gaps are small


@dataclass(frozen=True)
class Slice:
    """The gaps along the statistic, with the given statistics at `place`."""

    gauge: Gauge
    place: Mapping[Symbol, float]

    def gaps(self, values: Array) -> Array:
        chart = self.gauge.chart
        shift = 0.5 if chart.statistic in chart.whole else 0  # a whole number gets the band around it
        return self.gauge.gaps({**self.place, chart.statistic: values + shift})

    def last_n(self, thresholds: Thresholds) -> float:
        """Return how far to draw: just past where the region closes, or else well along it."""
        closes = slowest(self.gauge, self.place, thresholds, rounds=30)
        if closes < 1e8:
            return max(1.15 * closes, _LEAST_N)
        sizes = stopping_sizes(self.gaps(self.gauge.line(self.place, 60)), thresholds).min(axis=0)
        finite = sizes[(sizes > 0) & (sizes < np.inf)]
        soon, middling = np.quantile(finite, [0.1, 0.5]) if finite.size else (0, 0)
        return float(max(min(8 * middling, _OPEN_N), 10 * soon, _LEAST_N))

    def extent(self, thresholds: Thresholds, last_n: float) -> tuple[float, float]:
        """Return a range of the statistic that shows each edge from a fifth of its way on."""
        lower, upper = self.gauge.ends(self.place)
        start = zoom(lambda at: self.gaps(at).max(axis=0), self.gauge.line(self.place, 60), 8)[0]
        start = np.unique([*start, *(end for end in (lower, upper) if math.isfinite(end))])
        soonest = np.fmin.reduce(stopping_sizes(self.gaps(start), thresholds), axis=1, initial=last_n)
        early = (soonest + (last_n - soonest) / 5)[:, None]

        def label(gaps: Array) -> Array:
            sizes = stopping_sizes(gaps, thresholds)
            return np.vstack([sizes > early, sizes > last_n, np.isnan(gaps)])

        values, gaps = bisect(self.gaps, label, start, 12)
        marks = values[:-1][changes(label(gaps)) & ~np.isnan(gaps[0, :-1] + gaps[0, 1:])]
        low, high = (marks.min(), marks.max()) if marks.size else np.quantile(start, [0.25, 0.75])
        is_one_point = high - low <= 1e-3 * np.median(np.diff(start))
        margin = 0.3 * (min(abs(high), 1e3) or 1 if is_one_point else high - low)
        return max(low - margin, lower), min(high + margin, upper)

    def profile(self, extent: tuple[float, float]) -> tuple[Array, Array]:
        """Return values of the statistic, close together where the decision changes, and their gaps."""
        return bisect(
            self.gaps,
            lambda gaps: np.vstack([np.isinf(gaps), np.isnan(gaps), gaps[0] > gaps[1]]),
            np.linspace(*extent, _POINTS),
            10,
        )


def stopping_sizes(gaps: Array, thresholds: Thresholds) -> Array:
    """Return the n at which each hypothesis is rejected."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.array(thresholds)[:, None] / np.maximum(gaps, 0))


def outcomes(gaps: Array, thresholds: Thresholds) -> dict[str, tuple[Array, Array]]:
    """Return, for each decision, the first and the last n at which the rule gives it, or NaN."""
    sizes, neither = stopping_sizes(gaps, thresholds), np.isinf(gaps).all(axis=0)
    found = {"neither": (np.where(neither, 0.0, np.nan), np.full(len(neither), np.inf))}
    for rejected, accepted in ((0, 1), (1, 0)):
        is_larger = gaps[0] > gaps[1] if rejected == 0 else gaps[1] >= gaps[0]
        # With a cost for each hypothesis, the smaller log_lr decides until the larger reaches its threshold.
        last = np.where(is_larger, np.inf, sizes[accepted])
        found[f"H{accepted}"] = np.where((sizes[rejected] < last) & ~neither, sizes[rejected], np.nan), last
    return found


def typical_place(gauge: Gauge, fixed: Mapping[Symbol, float], thresholds: Thresholds) -> dict[Symbol, float]:
    """Return round values for the given statistics not in `fixed`, with a test of middling length."""
    free = [symbol for symbol in gauge.chart.given if symbol not in fixed]
    if not free:
        return dict(fixed)
    drawn = [{**fixed, **{symbol: _rounded(each[symbol]) for symbol in free}} for each in gauge.places(24)]
    places = [place for place in drawn if gauge.holds(place)] or drawn[:1]
    # The more extreme half is left out: it is apt to lie at the edge of the domain.
    ranks = np.array([[place[symbol] for symbol in free] for place in places]).argsort(axis=0).argsort(axis=0)
    central = np.argsort(abs(ranks - ranks.mean()).max(axis=1))[: len(places) // 2 + 1]
    return min((places[i] for i in central), key=lambda place: _balance(Slice(gauge, place), thresholds))


def _rounded(value: float) -> float:
    return round(value, 1) if abs(value) >= 1 else float(f"{value:.1g}")


def _balance(view: Slice, thresholds: Thresholds) -> tuple[int, float]:
    """Score a place by the decisions that it lacks, then by how far its test is from 60 observations."""
    gaps = view.gaps(view.gauge.line(view.place))
    sizes = stopping_sizes(gaps, thresholds)
    longest = float(np.fmax.reduce(sizes.min(axis=0), initial=0))
    lacking = sum(not (each < min(longest, 1e6) / 2).any() for each in sizes)
    return lacking, abs(math.log(min(max(longest, 1e-3), 1e6) / 60))


def spans_along(
    columns: Sequence[tuple[int, int, int, bool]], edges: Sequence[Array]
) -> dict[tuple[int, int], list[Array]]:
    """Return the lower and upper end of each span, by hypothesis and span, from the edges over n."""
    spans: dict[tuple[int, int], list[Array]] = {}
    for (hypothesis, span, side, _), edge in zip(columns, edges, strict=True):
        ends = spans.setdefault((hypothesis, span), [np.full(len(edge), -np.inf), np.full(len(edge), np.inf)])
        ends[side < 0] = edge
    return spans
