"""Tests in progress."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import ArgumentError
from symtrunc.kernel.status import Status
from symtrunc.sequential.observations import Block

if TYPE_CHECKING:
    from symtrunc.sequential.rule import Rule, Sample

Decision = Literal["H0", "H1", "neither"] | None
DECISIONS: dict[Status, Decision] = {
    Status.CONTINUE: None,
    Status.H0: "H0",
    Status.H1: "H1",
    Status.NEITHER: "neither",
}


@dataclass(frozen=True)
class Result:
    """A test after `n` observations. `decision` is the hypothesis accepted, "neither", or None."""

    decision: Decision
    n: int
    log_lr: tuple[Any, Any]


class _Test:
    def __init__(self, rule: Rule, c: Any, min_n: int, max_n: int | None) -> None:
        for name, size in (("min_n", min_n), ("max_n", 1 if max_n is None else max_n)):
            if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 1:
                raise ArgumentError(f"{name} must be a whole number of at least 1, not {size!r}.")
        if max_n is not None and max_n < min_n:
            raise ArgumentError(f"max_n ({max_n}) must not be below min_n ({min_n}).")
        self.rule = rule
        self.thresholds = rule.precision.thresholds(c)
        self._settings = (*self.thresholds, int(min_n), math.inf if max_n is None else int(max_n))
        self._state = rule.stream.empty


class Monitor(_Test):
    """One test, fed as its data arrive. It can be pickled and carried on later."""

    stopped = False  # by a decision or at max_n
    decision: Decision = None
    _log_lr: tuple[Any, Any] | None = None

    @property
    def n(self) -> int:
        return self._state.n

    @property
    def log_lr(self) -> tuple[Any, Any]:
        if self._log_lr is None:
            self._log_lr = self.rule.stream.assess(self._state)[1]
        return self._log_lr

    @property
    def statistics(self) -> Sample:
        return self.rule.sample_of(self._state)

    @property
    def result(self) -> Result:
        return Result(self.decision, self.n, self.log_lr)

    def update(self, observation: Any) -> Decision:
        """Take in one observation, and return the decision."""
        return self.feed([observation])

    def feed(self, data: Iterable[Any]) -> Decision:
        """Take in observations up to the stop, and return the decision. A stopped test takes no more.

        An observation that raises an error is left out, and those before it are kept.
        """
        if not self.stopped:
            for block in self.rule.blocks(data, self.n, lazily=True):
                for stretch in self.rule.leaper.stretches(block, self.n):
                    self._take(stretch)
                    if self.stopped:
                        return self.decision
        return self.decision

    def _take(self, block: Block) -> None:
        stream, self._log_lr = self.rule.stream, None
        if reached := self.rule.leaper.over(self._state, block, self._settings):
            self._state = reached
            return
        state, records = stream.run(self._state, block, self._settings, 1)
        if records.size:
            used, code, _, first, second = records[:, 0].tolist()
            status, last = Status(int(code)), int(used) - 1
            if status not in DECISIONS:
                self._state = stream.fold(self._state, block[:last])
                raise stream.error(status, self.n + 1, block[last].tolist())
            self.stopped, self.decision, self._log_lr = True, DECISIONS[status], (first, second)
        self._state = state


@dataclass(frozen=True)
class Runs:
    """Finished tests, an entry for each. `end` counts the observations of the buffer used up by then.

    `status` holds `Status` codes: CONTINUE is a stop at max_n. `log_lr` has a row for each hypothesis.
    """

    status: NDArray[np.int8]
    n: NDArray[np.float64]
    log_lr: NDArray[np.float64]
    end: NDArray[np.int64]


class Series(_Test):
    """Tests back to back on one stream of observations. In float64 the work is done without the GIL."""

    def feed(self, block: Block, most: int | None = None) -> Runs:
        """Return the tests that stop within a float64 array with a row for each observation, `most` at most.

        The unfinished test carries on in the next call. Once `most` have stopped, the rest is dropped.
        """
        coordinates = len(self.rule.derivation.problem.family.observation)
        block = np.asarray(block, np.float64)
        if block.ndim != 2 or block.shape[1] != coordinates:
            raise ArgumentError(
                f"Expected an array of shape (observations, {coordinates}), not {block.shape}."
            )
        wanted = len(block) + 1 if most is None else most
        state, records = self.rule.stream.run(self._state, block, self._settings, wanted)
        self._state = self.rule.stream.empty if records.shape[1] == wanted > 0 else state
        return Runs(
            records[1].astype(np.int8), records[2].copy(), records[3:].copy(), records[0].astype(np.int64)
        )
