"""Parameters at which to check b and to draw samples."""

from collections.abc import Iterator, Sequence
from itertools import combinations, cycle, islice
from typing import Any

import numpy as np
import sympy as sp

from symtrunc.verification.arithmetic import Point
from symtrunc.verification.reference import Sets
from symtrunc.verification.relations import Relation, pieces


class Points:
    """Seeded points on the scales of 1 and of the constants."""

    def __init__(self, sets: Sets, random: np.random.Generator) -> None:
        self._sets, self._random = sets, random
        constants = [float(value) for value in sets.declaration.problem.constants.values()]
        self._centres = [0.0] * max(len(constants), 1) + constants
        self._scales = [1.0, 1.0, *(abs(a - b) for a, b in combinations(constants, 2) if a != b)]

    def anywhere(self) -> Point:
        random, declaration = self._random, self._sets.declaration
        size = len(declaration.parameters)
        scales = random.choice(self._scales, size) * random.lognormal(-0.3, 0.9, size)
        point = random.choice(self._centres, size) + scales * random.standard_normal(size)
        point[declaration.whole] = np.round(point[declaration.whole] * random.choice([1, 1, 4]))
        return list(point)

    def within(self, condition: Any, count: int, edge: sp.Expr | None = None) -> list[Point]:
        """Up to `count` members of a set, or of its part where `edge` is 0."""
        extra = () if edge is None else (Relation(edge, "=="),)
        union = [(*piece, *extra) for piece in pieces(self._sets.declaration.bind(condition))]
        return list(islice(self._members(union, 4 * count), count))

    def _members(self, union: Sequence[Sequence[Relation]], attempts: int) -> Iterator[Point]:
        sets = self._sets
        regions = [sets.region([(r, ()) for r in piece], sets.declaration.quick) for piece in union]
        for region in islice(cycle(regions), attempts * len(regions)):
            start = self.anywhere()
            if (member := region.enter(start)) is None:
                continue
            # Entering stops at the edge. Going on as far again gives a point inside, if there is room.
            beyond = [b + (b - a) * self._random.random() for a, b in zip(start, member, strict=True)]
            yield member if region.whole or region.violated(beyond) else beyond
