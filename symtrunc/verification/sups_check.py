"""The sups and log_lr of one sample against the search."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from symtrunc.verification.arithmetic import Number, Unverifiable
from symtrunc.verification.ascent import Summit
from symtrunc.verification.claims import LOG_LRS, SUPS, Claims
from symtrunc.verification.ledger import Ledger, distance
from symtrunc.verification.reference import Search, Sets, gaps
from symtrunc.verification.samples import Sample

FLOAT64 = "float64 log_lr"
# How near a search must come to a sup that is only a limit.
LIMIT_TOLERANCE = 1e-8
# A claim of no bound stands if the search rises this much further, per observation, than float64 could.
_ENDLESS_RISE = 5.0


class SupsCheck:
    """A claim that the search beats is wrong. One that it falls short of gets a wider search first."""

    def __init__(self, claims: Claims, sets: Sets, ledger: Ledger) -> None:
        self._claims, self._sets, self._ledger = claims, sets, ledger
        self._dps = claims.declaration.dps
        self._exact = 10.0 ** (5 - self._dps)
        self._rough = 1e-10 if claims.is_closed else 1e-8

    def run(self, sample: Sample, precisely: bool) -> list[Summit]:
        """Check a sample, to all digits or in float64, and return the summits that the search reached."""
        claims, ledger = self._claims, self._ledger
        search = Search(self._sets, sample.data, claims.likelihood(sample.s), [sample.origin])
        evaluated = claims.computed(claims.rule.evaluate, 2, sample.listed)
        claimed = self._claimed(sample, precisely, evaluated)
        enough = _ENDLESS_RISE if claimed["sup"] == math.inf else math.inf
        summits = [search.sup(index, self._dps if precisely else None, enough) for index in range(3)]
        if not precisely and not self._agrees_roughly(sample, claimed, summits):
            if any(map(ledger.has_failed, (*SUPS, *LOG_LRS, FLOAT64))):
                return []
            return self.run(sample, True)
        tolerances = []
        for index, name in enumerate(SUPS):
            if precisely and not self._is_confirmed(claimed[name], summits[index]):
                if ledger.has_failed(name):
                    return []
                again = search.try_harder(index, self._hints(sample, index), self._dps)
                summits[index] = max(summits[index], again, key=lambda summit: summit.value)
            tolerances.append(self._tolerance(claimed[name], summits[index], precisely))
        for name, summit in zip(SUPS, summits, strict=True):
            if (
                not summit.is_settled
                and 0 < claimed[name] - summit.value < 1e-3
                and not self._is_confirmed(claimed[name], summit)
                and precisely
            ):
                raise Unverifiable("the search did not settle")
        where = self._where(sample)
        for name, summit, tolerance in zip(SUPS, summits, tolerances, strict=True):
            ledger.compare(name, claimed[name], summit.value, tolerance, where)
            ledger.counts["limits"] += precisely and distance(claimed[name], summit.value) > self._exact
        expected = gaps([summit.value for summit in summits], sample.n)
        sizes = [
            t * float(1 + abs(s.value)) if abs(s.value) < math.inf else 0
            for t, s in zip(tolerances, summits, strict=True)
        ]
        for index, name in enumerate(LOG_LRS):
            slack = sample.n * (sizes[0] + sizes[index + 1]) if precisely else self._rough
            ledger.compare(name, claimed[name], expected[index], max(slack, self._exact), where)
            ledger.compare(FLOAT64, evaluated[index], expected[index], max(slack, self._rough), where)
        self._check_from_statistics(sample, expected, max(sample.n * sum(sizes) * precisely, 1e-8))
        ledger.counts["precise" if precisely else "rough"] += 1
        return summits

    def run_extreme(self, sample: Sample) -> None:
        """Check the float64 function against the result at all digits, which other samples have verified."""
        claims = self._claims
        evaluated = claims.computed(claims.rule.evaluate, 2, sample.listed)
        claimed = self._claimed(sample, True, evaluated)
        for value, name in zip(evaluated, LOG_LRS, strict=True):
            self._ledger.compare(FLOAT64, value, claimed[name], self._rough, self._where(sample))
        self._ledger.counts["extreme"] += 1

    def _where(self, sample: Sample) -> str:
        return f"data {sample.listed}{self._claims.label}"

    def _claimed(self, sample: Sample, precisely: bool, evaluated: Sequence[Number]) -> dict[str, Number]:
        """Each formula's value, or the rule's where the formula holds a root."""
        claims = self._claims
        at = [claims.declaration.precise.number(sample.n), *sample.s, *sample.m]
        values = {name: formula(at) for name, formula in claims.formulas.items()} if precisely else {}
        rule = claims.precise_rule if precisely else claims.rule
        s, m = (sample.s, sample.m) if precisely else ([*map(float, sample.s)], [*map(float, sample.m)])
        for names, function in (
            (SUPS, rule.sups),
            (LOG_LRS, rule.log_lr if precisely else lambda *_: evaluated),
        ):
            if any(values.get(name) is None for name in names):
                for name, value in zip(
                    names, claims.computed(function, len(names), sample.n, s, m), strict=True
                ):
                    values[name] = value if values.get(name) is None else values[name]
        return values

    def _agrees_roughly(self, sample: Sample, claimed: dict[str, Number], summits: Sequence[Summit]) -> bool:
        sups = [summit.value for summit in summits]
        expected = zip((*SUPS, *LOG_LRS), (*sups, *gaps(sups, sample.n)), strict=True)
        return all(distance(claimed[name], value) <= self._rough for name, value in expected)

    def _tolerance(self, claimed: Number, summit: Summit, precisely: bool) -> float:
        if not precisely:
            return self._rough
        # The search gives a lower bound, so only a claim above it can be excused by a limit.
        is_limit = claimed > summit.value and (not summit.is_settled or summit.noise > self._exact / 1e6)
        return max(self._exact, LIMIT_TOLERANCE * bool(is_limit))

    def _is_confirmed(self, claimed: Number, summit: Summit) -> bool:
        return distance(claimed, summit.value) <= self._tolerance(claimed, summit, True)

    def _hints(self, sample: Sample, index: int) -> list[list[Number]]:
        point = self._claims.maximisers(sample.n, sample.s, sample.m, precisely=True)[index]
        return [point] if all(abs(value) < math.inf for value in point) else []

    def _check_from_statistics(self, sample: Sample, expected: Sequence[Number], tolerance: float) -> None:
        """Check `log_lr(n, s, m)` too, on data so well spread that float64 statistics still describe them."""
        columns = [np.unique(column) for column in sample.data.T]
        if all(
            len(c) > 2
            and np.diff(c).max() > 0.05 * abs(c).max()
            and np.sort(np.diff(c))[-2] > 0.01 * abs(c).max()
            for c in columns
        ):
            claims = self._claims
            s, m = [*map(float, sample.s)], [*map(float, sample.m)]
            for value, truth in zip(
                claims.computed(claims.rule.log_lr, 2, sample.n, s, m), expected, strict=True
            ):
                self._ledger.compare(
                    FLOAT64, value, truth, tolerance, f"the statistics of {self._where(sample)}"
                )
