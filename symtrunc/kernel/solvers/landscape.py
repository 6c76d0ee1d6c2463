"""An objective over a region, as a search sees it, and local ascent on it.

Nothing here uses derivatives from formulas, so the objective may hold kinks, sums and other sups.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

EPSILON = sys.float_info.epsilon
FAR = 1e150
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
        parts = zip(x, self.lower, self.upper, self.whole, strict=True)
        inside = [
            (min(max(float(v), low, -FAR * FAR), high, FAR * FAR), whole) for v, low, high, whole in parts
        ]
        return tuple(float(round(v)) if whole and v == v else v for v, whole in inside)

    def violations(self, x: Point) -> list[float]:
        """Return the relative amount, beyond rounding, by which each constraint fails."""
        found = self.constraints(x)
        relative = []
        for equality, excess, size in zip(
            self.equalities, found, found[len(self.equalities) :], strict=False
        ):
            over = (abs(excess) if equality else excess) - 4 * EPSILON * size
            relative.append(
                0.0 if over <= 0 or excess == -math.inf else over / (size or 1) if over < math.inf else 2.0
            )
        return relative

    def sample(self, x: Point) -> Sample:
        x = self.clip(x)
        value, size = self.objective(x)
        merit = value - EPSILON * size if math.isfinite(value) else -math.inf
        return Sample(x, sum(self.violations(x)), value, merit)

    def restore(self, x: Point, scales: Point) -> tuple[float, ...]:
        """Move the real unknowns onto the constraints that x violates, by Gauss-Newton steps."""
        x, m = self.clip(x), len(self.equalities)
        held = np.array(self.equalities, dtype=bool)
        for _ in range(12):
            violated = np.array(self.violations(x)) > 0
            if not violated.any() or not self.moving:
                break
            held |= violated
            frame = _Frame(self, x, scales)
            excess = np.array(self.constraints(x)[:m])[held]
            rates = frame.jacobian(lambda at: self.constraints(at)[:m], np.zeros(len(self.moving)))[held]
            norms = np.abs(rates).max(axis=1) + 1 / FAR
            rates, excess = rates / norms[:, None], excess / norms
            if not np.isfinite(excess).all():
                break
            for _ in self.moving:  # an unknown that would leave its bounds stays, and the others make up
                step = np.linalg.lstsq(rates, -excess, rcond=1e-12)[0]
                stuck = ((frame.low == 0) & (step < 0)) | ((frame.high == 0) & (step > 0))
                if not stuck.any():
                    break
                rates[:, stuck] = 0
            moved = frame.point(np.arcsinh(step))
            for _ in range(8):
                if all(map(math.isfinite, self.constraints(moved))):
                    break
                step /= 4
                moved = frame.point(np.arcsinh(step))
            if moved == x:
                break
            x = moved
        return x

    def scales(self, at: Sample, guess: Point) -> list[float]:
        """Return for each unknown a step that changes the objective by about its natural unit."""
        unit, found = _unit(at), list(guess)
        for i in self.moving:
            widest = self.upper[i] - self.lower[i]
            step = usual = min(abs(at.x[i]) or guess[i], widest)
            small, large, factor = 0.0, math.inf, 4.0
            for _ in range(24):
                sides = [self.clip([*at.x[:i], at.x[i] + way, *at.x[i + 1 :]]) for way in (step, -step)]
                changes = [abs(self.objective(side)[0] - at.value) for side in sides if side != at.x]
                change = max((c for c in changes if c < math.inf), default=math.inf if changes else 0.0)
                if change > 4 * unit:
                    large = step
                elif change >= unit / 16 or step >= min(widest, FAR):
                    small = large = step
                else:
                    small = step
                if large <= 4 * small or large <= 1e4 * EPSILON * abs(at.x[i]):
                    break
                step = (
                    math.sqrt(small) * math.sqrt(large)
                    if small and large < math.inf
                    else step * factor
                    if small
                    else step / factor
                )
                step, factor = min(step, widest, FAR), min(factor * factor, 1e30)
            # Where the objective levels off, an unknown is its own scale.
            level = (change < unit / 16 and large == small) or large == math.inf
            found[i] = min(max(usual, guess[i]), widest) if level else small or large
        return found

    def ascend(self, at: Sample, guess: Point, tolerance: float) -> Sample:
        """Return the end of one run of SLSQP from a point where the objective is defined."""
        scales = self.scales(at, guess)
        frame, unit, m = _Frame(self, at.x, scales), _unit(at), len(self.equalities)
        origin = np.zeros(len(self.moving))
        best = [at]

        def loss(x: Point) -> list[float]:
            value, size = self.objective(x)
            return [(at.merit - value + EPSILON * size) / unit]

        def height(y: Vector) -> float:
            (found,) = loss(frame.point(y))
            return min(max(found, -1e30), 1e30) if math.isfinite(found) else 1e30

        def excess(x: Point) -> Sequence[float]:
            return self.constraints(x)[:m]

        norms = np.abs(frame.jacobian(excess, origin)).max(axis=1, initial=0)
        conditions = [
            {
                "type": kind,
                "fun": lambda y, rows=rows: np.nan_to_num(
                    -np.array(excess(frame.point(y)))[rows] / norms[rows],
                    nan=-1e10,
                    posinf=1e10,
                    neginf=-1e10,
                ),
                "jac": lambda y, rows=rows: -frame.jacobian(excess, y)[rows] / norms[rows, None],
            }
            for kind, chosen in (("eq", self.equalities), ("ineq", np.logical_not(self.equalities)))
            if (rows := np.flatnonzero(np.logical_and(chosen, norms > 0))).size
        ]
        path = []
        result = minimize(
            height,
            origin,
            jac=lambda y: frame.jacobian(loss, y)[0],
            method="SLSQP",
            bounds=list(zip(frame.low, frame.high, strict=True)),
            constraints=conditions,
            callback=lambda y: path.append(y.copy()),
            options={"ftol": tolerance, "maxiter": 60},
        )
        # A run that ends badly may have passed a good point.
        for y in [result.x] if result.success else [result.x, *path[::-4]]:
            if np.isfinite(y).all():
                best.append(self.sample(self.restore(frame.point(y), scales)))
        return min((sample for sample in best if sample.merit > -math.inf), key=lambda sample: sample.rank)


def _unit(at: Sample) -> float:
    return max(1.0, abs(at.value) / 100)


class _Frame:
    """Coordinates y with x = centre + scale·sinh(y): linear near the centre, geometric far from it."""

    def __init__(self, landscape: Landscape, centre: Point, scales: Point) -> None:
        self.landscape, self.centre, self.scales = landscape, centre, scales
        self.low, self.high = (
            np.clip([math.asinh((bound[i] - centre[i]) / scales[i]) for i in landscape.moving], -40, 40)
            for bound in (landscape.lower, landscape.upper)
        )

    def point(self, y: Vector) -> tuple[float, ...]:
        x, lower, upper = list(self.centre), self.landscape.lower, self.landscape.upper
        for i, offset, low, high in zip(self.landscape.moving, y.tolist(), self.low, self.high, strict=True):
            if offset <= low + 1e-15 and low > -40:
                x[i] = lower[i]
            elif offset >= high - 1e-15 and high < 40:
                x[i] = upper[i]
            else:
                x[i] = min(
                    max(x[i] + self.scales[i] * math.sinh(min(max(offset, -40), 40)), lower[i]), upper[i]
                )
        return tuple(x)

    def jacobian(self, f: Callable[[Point], Sequence[float]], y: Vector) -> Vector:
        """Return df/dy by differences, which are one-sided at a bound or where f is undefined."""
        x, lower, upper = self.point(y), self.landscape.lower, self.landscape.upper
        columns = []
        for i, offset in zip(self.landscape.moving, y.tolist(), strict=True):
            rate = self.scales[i] * math.cosh(min(abs(offset), 40))
            step = max(_DIFFERENCE * rate, 64 * EPSILON * abs(x[i]))
            near = step / 1000 + 8 * EPSILON * abs(x[i])
            for a, b in (
                (x[i] - step, x[i] + step),
                (x[i] - near, x[i] + near),
                (x[i], x[i] + near),
                (x[i] - near, x[i]),
            ):
                if lower[i] <= a < b <= upper[i]:
                    ends = zip(f([*x[:i], a, *x[i + 1 :]]), f([*x[:i], b, *x[i + 1 :]]), strict=True)
                    column = [(at_b - at_a) * (rate / (b - a)) for at_a, at_b in ends]
                    if all(map(math.isfinite, column)):
                        break
            else:
                column = [0.0] * len(f(x))
            columns.append(column)
        return np.array(columns).T
