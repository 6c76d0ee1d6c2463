"""One side of a calibration: where a hypothesis is wrongly rejected most often, and how often that is."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np
from numpy.random import SeedSequence
from scipy.special import betaincinv, ndtri

from symtrunc.errors import UnavailableError
from symtrunc.kernel.status import Status
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.candidates import Candidates
from symtrunc.simulation.evidence import WorstCase
from symtrunc.simulation.experiment import Design, Experiment, Plain, carry_out
from symtrunc.simulation.hypotheses import hypotheses_of, wander
from symtrunc.simulation.importance import first_mixture, fitted
from symtrunc.simulation.lockstep import Stopping, work_of
from symtrunc.simulation.mixture import Mixture
from symtrunc.simulation.places import Place
from symtrunc.simulation.source import Source
from symtrunc.simulation.tally import Tally

LEAST_THRESHOLD, _GREATEST_THRESHOLD = 0.01, 700.0
_WRONG = Status.H1, Status.H0
_UNCAPPED = 10**9
_RAREST_COUNTED, _SEARCHED_AT = 5e-4, 5e-3  # rarer errors are weighed, after a first search for commoner ones
_WEIGHED_RUNS = 12  # that are about as telling as one counted error
_TOLERANCES = 0.05, 0.2
_WORK, _MOST_WORK = 2e8, 1e11  # nanoseconds for one confirming simulation, at the default tolerance
_SCATTERED, _NEARBY = 16, 7  # places for each parameter
_FINALISTS = 3


class Bench:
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


class Side:
    """A hypothesis, the places where it errs most (its `leaders`), and the threshold for rejecting it.

    Effort is counted in shares of `errors`, the number that a confirming simulation expects to see.
    """

    def __init__(self, bench: Bench, index: int, level: float, risk: float, tolerance: float | None) -> None:
        self.bench, self.index, self.final_level, self.tolerance = bench, index, level, tolerance
        self.level = level if level >= _RAREST_COUNTED else _SEARCHED_AT
        self.threshold, self.slope = -math.log(self.level), 0.7
        self.leaders: list[Place] = []
        self._mixtures: dict[Place, Mixture] = {}
        # The margin leaves room for the confidence bound, and for the noise of the tuning.
        self._deviations = 1.5 - float(ndtri(risk / 4))
        hypotheses = hypotheses_of(bench.rule)
        self.candidates = Candidates(bench.rule, hypotheses[index], hypotheses[1 - index], bool(bench.max_n))
        self.field = self._admitted(hypotheses[index].landmarks)
        self.candidates.check_rays()
        self.field = self._admitted([*self.field, *self._wander(self.field, _SCATTERED, 4)])
        affordable = np.clip(math.sqrt(max(map(self._work, self.field)) / _WORK), *_TOLERANCES)
        self.margin = tolerance or float(affordable if level == self.level else max(affordable, 0.1))
        self.errors = (self._deviations / self.margin) ** 2

    @property
    def threshold(self) -> float:
        return self.bench.thresholds[self.index]

    @threshold.setter
    def threshold(self, value: float) -> None:
        if value > _GREATEST_THRESHOLD:
            raise UnavailableError(
                f"No threshold holds the error under H{self.index} at {self.leaders[0]}. "
                "Narrow prior_support, or give min_n."
            )
        self.bench.thresholds[self.index] = max(value, LEAST_THRESHOLD)

    @property
    def target(self) -> float:
        return self.level * (1 - self.margin)

    def aim_at_level(self) -> None:
        """Turn from the commoner errors of the first search to the rare ones that were asked for."""
        if self.level != self.final_level:
            self.threshold += math.log(self.level / self.final_level) / self.slope
            self.level, self.field = self.final_level, []

    def race(self, effort: float) -> None:
        """Find the leaders. Each heat keeps a third of the places, and gives them three times the runs.

        The last leaders go straight to the final, and so do the best one's corners, where errors often peak.
        """
        seeded = [*self.leaders, *self.leaders[0].corners()] if self.leaders else []
        near = self._wander(self.leaders, _NEARBY if self.field else 1, 2) if self.leaders else []
        places = self._admitted([*near, *self.field, *self.leaders])
        heats = max(0, math.ceil(math.log(len(places) / _FINALISTS, 3)) - 1)
        totals: dict[Place, Tally] = {}
        for heat in range(heats, -1, -1):
            places = places if heat else self._admitted([*places, *seeded])
            for place, tally in zip(places, self.measure(places, effort / 3**heat), strict=True):
                totals[place] = totals[place] + tally if place in totals else tally
            places.sort(key=lambda place: -self.error(totals[place])[0])
            places = places[: _FINALISTS * 3**heat] if heat else places
        # Noise cannot tell a corner from the places beside it, so one that comes close takes first place.
        best, spread = self.error(totals[places[0]])
        close = [place for place in places if self.error(totals[place])[0] >= best - 3 * spread]
        corner = max(close, key=lambda place: len(place.faces))
        self.leaders = list(dict.fromkeys([corner, *places]))[:_FINALISTS]

    def measure(self, places: Sequence[Place], effort: float) -> list[Tally]:
        bench, errors = self.bench, max(8, effort * self.errors)
        runs = math.ceil(errors / self.level if self.level >= _RAREST_COUNTED else errors * _WEIGHED_RUNS)
        experiments = [
            Experiment(design, runs, n, bench.new_seed()) for design, n in map(self._design, places)
        ]
        return carry_out(bench.rule, bench.stopping, experiments, bench.pool)

    def error(self, tally: Tally) -> tuple[float, float]:
        means, errors = tally.probabilities()
        return float(means[_WRONG[self.index]]), float(errors[_WRONG[self.index]])

    def leading_error(self, effort: float) -> tuple[float, float]:
        """Pool the first two leaders unless they clearly differ, since the larger of two is biased."""
        tallies = self.measure(self.leaders[:2], effort)
        errors = sorted(map(self.error, tallies))
        is_clear = errors[-1][0] - errors[0][0] > 3 * errors[-1][1]
        return errors[-1] if is_clear else self.error(sum(tallies[1:], tallies[0]))

    def worst_case(self, risk: float) -> WorstCase:
        """Return the leader whose upper bound is highest: Clopper and Pearson's, or normal for weights."""
        cases, searched = [], len(self.candidates.admitted(self.candidates.rate))
        for place, tally in zip(self.leaders, self.measure(self.leaders, 1), strict=True):
            (error, spread), runs = self.error(tally), tally.runs
            exact = betaincinv(error * runs + 1, runs - error * runs, 1 - risk) if error < 1 else 1
            bound = float(error - ndtri(risk) * spread if tally.weighted else exact)
            undecided, mean_n = float(np.delete(tally.probabilities()[0], _WRONG).sum()), tally.mean_n()[0]
            cases.append(WorstCase(place.parameters, error, spread, bound, runs, mean_n, undecided, searched))
        return max(cases, key=lambda case: case.bound)

    def _wander(self, origins: Sequence[Place], each: int, steps: int) -> list[Place]:
        return wander(origins, each * len(origins[0].point), steps, self.bench.generator)

    def _admitted(self, places: Sequence[Place]) -> list[Place]:
        if not (places := self.candidates.admitted(places)):
            raise UnavailableError(f"No law of H{self.index} that was tried can be simulated in float64.")
        slowest = max(places, key=self._work)
        if self.tolerance is None and self._work(slowest) > _MOST_WORK * _TOLERANCES[1] ** 2:
            raise UnavailableError(
                f"A run at {slowest} in H{self.index} takes about {self._typical_n(slowest):,.0f} "
                "observations, so this calibration could take hours. Narrow prior_support, give max_n, or "
                f"give a tolerance (such as {_TOLERANCES[1]}) to go ahead."
            )
        return places

    def _work(self, place: Place) -> float:
        """Return the nanoseconds of a confirming simulation, times the square of its margin."""
        runs = self._deviations**2 / max(self.level, _RAREST_COUNTED)
        return runs * self._typical_n(place) * work_of(self.bench.rule)

    def _typical_n(self, place: Place) -> float:
        n = 3 + max(self.bench.thresholds) / max(self.candidates.rate[place], 1 / _UNCAPPED)
        return min(max(n, self.bench.min_n), self.bench.max_n or _UNCAPPED)

    def _design(self, place: Place) -> tuple[Design, float]:
        bench, typical_n = self.bench, self._typical_n(place)
        if self.level >= _RAREST_COUNTED:
            return Plain(place.point), typical_n
        mixture = self._mixtures.get(place) or first_mixture(bench.rule, place.point, typical_n)
        if abs(mixture.threshold - max(bench.thresholds)) > 1:  # it serves for thresholds nearby
            mixture = fitted(bench.rule, mixture, bench.stopping, Source(bench.new_seed()))
        self._mixtures[place] = mixture
        return mixture, mixture.mean_n
