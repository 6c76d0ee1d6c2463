"""The kernel of a problem: every Function that a back end runs or an export prints."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import sympy as sp
from sympy import Dummy, Expr, Symbol

from symtrunc.derivation.centring import centre
from symtrunc.derivation.results import Case, Derivation
from symtrunc.errors import UnavailableError
from symtrunc.kernel import nodes, wide
from symtrunc.kernel.careful import Careful, Watchful
from symtrunc.kernel.evaluation import Evaluation, holds
from symtrunc.kernel.formulas import Binder, Cases, Gaps, gaps_of
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.lower import Lowering, declare
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.schedule import schedule
from symtrunc.kernel.stable import unless_cancelled
from symtrunc.kernel.state import Layout, is_exact, lay_out
from symtrunc.kernel.status import Status, compare
from symtrunc.kernel.tolerance import Tolerance
from symtrunc.kernel.translate import EPSILON, Inputs, Translator
from symtrunc.symbolic.facts import Facts

ROUNDING = Dummy("rounding", nonnegative=True)
_ROUNDINGS_IN_A_MEAN = 4  # by which a mean can hide a degenerate sample
_ROUNDINGS_FORGIVEN = 256  # before statistics count as those of no sample
_THRESHOLDS = Dummy("threshold0"), Dummy("threshold1")

Values = dict[Symbol, Value]


def build_kernel(
    derivation: Derivation, constants: Mapping[Symbol, Expr], any_precision: bool = False
) -> Kernel:
    """Return the kernel with these constants baked in. Those left out become parameters."""
    binder = Binder(dict(constants), Lowering(any_precision))
    if binder.bind(derivation.provisos) is sp.false:
        raise UnavailableError(
            f"The derivation holds where {derivation.provisos}. Derive the problem again with the new constants."
        )
    return Kernel(centre(derivation), binder)


@dataclass(frozen=True)
class Kernel:
    """The Functions of one problem, each built when it is first asked for.

    All take flat reals, and end with `constants`, except `init` and `merge`, which take none. A state is one real
    for each parameter of `state_log_lr` before the constants.

        log_lr(n, *s, *m)                           the pair
        first_try(n, *s, *m)                        the same, or NaN where a sum cancels; None if none can
        sups(n, *s, *m)                             the sups of ℓ over W, H0 and H1
        maximisers(n, *s, *m)                       the parameters at each of the three sups, in turn
        b(*parameters)                              the log normaliser; NaN outside its domain
        init()                                      the state of no observations
        update(*state, *observation)                the next state
        single(*state, *observation)                the state of that observation alone, to be merged
        merge(*state, *later_state)                 the state of both samples
        statistics(*state)                          (n, *s, *m)
        possible(*state)                            false if the data break a constraint of all of W
        state_log_lr(*state)                        the pair, accurate wherever the data lie
        decision(*state, threshold0, threshold1)    a `Status` as an int, then the pair; thresholds are log(1/c)
    """

    derivation: Derivation
    binder: Binder

    @cached_property
    def constants(self) -> tuple[Symbol, ...]:
        """The constants left as parameters. At any precision the last is the relative rounding of the data."""
        left = [
            symbol
            for symbol in self.derivation.problem.symbolic_constants
            if symbol not in self.binder.values
        ]
        return (*left, ROUNDING) if self._any_precision else tuple(left)

    @cached_property
    def layout(self) -> Layout:
        family, bind = self.derivation.problem.family, self.binder.bind
        Y, T = self.binder.with_routines(
            (tuple(map(bind, family.Y.values())), tuple(map(bind, family.T.values())))
        )
        layout = lay_out(self.derivation.statistics, Y, T, wide=not self._any_precision)
        return replace(layout, definitions=self._bound(layout.definitions))

    def function(
        self, name: str, parameters: Sequence[Symbol], results: Sequence[Expr], comment: str = ""
    ) -> Function:
        """Lower further results of the problem, in `parameters` and the constants."""
        lowered = self.binder.with_routines(tuple(map(self.binder.bind, results)))

        def body(graph: Graph, values: Values) -> Value:
            translator = self._careful(Inputs(graph, values, any_precision=self._any_precision))
            return graph.join(*(translator.value(result, Facts()) for result in lowered))

        return self._define(name, parameters, body, comment)

    @cached_property
    def log_lr(self) -> Function:
        comment = "The pair of log likelihood ratios, from n, the means s of Y and the maxima m of T."
        return self._define("log_lr", self._arguments, lambda *at: self._at_statistics(*at).log_lr(), comment)

    @cached_property
    def first_try(self) -> Function | None:
        def body(graph: Graph, values: Values) -> Value:
            evaluation = self._at_statistics(graph, values)
            return replace(evaluation, value=evaluation.translator.value).log_lr()

        cancels = unless_cancelled.function() in self.log_lr.callees
        return self._define("first_try", self._arguments, body) if cancels else None

    @cached_property
    def sups(self) -> Function:
        sups = self._sup_cases(lambda case: case.value)

        def body(graph: Graph, values: Values) -> Value:
            evaluation = self._at_statistics(graph, values)
            return graph.join(*(evaluation.sup(index, cases) for index, cases in enumerate(sups)))

        return self._define(
            "sups", self._arguments, body, "The sups of the mean log-likelihood over W, H0 and H1."
        )

    @cached_property
    def maximisers(self) -> Function:
        parameters = self.derivation.problem.family.parameters
        sups = self._sup_cases(lambda case: tuple(case.point.get(symbol, sp.nan) for symbol in parameters))

        def body(graph: Graph, values: Values) -> Value:
            evaluation = self._at_statistics(graph, values)
            return graph.join(
                *(x for index, cases in enumerate(sups) for x in evaluation.maximiser(index, cases))
            )

        return self._define(
            "maximisers", self._arguments, body, "The best parameters in W, then in H0, then in H1."
        )

    @cached_property
    def b(self) -> Function:
        normaliser = self.derivation.normaliser
        cases = self.binder.with_routines(self.binder.cases([(normaliser.working, normaliser.domain)]))
        family = self.derivation.problem.family

        def body(graph: Graph, values: Values) -> Value:
            translator = self._careful(Inputs(graph, values, any_precision=self._any_precision))
            whole = self._are_whole(graph, {symbol: values[symbol] for symbol in family.parameters})
            return graph.choose(whole, translator.cases(cases, self._assumed, translator.value), graph.nan)

        return self._define(
            "b", family.parameters, body, "The log normaliser, or NaN outside the parameter space."
        )

    @cached_property
    def init(self) -> Function:
        graph = Graph()
        return schedule(
            graph, "init", [], self._pack(graph, self.layout.empty(graph)), "The state of no observations."
        )

    @cached_property
    def update(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            return self._pack(graph, self.layout.merge(graph, values, self._single(graph, values)))

        comment = "Take in one observation. One outside the sample space turns n into NaN."
        return self._define("update", self._state_and_observation, body, comment)

    @cached_property
    def single(self) -> Function:
        return self._define(
            "single", self._state_and_observation, lambda *at: self._pack(at[0], self._single(*at))
        )

    @cached_property
    def merge(self) -> Function:
        graph, symbols = Graph(), self.layout.symbols
        twins = [Dummy(symbol.name) for symbol in symbols]
        values = declare(graph, [*symbols, *twins])
        late = {symbol: values[twin] for symbol, twin in zip(symbols, twins, strict=True)}
        return schedule(
            graph, "merge", list(values.values()), self._pack(graph, self.layout.merge(graph, values, late))
        )

    @cached_property
    def statistics(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            translator = self._careful(self.layout.inputs(graph, values, self._any_precision))
            return graph.join(*(translator.value(symbol, Facts()) for symbol in self._arguments))

        return self._define("statistics", self.layout.symbols, body, "n, the means of Y and the maxima of T.")

    @cached_property
    def possible(self) -> Function:
        return self._define("possible", self.layout.symbols, lambda *at: self._at_state(*at).feasible(0))

    @cached_property
    def state_log_lr(self) -> Function:
        comment = "The pair of log likelihood ratios of the observations so far."
        return self._define(
            "state_log_lr", self.layout.symbols, lambda *at: self._at_state(*at).log_lr(), comment
        )

    @cached_property
    def decision(self) -> Function:
        state = self.layout.symbols
        explain = self._define(
            "fault", state, lambda *at: self._at_state(*at).fault(), "Why a log_lr is NaN."
        )

        def body(graph: Graph, values: Values) -> Value:
            arguments = [values[symbol] for symbol in (*state, *self.constants)]
            pair = graph.split(graph.named("log_lr", graph.call(self.state_log_lr, *arguments)))
            carry_on = graph.leaf(nodes.integer(Status.CONTINUE))
            has_nan = graph.some(graph.apply("isnan", value) for value in pair)
            fault = graph.named("status", graph.choose(has_nan, graph.call(explain, *arguments), carry_on))
            outcome = graph.call(compare.function(), *pair, *(values[symbol] for symbol in _THRESHOLDS))
            return graph.join(graph.choose(graph.apply("==", fault, carry_on), outcome, fault), *pair)

        comment = "The status of the test at thresholds log(1/c), and the pair of log likelihood ratios."
        return self._define("decision", (*state, *_THRESHOLDS), body, comment)

    @property
    def _any_precision(self) -> bool:
        return self.binder.lowering.any_precision

    @property
    def _rounding(self) -> Expr:
        return ROUNDING if self._any_precision else EPSILON / 2

    @property
    def _arguments(self) -> tuple[Symbol, ...]:
        statistics = self.derivation.statistics
        return statistics.n, *statistics.s, *statistics.m

    @property
    def _state_and_observation(self) -> tuple[Symbol, ...]:
        return *self.layout.symbols, *self.derivation.problem.family.observation

    @cached_property
    def _gaps(self) -> Gaps:
        return gaps_of(self.derivation, self.binder)

    @cached_property
    def _assumption(self) -> Any:
        return self.binder.bind(sp.And(self.derivation.problem.assume, self.derivation.provisos))

    @cached_property
    def _assumed(self) -> Facts:
        return Facts(self._assumption)

    @cached_property
    def _attainable(self) -> Any:
        """The attainable statistics, without the conditions that follow from the others."""
        kept = list(sp.And.make_args(self.binder.bind(self.derivation.statistics.attainable)))
        for condition in sorted(kept, key=lambda part: (-sp.count_ops(part), sp.default_sort_key(part))):
            others = [other for other in kept if other != condition]
            # A log or a root says something only where the others keep it real.
            if all(
                part.lhs.is_polynomial() and part.rhs.is_polynomial()
                for other in kept
                for part in other.atoms(sp.Rel)
            ):
                kept = others if self._assumed.given(*others).implies(condition) else kept
        return sp.And(*kept)

    @cached_property
    def _facts(self) -> Facts:
        statistics = self.derivation.statistics
        return self._assumed.given(
            self.binder.bind(statistics.attainable), sp.Gt(statistics.n, 0, evaluate=False)
        )

    @cached_property
    def _exact_maxima(self) -> frozenset[Symbol]:
        """The maxima that a comparison with a rounded constant treats rightly."""
        pairs = zip(self.derivation.statistics.m, self.derivation.problem.family.T.values(), strict=True)
        return frozenset(m for m, t in pairs if is_exact(t) and not self._any_precision)

    def _define(
        self,
        name: str,
        parameters: Sequence[Symbol],
        body: Callable[[Graph, Values], Value],
        comment: str = "",
    ) -> Function:
        graph = Graph()
        values = declare(graph, [*parameters, *self.constants])
        return schedule(graph, name, list(values.values()), body(graph, values), comment)

    def _careful(self, inputs: Inputs) -> Translator:
        return Translator(inputs) if self._any_precision else Careful(inputs)

    def _bound(self, definitions: Mapping[Symbol, Expr]) -> dict[Symbol, Expr]:
        lowered = self.binder.with_routines(tuple(map(self.binder.bind, definitions.values())))
        return dict(zip(definitions, lowered, strict=True))

    def _sup_cases(self, item: Callable[[Case], Any]) -> tuple[Cases, ...]:
        sups = ([(item(case), case.condition) for case in sup.cases] for sup in self.derivation.sups)
        return self.binder.with_routines(tuple(map(self.binder.cases, sups)))

    def _pack(self, graph: Graph, state: Values) -> Value:
        return graph.join(*(state[symbol] for symbol in self.layout.symbols))

    def _are_whole(self, graph: Graph, values: Values) -> Value:
        whole = [
            value for symbol, value in values.items() if symbol in self.derivation.problem.family.integers
        ]
        return graph.every(graph.apply("==", graph.apply("floor", value), value) for value in whole)

    def _single(self, graph: Graph, values: Values) -> Values:
        family, inputs = (
            self.derivation.problem.family,
            Inputs(graph, values, any_precision=self._any_precision),
        )
        observation = {symbol: values[symbol] for symbol in family.observation}
        space = self.binder.with_routines((self.binder.bind(family.sample_space),))[0]
        tolerance = Tolerance(self._rounding, {}, () if self._any_precision else observation)
        checks = [graph.apply("isfinite", value) for value in observation.values()]
        checks += [self._are_whole(graph, observation), holds(self._careful(inputs), tolerance, space)]
        return self.layout.single(inputs, graph.every(checks))

    def _at_statistics(self, graph: Graph, values: Values) -> Evaluation:
        statistics, rounding = self.derivation.statistics, self._rounding
        spreads = self._bound({spread.symbol: spread.definition for spread in statistics.spreads})
        raw = Translator(Inputs(graph, values, {}, spreads, self._any_precision))
        size = graph.apply("+", *(graph.apply("abs", values[symbol]) for symbol in self._arguments))
        n = values[statistics.n]
        checks = [graph.apply(">", n, graph.zero), graph.apply("<", size, graph.inf)]
        checks.append(raw.condition(self._assumption, Facts()))
        checks.append(holds(raw, Tolerance(_ROUNDINGS_FORGIVEN * rounding, spreads), self._attainable))
        clamped = {
            symbol: sp.Max(spread, 0, evaluate=False) if self._facts.nonnegative(symbol) else spread
            for symbol, spread in spreads.items()
        }
        translator = self._careful(replace(raw.inputs, definitions=clamped))
        value = translator.value
        if isinstance(translator, Careful):
            translator = watchful = Watchful(translator)
            value = watchful.checked
        has_means = self._gaps.unbounded.has(*statistics.s, *spreads) if statistics.s else False
        degeneracy = Tolerance(rounding * (_ROUNDINGS_IN_A_MEAN if has_means else 1), spreads)
        support = Tolerance(rounding, spreads, self._exact_maxima)
        return Evaluation(
            translator, value, self._gaps, n, graph.every(checks), self._facts, support, degeneracy
        )

    def _at_state(self, graph: Graph, values: Values) -> Evaluation:
        n, definitions = self.derivation.statistics.n, self.layout.definitions
        translator = self._careful(self.layout.inputs(graph, values, self._any_precision))
        valid = graph.every(
            [graph.apply(">", values[n], graph.zero), translator.condition(self._assumption, Facts())]
        )
        # Each observation adds its own noise to a sum.
        noise = 16 * EPSILON if self._any_precision else sp.Rational(wide.NOISE) / 4
        support = Tolerance(self._rounding, definitions, self._exact_maxima)
        degeneracy = Tolerance(n * noise, definitions)
        return Evaluation(
            translator, translator.value, self._gaps, values[n], valid, self._facts, support, degeneracy
        )
