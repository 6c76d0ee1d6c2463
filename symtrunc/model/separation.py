"""Write an expression as a sum of products of a function of the data and a function of the parameters.

Logarithms and roots are split through absolute values, log|ab| = log|a| + log|b|, true for either sign.
A proved sign only removes an absolute value, so a sign that cannot be proved costs neatness and nothing else.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.model import limits
from symtrunc.model.conditions import branches
from symtrunc.symbolic.facts import Facts

# Function of the data → its coefficient, which is free of the data. The key 1 holds the rest.
type Terms = dict[Expr, Expr]

ONE = sp.S.One
# f(u + v) for u in the data and v in the parameters.
_ADDITION = {
    sp.cos: lambda u, v: sp.cos(u) * sp.cos(v) - sp.sin(u) * sp.sin(v),
    sp.sin: lambda u, v: sp.sin(u) * sp.cos(v) + sp.cos(u) * sp.sin(v),
    sp.cosh: lambda u, v: sp.cosh(u) * sp.cosh(v) + sp.sinh(u) * sp.sinh(v),
    sp.sinh: lambda u, v: sp.sinh(u) * sp.cosh(v) + sp.cosh(u) * sp.sinh(v),
}


class Inseparable(Exception):
    """The expression in `args[0]` ties the data to the parameters in a way that no rule undoes."""


def total(parts: Iterable[Terms]) -> Terms:
    summed: Terms = {}
    for part in parts:
        for function, coefficient in part.items():
            summed[function] = summed.get(function, sp.S.Zero) + coefficient
    return {function: coefficient for function, coefficient in summed.items() if coefficient != 0}


def indicator(condition: Boolean) -> Expr:
    return sp.Piecewise((1, condition), (0, True))


def factored(expression: Expr) -> Expr:
    """Return `expression` as a product, with the arguments of functions left as they are."""
    if not expression.is_Add:
        return expression
    limits.expanded_terms(expression)
    simple = all(term.as_coeff_Mul()[1].is_Atom for term in expression.args)
    return sp.factor_terms(expression) if simple else sp.factor(expression)


@dataclass(frozen=True)
class Separator:
    """Separates expressions where `facts` hold. With `keep_powers`, (x - m0)**2 is not multiplied out."""

    observation: frozenset[Symbol]
    parameters: frozenset[Symbol]
    facts: Facts
    keep_powers: bool = False

    def has_data(self, expression: Expr) -> bool:
        return not self.observation.isdisjoint(expression.free_symbols)

    def has_parameters(self, expression: Expr) -> bool:
        return not self.parameters.isdisjoint(expression.free_symbols)

    def is_mixed(self, expression: Expr) -> bool:
        return self.has_data(expression) and self.has_parameters(expression)

    def magnitude(self, expression: Expr) -> Expr:
        if isinstance(expression, sp.Abs):
            expression = expression.args[0]
        if self.facts.nonnegative(expression):
            return expression
        return -expression if self.facts.nonnegative(-expression) else sp.Abs(expression)

    def raised(self, expression: Expr, exponent: Expr) -> Expr:
        """Return |expression|**exponent, factor by factor."""
        powers = (factor.as_base_exp() for factor in sp.Mul.make_args(factored(expression)))
        return sp.Mul(*(self.magnitude(base) ** (power * exponent) for base, power in powers))

    def log_magnitude(self, expression: Expr) -> Expr:
        """Return log|expression|, split as far as it goes."""
        if isinstance(expression, sp.exp):
            return expression.exp
        if isinstance(expression, sp.Abs):
            return self.log_magnitude(expression.args[0])
        if isinstance(expression, sp.Piecewise):
            return sp.Piecewise(*((self.log_magnitude(value), test) for value, test in expression.args))
        if expression.is_Pow:
            return expression.exp * self.log_magnitude(expression.base)
        mixed = self.is_mixed(expression)
        factors = sp.Mul.make_args(factored(expression) if mixed else expression)
        if not mixed and self.facts.nonnegative(expression):
            signed = [self.magnitude(factor) for factor in factors]
            if any(isinstance(new, sp.Abs) and new != old for new, old in zip(signed, factors, strict=True)):
                return sp.log(expression)
        if factors == (expression,) or (len(factors) == 1 and factors[0].is_Add):
            return sp.log(self.magnitude(expression))
        return sp.Add(*(sp.log(self.magnitude(f)) if f.is_Add else self.log_magnitude(f) for f in factors))

    def split(self, expression: Expr) -> Terms:
        if not self.has_data(expression):
            return {ONE: expression}
        if expression.is_Add:
            return total(map(self.split, expression.args))
        if expression.is_Mul:
            return self._product(map(self.split, expression.args))
        if isinstance(expression, sp.log):
            logarithm = self.log_magnitude(expression.args[0])
            return self._whole(logarithm) if isinstance(logarithm, sp.log) else self.split(logarithm)
        if isinstance(expression, sp.exp):
            data, rest = self._summands(expression.exp, expression)
            return {sp.exp(data): sp.exp(rest)}
        if expression.is_Pow:
            return self._power(expression)
        if isinstance(expression, (sp.Abs, sp.Max, sp.Min, sp.sign, sp.Piecewise)):
            return self._kink(expression)
        if expression.func in _ADDITION:
            data, rest = self._summands(expression.args[0], expression)
            if self.has_parameters(rest) or (rest != 0 and not self.keep_powers):
                return self.split(_ADDITION[expression.func](data, rest))
        return self._whole(expression)

    def _whole(self, expression: Expr) -> Terms:
        if self.has_parameters(expression):
            raise Inseparable(expression)
        return {expression: ONE}

    def _product(self, factors: Iterable[Terms]) -> Terms:
        def times(left: Terms, right: Terms) -> Terms:
            limits.require_at_most(
                len(left) * len(right),
                limits.MAX_TERMS,
                "An expression has too many terms once multiplied out",
            )
            return total({f * g: a * b} for f, a in left.items() for g, b in right.items())

        return reduce(times, factors)

    def _summands(self, argument: Expr, whole: Expr) -> tuple[Expr, Expr]:
        """Return u and v, with u free of parameters, v free of data, and u + v = `argument`."""
        terms = self.split(argument)
        rest = terms.pop(ONE, sp.S.Zero)
        data = sp.Add(*(function * coefficient for function, coefficient in terms.items()))
        if self.has_parameters(data):
            raise Inseparable(whole)
        return data, rest

    def _factors(self, argument: Expr, whole: Expr) -> tuple[Expr, Expr]:
        """Return u and v, with u free of parameters, v free of data, and u·v = `argument`."""
        parts = [factored(part) if self.is_mixed(part) else part for part in sp.Mul.make_args(argument)]
        rest, data = sp.Mul(*parts).as_independent(*self.observation, as_Add=False)
        if not self.has_parameters(data):
            return data, rest
        terms = self.split(data)
        if len(terms) != 1:
            raise Inseparable(whole)
        ((data, coefficient),) = terms.items()
        return data, rest * coefficient

    def _power(self, power: Expr) -> Terms:
        base, exponent = power.args
        if self.has_data(exponent) or self.has_parameters(exponent):
            if not self.has_parameters(power):
                return {power: ONE}
            data, rest = self._summands(exponent * self.log_magnitude(base), power)
            return {sp.exp(data): sp.exp(rest)}
        if exponent.is_Integer and exponent > 0:
            if self.keep_powers and base.is_Add:
                rest, data = sp.factor_terms(base).as_independent(*self.observation, as_Add=False)
                if not self.has_parameters(data):
                    return {data**exponent: rest**exponent}
            terms = self.split(base)
            if len(terms) == 1:
                return {function**exponent: coefficient**exponent for function, coefficient in terms.items()}
            limits.require_at_most(
                exponent, limits.MAX_DEGREE, f"The power {power} is too high to multiply out"
            )
            return self._product([terms] * int(exponent))
        data, rest = self._factors(base, power)
        if exponent.is_Integer:
            return {data**exponent: rest**exponent}
        if rest == 1 and not isinstance(data, sp.Abs):
            return {data**exponent: ONE}
        return {self.magnitude(data) ** exponent: self.raised(rest, exponent)}

    def _kink(self, kink: Expr) -> Terms:
        cases = branches(kink)
        for value, where in cases:
            if self.facts.implies(where):
                return self.split(value)
        if isinstance(kink, sp.Abs):
            data, rest = self._factors(kink.args[0], kink)
            return {self.magnitude(data): self.magnitude(rest)}
        if not isinstance(kink, sp.Piecewise) or not self.has_parameters(kink):
            return self._whole(kink)
        if any(self.is_mixed(where) for _, where in cases):
            raise Inseparable(kink)
        return total(
            self._product([self._switch(where), self.split(value)])
            for value, where in cases
            if not self.facts.refutes(where)
        )

    def _switch(self, condition: Boolean) -> Terms:
        return {indicator(condition): ONE} if self.has_data(condition) else {ONE: indicator(condition)}
