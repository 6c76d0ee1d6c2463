"""The three suprema, each with its maximiser and the reasons that the derivation gave."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import XLogY
from symtrunc.derivation.results import Case, Derivation, Step
from symtrunc.report.blocks import Applied, Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES
from symtrunc.report.presenter import Presenter
from symtrunc.report.printers import Inline
from symtrunc.report.rewrites import same, sharpened
from symtrunc.report.spelling import Name, accented, subscripted
from symtrunc.report.widths import width
from symtrunc.symbolic.facts import Facts

_ZERO_LOG = Prose("Read {0} as 0.", Name.of(r"0 \log 0", "0·log(0)"))
_WIDEST_INLINE = 14.0  # ems, for one coordinate of a maximiser


@dataclass(frozen=True)
class _Line:
    """A case of the derivation as it is written. Neighbours with one value share a `number`."""

    case: Case
    number: int
    value: Expr
    test: Boolean


class Suprema:
    """`tops` are the symbols of the sups overall, under H0 and under H1, and `formulas` define them.

    `short` gives Q(k0) for each value that is a named objective Q at a fixed point.
    """

    def __init__(self, derivation: Derivation, presenter: Presenter) -> None:
        self.derivation, self.presenter, self.notation = derivation, presenter, presenter.notation
        self.ell = self.notation.new(Name.of(r"\ell", "ℓ"), "l")
        top = accented(self.notation.name(self.ell), "hat")
        names = top, *(subscripted(top, Name.of(i, i)) for i in "01")
        self.tops = [self.notation.new(name) for name in names]
        self.short: dict[Expr, Expr] = {}
        self._lines = [self._written(k) for k in range(3)]
        self.formulas: dict[Symbol, Formula] = {top: self._formula(k) for k, top in enumerate(self.tops)}
        self.unbounded = presenter.condition(
            sharpened(_unbounded(derivation, presenter.facts), presenter.facts)
        )

    def _written(self, k: int) -> list[_Line]:
        sup, presenter = self.derivation.sups[k], self.presenter
        presenter.subscript = ("", "0", "1")[k]
        raw = tuple((case.value, case.condition) for case in sup.cases)
        written = presenter.cases(raw, presenter.facts.given(sup.feasible))
        presenter.subscript = ""
        lines: list[_Line] = []
        for case, (value, test) in zip(sup.cases, written, strict=True):
            if (short := self._objective_at(case)) is not None:
                self.short[case.value] = value = short
            number = lines[-1].number + (value != lines[-1].value) if lines else 1
            lines.append(_Line(case, number, value, test))
        return lines

    def _objective_at(self, case: Case) -> Expr | None:
        places = {key.name: value for key, value in (*_settled(case), *case.point.items()) if key.is_Symbol}
        for problem, found in self.presenter.maxima.items():
            unknowns = list(sp.ordered(problem.unknowns))
            point = [places.get(each.name.rstrip("′")) for each in unknowns]
            if None not in point and not sp.Tuple(*point).has(type(problem)):
                value = problem.objective.xreplace(dict(zip(unknowns, point, strict=True)))
                if same(value, case.value):
                    return Applied(found.function, *map(self.presenter.value, point))
        return None

    def _formula(self, k: int) -> Formula:
        """Return a sup's cases. Under a hypothesis, the overall sup stands for its own formula."""
        overall = _merged(self._lines[0])
        cases = _merged(self._lines[k]) or ((-sp.oo, sp.true),)
        if k and cases == overall:
            return Formula.of(self.tops[k], self.tops[0])
        if k and len(overall) == 1:
            cases = tuple((self.tops[0] if value == overall[0][0] else value, test) for value, test in cases)
        return Formula(self.tops[k], cases)

    def conventions(self) -> list[Block]:
        values = sp.Tuple(*(case.value for sup in self.derivation.sups for case in sup.cases))
        return [_ZERO_LOG] * values.has(XLogY)

    def blocks(self) -> list[Block]:
        lead = Prose(
            "Let {0} be the supremum of {3} over the prior's support, and {1} and {2} its suprema over the "
            "parts of that support in {4} and in {5}.",
            *self.tops,
            self.ell,
            *HYPOTHESES,
        )
        return [lead, *self.conventions(), *[*self._supremum(k) for k in range(3)]]

    def _supremum(self, k: int) -> Iterator[Block]:
        sup, top = self.derivation.sups[k], self.tops[k]
        place = Prose("Under {0}", HYPOTHESES[k - 1]) if k else Prose("Over the prior's support")
        if sup.feasible == sp.false:
            yield Prose("{0}, no sample is possible, so {1} = {2}.", place, top, -sp.oo, new_paragraph=True)
            return
        unless = ", the supremum is {1} unless {2}, in which case" if sup.feasible != sp.true else ","
        feasible = self.presenter.condition(sup.feasible)
        yield Prose("{0}" + unless, place, -sp.oo, feasible, new_paragraph=True)
        yield self.formulas[top]
        yield from self._reasons(k)
        if k == 0 and self.unbounded != sp.false:
            yield Prose("The supremum is infinite where {0}.", self.unbounded)
        if k == 0 and (sup.feasible, self.unbounded) != (sp.true, sp.false):
            yield Prose("The other two are given for samples at which {0} is finite.", top)

    def _reasons(self, k: int) -> Iterator[Block]:
        """Say why each case is the sup, and where it is attained. Steps that they share are said once."""
        lines, overall = self._lines[k], {_found(line.case): line.number for line in self._lines[0]}
        repeats = [line for line in lines if k and _found(line.case) in overall]
        fresh = [line for line in lines if line not in repeats]
        if repeats:
            here, there = [line.number for line in repeats], [overall[_found(line.case)] for line in repeats]
            if not fresh and self.formulas[self.tops[k]].cases[0] == (self.tops[0], sp.true):
                lead, case = Prose("Note that"), ""
            else:
                lead, case = (
                    self._where(repeats, lines),
                    "the same case" if here == there != here[:1] else _numbered(there),
                )
            source = f"{case} of {{1}}" if case and self._lines[0][-1].number > 1 else "{1}"
            source += " respectively" * source.startswith("cases")
            text = f"{{0}} the maximiser is that of {source}, as it lies in {{2}}."
            yield Prose(text, lead, self.tops[0], HYPOTHESES[k - 1])
        columns = zip(*(line.case.steps for line in fresh), strict=False) if len(fresh) > 1 else ()
        shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
        if shared:
            yield Prose("{0} {1}.", self._where(fresh, lines), self._clauses(shared))
        for line in fresh:
            yield from self._reason(self._where([line], lines), line.case, line.case.steps[len(shared) :])

    def _where(self, chosen: Sequence[_Line], lines: Sequence[_Line]) -> Prose:
        """Return the opening of a sentence about some of a sup's lines: by number, or else by their tests."""
        numbers = [line.number for line in chosen]
        if len(chosen) == len(lines):
            return Prose("In each case," if lines[-1].number > 1 else "Note that")
        if sum(line.number in numbers for line in lines) == len(chosen):
            return Prose(f"In {_numbered(numbers)},")
        test = sp.Or(*(line.test for line in chosen))
        within = f" in {_numbered(numbers)}" * (lines[-1].number > 1)
        return Prose(f"Otherwise{within},") if test == sp.true else Prose(f"If {{0}}{within},", test)

    def _reason(self, lead: Prose, case: Case, steps: Sequence[Step]) -> Iterator[Block]:
        if not steps:
            yield from self._maximiser(Prose("{0} the", lead), case)
            return
        yield Prose("{0} {1}.", lead, self._clauses(steps))
        stated = _settled(case)
        if any(value.is_infinite or (key, value) not in stated for key, value in case.point.items()):
            yield from self._maximiser(Prose("The"), case)

    def _maximiser(self, lead: Prose, case: Case) -> list[Block]:
        point = {key: self.presenter.value(case.point[key]) for key in self.notation.family.parameters}
        ends = Prose.joined(
            Prose("{0} → {1}" if value.is_infinite else "{0} = {1}", key, value)
            for key, value in point.items()
        )
        if any(value.is_infinite for value in point.values()):
            return [Prose("{0} supremum is the limit as {1}.", lead, ends)]
        inline = self.notation.writer("latex", Inline)
        if all(width(inline.write(value)) <= _WIDEST_INLINE for value in point.values()):
            return [Prose("{0} maximum is at {1}.", lead, ends)]
        *others, last = (Formula.of(self.notation.name(key), value, end=",") for key, value in point.items())
        return [Prose("{0} maximum is at", lead), *others, replace(last, end=".")]

    def _clauses(self, steps: Sequence[Step]) -> Prose:
        """Return the steps as one sentence, in which a run that begins alike says its beginning once."""
        runs = []
        for start, run in groupby(steps, key=lambda step: step.text.partition("{")[0] or step.text):
            said = len(start) if start.endswith(", so ") else start.rstrip().rfind(" ") + 1
            said *= "{" not in start and len(start.split()) > 2
            clauses = [self._clause(step, said * bool(k)) for k, step in enumerate(run)]
            runs.append(Prose.joined(clauses, last=", and "))
        return Prose.joined(runs, "; ", None)

    def _clause(self, step: Step, said: int) -> Prose:
        parts = self.presenter.value(sp.Tuple(*step.expressions))
        others = parts.free_symbols - self.notation.roles.keys()
        parts = parts.xreplace({each: self.presenter.unknown(each) for each in sp.ordered(others)})
        return Prose(step.text[said:].replace("ℓ", f"{{{len(parts)}}}"), *parts, self.ell)


def _settled(case: Case) -> list[tuple[Expr, Expr]]:
    """Return each unknown that a step gives a value, with that value."""
    pairs = ([each for each in step.expressions if not each.is_Relational] for step in case.steps)
    return [*zip(*(sp.flatten([each]) for each in pair), strict=False) for pair in pairs if len(pair) == 2]


def _unbounded(derivation: Derivation, facts: Facts) -> Boolean:
    """Return where the likelihood is unbounded, less the limits that a mean can only approach."""
    family, means = derivation.problem.family, derivation.statistics.s
    inside = Facts(derivation.problem.assume, family.sample_space)
    signs = zip(means, map(inside.sign, family.Y.values()), strict=True)
    facts = facts.given(*(sign * mean > 0 for mean, sign in signs if sign))
    return sp.Or(*(arm for arm in sp.Or.make_args(derivation.unbounded) if not facts.refutes(arm)))


def _found(case: Case) -> tuple[Expr, ...]:
    return case.value, *case.point.values()


def _merged(lines: Sequence[_Line]) -> tuple[tuple[Expr, Boolean], ...]:
    runs = groupby(lines, key=lambda line: line.value)
    return tuple((value, sp.Or(*(line.test for line in run))) for value, run in runs)


def _numbered(numbers: Iterable[int]) -> str:
    *others, last = map(str, dict.fromkeys(numbers))
    return f"cases {', '.join(others)} and {last}" if others else f"case {last}"
