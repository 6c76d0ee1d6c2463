"""Check a shape against its problem's declaration."""

from collections import defaultdict
from numbers import Integral
from typing import NamedTuple

import numpy as np
import sympy as sp

from symtrunc.errors import ArgumentError, SymtruncError
from symtrunc.verification.claims import LOG_LRS, SUPS, Claims, Shape
from symtrunc.verification.formula import Case
from symtrunc.verification.ledger import Ledger
from symtrunc.verification.normaliser_check import SCREENED, NormaliserCheck
from symtrunc.verification.points import Points
from symtrunc.verification.reference import Sets
from symtrunc.verification.report import Coverage, Report
from symtrunc.verification.samples import Sampler
from symtrunc.verification.sups_check import FLOAT64, ON_SAMPLES, SupsCheck

LEAST_DPS, MOST_DPS = 15, 100
_CHECKS = ("b", SCREENED, "domain", *SUPS, *LOG_LRS, "float64 b", FLOAT64)


class _Effort(NamedTuple):
    """Counts of parameter points, draws, and samples: searched, at all digits, extreme and by `subs`."""

    points: int
    pool: int
    searched: int
    precise: int
    extreme: int
    by_subs: int = 0


# For the given constants, and for the other set.
_EFFORTS = {
    "explicit": (_Effort(24, 112, 30, 1000, 32, 4), _Effort(8, 40, 12, 1000, 0)),
    "roots": (_Effort(24, 56, 18, 2, 4), _Effort(8, 16, 6, 0, 0)),
    "totals": (_Effort(16, 40, 18, 1, 2), _Effort(8, 8, 4, 0, 0)),
    "search": (_Effort(16, 8, 12, 0, 0), _Effort(8, 4, 4, 0, 0)),
}


def verify(shape: Shape, dps: int = 50) -> Report:
    """Check b, its domain, the sups, log_lr and the float64 functions against the declaration.

    The reference is quadrature of the declared density and a search over the declared sets, at `dps` digits.
    The work is bounded by counts and seeded, so the report is the same on every run.
    """
    if not isinstance(dps, Integral) or not LEAST_DPS <= dps <= MOST_DPS:
        raise ArgumentError(f"dps must be a whole number from {LEAST_DPS} to {MOST_DPS}, not {dps!r}.")
    shape.problem.require_values()
    run = _Run(shape, int(dps))
    with np.errstate(all="ignore"), run.ledger.attempting(*_CHECKS):
        claims = Claims(shape, shape.problem, run.dps)
        given, other = _EFFORTS[claims.work]
        run.check(claims, given)
        if changed := run.with_other_constants():
            run.check(changed, other)
        return run.report(claims, changed)
    return Report(shape.problem.title, run.dps, run.ledger.checks())


class _Run:
    def __init__(self, shape: Shape, dps: int) -> None:
        self._shape, self.dps = shape, dps
        self.ledger = Ledger(_CHECKS)
        self._random = np.random.default_rng(1968)
        self._reached: dict[str, set[Case]] = defaultdict(set)
        self._b_errors: list[float] = []

    def check(self, claims: Claims, effort: _Effort) -> None:
        ledger, sets = self.ledger, Sets(claims.declaration, claims.domain)
        points = Points(sets, self._random)
        normaliser = NormaliserCheck(claims, ledger, self._random)
        normaliser.run(points, effort.points)
        if any(map(ledger.has_failed, ("b", "domain"))):
            for name in ON_SAMPLES:
                ledger.skip(name, "the search relies on b and its domain")
            return
        sampler, sups = Sampler(claims, points, self._random), SupsCheck(claims, sets, ledger)
        samples = sampler.choose(effort.pool, effort.searched)
        for index, sample in enumerate(samples):
            with ledger.attempting(*ON_SAMPLES):
                summits = sups.run(sample, precisely=index < effort.precise)
                for name, case in sample.cases if summits else ():
                    self._reached[name].add(case)
                for summit in summits:
                    if abs(summit.value) < np.inf:
                        normaliser.at_maximiser(summit.point, sample.data)
        at_edges = {sample.kind: sample for sample in samples if sample.is_at_an_edge and sample.n > 1}
        for sample in sorted(at_edges.values(), key=lambda sample: 0 not in sample.s)[: effort.by_subs]:
            sups.run_by_subs(sample)
        for sample in sampler.extremes([sample for sample in samples if sample.n > 2][: effort.extreme]):
            with ledger.attempting(FLOAT64):
                sups.run_extreme(sample)
        self._reached["b"] |= normaliser.reached
        self._b_errors += normaliser.precise_errors

    def with_other_constants(self) -> Claims | None:
        """The claims at other constants, so that no agreement is an accident of a 0 or a 1."""
        problem = self._shape.problem
        for attempt in range(60 if problem.constants else 0):
            moved = {}
            for symbol, value in problem.constants.items():
                step = sp.Rational(
                    int(self._random.choice([-5, -3, -1, 1, 3, 5, 7])), 16 * (1 + attempt // 10)
                )
                shift = step * min(abs(value) or 1, 16)
                # Late attempts keep whole numbers whole, then leave some constants as they are.
                shift = sp.ceiling(shift) if value.is_integer and attempt >= 20 and attempt % 2 else shift
                moved[symbol] = value + shift * int(attempt < 40 or self._random.random() < 0.5)
            try:
                if moved != problem.constants and self._shape.provisos.xreplace(moved) == sp.true:
                    return Claims(self._shape, problem.with_constants(moved), self.dps)
            except SymtruncError:
                continue
        return None

    def report(self, claims: Claims, changed: Claims | None) -> Report:
        coverage = []
        for name, formula in {"b": claims.b, **claims.formulas}.items():
            if (cases := formula.all_cases()) and self.ledger.has_compared(name):
                missed = tuple(when for case, when in cases.items() if case not in self._reached[name])
                coverage.append(Coverage(name, len(cases) - len(missed), missed))
        counts, notes = self.ledger.counts, []
        if self._b_errors:
            notes.append(
                f"b is confirmed to {np.median(self._b_errors):.0e} by the finest quadrature "
                f"(the median of {len(self._b_errors)} points), and by quick quadrature elsewhere."
            )
        notes.append(
            f"Samples: {counts['precise']} searched at {claims.digits} digits, "
            f"{counts['rough']} searched in float64, {counts['extreme']} at extreme scales."
        )
        if counts["limits"]:
            notes.append(f"{counts['limits']} sup(s) were reached to fewer digits, as a limit is.")
        if changed:
            notes.append(f"Also checked{changed.label}.")
        elif self._shape.problem.constants:
            notes.append("No other constants were found that the shape accepts.")
        checks = self.ledger.checks()
        return Report(self._shape.problem.title, self.dps, checks, tuple(coverage), tuple(notes))
