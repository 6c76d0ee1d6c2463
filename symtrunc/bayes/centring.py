"""Parameters measured from where the data put them, so that nothing cancels however far from 0 that is."""

from collections.abc import Mapping, Sequence

import sympy as sp
from sympy import Expr, Symbol
from sympy.codegen.cfunctions import log1p

from symtrunc.bayes.iterated import expanded


def _root(equation: Expr, unknowns: Sequence[Symbol]) -> dict[Symbol, Expr]:
    """One unknown in terms of the others, from a factor that is linear in them. Empty if there is none."""
    if not equation.has(*unknowns) or not equation.is_rational_function(*unknowns):
        return {}
    for factor in sp.Mul.make_args(sp.factor(sp.numer(sp.together(equation)))):
        slopes = {symbol: factor.diff(symbol) for symbol in unknowns if factor.has(symbol)}
        if factor.is_Add and slopes and not sp.Tuple(*slopes.values()).has(*unknowns):
            symbol, slope = slopes.popitem()
            return {symbol: expanded((slope * symbol - factor) / slope)}
    return {}


def centres(gaps: Sequence[Expr], likelihood: Expr, symbols: Sequence[Symbol]) -> dict[Symbol, Expr]:
    """Where the gaps θ − m close and the likelihood is level, as far as linear equations tell.

    Any centres give the same integrals, so these need not be those of a maximum.
    """
    found: dict[Symbol, Expr] = {}
    slopes = [likelihood.diff(symbol) for symbol in symbols if not sp.Tuple(*gaps).has(symbol)]
    for equation in (*gaps, *slopes):
        root = _root(equation.xreplace(found), symbols)
        found = {symbol: value.xreplace(root) for symbol, value in found.items()} | root
    rest = dict.fromkeys(symbols, sp.S.Zero)
    return {symbol: value.xreplace(rest) for symbol, value in found.items()}


def shifted(likelihood: Expr, moves: Mapping[Symbol, Expr]) -> Expr:
    """The likelihood after the moves, in terms that are small near the new origin, and a constant."""

    def split(inner: Expr) -> Expr:
        start, rest = inner.as_independent(*moves, as_Add=True)
        is_near = start.is_number and start.is_positive and rest.xreplace(dict.fromkeys(moves, 0)) == 0
        return sp.log(start) + log1p(rest / start) if is_near else sp.log(inner)

    moved = expanded(likelihood.xreplace(moves))
    if not moves:
        return moved
    terms = sp.Add.make_args(expanded(moved.replace(sp.log, split)))
    if not any(sp.denom(term).has(*moves) for term in terms):
        return sp.Add(*terms)
    # Fractions cancel exactly only over one denominator.
    fractions, others = sp.sift(terms, lambda term: bool(term.is_rational_function()), binary=True)
    top, bottom = sp.together(sp.Add(*map(sp.factor, fractions))).as_numer_denom()
    return sp.Add(expanded(top) / bottom, *others)
