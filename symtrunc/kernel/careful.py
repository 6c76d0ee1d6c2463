"""Translators that deal with sums whose terms may cancel."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import XLogY
from symtrunc.kernel import nodes, stable, wide
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.routine import Routine
from symtrunc.kernel.translate import EPSILON, LARGEST_PRODUCT, Inputs, Translator, exact, factorise
from symtrunc.symbolic.facts import Facts

Wide = tuple[Value, Value]  # high and low; the low part is the literal 0 where one double says it all
_ULPS_IN_A_TERM = 256  # a generous bound
# How much of its terms a plain sum must keep. Beside an edge a gap is a square, so rounding the inputs costs
# half the bits that one sum loses. A sum of sums that have already cancelled gets no such allowance.
_LEAST_SHARE, _LEAST_AFTER_ANOTHER = Fraction(1, 1024), Fraction(1, 128)
# What w + log|w| is, for the result w of each routine for Lambert's W.
_LAMBERT_TARGETS: dict[str, Callable[[Expr], Expr]] = {
    "lambert_principal": lambda x: sp.log(sp.Abs(x)),
    "lambert_lower": lambda x: sp.log(-x),
    "lambert_exp": lambda k: k,
    "lambert_gap": lambda k: -1 - k,
}


class WideArithmetic:
    """Operations on wide numbers in a graph, each by the cheapest routine that its operands allow."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def call(self, routine: Routine[..., Any], *arguments: Value) -> Wide:
        high, low = self.graph.split(self.graph.call(routine.function(), *arguments))
        return high, low

    def negate(self, x: Wide) -> Wide:
        return self.graph.apply("neg", x[0]), self.graph.apply("neg", x[1])

    def add(self, x: Wide, y: Wide) -> Wide:
        if x[1] is y[1] is self.graph.zero:
            return self.call(wide.exact_sum, x[0], y[0])
        return self.call(wide.wide_add, *x, *y)

    def multiply(self, x: Wide, y: Wide) -> Wide:
        graph = self.graph
        if x[1] is graph.zero and _is_power_of_two(x[0]):
            return graph.apply("*", x[0], y[0]), y[1] if y[1] is graph.zero else graph.apply("*", x[0], y[1])
        if x[1] is y[1] is graph.zero:
            return self.call(wide.exact_product, x[0], y[0])
        return self.call(wide.wide_multiply, *x, *y)

    def choose(self, condition: Value, x: Wide, y: Wide) -> Wide:
        graph = self.graph
        if x[1] is y[1]:
            return graph.choose(condition, x[0], y[0]), x[1]
        high, low = graph.split(graph.choose(condition, graph.join(*x), graph.join(*y)))
        return high, low

    def maximum(self, x: Wide, y: Wide) -> Wide:
        graph = self.graph
        high = graph.apply("max", x[0], y[0])
        if x[1] is y[1]:
            return high, x[1]
        larger = graph.choose(graph.apply(">", x[0], y[0]), x[1], y[1])
        return high, graph.choose(graph.apply("==", x[0], y[0]), graph.apply("max", x[1], y[1]), larger)


def _is_power_of_two(value: Value) -> bool:
    return isinstance(value.detail, nodes.Number) and abs(math.frexp(value.detail.value)[0]) == 0.5


def may_cancel(terms: tuple[Expr, ...], facts: Facts) -> bool:
    sign = facts.weak_sign(terms[-1]) if not any(term.has(Invoke) for term in terms) else None
    return sign is None or not all(facts.nonnegative(sign * term) for term in terms[:-1])


class Careful(Translator):
    """Gives each value to a few ulps: a sum that may cancel takes wide terms, and so down to the inputs."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self.arithmetic = WideArithmetic(inputs.graph)
        self._plain = Translator(inputs)

    def wide(self, expression: Expr, facts: Facts) -> Wide:
        return self._once(self._wide, expression, facts)

    def upper_bound(self, expression: Expr, facts: Facts) -> Value:
        """Add the terms in plain doubles, and then all that this could have lost."""
        graph, (constant, varying) = self.graph, stable.split_constant(expression, sp.Mul)
        total = stable.pair_terms(varying) if varying.is_Add else varying
        if not total.is_Add or total.is_polynomial():
            return self.value(expression, facts)
        terms = [self.value(term, facts) for term in stable.group_terms(total)]
        size = graph.apply("+", *(graph.apply("abs", term) for term in terms))
        margin = graph.apply("*", self.value(_ULPS_IN_A_TERM * EPSILON * abs(constant), facts), size)
        return graph.apply(
            "+", graph.apply("*", self.value(constant, facts), graph.apply("+", *terms)), margin
        )

    def _symbol(self, symbol: Symbol, facts: Facts) -> Value:
        # Rounded from its wide value, a mean is the nearest double, and ties with a maximum stay ties.
        return (
            self.wide(symbol, facts)[0]
            if symbol in self.inputs.definitions
            else super()._symbol(symbol, facts)
        )

    def _rough(self, expression: Expr, facts: Facts) -> Value:
        return self._plain.value(expression, facts)

    def _add(self, terms: tuple[Expr, ...], facts: Facts) -> Value:
        if not may_cancel(terms, facts):
            return super()._add(terms, facts)
        parts = [self.wide(term, facts) for term in terms]
        if any(low is not self.graph.zero for _, low in parts):
            return self._total(parts)[0]
        if len(parts) == 2:
            return super()._add(terms, facts)
        return self.graph.call(wide.rounded_add.function(), *self._total(parts[:-1]), parts[-1][0])

    def _floor(self, argument: Expr, facts: Facts) -> Value:
        high, low = self.wide(argument, facts)
        if low is self.graph.zero:
            return self.graph.apply("floor", high)
        return self.graph.call(wide.wide_floor.function(), high, low)

    def _wide(self, expression: Expr, facts: Facts) -> Wide:
        graph, arithmetic, inputs = self.graph, self.arithmetic, self.inputs
        if expression.is_number and (number := exact(expression)) is not None:
            return graph.number(number), graph.number(Fraction(float(wide.halves(number)[1])))
        if expression in inputs.definitions:
            high, low = self.wide(inputs.definitions[expression], facts)
            return graph.named(expression.name, high), low
        if expression in inputs.lows:
            return inputs.values[expression], inputs.lows[expression]
        parts = (self.wide(part, facts) for part in expression.args)
        match expression:
            case _ if expression.is_number:
                pass
            case sp.Add() | sp.Mul() | sp.Pow():
                return self._wide_product(expression, facts)
            case sp.log() if (safe := stable.without_overflow(expression.args[0])) is not None:
                return self.wide(safe, facts)
            case sp.log() | stable.SafeLog():
                return arithmetic.call(wide.wide_log, *next(parts))
            case sp.exp():
                return arithmetic.call(wide.wide_exp, *next(parts))
            case stable.Expm1():
                return arithmetic.add(
                    arithmetic.call(wide.wide_exp, *next(parts)), self.wide(-sp.S.One, facts)
                )
            case sp.atan2():
                return arithmetic.call(wide.wide_atan2, *next(parts), *next(parts))
            case sp.atan():
                return arithmetic.call(wide.wide_atan2, *next(parts), graph.one, graph.zero)
            case Invoke() if target := _LAMBERT_TARGETS.get(expression.function.name):
                rough = self.value(expression, facts)
                return arithmetic.call(
                    wide.wide_lambert, rough, *self.wide(target(*expression.arguments), facts)
                )
            case XLogY():
                x, y = expression.args
                term = arithmetic.multiply(next(parts), self.wide(sp.log(y), facts))
                return arithmetic.choose(self._vanishes(x, facts), (graph.zero, graph.zero), term)
            case sp.Abs():
                x = next(parts)
                return arithmetic.choose(graph.apply("<", x[0], graph.zero), arithmetic.negate(x), x)
            case sp.Max():
                return reduce(arithmetic.maximum, parts)
            case sp.Min():
                return arithmetic.negate(reduce(arithmetic.maximum, map(arithmetic.negate, parts)))
            case sp.Piecewise():
                cases = [pair.args for pair in expression.args]
                high, low = graph.split(self.cases(cases, facts, lambda *arm: graph.join(*self.wide(*arm))))
                return high, low
        return self.value(expression, facts), graph.zero

    def _wide_product(self, expression: Expr, facts: Facts) -> Wide:
        arithmetic = self.arithmetic
        constant, above, below = factorise(expression)
        top, bottom = ([self._wide_power(*power, facts) for power in side] for side in (above, below))
        result = reduce(arithmetic.multiply, top, self.wide(abs(constant), facts))
        if bottom:
            result = arithmetic.call(wide.wide_divide, *result, *reduce(arithmetic.multiply, bottom))
        return arithmetic.negate(result) if constant.is_negative else result

    def _wide_power(self, base: Expr, exponent: Expr, facts: Facts) -> Wide:
        arithmetic = self.arithmetic
        if exponent == 1:
            return self._once(self._wide_sum, base, facts) if base.is_Add else self.wide(base, facts)
        if exponent.is_Integer and exponent <= LARGEST_PRODUCT:
            half = exponent // 2
            return arithmetic.multiply(
                *(self._wide_power(base, part, facts) for part in (half, exponent - half))
            )
        if exponent.is_Rational and exponent.q == 2 and exponent <= LARGEST_PRODUCT:
            root = arithmetic.call(wide.wide_sqrt, *self.wide(base, facts))
            return arithmetic.multiply(self.wide(base ** (exponent.p // 2), facts), root)
        logarithm = arithmetic.call(wide.wide_log, *self.wide(base, facts))
        power = arithmetic.call(wide.wide_exp, *arithmetic.multiply(self.wide(exponent, facts), logarithm))
        operands = self.value(base, facts), self.value(exponent, facts)
        positive = self.graph.apply(">", operands[0], self.graph.zero)
        return arithmetic.choose(positive, power, (self.graph.apply("pow", *operands), self.graph.zero))

    def _wide_sum(self, total: Expr, facts: Facts) -> Wide:
        paired = stable.pair_terms(total)
        if not paired.is_Add:
            return self.wide(paired, facts)
        terms = stable.group_terms(paired)
        return self._total([self.wide(term, facts) for term in terms])

    def _total(self, parts: list[Wide]) -> Wide:
        graph = self.graph
        total = reduce(self.arithmetic.add, parts)
        if all(low is graph.zero for _, low in parts):
            return total
        size = graph.apply("+", *(graph.apply("abs", high) for high, _ in parts))
        return self.arithmetic.call(wide.drop_noise, *total, size)


class Quick(Translator):
    """Plain operations, but for the arguments of routines: these cost far more than care does."""

    def __init__(self, careful: Careful) -> None:
        super().__init__(careful.inputs)
        self._careful = careful

    def _argument(self, argument: Expr, facts: Facts) -> Value:
        return self._careful.value(argument, facts)

    def _floor(self, argument: Expr, facts: Facts) -> Value:
        return self._careful._floor(argument, facts)


class Watchful(Quick):
    """Plain operations, in which a sum that lost its digits gives NaN. `checked` then tries with care."""

    def __init__(self, careful: Careful) -> None:
        super().__init__(careful)
        self._quick = Quick(careful)
        self._watched = 0  # the sums so far, as a set of the graph's values

    def checked(self, expression: Expr, facts: Facts) -> Value:
        value = self.value(expression, facts)
        if value is self._quick.value(expression, facts):
            return value
        return self.graph.choose(
            self.graph.apply("isnan", value), self._careful.value(expression, facts), value
        )

    def condition(self, condition: Boolean, facts: Facts) -> Value:
        return self._quick.condition(condition, facts)

    def _add(self, terms: tuple[Expr, ...], facts: Facts) -> Value:
        graph, total = self.graph, super()._add(terms, facts)
        # A routine's result is a double, and a second try would get no more from it.
        hopeless = any(call.function.name not in _LAMBERT_TARGETS for call in sp.Tuple(*terms).atoms(Invoke))
        if hopeless or stable.is_backward_stable(terms) or not may_cancel(terms, facts):
            return total
        size = graph.apply("+", *(graph.apply("abs", self.value(term, facts)) for term in terms))
        share = _LEAST_AFTER_ANOTHER if total.below & self._watched else _LEAST_SHARE
        total = graph.call(
            stable.unless_cancelled.function(), total, graph.apply("*", graph.number(share), size)
        )
        self._watched |= total.bit
        return total


class Hasty(Watchful):
    """Also leaves 0·log 0 as NaN, for a second try."""

    def _vanishes(self, weight: Expr, facts: Facts) -> Value:
        return self.graph.false
