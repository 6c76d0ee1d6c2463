"""How large and how small the statistics may be before a formula leaves the range of doubles."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.work import iterates

_OCTAVES = 900  # past 2^±900, values and their low parts run out of exponent


def range_of(
    formulas: Iterable[Basic], definitions: Mapping[Symbol, Expr], degrees: Mapping[Symbol, float]
) -> Fraction:
    """Return the size up to which, and down to whose reciprocal, all products in the formulas are safe.

    It holds for an input of degree 1. A determinant of variances has degree 2, and so halves the octaves.
    """
    seen = [1.0]

    @cache
    def degree(node: Basic) -> float:
        if node in definitions:
            return degree(definitions[node])
        parts = list(map(degree, node.args))
        if isinstance(node, Invoke) and iterates(node.function):
            seen.append(2.0)  # a Hessian holds the covariances of the statistics
        if node.is_Mul:
            own = max(sum(part for part in parts if part > 0), -sum(part for part in parts if part < 0))
            seen.append(own)
            return sum(parts)
        if node.is_Pow and node.exp.is_Rational:
            seen.append(abs(parts[0] * float(node.exp)))
            return parts[0] * float(node.exp)
        if isinstance(node, sp.Add | sp.Abs | sp.Max | sp.Min):
            return max(parts, key=abs)
        return degrees.get(node, 0.0)

    for formula in formulas:
        degree(formula)
    return Fraction(2 ** int(_OCTAVES / max(seen)))


def is_within(graph: Graph, value: Value, limit: Fraction) -> Value:
    """Say whether a statistic is safe in products. One that underflows would give a wrong number, not NaN."""
    size = graph.apply("abs", value)
    large = graph.some(
        [graph.apply(">=", size, graph.number(1 / limit)), graph.apply("==", value, graph.zero)]
    )
    return graph.every([large, graph.apply("<=", size, graph.number(limit))])
