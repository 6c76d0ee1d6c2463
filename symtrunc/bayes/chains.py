"""One sufficient statistic as a Markov chain on finitely many states, under the prior's predictive law."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import sympy as sp
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.iterated import Iterated
from symtrunc.bayes.numeric import vectorised, with_opaque_totals
from symtrunc.bayes.posterior import Posterior
from symtrunc.bayes.quadrature import Cells, Reals
from symtrunc.errors import ConvergenceError, UnavailableError

_LOG_NEGLIGIBLE = np.log(1e-14)
_LARGEST_LOG = 1e13  # past this, a sum of two logs that cancel is rounding
_MAX_TERMS = 2**17
_COARSE = 64


@dataclass(frozen=True)
class Layer:
    """The states after n observations: the statistic, and `Posterior.log_totals` at each of its values."""

    n: int
    statistic: Reals
    log_totals: Reals

    @property
    def risks(self) -> Reals:
        return np.exp(self.log_totals[:2] - self.log_totals[2])


class Chain(Protocol):
    exact: bool
    """Whether the states are the statistic's own values, and not a grid."""

    def layer(self, n: int, before: Layer, matters: Callable[[Layer], Reals]) -> Layer:
        """The layer after `before`. It may leave out states that do not matter, whose value is taken as 0."""

    def expectation(self, layer: Layer, following: Layer, values: Reals) -> Reals:
        """For each row of values on the following layer, its mean from each state of this one."""


def _nodes(
    density: Expr, region: Boolean, variable: Symbol, whole: bool, points: int, tilt: Callable[[Reals], Reals]
) -> Reals:
    """Rows of points, the log masses of their cells, and points just below them, where density·exp(tilt) counts."""
    measure = Iterated(sp.S.Zero, density, region, [variable], {variable} if whole else set(), [])
    columns, _ = measure.columns([])
    cells, found = measure.cells(0, columns, 1), [np.empty((3, 0))]

    def weigh(x: Reals, log_step: Reals | float) -> tuple[Reals, Reals]:
        mass = measure.height([*columns, x]) + log_step
        weight = mass + tilt(x)
        return mass, np.where(np.isfinite(weight) & (np.abs(mass) < _LARGEST_LOG), weight, -np.inf)

    def on_lattice(lower: float, upper: float) -> Reals:
        for count in 2 ** np.arange(6, np.log2(_MAX_TERMS) + 1):
            steps = np.arange(min(count, upper - lower))
            x = lower + steps if np.isfinite(lower) else upper - 1 - steps
            mass, weight = weigh(x, 0)
            if count >= upper - lower or weight[-1] <= weight.max() + _LOG_NEGLIGIBLE:
                return np.array([x, mass, x])[:, weight > weight.max() + _LOG_NEGLIGIBLE]
        raise UnavailableError(
            f"More than {_MAX_TERMS} values of {variable} have to be counted. Give a prior with a lighter tail, "
            "or bound prior_support."
        )

    def on_grid(cell: Cells) -> Reals:
        t = np.linspace(*np.clip(np.ravel(cell.reach()), -40, 40), points)
        for _ in range(4):  # each round closes in on where the mass is
            step = t[1] - t[0]
            (x, below), (log_slope, _) = cell[np.zeros(2, np.intp)].point(np.array([t, t - step / 2]))
            mass, weight = weigh(x, log_slope + np.log(step))
            kept = t[weight >= weight.max() + _LOG_NEGLIGIBLE]
            t = np.linspace(max(kept[0] - step, t[0]), min(kept[-1] + step, t[-1]), points)
        return np.array([x, mass, below])[:, mass > -np.inf]

    for index in range(len(cells.row)):
        found.append(
            on_lattice(cells.lower[index], cells.upper[index]) if whole else on_grid(cells[np.array([index])])
        )
    return np.concatenate(found, axis=1)


def _require_whole_mass(log_masses: Reals, log_total: float) -> None:
    if not abs(logsumexp(log_masses) - log_total) < 1e-6:
        raise ConvergenceError(
            "The grid misses a part of the prior's mass. Give more points, or a smoother prior."
        )


class MeanChain:
    """The mean of Y: on its own lattice where it has one, and on a grid with interpolation otherwise."""

    def __init__(self, posterior: Posterior, points: int) -> None:
        setting, family = posterior.setting, posterior.setting.family
        if len(family.observation) > 1:
            raise UnavailableError(
                "Backward induction on a mean needs one coordinate. Declare the law of Y itself."
            )
        (x,), (y,) = family.observation, family.Y.values()
        statistic = vectorised([x], [setting.fixed(y)])

        def log_evidence(values: Reals) -> Reals:
            return np.asarray(self._log_totals(1, statistic(values)[0], None)[2])

        self._posterior, self._points = posterior, points
        whole, base = x in family.integers, setting.fixed(family.base_density)
        values, self._log_masses, _ = _nodes(
            base, setting.fixed(family.sample_space), x, whole, 2 * points, log_evidence
        )
        _require_whole_mass(self._log_masses + log_evidence(values), posterior.log_prior_totals()[2])
        (self._steps,) = statistic(values)
        self._scale = np.unique(self._steps)
        self._spacing = np.diff(self._scale).min()
        multiples = (self._scale - self._scale[0]) / self._spacing
        self.exact = bool(
            whole and multiples[-1] <= _MAX_TERMS and np.abs(multiples - np.rint(multiples)).max() < 1e-9
        )

    def _log_totals(self, n: int, mean: Reals, tolerance: float | None) -> Reals:
        sizes = np.full(len(mean), float(n))
        return (
            self._posterior.log_totals(sizes, [mean], [], tolerance)
            + self._posterior.log_unit(sizes, mean)[0]
        )

    def _position(self, n: int, mean: Reals) -> Reals:
        """A scale on which states are evenly spaced: whole on a lattice, and that of Y's own nodes on a grid."""
        if self.exact:
            return np.rint(n * (mean - self._scale[0]) / self._spacing)
        return np.interp(mean, self._scale, np.arange(len(self._scale)))

    def _at(self, n: int, positions: Reals, tolerance: float | None) -> Layer:
        if self.exact:
            mean = np.minimum(self._scale[0] + positions * self._spacing / n, self._scale[-1])
        else:
            mean = np.interp(positions, np.arange(len(self._scale)), self._scale)
        return Layer(n, mean, self._log_totals(n, mean, tolerance))

    def layer(self, n: int, before: Layer, matters: Callable[[Layer], Reals]) -> Layer:
        thinned = [means[:: len(means) // _COARSE + 1] for means in (self._scale, before.statistic)]
        coarse = np.unique(
            self._position(n, np.clip(np.concatenate([*thinned, self._scale[-1:]]), *self._scale[[0, -1]]))
        )
        scan = self._at(n, coarse, None)
        odds = scan.log_totals[0] - scan.log_totals[1]
        turns = np.flatnonzero(odds[:-1] * odds[1:] < 0)  # the risks are equal somewhere in between
        wanted = np.concatenate([np.flatnonzero(matters(scan)), turns, turns + 1])
        if not len(wanted):
            wanted = np.array([np.nanargmax(scan.risks.min(axis=0))])
        first, last = coarse[np.clip([wanted.min() - 1, wanted.max() + 1], 0, len(coarse) - 1)]
        return self._at(
            n, np.arange(first, last + 1) if self.exact else np.linspace(first, last, self._points), 1e-7
        )

    def expectation(self, layer: Layer, following: Layer, values: Reals) -> Reals:
        means, grid = (layer.n * layer.statistic[:, None] + self._steps) / following.n, following.statistic
        if self.exact:
            index = (self._position(following.n, means) - self._position(following.n, grid[0])).astype(
                np.intp
            )
            inside, index = (index >= 0) & (index < len(grid)), np.clip(index, 0, len(grid) - 1)
            evidence, reached = following.log_totals[2][index], values[:, index]
        else:
            inside = (means >= grid[0]) & (means <= grid[-1])
            evidence = CubicSpline(grid, following.log_totals[2])(np.clip(means, grid[0], grid[-1]))
            reached = np.array([np.interp(means, grid, row) for row in values])
        chances = np.exp(
            np.where(inside, self._log_masses + evidence - layer.log_totals[2][:, None], -np.inf)
        )
        return np.asarray((chances * reached).sum(axis=2))


def _from_the_top(logs: Reals) -> Reals:
    return np.asarray(np.logaddexp.accumulate(logs[..., ::-1], axis=-1)[..., ::-1])


class MaximumChain:
    """The maximum of T. The prior is put on nodes, and a state is the least θ among them that the data allow."""

    def __init__(self, posterior: Posterior, points: int) -> None:
        setting, family = posterior.setting, posterior.setting.family
        if len(family.parameters) > 1:
            raise UnavailableError(
                "Backward induction on a maximum needs one parameter. Declare the family in θ."
            )
        (parameter,), (first, second) = family.parameters, setting.hypotheses
        whole, found, total = parameter in family.integers, [], posterior.log_prior_totals()[2]
        b = with_opaque_totals(setting.fixed(setting.normaliser.working))
        theta = vectorised([parameter], setting.theta)
        zones: Sequence[tuple[Boolean, list[int]]] = [
            (first & second, [0, 1]),
            (first & ~second, [0]),
            (second & ~first, [1]),
            (~first & ~second, []),
        ]
        for part in posterior.parts:
            for zone, wronged in zones:
                region = part.restrict(setting.support & zone)
                if part.free:
                    x, mass, below = _nodes(
                        part.density, region, parameter, whole, 10 * points, np.zeros_like
                    )
                else:
                    x = below = np.array([float(part.solved[parameter])] * (region == sp.true))
                    mass = np.log(np.full(len(x), float(part.density)))
                loss = [posterior.targets[index][1] * (index in wronged) for index in (0, 1)]
                *loss_values, b_values = vectorised([parameter], [*loss, b])(x)
                # A state stands for the maxima between its θ and the one before, so it takes the middle one.
                middle = np.minimum(theta(below)[0], theta(2 * x - below)[0])
                found.append([*theta(x), middle, b_values, *(np.log(loss_values) + mass), mass])
        table = np.concatenate(found, axis=1)
        _, firsts, states = np.unique(table[0], return_index=True, return_inverse=True)
        self._statistic, self._b = np.maximum.accumulate(table[1:3, firsts], axis=1)
        self._log_weights = np.full((len(firsts), 3), -np.inf)
        np.logaddexp.at(self._log_weights, states, table[3:].T)
        _require_whole_mass(table[-1], total)
        self._log_rises = self._b + np.log(-np.expm1(-np.diff(self._b, prepend=-np.inf)))
        self.exact = whole or not any(part.free for part in posterior.parts)

    def layer(self, n: int, before: Layer, matters: Callable[[Layer], Reals]) -> Layer:
        return Layer(n, self._statistic, _from_the_top(self._log_weights.T - n * self._b))

    def expectation(self, layer: Layer, following: Layer, values: Reals) -> Reals:
        """The next T is at most θ_j with weight exp(b_j), and just reaches θ_j with weight exp(b_j) − exp(b_j−1)."""
        weighted = following.log_totals[2] + np.log(values)
        higher = np.pad(
            _from_the_top(self._log_rises + weighted)[:, 1:], ((0, 0), (0, 1)), constant_values=-np.inf
        )
        evidence = layer.log_totals[2]
        return np.asarray(np.exp(np.logaddexp(self._b + weighted, higher)[:, : len(evidence)] - evidence))
