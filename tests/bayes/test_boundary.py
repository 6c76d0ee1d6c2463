"""Theorem 1: the scaled constant-risk boundary tends to the derived shape, whatever the prior."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

from symtrunc.bayes.boundary import approach, risk_boundary, scaled_risk_boundary
from symtrunc.bayes.posterior import Posterior
from symtrunc.errors import ArgumentError, UnavailableError
from tests.reference import problem_of, rule_of


def test_the_normal_boundary_is_a_quantile():
    s, r = np.array([-1, 0, 0.3]), np.array([[1e-2], [1e-30]])
    expected = (stats.norm.isf(r) / (np.abs(s) + 0.5)) ** 2
    assert risk_boundary(Posterior(problem_of("normal-mean")), r, [s]) == pytest.approx(expected, rel=1e-7)


def test_the_uniform_boundary_is_the_shape_at_every_r_and_0_where_the_data_decide():
    posterior = Posterior(problem_of("uniform-endpoint"), "1/theta")
    assert scaled_risk_boundary(posterior, 1e-4, m=[[0.5, 1.2]]) == pytest.approx(
        [1 / np.log(3), 0], rel=1e-7
    )


@pytest.mark.parametrize(
    ("name", "priors", "rays"),
    [
        ("bernoulli", (1, "p**4"), {"s": [[0.1, 0.5, 0.9]]}),
        ("uniform-midrange", ("exp(-a**2 - b**2)",), {"m": ([1, 0.9], [1, 1.2])}),
        ("pareto-tail", ("exp(-alpha)",), {"s": [[0.4, 1.5]], "m": [-1]}),
    ],
)
def test_different_priors_approach_the_derived_shape(name, priors, rays):
    posteriors = {str(prior): Posterior(problem_of(name), prior) for prior in priors}
    table = approach(rule_of(name), posteriors, **rays, risks=(1e-10, 1e-300))
    for scaled in table.scaled.values():
        early, late = np.abs(scaled / table.limit - 1).max(axis=1)
        assert late < min(early, 0.02)
    assert str(table).splitlines()[-1].split()[2] == f"{table.limit[0]:.4f}"
    drawn = table.plot(ax=Figure().subplots()).lines
    assert len(drawn) == 2 * len(priors) + 1
    assert drawn[-1].get_xdata() == pytest.approx(table.limit)


def test_refusals():
    posterior = Posterior(problem_of("poisson-touching"))
    with pytest.raises(UnavailableError, match="has not entered"):
        risk_boundary(posterior, 1e-3, [1])
    with pytest.raises(ArgumentError, match="between 0 and 1"):
        risk_boundary(posterior, 1, [2])
    with pytest.raises(ArgumentError, match="Posterior is needed"):
        risk_boundary(problem_of("poisson"), 0.1, [2])
