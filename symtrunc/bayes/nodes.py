"""A measure on the line as masses at finitely many points."""

from collections.abc import Callable

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.iterated import Iterated
from symtrunc.bayes.quadrature import Cells, Reals
from symtrunc.errors import ConvergenceError

_LOG_NEGLIGIBLE = np.log(1e-14)
_LARGEST_LOG = 1e13  # past this, a sum of two logs that cancel is rounding
_COUNTS = (64, 256, 1024, 4096)
_MOST_MISSED = 1e-4


def nodes(
    density: Expr, region: Boolean, variable: Symbol, whole: bool, points: int, tilt: Callable[[Reals], Reals]
) -> Reals:
    """Rows of points, their cells' log masses and their cells' lower ends, where density·exp(tilt) counts."""
    measure = Iterated(sp.S.Zero, density, region, [variable], {variable} if whole else set(), [])
    columns, _ = measure.columns([])
    cells, found = measure.cells(0, columns, 1), [np.empty((3, 0))]

    def weigh(x: Reals, log_step: Reals | float) -> tuple[Reals, Reals]:
        mass = measure.height([*columns, x]) + log_step
        weight = mass + tilt(x)
        return mass, np.where(np.isfinite(weight) & (np.abs(mass) < _LARGEST_LOG), weight, -np.inf)

    def on_lattice(lower: float, upper: float) -> Reals:
        """Each whole number while they are few, and a grid for a long tail beyond."""
        for count in _COUNTS:
            steps = np.arange(min(count, upper - lower))
            x = lower + steps if np.isfinite(lower) else upper - 1 - steps
            mass, weight = weigh(x, 0)
            counted = np.array([x, mass, x])[:, weight > weight.max() + _LOG_NEGLIGIBLE]
            if count >= upper - lower or (counted.size and weight[-1] <= weight.max() + _LOG_NEGLIGIBLE):
                return counted
        rest = (
            np.array([[lower + count], [upper]] if np.isfinite(lower) else [[lower], [upper - count]]) - 0.5
        )
        return np.concatenate([counted, on_grid(Cells(np.zeros(1, np.intp), *rest))], axis=1)

    def on_grid(cell: Cells) -> Reals:
        first, last = np.clip(np.ravel(cell.reach()), -40, 40)
        t = np.linspace(first, last, points)
        for _ in range(4):  # each round closes in on where the mass is
            step = t[1] - t[0]
            (x, below), (log_slope, _) = cell[np.zeros(2, np.intp)].point(np.array([t, t - step / 2]))
            mass, weight = weigh(x, log_slope + np.log(step))
            kept = t[weight >= weight.max() + _LOG_NEGLIGIBLE]
            t = np.linspace(max(kept[0] - step, t[0]), min(kept[-1] + step, t[-1]), points)
        shares = np.exp(weight - weight.max())
        if abs(shares[::2].sum() - shares[1::2].sum()) + shares[0] + shares[-1] > _MOST_MISSED * shares.sum():
            raise ConvergenceError(
                f"A grid in {variable} misses a part of the mass. Give more points or a smoother prior, "
                "or shift the data nearer to 0."
            )
        return np.array([x, mass, below])[:, mass > -np.inf]

    for index in range(len(cells.row)):
        found.append(
            on_lattice(cells.lower[index], cells.upper[index]) if whole else on_grid(cells[np.array([index])])
        )
    return np.concatenate(found, axis=1)
