"""A loop that takes in a block of observations without forming the state after each."""

from collections.abc import Callable, Sequence

from symtrunc.kernel.build import Kernel
from symtrunc.targets.native import ir
from symtrunc.targets.native.columns import COUNT, Entry
from symtrunc.targets.native.ir import LANES, REAL, Register, Writer


def excursion_loop(kernel: Kernel) -> str:
    """Columns: the observation, the state, then bounds below and above on how far each sum strays on the way.

    A sum strays from the line on which its mean would stay as it was. The state must not be empty, and the
    rows must fill whole vectors. Each lane keeps a sum of its own, so the bounds add up those of the lanes.
    """
    entry, size = Entry(), len(kernel.init.results)
    w, observations = entry.writer, entry.columns(len(kernel.single.parameters) - size)
    saved, below, above = entry.column(), entry.column(), entry.column()
    before = [saved.scalar(k) for k in range(size)]
    drifts = {k: w.negate(w.binary("fdiv", before[k], before[0])) for k in kernel.layout.places("sum")}
    lanes = [w.holding(value) for value in entry.call(kernel.init, [])]
    least, most = ([w.cell(REAL) for _ in drifts] for _ in range(2))
    with entry.each_vector() as (rows, _):
        single = entry.call(kernel.single, [*before, *observations.read(rows)])
        state = entry.call(kernel.merge, [*(cell.get() for cell in lanes), *single])
        for cell, value in zip(lanes, state, strict=True):
            cell.set(value)
        for (k, drift), low, high in zip(drifts.items(), least, most, strict=True):
            strayed = w.intrinsic("fmuladd", state[0], drift, state[k])
            low.set(strayed, w.compare("olt", strayed, low.get()))
            high.set(strayed, w.compare("ogt", strayed, high.get()))

    def merge(early: Sequence[Register], late: Sequence[Register]) -> list[Register]:
        return entry.call(kernel.merge, [*early, *late])

    def add(first: Sequence[Register], second: Sequence[Register]) -> list[Register]:
        return [w.binary("fadd", *pair) for pair in zip(first, second, strict=True)]

    for column, values in (
        (saved, merge(before, _across_lanes(w, merge, lanes))),
        (below, _across_lanes(w, add, least)),
        (above, _across_lanes(w, add, most)),
    ):
        for k, value in enumerate(values):
            w.store(w.extract(value, ir.index(0)), column.at(ir.index(k)))
    return entry.source(COUNT)


def _across_lanes(
    w: Writer, combine: Callable[..., list[Register]], cells: Sequence[ir.Cell]
) -> list[Register]:
    """Return, in every lane, the combination of all."""
    values = [cell.get() for cell in cells]
    for step in range(LANES.bit_length() - 1):
        partners = [lane ^ 2**step for lane in range(LANES)]
        values = combine(values, [w.shuffle(value, partners) for value in values])
    return values
