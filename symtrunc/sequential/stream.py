"""The kernel's state along a stream of observations, in Python or in machine code."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import ConvergenceError, ObservationError, SymtruncError
from symtrunc.kernel.build import Kernel
from symtrunc.kernel.status import Status
from symtrunc.sequential.observations import Block
from symtrunc.sequential.precision import Precision
from symtrunc.sequential.stepper import State, Stepper
from symtrunc.sequential.switch import Switch
lazy from symtrunc.targets.native import streams

_NEVER_STOP = 0, 0, math.inf, math.inf


class Stream:
    """Takes blocks of observations. Machine code hands back to `stepper` whatever doubles cannot settle."""

    def __init__(self, kernel: Kernel, precision: Precision, wider: Callable[[], Stepper]) -> None:
        self.kernel, self.precision = kernel, precision
        self.stepper = Stepper(kernel, precision, wider)
        self.empty = self.stepper.empty

    def assess(self, state: State, thorough: bool = False) -> tuple[Status, tuple[Any, Any]]:
        """Return log_lr, and a status that says whether anything is wrong.

        A search may take a sample that is nearly degenerate for one that is. `thorough` then asks mpmath.
        """
        _, status, _, *pair = self.stepper.judge(state, _NEVER_STOP)
        doubtful = not self.kernel.derivation.proved_global and any(map(math.isnan, pair))
        if thorough and doubtful and status < Status.IMPOSSIBLE and self.stepper.retries:
            _, again, _, *better = self.stepper.judge_widely(state, _NEVER_STOP)
            status, pair = (status, pair) if again == Status.FAILED else (again, better)
        return Status(int(status)), (pair[0], pair[1])

    def fold(self, state: State, block: Block) -> State:
        """Return the state after a block of observations."""
        return self._follow(state, block, self._folding, np.empty((0, len(block))))

    def path(self, state: State, block: Block) -> tuple[State, NDArray[Any]]:
        """Return the state after a block, and a row for each log_lr after every observation."""
        path = np.empty((2, len(block)), dtype=block.dtype)
        return self._follow(state, block, self._tracing, path), path

    def run(
        self, state: State, block: Block, settings: Sequence[Any], wanted: int
    ) -> tuple[State, NDArray[Any]]:
        """Run tests back to back, until the block ends or `wanted` have stopped.

        `settings` are the two thresholds and the least and greatest n. The records returned have a column for
        each test, and the rows: observations used up, status, n, log_lr[0], log_lr[1]. The state is that of
        the unfinished test, or of the last one wanted.
        """
        records = np.empty((5, min(wanted, len(block))), dtype=block.dtype)
        used = finished = 0
        while used < len(block) and finished < wanted:
            # A lone test may stop at once, so its observations count only as they are used.
            certain = len(block) if wanted > 1 and not used else 1
            if not state.widened and self._stopping.is_due(len(block) - used, certain):
                rest = records[:, finished:]
                state, settled, more = self._run_compiled(
                    state, block[used:], settings, wanted - finished, rest
                )
                rest[0, :more] += used
                used, finished = used + settled, finished + more
                if used == len(block):
                    break
            state, used = self.stepper.step(state, block[used].tolist()), used + 1
            stop, *record = self.stepper.judge(state, settings)
            if stop:
                records[:, finished], finished = (used, *record), finished + 1
                state = state if finished == wanted else self.empty
        return state, records[:, :finished]

    def error(self, status: Status, position: int, observation: Sequence[Any]) -> SymtruncError:
        """Return the error that a status from IMPOSSIBLE on stands for."""
        family = self.kernel.derivation.problem.family
        value = ", ".join(
            f"{symbol} = {x}" for symbol, x in zip(family.observation, observation, strict=True)
        )
        if status is Status.FAILED:
            return self.failure(position)
        if status is Status.IMPOSSIBLE:
            complaint = "is impossible, with those before it, under every parameter in the prior's support."
            return ObservationError(position, value, f"{complaint} Check the data, or widen prior_support.")
        needs = [f"{symbol} whole" for symbol in family.observation if symbol in family.integers]
        needs += [str(family.sample_space)] if family.sample_space.free_symbols else []
        finite = dict.fromkeys(map(str, (*family.observation, *family.Y.values())))
        needs.append(f"{', '.join(finite)} finite")
        complaint = f"is outside the sample space, which has {' and '.join(needs)}."
        return ObservationError(position, value, complaint)

    def failure(self, n: int) -> ConvergenceError:
        return ConvergenceError(
            f"No value of log_lr was found for the first {n} observations. "
            "Try more digits, with lambdify(dps=30)."
        )

    def _run_compiled(
        self, state: State, block: Block, settings: Sequence[Any], wanted: int, records: NDArray[Any]
    ) -> tuple[State, int, int]:
        """Fill in records. Return the state, the observations that need no more work, and the tests ended."""
        values, fixed = np.array(state.values), (np.array(float(value)) for value in (*settings, wanted))
        finished = self._stopping.loop(len(block), [*block.T, values, *fixed, *records])
        ends, statuses, sizes = records[:3, :finished]
        unsettled = np.flatnonzero(np.isinf(sizes) | ((statuses == Status.FAILED) & self.stepper.retries))
        if not unsettled.size:
            return State(tuple(values.tolist()), ()), len(block), finished
        finished = int(unsettled[0])
        state, start = (self.empty, int(ends[finished - 1])) if finished else (state, 0)
        last = int(ends[finished]) - 1
        return self.fold(state, block[start:last]), last, finished

    def _follow(self, before: State, block: Block, switch: Switch, path: NDArray[Any]) -> State:
        state, accepted, compiled = before, 0, switch.is_due(len(block))
        while accepted < len(block):
            if compiled and not state.widened:
                values = np.array(state.values)
                accepted += switch.loop(
                    len(block) - accepted, [*block[accepted:].T, values, *path[:, accepted:]]
                )
                state = State(tuple(values.tolist()), ())
                if accepted == len(block):
                    break
            following = self.stepper.step(state, block[accepted].tolist())
            if math.isnan(following.values[0]):
                break
            if len(path):
                path[:, accepted] = self.assess(following)[1]
            state, accepted = following, accepted + 1
        if accepted and not self.stepper.is_possible(state):
            raise self._first_impossible(before, block)
        if accepted < len(block):
            raise self.error(Status.INVALID, state.n + 1, block[accepted].tolist())
        return state

    def _first_impossible(self, state: State, block: Block) -> SymtruncError:
        for row in block.tolist():
            state = self.stepper.step(state, row)
            if not self.stepper.is_possible(state):
                break
        return self.error(Status.IMPOSSIBLE, state.n, row)

    @cached_property
    def _folding(self) -> Switch:
        return Switch([self.kernel.step], self.precision, lambda: streams.path_loop(self.kernel, None))

    @cached_property
    def _tracing(self) -> Switch:
        kernel, report = self.kernel, self.kernel.state_log_lr
        return Switch([kernel.step, report], self.precision, lambda: streams.path_loop(kernel, report))

    @cached_property
    def _stopping(self) -> Switch:
        kernel, judging = self.kernel, self.stepper.judging
        return Switch(
            [kernel.step, kernel.decision],
            self.precision,
            lambda: streams.stopping_loop(kernel, judging(kernel.carries_on)),
        )
