"""Operating characteristics worked out from the definitions, without the package."""

import numpy as np
from scipy.special import xlogy


def bernoulli(p, c, p0=0.333333, p1=0.75, min_n=1, max_n=2000):
    """Return each outcome's probability and the distribution of n, by carrying the mass along the lattice."""
    first, second = -np.log(np.broadcast_to(c, 2))
    mass, outcomes, sizes = np.ones(1), {"H0": 0.0, "H1": 0.0}, {}
    for n in range(1, max_n + 1):
        mass, k = np.convolve(mass, [1 - p, p]), np.arange(n + 1)
        against0, against1 = (
            xlogy(k, k / n / best) + xlogy(n - k, (1 - k / n) / (1 - best))
            for best in (np.clip(k / n, 1e-300, p0), np.clip(k / n, p1, 1 - 1e-16))
        )
        accept1 = (against0 >= first) & ((against1 < second) | (against0 > against1))
        accept0 = (against1 >= second) & ~accept1
        if n >= min_n:
            outcomes["H0"] += mass[accept0].sum()
            outcomes["H1"] += mass[accept1].sum()
            sizes[n] = mass[accept0 | accept1].sum()
            mass[accept0 | accept1] = 0
        if not mass.any():
            break
    sizes[n] += mass.sum()
    return outcomes | {None: mass.sum()}, sizes


def uniform_accepts_h0(theta, c, theta0=1.0, theta1=1.5):
    """For theta >= theta0: the probability that the maximum is ever below both theta1·c^(1/n) and theta0."""
    stops, below = [], 0
    while below < theta0 / theta:
        n = len(stops) + 1
        below = min(theta1 * c ** (1 / n), theta0) / theta
        # The limits rise, so a run that stopped at k is below this one if its last n - k values are.
        stops.append(below**n - sum(stop * below ** (n - k) for k, stop in enumerate(stops, 1)))
    return sum(stops)


def midrange(a, b, c, runs=400_000, g0=0, g1=0.5, widest=4):
    """Return the share of §7's runs on uniform (-a, b) data that accept H1, by a plain simulation."""
    generator, (first, second), accepted, n = np.random.default_rng(0), -np.log(c), 0, 1
    low = high = generator.uniform(-a, b, runs)
    while len(low):
        x, n = generator.uniform(-a, b, len(low)), n + 1
        low, high = np.minimum(low, x), np.maximum(high, x)
        against0, against1 = (
            np.where(width <= widest, n * np.log(np.maximum(width / (high - low), 1)), np.inf)
            for width in (2 * (high - g0), 2 * (g1 - low))
        )
        going = (against0 < first) & (against1 < second)
        accepted += np.sum((against0 >= first) & ((against1 < second) | (against0 > against1)))
        low, high = low[going], high[going]
    return accepted / runs
