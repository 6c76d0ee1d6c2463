"""What a calibration returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from symtrunc.simulation.results import point_text, with_error


@dataclass(frozen=True)
class WorstCase:
    """Where a hypothesis was wrongly rejected most often, in runs that had no part in choosing the costs.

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
            f"at {point_text(self.parameters)} "
            f"(mean n {self.mean_n:.4g}{undecided}; points tried: {self.searched})"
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
