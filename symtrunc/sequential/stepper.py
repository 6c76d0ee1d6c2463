"""The kernel's state in Python, one observation at a time.

Statistics such as exp(-x) or x⁴ leave the range of doubles long before the data do. The state is then widened
to mpmath, whose exponents have no bound, for as long as it needs them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import mpmath

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import Pack, routine
from symtrunc.kernel.status import Status
from symtrunc.kernel.work import is_opaque
from symtrunc.sequential.precision import Precision, is_beyond

_CONTINUE, _IMPOSSIBLE = int(Status.CONTINUE), int(Status.IMPOSSIBLE)
_NORMAL_DOUBLES = 2.0**1022


@routine
def judge(
    state: Pack,
    thresholds: Pack,
    least: float,
    most: float,
    *trailing: float,
    decide: Callable[..., Any],
    carries_on: Callable[..., bool] | None,
) -> tuple[bool, float, float, float, float]:
    """Whether to stop, then the status, n and log_lr. With `carries_on`, log_lr is given only at a stop."""
    if carries_on is not None and carries_on(*state, *thresholds) and state[0] < most:
        return False, float(_CONTINUE), state[0], 0.0, 0.0
    status, log_lr0, log_lr1 = decide(*state, *thresholds, *trailing)
    if status < _IMPOSSIBLE and state[0] < least:
        status = _CONTINUE
    return status != _CONTINUE or state[0] >= most, float(status), state[0], log_lr0, log_lr1


@dataclass(frozen=True)
class State:
    """The kernel's state, and the arguments that follow it. A `widened` one is that of the mpmath kernel."""

    values: tuple[Any, ...]
    trailing: tuple[Any, ...]
    widened: bool = False

    @property
    def n(self) -> int:
        return int(self.values[0])


class Stepper:
    """`wider` gives the stepper of the same test in mpmath."""

    def __init__(self, kernel: Kernel, precision: Precision, wider: Callable[[], Stepper]) -> None:
        self.kernel, self.precision, self._make_wider = kernel, precision, wider
        self.empty = State(_several(precision.load(kernel.init)()), precision.trailing([]))
        self._step = precision.load(kernel.step)

    @cached_property
    def retries(self) -> bool:
        """Whether mpmath takes over where doubles fail, by overflow or because rounding stops a solver."""
        return not self.precision.exact and not is_opaque(self.kernel.decision)

    def step(self, state: State, row: Sequence[Any]) -> State:
        """Return the next state. Its n is NaN if the observation is outside the sample space."""
        if not state.widened:
            trailing = max(state.trailing, self.precision.trailing(row))
            values = _several(self._step(*state.values, *row, *trailing))
            if values[0] != math.inf:
                return State(values, trailing)
        return self._narrowed(self._wider.step(self._for_wider(state), row))

    def judge(self, state: State, settings: Sequence[Any]) -> tuple[Any, ...]:
        """Return the results of the routine `judge`."""
        if not state.widened:
            verdict: tuple[Any, ...] = self._judge(*state.values, *settings, *state.trailing)
            if verdict[1] != Status.FAILED or not self.retries:
                return verdict
        return self.judge_widely(state, settings)

    def judge_widely(self, state: State, settings: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(map(float, self._wider.judge(self._for_wider(state), settings)))

    def statistics(self, state: State) -> tuple[Any, ...]:
        """Return (n, *s, *m). One that no double can hold is an mpf."""
        if not state.widened:
            return _several(self._statistics(*state.values, *state.trailing))
        values = self._wider.statistics(self._for_wider(state))
        return tuple(x if is_beyond(x, _NORMAL_DOUBLES) else float(x) for x in values)

    def is_possible(self, state: State) -> bool:
        if state.widened:
            return self._wider.is_possible(self._for_wider(state))
        return bool(self._possible(*state.values, *state.trailing))

    def judging(self, carries_on: Function | None) -> Function:
        sizes = {"state": len(self.empty.values), "thresholds": 2, "trailing": len(self.empty.trailing)}
        return judge.function(**sizes, decide=self.kernel.decision, carries_on=carries_on)

    def _for_wider(self, state: State) -> State:
        if state.widened:
            return replace(state, widened=False)
        parts = iter(state.values)
        values = [
            mpmath.fadd(next(parts), 0 if slot.low is None else next(parts), exact=True)
            for slot in self.kernel.layout.slots
        ]
        return State(tuple(values), self._wider.precision.trailing(state.values))

    def _narrowed(self, state: State) -> State:
        values, layout = [], self.kernel.layout
        for slot, value in zip(layout.slots, state.values, strict=True):
            high = float(value)
            low = float(mpmath.fsub(value, high, exact=True))
            beyond = is_beyond(value, layout.limit_of(slot, self.kernel.limit))
            if beyond or math.isnan(low) or (low and slot.low is None):
                return replace(state, widened=True)
            values += [high, low][: len(slot.symbols)]
        return State(tuple(values), ())

    @cached_property
    def _wider(self) -> Stepper:
        return self._make_wider()

    @cached_property
    def _judge(self) -> Callable[..., Any]:
        return self.precision.load(self.judging(None))

    @cached_property
    def _possible(self) -> Callable[..., Any]:
        return self.precision.load(self.kernel.possible)

    @cached_property
    def _statistics(self) -> Callable[..., Any]:
        return self.precision.load(self.kernel.statistics)


def _several(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)
