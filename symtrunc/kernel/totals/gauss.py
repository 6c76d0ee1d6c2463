"""Gauss-Legendre rules."""

from fractions import Fraction
from math import cos, pi


def gauss_legendre(count: int, start: int = 0) -> tuple[tuple[Fraction, ...], tuple[Fraction, ...]]:
    """Return the nodes and weights that average over [start, 1], by Newton's method in fixed point."""
    one = 1 << 96
    nodes, weights = [], []
    for i in range(count):
        x = round(-cos(pi * (i + 0.75) / (count + 0.5)) * one)
        for _ in range(5):
            previous, value = one, x
            for k in range(2, count + 1):
                previous, value = value, ((2 * k - 1) * x * value // one - (k - 1) * previous) // k
            across = one - x * x // one
            slope = count * (previous - x * value // one) * one // across
            x -= value * one // slope
        nodes.append(start + (1 - start) * Fraction(one + x, 2 * one))
        weights.append(Fraction(one**4 // (across * slope * slope), one))
    return tuple(nodes), tuple(weights)
