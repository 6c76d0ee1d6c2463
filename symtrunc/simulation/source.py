"""Random numbers for the samplers."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from symtrunc.targets.native import ir, jit
from symtrunc.targets.native.columns import Entry
from symtrunc.targets.native.ir import BITS, LANES, REAL

type Column = NDArray[np.float64]
_BITS_OF_ONE = 0x3FF << 52


class Source:
    """A stream of random numbers. NumPy's generator takes longer over a uniform than a simple test does."""

    def __init__(self, seed: np.random.SeedSequence) -> None:
        self.generator = np.random.Generator(np.random.SFC64(seed))
        self.state = self.generator.bit_generator.random_raw((4, LANES))

    def uniform(self, size: int, low: float = 0.0, high: float = 1.0) -> Column:
        """Return uniform numbers, which on (0, 1) reach neither end."""
        values = np.empty(size + LANES)
        _uniform_loop()(size, [values, np.array(low), np.array(high), *self.state.view(np.float64)])
        return values[:size]

    def normal(self, size: int) -> Column:
        return self.generator.standard_normal(size)


class Strata(Source):
    """Evenly spaced numbers in random order. Their averages are far closer to the means than random ones."""

    def uniform(self, size: int, low: float = 0.0, high: float = 1.0) -> Column:
        return low + (high - low) * (self.generator.permutation(size) + 0.5) / size

    def normal(self, size: int) -> Column:
        return np.asarray(ndtri(self.uniform(size)))


type Sampler = Callable[[Source, int], list[Column]]
"""Draws that many observations, as a column for each coordinate."""


@cache
def _uniform_loop() -> jit.Loop:
    """Doty-Humphrey's SFC64 generator in each lane. Columns: the result, its ends, the state's four words."""
    entry = Entry()
    w, values = entry.writer, entry.column()
    low, high = entry.column().scalar(), entry.column().scalar()
    saved = [entry.column().base for _ in range(4)]
    words = [w.holding(w.load(BITS, address)) for address in saved]
    with entry.each_vector() as (rows, _):
        a, b, c, counter = (word.get() for word in words)
        bits = w.binary("add", w.binary("add", a, b), counter)
        words[0].set(w.binary("xor", b, w.binary("lshr", b, 11)))
        words[1].set(w.binary("add", c, w.binary("shl", c, 3)))
        words[2].set(w.binary("add", w.intrinsic("fshl", c, c, 24), bits))
        words[3].set(w.binary("add", counter, 1))
        one_to_two = w.cast("bitcast", w.binary("or", w.binary("lshr", bits, 12), _BITS_OF_ONE), REAL)
        share = w.binary("fsub", one_to_two, 1 - 2.0**-53)
        value = w.binary("fadd", low, w.binary("fmul", w.binary("fsub", high, low), share))
        value = w.select(w.compare("olt", value, high), value, high)
        w.store(value, w.offset("double", values.base, rows.first))
    for word, address in zip(words, saved, strict=True):
        w.store(word.get(), address)
    return jit.compiled(entry.source(ir.index(0)))
