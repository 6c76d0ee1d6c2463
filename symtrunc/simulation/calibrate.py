"""Thresholds whose worst error over each hypothesis is at most α and β.

Races among places of each hypothesis find where it errs most, and alternate with tuning the thresholds at the
winners. Fresh runs then confirm the result, so that the choices made on the way do not bias the bounds.
"""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.random import SeedSequence
from scipy.special import betaincinv, ndtri

from symtrunc.errors import ConvergenceError, UnavailableError
from symtrunc.kernel.status import Status
from symtrunc.sequential.rule import Rule
from symtrunc.simulation import arguments
from symtrunc.simulation.candidates import Candidates
from symtrunc.simulation.experiment import Design, Experiment, Plain, carry_out
from symtrunc.simulation.hypotheses import Place, hypotheses_of, wander
from symtrunc.simulation.importance import first_mixture, fitted
from symtrunc.simulation.lockstep import Stopping, work_of
from symtrunc.simulation.mixture import Mixture
from symtrunc.simulation.results import point_text, with_error
from symtrunc.simulation.source import Source
from symtrunc.simulation.tally import Tally
from symtrunc.simulation.workers import Progress, opened

_WRONG = Status.H1, Status.H0
_THRESHOLDS = 0.01, 700.0
_UNCAPPED = 10**9
_RAREST_COUNTED, _SEARCHED_AT = 5e-4, 5e-3  # rarer errors are weighed, after a first search for commoner ones
_WEIGHED_RUNS = 12  # that are about as telling as one counted error
_TOLERANCES = 0.05, 0.25
_WORK = 4e8  # nanoseconds for one confirming simulation, which sets the default tolerance
_SCATTERED, _FINALISTS, _ROUNDS, _ATTEMPTS = 40, 3, (3, 7), 12


@dataclass(frozen=True)
class WorstCase:
    """Where a hypothesis was wrongly rejected most often, in runs that took no part in choosing the thresholds.

    `bound` holds with the calibration's confidence. `undecided` is the share of runs with no decision, and
    `searched` counts the points that were tried.
    """

    parameters: Mapping[str, float]
    error: float
    standard_error: float
    bound: float
    runs: int
    mean_n: float
    undecided: float
    searched: int

    def __str__(self) -> str:
        undecided = f", {self.undecided:.2g} undecided" if self.undecided else ""
        return (
            f"{with_error(self.error, self.standard_error)}, at most {self.bound:.4g}, "
            f"at {point_text(self.parameters)} (mean n {self.mean_n:.4g}{undecided}; {self.searched} points tried)"
        )


@dataclass(frozen=True)
class Calibration:
    """`c` is the pair of costs for `run` and `simulate`, with the same `min_n` and `max_n`."""

    c: tuple[float, float]
    alpha: float
    beta: float
    confidence: float
    seed: int
    min_n: int
    max_n: int | None
    worst: tuple[WorstCase, WorstCase]

    def __str__(self) -> str:
        return (
            f"c = {self.c[0]:.6g},{self.c[1]:.6g} holds α = {self.alpha:g} and β = {self.beta:g} "
            f"with {100 * self.confidence:g}% confidence (seed {self.seed}).\n"
            f"  Worst error under H0: {self.worst[0]}\n  Worst error under H1: {self.worst[1]}"
        )


def calibrate(
    rule: Rule,
    alpha: float,
    beta: float,
    seed: int | None,
    confidence: float,
    tolerance: float | None,
    min_n: int,
    max_n: int | None,
    executor: Any,
    progress: Progress | None,
) -> Calibration:
    """See `Rule.calibrate`."""
    rule, seed = arguments.in_float64(rule), arguments.chosen_seed(seed)
    levels = arguments.share("alpha", alpha, 1e-13, 0.5), arguments.share("beta", beta, 1e-13, 0.5)
    risk = 1 - arguments.share("confidence", confidence, 0.5)
    tolerance = None if tolerance is None else arguments.share("tolerance", tolerance, 0, 0.5)
    rule.start(0.5, min_n=min_n, max_n=max_n)  # checks them
    with opened(executor) as pool:
        bench = _Bench(rule, pool, SeedSequence(seed), min_n, max_n)
        sides = [_Side(bench, index, level, risk, tolerance) for index, level in enumerate(levels)]
        report = progress or (lambda share: None)
        _search(sides, lambda share: report(0.5 * share))
        if min(levels) < _RAREST_COUNTED:
            for side in sides:
                side.aim_at_level()
            _search(sides, lambda share: report(0.5 + 0.2 * share), rounds=(2, 3))
        _tune(sides, 1 / 2)
        report(0.8)
        worst = _confirm(sides, risk)
    report(1)
    return Calibration(bench.stopping.c, *levels, confidence, seed, min_n, max_n, worst)


class _Bench:
    """The thresholds as they stand, and the means to simulate at them."""

    def __init__(self, rule: Rule, pool: Executor, seed: SeedSequence, min_n: int, max_n: int | None) -> None:
        self.rule, self.pool, self._seed, self.min_n, self.max_n = rule, pool, seed, min_n, max_n
        self.generator = np.random.default_rng(self.new_seed())
        self.thresholds = [1.0, 1.0]

    @property
    def stopping(self) -> Stopping:
        """The costs have six digits, so that those which are printed are those which were confirmed."""
        first, second = (float(f"{math.exp(-threshold):.6g}") for threshold in self.thresholds)
        return Stopping((first, second), self.min_n, self.max_n or _UNCAPPED)

    def new_seed(self) -> SeedSequence:
        return self._seed.spawn(1)[0]


class _Side:
    """One hypothesis: the places where it errs most, and the threshold for rejecting it.

    Effort is counted in shares of `errors`, the number that a confirming simulation expects to see.
    """

    def __init__(self, bench: _Bench, index: int, level: float, risk: float, tolerance: float | None) -> None:
        self.bench, self.index, self.final_level = bench, index, level
        self.level = level if level >= _RAREST_COUNTED else _SEARCHED_AT
        self.threshold, self.slope = -math.log(self.level), 0.7
        hypotheses = hypotheses_of(bench.rule)
        self.candidates = Candidates(bench.rule, hypotheses[index], hypotheses[1 - index], bool(bench.max_n))
        landmarks = self.candidates.admitted(hypotheses[index].landmarks)
        if not landmarks:
            raise UnavailableError(f"No law of H{index} that was tried can be simulated in float64.")
        self.field = self.candidates.admitted(
            [*landmarks, *wander(landmarks, _SCATTERED, 4, bench.generator)]
        )
        self.leaders: list[Place] = []
        self._mixtures: dict[Place, Mixture] = {}
        # The margin leaves room for the confidence bound, and for the noise of the tuning.
        deviations = 1.5 - float(ndtri(risk / 4))
        work = max(map(self._typical_n, self.field)) * work_of(bench.rule) / self.level
        affordable = float(np.clip(deviations / math.sqrt(_WORK / work), *_TOLERANCES))
        self.margin = tolerance or affordable * (1 if level == self.level else 2)
        self.errors = (deviations / self.margin) ** 2

    @property
    def threshold(self) -> float:
        return self.bench.thresholds[self.index]

    @threshold.setter
    def threshold(self, value: float) -> None:
        if value > _THRESHOLDS[1]:
            where = point_text(self.candidates.parameters(self.leaders[0]))
            raise UnavailableError(
                f"No threshold holds the error under H{self.index} at {where}. Narrow prior_support, or give min_n."
            )
        self.bench.thresholds[self.index] = max(value, _THRESHOLDS[0])

    @property
    def target(self) -> float:
        return self.level * (1 - self.margin)

    def aim_at_level(self) -> None:
        """Turn from the commoner errors of the first search to the rare ones that were asked for."""
        if self.level != self.final_level:
            self.threshold += math.log(self.level / self.final_level) / self.slope
            self.level, self.field = self.final_level, []

    def race(self, effort: float) -> None:
        """Find the leaders. Each heat keeps a third of the places, and gives them three times the runs."""
        near = wander(self.leaders, 18 if self.field else 3, 2, self.bench.generator) if self.leaders else []
        places = self.candidates.admitted([*self.leaders, *near, *self.field])
        heats = max(0, math.ceil(math.log(len(places) / _FINALISTS, 3)) - 1)
        totals: dict[Place, Tally] = {}
        for heat in range(heats, -1, -1):
            for place, tally in zip(places, self.measure(places, effort / 3**heat), strict=True):
                totals[place] = totals[place] + tally if place in totals else tally
            # Between errors that noise cannot tell apart, a corner is the likelier worst.
            places.sort(key=lambda place: -self.error(totals[place])[0] * 1.03 ** len(place.faces))
            places = places[: _FINALISTS * 3**heat]
        self.leaders = places

    def measure(self, places: Sequence[Place], effort: float) -> list[Tally]:
        bench, errors = self.bench, max(8, effort * self.errors)
        runs = math.ceil(errors / self.level if self.level >= _RAREST_COUNTED else errors * _WEIGHED_RUNS)
        designs = map(self._design, places)
        experiments = [Experiment(design, runs, n, bench.new_seed()) for design, n in designs]
        return carry_out(bench.rule, bench.stopping, experiments, bench.pool)

    def error(self, tally: Tally) -> tuple[float, float]:
        means, errors = tally.probabilities()
        return float(means[_WRONG[self.index]]), float(errors[_WRONG[self.index]])

    def worst_case(self, risk: float) -> WorstCase:
        """Return the leader with the highest upper bound: Clopper and Pearson's, or a normal one on weights."""
        cases = []
        for place, tally in zip(self.leaders, self.measure(self.leaders, 1), strict=True):
            error, spread = self.error(tally)
            seen = error * tally.runs
            exact = betaincinv(seen + 1, tally.runs - seen, 1 - risk) if error < 1 else 1
            bound = float(error - ndtri(risk) * spread if tally.weighted else exact)
            undecided = float(np.delete(tally.probabilities()[0], _WRONG).sum())
            where, searched = (
                self.candidates.parameters(place),
                len(self.candidates.admitted(self.candidates.rate)),
            )
            cases.append(
                WorstCase(where, error, spread, bound, tally.runs, tally.mean_n()[0], undecided, searched)
            )
        return max(cases, key=lambda case: case.bound)

    def _typical_n(self, place: Place) -> float:
        n = 3 + max(self.bench.thresholds) / max(self.candidates.rate[place], 1 / _UNCAPPED)
        return min(max(n, self.bench.min_n), self.bench.max_n or _UNCAPPED)

    def _design(self, place: Place) -> tuple[Design, float]:
        bench, typical_n = self.bench, self._typical_n(place)
        if self.level >= _RAREST_COUNTED:
            return Plain(place.point), typical_n
        mixture = self._mixtures.get(place) or first_mixture(bench.rule, place.point, typical_n)
        if abs(mixture.threshold - max(bench.thresholds)) > 1:  # it serves for thresholds nearby
            mixture = self._mixtures[place] = fitted(
                bench.rule, mixture, bench.stopping, Source(bench.new_seed())
            )
        return mixture, mixture.mean_n


def _search(sides: Sequence[_Side], progress: Progress, rounds: tuple[int, int] = _ROUNDS) -> None:
    """Race and tune in turn, until a race finds nothing that moves the thresholds."""
    for done in range(1, rounds[1] + 1):
        before = [side.threshold for side in sides]
        for side in sides:
            side.race(min(done, 3) ** 2 / 72)
        _tune(sides, 1 / 16)
        progress(done / (done + 1))
        moves = (abs(side.threshold - old) * side.slope for side, old in zip(sides, before, strict=True))
        if done >= rounds[0] and all(move < 3 * side.margin for move, side in zip(moves, sides, strict=True)):
            return


def _tune(sides: Sequence[_Side], effort: float) -> None:
    """Bring each side's error to its target, by secants on its log. Where it jumps, stop just past the jump."""
    seen: list[list[tuple[float, float]]] = [[], []]
    settled_at: list[float | None] = [None, None]  # the other side's threshold at the time
    for _ in range(16):
        for side, other, history in zip(sides, sides[::-1], seen, strict=True):
            if (then := settled_at[side.index]) is not None:
                if abs(then - other.threshold) < 0.2:
                    continue
                history.clear()
            error, spread = max(map(side.error, side.measure(side.leaders[:2], effort)))
            miss = math.log(max(error / side.target, 0.01))
            is_settled = _step(side, history, miss, spread / error if error else 0)
            settled_at[side.index] = other.threshold if is_settled else None
        if None not in settled_at:
            return


def _step(side: _Side, history: list[tuple[float, float]], miss: float, noise: float) -> bool:
    """Move a threshold at which the log error misses its target by `miss`, and say whether it has settled."""
    here = side.threshold
    if history and abs(history[-1][0] - here) > max(0.3, 5 * noise):
        side.slope = float(np.clip((history[-1][1] - miss) / (here - history[-1][0]), 0.2, 1.5))
    history.append((here, miss))
    low = max((at for at, missed in history if missed > 0), default=-math.inf)
    high = min((at for at, missed in history if missed <= 0), default=math.inf)
    secant = here + float(np.clip(miss / side.slope, -0.75 * here, 3 + here))
    if abs(miss) < min(2 * noise, 0.5):
        side.threshold = (here + secant) / 2
        return True
    if high - low < max(noise, 0.01) or high == _THRESHOLDS[0]:
        side.threshold = max(low, high)
        return True
    inside = low + (high - low) / 4 < secant < high - (high - low) / 4
    side.threshold = secant if inside or math.isinf(high - low) else (low + high) / 2
    return False


def _confirm(sides: Sequence[_Side], risk: float) -> tuple[WorstCase, WorstCase]:
    """Raise thresholds until fresh runs bound both errors. The attempts and the sides share the risk of a fluke."""
    for attempt in count(1):
        first, second = (side.worst_case(risk / 2 / (attempt * (attempt + 1))) for side in sides)
        failed = [
            (side, case) for side, case in zip(sides, (first, second), strict=True) if case.bound > side.level
        ]
        if not failed:
            break
        if attempt == _ATTEMPTS:
            raise ConvergenceError(f"The thresholds did not settle: the error is still {failed[0][1]}.")
        for side, case in failed:
            side.threshold += (math.log(case.bound / side.level) + attempt * side.margin / 4) / side.slope
    return first, second
