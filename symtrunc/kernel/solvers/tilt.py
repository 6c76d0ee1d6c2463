"""The tilt of a uniform law that has a given mean, with no loop unless the first guess fails."""

from __future__ import annotations

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.integrals import LogIntegral
from symtrunc.kernel.routine import routine
from symtrunc.kernel.solvers.interval import Evaluate, climb, negligible

# With y = coth z - 1/z and t = 1 - y², z·t/(2y) runs from 1 to 3/2. This rational function of t, fitted by
# weighted least squares, is within 1e-8 of it. Its error costs time, never accuracy.
_NUMERATOR = (
    *(0.99999999198, -4.75448504097, 17.5478776286, -26.48869634),
    *(46.1488221169, -12.669011733, 49.8446064928, 37.1855597884),
)
_DENOMINATOR = (
    *(1.0, -5.00448900509, 18.6118323109, -30.3703905759),
    *(51.0722559646, -23.638895779, 56.4015063614, 3.80462876272),
)


def tilt_of(objective: Expr, x: Symbol) -> tuple[Expr, Expr, Expr, Expr] | None:
    """Return (below, above, rate, offset) if the objective is linear less a multiple of log ∫ exp(tilt·u) du.

    The tilt is rate·x + offset. At the maximum, the mean of u lies `below` over the lower limit and `above`
    under the upper one.
    """
    totals = objective.atoms(LogIntegral)
    if len(totals) != 1:
        return None
    (total,) = totals
    u, marker = total.variable, sp.Dummy()
    outer = objective.xreplace({total: marker})
    weight, pull, tilt = -outer.diff(marker), outer.diff(x), total.exponent.diff(u)
    rate, shift = tilt.diff(x), total.exponent.diff(x).subs(u, 0)
    fixed = sp.Tuple(weight, pull, rate, shift, tilt.subs(x, 0), total.lower, total.upper)
    if rate == 0 or fixed.has(x, u, marker, sp.oo, -sp.oo, sp.zoo, sp.nan):
        return None
    mean = (pull / weight - shift) / rate
    return mean - total.lower, total.upper - mean, rate, tilt.subs(x, 0)


@routine
def _guess(below: float, above: float) -> float:
    """Return the tilt, to 8 digits, that puts the mean at these distances from the ends."""
    unit = 1 / (below + above)
    t = 4 * (below * unit) * (above * unit)
    t2 = t * t
    p = [_NUMERATOR[i] + _NUMERATOR[i + 1] * t for i in range(0, 8, 2)]
    q = [_DENOMINATOR[i] + _DENOMINATOR[i + 1] * t for i in range(0, 8, 2)]
    top = p[0] + p[1] * t2 + (p[2] + p[3] * t2) * (t2 * t2)
    bottom = q[0] + q[1] * t2 + (q[2] + q[3] * t2) * (t2 * t2)
    return 4 * ((below - above) * unit) * unit * top / (t * bottom)


@routine
def climb_tilt(
    lower: float,
    upper: float,
    start: float,
    below: float,
    above: float,
    rate: float,
    offset: float,
    *given: float,
    evaluate: Evaluate,
) -> tuple[float, float]:
    """Return the maximiser and the sup on [lower, upper], by one Newton step from a close guess."""
    guess = (_guess(below, above) - offset) / rate
    guess = lower if guess < lower else upper if guess > upper else guess
    value, slope, bend = evaluate(guess, *given)
    x = guess + slope / bend
    x = lower if x < lower else upper if x > upper else x
    gain = slope * (x - guess)
    value += gain / 2
    # This objective is self-concordant, so a negligible gain proves that the maximum is near.
    if not (gain <= negligible(value) and bend > 0 and lower <= upper and below > 0 and above > 0):
        x, value = climb(lower, upper, start, 0.0, *given, evaluate=evaluate)
    return x, value
