"""Rewrites that keep the digits of small results."""

from collections import defaultdict
from functools import lru_cache
from itertools import permutations, product
from math import log, log1p, nan
from typing import NamedTuple

import sympy as sp
from sympy import Expr

from symtrunc.derivation.implicit import XLogY
from symtrunc.kernel.routine import routine
from symtrunc.symbolic.factoring import is_square_root

_LARGEST_WHOLE = 2**53
_LONGEST_EXPANSION = 60  # operations


class Expm1(sp.Function):  # type: ignore[misc]
    """exp(x) - 1."""


class Ratio(NamedTuple):
    """The argument of a log as top/bottom, and top - bottom with what cancels taken out by hand."""

    top: Expr
    bottom: Expr
    excess: Expr


@routine
def log_ratio(top: float, bottom: float, excess: float) -> float:
    """log(top/bottom), where excess is top - bottom: right near 1 and near 0."""
    relative = excess / bottom
    return log1p(relative) if relative > -0.5 else log(top / bottom)


@routine
def unless_cancelled(total: float, least: float) -> float:
    """A sum, or NaN if it has cancelled to less than `least` and so lost too many digits."""
    return nan if abs(total) < least else total


def split_constant(expression: Expr, kind: type[Expr]) -> tuple[Expr, Expr]:
    """Return the numeric part of a sum or product (`kind` is Add or Mul), and the rest."""
    parts = kind.make_args(expression)
    constants = [part for part in parts if part.is_number]
    if not constants:
        return kind.identity, expression
    return kind(*constants), kind._from_args([part for part in parts if not part.is_number])


@lru_cache(maxsize=4096)
def primitive(total: Expr) -> tuple[Expr, Expr]:
    """Write a sum as factor · sum, so that its rational multiples all share the second."""
    varying = split_constant(total, sp.Add)[1]
    if varying.is_number:
        return sp.S.One, total
    terms = sp.Add.make_args(varying)
    factor = abs(terms[0].as_coeff_Mul(rational=True)[0]) if len(terms) == 1 else varying.primitive()[0]
    if any(abs(term.as_coeff_Mul(rational=True)[0] / factor) > _LARGEST_WHOLE for term in terms):
        factor = sp.S.One
    if varying.could_extract_minus_sign():
        factor = -factor
    return factor, sp.Add(*(term / factor for term in sp.Add.make_args(total)))


@lru_cache(maxsize=4096)
def ratio(argument: Expr) -> Ratio:
    if argument.is_Add and sp.S.One in argument.args:
        top, bottom = _fraction(argument - 1)
        if not bottom.is_number:
            return Ratio(top + bottom, bottom, top)
    top, bottom = _fraction(argument)
    if bottom.is_number:
        top, bottom = argument, sp.S.One
    scale, bottom = bottom.as_content_primitive()
    top /= scale
    return Ratio(top, bottom, _shortest(top - bottom))


def _fraction(expression: Expr) -> tuple[Expr, Expr]:
    """Return a numerator and a denominator. SymPy would turn exp(-x) into 1/exp(x), which may overflow."""
    masks = {power: sp.Dummy() for power in sp.ordered(expression.atoms(sp.exp)) if not power.is_number}
    top, bottom = expression.xreplace(masks).as_numer_denom()
    powers = {mask: power for power, mask in masks.items()}
    return top.xreplace(powers), bottom.xreplace(powers)


def _shortest(difference: Expr) -> Expr:
    """Multiply out where that makes terms cancel or leaves a linear form."""
    if sp.count_ops(difference) > _LONGEST_EXPANSION:
        return difference
    expanded = sp.expand_mul(difference, deep=False)
    linear = all(is_linear(term) for term in sp.Add.make_args(expanded))
    return expanded if linear or sp.count_ops(expanded) <= sp.count_ops(difference) else difference


def is_linear(term: Expr) -> bool:
    """Say whether a term is a number, or a number times a symbol."""
    return bool(split_constant(term, sp.Mul)[1].is_Atom)


@lru_cache(maxsize=4096)
def pair_terms(total: Expr) -> Expr:
    """Turn c·log(a) - c·log(b) into c·log(a/b), c·exp(a) - c into c·expm1(a), and conjugate a root."""
    if (safe := _conjugated(total)) != total:
        return safe
    terms = list(sp.Add.make_args(_pair_entropies(total)))
    logs: dict[Expr, list[tuple[Expr, Expr]]] = defaultdict(list)
    for term in tuple(terms):
        for factor in sp.Mul.make_args(term):
            if isinstance(factor, sp.log):
                logs[term / factor].append((term, factor.args[0]))
            elif isinstance(factor, sp.exp) and not factor.is_number and {term, -term / factor} <= set(terms):
                terms.remove(-term / factor)
                terms[terms.index(term)] = term / factor * Expm1(factor.args[0])
    for weight in [weight for weight in logs if not weight.could_extract_minus_sign()]:
        above, below = ([log for log in logs[side] if log[0] in terms] for side in (weight, -weight))
        varying = [[log for log in side if not log[1].is_number][:1] for side in (above, below)]
        constant = [[log for log in side if log[1].is_number] for side in (above, below)]
        above, below = varying[0] + constant[0], varying[1] + constant[1]
        # Two varying logs at most: a longer product could overflow.
        if any(varying) and len(above + below) > 1:
            terms = [term for term in terms if term not in dict(above + below)]
            top, bottom = (sp.Mul(*(argument for _, argument in side)) for side in (above, below))
            terms.append(weight * sp.log(top / bottom) if varying[0] else -weight * sp.log(bottom / top))
    return sp.Add(*terms)


def _pair_entropies(total: Expr) -> Expr:
    """Turn a·log(a) - b·log(b), where a - b is a number, into (a - b)·log(a) + b·log(a/b)."""
    entropies = {}
    for term in sp.Add.make_args(total):
        for factor in sp.Mul.make_args(term):
            if isinstance(factor, sp.log | XLogY) and not (x := factor.args[-1]).is_number:
                times = factor.args[0] if isinstance(factor, XLogY) else 1
                entropies[term] = x, term / factor * times / x
    for (first, (a, weight)), (second, (b, other)) in permutations(entropies.items(), 2):
        if weight.is_number and weight == -other and (a - b).is_number and a - b > 0:
            paired = weight * (a - b) * sp.log(a) + weight * XLogY(b, a / b)
            return _pair_entropies(total - first - second + paired)
    return total


def _sums_in(product: Expr) -> list[Expr]:
    return [primitive(part)[1] for part in sp.Mul.make_args(product) if part.is_Add and not part.is_number]


def small_factor(term: Expr) -> Expr | None:
    """Return the sum whose zero is that of a log in this term, if there is one."""
    for factor in sp.Mul.make_args(term):
        if isinstance(factor, sp.log | XLogY) and not factor.args[-1].is_number:
            sums = _sums_in(ratio(factor.args[-1]).excess)
            return sums[0] if len(sums) == 1 else None
    return None


@lru_cache(maxsize=4096)
def group_terms(total: Expr) -> tuple[Expr, ...]:
    """Return a sum's terms, with those that add up to a log's small factor as one, as in d - log1p(d).

    The factor is then rounded once, and its error cancels with it.
    """
    terms = sorted(sp.Add.make_args(total), key=lambda term: (term.is_number, not is_linear(term)))
    for factor, term in product(filter(None, map(small_factor, terms)), terms):
        pieces = sp.Add.make_args(factor)
        weight = term / next(piece for piece in pieces if not piece.is_number)
        group = [weight * piece for piece in pieces]
        if len(group) < len(terms) and set(group) <= set(terms):
            rest = [other for other in terms if other not in group]
            return (sp.Mul(weight, factor, evaluate=False) if weight != 1 else factor, *rest)
    constant, varying = split_constant(total, sp.Add)
    ordered = sorted(sp.Add.make_args(varying), key=lambda term: not is_linear(term))
    return (*ordered, constant) if constant != 0 else tuple(ordered)


def _conjugated(total: Expr) -> Expr:
    """Write a + √(a² + c) as c/(√(a² + c) - a) where a < 0: far out, the sum loses any number of digits."""
    varying = (term for term in sp.Add.make_args(total) if not term.is_number)
    roots = [term for term in varying if is_square_root(term.as_coeff_Mul()[1])]
    if len(roots) != 1 or sp.count_ops(total) > _LONGEST_EXPANSION:
        return total
    (root,), rest = roots, total - roots[0]
    if rest.is_number or rest.has(sp.Abs):
        return total
    square = sp.expand(root**2)
    left = sp.expand(square - rest**2)
    if len(sp.Add.make_args(left)) >= len(sp.Add.make_args(square)):
        return total
    sign = sp.sign(root.as_coeff_Mul()[0])
    size = sign * root + sp.Abs(rest, evaluate=False)
    return sign * sp.Piecewise((left / size, sp.Lt(sign * rest, 0, evaluate=False)), (size, True))


def is_backward_stable(terms: tuple[Expr, ...]) -> bool:
    """Say whether adding these terms errs by no more than rounding their inputs would."""
    curved = [term for term in terms if not is_linear(term)]
    if not curved:
        return True
    if len(curved) == 1:
        # With an input of its own among the other terms, they are together as large as the curved one.
        inputs = [term for term in terms if is_linear(term) and not term.is_number]
        if inputs and not curved[0].has(*sp.Add(*inputs).free_symbols):
            return True
    shared = next(filter(None, map(small_factor, terms)), None)
    return shared is not None and all(
        small_factor(term) == shared or shared in _sums_in(term) for term in terms
    )


@lru_cache(maxsize=4096)
def without_overflow(argument: Expr) -> Expr | None:
    """Rewrite a log with the largest exponential of its argument taken out, or return None if it has none."""
    if not _grows(argument):
        return None
    if argument.is_Add and any(power.exp.is_negative and _grows(power) for power in argument.atoms(sp.Pow)):
        top, bottom = argument.as_numer_denom()
        argument = sp.expand_mul(top) / bottom
    if argument.is_Add and len(weights := _by_exponent(argument)) == 2:
        (x, a), (y, b) = weights.items()  # with one term left plain, log1p or expm1 applies
        return sp.Piecewise(
            (x + SafeLog(a + b * sp.exp(y - x)), x >= y), (y + SafeLog(a * sp.exp(x - y) + b), True)
        )
    exponent, rest = _scaled(argument)
    return None if exponent == 0 else exponent + SafeLog(rest)


def _grows(expression: Expr) -> bool:
    return not all(part.is_number for part in expression.atoms(sp.exp, sp.cosh, sp.sinh))


def _by_exponent(total: Expr) -> dict[Expr, Expr]:
    weights: dict[Expr, Expr] = defaultdict(lambda: sp.S.Zero)
    for exponent, rest in map(_scaled, total.args):
        weights[exponent] += rest
    return weights


def _scaled(expression: Expr) -> tuple[Expr, Expr]:
    """Return x and r such that the expression is exp(x)·r, and no exponential in r exceeds 1."""
    match expression:
        case _ if not _grows(expression):
            pass
        case sp.exp():
            return expression.args[0], sp.S.One
        case sp.cosh() | sp.sinh():
            return _scaled(expression.rewrite(sp.exp, deep=False))
        case sp.Mul():
            exponents, rests = zip(*map(_scaled, expression.args), strict=True)
            return sp.Add(*exponents), sp.Mul(*rests)
        case sp.Pow():
            exponent, rest = _scaled(expression.base)
            return exponent * expression.exp, rest**expression.exp
        case sp.Add():
            weights = _by_exponent(expression)
            if len(weights) == 1:
                return next(iter(weights.items()))
            largest, shrunk = (
                sp.Max(*weights, evaluate=False),
                sp.exp if sum(weights.values()) != 0 else Expm1,
            )
            return largest, sp.Add(*(weight * shrunk(x - largest) for x, weight in weights.items()))
    return sp.S.Zero, expression


class SafeLog(sp.Function):  # type: ignore[misc]
    """A log whose argument cannot overflow."""
