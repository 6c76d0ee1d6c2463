"""From a problem to its sups and their gaps."""

from collections.abc import Sequence
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.cases import shortened
from symtrunc.derivation.implicit import Optimisation
from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser import has_closed_form, normaliser
from symtrunc.derivation.regions import Regions
from symtrunc.derivation.results import Derivation, Method, Supremum
from symtrunc.derivation.setting import Setting
from symtrunc.derivation.sups import Sup, gap
from symtrunc.errors import HypothesisError
from symtrunc.model.problem import Problem
from symtrunc.symbolic.facts import Facts, UndecidedSign, at_least_zero


def _method(sups: Sequence[Supremum]) -> tuple[Method, bool]:
    """Return how the sups were got, and whether each is proved global."""
    parts = sp.Tuple(*(sp.Tuple(case.value, case.condition) for sup in sups for case in sup.cases))
    problems = parts.atoms(Optimisation)
    proved = all(each.concave for each in problems)
    if not proved or not all(map(has_closed_form, parts.atoms(LogTotal))):
        return "numeric", proved
    return "implicit" if problems else "closed-form", proved


def _derive(problem: Problem, provisos: Sequence[Boolean]) -> Derivation:
    family = problem.family
    normalised = normaliser(family, sp.And(problem.assume, *provisos), problem.constants)
    provisos = [*provisos, normalised.provisos]
    setting = Setting(problem, normalised, Facts(problem.assume, *provisos, valued=problem.constants))
    overall = Sup(setting, setting.regions.prior)
    if not overall.contenders:
        raise HypothesisError("No sample is possible anywhere on the prior's support.")
    first, second = (Sup(setting, pieces, overall) for pieces in setting.regions.hypotheses)
    sups = overall.result, first.result, second.result
    return Derivation(
        problem,
        normalised,
        setting.statistics,
        sups,
        (gap(overall, first), gap(overall, second)),
        overall.result.unbounded,
        setting.stated(shortened(sp.And(*provisos), Facts(problem.assume))),
        *_method(sups),
    )


def _answer(question: UndecidedSign, problem: Problem) -> Boolean:
    expr = question.expr
    sign = sp.sign(expr.xreplace(problem.constants))
    if sign >= 0 and question.zero_is_positive:
        return at_least_zero(expr)
    return at_least_zero(sign * expr, strict=True) if sign else sp.Eq(expr, 0)


def derive(problem: Problem) -> Derivation:
    """Derive the sups with the constants symbolic.

    Where a step turns on a sign that `assume` leaves open, the constants' values settle it, and the result
    records that as a proviso.
    """
    real = problem.with_real_symbols()
    provisos: list[Boolean] = []
    while True:
        try:
            return _derive(real, provisos)
        except UndecidedSign as question:
            provisos.append(_answer(question, real))


def rederive(derivation: Derivation, problem: Problem) -> Derivation:
    """Return the derivation for the same problem with other constants, working afresh only if it must."""
    real = problem.with_real_symbols()
    if derivation.provisos.xreplace(real.constants) != sp.true:
        return derive(real)
    Regions(real, derivation.normaliser.domain, Facts(real.assume, derivation.provisos))
    return replace(derivation, problem=real)
