"""The boundary over n, as text, CSV or LaTeX."""

import csv
import io
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from symtrunc.boundary.labels import Labels
from symtrunc.boundary.probes import Array
from symtrunc.errors import ArgumentError, ConvergenceError
lazy from symtrunc.boundary.front import Boundary

_ROWS = 50  # where n is not given
_LATEX_RELATIONS = {">=": r"\geq", "<=": r"\leq"}


@dataclass(frozen=True, repr=False)
class Table:
    """`edges` has a row for each n and a column for each of the boundary's `columns`."""

    boundary: Boundary
    n: Array
    edges: Array

    def csv(self) -> str:
        """Return every digit. An edge that cannot be reached, or is always passed, is inf or -inf."""
        file = io.StringIO()
        headings = [
            f"reject H{c.hypothesis} if {self.boundary.statistic} {c.relation}" for c in self.boundary.columns
        ]
        rows = (
            [repr(x).removesuffix(".0") for x in row]
            for row in np.column_stack([self.n, self.edges]).tolist()
        )
        csv.writer(file, lineterminator="\n").writerows([[self.boundary.n, *headings], *rows])
        return file.getvalue()

    def text(self, digits: int = 6) -> str:
        notation, statistic = self._notation()
        headings = [f"{notation.text(statistic)} {each.relation}" for each in self.boundary.columns]
        rows = [
            ["", *(f"reject H{each.hypothesis} if" for each in self.boundary.columns)],
            [notation.text(notation.n), *headings],
            *self._cells(digits, str, "never", "always"),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.rjust, row, widths, strict=True)) for row in rows)

    def latex(self, digits: int = 4) -> str:
        """Return a tabular that needs no package. A dash is an edge that cannot be reached."""
        notation, statistic = self._notation()
        columns = self.boundary.columns
        relations = (_LATEX_RELATIONS.get(each.relation, each.relation) for each in columns)
        rows = [
            ["", *(f"Reject $H_{each.hypothesis}$ if" for each in columns)],
            [
                f"${notation.latex(notation.n)}$",
                *(f"${notation.latex(statistic)} {sign}$" for sign in relations),
            ],
            *self._cells(digits, _in_latex, "--", "always"),
        ]
        lines = [" & ".join(row) + r" \\" for row in rows]
        opening = rf"\begin{{tabular}}{{{'r' * len(rows[0])}}}"
        return "\n".join([opening, r"\hline", *lines[:2], r"\hline", *lines[2:], r"\hline", r"\end{tabular}"])

    def __repr__(self) -> str:
        return self.text()

    def _notation(self) -> tuple[Any, Any]:
        labels = Labels(self.boundary.chart)
        return labels.notation, labels.shown[self.boundary.statistic]

    def _cells(self, digits: int, number: Callable[[str], str], never: str, always: str) -> list[list[str]]:
        """Write all edges to one decimal place: that which gives their spread so many digits."""
        if not isinstance(digits, int) or not 0 < digits < 18:
            raise ArgumentError(f"digits must be a whole number from 1 to 17, not {digits!r}.")
        finite = self.edges[np.isfinite(self.edges)]
        middle = np.median(finite) if finite.size else 0
        spread = finite.size and (np.median(abs(finite - middle)) or abs(middle))
        places = max(digits - 1 - math.floor(math.log10(spread or 1)), 0)
        places = 0 if self.boundary.statistic in self.boundary.chart.whole else places

        def cell(edge: float, side: int) -> str:
            if math.isinf(edge):
                return never if edge * side > 0 else always
            is_lost = (0 < abs(edge) < 10.0 ** (1 - places) and places) or abs(edge) > 1e15 or places > 15
            return number(f"{edge:.{digits - 1}e}" if is_lost else f"{edge:z.{places}f}")

        sides = [column.side for column in self.boundary.columns]
        return [
            [number(f"{n:.15g}"), *map(cell, row, sides, strict=True)]
            for n, row in zip(self.n, self.edges, strict=True)
        ]


def _in_latex(number: str) -> str:
    mantissa, _, power = number.partition("e")
    return rf"${mantissa} \times 10^{{{int(power)}}}$" if power else f"${mantissa}$"


def table_of(boundary: Boundary, n: Iterable[int] | None, c: Any, given: Mapping[str, float]) -> Table:
    boundary.solution.gauge.require_place(boundary.values(given))
    if n is None:
        largest = boundary.largest_n(c, **given)
        last = max(math.ceil(largest), 1) if largest < math.inf else _ROWS
        step = next(m * 10**k for k in range(20) for m in (1, 2, 5) if last <= _ROWS * m * 10**k)
        n = sorted({1, *range(step, last, step), last})
    try:
        sizes = np.array(list(n), float)
    except TypeError, ValueError:
        sizes = np.array([])
    if sizes.ndim != 1 or not sizes.size or not np.all((sizes > 0) & (sizes < np.inf)):
        raise ArgumentError(f"n must list positive sample sizes, as range(1, 21) does, not {n!r:.60}.")
    edges = np.column_stack(boundary(sizes, c, **given))
    if (failed := sizes[np.isnan(edges).any(axis=1)]).size:
        raise ConvergenceError(f"The boundary's root was not found at n = {failed[0]:g}.")
    return Table(boundary, sizes, edges)
