"""A problem as it was declared, with numbers for its constants."""

from functools import cache
from typing import Any

import numpy as np
import sympy as sp

from symtrunc.model.problem import Problem
from symtrunc.verification.arithmetic import (
    Arithmetic,
    Float64,
    Function,
    Multiprecision,
    Number,
    Point,
    WithTies,
)
from symtrunc.verification.distribution import Distribution, logarithm

GUARD_DIGITS = 25


class Declaration:
    """The declared density and sets, ready to compute with in float64 (`quick`) or mpmath (`precise`)."""

    def __init__(self, problem: Problem, dps: int) -> None:
        self.problem, self.dps = problem, dps
        self.quick, self.precise = Float64(), Multiprecision(dps + GUARD_DIGITS)
        self.finer, self.tied = Multiprecision(2 * self.precise.digits), WithTies(self.precise.digits)
        family = problem.family
        self.parameters, self.coordinates = family.parameters, family.observation
        self.symbols = (*self.parameters, *self.coordinates)
        self.whole = [i for i, parameter in enumerate(self.parameters) if parameter in family.integers]
        self.support = self.bind(family.support)
        self.distribution = Distribution(
            self.bind(family.density), self.support, self.coordinates, self.parameters, family.integers
        )
        self.function = cache(self._function)

    def bind(self, expression: Any) -> Any:
        return sp.sympify(expression).xreplace(dict(self.problem.constants))

    def _function(self, expression: Any, arithmetic: Arithmetic) -> Function:
        """An expression as a function of the parameters followed by one observation."""
        return arithmetic.compile(self.bind(expression), self.symbols)

    def column(self, expression: sp.Expr, data: Number, point: Point = ()) -> list[Number]:
        """The precise value of an expression at each observation."""
        function, number = self.function(expression, self.precise), self.precise.number
        point = [number(value) for value in point] or [None] * len(self.parameters)
        return [function([*point, *map(number, row)]) for row in data.tolist()]

    def mean(self, expression: sp.Expr, data: Number, point: Point = ()) -> Number:
        return self.precise.context.fsum(self.column(expression, data, point)) / len(data)

    def statistics(self, data: Number) -> tuple[list[Number], list[Number]]:
        """s and m, precisely."""
        family = self.problem.family
        return [self.mean(y, data) for y in family.Y.values()], [
            max(self.column(t, data)) for t in family.T.values()
        ]

    def exact_statistics(self, data: Number) -> list[sp.Expr]:
        """s followed by m, as SymPy numbers: fractions where they are that."""
        rows, counts = np.unique(data, axis=0, return_counts=True)
        points = [dict(zip(self.coordinates, map(sp.Rational, row), strict=True)) for row in rows.tolist()]

        def column(statistic: sp.Expr) -> list[sp.Expr]:
            values = [self.bind(statistic).subs(point) for point in points]
            return [value if value.is_Rational else value.evalf(self.precise.digits) for value in values]

        family = self.problem.family
        means = [
            sp.Add(*map(sp.Mul, column(y), counts.tolist(), strict=True)) / len(data)
            for y in family.Y.values()
        ]
        return [*means, *(max(column(t)) for t in family.T.values())]

    @property
    def excess(self) -> sp.Expr:
        """log(base·exp(η·Y)) less the log kernel. At any observation, b is this plus the log mass."""
        family = self.problem.family
        exponent = sum(eta * y for eta, y in family.Y.items())
        return logarithm(self.bind(family.base_density)) + self.bind(exponent) - self.distribution.log_kernel

    def describe(self, point: Point) -> str:
        pairs = zip(self.parameters, point, strict=True)
        return ", ".join(f"{parameter} = {float(value)!r}" for parameter, value in pairs)

    def holds(self, condition: Any, point: Point) -> bool:
        return bool(self.function(condition, self.precise)([self.precise.number(v) for v in point]))

    def is_possible(self, data: Number, point: Point) -> bool:
        """Whether the data are numbers with a positive, finite density at the point."""
        if not np.isfinite(data).all():
            return False
        at = [*point, *data.T]
        kernel = self.function(self.distribution.log_kernel, self.quick)(at)
        return bool(np.all(self.function(self.support, self.quick)(at) & np.isfinite(kernel)))
