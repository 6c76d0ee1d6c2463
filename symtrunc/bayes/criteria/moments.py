"""Statistics of one observation whose first four moments have formulas."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import sympy as sp
from sympy import Expr

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.normaliser.region import ranges
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Moments:
    """`fourth(j)` is the fourth central moment of `statistics[j]`."""

    statistics: Sequence[Expr]
    means: Sequence[Expr]
    covariance: sp.Matrix
    fourth: Callable[[int], Expr]


def known_moments(canonical: Canonical) -> Iterator[Moments]:
    """Those of Y, of any f with log f among the Y, and of x itself under a polynomial density."""
    setting, family = canonical.setting, canonical.setting.family
    if setting.normaliser.working.has(OverRange) or canonical.b.has(OverRange):
        return
    facts, statistics = Facts(setting.support), list(map(setting.fixed, family.Y.values()))
    if not statistics:
        yield from _under_a_polynomial(canonical, facts)
        return
    count = len(statistics)
    covariance = sp.Matrix(count, count, lambda i, j: tidy(canonical.cumulant(i, j), facts))

    def fourth(j: int) -> Expr:
        return tidy(canonical.cumulant(j, j, j, j), facts) + 3 * covariance[j, j] ** 2

    yield Moments(statistics, [tidy(mean, facts) for mean in canonical.means], covariance, fourth)
    for eta, statistic in zip(canonical.eta, statistics, strict=True):
        shifted = canonical.declared(canonical.domain.xreplace({eta: eta + 4}))
        if isinstance(statistic, sp.log) and facts.implies(shifted):
            rises = [canonical.b.xreplace({eta: eta + power}) - canonical.b for power in range(1, 5)]
            yield _from_powers(statistic.args, [[_exponential(canonical.declared(rise)) for rise in rises]])


def _exponential(logarithm: Expr) -> Expr:
    plain = sp.expand_mul(logarithm).replace(sp.loggamma, lambda z: sp.log(sp.gamma(z), evaluate=False))
    return sp.expand_func(sp.exp(plain))


def _under_a_polynomial(canonical: Canonical, facts: Facts) -> Iterator[Moments]:
    """The coordinates must be independent, each on one interval."""
    setting, family = canonical.setting, canonical.setting.family
    support, rows = sp.And.make_args(setting.fixed(family.support)), []
    factors = sp.separatevars(setting.fixed(family.base_density), family.observation, dict=True)
    if factors is None or any(len(part.free_symbols & {*family.observation}) > 1 for part in support):
        return
    for x in family.observation:
        base = sp.S(factors[x])
        if not base.is_polynomial(x):
            return
        span, *more = ranges(sp.And(*(part for part in support if part.has(x))), x, family.integers, facts)
        if more:
            return
        total = sp.summation if x in family.integers else sp.integrate
        lower, upper = sp.Dummy(integer=True), sp.Dummy(integer=True)
        ends = {lower: span.lower, upper: span.upper}
        mass, *powers = (total(base * x**power, (x, lower, upper)) for power in range(5))
        rows.append([sp.cancel(power / mass).xreplace(ends) for power in powers])
    yield _from_powers(family.observation, rows)


def _from_powers(statistics: Sequence[Expr], rows: Sequence[Sequence[Expr]]) -> Moments:
    """From the means of the first four powers of each of some independent statistics."""

    def fourth(j: int) -> Expr:
        first, second, third, last = rows[j]
        return last - 4 * first * third + 6 * first**2 * second - 3 * first**4

    variances = [sp.factor(second - first**2) for first, second, *_ in rows]
    return Moments(statistics, [sp.factor(row[0]) for row in rows], sp.diag(*variances), fourth)
