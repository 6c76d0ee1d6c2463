"""The loops that run a vector function along a stream of observations."""

from collections.abc import Sequence

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.nodes import Function
from symtrunc.targets.native import ir
from symtrunc.targets.native.columns import COUNT, Entry, Rows
from symtrunc.targets.native.ir import LANES, Register


class _Stream:
    """Turns a vector of observations into the state after each. Columns: the observation, then the state."""

    def __init__(self, entry: Entry, kernel: Kernel) -> None:
        self.entry, self.kernel, size = entry, kernel, len(kernel.init.results)
        self.observations = entry.columns(len(kernel.single.parameters) - size)
        self.saved = entry.column()
        self.state = [entry.writer.holding(self.saved.scalar(k)) for k in range(size)]

    def advance(self, rows: Rows) -> list[Register]:
        """Return the states, and carry on from the last."""
        entry, kernel, w = self.entry, self.kernel, self.entry.writer
        observations = self.observations.read(rows)
        before = [cell.get() for cell in self.state]
        centred = [w.holding(value) for value in before]
        if any(slot.kind == "first" for slot in kernel.layout.slots):
            with w.when(w.seldom(w.any(w.compare("oeq", before[0], 0.0)))):
                first = [w.shuffle(value, [0] * LANES) for value in observations]
                for cell, value in zip(centred, entry.call(kernel.single, [*before, *first]), strict=True):
                    cell.set(value)
        states = entry.call(kernel.single, [*(cell.get() for cell in centred), *observations], rows.mask)
        # Prefix sums in log2(LANES) steps: each lane takes in the state of the lane `reach` before it.
        empty = entry.call(kernel.init, [])
        for reach in (2**step for step in range(LANES.bit_length() - 1)):
            lanes = range(LANES - reach, 2 * LANES - reach)
            earlier = [w.shuffle(nothing, lanes, value) for nothing, value in zip(empty, states, strict=True)]
            states = entry.call(kernel.loose_merge, [*earlier, *states])
        states = entry.call(kernel.merge, [*before, *states])
        for cell, value in zip(self.state, states, strict=True):
            cell.set(w.shuffle(value, [LANES - 1] * LANES))
        with w.when(w.seldom(w.invert(rows.full))):
            self.keep(states, w.binary("sub", rows.count, 1))
        return states

    def keep(self, states: Sequence[Register], lane: Register) -> None:
        w = self.entry.writer
        for cell, value in zip(self.state, states, strict=True):
            cell.set(w.broadcast(w.extract(value, lane)))

    def save(self) -> None:
        w = self.entry.writer
        for k, cell in enumerate(self.state):
            w.store(w.extract(cell.get(), ir.index(0)), self.saved.at(ir.index(k)))


def path_loop(kernel: Kernel, report: Function | None) -> str:
    """Columns: the observation, the state, then the results of `report(*state)` after each observation.

    Returns how many observations come before the first that leaves n infinite or NaN, and the state by then.
    """
    entry = Entry()
    w, stream = entry.writer, _Stream(entry, kernel)
    outputs, accepted = entry.columns(len(report.results) if report else 0), w.holding(COUNT)
    with entry.each_vector() as (rows, after):
        before = [cell.get() for cell in stream.state]
        states = stream.advance(rows)
        outputs.write(rows, entry.call(report, states, rows.mask) if report else [])
        refused = w.binary("and", rows.mask, w.compare("ueq", states[0], float("inf")))
        with w.when(w.seldom(w.any(refused))):
            lane = w.lowest(w.bits(refused))
            accepted.set(w.binary("add", rows.first, lane))
            stream.keep(before, ir.index(0))
            with w.when(w.compare("ne", lane, 0)):
                stream.keep(states, w.binary("sub", lane, 1))
        w.leave_unless(w.invert(w.any(refused)), after)
    stream.save()
    return entry.source(accepted.get())


def stopping_loop(kernel: Kernel, judge: Function) -> str:
    """Run tests back to back, each until the first result of `judge(*state, *settings)` is true.

    Columns: the observation, the state, each setting, the most tests to finish, then, with a row for each
    test, the observations used up by its end and the judge's other results. Returns the tests finished. The
    state left is that of the unfinished test, or of the last one if no more were wanted.
    """
    entry = Entry()
    w, stream = entry.writer, _Stream(entry, kernel)
    settings = [entry.column().scalar() for _ in judge.parameters[len(stream.state) :]]
    wanted = w.cast("fptosi", w.extract(entry.column().scalar(), ir.index(0)), "i64")
    ends, *records = (entry.column() for _ in judge.results)
    finished = w.holding(ir.index(0))
    with entry.each_vector() as (rows, after):
        states = stream.advance(rows)
        stop, *results = entry.call(judge, [*states, *settings], rows.mask)
        stop = w.binary("and", stop, rows.mask)
        with w.when(w.any(stop)):
            lane, test = w.lowest(w.bits(stop)), finished.get()
            entry.position.set(w.binary("add", rows.first, w.binary("add", lane, 1)))
            w.store(w.cast("sitofp", entry.position.get(), "double"), ends.at(test))
            for column, result in zip(records, results, strict=True):
                w.store(w.extract(result, lane), column.at(test))
            finished.set(w.binary("add", test, 1))
            stream.keep(states, lane)
            w.leave_unless(w.compare("slt", finished.get(), wanted), after)
            stream.keep(entry.call(kernel.init, []), ir.index(0))
    stream.save()
    return entry.source(finished.get())
