"""A declared density on its support: its total mass, and samples from it."""

import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.utilities.iterables import connected_components

from symtrunc.verification.arithmetic import Arithmetic, Float64, Number, Point
from symtrunc.verification.cells import Cells, cuts, evaluate
from symtrunc.verification.quadrature import Quadrature, Terms

XLogY = sp.Function("XLogY", real=True)
# Digits and halvings in float64, by the number of nested integrals.
_NESTED_EFFORT = {1: (14, 7), 2: (11, 4), 3: (6, 2)}
# The error of an inner integral is not carried outwards, so a nested one is trusted no further than this.
_NESTED_ERROR = 1e-10
_MOST_LISTED = 2000


class Mass(NamedTuple):
    """The log of a total: inf if it diverges, -inf over an empty support, NaN if it was not found."""

    log: Number
    error: float


def logarithm(density: sp.Expr) -> sp.Expr:
    """log|density| as a sum, so that no factor overflows."""
    if density.is_Mul:
        return sp.Add(*map(logarithm, density.args))
    if isinstance(density, sp.exp):
        return density.args[0]
    if isinstance(density, sp.Piecewise):
        return sp.Piecewise(*((logarithm(value), when) for value, when in density.args))
    if isinstance(density, sp.factorial | sp.binomial | sp.beta | sp.RisingFactorial):
        return logarithm(_as_gammas(density))
    if isinstance(density, sp.gamma):
        return sp.loggamma(density.args[0], evaluate=False)
    if density.is_Pow:
        inner = logarithm(density.base)
        if isinstance(inner, sp.log) and not density.exp.is_number:
            return XLogY(density.exp, inner.args[0])
        return density.exp * inner
    return sp.log(sp.Abs(density, evaluate=density.is_number))


def _as_gammas(function: Any) -> sp.Expr:
    a, b = function.args[0], function.args[-1]
    above, below = {
        sp.factorial: ([a + 1], []),
        sp.binomial: ([a + 1], [b + 1, a - b + 1]),
        sp.beta: ([a, b], [a + b]),
        sp.RisingFactorial: ([a + b], [a]),
    }[function.func]
    return sp.Mul(*map(sp.gamma, above)) / sp.Mul(*map(sp.gamma, below))


def _apart(term: sp.Expr, coordinates: Sequence[sp.Symbol]) -> list[sp.Expr]:
    """r·(x + y) as r·x and r·y, so that independent coordinates are seen to be so."""
    factor, varying = term.as_independent(*coordinates, as_Add=False)
    parts = sp.Add.make_args(varying)
    if len(parts) > 1 and all(part.has(*coordinates) for part in parts):
        return [each for part in parts for each in _apart(factor * part, coordinates)]
    return [term]


class Distribution:
    """A density less its factors that are free of the observation, split into independent blocks."""

    def __init__(
        self,
        density: sp.Expr,
        support: Any,
        coordinates: Sequence[sp.Symbol],
        parameters: Sequence[sp.Symbol],
        integers: Collection[sp.Symbol],
    ) -> None:
        self._coordinates = coordinates
        self.log_factor, self.log_kernel = logarithm(density).as_independent(*coordinates, as_Add=True)
        terms = [part for term in sp.Add.make_args(self.log_kernel) for part in _apart(term, coordinates)]
        conditions = sp.And.make_args(support)
        linked = [[x for x in coordinates if part.has(x)] for part in (*terms, *conditions)]
        links = [(x, y) for group in linked for x in group for y in group]
        self._blocks = []
        for group in connected_components((list(coordinates), links)):
            own = sorted(group, key=lambda x: (x not in integers, self.log_kernel.has(x) is False, x.name))
            log_density = sp.Add(*(term for term in terms if term.has(*own)))
            region = sp.And(*(c for c in conditions if c.has(*own) or not c.has(*coordinates)))
            self._blocks.append(_Block(log_density, region, own, parameters, [x in integers for x in own]))

    @property
    def is_nested(self) -> bool:
        """Whether some total lies inside another, and so is taken in float64 whatever is asked."""
        return any(block.is_nested for block in self._blocks)

    def mass(self, point: Point, arithmetic: Arithmetic, digits: float) -> Mass:
        """The total of exp(log_kernel), to `digits` or as near as nested integrals allow."""
        masses = [block.mass(point, arithmetic, digits) for block in self._blocks]
        return Mass(sum(arithmetic.number(mass.log) for mass in masses), sum(mass.error for mass in masses))

    def draw(self, point: Point, size: int, random: np.random.Generator) -> Number:
        """Observations, one to a row; NaN where there is no distribution at the point."""
        columns: dict[sp.Symbol, Number] = {}
        for block in self._blocks:
            columns |= dict(zip(block.coordinates, block.draw(point, size, random), strict=True))
        return np.stack([columns[x] for x in self._coordinates], axis=1)


class _Block:
    def __init__(
        self,
        log_density: sp.Expr,
        support: Any,
        coordinates: Sequence[sp.Symbol],
        parameters: Sequence[sp.Symbol],
        whole: Sequence[bool],
    ) -> None:
        self.coordinates, self._whole = coordinates, whole
        self._log_density, self._support = log_density, support
        # The first symbol stands for nothing: its array carries the number of rows.
        self._symbols = (sp.Dummy(), *parameters, *coordinates)
        self._first = 1 + len(parameters)
        # The density's own |.| only keeps a log real, and makes no kink inside the support.
        smooth = log_density.replace(lambda e: isinstance(e, sp.log | XLogY), _without_abs)
        self._cuts = cuts(support, smooth, coordinates)
        if any(whole):
            self._cuts = [ends or [sp.S.Zero] for ends in self._cuts]
        self._is_flat = not log_density.has(coordinates[-1])
        self._nesting = len(coordinates) - self._is_flat
        self._float = Float64()
        self._compiled: dict[Arithmetic, tuple[Any, Cells]] = {}

    def _functions(self, arithmetic: Arithmetic) -> tuple[Any, Cells]:
        if arithmetic not in self._compiled:
            ends = [[arithmetic.compile(end, self._symbols) for end in level] for level in self._cuts]
            cells = Cells(arithmetic, arithmetic.compile(self._support, self._symbols), ends, self._whole)
            self._compiled[arithmetic] = arithmetic.compile(self._log_density, self._symbols), cells
        return self._compiled[arithmetic]

    @cached_property
    def _lattice(self) -> list[Number] | None:
        """The coordinates of every point of a small, fixed, discrete support."""
        if not all(self._whole) or self._support.has(*self._symbols[: self._first]):
            return None
        at = [np.zeros(1)] * self._first
        for level in range(len(self.coordinates)):
            cells = list(self._functions(self._float)[1].along(level, at))
            if not 0 < sum((last - first + 1).sum() for _, first, last in cells) <= _MOST_LISTED:
                return None
            spans = (span for cell in cells for span in zip(*cell, strict=True))
            rows, x = np.array([(row, x) for row, a, b in spans for x in range(int(a), int(b) + 1)]).T
            at = [*(values[rows] for values in at), x.astype(float)]
        return at[self._first :]

    @property
    def is_nested(self) -> bool:
        return self._nesting > 1 and self._lattice is None

    def _quadrature(self, arithmetic: Arithmetic, digits: float, level: int) -> Quadrature:
        if arithmetic.dtype is object:
            return Quadrature(arithmetic, digits, 7 + int(math.log2(max(1, digits / 50))), 3000)
        most, halvings = _NESTED_EFFORT[min(max(self._nesting, 1), 3)]
        # An outer coordinate stays nearer, so that the inner ones can follow it.
        return Quadrature(arithmetic, min(digits, most), halvings, 700 if level + 1 >= self._nesting else 70)

    def mass(self, point: Point, arithmetic: Arithmetic, digits: float) -> Mass:
        if self.is_nested:
            arithmetic = self._float
        at = [arithmetic.array([value]) for value in (0, *point)]
        quadrature = self._quadrature(arithmetic, digits, 0)
        if self._lattice is not None:
            logs, error = self._listed(arithmetic, at), 0.0
        elif self._nesting > 3:
            return Mass(math.nan, math.inf)
        elif cells := list(self._terms(arithmetic, digits, 0, at)):
            logs = np.stack([quadrature.total(terms.logs) for _, terms in cells], axis=1)
            shares = np.exp((logs - logs.max(keepdims=True)).astype(float))
            error = float(np.nan_to_num(shares[0]) @ [terms.error[0] for _, terms in cells])
        else:
            return Mass(-math.inf, 0.0)
        if self.is_nested:
            error = max(error, _NESTED_ERROR)
        log = quadrature.total(logs)[0]
        if not log > -math.inf:
            return Mass(math.nan, math.inf)
        rounding = float(16 * arithmetic.epsilon * (1 + abs(log))) if log < math.inf else 0.0
        return Mass(log, max(error, rounding, 10.0**-quadrature.digits))

    def _listed(self, arithmetic: Arithmetic, at: Point) -> Number:
        points = [arithmetic.array(x[None, :]) for x in self._lattice or ()]
        return evaluate(arithmetic, self._functions(arithmetic)[0], [*at, *points])

    def _terms(
        self, arithmetic: Arithmetic, digits: float, level: int, at: Point, drawing: bool = False
    ) -> Iterator[tuple[Number, Terms]]:
        """For each cell of a coordinate, its rows and its terms, with the later coordinates totalled."""
        log_density, cells = self._functions(arithmetic)
        quadrature = self._quadrature(arithmetic, digits, level)
        is_last, is_whole = level + 1 == len(self.coordinates), self._whole[level]
        for rows, lower, upper in _by_kind(cells.along(level, at)):
            given = [values[rows, None] for values in at]

            def f(x: Number, given: Point = given) -> Number:
                if is_last:
                    return evaluate(arithmetic, log_density, [*given, x])
                flat = [np.broadcast_to(values, x.shape).ravel() for values in (*given, x)]
                total = arithmetic.array(np.full(x.size, -math.inf))
                for inner, terms in self._terms(arithmetic, digits, level + 1, flat):
                    total[inner] = quadrature.total(np.hstack([total[inner, None], terms.logs]))
                return total.reshape(x.shape)

            if is_last and self._is_flat and not drawing:
                log_length = arithmetic.apply("log", (upper - lower + int(is_whole))[:, None])
                yield rows, Terms(lower[:, None], f(lower[:, None]) + log_length, np.zeros(len(rows)))
            elif is_whole and lower[0] == -math.inf:
                terms = quadrature.sum(lambda x, f=f: f(-x), -upper, -lower)  # type: ignore[misc]
                yield rows, terms._replace(nodes=-terms.nodes)
            else:
                yield rows, (quadrature.sum if is_whole else quadrature.integrate)(f, lower, upper)

    def draw(self, point: Point, size: int, random: np.random.Generator) -> list[Number]:
        at = [np.array([float(value)]) for value in (0, *point)]
        if self._lattice is not None:
            logs = self._listed(self._float, at)
            chosen = (logs + random.gumbel(size=(size, logs.size))).argmax(axis=1)
            return [x[chosen] for x in self._lattice]
        for level, is_whole in enumerate(self._whole):
            best, x = np.full(size, -math.inf), np.full(size, math.nan)
            for rows, (nodes, logs, _) in self._terms(self._float, 3, level, at, drawing=True):
                if not level:
                    rows, nodes, logs = np.arange(size), nodes.repeat(size, 0), logs.repeat(size, 0)
                # The largest of the log shares plus Gumbel noise falls on a node with its probability.
                scores = logs + random.gumbel(size=logs.shape)
                index, score = scores.argmax(axis=1), scores.max(axis=1)
                beside = np.clip(index + random.choice([-1, 1], len(rows)), 0, nodes.shape[1] - 1)
                node, neighbour = (nodes[np.arange(len(rows)), i] for i in (index, beside))
                value = node.round() if is_whole else node + (neighbour - node) * random.random(len(rows)) / 2
                x[rows] = np.where(score > best[rows], np.where(score < math.inf, value, math.nan), x[rows])
                best[rows] = np.maximum(best[rows], score)
            at = [*(np.broadcast_to(values, size) for values in at), x]
        return at[self._first :]


def _without_abs(log: Any) -> sp.Expr:
    *weight, argument = log.args
    return sp.Mul(*weight, argument.args[0] if isinstance(argument, sp.Abs) else argument)


def _by_kind(cells: Iterator[tuple[Number, Number, Number]]) -> Iterator[tuple[Number, Number, Number]]:
    """Split cells so that each end is finite in all rows or in none."""
    for rows, lower, upper in cells:
        kinds = 2 * (lower > -math.inf) + (upper < math.inf)
        for kind in np.unique(kinds):
            yield rows[kinds == kind], lower[kinds == kind], upper[kinds == kind]
