"""What a shape claims, for one set of constants."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import sympy as sp

from symtrunc.errors import SymtruncError
from symtrunc.verification.arithmetic import Arithmetic, Number, Point
from symtrunc.verification.ascent import Objective
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.formula import Formula
from symtrunc.verification.reference import Likelihood

if TYPE_CHECKING:
    from symtrunc.model.problem import Problem

SUPS = ("sup", "sup_H0", "sup_H1")
LOG_LRS = ("log_lr[0]", "log_lr[1]")


class Rule(Protocol):
    """The numeric functions of a shape."""

    def b(self, *parameters: Any) -> Any: ...
    def sups(self, n: Any, s: Any, m: Any) -> Sequence[Any]: ...
    def maximisers(self, n: Any, s: Any, m: Any) -> Sequence[Mapping[Any, Any]]: ...
    def log_lr(self, n: Any, s: Any, m: Any) -> Sequence[Any]: ...
    def evaluate(self, data: Any) -> Sequence[Any]: ...


class Shape(Protocol):
    """What is verified. Expressions are in the problem's own symbols."""

    @property
    def problem(self) -> Problem: ...
    @property
    def method(self) -> str: ...
    @property
    def arguments(self) -> tuple[sp.Symbol, Sequence[sp.Symbol], Sequence[sp.Symbol]]: ...
    @property
    def b(self) -> sp.Expr: ...
    @property
    def domain(self) -> Any: ...
    @property
    def provisos(self) -> Any: ...
    @property
    def sup(self) -> sp.Expr: ...
    @property
    def sup_H0(self) -> sp.Expr: ...
    @property
    def sup_H1(self) -> sp.Expr: ...
    @property
    def log_lr(self) -> tuple[sp.Expr, sp.Expr]: ...
    def lambdify(self, constants: Any = None, dps: int | None = None) -> Rule: ...


class Claims:
    """A shape's formulas and functions, at the constants of `problem`."""

    def __init__(self, shape: Shape, problem: Problem, dps: int) -> None:
        self.declaration = declaration = Declaration(problem.with_real_symbols(), dps)
        self.is_closed = shape.method == "closed-form"
        constants = {symbol.name: value for symbol, value in problem.constants.items()}
        changed = ", ".join(f"{name} = {value}" for name, value in constants.items())
        self.label = "" if problem is shape.problem else f" with {changed}"
        self.rule = shape.lambdify(constants)
        self.precise_rule = shape.lambdify(constants, dps=declaration.precise.digits)
        # The shape's symbols may carry other assumptions than the declaration's, so they are matched by name.
        own = {symbol.name: symbol for symbol in (*declaration.parameters, *declaration.problem.constants)}
        n, s, m = shape.arguments
        arguments = (n, *s, *m)

        def renamed(expression: Any) -> Any:
            expression = sp.sympify(expression)
            theirs = expression.free_symbols - set(arguments)
            with sp.evaluate(False):
                return expression.xreplace({x: own[x.name] for x in theirs if own.get(x.name, x) != x})

        self.domain, self.b_expression = renamed(shape.domain), renamed(shape.b)
        self.b = Formula(self.b_expression, declaration.parameters, declaration)
        published = zip(
            (*SUPS, *LOG_LRS), (shape.sup, shape.sup_H0, shape.sup_H1, *shape.log_lr), strict=True
        )
        self.formulas = {
            name: Formula(renamed(formula), arguments, declaration) for name, formula in published
        }

    def computed(self, function: Callable[..., Any], count: int, *arguments: Any) -> list[Number]:
        """The results of a rule's function as precise numbers; NaN where it refuses."""
        try:
            return [self.declaration.precise.number(value) for value in function(*arguments)]
        except SymtruncError:
            return [math.nan] * count

    def maximisers(self, n: int, s: Point, m: Point, precisely: bool = False) -> list[list[Number]]:
        """Where the three sups are said to be. They only steer samples and start climbs."""
        if not precisely:
            s, m = [float(value) for value in s], [float(value) for value in m]
        try:
            found = (self.precise_rule if precisely else self.rule).maximisers(n, s, m)
        except SymtruncError:
            return [[math.nan] * len(self.declaration.parameters)] * 3
        by_name = [{str(key): value for key, value in point.items()} for point in found]
        return [[point[parameter.name] for parameter in self.declaration.parameters] for point in by_name]

    def likelihood(self, s: Point) -> Likelihood:
        """η·s - b with the shape's own b, which stands in for quadrature once it has been checked."""
        declaration = self.declaration

        def likelihood(arithmetic: Arithmetic) -> Objective:
            rule = self.rule if arithmetic is declaration.quick else self.precise_rule
            etas = [declaration.function(eta, arithmetic) for eta in declaration.problem.family.Y]
            means = [arithmetic.number(mean) for mean in s]

            def objective(point: Point) -> tuple[Number, Number]:
                try:
                    b = arithmetic.number(rule.b(*(map(float, point) if rule is self.rule else point)))
                except SymtruncError:
                    return -math.inf, 0
                terms = [-b, *(eta(point) * mean for eta, mean in zip(etas, means, strict=True))]
                size = 1 + sum(map(abs, terms))
                return (sum(terms), size * 8 * arithmetic.epsilon) if size < math.inf else (-math.inf, 0)

            return objective

        return likelihood
