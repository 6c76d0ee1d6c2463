"""A kernel function on numbers or on arrays that broadcast."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import ArgumentError
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.work import Work
from symtrunc.sequential.observations import to_number
from symtrunc.sequential.precision import Precision
from symtrunc.sequential.switch import Switch

_BUFFER = 2**13  # points at a time, where an input has to be converted or has no single stride
_WORK_FOR_A_THREAD = 2 * 10**7  # operations


class Pointwise:
    def __init__(self, function: Function, precision: Precision) -> None:
        self.function, self.precision = function, precision
        self.interpreted = precision.load(function)
        self.switch = Switch([function], precision, lambda loops: loops.array_loop(function))

    def __call__(self, arguments: Sequence[Any], threads: int | None) -> tuple[Any, ...]:
        """Return each result: numbers if all the arguments are, and otherwise arrays of the broadcast shape."""
        if threads is not None and not (isinstance(threads, int | np.integer) and threads > 0):
            raise ArgumentError(f"threads must be a whole number of at least 1, not {threads!r}.")
        arrays = [self._as_array(argument) for argument in arguments]
        shapes = {array.shape for array in arrays} - {()}
        try:
            shape = next(iter(shapes), ()) if len(shapes) < 2 else np.broadcast_shapes(*shapes)
        except ValueError:
            raise ArgumentError(f"The shapes {[array.shape for array in arrays]} do not broadcast.") from None
        results = np.empty(
            (len(self.function.results), *shape), dtype=object if self.precision.exact else np.float64
        )
        flat = results.reshape(len(results), -1)
        if self.switch.is_due(flat.shape[1]):
            self._run_compiled(arrays, shape, flat, threads)
        else:
            for position, point in enumerate(
                zip(*(np.broadcast_to(array, shape).flat for array in arrays), strict=True)
            ):
                flat[:, position] = self.interpreted(*point, *self.precision.trailing(point))
        return tuple(results) if shape else tuple(results.tolist())

    def _as_array(self, argument: Any) -> NDArray[Any]:
        try:
            array = np.asarray(argument)
            if array.dtype.kind in "biuf" and not self.precision.exact:
                return array
            numbers = [to_number(value, self.precision.exact) for value in array.flat]
        except (TypeError, ValueError, ArithmeticError):
            raise ArgumentError(
                f"Expected a real number or an array of them, not {argument!r:.60}."
            ) from None
        return np.array(numbers, dtype=object if self.precision.exact else np.float64).reshape(array.shape)

    @cached_property
    def _operations(self) -> int:
        return Work().of(self.function)

    def _run_compiled(
        self,
        arrays: list[NDArray[Any]],
        shape: tuple[int, ...],
        results: NDArray[np.float64],
        threads: int | None,
    ) -> None:
        count, loop = results.shape[1], self.switch.loop
        columns = [array if array.ndim else array.astype(np.float64) for array in arrays]
        direct = len(shape) < 2 and all(
            not column.ndim or (column.shape == shape and column.dtype == np.float64 and column.flags.aligned)
            for column in columns
        )

        def run(start: int, stop: int) -> None:
            if direct:
                inputs = [column[start:stop] if column.ndim else column for column in columns]
                loop(stop - start, [*inputs, *results[:, start:stop]])
                return
            chunks = np.nditer(
                [*columns, *results.reshape(len(results), *shape)],
                flags=["external_loop", "buffered", "grow_inner", "ranged", "delay_bufalloc"],
                op_flags=[["readonly", "aligned"]] * len(columns) + [["writeonly"]] * len(results),
                op_dtypes=[np.float64] * (len(columns) + len(results)),
                casting="same_kind",
                order="C",
                buffersize=_BUFFER,
            )
            with chunks:
                chunks.iterrange = start, stop
                chunks.reset()
                for chunk in chunks:
                    loop(len(chunk[0]), chunk)

        _share(run, count, min(threads or _cores(), count * self._operations // _WORK_FOR_A_THREAD))


def _cores() -> int:
    return os.cpu_count() or 1


def _share(run: Callable[[int, int], None], count: int, threads: int) -> None:
    if threads < 2:
        run(0, count)
        return
    first, *others = pairwise(count * k // threads for k in range(threads + 1))
    with ThreadPoolExecutor(threads - 1) as pool:
        pending = [pool.submit(run, *share) for share in others]
        run(*first)
        for future in pending:
            future.result()
