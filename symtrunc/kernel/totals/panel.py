"""One panel of the general quadrature: Clenshaw-Curtis, for an integral or for a block of a sum.

A ray is the set of x = origin + direction·d for d > 0. Integrals run over u = log(d), where a power of d at
either end of the ray is a straight line. The callee `integrand(x, origin, base, offset, u, *given)` returns
the exponent plus u, then the features; x = origin + base + offset comes in parts too, so that x - p can be
had in full.
"""

from collections.abc import Callable
from fractions import Fraction
from math import cos, exp, expm1, factorial, inf, log, nan, pi, sin
from typing import Any

from mpmath import bernfrac

from symtrunc.kernel.routine import Pack, routine
from symtrunc.kernel.totals.summary import monomials, underflow

Integrand = Callable[..., Any]

DEGREE = 32
OVERFLOW = 709.78  # of exp on floats; at any precision x is infinite beyond it too, which bounds the work

_NODES = tuple(sin(pi * i / (2 * DEGREE)) ** 2 for i in range(DEGREE + 1))
# The coefficients of the Euler-Maclaurin formula for midpoints.
_MIDPOINT = tuple(
    (Fraction(2, 4**r) - 1) * Fraction(*bernfrac(2 * r)) / factorial(2 * r) for r in range(1, DEGREE + 1)
)


@routine
def at_log(origin: float, direction: float, u: float, *given: float, integrand: Integrand) -> Any:
    """The integrand at the distance exp(u) along a ray."""
    offset = direction * (exp(u) if u < OVERFLOW else inf)
    return (*integrand(origin + offset, origin, 0.0, offset, u, *given),)


@routine
def sample(
    origin: float,
    direction: float,
    start: float,
    distance: float,
    t: float,
    *given: float,
    integrand: Integrand,
    whole: bool,
) -> Any:
    """The integrand at t from a point of a ray: in terms for a sum, else in u. `start` is log(distance)."""
    base = direction * distance
    if whole:
        u = log(distance + t)
        values = [*integrand(origin + base + direction * t, origin, base, direction * t, u, *given)]
        return values[0] - u, *values[1:]
    if abs(t) < 0.7 and abs(start) < 600:
        offset = base * expm1(t)
        return (*integrand(origin + base + offset, origin, base, offset, start + t, *given),)
    return (*at_log(origin, direction, start + t, *given, integrand=integrand),)


@routine
def rule_weights(terms: float, *, degree: int) -> Any:
    """The first half of the weights that average a polynomial over so many midpoints: inf for an integral."""
    cosines = [0.0] * degree
    for i in range(degree):
        cosines[i] = cos(2 * pi * i / degree)
    weights = [0.0] * (degree // 2 + 1)
    spacing = 2 / terms
    for j in range(degree // 2 + 1):
        # The average of the Chebyshev polynomial of degree 2j, from its odd derivatives at 1.
        square = 4.0 * j * j
        average = 1 / (1 - square)
        derivative = square * spacing * spacing
        for r in range(j if spacing > 0 else 0):
            average += _MIDPOINT[r] * derivative
            derivative *= (square - (2 * r + 1) * (2 * r + 1)) / (4 * r + 3) * spacing
            derivative *= (square - (2 * r + 2) * (2 * r + 2)) / (4 * r + 5) * spacing
        average *= (1.0 if j == 0 or 2 * j == degree else 2.0) / degree
        for i in range(degree // 2 + 1):
            weights[i] += average * cosines[i * j % degree]
    weights[0] /= 2
    return (*weights,)


@routine
def panel(
    origin: float,
    direction: float,
    start: float,
    distance: float,
    begin: float,
    length: float,
    terms: int,
    top: float,
    rule: Pack,
    centre: Pack,
    *given: float,
    integrand: Integrand,
    order: int,
    whole: bool,
    any_precision: bool,
) -> Any:
    """The totals of exp(exponent - top) times the monomials about a centre, from `begin` for a signed length.

    A positive `terms` asks for just that many, one by one. The results are the top, raised if need be; the
    exponent at each end; and for each monomial its total, the error, the total of its size, and its last
    size.
    """
    weights = list(rule)
    degree = 2 * (len(rule) - 1)
    sums = [0.0] * len(monomials(centre, order=order))
    sizes = [0.0] * len(sums)
    last = [0.0] * len(sums)
    # The two highest Chebyshev coefficients measure what the nodes fail to resolve.
    even = [0.0] * len(sums)
    odd = [0.0] * len(sums)
    first = height = nan
    for i in range(terms if terms > 0 else degree + 1):
        if whole and terms > 0:
            node, weight, swing = (i + 0.5) / terms, 1 / terms, 0.0
            t = begin + (i + 0.5 if length > 0 else -i - 0.5)
        else:
            node = sin(pi * i / (2 * degree)) ** 2 if any_precision else _NODES[i]
            weight = weights[min(i, degree - i)]
            swing = (1 - 2 * (i % 2)) * (0.5 if i == 0 or i == degree else 1.0) / degree
            t = begin + length * node
        values = [*sample(origin, direction, start, distance, t, *given, integrand=integrand, whole=whole)]
        height = values[0]
        if i == 0:
            first = height
        if height - top > 30 and height < inf:
            shrink = exp(top - height) if height - top < underflow() else 0.0
            for k in range(len(sums)):
                sums[k] *= shrink
                sizes[k] *= shrink
                even[k] *= shrink
                odd[k] *= shrink
            top = height
        if height - top < -underflow() or height == -inf:
            last[:] = [0.0] * len(sums)
            continue
        mass = exp(height - top)
        last[:] = [*monomials([values[1 + k] - centre[k] for k in range(len(centre))], order=order)]
        for k in range(len(sums)):
            value = mass * last[k]
            last[k] = abs(value)
            sums[k] += weight * value
            sizes[k] += weight * last[k]
            even[k] += swing * value
            odd[k] += swing * (2 - 4 * node) * value
    span = abs(length)
    return (
        top,
        first,
        height,
        *[span * total for total in sums],
        *[span * (abs(even[k]) + abs(odd[k])) for k in range(len(sums))],
        *[span * size for size in sizes],
        *last,
    )
