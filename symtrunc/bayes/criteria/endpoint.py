"""Testability of a truncation parameter: θ ≤ θ0 on one hypothesis and θ ≥ θ1 on the other.

T never passes θ0 on the first. On the second it stays under θ0 with probability exp(b(θ0) − b(θ1)) at most,
since b never decreases in θ. That has to be bounded below 1, whatever the other parameters are.
"""

import math
from bisect import bisect_left
from itertools import product

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.compact import is_regular
from symtrunc.bayes.criteria.monotone import Thresholds
from symtrunc.bayes.criteria.sets import Pair, Piece, closure, facing_edges
from symtrunc.bayes.verdict import Testability, size_above
from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.normaliser.region import is_whole
from symtrunc.symbolic.facts import Facts
lazy from symtrunc.bayes.criteria.images import Cloud, largest

_RISES = [
    sp.Rational(10 + 5 * step, 10) * sp.Integer(2) ** power for power in range(-24, 3) for step in (0, 1)
]


def _proved_stay(canonical: Canonical, theta: Symbol, low: Expr, high: Expr, piece: Piece) -> float | None:
    """exp(−rise), for the largest of a ladder of numbers that b is proved to rise by."""
    if canonical.b.has(OverRange):
        return None
    inside, top = (canonical.declared(canonical.domain.xreplace({theta: end})) for end in (low, high))
    facts = Facts(*piece, inside)  # outside the domain, nothing of the support is left under θ0
    if not facts.implies(top):
        return None
    ends = [canonical.declared(canonical.b.xreplace({theta: end})) for end in (high, low)]
    rise = tidy(ends[0] - ends[1], facts)
    plain = sp.factor(sp.exp(rise))

    def fails(least: Expr) -> bool:
        return not facts.implies(plain >= 1 + least if plain.is_rational_function() else rise >= least)

    if fails(_RISES[0]):
        return None
    least = _RISES[bisect_left(_RISES, True, key=fails) - 1]
    return float(1 / (1 + least) if plain.is_rational_function() else sp.exp(-least))


def _searched_stay(canonical: Canonical, theta: Symbol, low: Expr, at: sp.Eq, piece: Piece) -> float | None:
    """Where the other parameters are confined to a compact set, the largest probability is attained."""
    edge = (*closure(tuple(part for part in piece if not part.has(at.lhs))), at)
    if not is_regular(canonical, edge):
        return None
    return largest(canonical.stay(theta, low), [Cloud.of(canonical.setting.family.parameters, edge)])


def by_endpoint(canonical: Canonical, pair: Pair) -> Testability | None:
    setting, family = canonical.setting, canonical.setting.family
    keys, cuts = [*setting.theta, *setting.eta], list(map(setting.fixed, family.T.values()))
    for (index, key), symbol in product(enumerate(setting.theta), family.parameters):
        if key.free_symbols != {symbol} or sum(other.has(symbol) for other in keys) > 1:
            continue
        for edges in (edges for edges in facing_edges(pair, symbol) if not sp.Tuple(*edges).free_symbols):
            ends = [key.xreplace({symbol: edge}) for edge in edges]
            if not all(end.is_real for end in ends):
                continue
            lowest, theta = int(not Facts(*pair[0]).implies(key <= ends[0])), canonical.theta[index]
            low, high, piece = ends[lowest], ends[1 - lowest], pair[1 - lowest]
            if not (Facts(*pair[lowest]).implies(key <= low) and Facts(*piece).implies(key >= high)):
                continue
            if is_whole(cuts[index], family.integers, Facts()) and Facts(*pair[lowest]).implies(key < low):
                low = sp.ceiling(low) - 1
            if not low < high:
                continue
            proved = _proved_stay(canonical, theta, low, high, piece)
            stay = proved or _searched_stay(canonical, theta, low, sp.Eq(symbol, edges[1 - lowest]), piece)
            if stay is None or not stay < 1 - 1e-12:
                continue
            d = size_above(math.log(1 / 2) / math.log(stay)) if stay else 1
            return Testability(
                True,
                f"{cuts[index]} never exceeds {low} on H{lowest}, and does so "
                f"with probability {1 - stay:.6g} or more on H{1 - lowest}.",
                "end point",
                d,
                float(high - low),
                error_bound=stay**d,
                proved=proved is not None,
                test=Thresholds(setting, len(setting.eta) + index, (float(low),), lowest),
            )
    return None
