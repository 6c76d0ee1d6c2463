"""The kernel of a problem: every Function that a back end runs or an export prints."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Dummy, Expr, Symbol

from symtrunc.derivation.centring import centre
from symtrunc.derivation.results import Derivation
from symtrunc.errors import UnavailableError
from symtrunc.kernel import nodes
from symtrunc.kernel.bound import ROUNDING, BoundProblem, Values
from symtrunc.kernel.formulas import Binder
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.lower import Lowering, declare
from symtrunc.kernel.merging import merge_logs
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.schedule import schedule
from symtrunc.kernel.state import Layout
from symtrunc.kernel.status import Status, compare
from symtrunc.symbolic.facts import Facts

_THRESHOLDS = Dummy("threshold0"), Dummy("threshold1")

Body = Callable[[Graph, Values], Value]


def build_kernel(
    derivation: Derivation, constants: Mapping[Symbol, Expr], any_precision: bool = False
) -> Kernel:
    """Return the kernel with these constants baked in. Those left out become parameters."""
    binder = Binder(dict(constants), Lowering(any_precision))
    if binder.bind(derivation.provisos) is sp.false:
        raise UnavailableError(
            f"The derivation holds where {derivation.provisos}. "
            "Derive the problem again with the new constants."
        )
    return Kernel(centre(derivation), binder)


@dataclass(frozen=True)
class Kernel:
    """The Functions of one problem, each built when it is first asked for.

    All take flat reals, and end with `constants`, except `init` and the merges, which take none. A state is
    one real for each parameter of `state_log_lr` before the constants.

        log_lr(n, *s, *m)                           the pair
        sups(n, *s, *m)                             the sups of ℓ over W, H0 and H1
        maximisers(n, *s, *m)                       the parameters at each of the three sups, in turn
        b(*parameters)                              the log normaliser; NaN outside its domain
        init()                                      the state of no observations
        update(*state, *observation)                the next state
        step(*state, *observation)                  the same, but n is inf where doubles lack the range
        single(*state, *observation)                the state of that observation alone, for `step`
        merge(*state, *later_state)                 the state of both samples
        loose_merge(*state, *later_state)           the same, good only as the later state of a `merge`
        statistics(*state)                          (n, *s, *m)
        possible(*state)                            false if the data break a constraint of all of W
        state_log_lr(*state)                        the pair, accurate wherever the data lie
        decision(*state, threshold0, threshold1)    a `Status`, then the pair; thresholds are log(1/c)

    Two short cuts serve long loops. They are None where the loop of a solver would take most of the time.

        first_try(n, *s, *m)                        whether the point is ordinary, then log_lr or NaN if it is
        carries_on(*state, threshold0, threshold1)  true only where the decision is sure to be CONTINUE
    """

    derivation: Derivation
    binder: Binder
    from_doubles: bool = False  # at any precision, whether a state may have been begun in doubles

    @cached_property
    def constants(self) -> tuple[Symbol, ...]:
        """The constants left as parameters. At any precision, the last is the data's relative rounding."""
        symbols = self.derivation.problem.symbolic_constants
        left = tuple(symbol for symbol in symbols if symbol not in self.binder.values)
        return (*left, ROUNDING) if self._bound.any_precision else left

    @property
    def layout(self) -> Layout:
        return self._bound.layout

    @cached_property
    def limit(self) -> float:
        """Doubles serve for statistics between this size and its reciprocal."""
        return float(self._bound.limit)

    def function(
        self, name: str, parameters: Sequence[Symbol], results: Sequence[Expr], comment: str = ""
    ) -> Function:
        """Lower further results of the problem, in `parameters` and the constants."""

        def body(graph: Graph, values: Values) -> Value:
            translator = self._bound.translator(graph, values)
            return graph.join(*(translator.value(result, Facts()) for result in self._bound.lowered(results)))

        return self._define(name, parameters, body, comment)

    @cached_property
    def log_lr(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            return self._bound.at_statistics(graph, values).log_lr()

        comment = "The pair of log likelihood ratios, from n, the means s of Y and the maxima m of T."
        return self._define("log_lr", self._bound.arguments, body, comment)

    @cached_property
    def first_try(self) -> Function | None:
        def body(graph: Graph, values: Values) -> Value:
            return merge_logs(
                graph, self._bound.at_statistics(graph, values, ordinary=True).ordinary_log_lr()
            )

        return (
            None
            if self._bound.gaps.usually_iterate
            else self._define("first_try", self._bound.arguments, body)
        )

    @cached_property
    def sups(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            evaluation = self._bound.at_statistics(graph, values)
            sups = self._bound.sup_cases(lambda case: case.value)
            unbounded = self._bound.lowered(sup.unbounded for sup in self.derivation.sups)
            return graph.join(*map(evaluation.sup, range(3), sups, unbounded, strict=True))

        comment = "The sups of the mean log-likelihood over W, H0 and H1."
        return self._define("sups", self._bound.arguments, body, comment)

    @cached_property
    def maximisers(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            evaluation = self._bound.at_statistics(graph, values)
            parameters = self.derivation.problem.family.parameters
            sups = self._bound.sup_cases(lambda case: tuple(case.point.get(x, sp.nan) for x in parameters))
            return graph.join(*(x for sup in enumerate(sups) for x in evaluation.maximiser(*sup)))

        comment = "The best parameters in W, then in H0, then in H1."
        return self._define("maximisers", self._bound.arguments, body, comment)

    @cached_property
    def b(self) -> Function:
        normaliser, parameters = self.derivation.normaliser, self.derivation.problem.family.parameters

        def body(graph: Graph, values: Values) -> Value:
            cases = self.binder.with_routines(self.binder.cases([(normaliser.working, normaliser.domain)]))
            translator = self._bound.translator(graph, values)
            b = translator.cases(cases, self._bound.assumed, translator.value)
            return graph.choose(self._bound.are_whole(graph, values, parameters), b, graph.nan)

        return self._define("b", parameters, body, "The log normaliser, or NaN outside the parameter space.")

    @cached_property
    def init(self) -> Function:
        graph = Graph()
        empty = self._pack(graph, self.layout.empty(graph))
        return schedule(graph, "init", [], empty, "The state of no observations.")

    @cached_property
    def update(self) -> Function:
        return self._update(watch_range=False)

    @cached_property
    def step(self) -> Function:
        return self._update(watch_range=not self._bound.any_precision)

    @cached_property
    def single(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            return self._pack(graph, self._bound.single(graph, values, watch_range=True))

        return self._define("single", self._state_and_observation, body)

    @cached_property
    def merge(self) -> Function:
        return self._merge(loose=False)

    @cached_property
    def loose_merge(self) -> Function:
        return self._merge(loose=True)

    @cached_property
    def statistics(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            evaluation = self._bound.at_state(graph, values)
            return graph.join(*(evaluation.value(symbol, Facts()) for symbol in self._bound.arguments))

        return self._define("statistics", self.layout.symbols, body, "n, the means of Y and the maxima of T.")

    @cached_property
    def possible(self) -> Function:
        return self._define(
            "possible", self.layout.symbols, lambda *at: self._bound.at_state(*at).feasible(0)
        )

    @cached_property
    def state_log_lr(self) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            return self._bound.at_state(graph, values).log_lr()

        comment = "The pair of log likelihood ratios of the observations so far."
        return self._define("state_log_lr", self.layout.symbols, body, comment)

    @cached_property
    def decision(self) -> Function:
        state = self.layout.symbols
        explain = self._define(
            "fault", state, lambda *at: self._bound.at_state(*at).fault(), "Why a log_lr is NaN."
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

    @cached_property
    def carries_on(self) -> Function | None:
        def body(graph: Graph, values: Values) -> Value:
            return self._bound.at_state(graph, values).is_below([values[symbol] for symbol in _THRESHOLDS])

        parameters = (*self.layout.symbols, *_THRESHOLDS)
        return None if self._bound.gaps.iterate else self._define("carries_on", parameters, body)

    @cached_property
    def _bound(self) -> BoundProblem:
        return BoundProblem(self.derivation, self.binder, self.from_doubles)

    @property
    def _state_and_observation(self) -> tuple[Symbol, ...]:
        return *self.layout.symbols, *self.derivation.problem.family.observation

    def _update(self, watch_range: bool) -> Function:
        def body(graph: Graph, values: Values) -> Value:
            single = self._bound.single(graph, values, watch_range)
            return self._pack(graph, self.layout.merge(graph, values, single))

        comment = "Take in one observation. One outside the sample space turns n into NaN."
        return self._define("update", self._state_and_observation, body, comment)

    def _merge(self, loose: bool) -> Function:
        graph, symbols = Graph(), self.layout.symbols
        twins = [Dummy(symbol.name) for symbol in symbols]
        values = declare(graph, [*symbols, *twins])
        late = {symbol: values[twin] for symbol, twin in zip(symbols, twins, strict=True)}
        merged = self._pack(graph, self.layout.merge(graph, values, late, loose))
        return schedule(graph, "merge", list(values.values()), merged)

    def _define(self, name: str, parameters: Sequence[Symbol], body: Body, comment: str = "") -> Function:
        graph = Graph()
        values = declare(graph, [*parameters, *self.constants])
        return schedule(graph, name, list(values.values()), body(graph, values), comment)

    def _pack(self, graph: Graph, state: Values) -> Value:
        return graph.join(*(state[symbol] for symbol in self.layout.symbols))
