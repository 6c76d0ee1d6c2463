"""Integrals and sums of exp(f) over intervals, many at once, on the log scale.

An interval is mapped to the whole line, where singular ends and heavy tails decay exponentially. The peak
is located there, and the trapezoidal rule is applied in t, with v = peak + width·sinh(t).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from symtrunc.verification.arithmetic import Arithmetic, Number

# From an array of nodes, with one row for each interval, to the log of the integrand.
Integrand = Callable[[Number], Number]

_SCAN = np.sinh(np.linspace(-1, 1, 25) * math.asinh(600))
_ZOOM = np.linspace(0, 1, 9)
_MOST_ZOOMS = 150
_FIRST_STEP = 0.5
_FIRST_GRID = np.arange(-20, 21) * _FIRST_STEP


class Terms(NamedTuple):
    """Nodes and the logs of their shares, one row for each interval, and each row's relative error."""

    nodes: Number
    logs: Number
    error: Number


@dataclass(frozen=True)
class Quadrature:
    """Rules that aim at `digits`, halve their step at most `halvings` times and keep |v| below `reach`."""

    arithmetic: Arithmetic
    digits: float
    halvings: int
    reach: float

    @property
    def _depth(self) -> float:
        """How far below the largest term a term may be left out."""
        return (self.digits + 2) * math.log(10)

    def total(self, logs: Number) -> Number:
        """log Σ exp along each row."""
        top = logs.max(axis=1)
        shift = np.where(abs(top) < math.inf, top, 0)
        shares = self.arithmetic.apply("exp", logs - shift[:, None])
        return self.arithmetic.apply("log", shares.sum(axis=1)) + shift

    def integrate(self, f: Integrand, lower: Number, upper: Number) -> Terms:
        """The terms of ∫ exp(f). Each end is finite in all rows or in none; a divergent row holds inf."""
        arithmetic = self.arithmetic
        ends = arithmetic.array([-self.reach, self.reach])

        def on_line(v: Number) -> tuple[Number, Number]:
            is_near = abs(rough := v.astype(float)) <= self.reach
            v = np.where(is_near, v, np.where(rough < 0, *ends))
            x, log_slope = self._place(v, lower[:, None], upper[:, None])
            return x, np.where(is_near, f(x) + log_slope, math.nan)

        peak, width, diverges = self._peak(lambda v: on_line(v)[1], len(lower))
        log_width = arithmetic.apply("log", width)

        def terms(t: Number) -> tuple[Number, Number]:
            offsets, log_slopes = _stretched(arithmetic, tuple(t.tolist()))
            x, logs = on_line(peak + width * offsets)
            return x, _computable(logs) + log_width + log_slopes

        step = _FIRST_STEP
        nodes, logs = terms(_FIRST_GRID)
        matters = np.flatnonzero((_below_top(logs) > -self._depth).any(axis=0))
        if diverges.all() or not len(matters):
            return Terms(nodes, np.where(diverges[:, None], math.inf, logs), np.zeros(len(lower)))
        span = slice(max(matters[0] - 1, 0), matters[-1] + 2)
        t, nodes, logs = _FIRST_GRID[span], nodes[:, span], logs[:, span]
        total, lost = self.total(logs), _cut_off(logs)
        for halving in range(self.halvings):
            step /= 2
            new_nodes, new_logs = terms(t[:-1] + step)
            previous, total = total, self.total(np.stack([total, self.total(new_logs)], axis=1))
            change = abs(total - previous - arithmetic.apply("log", arithmetic.array([2]))).astype(float)
            # Halving the step nearly doubles the digits.
            error = np.fmax(change, 0) ** 1.5
            t = _interleave(t[None, :], t[None, :-1] + step)[0]
            nodes, logs = _interleave(nodes, new_nodes), _interleave(logs, new_logs)
            weight = np.exp(_below_top(total[None, :])[0])
            if halving and not (error * weight > 10.0**-self.digits + lost).any():
                break
        error = error + _cut_off(logs) / step + _node_rounding(nodes, logs) * float(arithmetic.epsilon)
        logs = logs + arithmetic.apply("log", arithmetic.array([[step]]))
        return Terms(nodes, np.where(diverges[:, None], math.inf, logs), error)

    def sum(self, f: Integrand, first: Number, last: Number) -> Terms:
        """The terms of Σ exp(f) over whole numbers, both ends included."""
        arithmetic, count = self.arithmetic, 8 * math.ceil(self.digits)
        first, last = first[:, None], last[:, None]

        def listed(start: Number, length: int) -> tuple[Number, Number]:
            x = start + np.arange(length)
            logs = f(np.minimum(x, last))
            return x, np.where((x <= last) & (logs <= math.inf), logs, -math.inf)

        exact = np.zeros(len(first))
        if (longest := (last - first).max() + 1) <= count:
            return Terms(*listed(first, int(longest)), exact)
        outline = Quadrature(arithmetic, 2, 1, self.reach).integrate(f, first[:, 0], last[:, 0] + 0.5)
        if (outline.logs == math.inf).any():
            return outline
        mode = np.take_along_axis(outline.nodes, outline.logs.argmax(axis=1)[:, None], axis=1)
        x, logs = listed(np.maximum(first, arithmetic.apply("floor", mode) - count // 2), count)
        small = _below_top(logs) < -self._depth
        is_distinct = x[:, 1] > x[:, 0]
        if (is_distinct & (small[:, 0] | (x[:, 0] == first[:, 0])) & small[:, -1]).all():
            return Terms(x, logs, exact)
        return self._long_sum(f, first, last)

    def _long_sum(self, f: Integrand, first: Number, last: Number) -> Terms:
        """Sum next to the ends and integrate between: a sum of slowly varying terms is their integral."""
        arithmetic = self.arithmetic
        blur = math.sqrt(self._depth / 2) / math.pi * 1.2
        margin = math.ceil(blur * math.sqrt(2 * self._depth))
        ends = [(end, sign) for end, sign in ((first, 1), (last, -1)) if (abs(end) < math.inf).all()]

        def log_inner_share(x: Number, sign: int = 1, sides: list[tuple[Number, int]] = ends) -> Number:
            return sum(arithmetic.apply("log_ndtr", ((x - e) * s - margin) * sign / blur) for e, s in sides)

        middle = self.integrate(lambda x: f(x) + log_inner_share(x), first[:, 0], last[:, 0])
        nodes, logs = [middle.nodes], [middle.logs]
        for end, sign in ends:
            nodes.append(end + sign * np.arange(2 * margin))
            logs.append(f(nodes[-1]) + log_inner_share(nodes[-1], -1, [(end, sign)]))
        too_short = (last - first < 4 * margin)[:, 0]
        return Terms(np.hstack(nodes), np.hstack(logs), np.where(too_short, 1.0, middle.error))

    def _place(self, v: Number, lower: Number, upper: Number) -> tuple[Number, Number]:
        """The point of the interval that v stands for, and the log of dx/dv."""
        apply = self.arithmetic.apply
        has_lower, has_upper = lower[0, 0] > -math.inf, upper[0, 0] < math.inf
        if has_lower and has_upper:
            small, is_low = apply("exp", -abs(v)), v < 0
            whole = small + 1
            gap = (upper - lower) * small / whole
            x = apply("offset", np.where(is_low, lower, upper), np.where(is_low, gap, -gap))
            return x, apply("log", gap / whole)
        if has_lower or has_upper:
            gap = apply("exp", v)
            return apply("offset", *((lower, gap) if has_lower else (upper, -gap))), v
        return apply("sinh", v), apply("log", apply("cosh", v))

    def _peak(self, g: Integrand, rows: int) -> tuple[Number, Number, Number]:
        """Where g is largest, about how wide it is there, and whether it fails to fall towards an end."""
        v = self.arithmetic.array(np.tile(_SCAN * min(1, self.reach / 601), (rows, 1)))
        raw = g(v)
        logs = _computable(raw)
        heights = _below_top(logs)
        diverges = np.zeros(rows, dtype=bool)
        for inward in (slice(None), slice(None, None, -1)):
            end = (raw[:, inward] < math.inf).argmax(axis=1)
            diverges |= (end < len(_SCAN) // 3) & (heights[:, inward][np.arange(rows), end] > -1e-6)
        for _ in range(_MOST_ZOOMS):
            around = np.clip(logs.argmax(axis=1)[:, None] + [-1, 0, 1], 0, v.shape[1] - 1)
            left, peak, right = np.take_along_axis(v, around, axis=1).T[:, :, None]
            drop = -np.take_along_axis(_below_top(logs), around, axis=1).min(axis=1, keepdims=True)
            spacing = (right - left) / 2
            has_room = spacing > abs(peak) * 64 * float(self.arithmetic.epsilon)
            is_coarse = ((drop > 3) | (spacing > 1)) & has_room & (heights.max(axis=1) == 0)[:, None]
            if not (is_coarse & ~diverges[:, None]).any():
                break
            v = np.where(is_coarse, left + (right - left) * _ZOOM, peak + spacing * (8 * _ZOOM - 4))
            logs = _computable(g(v))
        return peak, np.minimum(spacing * (3 / np.sqrt(np.clip(drop, 0.01, 3))), 2), diverges


@lru_cache(maxsize=256)
def _stretched(arithmetic: Arithmetic, grid: tuple[float, ...]) -> tuple[Number, Number]:
    """sinh t and the log of its slope."""
    t = arithmetic.array([grid])
    return arithmetic.apply("sinh", t), arithmetic.apply("log", arithmetic.apply("cosh", t))


def _computable(logs: Number) -> Number:
    """Leave out the nodes at which the integrand overflows or is undefined."""
    return np.where(logs < math.inf, logs, -math.inf)


def _node_rounding(nodes: Number, logs: Number) -> Number:
    """The largest |x|·density, which is what the rounding of the nodes is magnified by."""
    shares, x = np.exp(_below_top(logs)), nodes.astype(float)
    moments = shares[:, 1:-1] * abs(2 * x[:, 1:-1] / (x[:, 2:] - x[:, :-2]))
    return np.fmax(moments.max(axis=1, where=moments < math.inf, initial=0) / shares.sum(axis=1), 0)


def _below_top(logs: Number) -> Number:
    """Each entry less the largest of its row, in float64."""
    return np.fmax((logs - logs.max(axis=1, keepdims=True)).astype(float), -math.inf)


def _cut_off(logs: Number) -> Number:
    """The larger of the outermost terms that could be computed, against the largest term."""
    heights = _below_top(logs)
    rows = np.arange(len(logs))
    outermost = [side[rows, (side > -math.inf).argmax(axis=1)] for side in (heights, heights[:, ::-1])]
    return np.exp(np.maximum(*outermost))


def _interleave(old: Number, new: Number) -> Number:
    both = np.empty((len(old), old.shape[1] + new.shape[1]), dtype=old.dtype)
    both[:, ::2], both[:, 1::2] = old, new
    return both
