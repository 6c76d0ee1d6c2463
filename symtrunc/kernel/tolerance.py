"""Relations that hold within the rounding of their terms."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.kernel import stable
from symtrunc.kernel.translate import Slack
from symtrunc.symbolic.facts import is_strict, slack_of


def _size(expression: Expr) -> Expr:
    coefficient, rest = expression.as_coeff_Mul()
    return abs(coefficient) * sp.Abs(rest, evaluate=rest.is_Number)


def sensitivity(expression: Expr, definitions: Mapping[Symbol, Expr]) -> Expr:
    """Return about how far an expression moves when each of its terms moves by its own size."""
    if expression in definitions:
        return sensitivity(definitions[expression], definitions)
    if expression.is_Atom or expression.is_number:
        return _size(expression)
    if expression.is_Add or isinstance(expression, sp.Abs | sp.Max | sp.Min):
        return sp.Add(*(sensitivity(part, definitions) for part in expression.args))
    if expression.is_Mul:
        constant, varying = stable.split_constant(expression, sp.Mul)
        factors = sp.Mul.make_args(varying)
        moves = (
            sensitivity(factor, definitions) * sp.Mul(*(_size(other) for other in factors if other != factor))
            for factor in factors
        )
        return _size(constant) * sp.Add(*moves)
    if expression.is_Pow and expression.exp.is_Rational and expression.exp > 1:
        base, exponent = expression.args
        return exponent * _size(base) ** (exponent - 1) * sensitivity(base, definitions)
    # Roots and logs are steep at 0, so only their own rounding and that of a plain argument count.
    return _size(expression) + int(isinstance(expression, sp.log))


@dataclass(frozen=True)
class Tolerance:
    """Lets weak relations be missed by `unit` times their sensitivity.

    Where one of the `exact` symbols is compared with a number, rounding that number does the same job.
    """

    unit: Expr
    definitions: Mapping[Symbol, Expr]
    exact: Container[Symbol] = ()

    def relax(self, condition: Boolean, among: Iterable[Boolean] | None = None) -> Boolean:
        """Loosen each relation, or only those that occur in `among`. Their negations tighten to match."""
        chosen = {
            _key(relation)
            for source in ([condition] if among is None else among)
            for relation in source.atoms(Relational)
            if _is_weak(relation)
        }
        changes = {}
        for relation in condition.atoms(Relational):
            weak = relation if _is_weak(relation) else relation.negated
            if _key(weak) in chosen and (loose := self._loosen(weak)) is not None:
                changes[relation] = loose if weak is relation else sp.Gt(*loose.args, evaluate=False)
        return condition.xreplace(changes)

    def _loosen(self, relation: Relational) -> Boolean | None:
        equality, miss = _key(relation)
        varying = stable.split_constant(miss, sp.Add)[1]
        if miss.has(sp.oo, -sp.oo) or varying in self.exact or -varying in self.exact:
            return None
        if miss.as_coeff_Mul()[1].is_Symbol and not miss.has(*self.definitions):
            return None  # rounding keeps a sign
        allowed = Slack(self.unit * sensitivity(miss, self.definitions), evaluate=False)
        return sp.Le(sp.Abs(miss, evaluate=False) if equality else miss, allowed, evaluate=False)


def _is_weak(relation: Relational) -> bool:
    return not is_strict(relation) and not isinstance(relation, sp.Ne)


def _key(relation: Relational) -> tuple[bool, Expr]:
    """Return whether a weak relation is an equality, and by how much it is missed, free of any scale."""
    equality = isinstance(relation, sp.Eq)
    factor, miss = stable.primitive(-slack_of(relation))
    return equality, miss if equality or factor > 0 else -miss
