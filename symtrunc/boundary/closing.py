"""Where the continuation region closes: at the least, over the statistic, of the larger gap."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from symtrunc.boundary.chart import INEQUALITIES, Chart
from symtrunc.boundary.closed import smooth
from symtrunc.boundary.inversion import solutions
from symtrunc.boundary.phrasing import upright
from symtrunc.boundary.probes import Array, Gauge, Probes, bisect, zoom
from symtrunc.boundary.solve import Solution
from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.cases import shortened
from symtrunc.derivation.solving import zero_of
from symtrunc.derivation.writing import stated, written
from symtrunc.symbolic.factoring import size
from symtrunc.symbolic.facts import slack_of

_ROUNDS = 70
_MOST_CASES = 3
_LONGEST = 24  # symbols and functions; a longer formula tells less than its value


def closing_n(solution: Solution, threshold: Expr) -> Expr | None:
    """Return the n past which the test has stopped whatever the statistic, if a formula passes the probes."""
    chart = solution.gauge.chart
    if any(not gap.is_short or len(gap.cases) > _MOST_CASES for gap in chart.gaps):
        return None
    values = [[smooth(value) for value, _ in gap.cases if value != 0] for gap in chart.gaps]
    probes, u, facts = solution.probes(), chart.statistic, chart.facts
    for point, value in _meetings(chart, values):
        level = tidy(value.xreplace({u: point}), facts)
        closed = sp.Or(*(chart.at(gap.ruled_out, point) for gap in chart.gaps))
        closed = stated(shortened(closed, facts), frozenset(chart.derivation.problem.symbolic_constants))
        if not is_undefined(level) and _is_least(sp.Piecewise((sp.oo, closed), (level, True)), point, probes):
            forms = written(level, facts, facts, gap=True), value.xreplace({u: upright(point, facts)})
            level = min((upright(form, facts) for form in forms), key=size)
            n = sp.oo if level == 0 else upright(threshold / level, facts)
            return sp.Piecewise((0, closed), (n, True)) if size(level) <= _LONGEST else None
    return None


def _meetings(chart: Chart, values: Sequence[Sequence[Expr]]) -> Iterator[tuple[Expr, Expr]]:
    """Yield (point, gap) where the gaps may be equal, and where one jumps."""
    u, facts = chart.statistic, chart.facts
    for first, second in product(*values):
        difference = tidy(first - second, facts)
        for point in solutions(difference, sp.S.Zero, u, facts):
            if not is_undefined(point) and not point.has(sp.LambertW):
                yield tidy(point, facts), first
    for gap, others in zip(chart.gaps, values[::-1], strict=True):
        jumps = (each for each in sp.Or.make_args(gap.ruled_out) if isinstance(each, INEQUALITIES))
        for zero in filter(None, (zero_of(slack_of(jump), u, facts) for jump in jumps)):
            yield from ((zero.value, value) for value in others)
    for value, condition in chart.gaps[0].cases:  # hypotheses that touch
        is_edge = value == 0 and isinstance(condition, INEQUALITIES)
        if is_edge and (touch := zero_of(slack_of(condition), u, facts)):
            yield touch.value, value


def _is_least(level: Expr, point: Expr, probes: Probes) -> bool:
    """Say whether the larger gap is never below the level, and comes down to it at the point."""
    claimed, at = probes.at(level, point)
    u, near = probes.gauge.chart.statistic, []
    for side in (-1, 0, 1):
        near.append(probes.gauge.gaps({**probes.columns, u: at + side * probes.rounding}).max(axis=0))
    slack = 1e-6 * claimed + 1e3 * probes.rounding
    with np.errstate(invalid="ignore"):
        reached = np.fmin.reduce(near) <= claimed + slack
        return bool(len(at) and reached.all() and not (probes.gaps.max(axis=0) + slack < claimed).any())


def slowest(
    gauge: Gauge, place: Mapping[Symbol, float], thresholds: Sequence[float], rounds: int = _ROUNDS
) -> float:
    """Return the greatest stopping n over the statistic, by a search; NaN if no sample has this place."""

    def paces(points: Array) -> Array:
        return gauge.gaps({**place, gauge.chart.statistic: points}) / np.array(thresholds)[:, None]

    # The test is slowest where the decision changes, however narrow that dip is, or else in another dip.
    points, _ = bisect(paces, lambda both: both[:1] > both[1:], gauge.line(place, 60), rounds)
    return _inverse_of_least(zoom(lambda at: paces(at).max(axis=0), np.unique(points), rounds)[1])


def slowest_over(
    gauge: Gauge, symbol: Symbol, place: Mapping[Symbol, float], thresholds: Sequence[float]
) -> float:
    """Return the greatest stopping n over the statistic and one of the given statistics."""

    longest = cache(lambda value: slowest(gauge, {**place, symbol: value}, thresholds, 40))

    def pace(values: Array) -> Array:
        values = np.floor(values) if symbol in gauge.chart.whole else values
        with np.errstate(divide="ignore"):
            return 1 / np.array([longest(each) for each in values])

    start = np.unique([each[symbol] for each in gauge.places(12)])
    sooner, later = (_inverse_of_least(zoom(pace, start, rounds)[1]) for rounds in (24, 32))
    return np.inf if later > 1.01 * sooner else later  # what still grows so late has no bound


def _inverse_of_least(paces: Array) -> float:
    least = float(np.fmin.reduce(paces, initial=np.nan))
    return np.inf if least < 1e-12 else 1 / least  # the search comes only this near to a pace of 0
