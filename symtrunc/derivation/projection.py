"""Fourier–Motzkin elimination, for constraints that bound each unknown by a monotone function."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from math import gcd, lcm
from typing import NamedTuple

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.solving import bound_on, is_affine
from symtrunc.symbolic.facts import Facts, UndecidedSign, at_least_zero

MOST_INEQUALITIES = 200


class Inequality(NamedTuple):
    """slack ≥ 0, or slack > 0 when strict."""

    slack: Expr
    strict: bool = False

    @property
    def relation(self) -> Boolean:
        return at_least_zero(self.slack, self.strict)


def is_whole(expr: Expr, whole: Collection[Symbol]) -> bool:
    return bool(expr.xreplace({each: sp.Dummy(integer=True) for each in whole}).is_integer)


def rounded(inequality: Inequality, unknowns: Collection[Symbol], whole: Collection[Symbol]) -> Inequality:
    """Tighten an inequality that is linear in whole unknowns alone: 2·N < 7 becomes N ≤ 3."""
    slack = sp.expand_mul(inequality.slack)
    present = tuple(sorted(slack.free_symbols.intersection(unknowns), key=str))
    slopes = [slack.diff(unknown) for unknown in present]
    if not present or not set(present) <= set(whole) or not all(slope.is_Rational for slope in slopes):
        return inequality
    unit = sp.Rational(gcd(*(slope.p for slope in slopes)), lcm(*(slope.q for slope in slopes)))
    rest, moving = sp.expand_mul(slack / unit).as_independent(*present, as_Add=True)
    if is_whole(rest, whole):
        return Inequality(moving + rest - int(inequality.strict))
    if rest.could_extract_minus_sign():
        return Inequality(moving - (sp.floor(-rest) + 1 if inequality.strict else sp.ceiling(-rest)))
    return Inequality(moving + (sp.ceiling(rest) - 1 if inequality.strict else sp.floor(rest)))


class Range(NamedTuple):
    """The bounds on one unknown, each as (bound, strict), in the unknowns that outlast it."""

    unknown: Symbol
    lower: list[tuple[Expr, bool]]
    upper: list[tuple[Expr, bool]]


def _range(system: Sequence[Inequality], unknown: Symbol, facts: Facts) -> Range | None:
    found = Range(unknown, [], [])
    holding = [each for each in system if each.slack.has(unknown)]
    linear = [each for each in holding if is_affine(each.slack, (unknown,))]
    signs = facts.given(*(each.relation for each in system if len(each.slack.free_symbols) == 1))
    for each in holding:
        if each in linear and each.slack.diff(unknown).is_Rational:
            slope = each.slack.diff(unknown)
            bound = int(sp.sign(slope)), sp.expand_mul(unknown - each.slack / slope)
        elif signs.implies(each.relation) and len(each.slack.free_symbols) > 1:
            continue
        else:
            others = [other.relation for other in system if other != each and other in linear]
            solved = bound_on(each.slack, unknown, facts.given(*others)) if each not in linear else None
            solved = solved or bound_on(each.slack, unknown, signs)
            if solved is None:
                return None
            bound = solved
        (found.lower if bound[0] > 0 else found.upper).append((bound[1], each.strict))
    return found


def _next_range(system: Sequence[Inequality], unknowns: Sequence[Symbol], facts: Facts) -> Range | None:
    def difficulty(unknown: Symbol) -> tuple[int, int]:
        slopes = [each.slack.diff(unknown) for each in system if each.slack.has(unknown)]
        return sum(not slope.is_Rational for slope in slopes), len(slopes)

    ordered = sorted(unknowns, key=difficulty)
    for unknown in ordered:
        with suppress(UndecidedSign):
            if found := _range(system, unknown, facts):
                return found
    return next(filter(None, (_range(system, unknown, facts) for unknown in ordered)), None)


def eliminate(
    system: Iterable[Inequality], unknowns: Iterable[Symbol], facts: Facts, whole: Collection[Symbol] = ()
) -> tuple[list[Inequality], list[Range]] | None:
    """Return the conditions under which the system has a solution, and the range of each unknown.

    None means that some constraint could not be read as a bound.
    """
    left, ranges = list(unknowns), []
    system = list(system)
    while left:
        system = list(dict.fromkeys(rounded(each, left, whole) for each in system))
        found = _next_range(system, [each for each in left if each not in whole] or left, facts)
        if found is None or len(system) > MOST_INEQUALITIES:
            return None
        sides = [bound for bound, _ in found.lower + found.upper]
        exact = found.unknown not in whole or all(is_whole(bound, whole) for bound in sides)
        if not exact and found.lower and found.upper:
            return None
        system = [each for each in system if not each.slack.has(found.unknown)]
        system += [
            Inequality(tidy(high - low, facts), first or second)
            for low, first in found.lower
            for high, second in found.upper
        ]
        system = [each for each in system if each.relation != sp.true]
        left.remove(found.unknown)
        ranges.append(found)
    return system, ranges


def irredundant(system: Iterable[Inequality], facts: Facts) -> list[Inequality]:
    """Drop each inequality that the facts and the others imply, the longest first."""
    kept = list(dict.fromkeys(system))
    for each in sorted(kept, key=lambda each: -sp.count_ops(each.slack)):
        others = [other for other in kept if other != each]
        if facts.given(*(other.relation for other in others)).implies(each.relation):
            kept = others
    return kept


def inner_point(ranges: Sequence[Range], facts: Facts) -> dict[Symbol, Expr]:
    """Return a point well inside the ranges."""
    point: dict[Symbol, Expr] = {}
    for unknown, lower, upper in reversed(ranges):
        low = tidy(sp.Max(*(bound.xreplace(point) for bound, _ in lower)), facts)
        high = tidy(sp.Min(*(bound.xreplace(point) for bound, _ in upper)), facts)
        if lower and upper:
            point[unknown] = (low + high) / 2
        elif lower or upper:
            point[unknown] = low + 1 + abs(low) if lower else high - 1 - abs(high)
        else:
            point[unknown] = sp.S.Zero
        point[unknown] = tidy(point[unknown], facts)
    return point
