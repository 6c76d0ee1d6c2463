"""A derivation with its constants put in, and how it is evaluated at statistics or at a running state."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import sympy as sp
from sympy import Dummy, Expr, Symbol

from symtrunc.derivation.results import Case, Derivation
from symtrunc.kernel import wide
from symtrunc.kernel.careful import Careful, Hasty, Watchful
from symtrunc.kernel.evaluation import Evaluation, holds
from symtrunc.kernel.extent import is_within, range_of
from symtrunc.kernel.formulas import Binder, Cases, Gaps, gaps_of
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.state import Layout, is_exact, lay_out
from symtrunc.kernel.tolerance import Tolerance
from symtrunc.kernel.translate import EPSILON, Inputs, Translator
from symtrunc.symbolic.facts import Facts, negated

ROUNDING = Dummy("rounding", nonnegative=True)
_ROUNDINGS_IN_A_MEAN = 4  # by which a mean can hide a degenerate sample
_ROUNDINGS_FORGIVEN = 256  # before statistics count as those of no sample

Values = dict[Symbol, Value]


@dataclass(frozen=True)
class BoundProblem:
    derivation: Derivation
    binder: Binder
    from_doubles: bool = False

    @property
    def any_precision(self) -> bool:
        return self.binder.lowering.any_precision

    @property
    def arguments(self) -> tuple[Symbol, ...]:
        statistics = self.derivation.statistics
        return statistics.n, *statistics.s, *statistics.m

    @cached_property
    def layout(self) -> Layout:
        family = self.derivation.problem.family
        terms = self.lowered([*family.Y.values(), *family.T.values()])
        Y, T = terms[: len(family.Y)], terms[len(family.Y) :]
        layout = lay_out(self.derivation.statistics, Y, T, wide=not self.any_precision)
        return replace(layout, definitions=self._lowered_values(layout.definitions))

    @cached_property
    def gaps(self) -> Gaps:
        return gaps_of(self.derivation, self.binder)

    @cached_property
    def limit(self) -> Fraction:
        layout, gaps = self.layout, self.gaps
        formulas = sp.Tuple(gaps.unbounded, gaps.feasible, gaps.gaps)
        return range_of(formulas, {**layout.means, **layout.definitions}, layout.degrees)

    @cached_property
    def assumed(self) -> Facts:
        return Facts(self._assumption)

    def lowered(self, expressions: Iterable[Any]) -> tuple[Any, ...]:
        return self.binder.with_routines(tuple(map(self.binder.bind, expressions)))

    def sup_cases(self, item: Callable[[Case], Any]) -> tuple[Cases, ...]:
        """Return, for each sup, an item of each case with its condition."""
        sups = ([(item(case), case.condition) for case in sup.cases] for sup in self.derivation.sups)
        return self.binder.with_routines(tuple(map(self.binder.cases, sups)))

    def translator(self, graph: Graph, values: Values) -> Translator:
        return self._careful(Inputs(graph, values, any_precision=self.any_precision))

    def are_whole(self, graph: Graph, values: Values, symbols: Iterable[Symbol]) -> Value:
        """Say whether those of these symbols that are declared whole have whole values."""
        whole = [values[symbol] for symbol in symbols if symbol in self.derivation.problem.family.integers]
        return graph.every(graph.apply("==", graph.apply("floor", value), value) for value in whole)

    def single(self, graph: Graph, values: Values, watch_range: bool) -> Values:
        """Return the state of the observation among the values."""
        family, translator = self.derivation.problem.family, self.translator(graph, values)
        tolerance = Tolerance(self._rounding, {}, () if self.any_precision else family.observation)
        checks = [graph.apply("isfinite", values[symbol]) for symbol in family.observation]
        checks.append(self.are_whole(graph, values, family.observation))
        checks.append(holds(translator, tolerance, *self.lowered([family.sample_space])))
        return self.layout.single(translator.inputs, graph.every(checks), self.limit if watch_range else None)

    def at_statistics(self, graph: Graph, values: Values, ordinary: bool = False) -> Evaluation:
        """With `ordinary`, statistics on an edge may pass for invalid, and NaN asks for a second try."""
        statistics, rounding, spreads = self.derivation.statistics, self._rounding, self._spreads
        raw = Translator(Inputs(graph, values, {}, spreads, self.any_precision))
        n = values[statistics.n]
        given = [values[symbol] for symbol in self.arguments[1:]]
        checks = [raw.condition(self._assumption, Facts())]
        if not self.any_precision and self.layout.is_tight(self.limit):
            checks += [is_within(graph, value, self.limit) for value in given]
        if ordinary:
            total = graph.apply("+", n, *given)
            checks.append(graph.apply(">", n, graph.apply("-", total, total)))  # NaN unless all are finite
            checks.append(raw.condition(self._attainable_if_bounded, Facts()))
            clamped = spreads
        else:
            size = graph.apply("+", n, *(graph.apply("abs", value) for value in given))
            checks += [graph.apply(">", n, graph.zero), graph.apply("<", size, graph.inf)]
            checks.append(holds(raw, Tolerance(_ROUNDINGS_FORGIVEN * rounding, spreads), self._attainable))
            clamped = {
                symbol: sp.Max(spread, 0, evaluate=False) if self._facts.nonnegative(symbol) else spread
                for symbol, spread in spreads.items()
            }
        translator = self._careful(replace(raw.inputs, definitions=clamped))
        value = translator.value
        if isinstance(translator, Careful):
            translator = watchful = (Hasty if ordinary else Watchful)(translator)
            value = watchful.value if ordinary else watchful.checked
        has_means = self.gaps.unbounded.has(*statistics.s, *spreads) if statistics.s else False
        degeneracy = Tolerance(rounding * (_ROUNDINGS_IN_A_MEAN if has_means else 1), spreads)
        support = Tolerance(rounding, spreads, self._exact_maxima)
        return Evaluation(
            translator, value, self.gaps, n, graph.every(checks), self._facts, support, degeneracy
        )

    def at_state(self, graph: Graph, values: Values) -> Evaluation:
        n, definitions = self.derivation.statistics.n, self.layout.definitions
        translator = self._careful(self.layout.inputs(graph, values, self.any_precision))
        checks = [graph.apply(">", values[n], graph.zero), translator.condition(self._assumption, Facts())]
        # Each observation adds its own noise to a sum.
        noise = 16 * EPSILON if self.any_precision and not self.from_doubles else sp.Rational(wide.NOISE) / 4
        tolerances = (
            Tolerance(self._rounding, definitions, self._exact_maxima),
            Tolerance(n * noise, definitions),
        )
        return Evaluation(
            translator, translator.value, self.gaps, values[n], graph.every(checks), self._facts, *tolerances
        )

    @property
    def _rounding(self) -> Expr:
        return ROUNDING if self.any_precision else EPSILON / 2

    @cached_property
    def _spreads(self) -> dict[Symbol, Expr]:
        spreads = self.derivation.statistics.spreads
        return self._lowered_values({spread.symbol: spread.definition for spread in spreads})

    @cached_property
    def _assumption(self) -> Any:
        return self.binder.bind(sp.And(self.derivation.problem.assume, self.derivation.provisos))

    @cached_property
    def _attainable(self) -> Any:
        """The attainable statistics, without the conditions that follow from the others."""
        kept = list(sp.And.make_args(self.binder.bind(self.derivation.statistics.attainable)))
        for condition in sorted(kept, key=lambda part: (-sp.count_ops(part), sp.default_sort_key(part))):
            others = [other for other in kept if other != condition]
            # A log or a root says something only where the others keep it real.
            if all(map(_is_polynomial, kept)):
                kept = others if self.assumed.given(*others).implies(condition) else kept
        return sp.And(*kept)

    @cached_property
    def _attainable_if_bounded(self) -> Any:
        """What is left to check of the attainable statistics once the likelihood is known to be bounded."""
        bounded = negated(self.binder.bind(self.derivation.unbounded))
        facts = self.assumed.given(*filter(_is_polynomial, sp.And.make_args(bounded)))
        parts = sp.And.make_args(self._attainable)
        return sp.And(*(part for part in parts if not (_is_polynomial(part) and facts.implies(part))))

    @cached_property
    def _facts(self) -> Facts:
        statistics = self.derivation.statistics
        return self.assumed.given(
            self.binder.bind(statistics.attainable), sp.Gt(statistics.n, 0, evaluate=False)
        )

    @cached_property
    def _exact_maxima(self) -> frozenset[Symbol]:
        """The maxima that a comparison with a rounded constant treats rightly."""
        pairs = zip(self.derivation.statistics.m, self.derivation.problem.family.T.values(), strict=True)
        return frozenset(m for m, t in pairs if is_exact(t) and not self.any_precision)

    def _careful(self, inputs: Inputs) -> Translator:
        return Translator(inputs) if self.any_precision else Careful(inputs)

    def _lowered_values(self, definitions: Mapping[Symbol, Expr]) -> dict[Symbol, Expr]:
        return dict(zip(definitions, self.lowered(definitions.values()), strict=True))


def _is_polynomial(condition: Any) -> bool:
    return all(part.lhs.is_polynomial() and part.rhs.is_polynomial() for part in condition.atoms(sp.Rel))
