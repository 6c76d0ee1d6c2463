"""The test of §5 (a) and (b), and its constants: accept the hypothesis whose image is nearer to (m, s)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from scipy.optimize import Bounds, minimize
from sympy import Expr, Symbol
from sympy.core.relational import Relational

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.numeric import vectorised, with_opaque_totals
from symtrunc.bayes.quadrature import Reals
from symtrunc.bayes.sample import exact_statistics
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Outcome, Testability, size_above
from symtrunc.errors import ConvergenceError
from symtrunc.model.conditions import excess
from symtrunc.model.points import points

_ATTEMPTS = 32
_STARTS = 4
_STEP = 1e-8
_REACH = 1e3  # in widths of the cloud: far outside the set, a special function can take any time


@dataclass(frozen=True)
class Cloud:
    """A compact set, with scattered points of it, one a row, to start searches from."""

    parameters: Sequence[Symbol]
    relations: Sequence[Relational]
    cloud: Reals

    @classmethod
    def of(cls, parameters: Sequence[Symbol], relations: Sequence[Relational]) -> Cloud:
        found = points(sp.And(*relations), parameters, frozenset(), _ATTEMPTS)
        if not (rows := [[float(point[symbol]) for symbol in parameters] for point in found]):
            raise ConvergenceError("No point of a hypothesis was found.")
        return cls(parameters, relations, np.unique(rows, axis=0))

    @cached_property
    def slacks(self) -> Callable[..., list[Any]]:
        return vectorised(self.parameters, [-excess(relation) for relation in self.relations])

    def __reduce__(self) -> tuple[Any, ...]:
        return Cloud, (self.parameters, self.relations, self.cloud)


def _slopes(function: Callable[[Reals], Any], at: Reals) -> Reals:
    """Forward differences, from one call on all the points."""
    values = function(at[:, None] + _STEP * np.eye(len(at), len(at) + 1))
    return np.ascontiguousarray((values[..., :-1] - values[..., -1:]) / _STEP)


def _least(function: Callable[..., Any], *pieces: Cloud) -> float:
    """The least value that is found of a function of one point of each piece."""
    starts = np.array([np.concatenate(pair) for pair in product(*(piece.cloud for piece in pieces))])
    values = function(*starts.T)
    scale, spread = abs(values.min()) or 1.0, np.ptp(starts, axis=0)
    spread[spread == 0] = 1
    equal = np.array([isinstance(relation, sp.Eq) for piece in pieces for relation in piece.relations])

    def search(start: Reals) -> float:
        def slacks(step: Reals) -> Reals:
            parts = np.split((start + spread * step.T).T, len(pieces))
            return np.concatenate([piece.slacks(*part) for piece, part in zip(pieces, parts, strict=True)])

        constraints = [
            {"type": kind, "fun": part, "jac": partial(_slopes, part)}
            for kind, part in (
                ("ineq", lambda step: slacks(step)[~equal]),
                ("eq", lambda step: slacks(step)[equal]),
            )
        ]

        def height(step: Reals) -> Any:
            return function(*(start + spread * step.T).T) / scale

        origin, slopes = np.zeros_like(start), partial(_slopes, height)
        box = Bounds(-_REACH, _REACH)
        found = minimize(
            height, origin, method="SLSQP", jac=slopes, bounds=box, constraints=constraints, tol=1e-9
        )
        misses = np.where(equal, np.abs(slacks(found.x)), -slacks(found.x))
        return float(found.fun * scale) if (misses < 1e-7).all() else math.nan

    return float(np.nanmin([values.min(), *map(search, starts[np.argsort(values)[:_STARTS]])]))


def _function(symbols: Sequence[Symbol], expression: Expr) -> Callable[..., Any]:
    evaluate = vectorised(symbols, [with_opaque_totals(expression)])
    return lambda *arrays: evaluate(*arrays)[0]


def largest(expression: Expr, pieces: Sequence[Cloud]) -> float:
    """The largest value that is found on any of the pieces."""
    lowered = _function(pieces[0].parameters, -expression)
    return -min(_least(lowered, piece) for piece in pieces)


@dataclass(frozen=True)
class _NearerImage:
    setting: Setting
    image: Sequence[Expr]
    sets: Sequence[Sequence[Cloud]]

    def __call__(self, data: Any) -> Outcome:
        _, s, m = exact_statistics(self.setting, data)
        squares = sum((part - float(seen)) ** 2 for part, seen in zip(self.image, (*m, *s), strict=True))
        distance = _function(self.setting.family.parameters, squares)
        first, second = (min(_least(distance, piece) for piece in pieces) for pieces in self.sets)
        return "H0" if first <= second else "H1"


def nearest_image_test(
    canonical: Canonical, closed: Sequence[Sequence[Sequence[Relational]]]
) -> Testability | None:
    """The verdict for hypotheses that meet (a) or (b), each given as closed pieces."""
    setting, parameters = canonical.setting, canonical.setting.family.parameters
    sets = [[Cloud.of(parameters, piece) for piece in pieces] for pieces in closed]
    every = [*sets[0], *sets[1]]
    image, twins = [*setting.theta, *canonical.means], {symbol: sp.Dummy(real=True) for symbol in parameters}
    squares = _function([*twins, *twins.values()], sum((part - part.xreplace(twins)) ** 2 for part in image))
    epsilon = math.sqrt(min(_least(squares, *pair) for pair in product(*sets)))
    # Chebyshev's inequality needs the trace, where the paper has the largest eigenvalue.
    variances = [canonical.cumulant(j, j) for j in range(len(setting.eta))]
    trace = largest(sp.Add(*variances), every) if variances else 0.0
    if not (epsilon > 0 and math.isfinite(trace / epsilon**2)):
        return None
    if cuts := len(setting.theta):
        delta = epsilon / (3 * math.sqrt(cuts))
        stays = [largest(canonical.stay(theta, theta - delta), every) for theta in canonical.theta]
        if not all(stay < 1 for stay in stays):
            return None
        needed = math.log(4 * cuts) / -math.log(max(stays)) if max(stays) else 0
        d = size_above(max(32 * trace / epsilon**2, needed))
        error = 8 * trace / (epsilon**2 * d) + sum(stay**d for stay in stays)
    else:
        d = size_above(8 * trace / epsilon**2)
        error = 4 * trace / (epsilon**2 * d)
    criterion = "(b)" if cuts else "(a)"
    return Testability(
        True,
        f"The hypotheses lie in compact, disjoint sets of {'proper ' * bool(cuts)}interior points, so "
        f"Schwarz's criterion {criterion} holds for those sets, and (d) for any subsets of them.",
        criterion,
        d,
        epsilon,
        trace if setting.eta else None,
        error,
        test=_NearerImage(setting, image, sets),
    )
