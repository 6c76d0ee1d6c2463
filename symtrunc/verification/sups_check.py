"""The sups and log_lr of one sample against the search."""

import math
from collections.abc import Sequence

import numpy as np
import sympy as sp

from symtrunc.verification.arithmetic import Number, Unverifiable
from symtrunc.verification.ascent import Summit
from symtrunc.verification.claims import LOG_LRS, SUPS, Claims
from symtrunc.verification.ledger import Ledger, distance
from symtrunc.verification.reference import Search, Sets, gaps
from symtrunc.verification.samples import Sample

FLOAT64 = "float64 log_lr"
ON_SAMPLES = (*SUPS, *LOG_LRS, FLOAT64)
# How near a search must come to a sup that is only a limit.
_LIMIT_TOLERANCE = 1e-8
# A claim of no bound stands if the search rises this much further, per observation, than float64 could.
_ENDLESS_RISE = 5.0
# Rounded statistics leave an unbounded likelihood a finite sup, which is at least this.
_ROUNDED_INFINITY = 12
# What stands for infinity in a claimed maximiser, when a climb starts there.
_FAR = 1e4
_FEW_DIGITS = 16


class SupsCheck:
    """A claim that the search beats is wrong. One that it falls short of gets a wider search first."""

    def __init__(self, claims: Claims, sets: Sets, ledger: Ledger) -> None:
        self._claims, self._sets, self._ledger = claims, sets, ledger
        self._exact = 10.0 ** (5 - claims.digits)
        self._rough = 1e-10 if claims.work == "explicit" else 1e-8

    def run(self, sample: Sample, precisely: bool) -> list[Summit]:
        """Check a sample, to all digits or in float64, and return the summits that the search reached.

        Only mpmath finds faults, so a disagreement in float64 goes there: first the search, then the roots.
        """
        claims = self._claims
        search = Search(self._sets, sample.data, claims.likelihood(sample.s), [sample.origin])
        evaluated = claims.computed(claims.rule.evaluate, 2, sample.listed)
        claimed = self._published(sample, precisely)
        if not precisely:
            summits = [search.sup(index, None, _enough(claimed, name)) for index, name in enumerate(SUPS)]
            if self._agree(sample, meant := _unrounded(claimed, summits), evaluated, summits):
                return self._record(sample, meant, evaluated, summits, self._rough)
            if any(map(self._ledger.has_failed, ON_SAMPLES)):
                return []
        allowed = self._exact if precisely else self._rough
        summits = self._summits(search, sample, claimed, allowed)
        if not precisely and not self._agree(sample, _unrounded(claimed, summits), (), summits):
            claimed = self._published(sample, True)
            summits = self._summits(search, sample, claimed, allowed)
        claimed = _unrounded(claimed, summits)
        for name, summit in zip(SUPS, summits, strict=True):
            if not summit.is_settled and self._falls_short(summit, claimed[name], allowed):
                raise Unverifiable("the search stopped short of the claim while it was still rising")
        return self._record(sample, claimed, evaluated, summits, allowed)

    def run_by_subs(self, sample: Sample) -> None:
        """Check that SymPy's own evaluation of the explicit formulas survives an edge such as 0·log 0."""
        claims, expected = self._claims, self._published(sample, True)
        if abs(expected["sup"]) < math.inf:
            at = [sp.Integer(sample.n), *claims.declaration.exact_statistics(sample.data)]
            for name, formula in claims.formulas.items():
                value, evidence = formula.substituted(at), "That is by SymPy's subs and N."
                self._ledger.compare(name, value, expected[name], self._exact, self._where(sample), evidence)

    def run_extreme(self, sample: Sample) -> None:
        """Check the float64 function against the result in mpmath, which other samples have verified."""
        claims = self._claims
        evaluated = claims.computed(claims.rule.evaluate, 2, sample.listed)
        if claims.work == "explicit":
            expected = [*map(self._published(sample, True).get, LOG_LRS)]
        elif not (expected := self._searched_extreme(sample, evaluated)):
            expected = claims.computed(claims.rule_at(_FEW_DIGITS).evaluate, 2, sample.listed)
        for value, truth in zip(evaluated, expected, strict=True):
            self._ledger.compare(FLOAT64, value, truth, self._rough, self._where(sample))
        self._ledger.counts["extreme"] += 1

    def _searched_extreme(self, sample: Sample, evaluated: Sequence[Number]) -> list[Number]:
        """log_lr by the search, where that is cheaper than the rule's quadrature in mpmath and it agrees."""
        claims = self._claims
        if claims.work != "totals":
            return []
        search = Search(self._sets, sample.data, claims.likelihood(sample.s), self._hints(sample))
        summits = [search.sup(index, _FEW_DIGITS) for index in range(3)]
        expected = gaps([summit.value for summit in summits], sample.n)
        if max(map(distance, evaluated, expected, strict=True)) <= self._rough:
            return expected
        if not all(summit.is_settled for summit in summits):
            raise Unverifiable("the search did not settle on data at an extreme scale")
        return []

    def _where(self, sample: Sample) -> str:
        return f"data {sample.listed}{self._claims.label}"

    def _published(self, sample: Sample, precisely: bool) -> dict[str, Number]:
        claims = self._claims
        return claims.published(sample.n, sample.s, sample.m, claims.digits if precisely else None)

    def _summits(
        self, search: Search, sample: Sample, claimed: dict[str, Number], allowed: float
    ) -> list[Summit]:
        """The three sups in mpmath. A claim that is not reached sends the search to its maximiser too."""
        digits, summits = self._claims.digits if allowed < self._rough else _FEW_DIGITS, []
        for index, name in enumerate(SUPS):
            summit = search.sup(index, digits, _enough(claimed, name))
            if self._falls_short(summit, claimed[name], allowed) and not self._ledger.has_failed(name):
                again = search.try_harder(index, self._hints(sample), digits, _enough(claimed, name))
                summit = max(summit, again, key=lambda each: each.value)
            summits.append(summit)
        return [max(summits, key=lambda each: each.value), *summits[1:]]

    def _hints(self, sample: Sample) -> list[list[Number]]:
        points = np.array(self._claims.maximisers(sample.n, sample.s, sample.m), dtype=float)
        points = points[~np.isnan(points).any(axis=1)]
        far = _FAR * (1 + abs(sample.data).max())
        return [*map(list, np.unique(np.nan_to_num(points, posinf=far, neginf=-far), axis=0))]

    def _agree(
        self,
        sample: Sample,
        claimed: dict[str, Number],
        evaluated: Sequence[Number],
        summits: Sequence[Summit],
    ) -> bool:
        sups = [summit.value for summit in summits]
        expected = gaps(sups, sample.n)
        pairs = zip((*claimed.values(), *evaluated), (*sups, *expected, *expected), strict=False)
        return all(distance(*pair) <= self._rough for pair in pairs)

    def _doubt(self, claimed: Number, summit: Summit, allowed: float) -> float:
        """The search gives a lower bound, so only a claim above it can be excused by a limit."""
        is_remote = any(value != 0 and not 1e-12 < abs(value) < 1e12 for value in summit.point)
        is_limit = is_remote or not summit.is_settled or summit.noise > allowed / 1e3
        return _LIMIT_TOLERANCE if is_limit and summit.value < claimed < math.inf else 0.0

    def _falls_short(self, summit: Summit, claimed: Number, allowed: float) -> bool:
        tolerance = max(allowed, self._doubt(claimed, summit, allowed))
        return bool(claimed > summit.value) and distance(claimed, summit.value) > tolerance

    def _record(
        self,
        sample: Sample,
        claimed: dict[str, Number],
        evaluated: Sequence[Number],
        summits: list[Summit],
        allowed: float,
    ) -> list[Summit]:
        ledger, where, margins = self._ledger, self._where(sample), []
        for name, summit in zip(SUPS, summits, strict=True):
            tolerance = max(allowed, self._doubt(claimed[name], summit, allowed))
            ledger.compare(name, claimed[name], summit.value, tolerance, where, self._evidence(summit))
            error = distance(claimed[name], summit.value)
            ledger.counts["limits"] += allowed < error <= tolerance
            # A log_lr inherits what a sup was excused, and no more.
            excused = error if error <= tolerance and (allowed < self._rough or allowed < error) else 0.0
            margins.append(excused and 2 * sample.n * excused * float(1 + abs(summit.value)))
        expected = gaps([summit.value for summit in summits], sample.n)
        for index, name in enumerate(LOG_LRS):
            margin = margins[0] + margins[index + 1]
            ledger.compare(name, claimed[name], expected[index], allowed + margin, where)
            ledger.compare(FLOAT64, evaluated[index], expected[index], self._rough + margin, where)
        self._check_from_statistics(sample, expected, 1e-8 + sum(margins))
        ledger.counts["precise" if allowed < self._rough else "rough"] += 1
        return summits

    def _evidence(self, summit: Summit) -> str:
        if summit.value == -math.inf:
            return "The search found no parameter under which these data are possible."
        point = self._claims.declaration.describe(summit.point)
        if summit.value == math.inf:
            return f"The search rose without bound, through {point}."
        return f"The best that the search found is at {point}."

    def _check_from_statistics(self, sample: Sample, expected: Sequence[Number], tolerance: float) -> None:
        """Check `log_lr(n, s, m)` too, on data so well spread that float64 statistics still describe them."""
        if sample.is_well_spread:
            claims, where = self._claims, f"the statistics of {self._where(sample)}"
            s, m = [*map(float, sample.s)], [*map(float, sample.m)]
            for value, truth in zip(
                claims.computed(claims.rule.log_lr, 2, sample.n, s, m), expected, strict=True
            ):
                self._ledger.compare(FLOAT64, value, truth, tolerance, where)


def _enough(claimed: dict[str, Number], name: str) -> float:
    return _ENDLESS_RISE if _may_be_unbounded(claimed, name) else math.inf


def _unrounded(claimed: dict[str, Number], summits: Sequence[Summit]) -> dict[str, Number]:
    """The claims, with inf for a sup that is finite only because the statistics were rounded."""
    endless = (name for name, summit in zip(SUPS, summits, strict=True) if summit.value == math.inf)
    return claimed | {name: math.inf for name in endless if _may_be_unbounded(claimed, name)}


def _may_be_unbounded(claimed: dict[str, Number], name: str) -> bool:
    return math.inf in (claimed["sup"], claimed[name]) and bool(claimed[name] > _ROUNDED_INFINITY)
