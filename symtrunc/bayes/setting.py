"""A problem with its constants at their values, which is what every numeric result here starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser import Normaliser, normaliser
from symtrunc.errors import ArgumentError
from symtrunc.model.family import Family
from symtrunc.model.inputs import Inputs
from symtrunc.model.names import did_you_mean
from symtrunc.model.problem import Problem


@dataclass(frozen=True)
class Setting:
    """`problem` is in real symbols. `values` replaces its constants, and is empty to keep them symbolic."""

    problem: Problem
    values: Mapping[Symbol, Expr]

    @classmethod
    def of(cls, problem: Problem, symbolic: bool = False) -> Setting:
        if not isinstance(problem, Problem):
            raise ArgumentError(f"A Problem is needed here, not a {type(problem).__name__}.")
        problem = problem.with_real_symbols()
        if not symbolic:
            problem.require_values()
        return cls(problem, {} if symbolic else problem.constants)

    def fixed(self, expression: Any) -> Any:
        return expression.xreplace(self.values)

    @property
    def family(self) -> Family:
        return self.problem.family

    @cached_property
    def normaliser(self) -> Normaliser:
        return normaliser(self.family, self.problem.assume, self.problem.constants)

    @property
    def theta(self) -> list[Expr]:
        return list(map(self.fixed, self.family.T))

    @property
    def eta(self) -> list[Expr]:
        return list(map(self.fixed, self.family.Y))

    @property
    def support(self) -> Boolean:
        """The prior's support, within the parameter space."""
        return self.fixed(self.problem.prior_support & self.normaliser.domain)

    @property
    def hypotheses(self) -> tuple[Boolean, Boolean]:
        return self.fixed(self.problem.H0), self.fixed(self.problem.H1)

    def expression(self, value: object, where: str) -> Expr:
        """Read a number, a formula or its text, which may name parameters and constants."""
        return self._checked(self._inputs().expression(value, where), where)

    def condition(self, value: object, where: str) -> Boolean:
        return self._checked(self._inputs().condition(value, where), where)

    def _inputs(self) -> Inputs:
        return Inputs([*self.family.parameters, *self.problem.symbolic_constants])

    def _checked(self, value: Any, where: str) -> Any:
        known = {*self.family.parameters, *self.problem.symbolic_constants}
        if unknown := value.free_symbols - known:
            name = min(map(str, unknown))
            raise ArgumentError(
                f"{where} uses the name {name}, which is neither a parameter nor a constant."
                + did_you_mean(name, map(str, known))
            )
        return self.fixed(value)
