"""Where the means can lie: s is in the convex hull of Y over {T ≤ m}."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, product

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.maxima import below_maximum, projected, seen_with
from symtrunc.derivation.projection import Inequality, eliminate, irredundant
from symtrunc.derivation.regions import System
from symtrunc.derivation.results import Spread
from symtrunc.derivation.solving import is_affine, trend_of, zero_of
from symtrunc.model.family import Family
from symtrunc.symbolic.factoring import factored, is_zero
from symtrunc.symbolic.facts import Facts


class Names:
    """Hands out symbols whose names the user has not taken."""

    def __init__(self, taken: set[str]) -> None:
        self.taken = set(taken)

    def new(self, name: str) -> Symbol:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return sp.Symbol(name, real=True)

    def numbered(self, stem: str, count: int) -> tuple[Symbol, ...]:
        return tuple(self.new(stem if count == 1 else f"{stem}{k + 1}") for k in range(count))


@dataclass(frozen=True)
class Hull:
    """The range of s. `means` gives each s_j in the other s and the spreads; no slack is ever negative."""

    spreads: tuple[Spread, ...]
    means: dict[Symbol, Expr]
    slacks: tuple[Expr, ...]


def _ends(seen: System, x: Symbol, family: Family, facts: Facts) -> tuple[list[Expr], list[Expr]]:
    """Return the lower and the upper bounds on one coordinate."""
    pairs = [Inequality(sign * each) for each in seen.equalities for sign in (1, -1)]
    others = eliminate([*seen.inequalities, *pairs], set(family.observation) - {x}, facts)
    system = irredundant([each for each in others[0] if each.slack.has(x)], facts) if others else []
    own = eliminate(system, [x], facts)
    if own is None:
        return [], []
    return [bound for bound, _ in own[1][0].lower], [bound for bound, _ in own[1][0].upper]


def _single_bounds(Y: Expr, mean: Expr, family: Family, seen: System, facts: Facts) -> Iterator[Expr]:
    inside = facts.given(family.sample_space, *seen.relations)
    if sign := inside.weak_sign(Y):
        yield sign * mean
    if isinstance(Y, sp.sin | sp.cos):
        yield from (1 - mean, 1 + mean)
    folded = sp.piecewise_fold(Y)
    if folded.is_Piecewise and all(piece.expr.is_number for piece in folded.args):
        levels = [piece.expr for piece in folded.args]
        yield from (mean - min(levels), max(levels) - mean)
    # A sum of monotone functions, each of one coordinate, is extreme at corners of the sample's box.
    trends = {x: trend_of(Y, x, inside) for x in family.observation if Y.has(x)}
    if None in trends.values() or not all(is_zero(Y.diff(*pair)) for pair in combinations(trends, 2)):
        return
    ends = {x: _ends(seen, x, family, facts) for x in trends}
    for side in (1, -1):
        for corner in product(*(ends[x][trend != side] for x, trend in trends.items())):
            if not is_undefined(value := tidy(Y.xreplace(dict(zip(trends, corner, strict=True))), facts)):
                yield side * (mean - value)


def _in_earlier(Y: Expr, earlier: dict[Symbol, Expr], family: Family, inside: Facts) -> Expr | None:
    """Write Y as a function of earlier statistics, each named by the symbol of its mean."""
    for mean, statistic in earlier.items():
        Y = Y.subs(statistic, mean)
    for mean, statistic in earlier.items():
        present = [x for x in family.observation if statistic.has(x)]
        if (
            len(present) == 1
            and Y.has(present[0])
            and (zero := zero_of(statistic - mean, present[0], inside))
        ):
            Y = Y.xreplace({present[0]: zero.value})
    return None if Y.has(*family.observation) else Y


def _bend(relation: Expr, means: tuple[Symbol, ...], facts: Facts) -> int | None:
    """Return 1 for a convex function of the means, and -1 for a concave one."""
    present = [each for each in means if relation.has(each)]
    hessian = sp.hessian(relation, present)
    if len(present) == 1:
        return facts.sign(hessian[0, 0])
    if hessian.free_symbols:
        return None
    return next((sign for sign in (1, -1) if (sign * hessian).is_positive_semidefinite), None)


def _covariances(relation: Expr, s: tuple[Symbol, ...]) -> tuple[tuple[Expr, int, int], ...]:
    pairs = combinations_with_replacement(range(len(s)), 2)
    weights = [(relation.diff(s[a], s[b]) / (2 if a == b else 1), a, b) for a, b in pairs]
    if any(weight.has(*s) for weight, _, _ in weights):
        return ()
    return tuple(entry for entry in weights if entry[0] != 0)


def _chords(
    relation: Expr, other: Symbol, statistic: Expr, family: Family, seen: System, facts: Facts
) -> Iterator[Expr]:
    """Yield the chord of the relation between the ends of the sample, less the relation, at `other`."""
    present = [x for x in family.observation if statistic.has(x)]
    if len(present) != 1 or not trend_of(statistic, present[0], facts.given(*seen.relations)):
        return
    lower, upper = _ends(seen, present[0], family, facts)
    if len(lower) == len(upper) == 1:
        a, b = (statistic.xreplace({present[0]: end}) for end in lower + upper)
        at_a, at_b = (relation.xreplace({other: end}) for end in (a, b))
        height = tidy(at_a + (at_b - at_a) * (other - a) / (b - a) - relation, facts)
        if not is_undefined(height):
            yield height


def hull(family: Family, s: tuple[Symbol, ...], m: Sequence[Symbol], names: Names, facts: Facts) -> Hull:
    """Find what the means obey, given facts about the maxima."""
    x, statistics = family.observation, dict(zip(s, family.Y.values(), strict=True))
    seen = seen_with(family, m, facts)
    linear = tuple(Y - mean for mean, Y in statistics.items() if is_affine(Y, x))
    slacks = [
        each.slack for each in projected(seen + System((), linear), family, facts) if each.slack.has(*s)
    ]
    for mean, Y in statistics.items():
        if not is_affine(Y, x):
            slacks += _single_bounds(Y, mean, family, seen, facts)
            for top, T in zip(m, family.T.values(), strict=True):
                if bound := below_maximum(Y, T, top, family, facts):
                    slacks.append(bound[0] * (bound[1] - mean))
    spreads: list[Spread] = []
    means: dict[Symbol, Expr] = {}
    inside = facts.given(family.sample_space, *seen.relations)
    bounded = facts.given(*(Inequality(slack, True).relation for slack in slacks))
    for j, (mean, Y) in enumerate(statistics.items()):
        earlier = {key: statistics[key] for key in s[:j] if key not in means}
        relation = _in_earlier(Y, earlier, family, inside) if earlier else None
        if relation is None:
            continue
        relation = tidy(relation, bounded)
        bend, covariances = _bend(relation, s, bounded), _covariances(relation, s)
        if bend is None and not covariances:
            continue
        sign = bend or 1
        gap = sign * (mean - relation)
        if not relation.has(sp.exp):
            spread = names.new("v" if not spreads else f"v{len(spreads) + 1}")
            spreads.append(Spread(spread, gap, tuple((sign * w, a, b) for w, a, b in covariances)))
            means[mean], gap = relation + sign * spread, spread
        if bend:
            slacks.append(gap)
        if bend and len(others := [each for each in earlier if relation.has(each)]) == 1:
            chords = _chords(relation, others[0], earlier[others[0]], family, seen, bounded)
            slacks += [sign * height - gap for height in chords]
    slacks += _cauchy_schwarz(spreads) + _geometric_means(statistics, means, inside) + _unit_discs(statistics)
    system = [Inequality(tidy(slack.xreplace(means), facts), True) for slack in slacks]
    plain = [each for each in system if is_affine(each.slack, s)]
    kept = irredundant(plain, facts) + [each for each in system if each not in plain]
    return Hull(tuple(spreads), means, tuple(each.slack for each in kept))


def _cauchy_schwarz(spreads: list[Spread]) -> list[Expr]:
    single = {
        each.covariances[0][1:]: each.symbol / each.covariances[0][0]
        for each in spreads
        if len(each.covariances) == 1
    }
    return [
        single[a, a] * single[b, b] - single[a, b] ** 2
        for a, b in single
        if a != b and (a, a) in single and (b, b) in single
    ]


def _geometric_means(
    statistics: dict[Symbol, Expr], centred: Collection[Symbol], inside: Facts
) -> list[Expr]:
    """Return Cauchy and Schwarz's inequality for each statistic that is the geometric mean of two others."""
    free = {mean: Y for mean, Y in statistics.items() if mean not in centred}
    return [
        ratio * a * b - middle**2
        for a, b in combinations(free, 2)
        for middle in free.keys() - {a, b}
        if (ratio := factored(free[middle] ** 2 / (free[a] * free[b]))).is_Rational
        and inside.weak_sign(free[a])
    ]


def _unit_discs(statistics: dict[Symbol, Expr]) -> list[Expr]:
    return [
        1 - first**2 - second**2
        for (first, one), (second, other) in combinations(statistics.items(), 2)
        if {one.func, other.func} == {sp.sin, sp.cos} and one.args == other.args
    ]
