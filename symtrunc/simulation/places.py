"""Moving about in a set of parameters.

A point's coordinates are the slacks of its constraints, with the parameters themselves for any direction that
those leave free. A face is then a slack of 0, and a far-off corner or a tiny scale is a few products away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import sympy as sp
from numpy.random import Generator
from sympy import Expr, Symbol

from symtrunc.simulation.law import Point
from symtrunc.simulation.results import point_text
from symtrunc.simulation.source import Column

_ROUNDING = 2.0**-49
_HORIZON = 1e7  # how far past the problem's own numbers a search goes, up or down
_NEWTON_STEPS = 30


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

    def __str__(self) -> str:
        return point_text(self.parameters)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.piece.names, self.point, strict=True))

    @property
    def faces(self) -> list[Coordinate]:
        pairs = zip(self.piece.coordinates, self.values, strict=True)
        return [coordinate for coordinate, value in pairs if coordinate.kind == "closed" and not value]

    @property
    def own_faces(self) -> frozenset[Coordinate]:
        return frozenset(face for face in self.faces if face.of_hypothesis)

    def moved(self, index: int, value: float) -> Place | None:
        """Set one coordinate and keep the others as far as can be, or stop at the face that is in the way."""
        return self.piece.move(self, index, value)

    def tidied(self) -> Place:
        """Return a place nearby whose small coordinates are round."""
        place = self
        for index in reversed(range(len(self.values))):
            if 0 < abs(place.values[index]) < 100:
                place = place.moved(index, _rounded(place.values[index], 2)) or place
        return place

    def corners(self) -> list[Place]:
        """Return the place on each face that it can reach."""
        closed = np.flatnonzero(self.piece.kinds == "closed").tolist()
        return [place for index in closed if (place := self.moved(index, 0))]

    def on_boundary(self) -> list[Place]:
        """Return the place on each face of the hypothesis itself; or as it is, if it reaches none."""
        own = [
            k for k, each in enumerate(self.piece.coordinates) if each.of_hypothesis and each.kind == "closed"
        ]
        return [place for index in own if (place := self.moved(index, 0))] or [self]

    def rays(self, powers: Sequence[int]) -> Iterator[Ray]:
        """Multiply each nuisance coordinate by these powers of 10, keeping to the hypothesis's own faces."""
        for index, coordinate in enumerate(self.piece.coordinates):
            if not coordinate.of_hypothesis and coordinate.kind != "equal":
                size = self.values[index] or self.piece.scales[0]
                for sign in (1, -1) if coordinate.kind == "free" else (1,):
                    places = (self.moved(index, sign * size * 10.0**power) for power in powers)
                    kept = (place for place in places if place and place.own_faces >= self.own_faces)
                    yield Ray(coordinate, powers[-1] > 0, list(dict.fromkeys(kept)))

    def neighbour(self, generator: Generator) -> Place | None:
        """Return a random place that differs in one coordinate: by a little or a lot, or by being 0."""
        index = int(generator.integers(len(self.values)))
        kind, value = self.piece.coordinates[index].kind, self.values[index]
        fresh = _rounded(generator.choice(self.piece.scales) * 10 ** generator.uniform(-2, 1), 2)
        if kind == "equal":
            return None
        if kind == "closed" and value and generator.random() < 0.3:
            return self.moved(index, 0)
        if not value or generator.random() < 0.25:
            return self.moved(index, value + fresh * generator.choice([-1, 1]) if kind == "free" else fresh)
        factor = np.exp(generator.normal() * generator.choice([0.1, 0.4, 1.5]))
        return self.moved(index, _rounded(value * factor, 3))


@dataclass(frozen=True)
class Ray:
    """Places along which the size of one coordinate `grows`, or else falls."""

    coordinate: Coordinate
    grows: bool
    places: list[Place]


class Piece:
    """An intersection of constraints."""

    def __init__(
        self, parameters: Sequence[Symbol], whole: Sequence[bool], constraints: list[Coordinate], scales: Any
    ) -> None:
        self.names, self.whole, self.scales = [p.name for p in parameters], np.array(whole), scales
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
        return self.move(start, int(walls[0]), 0, may_stop=False) if may_stop and len(walls) else None

    def _basis(self, start: Place, index: int) -> list[int]:
        """Return coordinates that fix a point: equalities, the one that moves, faces, the nearest walls."""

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


def _rounded(value: float, digits: int) -> float:
    """Round numbers make a worst case easy to read, and places that are nearly the same coincide."""
    return float(f"{value:.{digits}g}")
