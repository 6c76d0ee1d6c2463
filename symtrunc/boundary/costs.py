"""Costs as exact numbers or symbols, and the level log(1/c)/n written in them."""

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.boundary.results import LEVEL
from symtrunc.derivation.results import Derivation
from symtrunc.derivation.statistics import Names
from symtrunc.errors import ArgumentError
from symtrunc.sequential.precision import Precision


def names_in(derivation: Derivation) -> Names:
    """Return a source of symbols that are none of the problem's."""
    problem, statistics = derivation.problem, derivation.statistics
    spreads = (spread.symbol for spread in statistics.spreads)
    declared = (*problem.family.symbols, *problem.symbolic_constants)
    return Names({each.name for each in (*declared, statistics.n, *statistics.s, *statistics.m, *spreads)})


def read_costs(c: Any, names: Names) -> tuple[Expr, Expr]:
    """Return the costs for rejecting H0 and H1. None is a new symbol, and a decimal is exact."""
    if c is None:
        c = names.new("c")
    elif isinstance(c, Basic) and (clash := {each.name for each in c.free_symbols} & names.taken):
        raise ArgumentError(f"The problem already has a symbol {min(clash)}. Call the cost something else.")
    is_pair = isinstance(c, Iterable) and not isinstance(c, str) and getattr(c, "ndim", 1) > 0
    pair = list(c) if is_pair else [c, c]
    # The numbers are checked as a rule checks them; a good cost stands in for each symbol.
    checked = [0.5 if isinstance(cost, Expr) and not cost.is_number else cost for cost in pair]
    Precision().thresholds(checked if is_pair else checked[0])
    first, second = (
        cost if isinstance(cost, Expr) and not cost.is_Float else sp.Rational(str(cost)) for cost in pair
    )
    return first, second


def at_cost(expr: Basic, cost: Expr, n: Symbol) -> Basic:
    """Write out the level. exp(a·level) becomes c^(-a/n), as in the paper."""

    def as_power(function: Expr) -> Expr:
        rest, moving = sp.expand_mul(function.args[0], deep=False).as_independent(LEVEL, as_Add=True)
        if (rate := moving / LEVEL).has(LEVEL):
            return function
        return sp.exp(rest) * ((1 / cost) ** (rate / n) if cost.is_number else cost ** (-rate / n))

    powers = {each: as_power(each) for each in expr.atoms(sp.exp) if each.has(LEVEL)}
    powers = {old: new for old, new in powers.items() if old != new}
    return substituted(expr, {**powers, LEVEL: sp.log(1 / cost) / n})


def substituted(expr: Basic, changes: dict[Expr, Expr]) -> Basic:
    """Like xreplace, but SymPy is spared its slow attempts to decide a relation or to order a Min."""
    if expr in changes:
        return changes[expr]
    parts = tuple(substituted(part, changes) for part in expr.args)
    if parts == expr.args:
        return expr
    is_held = expr.is_Relational or isinstance(expr, sp.Min | sp.Max | sp.Piecewise | sp.LambertW)
    return expr.func(*parts, evaluate=False) if is_held else expr.func(*parts)
