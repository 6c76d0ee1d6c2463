"""The global search over several unknowns, as a value that a kernel can hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

lazy from symtrunc.kernel.solvers.landscape import Landscape
lazy from symtrunc.kernel.solvers.multistart import maximise


@dataclass(frozen=True)
class Search:
    """Called with the lower bounds, the upper bounds, the start, and then the arguments of its callees.

    The first callee gives the objective and the size of its terms. The second, if there are constraints,
    gives their excesses and then their sizes. The search moves through floats at any working precision.
    """

    whole: tuple[bool, ...]
    equalities: tuple[bool, ...]

    def __call__(
        self, context: Any, callees: Sequence[Callable[..., Any]], *arguments: Any
    ) -> tuple[Any, ...]:
        # NumPy and SciPy are loaded only by problems that search.
        k = len(self.whole)
        number = float if context is None else context.mpf
        lower, upper, start = ([float(entry) for entry in arguments[i : i + k]] for i in (0, k, 2 * k))

        def on_floats(callee: Callable[..., Any]) -> Callable[[Sequence[float]], Sequence[float]]:
            given = arguments[3 * k :]
            if context is None:
                return lambda x: callee(*x, *given)
            return lambda x: [float(result) for result in callee(*map(number, x), *given)]

        if any(argument != argument for argument in arguments):
            return (number("nan"),) * (k + 1)
        objective, *rest = map(on_floats, callees)
        constraints = rest[0] if rest else lambda x: ()
        landscape = Landscape(objective, constraints, self.equalities, lower, upper, self.whole)
        point, value = maximise(landscape, start, [float(argument) for argument in arguments])
        return *map(number, point), number(value)
