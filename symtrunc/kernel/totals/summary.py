"""A summary is a log total, the means of some features, and maybe the lower triangle of their covariances."""

from math import exp, inf, log, log1p, nan

from symtrunc.kernel.routine import EPSILON, Pack, routine


@routine
def underflow() -> float:
    """The drop in an exponent beyond which a weight counts as 0: about 685 on floats."""
    return -19 * log(EPSILON)


@routine
def monomials(values: Pack, *, order: int) -> tuple[float, ...]:
    """1, the values and, to second order, their products."""
    return (
        1.0,
        *values,
        *[values[i] * values[j] for i in range(len(values)) for j in range((i + 1) * (order - 1))],
    )


@routine
def summarise(top: float, sums: Pack, centre: Pack) -> tuple[float, ...]:
    """The summary for the totals of exp(exponent - top) times the monomials about a centre."""
    means = [total / sums[0] for total in sums]
    return (
        top + log(sums[0]),
        *[centre[i] + means[1 + i] for i in range(len(centre))],
        *[
            means[1 + len(centre) + i * (i + 1) // 2 + j] - means[1 + i] * means[1 + j]
            for i in range(len(centre) if len(sums) > 1 + len(centre) else 0)
            for j in range(i + 1)
        ],
    )


@routine
def merge(first: Pack, second: Pack, *, features: int) -> tuple[float, ...]:
    """The summary of two disjoint ranges together."""
    if first[0] == inf or second[0] == inf:
        return inf, *[nan for _ in first[1:]]
    lead = second[0] - first[0]
    if lead < -underflow() or second[0] == -inf:
        return (*first,)
    if lead > underflow():
        return (*second,)
    odds = exp(-abs(lead))
    p = (odds if lead > 0 else 1.0) / (1 + odds)
    q = (1.0 if lead > 0 else odds) / (1 + odds)
    return (
        max(first[0], second[0]) + log1p(odds),
        *[p * first[1 + i] + q * second[1 + i] for i in range(features)],
        *[
            p * first[1 + features + i * (i + 1) // 2 + j]
            + q * second[1 + features + i * (i + 1) // 2 + j]
            + p * q * (second[1 + i] - first[1 + i]) * (second[1 + j] - first[1 + j])
            for i in range(features if len(first) > 1 + features else 0)
            for j in range(i + 1)
        ],
    )
