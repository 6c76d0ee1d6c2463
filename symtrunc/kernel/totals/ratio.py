"""A first try at a sum whose terms have the ratio (p·k + q)/(r·k + s): Poisson, binomial and their kin."""

from math import ceil, floor, inf, log1p, nan
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.kernel.routine import EPSILON, routine
from symtrunc.kernel.totals.forms import degree

_TERMS = 1024


def ratio_of(exponent: Expr, x: Symbol) -> list[Expr] | None:
    """Return [p, q, r, s] if exp(exponent) grows by the factor (p·x + q)/(r·x + s) from x to x + 1."""
    rate, factors = sp.S.Zero, {1: sp.S.One, -1: sp.S.One}
    for term in sp.Add.make_args(exponent):
        weight, part = term.as_independent(x, as_Add=False)
        if degree(part, x) <= 1:
            rate += term.diff(x)
            continue
        if not (isinstance(part, sp.log | sp.loggamma) and weight in (1, -1)):
            return None
        z = part.args[0]
        if isinstance(part, sp.log):
            factors[weight] *= z.subs(x, x + 1)
            factors[-weight] *= z
        elif z.diff(x) in (1, -1):
            factors[weight * z.diff(x)] *= z if z.diff(x) == 1 else z - 1
        else:
            return None
    if any(degree(line, x) > 1 for line in factors.values()):
        return None
    lines = sp.exp(rate) * factors[1], factors[-1]
    return [entry for line in lines for entry in (line.diff(x), line.subs(x, 0))]


@routine
def ratio_sum(
    lower: float, upper: float, first: float, p: float, q: float, r: float, s: float, *, size: int
) -> Any:
    """The log sum, the mean and the variance of x, from the exponent at the first term; or NaN."""
    start, count = ceil(lower), floor(upper) - ceil(lower) + 1
    weight, rest, mean, squares = 1.0, 0.0, 0.0, 0.0
    for k in range(1, _TERMS):
        x = start + (k - 1)
        ratio = (p * x + q) / (r * x + s)
        # The ratio is monotone, so its value here and its limit bound all that follow.
        spent = weight * k * k <= EPSILON / 1024 * squares and ratio < 0.9 and p < 0.9 * r
        if (k == count or spent) and abs(first) + squares + rest < inf:
            return (*[first + log1p(rest), start + mean, squares / (1 + rest)][:size],)
        if not (ratio >= 0 and r >= 0 and r * x + s > 0 and k < count and 1e-290 < weight < inf):
            break
        weight *= ratio
        share = weight / (1 + rest + weight)
        squares += (1 + rest) * share * (k - mean) * (k - mean)
        mean += share * (k - mean)
        rest += weight
    return (*[nan for _ in range(size)],)
