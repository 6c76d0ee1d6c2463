"""Many runs of a test at once, one to a lane, all at the same n."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from symtrunc.kernel.status import Status
from symtrunc.kernel.work import Work, is_opaque
from symtrunc.sequential.monitor import Series
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.lists import Lists
from symtrunc.simulation.screen import screen_of
from symtrunc.simulation.source import Column
from symtrunc.simulation.workers import leave_if_unwanted
from symtrunc.targets.native import ir, jit
from symtrunc.targets.native.columns import COUNT, Entry
from symtrunc.targets.native.ir import LANES

_TOGETHER = 2048  # runs, whose states then fit in the fastest cache
_BLOCK = 2**16
_WORK_IN_A_CALL = 2e7  # nanoseconds, for which Ctrl-C has to wait


@dataclass(frozen=True)
class Stopping:
    """When a run stops: the costs for rejecting H0 and H1, and the least and greatest n."""

    c: tuple[float, float]
    min_n: int
    max_n: int

    def series(self, rule: Rule) -> Series:
        return rule.series(self.c, min_n=self.min_n, max_n=self.max_n)


@lru_cache(maxsize=32)
def work_of(rule: Rule) -> float:
    """Return roughly the nanoseconds of an observation. It comes from the code, so it never varies."""
    decision = rule.kernel.decision
    return 1e6 if is_opaque(decision) else float(min(Work().of(decision), 10**6) ** 0.7 / 2)


def finish(rule: Rule, draw: Callable[[int], Sequence[Column]], stopping: Stopping, runs: int) -> Any:
    """Return a row with the `Status` of each of `runs` tests, and one with its n. All that begin finish.

    `draw(size)` gives a column for each coordinate. Its last LANES rows are padding.
    """
    series, records = stopping.series(rule), np.empty((2, runs + LANES))
    if is_opaque(rule.kernel.decision):  # only Python can run it
        done = fed = last_end = 0
        while done < runs:
            leave_if_unwanted()
            ended = series.feed(np.column_stack(draw(_TOGETHER)), runs - done)
            ends = np.append(last_end, fed + ended.end)
            records[:, done : done + len(ended.end)] = ended.status, np.diff(ends)
            done, fed, last_end = done + len(ended.end), fed + _TOGETHER, ends[-1]
        return records[:, :runs]
    settings = [np.array(float(value)) for value in (*series.thresholds, stopping.min_n, stopping.max_n)]
    states = np.empty((2 * len(rule.kernel.init.results) - 1, _TOGETHER + LANES))
    tables, counts, size = [*states, *records], np.array([0.0, runs, 0.0, 0.0]), 8 * runs
    loop, largest = _compiled(rule), min(_BLOCK, max(_TOGETHER, int(_WORK_IN_A_CALL / work_of(rule))))
    while counts[2] < runs:
        leave_if_unwanted()
        size = min(2 * size, largest)
        loop(size, [*draw(size + LANES), *tables, counts, *settings])
    return records[:, :runs]


@lru_cache(maxsize=32)
def _compiled(rule: Rule) -> jit.Loop:
    """Give every live run one more observation, again and again, while the block has enough for them all.

    Columns: the observation; the states of the live runs, less n; room for as many states; the status and n
    of finished runs; how many runs are live, not begun and finished, and the live ones' n; the thresholds,
    min_n and max_n.
    """
    kernel, entry = rule.kernel, Entry()
    w, size = entry.writer, len(kernel.init.results)
    widths = len(kernel.step.parameters) - size, size - 1, size, 2
    block, live, doubtful, finished = (Lists(entry, width) for width in widths)
    saved, waiting, age = entry.column(), w.cell("i64"), w.cell("i64")
    *thresholds, least, most = (entry.column().scalar() for _ in range(4))
    counts = {
        saved.at(ir.index(k)): cell for k, cell in enumerate((live.length, waiting, finished.length, age))
    }
    for address, cell in counts.items():
        cell.set(w.cast("fptosi", w.load("double", address), "i64"))
    with w.loop() as after:
        with w.when(w.compare("eq", live.length.get(), 0)):
            live.length.set(w.intrinsic("smin", waiting.get(), _TOGETHER))
            waiting.set(w.binary("sub", waiting.get(), live.length.get()))
            age.set(ir.index(0))
            with live.emptied() as (_, lanes):
                live.append(entry.call(kernel.init, [])[1:], lanes)
        start = block.length.get()
        block.length.set(w.binary("add", start, live.length.get()))
        w.leave_unless(w.compare("sgt", block.length.get(), start), after)
        w.leave_unless(w.compare("sle", block.length.get(), COUNT), after)
        age.set(w.binary("add", age.get(), 1))
        n = w.broadcast(w.cast("sitofp", age.get(), "double"))
        goes_on, limits = kernel.carries_on, thresholds
        if screen := screen_of(kernel):
            goes_on, (_, *limits) = screen.goes_on, entry.call(screen.limits, [n, *thresholds])
        # The few runs that may stop are gathered, so that the full decision is worked out on full vectors.
        with live.emptied() as (row, lanes):
            before = [w.binary("fsub", n, 1.0), *live.read(row)]
            state = entry.call(kernel.step, [*before, *block.read(w.binary("add", start, row))], lanes)
            if goes_on:
                (clear,) = entry.call(goes_on, [*state, *limits], lanes)
                clear = w.binary("and", clear, w.binary("and", lanes, w.compare("olt", state[0], most)))
                live.append(state[1:], clear)
                lanes = w.binary("xor", lanes, clear)
            doubtful.append(state, lanes)
        with doubtful.emptied() as (row, lanes):
            state = doubtful.read(row)
            if screen:
                first, second = entry.call(screen.accepts, [*state, *limits], lanes)
                is_due = w.binary("and", w.compare("oeq", state[0], n), w.compare("oge", n, least))
                sure = w.binary("and", w.binary("and", lanes, is_due), w.binary("or", first, second))
                finished.append([w.select(first, float(Status.H0), float(Status.H1)), n], sure)
                lanes = w.binary("xor", lanes, sure)
            with w.when(w.any(lanes)):
                judging = rule.stream.stepper.judging(None)
                stop, status, *_ = entry.call(judging, [*state, *thresholds, least, most], lanes)
                status = w.select(w.compare("oeq", state[0], np.inf), float(Status.FAILED), status)
                live.append(state[1:], w.binary("and", lanes, w.invert(stop)))
                finished.append([status, n], w.binary("and", lanes, stop))
    for address, cell in counts.items():
        w.store(w.cast("sitofp", cell.get(), "double"), address)
    return jit.compiled(entry.source(ir.index(0)))
