"""The posterior risks as formulas, where their integrals close."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.prior import Part, losses, prior_parts
from symtrunc.bayes.setting import Setting
from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.normaliser import closed_form, log_total
from symtrunc.derivation.normaliser.terms import log_of
from symtrunc.errors import ArgumentError, ConvergenceError, UnavailableError
from symtrunc.model.problem import Problem
from symtrunc.symbolic.facts import Facts

_NO_FORMULA = "No formula was found for the posterior's integrals. posterior_risk gives the risks as numbers."


@dataclass(frozen=True, repr=False)
class RiskFormula:
    """(R0, R1) in `arguments`, which are (n, s, m), and in the constants. They hold under `condition`."""

    arguments: tuple[Symbol, tuple[Symbol, ...], tuple[Symbol, ...]]
    risks: tuple[Expr, Expr]
    condition: Boolean

    def __repr__(self) -> str:
        return f"R0 = {self.risks[0]}\nR1 = {self.risks[1]}\nwhere {self.condition}"

    def _repr_latex_(self) -> str:
        first, second, where = map(sp.latex, (*self.risks, self.condition))
        lines = f"R_0 &= {first}", f"R_1 &= {second}", rf"&\text{{where }} {where}"
        return r"$$\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}$$"


def _symbols(letter: str, count: int, taken: set[str]) -> tuple[Symbol, ...]:
    names = [letter] if count == 1 else [f"{letter}{index + 1}" for index in range(count)]
    while not taken.isdisjoint(names):
        names = [name + "_" for name in names]
    return tuple(Symbol(name, real=True) for name in names)


def posterior_risk_formula(
    problem: Problem, prior: object = 1, loss: object = 1, *, atoms: Mapping[Any, Any] | None = None
) -> RiskFormula:
    """R0 and R1 as formulas, with the constants symbolic. `Posterior` describes the prior and the loss."""
    setting = Setting.of(problem, symbolic=True)
    family, parts = setting.family, prior_parts(setting, prior, atoms)
    taken = {symbol.name for symbol in (*family.symbols, *setting.problem.symbolic_constants)}
    (n,), s, m = (_symbols(*kind, taken) for kind in (("n", 1), ("s", len(family.Y)), ("m", len(family.T))))
    likelihood = n * (
        sp.Add(*(eta * s_j for eta, s_j in zip(family.Y, s, strict=True))) - setting.normaliser.working
    )
    admitted = sp.And(setting.support, *(theta >= m_k for theta, m_k in zip(family.T, m, strict=True)))
    known = sp.And(n > 0, setting.problem.assume, setting.normaliser.provisos)

    def total(part: Part, hypothesis: Boolean, loss: Expr, facts: Facts) -> tuple[Expr, Boolean]:
        """The log of one part's integral, and where that is finite."""
        weight, region = part.density * part.restrict(loss), part.restrict(admitted & hypothesis)
        if not part.free:
            return sp.log(weight) + part.restrict(likelihood), region
        exponent = part.restrict(likelihood) + log_of(weight, facts.given(region), part.free[0])
        try:
            logged, where = log_total(exponent, part.free, region, family.integers, facts)
        except ConvergenceError as error:
            raise UnavailableError(_NO_FORMULA) from error
        value = closed_form(logged, facts.given(where))
        if value.has(sp.Integral, sp.Sum):
            raise UnavailableError(_NO_FORMULA)
        return value, where

    def summed(terms: list[tuple[Expr, Boolean]], facts: Facts) -> Expr:
        """The sum of the parts' integrals, in units of the first part of the denominator."""
        kept = [
            (sp.exp(tidy(value - evidence[0][0], facts)), w) for value, w in terms if not facts.refutes(w)
        ]
        return sp.Add(*(v if facts.implies(w) else sp.Piecewise((v, w), (0, True)) for v, w in kept))

    evidence = [total(part, sp.true, sp.S.One, Facts(known)) for part in parts]
    finite = [where for part, (_, where) in zip(parts, evidence, strict=True) if part.free]
    condition = sp.And(known, *finite) if finite else known & sp.Or(*(where for _, where in evidence))
    facts, risks = Facts(condition), []
    if facts.refutes():
        raise UnavailableError("The posterior is improper for every sample. Give a proper prior.")
    for hypothesis, penalty in zip(setting.hypotheses, losses(setting, loss), strict=True):
        terms = [total(part, hypothesis, penalty, facts) for part in parts]
        if penalty.has(*family.parameters):  # then an integral that fails may be infinite, and not empty
            condition &= sp.And(*(where for part, (_, where) in zip(parts, terms, strict=True) if part.free))
        if (numerator := summed(terms, facts)) == 0 or condition == sp.false:
            raise ArgumentError(
                f"The expected loss on {hypothesis} is 0 or infinite. Give it mass, and bound the loss."
            )
        risks.append(numerator / summed(evidence, facts))
    return RiskFormula((n, s, m), (risks[0], risks[1]), condition)
