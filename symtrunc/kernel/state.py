"""The running state of a sample: what it holds, and how it takes in an observation.

Sums are wide. Those that enter a covariance are centred at the first observation, so that a variance keeps its
digits wherever the data lie. An observation outside the sample space turns n into NaN for good.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import sympy as sp
from sympy import Dummy, Expr, Symbol

from symtrunc.derivation.results import Statistics
from symtrunc.kernel.careful import Careful, Wide, WideArithmetic
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.translate import Inputs, Translator
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Slot:
    """A number that the state keeps: the sum or the maximum of `term` over the sample, or its first value."""

    symbol: Symbol
    low: Symbol | None
    term: Expr
    kind: Literal["sum", "max", "first"]

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return (self.symbol, self.low) if self.low is not None else (self.symbol,)

    def read(self, graph: Graph, values: Mapping[Symbol, Value]) -> Wide:
        return values[self.symbol], values[self.low] if self.low is not None else graph.zero

    def store(self, value: Wide) -> dict[Symbol, Value]:
        return dict(zip(self.symbols, value, strict=False))


@dataclass(frozen=True)
class Layout:
    """The slots of a state, n first, and the means of its sums, and each statistic and spread in terms of those."""

    slots: tuple[Slot, ...]
    definitions: Mapping[Symbol, Expr]
    means: Mapping[Symbol, Expr]

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(symbol for slot in self.slots for symbol in slot.symbols)

    def inputs(self, graph: Graph, values: Mapping[Symbol, Value], any_precision: bool) -> Inputs:
        lows = {slot.symbol: values[slot.low] for slot in self.slots if slot.low is not None}
        return Inputs(graph, values, lows, {**self.means, **self.definitions}, any_precision)

    def empty(self, graph: Graph) -> dict[Symbol, Value]:
        lowest = {slot.symbol: graph.apply("neg", graph.inf) for slot in self.slots if slot.kind == "max"}
        return {symbol: lowest.get(symbol, graph.zero) for symbol in self.symbols}

    def single(self, inputs: Inputs, allowed: Value) -> dict[Symbol, Value]:
        """Return the state of one observation, centred like the state among the inputs unless that is empty."""
        graph, facts, count = inputs.graph, Facts(), self.slots[0].symbol
        values, kind = dict(inputs.values), Translator if inputs.any_precision else Careful
        is_first = graph.apply("==", values[count], graph.zero)
        single = {}
        for slot in self.slots:
            if slot.kind == "first":
                single[slot.symbol] = graph.choose(
                    is_first, kind(inputs).value(slot.term, facts), values[slot.symbol]
                )
        translator = kind(Inputs(graph, values | single, any_precision=inputs.any_precision))
        for slot in self.slots:
            if slot.low is not None and isinstance(translator, Careful):
                single |= slot.store(translator.wide(slot.term, facts))
            elif slot.kind != "first":
                single[slot.symbol] = translator.value(slot.term, facts)
        finite = [
            graph.apply("isfinite", single[slot.symbol]) for slot in self.slots[1:] if slot.kind != "first"
        ]
        return single | {count: graph.choose(graph.every([allowed, *finite]), graph.one, graph.nan)}

    def merge(
        self, graph: Graph, early: Mapping[Symbol, Value], late: Mapping[Symbol, Value]
    ) -> dict[Symbol, Value]:
        """Return the state of two samples together, the later centred like the earlier."""
        arithmetic, merged = WideArithmetic(graph), {}
        for slot in self.slots:
            x, y = slot.read(graph, early), slot.read(graph, late)
            if slot.kind == "sum":
                y = (
                    arithmetic.add(x, y)
                    if slot.low is not None
                    else (graph.apply("+", x[0], y[0]), graph.zero)
                )
            merged |= slot.store(arithmetic.maximum(x, y) if slot.kind == "max" else y)
        return merged


def is_exact(term: Expr) -> bool:
    """Say whether a function of an observation is computed without rounding."""
    if isinstance(term, sp.Abs | sp.Max | sp.Min):
        return all(map(is_exact, term.args))
    sign, rest = term.as_coeff_Mul()
    return bool(term.is_Symbol or term.is_Integer or (sign == -1 and is_exact(rest)))


def lay_out(statistics: Statistics, Y: tuple[Expr, ...], T: tuple[Expr, ...], wide: bool) -> Layout:
    n = statistics.n
    slots = [Slot(n, None, sp.S.One, "sum")]

    def keep(symbol: Symbol, term: Expr, kind: Literal["sum", "max", "first"], low: bool) -> Symbol:
        slots.append(Slot(symbol, Dummy(f"{symbol.name}_low") if low and wide else None, term, kind))
        return symbol

    means = {}

    def mean(suffix: str, term: Expr) -> Symbol:
        symbol = Dummy(f"mean{suffix}", real=True)
        means[symbol] = keep(Dummy(f"sum{suffix}", real=True), term, "sum", True) / n
        return symbol

    pairs = sorted(
        {(min(a, b), max(a, b)) for spread in statistics.spreads for _, a, b in spread.covariances}
    )
    definitions, deviations, shifts = {}, {}, {}
    for j, (s, y) in enumerate(zip(statistics.s, Y, strict=True)):
        centre = sp.S.Zero
        if any(j in pair for pair in pairs):
            centre = keep(Dummy(f"centre{j + 1}", real=True), y, "first", False)
        deviations[j] = y - centre
        shifts[j] = mean(f"{j + 1}", deviations[j])
        definitions[s] = centre + shifts[j]
    covariances = {}
    for a, b in pairs:
        products = mean(f"{a + 1}_{b + 1}", deviations[a] * deviations[b])
        covariances[a, b] = covariances[b, a] = products - shifts[a] * shifts[b]
    for spread in statistics.spreads:
        centred = sp.Add(*(weight * covariances[a, b] for weight, a, b in spread.covariances))
        definitions[spread.symbol] = centred if spread.covariances else spread.definition
    for m, t in zip(statistics.m, T, strict=True):
        keep(m, t, "max", not is_exact(t))
    return Layout(tuple(slots), definitions, means)
