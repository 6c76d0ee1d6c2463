"""Find the functions that are affine combinations of earlier ones on a set.

Independence is proved by any points at which the values have full rank, which is the usual and quick outcome.
Dependence is only believed after all points of a finite set, or many points on each side of every kink.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.model.conditions import KINKS, branches
from symtrunc.model.points import Point, lattice, points, value_at
from symtrunc.symbolic.facts import Facts

# Index of a dependent function → {index of an independent one: its weight}; the offset is left out.
type Relations = dict[int, dict[int, Expr]]

_NOISE = sp.Float("1e-45")
_MOST_LATTICE_POINTS = 300
_ATTEMPTS = 120
_ENOUGH_POINTS = 24


def dependences(functions: Sequence[Expr], region: Boolean, integers: frozenset[Symbol]) -> Relations:
    """Return how functions depend on earlier ones and on 1, at all values of the symbols in `region`."""
    symbols = sorted(region.free_symbols.union(*(f.free_symbols for f in functions)), key=str)
    columns = [sp.S.One, *functions]
    echelon = _Echelon(columns)
    every = lattice(region, symbols, _MOST_LATTICE_POINTS) if integers.issuperset(symbols) else None
    if every is None and any(function.has(sp.floor, sp.ceiling, sp.Mod) for function in functions):
        return {}  # a sample may miss their steps
    for part in [every] if every is not None else _samples(functions, region, symbols, integers):
        used = 0
        for point in part:
            used += echelon.add(point)
            if len(echelon.rows) == len(columns):
                return {}
        if used < (1 if every is not None else _ENOUGH_POINTS):
            return {}
    return echelon.relations()


def _samples(
    functions: Sequence[Expr], region: Boolean, symbols: Sequence[Symbol], integers: frozenset[Symbol]
) -> Iterator[Iterator[Point]]:
    count = _ENOUGH_POINTS + 4 * len(functions)
    yield islice(points(region, symbols, integers, _ATTEMPTS + 4 * count), count)
    facts = Facts(region)
    for kink in sorted(set().union(*(f.atoms(*KINKS) for f in functions)), key=sp.default_sort_key):
        for _, side in branches(kink):
            if not facts.refutes(side):
                yield islice(points(region & side, symbols, integers, _ATTEMPTS + 4 * count), count)


class _Echelon:
    """The reduced row echelon form of the functions' values, one point at a time."""

    def __init__(self, columns: Sequence[Expr]) -> None:
        self.columns = columns
        self.rows: dict[int, list[Expr]] = {}
        self.points: list[Point] = []

    def add(self, point: Point) -> bool:
        row = [value_at(column, point) for column in self.columns]
        values = [value for value in row if value is not None]
        if len(values) < len(row):
            return False
        for pivot, other in self.rows.items():
            values = _eliminated(values, other, pivot)
        lead = next((index for index, value in enumerate(values) if not value.is_zero), None)
        if lead is not None:
            values = [value / values[lead] for value in values]
            self.rows = {pivot: _eliminated(other, values, lead) for pivot, other in self.rows.items()}
            self.rows[lead] = values
            self.points.append(point)
        return True

    def relations(self) -> Relations:
        found: Relations = {}
        for index in range(1, len(self.columns)):
            if index not in self.rows:
                weights = {pivot: _rational(row[index]) for pivot, row in self.rows.items() if pivot}
                exact = self._solved(index) if None in weights.values() else weights
                if exact is not None:
                    found[index - 1] = {p - 1: weight for p, weight in exact.items() if p and weight != 0}
        return found

    def _solved(self, index: int) -> dict[int, Expr] | None:
        """Return weights such as log 2, which the exact values at whole-number points give."""
        if not all(value.is_Integer for point in self.points for value in point.values()):
            return None
        pivots = sorted(self.rows)
        table = sp.Matrix(
            [[self.columns[j].xreplace(point) for j in (*pivots, index)] for point in self.points]
        )
        weights = table[:, :-1].LUsolve(table[:, -1])
        return {pivot: sp.expand(weight) for pivot, weight in zip(pivots, weights, strict=True)}


def _eliminated(row: list[Expr], other: list[Expr], pivot: int) -> list[Expr]:
    if row[pivot].is_zero:
        return row
    differences = ((value - row[pivot] * entry, value) for value, entry in zip(row, other, strict=True))
    return [sp.S.Zero if abs(new) <= _NOISE * abs(old) else new for new, old in differences]


def _rational(value: Expr) -> Expr | None:
    guess = sp.Rational(value).limit_denominator(10**9)
    return guess if abs(guess - value) <= sp.Float("1e-35") * abs(value) and abs(guess) < 10**20 else None
