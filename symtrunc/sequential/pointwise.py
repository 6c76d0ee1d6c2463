"""A kernel function on numbers or on arrays that broadcast."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from mpmath import mpf
from numpy.typing import NDArray

from symtrunc.errors import ArgumentError
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.work import Work
from symtrunc.sequential.observations import to_number
from symtrunc.sequential.precision import Precision, is_beyond
from symtrunc.sequential.switch import Switch
lazy from symtrunc.targets.native.arrays import array_loop, first_loop, mending_loop

type Arrays = list[NDArray[Any]]

_FLOAT64, _WHOLE = np.dtype(np.float64), int | np.integer
_MOST_WORK_IN_A_POINT = 20_000  # estimates for nested loops run far too high
_BUFFER = 2**14  # points at a time, where an input has to be converted or has no single stride
_WORK_FOR_A_THREAD = 2 * 10**7  # operations
_WORK_IN_A_CALL = 2 * 10**9  # machine code cannot be interrupted, so it has to return now and then
_CARE = 8  # a point that has to be mended takes Python this many times as long as another
_SCANS_IN_A_POINT = 1000  # Python looks for NaN among this many results in the time of one evaluation


class Wider(NamedTuple):
    """Gives the same function in mpmath, and the size of argument beyond which doubles may not do."""

    function: Callable[[], Pointwise]
    limit: Callable[[], float]


class Pointwise:
    """`first_try` gives a cheaper function, if there is one, whose first result says whether it served."""

    def __init__(
        self,
        function: Function,
        precision: Precision,
        first_try: Callable[[], Function | None] = lambda: None,
        wider: Wider | None = None,
    ) -> None:
        self.function, self.precision, self._first_try = function, precision, first_try
        self._wider = wider
        self.interpreted = precision.load(function)
        self.switch = Switch([function], precision, self._first_source)
        self.mending = Switch([function], precision, lambda: mending_loop(function))
        self.mending.allowance /= _CARE
        self._dtype = np.dtype(object) if precision.exact else _FLOAT64

    def __call__(self, arguments: Sequence[Any], threads: int | None) -> tuple[Any, ...]:
        """Return each result: numbers if all the arguments are, and else arrays of the broadcast shape."""
        if threads is not None and not (isinstance(threads, _WHOLE) and threads > 0):
            raise ArgumentError(f"threads must be a whole number of at least 1, not {threads!r}.")
        if mpf in map(type, arguments) and self._wider and _needs_mpmath(arguments, self._wider.limit()):
            wide = self._wider.function()(arguments, threads)
            return tuple(part.astype(np.float64) if np.ndim(part) else float(part) for part in wide)
        arrays, shape, direct = self._broadcast(arguments)
        # One allocation: malloc hands two large ones back to the system, and each page then faults again.
        block = np.empty((len(self.function.results), *(shape or (1,))), self._dtype)
        results, count = [block[k] for k in range(len(block))], math.prod(shape)
        if not self.switch.is_due(count):
            self._interpret(arrays, results, slice(None))
            self._widen(arrays, results)
        elif direct and count * self._work < 2 * _WORK_FOR_A_THREAD:
            self._run(count, arrays + results)
        else:
            threads = min(threads or os.process_cpu_count() or 1, count * self._work // _WORK_FOR_A_THREAD)
            self._share(arrays, results, count, max(threads, 1))
        return tuple(results) if shape else tuple(block.ravel().tolist())

    def _first_source(self) -> str:
        first_try = self._first_try()
        return first_loop(first_try) if first_try else array_loop(self.function)

    @cached_property
    def _work(self) -> int:
        return min(Work().of(self._first_try() or self.function) + 20, _MOST_WORK_IN_A_POINT)

    def _broadcast(self, arguments: Sequence[Any]) -> tuple[Arrays, tuple[int, ...], bool]:
        """Return arrays, their broadcast shape, and whether a compiled loop can take them as they are."""
        arrays, shape, direct, exact = [], (), True, self.precision.exact
        for array in arguments:
            if type(array) is not np.ndarray or array.dtype is not _FLOAT64 or exact:
                array = self._as_array(array)
                direct = direct and array.dtype is _FLOAT64
            if (own := array.shape) and own != shape:
                direct = direct and not shape and len(own) == 1
                try:
                    shape = np.broadcast_shapes(shape, own) if shape else own
                except ValueError:
                    raise ArgumentError(f"The shapes {shape} and {own} do not broadcast.") from None
            arrays.append(array)
        return arrays, shape, direct

    def _interpret(self, arrays: Arrays, results: Arrays, rows: slice | NDArray[np.intp]) -> None:
        columns = (np.broadcast_to(array, results[0].shape).flat[rows].tolist() for array in arrays)
        values = [
            self.interpreted(*point, *self.precision.trailing(point)) for point in zip(*columns, strict=True)
        ]
        for result, column in zip(
            results, np.array(values, self._dtype).reshape(-1, len(results)).T, strict=True
        ):
            result.flat[rows] = column

    def _run(self, count: int, columns: Sequence[NDArray[np.float64]]) -> None:
        if not (failures := self.switch.loop(count, columns)):
            return
        size = len(self.function.parameters)
        arrays, results = list(columns[:size]), list(columns[size:])
        if self._first_try() is not None:
            if self.mending.is_due(failures + count // _SCANS_IN_A_POINT):
                failures = self.mending.loop(count, columns)
            else:
                self._interpret(arrays, results, _failed_rows(results))
        if failures:
            self._widen(arrays, results)

    def _widen(self, arrays: Arrays, results: Arrays) -> None:
        """Redo in mpmath the points that are NaN and whose arguments may have made a product overflow."""
        if not self._wider or not (rows := _failed_rows(results)).size:
            return
        given = np.array([np.broadcast_to(array, results[0].shape).flat[rows] for array in arrays], float)
        if (extreme := is_beyond(given, self._wider.limit()).any(axis=0)).any():
            redone = self._wider.function()([*given[:, extreme]], 1)
            for result, values in zip(results, redone, strict=True):
                result.flat[rows[extreme]] = values

    def _share(self, arrays: Arrays, results: Arrays, count: int, threads: int) -> None:
        pieces = threads * math.ceil(count * self._work / (threads * _WORK_IN_A_CALL))
        ranges = list(pairwise(count * k // pieces for k in range(pieces + 1)))
        with ThreadPoolExecutor(threads) as pool:
            spread = pool.map if threads > 1 else map
            list(spread(partial(self._run_range, arrays, results), ranges))

    def _run_range(self, arrays: Arrays, results: Arrays, rows: tuple[int, int]) -> None:
        """NumPy buffers an input only to convert it or to give it a single stride."""
        access: list[Any] = [["readonly"]] * len(arrays) + [["writeonly"]] * len(results)
        with np.nditer(
            [*arrays, *results],
            flags=["external_loop", "buffered", "grow_inner", "ranged", "delay_bufalloc"],
            op_flags=access,
            op_dtypes=[np.float64] * len(access),
            casting="same_kind",
            order="C",
            buffersize=_BUFFER,
        ) as chunks:
            chunks.iterrange = rows  # type: ignore[misc]  # only the stubs call it read-only
            chunks.reset()
            for chunk in chunks:
                self._run(len(chunk[0]), chunk)

    def _as_array(self, argument: Any) -> NDArray[Any]:
        if type(argument) is float and not self.precision.exact:
            return np.array(argument)
        try:
            if isinstance(argument, np.ma.MaskedArray):
                argument = argument.astype(np.float64).filled(np.nan)
            array = np.asarray(argument)
            if array.dtype.kind in "biuf" and not self.precision.exact:
                return array if array.ndim else array.astype(np.float64)
            numbers = [to_number(value, self.precision.exact) for value in array.flat]
        except TypeError, ValueError, ArithmeticError:
            raise ArgumentError(
                f"Expected a real number or an array of them, not {argument!r:.60}."
            ) from None
        return np.array(numbers, self._dtype).reshape(array.shape)


def _failed_rows(results: Arrays) -> NDArray[np.intp]:
    return np.flatnonzero(reduce(np.logical_or, map(np.isnan, results)))


def _needs_mpmath(arguments: Sequence[Any], limit: float) -> bool:
    return any(type(argument) is mpf and is_beyond(argument, limit) for argument in arguments)
