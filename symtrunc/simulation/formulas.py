"""Formulas and conditions on arrays: their values at points, and bounds on them over boxes.

Neither compiles anything, since a calibration meets hundreds of formulas and uses each briefly. NumPy's
warnings are the caller's to silence.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp
from scipy import special
from sympy import Basic, Symbol

from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import excess
from symtrunc.symbolic.floats import ELEMENTARY, FOLDS, Evaluator, Point

type Bounds = tuple[Any, Any]
"""The least and greatest value; of a condition, whether it holds everywhere and whether it may somewhere."""

_GAMMA_TROUGH = 1.4616321449683623
_ANYWHERE = (-np.inf, np.inf)
# Each function of its last argument falls up to a trough and rises after it. Then comes its domain.
_VALLEYS: dict[Any, tuple[Callable[..., Any], float, tuple[float, float]]] = {
    **{
        getattr(sp, name): (getattr(np, name), -np.inf, _ANYWHERE)
        for name in ("exp", "sinh", "tanh", "asinh", "atan", "floor", "sign")
    },
    sp.ceiling: (np.ceil, -np.inf, _ANYWHERE),
    sp.erf: (special.erf, -np.inf, _ANYWHERE),
    sp.erfc: (special.erfc, np.inf, _ANYWHERE),
    sp.log: (np.log, -np.inf, (0, np.inf)),
    sp.asin: (np.asin, -np.inf, (-1, 1)),
    sp.acos: (np.acos, np.inf, (-1, 1)),
    sp.atanh: (np.atanh, -np.inf, (-1, 1)),
    sp.acosh: (np.acosh, -np.inf, (1, np.inf)),
    sp.Abs: (np.abs, 0, _ANYWHERE),
    sp.cosh: (np.cosh, 0, _ANYWHERE),
    sp.gamma: (special.gamma, _GAMMA_TROUGH, (0, np.inf)),
    sp.loggamma: (special.gammaln, _GAMMA_TROUGH, (0, np.inf)),
    sp.factorial: (lambda x: special.gamma(x + 1), _GAMMA_TROUGH - 1, (-1, np.inf)),
    sp.polygamma: (lambda order, x: special.digamma(x), -np.inf, (0, np.inf)),  # only first derivatives occur
    sp.besseli: (special.iv, -np.inf, (0, np.inf)),
    sp.besselk: (special.kv, np.inf, (0, np.inf)),
}


def _unknown(formula: Basic, values: Point) -> Any:
    raise UnavailableError(f"{formula} cannot be computed for a simulation. Give a sampler of your own.")


evaluate = Evaluator({head: function for head, (function, _, _) in _VALLEYS.items()}, _unknown)


def enclose(formula: Basic, box: Mapping[Symbol, Bounds]) -> Bounds:
    """Return bounds on a formula where it is real, as each symbol ranges within its own. NaN is no bound."""
    if formula.is_Symbol:
        return box[formula]
    if not formula.free_symbols:
        return (evaluate(formula, {}),) * 2
    if formula.is_Relational:
        return _sign_test(formula, *enclose(excess(formula), box))
    if isinstance(formula, sp.Piecewise):
        return _cases(formula, box)
    if formula.func in FOLDS:
        lows, highs = zip(*(enclose(part, box) for part in formula.args), strict=True)
        return reduce(FOLDS[formula.func], lows), reduce(FOLDS[formula.func], highs)
    if formula.is_Mul:
        return reduce(_product, (enclose(part, box) for part in formula.args))
    if formula.is_Pow:
        if formula.exp.free_symbols:
            return enclose(sp.exp(formula.exp * sp.log(formula.base), evaluate=False), box)
        return _power(*enclose(formula.base, box), float(formula.exp))
    if isinstance(formula, sp.sin | sp.cos | sp.tan):
        return _wave(formula.func, *enclose(formula.args[0], box))
    if formula.func not in _VALLEYS or any(order.free_symbols for order in formula.args[:-1]):
        return _ANYWHERE
    function, trough, domain = _VALLEYS[formula.func]
    orders = map(float, formula.args[:-1])
    low, high = (np.clip(end, *domain) for end in enclose(formula.args[-1], box))
    first, last, least = function(*orders, np.array([low, high, np.clip(trough, low, high)]))
    return least, np.maximum(first, last)


def _sign_test(relation: Basic, low: Any, high: Any) -> Bounds:
    if isinstance(relation, sp.Eq | sp.Ne):
        zero, apart = (low == 0) & (high == 0), (low > 0) | (high < 0)
        return (zero, ~apart) if isinstance(relation, sp.Eq) else (apart, ~zero)
    return (high < 0, ~(low >= 0)) if isinstance(relation, sp.Lt | sp.Gt) else (high <= 0, ~(low > 0))


def _cases(formula: sp.Piecewise, box: Mapping[Symbol, Bounds]) -> Bounds:
    least, most, settled = np.inf, -np.inf, np.False_
    for arm, test in formula.args:
        (low, high), (always, ever) = enclose(arm, box), enclose(test, box)
        least = np.minimum(least, np.where(ever & ~settled, low, np.inf))
        most = np.maximum(most, np.where(ever & ~settled, high, -np.inf))
        settled = settled | always
    return least, most


def _product(first: Bounds, second: Bounds) -> Bounds:
    corners = [x * y for x in first for y in second]
    # fmin passes over 0·inf, whose neighbours bound it, but must not pass over an end that is unknown.
    least = reduce(np.minimum, (*first, *second))
    unknown = np.where(np.isnan(least), np.nan, 0)
    return reduce(np.fmin, corners) + unknown, reduce(np.fmax, corners) + unknown


def _power(low: Any, high: Any, exponent: float) -> Bounds:
    if not exponent.is_integer():
        low, high = np.maximum(low, 0), np.maximum(high, 0)
    elif exponent % 2 == 0:
        low, high = np.abs(np.clip(0, low, high)), np.maximum(-low, high)
    ends = low**exponent, high**exponent
    pole = (exponent < 0) & (low < 0) & (high >= 0)
    return np.where(pole, -np.inf, np.minimum(*ends)), np.where(pole, np.inf, np.maximum(*ends))


def _wave(head: Any, low: Any, high: Any) -> Bounds:
    def passes(phase: float, period: float = 2 * np.pi) -> Any:
        return np.ceil((low - phase) / period) <= np.floor((high - phase) / period)

    ends = ELEMENTARY[head](low), ELEMENTARY[head](high)
    if head is sp.tan:
        pole = passes(np.pi / 2, np.pi)
        return np.where(pole, -np.inf, ends[0]), np.where(pole, np.inf, ends[1])
    crest = np.pi / 2 if head is sp.sin else 0
    return np.where(passes(crest + np.pi), -1, np.minimum(*ends)), np.where(
        passes(crest), 1, np.maximum(*ends)
    )
