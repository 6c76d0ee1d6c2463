"""Lemmas 1 and 2 of §4: from one test that errs less than half the time, to tests that hardly err at all."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

lazy from scipy.special import betainc

from symtrunc.bayes.display import Tabular
from symtrunc.bayes.verdict import Outcome
from symtrunc.errors import ArgumentError


def _check(d: int, alpha: float) -> None:
    if not isinstance(d, Integral) or d < 1:
        raise ArgumentError(f"d must be a positive whole number, not {d!r}. Are the hypotheses d-testable?")
    if not 0 <= alpha < 1 / 2:
        raise ArgumentError(
            f"alpha, the bound on one test's error, must be at least 0 and below 1/2, not {alpha}."
        )


@dataclass(frozen=True, repr=False)
class MajorityVote(Tabular):
    """The majority of 2k − 1 tests, each on d observations of its own, with errors of at most `alpha`."""

    d: int
    alpha: float
    k: int

    def __post_init__(self) -> None:
        _check(self.d, self.alpha)
        if not isinstance(self.k, Integral) or self.k < 1:
            raise ArgumentError(f"k must be a positive whole number, not {self.k!r}.")

    @property
    def size(self) -> int:
        return (2 * self.k - 1) * self.d

    @property
    def error(self) -> float:
        """The exact probability of a wrong majority, where each test is wrong with probability `alpha`."""
        return float(betainc(self.k, self.k, self.alpha))

    @property
    def bound(self) -> float:
        """The paper's bound on `error`, k·(4α(1 − α))^k / (2(1 − α)): geometric in the end."""
        return self.k * math.exp(self.k * _log_ratio(self.alpha)) / (2 * (1 - self.alpha))

    def decide(self, test: Callable[[Any], Outcome], data: Sequence[Any]) -> Outcome:
        """Run `test` on each batch of d of the first `size` observations."""
        if len(data) < self.size:
            raise ArgumentError(f"The vote needs {self.size} observations, not {len(data)}.")
        votes = [test(data[start : start + self.d]) for start in range(0, self.size, self.d)]
        return "H1" if votes.count("H1") >= self.k else "H0"

    def _heading(self) -> str:
        return f"The majority of {2 * self.k - 1} tests on {self.d} observations each (Lemma 1)."

    def _rows(self) -> list[list[str]]:
        chances = (f"{chance:.6g}" for chance in (self.alpha, self.error, self.bound))
        return [["size", "one test's error", "error", "geometric bound"], [str(self.size), *chances]]


def _log_ratio(alpha: float) -> float:
    """log(4α(1 − α)), in full near α = 1/2 and near 0."""
    if alpha > 1 / 4:
        return math.log1p(-((1 - 2 * alpha) ** 2))
    return math.log(4 * max(alpha, 1e-300) * (1 - alpha))


@dataclass(frozen=True, repr=False)
class FixedSample(Tabular):
    """Lemma 2's procedure: a vote on N observations, whose error is at most A·B^N.

    N is the size of a vote that is nearest to log(c)/log(B), and `risk_bound` is the paper's A·L·B^N + c·N.
    `K` is its ratio to c·log(1/c), which is bounded as c goes to 0, and is the K of Theorem 2's proof.
    """

    N: int
    A: float
    B: float
    vote: MajorityVote
    risk_bound: float
    K: float

    def _heading(self) -> str:
        return "A fixed sample of N observations, whose error is at most A·B^N (Lemma 2)."

    def _rows(self) -> list[list[str]]:
        numbers = (f"{number:.6g}" for number in (self.A, self.B, self.risk_bound, self.K))
        return [["N", "A", "B", "risk bound", "K"], [str(self.N), *numbers]]


def fixed_sample(d: int, alpha: float, c: float, loss: float = 1) -> FixedSample:
    """The procedure for a cost c and losses up to `loss`, from a test on d observations of error `alpha`."""
    _check(d, alpha)
    if not 0 < c < 1 or not 0 < loss < math.inf:
        raise ArgumentError(f"c must lie strictly between 0 and 1, and loss be positive, not {c} and {loss}.")
    # By Bhattacharyya's bound a vote of 2k − 1 tests errs with probability (4α(1 − α))^k / 2 at most.
    ratio = _log_ratio(alpha)
    vote = MajorityVote(d, alpha, math.ceil(math.log(c) / ratio))
    risk = loss * math.exp(vote.k * ratio) / 2 + c * vote.size
    A, B = math.exp(ratio / 2) / 2, math.exp(ratio / (2 * d))
    return FixedSample(vote.size, A, B, vote, risk, risk / (-c * math.log(c)))
