"""The frame of a compiled loop, and how it reads and writes NumPy arrays.

A loop is `i64 entry(i64 count, ptr columns)`. `columns` lists arrays of float64, inputs first. An array has
one dimension, with any stride, or none, to repeat a number.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from symtrunc.kernel.nodes import Function
from symtrunc.targets.native import ir
from symtrunc.targets.native.ir import ALL, BITS, LANES, REAL, Register, Writer
from symtrunc.targets.native.lanes import Program

# How NumPy's PyArrayObject goes on after the object header: data, nd, dimensions, strides. To ask Python for
# the addresses would cost as much as a thousand points.
_ARRAY_FIELDS = "{ptr, i32, ptr, ptr}"
COUNT, LANE = Register("i64", "%count"), ir.vector(BITS, range(LANES))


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
        """Return the address of a row, or of each in a vector of rows."""
        w = self.writer
        stride = w.broadcast(self.stride) if row.type == BITS else self.stride
        return w.offset("i8", base or self.base, w.binary("mul", row, stride))

    def scalar(self, row: int = 0) -> Register:
        return self.writer.broadcast(self.writer.load("double", self.at(ir.index(row))))


class Rows:
    """The rows of one vector: all its lanes, except at the end of the arrays."""

    def __init__(self, w: Writer, first: Register) -> None:
        self.writer, self.first, left = w, first, w.binary("sub", COUNT, first)
        self.count = w.intrinsic("smin", left, LANES)
        self.full = w.compare("sge", left, LANES)
        # Worked out in an integer register, which leaves the vector units free.
        bits = w.binary("sub", w.binary("shl", ir.index(1), self.count), 1)
        self.mask = w.cast("bitcast", w.cast("trunc", bits, f"i{LANES}"), ir.BOOL)

    def indices(self) -> Register:
        return self.writer.binary("add", self.writer.broadcast(self.first), LANE)


class Columns:
    """Columns that are read or written together, so that one branch finds the usual layout."""

    def __init__(self, w: Writer, columns: Sequence[Column]) -> None:
        self.writer, self.columns = w, columns
        self._packed, self._bases = Register("i1", "1"), []
        for column in columns:
            # A number is repeated once, in a vector that is then read at every row.
            repeats = w.compare("eq", column.stride, 0)
            self._bases.append(w.select(repeats, w.holding(column.scalar()).address, column.base))
            packed = w.binary("or", repeats, w.compare("eq", column.stride, 8))
            self._packed = w.binary("and", self._packed, packed)

    def read(self, rows: Rows) -> list[Register]:
        w, values, unusual = self.writer, [self.writer.cell(REAL) for _ in self.columns], self._unusual(rows)
        with w.when(w.invert(unusual)):
            for value, column, base in zip(values, self.columns, self._bases, strict=True):
                value.set(w.load(REAL, column.at(rows.first, base)))
        with w.when(unusual):
            for value, gathered in zip(values, self.gather(rows.indices(), rows.mask), strict=True):
                value.set(gathered)
        return [value.get() for value in values]

    def write(self, rows: Rows, values: Sequence[Register]) -> None:
        w, unusual = self.writer, self._unusual(rows)
        with w.when(w.invert(unusual)):
            for value, column in zip(values, self.columns, strict=True):
                w.store(value, column.at(rows.first))
        with w.when(unusual):
            self.scatter(rows.indices(), rows.mask, values)

    def gather(self, indices: Register, mask: Register) -> list[Register]:
        return [self.writer.gather(column.at(indices), mask) for column in self.columns]

    def scatter(self, indices: Register, mask: Register, values: Sequence[Register]) -> None:
        for value, column in zip(values, self.columns, strict=True):
            self.writer.scatter(value, column.at(indices), mask)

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

    def columns(self, count: int) -> Columns:
        return Columns(self.writer, [self.column() for _ in range(count)])

    @contextmanager
    def each_vector(self) -> Iterator[tuple[Rows, str]]:
        """Repeat over the rows from `position`, which the body may set. Also yields the label to leave by."""
        w = self.writer
        with w.loop() as after:
            first = self.position.get()
            w.leave_unless(w.compare("slt", first, COUNT), after)
            self.position.set(w.binary("add", first, LANES))
            yield Rows(w, first), after

    def call(
        self, function: Function, arguments: Sequence[Register], active: Register = ALL
    ) -> list[Register]:
        return self.program.call(self.writer, function, arguments, active)

    def source(self, result: Register) -> str:
        self.writer.do(f"ret {result}")
        self.writer.define("entry", "i64 @entry(i64 %count, ptr %columns)")
        return self.program.source()
