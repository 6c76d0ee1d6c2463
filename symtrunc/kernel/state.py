"""The running state of a sample: what it holds, and how it takes in an observation.

Sums are wide. Those that enter a covariance are centred at the first observation, so that a variance keeps
its digits wherever the data lie. An observation outside the sample space turns n into NaN for good.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

import sympy as sp
from sympy import Dummy, Expr, Symbol

from symtrunc.derivation.results import Statistics
from symtrunc.kernel.careful import Careful, Wide, WideArithmetic
from symtrunc.kernel.extent import is_within
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.stable import split_constant
from symtrunc.kernel.translate import Inputs, Translator
from symtrunc.kernel.wide import loose_add, wide_add
from symtrunc.symbolic.facts import Facts

type Kind = Literal["sum", "max", "first"]

_PROMISED = 1e110  # scales up to 1e±100, and the spread of a sample about its scale


@dataclass(frozen=True)
class Slot:
    """A number that the state keeps: the sum or maximum of `term` over the sample, or its first value."""

    symbol: Symbol
    low: Symbol | None
    term: Expr
    kind: Kind

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return (self.symbol, self.low) if self.low is not None else (self.symbol,)

    def read(self, graph: Graph, values: Mapping[Symbol, Value]) -> Wide:
        return values[self.symbol], values[self.low] if self.low is not None else graph.zero

    def store(self, value: Wide) -> dict[Symbol, Value]:
        return dict(zip(self.symbols, value, strict=False))


@dataclass(frozen=True)
class Layout:
    """The slots of a state, n first; the means of its sums; each statistic and spread in terms of those."""

    slots: tuple[Slot, ...]
    definitions: Mapping[Symbol, Expr]
    means: Mapping[Symbol, Expr]
    degrees: Mapping[Symbol, float]  # of each slot: 1/k if its k-th power is kept too

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(symbol for slot in self.slots for symbol in slot.symbols)

    def places(self, kind: Kind) -> list[int]:
        """Return where a state holds its slots of one kind, n aside. A sum is taken without its low part."""
        slots = [slot for slot in self.slots[1:] if slot.kind == kind]
        held = [*slot.symbols[: 1 if kind == "sum" else 2] for slot in slots]
        return list(map(self.symbols.index, held))

    def is_tight(self, limit: Fraction | float) -> bool:
        """Say whether data within the scales that are promised can take a statistic past a limit."""
        return bool(float(limit) ** min(self.degrees.values(), default=1.0) < _PROMISED)

    def limit_of(self, slot: Slot, limit: float) -> float:
        """Return a slot's own limit. That of a centre is lower, since no slot holds its square."""
        return limit ** self.degrees[slot.symbol] if slot.kind == "first" and self.is_tight(limit) else limit

    def inputs(self, graph: Graph, values: Mapping[Symbol, Value], any_precision: bool) -> Inputs:
        lows = {slot.symbol: values[slot.low] for slot in self.slots if slot.low is not None}
        return Inputs(graph, values, lows, {**self.means, **self.definitions}, any_precision)

    def empty(self, graph: Graph) -> dict[Symbol, Value]:
        lowest = {slot.symbol: graph.apply("neg", graph.inf) for slot in self.slots if slot.kind == "max"}
        return {symbol: lowest.get(symbol, graph.zero) for symbol in self.symbols}

    def single(self, inputs: Inputs, allowed: Value, limit: Fraction | None) -> dict[Symbol, Value]:
        """Return the state of one observation, centred like the state among the inputs unless that is empty.

        With a `limit` on the size of a term, n is inf if the observation is allowed but goes beyond it.
        """
        graph, facts, count = inputs.graph, Facts(), self.slots[0].symbol
        values, kind = dict(inputs.values), Translator if inputs.any_precision else Careful
        is_first = graph.apply("==", values[count], graph.zero)
        single = {
            slot.symbol: graph.choose(is_first, kind(inputs).value(slot.term, facts), values[slot.symbol])
            for slot in self.slots
            if slot.kind == "first"
        }
        translator = kind(Inputs(graph, values | single, any_precision=inputs.any_precision))

        def value(term: Expr) -> Wide:
            if isinstance(translator, Careful) and not is_exact(term):
                return translator.wide(term, facts)
            return translator.value(term, facts), graph.zero

        tight = limit is not None and self.is_tight(limit)
        held = [
            is_within(graph, single[slot.symbol], Fraction(self.limit_of(slot, float(limit))))
            for slot in self.slots
            if slot.kind == "first" and limit and tight
        ]
        for slot in self.slots[1:]:
            if slot.kind != "first":
                single |= slot.store(value(slot.term))
                held.append(
                    _is_in_range(graph, slot, lambda term: value(term)[0], values[slot.symbol], limit, tight)
                    if limit
                    else graph.apply("isfinite", single[slot.symbol])
                )
        if limit:
            n = graph.choose(allowed, graph.choose(graph.every(held), graph.one, graph.inf), graph.nan)
        else:
            n = graph.choose(graph.every([allowed, *held]), graph.one, graph.nan)
        return single | {count: n}

    def merge(
        self, graph: Graph, early: Mapping[Symbol, Value], late: Mapping[Symbol, Value], loose: bool = False
    ) -> dict[Symbol, Value]:
        """Return the state of two samples together, the later centred like the earlier."""
        arithmetic = WideArithmetic(graph)
        merged: dict[Symbol, Value] = {}
        for slot in self.slots:
            x, y = slot.read(graph, early), slot.read(graph, late)
            if slot.kind == "max" and slot.low is None:  # a NaN needs no keeping, since n is NaN too
                y = graph.choose(graph.apply(">", x[0], y[0]), x[0], y[0]), graph.zero
            elif slot.kind == "max":
                y = arithmetic.maximum(x, y)
            elif slot.kind == "sum" and slot.low is None:
                y = graph.apply("+", x[0], y[0]), graph.zero
            elif slot.kind == "sum":
                y = arithmetic.call(loose_add if loose else wide_add, *x, *y)
            merged |= slot.store(y)
        return merged


def _is_in_range(
    graph: Graph, slot: Slot, value: Callable[[Expr], Value], before: Value, limit: Fraction, tight: bool
) -> Value:
    """Say whether a term neither overflows nor, while it is all that its slot holds, underflows."""

    def is_tiny(x: Value) -> Value:
        return graph.apply("<", graph.apply("abs", x), graph.number(1 / limit))

    def underflows(term: Expr) -> Value:
        varying = split_constant(term, sp.Mul)[1]
        if term.is_number or is_exact(varying):
            return graph.false
        bases = [factor.as_base_exp()[0] for factor in sp.Mul.make_args(varying)]
        if bases == [varying]:
            return graph.some(map(underflows, varying.args)) if varying.is_Add else graph.false
        nonzero = [graph.apply("!=", value(base), graph.zero) for base in bases if not base.is_number]
        return graph.some([graph.every([is_tiny(value(term)), *nonzero]), *map(underflows, bases)])

    if slot.kind == "max" and slot.low is None and not tight:
        return graph.true
    term = value(slot.term)
    alone = (
        graph.some([is_tiny(before), graph.apply("isinf", before)]) if slot.kind == "max" else is_tiny(before)
    )
    # A term that is itself in range may still underflow in the products of a formula.
    in_products = graph.apply("!=", term, graph.zero) if tight else graph.false
    lost = graph.every([graph.some([underflows(slot.term), in_products]), is_tiny(term), alone])
    return graph.every(
        [graph.apply("<", graph.apply("abs", term), graph.number(limit)), graph.apply("not", lost)]
    )


def is_exact(term: Expr) -> bool:
    """Say whether a function of an observation is computed without rounding."""
    if isinstance(term, sp.Abs | sp.Max | sp.Min):
        return all(map(is_exact, term.args))
    sign, rest = term.as_coeff_Mul()
    return bool(term.is_Symbol or term.is_Integer or (sign == -1 and is_exact(rest)))


def lay_out(statistics: Statistics, Y: tuple[Expr, ...], T: tuple[Expr, ...], wide: bool) -> Layout:
    n = statistics.n
    slots = [Slot(n, None, sp.S.One, "sum")]

    def keep(symbol: Symbol, term: Expr, kind: Kind, low: bool) -> Symbol:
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
    centred = {j for pair in pairs for j in pair}
    # A square needs no sum of its own beside the centred one that its variance has.
    squares = {
        j: a
        for j, y in enumerate(Y)
        for a, b in pairs
        if a == b and j not in centred and (y / Y[a] ** 2).is_number
    }
    definitions, deviations, shifts = {}, {}, {}
    for j, (s, y) in enumerate(zip(statistics.s, Y, strict=True)):
        if j not in squares:
            centre = (
                keep(Dummy(f"centre{j + 1}", real=True), y, "first", False) if j in centred else sp.S.Zero
            )
            deviations[j] = y - centre
            shifts[j] = mean(f"{j + 1}", deviations[j])
            definitions[s] = centre + shifts[j]
    covariances = {}
    for a, b in pairs:
        products = mean(f"{a + 1}_{b + 1}", deviations[a] * deviations[b])
        covariances[a, b] = covariances[b, a] = products - shifts[a] * shifts[b]
    for j, a in squares.items():
        definitions[statistics.s[j]] = Y[j] / Y[a] ** 2 * (covariances[a, a] + statistics.s[a] ** 2)
    for spread in statistics.spreads:
        total = sp.Add(*(weight * covariances[a, b] for weight, a, b in spread.covariances))
        definitions[spread.symbol] = total if spread.covariances else spread.definition
    for m, t in zip(statistics.m, T, strict=True):
        keep(m, t, "max", not is_exact(t))
    halves = sp.Tuple(*((definitions[statistics.s[j]], means[shifts[j]]) for j in centred)).free_symbols
    degrees = {
        symbol: min(share, 0.5 if symbol in halves else 1.0) for symbol, share in _shares(slots[1:]).items()
    }
    return Layout(tuple(slots), definitions, means, degrees)


def _shares(slots: Sequence[Slot]) -> dict[Symbol, float]:
    """Return each slot's power over the highest that is kept of the same base: 1/3 for x beside x³."""
    uncentred = {slot.symbol: 0 for slot in slots if slot.kind == "first"}
    powers = {}
    for slot in slots:
        base, power = split_constant(slot.term.xreplace(uncentred), sp.Mul)[1].as_base_exp()
        powers[slot.symbol] = (base, float(power)) if power.is_Rational and power > 0 else (slot.symbol, 1.0)
    return {
        symbol: power / max(other for same, other in powers.values() if same == base)
        for symbol, (base, power) in powers.items()
    }
