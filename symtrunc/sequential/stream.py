"""The kernel's state along a stream of observations, in Python or in machine code."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import ConvergenceError, ObservationError, SymtruncError
from symtrunc.kernel.build import Kernel
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import Pack, routine
from symtrunc.kernel.status import Status
from symtrunc.sequential.observations import Block
from symtrunc.sequential.precision import Precision
from symtrunc.sequential.switch import Switch

_CONTINUE, _IMPOSSIBLE = int(Status.CONTINUE), int(Status.IMPOSSIBLE)


@routine
def judge(
    state: Pack, thresholds: Pack, least: float, most: float, *trailing: float, decide: Callable[..., Any]
) -> tuple[bool, float, float, float, float]:
    """Whether to stop, then the status, n and log_lr."""
    status, log_lr0, log_lr1 = decide(*state, *thresholds, *trailing)
    if status < _IMPOSSIBLE and state[0] < least:
        status = _CONTINUE
    return status != _CONTINUE or state[0] >= most, float(status), state[0], log_lr0, log_lr1


@dataclass(frozen=True)
class State:
    """The kernel's state, and the arguments that follow it."""

    values: tuple[Any, ...]
    trailing: tuple[Any, ...]

    @property
    def n(self) -> int:
        return int(self.values[0])


class Stream:
    def __init__(self, kernel: Kernel, precision: Precision) -> None:
        self.kernel, self.precision = kernel, precision
        self.empty = State(_several(precision.load(kernel.init)()), precision.trailing([]))
        self._update = precision.load(kernel.update)

    def statistics(self, state: State) -> tuple[Any, ...]:
        return _several(self._statistics(*state.values, *state.trailing))

    def assess(self, state: State) -> tuple[Status, tuple[Any, Any]]:
        """Return log_lr, and a status that says whether anything is wrong."""
        _, status, _, first, second = self._judge(*state.values, 0, 0, math.inf, math.inf, *state.trailing)
        return Status(int(status)), (first, second)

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

        `settings` are the two thresholds and the least and greatest n. The records returned have a column for each
        test, and the rows: observations used up, status, n, log_lr[0], log_lr[1]. The state is that of the
        unfinished test, or of the last one wanted.
        """
        records = np.empty((5, min(wanted, len(block))), dtype=block.dtype)
        used = finished = 0
        while used < len(block) and finished < wanted:
            # A lone test may stop at once, so its observations count only as they are used.
            if self._stopping.is_due(len(block) if wanted > 1 and not used else 1):
                values = np.array(state.values)
                fixed = [np.array(float(setting)) for setting in (*settings, wanted - finished)]
                columns = [*block[used:].T, values, *fixed, *records[:, finished:]]
                more = self._stopping.loop(len(block) - used, columns)
                records[0, finished : finished + more] += used
                return State(tuple(values.tolist()), ()), records[:, : finished + more]
            state, used = self._step(state, block[used].tolist()), used + 1
            stop, *record = self._judge(*state.values, *settings, *state.trailing)
            if stop:
                records[:, finished], finished = (used, *record), finished + 1
                state = state if finished == wanted else self.empty
        return state, records[:, :finished]

    def error(self, status: Status, position: int, observation: Sequence[Any]) -> SymtruncError:
        """Return the error that a status from IMPOSSIBLE on stands for."""
        problem = self.kernel.derivation.problem
        family = problem.family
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
        return ObservationError(
            position, value, f"is outside the sample space, which has {' and '.join(needs)}."
        )

    def failure(self, n: int) -> ConvergenceError:
        return ConvergenceError(
            f"No value of log_lr was found for the first {n} observations. Try more digits, with lambdify(dps=30)."
        )

    def _step(self, state: State, row: list[Any]) -> State:
        trailing = max(state.trailing, self.precision.trailing(row))
        return State(_several(self._update(*state.values, *row, *trailing)), trailing)

    def _follow(self, state: State, block: Block, switch: Switch, path: NDArray[Any]) -> State:
        before, accepted = state, 0
        if switch.is_due(len(block)):
            values = np.array(state.values)
            accepted = switch.loop(len(block), [*block.T, values, *path])
            state = State(tuple(values.tolist()), ())
        else:
            for row in block.tolist():
                state = self._step(state, row)
                if math.isnan(state.values[0]):
                    break
                if len(path):
                    path[:, accepted] = self._log_lr(*state.values, *state.trailing)
                accepted += 1
        if accepted < len(block):
            self.fold(before, block[:accepted])  # an earlier observation may be the first at fault
            raise self.error(Status.INVALID, before.n + accepted + 1, block[accepted].tolist())
        if accepted and not self._is_possible(state):
            raise self._first_impossible(before, block)
        return state

    def _is_possible(self, state: State) -> bool:
        return bool(self._possible(*state.values, *state.trailing))

    def _first_impossible(self, state: State, block: Block) -> SymtruncError:
        for row in block.tolist():
            state = self._step(state, row)
            if not self._is_possible(state):
                break
        return self.error(Status.IMPOSSIBLE, state.n, row)

    @cached_property
    def _possible(self) -> Callable[..., Any]:
        return self.precision.load(self.kernel.possible)

    @cached_property
    def _judging(self) -> Function:
        sizes = {"state": len(self.empty.values), "thresholds": 2, "trailing": len(self.empty.trailing)}
        return judge.function(**sizes, decide=self.kernel.decision)

    @cached_property
    def _judge(self) -> Callable[..., Any]:
        return self.precision.load(self._judging)

    @cached_property
    def _log_lr(self) -> Callable[..., Any]:
        return self.precision.load(self.kernel.state_log_lr)

    @cached_property
    def _statistics(self) -> Callable[..., Any]:
        return self.precision.load(self.kernel.statistics)

    @cached_property
    def _folding(self) -> Switch:
        return Switch([self.kernel.update], self.precision, lambda loops: loops.path_loop(self.kernel, None))

    @cached_property
    def _tracing(self) -> Switch:
        report = self.kernel.state_log_lr
        return Switch(
            [self.kernel.update, report], self.precision, lambda loops: loops.path_loop(self.kernel, report)
        )

    @cached_property
    def _stopping(self) -> Switch:
        functions = [self.kernel.update, self._judging]
        return Switch(
            functions, self.precision, lambda loops: loops.stopping_loop(self.kernel, self._judging)
        )


def _several(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)
