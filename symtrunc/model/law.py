"""A family as it was declared, in real symbols."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.model.conditions import conjuncts
from symtrunc.model.separation import Separator
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Law:
    """`density` and `support` leave out what the declared T and Y contribute."""

    observation: tuple[Symbol, ...]
    parameters: tuple[Symbol, ...]
    integers: frozenset[Symbol]
    density: Expr
    support: tuple[Boolean, ...]
    parameter_space: Boolean
    assume: Boolean
    T: Mapping[Expr, Expr]
    Y: Mapping[Expr, Expr]

    @property
    def whole_density(self) -> Expr:
        return self.density * sp.exp(sp.Add(*(eta * y for eta, y in self.Y.items())))

    @property
    def whole_support(self) -> Boolean:
        return sp.And(*self.support, *(t <= theta for theta, t in self.T.items()))

    def separator(self, *known: Boolean) -> Separator:
        facts = Facts(self.parameter_space, self.assume, *known)
        return Separator(frozenset(self.observation), frozenset(self.parameters), facts)

    def restricted(self, condition: Boolean) -> Law:
        """Return the law with a condition that is free of the data, each part of it in its own place."""
        parts = conjuncts(condition)
        space = [part for part in parts if part.has(*self.parameters) or part is sp.false]
        facts = [part for part in parts if part not in space]
        return replace(
            self, parameter_space=sp.And(self.parameter_space, *space), assume=sp.And(self.assume, *facts)
        )
