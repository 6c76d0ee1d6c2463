"""The boundary against the reference, which knows nothing of the derivation.

The reference gives a sample's log_lr. At the cost that has this for its threshold the sample is on the
boundary, so it must be past an edge at a cost just above, and short of it at one just below.
"""

import math
from collections.abc import Iterator
from itertools import chain, cycle, product, zip_longest

import numpy as np
import sympy as sp

from symtrunc.boundary.probes import Array
from symtrunc.boundary.track import track
from symtrunc.errors import ArgumentError, ConvergenceError, DataError
from symtrunc.verification.arithmetic import Unverifiable
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.ledger import Ledger
from symtrunc.verification.points import Points
from symtrunc.verification.reference import Sets, reference_log_lr
from symtrunc.verification.report import Report
lazy from symtrunc.boundary.front import Boundary

_NAMES = ("boundary of H0", "boundary of H1")
_MARGIN = 1e-6  # of the threshold, on either side of the edge
_SIZES = (6, 11, 20)
_POINTS = 3  # parameters in each hypothesis
_LEAST, _GREATEST = 1e-3, 500  # thresholds that stand in for a log_lr of 0 and of inf


def verify(boundary: Boundary, dps: int) -> Report:
    if not isinstance(dps, int) or dps < 10:
        raise ArgumentError(f"dps must be a whole number of at least 10, not {dps!r}.")
    problem, ledger = boundary.derivation.problem, Ledger(_NAMES)
    problem.require_values()
    with np.errstate(all="ignore"), ledger.attempting(*_NAMES):
        for data in _samples(boundary, dps):
            with ledger.attempting(*_NAMES):
                _check(boundary, data, dps, ledger)
    note = f"Each sample was put just inside and just outside an edge, by {_MARGIN:g} of the threshold."
    return Report(problem.title or "Boundary", dps, ledger.checks(), notes=(note,))


def _samples(boundary: Boundary, dps: int) -> Iterator[Array]:
    problem, domain = boundary.derivation.problem, boundary.derivation.normaliser.domain
    declaration, random = Declaration(problem, dps), np.random.default_rng(0)
    points = Points(Sets(declaration, domain), random)
    prior = sp.And(problem.family.parameter_space, domain, problem.prior_support)
    groups = [points.within(sp.And(prior, each), _POINTS) for each in (problem.H0, problem.H1, sp.true)]
    for point, size in zip(filter(None, chain(*zip_longest(*groups))), cycle(_SIZES)):
        data = declaration.distribution.draw(point, size, random)
        if np.isfinite(data).all():
            yield data


def _check(boundary: Boundary, data: Array, dps: int, ledger: Ledger) -> None:
    n, chart = len(data), boundary.chart
    at = {symbol: each.item() for symbol, each in track(chart, data, [n]).items()}
    if not boundary.solution.gauge.holds(at):
        return  # the boundary claims nothing outside its domain
    try:
        log_lr = [float(each) for each in reference_log_lr(boundary.derivation.problem, data, dps)]
    except (ConvergenceError, DataError) as error:
        raise Unverifiable(str(error)) from None
    value = at.pop(chart.statistic)
    given = {symbol.name: each for symbol, each in at.items()}
    rounding = 0 if chart.statistic in chart.whole else 4 * np.spacing(value)
    nearby = value + rounding * np.array([-1, 0, 1])
    for (hypothesis, reference), factor in product(enumerate(log_lr), (1 - _MARGIN, 1 + _MARGIN)):
        threshold = min(max(reference * factor, _LEAST), _GREATEST)
        c, expected, claimed = math.exp(-threshold), reference >= threshold, math.nan
        if not np.isnan(boundary(n, c, **given)).any():
            found = boundary.rejected(n, nearby, c, **given)[hypothesis]
            claimed = expected if expected in found else not expected
        ledger.compare(_NAMES[hypothesis], claimed, expected, 0, f"c = {c:.9g} and the data {data.tolist()}")
