"""When to stop interpreting and compile."""

from collections.abc import Callable, Sequence
from functools import cached_property

from symtrunc.kernel.nodes import Function
from symtrunc.kernel.work import is_opaque, iterates
from symtrunc.sequential.precision import Precision
lazy from symtrunc.targets.native import jit

# Points that Python gets through in a fraction of the time of one compilation. Both grow with the code.
_FORMULA_POINTS, _SOLVER_POINTS = 4000, 200
_FEWEST_FORMULA_POINTS = 3  # Python is done with fewer before machine code has been handed them


class Switch:
    """Counts the points that Python has been given, and turns to machine code once that is cheaper."""

    def __init__(
        self, functions: Sequence[Function], precision: Precision, source: Callable[[], str]
    ) -> None:
        self._source = source
        solves = any(map(iterates, functions))
        self._fewest = 1 if solves else _FEWEST_FORMULA_POINTS
        self.allowance: float = _SOLVER_POINTS if solves else _FORMULA_POINTS
        if precision.exact or any(map(is_opaque, functions)):
            self.allowance = float("inf")

    def is_due(self, points: int, certain: int | None = None) -> bool:
        """Say whether these points are for the compiled loop. Perhaps only `certain` of them are needed."""
        if points < self._fewest:
            return False
        self.allowance -= points if certain is None else certain
        return self.allowance < 0

    @cached_property
    def loop(self) -> jit.Loop:
        return jit.compiled(self._source())
