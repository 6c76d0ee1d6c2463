"""Testability of unions of intervals, bounded or not, where one statistic has a monotone likelihood ratio.

The statistic's law then grows with the parameter, so every error is largest at an end that faces the other
hypothesis.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.paths import holds_finally
from symtrunc.bayes.criteria.sets import Piece
from symtrunc.bayes.cuts import decompose
from symtrunc.bayes.numeric import vectorised, with_opaque_totals
from symtrunc.bayes.sample import exact_statistics
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Outcome, Testability, size_above
from symtrunc.derivation.integrals import OverRange
from symtrunc.symbolic.facts import Facts

_DIGITS = 30


@dataclass(frozen=True)
class Thresholds:
    """Accepts the hypothesis of the stretch between thresholds that entry `index` of (s, m) falls in."""

    setting: Setting
    index: int
    thresholds: tuple[float, ...]
    lowest: int

    def __call__(self, data: Any) -> Outcome:
        _, s, m = exact_statistics(self.setting, data)
        statistic = (*s, *m)[self.index]
        return "H1" if (self.lowest + bisect_left(self.thresholds, float(statistic))) % 2 else "H0"


def _real_roots(polynomial: sp.Poly) -> list[Expr]:
    if polynomial.degree() > 2:
        return list(polynomial.real_roots())
    return [root for root in sp.roots(polynomial) if sp.im(root.evalf(_DIGITS)) == 0]


def _stretches(setting: Setting, hypotheses: Sequence[Sequence[Piece]]) -> list[tuple[int, Expr, Expr]]:
    """(hypothesis, lower end, upper end) for each run of one hypothesis along the line of the parameter."""
    (parameter,) = setting.family.parameters
    whole = parameter in setting.family.integers
    sets = [sp.Or(*(sp.And(*piece) for piece in pieces)) for pieces in hypotheses]
    polynomials = [entry for region in sets for entry in decompose(region, set(), [], [parameter])[1][0]]
    roots = {root for entry in polynomials for root in _real_roots(sp.Poly(entry, parameter))}
    cuts = sorted({end(root) for root in roots for end in (sp.floor, sp.ceiling)} if whole else roots)
    cells = [(cut, cut, cut) for cut in cuts]
    for lower, upper in pairwise([-sp.oo, *cuts, sp.oo]):
        within = (
            upper - 1
            if lower.is_infinite
            else lower + 1
            if whole or upper.is_infinite
            else (lower + upper) / 2
        )
        if lower < within < upper:
            cells.append((within, lower + int(whole), upper - int(whole)))
    members = [
        (index, lower, upper)
        for within, lower, upper in sorted(cells, key=lambda cell: cell[0])
        for index, pieces in enumerate(hypotheses)
        if any(holds_finally(piece, {parameter: within}) for piece in pieces)
    ]
    runs = [list(run) for _, run in groupby(members, key=lambda member: member[0])]
    return [(run[0][0], run[0][1], run[-1][2]) for run in runs]


def by_monotone_likelihood_ratio(
    canonical: Canonical, hypotheses: Sequence[Sequence[Piece]]
) -> Testability | None:
    setting = canonical.setting
    family, natural = setting.family, [*setting.theta, *setting.eta]
    if len(family.parameters) != 1 or len(natural) != 1:
        return None
    (parameter,), (key,) = family.parameters, natural
    stretches = _stretches(setting, hypotheses)
    gaps = [(left[2], right[1]) for left, right in pairwise(stretches)]
    if not gaps or any(left >= right for left, right in gaps):
        return None
    hull = Facts(parameter > stretches[0][1], parameter < stretches[-1][2])
    direction = hull.sign(key.diff(parameter))
    if not direction or not hull.implies(setting.fixed(setting.normaliser.domain)):
        return None
    if direction < 0:
        stretches, gaps = stretches[::-1], [gap[::-1] for gap in reversed(gaps)]
    b = setting.fixed(setting.normaliser.working)

    def at_ends(expression: Expr) -> list[list[Expr]]:
        if not expression.has(OverRange):
            return [[expression.subs(parameter, end) for end in gap] for gap in gaps]
        (values,) = vectorised([parameter], [with_opaque_totals(expression)])(np.array(gaps, float))
        return [list(map(sp.Float, pair)) for pair in values]

    found = _for_maximum(at_ends(key), at_ends(b)) if family.T else None
    if family.Y:
        mean = b.diff(parameter) / key.diff(parameter)
        found = _for_mean(at_ends(mean), at_ends(mean.diff(parameter) / key.diff(parameter)))
    if found is None:
        return None
    thresholds, constants = found
    statistic = "largest value of {}" if family.T else "mean of {}"
    ends = " and ".join(f"{parameter} = {left}, {right}" for left, right in map(sorted, gaps))
    levels = ", ".join(f"{threshold:.6g}" for threshold in thresholds)
    return Testability(
        True,
        f"The {statistic.format(*family.T.values(), *family.Y.values())} has a monotone likelihood ratio, "
        f"so a test that compares it with {levels} errs most at {ends}.",
        "monotone likelihood ratio" if len(gaps) == 1 else "monotone likelihood ratio, with (c)",
        proved=not b.has(OverRange),
        test=Thresholds(setting, 0, tuple(thresholds), stretches[0][0]),
        **constants,
    )


type _Found = tuple[list[float], dict[str, Any]]


def _rises(pairs: Sequence[Sequence[Expr]]) -> list[Expr] | None:
    """How far each pair rises, if each does by more than rounding or quadrature could make it."""
    rises = [(upper - lower).evalf(_DIGITS) for lower, upper in pairs]
    for rise, pair in zip(rises, pairs, strict=True):
        noise = 1e-11 * (1 + abs(pair[1])) if pair[1].has(sp.Float) else 0
        if not (rise.is_Float and rise._prec > 1 and rise > noise):
            return None
    return rises


def _for_maximum(thetas: list[list[Expr]], bs: list[list[Expr]]) -> _Found | None:
    """The maximum never passes θ, and stays under a smaller θ' with probability exp(d·(b(θ') − b(θ)))."""
    if (rises := _rises(bs)) is None:
        return None
    d = size_above(sp.log(2) / min(rises))
    epsilon = float(min(upper - lower for lower, upper in thetas))
    constants = {"d": d, "epsilon": epsilon, "error_bound": float(sp.exp(-d * min(rises)))}
    return [float(lower) for lower, _ in thetas], constants


def _for_mean(means: list[list[Expr]], variances: list[list[Expr]]) -> _Found | None:
    """Cantelli's inequality, at thresholds that are as many deviations from one end as from the other."""
    rises = _rises(means)
    spreads = _rises([(sp.S.Zero, variance) for pair in variances for variance in pair])
    if rises is None or spreads is None:
        return None
    deviations = [
        (sp.sqrt(left), sp.sqrt(right)) for left, right in zip(spreads[::2], spreads[1::2], strict=True)
    ]
    score = min(rise / sum(pair) for rise, pair in zip(rises, deviations, strict=True))
    sides = min(len(means), 2)  # a stretch between two others can be left on either side
    d = size_above((2 * sides - 1) / score**2)
    thresholds = [
        float(lower + rise * left / (left + right))
        for (lower, _), rise, (left, right) in zip(means, rises, deviations, strict=True)
    ]
    error = float(sides / (1 + d * score**2))
    return thresholds, {
        "d": d,
        "epsilon": float(min(rises)),
        "covariance_bound": float(max(spreads)),
        "error_bound": error,
    }
