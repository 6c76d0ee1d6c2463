"""Lists in a compiled loop, to which some lanes of a vector are appended."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from llvmlite.binding import get_host_cpu_features

from symtrunc.targets.native import ir
from symtrunc.targets.native.columns import LANE, Entry
from symtrunc.targets.native.ir import LANES, REAL, Register, Writer

# LLVM's own packing is scalar code on AVX2, which can instead shuffle the halves of four doubles by a table.
SHUFFLES = bool(get_host_cpu_features().get("avx2"))
_FOUR, _HALVES = "<4 x double>", "<8 x i32>"
_ORDERS = ", ".join(
    f"i32 {2 * lane + half}"
    for kept in range(16)
    for _, lane in sorted((not kept >> lane & 1, lane) for lane in range(4))
    for half in (0, 1)
)


class Lists:
    """Columns that are filled from the top, and their length. They are touched up to LANES past that."""

    def __init__(self, entry: Entry, width: int) -> None:
        self.writer, self.length = entry.writer, entry.writer.cell("i64")
        self.tops = [entry.column().base for _ in range(width)]

    def read(self, row: Register) -> list[Register]:
        return [self.writer.load(REAL, self.writer.offset("double", top, row)) for top in self.tops]

    def append(self, values: Sequence[Register], lanes: Register) -> None:
        w, length, bits = self.writer, self.length.get(), self.writer.bits(lanes)
        for first in range(0, LANES, 4):
            kept = w.binary("and", w.binary("lshr", bits, first), 15)
            four = ir.vector("<4 x i32>", range(first, first + 4))
            for whole, top in zip(values, self.tops, strict=True):
                part = w.let(_FOUR, f"shufflevector {whole}, {whole}, {four}")
                w.store(_packed(w, part, kept), w.offset("double", top, length))
            length = w.binary("add", length, w.intrinsic("ctpop", kept))
        self.length.set(length)

    @contextmanager
    def emptied(self) -> Iterator[tuple[Register, Register]]:
        """Repeat on the first row and the lanes of each vector. What is read may be appended again."""
        w, length, position = self.writer, self.length.get(), self.writer.holding(ir.index(0))
        self.length.set(ir.index(0))
        with w.loop() as after:
            row = position.get()
            w.leave_unless(w.compare("slt", row, length), after)
            yield row, w.compare("slt", LANE, w.broadcast(w.binary("sub", length, row)))
            position.set(w.binary("add", row, LANES))


def _packed(w: Writer, four: Register, kept: Register) -> Register:
    """Bring to the front those of four doubles whose bits are set in `kept`."""
    if not SHUFFLES:
        mask = w.cast("bitcast", w.cast("trunc", kept, "i4"), "<4 x i1>")
        return w.external(
            _FOUR, "llvm.experimental.vector.compress.v4f64", four, mask, Register(_FOUR, "undef")
        )
    w.module.definitions["orders"] = f"@orders = private constant [128 x i32] [{_ORDERS}]"
    order = w.load(_HALVES, w.offset(_HALVES, Register("ptr", "@orders"), kept))
    return w.external(_HALVES, "llvm.x86.avx2.permd", w.cast("bitcast", four, _HALVES), order)
