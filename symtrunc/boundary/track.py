"""A chart's coordinates along a sample."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate

import mpmath
import numpy as np
import sympy as sp
from sympy import Symbol

from symtrunc.boundary.chart import Chart
from symtrunc.boundary.probes import Array

_DIGITS = 50  # a variance keeps all the digits of a double, however far out the data lie


def track(chart: Chart, rows: Array, sizes: Sequence[int]) -> dict[Symbol, Array]:
    """Return each coordinate after so many of the observations; NaN where it has no value."""
    problem, statistics = chart.derivation.problem, chart.derivation.statistics
    family, constants = problem.family, dict(problem.constants)
    spreads = {spread.symbol: spread.definition for spread in statistics.spreads}
    terms = [term.xreplace(constants) for term in (*family.Y.values(), *family.T.values())]
    terms_at = sp.lambdify(family.observation, terms, "mpmath", dummify=True)
    with mpmath.workdps(_DIGITS):
        columns = list(zip(*(terms_at(*map(mpmath.mpf, row)) for row in rows.tolist()), strict=True))
        totals = [list(accumulate(column)) for column in columns[: len(family.Y)]]
        maxima = [list(accumulate(column, max)) for column in columns[len(family.Y) :]]
        points = [[*(each[n - 1] / n for each in totals), *(each[n - 1] for each in maxima)] for n in sizes]
        found = {}
        for symbol in chart.coordinates:
            formula = chart.definitions[symbol].xreplace(spreads).xreplace(constants)
            function = sp.lambdify([*statistics.s, *statistics.m], formula, "mpmath", dummify=True)
            found[symbol] = np.full(len(points), np.nan)
            for index, point in enumerate(points):
                with suppress(ZeroDivisionError, TypeError):  # a ratio with nothing below, or a complex root
                    found[symbol][index] = float(function(*point))
    return found
