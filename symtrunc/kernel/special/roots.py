"""Both real branches of Lambert's W, and real roots of odd order. They iterate to the working precision."""

from fractions import Fraction
from math import exp, expm1, factorial, inf, log, log1p, nan, sqrt
from typing import Any

from symtrunc.kernel.routine import EPSILON, routine

_STEPS = 40
# 1/e as a double and what that leaves over, so that x + 1/e is had in full.
_BRANCH_HIGH = Fraction(exp(-1))
_BRANCH_LOW = sum(Fraction((-1) ** k, factorial(k)) for k in range(40)) - _BRANCH_HIGH


@routine
def lambert_gap(k: float, *, branch: int) -> float:
    """W(-exp(-1 - k)) on branch 0 or -1: minus the root of r - 1 - log(r) = k that is below or above 1."""
    if not 0 < k < inf:
        return -1.0 if k == 0 else nan if k != inf else 0.0 if branch == 0 else -inf
    # The unknown is y = log(r), in which the equation is well scaled at both ends.
    p = -sqrt(2 * k) if branch == 0 else sqrt(2 * k)
    if k < 2:
        y = p * (1 + p * (-1 / 6 + p * (1 / 36 - p / 270)))
    else:
        y = exp(-1 - k) - 1 - k if branch == 0 else log1p(k + log1p(k))
    if EPSILON < k < 1 / EPSILON:
        for _ in range(_STEPS):
            slope = expm1(y)
            step = (slope - y - k) / slope
            y -= step / (1 - step * (1 + slope) / (2 * slope))
            if abs(step * step * step) < EPSILON * min(y * y, 1.0):
                break
    if branch != 0:
        return -(1 + (k + y))
    return -exp(y) if k < 2 else -exp(-k) * exp(exp(y) - 1)


@routine
def lambert_exp(k: float) -> float:
    """W(exp(k)): the root of w + log(w) = k."""
    if k == inf or k < log(EPSILON):
        return exp(k)
    w = log1p(exp(k)) if k < 2 else k - log(k)
    for _ in range(_STEPS):
        step = (k - w - log(w)) / (1 + w)
        w += w * step
        if not step * step > EPSILON / 4:
            break
    return exp(k) * exp(-w) if k < -1 else w


def _native_principal(context: Any, x: Any) -> Any:
    return _native(context, x, 0)


def _native_lower(context: Any, x: Any) -> Any:
    return _native(context, x, -1)


def _native(context: Any, x: Any, branch: int) -> Any:
    with context.extraprec(context.prec):
        beyond = -x * context.e - 1
    return context.mpf(-1) if 0 <= beyond < 4 * context.eps else context.lambertw(x, branch)


@routine
def _gap(x: float) -> float:
    """The k for which x = -exp(-1 - k). An x that rounding took just past the branch point gives 0."""
    if x > -0.25:
        return -1 - log(-x)
    k = -log1p(-(x + _BRANCH_HIGH + _BRANCH_LOW) / _BRANCH_HIGH)
    return 0.0 if -4 * EPSILON < k < 0 else k


@routine(native=_native_principal)
def lambert_principal(x: float) -> float:
    """W(x) on branch 0."""
    w = lambert_exp(log(x)) if x >= 0 else lambert_gap(_gap(x), branch=0)
    return x * exp(-w) if abs(w) < 0.25 else w  # the log of a small x has lost digits


@routine(native=_native_lower)
def lambert_lower(x: float) -> float:
    """W(x) on branch -1."""
    return lambert_gap(_gap(x), branch=-1)


@routine
def odd_root(x: float, *, order: int) -> float:
    """The real root of an odd order."""
    root: float = pow(abs(x), 1 / order)
    if 0 < root < inf:
        # 1/order is rounded, which shows in the root of a large or small x.
        root += (abs(x) / pow(root, order - 1) - root) / order
    return -root if x < 0 else root
