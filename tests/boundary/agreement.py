"""A boundary beside the rule that it was solved from."""

import numpy as np
import sympy as sp

from symtrunc.boundary.chart import replaced_means

SIZES = (2, 7, 30, 400)
COSTS = (0.05, 1e-4)


class Line:
    """The statistics of a sample, of which only the boundary's own is moved."""

    def __init__(self, boundary, rule, data):
        chart, statistics = boundary.chart, boundary.derivation.statistics
        constants, means = dict(boundary.derivation.problem.constants), (*statistics.s, *statistics.m)
        spreads = {each.symbol: each.definition for each in statistics.spreads}
        _, s, m = rule.statistics(data)
        sample = dict(zip(means, map(sp.Float, (*s, *m)), strict=True)) | constants
        place = {key: value.xreplace(spreads).xreplace(sample) for key, value in chart.definitions.items()}
        self.is_defined = all(value.is_real for value in place.values())
        self.start = place.pop(boundary.statistic)
        self.given = {each.name: place[each] for each in boundary.given}
        raw = sp.Tuple(*means).xreplace(replaced_means(chart.derivation)).xreplace(chart.inverse)
        self._means = sp.lambdify(boundary.statistic, list(raw.xreplace(place | constants)))
        self._rule, self._count = rule, len(s)

    def log_lr(self, n, values):
        with np.errstate(all="ignore"):
            means = np.broadcast_arrays(values, *self._means(values))[1:]
        return np.array(self._rule.log_lr(n, means[: self._count], means[self._count :]))


def compared(boundary, rule, samples, sizes=SIZES, costs=COSTS):
    """Assert that both reject alike just beside each edge and far from it. Count the points on each side."""
    counts = np.zeros(2, int)
    for line in (Line(boundary, rule, data) for data in samples):
        if not line.is_defined:
            continue
        given = {name: float(value) for name, value in line.given.items()}
        for n, c in ((n, c) for n in sizes for c in costs):
            edges = np.array(boundary(n, c, **given))
            marks = np.append(edges[np.isfinite(edges)], float(line.start))
            if boundary.statistic in boundary.chart.whole:
                values = np.add.outer(marks, [-9, -1, 0, 1, 9]).ravel()
            else:
                steps = np.outer([1e-6, 0.031, 0.47, 3.1], [-1, 1]).ravel()
                values = (marks[:, None] + np.outer(np.clip(abs(marks), 0.01, 1e3), steps)).ravel()
            if not given:  # a jump is then at a constant, and can be met exactly
                values = np.append(values, marks.round(6))
            log_lr = line.log_lr(n, values)
            inside = [
                boundary.solution.gauge.holds(boundary.values(given) | {boundary.statistic: x})
                for x in values
            ]
            kept = inside & (abs(log_lr + np.log(c)) > 1e-9).all(axis=0)  # neither NaN nor a tie
            if not kept.any():
                continue
            expected = log_lr[:, kept] >= -np.log(c)
            found = np.array(boundary.rejected(n, values, c, **given))[:, kept]
            where = f"n = {n}, c = {c}, {given}: edges {edges}"
            assert (found == expected).all(), (
                f"{where}, wrong at {values[kept][(found != expected).any(axis=0)]}"
            )
            counts += (~expected).sum(), expected.sum()
    return counts
