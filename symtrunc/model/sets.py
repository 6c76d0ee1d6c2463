"""SymPy's sets of numbers, as conditions on a symbol."""

from typing import Any

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError

_ENDLESS_COUNTS = (sp.S.Integers, sp.S.Naturals, sp.S.Naturals0)


def is_counted(values: object) -> bool:
    """Return whether `values` is a set of whole numbers."""
    if isinstance(values, sp.FiniteSet):
        return all(value.is_integer for value in values)
    return isinstance(values, sp.Range) or any(values is counts for counts in _ENDLESS_COUNTS)


def membership(x: Expr, values: Any, whole: bool) -> Boolean:
    """Return the condition that x is in `values`. `whole` says that x takes whole values only."""
    if isinstance(values, sp.Union):
        return sp.Or(*(membership(x, part, whole) for part in values.args))
    if isinstance(values, sp.Interval | sp.FiniteSet):
        return values.as_relational(x)
    if is_counted(values) and not whole:
        raise DeclarationError(f"To put {x} in {values}, list it under the family's integers.")
    if isinstance(values, sp.Range) and values.step == 1:
        return (values.start <= x) & (x <= values.stop - 1)
    if values in _ENDLESS_COUNTS:
        return x >= values.inf
    raise DeclarationError(f"The set {values} cannot be read. State it by equalities and inequalities.")
