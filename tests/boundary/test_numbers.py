"""Edges as numbers, and the largest n."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from symtrunc.errors import ArgumentError
from tests.boundary.problems import boundary_of
from tests.reference import problem_of, rule_of


def test_arrays_broadcast():
    n, t = np.arange(1, 41)[:, None], np.linspace(0.1, 2, 150)
    margin = np.minimum(4 - t, (1000 ** (1 / n) - 1) * t) / 2
    lower, upper = boundary_of("uniform-midrange")(n, 1e-3, t=t)
    np.testing.assert_allclose([lower, upper], [0.5 - margin, margin], atol=1e-14)


@pytest.mark.parametrize(("n", "t"), [(5, 0), (5, 4.5), (5, math.nan), (0, 1), (-1, 1), (math.inf, 1)])
def test_outside_the_domain_there_is_no_edge_and_no_decision(n, t):
    boundary = boundary_of("uniform-midrange")
    assert np.isnan(boundary(n, 1e-3, t=t)).all()
    with pytest.raises(ArgumentError, match="no edges"):
        boundary.rejected(n, 0.0, 1e-3, t=t)


def test_a_root_that_no_sample_reaches_is_infinite():
    # A run of heads has log_lr_0 = n·log(1/p0).
    p0, _ = problem_of("bernoulli").constants.values()
    first = math.ceil(math.log(1000) / math.log(1 / p0))
    _, upper = boundary_of("bernoulli")([first - 1, first], 1e-3)
    assert upper[0] == math.inf
    assert p0 < upper[1] < 1


@settings(max_examples=25)
@given(n=st.integers(40, 10**6), c=st.floats(1e-6, 0.5))
def test_at_a_root_the_ratio_is_at_its_threshold(n, c):
    p0, p1 = map(float, problem_of("bernoulli").constants.values())
    for mean, p in zip(boundary_of("bernoulli")(n, c), (p1, p0), strict=True):
        log_lr = n * (mean * math.log(mean / p) + (1 - mean) * math.log((1 - mean) / (1 - p)))
        assert log_lr == pytest.approx(-math.log(c), rel=1e-8)


def test_the_largest_n_at_one_range_and_over_all():
    boundary = boundary_of("uniform-midrange")
    assert boundary.largest_n(1e-3, t=2) == pytest.approx(math.log(1000) / math.log(1 + 0.5 / 2))
    # Past t = V - (g1 - g0), the data rule a hypothesis out.
    assert boundary.largest_n(1e-3) == pytest.approx(math.log(1000) / math.log(4 / 3.5), rel=1e-4)


def test_only_a_bound_on_the_variance_bounds_the_t_test():
    assert boundary_of("normal-t").largest_n(1e-3) == math.inf
    assert boundary_of("bounded-variance").largest_n(1e-3) == pytest.approx(8 * 2**2 * math.log(1000))


def test_the_rule_goes_on_up_to_the_largest_n_and_no_further():
    largest = boundary_of("bernoulli").largest_n(1e-3)
    means = np.linspace(0, 1, 2001)
    before, after = (np.max(rule_of("bernoulli").log_lr(largest * k, [means], []), axis=0) for k in (0.99, 1))
    assert before.min() < math.log(1000) <= after.min()


@pytest.mark.parametrize("name", ["normal-mean-sprt", "poisson-touching"])
def test_some_regions_never_close(name):
    assert boundary_of(name).largest_n(1e-3) == boundary_of(name).closing == math.inf


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"c": 0.1}, "takes a value for t"),
        ({"c": 0.1, "t": 1, "v": 1}, "got t, v"),
        ({"t": 1}, "is a symbol"),
    ],
)
def test_missing_and_unknown_values_are_named(arguments, message):
    with pytest.raises(ArgumentError, match=message):
        boundary_of("uniform-midrange")(5, **arguments)
