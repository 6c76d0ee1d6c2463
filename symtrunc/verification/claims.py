"""What a shape claims, for one set of constants."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import count
from typing import Any, Literal, Protocol

import sympy as sp

from symtrunc.errors import SymtruncError
from symtrunc.model.inputs import Inputs
from symtrunc.model.problem import Problem
from symtrunc.verification.arithmetic import Arithmetic, Number, Point, Unverifiable
from symtrunc.verification.ascent import Objective
from symtrunc.verification.declaration import GUARD_DIGITS, Declaration
from symtrunc.verification.formula import Formula
from symtrunc.verification.reference import Likelihood
from symtrunc.verification.undone import Undone, is_root, is_searched_in_float64, is_total

SUPS = ("sup", "sup_H0", "sup_H1")
LOG_LRS = ("log_lr[0]", "log_lr[1]")
# The dearest thing in the formulas: nothing, a root, an integral or a sum, or a search in float64.
Work = Literal["explicit", "roots", "totals", "search"]
# Where a formula holds an integral, every step towards a root is a quadrature.
_DIGITS_BY_QUADRATURE = 20
# How often one sample's search may ask the rule for b in mpmath, where the formula for b cancels.
_MOST_RESCUES = 100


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
        constants = {symbol.name: value for symbol, value in problem.constants.items()}
        changed = ", ".join(f"{name} = {value}" for name, value in constants.items())
        self.label = "" if problem is shape.problem else f" with {changed}"
        self.rule = shape.lambdify(constants)
        self.rule_at = cache(partial(shape.lambdify, constants))
        # The shape's symbols may carry other assumptions than the declaration's, so they are matched by name.
        own = {symbol.name: symbol for symbol in (*declaration.parameters, *declaration.problem.constants)}
        n, s, m = shape.arguments
        arguments = (n, *s, *m)

        def renamed(expression: Any) -> Any:
            expression = sp.sympify(expression)
            theirs = expression.free_symbols - set(arguments)
            with sp.evaluate(False):
                return expression.xreplace({x: own[x.name] for x in theirs if own.get(x.name, x) != x})

        of_parameters, of_samples = (
            Undone((*symbols, *declaration.problem.constants), declaration)
            for symbols in (declaration.parameters, arguments)
        )
        # To a positive symbol, σ > 0 is just True.
        self.domain = renamed(shape.domain) & Inputs(shape.problem.family.parameters).assumed(
            declaration.parameters
        )
        self.b = Formula(renamed(shape.b), of_parameters, declaration)
        published = (shape.sup, shape.sup_H0, shape.sup_H1, *shape.log_lr)
        self.formulas = {
            name: Formula(renamed(formula), of_samples, declaration)
            for name, formula in zip((*SUPS, *LOG_LRS), published, strict=True)
        }
        nodes = set(sp.preorder_traversal(sp.Tuple(shape.b, *published[:3])))
        self.work = _work(nodes)
        has_several_unknowns = any(len(getattr(node, "unknowns", ())) > 1 for node in nodes)
        is_dear = not self.b.is_explicit or (has_several_unknowns and any(map(is_total, nodes)))
        self.digits = min(dps, _DIGITS_BY_QUADRATURE) if is_dear else dps

    def published(self, n: int, s: Point, m: Point, digits: int | None) -> dict[str, Number]:
        """The formulas for the sups and log_lr, with their roots at some digits or in float64."""
        at = [self.declaration.precise.number(n), *s, *m]
        return {name: formula(at, digits) for name, formula in self.formulas.items()}

    def computed(self, function: Callable[..., Any], size: int, *arguments: Any) -> list[Number]:
        """The results of a rule's function as precise numbers; NaN where it refuses."""
        try:
            return [self.declaration.precise.number(value) for value in function(*arguments)]
        except SymtruncError:
            return [math.nan] * size

    def maximisers(self, n: int, s: Point, m: Point) -> list[list[Number]]:
        """Where the three sups are said to be. They only steer samples and start climbs."""
        try:
            found = self.rule.maximisers(n, [*map(float, s)], [*map(float, m)])
        except SymtruncError:
            return [[math.nan] * len(self.declaration.parameters)] * 3
        by_name = [{str(key): value for key, value in point.items()} for point in found]
        return [[point[parameter.name] for parameter in self.declaration.parameters] for point in by_name]

    def likelihood(self, s: Point) -> Likelihood:
        """η·s - b with the shape's own b, which stands in for quadrature once it has been checked."""
        declaration, precise_b = self.declaration, partial(self._precise_b, rescues=count())

        def likelihood(arithmetic: Arithmetic) -> Objective:
            normaliser = self._quick_b if arithmetic is declaration.quick else precise_b
            etas = [declaration.function(eta, arithmetic) for eta in declaration.problem.family.Y]
            means = [arithmetic.number(mean) for mean in s]

            def objective(point: Point) -> tuple[Number, Number]:
                try:
                    b, epsilon = normaliser(point)
                except SymtruncError:
                    return -math.inf, 0
                terms = [-b, *(eta(point) * mean for eta, mean in zip(etas, means, strict=True))]
                size = 1 + sum(map(abs, terms))
                return (sum(terms), size * 8 * epsilon) if size < math.inf else (-math.inf, 0)

            return objective

        return likelihood

    def _quick_b(self, point: Point) -> tuple[Number, Number]:
        """b and its relative error."""
        return self.rule.b(*map(float, point)), self.declaration.quick.epsilon

    def _precise_b(self, point: Point, rescues: Iterator[int]) -> tuple[Number, Number]:
        precise = self.declaration.precise
        if not self.declaration.holds(self.domain, point):
            return math.nan, 0
        if not self.b.is_explicit:
            try:
                return self.b(point, self.digits + 2), 10.0 ** -(self.digits + 3)
            except Unverifiable:
                return math.nan, 0
        if (value := self.b.carefully(point)) is not None:
            return value, precise.epsilon
        if next(rescues) > _MOST_RESCUES and self.work == "totals":
            raise Unverifiable("the search went where the formula for b loses all its digits")
        digits = self.digits + GUARD_DIGITS
        return precise.number(self.rule_at(digits).b(*point)), precise.number(10) ** -digits


def _work(nodes: set[Any]) -> Work:
    tests: dict[Work, Any] = {"search": is_searched_in_float64, "totals": is_total, "roots": is_root}
    return next((work for work, test in tests.items() if any(map(test, nodes))), "explicit")
