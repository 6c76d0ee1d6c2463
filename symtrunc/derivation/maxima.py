"""Where the maxima of T can lie, and what they say of each observation."""

from collections.abc import Sequence
from itertools import combinations

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.projection import Inequality, irredundant, is_whole, rounded
from symtrunc.derivation.regions import System, solvable
from symtrunc.derivation.solving import bound_on, is_affine, trend_of
from symtrunc.model.conditions import conjuncts, pieces
from symtrunc.model.family import Family
from symtrunc.symbolic.factoring import factored
from symtrunc.symbolic.facts import Facts, at_least_zero, is_strict, slack_of


def _shared(options: list[list[Boolean]], facts: Facts) -> list[Boolean]:
    """Return those inequalities of any option that hold in all of them."""
    stated = [each for option in options for each in option if not isinstance(each, sp.Ne)]
    slacks = [slack_of(each) for each in stated] + [-slack_of(each) for each in stated if each.is_Equality]
    weak = map(at_least_zero, slacks)
    return [each for each in weak if all(facts.given(*option).implies(each) for option in options)]


def _convex_part(condition: sp.Basic, family: Family, facts: Facts) -> System:
    """Return relations, linear in the observation, that the condition implies."""
    x = family.observation
    inequalities, equalities = [], []
    for part in conjuncts(condition):
        options = pieces(part)
        for relation in options[0] if len(options) == 1 else _shared(options, facts):
            slack = slack_of(relation)
            if isinstance(relation, sp.Eq):
                equalities += [slack] * is_affine(slack, x)
            elif is_affine(slack, x):
                inequalities.append(rounded(Inequality(slack, is_strict(relation)), x, family.integers))
            elif len(present := [each for each in x if slack.has(each)]) == 1:
                signs = facts.given(*(each for each in conjuncts(condition) if each != part))
                if bound := bound_on(slack, present[0], signs):
                    inequalities.append(Inequality(bound[0] * (present[0] - bound[1]), is_strict(relation)))
    return System(tuple(inequalities), tuple(equalities))


def seen_with(family: Family, m: Sequence[Symbol], facts: Facts) -> System:
    """Return linear relations that every observation of a sample with these maxima meets."""
    cuts = [statistic <= top for statistic, top in zip(family.T.values(), m, strict=True)]
    return _convex_part(sp.And(family.sample_space, *cuts), family, facts)


def projected(system: System, family: Family, facts: Facts) -> list[Inequality]:
    return solvable(system, family.observation, facts, frozenset()) or []


def below_maximum(
    statistic: Expr, T: Expr, top: Symbol, family: Family, facts: Facts
) -> tuple[int, Expr] | None:
    """For a monotone function of T, return its trend and its value where T = top."""
    number, own = T.as_independent(*family.observation, as_Add=False)
    moving, offset = (statistic.as_independent(*family.observation, as_Add=True)[k] for k in (1, 0))
    slope = factored(moving / T)
    value = statistic.subs(own, top / number) if slope.has(*family.observation) else slope * top + offset
    trend = None if value.has(*family.observation) else trend_of(value, top, facts)
    return (trend, tidy(value, facts)) if trend else None


def range_of_maxima(family: Family, m: Sequence[Symbol], facts: Facts) -> list[Inequality]:
    """Return inequalities that the maxima of every sample meet."""
    inside = facts.given(family.sample_space)
    pairs = list(zip(family.T.values(), m, strict=True))
    found = [
        Inequality(sign * top, inside.sign(statistic) == sign)
        for statistic, top in pairs
        if (sign := inside.weak_sign(statistic))
    ]
    seen = seen_with(family, m, facts.given(*(each.relation for each in found)))
    found += projected(seen, family, facts) if m else []
    for statistic, top in pairs:
        if is_affine(statistic, family.observation):
            found += projected(seen + System((), (statistic - top,)), family, facts)
    for (first, one), (second, other) in combinations(pairs, 2):
        bound = below_maximum(second, first, one, family, facts.given(*(each.relation for each in found)))
        if bound and bound[0] < 0:
            found.append(Inequality(other - bound[1]))
    return irredundant(found, facts)


def whole_maxima(family: Family, m: Sequence[Symbol]) -> frozenset[Symbol]:
    return frozenset(top for top, T in zip(m, family.T.values(), strict=True) if is_whole(T, family.integers))
