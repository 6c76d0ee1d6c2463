"""Exact draws from any density, by rejection under a step function that interval arithmetic finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import UnavailableError
from symtrunc.simulation.formulas import enclose, evaluate
from symtrunc.simulation.source import Column, Sampler, Source

type Table = NDArray[np.float64]
"""A row for each box: its low corner, its high corner, then the least and greatest log density in it."""

_NEAREST, _REMOTE = 1e-300, 1e30
_NEGLIGIBLE = -45  # the log of a share of the mass
_MOST_ROUNDS, _MOST_BOXES, _LISTED_POINTS = 400, 200_000, 4096
_LEAST_ACCEPTANCE = 1e-3
_GUIDE = 4096


@dataclass(frozen=True)
class Density:
    """exp(`log`) on `region`, not normalised. `slopes` are the derivatives of `log`."""

    coordinates: tuple[Symbol, ...]
    whole: tuple[bool, ...]
    log: Expr
    slopes: tuple[Expr, ...]
    region: Boolean

    def at(self, columns: Any) -> Any:
        values = dict(zip(self.coordinates, columns, strict=True))
        inside = np.broadcast_to(evaluate(self.region, values), np.shape(columns[0]))
        return np.where(inside, evaluate(self.log, values), -np.inf)


def box_sampler(density: Density, starts: Sequence[Sequence[tuple[float, float]]]) -> Sampler:
    """Return a sampler of a density within these disjoint boxes, which have two ends for each coordinate."""
    ends, whole = np.array(starts, float), np.array(density.whole)
    farthest = np.where(whole, 2.0**62, 1e150 if len(whole) == 1 else _REMOTE)
    # A density may be infinite at an end, so the boxes stop one float short.
    inset = np.where(whole, 0, np.fmax(np.spacing(np.abs(ends.transpose(2, 0, 1))), _NEAREST))
    low, high = np.maximum(ends[..., 0] + inset[0], -farthest), np.minimum(ends[..., 1] - inset[1], farthest)
    with np.errstate(all="ignore"):
        envelope = _Envelope(density)
        table = envelope.refined(low, high)
        log_mass = envelope.log_volume(table) + table[:, -1]
        if len(whole) == 1:
            places, log_masses = _beyond(density, ends.ravel(), np.hstack([low, high]).ravel())
            atoms = np.column_stack([places, places, np.zeros((len(places), 2))])
            table, log_mass = np.vstack([table, atoms]), np.append(log_mass, log_masses)
        return _Rejection(density, table, np.exp(log_mass - log_mass.max()))


def _beyond(density: Density, ends: Column, reached: Column) -> tuple[Column, Column]:
    """Return where to put, and the log of, the mass between each end and the float at which the boxes stop.

    The density is taken to be a power there. A draw past the range of the boxes is infinite.
    """
    far = np.isinf(ends)
    step = np.where(far, reached, reached - ends)
    here = density.at([reached])
    power = (density.at([reached + step]) - here) / np.log(2)
    kept = np.where(far, power < -1, power > -1) & (step != 0) & np.isfinite(here) & np.isfinite(power)
    return np.where(far, ends, reached)[kept], (here + np.log(np.abs(step / (power + 1))))[kept]


class _Envelope:
    def __init__(self, density: Density) -> None:
        self.density, self.whole, self.size = density, np.array(density.whole), len(density.whole)

    def log_volume(self, table: Table) -> Column:
        return np.asarray(np.log(table[:, self.size : -2] - table[:, : self.size] + self.whole).sum(axis=1))

    def refined(self, low: Table, high: Table) -> Table:
        """Split the boxes that waste the most, until a draw is seldom rejected."""
        table, needs = self._bounded(low, high)
        waste, at_a_time, halvings = (0.1, 128, 4) if self.size == 1 else (1.0, 4096 >> min(self.size, 10), 1)
        for _ in range(_MOST_ROUNDS):
            least, most = self.log_volume(table) + table[:, -2:].T
            sure = np.logaddexp.reduce(least)
            kept = most > sure + _NEGLIGIBLE
            table, needs, least, most = table[kept], needs[kept], least[kept], most[kept]
            gap = np.where(needs.any(axis=1), most + np.log1p(-np.exp(np.fmin(least - most, 0))), -np.inf)
            # A short list of points needs no rejection at all.
            allowed = -np.inf if self.whole.all() and len(table) < _LISTED_POINTS else sure + np.log(waste)
            if np.logaddexp.reduce(gap) <= allowed or len(table) > _MOST_BOXES:
                break
            worst = np.argsort(-gap, kind="stable")[: max(at_a_time, len(table) // 8)]
            worst = worst[gap[worst] > allowed - np.log(len(table))]
            low, high, along = table[worst, : self.size], table[worst, self.size : -2], needs[worst]
            for axis in list(range(self.size)) * halvings:
                low, high, along = self._halved(low, high, along, axis)
            parts, their_needs = self._bounded(low, high)
            table = np.vstack([np.delete(table, worst, axis=0), parts])
            needs = np.vstack([np.delete(needs, worst, axis=0), their_needs])
        sure, whole = (np.logaddexp.reduce(self.log_volume(table) + bound) for bound in table[:, -2:].T)
        if not sure - whole > np.log(_LEAST_ACCEPTANCE):
            raise UnavailableError(
                f"No way was found to draw from the density exp({sp.N(self.density.log, 6)}) in float64. "
                "Give a sampler of your own."
            )
        return table

    def _middle(self, low: Table, high: Table) -> Table:
        """Return the middle, on a log scale where the ends are far apart, so that any scale is soon found."""
        near, far = np.sort(np.abs([low, high]), axis=0)
        near = np.maximum(near, np.where(self.whole, 1, _NEAREST))
        middle = np.where(
            far > 4 * near, np.sign(low + high) * np.sqrt(near) * np.sqrt(far), low / 2 + high / 2
        )
        middle = np.where((low < 0) & (high > 0), 0, middle)
        return np.where(self.whole, np.floor(middle), middle)

    def _splits(self, low: Table, middle: Table, high: Table) -> NDArray[np.bool_]:
        return np.asarray((middle < high) & (middle + self.whole > low))

    def _halved(self, low: Table, high: Table, along: Any, axis: int) -> tuple[Table, Table, Any]:
        middle = self._middle(low, high)
        cut = along[:, axis] & self._splits(low, middle, high)[:, axis]
        upper_low, lower_high = low[cut], high.copy()
        upper_low[:, axis], lower_high[cut, axis] = middle[cut, axis] + self.whole[axis], middle[cut, axis]
        return np.vstack([low, upper_low]), np.vstack([lower_high, high[cut]]), np.vstack([along, along[cut]])

    def _bounded(self, low: Table, high: Table) -> tuple[Table, NDArray[np.bool_]]:
        """Return the boxes that may hold mass, and the axes along which each is worth splitting."""
        density, middle, flat = self.density, self._middle(low, high), np.zeros(len(low))
        box = dict(zip(density.coordinates, zip(low.T, high.T, strict=True), strict=True))
        inside, touches = (np.broadcast_to(test, len(low)) for test in enclose(density.region, box))
        least, most = enclose(density.log, box)
        slopes = np.array([[end + flat for end in enclose(slope, box)] for slope in density.slopes])
        falls, rises = slopes.transpose(1, 2, 0)

        def by_mean_value(rising_end: Table, falling_end: Table, extreme: Any) -> Any:
            start = np.where(falls >= 0, rising_end, np.where(rises <= 0, falling_end, middle))
            steps = [
                np.where(end == start, 0, g * (end - start)) for g in (falls, rises) for end in (low, high)
            ]
            values = dict(zip(density.coordinates, start.T, strict=True))
            bound = evaluate(density.log, values) + extreme(steps, axis=0).sum(axis=1)
            return np.where(np.isfinite(bound) & inside, bound, np.nan)

        most = np.fmin(np.fmin(most, by_mean_value(high, low, np.max)), np.inf)
        least = np.where(inside, np.fmax(np.fmax(least, by_mean_value(low, high, np.min)), -np.inf), -np.inf)
        splits = self._splits(low, middle, high)
        sizes = np.abs([low, high])
        remote = ((sizes.min(axis=0) > _REMOTE) & (low * high > 0)) | (sizes.max(axis=0) < 1 / _REMOTE)
        overflows = (most == np.inf) & remote.any(axis=1) & ~np.isfinite(density.at(middle.T))
        change = np.where(splits, np.maximum(-falls, rises) * (high - low), 0)
        needs = splits & (~(change < change.max(axis=1, keepdims=True) / 8) | ~inside[:, None])
        kept = touches & (most > -np.inf) & ~overflows
        return np.column_stack([low, high, least, most])[kept], needs[kept]


class _Rejection:
    def __init__(self, density: Density, table: Table, masses: Column) -> None:
        order, size = np.argsort(table[:, 0], kind="stable"), len(density.whole)
        self.density, table = density, table[order].T.copy()
        self.low, self.high, (least, self.most) = table[:size], table[size:-2], table[-2:]
        self.is_point = (self.low == self.high).all(axis=0)
        self.width = np.where(self.is_point, 0, self.high - self.low + np.array(density.whole)[:, None])
        self.squeeze = np.where(self.is_point, 1, np.exp(least - self.most))
        self.cumulative = np.cumsum(masses[order])
        self.cumulative /= self.cumulative[-1]
        self.guide = np.searchsorted(self.cumulative, np.arange(_GUIDE) / _GUIDE)
        self.rate = float(np.average(1 + self.squeeze, weights=masses[order])) / 2

    def __call__(self, source: Source, size: int) -> list[Column]:
        if self.is_point.all():
            return list(self.low.take(self._choose(source, size), axis=1))
        drawn = np.empty((len(self.low), 0))
        while (missing := size - drawn.shape[1]) > 0:
            drawn = np.hstack([drawn, self._attempt(source, int(1.02 * missing / self.rate) + 16)])
        return list(drawn[:, :size])

    def _choose(self, source: Source, size: int) -> NDArray[np.intp]:
        shares = source.uniform(size)
        boxes = self.guide.take((shares * _GUIDE).astype(np.intp))
        later = np.flatnonzero(shares > self.cumulative.take(boxes))
        boxes[later] = np.searchsorted(self.cumulative, shares[later])
        return boxes

    def _attempt(self, source: Source, size: int) -> Table:
        boxes, columns = self._choose(source, size), np.empty((len(self.low), size))
        for k, whole in enumerate(self.density.whole):
            step = self.width[k].take(boxes) * source.uniform(size)
            columns[k] = self.low[k].take(boxes) + (np.floor(step) if whole else step)
        heights = source.uniform(size)
        accepted = heights <= self.squeeze.take(boxes)
        unsure = np.flatnonzero(~accepted)
        with np.errstate(all="ignore"):
            ratio = np.exp(self.density.at(columns[:, unsure]) - self.most[boxes[unsure]])
        accepted[unsure] = heights[unsure] <= ratio
        return columns.compress(accepted, axis=1)
