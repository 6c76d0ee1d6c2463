"""Numerical routines, written once in a subset of Python and read into kernel nodes.

    from math import inf, isnan, log1p          # primitives are math's functions, and abs, min, max, pow
    from symtrunc.kernel.routine import EPSILON, Pack, routine

    @routine
    def descend(start: Pack, *given: float, f: Callable[..., Any], steps: int) -> tuple[float, ...]:
        '''The first line becomes the comment in exported code.'''
        x = list(start)                          # a local array; so is [0.0] * (k * k)
        for _ in range(steps):
            value, *slope = f(*x, *given)        # splat into a call; unpack several results into an array
            if abs(value) < EPSILON:
                break
            for i in range(len(x)):
                x[i] -= 0.1 * slope[i]           # decimal literals are exact
        return value, *x                         # an array returns as several results

    descend.function(start=2, given=3, f=some_function, steps=50)    # a `Function` of 2 + 3 reals

Parameters. Those annotated float, int or bool are passed at run time. A `Pack` or `*args` stands for several
reals: `.function` takes their number, and a call from another routine infers it. Keyword-only parameters are
fixed at compile time: ints, flags, numbers, tables, None, or callees (a `Function`, a routine, or
`functools.partial(a_routine, name=value)`). An `if` on them keeps one branch. Results follow the annotation:
float, int, bool or a tuple of those; with any other annotation every result is real.

Statements: assignment (tuples, one starred name, `+=`, `x[:] = ...`), `if`, `for i in range(...)` with a
fixed step, `break`, `continue`, `return`. A variable keeps the type of its first value: write `total = 0.0`.
A loop's counter cannot be read after the loop. A sequence assigned to a name is copied into an array of that
name, whose size never changes.

Expressions: arithmetic (ints turn into reals where needed; `floor` and `ceil` give reals), comparisons,
`and`, `or`, `not`, `a if c else b`, `float(i)`, `int(x)`, `len`, `sum`, `any`, `all`, calls, fixed slices and
comprehensions over fixed ranges or sequences (unrolled). A pack takes fixed indices only; `list(pack)` takes
any. Module-level names may be numbers (a float means its shortest decimal; use Fraction for more digits),
flat tuples of numbers (tables) and callees. `math.pi`, `inf`, `nan` and `EPSILON` are those of the working
precision. `nodes` says what the operations mean; `targets.runtime.load` runs the result.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, cast, overload

from symtrunc.kernel import nodes
from symtrunc.kernel.reader.source import Source
from symtrunc.kernel.reader.statements import Reader

Pack = Sequence[float]
EPSILON = cast(float, nodes.EPSILON)  # a float to the type checker; it has a value only inside a routine


class Routine[**P, R](Source):
    """Python source that stands for a kernel `Function`, or for a family of them."""

    def __call__(self, *arguments: P.args, **fixed: P.kwargs) -> R:
        raise TypeError(f"only a routine can call {self.source.__name__}; load its .function() to run it")

    def function(self, **fixed: Any) -> nodes.Function:
        return _specialise(self, **fixed)


@lru_cache(maxsize=512, typed=True)
def _specialise(source: Source, /, **fixed: Any) -> nodes.Function:
    return Reader(source, fixed).function()


@overload
def routine[**P, R](source: Callable[P, R], /) -> Routine[P, R]: ...
@overload
def routine[**P, R](
    *, native: str | Callable[..., Any] | None = None, rare: bool = False
) -> Callable[[Callable[P, R]], Routine[P, R]]: ...
def routine(source: Any = None, /, *, native: Any = None, rare: bool = False) -> Any:
    """Mark a module-level function as a routine. The options set the fields of its `Function`."""
    return Routine(source) if source else lambda source: Routine(source, native, rare)
