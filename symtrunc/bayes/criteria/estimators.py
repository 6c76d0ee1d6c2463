"""Estimates, made of sample moments, of a quantity that is 0 half way between two hypotheses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, permutations
from typing import Any, Literal

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.moments import Moments, known_moments
from symtrunc.bayes.criteria.sets import Pair, facing_edges
from symtrunc.bayes.numeric import vectorised
from symtrunc.bayes.sample import observations
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Outcome
from symtrunc.derivation.algebra import tidy
from symtrunc.model.conditions import excess
from symtrunc.symbolic.facts import Facts

_MAX_MIDDLES = 6


@dataclass(frozen=True)
class Term:
    """A moment of the statistics at `indices`, which is `value`. A product is that of two means."""

    kind: Literal["mean", "product", "sd", "var"]
    indices: tuple[int, ...]
    value: Expr

    def estimate(self, seen: Sequence[Any]) -> Any:
        first, last = seen[self.indices[0]], seen[self.indices[-1]]
        if self.kind == "mean":
            return first.mean()
        if self.kind == "product":  # the mean over pairs of different observations, which has no bias
            return first.mean() * last.mean() - np.cov(first, last)[0, 1] / len(first)
        return first.std(ddof=1) if self.kind == "sd" else first.var(ddof=1)


@dataclass(frozen=True)
class SignTest:
    """Accepts H1 where offset + Σ weight · (the sample's estimate of a term) is positive."""

    setting: Setting
    statistics: Sequence[Expr]
    offset: Expr
    weights: Mapping[Term, Expr]

    def __call__(self, data: Any) -> Outcome:
        seen = vectorised(self.setting.family.observation, self.statistics)(*observations(self.setting, data))
        total = sum(float(weight) * term.estimate(seen) for term, weight in self.weights.items())
        return "H1" if total + float(self.offset) > 0 else "H0"

    def __str__(self) -> str:
        def named(term: Term) -> Expr:
            function = sp.Function("mean" if term.kind == "product" else term.kind)
            return sp.Mul(*(function(self.statistics[index]) for index in term.indices))

        return str(sp.Add(*(weight * named(term) for term, weight in self.weights.items()), self.offset))


@dataclass(frozen=True)
class Estimator:
    """The sample's estimate of offset + Σ weight · term."""

    moments: Moments
    offset: Expr
    weights: Mapping[Term, Expr]

    @property
    def target(self) -> Expr:
        return self.offset + sum(weight * term.value for term, weight in self.weights.items())

    @property
    def is_unbiased(self) -> bool:
        return all(term.kind in ("mean", "product") for term in self.weights)

    @property
    def least_size(self) -> int:
        return max({"mean": 1, "product": 2}.get(term.kind, 3) for term in self.weights)

    @property
    def squared_error(self) -> Expr:
        """d times a bound on the mean squared error, from `least_size` observations on.

        d·var(s²) is at most the fourth central moment, and |s − σ| ≤ |s² − σ²|/σ. A quadratic in the means,
        with gradient g and Hessian H, has d·var = gᵀΣg + tr((HΣ)²)/(2d − 2). The square of a sum of k errors
        is at most k times the sum of their squares.
        """
        moments, parts, polynomial = self.moments, [], sp.S.Zero
        means = [sp.Dummy() for _ in moments.means]
        for term, weight in self.weights.items():
            if term.kind in ("sd", "var"):
                scale = term.value**2 if term.kind == "sd" else 1
                parts.append(weight**2 * moments.fourth(*term.indices) / scale)
            else:
                polynomial += weight * sp.Mul(*(means[index] for index in term.indices))
        if polynomial != 0:
            slopes = sp.Matrix([polynomial]).jacobian(means)
            bend = slopes.T.jacobian(means) * moments.covariance
            variance = (slopes * moments.covariance * slopes.T)[0] + (bend * bend).trace() / 2
            parts.append(variance.xreplace(dict(zip(means, moments.means, strict=True))))
        return len(parts) * sp.Add(*parts)

    def test(self, setting: Setting, sign: int) -> SignTest:
        weights = {term: sign * weight for term, weight in self.weights.items()}
        return SignTest(setting, self.moments.statistics, sign * self.offset, weights)


def _terms(moments: Moments, facts: Facts, pair: Pair) -> list[Term]:
    """The means, and then each spread: as a standard deviation where that brings in no new root."""
    terms = [Term("mean", (index,), mean) for index, mean in enumerate(moments.means)]
    known = dict.fromkeys(sp.Tuple(*pair[0], *pair[1]).atoms(sp.Pow), sp.Dummy())
    for index in range(len(terms)):
        variance = moments.covariance[index, index]
        root = tidy(sp.sqrt(sp.factor(variance)), facts)
        is_plain = root.xreplace(known).is_rational_function()
        terms.append(Term("sd", (index,), root) if is_plain else Term("var", (index,), variance))
    return terms


def _vanishing(values: Sequence[Expr], parameters: Sequence[Symbol]) -> list[sp.Matrix]:
    """Weights under which the values add up to 0 at every point. Those on the earliest values come first."""
    weights = [sp.Dummy() for _ in values]
    total = sp.together(sum(weight * value for weight, value in zip(weights, values, strict=True)))
    equations = sp.expand(sp.numer(total)).as_coefficients_dict(*parameters).values()
    return list(sp.Matrix([[each.coeff(weight) for weight in weights] for each in equations]).nullspace())


def _levels(pair: Pair) -> Iterator[Expr]:
    """Quantities that one piece keeps below a level and the other above a higher one, less the middle."""
    for piece, other in permutations(pair):
        fixed = {part.lhs: part.rhs for part in other if isinstance(part, sp.Eq) and part.lhs.is_Symbol}
        for quantity in (excess(part) for part in piece if part not in other):
            for gap in (quantity.xreplace(fixed), *(quantity + excess(part) for part in other)):
                if gap.is_number and gap > 0:
                    yield quantity - gap / 2


def estimators(canonical: Canonical, pair: Pair) -> Iterator[tuple[Symbol, Estimator]]:
    """Each comes with a parameter that leads from one hypothesis to the other. The plainest come first."""
    parameters = canonical.setting.family.parameters
    middles = [(name, sum(edges) / 2) for name in parameters[::-1] for edges in facing_edges(pair, name)]
    levels = [level for level in _levels(pair) if level.is_rational_function()]

    def combinations(terms: list[Term]) -> Iterator[tuple[Symbol, Sequence[Expr]]]:
        for symbol, middle in middles[:_MAX_MIDDLES]:
            values = [term.value.xreplace({symbol: middle}) for term in terms if term.kind != "product"]
            if not sp.Tuple(*values).has(sp.zoo, sp.nan):
                yield from ((symbol, weights) for weights in _vanishing([sp.S.One, *values], parameters))
        for level in levels[:1]:
            symbol = next(filter(level.has, reversed(parameters)))
            found = _vanishing([sp.S.One, *(term.value for term in terms), level], parameters)
            yield from ((symbol, weights[:-1]) for weights in found if weights[-1])

    for moments in known_moments(canonical) if middles or levels else ():
        terms, seen = _terms(moments, Facts(canonical.setting.support), pair), []
        terms += [
            Term("product", (i, j), moments.means[i] * moments.means[j])
            for i, j in combinations_with_replacement(range(len(moments.means)), 2)
        ]
        for symbol, (offset, *weights) in combinations(terms):
            used = {term: weight for term, weight in zip(terms, weights, strict=False) if weight != 0}
            if (each := Estimator(moments, offset, used)) not in seen and sp.cancel(each.target) != 0:
                seen.append(each)
                yield symbol, each
