"""An objective over a region, as a search sees it.

Nothing here uses derivatives from formulas, so the objective may hold kinks, sums and other sups.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

EPSILON = sys.float_info.epsilon
FAR = 1e150
_REACH = 40  # of a frame: a factor of 1e17
_DIFFERENCE = 1e-5  # the step of central differences, in units of an unknown's local scale

Point = Sequence[float]
Vector = NDArray[np.float64]


@dataclass(frozen=True)
class Sample:
    """A point. Its merit is its value less the rounding of that, so that no noise far out can win."""

    x: tuple[float, ...]
    violation: float
    value: float
    merit: float

    @property
    def rank(self) -> tuple[float, float]:
        """A key that puts the best first."""
        return self.violation, -self.merit

    @property
    def counts(self) -> bool:
        return self.violation == 0 and self.merit > -math.inf


@dataclass(frozen=True)
class Landscape:
    """`objective` gives the value and the size of its terms; `constraints` the excesses, then their sizes."""

    objective: Callable[[Point], Sequence[float]]
    constraints: Callable[[Point], Sequence[float]]
    equalities: tuple[bool, ...]
    lower: Point
    upper: Point
    whole: tuple[bool, ...]

    @cached_property
    def moving(self) -> list[int]:
        """The real unknowns that have room."""
        return [i for i, whole in enumerate(self.whole) if not whole and self.lower[i] < self.upper[i]]

    def clip(self, x: Point) -> tuple[float, ...]:
        """Return the nearest finite point within the bounds that is whole where it has to be."""
        clipped = []
        for entry, low, high, whole in zip(x, self.lower, self.upper, self.whole, strict=True):
            inside = min(max(float(entry), low, -FAR * FAR), high, FAR * FAR)
            clipped.append(round(inside, 0) if whole else inside)
        return tuple(clipped)

    def excesses(self, x: Point) -> Sequence[float]:
        return self.constraints(x)[: len(self.equalities)]

    def violations(self, x: Point) -> list[float]:
        """Return the share of its size by which each constraint fails, beyond rounding; 2 if undefined."""
        found, shares = self.constraints(x), []
        for j, equality in enumerate(self.equalities):
            excess, size = abs(found[j]) if equality else found[j], found[len(self.equalities) + j]
            if excess <= 0 or excess <= 4 * EPSILON * size < math.inf:
                shares.append(0.0)
            else:
                shares.append(excess / (size or 1) if excess + size < math.inf else 2.0)
        return shares

    def sample(self, x: Point) -> Sample:
        x = self.clip(x)
        value, size = self.objective(x)
        merit = value - EPSILON * size if math.isfinite(value) else -math.inf
        return Sample(x, sum(self.violations(x)), value, merit)


def with_entry(x: Point, i: int, entry: float) -> list[float]:
    return [*x[:i], entry, *x[i + 1 :]]


class Frame:
    """Coordinates y with x = centre + scale·sinh(y): linear near the centre, geometric far from it."""

    def __init__(self, landscape: Landscape, centre: Point, scales: Point) -> None:
        self.landscape, self.centre, self.scales = landscape, centre, scales
        self.origin = np.zeros(len(landscape.moving))
        self.low, self.high = (
            [_within_reach(math.asinh((bound[i] - centre[i]) / scales[i])) for i in landscape.moving]
            for bound in (landscape.lower, landscape.upper)
        )

    def point(self, y: Vector) -> tuple[float, ...]:
        """Return x, which is exactly on any bound that y has reached."""
        x, lower, upper = list(self.centre), self.landscape.lower, self.landscape.upper
        for i, offset, low, high in zip(self.landscape.moving, y.tolist(), self.low, self.high, strict=True):
            if offset <= low + 1e-15 and low > -_REACH:
                x[i] = lower[i]
            elif offset >= high - 1e-15 and high < _REACH:
                x[i] = upper[i]
            else:
                x[i] = min(max(x[i] + self.scales[i] * math.sinh(_within_reach(offset)), lower[i]), upper[i])
        return tuple(x)

    def jacobian(self, f: Callable[[Point], Sequence[float]], y: Vector) -> Vector:
        """Return df/dy by differences, which are short or one-sided at a bound and where f is undefined."""
        x, lower, upper = self.point(y), self.landscape.lower, self.landscape.upper
        columns = []
        for i, offset in zip(self.landscape.moving, y.tolist(), strict=True):
            rate = self.scales[i] * math.cosh(_within_reach(offset))
            step = max(_DIFFERENCE * rate, 64 * EPSILON * abs(x[i]))
            near = step / 1000 + 8 * EPSILON * abs(x[i])
            for back, ahead in (step, step), (near, near), (0, near), (near, 0):
                a, b = x[i] - back, x[i] + ahead
                if lower[i] <= a < b <= upper[i]:
                    ends = zip(f(with_entry(x, i, a)), f(with_entry(x, i, b)), strict=True)
                    column = [(at_b - at_a) * (rate / (b - a)) for at_a, at_b in ends]
                    if all(map(math.isfinite, column)):
                        break
            else:
                column = [0.0] * len(f(x))
            columns.append(column)
        return np.array(columns).T


def _within_reach(offset: float) -> float:
    return min(max(offset, -_REACH), _REACH)
