"""Translate SymPy expressions into a graph of plain floating-point operations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any, cast

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import XLogY
from symtrunc.errors import UnavailableError
from symtrunc.kernel import nodes, stable
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.invoke import Invoke
from symtrunc.symbolic.facts import Facts, negated

EPSILON = sp.Dummy("epsilon", positive=True)
_DIGITS = 45  # of a folded constant: more than a wide number holds
_LARGEST = 2.0**960  # of a constant whose low part and small multiples are in range
LARGEST_PRODUCT = 16  # higher powers go to pow
_PRIMITIVES = {
    **{getattr(sp, name): name for name in ("exp", "sin", "cos", "tan", "asin", "acos", "atan", "atan2")},
    sp.sinh: "sinh",
    sp.cosh: "cosh",
    sp.tanh: "tanh",
    sp.Abs: "abs",
    sp.Min: "min",
    sp.Max: "max",
    stable.Expm1: "expm1",
}
_REWRITES = {
    **dict.fromkeys((sp.asinh, sp.acosh, sp.atanh, sp.acoth), sp.log),
    **dict.fromkeys((sp.sign, sp.Heaviside, sp.KroneckerDelta), sp.Piecewise),
    **dict.fromkeys((sp.Mod, sp.frac), sp.floor),
    **dict.fromkeys((sp.sec, sp.csc, sp.cot), sp.sin),
    **dict.fromkeys((sp.sech, sp.csch, sp.coth), sp.exp),
}
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Slack(sp.Function):  # type: ignore[misc]
    """The tolerance in `difference <= Slack(tolerance)`: a rough value, and never part of the difference."""

    @classmethod
    def eval(cls, tolerance: Expr) -> Expr | None:
        return tolerance if tolerance.is_zero else None


@dataclass(frozen=True)
class Inputs:
    """What each symbol stands for: a value, one that has a low part as well, or an expression."""

    graph: Graph
    values: Mapping[Symbol, Value]
    lows: Mapping[Symbol, Value] = field(default_factory=dict)
    definitions: Mapping[Symbol, Expr] = field(default_factory=dict)
    any_precision: bool = False


@lru_cache(maxsize=4096)
def exact(number: Expr) -> Fraction | None:
    """Return a real number as a fraction, good to 45 digits, if it is within the range of doubles."""
    value = number if number.is_Rational else number.evalf(_DIGITS, chop=False)
    if not (value.is_Rational or value.is_Float) or abs(value) > 2**1023:
        return None
    return Fraction(*sp.Rational(value).as_numer_denom()) if abs(value) > sp.S.Half**1100 else Fraction(0)


class Translator:
    """Each operation rounds once, in a form that `stable` has chosen. `facts` hold where a value is used."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.graph = inputs, inputs.graph
        self._done: dict[tuple[Any, ...], Any] = {}

    def value(self, expression: Expr, facts: Facts) -> Value:
        return self._once(self._value, expression, facts)

    def condition(self, condition: Boolean, facts: Facts) -> Value:
        return self._once(self._condition, condition, facts)

    def upper_bound(self, expression: Expr, facts: Facts) -> Value:
        """Return a value that is no less than `value`, and may be cheaper."""
        return self.value(expression, facts)

    def cases(
        self, cases: Sequence[tuple[Any, Boolean]], facts: Facts, value: Callable[[Any, Facts], Value]
    ) -> Value:
        """Return the value of the first (item, condition) that holds, or NaNs."""
        graph, arms = self.graph, []
        for item, condition in cases:
            test = self.condition(condition, facts)
            known = condition is not sp.true and not condition.has(Slack, Invoke)
            result = value(item, facts.given(condition) if known else facts)
            nothing = graph.join(*[graph.nan] * len(result.types))
            arms += [(self._failed(test), nothing), (test, result)]
            if test is graph.true:
                break
            facts = facts.given(negated(condition)) if known else facts
        return graph.first(arms, nothing)

    def _failed(self, test: Value) -> Value:
        """Say whether a test reads the NaN of a solver that failed, which must not just pass for false."""
        graph = self.graph
        return graph.some(
            graph.every([graph.reaches(test, result, lambda _: True), graph.apply("isnan", result)])
            for call in graph.members(test.below & graph.iterating)
            for result in graph.split(call)
            if result.bit & test.below and result.types == ("real",)
        )

    def _once[T](self, work: Callable[[Any, Facts], T], subject: Any, facts: Facts) -> T:
        key = (work, subject, id(facts))
        if key not in self._done:
            self._done[key] = work(subject, facts), facts
        return cast(T, self._done[key][0])

    def _value(self, expression: Expr, facts: Facts) -> Value:
        graph, arguments = self.graph, expression.args
        if expression.is_number and (number := self._number(expression)):
            return number
        if expression.is_Symbol:
            return self._symbol(expression, facts)
        if expression.is_Add or expression.is_Mul or expression.is_Pow:
            return self._product(expression, facts)
        if type(expression) in _PRIMITIVES:
            return graph.apply(
                _PRIMITIVES[type(expression)], *(self.value(part, facts) for part in arguments)
            )
        match expression:
            case sp.log() if (safe := stable.without_overflow(arguments[0])) is not None:
                return self.value(safe, facts)
            case sp.log() | stable.SafeLog():
                return self._log(arguments[0], facts)
            case XLogY():
                x, logarithm = self.value(arguments[0], facts), self.value(sp.log(arguments[1]), facts)
                return graph.choose(
                    self._vanishes(arguments[0], facts), graph.zero, graph.apply("*", x, logarithm)
                )
            case sp.floor():
                return self._floor(arguments[0], facts)
            case sp.ceiling():
                return graph.apply("neg", self._floor(-arguments[0], facts))
            case sp.Piecewise():
                return self.cases([pair.args for pair in arguments], facts, self.value)
            case Invoke():
                passed = (self._argument(argument, facts) for argument in expression.arguments)
                return graph.split(graph.call(expression.function, *passed))[int(expression.index)]
        rewritten = (
            expression.rewrite(_REWRITES[type(expression)]) if type(expression) in _REWRITES else expression
        )
        if rewritten == expression:
            raise UnavailableError(
                f"There is no numerical routine for {type(expression).__name__}, in {expression}. "
                "State the problem without it."
            )
        return self.value(rewritten, facts)

    def _number(self, number: Expr) -> Value | None:
        graph = self.graph
        if number.is_Rational or number.is_Float or not self.inputs.any_precision:
            if (fraction := exact(number)) is not None:
                return graph.number(fraction)
            number = sp.oo * sp.sign(number.evalf()) if number.is_extended_real else sp.nan
        infinities = {sp.oo: graph.inf, -sp.oo: graph.apply("neg", graph.inf), sp.pi: graph.leaf(nodes.PI)}
        if number in infinities:
            return infinities[number]
        if number.is_NumberSymbol:
            return (
                graph.apply("exp", graph.one)
                if number is sp.E
                else graph.number(Fraction(str(number.evalf(1000))))
            )
        return graph.nan if number.is_Atom else None

    def _symbol(self, symbol: Symbol, facts: Facts) -> Value:
        if symbol in self.inputs.definitions:
            return self.graph.named(symbol.name, self.value(self.inputs.definitions[symbol], facts))
        return self.graph.leaf(nodes.EPSILON) if symbol == EPSILON else self.inputs.values[symbol]

    def _argument(self, argument: Expr, facts: Facts) -> Value:
        return self.value(argument, facts)

    def _floor(self, argument: Expr, facts: Facts) -> Value:
        # One division, so that a whole quotient is exact.
        top, bottom = argument.as_numer_denom()
        return self.graph.apply(
            "floor", self.graph.apply("/", self.value(top, facts), self.value(bottom, facts))
        )

    def _vanishes(self, weight: Expr, facts: Facts) -> Value:
        """Test the x of x·log(y) for 0. Rounding may have pushed one that cannot be negative below it."""
        one_sided = weight.is_Add and facts.nonnegative(weight)
        return self.condition((sp.Le if one_sided else sp.Eq)(weight, 0, evaluate=False), facts)

    def _product(self, expression: Expr, facts: Facts) -> Value:
        graph = self.graph
        constant, above, below = factorise(expression)
        above.sort(key=lambda power: power[0] != EPSILON)  # beside the constant, where compilers fold it
        top = [self._power(base, exponent, facts) for base, exponent in above]
        bottom = [self._power(base, exponent, facts) for base, exponent in below]
        negative = constant.could_extract_minus_sign()
        size = self.value(-constant if negative else constant, facts)
        result = graph.apply("*", size, *top)
        result = graph.apply("neg", result) if negative else result
        return graph.apply("/", result, graph.apply("*", *bottom)) if bottom else result

    def _power(self, base: Expr, exponent: Expr, facts: Facts) -> Value:
        graph = self.graph
        if exponent == 1:
            return self._once(self._sum, base, facts) if base.is_Add else self.value(base, facts)
        if exponent.is_Integer and exponent <= LARGEST_PRODUCT:
            return graph.apply(
                "*",
                self._power(base, exponent // 2, facts),
                self._power(base, exponent - exponent // 2, facts),
            )
        if exponent.is_Rational and exponent.q == 2 and exponent <= LARGEST_PRODUCT:
            root = graph.apply("sqrt", self.value(base, facts))
            return (
                root
                if exponent.p == 1
                else graph.apply("*", self.value(base ** (exponent.p // 2), facts), root)
            )
        return graph.apply("pow", self.value(base, facts), self.value(exponent, facts))

    def _sum(self, total: Expr, facts: Facts) -> Value:
        if total.is_number:
            return self.graph.apply("+", *(self.value(term, facts) for term in total.args))
        paired = stable.pair_terms(total)
        return self._add(stable.group_terms(paired), facts) if paired.is_Add else self.value(paired, facts)

    def _add(self, terms: tuple[Expr, ...], facts: Facts) -> Value:
        graph, total = self.graph, self.graph.zero
        for term in terms:
            subtract = term.is_number and term.could_extract_minus_sign() and total is not graph.zero
            total = graph.apply(
                "-" if subtract else "+", total, self.value(-term if subtract else term, facts)
            )
        return total

    def _log(self, argument: Expr, facts: Facts) -> Value:
        graph = self.graph
        if argument.is_number or self._is_input(argument) or self._is_input(-argument):
            return graph.apply("log", self.value(argument, facts))
        top, bottom, excess = stable.ratio(argument)
        if facts.nonnegative(excess) and facts.nonnegative(bottom):
            return graph.apply("log1p", self.value(excess / bottom, facts))
        parts = (self.value(part, facts) for part in (top, bottom, excess))
        return graph.call(stable.log_ratio.function(), *parts)

    def _is_input(self, expression: Expr) -> bool:
        """Say whether an expression is an input that one double holds in full."""
        return expression in self.inputs.values and expression not in self.inputs.lows

    def _condition(self, condition: Boolean, facts: Facts) -> Value:
        graph = self.graph
        if condition.is_Relational:
            return self._relation(condition.rel_op, condition.lhs, condition.rhs, facts)
        if condition in (sp.true, sp.false):
            return graph.true if condition else graph.false
        if not isinstance(condition, sp.And | sp.Or | sp.Not | sp.ITE):
            return self.condition(condition.to_nnf(simplify=False), facts)
        parts = [self.condition(part, facts) for part in condition.args]
        if isinstance(condition, sp.ITE):
            return graph.choose(*parts)
        if isinstance(condition, sp.Not):
            return graph.apply("not", *parts)
        parts.sort(key=lambda part: bool(part.below & graph.costly))
        return graph.every(parts) if isinstance(condition, sp.And) else graph.some(parts)

    def _relation(self, operator: str, left: Expr, right: Expr, facts: Facts) -> Value:
        graph = self.graph
        if isinstance(left, Slack):
            return self._relation(_FLIPPED[operator], right, left, facts)
        if isinstance(right, Slack):
            return graph.apply(operator, self.value(left, facts), self._rough(right.args[0], facts))
        if left.is_infinite or right.is_infinite or (left - right).is_number:
            return graph.apply(operator, self.value(left, facts), self.value(right, facts))
        factor, difference = stable.primitive(left - right)
        operator = _FLIPPED[operator] if factor < 0 else operator
        constant, varying = stable.split_constant(difference, sp.Add)
        if self._is_input(varying) or isinstance(varying, Invoke):
            return graph.apply(operator, self.value(varying, facts), self.value(-constant, facts))
        return graph.apply(operator, self.value(difference, facts), graph.zero)

    def _rough(self, expression: Expr, facts: Facts) -> Value:
        """Return a value of which only the leading digit matters."""
        return self.value(expression, facts)


Powers = list[tuple[Expr, Expr]]


def factorise(expression: Expr) -> tuple[Expr, Powers, Powers]:
    """Return the constant of a product, and the (base, exponent) above and below its fraction bar."""
    constant, varying = (
        (sp.S.One, expression) if expression.is_number else stable.split_constant(expression, sp.Mul)
    )
    above: Powers = []
    below: Powers = []
    for factor in sp.Mul.make_args(varying):
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        if base.is_Add and exponent.is_Rational:
            scale, bare = stable.primitive(base)
            if (scale**exponent).is_Rational:  # so that multiples of a sum share one power
                constant, base = constant * scale**exponent, bare
        if exponent.is_number and exponent.is_negative:
            below.append((base, -exponent))
        else:
            above.append((base, exponent))
    if constant.is_real and constant != 0 and not 1 / _LARGEST < abs(float(constant)) < _LARGEST:
        # Taken in two halves, a constant such as exp(720) can still give a product that a double holds.
        root = sp.sqrt(abs(constant))
        constant /= root
        (below if below else above).append((1 / root if below else root, sp.S.One))
    return constant, above, below
