"""An edge as a careful person would write it."""

import sympy as sp
from sympy import Expr

from symtrunc.boundary.results import LEVEL, Edge
from symtrunc.symbolic.factoring import factored, size
from symtrunc.symbolic.facts import Facts


def first_edge(side: int, edges: list[Edge], foot: Expr, facts: Facts) -> Edge:
    """Return the edge that is met first on going to one side, as a step from the foot if that is finite."""
    strict, values = any(edge.strict for edge in edges), [edge.value for edge in edges]
    if not values:
        return Edge(side * sp.oo)
    foot = sp.S.Zero if foot.is_infinite else foot
    steps = [upright(_shortest(side * (value - foot)), facts) for value in values]
    if len(values) == 1:
        return Edge(min(foot + side * steps[0], upright(_shortest(values[0]), facts), key=size), strict)
    if foot == 0 and side < 0:
        return Edge(sp.Max(*(-step for step in steps), evaluate=False), strict)
    scale = min(step.as_content_primitive()[0] for step in steps)
    return Edge(foot + side * scale * sp.Min(*(step / scale for step in steps), evaluate=False), strict)


def _shortest(expr: Expr) -> Expr:
    """Factor where that is no longer. Functions of the level are kept whole, or exp(2k) - 1 would split."""
    functions = expr.atoms(sp.exp, sp.LambertW, sp.Pow)
    held = {
        each: sp.Dummy()
        for each in functions
        if each.has(LEVEL) and not (each.is_Pow and each.exp.is_Integer)
    }
    masked = expr.xreplace(held)
    forms = factored(masked), masked, sp.expand_mul(masked)
    return min(forms, key=size).xreplace({dummy: part for part, dummy in held.items()})


def upright(expr: Expr, facts: Facts) -> Expr:
    """Write differences of logs as logs of ratios, and turn factors that are known to be negative round."""

    def joined(total: Expr) -> Expr:
        weights = {term: w for term, w in total.as_coefficients_dict().items() if isinstance(term, sp.log)}
        are_factors = all(term.is_number and w.is_Integer and abs(w) < 9 for term, w in weights.items())
        if set(weights.values()) != {1, -1} and not (are_factors and len(weights) > 1):
            return total
        ratio = sp.Mul(*(term.args[0] ** weight for term, weight in weights.items()))
        side = facts.sign(ratio - 1) or 1
        return (
            total - sp.Add(*(weight * term for term, weight in weights.items())) + side * sp.log(ratio**side)
        )

    def turned(product: Expr) -> Expr:
        factors = [part.as_base_exp() for part in product.args]
        signs = [-1 if b.is_Add and p.is_Integer and facts.sign(b) == -1 else 1 for b, p in factors]
        parts = [
            part for (b, p), sign in zip(factors, signs, strict=True) for part in (sign**p, (sign * b) ** p)
        ]
        return sp.Mul(*parts) if -1 in signs else product

    expr = expr.replace(sp.Abs, lambda inside: sign * inside if (sign := facts.sign(inside)) else abs(inside))
    return expr.replace(lambda part: part.is_Add, joined).replace(lambda part: part.is_Mul, turned)
