"""Where a solver sets out, in the units of the data."""

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.implicit import Optimisation
from symtrunc.derivation.integrals import LogIntegral
from symtrunc.symbolic.facts import slack_of


def scaled_start(problem: Optimisation) -> list[Expr]:
    """Return the start, with ±1/|s| for ±1 where an unknown's sign is all that is asked and s is a moment.

    A rate of 1 may be any number of decades from its root, and over heavy tails the way there looks flat.
    """
    pairs = zip(problem.unknowns, problem.start, strict=True)
    return [start * _unit(problem, unknown) if start in (1, -1) else start for unknown, start in pairs]


def _unit(problem: Optimisation, unknown: Symbol) -> Expr:
    totals = problem.objective.atoms(LogIntegral)
    bounds = [slack_of(relation) for relation in problem.region if relation.has(unknown)]
    if len(totals) != 1 or not all((bound / unknown).is_number for bound in bounds):
        return sp.S.One
    (total,) = totals
    factor, power = total.exponent.diff(unknown).as_coeff_exponent(total.variable)
    moment = problem.objective.xreplace({total: sp.Dummy()}).diff(unknown)
    if power == 0 or factor.has(total.variable) or moment.is_number or moment.has(*problem.unknowns):
        return sp.S.One
    return sp.Piecewise((1 / sp.Abs(moment), sp.Ne(moment, 0)), (1, True))
