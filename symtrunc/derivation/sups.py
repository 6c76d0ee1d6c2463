"""The sup over a union of pieces, and the gap between two sups."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import terms_of, tidy
from symtrunc.derivation.candidates import candidates
from symtrunc.derivation.cases import Contender, Entry, Ordering, shortened
from symtrunc.derivation.degeneracy import unbounded
from symtrunc.derivation.implicit import Peak, Root
from symtrunc.derivation.projection import Inequality
from symtrunc.derivation.regions import Piece
from symtrunc.derivation.results import Case, Supremum
from symtrunc.derivation.roots import order_of_roots
from symtrunc.derivation.setting import Setting
from symtrunc.derivation.tasks import Task
from symtrunc.derivation.writing import written
from symtrunc.symbolic.factoring import is_square_root, size
from symtrunc.symbolic.facts import Facts, at_least_zero, negated

MOST_PAIRS = 24
MOST_HARD_PAIRS = 8
LARGEST_SHORTENED = 50
LONGEST_MERGED = 25


class Sup:
    """The sup over a union of pieces: where it is finite, and its contenders in order."""

    def __init__(self, setting: Setting, pieces: Sequence[Piece], overall: Sup | None = None) -> None:
        self.setting, self.overall = setting, overall
        plain = Ordering(setting.generic, setting.sliding)
        contenders, options = [], []
        for task in _widest([*setting.tasks(piece) for piece in pieces]):
            found = [] if task.facts.refutes() else list(filter(None, map(plain.cleaned, candidates(task))))
            needs = setting.feasibility(task)
            if needs is None:
                options += [
                    self._allowed(
                        [*setting.allowed_maxima, *(Inequality(z, z in each.strict) for z in each.conditions)]
                    )
                    for each in found
                ]
            else:
                options.append(self._allowed(needs))
            contenders += [Contender(each, task) for each in found]
        assumed = overall.feasible if overall else sp.true
        self.feasible: Boolean = shortened(sp.Or(*options), setting.seen.given(assumed))
        self.ordering = Ordering(setting.generic.given(assumed, self.feasible), setting.sliding)
        if overall is None:
            self.contenders = self.ordering.with_outright(self.ordering.distinct(contenders))
        else:
            self.contenders = [replace(each, outright=overall.is_attained_by(each)) for each in contenders]
        self.contenders = self.ordering.distinct(self.contenders)
        self.entries = self.ordering.ordered(self.contenders)

    def _allowed(self, needs: Sequence[Inequality]) -> Boolean:
        """Join the needs. A strict one is closed if only degenerate data break it: they refute nothing."""
        if self.overall and any(each.strict for each in needs):
            closed = (at_least_zero(each.slack) for each in needs)
            bounded = self.setting.attainable.given(negated(self.overall.result.unbounded), *closed)
            needs = [Inequality(slack, strict and bounded.sign(slack) != 1) for slack, strict in needs]
        return sp.And(*(each.relation for each in needs))

    def is_attained_by(self, other: Contender) -> bool:
        return any(
            each.outright and self.ordering.covers(each.candidate, other.candidate)
            for each in self.contenders
        )

    @cached_property
    def result(self) -> Supremum:
        setting, cases = self.setting, []
        for entry in self.entries:
            found = entry.payload.candidate
            signs = self.ordering.facts.given(*found.relations)
            point = {each: tidy(found.point[each], signs) for each in setting.family.parameters}
            value = written(tidy(found.value, signs), setting.always, signs)
            cases.append(Case(setting.stated(entry.condition), value, point, found.steps))
        nowhere = Case(sp.true, -sp.oo, dict.fromkeys(setting.family.parameters, sp.nan))
        return Supremum(setting.stated(self.feasible), tuple(cases or [nowhere]), self._unbounded())

    def _unbounded(self) -> Boolean:
        family, overall = self.setting.family, self.overall
        discrete = family.integers.issuperset(family.observation)
        if discrete or (overall and overall.result.unbounded == sp.false):
            return sp.false
        feasible = sp.And(self.feasible, overall.feasible if overall else sp.true)
        found = [each.candidate for each in self.contenders]
        return self.setting.stated(unbounded(found, self.setting, feasible))


def _widest(tasks: list[Task]) -> list[Task]:
    """Drop each piece that lies in the closure of another."""
    for task in list(tasks):
        others = [other for other in tasks if other is not task]
        closures = (
            sp.And(
                *(
                    each.relation if each.kind == "equality" else at_least_zero(each.slack)
                    for each in other.constraints
                )
            )
            for other in others
            if other.objective == task.objective
            and (other.of_kind("edge") == task.of_kind("edge") or task.of_kind("equality"))
        )
        if any(task.facts.implies(closure) for closure in closures):
            tasks = others
    return tasks


def _gap_of_piecewise(overall: Sup, tested: Sup) -> tuple[tuple[Expr, Boolean], ...]:
    """Leave the gap as a difference of two case lists, where pairing the cases would give too many."""
    pairs = list(zip(tested.entries, tested.result.cases, strict=True))
    inside = sp.Or(*(case.condition for entry, case in pairs if entry.payload.outright))
    if size(inside) <= LARGEST_SHORTENED:
        inside = shortened(inside, tested.ordering.facts)
    outside = [case for entry, case in pairs if not entry.payload.outright]
    first, second = (
        sp.Piecewise(*((case.value, case.condition) for case in cases))
        for cases in (overall.result.cases, outside)
    )
    return (*([(sp.S.Zero, inside)] if inside != sp.false else []), (first - second, sp.true))


def _difference(first: Expr, second: Expr, always: Facts, signs: Facts) -> Expr:
    together = written(tidy(first - second, signs), always, signs, gap=True)
    if size(together) <= LONGEST_MERGED:
        return together
    # Over a common denominator, the terms outside the logs can grow far longer than they are apart.
    own, other = (terms_of(tidy(value, signs)).get(sp.S.One, sp.S.Zero) for value in (first, second))
    logs = written(tidy(first - second - own + other, signs), always, signs)
    return min(together, logs + written(own, always, signs) - written(other, always, signs), key=size)


def gap(overall: Sup, tested: Sup) -> tuple[tuple[Expr, Boolean], ...]:
    """Subtract one sup from the other, case by case."""
    setting, ordering = tested.setting, tested.ordering
    pairs = sum(not each.payload.outright for each in tested.entries) * len(overall.entries)
    tests = sp.Tuple(*(each.condition for each in (*overall.entries, *tested.entries)))
    hard = tests.has(Root, Peak) or any(map(is_square_root, tests.atoms(sp.Pow)))
    if pairs > (MOST_HARD_PAIRS if hard else MOST_PAIRS):
        return _gap_of_piecewise(overall, tested)
    entries: list[Entry[Expr]] = []
    context = ordering.facts
    for entry in tested.entries:
        found = entry.payload.candidate
        if entry.payload.outright:
            entries.append(Entry(entry.condition, sp.S.Zero))
        else:
            known = context.given(*map(ordering.opened, (entry.condition, *found.relations)))
            roots = sp.Tuple(*found.conditions, *(each.condition for each in overall.entries)).atoms(Root)
            here = Ordering(known.given(*order_of_roots(roots, known)), setting.sliding)
            possible = [
                each
                for each in overall.entries
                if not here.facts.refutes(*map(ordering.opened, each.payload.candidate.relations))
            ]
            for inner in here.first_match(possible or overall.entries):
                best = inner.payload.candidate
                signs = here.facts.given(*best.relations)
                value = _difference(best.value, found.value, setting.always, signs)
                entries.append(Entry(sp.And(entry.condition, inner.condition), value))
        context = context.given(negated(entry.condition))
    merged = [
        Entry(sp.Or(*(each.condition for each in group)), value)
        for value, group in groupby(entries, key=lambda each: each.payload)
    ]
    cases = tuple((each.payload, setting.stated(each.condition)) for each in ordering.first_match(merged))
    return cases or ((sp.oo, sp.true),)
