"""The loops around a vector function: over arrays, and along a stream of observations.

Each is `i64 entry(i64 count, ptr columns)`. `columns` lists NumPy arrays of float64, inputs first. An array
has one dimension, with any stride, or none, to repeat a number.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.nodes import Function
from symtrunc.targets.native import ir
from symtrunc.targets.native.ir import ALL, BITS, BOOL, LANES, REAL, Cell, Register, Writer
from symtrunc.targets.native.lanes import Program

# How NumPy's PyArrayObject goes on after the object header: data, nd, dimensions, strides. To ask Python for
# the addresses would cost as much as a thousand points.
_ARRAY_FIELDS = "{ptr, i32, ptr, ptr}"
_COUNT, _LANE = Register("i64", "%count"), ir.vector(BITS, range(LANES))


class _Column:
    def __init__(self, w: Writer, position: int) -> None:
        self.writer = w
        array = w.load("ptr", w.offset("ptr", Register("ptr", "%columns"), ir.index(position)))
        fields = w.offset("i8", array, ir.index(object.__basicsize__))

        def field(number: int, kind: str) -> Register:
            return w.load(kind, w.let("ptr", f"getelementptr {_ARRAY_FIELDS}, {fields}, i32 0, i32 {number}"))

        stride = w.holding(ir.index(0))
        with w.when(w.compare("ne", field(1, "i32"), 0)):
            stride.set(w.load("i64", field(3, "ptr")))
        self.base, self.stride = field(0, "ptr"), stride.get()

    def at(self, row: Register) -> Register:
        """Return the address of a row, or of each in a vector of rows."""
        w = self.writer
        return w.offset(
            "i8",
            self.base,
            w.binary("mul", row, w.broadcast(self.stride) if row.type == BITS else self.stride),
        )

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
                value.set(w.gather(self.at(rows.indices), rows.mask))
        return value.get()

    def write(self, row: Register, rows: _Rows, value: Register) -> None:
        w, address = self.writer, self.at(row)
        packed = w.binary("and", rows.full, w.compare("eq", self.stride, 8))
        with w.when(packed):
            w.store(value, address)
        with w.when(w.invert(packed)):
            w.scatter(value, self.at(rows.indices), rows.mask)


class _Rows:
    """The rows of one vector: all its lanes, except at the end of the arrays."""

    def __init__(self, w: Writer, row: Register) -> None:
        left = w.binary("sub", _COUNT, row)
        self.count = w.intrinsic("smin", left, LANES)
        self.full = w.compare("sge", left, LANES)
        self.indices = w.binary("add", w.broadcast(row), _LANE)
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


def array_loop(function: Function, first_try: Function | None = None) -> str:
    """Columns: the function's parameters, then its results.

    `first_try` is a cheaper function with the same results, or NaN. Its few failures are queued and redone a full
    vector at a time: in place, each would cost the time of all the lanes beside it.
    """
    entry = _Entry()
    w, inputs, outputs = (
        entry.writer,
        entry.columns(len(function.parameters)),
        entry.columns(len(function.results)),
    )
    position, queue = w.holding(ir.index(0)), _Queue(w)
    with w.loop() as after:
        row = position.get()
        w.leave_unless(w.compare("slt", row, _COUNT), after)
        rows = _Rows(w, row)
        results = entry.call(first_try or function, [column.read(row, rows) for column in inputs], rows.mask)
        for column, result in zip(outputs, results, strict=True):
            column.write(row, rows, result)
        position.set(w.binary("add", row, LANES))
        if first_try:
            failed = reduce(partial(w.binary, "or"), (w.compare("uno", result, result) for result in results))
            queue.push(row, w.binary("and", failed, rows.mask))
            with queue.drain(w.compare("sge", position.get(), _COUNT)) as (indices, mask):
                arguments = [w.gather(column.at(indices), mask) for column in inputs]
                for column, result in zip(outputs, entry.call(function, arguments, mask), strict=True):
                    w.scatter(result, column.at(indices), mask)
    return entry.source(_COUNT)


class _Queue:
    """Rows that wait to be redone."""

    def __init__(self, w: Writer) -> None:
        self.writer, self.rows, self.length = w, w.cell(f"[{2 * LANES} x i64]").address, w.cell("i64")

    def push(self, row: Register, lanes: Register) -> None:
        w = self.writer
        left = w.holding(w.cast("bitcast", lanes, f"i{LANES}"))
        with w.loop() as after:
            bits, length = left.get(), self.length.get()
            w.leave_unless(w.compare("ne", bits, 0), after)
            w.store(w.binary("add", row, _first_lane(w, bits)), w.offset("i64", self.rows, length))
            self.length.set(w.binary("add", length, 1))
            left.set(w.binary("and", bits, w.binary("sub", bits, 1)))

    @contextmanager
    def drain(self, last: Register) -> Iterator[tuple[Register, Register]]:
        """Repeat on (rows, mask) while there is a full vector, or any row at all if this is the `last` chance."""
        w = self.writer
        with w.loop() as after:
            length = self.length.get()
            w.leave_unless(w.compare("sge", length, w.select(last, ir.index(1), LANES)), after)
            kept = w.intrinsic("smax", w.binary("sub", length, LANES), 0)
            self.length.set(kept)
            yield w.load(BITS, w.offset("i64", self.rows, kept)), w.compare("slt", _LANE, w.broadcast(length))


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
