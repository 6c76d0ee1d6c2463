"""b and its domain against quadrature of the declared density."""

import math
from functools import cache

import numpy as np
import sympy as sp

from symtrunc.verification.arithmetic import Number, Point, Unverifiable
from symtrunc.verification.claims import Claims
from symtrunc.verification.distribution import Mass
from symtrunc.verification.formula import Case
from symtrunc.verification.ledger import Ledger, distance
from symtrunc.verification.points import Points
from symtrunc.verification.relations import edges

SCREENED = "b (quick quadrature)"
FLOAT64_TOLERANCE = 1e-10
# A quadrature with a larger error than this decides nothing.
_USELESS = 1e-5


class NormaliserCheck:
    """Quick quadrature at many points; all digits at a few in each case, and wherever that disagrees."""

    def __init__(self, claims: Claims, ledger: Ledger, random: np.random.Generator) -> None:
        self._claims, self._declaration = claims, claims.declaration
        self._ledger, self._random = ledger, random
        self._excess = self._declaration.excess
        self._domain_edges = edges(self._declaration.bind(claims.domain))
        self._seen: set[tuple[float, ...]] = set()
        self._mass = cache(self._total)
        self.reached: set[Case] = set()
        self.precise_errors: list[float] = []

    def run(self, points: Points, count: int) -> None:
        """Check scattered points, points with a coordinate of 0 or ±1, and points on and beside each edge."""
        precise_left = max(count // 8, 1)
        for point in self._points(points, count):
            with self._ledger.attempting("domain"):
                if self._check_domain(point):
                    cases = self._claims.b.cases(self._precise(point))
                    precisely = precise_left > 0 or not cases <= self.reached
                    precise_left -= 1
                    with self._ledger.attempting("b", "float64 b"):
                        self._check_b(point, self._observations(point), precisely)
                        self.reached |= cases

    def at_maximiser(self, point: Point, data: Number) -> None:
        """Check that η·s - b is the declared log-likelihood of these data at this point."""
        rounded: tuple[Number, ...] = tuple(map(np.float64, point))
        is_moderate = all(value == 0 or 1e-12 < abs(value) < 1e12 for value in rounded)
        if (
            is_moderate
            and rounded not in self._seen
            and self._declaration.holds(self._claims.domain, rounded)
        ):
            self._seen.add(rounded)
            if self._mass(rounded, False).error < _USELESS:
                with self._ledger.attempting("b", "float64 b"):
                    self._check_b(rounded, data, False)

    def _points(self, points: Points, count: int) -> list[Point]:
        declaration = self._declaration
        space = declaration.problem.family.parameter_space
        found = points.within(space & self._claims.domain, count // 2) + points.within(space, count // 2)
        found += [points.anywhere() for _ in range(count // 4)]
        for point in found[: count // 2]:
            index = int(self._random.integers(len(point)))
            found.append([*point[:index], self._random.choice([0.0, 0.0, 1.0, -1.0]), *point[index + 1 :]])
        # Short binary fractions stay exact in sums, so they land on edges and not next to them.
        found = [[np.round(value * 256) / 256 or value for value in point] for point in found]
        for edge in (*self._domain_edges, *edges(declaration.bind(self._claims.b.expression))):
            if not edge.free_symbols <= set(declaration.parameters) or edge.has(sp.Max, sp.Min, sp.Abs):
                continue
            for offset in (0, *(sp.Rational(sign, size) for size in (8, 2**20) for sign in (1, -1))):
                found += points.within(space, 2, edge - offset)
        return list(dict.fromkeys(map(tuple, found)))

    def _precise(self, point: Point) -> Point:
        return [self._declaration.precise.number(value) for value in point]

    def _where(self, point: Point) -> str:
        return self._declaration.describe(point) + self._claims.label

    def _total(self, point: Point, precisely: bool) -> Mass:
        declaration = self._declaration
        if precisely:
            return declaration.distribution.mass(self._precise(point), declaration.precise, declaration.dps)
        mass = declaration.distribution.mass(point, declaration.quick, 14)
        if 1e-9 < mass.error < _USELESS and not declaration.distribution.is_nested:
            # Beside a singular end that is not at 0, much of the mass lies between two floats.
            return declaration.distribution.mass(self._precise(point), declaration.precise, 12)
        return mass

    def _check_domain(self, point: Point) -> bool:
        """Compare the claimed domain with the truth at a point, and return whether both hold."""
        declaration = self._declaration
        claimed = declaration.holds(self._claims.domain, point)
        expected = declaration.holds(declaration.problem.family.parameter_space, point)
        if expected:
            mass = self._mass(point, False)
            if not mass.error < _USELESS or claimed != (abs(mass.log) < math.inf):
                slacks = (
                    declaration.function(e, declaration.precise)(self._precise(point))
                    for e in self._domain_edges
                )
                if any(0 < abs(slack) < 0.05 for slack in slacks) or self._ledger.has_failed("domain"):
                    return (
                        False  # quadrature cannot tell a mass that only just converges from one that does not
                    )
                mass = self._mass(point, True)
            if not mass.error < _USELESS:
                raise Unverifiable("quadrature could not tell whether the density has a finite total")
            expected = bool(abs(mass.log) < math.inf)
        self._ledger.compare("domain", claimed, expected, 0, self._where(point))
        return claimed and expected

    def _observations(self, point: Point) -> Number:
        drawn = self._declaration.distribution.draw(point, 4, self._random)
        kept = [row for row in drawn if self._declaration.is_possible(row[None], point)]
        if not kept:
            raise Unverifiable("no observation could be drawn")
        return np.array(kept)

    def _check_b(self, point: Point, data: Number, precisely: bool) -> None:
        claims, ledger, declaration = self._claims, self._ledger, self._declaration
        excess = declaration.mean(self._excess, data, point)
        mass = self._mass(point, precisely)
        claimed = {
            "b": self._published_b(point, precisely),
            "float64 b": claims.computed(lambda: [claims.rule.b(*point)], 1)[0],
        }

        def tolerance(name: str) -> float:
            least = 10.0 ** (3 - declaration.dps) if name == "b" else FLOAT64_TOLERANCE
            if name != "b" and least < distance(claimed[name], mass.log + excess) < math.inf:
                least = max(least, self._sensitivity(point))
            return max(least, 100 * mass.error / float(1 + abs(mass.log + excess)))

        disputed = [
            n for n, v in claimed.items() if not distance(v, mass.log + excess) <= tolerance(n) < _USELESS
        ]
        if disputed and not precisely:
            if not all(map(ledger.has_failed, disputed)):
                self._check_b(point, data, True)
            return
        if not mass.error < _USELESS or not abs(mass.log + excess) < math.inf:
            raise Unverifiable("quadrature did not converge")
        for name, value in claimed.items():
            row = SCREENED if name == "b" and not precisely else name
            ledger.compare(row, value, mass.log + excess, tolerance(name), self._where(point))
        if precisely:
            self.precise_errors.append(max(distance(claimed["b"], mass.log + excess), mass.error))

    def _sensitivity(self, point: Point) -> float:
        """How far a few roundings of the parameters move b, which is all that float64 can be held to."""
        b, at = self._claims.b, self._precise(point)
        nudged = ([*at[:i], x * (1 + 2.0**-50), *at[i + 1 :]] for i, x in enumerate(at))
        changes = (distance(b(each, None), b(at, None)) for each in nudged)
        return sum(change for change in changes if change < _USELESS)

    def _published_b(self, point: Point, precisely: bool) -> Number:
        b, at = self._claims.b, self._precise(point)
        value = b.carefully(at) if b.is_explicit else None
        return b(at, self._declaration.dps if precisely else None) if value is None else value
