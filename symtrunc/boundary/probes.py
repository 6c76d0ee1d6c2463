"""The gaps as numbers, along lines on which only the statistic moves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike, NDArray
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.boundary.chart import Chart, assumed
from symtrunc.boundary.lowering import lowered
from symtrunc.boundary.results import LEVEL
from symtrunc.derivation.implicit import Implicit
from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.writing import stated
from symtrunc.errors import ArgumentError, UnavailableError
from symtrunc.kernel.build import Kernel
from symtrunc.kernel.formulas import Binder
from symtrunc.kernel.lower import Lowering
from symtrunc.sequential.pointwise import Pointwise
from symtrunc.sequential.precision import Precision

type Array = NDArray[np.float64]
type Columns = Mapping[Symbol, ArrayLike]

_INTERPRETED = 20_000  # points of a formula; few are used often enough to repay compiling
_SWEEPS = 60
_CHAINS_FOR_A_LINE = 4


def indicator(condition: Boolean) -> Expr:
    return sp.Piecewise((1, condition), (0, True), evaluate=False)


@dataclass(frozen=True)
class Gauge:
    """Evaluates expressions in a chart's coordinates. The constants in `values` are baked in."""

    chart: Chart
    values: Mapping[Symbol, Expr]

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(self.chart.derivation, Binder(self.values, Lowering()))

    def function(self, *results: Expr) -> Callable[[Columns], Array]:
        """Return a function of a column for each symbol that the results hold, with a row for each result."""
        symbols = [*self.chart.coordinates, LEVEL]
        run = Pointwise(lowered(self.kernel, "values", symbols, results), Precision())
        if not sp.Tuple(*results).has(Implicit, LogTotal):
            run.switch.allowance = max(run.switch.allowance, _INTERPRETED)
        return lambda at: np.array(
            run([at.get(each, np.nan) for each in (*symbols, *self.kernel.constants)], None)
        )

    @cached_property
    def gaps(self) -> Callable[[Columns], Array]:
        """log_lr / n for each hypothesis; NaN outside the domain."""
        chart, u = self.chart, self.chart.statistic
        gaps = self.function(*(gap.formula(chart.domain) for gap in chart.gaps))
        return (lambda at: gaps({**at, u: np.floor(np.asarray(at[u], float))})) if u in chart.whole else gaps

    @cached_property
    def ends(self) -> Callable[[Columns], Array]:
        return self.function(*self.chart.ends)

    @cached_property
    def is_slow(self) -> bool:
        return any(gap.parts.has(Implicit) for gap in self.chart.gaps)

    def holds(self, place: Mapping[Symbol, float]) -> bool:
        """Say whether the domain has these given statistics, and this statistic if the place has one."""
        lower, upper = self.ends(place)
        whole = all(value % 1 == 0 for symbol, value in place.items() if symbol in self.chart.whole)
        inside = self._inside(place)[int(self.chart.statistic in place)]
        return bool(np.isfinite(list(place.values())).all() and whole and inside and lower <= upper)

    def require_place(self, place: Mapping[Symbol, float]) -> None:
        if any(np.ndim(value) or not isinstance(value, Real) for value in place.values()):
            raise ArgumentError(f"Give one number for each of {', '.join(map(str, place))}.")
        if not self.holds(place):
            values = ", ".join(f"{symbol} = {value}" for symbol, value in place.items())
            domain = sp.And.make_args(stated(self.chart.domain.xreplace(self.values), frozenset()))
            raise ArgumentError(
                f"No sample with a bounded likelihood has {values}. The statistics must have "
                f"{' and '.join(sorted(map(str, domain)))}."
            )

    @cached_property
    def _inside(self) -> Callable[[Columns], Array]:
        return self.function(indicator(sp.And(*self.chart.beside)), indicator(self.chart.domain))

    def draw(self, random: np.random.Generator, count: int) -> Array:
        """Return numbers around 0 and the problem's own."""
        centres, scales = self._landmarks
        steps = random.choice(scales, count) * random.lognormal(-0.3, 0.9, count)
        return np.asarray(random.choice(centres, count) + steps * random.standard_normal(count))

    @cached_property
    def _landmarks(self) -> tuple[Array, Array]:
        """The numbers in the hypotheses and the prior's support, and the scales that they suggest."""
        problem = self.chart.derivation.problem
        relations = sp.Tuple(problem.H0, problem.H1, problem.prior_support).atoms(Relational)
        sides = [side.xreplace(problem.constants) for relation in relations for side in relation.args]
        numbers = [float(each) for each in (0, *problem.constants.values(), *sides) if sp.S(each).is_number]
        centres = np.unique([each for each in numbers if np.isfinite(each)])
        scales = {b - a for a, b in combinations(centres, 2) if a * b or b - a < 1e3}
        return centres, np.array(sorted({1.0, *scales}))

    def places(self, count: int) -> list[dict[Symbol, float]]:
        """Return seeded points of the domain. Constants that are not baked in take other values in half."""
        chart, problem = self.chart, self.chart.derivation.problem
        symbols = [*self.kernel.constants, *chart.coordinates]
        conditions = sp.And.make_args(sp.And(chart.domain, assumed(chart.derivation)).xreplace(self.values))
        meets = sp.lambdify(symbols, list(conditions), ["scipy", "numpy"], dummify=True)
        random, chains = np.random.default_rng(0), count * _CHAINS_FOR_A_LINE
        held = np.arange(chains) % 2 == 0

        def proposal(symbol: Symbol) -> Array:
            drawn = self.draw(random, chains)
            drawn = np.round(drawn) if symbol in chart.whole | problem.family.integers else drawn
            return (
                np.where(held, float(problem.constants[symbol]), drawn)
                if symbol in problem.constants
                else drawn
            )

        def met(columns: Mapping[Symbol, Array]) -> Array:
            with np.errstate(all="ignore"):
                return sum((np.asarray(each, float) for each in meets(*columns.values())), np.zeros(chains))

        # Each chain redraws one symbol at a time, and keeps a value unless it breaks more conditions.
        columns = {symbol: proposal(symbol) for symbol in symbols}
        score = met(columns)
        for symbol in symbols * _SWEEPS:
            new = met(moved := {**columns, symbol: proposal(symbol)})
            columns[symbol] = np.where(new >= score, moved[symbol], columns[symbol])
            score = np.maximum(new, score)
        inside = np.flatnonzero(score == len(conditions))[:count]
        if not inside.size:
            raise UnavailableError(f"No values of the statistics were found for which {chart.domain}.")
        return [{symbol: float(column[i]) for symbol, column in columns.items()} for i in inside]

    def line(self, place: Mapping[Symbol, float], count: int = 24) -> Array:
        """Return values of the statistic over all its range, at the other coordinates of a place."""
        lower, upper = self.ends(place)
        drawn = self.draw(np.random.default_rng(1), count)
        shares = np.geomspace(1e-3, 30, count // 3)
        if np.isfinite(upper - lower):
            near = lower + (upper - lower) * np.sin(np.linspace(0.05, np.pi / 2 - 0.05, count // 2)) ** 2
        else:
            near = np.concatenate([lower + shares, upper - shares])
        points = np.concatenate([drawn, near, [place.get(self.chart.statistic, np.nan)]])
        points = np.round(points) if self.chart.statistic in self.chart.whole else points
        return np.unique(points[np.isfinite(points) & (lower <= points) & (points <= upper)])


def zoom(height: Callable[[Array], Array], points: Array, rounds: int) -> tuple[Array, Array]:
    """Add points beside each dip of a function, further out if it is at an end. Return all, and heights."""
    heights = height(points)
    for _ in range(rounds if len(points) > 1 else 0):
        padded = np.pad(np.where(np.isnan(heights), np.inf, heights), 1, constant_values=np.inf)
        dips = np.flatnonzero((padded[1:-1] < padded[:-2]) & (padded[1:-1] <= padded[2:]))
        dips = dips[np.argsort(heights[dips])[:3]]
        reach = 2 * (points[-1] - points[0])
        around = np.concatenate([[points[0] - reach], points, [points[-1] + reach]])
        new = np.setdiff1d(
            np.concatenate([around[dips], around[dips + 2]]) / 2 + np.tile(points[dips], 2) / 2, points
        )
        order = np.argsort(points := np.concatenate([points, new]))
        points, heights = points[order], np.concatenate([heights, height(new)])[order]
    return points, heights


def changes(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Say of each pair of neighbouring columns whether they differ."""
    return np.asarray((labels[:, 1:] != labels[:, :-1]).any(axis=0))


def bisect(
    gaps_at: Callable[[Array], Array], label: Callable[[Array], NDArray[Any]], points: Array, rounds: int
) -> tuple[Array, Array]:
    """Add points between neighbours whose gaps have different labels. Return all, and their gaps."""
    gaps = gaps_at(points)
    for _ in range(rounds):
        after = np.flatnonzero(changes(label(gaps))) + 1
        middles = (points[after - 1] + points[after]) / 2
        points, gaps = np.insert(points, after, middles), np.insert(gaps, after, gaps_at(middles), axis=1)
    return points, gaps


@dataclass(frozen=True)
class Probes:
    """Points in order along each of several lines, with both gaps at each. None has a gap that is NaN."""

    gauge: Gauge
    columns: Mapping[Symbol, Array]
    line: NDArray[np.int_]
    gaps: Array

    @classmethod
    def of(cls, gauge: Gauge) -> Probes:
        u = gauge.chart.statistic
        lines = 1 if not (gauge.chart.given or gauge.kernel.constants) else 12 if gauge.is_slow else 24
        places = gauge.places(lines)
        parts = []
        for place in places:
            # Where the test is slowest to stop, the gaps have their finest features.
            points, _ = zoom(
                lambda at, place=place: gauge.gaps({**place, u: at}).max(axis=0),  # type: ignore[misc]
                gauge.line(place, 24 if lines > 1 else 120),
                rounds=5,
            )
            parts.append(np.unique(np.floor(points)) if u in gauge.chart.whole else points)
        line = np.repeat(np.arange(len(places)), [len(part) for part in parts])
        columns = {symbol: np.array([place[symbol] for place in places])[line] for symbol in places[0]}
        columns[u] = np.concatenate(parts)
        probes = cls(gauge, columns, line, gauge.gaps(columns))
        return probes.only(~np.isnan(probes.gaps).any(axis=0))

    @property
    def statistic(self) -> Array:
        return self.columns[self.gauge.chart.statistic]

    @property
    def rounding(self) -> Array:
        """How far rounding may move an edge at each point."""
        return np.asarray(1e-13 * (1 + np.abs(list(self.columns.values())).max(axis=0)))

    def only(self, kept: NDArray[np.bool_]) -> Probes:
        columns = {symbol: column[kept] for symbol, column in self.columns.items()}
        return replace(self, columns=columns, line=self.line[kept], gaps=self.gaps[:, kept])

    def where(self, condition: Basic) -> Probes:
        return self if condition == sp.true else self.only(self.at(indicator(condition))[0] == 1)

    def at(self, *results: Expr, level: ArrayLike = np.nan) -> Array:
        return self.gauge.function(*results)({**self.columns, LEVEL: level})

    def trends(self, hypothesis: int) -> set[int]:
        """Return 1 if the gap rises anywhere along a line, and -1 if it falls, beyond rounding."""
        gap, along = self.gaps[hypothesis], np.diff(self.line) == 0
        steps = {1: (gap[:-1], gap[1:]), -1: (gap[1:], gap[:-1])}
        return {
            side for side, (low, high) in steps.items() if (along & (high > low * (1 + 1e-7) + 1e-9)).any()
        }
