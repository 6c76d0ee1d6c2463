"""Passing over a stretch of a long stream, with a proof that the test does not stop inside it.

While the maxima stay put, F = n·sup is a convex function of n and the sums, being a sup of linear ones. Take
a box with centre c that holds the path, and let x' be x reflected in c. Then F(x) ≥ 2F(c) - F(x'), so

    log_lr_i(x) = F_W(x) - F_i(x) ≤ F_W(x) + F_i(x') - 2F_i(c).

The right side is convex, so it is greatest at a corner: a few sups stand for thousands of observations.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symtrunc.kernel.work import is_opaque
from symtrunc.sequential.observations import Block
from symtrunc.sequential.pointwise import Pointwise
from symtrunc.sequential.stepper import State, Stepper
lazy from symtrunc.targets.native import jit
lazy from symtrunc.targets.native.excursion import excursion_loop

_SHORTEST = 2**13  # observations in a stretch; all stretches are multiples, and so fill whole vectors
_SHARE = 32  # of the sample so far: over a longer stretch, log_lr could move by too much
_MOST_SUMS = 7  # each doubles the corners
_NUDGE = 2.0**-44  # far more than the rounding of a sum or a mean
_ERROR_OF_A_SUP = 2.0**-36  # far more than that of a formula or a solver


class Leaper:
    def __init__(self, stepper: Stepper, sups: Callable[[], Pointwise]) -> None:
        self.stepper, self.kernel, self._sups = stepper, stepper.kernel, sups
        self._sums, self._maxima = (self.kernel.layout.places(kind) for kind in ("sum", "max"))

    def stretches(self, block: Block, seen: int) -> Iterator[Block]:
        """Cut a block that follows `seen` observations into the parts to try."""
        while size := min(seen // _SHARE, len(block)) // _SHORTEST * _SHORTEST:
            yield block[:size]
            block, seen = block[size:], seen + size
        if len(block):
            yield block

    def over(self, state: State, stretch: Block, settings: Sequence[Any]) -> State | None:
        """Return the state after a stretch, or None unless the test is sure to go on throughout."""
        size = len(stretch)
        if size % _SHORTEST or size * _SHARE > state.n or state.widened or not self._applies:
            return None
        before, after = np.array(state.values), np.array(state.values)
        strayed = np.empty((2, len(self._sums)))
        self._loop(size, [*stretch.T, after, *strayed])
        if after[0] != before[0] + size or any(after[k] != before[k] for k in self._maxima):
            return None
        reached = State(tuple(after.tolist()), ())
        with np.errstate(all="ignore"):
            clear = all(self._bounds(before, size, strayed) < settings[:2])
        return reached if clear and not self.stepper.judge(reached, settings)[0] else None

    def _bounds(self, before: NDArray[np.float64], size: int, strayed: NDArray[np.float64]) -> NDArray[Any]:
        """Return a bound on each log_lr over the box; NaN or inf if a sup there is not finite."""
        sides = np.array([*product((0, size), *strayed.T.tolist())])
        corners = np.tile(before, (len(sides), 1))
        corners[:, 0] += sides[:, 0]
        corners[:, self._sums] += sides[:, :1] * (before[self._sums] / before[0]) + sides[:, 1:]
        centre = (corners[0] + corners[-1]) / 2
        states = [*corners, centre, *_nudged(centre, self._sums)]
        points = np.array([self.stepper.statistics(State(tuple(row.tolist()), ())) for row in states])
        means = range(1, 1 + len(self.kernel.derivation.statistics.s))
        points = np.array([*points, *_nudged(points[len(corners)], means)])
        totals = points[:, 0] * self._sups()([*points.T], 1)
        at_corners, at_centre, nearby = np.split(totals, [len(corners), len(corners) + 1], axis=1)
        margin = abs(nearby - at_centre).sum() + _ERROR_OF_A_SUP * (centre[0] + abs(at_centre).sum())
        bounds: NDArray[Any] = (at_corners[0] + at_corners[1:, ::-1] - 2 * at_centre[1:]).max(axis=1) + margin
        return bounds

    @cached_property
    def _applies(self) -> bool:
        # A sup that a search may have missed is not known to be convex.
        exact, proved = self.stepper.precision.exact, self.kernel.derivation.proved_global
        return proved and not exact and len(self._sums) <= _MOST_SUMS and not is_opaque(self.kernel.decision)

    @cached_property
    def _loop(self) -> jit.Loop:
        return jit.compiled(excursion_loop(self.kernel))


def _nudged(point: NDArray[np.float64], places: Sequence[int]) -> NDArray[np.float64]:
    """Return a copy of a point for each of these coordinates, with that one moved a little."""
    return point + np.diag(_NUDGE * point)[list(places)]
