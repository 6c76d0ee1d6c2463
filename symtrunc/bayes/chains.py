"""One sufficient statistic as a Markov chain on finitely many states, under the prior's predictive law."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import sympy as sp
from scipy.interpolate import CubicSpline
from scipy.special import logsumexp
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.nodes import nodes
from symtrunc.bayes.numeric import vectorised, with_opaque_totals
from symtrunc.bayes.posterior import Posterior
from symtrunc.bayes.quadrature import Reals
from symtrunc.errors import ConvergenceError, UnavailableError
from symtrunc.model.points import lattice

_NEGLIGIBLE = 1e-10
_CORE = 0.1
_MAX_TERMS = 2**13
_COARSE = 64


@dataclass(frozen=True)
class Layer:
    """The states after n observations: the statistic, and `Posterior.log_totals` at each of its values."""

    n: int
    statistic: Reals
    log_totals: Reals

    @property
    def risks(self) -> Reals:
        return np.asarray(np.exp(self.log_totals[:2] - self.log_totals[2]))


class Chain(Protocol):
    exact: bool
    """Whether the states are the statistic's own values, and not a grid."""

    def layer(self, n: int, before: Layer, stakes: Callable[[Layer], Reals]) -> Layer:
        """The layer after `before`. `stakes` gives the loss of stopping in units of c.

        States with next to nothing at stake may be left out, and their value is then taken as 0.
        """

    def expectation(self, layer: Layer, following: Layer, values: Reals) -> Reals:
        """For each row of values on the following layer, its mean from each state of this one."""


def _observations(posterior: Posterior, points: int, tilt: Callable[[Reals], Reals]) -> tuple[Reals, Reals]:
    """Values of Y, and their log masses under the base measure, where that times exp(tilt(Y)) counts."""
    setting, family = posterior.setting, posterior.setting.family
    (x, *others), (y,) = family.observation, map(setting.fixed, family.Y.values())
    base, space = setting.fixed(family.base_density), setting.fixed(family.sample_space)
    statistic = vectorised(family.observation, [y])
    if not others:
        values, masses, _ = nodes(
            base, space, x, x in family.integers, points, lambda at: tilt(*statistic(at))
        )
        return statistic(values)[0], masses
    listed = lattice(space, family.observation, _MAX_TERMS) if family.integers >= {x, *others} else None
    if listed is None:
        raise UnavailableError(
            "Backward induction on a mean needs one coordinate, or few values. Declare the law of Y itself."
        )
    steps, weights = np.array([[part.xreplace(point) for point in listed] for part in (y, base)], float)
    return steps, np.log(weights)


class MeanChain:
    """The mean of Y: on its own lattice where it has one, and on a grid with interpolation otherwise."""

    def __init__(self, posterior: Posterior, points: int) -> None:
        def log_stake(y: Reals) -> Reals:
            """The evidence, less where one decision has next to no risk: a heavy tail there costs nothing."""
            *numerators, evidence = self._log_totals(1, y, None)
            return np.asarray(evidence - np.logaddexp(*(evidence - numerators)) / 4)

        self._posterior, self._points = posterior, points
        self._steps, self._log_masses = _observations(posterior, 2 * points, log_stake)
        self._scale, firsts = np.unique(self._steps, return_index=True)
        # A grid is densest where Y is likely, and thins out slowly from there.
        weights = np.nan_to_num(self._log_masses[firsts] + log_stake(self._scale), nan=-np.inf)
        self._ranks = np.cumsum(np.exp((weights - weights.max()) / 4) + 1e-3)
        self._spacing = np.diff(self._scale).min()
        multiples = (self._scale - self._scale[0]) / self._spacing
        self.exact = bool(
            posterior.setting.family.integers
            and multiples[-1] <= _MAX_TERMS
            and np.abs(multiples - np.rint(multiples)).max() < 1e-9
        )

    def _log_totals(self, n: int, mean: Reals, tolerance: float | None) -> Reals:
        sizes = np.full(len(mean), float(n))
        (unit,) = self._posterior.integrals.log_unit(sizes, mean)
        return self._posterior.log_totals(sizes, [mean], [], tolerance) + unit

    def _position(self, n: int, mean: Reals) -> Reals:
        """A scale on which states are evenly spaced: whole numbers on a lattice."""
        if self.exact:
            return np.rint(n * (mean - self._scale[0]) / self._spacing)
        return np.interp(mean, self._scale, self._ranks)

    def _at(self, n: int, positions: Reals, tolerance: float | None) -> Layer:
        if self.exact:
            mean = np.minimum(self._scale[0] + positions * self._spacing / n, self._scale[-1])
        else:
            mean = np.interp(positions, self._ranks, self._scale)
        return Layer(n, mean, self._log_totals(n, mean, tolerance))

    def layer(self, n: int, before: Layer, stakes: Callable[[Layer], Reals]) -> Layer:
        if self.exact and (top := self._position(n, self._scale[-1:])[0]) < _COARSE:
            return self._at(n, np.arange(top + 1), 1e-7)
        thinned = [means[:: len(means) // _COARSE + 1] for means in (self._scale, before.statistic)]
        coarse = np.unique(
            self._position(n, np.clip(np.concatenate([*thinned, self._scale[-1:]]), *self._scale[[0, -1]]))
        )
        scan = self._at(n, coarse, None)
        odds = scan.log_totals[0] - scan.log_totals[1]
        turns = np.flatnonzero(odds[:-1] * odds[1:] < 0)  # the risks are equal somewhere in between
        at_stake = stakes(scan)

        def stretch(least: float) -> Reals:
            wanted = [
                *np.flatnonzero(at_stake > least),
                *turns,
                *turns + 1,
                np.nanargmax(scan.risks.min(axis=0)),
            ]
            return np.asarray(coarse[np.clip([min(wanted) - 1, max(wanted) + 1], 0, len(coarse) - 1)])

        (first, last), core = stretch(_NEGLIGIBLE), stretch(_CORE)
        if self.exact:
            return self._at(n, np.arange(first, last + 1), 1e-7)
        # Most of the grid goes where the test may go on.
        positions = np.interp(np.linspace(0, 1, self._points), [0, 0.2, 0.8, 1], [first, *core, last])
        return self._at(n, np.unique(positions), 1e-7)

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
    """The maximum of T. The prior is put on nodes, and a state is the least θ there that the data allow."""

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
                    x, mass, below = nodes(part.density, region, parameter, whole, 10 * points, np.zeros_like)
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
        if not abs(logsumexp(table[-1]) - total) < 1e-5:
            raise ConvergenceError(
                "The grid misses a part of the prior's mass. Give more points, or a smoother prior."
            )
        self._log_rises = self._b + np.log(-np.expm1(-np.diff(self._b, prepend=-np.inf)))
        on_lattice = whole and (table[0] == table[1]).all()
        self.exact = bool(on_lattice or not any(part.free for part in posterior.parts))

    def layer(self, n: int, before: Layer, stakes: Callable[[Layer], Reals]) -> Layer:
        return Layer(n, self._statistic, _from_the_top(self._log_weights.T - n * self._b))

    def expectation(self, layer: Layer, following: Layer, values: Reals) -> Reals:
        """The next T is at most θ_j with weight exp(b_j), and just reaches it with the rise in that."""
        weighted = following.log_totals[2] + np.log(values)
        higher = np.pad(
            _from_the_top(self._log_rises + weighted)[:, 1:], ((0, 0), (0, 1)), constant_values=-np.inf
        )
        evidence = layer.log_totals[2]
        return np.asarray(np.exp(np.logaddexp(self._b + weighted, higher)[:, : len(evidence)] - evidence))
