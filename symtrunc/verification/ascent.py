"""A local search that never leaves its region, so that whatever it returns is a lower bound on the sup.

It is Newton's method on a face of the region, with derivatives by differences. A constraint joins the face
when it blocks a step and leaves when moving off it pays. Steps are also tried on the log scale, where the
path to a limit such as σ → ∞ with μ/σ² fixed is straight.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

from symtrunc.verification.arithmetic import Number, Point
from symtrunc.verification.region import WIDE_MARGIN, Region, solve

# From a point to the value there (-inf if undefined) and the error that it may hold.
Objective = Callable[[Point], tuple[Number, Number]]

_MOST_STEPS = 30


class Summit(NamedTuple):
    """A member of a region, and the value there less its rounding error. inf stands for no bound."""

    value: Number
    noise: Number
    point: Point
    face: tuple[int, ...] = ()
    is_settled: bool = False


def ascend(
    objective: Objective, region: Region, start: Point, goal: Number, enough: float = math.inf
) -> Summit:
    """Climb from a member of the region until a step would gain less than `goal`.

    A rise of `enough` is taken to show that there is no bound.
    """
    return _Ascent(objective, region, goal, max(1, *map(abs, start))).run(start, enough)


class _Ascent:
    def __init__(self, objective: Objective, region: Region, goal: Number, size: Number) -> None:
        self._objective, self._region, self._goal = objective, region, goal
        self._epsilon = region.arithmetic.epsilon
        self._delta = self._epsilon**0.25
        self._far, self._moderate = size * self._epsilon**-1.25, size * self._epsilon**-0.5
        self._widths: dict[int, Number] = {}
        self._wary: Number | None = None

    def run(self, start: Point, enough: float) -> Summit:
        region = self._region
        slacks = [region.slack(k, start) for k in range(len(region.constraints))]
        touching = [k for k, (slack, rounding) in enumerate(slacks) if slack <= 4 * rounding]
        here = calm = self._at(start, [*region.equalities, *touching])
        ceiling, steps, previous = here.value + enough, 0.0, here.value
        while steps < _MOST_STEPS:
            # A steady rise is followed further, to see whether it ends.
            steps, previous = steps + (0.25 if here.value > previous + 0.05 else 1), here.value
            if abs(here.value) == math.inf:
                return here._replace(is_settled=here.value > 0)
            size, noise = max(map(abs, here.point)), here.noise / (1 + abs(here.value))
            if noise < self._epsilon**0.5 and size < self._moderate:
                calm = here
            is_spent = noise > self._epsilon**0.25 or size > self._far**0.8
            if here.value > ceiling or (is_spent and here.value > calm.value + 8):
                return here._replace(value=math.inf, is_settled=True)
            step, is_level = self._newton(here)
            moved = step if step and not is_level else None
            here = step or here
            moved = moved or self._release(here, enough < math.inf) or self._jump(here) or self._stride(here)
            if moved is None:
                return here._replace(is_settled=is_level)
            here = moved
        return here

    def _at(self, point: Point | None, face: Sequence[int]) -> Summit:
        if point is None or not max(map(abs, point)) < self._far:
            return Summit(-math.inf, 0, ())
        value, noise = self._objective(point)
        return Summit(value - noise, noise, point, tuple(dict.fromkeys(face)))

    def _member(self, point: Point | None, face: Sequence[int]) -> Summit:
        return self._at(None if point is None or self._region.violated(point) else point, face)

    def _newton(self, here: Summit) -> tuple[Summit | None, bool]:
        """A better point on the face or at its rim, and whether what is left to gain is below the goal."""
        region = self._region
        pivots = region.pivots(here.face, here.point, region.whole)
        here = here._replace(face=tuple(pivots))
        free = [i for i in range(len(here.point)) if i not in pivots.values() and i not in region.whole]
        if not free:
            return here, True
        slope, bend = self._derivatives(here, pivots, free)
        if slope is None:
            return self._nearest_edge(here), False
        widths = [self._widths[i] for i in free]
        best, is_level = None, False
        for on_log_scale in (False, True):
            rates = [
                width / here.point[i] if on_log_scale and abs(here.point[i]) > 2 * width else 0
                for i, width in zip(free, widths, strict=True)
            ]
            direction = _direction(slope, bend, rates, here.noise)
            expected = sum(g * d for g, d in zip(slope, direction, strict=True)) / 2
            if expected <= self._goal + here.noise:
                return (best, False) if best else (here, True)

            def path(t: Number, rates: Point = rates, direction: Point = direction) -> Point:
                point = list(here.point)
                for i, width, rate, d in zip(free, widths, rates, direction, strict=True):
                    if rate:
                        point[i] *= region.arithmetic.functions["exp"](t * d * rate)
                    else:
                        point[i] += t * d * width
                return point

            longest = min(
                (12 / abs(d * rate) for d, rate in zip(direction, rates, strict=True) if d * rate),
                default=1e6,
            )
            found = self._search_line(here, pivots, path, expected, longest)
            if found and (best is None or found.value > best.value):
                best = found
            if best and abs(best.value - here.value - expected) < expected / 20:
                # In the quadratic regime, the next gain is about the square of this one.
                return best, bool(expected**2 < self._goal / 1e6)
            is_level = bool(expected < 1e3 * (self._goal + here.noise))
        return best, is_level and best is None

    def _derivatives(
        self, here: Summit, pivots: dict[int, int], free: list[int]
    ) -> tuple[list[Number] | None, list[list[Number]]]:
        """The gradient and minus the Hessian on the face, in units of widths that it adapts."""

        def rise(sign: int, *coordinates: int) -> Number:
            point = list(here.point)
            for i in coordinates:
                point[i] += sign * self._widths[i]
            there = self._at(self._region.restore(point, pivots), ())
            return there.value + there.noise - here.value - here.noise

        aim = max(self._delta**2, here.noise**0.5 / 4)
        slope, bend = [], [[0] * len(free) for _ in free]
        for a, i in enumerate(free):
            size = abs(here.point[i])
            widest = max(size, 1) * self._delta**0.5
            width = min(self._widths.get(i) or (size or 1) * self._delta, widest)
            for _ in range(12):
                self._widths[i] = width = max(width, size * self._epsilon * 64)
                up, down = rise(1, i), rise(-1, i)
                if not abs(up + down) < math.inf:
                    widest = width = width / 64
                    continue
                change = max(abs(up + down), (up - down) ** 2, aim / 1e8)
                width = min(width * (aim / change) ** 0.5, widest)
                if 1 / 8 < width / self._widths[i] < 8:
                    break
            if not abs(up + down) < math.inf:
                return None, bend
            slope.append((up - down) / 2)
            bend[a][a] = -up - down
        for (a, i), (b, j) in combinations(enumerate(free), 2):
            mixed = -(rise(1, i, j) + rise(-1, i, j) + bend[a][a] + bend[b][b]) / 2
            bend[a][b] = bend[b][a] = mixed if abs(mixed) < math.inf else 0
        return slope, bend

    def _search_line(
        self,
        here: Summit,
        pivots: dict[int, int],
        path: Callable[[Number], Point],
        expected: Number,
        longest: Number,
    ) -> Summit | None:
        t = min(1, longest)
        for _ in range(12):
            there, t = self._advance(here, pivots, path, t)
            if len(there.face) > len(here.face) and there.value >= here.value - here.noise:
                return there
            if there.value > here.value:
                break
            t /= 4
        else:
            return None
        while there.value - here.value > 1.1 * expected and t < longest and there.face == here.face:
            farther, t = self._advance(here, pivots, path, min(3 * t, longest))
            if not farther.value > there.value:
                break
            there = farther
        return there

    def _advance(
        self, here: Summit, pivots: dict[int, int], path: Callable[[Number], Point], t: Number
    ) -> tuple[Summit, Number]:
        """The point of the path at t, or where a constraint blocks it first."""
        region = self._region
        point, face = region.restore(path(t), pivots), here.face
        for _ in range(4):
            violated = [] if point is None else region.violated(point)
            if point is None or not violated:
                return self._at(point, face), t
            shares = {}
            for k in violated:
                before, after = max(region.slack(k, here.point)[0], 0), region.slack(k, point)[0]
                if -math.inf < after < 0:
                    shares[k] = before / (before - after)
            if not shares:
                break
            blocking = min(shares, key=shares.__getitem__)
            t, face = t * shares[blocking], (*here.face, blocking)
            point = path(t)
            point = region.restore(point, region.pivots(face, point, region.whole))
        return self._at(None, ()), t

    def _release(self, here: Summit, expects_pole: bool) -> Summit | None:
        """A better point off one constraint of the face."""
        region = self._region
        equalities = region.equalities
        slacks = [region.slack(k, here.point) for k in range(len(region.constraints))]
        touching = [k for k, (slack, rounding) in enumerate(slacks) if slack <= 4 * rounding]
        for k in (k for k in here.face if k not in equalities):
            others = [j for j in here.face if j != k]
            reach = sum(
                abs(s) * (abs(p) if abs(p) > self._epsilon else 1)
                for s, p in zip(region.slopes(k, here.point), here.point, strict=True)
            )
            # Where more constraints meet than the face needs, the way off may be along one of the rest.
            for kept in (others, *([*equalities, j, *others] for j in touching if j not in here.face)):
                pivots = region.pivots([k, *kept], here.point, region.whole)
                best, slack = here, reach * self._delta**2
                while k in pivots:
                    point = region.restore(here.point, pivots, {k: slack})
                    there = self._member(point, [j for j in pivots if j != k])
                    is_steep = best is here and -math.inf < there.value < here.value - 2
                    if is_steep and region.is_strict(k) and (expects_pole or self._is_pole(here)):
                        return here._replace(value=math.inf)
                    if not there.value > best.value + here.noise:
                        break
                    best, slack = there, slack * 32
                if best is not here:
                    return best
        return None

    def _is_pole(self, here: Summit) -> bool:
        """Whether the best value falls when open edges are kept at a greater distance."""
        if self._region.margin == WIDE_MARGIN:
            return False
        if self._wary is None:
            region = self._region.with_wide_margin()
            start = region.enter(here.point)
            self._wary = -math.inf if start is None else ascend(self._objective, region, start, 1e-3).value
        return bool(self._wary < here.value - 2)

    def _edges(self, here: Summit, strict: bool) -> list[Summit]:
        region, found = self._region, []
        for k in range(len(region.constraints)):
            if k not in here.face and (strict or not region.is_strict(k)):
                pivots = region.pivots([*region.equalities, k, *here.face], here.point, region.whole)
                if k in pivots:
                    found.append(self._member(region.restore(here.point, pivots), list(pivots)))
        return found

    def _nearest_edge(self, here: Summit) -> Summit | None:
        """An edge so near that no difference fits before it."""
        edges = [edge for edge in self._edges(here, True) if len(edge.face) > len(here.face)]
        return next((edge for edge in edges if edge.value >= here.value - here.noise), None)

    def _jump(self, here: Summit) -> Summit | None:
        """A better point on another face. Slopes may miss it: b is a staircase in a bound on counts."""
        best = max(self._edges(here, False), key=lambda edge: edge.value, default=here)
        return best if best.value > here.value + here.noise + self._goal else None

    def _stride(self, here: Summit) -> Summit | None:
        """A better point with another value of a whole-number parameter."""
        region = self._region
        for i in region.whole:
            for sign in (-1, 1):
                best, length = here, sign
                while True:
                    point = list(here.point)
                    point[i] += length
                    there = self._member(region.enter_holding(point, region.whole), region.equalities)
                    if not there.value > best.value + here.noise + self._goal:
                        break
                    best, length = there, 2 * length
                if best is not here:
                    return best
        return None


def _direction(slope: list[Number], bend: list[list[Number]], rates: list[Number], noise: Number) -> Point:
    """Newton's step, damped until it climbs. A coordinate with a rate is taken on the log scale."""
    for damping in (0, 1e-12, 1e-8, 1e-5, 1e-3, 0.03, 0.5, 2, 30, 1e3, 1e6):
        matrix = [list(row) for row in bend]
        for i, row in enumerate(matrix):
            row[i] -= slope[i] * rates[i]
            row[i] += damping * (abs(row[i]) + slope[i] ** 2) + noise / 16
        if (step := solve(matrix, slope, definite=True)) is not None:
            return step
    return [0] * len(slope)
