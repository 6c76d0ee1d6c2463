"""The edges separate what the rule rejects from what it does not."""

import pytest

from tests.boundary.agreement import compared
from tests.boundary.problems import boundary_of, shape
from tests.reference import ANSWERS

REFERENCE = [
    "bernoulli",
    "gamma-shape",
    "german-tank",
    "guarantee-time-mean",
    "normal-cutoff",
    "normal-effect-size",
    "normal-mean-three-point",
    "normal-mean-two-sided",
    "normal-t",
    "pareto-threshold",
    "poisson-ab",
    "poisson-touching",
    "uniform-midrange",
    "uniform-unit-width",
]
SAMPLES = {
    "alternating": [[0.3]],
    "far-union": [[120]],
    "bounded-variance": [[0, 1], [-1.5, 2], [-4, 3]],
    "rings": [[[0.3, 0.2]], [[-1, 1.5]], [[0.5, -3]]],
    "two-sided-end": [[2.5]],
    "sawtooth": [[2.5]],
    "two-sided-serial": [[12]],
} | {
    name: [each["data"] for each in ANSWERS[name]["samples"] if not each.get("hard")][:3]
    for name in REFERENCE
}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_boundary_decides_as_the_rule_does(name):
    assert compared(boundary_of(name), shape(name).lambdify(), SAMPLES[name]).min() > 20
