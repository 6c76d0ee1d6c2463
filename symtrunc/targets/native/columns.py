"""The frame of a compiled loop, and how it reads and writes NumPy arrays.

A loop is `i64 entry(i64 count, ptr columns)`. `columns` lists arrays of float64, inputs first. An array has
one dimension, with any stride, or none, to repeat a number.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from symtrunc.kernel.nodes import Function
from symtrunc.targets.native import ir
from symtrunc.targets.native.ir import ALL, BITS, LANES, REAL, Register, Writer
from symtrunc.targets.native.lanes import Program

# How NumPy's PyArrayObject goes on after the object header: data, nd, dimensions, strides. To ask Python for
# the addresses would cost as much as a thousand points.
_ARRAY_FIELDS = "{ptr, i32, ptr, ptr}"
COUNT, LANE = Register("i64", "%count"), ir.vector(BITS, range(LANES))

type RowOfLane = Callable[[Register], Register]


class Column:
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

    def at(self, row: Register, base: Register | None = None) -> Register:
        """Return the address of a row."""
        return self.writer.offset("i8", base or self.base, self.writer.binary("mul", row, self.stride))

    def scalar(self, row: int = 0) -> Register:
        return self.writer.broadcast(self.writer.load("double", self.at(ir.index(row))))


class Rows:
    """The rows of one round. At the end of the arrays, the lanes outside `mask` read the last row again."""

    def __init__(self, w: Writer, first: Register, size: int = LANES) -> None:
        self.writer, self.first, left = w, first, w.binary("sub", COUNT, first)
        self.count = w.intrinsic("smin", left, size)
        self.full = w.compare("sge", left, size)
        self.mask = w.compare("slt", LANE, w.broadcast(left))

    def of_lane(self, lane: Register) -> Register:
        w = self.writer
        return w.intrinsic("smin", w.binary("add", self.first, lane), w.binary("sub", COUNT, 1))


class Columns:
    """Columns that are read or written together, so that one branch finds the usual layout.

    Any other goes through `size` spare places for each column, a row at a time.
    """

    def __init__(self, w: Writer, columns: Sequence[Column], size: int) -> None:
        self.writer, self.columns, self.size = w, columns, size
        self._spares = [w.room(size) for _ in columns]
        self._packed, self._bases = Register("i1", "1"), []
        for column, spare in zip(columns, self._spares, strict=True):
            repeats = w.compare("eq", column.stride, 0)  # its spare is then read at every row
            for start in range(0, size, LANES):
                w.store(column.scalar(), w.offset("double", spare, ir.index(start)))
            self._bases.append(w.select(repeats, spare, column.base))
            packed = w.binary("or", repeats, w.compare("eq", column.stride, 8))
            self._packed = w.binary("and", self._packed, packed)

    def read(self, rows: Rows) -> list[Register]:
        return [self.writer.load(REAL, address) for address in self.sources(rows)]

    def write(self, rows: Rows, values: Sequence[Register]) -> None:
        with self.targets(rows) as addresses:
            for value, address in zip(values, addresses, strict=True):
                self.writer.store(value, address)

    def sources(self, rows: Rows) -> list[Register]:
        """Return where each column's rows lie side by side."""
        with self.writer.when(self._unusual(rows)):
            self._fetch(rows.of_lane)
        return self._addresses(rows)

    @contextmanager
    def targets(self, rows: Rows) -> Iterator[list[Register]]:
        """Yield where to put each column's rows side by side."""
        yield self._addresses(rows)
        with self.writer.when(self._unusual(rows)):
            self._deliver(rows.of_lane, rows.count)

    def gather(self, row_of: RowOfLane) -> list[Register]:
        self._fetch(row_of)
        return [self.writer.load(REAL, spare) for spare in self._spares]

    def scatter(self, row_of: RowOfLane, lanes: Register, values: Sequence[Register]) -> None:
        """Write this many lanes, from the first."""
        for value, spare in zip(values, self._spares, strict=True):
            self.writer.store(value, spare)
        self._deliver(row_of, lanes)

    def _fetch(self, row_of: RowOfLane) -> None:
        w = self.writer
        with w.counting(ir.index(self.size)) as lane:
            for column, spare in zip(self.columns, self._spares, strict=True):
                w.store(w.load("double", column.at(row_of(lane))), w.offset("double", spare, lane))

    def _deliver(self, row_of: RowOfLane, lanes: Register) -> None:
        w = self.writer
        with w.counting(lanes) as lane:
            for column, spare in zip(self.columns, self._spares, strict=True):
                w.store(w.load("double", w.offset("double", spare, lane)), column.at(row_of(lane)))

    def _addresses(self, rows: Rows) -> list[Register]:
        places = zip(self.columns, self._bases, self._spares, strict=True)
        unusual = self._unusual(rows)
        return [
            self.writer.select(unusual, spare, column.at(rows.first, base)) for column, base, spare in places
        ]

    def _unusual(self, rows: Rows) -> Register:
        return self.writer.seldom(self.writer.invert(self.writer.binary("and", rows.full, self._packed)))


class Entry:
    """A loop being written. It hands out its columns in order."""

    def __init__(self) -> None:
        self.program = Program()
        self.writer = Writer(self.program)
        self.position = self.writer.holding(ir.index(0))
        self._taken = 0

    def column(self) -> Column:
        self._taken += 1
        return Column(self.writer, self._taken - 1)

    def columns(self, count: int, size: int = LANES) -> Columns:
        return Columns(self.writer, [self.column() for _ in range(count)], size)

    @contextmanager
    def each_vector(self) -> Iterator[tuple[Rows, str]]:
        """Repeat over the rows from `position`, which the body may set. Also yields the label to leave by."""
        with self._in_steps(LANES) as (first, after):
            yield Rows(self.writer, first), after

    @contextmanager
    def each_block(self, size: int) -> Iterator[Rows]:
        """Repeat over the rows, `size` at a time. To be full, the last block takes some rows again."""
        w = self.writer
        last = w.intrinsic("smax", w.binary("sub", COUNT, size), 0)
        with self._in_steps(size) as (first, _):
            yield Rows(w, w.intrinsic("smin", first, last), size)

    @contextmanager
    def _in_steps(self, size: int) -> Iterator[tuple[Register, str]]:
        w = self.writer
        with w.loop() as after:
            first = self.position.get()
            w.leave_unless(w.compare("slt", first, COUNT), after)
            self.position.set(w.binary("add", first, size))
            yield first, after

    def call(
        self, function: Function, arguments: Sequence[Register], active: Register = ALL
    ) -> list[Register]:
        return self.program.call(self.writer, function, arguments, active)

    def source(self, result: Register) -> str:
        self.writer.do(f"ret {result}")
        self.writer.define("entry", "i64 @entry(i64 %count, ptr %columns)")
        return self.program.source()
