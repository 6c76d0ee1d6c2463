"""One piece of a parameter set as numeric constraints, and how to move a point on to its faces."""

import copy
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import sympy as sp

from symtrunc.verification.arithmetic import Arithmetic, Function, Number, Point
from symtrunc.verification.relations import Kind, Relation

WIDE_MARGIN = 2**30


class Compiled(NamedTuple):
    """A relation as functions of the parameters followed by one observation."""

    terms: Sequence[Function]
    slopes: Sequence[Function]
    kind: Kind

    @classmethod
    def of(
        cls, relation: Relation, symbols: Sequence[sp.Symbol], size: int, arithmetic: Arithmetic
    ) -> Compiled:
        terms = [arithmetic.compile(term, symbols) for term in sp.Add.make_args(relation.slack)]
        slopes = [relation.slack.diff(symbol) for symbol in symbols[:size]]
        flat = [s.replace(lambda e: isinstance(e, sp.Derivative | sp.Subs), lambda _: 0) for s in slopes]
        return cls(terms, [arithmetic.compile(slope, symbols) for slope in flat], relation.kind)


class Constraint(NamedTuple):
    relation: Compiled
    observation: Point = ()


@dataclass(frozen=True)
class Region:
    """An intersection of constraints. A strict one is kept just off its edge, so every point is a member."""

    arithmetic: Arithmetic
    constraints: Sequence[Constraint]
    whole: Collection[int]
    margin: int = 8  # how many roundings from an open edge a member stays

    @property
    def equalities(self) -> list[int]:
        return [k for k, constraint in enumerate(self.constraints) if constraint.relation.kind == "=="]

    def with_wide_margin(self) -> Region:
        return copy.replace(self, margin=WIDE_MARGIN)

    def is_strict(self, k: int) -> bool:
        return self.constraints[k].relation.kind == ">"

    def slack(self, k: int, point: Point) -> tuple[Number, Number]:
        """A constraint's slack, and the rounding error that it may hold."""
        relation, observation = self.constraints[k]
        at = [*point, *observation]
        terms = [term(at) for term in relation.terms]
        slack, rounding = sum(terms), sum(map(abs, terms)) * 4 * self.arithmetic.epsilon
        if relation.kind == ">":
            rounding += self.arithmetic.epsilon**2
            slack -= self.margin * rounding
        elif relation.kind == "≳":
            slack += 8 * self.margin * (rounding + self.arithmetic.epsilon**2)
        return slack, rounding

    def slopes(self, k: int, point: Point) -> list[Number]:
        relation, observation = self.constraints[k]
        return [slope([*point, *observation]) for slope in relation.slopes]

    def violated(self, point: Point, ignored: Collection[int] = ()) -> list[int]:
        found = []
        for k, constraint in enumerate(self.constraints):
            if k not in ignored:
                slack, rounding = self.slack(k, point)
                if (
                    not (-abs(slack) if constraint.relation.kind == "==" else slack)
                    >= -2 * rounding
                    > -math.inf
                ):
                    found.append(k)
        return found

    def pivots(self, face: Sequence[int], point: Point, held: Collection[int]) -> dict[int, int]:
        """For each constraint that is independent of those before it, a coordinate to solve it for."""
        chosen: dict[int, int] = {}
        reduced: list[tuple[int, list[Number]]] = []
        for k in face:
            row = [0 if i in held else slope for i, slope in enumerate(self.slopes(k, point))]
            noise = [abs(slope) * 1e-9 for slope in row]
            for i, other in reduced:
                factor = row[i] / other[i]
                noise = [bound + abs(factor * b) * 1e-9 for bound, b in zip(noise, other, strict=True)]
                row = [a - factor * b for a, b in zip(row, other, strict=True)]
            usable = [i for i in range(len(row)) if noise[i] < abs(row[i]) < math.inf]
            if usable:
                chosen[k] = max(usable, key=lambda i: abs(row[i]) * (abs(point[i]) or 1))
                reduced.append((chosen[k], row))
        return chosen

    def restore(
        self, point: Point, pivots: dict[int, int], slacks: dict[int, Number] | None = None
    ) -> Point | None:
        """Solve for the pivot coordinates by Newton's method, leaving these slacks or none."""
        point, previous = list(point), point
        for _ in range(40):
            misses, is_met = [], True
            for k in pivots:
                slack, rounding = self.slack(k, point)
                misses.append(slack - (slacks or {}).get(k, 0))
                is_met &= bool(abs(misses[-1]) <= rounding < math.inf)
            if is_met:
                for i in pivots.values():
                    point[i] = self._snapped(point[i])
                return point
            if not all(abs(miss) < math.inf for miss in misses):
                if previous == point:
                    return None
                point = [(a + b) / 2 for a, b in zip(point, previous, strict=True)]
                continue
            rows = [self.slopes(k, point) for k in pivots]
            steps = solve([[row[i] for i in pivots.values()] for row in rows], misses)
            if steps is None:
                return None
            previous, point = point, list(point)
            for i, step in zip(pivots.values(), steps, strict=True):
                point[i] -= step
            if point == previous:
                return point
            if not all(abs(value) < 1e300 for value in point):
                return None
        return None

    def _snapped(self, value: Number) -> Number:
        """A bound on whole-number data must not fall a rounding error short of its whole value."""
        if (
            not 0.5 < abs(value) < 1e15
            or abs(value - round(float(value))) > abs(value) * self.arithmetic.epsilon
        ):
            return value
        return self.arithmetic.number(round(float(value)))

    def members(self, points: Sequence[Point], most_moved: int) -> list[Point]:
        """Those of the points that are members, and members near the first few of the others."""
        found: dict[Point, None] = {}
        for given in points:
            point = [self.arithmetic.number(value) for value in given]
            if not self.whole and not self.violated(point):
                found[tuple(point)] = None
            elif most_moved > 0 or len(found) < 2:
                most_moved -= 1
                if (member := self.enter(point)) is not None:
                    found[tuple(member)] = None
        return list(found)

    def enter(self, point: Point) -> Point | None:
        """A member near the point, if one is found."""
        relaxed = self.enter_holding(point, ())
        if relaxed is None or not self.whole:
            return relaxed
        for shifts in sorted(product((0, 1, -1), repeat=len(self.whole)), key=lambda s: sum(map(abs, s))):
            rounded = list(relaxed)
            for i, shift in zip(self.whole, shifts, strict=True):
                rounded[i] = self.arithmetic.functions["floor"](rounded[i] + 0.5) + shift
            if (member := self.enter_holding(rounded, self.whole)) is not None:
                return member
        return None

    def enter_holding(self, point: Point, held: Collection[int]) -> Point | None:
        """A member that shares the held coordinates with the point, if one is found."""
        face: list[int] = []
        slacks: dict[int, Number] = {}
        for attempt in range(3 * len(point) + 6):
            violated = self.violated(point)
            if not violated:
                return point
            known = [k for k in violated if abs(self.slack(k, point)[0]) < math.inf]
            if not known:
                return None
            k = known[attempt % len(known)]
            if self.is_strict(k):  # an open edge is often singular, so aim inside it
                slack, rounding = self.slack(k, point)
                slacks[k] = (abs(slack) if abs(slack) > 16 * rounding else 1) / 4**attempt
            pivots = self.pivots(list(dict.fromkeys([k, *self.equalities, *face])), point, held)
            moved = self.restore(point, pivots, slacks) if k in pivots else None
            if moved is None:
                return None
            point, face = moved, list(pivots)
        return None


def solve(matrix: list[list[Number]], right: Sequence[Number], definite: bool = False) -> list[Number] | None:
    """Gaussian elimination in the order given; None at a pivot of 0, or below it if `definite`."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for i, row in enumerate(rows):
        if not 0 < (row[i] if definite else abs(row[i])) < math.inf:
            return None
        for other in rows:
            if other is not row:
                factor = other[i] / row[i]
                other[i:] = [a - factor * b for a, b in zip(other[i:], row[i:], strict=True)]
    return [row[-1] / row[i] for i, row in enumerate(rows)]
