"""Thresholds whose worst error over each hypothesis is at most α and β.

Races among places of each hypothesis find where it errs most, and alternate with tuning the thresholds at the
winners. Fresh runs then confirm the result, so that the choices made on the way do not bias the bounds.
"""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from symtrunc.errors import ConvergenceError
from symtrunc.sequential.rule import Rule
from symtrunc.simulation import arguments
from symtrunc.simulation.evidence import Calibration, WorstCase
from symtrunc.simulation.side import LEAST_THRESHOLD, Bench, Side
from symtrunc.simulation.workers import Progress, opened

_ROUNDS, _ATTEMPTS = (3, 7), 12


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
        bench = Bench(rule, pool, SeedSequence(seed), min_n, max_n)
        sides = [Side(bench, index, level, risk, tolerance) for index, level in enumerate(levels)]
        report = progress or (lambda share: None)
        _search(sides, lambda share: report(0.5 * share))
        if any(side.level != side.final_level for side in sides):
            for side in sides:
                side.aim_at_level()
            _search(sides, lambda share: report(0.5 + 0.2 * share), rounds=(2, 3))
        _tune(sides, 1 / 2)
        report(0.8)
        worst = _confirm(sides, risk)
    report(1)
    return Calibration(bench.stopping.c, *levels, confidence, seed, min_n, max_n, worst)


def _search(sides: Sequence[Side], progress: Progress, rounds: tuple[int, int] = _ROUNDS) -> None:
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


def _tune(sides: Sequence[Side], effort: float) -> None:
    """Bring each error to its target, by secants on its log. Where it jumps, stop just past the jump."""
    seen: list[list[tuple[float, float]]] = [[], []]
    settled_at: list[float | None] = [None, None]  # the other side's threshold at the time
    for _ in range(16):
        for side, other, history in zip(sides, sides[::-1], seen, strict=True):
            if (then := settled_at[side.index]) is not None:
                if abs(then - other.threshold) < 0.2:
                    continue
                history.clear()
            error, spread = side.leading_error(effort)
            miss = math.log(max(error / side.target, 0.01))
            is_settled = _step(side, history, miss, spread / error if error else 0)
            settled_at[side.index] = other.threshold if is_settled else None
        if None not in settled_at:
            return


def _step(side: Side, history: list[tuple[float, float]], miss: float, noise: float) -> bool:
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
    if high - low < max(noise, 0.01) or high == LEAST_THRESHOLD:
        side.threshold = max(low, high)
        return True
    inside = low + (high - low) / 4 < secant < high - (high - low) / 4
    side.threshold = secant if inside or math.isinf(high - low) else (low + high) / 2
    return False


def _confirm(sides: Sequence[Side], risk: float) -> tuple[WorstCase, WorstCase]:
    """Raise thresholds until fresh runs bound both errors. Attempts and sides share the risk of a fluke."""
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
