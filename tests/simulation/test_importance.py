import math

import numpy as np
import pytest
from scipy import integrate

from symtrunc.kernel.status import Status
from symtrunc.simulation.importance import first_mixture, fitted
from symtrunc.simulation.lockstep import Stopping
from symtrunc.simulation.mixture import Window
from symtrunc.simulation.source import Source
from tests.reference import rule_of
from tests.simulation import exact


def assert_estimates(simulation, outcome, probability):
    error = simulation.standard_error[outcome]
    assert error < 0.06 * probability
    assert simulation.probability[outcome] == pytest.approx(probability, abs=4 * error)
    assert sum(simulation.probability.values()) == pytest.approx(1, abs=1e-15)


@pytest.mark.parametrize(("p", "outcome"), [(0.333333, "H1"), (0.8, "H0")])
def test_bernoulli_errors_below_1e_9(p, outcome):
    simulation = rule_of("bernoulli").simulate({"p": p}, 1e-10, seed=1, importance=True)
    probabilities, sizes = exact.bernoulli(p, 1e-10)
    assert probabilities[outcome] < 1e-9
    assert_estimates(simulation, outcome, probabilities[outcome])
    mean_n = sum(n * share for n, share in sizes.items())
    assert simulation.mean_n == pytest.approx(mean_n, abs=4 * simulation.mean_n_error)


def test_standard_errors_are_honest_under_truncation():
    """No law of H0 covers the truth's support, yet the errors come from data that look like H0's."""
    rule, probability = rule_of("uniform-endpoint"), exact.uniform_accepts_h0(1.5, 1e-11)
    stopping, source = Stopping((1e-11, 1e-11), 1, 1000), Source(np.random.SeedSequence(2))
    mixture = fitted(rule, first_mixture(rule, (1.5,), 3), stopping, source)
    tallies = [mixture.tally(rule, stopping, 1500, source) for _ in range(25)]
    estimates, errors = np.array([tally.probabilities() for tally in tallies])[..., Status.H0].T
    assert probability < 1e-9
    assert np.std(estimates) == pytest.approx(np.mean(errors), rel=0.4)
    assert np.mean(estimates) == pytest.approx(probability, abs=4 * np.mean(errors) / math.sqrt(25))
    assert np.mean(errors) < 0.06 * probability


def test_errors_from_two_observations_that_nearly_coincide():
    """At n = 2, log_lr_0 = 2·log(1 + 2g/t): a pair errs with probability √c/2, and more data far less."""
    simulation = rule_of("uniform-midrange").simulate({"a": 1, "b": 1}, 1e-18, seed=3, importance=True)
    assert_estimates(simulation, "H1", 0.5e-9)


@pytest.mark.parametrize("n", [2, 3, 9])
def test_a_window_is_a_density(n):
    """n points, the first of them fixed, have a range in dr on a volume of n(n - 1)r^(n - 2)dr."""

    def density(r):
        return (
            n * (n - 1) * r ** (n - 2) * np.exp(Window((0.3,)).log_density(np.array([[r]]), np.array([n]))[0])
        )

    assert integrate.quad(density, 0, 0.6, points=[0.3])[0] == pytest.approx(1)
