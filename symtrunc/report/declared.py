"""What was declared, in words: the family, its normaliser, the hypotheses and the constants."""

from decimal import Context
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.normaliser import Normaliser
from symtrunc.derivation.normaliser.terms import log_of
from symtrunc.model.problem import Problem
from symtrunc.report.arrangement import Role
from symtrunc.report.blocks import Applied, Block, Formula, Prose
from symtrunc.report.presenter import Presenter
from symtrunc.report.rewrites import cases_of
from symtrunc.report.spelling import Name, letter

HYPOTHESES = letter("H0"), letter("H1")


class Declared:
    """The user's conditions keep the sides that the user gave them."""

    def __init__(self, presenter: Presenter) -> None:
        self.presenter, self.notation = presenter, presenter.notation
        self.b = self.notation.new("b", "kappa", "B", role=Role.NUMBER, key="b")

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
        carrier = log_of(family.base_density, inside)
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
            sentences.append(Prose("Only whole values of {0} occur.", Prose.joined(whole)))
        sentences.append(Prose("On the support,"))
        exponent = self.presenter.value(tilt + carrier) - self.b
        rest = Prose("where {0} depends on the parameters alone.", self.b)
        return [*blocks, *sentences, Formula.of(self.log_density, exponent, end=","), rest]

    def normaliser(self, normaliser: Normaliser) -> list[Block]:
        facts = self.presenter.facts.given(real(normaliser.domain))
        cases = self.presenter.cases(cases_of(real(normaliser.b), facts), facts)
        left = Applied(self.b, *self.notation.family.parameters)
        given = Prose("Provided that {0}, the", real(normaliser.provisos))
        lead = Prose("{0} log normaliser is", Prose("The") if normaliser.provisos == sp.true else given)
        return [lead, Formula(left, cases)]

    def domain(self, normaliser: Normaliser) -> list[Block]:
        caution = "" if normaliser.exact else " That the total is finite there is spot-checked, not proved."
        if normaliser.domain == sp.true:
            parameters = Prose.joined(self.notation.family.parameters)
            return [Prose("The parameter space holds every value of {0}." + caution, parameters)]
        return [Prose("The parameter space is given by {0}." + caution, real(normaliser.domain))]

    def hypotheses(self, problem: Problem) -> list[Block]:
        blocks: list[Block] = [
            Prose("The hypotheses are"),
            Formula.of(HYPOTHESES[0], problem.H0, sign=":", end=","),
            Formula.of(HYPOTHESES[1], problem.H1, sign=":"),
        ]
        whole = problem.prior_support == sp.true
        support = (
            Prose("the whole parameter space") if whole else Prose("the set where {0}", problem.prior_support)
        )
        sentences = [Prose("The prior's support is {0}.", support)]
        if problem.assume != sp.true:
            sentences.append(Prose("The constants satisfy {0}.", problem.assume))
        if values := [
            Prose("{0} = {1}", symbol, _decimal(value)) for symbol, value in problem.constants.items()
        ]:
            sentences.append(Prose("Numerical results take {0}.", Prose.joined(values)))
        return [*blocks, *sentences]


def real(expr: sp.Basic) -> sp.Basic:
    """Return the expression in the real symbols that a notation knows."""
    return expr.xreplace(
        {each: Symbol(each.name, real=True) for each in expr.free_symbols if not each.is_Dummy}
    )


def _decimal(value: Expr) -> Expr | Name:
    """Return a value as the decimal that it is, if it is a short one."""
    if not value.is_Rational or value.is_Integer or 10**12 % value.q or abs(value) > 10**12:
        return value
    digits = f"{Context(prec=30).divide(value.p, value.q):f}"
    return Name.of(digits, digits.replace("-", "−"))
