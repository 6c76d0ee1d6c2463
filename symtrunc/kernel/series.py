"""Short polynomials that are good to the last bit of a double, and the one for log."""

from collections.abc import Sequence
from fractions import Fraction


def economise(series: Sequence[Fraction], low: Fraction, high: Fraction, terms: int) -> list[float]:
    """Shorten a power series on [low, high] by taking multiples of Chebyshev's polynomials off its top."""
    slope, shift = 2 / (high - low), -(high + low) / (high - low)
    chebyshev, zero = [[Fraction(1)], [shift, slope]], Fraction(0)
    while len(chebyshev) < len(series):
        older, last = chebyshev[-2:]
        parts = zip([*last, zero], [zero, *last], [*older, zero, zero], strict=True)
        chebyshev.append([2 * (shift * same + slope * lower) - old for same, lower, old in parts])
    kept = list(series)
    while len(kept) > terms:
        top = chebyshev[len(kept) - 1]
        kept = [value - kept[-1] / top[-1] * part for value, part in zip(kept[:-1], top, strict=False)]
    return list(map(float, kept))


# log((2 + z)/(2 - z)) = z + z³·LOG(z²) for |z| ≤ 0.402.
LOG = economise(
    [Fraction(1, 4 ** (k + 1) * (2 * k + 3)) for k in range(13)], Fraction(0), Fraction(164, 1000), 8
)
