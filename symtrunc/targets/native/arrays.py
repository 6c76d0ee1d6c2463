"""The loops that run a vector function over arrays of points."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import batched

from symtrunc.kernel.nodes import Function
from symtrunc.targets.native import ir, stages
from symtrunc.targets.native.columns import COUNT, Entry, RowOfLane
from symtrunc.targets.native.elementary import Extremes
from symtrunc.targets.native.ir import BITS, LANES, Register, Writer
from symtrunc.targets.native.lanes import Body


def array_loop(function: Function) -> str:
    """Columns: the function's parameters, then its results. Returns about how many rows have a NaN."""
    entry = Entry()
    return _by_vectors(entry, len(function.parameters), len(function.results), partial(entry.call, function))


def first_loop(first_try: Function) -> str:
    """Like `array_loop`, for a function whose first result says whether the others hold.

    A row gets a NaN where they do not, and where an inlined function meets extreme operands.
    """
    entry = Entry()
    w, formula = entry.writer, Writer(entry.program)
    parameters = [Register(ir.REAL, f"%p{k}") for k in range(len(first_try.parameters))]
    results = _attempt(entry, formula, first_try, parameters)
    if not stages.is_straight(formula):
        return _by_vectors(entry, len(parameters), len(results), partial(_attempt, entry, w, first_try))
    inputs, outputs = (entry.columns(len(side), stages.BLOCK) for side in (parameters, results))
    failed, tally = formula.words(_has_nan(formula, results)), w.cell(stages.TALLY)
    with entry.each_block(stages.BLOCK) as rows, outputs.targets(rows) as targets:
        sources = dict(zip(parameters, inputs.sources(rows), strict=True))
        stages.Stages(w, formula, sources).write(results, targets, failed, tally)
    return _with_count(entry, tally)


def mending_loop(function: Function) -> str:
    """Like `array_loop`, but only for the rows whose results hold a NaN.

    They are queued and done a full vector at a time: in place, each would cost the time of all its lanes.
    Those whose first result is a number get a pass of their own, since they skip the careful work for it.
    """
    entry = Entry()
    inputs, outputs = entry.columns(len(function.parameters)), entry.columns(len(function.results))
    w, queue, tally = entry.writer, _Queue(entry.writer), entry.writer.cell(BITS)
    with w.counting(ir.index(2)) as turn:
        entry.position.set(ir.index(0))
        with entry.each_vector() as (rows, _):
            before = outputs.read(rows)
            first = _has_nan(w, before[:1])
            due = w.select(w.compare("eq", turn, 0), first, w.binary("xor", first, _has_nan(w, before)))
            queue.push(rows.first, w.bits(w.binary("and", due, rows.mask)))
            with queue.drain(w.compare("sge", entry.position.get(), COUNT)) as (row_of, lanes):
                results = entry.call(function, inputs.gather(row_of))
                outputs.scatter(row_of, lanes, results)
                _count_nans(w, tally, results)
    return _with_count(entry, tally)


def _attempt(entry: Entry, w: Writer, first_try: Function, arguments: Sequence[Register]) -> list[Register]:
    extremes = Extremes(w)
    hold, first, *rest = Body(entry.program, w, ir.ALL, extremes).run(first_try, arguments)
    sure = w.binary("and", w.words(hold), w.invert(extremes.met()))
    return [w.select(w.compare("slt", sure, 0), first, math.nan), *rest]


def _by_vectors(
    entry: Entry, given: int, wanted: int, work: Callable[[list[Register]], list[Register]]
) -> str:
    inputs, outputs, tally = entry.columns(given), entry.columns(wanted), entry.writer.cell(BITS)
    with entry.each_vector() as (rows, _):
        results = work(inputs.read(rows))
        outputs.write(rows, results)
        _count_nans(entry.writer, tally, results)
    return _with_count(entry, tally)


def _count_nans(w: Writer, tally: ir.Cell, results: Sequence[Register]) -> None:
    tally.set(w.binary("add", tally.get(), w.words(_has_nan(w, results))))


def _with_count(entry: Entry, tally: ir.Cell) -> str:
    """Return the source of a loop whose lanes have added -1 for each row with a NaN."""
    return entry.source(entry.writer.binary("sub", 0, entry.writer.total(tally.get())))


def _has_nan(w: Writer, results: Sequence[Register]) -> Register:
    pairs = (w.compare("uno", pair[0], pair[-1]) for pair in batched(results, 2, strict=False))
    return reduce(partial(w.binary, "or"), pairs)


class _Queue:
    """Rows that wait to be redone."""

    def __init__(self, w: Writer) -> None:
        self.writer, self.rows, self.length = w, w.cell(f"[{2 * LANES} x i64]").address, w.cell("i64")

    def push(self, first: Register, lanes: Register) -> None:
        w = self.writer
        left = w.holding(lanes)
        with w.loop() as after:
            bits, length = left.get(), self.length.get()
            w.leave_unless(w.compare("ne", bits, 0), after)
            w.store(w.binary("add", first, w.lowest(bits)), w.offset("i64", self.rows, length))
            self.length.set(w.binary("add", length, 1))
            left.set(w.binary("and", bits, w.binary("sub", bits, 1)))

    @contextmanager
    def drain(self, last: Register) -> Iterator[tuple[RowOfLane, Register]]:
        """Repeat on (rows, how many) while a vector is full, or on any rows if this is the `last` chance."""
        w = self.writer
        with w.loop() as after:
            length = self.length.get()
            w.leave_unless(w.compare("sge", length, w.select(last, ir.index(1), LANES)), after)
            kept = w.intrinsic("smax", w.binary("sub", length, LANES), 0)
            self.length.set(kept)

            def row_of(lane: Register) -> Register:
                place = w.intrinsic("smin", w.binary("add", kept, lane), w.binary("sub", length, 1))
                return w.load("i64", w.offset("i64", self.rows, place))

            yield row_of, w.binary("sub", length, kept)
