"""What was derived, in words: the statistics, each sup with its reasons, the ratios and the stopping rule."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product, takewhile

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import XLogY
from symtrunc.derivation.results import Case, Derivation, Step
from symtrunc.report.blocks import Applied, Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES, Declared
from symtrunc.report.rewrites import Cases, sharpened
from symtrunc.report.spelling import Name, accented, subscripted
from symtrunc.symbolic.facts import negated

_METHODS = {
    "closed-form": "All results are in closed form.",
    "implicit": "The results are in closed form but for the named roots, which are found numerically.",
    "numeric": "The results need numerical integration or a numerical search.",
}
_FIRST_MATCH = Prose("Of several cases, the first that holds applies.")
_ZERO_LOG = Prose("Read {0} as 0.", Name.of(r"0 \log 0", "0·log(0)"))
CONVENTIONS = _FIRST_MATCH, _ZERO_LOG


class Derived:
    """`sups` holds the formula of each sup under its symbol: overall, under H0 and under H1."""

    def __init__(self, derivation: Derivation, declared: Declared) -> None:
        self.derivation, self.b = derivation, declared.b
        self.presenter, self.notation = declared.presenter, declared.notation
        self.ell = self.notation.new(Name.of(r"\ell", "ℓ"), "l")
        top = accented(self.notation.name(self.ell), "hat")
        self.tops = [
            self.notation.new(name) for name in (top, *(subscripted(top, Name.of(i, i)) for i in "01"))
        ]
        self.ratios = [
            self.notation.new(Name.of(rf"\log \mathrm{{LR}}_{{{i}}}", f"log_lr_{i}")) for i in "01"
        ]
        self.sups: dict[Symbol, Formula] = {}
        self._by_objective: dict[Expr, Expr] = {}
        for k, symbol in enumerate(self.tops):
            self.presenter.subscript = ("", "0", "1")[k]
            self.sups[symbol] = Formula(symbol, self._sup_cases(k))
        self.presenter.subscript = ""

    def _sup_cases(self, k: int) -> Cases:
        sup = self.derivation.sups[k]
        raw = [(case.value, case.condition) for case in sup.cases] or [(-sp.oo, sp.true)]
        written = list(self.presenter.cases(tuple(raw), self.presenter.facts.given(sup.feasible)))
        for j, case in enumerate(sup.cases):
            if (short := self._objective_at(case)) is not None:
                self._by_objective[case.value] = short
                written[j] = short, written[j][1]
        return tuple(written)

    def _objective_at(self, case: Case) -> Expr | None:
        """Return Q(k0) where the case's value is a named objective Q at a fixed point."""
        fixed = [step.expressions for step in case.steps if len(step.expressions) == 2]
        places = {key.name: value for key, value in (*fixed, *case.point.items()) if key.is_Symbol}
        for problem, found in self.presenter.maxima.items():
            unknowns = list(sp.ordered(problem.unknowns))
            point = [places.get(each.name.rstrip("′")) for each in unknowns]
            if None not in point and not sp.Tuple(*point).has(type(problem)):
                value = problem.objective.xreplace(dict(zip(unknowns, point, strict=True)))
                if _same(value, case.value):
                    return Applied(found.function, *map(self.presenter.value, point))
        return None

    def statistics(self) -> list[Block]:
        family, statistics = self.notation.family, self.derivation.statistics
        named = [
            Prose("{0}, {1}", each.symbol, Prose(each.words, *each.of)) for each in self.notation.sufficient
        ]
        lead = "the sufficient statistic is" if len(named) == 1 else "the sufficient statistics are"
        means = map(self.notation.named, statistics.s)
        tilt = sp.Add(*(eta * mean for eta, mean in zip(family.Y, means, strict=True)))
        cuts = sp.And(
            *(self.presenter.condition(top <= cut) for top, cut in zip(statistics.m, family.T, strict=True))
        )
        listed = Prose.joined(named, "; ", ", and " if len(named) == 2 else "; and ")
        return [
            Prose(
                f"After {{0}} independent observations, {lead} {{1}}. Apart from a term free of the parameters, "
                "the log-likelihood per observation is",
                self.notation.n,
                listed,
            ),
            Formula.of(self.ell, self.presenter.value(tilt) - self.b, end="." if cuts == sp.true else ""),
            *([] if cuts == sp.true else [Prose("if {0}; otherwise the likelihood is 0.", cuts)]),
        ]

    def suprema(self) -> list[Block]:
        first = (
            "Let {0} be the supremum of {3} over the prior's support, and {1} and {2} its suprema over the "
        )
        lead = Prose(first + "parts of that support in {4} and in {5}.", *self.tops, self.ell, *HYPOTHESES)
        blocks: list[Block] = [lead, *self._conventions([*self.sups.values()])]
        for k, top in enumerate(self.tops):
            sup = self.derivation.sups[k]
            place = Prose("Over the prior's support") if k == 0 else Prose("Under {0}", HYPOTHESES[k - 1])
            if sup.feasible == sp.true:
                blocks.append(Prose("{0},", place, new_paragraph=True))
            elif sup.feasible == sp.false:
                blocks.append(
                    Prose("{0}, no sample is possible, so {1} = {2}.", place, top, -sp.oo, new_paragraph=True)
                )
                continue
            else:
                feasible = self.presenter.condition(sup.feasible)
                text = "{0}, {1} = {2} unless {3}, in which case"
                blocks.append(Prose(text, place, top, -sp.oo, feasible, new_paragraph=True))
            blocks.append(self.sups[top])
            if sup.unbounded != sp.false:
                blocks.append(Prose("The supremum is infinite where {0}.", self._degenerate(sup.unbounded)))
            blocks += self._reasons(sup.cases, k)
        return blocks

    def _degenerate(self, unbounded: Boolean) -> Boolean:
        return self.presenter.condition(sharpened(unbounded, self.presenter.facts))

    def _conventions(self, formulas: Sequence[Formula]) -> list[Block]:
        values = sp.Tuple(*(case.value for sup in self.derivation.sups for case in sup.cases))
        needed = {_FIRST_MATCH: any(len(each.cases) > 2 for each in formulas), _ZERO_LOG: values.has(XLogY)}
        return [sentence for sentence, need in needed.items() if need]

    def _reasons(self, cases: Sequence[Case], k: int) -> list[Block]:
        """Say why each case is the sup, and where it is attained. Steps that all cases share are said once."""
        overall = {
            (case.value, *case.point.values()): j for j, case in enumerate(self.derivation.sups[0].cases)
        }
        repeats = {
            j: overall[key]
            for j, case in enumerate(cases)
            if k and (key := (case.value, *case.point.values())) in overall
        }
        fresh = [case for j, case in enumerate(cases) if j not in repeats]
        columns = zip(*(case.steps for case in fresh), strict=False) if len(fresh) == len(cases) > 1 else ()
        shared = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
        sentences: list[Block] = [Prose("In every case, {0}.", self._clauses(shared))] if shared else []
        if repeats:
            here = f"In {_numbered(repeats)}, the" if len(cases) > 1 else "The"
            there = f"in {_numbered(repeats.values())} of" if len(overall) > 1 else "for"
            text = f"{here} maximiser is the same as {there} {{0}}, since that point lies in {{1}}."
            sentences.append(Prose(text, self.tops[0], HYPOTHESES[k - 1]))
        for j, case in enumerate(cases):
            if j not in repeats:
                lead = f"In {_numbered([j])}," if len(cases) > 1 else "In detail,"
                sentences.append(self._reason(lead, case, case.steps[len(shared) :]))
        return sentences

    def _reason(self, lead: str, case: Case, steps: Sequence[Step]) -> Prose:
        facts = self.presenter.facts
        point = {key: self.presenter.value(case.point[key], facts) for key in self.notation.family.parameters}
        ends = [
            Prose("{0} → {1}" if value.is_infinite else "{0} = {1}", key, value)
            for key, value in point.items()
        ]
        limit = any(value.is_infinite for value in point.values())
        where = Prose("supremum is the limit as {0}" if limit else "maximum is at {0}", Prose.joined(ends))
        if not steps:
            return Prose(lead + " the {0}.", where)
        pairs = [step.expressions for step in case.steps if len(step.expressions) == 2]
        stated = {
            each for pair in pairs for each in zip(*map(sp.flatten, ([pair[0]], [pair[1]])), strict=False)
        }
        if not limit and all(pair in stated for pair in case.point.items()):
            return Prose(lead + " {0}.", self._clauses(steps))
        return Prose(lead + " {0}. The {1}.", self._clauses(steps), where)

    def _clauses(self, steps: Sequence[Step]) -> Prose:
        """Return the steps as one sentence, in which a run that begins alike says its beginning once."""
        runs = []
        for start, run in groupby(steps, key=lambda step: step.text.partition("{")[0] or step.text):
            said = len(start) if start.endswith(", so ") else start.rstrip().rfind(" ") + 1
            said *= "{" not in start
            runs.append(
                Prose.joined(
                    [self._clause(step, said * bool(k)) for k, step in enumerate(run)], last=", and "
                )
            )
        return Prose.joined(runs, "; ", None)

    def _clause(self, step: Step, said: int) -> Prose:
        parts = self.presenter.value(sp.Tuple(*step.expressions))
        others = parts.free_symbols - self.notation.roles.keys()
        parts = parts.xreplace({each: self.presenter.unknown(each) for each in sp.ordered(others)})
        return Prose(step.text[said:].replace("ℓ", f"{{{len(parts)}}}"), *parts, self.ell)

    def ratio_cases(self, i: int) -> Cases:
        n, gaps = self.notation.n, self.derivation.gaps[i]
        sups = self.derivation.sups
        if any(value.has(sp.Piecewise) for value, _ in gaps):
            cases: Cases = ((n * (self.tops[0] - self.tops[i + 1]), sp.true),)
        else:
            facts = self.presenter.facts.given(sups[0].feasible, sups[i + 1].feasible)
            short = tuple((self._as_difference(value, i), test) for value, test in gaps)
            cases = tuple(
                (value if value.is_infinite else n * value, test)
                for value, test in self.presenter.cases(short, facts)
            )
        ruled_out = negated(sups[i + 1].feasible)
        return cases if ruled_out == sp.false else ((sp.oo, self.presenter.condition(ruled_out)), *cases)

    def _as_difference(self, gap: Expr, i: int) -> Expr:
        for first, second in product(self.derivation.sups[0].cases, self.derivation.sups[i + 1].cases):
            if gap != 0 and second.value in self._by_objective and _same(first.value - second.value, gap):
                return self._by_objective.get(first.value, first.value) - self._by_objective[second.value]
        return gap

    def log_lr(self) -> list[Block]:
        formulas = [Formula(self.ratios[i], self.ratio_cases(i), end=",."[i]) for i in (0, 1)]
        lead = Prose(
            "After {0} observations, the log-likelihood ratios against {1} and {2} are",
            self.notation.n,
            *HYPOTHESES,
        )
        return [lead, *formulas, *self._conventions(formulas), *self._validity()]

    def _validity(self) -> Iterator[Prose]:
        derivation, (overall, *tested) = self.derivation, self.derivation.sups
        if overall.feasible != sp.true:
            text = "The formulas hold for {0}: other data are impossible on the whole of the prior's support."
            yield Prose(text, self.presenter.condition(overall.feasible))
        if derivation.unbounded != sp.false:
            rules_out = any(sup.feasible != sp.true for sup in tested)
            unless = " unless the data rule its hypothesis out" * rules_out
            text = f"Where {{0}}, the likelihood is unbounded, and a ratio is undefined{unless}."
            yield Prose(text, self._degenerate(derivation.unbounded))
        if derivation.provisos != sp.true:
            text = "The derivation also assumes {0}, as holds for the given values of the constants."
            yield Prose(text, self.presenter.condition(derivation.provisos))

    def rule(self) -> list[Block]:
        c, largest = self.notation.c, sp.Max(*self.ratios, evaluate=False)
        overall, *tested = self.derivation.sups
        may_both_fail = not self.presenter.facts.refutes(
            overall.feasible, *(negated(sup.feasible) for sup in tested)
        )
        return [
            Prose("Following Schwarz (1968), stop at the first {0} at which", self.notation.n),
            Formula.of(None, sp.Ge(largest, sp.log(1 / c), evaluate=False), end=","),
            Prose(
                "and reject the hypothesis with the larger ratio"
                + ", or both if both are infinite" * may_both_fail
                + "."
            ),
            *[Prose("An undefined ratio is no reason to stop.")] * (self.derivation.unbounded != sp.false),
            Prose("The number {0} is the cost of one observation, not an error rate.", c),
        ]

    def method(self) -> list[Block]:
        proof = (
            "Each supremum is proved global."
            if self.derivation.proved_global
            else "A search could miss the optimum, so the suprema are not proved global."
        )
        return [Prose(f"{_METHODS[self.derivation.method]} {proof}")]


def _numbered(cases: Iterable[int]) -> str:
    *others, last = (str(j + 1) for j in cases)
    return f"cases {', '.join(others)} and {last}" if others else f"case {last}"


def _same(first: Expr, second: Expr) -> bool:
    return bool(sp.expand_mul(first - second) == 0)
