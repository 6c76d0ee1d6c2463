"""Many integrals and sums of a sharply peaked function at once, on the log scale.

An interval is mapped to the whole line, so that a peak at one of its ends becomes a smooth one inside, and a
singularity or a power-law tail becomes an exponential tail. Nothing here raises: a total comes with its
error, and an inaccurate one does no harm where an outer integral gives it no weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.polynomial import Legendre, legendre
from numpy.typing import NDArray
from scipy.special import bernoulli, factorial, roots_jacobi

type Reals = NDArray[np.float64]
type Indices = NDArray[np.intp]

_INTEGRAL_TOLERANCE = 1e-10
_SUM_TOLERANCE = 1e-12  # weights on evenly spaced terms magnify the errors of an inner sum
_NEGLIGIBLE = 30.0
_REACH = 230.0  # 1e100, whose cube is still a float
_SCAN = np.array(
    [-_REACH, -130, -70, -40, -24, -16, -11, -7, -4, -2, 0, 2, 4, 7, 11, 16, 24, 40, 70, 130, _REACH]
)
_NEAREST = 2.0**-40  # nearer to an end than this, relatively, the distance to it is mostly rounding
_TAIL_STEP = np.log(4)  # with _NEAREST, a power of 2: the points of a tail are then floats
_MAX_ZOOMS = 70
_MAX_HALVINGS = 50
_NOISY_PANELS = 6
_MAX_PANELS = 64  # that one row may halve at a time

_NODES = np.array([-1, *roots_jacobi(19, 1, 1)[0], 1])  # Lobatto's: a jump cannot hide at an end
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_NODES, 20))
_STEPS = 16  # between the terms of a sum that one panel looks at


class Total(NamedTuple):
    """The logs of a value, of its error, and of the part of it that lies in a tail that does not decay."""

    value: Reals
    error: Reals
    runaway: Reals

    @classmethod
    def zero(cls, shape: int | tuple[int, ...]) -> Total:
        return cls(*np.full((3, *np.atleast_1d(shape)), -np.inf))

    def add(self, rows: Indices, other: Total) -> None:
        for mine, theirs in zip(self, other, strict=True):
            np.logaddexp.at(mine, rows, theirs)


class Integrand(Protocol):
    """A log-integrand for each row, at a matrix of points with one line for each entry of `rows`."""

    def rough(self, rows: Indices, x: Reals) -> Reals:
        """Its values, to within about 1."""

    def precise(self, rows: Indices, x: Reals, floor: Reals) -> Total:
        """Its values, with no more care for those below `floor` than for one at it."""


@dataclass(frozen=True)
class Cells:
    """Intervals, each a part of the range of one row. Those of a sum leave out `upper`."""

    row: Indices
    lower: Reals
    upper: Reals

    def __getitem__(self, which: Indices | NDArray[np.bool_]) -> Cells:
        return Cells(self.row[which], self.lower[which], self.upper[which])

    def point(self, t: Reals) -> tuple[Reals, Reals]:
        """x and log(dx/dt), for a matrix of t with a line for each cell."""
        lower, upper = self.lower[:, None], self.upper[:, None]
        left, right = np.isfinite(lower), np.isfinite(upper)
        if not (left | right).any():
            return np.sinh(t), np.log(np.cosh(t))
        grown, width = np.exp(t), np.where(left & right, upper - lower, 1.0)
        share = width / (1 + grown)
        inside = np.where(t < 0, lower + share * grown, upper - share)
        x = np.where(left, np.where(right, inside, lower + grown), upper - 1 / grown)
        # From the distances of the rounded x, so that a singularity at an end cancels exactly.
        slope = np.where(left, x - lower, 1.0) * np.where(right, upper - x, 1.0) / width
        if not (left | right).all():
            x, slope = np.where(left | right, x, np.sinh(t)), np.where(left | right, slope, np.cosh(t))
        return x, np.log(slope)

    def reach(self) -> tuple[Reals, Reals]:
        """The range of t in which floats tell x from the ends."""
        width = self.upper - self.lower
        bounded = np.isfinite(width)
        limits = []
        for end in (self.lower, self.upper):
            nearest = np.log(2 ** np.floor(np.log2(np.abs(end))) * _NEAREST / np.where(bounded, width, 1.0))
            limit = np.where(np.isfinite(end), np.minimum(-nearest, _REACH), _REACH)
            limits.append(np.where(bounded, np.maximum(limit, _TAIL_STEP), limit))
        return -limits[0], limits[1]


class _Peaks(NamedTuple):
    """Local maxima in t, each with the stretch that belongs to it and Laplace's estimate of its mass."""

    cells: Cells
    centre: Reals
    width: Reals
    start: Reals
    stop: Reals
    mass: Reals


def _height(f: Integrand, cells: Cells, t: Reals) -> Reals:
    x, log_slope = cells.point(t)
    return np.nan_to_num(f.rough(cells.row, x) + log_slope, nan=-np.inf, posinf=-np.inf, neginf=-np.inf)


def _peaks(f: Integrand, cells: Cells) -> _Peaks:
    first, last = cells.reach()
    grid = np.clip(_SCAN, first[:, None], last[:, None])
    height = _height(f, cells, grid)
    # A clipped grid repeats its ends. Padding makes a rise towards an end a peak too.
    grid, height = np.pad(grid, ((0, 0), (1, 1)), "edge"), np.pad(height, ((0, 0), (1, 1)), "edge")
    rises = (height[:, 1:] > height[:, :-1]) | (grid[:, 1:] == first[:, None])
    cell, at = np.nonzero(rises[:, :-1] & ~rises[:, 1:] & (height[:, 1:-1] > -np.inf))
    valleys = np.pad(~rises[:, :-1] & rises[:, 1:], ((0, 0), (1, 1)), constant_values=True)
    start = np.maximum.accumulate(np.where(valleys, grid, -np.inf), axis=1)[cell, at + 1]
    stop = np.minimum.accumulate(np.where(valleys, grid, np.inf)[:, ::-1], axis=1)[:, ::-1][cell, at + 1]
    around = cell[:, None], at[:, None] + np.arange(3)
    t, g, cells = grid[around], height[around], cells[cell]
    for _ in range(_MAX_ZOOMS):
        steep = g[:, 1] - np.minimum(g[:, 0], g[:, 2]) > 3 + 1e-9 * np.abs(g[:, 1])
        (live,) = np.nonzero(steep & (t[:, 2] - t[:, 0] > 1e-13))
        if not len(live):
            break
        (a, b, c), (ga, gb, gc) = t[live].T, g[live].T
        rightwards = c - b > b - a
        new = b + 0.382 * np.where(rightwards, c - b, a - b)
        value = _height(f, cells[live], new[:, None])[:, 0]
        keep_right = rightwards == (value > gb)
        for values, (p, q, r), added in ((t, (a, b, c), new), (g, (ga, gb, gc), value)):
            inner = np.where(rightwards, [q, added], [added, q])
            values[live] = np.where(keep_right, [*inner, r], [p, *inner]).T
    (a, b, c), (ga, gb, gc) = t.T, g.T
    bend = 2 * ((gb - ga) / (b - a) + (gb - gc) / (c - b)) / (c - a)
    width = np.where((bend > 0) & np.isfinite(bend), np.minimum(bend**-0.5, 2 * (c - a)), c - a)
    width = np.clip(width, 1e-14, 2.0)
    return _Peaks(cells, b, width, start, stop, gb + np.log(2.5 * width))


def _by_row(rows: Indices, values: Reals, count: int) -> Reals:
    total = np.full(count, -np.inf)
    np.logaddexp.at(total, rows, values)
    return total


def rough_integral(f: Integrand, cells: Cells, count: int) -> Reals:
    """Laplace's estimate of the log of each of `count` rows' integrals."""
    peaks = _peaks(f, cells)
    return _by_row(peaks.cells.row, peaks.mass, count)


def diverges(f: Integrand, cells: Cells, count: int) -> NDArray[np.bool_]:
    """Whether each row has a tail, however low, that has not begun to decay at 1e100 or 1e-100."""
    ends = np.transpose(cells.reach())
    last, before = _height(f, cells, ends), _height(f, cells, 0.9 * ends)
    level = (np.abs(ends) == _REACH) & (np.abs(last) < 1e12) & (last > before - 1e-2)
    return np.bincount(cells.row[level.any(axis=1)], minlength=count) > 0


type _Rule = Callable[[Cells, Reals, Reals, Reals], tuple[Total, Reals]]


def _refine(
    rule: _Rule, tolerance: float, cells: Cells, a: Reals, b: Reals, floor: Reals, total: Total
) -> Total:
    """Add the panels [a, b] to `total`, halving each until the rule's own error is small for its row."""
    count, earlier = len(floor), np.full(len(floor), np.inf)
    for halvings in range(_MAX_HALVINGS + 1):
        if not len(a):
            break
        part, own_error = rule(cells, a, b, np.maximum(floor, total.value)[cells.row])
        scale = np.maximum(floor, np.logaddexp(total.value, _by_row(cells.row, part.value, count)))[cells.row]
        # The integrand's own rounding, which grows with its log, is not for halving to remove.
        halve = own_error > scale + np.log(np.maximum(tolerance, 1e-15 * np.abs(scale)))
        # Nor is that of terms which cancel. It shows as small errors, on many panels, that do not fall.
        panels = np.bincount(cells.row[halve], minlength=count)
        left = _by_row(cells.row[halve], (own_error - scale)[halve], count)
        noisy, earlier = (panels > _NOISY_PANELS) & (left < np.log(1e-4)) & (left > earlier - 1), left
        halve &= ((panels <= _MAX_PANELS) & ~noisy)[cells.row] & (halvings < _MAX_HALVINGS)
        total.add(cells.row[~halve], Total(*(entry[~halve] for entry in part)))
        a, b, middle = a[halve], b[halve], (a[halve] + b[halve]) / 2
        cells, a, b = cells[np.tile(np.flatnonzero(halve), 2)], np.append(a, middle), np.append(middle, b)
    return total


def _tail(terms: Total) -> Total:
    """The geometric continuation of three terms, last one first, per unit of their spacing."""
    last, before, earlier = terms.value.T
    rate, earlier_rate = before - last, earlier - before
    decays = rate > 1e-3
    value = np.where(decays, last - np.log(rate), last)
    doubt = np.where(decays, np.minimum(np.abs(1 - earlier_rate / rate), 1) + 1e-12, 1e3)
    parts = value, value + np.log(doubt), np.where(decays, terms.runaway[:, 0], last)
    return Total(
        *(np.where(np.isfinite(last), np.where(np.isnan(part), last, part), -np.inf) for part in parts)
    )


def integral(f: Integrand, cells: Cells, floor: Reals) -> Total:
    """Each row's integral over its cells. A row whose log is below its `floor` gets less care."""

    def terms(cells: Cells, t: Reals, floor: Reals) -> Total:
        x, log_slope = cells.point(t)
        return Total(*(part + log_slope for part in f.precise(cells.row, x, floor[:, None] - log_slope)))

    def lobatto(cells: Cells, a: Reals, b: Reals, floor: Reals) -> tuple[Total, Reals]:
        half = (b - a)[:, None] / 2
        values = terms(cells, a[:, None] + half * (1 + _NODES), floor - np.log(b - a))
        return _panel(values, 2 * half * _TO_LEGENDRE[0], half[:, :, None] * _TO_LEGENDRE[-2:] / 4)

    peaks = _peaks(f, cells)
    # Laplace's estimate may be too high by a little, which would loosen the tolerance.
    floor = np.maximum(floor, _by_row(peaks.cells.row, peaks.mass, len(floor)) - 1)
    least = floor[peaks.cells.row] - _NEGLIGIBLE
    total = Total.zero(len(floor))
    owners, starts, stops = [np.empty(0, np.intp)], [np.empty(0)], [np.empty(0)]
    for side, limit, end in zip((-1, 1), (peaks.start, peaks.stop), peaks.cells.reach(), strict=True):
        (live,) = np.nonzero(peaks.mass > least)
        edge, step = peaks.centre[live], 3 * peaks.width[live]
        while len(live):
            further = side * np.minimum(side * edge + step, side * limit[live])
            moved = further != edge
            owners.append(live[moved])
            starts.append(np.minimum(edge, further)[moved])
            stops.append(np.maximum(edge, further)[moved])
            matters = _height(f, peaks.cells[live], further[:, None])[:, 0] + np.log(step) > least[live]
            if len(ends := live[matters & (further == end[live])]):
                t = end[ends, None] - side * _TAIL_STEP * np.arange(3)
                rows = peaks.cells.row[ends]
                tail = _tail(terms(peaks.cells[ends], t, least[ends]))
                total.add(rows, Total(*(part + np.log(_TAIL_STEP) for part in tail)))
            going = matters & (further != limit[live])
            live, edge, step = live[going], further[going], 1.7 * step[going]
    panels = peaks.cells[np.concatenate(owners)]
    return _refine(
        lobatto, _INTEGRAL_TOLERANCE, panels, np.concatenate(starts), np.concatenate(stops), floor, total
    )


def _panel(terms: Total, weights: Reals, null_rules: Reals) -> tuple[Total, Reals]:
    """Sum each line of terms, and give the rule's own error too. An undefined term spoils its panel."""
    undefined = np.isnan(terms.value) | (terms.value == np.inf)
    logs = np.where(undefined, -np.inf, terms.value)
    top = logs.max(axis=1)
    top[top == -np.inf] = 0
    values = np.exp(logs - top[:, None])
    value = np.maximum((values * weights).sum(axis=1), 0)
    own = np.abs(np.einsum("pkn,pn->pk", null_rules, values)).sum(axis=1)
    carried = np.exp(np.minimum(terms.error - top[:, None], 700)) * np.abs(weights)
    error = own + carried.sum(axis=1, where=~undefined) + undefined.any(axis=1) * value
    runaway = terms.runaway.max(axis=1, where=~undefined, initial=-np.inf)
    return Total(np.log(value) + top, np.log(error) + top, runaway), np.log(own) + top


@cache
def _summing_weights(stride: float, steps: int) -> Reals:
    """Weights on the terms 0, stride, ..., steps·stride that sum a polynomial over all but the last."""
    length, sums = stride * steps, []
    corrections = bernoulli(steps + 1)[1:] / factorial(np.arange(1, steps + 2))
    for degree in range(steps + 1):
        basis = Legendre.basis(degree, domain=[0, length])
        changes = [np.diff(basis.deriv(order)([0, length]))[0] for order in range(steps + 1)]
        sums.append(length * (degree == 0) + corrections @ changes)  # Euler and Maclaurin
    return np.linalg.solve(legendre.legvander(np.linspace(-1, 1, steps + 1), steps).T, sums)


@cache
def _summing_rule(stride: float) -> Reals:
    """The weights of a panel of a sum, and their difference from those that use every second term."""
    if stride == 1:
        return np.array([[1.0] * _STEPS + [0.0], [0.0] * (_STEPS + 1)])
    weights, coarse = _summing_weights(stride, _STEPS), np.zeros(_STEPS + 1)
    coarse[::2] = _summing_weights(2 * stride, _STEPS // 2)
    return np.array([weights, weights - coarse])


def series(f: Integrand, cells: Cells, floor: Reals) -> Total:
    """Each row's sum over the whole numbers in its cells, none of which is infinite at both ends."""

    def terms(cells: Cells, k: Reals, floor: Reals) -> Total:
        lower, upper = cells.lower[:, None], cells.upper[:, None]
        x = np.where(np.isfinite(lower), lower + k, upper - 1 - k)
        values = f.precise(cells.row, np.clip(x, lower, upper - 1), np.broadcast_to(floor[:, None], x.shape))
        return Total(*(np.where(k < upper - lower, part, -np.inf) for part in values))

    def strided(cells: Cells, a: Reals, b: Reals, floor: Reals) -> tuple[Total, Reals]:
        stride = (b - a) / _STEPS
        values = terms(cells, a[:, None] + stride[:, None] * np.arange(_STEPS + 1), floor - np.log(b - a))
        rules = np.array([_summing_rule(entry) for entry in stride])
        part, own_error = _panel(values, rules[:, 0], rules[:, 1:])
        # A peak could hide between the last term that is seen and the end of the cell.
        length = cells.upper - cells.lower
        return part, np.where((a < length) & (length <= b) & (stride > 1), np.inf, own_error)

    edges = np.append(0, _STEPS * 2.0 ** np.arange(46))
    cell, at = np.nonzero(edges[:-1] < (cells.upper - cells.lower)[:, None])
    total = Total.zero(len(floor))
    if len((endless := cells[cells.upper - cells.lower > edges[-1]]).row):
        k = np.tile(edges[-1] / 2.0 ** np.arange(3), (len(endless.row), 1))
        in_log_k = Total(*(part + np.log(k * np.log(2)) for part in terms(endless, k, floor[endless.row])))
        total.add(endless.row, _tail(in_log_k))
    return _refine(strided, _SUM_TOLERANCE, cells[cell], edges[at], edges[at + 1], floor, total)
