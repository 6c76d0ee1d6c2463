"""The statistics (n, s, m) as exact numbers, from data or as a caller gives them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.numeric import vectorised
from symtrunc.bayes.quadrature import Reals
from symtrunc.bayes.setting import Setting
from symtrunc.errors import ArgumentError, DataError, ObservationError
from symtrunc.sequential.observations import blocks

type Statistics = tuple[Expr, list[Expr], list[Expr]]
_BITS = 256


def observations(setting: Setting, data: Any) -> Reals:
    """The data with one row for each coordinate, checked against the sample space."""
    family = setting.family
    read = list(blocks(data, [symbol.name for symbol in family.observation], exact=False))
    if not read:
        raise DataError("There are no observations.")
    rows = np.concatenate(read)
    parts = [family.sample_space, *family.Y.values(), *family.T.values()]
    inside, *statistics = vectorised(family.observation, list(map(setting.fixed, parts)))(*rows.T)
    whole = rows[:, [symbol in family.integers for symbol in family.observation]]
    fits = (inside == 1) & np.isfinite([*rows.T, *statistics]).all(0) & (whole == np.rint(whole)).all(1)
    if not fits.all():
        index = int(np.argmin(fits))
        shown = ", ".join(map(str, rows[index]))
        raise ObservationError(index + 1, shown, "is not a value that the family can take.")
    return rows.T


def _mean(statistic: Expr, symbols: Sequence[Symbol], columns: Reals) -> Expr:
    """The mean at a high precision, since a spread far from 0 lives in its last digits."""
    rows, repeats = np.unique(columns.T, axis=0, return_counts=True)
    function = sp.lambdify(symbols, statistic, "mpmath", dummify=True, docstring_limit=0)
    with mpmath.workprec(_BITS):
        values = (function(*map(mpmath.mpf, row)) for row in rows.tolist())
        return (
            sp.Rational(sp.Float(mpmath.fdot(values, repeats.tolist()), precision=_BITS)) / columns.shape[1]
        )


def exact_statistics(setting: Setting, data: Any) -> Statistics:
    family, columns = setting.family, observations(setting, data)
    s = [_mean(setting.fixed(y), family.observation, columns) for y in family.Y.values()]
    cuts = list(map(setting.fixed, family.T.values()))
    largest = [columns[:, [values.argmax()]] for values in vectorised(family.observation, cuts)(*columns)]
    m = [_mean(cut, family.observation, column) for cut, column in zip(cuts, largest, strict=True)]
    return sp.Integer(columns.shape[1]), s, m


def _exact(values: Any, count: int, name: str) -> list[Expr]:
    listed = list(values) if isinstance(values, Iterable) else [values]
    if len(listed) != count:
        raise ArgumentError(f"{name} needs {count} number(s) for this family, not {len(listed)}.")
    try:
        ratios = [v if isinstance(v, int | Fraction | sp.Rational) else Fraction(float(v)) for v in listed]
    except TypeError, ValueError, OverflowError:
        raise ArgumentError(f"{name} must be finite and real, not {values!r}.") from None
    return list(map(sp.Rational, ratios))


def checked_statistics(setting: Setting, statistics: Any) -> Statistics:
    if not isinstance(statistics, tuple | list) or len(statistics) != 3:
        raise ArgumentError("statistics must be (n, s, m): the size, the means of Y and the maxima of T.")
    n, s, m = statistics
    (size,) = _exact(n, 1, "n")
    if size <= 0:
        raise ArgumentError(f"n must be positive, not {n}.")
    return size, _exact(s, len(setting.eta), "s"), _exact(m, len(setting.theta), "m")
