"""A kernel function on numbers or on arrays that broadcast."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import ArgumentError
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.work import Work
from symtrunc.sequential.observations import to_number
from symtrunc.sequential.precision import Precision
from symtrunc.sequential.switch import Switch

if TYPE_CHECKING:
    from symtrunc.targets.native.jit import Loop

_FLOAT64 = np.dtype(np.float64)
_MOST_WORK_IN_A_POINT = 20_000  # estimates for nested loops run far too high
_BUFFER = 2**13  # points at a time, where an input has to be converted or has no single stride
_WORK_FOR_A_THREAD = 2 * 10**7  # operations


class Pointwise:
    def __init__(
        self,
        function: Function,
        precision: Precision,
        first_try: Callable[[], Function | None] = lambda: None,
    ) -> None:
        self.function, self.precision = function, precision
        self.interpreted = precision.load(function)
        self.switch = Switch([function], precision, lambda loops: loops.array_loop(function, first_try()))
        self._dtype = np.dtype(object) if precision.exact else _FLOAT64
        self._points_for_a_thread = _WORK_FOR_A_THREAD // min(Work().of(function) + 20, _MOST_WORK_IN_A_POINT)

    def __call__(self, arguments: Sequence[Any], threads: int | None) -> tuple[Any, ...]:
        """Return each result: numbers if all the arguments are, and otherwise arrays of the broadcast shape."""
        if threads is not None and not (isinstance(threads, int | np.integer) and threads > 0):
            raise ArgumentError(f"threads must be a whole number of at least 1, not {threads!r}.")
        arrays, shape, direct = self._broadcast(arguments)
        results = [np.empty(shape, self._dtype) for _ in self.function.results]
        count = results[0].size
        if not self.switch.is_due(count):
            self._interpret(arrays, results)
        elif count >= 2 * self._points_for_a_thread:
            threads = min(threads or os.cpu_count() or 1, count // self._points_for_a_thread)
            _share(partial(_run_in_chunks, self.switch.loop, arrays, results), count, threads)
        elif direct:
            self.switch.loop(count, arrays + results)
        else:
            _run_in_chunks(self.switch.loop, arrays, results, 0, count)
        return tuple(results) if shape else tuple(result.item() for result in results)

    def _broadcast(self, arguments: Sequence[Any]) -> tuple[list[NDArray[Any]], tuple[int, ...], bool]:
        """Return arrays, their broadcast shape, and whether a compiled loop can take them as they are."""
        arrays, shape, direct = [], (), True
        for array in arguments:
            if type(array) is not np.ndarray or array.dtype is not self._dtype or self.precision.exact:
                array = self._as_array(array)
            direct = direct and array.dtype is _FLOAT64 and array.ndim < 2
            if array.ndim and array.shape != shape:
                direct = direct and not shape
                try:
                    shape = np.broadcast_shapes(shape, array.shape) if shape else array.shape
                except ValueError:
                    raise ArgumentError(f"The shapes {shape} and {array.shape} do not broadcast.") from None
            arrays.append(array)
        return arrays, shape, direct

    def _interpret(self, arrays: list[NDArray[Any]], results: list[NDArray[Any]]) -> None:
        columns = (np.broadcast_to(array, results[0].shape).ravel().tolist() for array in arrays)
        values = [
            self.interpreted(*point, *self.precision.trailing(point)) for point in zip(*columns, strict=True)
        ]
        for result, column in zip(
            results, np.array(values, self._dtype).reshape(-1, len(results)).T, strict=True
        ):
            result.flat = column

    def _as_array(self, argument: Any) -> NDArray[Any]:
        try:
            if isinstance(argument, np.ma.MaskedArray):
                argument = argument.astype(np.float64).filled(np.nan)
            array = np.asarray(argument)
            if array.dtype.kind in "biuf" and not self.precision.exact:
                return array if array.ndim else array.astype(np.float64)
            numbers = [to_number(value, self.precision.exact) for value in array.flat]
        except (TypeError, ValueError, ArithmeticError):
            raise ArgumentError(
                f"Expected a real number or an array of them, not {argument!r:.60}."
            ) from None
        return np.array(numbers, self._dtype).reshape(array.shape)


def _run_in_chunks(
    loop: Loop, inputs: list[NDArray[Any]], results: list[NDArray[Any]], start: int, stop: int
) -> None:
    """Run over a range of the points. NumPy buffers an input only to convert it or to give it a single stride."""
    with np.nditer(
        [*inputs, *results],
        flags=["external_loop", "buffered", "grow_inner", "ranged", "delay_bufalloc"],
        op_flags=[["readonly"]] * len(inputs) + [["writeonly"]] * len(results),
        op_dtypes=[np.float64] * (len(inputs) + len(results)),
        casting="same_kind",
        order="C",
        buffersize=_BUFFER,
    ) as chunks:
        chunks.iterrange = start, stop
        chunks.reset()
        for chunk in chunks:
            loop(len(chunk[0]), chunk)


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
