"""Reading observations from whatever holds them, a block at a time."""

import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from copy import copy
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import DataError, ObservationError

type Block = NDArray[Any]  # a row for each observation: float64, or objects where numbers are kept exact
_ARRAY_BLOCK, _LIST_BLOCK, _ITERATOR_BLOCK = 2**18, 2**16, 2**12


def to_number(value: Any, exact: bool) -> Any:
    """Return a real number as a float or, if `exact`, as a float, Fraction or mpf. Else raise TypeError."""
    if type(value) is float:
        return value
    if exact and isinstance(value, str | Decimal | numbers.Rational):
        return Fraction(int(value) if isinstance(value, numbers.Integral) else str(value))
    if isinstance(
        value, str | bytes | complex | np.complexfloating | np.datetime64 | np.timedelta64
    ) or np.ndim(value):
        raise TypeError(f"{value!r} is not a real number")
    return value if exact and hasattr(value, "_mpf_") else float(value)


def is_several(value: Any) -> bool:
    """Say whether a value is a collection of numbers and not one number, be that text or a 0-d array."""
    if isinstance(value, float | int | str | bytes):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", None) != 0


def blocks(
    data: Any, names: Sequence[str], exact: bool, seen: int = 0, lazily: bool = False
) -> Iterator[Block]:
    """Yield the observations in order. `lazily` takes none from an iterator before it is wanted.

    `names` are those of the coordinates, and `seen` observations came before.
    """
    if hasattr(data, "columns") and set(names) <= set(data.columns):
        data = data[list(names)]
    if isinstance(data, np.ma.MaskedArray):
        data = data.astype(object).filled(np.nan)
    if hasattr(data, "__array__"):
        data = np.asarray(data)
    if isinstance(data, Mapping | Set) or not is_several(data):
        raise DataError(
            f"The data must be a list, an array or an iterator of observations, not {data!r:.60}."
        )
    if isinstance(data, list | tuple | range | np.ndarray):
        size = _ARRAY_BLOCK if isinstance(data, np.ndarray) else _LIST_BLOCK
        parts: Iterable[Any] = (data[start : start + size] for start in range(0, len(data), size))
    elif lazily:
        yield from _one_by_one(data, names, exact, seen)
        return
    else:
        # An iterator may hand out the same row again and again, refilled.
        rows = (row if type(row) is float else copy(row) for row in data)
        parts = iter(lambda: list(islice(rows, _ITERATOR_BLOCK)), [])
    for part in parts:
        block = None if exact else _as_block(part, len(names))
        yield from _one_by_one(part, names, exact, seen) if block is None else [block]
        seen += len(part)


def _as_block(part: Any, coordinates: int) -> Block | None:
    try:
        array = np.asarray(part)
    except ValueError:  # rows of different lengths
        return None
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "biuf" or array.shape[1:] != (coordinates,):
        return None
    return np.asarray(array, np.float64)


def _one_by_one(rows: Iterable[Any], names: Sequence[str], exact: bool, seen: int) -> Iterator[Block]:
    for position, row in enumerate(rows, start=seen + 1):
        try:
            values = [to_number(value, exact) for value in (row if is_several(row) else [row])]
        except TypeError, ValueError, ArithmeticError:
            raise ObservationError(position, repr(row), "is not made of finite real numbers.") from None
        if len(values) != len(names):
            raise ObservationError(
                position, repr(row), f"must have one number for each of {', '.join(names)}."
            )
        yield np.array([values], dtype=object if exact else np.float64)
