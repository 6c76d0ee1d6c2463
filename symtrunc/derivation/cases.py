"""Candidates put in order, so that the first whose condition holds is the sup."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import is_undefined, singular_factors, tidy
from symtrunc.derivation.implicit import Peak, Root
from symtrunc.derivation.tasks import Candidate, Task
from symtrunc.symbolic.factoring import factorise, generators, is_square_root, is_zero, size
from symtrunc.symbolic.facts import Facts, at_least_zero, negated, slack_of

LARGEST_TIDIED = 80


@dataclass(frozen=True)
class Entry[Payload]:
    condition: Boolean
    payload: Payload


@dataclass(frozen=True)
class Contender:
    """A candidate, and the piece that it comes from. An `outright` one is the sup wherever it holds."""

    candidate: Candidate
    piece: Task
    outright: bool = False

    @property
    def tested(self) -> bool:
        sources = self.candidate.active | self.candidate.within
        return any(each.tested and each.source in sources for each in self.piece.constraints)


class Ordering:
    """Compares candidates under what is known of generic statistics.

    A sup is convex in s, so its value on a null set of s follows by continuity: a condition that holds only
    on such a set is treated as false. `sliding` are the symbols in which that is so.
    """

    def __init__(self, facts: Facts, sliding: Sequence[Symbol]) -> None:
        self.facts, self.sliding = facts, sliding

    def opened(self, condition: Boolean, everywhere: bool = False) -> Boolean:
        if isinstance(condition, sp.And | sp.Or):
            return condition.func(*(self.opened(part, everywhere) for part in condition.args))
        # A root can stick at an edge of its region for an open set of s.
        if isinstance(condition, sp.Ge | sp.Le) and not condition.has(Root, Peak):
            return at_least_zero(slack_of(condition), everywhere or condition.has(*self.sliding))
        return condition

    def cleaned(self, found: Candidate) -> Candidate | None:
        """Return the candidate with simpler conditions, or None where they cannot hold."""
        # The value is undefined where one of these is 0, and rounded data can put a maximum there.
        poles = {factor for factor in singular_factors(found.value) if not factor.has(*self.sliding)}
        kept: dict[Expr, bool] = {}
        signs = self.facts
        for slack in sorted(dict.fromkeys(found.conditions), key=size):
            if not signs.nonnegative(slack):
                reduced = signs.reduced(slack)
                kept[reduced] = poles.issuperset(dict(factorise(reduced)[1]))
                signs = self.facts.given(*starmap(at_least_zero, kept.items()))
        with_roots = [slack for slack in found.conditions if any(map(is_square_root, slack.atoms(sp.Pow)))]
        found = replace(
            found,
            conditions=tuple(kept),
            restated=tuple(map(signs.cleared, with_roots)),
            strict=frozenset(filter(kept.get, kept)),
        )
        return None if self.facts.refutes(*map(self.opened, found.relations)) else found

    def _dominates(self, first: Contender, second: Contender) -> bool:
        a, b = first.candidate, second.candidate
        if first.outright:
            return True
        if not (a.best_on_face and a.active <= b.active and first.piece.objective == second.piece.objective):
            return False
        edges = {each.source for each in first.piece.of_kind("edge")}
        own = {each.source for each in second.piece.constraints}
        return all(source in own or second.piece.facts.nonnegative(source) for source in a.within | edges)

    def _exclusive(self, first: Contender, second: Contender) -> bool:
        piece = first.piece
        # Within one piece the sup is continuous in m and the constants too.
        everywhere = piece.origin is second.piece.origin and not piece.whole.intersection(piece.unknowns)
        relations = first.candidate.relations + second.candidate.relations
        restated = tuple(map(at_least_zero, first.candidate.restated + second.candidate.restated))
        if any(self.facts.refutes(*map(self.opened, each)) for each in (relations, restated)):
            return True
        alone = (
            self.facts.refutes(*(self.opened(r, True) for r in c.candidate.relations))
            for c in (first, second)
        )
        return (
            everywhere and self.facts.refutes(*(self.opened(r, True) for r in relations)) and not any(alone)
        )

    def beats(self, first: Contender, second: Contender) -> Boolean:
        """Return where the first, when it holds, is no worse than the second or the second does not hold."""
        if self._dominates(first, second) or self._exclusive(first, second):
            return sp.true
        a, b = first.candidate, second.candidate
        own = self.facts.given(*a.relations)
        both = own.given(*b.relations)
        lead = a.value - b.value
        lead = tidy(lead, both) if size(lead) <= LARGEST_TIDIED else lead
        if both.nonnegative(lead):
            return sp.true
        absent = sp.Or(*(negated(each) for each in b.relations if not own.implies(each)))
        ahead = at_least_zero(both.reduced(lead))
        if both.sign(lead) == -1:
            return absent
        alone = _is_defined(ahead, own) and own.refutes(absent, negated(ahead))
        return ahead if alone else sp.Or(absent, ahead)

    def with_outright(self, contenders: list[Contender]) -> list[Contender]:
        return [
            replace(
                first,
                outright=all(
                    self._dominates(first, other) or self._exclusive(first, other)
                    for other in contenders
                    if other is not first
                ),
            )
            for first in contenders
        ]

    def distinct(self, contenders: list[Contender]) -> list[Contender]:
        """Order the contenders, simplest first, without those that repeat an earlier one."""
        kept: list[Contender] = []
        for each in sorted(
            contenders,
            key=lambda c: (not c.outright, c.tested, len(c.candidate.active), len(c.candidate.within)),
        ):
            if not any(self.covers(other.candidate, each.candidate) for other in kept):
                kept.append(each)
        return kept

    def covers(self, first: Candidate, second: Candidate) -> bool:
        """Whether the first has the second's value, and holds wherever the second does."""
        difference = first.value - second.value
        if is_undefined(difference) or not is_zero(difference):
            return False
        return self.facts.given(*second.relations).implies(sp.And(*first.relations))

    def ordered(self, contenders: list[Contender]) -> list[Entry[Contender]]:
        entries = []
        for k, each in enumerate(contenders):
            wins = (self.beats(each, later) for later in contenders[k + 1 :])
            entries.append(Entry(sp.And(*each.candidate.relations, *wins), each))
        return self.first_match(entries)

    def first_match[Payload](self, entries: Sequence[Entry[Payload]]) -> list[Entry[Payload]]:
        """Drop the entries that are never reached, and the parts of conditions that go without saying."""
        kept: list[Entry[Payload]] = []
        context = self.facts
        for entry in entries:
            if context.refutes(self.opened(entry.condition)):
                continue
            condition = shortened(entry.condition, context)
            if condition == sp.false:
                continue
            kept.append(Entry(condition, entry.payload))
            if condition == sp.true:
                break
            context = context.given(negated(condition))
        kept = kept or list(entries[:1])
        return [*kept[:-1], *(Entry(sp.true, last.payload) for last in kept[-1:])]


def _is_defined(condition: Boolean, facts: Facts) -> bool:
    """Whether every log and root in a condition is proved real."""
    if isinstance(condition, sp.And | sp.Or):
        return all(_is_defined(part, facts) for part in condition.args)
    found = generators(slack_of(condition)) if condition.is_Relational else ()
    return all(
        facts.nonnegative(each.args[0]) for each in found if isinstance(each, sp.log | sp.LambertW | sp.Pow)
    )


def shortened(condition: Boolean, facts: Facts) -> Boolean:
    """Return a shorter condition that agrees with this one wherever the facts hold."""
    if not isinstance(condition, sp.And | sp.Or):
        return sp.true if facts.implies(condition) else sp.false if facts.refutes(condition) else condition
    conjunction = isinstance(condition, sp.And)
    parts = sorted(condition.args, key=lambda part: (-size(part), sp.default_sort_key(part)))
    for k, part in enumerate(parts):
        others = [each if conjunction else negated(each) for each in parts[:k] + parts[k + 1 :]]
        # What is real only thanks to this part cannot make this part needless.
        parts[k] = shortened(part, facts.given(*(each for each in others if _is_defined(each, facts))))
    return condition.func(*parts)
