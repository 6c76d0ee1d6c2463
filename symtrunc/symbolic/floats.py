"""Float64 values of expressions and conditions, on arrays."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from symtrunc.symbolic.factoring import is_opaque

type Point = Mapping[sp.Symbol, Any]

FOLDS: dict[Any, Callable[[Any, Any], Any]] = {
    sp.Add: operator.add,
    sp.Max: np.maximum,
    sp.Min: np.minimum,
    sp.And: np.logical_and,
    sp.Or: np.logical_or,
}
_SAME_NAME = ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "sign")
_INVERSES = ("asin", "acos", "atan", "asinh", "acosh", "atanh")
ELEMENTARY: dict[Any, Callable[..., Any]] = {
    **{getattr(sp, name): getattr(np, name) for name in _SAME_NAME + _INVERSES},
    sp.Mul: lambda *factors: reduce(operator.mul, factors),
    sp.Pow: np.power,
    sp.Abs: np.abs,
    sp.ceiling: np.ceil,
    sp.Mod: np.mod,
    sp.Not: np.logical_not,
    sp.Lt: np.less,
    sp.Le: np.less_equal,
    sp.Gt: np.greater,
    sp.Ge: np.greater_equal,
    sp.Eq: np.equal,
    sp.Ne: np.not_equal,
}


@dataclass(frozen=True)
class Evaluator:
    """Knows the elementary functions and those in `special`, and leaves any other node to `otherwise`.

    The caller silences NumPy's warnings.
    """

    special: Mapping[Any, Callable[..., Any]]
    otherwise: Callable[[Any, Point], Any]

    def __call__(self, expr: sp.Basic, point: Point) -> Any:
        if expr in point:
            return point[expr]
        if expr is sp.true or expr is sp.false:
            return np.bool_(expr is sp.true)
        # A constant is taken whole: its parts may be beyond the range of floats, as in log(1000!).
        if expr.is_number and not any(map(is_opaque, sp.preorder_traversal(expr))):
            return np.float64(expr if expr.is_extended_real else np.nan)
        if isinstance(expr, sp.Piecewise):
            values, conditions = ([self(pair[k], point) for pair in expr.args] for k in (0, 1))
            return np.select(conditions, values, np.nan)
        parts = (self(part, point) for part in expr.args)
        if expr.func in FOLDS:
            return reduce(FOLDS[expr.func], parts)
        function = self.special.get(expr.func) or ELEMENTARY.get(expr.func)
        return function(*parts) if function else self.otherwise(expr, point)
