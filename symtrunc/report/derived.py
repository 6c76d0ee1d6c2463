"""What was derived, in words: the statistics, the ratios and the stopping rule."""

from collections.abc import Iterator
from itertools import product

import sympy as sp
from sympy import Expr

from symtrunc.derivation.implicit import Peak
from symtrunc.derivation.results import Derivation
from symtrunc.report.blocks import Block, Formula, Prose
from symtrunc.report.declared import HYPOTHESES, Declared
from symtrunc.report.rewrites import Cases, same
from symtrunc.report.spelling import Name
from symtrunc.report.suprema import Suprema
from symtrunc.symbolic.facts import negated

_METHODS = {
    "closed-form": "The suprema are in closed form.",
    "implicit": "The suprema are in closed form but for the named roots, which are found numerically.",
    "numeric": "The suprema are found numerically.",
}
_SHORT_GAP = 40  # operations; a longer one gives way to its two sups if they are shorter
_LIMITS = Prose("Where a formula gives 0/0, read it as its limit.")


class Derived:
    """`ratios` are the symbols of the log-likelihood ratios against H0 and against H1."""

    def __init__(self, derivation: Derivation, declared: Declared) -> None:
        self.derivation, self.declared = derivation, declared
        self.presenter, self.notation = declared.presenter, declared.notation
        self.suprema = Suprema(derivation, self.presenter)
        names = (Name.of(rf"\log \mathrm{{LR}}_{{{i}}}", f"log_lr_{i}") for i in "01")
        self.ratios = [self.notation.new(name) for name in names]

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
        ell = (
            self.presenter.value(tilt, self.presenter.facts.given(family.parameter_space))
            - self.declared.log_normaliser
        )
        listed = Prose.joined(named, "; ", ", and " if len(named) == 2 else "; and ")
        return [
            Prose(
                f"After {{0}} independent observations, {lead} {{1}}. Apart from a term free of the "
                "parameters, the log-likelihood per observation is",
                self.notation.n,
                listed,
            ),
            Formula.of(self.suprema.ell, ell, end="." if cuts == sp.true else ""),
            *([] if cuts == sp.true else [Prose("if {0}; otherwise the likelihood is 0.", cuts)]),
        ]

    def _ratio_cases(self, i: int) -> Cases:
        n, gaps = self.notation.n, self.derivation.gaps[i]
        sups, tops = self.derivation.sups, self.suprema.tops
        both = sum(max((sp.count_ops(case.value) for case in sups[k].cases), default=0) for k in (0, i + 1))
        if any(value.has(sp.Piecewise) or sp.count_ops(value) > max(both, _SHORT_GAP) for value, _ in gaps):
            cases: Cases = ((n * (tops[0] - tops[i + 1]), sp.true),)
        else:
            facts = self.presenter.facts.given(sups[0].feasible, sups[i + 1].feasible)
            short = tuple((self._as_difference(value, i), test) for value, test in gaps)
            cases = tuple(
                (value if value.is_infinite else n * _upright(value), test)
                for value, test in self.presenter.cases(short, facts)
            )
        ruled_out = negated(sups[i + 1].feasible)
        return cases if ruled_out == sp.false else ((sp.oo, self.presenter.condition(ruled_out)), *cases)

    def _as_difference(self, gap: Expr, i: int) -> Expr:
        """Return the gap as Q(k̂) − Q(k0), where its sups are written so."""
        short, sups = self.suprema.short, self.derivation.sups
        named = {case.value: case.value for sup in sups for case in sup.cases if isinstance(case.value, Peak)}
        named |= short
        for first, second in product(*([case.value for case in sups[k].cases] for k in (0, i + 1))):
            if gap != 0 and (first in named or second in named) and same(first - second, gap):
                overall = self.suprema.tops[0] if len(sups[0].cases) == 1 else first
                return named.get(first, overall) - named.get(second, second)
        return gap

    def log_lr(self) -> list[Block]:
        formulas = [Formula(self.ratios[i], self._ratio_cases(i), end=",."[i]) for i in (0, 1)]
        lead = Prose(
            "After {0} observations, the log-likelihood ratios against {1} and {2} are",
            self.notation.n,
            *HYPOTHESES,
        )
        limits = [_LIMITS] * self.presenter.takes_limits
        return [lead, *formulas, *self.suprema.conventions(), *limits, *self._validity()]

    def _validity(self) -> Iterator[Prose]:
        derivation, (overall, *tested) = self.derivation, self.derivation.sups
        if overall.feasible != sp.true:
            text = "The formulas hold for {0}: other data are impossible on the whole of the prior's support."
            yield Prose(text, self.presenter.condition(overall.feasible))
        if self.suprema.unbounded != sp.false:
            rules_out = any(sup.feasible != sp.true for sup in tested)
            unless = " unless the data rule its hypothesis out" * rules_out
            text = f"Where {{0}}, the likelihood is unbounded, and a ratio is undefined{unless}."
            yield Prose(text, self.suprema.unbounded)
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
            Prose(
                "Following Schwarz (1968), stop at the first {0} at which",
                self.notation.n,
                new_paragraph=True,
            ),
            Formula.of(None, sp.Ge(largest, sp.log(1 / c), evaluate=False), end=","),
            Prose(
                "and reject the hypothesis with the larger ratio"
                + ", or both if both are infinite" * may_both_fail
                + "."
            ),
            *[Prose("An undefined ratio is no reason to stop.")] * (self.suprema.unbounded != sp.false),
            Prose("The number {0} is the cost of one observation, not an error rate.", c),
        ]

    def method(self) -> list[Block]:
        proved = self.derivation.proved_global
        proof = (
            "Each supremum is proved global."
            if proved
            else "A search could miss one, so they are not proved global."
        )
        return [Prose(f"{_METHODS[self.derivation.method]} {proof}")]


def _upright(gap: Expr) -> Expr:
    """Write −log(a/b) as log(b/a), so that what is never negative has no minus before it."""
    number, rest = gap.as_coeff_Mul()
    if number < 0 and isinstance(rest, sp.log) and rest.args[0].as_numer_denom()[1] != 1:
        return -number * sp.log(1 / rest.args[0])
    return gap
