"""Criteria (a) and (b) of §5: compact, disjoint sets of proper interior points, and by (d) their subsets.

That a criterion holds is proved. Its constants are extremes over the sets, and those are numerical.
"""

from collections.abc import Sequence
from itertools import chain

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.sets import Piece, bounds, closure
from symtrunc.bayes.verdict import Testability
from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.normaliser.conditions import defined
from symtrunc.derivation.normaliser.region import is_whole
from symtrunc.model.conditions import KINKS, excess, pieces
from symtrunc.symbolic.facts import Facts
lazy from symtrunc.bayes.criteria.images import nearest_image_test

_BOX = 10**30
JUMPS = (sp.floor, sp.ceiling, sp.Piecewise, sp.sign)


def interior(condition: Boolean) -> Boolean:
    weak = condition.atoms(sp.Le, sp.Ge, sp.Eq)
    return condition.xreplace(
        {part: sp.false if isinstance(part, sp.Eq) else excess(part) < 0 for part in weak}
    )


def _is_continuous(expression: Expr, facts: Facts) -> bool:
    return not expression.has(*JUMPS) and facts.implies(defined(expression))


def _is_one_to_one(keys: Sequence[Expr], parameters: Sequence[Symbol], facts: Facts) -> bool:
    """Whether the keys determine the parameters, on a convex set.

    A key that is monotone in the one parameter still unknown gives it. So do equations that are linear in all
    the unknown ones, once logs and denominators are cleared, if their determinant is never 0.
    """
    unknown = set(parameters)
    for _ in parameters:
        for key in keys:
            if len(left := key.free_symbols & unknown) == 1 and facts.sign(key.diff(*left)):
                unknown -= left
    order, rows = list(sp.ordered(unknown)), []
    for key in (key for key in keys if key.has(*order)):
        merged = sp.logcombine(key, force=True)
        inner = merged.args[0] if isinstance(merged, sp.log) else key
        top, bottom = sp.together(inner).as_numer_denom()
        if all(part.is_polynomial(*order) and sp.total_degree(part, *order) <= 1 for part in (top, bottom)):
            rows.append([top.diff(symbol) - inner * bottom.diff(symbol) for symbol in order])
    if not order or len(rows) < len(order):
        return not order
    return bool(facts.sign(sp.factor(sp.Matrix(rows[: len(order)]).det())))


def _is_proper(canonical: Canonical, index: int, facts: Facts) -> bool:
    """Whether T comes up to θ: b rises with θ, or T crosses θ inside the rest of the support."""
    setting, family = canonical.setting, canonical.setting.family
    counted = not family.integers.isdisjoint(family.observation)
    if not counted and not canonical.b.has(OverRange, *JUMPS, sp.Max, sp.Min):
        return facts.sign(canonical.declared(canonical.b.diff(canonical.theta[index]))) == 1
    x, *others = family.observation
    gaps = [setting.fixed(cut - theta) for theta, cut in family.T.items()]
    gap = gaps.pop(index)
    rest = sp.And(setting.fixed(family.sample_space), *(other <= 0 for other in gaps))

    def crosses(side: Relational, region: Boolean, end: Expr) -> bool:
        return bool(
            (not counted or is_whole(end, family.integers, Facts()))
            and facts.implies((region if counted else interior(region)).xreplace({x: end}))
            and facts.sign(excess(side).diff(x).xreplace({x: end}))
            and tidy(gap.xreplace({x: end}), facts) == 0
        )

    return not others and any(
        crosses(side, sp.And(rest, *(part for part in piece if part != side)), end)
        for piece in pieces(gap <= 0)
        for side in piece
        for end in chain(*bounds(side, x, facts.given(rest), local=True))
    )


def is_regular(canonical: Canonical, piece: Piece) -> bool:
    """Whether a closed piece is proved to be a compact set of proper interior points."""
    setting, facts = canonical.setting, Facts(*piece)
    parts = (*setting.theta, *setting.eta, *map(excess, piece))
    return (
        all(facts.implies(side * symbol <= _BOX) for symbol in setting.family.parameters for side in (1, -1))
        and all(_is_continuous(part, facts) for part in parts)
        and facts.implies(canonical.declared(interior(canonical.domain)))
        and all(_is_proper(canonical, index, facts) for index in range(len(setting.theta)))
    )


def by_compactness(canonical: Canonical, hypotheses: Sequence[Sequence[Piece]]) -> Testability | None:
    setting, family = canonical.setting, canonical.setting.family
    parameters, keys = family.parameters, [*setting.theta, *setting.eta]
    # A cut can leave too few values, or one side of a kink, for the Y to stay independent.
    if family.T and (family.integers or sp.Tuple(*family.Y.values()).has(*KINKS)):
        return None
    if not family.integers.isdisjoint(parameters):
        return None
    sets = [list(map(closure, hypothesis)) for hypothesis in hypotheses]
    if not all(is_regular(canonical, piece) for piece in (*sets[0], *sets[1])):
        return None
    if not all(Facts(*one).refutes(*other) for one in sets[0] for other in sets[1]):
        return None
    every = [Facts(*piece) for piece in (*sets[0], *sets[1])]
    # What is linear and holds on every piece holds on their convex hull.
    stated = {relation for piece in (*pieces(setting.support), *sets[0], *sets[1]) for relation in piece}
    linear = [
        part
        for part in sp.ordered(stated)
        if all(excess(part).diff(symbol).is_number for symbol in parameters)
    ]
    hull = Facts(*(part for part in linear if all(facts.implies(part) for facts in every)))
    if not all(_is_continuous(key, hull) for key in keys) or not _is_one_to_one(keys, parameters, hull):
        return None
    return nearest_image_test(canonical, sets)
