"""What was declared, in words: the family, its normaliser, the hypotheses and the constants."""

from collections.abc import Iterable
from decimal import Context
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser import Normaliser
from symtrunc.derivation.normaliser.terms import log_of
from symtrunc.model.problem import Problem
from symtrunc.report.arrangement import Role
from symtrunc.report.blocks import Applied, Block, Formula, Prose
from symtrunc.report.presenter import Presenter
from symtrunc.report.rewrites import cases_of
from symtrunc.report.spelling import Name, letter
from symtrunc.symbolic.facts import Facts

HYPOTHESES = letter("H0"), letter("H1")

_MOST_DIGITS = 17
_MOST_ZEROS = 5


class Declared:
    """The user's conditions keep the sides that the user gave them."""

    def __init__(self, presenter: Presenter) -> None:
        self.presenter, self.notation = presenter, presenter.notation
        self.b = self.notation.new("b", "kappa", "B", role=Role.NUMBER, key="b")
        self.log_normaliser = Applied(self.b, *self.notation.family.parameters)

    @cached_property
    def log_density(self) -> Expr:
        return sp.log(Applied(self.notation.new("f", "p", "q"), *self.notation.family.observation))

    def family(self) -> list[Block]:
        family = self.notation.family
        x = sp.Tuple(*family.observation) if len(family.observation) > 1 else family.observation[0]
        law = "probability" if family.integers.issuperset(family.observation) else "density"
        subject = "parameter is" if len(family.parameters) == 1 else "parameters are"
        tilt = sp.Add(*(eta * Y for eta, Y in family.Y.items()))
        inside = self.presenter.facts.given(family.sample_space)
        counts, rest = sp.sift(sp.Mul.make_args(family.base_density), _is_binomial, binary=True)
        carrier = log_of(sp.Mul(*rest), inside) + sp.Add(*map(sp.log, counts))
        carrier = carrier.xreplace({sp.loggamma(k + 1): sp.log(sp.factorial(k)) for k in family.integers})
        blocks: list[Block] = [
            Prose(f"The {law} of an observation {{0}} is", x),
            Formula.of(self.log_density.args[0], self.presenter.value(family.density), sign="∝", end=""),
        ]
        sentences = [
            Prose("for all {0}.", x)
            if family.support == sp.true
            else Prose("for {0}, and 0 elsewhere.", self.presenter.condition(family.support)),
            Prose(f"The {subject} {{0}}.", Prose.joined(family.parameters)),
        ]
        if whole := [symbol for symbol in family.symbols if symbol in family.integers]:
            integers = "is an integer" if len(whole) == 1 else "are integers"
            sentences.append(Prose(f"Here {{0}} {integers}.", Prose.joined(whole)))
        exponent = self.presenter.value(
            _by_statistic(tilt + carrier, family.Y.values()), inside.given(family.parameter_space)
        )
        form = Formula.of(self.log_density, exponent - self.log_normaliser)
        return [*blocks, *sentences, Prose("On the support,"), form]

    def normaliser(self, normaliser: Normaliser) -> list[Block]:
        facts = self.presenter.facts.given(real(normaliser.domain))
        cases = self.presenter.cases(cases_of(real(normaliser.b), facts), facts)
        given = Prose("Provided that {0}, the", real(normaliser.provisos))
        lead = Prose("{0} log normaliser is", Prose("The") if normaliser.provisos == sp.true else given)
        return [lead, Formula(self.log_normaliser, cases)]

    def domain(self, normaliser: Normaliser) -> list[Block]:
        caution = "" if normaliser.exact else " That the total is finite there is spot-checked, not proved."
        if normaliser.domain == sp.true:
            parameters = Prose.joined(self.notation.family.parameters)
            return [Prose("The parameter space puts no bound on {0}." + caution, parameters)]
        return [Prose("The parameter space is given by {0}." + caution, real(normaliser.domain))]

    def hypotheses(self, problem: Problem) -> list[Block]:
        blocks: list[Block] = [
            Prose("The hypotheses are", new_paragraph=True),
            Formula.of(HYPOTHESES[0], problem.H0, sign=":", end=","),
            Formula.of(HYPOTHESES[1], problem.H1, sign=":"),
        ]
        whole = problem.prior_support == sp.true
        support = (
            Prose("the whole parameter space") if whole else Prose("the set where {0}", problem.prior_support)
        )
        sentences = [Prose("The prior's support is {0}.", support)]
        if problem.assume != sp.true:
            sentences.append(Prose("The constants satisfy {0}.", _without_repeats(problem.assume)))
        if values := [
            Prose("{0} = {1}", symbol, _decimal(value)) for symbol, value in problem.constants.items()
        ]:
            sentences.append(Prose("For numerical work, {0}.", Prose.joined(values)))
        return [*blocks, *sentences]


def real(expr: sp.Basic) -> sp.Basic:
    """Return the expression in the real symbols that a notation knows."""
    return expr.xreplace(
        {each: Symbol(each.name, real=True) for each in expr.free_symbols if not each.is_Dummy}
    )


def _by_statistic(exponent: Expr, statistics: Iterable[Expr]) -> Expr:
    """Write k·log x − log x as (k − 1)·log x."""
    for statistic in (each.as_coeff_Mul()[1] for each in statistics):
        weight = exponent.coeff(statistic)
        if weight.is_Add and not weight.has(*statistic.free_symbols):
            others = exponent - sp.Add(*(term * statistic for term in weight.args))
            exponent = others + weight * statistic if not others.has(statistic) else exponent
    return exponent


def _without_repeats(condition: Boolean) -> Boolean:
    """Drop s1 > 0 from 0 < s0 < s1, where the symbols' own assumptions put it."""
    parts = list(sp.And.make_args(condition))
    for part in sp.ordered(sp.And.make_args(condition)):
        others = [each for each in parts if each != part]
        parts = others if others and Facts(*others).implies(part) else parts
    return sp.And(*parts)


def _is_binomial(factor: Expr) -> bool:
    return isinstance(factor, sp.binomial)


def _decimal(value: Expr) -> Expr | Name:
    """Return a value as the decimal that it is, if it is a short one; with a power of ten if far from 1."""
    digits = Context(prec=30).divide(value.p, value.q).normalize() if value.is_Rational else None
    if digits is None or len(digits.as_tuple().digits) > _MOST_DIGITS:
        return value
    if abs(digits.adjusted()) <= _MOST_ZEROS:
        return Name.of(f"{digits:f}", f"{digits:f}".replace("-", "−"))
    latex = rf"{digits.scaleb(-digits.adjusted())} \times 10^{{{digits.adjusted()}}}"
    return Name.of(latex.removeprefix(r"1 \times "), f"{digits:e}")
