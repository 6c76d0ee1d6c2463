"""Testability by an estimate whose sign tells the hypotheses apart. No set has to be compact.

The estimate is linear in the sample means and spreads of some statistics. What it estimates is negative on H0
and positive on H1, and its mean squared error on d observations is at most K/d times the square of that. This
covers location problems such as §7 with V, and scale, ratio and shape problems whatever the other parameters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.moments import Moments, known_moments
from symtrunc.bayes.criteria.orthant import Chart, Orthant, charts
from symtrunc.bayes.criteria.sets import Pair, facing_edges
from symtrunc.bayes.numeric import vectorised
from symtrunc.bayes.sample import observations
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Outcome, Testability, size_above
from symtrunc.derivation.algebra import tidy
from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import KINKS
from symtrunc.symbolic.facts import Facts

_MAX_TRIES = 6
_NAMES = {0: "mean", 1: "sd", 2: "var"}


@dataclass(frozen=True)
class _Term:
    """The mean (`power` 0), standard deviation (1) or variance (2) of statistic `index`, which is `value`."""

    index: int
    power: int
    value: Expr


@dataclass(frozen=True)
class _Sign:
    """Accepts H1 where offset + Σ weight · (a sample moment of a statistic) is positive."""

    setting: Setting
    offset: Expr
    terms: Sequence[tuple[Expr, Expr, int]]

    def __call__(self, data: Any) -> Outcome:
        statistics = vectorised(self.setting.family.observation, [term[1] for term in self.terms])
        total = float(self.offset)
        for (weight, _, power), seen in zip(
            self.terms, statistics(*observations(self.setting, data)), strict=True
        ):
            total += float(weight) * (seen.std(ddof=1) ** power if power else seen.mean())
        return "H1" if total > 0 else "H0"

    def __str__(self) -> str:
        moments = (weight * sp.Function(_NAMES[power])(statistic) for weight, statistic, power in self.terms)
        return str(sp.Add(*moments, self.offset))


def _terms(moments: Moments, facts: Facts) -> list[_Term]:
    """The means, and then each spread: as a standard deviation where that has no root in it."""
    terms = [_Term(index, 0, mean) for index, mean in enumerate(moments.means)]
    for index in range(len(terms)):
        variance = moments.covariance[index, index]
        root = tidy(sp.sqrt(sp.factor(variance)), facts)
        terms.append(_Term(index, 1, root) if root.is_rational_function() else _Term(index, 2, variance))
    return terms


def _vanishing(values: Sequence[Expr], parameters: Sequence[Symbol]) -> list[sp.Matrix]:
    """Weights under which the values add up to 0 at every point. Those on the earliest values come first."""
    weights = [sp.Dummy() for _ in values]
    total = sp.together(sum(weight * value for weight, value in zip(weights, values, strict=True)))
    equations = sp.expand(sp.numer(total)).as_coefficients_dict(*parameters).values()
    return list(sp.Matrix([[each.coeff(weight) for weight in weights] for each in equations]).nullspace())


def _candidates(
    canonical: Canonical, pair: Pair
) -> Iterator[tuple[Symbol, Moments, Expr, dict[_Term, Expr]]]:
    """Estimates of something that is 0 half way between the hypotheses, along one parameter."""
    setting, parameters = canonical.setting, canonical.setting.family.parameters
    middles = [
        (symbol, sum(edges) / 2) for symbol in parameters[::-1] for edges in facing_edges(pair, symbol)
    ]
    for moments in known_moments(canonical) if middles else ():
        terms, seen = _terms(moments, Facts(setting.support)), []
        for symbol, middle in middles[:_MAX_TRIES]:
            values = [term.value.xreplace({symbol: middle}) for term in terms]
            if sp.Tuple(*values).has(sp.zoo, sp.nan):
                continue
            for offset, *weights in _vanishing([sp.S.One, *values], parameters):
                used = {term: weight for term, weight in zip(terms, weights, strict=True) if weight != 0}
                if (offset, used) not in seen and sp.cancel(_target(offset, used)) != 0:
                    seen.append((offset, used))
                    yield symbol, moments, offset, used


def _target(offset: Expr, weights: dict[_Term, Expr]) -> Expr:
    return offset + sum(weight * term.value for term, weight in weights.items())


def _squared_error(moments: Moments, weights: dict[_Term, Expr]) -> Expr:
    """d times a bound on the mean squared error.

    From three observations on, d·var(s²) is at most the fourth central moment; |s − σ| ≤ |s² − σ²|/σ; and the
    square of a sum of k errors is at most k times the sum of their squares.
    """
    slopes, parts = sp.zeros(len(moments.means), 1), []
    for term, weight in weights.items():
        if term.power:
            parts.append(weight**2 * moments.fourth(term.index) / term.value ** (4 - 2 * term.power))
        else:
            slopes[term.index] = weight
    parts += [(slopes.T * moments.covariance * slopes)[0]] * any(slopes)
    return len(parts) * sp.Add(*parts)


def _extremes(target: Expr, error: Expr, cover: Sequence[Chart]) -> tuple[int, Expr, Expr, Expr]:
    """The target's sign, and bounds: on error/target², on the error, and from below on |target|."""
    signs, rows = set(), []
    for chart in cover:
        orthant = Orthant([target, error], chart)
        size, spread = orthant.functions
        signs.add(sign := orthant.sign(size))
        if not sign or len(signs) > 1 or (ratio := orthant.largest(spread / size**2)) == sp.oo:
            raise UnavailableError("The estimate's relative error is not proved to be bounded.")
        rows.append((ratio, orthant.largest(spread), orthant.largest(sign / size)))
    ratio, spread, nearness = map(max, zip(*rows, strict=True))
    return signs.pop(), ratio, spread, 1 / nearness


def by_estimate(canonical: Canonical, pair: Pair) -> Testability | None:
    setting, family = canonical.setting, canonical.setting.family
    for symbol, moments, offset, weights in islice(_candidates(canonical, pair), _MAX_TRIES):
        target, error = _target(offset, weights), _squared_error(moments, weights)
        order = sorted(family.parameters, key=lambda each: each == symbol)
        try:
            found = [_extremes(target, error, charts(piece, order)) for piece in pair]
        except UnavailableError:
            continue
        (other_sign, sign), ratios, spreads, gaps = zip(*found, strict=True)
        # Where a cut leaves the estimate one value, its error and its target can both be 0.
        may_tie = family.T and (family.integers or sp.Tuple(*moments.statistics).has(*KINKS))
        if other_sign == sign or (may_tie and not all(gaps)):
            continue
        unbiased = not any(term.power for term in weights)
        d = size_above(max(ratios)) if unbiased else max(3, size_above(2 * max(ratios)))
        terms = [
            (sign * weight, moments.statistics[term.index], term.power) for term, weight in weights.items()
        ]
        test = _Sign(setting, sign * offset, terms)
        return Testability(
            True,
            f"The sample's {test} estimates {sign * target}, which is negative on H0 and positive on H1, with a "
            f"bounded relative error. {'Cantelli' if unbiased else 'Chebyshev'}'s inequality bounds the chance "
            "of a wrong sign.",
            "bounded variance" if max(spreads) < sp.oo else "bounded relative variance",
            d,
            float(sum(gaps)) or None,
            float(max(spreads)) if max(spreads) < sp.oo else None,
            float(max(ratios) / (d + max(ratios) * int(unbiased))),
            proved=True,
            test=test,
        )
    return None
