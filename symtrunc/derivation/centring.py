"""An exact rewrite that centres each polynomial exponent at the sample mean.

Far from the origin, η·s and b are both huge and nearly equal. In the centred variable the equal parts cancel
symbolically, and the two unknowns of a quadratic exponent come close to orthogonal.
"""

from dataclasses import replace
from functools import cache

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import by_variable, tidy
from symtrunc.derivation.implicit import Optimisation, Peak, Root
from symtrunc.derivation.integrals import LogIntegral
from symtrunc.derivation.results import Derivation, Supremum
from symtrunc.symbolic.factoring import coefficients, is_zero
from symtrunc.symbolic.facts import Facts, at_least_zero, slack_of


def _centres(derivation: Derivation) -> dict[Symbol, Expr]:
    """Return the sample mean of each variable of integration that is one of the statistics Y."""
    family, found = derivation.problem.family, {}
    for total in derivation.normaliser.working.atoms(LogIntegral):
        if total.exponent.is_polynomial(total.variable):
            slope = by_variable(sp.expand(total.exponent), total.variable).get(total.variable, sp.S.Zero)
            for eta, mean in zip(family.Y, derivation.statistics.s, strict=True):
                for sign in (1, -1):
                    if not tidy(slope - sign * eta, Facts()).has(*family.parameters):
                        found[total.variable] = sign * mean
    return found


class _Centring:
    def __init__(self, derivation: Derivation) -> None:
        self.centres = _centres(derivation)
        self.facts = Facts(derivation.problem.assume, derivation.provisos)
        self.variances = {
            derivation.statistics.s[spread.covariances[0][1]]: spread.symbol
            for spread in derivation.statistics.spreads
            if len(spread.covariances) == 1 and spread.covariances[0][1] == spread.covariances[0][2]
        }
        self.solved = cache(self._solved)

    def __call__(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, Peak):
            return Peak(self.solved(expr.optimisation)[0])
        if isinstance(expr, Root):
            return self.solved(expr.optimisation)[1][expr.index]
        if isinstance(expr, LogIntegral):
            return self._shifted(expr)
        if not expr.has(LogIntegral):
            return expr
        rebuilt = expr.func(*map(self, expr.args))
        return tidy(rebuilt, self.facts) if expr.is_Add and rebuilt.has(LogIntegral) else rebuilt

    def _shifted(self, total: LogIntegral) -> Expr:
        u, centre = total.variable, self.centres.get(total.variable)
        if centre is None or not total.exponent.is_polynomial(u) or not total.exponent.free_symbols - {u}:
            return total
        height, *parts = coefficients(sp.expand(self(total.exponent).xreplace({u: u + centre})), u)
        exponent = sp.Add(*(tidy(part, self.facts) * u ** (k + 1) for k, part in enumerate(parts)))
        return height + LogIntegral(exponent, u, total.lower - centre, total.upper - centre)

    def _solved(self, problem: Optimisation) -> tuple[Optimisation, list[Expr]]:
        """Return the centred problem, and the old unknowns in its roots."""
        objective = tidy(self(problem.objective), self.facts)
        change, start = {}, dict(zip(problem.unknowns, problem.start, strict=True))
        for total in objective.atoms(LogIntegral) if problem.concave else ():
            parts = coefficients(sp.expand(total.exponent), total.variable)
            if len(parts) != 3 or total.variable not in self.centres:
                continue
            curving = [z for z in problem.unknowns if parts[2].has(z)]
            tilting = [z for z in problem.unknowns if parts[1].has(z) and z not in curving]
            if len(curving) == len(tilting) == 1 and parts[1].diff(tilting[0]).is_Rational:
                (a,), (b,), rate = tilting, curving, parts[1].diff(tilting[0])
                change[a] = a - sp.expand(parts[1] / rate - a)
                start[a] = tidy((parts[1] / rate).xreplace(start), self.facts)
                variance = self.variances.get(self.centres[total.variable])
                if variance is not None and is_zero(parts[2] - b):
                    start = self._if_inside(
                        {**start, a: sp.S.Zero, b: -1 / (2 * variance)}, start, problem, change
                    )
        region = [
            at_least_zero(tidy(slack_of(each).xreplace(change), self.facts)) if change else each
            for each in problem.region
        ]
        centred = Optimisation(
            tidy(objective.xreplace(change), self.facts),
            problem.unknowns,
            region,
            start.values(),
            problem.concave,
        )
        roots = {z: Root(centred, k) for k, z in enumerate(problem.unknowns)}
        return centred, [change.get(z, z).xreplace(roots) for z in problem.unknowns]

    def _if_inside(
        self,
        guess: dict[Symbol, Expr],
        safe: dict[Symbol, Expr],
        problem: Optimisation,
        change: dict[Symbol, Expr],
    ) -> dict[Symbol, Expr]:
        facts = self.facts.given(*(variance > 0 for variance in self.variances.values()))
        slacks = (slack_of(each).xreplace(change).xreplace(guess) for each in problem.region)
        return guess if all(facts.sign(slack) == 1 for slack in slacks) else safe

    def supremum(self, sup: Supremum) -> Supremum:
        cases = tuple(
            replace(
                case,
                condition=self(case.condition),
                value=self(case.value),
                point={parameter: self(value) for parameter, value in case.point.items()},
            )
            for case in sup.cases
        )
        return replace(sup, feasible=self(sup.feasible), cases=cases)


def centre(derivation: Derivation) -> Derivation:
    """Return an equal derivation that floating point can follow."""
    centring = _Centring(derivation)
    if not centring.centres:
        return derivation
    overall, first, second = map(centring.supremum, derivation.sups)
    gap0, gap1 = (
        tuple((centring(value), centring(condition)) for value, condition in gap) for gap in derivation.gaps
    )
    return replace(derivation, sups=(overall, first, second), gaps=(gap0, gap1))
