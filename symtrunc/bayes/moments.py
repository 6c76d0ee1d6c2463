"""Testability where the hypotheses are half-spaces in the mean of a statistic whose variance is bounded.

This needs no compact set, so it covers location problems: §7 with V, or a normal mean with a bounded σ.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import sympy as sp
from sympy import Expr

from symtrunc.bayes.canonical import Canonical
from symtrunc.bayes.cuts import edges
from symtrunc.bayes.numeric import vectorised
from symtrunc.bayes.sample import observations
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Outcome, Testability, size_above
from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.normaliser.region import ranges
from symtrunc.model.points import points, value_at
from symtrunc.symbolic.facts import Facts

_SAMPLED_POINTS = 12
_LADDER = tuple(map(sp.Rational, ("1", "9/8", "3/2", "2", "4", "16", "1000", "1000000")))


@dataclass(frozen=True)
class _MeanAbove:
    setting: Setting
    statistic: Expr
    threshold: float

    def __call__(self, data: Any) -> Outcome:
        (values,) = vectorised(self.setting.family.observation, [self.statistic])(
            *observations(self.setting, data)
        )
        return "H1" if values.mean() > self.threshold else "H0"


def _moments(canonical: Canonical, facts: Facts) -> tuple[list[Expr], list[Expr], sp.Matrix] | None:
    """Statistics whose moments have formulas: the Y, or else x itself under a polynomial density."""
    setting, family = canonical.setting, canonical.setting.family
    if setting.normaliser.working.has(OverRange):
        return None
    if count := len(family.Y):
        if canonical.b.has(OverRange):
            return None
        means = [tidy(mean, facts) for mean in canonical.means]
        covariance = sp.Matrix(count, count, lambda i, j: tidy(canonical.covariance(i, j), facts))
        return list(map(setting.fixed, family.Y.values())), means, covariance
    (x, *others), base = family.observation, setting.fixed(family.base_density)
    if others or x in family.integers or not base.is_polynomial(x):
        return None
    span, *more = ranges(setting.fixed(family.support), x, family.integers, facts)
    if more:
        return None
    primitives = [sp.Poly(base * x**power, x).integrate().as_expr() for power in range(3)]
    mass, first, second = (f.subs(x, span.upper) - f.subs(x, span.lower) for f in primitives)
    return [x], [sp.cancel(first / mass)], sp.Matrix([sp.factor(second / mass - (first / mass) ** 2)])


def _separations(setting: Setting, sides: list[Facts]) -> Iterator[tuple[Expr, Expr, Expr]]:
    """(g, g0, g1) with g0 < g1, such that g ≤ g0 on H0 and g ≥ g1 on H1."""
    parameters = setting.family.parameters
    first, second = (sp.ordered(edges(hypothesis)) for hypothesis in setting.hypotheses)
    for one, other, sign in product(first, second, (1, -1)):
        offset, g = sp.expand(sign * one).as_independent(*parameters, as_Add=True)
        other_offset, multiple = sp.expand(other).as_independent(*parameters, as_Add=True)
        if g != 0 and (scale := sp.cancel(multiple / g)).is_number and scale != 0:
            g0, g1 = -offset, -other_offset / scale
            if g0 < g1 and sides[0].implies(g <= g0) and sides[1].implies(g >= g1):
                yield g, g0, g1


def _unbiased(g: Expr, means: list[Expr], setting: Setting) -> list[Expr] | None:
    """Numbers a with a[0] + a[1:]·means = g at every value of the parameters."""
    weights = [sp.Dummy() for _ in range(len(means) + 1)]
    miss = sp.together(weights[0] + sum(a * mean for a, mean in zip(weights[1:], means, strict=True)) - g)
    terms = sp.expand(sp.numer(miss)).as_coefficients_dict(*setting.family.parameters)
    for solution in sp.linsolve(list(terms.values()), weights):
        return [value.xreplace(dict.fromkeys(weights, sp.S.Zero)) for value in solution]
    return None


def _variance_bound(variance: Expr, setting: Setting, facts: Facts) -> Expr | None:
    """The least of a ladder of numbers, from the largest variance seen upwards, that is proved to bound it."""
    if variance.is_number:
        return variance
    family = setting.family
    seen = [
        value_at(variance, point)
        for point in points(setting.support, family.parameters, family.integers, _SAMPLED_POINTS)
    ]
    start = sp.Rational(f"{1.05 * float(max(filter(None, seen), default=1)):.2g}")
    if not facts.implies(variance <= start * _LADDER[-1]):
        return None
    return next(start * step for step in _LADDER if facts.implies(variance <= start * step))


def by_bounded_variance(canonical: Canonical) -> Testability | None:
    setting = canonical.setting
    facts = Facts(setting.support)
    separations = list(_separations(setting, [facts.given(hypothesis) for hypothesis in setting.hypotheses]))
    if not separations or (moments := _moments(canonical, facts)) is None:
        return None
    statistics, means, covariance = moments
    for g, g0, g1 in separations:
        if (weights := _unbiased(g, means, setting)) is None:
            continue
        slopes = sp.Matrix(weights[1:])
        bound = _variance_bound(
            (slopes.T * covariance * slopes)[0], setting, facts.given(sp.Or(*setting.hypotheses))
        )
        if bound is None:
            continue
        statistic, score = weights[0] + slopes.dot(statistics), (g1 - g0) ** 2 / (4 * bound)
        d = size_above(1 / score)
        return Testability(
            True,
            f"The mean of {statistic} is {g}, which is at most {g0} on H0 and at least {g1} on H1, and its "
            "variance is bounded. Cantelli's inequality bounds the error of a test that compares the sample "
            f"mean with {(g0 + g1) / 2}.",
            "bounded variance",
            d,
            float(g1 - g0),
            float(bound),
            float(1 / (1 + d * score)),
            proved=True,
            test=_MeanAbove(setting, statistic, float((g0 + g1) / 2)),
        )
    return None
