"""The benchmark's problems: for each, the formula that a person would write, and points in all its cases."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sympy as sp
from sympy import Max, Min, Piecewise, log, oo, sqrt

import symtrunc as st

CASES = Path(__file__).parents[1] / "tests" / "cases"
n, x, y, z = sp.symbols("n x y z", real=True)


@dataclass(frozen=True)
class Benchmark:
    """`gaps` are per observation, in x, y, z: the means, then the maxima, as `draw(uniform)` gives them."""

    name: str
    gaps: tuple[sp.Expr, ...]
    draw: Callable

    def rule(self, constants=None):
        return st.derive(st.load(CASES / f"{self.name}.toml")).lambdify(constants)

    def points(self, generator, count):
        """Return the columns n, *s, *m."""
        columns = self.draw(lambda low, high: generator.uniform(low, high, count))
        return [generator.integers(2, 1000, count).astype(float), *columns]

    def formula(self, columns):
        return (n, x, y, z)[:columns], [n * gap for gap in self.gaps]


def outside(estimate, edges, gap):
    """The pair for H0: estimate <= edges[0] against H1: estimate >= edges[1]."""
    low, high = edges
    return Piecewise((0, estimate <= low), (gap(low), True)), Piecewise(
        (0, estimate >= high), (gap(high), True)
    )


def unless(condition, gap):
    return Piecewise((oo, condition), (gap, True))


def midrange(g0, g1):
    excesses = Max((y - x) / 2 - g0, 0), Max(g1 - (y - x) / 2, 0)
    return tuple(unless(x + y + 2 * excess > 4, log(1 + 2 * excess / (x + y))) for excess in excesses)


def t_test(*edges):
    return outside(x, edges, lambda mu: log(1 + (x - mu) ** 2 / (y - x**2)) / 2)


def poisson(*edges):
    return outside(x, edges, lambda rate: x * log(x / rate) - x + rate)


def scale_gap(ratio):
    return ratio - 1 - log(ratio)


def effect_size(d):
    u = (d * x + sqrt(d**2 * x**2 + 4 * y)) / (2 * y)
    return (d**2 - d * x * u - log(u**2 * (y - x**2))) / 2


def mean_life(mean):
    scale = Max(mean + y, x - mean)
    return log(scale / (x + y)) + (x - mean) / scale


def interval(uniform):
    centre, half = uniform(-1, 1.5), uniform(0.1, 1.9)
    return half - centre, half + centre


def moments(uniform):
    mean, deviation = uniform(-1, 2), uniform(0.5, 2.5)
    return mean, mean**2 + deviation**2


def lifetimes(uniform):
    least = uniform(0, 3)
    return least + uniform(0.2, 3), -least


def pareto(uniform):
    least = uniform(1, 3)
    return np.log(least) + uniform(0.2, 1.5), -least


CLOSED_FORMS = [
    Benchmark("uniform-midrange", midrange(0, 0.5), interval),
    Benchmark("uniform-range", (unless(x + y > 1, 0), log(Max(2 / (x + y), 1))), interval),
    Benchmark("uniform-endpoint", (unless(x > 1, 0), log(Max(1.5 / x, 1))), lambda u: [u(0.1, 2.5)]),
    Benchmark("normal-mean", (Max(x + 0.5, 0) ** 2 / 2, Min(x - 0.5, 0) ** 2 / 2), lambda u: [u(-1.5, 1.5)]),
    Benchmark("normal-t", t_test(0, 1), moments),
    Benchmark("normal-variance", outside(y - x**2, (1, 4), lambda v: scale_gap((y - x**2) / v) / 2), moments),
    Benchmark("normal-effect-size", outside(x / sqrt(y - x**2), (0.25, 0.75), effect_size), moments),
    Benchmark(
        "bernoulli",
        outside(x, (0.333333, 0.75), lambda p: x * log(x / p) + (1 - x) * log((1 - x) / (1 - p))),
        lambda u: [u(0.01, 0.99)],
    ),
    Benchmark("poisson", poisson(1.5, 2.666667), lambda u: [u(0.1, 4)]),
    Benchmark(
        "poisson-ab",
        outside(
            y / x, (1, 1.5), lambda r: x * log(x * (1 + r) / (x + y)) + y * log(y * (1 + r) / (r * (x + y)))
        ),
        lambda u: [u(1, 4), u(1, 5)],
    ),
    Benchmark("guarantee-time", (log((x - Min(-y, 1)) / (x + y)), unless(-y < 2, 0)), lifetimes),
    Benchmark("guarantee-time-mean", outside(x, (2, 3), mean_life), lifetimes),
    Benchmark(
        "pareto-tail", outside(1 / (x - log(-y)), (1, 2), lambda a: scale_gap(a * (x - log(-y)))), pareto
    ),
    Benchmark(
        "pareto-threshold", (log((x - log(Min(-y, 1.5))) / (x - log(-y))), unless(-y < 2.5, 0)), pareto
    ),
]
