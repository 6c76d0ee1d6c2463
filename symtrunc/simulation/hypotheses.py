"""Moving about in a hypothesis, within the prior's support.

A point's coordinates are the slacks of its constraints, with the parameters themselves for any direction that those
leave free. A face is then a slack of 0, and a far-off corner or a tiny scale is a few multiplications away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import combinations, islice, product
from typing import Any, Literal

import numpy as np
import sympy as sp
from numpy.random import Generator
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import pieces
from symtrunc.model.points import points
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.law import Point, law_of
from symtrunc.simulation.source import Column
from symtrunc.symbolic.facts import is_strict, slack_of

_ROUNDING = 2.0**-49
_HORIZON = 1e7  # how far past the problem's own numbers a search goes, up or down
_NEWTON_STEPS = 30
_STARTS, _ATTEMPTS = 2, 60


@dataclass(frozen=True)
class Coordinate:
    """A formula that is 0 ("equal"), may reach 0 ("closed"), stays above it ("open"), or is "free"."""

    formula: Expr
    kind: Literal["equal", "closed", "open", "free"]
    of_hypothesis: bool = False


@dataclass(frozen=True)
class Place:
    """A point of a piece, with its coordinates' values. Those of the faces that it lies on are exactly 0."""

    point: Point
    piece: Piece = field(compare=False)
    values: tuple[float, ...] = field(compare=False)

    @property
    def faces(self) -> list[Coordinate]:
        pairs = zip(self.piece.coordinates, self.values, strict=True)
        return [coordinate for coordinate, value in pairs if coordinate.kind == "closed" and not value]

    def moved(self, index: int, value: float) -> Place | None:
        """Set one coordinate and keep the others as far as can be, or stop at the face that is in the way."""
        return self.piece.move(self, index, value)

    def on_boundary(self) -> list[Place]:
        """Return the place on each face of the hypothesis itself; or as it is, if it reaches none."""
        own = [
            k for k, each in enumerate(self.piece.coordinates) if each.of_hypothesis and each.kind == "closed"
        ]
        return [place for index in own if (place := self.moved(index, 0))] or [self]

    def rescalings(self, powers: Sequence[int]) -> Iterator[tuple[Coordinate, int, Place]]:
        """Yield the places at which one nuisance coordinate is larger by a power of 10, or on its face."""
        for index, coordinate in enumerate(self.piece.coordinates):
            if not coordinate.of_hypothesis and coordinate.kind != "equal":
                signs = (1, -1) if coordinate.kind == "free" else (1,)
                size = self.values[index] or self.piece.scales[0]
                for sign, power in product(signs, powers):
                    if place := self.moved(index, sign * size * 10.0**power):
                        yield coordinate, power, place

    def neighbour(self, generator: Generator) -> Place | None:
        """Return a random place that differs in one coordinate: by a little, by a lot, or by being on a face."""
        index = generator.integers(len(self.values))
        kind, value = self.piece.coordinates[index].kind, self.values[index]
        fresh = generator.choice(self.piece.scales) * 10 ** generator.uniform(-2, 1)
        if kind == "equal":
            return None
        if kind == "closed" and value and generator.random() < 0.3:
            return self.moved(index, 0)
        if not value or generator.random() < 0.25:
            return self.moved(index, value + fresh * generator.choice([-1, 1]) if kind == "free" else fresh)
        return self.moved(index, value * np.exp(generator.normal() * generator.choice([0.1, 0.4, 1.5])))


class Piece:
    """An intersection of constraints."""

    def __init__(
        self, parameters: Sequence[Symbol], whole: Sequence[bool], constraints: list[Coordinate], scales: Any
    ) -> None:
        self.whole, self.scales = np.array(whole), scales
        self.coordinates = [*constraints, *(Coordinate(symbol, "free") for symbol in parameters)]
        self.kinds = np.array([coordinate.kind for coordinate in self.coordinates])
        formulas = [coordinate.formula for coordinate in self.coordinates]
        smooth = [each.replace(sp.floor, sp.Id).replace(sp.ceiling, sp.Id) for each in formulas]
        table = [
            [formula, sp.Add(*map(abs, sp.Add.make_args(formula))), *(rounded.diff(p) for p in parameters)]
            for formula, rounded in zip(formulas, smooth, strict=True)
        ]
        self._table = sp.lambdify(
            parameters,
            [[entry.evalf(17) for entry in row] for row in table],
            ["scipy", "numpy"],
            dummify=True,
        )

    def place(self, point: Any) -> Place | None:
        values, _ = self._at(point)
        point = tuple(np.array(point, float).tolist())
        return None if self.broken(values).any() else Place(point, self, tuple(values.tolist()))

    def broken(self, values: Column) -> Any:
        kinds = self.kinds
        met = np.where(kinds == "equal", values == 0, np.where(kinds == "open", values > 0, values >= 0))
        return ~((met | (kinds == "free")) & np.isfinite(values))

    def touches(self, point: Point) -> bool:
        values = self._at(point)[0]
        return not (self.broken(values) & (values != 0)).any()

    def move(self, start: Place, index: int, value: float, may_stop: bool = True) -> Place | None:
        if value and not self.scales[0] / _HORIZON < abs(value) < self.scales[-1] * _HORIZON:
            return None
        point, targets = np.array(start.point), np.array(start.values)
        targets[index] = value
        kept = self._basis(start, index)
        for _ in range(_NEWTON_STEPS):
            values, slopes = self._at(point)
            try:
                step = np.linalg.solve(slopes[kept], (targets - values)[kept])
            except np.linalg.LinAlgError:
                return None
            point = point + step
            if not (np.abs(step) > _ROUNDING * np.abs(point)).any():
                break
        point = np.where(np.abs(point) < _ROUNDING * np.abs(start.point), 0, point)
        for rounding in (np.round, np.floor, np.ceil):
            if place := self.place(np.where(self.whole, rounding(point), point)):
                return place
        walls = np.flatnonzero(self.broken(self._at(point)[0]) & (self.kinds == "closed"))
        return self.move(start, walls[0], 0, may_stop=False) if may_stop and len(walls) else None

    def _basis(self, start: Place, index: int) -> list[int]:
        """Return coordinates that fix a point: equalities, the one that moves, faces, then the nearest walls."""

        def rank(k: int) -> tuple[Any, ...]:
            each, value = self.coordinates[k], start.values[k]
            return (
                each.kind != "equal",
                k != index,
                each.kind == "free",
                value != 0,
                not each.of_hypothesis,
                value,
            )

        slopes = self._at(start.point)[1]
        slopes = np.nan_to_num(slopes / np.maximum(np.abs(slopes).max(axis=1, keepdims=True), 1e-300))
        kept: list[int] = []
        for k in sorted(range(len(slopes)), key=rank):
            if len(kept) < len(self.whole) and np.linalg.matrix_rank(slopes[[*kept, k]]) > len(kept):
                kept.append(k)
        return kept

    def _at(self, point: Any) -> tuple[Column, Column]:
        """Return the coordinates, as 0 where only rounding keeps them from it, and their derivatives."""
        with np.errstate(all="ignore"):
            table = np.array(self._table(*np.array(point, float)), float)
        return np.where(np.abs(table[:, 0]) <= _ROUNDING * table[:, 1], 0, table[:, 0]), table[:, 2:]


class Hypothesis:
    """The closure of a hypothesis within the prior's support, where the family has laws."""

    def __init__(self, rule: Rule, name: str) -> None:
        problem, bind = rule.derivation.problem, rule.kernel.binder.bind
        parameters, integers = problem.family.parameters, problem.family.integers
        sets = [bind(getattr(problem, name)), bind(problem.prior_support), law_of(rule).domain]
        self.name, self.starts = name, []
        whole, scales = [symbol in integers for symbol in parameters], _scales(rule)
        for own, prior, domain in product(*map(pieces, sets)):
            found = list(
                islice(points(sp.And(*own, *prior, *domain), parameters, integers, _ATTEMPTS), _STARTS)
            )
            if found:
                constraints = [_constraint(each, integers, True, each in own) for each in (*own, *prior)]
                constraints += [_constraint(each, integers, False, False) for each in domain]
                piece = Piece(parameters, whole, constraints, scales)
                self.starts += filter(None, (piece.place([point[p] for p in parameters]) for point in found))
        if not self.starts:
            raise UnavailableError(
                f"No point of {name} was found within the prior's support. State it more simply."
            )

    @cached_property
    def landmarks(self) -> list[Place]:
        """Places on the boundary, and from there out towards each end of each nuisance coordinate."""
        edge = [place for start in self.starts for place in start.on_boundary()]
        far = [
            place for near in edge[::_STARTS] for _, _, place in near.rescalings((1, -1, 2, -2, 4, -4, 6, -6))
        ]
        return list(dict.fromkeys([*edge, *self.starts, *far]))

    def touches(self, point: Point) -> bool:
        return any(start.piece.touches(point) for start in self.starts)


def wander(origins: Sequence[Place], count: int, steps: int, generator: Generator) -> list[Place]:
    """Return about `count` new places, each up to `steps` moves from an origin. Most are on the boundary."""
    found: dict[Place, None] = {}
    for attempt in range(2 * count):
        place = origins[generator.integers(len(origins))]
        for _ in range(generator.integers(steps) + 1):
            place = place.neighbour(generator) or place
        if attempt % 3:
            place = (faces := place.on_boundary())[generator.integers(len(faces))]
        if place not in origins and len(found := found | {place: None}) == count:
            break
    return list(found)


@lru_cache(maxsize=32)
def hypotheses_of(rule: Rule) -> tuple[Hypothesis, Hypothesis]:
    return Hypothesis(rule, "H0"), Hypothesis(rule, "H1")


def _constraint(relation: Boolean, integers: frozenset[Symbol], closes: bool, own: bool) -> Coordinate:
    if isinstance(relation, sp.Eq):
        return Coordinate(slack_of(relation), "equal", own)
    slack, strict = slack_of(relation), is_strict(relation)
    if strict and slack.free_symbols <= integers and slack.is_polynomial():
        terms = slack.expand().as_coefficients_dict().values()
        if all(term.is_Rational for term in terms):  # the nearest whole point is a step away
            return Coordinate(slack - sp.Rational(1, sp.ilcm(1, *(term.q for term in terms))), "closed", own)
    return Coordinate(slack, "open" if strict and (not closes or slack.has(*integers)) else "closed", own)


def _scales(rule: Rule) -> Column:
    """Return, in order, the sizes of the problem's numbers and of their differences, and 1."""
    problem = rule.derivation.problem
    written = sp.Tuple(problem.H0, problem.H1, problem.prior_support, problem.family.support).atoms(
        sp.Rational
    )
    numbers = {0.0, 1.0, *map(float, (*written, *rule.constants.values()))}
    return np.unique([abs(first - second) for first, second in combinations(numbers, 2)])
