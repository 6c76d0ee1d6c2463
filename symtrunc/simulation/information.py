"""How fast the log likelihood ratios grow under a law."""

import math

import numpy as np
from numpy.random import SeedSequence

from symtrunc.errors import ConvergenceError, DataError
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.source import Column, Sampler, Strata

_NOISE = 4  # log_lr may be this large where it does not grow at all
_SAMPLE = 2**16


def even_sample(sampler: Sampler, size: int) -> Column:
    """Return a row for each observation of a fixed sample, spread over the law more evenly than at random."""
    return np.column_stack(sampler(Strata(SeedSequence(0)), size))


def rates(rule: Rule, sample: Column) -> tuple[float, float]:
    """Return each log_lr per observation: 0 where this sample shows no growth, NaN where it fails."""
    try:
        log_lr = rule.evaluate(sample)
    except DataError, ConvergenceError:
        return math.nan, math.nan
    first, second = (value / len(sample) if value > _NOISE else 0.0 for value in log_lr)
    return first, second


def asymptotic_n(rule: Rule, sampler: Sampler, c: tuple[float, float]) -> float:
    """Return the n at which the limiting path of (s, m) meets the boundary: the size as c goes to 0."""
    slopes = rates(rule, even_sample(sampler, _SAMPLE))
    return min(-math.log(cost) / slope if slope else math.inf for cost, slope in zip(c, slopes, strict=True))
