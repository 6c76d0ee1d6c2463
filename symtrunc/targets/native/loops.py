"""The loops around a vector function: over arrays, and along a stream of observations.

Each is `i64 entry(i64 count, ptr columns)`. `columns` lists an address and a stride in bytes for every array,
inputs first. A stride of 0 repeats one number.
"""

from __future__ import annotations

from collections.abc import Sequence

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.nodes import Function
from symtrunc.targets.native import ir
from symtrunc.targets.native.ir import ALL, BITS, BOOL, LANES, REAL, Cell, Register, Writer
from symtrunc.targets.native.lanes import Program

_COUNT, _LANE = Register("i64", "%count"), ir.vector(BITS, range(LANES))


class _Column:
    def __init__(self, w: Writer, position: int) -> None:
        self.writer = w
        entry = w.offset("i64", Register("ptr", "%columns"), ir.index(2 * position))
        self.base = w.load("ptr", entry)
        self.stride = w.load("i64", w.offset("i64", entry, ir.index(1)))

    def at(self, row: Register) -> Register:
        return self.writer.offset("i8", self.base, self.writer.binary("mul", row, self.stride))

    def scalar(self, row: int = 0) -> Register:
        return self.writer.broadcast(self.writer.load("double", self.at(ir.index(row))))

    def read(self, row: Register, rows: _Rows) -> Register:
        w, address, value = self.writer, self.at(row), self.writer.cell(REAL)
        packed = w.binary("and", rows.full, w.compare("eq", self.stride, 8))
        with w.when(packed):
            value.set(w.load(REAL, address))
        with w.when(w.invert(packed)):
            value.set(w.broadcast(w.load("double", address)))
            with w.when(w.compare("ne", self.stride, 0)):
                value.set(w.gather(self._spread(address), rows.mask))
        return value.get()

    def write(self, row: Register, rows: _Rows, value: Register) -> None:
        w, address = self.writer, self.at(row)
        packed = w.binary("and", rows.full, w.compare("eq", self.stride, 8))
        with w.when(packed):
            w.store(value, address)
        with w.when(w.invert(packed)):
            w.scatter(value, self._spread(address), rows.mask)

    def _spread(self, address: Register) -> Register:
        w = self.writer
        return w.offset("i8", address, w.binary("mul", _LANE, w.broadcast(self.stride)))


class _Rows:
    """The rows of one vector: all its lanes, except at the end of the arrays."""

    def __init__(self, w: Writer, row: Register) -> None:
        left = w.binary("sub", _COUNT, row)
        self.count = w.intrinsic("smin", left, LANES)
        self.full = w.compare("sge", left, LANES)
        self.mask = w.compare("slt", _LANE, w.broadcast(left))


class _Entry:
    def __init__(self) -> None:
        self.program = Program()
        self.writer = Writer(self.program)
        self._taken = 0

    def columns(self, count: int) -> list[_Column]:
        self._taken += count
        return [_Column(self.writer, position) for position in range(self._taken - count, self._taken)]

    def call(
        self, function: Function, arguments: Sequence[Register], active: Register = ALL
    ) -> list[Register]:
        return self.program.call(self.writer, function, arguments, active)

    def source(self, result: Register) -> str:
        self.writer.do(f"ret {result}")
        self.writer.define("entry", "i64 @entry(i64 %count, ptr %columns)")
        return self.program.source()


def array_loop(function: Function) -> str:
    """Columns: the function's parameters, then its results."""
    entry = _Entry()
    w, inputs, outputs = (
        entry.writer,
        entry.columns(len(function.parameters)),
        entry.columns(len(function.results)),
    )
    position = w.holding(ir.index(0))
    with w.loop() as after:
        row = position.get()
        w.leave_unless(w.compare("slt", row, _COUNT), after)
        rows = _Rows(w, row)
        results = entry.call(function, [column.read(row, rows) for column in inputs], rows.mask)
        for column, result in zip(outputs, results, strict=True):
            column.write(row, rows, result)
        position.set(w.binary("add", row, LANES))
    return entry.source(_COUNT)


class _Stream:
    """Turns a vector of observations into the state after each. Columns: the observation, then the state."""

    def __init__(self, entry: _Entry, kernel: Kernel) -> None:
        self.entry, self.kernel, size = entry, kernel, len(kernel.init.results)
        self.observations = entry.columns(len(kernel.single.parameters) - size)
        (self.saved,) = entry.columns(1)
        self.state: list[Cell] = [entry.writer.holding(self.saved.scalar(k)) for k in range(size)]

    def advance(self, row: Register, rows: _Rows) -> list[Register]:
        entry, kernel, w = self.entry, self.kernel, self.entry.writer
        observations = [column.read(row, rows) for column in self.observations]
        before = [cell.get() for cell in self.state]
        centred = [w.holding(value) for value in before]
        with w.when(w.any(w.compare("oeq", before[0], 0.0))):
            first = [w.shuffle(value, [0] * LANES) for value in observations]
            for cell, value in zip(centred, entry.call(kernel.single, [*before, *first]), strict=True):
                cell.set(value)
        states = entry.call(kernel.single, [*(cell.get() for cell in centred), *observations], rows.mask)
        # Prefix sums in log2(LANES) steps: each lane takes in the state of the lanes up to `reach` before it.
        for reach in (2**step for step in range(LANES.bit_length() - 1)):
            earlier = [w.shuffle(value, [max(lane - reach, 0) for lane in range(LANES)]) for value in states]
            reached = ir.vector(BOOL, [lane >= reach for lane in range(LANES)])
            merged = entry.call(kernel.merge, [*earlier, *states])
            states = [w.select(reached, new, old) for new, old in zip(merged, states, strict=True)]
        return entry.call(kernel.merge, [*before, *states])

    def keep(self, states: Sequence[Register], rows: _Rows) -> None:
        """Carry on from the last row."""
        w = self.entry.writer
        for cell, value in zip(self.state, states, strict=True):
            cell.set(w.shuffle(value, [LANES - 1] * LANES))
        with w.when(w.invert(rows.full)):
            self.keep_lane(states, w.binary("sub", rows.count, 1))

    def keep_lane(self, states: Sequence[Register], lane: Register) -> None:
        w = self.entry.writer
        for cell, value in zip(self.state, states, strict=True):
            cell.set(w.broadcast(w.extract(value, lane)))

    def save(self) -> None:
        w = self.entry.writer
        for k, cell in enumerate(self.state):
            w.store(w.extract(cell.get(), ir.index(0)), self.saved.at(ir.index(k)))


def path_loop(kernel: Kernel, report: Function | None) -> str:
    """Columns: the observation, the state, then the results of `report(*state)` after each observation.

    Returns how many observations come before the first one that is refused.
    """
    entry = _Entry()
    w, stream = entry.writer, _Stream(entry, kernel)
    outputs = entry.columns(len(report.results) if report else 0)
    position = w.holding(ir.index(0))
    with w.loop() as after:
        row = position.get()
        w.leave_unless(w.compare("slt", row, _COUNT), after)
        rows = _Rows(w, row)
        states = stream.advance(row, rows)
        for column, result in zip(
            outputs, entry.call(report, states, rows.mask) if report else [], strict=True
        ):
            column.write(row, rows, result)
        stream.keep(states, rows)
        refused = w.binary("and", rows.mask, w.compare("uno", states[0], states[0]))
        position.set(w.binary("add", row, w.intrinsic("smin", _first_lane(w, refused), rows.count)))
        w.leave_unless(w.invert(w.any(refused)), after)
    stream.save()
    return entry.source(position.get())


def stopping_loop(kernel: Kernel, judge: Function) -> str:
    """Run tests back to back, each until the first result of `judge(*state, *settings)` is true.

    Columns: the observation, the state, each setting, the most tests to finish, then, with a row for each test,
    the observations used up by its end and the judge's other results. Returns the tests finished. The state
    left is that of the unfinished test, or of the last one if no more were wanted.
    """
    entry = _Entry()
    w, stream = entry.writer, _Stream(entry, kernel)
    settings = [column.scalar() for column in entry.columns(len(judge.parameters) - len(stream.state))]
    wanted = w.cast("fptosi", w.extract(entry.columns(1)[0].scalar(), ir.index(0)), "i64")
    ends, *records = entry.columns(len(judge.results))
    position, finished = w.holding(ir.index(0)), w.holding(ir.index(0))
    with w.loop() as after:
        row = position.get()
        w.leave_unless(
            w.binary("and", w.compare("slt", row, _COUNT), w.compare("slt", finished.get(), wanted)), after
        )
        rows = _Rows(w, row)
        states = stream.advance(row, rows)
        stop, *results = entry.call(judge, [*states, *settings], rows.mask)
        stream.keep(states, rows)
        position.set(w.binary("add", row, LANES))
        stop = w.binary("and", stop, rows.mask)
        with w.when(w.any(stop)):
            lane, test = _first_lane(w, stop), finished.get()
            position.set(w.binary("add", row, w.binary("add", lane, 1)))
            w.store(w.cast("sitofp", position.get(), "double"), ends.at(test))
            for column, result in zip(records, results, strict=True):
                w.store(w.extract(result, lane), column.at(test))
            finished.set(w.binary("add", test, 1))
            for cell, value in zip(stream.state, entry.call(kernel.init, []), strict=True):
                cell.set(value)
            with w.when(w.compare("eq", finished.get(), wanted)):
                stream.keep_lane(states, lane)
    stream.save()
    return entry.source(finished.get())


def _first_lane(w: Writer, mask: Register) -> Register:
    """Return the first lane that is set, or LANES."""
    bits = w.cast("bitcast", mask, f"i{LANES}")
    return w.cast("zext", w.external(bits.type, f"llvm.cttz.{bits.type}", bits, Register("i1", "0")), "i64")
