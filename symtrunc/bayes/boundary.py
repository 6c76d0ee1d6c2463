"""The boundary of the constant-risk region R(r), and its approach to the asymptotic shape (Theorem 1).

A ray is a fixed (s, m), and R(r) is where the smaller of the two posterior risks is at most r.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize.elementwise import find_root
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from symtrunc.bayes.display import Tabular
from symtrunc.bayes.posterior import Posterior, checked_posterior
from symtrunc.bayes.quadrature import Reals
from symtrunc.errors import ArgumentError, ConvergenceError, DataError, UnavailableError
lazy from symtrunc.sequential.rule import Rule

_SMALLEST_N = 1e-6
_LARGEST_N = 1e6
_TOLERANCE = 1e-7


def risk_boundary(posterior: Posterior, r: Any, s: Sequence[Any] = (), m: Sequence[Any] = ()) -> Reals:
    """The real n at which each ray enters R(r).

    r and the entries of s and m are numbers or arrays, and broadcast. The result is 0 where the ray starts
    inside, as it does where the data rule a hypothesis out.
    """
    setting = checked_posterior(posterior).setting
    if (len(s), len(m)) != (len(setting.eta), len(setting.theta)):
        raise ArgumentError(
            f"This family needs {len(setting.eta)} entries in s and {len(setting.theta)} in m."
        )
    arrays = np.broadcast_arrays(*(np.asarray(entry, float) for entry in (r, *s, *m)))
    levels, *rays = (array.ravel() for array in arrays)
    if not ((levels > 0) & (levels < 1)).all() or not np.isfinite(np.array(rays)).all():
        raise ArgumentError("r must lie strictly between 0 and 1, and s and m must be finite.")

    def excess(n: Reals, level: Reals, *ray: Reals) -> Reals:
        *numerators, evidence = posterior.log_totals(n, ray[: len(s)], ray[len(s) :], _TOLERANCE)
        if (evidence == -np.inf).any():
            raise DataError("One of the rays is impossible wherever the prior has mass.")
        return np.asarray(np.min(numerators, axis=0) - evidence - np.log(level))

    n = np.maximum(-np.log(levels), 8)
    start = excess(n, levels, *rays)
    factor, live = np.where(start > 0, 2, 1 / 2), np.isfinite(start)
    while live.any():
        n[live] *= factor[live]
        if n.max() > _LARGEST_N:
            raise UnavailableError(
                f"A ray has not entered R(r) by n = {_LARGEST_N:g}. Do the hypotheses touch there?"
            )
        live[live] = (excess(n[live], levels[live], *(ray[live] for ray in rays)) > 0) == (start[live] > 0)
        live &= n > _SMALLEST_N
    crossed, boundary = np.isfinite(start) & (n > _SMALLEST_N), np.zeros_like(n)
    if crossed.any():
        bracket = tuple(np.sort([n, n / factor], axis=0)[:, crossed])
        root = find_root(
            excess, bracket, args=[entry[crossed] for entry in (levels, *rays)], tolerances={"xrtol": 1e-9}
        )
        if not root.success.all():
            raise ConvergenceError("The boundary of R(r) could not be located on one of the rays.")
        boundary[crossed] = root.x
    return np.asarray(boundary.reshape(arrays[0].shape))


def scaled_risk_boundary(posterior: Posterior, r: Any, s: Sequence[Any] = (), m: Sequence[Any] = ()) -> Reals:
    """The boundary of R(r) / log(1/r), which Theorem 1 says tends to the asymptotic shape."""
    return np.asarray(risk_boundary(posterior, r, s, m) / -np.log(r))


@dataclass(frozen=True, repr=False)
class Approach(Tabular):
    """Scaled boundaries, `scaled[prior][risk, ray]`, beside their `limit[ray]`."""

    risks: Reals
    rays: Reals
    scaled: Mapping[str, Reals]
    limit: Reals

    def _heading(self) -> str:
        return "n / log(1/r) where each ray (s, m) enters R(r), and its limit by Theorem 1."

    def _rows(self) -> list[list[str]]:
        rows = [["prior", "r", *(", ".join(f"{entry:.4g}" for entry in ray) for ray in self.rays)]]
        for name, table in self.scaled.items():
            rows += [
                [name, f"{r:g}", *(f"{n:.4f}" for n in line)]
                for r, line in zip(self.risks, table, strict=True)
            ]
        return [*rows, ["limit", "0", *(f"{n:.4f}" for n in self.limit)]]

    def plot(self, along: Any = None, label: str = "statistic", ax: Axes | None = None) -> Axes:
        """Draw the boundaries against `along`, one number for each ray: by default its first statistic."""
        ax = ax or pyplot.subplots()[1]
        along = self.rays[:, 0] if along is None else along
        for index, (name, table) in enumerate(self.scaled.items()):
            for shade, r, line in zip(np.linspace(1, 0.3, len(table))[::-1], self.risks, table, strict=True):
                ax.plot(line, along, color=f"C{index}", alpha=shade, label=f"{name}, r = {r:g}")
        ax.plot(self.limit, along, "k--", label="asymptotic shape")
        ax.set(xlabel="n / log(1/r)", ylabel=label, xlim=0)
        ax.legend(fontsize="small")
        return ax


def approach(
    rule: Rule,
    posteriors: Mapping[str, Posterior],
    s: Sequence[Any] = (),
    m: Sequence[Any] = (),
    risks: Sequence[float] = (1e-3, 1e-10, 1e-100),
) -> Approach:
    """Compare R(r), under named priors with one support, with `rule`'s shape on the rays (s, m)."""
    if not isinstance(posteriors, Mapping) or not posteriors:
        raise ArgumentError("posteriors must be a dict from names to Posterior objects, with one at least.")
    levels = np.array(risks, float, ndmin=1)
    scaled = {
        name: scaled_risk_boundary(posterior, levels[:, None], s, m) for name, posterior in posteriors.items()
    }
    rays = np.column_stack(np.broadcast_arrays(*s, *m)).astype(float)
    rates = np.max(rule.log_lr(1, tuple(rays.T[: len(s)]), tuple(rays.T[len(s) :])), axis=0)
    with np.errstate(divide="ignore"):
        return Approach(levels, rays, scaled, 1 / rates)
