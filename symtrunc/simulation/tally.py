"""What is kept of finished runs, in memory that does not grow with their number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from symtrunc.kernel.status import Status
from symtrunc.simulation.source import Column

_DENSE = 2**14


@dataclass(frozen=True)
class Tally:
    """Sums of the runs' weights, then of their squares: by `Status`, and by each sample size in `sizes`."""

    runs: int
    weighted: bool
    by_status: Any
    sizes: Any
    by_size: Any

    @classmethod
    def of(cls, status: Any, n: Any, weights: Column | None = None) -> Tally:
        n, powers = n.astype(np.intp), [None] if weights is None else [weights, weights**2]
        sizes, places = np.unique(n, return_inverse=True) if n.max() > _DENSE else (np.arange(n.max() + 1), n)
        by_status, by_size = (
            np.array([np.bincount(keys, power, length) for power in powers], float)[[0, -1]]
            for keys, length in ((status.astype(np.intp), len(Status)), (places, 0))
        )
        seen = by_size[0] > 0
        return cls(len(n), weights is not None, by_status, sizes[seen], by_size[:, seen])

    def __add__(self, other: Tally) -> Tally:
        sizes, places = np.unique(np.append(self.sizes, other.sizes), return_inverse=True)
        by_size = np.array([np.bincount(places, row) for row in np.hstack([self.by_size, other.by_size])])
        return Tally(self.runs + other.runs, self.weighted, self.by_status + other.by_status, sizes, by_size)

    def probabilities(self) -> tuple[Column, Column]:
        """Return the probability of each status, and its standard error."""
        means, squares = self.by_status / self.runs
        if self.weighted:  # the likeliest outcome is the one that the weights estimate worst
            top = means.argmax()
            rest, rest_squares = (np.delete(moments, top).sum() for moments in (means, squares))
            means[top], squares[top] = rest, rest_squares
        errors = np.sqrt(np.maximum(squares - means**2, 0) / self.runs)
        if self.weighted:
            means[top] = 1 - rest
        return means, errors

    def mean_n(self) -> tuple[float, float]:
        """Return the mean sample size, and its standard error."""
        weights, squares = self.by_size
        mean = weights @ self.sizes / weights.sum()
        return float(mean), float(np.sqrt(squares @ (self.sizes - mean) ** 2) / weights.sum())
