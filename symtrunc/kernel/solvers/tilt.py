"""The tilt of a uniform law that has given means. A close guess leaves the exact solver one step to take."""

from collections.abc import Sequence
from math import exp, inf, nan

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.integrals import LogIntegral
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.routine import Pack, routine
from symtrunc.kernel.solvers.interval import Evaluate, climb_instead, negligible
from symtrunc.kernel.totals.forms import degree
from symtrunc.kernel.totals.gauss import gauss_legendre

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
# The rough rule for a quadratic tilt: the right half of a symmetric one on [-1, 1].
_NODES, _WEIGHTS = (column[10:] for column in gauss_legendre(20, -1))
_STEEPEST = 30  # the size of exponent beyond which that rule is no guide
_ROUGH_STEPS = 8


def close_guess(objective: Expr, unknowns: Sequence[Symbol], start: Sequence[Expr]) -> list[Expr] | None:
    """Return a guess at the maximiser, if the objective is the log-likelihood of a tilted uniform law.

    It must be linear less a multiple of log ∫ exp(g) du, for a g that is linear in the unknowns and at most
    quadratic in u.
    """
    totals = objective.atoms(LogIntegral)
    if len(totals) != 1 or len(unknowns) > 2:
        return None
    (total,) = totals
    u, marker = total.variable, sp.Dummy()
    if (highest := degree(total.exponent, u)) > 2:
        return None
    outer = objective.xreplace({total: marker})
    slope = total.exponent.diff(u)
    shift, linear, square = total.exponent.subs(u, 0), slope.subs(u, 0), slope.diff(u) / 2
    # The statistic of each unknown is p·u + q·u², whose mean at the maximum is the target.
    p, q = ([part.diff(x) for x in unknowns] for part in (linear, square))
    targets = [-outer.diff(x) / outer.diff(marker) - shift.diff(x) for x in unknowns]
    a, b = (part.subs(dict.fromkeys(unknowns, 0)) for part in (linear, square))
    fixed = sp.Tuple(outer.diff(marker), *p, *q, *targets, a, b, total.lower, total.upper)
    if fixed.has(*unknowns, u, marker, sp.oo, -sp.oo, sp.zoo, sp.nan) or (p[0], q[0]) == (0, 0):
        return None
    if highest < 2:
        mean = targets[0] / p[0]
        tilt = Invoke(_linear_tilt.function(), [mean - total.lower, total.upper - mean])
        return [(tilt - a) / p[0]] if len(unknowns) == 1 else None
    if len(unknowns) == 1:  # the maximiser for a normal law that is not cut
        (rate,), (bend,), (target,) = p, q, targets
        if bend == 0:
            start = [-(2 * b * target / rate + a) / rate]
        else:
            start = [-2 * bend / (4 * bend * target + rate**2) - b / bend]
    function = _quadratic_tilt.function(**dict.fromkeys(("start", "p", "q", "targets"), len(unknowns)))
    arguments = [total.lower, total.upper, a, b, *start, *p, *q, *targets]
    return [Invoke(function, arguments, index) for index in range(len(unknowns))]


@routine
def _linear_tilt(below: float, above: float) -> float:
    """Return the tilt, to 8 digits, that puts the mean at these distances from the ends."""
    unit = 1 / (below + above)
    t = 4 * (below * unit) * (above * unit)
    t2 = t * t
    p = [_NUMERATOR[i] + _NUMERATOR[i + 1] * t for i in range(0, 8, 2)]
    q = [_DENOMINATOR[i] + _DENOMINATOR[i + 1] * t for i in range(0, 8, 2)]
    top = p[0] + p[1] * t2 + (p[2] + p[3] * t2) * (t2 * t2)
    bottom = q[0] + q[1] * t2 + (q[2] + q[3] * t2) * (t2 * t2)
    return 4 * ((below - above) * unit) * unit * top / (t * bottom) if below > 0 and above > 0 else nan


@routine
def _rough_moments(a: float, b: float) -> tuple[float, float, float, float, float]:
    """Return the means of t and t² under exp(a·t + b·t²) on [-1, 1], and their covariances, roughly."""
    s0 = s1 = s2 = s3 = s4 = 0.0
    for i in range(len(_NODES)):
        t = float(_NODES[i])
        square = t * t
        right, left = exp(b * square + a * t), exp(b * square - a * t)
        even, odd = (right + left) * _WEIGHTS[i], (right - left) * (_WEIGHTS[i] * t)
        s0 += even
        s1 += odd
        s2 += even * square
        s3 += odd * square
        s4 += even * (square * square)
    unit = 1 / s0
    m1, m2 = s1 * unit, s2 * unit
    return m1, m2, m2 - m1 * m1, s3 * unit - m1 * m2, s4 * unit - m2 * m2


@routine
def _quadratic_tilt(
    lower: float, upper: float, a: float, b: float, start: Pack, p: Pack, q: Pack, targets: Pack
) -> tuple[float, ...]:
    """Return the one or two unknowns that meet their targets, to about 8 digits, or else the start."""
    # Everything is first written in t, where u = centre + half·t.
    centre, half = (lower + upper) / 2, (upper - lower) / 2
    odd = [(p[i] + 2 * q[i] * centre) * half for i in range(len(p))]
    even = [q[i] * half * half for i in range(len(p))]
    wanted = [targets[i] - (p[i] + q[i] * centre) * centre for i in range(len(p))]
    x = list(start)
    for _ in range(_ROUGH_STEPS):
        slope = (a + 2 * b * centre) * half + sum(odd[i] * x[i] for i in range(len(p)))
        curvature = b * half * half + sum(even[i] * x[i] for i in range(len(p)))
        if not abs(slope) + abs(curvature) < _STEEPEST:
            break
        m1, m2, c11, c12, c22 = _rough_moments(slope, curvature)
        gaps = [wanted[i] - odd[i] * m1 - even[i] * m2 for i in range(len(p))]
        bends = [
            odd[i] * (odd[j] * c11 + even[j] * c12) + even[i] * (odd[j] * c12 + even[j] * c22)
            for i in range(len(p))
            for j in range(i + 1)
        ]
        if len(p) == 1:
            steps = [gaps[0] / bends[0]]
        else:
            unit = 1 / (bends[0] * bends[2] - bends[1] * bends[1])
            steps = [(gaps[i] * bends[2 - 2 * i] - gaps[1 - i] * bends[1]) * unit for i in range(2)]
        x = [x[i] + steps[i] for i in range(len(p))]
        if sum(gaps[i] * steps[i] for i in range(len(p))) < 1e-8:
            return (*x,)
    return (*start,)


@routine
def climb_from_guess(
    lower: float, upper: float, start: float, guess: float, *given: float, evaluate: Evaluate
) -> tuple[float, float]:
    """Return the maximiser and the sup on [lower, upper], by one Newton step if the guess is close."""
    guess = lower if guess < lower else upper if guess > upper else guess
    value, slope, bend = evaluate(guess, *given)
    x = guess + slope / bend
    x = lower if x < lower else upper if x > upper else x
    gain = slope * (x - guess)
    value += gain / 2
    # The bend of this objective changes slowly, so a negligible gain proves that the maximum is near.
    if not (gain <= negligible(value) and 0 < bend < inf and lower <= upper):
        x, value = climb_instead(lower, upper, x if gain < 1 else start, 0.0, *given, evaluate=evaluate)
    return x, value
