"""Fitting a mixture to the rare outcomes of a rule.

The thresholds start so low that no outcome is very rare, and rise by steps. At each, the runs that ended in a
rare way and that the mixture covers worst give it new laws: ones nearly as likely, for their data, as any can
be.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy as sp
from numpy.random import Generator

from symtrunc.errors import SymtruncError
from symtrunc.sequential.monitor import DECISIONS
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.hypotheses import hypotheses_of
from symtrunc.simulation.information import even_sample
from symtrunc.simulation.law import Point, law_of
from symtrunc.simulation.lockstep import Stopping, work_of
from symtrunc.simulation.mixture import Component, Mixture, Paths, Window, log_density, weights_of
from symtrunc.simulation.source import Column, Source

_TRUTH, _ALL_WINDOWS, _ALL_LAWS, _BY_MERIT = 0.15, 0.1, 0.35, 0.4  # shares of the runs
_RARE = 0.3
_NEW_LAWS, _MOST_LAWS = 6, 80
_COVERED = 10  # a weight below this many times its outcome's probability is small enough
_MOST_BOOST = 100
_FITTING_RUNS, _WORK_IN_A_FIT = (300, 2000), 5e7
# A short run's way to an error is e times rarer for each unit of the threshold, and must stay in view.
_STEP = 1.5
_WAYS = 2.0 ** (-np.arange(1, 200) / 2)  # parts of the way from an estimate to the truth


def first_mixture(rule: Rule, truth: Point, mean_n: float) -> Mixture:
    """Return a mixture with some laws of each hypothesis, and windows of every size."""
    sample = even_sample(law_of(rule).sampler(truth), 1024)
    seeds = [place.point for hypothesis in hypotheses_of(rule) for place in hypothesis.landmarks[:2]]
    with suppress(SymtruncError):
        seeds += [tuple(best.values()) for best in rule.maximisers(*rule.statistics(sample))[1:]]
    laws = [seed for seed in seeds if _is_usable(rule, seed)]
    return Mixture(truth, _shares(truth, dict.fromkeys([*_windows(rule, sample), *laws], 0.0)), 0.5, mean_n)


def fitted(rule: Rule, mixture: Mixture, stopping: Stopping, source: Source) -> Mixture:
    """Return the mixture, carried on to these thresholds."""
    family, goal = rule.derivation.problem.family, -math.log(min(stopping.c))
    on_lattice = not family.T and family.integers >= set(family.observation)
    ladder = [mixture.threshold]
    while ladder[-1] < goal:
        ladder.append(ladder[-1] + max(_STEP, ladder[-1] * (1 / 2 if on_lattice else 1 / 30)))
    for threshold in [*ladder[1:-1], goal, goal]:
        first, second = (cost ** (threshold / goal) for cost in stopping.c)
        eased = replace(stopping, c=(first, second), min_n=math.ceil(stopping.min_n * (threshold / goal)))
        runs = int(np.clip(_WORK_IN_A_FIT / (mixture.mean_n * work_of(rule)), *_FITTING_RUNS))
        paths = mixture.paths(rule, eased, runs, source)
        shares = _shares(mixture.truth, _merits(mixture, paths, source.generator))
        mixture = Mixture(mixture.truth, shares, threshold, float(paths.n.mean()))
    return mixture


def _windows(rule: Rule, sample: Column) -> list[Window]:
    """Return windows that halve from the spread of the law down to what float64 can tell apart."""
    family = rule.derivation.problem.family
    if rule.derivation.unbounded is sp.false or family.integers & set(family.observation):
        return []
    low, high = np.quantile(sample, [0.1, 0.9], axis=0)
    sides = (high - low) * 2.0 ** -np.arange(53)[:, None]
    finest = 16 * np.spacing(np.maximum(-low, high))
    return [Window(tuple(side)) for side in sides.tolist() if (side > finest).all()]


def _shares(truth: Point, merits: Mapping[Component, float]) -> dict[Component, float]:
    """Keep a floor under every component: one that served a lower threshold may serve longer runs now."""
    windows = [each for each in merits if isinstance(each, Window)]
    laws = sorted((each for each in merits if not isinstance(each, Window)), key=lambda law: -merits[law])
    shares = {
        each: floor / len(group) + _BY_MERIT * merits[each] / (sum(merits.values()) or 1)
        for group, floor in ((windows, _ALL_WINDOWS), (laws[:_MOST_LAWS], _ALL_LAWS))
        for each in group
    }
    shares[truth] = shares.get(truth, 0) + _TRUTH
    return {each: share / sum(shares.values()) for each, share in shares.items()}


def _merits(mixture: Mixture, paths: Paths, generator: Generator) -> dict[Component, float]:
    """Return how much of the rare outcomes each component accounts for, with new laws where needed."""
    parts = mixture.log_parts(paths)
    weights, merits = weights_of(parts), dict.fromkeys(mixture.shares, 0.0)
    for status in DECISIONS:
        kept = (paths.status == status) & (weights > 0)
        if not 0 < weights[kept].sum() < _RARE * weights.sum():
            continue
        rare, own, rows = (
            paths.only(kept),
            weights[kept],
            dict(zip(mixture.shares, parts[:, kept], strict=True)),
        )
        cover, octaves = -np.log(own), np.log2(rare.n).astype(int)
        # Each octave of n gets more than its due, since one that is lost from view is not found again.
        boost = np.maximum(np.bincount(octaves, own)[octaves] / own.sum(), 1 / _MOST_BOOST) ** -0.75
        enough, own = _COVERED * own.sum() / len(weights), own * boost
        for _ in range(_NEW_LAWS):
            excess = np.exp(-cover) * boost / enough
            if excess.max() < 1:
                break
            needy = int(np.argmax(own * excess * (excess >= 1)))
            loss = 0.5 * min(1 + rare.n[needy], 7) ** generator.random()
            law = _law_for(rare.rule, rare.data(needy), mixture.truth, loss)
            if law is None or law in rows:
                cover[needy] = np.inf
                continue
            rows[law] = np.log(_BY_MERIT / _NEW_LAWS) + rare.log_ratio(law)
            cover = np.logaddexp(cover, rows[law])
        for component, row in rows.items():
            merits[component] = merits.get(component, 0) + np.exp(row - cover) @ own / own.sum()
    return merits


def _law_for(rule: Rule, data: Column, truth: Point, loss: float) -> Point | None:
    """Go from a run's estimate towards the truth, until its log-likelihood has fallen by `loss`.

    An estimate's support ends at the run's own extremes, and other runs like it reach further.
    """
    family = rule.derivation.problem.family
    with np.errstate(all="ignore"), suppress(SymtruncError):
        n, s, m = rule.statistics(data)
        best = np.array(list(rule.maximisers(n, s, m)[0].values()), float)
        points = best + _WAYS[:, None] * (truth - best)
        points = np.where(
            [symbol in family.integers for symbol in family.parameters], np.round(points), points
        )
        values = dict(zip(family.parameters, points.T, strict=True))
        tilts = (
            evaluate(eta.xreplace(rule.constants), values) * mean
            for eta, mean in zip(family.Y, s, strict=True)
        )
        fit = np.nan_to_num(n * (sum(tilts) - rule.b(*points.T)), nan=-np.inf)
        point = tuple(points[np.argmax(fit >= fit.max() - loss)].tolist())
        return point if _is_usable(rule, point) else None
    return None


def _is_usable(rule: Rule, point: Point) -> bool:
    """Say whether there is a law at the point, and one that float64 can draw from and weigh."""
    with suppress(SymtruncError):
        if np.isfinite(point).all() and np.isfinite(rule.b(*point)):
            sample = even_sample(law_of(rule).sampler(point), 256)
            return law_of(rule).is_resolved(sample) and bool(
                np.isfinite(log_density(rule, point)(sample.T)).all()
            )
    return False
