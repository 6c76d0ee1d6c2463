"""The arithmetic that a rule computes in."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import mpmath

from symtrunc.errors import ArgumentError
from symtrunc.kernel.nodes import Function
from symtrunc.sequential.observations import is_several, to_number
from symtrunc.targets.runtime import load

_ROUNDING_OF_A_FLOAT = Fraction(1, 2**53)


def is_beyond(value: Any, limit: float) -> Any:
    """Say whether a number, or each in an array, is finite and not 0, but outside [1/limit, limit]."""
    size = abs(value)
    return ((size > 0) & (size < 1 / limit)) | ((size > limit) & (size < math.inf))


@dataclass(frozen=True)
class Precision:
    """float64, or mpmath with `dps` digits in the results and `guard` more in the work, for what cancels."""

    dps: int | None = None
    guard: int = 0

    @property
    def exact(self) -> bool:
        """Whether inputs keep all their digits."""
        return self.dps is not None

    def load(self, function: Function) -> Callable[..., Any]:
        return load(function, None if self.dps is None else self.dps + self.guard)

    def trailing(self, inputs: Iterable[Any]) -> tuple[Fraction, ...]:
        """Return the arguments that follow these inputs: in mpmath, how coarsely they may be rounded."""
        if self.dps is None:
            return ()
        rounded = any(isinstance(value, float) for value in inputs)
        return (_ROUNDING_OF_A_FLOAT if rounded else Fraction(1, 10 ** (self.dps + 1)),)

    def thresholds(self, c: Any) -> tuple[Any, Any]:
        """Return log(1/c) for rejecting H0 and for rejecting H1."""
        try:
            first, second = (to_number(cost, self.exact) for cost in (c if is_several(c) else (c, c)))
        except TypeError, ValueError, ArithmeticError:
            first = second = math.nan
        if not (0 < first < 1 and 0 < second < 1):
            raise ArgumentError(f"c must be a number strictly between 0 and 1, or a pair of them, not {c!r}.")
        if self.dps is None:
            return -math.log(first), -math.log(second)
        context = mpmath.mp.clone()
        context.dps = self.dps + self.guard
        return -context.log(first), -context.log(second)
