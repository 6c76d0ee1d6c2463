"""Rules that take an expanded sum to something of the same sign with a function undone, or to None."""

from typing import Protocol

import sympy as sp
from sympy import Expr

from symtrunc.symbolic.factoring import coefficients, generators, is_square_root, log_of_product, size
from symtrunc.symbolic.lemmas import INCREASING, sort_key

LARGEST_SQUARED = 60


class Signs(Protocol):
    def sign(self, expr: Expr) -> int | None: ...
    def nonnegative(self, expr: Expr) -> bool: ...


def _functions(factor: Expr) -> list[Expr]:
    found = (each for each in generators(factor) if not each.is_Atom and each.free_symbols)
    return sorted(found, key=sort_key, reverse=True)


def _square_root(factor: Expr, known: Signs) -> Expr | None:
    for root in filter(is_square_root, _functions(factor) if size(factor) <= LARGEST_SQUARED else []):
        parts = coefficients(factor, root)
        if len(parts) == 2 and not parts[0].has(root):
            plain, weight = parts
            excess = weight**2 * root.base - plain**2
            sign = known.sign(weight)
            if sign and known.nonnegative(-sign * plain):
                return sign * excess
            if sign and known.sign(excess) == 1:
                return weight
            if known.sign(excess) == -1:
                return plain
    return None


def _symbolic_root(factor: Expr, known: Signs) -> Expr | None:
    """Compare s**(1/k) with a level by raising both to the power k."""
    functions = _functions(factor)
    for root in (each for each in functions if each.is_Pow and sp.denom(each.exp).free_symbols):
        parts = coefficients(factor, root)
        if len(parts) == 2 and known.sign(root.exp) == 1 and known.nonnegative(root.base):
            sign = known.sign(parts[1])
            if sign and known.sign(parts[0]) == -sign and not generators(parts[0] * parts[1]) & {*functions}:
                return sign * (root.base - (-parts[0] / parts[1]) ** (1 / root.exp))
    return None


def _is_exponential(expr: Expr) -> bool:
    base, exponent = expr.as_base_exp()
    return bool(base.is_number and base.is_positive and not exponent.is_Rational)


def _exponentials(factor: Expr, known: Signs) -> Expr | None:
    """Take logs of A·exp(u) - B·exp(v), where A and B share no symbol with u and v."""
    functions = _functions(factor)
    if not functions or not all(map(_is_exponential, functions)):
        return None
    weights: dict[Expr, Expr] = {}
    for term in sp.Add.make_args(factor):
        powers, others = sp.sift(sp.Mul.make_args(term), _is_exponential, binary=True)
        exponent = sp.Add(*(each.exp * log_of_product(each.base) for each in powers))
        weights[exponent] = weights.get(exponent, sp.S.Zero) + sp.Mul(*others)
    if len(weights) != 2:
        return None
    (u, first), (v, second) = weights.items()
    sign = known.sign(first)
    if not sign or known.sign(second) != -sign or (first * second).free_symbols & (u - v).free_symbols:
        return None
    logs = [log_of_product(z) if z.is_number else sp.log(z) for z in (sign * first, -sign * second)]
    return sign * (u - v + logs[0] - logs[1])


def _same_function(factor: Expr, known: Signs) -> Expr | None:
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(factor)]
    if len(terms) == 2 and terms[0][0] == -terms[1][0]:
        (weight, first), (_, second) = terms
        if first.func == second.func and first.func in INCREASING:
            return weight * (first.args[0] - second.args[0])
    return None


def _logs(factor: Expr, known: Signs) -> Expr | None:
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(factor)]
    if all(isinstance(term, sp.log) and weight.is_Integer and abs(weight) < 4 for weight, term in terms):
        return sp.Mul(*(term.args[0] ** weight for weight, term in terms)) - 1
    return None


INVERSIONS = (_square_root, _exponentials, _symbolic_root, _same_function, _logs)
