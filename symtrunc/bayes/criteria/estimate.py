"""Testability by an estimate whose sign tells the hypotheses apart. No set has to be compact.

What it estimates is negative on H0 and positive on H1, and its mean squared error on d observations is at
most K/d times the square of that. This covers location problems such as §7 with V, and scale, ratio and shape
problems whatever the other parameters.
"""

from collections.abc import Sequence
from itertools import islice

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.estimators import estimators
from symtrunc.bayes.criteria.orthant import Orthant, charts
from symtrunc.bayes.criteria.sets import Pair, Piece
from symtrunc.bayes.verdict import Testability, size_above
from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import KINKS
from symtrunc.symbolic.facts import Facts

_MAX_TRIES = 6


def _without_roots(functions: sp.Tuple, piece: Piece, symbol: Symbol) -> tuple[sp.Tuple, Piece]:
    """Let the symbol stand for its root or its square, where that makes the piece's charts rational."""
    size, edges = sp.Dummy(positive=True), sp.Tuple(*(part for part in piece if len(part.free_symbols) > 1))
    has_root = sp.Tuple(functions, edges).has(sp.sqrt(symbol), 1 / sp.sqrt(symbol))
    if has_root and Facts(*piece).nonnegative(symbol):
        old = size**2
    elif edges.has(symbol**2) and functions.xreplace({symbol: -symbol}) == functions:
        old = sp.sqrt(size)
        if not Facts(*piece).nonnegative(symbol):  # leaving a relation out only widens the piece
            piece = tuple(part for part in piece if part.xreplace({symbol: -symbol}) == part)
    else:
        return functions, piece
    functions, parts = sp.Tuple(functions, piece).xreplace({symbol: old}).xreplace({size: symbol})
    return functions, (*(part for part in parts if part.is_Relational), symbol >= 0)


def _extremes(functions: sp.Tuple, piece: Piece, order: Sequence[Symbol]) -> tuple[int, Expr, Expr, Expr]:
    """Of (target, error): the target's sign, bounds on error/target² and on error, and one under |target|."""
    for symbol in order:
        functions, piece = _without_roots(functions, piece, symbol)
    signs, rows = set(), []
    for chart in charts(piece, order):
        orthant = Orthant(functions, chart)
        size, spread = orthant.functions
        signs.add(sign := orthant.sign(size))
        if not sign or len(signs) > 1 or (ratio := orthant.largest(spread / size**2)) == sp.oo:
            raise UnavailableError("The estimate's relative error is not proved to be bounded.")
        rows.append((ratio, orthant.largest(spread), orthant.largest(sign / size)))
    ratio, spread, nearness = map(max, zip(*rows, strict=True))
    return signs.pop(), ratio, spread, 1 / nearness


def by_estimate(canonical: Canonical, pair: Pair) -> Testability | None:
    setting, family = canonical.setting, canonical.setting.family
    for symbol, estimator in islice(estimators(canonical, pair), _MAX_TRIES):
        functions = sp.Tuple(estimator.target, estimator.squared_error)
        order = sorted(family.parameters, key=lambda each: each == symbol)
        try:
            found = [_extremes(functions, piece, order) for piece in pair]
        except UnavailableError:
            continue
        (other_sign, sign), ratios, spreads, gaps = zip(*found, strict=True)
        # Where a cut leaves the estimate one value, its error and its target can both be 0.
        may_tie = family.T and (family.integers or sp.Tuple(*estimator.moments.statistics).has(*KINKS))
        if other_sign == sign or (may_tie and not all(gaps)):
            continue
        unbiased, ratio, spread = estimator.is_unbiased, max(ratios), max(spreads)
        d = max(estimator.least_size, size_above(ratio if unbiased else 2 * ratio))
        test = estimator.test(setting, sign)
        return Testability(
            True,
            f"The sample's {test} estimates {sign * estimator.target}, which is negative on H0 and positive "
            f"on H1, with a bounded relative error. {'Cantelli' if unbiased else 'Chebyshev'}'s inequality "
            "bounds the chance of a wrong sign.",
            "bounded variance" if spread < sp.oo else "bounded relative variance",
            d,
            float(sum(gaps)) or None,
            float(spread) if spread < sp.oo else None,
            float(ratio / (d + ratio if unbiased else d)),
            proved=True,
            test=test,
        )
    return None
