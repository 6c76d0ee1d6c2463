"""What was derived, in words: the statistics, each sup with its reasons, the ratios and the stopping rule."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product, takewhile

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.implicit import XLogY
from symtrunc.derivation.results import Case, Derivation, Step
from symtrunc.report.blocks import Applied, Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES, Declared
from symtrunc.report.rewrites import Cases, sharpened
from symtrunc.report.spelling import Name, accented, letter, subscripted
from symtrunc.symbolic.facts import negated

_METHODS = {
    "closed-form": "All results are in closed form.",
    "implicit": "The results are in closed form but for the roots named above, which are found numerically.",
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
        self.tops = [self.notation.new(name) for name in (top, *(subscripted(top, letter(i)) for i in "01"))]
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
            point = [places.get(each.name.rstrip("′")) for each in problem.unknowns]
            if None not in point and not sp.Tuple(*point).has(type(problem)):
                value = problem.objective.xreplace(dict(zip(problem.unknowns, point, strict=True)))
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
            blocks += [self.sups[top], *self._reasons(sup.cases, k)]
        return blocks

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
        for j, case in enumerate(cases):
            lead = f"In case {j + 1}," if len(cases) > 1 else "Here"
            if j in repeats:
                which = f"case {repeats[j] + 1} of " * (len(overall) > 1)
                text = (
                    f"{lead} the maximiser is the same as for {which}{{1}}, since that point lies in {{0}}."
                )
                sentences.append(Prose(text, HYPOTHESES[k - 1], self.tops[0]))
            else:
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
        stated = {step.expressions for step in case.steps}
        if not limit and all(pair in stated for pair in case.point.items()):
            return Prose(lead + " {0}.", self._clauses(steps))
        return Prose(lead + " {0}. The {1}.", self._clauses(steps), where)

    def _clauses(self, steps: Sequence[Step]) -> Prose:
        clauses, cause = [], ""
        for step in steps:
            parts = [self.presenter.value(part) for part in step.expressions]
            parts = [
                part.xreplace(
                    {
                        each: self.presenter.unknown(each)
                        for each in part.free_symbols - self.notation.roles.keys()
                    }
                )
                for part in parts
            ]
            reason, _, effect = step.text.partition(", so ")
            again = bool(effect) and reason == cause and "{" not in reason
            text, cause = f", and {effect}" if again else "; " * bool(clauses) + step.text, reason
            clauses.append(Prose(text.replace("ℓ", f"{{{len(parts)}}}"), *parts, self.ell))
        return Prose.joined(clauses, "", None)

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

    def _validity(self) -> list[Block]:
        derivation, sentences = self.derivation, list[Block]()
        if derivation.sups[0].feasible != sp.true:
            text = "The formulas hold for {0}: other data are impossible on the whole of the prior's support."
            sentences.append(Prose(text, self.presenter.condition(derivation.sups[0].feasible)))
        if derivation.unbounded != sp.false:
            text = "Where {0} the likelihood is unbounded, and a ratio is undefined"
            rules_out = any(sup.feasible != sp.true for sup in derivation.sups[1:])
            text += " unless the data rule its hypothesis out." if rules_out else "."
            sentences.append(
                Prose(text, self.presenter.condition(sharpened(derivation.unbounded, self.presenter.facts)))
            )
        if derivation.provisos != sp.true:
            text = "The derivation also takes {0}, which holds for the given values of the constants."
            sentences.append(Prose(text, self.presenter.condition(derivation.provisos)))
        return sentences

    def rule(self) -> list[Block]:
        c = self.notation.c
        largest = sp.Max(*self.ratios, evaluate=False)
        undefined = " An undefined ratio stops nothing." * (self.derivation.unbounded != sp.false)
        return [
            Prose("Stop at the first {0} at which", self.notation.n),
            Formula.of(None, sp.Ge(largest, sp.log(1 / c), evaluate=False), end=","),
            Prose(
                f"and reject the hypothesis with the larger ratio.{undefined} The number {{0}} is the cost of one "
                "observation, not an error rate.",
                c,
            ),
        ]

    def method(self) -> list[Block]:
        proof = (
            "Each supremum is proved global."
            if self.derivation.proved_global
            else "A search could miss the optimum, so the suprema are not proved global."
        )
        return [Prose(f"{_METHODS[self.derivation.method]} {proof}")]


def _same(first: Expr, second: Expr) -> bool:
    return bool(sp.expand_mul(first - second) == 0)
