"""Statistics at every scale and beside every edge, and the error of float64 there against mpmath.

python -m tests.sequential.sweep [NAME ...]     # the wide sweep; the tests take some of the names
"""

import contextlib
import itertools
import math
import signal
import sys

import numpy as np
import sympy as sp

import symtrunc as st
from symtrunc.targets.runtime import load
from tests.reference import ANSWERS, SOLVABLE, shape_of
from tests.sequential.paths import forced

EPSILON = sys.float_info.epsilon
SCALES = (1e-100, 1e-30, 1e-9, 1e-3, 1e3, 1e9, 1e30, 1e100)
SECONDS_FOR_A_POINT = 12  # some quadratures take far longer in mpmath at extreme scales


class Sweep:
    """A point is (*s, *m). The search for points starts from the samples."""

    def __init__(self, shape, samples):
        self.rule, self.exact, self.samples = shape.lambdify(), shape.lambdify(dps=25), samples
        derivation = self.rule.derivation
        statistics = derivation.statistics
        spreads = {spread.symbol: spread.definition for spread in statistics.spreads}
        numbered = [sp.Piecewise(*enumerate(when for _, when in gap)) for gap in derivation.gaps]
        self.means = len(statistics.s)
        # What a gap can resolve: wide arithmetic has twice the digits, but a solver's sup is one double.
        self.floor = EPSILON**2 if derivation.method == "closed-form" else EPSILON
        cases = [number.xreplace(spreads) for number in numbered]
        self.cases = load(self.rule.kernel.function("cases", [*statistics.s, *statistics.m], cases))

    def log_lr(self, rule, n, point):
        return rule.log_lr(n, list(point[: self.means]), list(point[self.means :]))

    def statistics(self, samples):
        for sample in samples:
            try:
                _, s, m = self.rule.statistics(sample)
            except st.SymtruncError:  # scaled out of the sample space
                continue
            if all(isinstance(value, float) for value in (*s, *m)):
                yield np.array([*s, *m])

    def scaled(self, count):
        return self.statistics(sample * scale for sample in self.samples[:count] for scale in SCALES)

    def points(self, thorough):
        distances = (1e-15, 1e-12, 1e-8, 1e-5, 1e-3, 0.03) if thorough else (1e-12, 1e-5)
        edges = list(self.beside_edges(12 if thorough else 3, distances))
        return [*self.scaled(3 if thorough else 1), *edges]

    def beside_edges(self, count, distances):
        """Yield points on both sides of each change of case, along lines through pairs of samples."""
        found = {}
        for a, b in itertools.combinations(self.statistics(self.samples), 2):
            for start, end in ((a, b), (a, 5 * a - 4 * b), (b, 5 * b - 4 * a)):
                if (first := self.kind(start)) != self.kind(end) and len(found) < count:
                    near, far = start, end
                    for _ in range(70):
                        middle = (near + far) / 2
                        near, far = (middle, far) if self.kind(middle) == first else (near, middle)
                    found.setdefault((first, self.kind(far)), (near, end - start))
        for edge, direction in found.values():
            yield from (edge + side * distance * direction for distance in distances for side in (-1, 1))

    def kind(self, point):
        pair = self.log_lr(self.rule, 1.0, point.tolist())
        return (
            "outside" if all(map(math.isnan, pair)) else repr((self.cases(*point), np.isinf(pair).tolist()))
        )

    def errors(self, points, n=1e12):
        """Return the error at each point, in units of what rounding the point and the result causes."""
        points = np.array(list(points))
        with forced(compiled=True):
            compiled = np.array(self.log_lr(self.rule, n, points.T)).T
        return [self.error(n, point, pair) for point, pair in zip(points, compiled, strict=True)]

    def error(self, n, point, compiled):
        def exact(at):
            return np.array(self.log_lr(self.exact, n, at.tolist()), float)

        wanted, moves = exact(point), np.diag(2 * EPSILON * point)
        found = np.array([compiled, self.log_lr(self.rule, n, point.tolist())])
        with np.errstate(invalid="ignore"):
            miss = np.where((found == wanted) | (np.isnan(found) & np.isnan(wanted)), 0, abs(found - wanted))
            miss = np.where(np.isnan(miss) | (found < 0), np.inf, miss).max(axis=0)
            unit = EPSILON * np.where(np.isfinite(wanted), wanted, 0) + n * self.floor
            if (miss <= 4 * unit).all():
                return (miss / unit).max(), point, found, wanted
            for move in moves:
                for moved in (exact(point + move), exact(point - move)):
                    same = (moved == wanted) | (np.isnan(moved) & np.isnan(wanted))
                    change = np.where(same, 0, abs(moved - wanted))
                    unit = unit + np.where(np.isnan(change), np.inf, change) / 4
            return np.where(np.isinf(unit), 0, miss / unit).max(), point, found, wanted


def sweep_of(name, constants=None, unit=1.0):
    samples = [unit * np.array(sample["data"], float) for sample in ANSWERS[name]["samples"]]
    return Sweep(shape_of(name).with_constants(constants), samples)


class OutOfTime(BaseException):
    """No handler in the code under test may take it for a failure of its own."""


def give_up(*_):
    raise OutOfTime


if __name__ == "__main__":
    signal.signal(signal.SIGALRM, give_up)
    for name in sys.argv[1:] or SOLVABLE:
        sweep, errors = sweep_of(name), []
        points = sweep.points(shape_of(name).method == "closed-form")
        for point in points:
            signal.alarm(SECONDS_FOR_A_POINT)
            with contextlib.suppress(OutOfTime):
                errors += [error for error, *_ in sweep.errors([point])]
            signal.alarm(0)
        print(f"{name}: {len(errors)} of {len(points)} points, worst error {max(errors):.3g}", flush=True)
