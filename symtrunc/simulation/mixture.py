"""Importance sampling: a run takes its data from one component, and is weighed against the whole mixture.

The true law is always a component, so the mixture covers its support and the weights are bounded. The others
are laws of the family, and windows, in which the data huddle. Where the likelihood can be unbounded, most
errors come from a few observations that happen to lie close together, anywhere, which no finite set of laws
would cover.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import exprel

from symtrunc.sequential.rule import Rule
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.information import even_sample
from symtrunc.simulation.law import Point, law_of
from symtrunc.simulation.lockstep import Stopping
from symtrunc.simulation.source import Column, Source
from symtrunc.simulation.tally import Tally
from symtrunc.simulation.workers import leave_if_unwanted

_FIRST_LENGTH = 16
_LARGEST_SAFE_B = 1e5  # past this, float64 leaves too few digits after the point


@dataclass(frozen=True)
class Window:
    """The first observation is from the true law, and the rest are uniform in a random box around it.

    Each side of the box is log-uniform between its `least` and twice that.
    """

    least: tuple[float, ...]

    def log_density(self, ranges: Column, n: Any) -> Any:
        """Of the last n - 1 observations: the mean over sides w of max(1 - range/w, 0)/w^(n - 1)."""
        n, shortest = n[:, None], np.maximum(ranges, self.least)
        room = np.maximum(np.log(np.multiply(2, self.least) / shortest), 0)
        mean = room * (exprel((1 - n) * room) - ranges / shortest * exprel(-n * room)) / np.log(2)
        return (np.log(np.maximum(mean, 0)) - (n - 1) * np.log(shortest)).sum(axis=1)


type Component = Point | Window


@dataclass(frozen=True)
class Paths:
    """Finished runs, whose observations are the `columns`, end to end."""

    rule: Rule
    truth: Point
    status: Any
    n: Any
    columns: Column

    def only(self, kept: Any) -> Paths:
        return Paths(
            self.rule, self.truth, self.status[kept], self.n[kept], self.columns[:, kept.repeat(self.n)]
        )

    def data(self, run: int) -> Column:
        return self.columns[:, self.starts[run] :][:, : self.n[run]].T

    @cached_property
    def starts(self) -> Any:
        return np.cumsum(self.n) - self.n

    @cached_property
    def true_log_density(self) -> Any:
        return log_density(self.rule, self.truth)(self.columns)

    def log_ratio(self, component: Component) -> Any:
        """Return, for each run, the log of the component's density over the true one."""
        if isinstance(component, Window):
            ranges, after_first = self._huddles
            return component.log_density(ranges, self.n) - after_first
        return np.add.reduceat(
            log_density(self.rule, component)(self.columns) - self.true_log_density, self.starts
        )

    @cached_property
    def _huddles(self) -> tuple[Column, Column]:
        high, low = (extreme.reduceat(self.columns.T, self.starts) for extreme in (np.maximum, np.minimum))
        truth = self.true_log_density
        return high - low, np.add.reduceat(truth, self.starts) - truth[self.starts]


@dataclass(frozen=True)
class Mixture:
    """`shares` of the runs for each component. It was fitted at `threshold`, where runs had `mean_n`."""

    truth: Point
    shares: Mapping[Component, float]
    threshold: float
    mean_n: float
    effort: float = 20

    def tally(self, rule: Rule, stopping: Stopping, runs: int, source: Source) -> Tally:
        paths = self.paths(rule, stopping, runs, source)
        return Tally.of(paths.status, paths.n, weights_of(self.log_parts(paths)))

    def log_parts(self, paths: Paths) -> Column:
        """Return a row for each component. Their total is 1 over the weight: inf for an impossible run."""
        with np.errstate(all="ignore"):
            parts = np.array([np.log(share) + paths.log_ratio(each) for each, share in self.shares.items()])
        return np.where(np.isfinite(np.add.reduceat(paths.true_log_density, paths.starts)), parts, np.inf)

    def paths(self, rule: Rule, stopping: Stopping, runs: int, source: Source) -> Paths:
        """Draw each run's data, and as much again for as long as it has not stopped."""
        law, components = law_of(rule), list(self.shares)
        chosen = np.sort(source.generator.choice(len(components), runs, p=list(self.shares.values())))
        firsts = np.column_stack(law.sampler(self.truth)(source, runs))[:, None]
        sides, places = source.generator.random((2, *firsts.shape))
        data, parts, left = firsts[:, :0], [], np.arange(runs)
        while len(left):
            leave_if_unwanted()
            length, more = max(data.shape[1], _FIRST_LENGTH), []
            for index, starts, size in zip(
                *np.unique(chosen[left], return_index=True, return_counts=True), strict=True
            ):
                own, shape = left[starts : starts + size], (size, length, firsts.shape[2])
                if isinstance(component := components[index], Window):
                    steps = (source.generator.random(shape) - places[own]) * 2 ** sides[own] * component.least
                    steps[:, 0] *= data.shape[1] > 0
                    more.append(firsts[own] + steps)
                else:
                    more.append(
                        np.column_stack(law.sampler(component)(source, int(size) * length)).reshape(shape)
                    )
            data = np.hstack([data, np.vstack(more)])
            status, n = _first_stops(rule, stopping, data)
            ended = n <= data.shape[1]
            parts.append((status[ended], n[ended], data[ended][np.arange(data.shape[1]) < n[ended, None]]))
            left, data = left[~ended], data[~ended]
        status, n, data = map(np.concatenate, zip(*parts, strict=True))
        return Paths(rule, self.truth, status, n, data.T.copy())


def weights_of(log_parts: Column) -> Column:
    return np.asarray(np.exp(-np.logaddexp.reduce(log_parts)))


@lru_cache(maxsize=512)
def log_density(rule: Rule, point: Point) -> Callable[[Any], Any]:
    """Return the normalised log density, as a function of columns.

    η·Y - b cancels where the data lie far off, and the density as it was declared does not. So the first is
    worked out once, with many digits, to find the level of the second.
    """
    law, b = law_of(rule), rule.b(*point)
    family, log, given = law.family, sp.Add(*law.joint.terms), law.values(point)
    sample = even_sample(law.sampler(point), 9)
    example = dict(zip(family.observation, sample[np.argsort(sample[:, 0])[4]], strict=True))
    exact = {symbol: sp.Float(value, 40) for symbol, value in (given | example).items()} | rule.constants
    if abs(b) > _LARGEST_SAFE_B:
        b = rule.derivation.normaliser.working.xreplace(exact).evalf(40)
    tilt = sp.Add(*(eta * y for eta, y in family.Y.items()))
    level = float((sp.log(family.base_density) + tilt - log).xreplace(exact).evalf(40) - b)

    def at(columns: Any) -> Any:
        values = given | dict(zip(family.observation, columns, strict=True))
        with np.errstate(all="ignore"):
            inside = evaluate(law.joint.region, values) & np.isfinite(columns[0])
            return np.where(inside, evaluate(log, values) + level, -np.inf)

    return at


def _first_stops(rule: Rule, stopping: Stopping, data: Column) -> tuple[Any, Any]:
    """Return the status and n of a test on each row. n is past the row's end if the test goes on."""
    # An observation of NaN ends whatever test is under way, so the next begins with the next row.
    ended = np.pad(data, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    runs = stopping.series(rule).feed(ended.reshape(-1, data.shape[2]))
    rows, places = np.divmod(runs.end - 1, ended.shape[1])
    firsts = np.unique(rows, return_index=True)[1]
    return runs.status[firsts], places[firsts] + 1
