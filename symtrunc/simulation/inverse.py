"""Inverse distribution functions, derived from a log density in one real coordinate.

Each rule returns a function of (values, low, high): the parameters' values and the ends of the support. That
gives a sampler, or None where the inverse would lose digits.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy as sp
from scipy.special import ndtr, ndtri
from sympy import Dummy, Expr, Symbol

from symtrunc.derivation.normaliser.terms import line
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.source import Column, Sampler, Source

type Values = Mapping[Symbol, Any]
type Inverse = Callable[[Values, float, float], Sampler | None]
_LEAST_NORMAL_MASS = 1e-6
_LEAST_RELATIVE_WIDTH = 1e-4


def derive_inverse(log_density: Expr, x: Symbol) -> Inverse | None:
    """Recognise a normal law, or one that some function of x makes exponential, cut or not."""
    if not log_density.has(x):
        return lambda values, low, high: lambda source, size: [source.uniform(size, low, high)]
    if log_density.has(sp.Abs, sp.sign, sp.Max, sp.Min, sp.Piecewise, sp.floor, sp.ceiling):
        return None
    slope = log_density.diff(x)
    if not slope.has(x):
        return partial(_exponential, slope)
    if moments := normal_moments(log_density, x):
        return partial(_normal, *moments)
    for scale in sp.ordered(log_density.atoms(sp.log, sp.exp, sp.Pow)):
        inner, level = scale.args[0], Dummy()
        if not inner.has(x) or (parts := line(inner, x)) is None or any(a.has(x) for a in scale.args[1:]):
            continue
        rate = sp.cancel((slope - scale.diff(x, 2) / scale.diff(x)) / scale.diff(x))
        if not rate.has(x):
            undo = level ** (1 / scale.exp) if scale.is_Pow else scale.inverse()(level)
            positive = sp.S.One if isinstance(scale, sp.exp) else inner
            return partial(_rescaled, rate, x, scale, positive, level, (undo - parts[1]) / parts[0])
    return None


def normal_moments(log_density: Expr, x: Symbol) -> tuple[Expr, Expr] | None:
    """Return the mean and the variance, if the log density is quadratic in x."""
    parts = line(log_density.diff(x), x)
    if parts is None or parts[0] == 0:
        return None
    return sp.factor(-parts[1] / parts[0]), sp.factor(-1 / parts[0])


def _inside(values: Column, low: float, high: float) -> list[Column]:
    """Keep rounding from reaching a finite end, which may be outside the sample space."""
    ends = (end if np.isinf(end) else np.nextafter(end, other) for end, other in ((low, high), (high, low)))
    return [values.clip(*ends, out=values)]


def _exponential(rate: Expr, values: Values, low: float, high: float) -> Sampler:
    slope = float(evaluate(rate, values))
    reach = -abs(slope) * (high - low)

    def draw(source: Source, size: int) -> list[Column]:
        if abs(reach) < 2**-60:
            return [source.uniform(size, low, high)]
        fall = np.log1p(source.uniform(size, np.expm1(reach), 0.0)) / slope
        return _inside(fall + (high if slope > 0 else low), low, high)

    return draw


def _rescaled(
    rate: Expr,
    x: Symbol,
    scale: Expr,
    positive: Expr,
    level: Symbol,
    undo: Expr,
    values: Values,
    low: float,
    high: float,
) -> Sampler | None:
    """`scale` is monotone in x where `positive` is, and there has an exponential law."""
    ends = {**values, x: np.array([low, high])}
    first, last = np.sort(evaluate(scale, ends))
    wide = last - first >= _LEAST_RELATIVE_WIDTH * min(abs(first), abs(last))
    if not (wide and first < last and np.all(evaluate(positive, ends) >= 0)):
        return None
    levels = _exponential(rate, values, first, last)

    def draw(source: Source, size: int) -> list[Column]:
        with np.errstate(all="ignore"):
            return _inside(evaluate(undo, {**values, level: levels(source, size)[0]}), low, high)

    return draw


def _normal(mean: Expr, variance: Expr, values: Values, low: float, high: float) -> Sampler | None:
    centre, spread = float(evaluate(mean, values)), float(np.sqrt(evaluate(variance, values)))
    if (low, high) == (-np.inf, np.inf):
        return lambda source, size: [centre + spread * source.normal(size)]
    spread = -spread if low > centre else spread  # the lower tail is the one that keeps its digits
    first, last = np.sort(ndtr((np.array([low, high]) - centre) / spread))
    if not last - first > _LEAST_NORMAL_MASS:
        return None
    return lambda source, size: _inside(centre + spread * ndtri(source.uniform(size, first, last)), low, high)
