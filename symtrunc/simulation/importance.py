"""Rare outcomes, by importance sampling from a mixture that is fitted to them.

A run takes all its data from one component, and is weighted by the true density over that of the whole mixture.
The true law is always a component, so the mixture covers its support and no weight exceeds 1/_TRUTH. The others
are laws of the family, near the maximum likelihood estimates of runs that ended in a rare way; and windows, in which
the data huddle around the first observation. Where the likelihood can be unbounded, most errors come that way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import logsumexp

from symtrunc.errors import SymtruncError
from symtrunc.sequential.monitor import DECISIONS
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.hypotheses import hypotheses_of
from symtrunc.simulation.information import even_sample
from symtrunc.simulation.law import Point, law_of
from symtrunc.simulation.lockstep import Stopping, work_of
from symtrunc.simulation.source import Column, Source
from symtrunc.simulation.tally import Tally

_TRUTH, _ALL_WINDOWS = 0.2, 0.1  # shares of the runs
_RARE = 0.3
_NEW_LAWS, _KEPT_LAWS = 10, 16
_FITTING_RUNS, _WORK_IN_A_FIT = (200, 2000), 2e7
_FIRST_LENGTH = 16
_LARGEST_SAFE_B = 1e5  # past this, float64 leaves too few digits after the point


@dataclass(frozen=True)
class Window:
    """The first observation is from the true law, and the rest are uniform within `reach` of it."""

    reach: tuple[float, ...]


Component = Point | Window


@dataclass(frozen=True)
class _Paths:
    """Finished runs. `data` has their observations end to end, and `odds` each component's part in each run."""

    status: Any
    n: Any
    data: Column
    weights: Column
    odds: Column

    def of_run(self, run: int) -> Column:
        return self.data[self.n[:run].sum() :][: self.n[run]]


@dataclass(frozen=True)
class Mixture:
    truth: Point
    shares: Mapping[Component, float]
    effort: float = 20

    def tally(self, rule: Rule, stopping: Stopping, runs: int, source: Source) -> Tally:
        paths = self.paths(rule, stopping, runs, source)
        return Tally.of(paths.status, paths.n, paths.weights)

    def paths(self, rule: Rule, stopping: Stopping, runs: int, source: Source) -> _Paths:
        shares = np.array(list(self.shares.values()))
        chosen = np.sort(source.generator.choice(len(shares), runs, p=shares))
        data, parts = np.column_stack(law_of(rule).sampler(self.truth)(source, runs))[:, None], []
        anchors, data = data, data[:, :0]
        while len(chosen):
            length = max(data.shape[1], _FIRST_LENGTH)
            more = [
                self._draw(rule, component, anchors[chosen == index], length, not data.shape[1], source)
                for index, component in enumerate(self.shares)
                if index in chosen
            ]
            data = np.hstack([data, np.vstack(more)])
            status, n = _first_stops(rule, stopping, data)
            ended = n <= data.shape[1]
            parts.append((status[ended], n[ended], data[ended][np.arange(data.shape[1]) < n[ended, None]]))
            chosen, anchors, data = chosen[~ended], anchors[~ended], data[~ended]
        status, n, data = map(np.concatenate, zip(*parts, strict=True))
        with np.errstate(all="ignore"):
            ratios = np.log(shares)[:, None] + list(self._log_ratios(rule, data, n))
            total = logsumexp(ratios, axis=0)
            return _Paths(
                status, n, data, np.nan_to_num(np.exp(-total)), np.nan_to_num(np.exp(ratios - total))
            )

    def _draw(
        self, rule: Rule, component: Component, anchors: Column, length: int, first: bool, source: Source
    ) -> Column:
        runs, _, coordinates = anchors.shape
        if not isinstance(component, Window):
            return np.column_stack(law_of(rule).sampler(component)(source, runs * length)).reshape(
                runs, length, -1
            )
        steps = source.uniform(runs * length * coordinates, -1.0, 1.0).reshape(runs, length, -1)
        steps[:, 0] *= not first
        return anchors + steps * component.reach

    def _log_ratios(self, rule: Rule, data: Column, n: Any) -> Iterator[Column]:
        """Yield, for each component, the log of its density over the true one, for each run."""
        starts, columns = np.cumsum(n) - n, np.ascontiguousarray(data.T)
        truth = _log_density(rule, self.truth)(columns)
        after_first = np.add.reduceat(truth, starts) - truth[starts]
        huddle = np.maximum.reduceat(np.abs(data - np.repeat(data[starts], n, axis=0)), starts)
        huddle -= np.spacing(np.abs(data[starts]))
        for component in self.shares:
            if isinstance(component, Window):
                log_volume = np.log(2 * np.array(component.reach)).sum()
                inside = (huddle <= component.reach).all(axis=1)
                yield np.where(inside, -(n - 1) * log_volume - after_first, -np.inf)
            else:
                yield np.add.reduceat(_log_density(rule, component)(columns) - truth, starts)


@lru_cache(maxsize=512)
def _log_density(rule: Rule, point: Point) -> Callable[[Any], Any]:
    """Return the normalised log density, as a function of columns.

    η·Y - b cancels where the data lie far off, and the density as it was declared does not. So the first is worked
    out once, with many digits, to find the level of the second.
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


def fitted_mixture(
    rule: Rule, truth: Point, stopping: Stopping, typical_n: float, source: Source
) -> tuple[Mixture, float]:
    """Return a mixture for the rare outcomes, and its runs' mean n.

    The thresholds start so low that no outcome is very rare, and double from each fit to the next.
    """
    sample = even_sample(law_of(rule).sampler(truth), 1024)
    windows = _windows(rule, sample)
    seeds = [place.point for hypothesis in hypotheses_of(rule) for place in hypothesis.landmarks[:4]]
    seeds += _estimates(rule, sample)[1:]
    near = [_towards(rule, seed, truth, part) for seed in seeds for part in (0, 0.5)]
    mixture = _mixed(truth, windows, dict.fromkeys(filter(None, near), 1.0))
    doublings = max(0, math.ceil(math.log2(-math.log(min(stopping.c)) / 2)))
    for scale in [2.0**-k for k in range(doublings, 0, -1)] + [1, 1, 1]:
        first, second = (cost**scale for cost in stopping.c)
        eased = replace(stopping, c=(first, second), min_n=math.ceil(stopping.min_n * scale))
        runs = int(np.clip(_WORK_IN_A_FIT / (typical_n * work_of(rule)), *_FITTING_RUNS))
        paths = mixture.paths(rule, eased, runs, source)
        mixture = _mixed(truth, windows, _proposed(rule, mixture, paths, source.generator))
    return mixture, float(paths.n.mean())


def _windows(rule: Rule, sample: Column) -> list[Window]:
    """Return windows that halve from the spread of the law down to what float64 can tell apart."""
    family = rule.derivation.problem.family
    if rule.derivation.unbounded is sp.false or family.integers & set(family.observation):
        return []
    low, high = np.quantile(sample, [0.1, 0.9], axis=0)
    reaches = (high - low) * 2.0 ** -np.arange(53)[:, None]
    finest = 16 * np.spacing(np.maximum(-low, high))
    return [Window(tuple(reach)) for reach in reaches.tolist() if (reach > finest).all()]


def _mixed(truth: Point, windows: list[Window], merits: Mapping[Component, float]) -> Mixture:
    shares: dict[Component, float] = {
        truth: _TRUTH,
        **{window: _ALL_WINDOWS / len(windows) for window in windows},
    }
    left, total = 1 - sum(shares.values()), sum(merits.values())
    for component, merit in merits.items():
        shares[component] = shares.get(component, 0) + left * merit / total
    return Mixture(truth, {component: share / sum(shares.values()) for component, share in shares.items()})


def _proposed(
    rule: Rule, mixture: Mixture, paths: _Paths, generator: np.random.Generator
) -> dict[Component, float]:
    """Return the components that account for each rare outcome, and new laws like its weightiest runs."""
    merits = np.zeros(len(mixture.shares))
    new: dict[Component, float] = {}
    for status in DECISIONS:
        weights = paths.weights * (paths.status == status)
        if 0 < weights.sum() < _RARE * paths.weights.sum():
            merits += paths.odds @ weights / weights.sum()
            for run in generator.choice(len(weights), _NEW_LAWS, p=weights / weights.sum()):
                # An estimate's support ends at the run's own extremes, and other runs reach further.
                part = 0.6 * (2.0 * paths.n[run]) ** -generator.random()
                if point := _towards(rule, _estimates(rule, paths.of_run(run))[0], mixture.truth, part):
                    new[point] = new.get(point, 0) + 0.5 / _NEW_LAWS
    if not new:
        return dict(mixture.shares)
    ranked = sorted(zip(mixture.shares, merits.tolist(), strict=True), key=lambda pair: -pair[1])
    laws = [pair for pair in ranked if not isinstance(pair[0], Window)][:_KEPT_LAWS]
    windows = [pair for pair in ranked if isinstance(pair[0], Window)]
    return new | {component: merit for component, merit in (*laws, *windows) if merit > 1e-3}


def _estimates(rule: Rule, sample: Column) -> list[Point]:
    """Return the likeliest parameters in the prior's support, in H0 and in H1; NaN where there are none."""
    with suppress(SymtruncError):
        return [tuple(map(float, best.values())) for best in rule.maximisers(*rule.statistics(sample))]
    return [(math.nan,) * len(rule.derivation.problem.family.parameters)]


def _towards(rule: Rule, start: Point, truth: Point, part: float) -> Point | None:
    """Return the point this part of the way to the truth, if it has a law that can be drawn from."""
    family = rule.derivation.problem.family
    whole = [symbol in family.integers for symbol in family.parameters]
    with np.errstate(all="ignore"), suppress(SymtruncError):
        step = part * np.subtract(truth, start)
        point = tuple(np.where(whole, np.round(start + step), start + step).tolist())
        if np.isfinite(point).all() and np.isfinite(rule.b(*point)):
            sample = even_sample(law_of(rule).sampler(point), 256)
            if law_of(rule).is_resolved(sample) and np.isfinite(_log_density(rule, point)(sample.T)).all():
                return point
    return None
