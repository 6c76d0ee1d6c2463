"""Theorem 2: the Bayes region against brute force, simulation and the inclusions of the proof."""

import math
from functools import cache
from itertools import product

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import integrate, special, stats

import symtrunc as st
from symtrunc.bayes.induction import bayes_region
from symtrunc.bayes.lemmas import fixed_sample
from symtrunc.bayes.posterior import Posterior
from symtrunc.errors import ArgumentError, UnavailableError
from tests.reference import problem_of, rule_of

P0, P1 = 0.333333, 0.75
PRIORS = {"bernoulli": 1, "uniform-endpoint": "exp(-theta)"}


@cache
def region_of(name, c):
    return bayes_region(Posterior(problem_of(name), PRIORS[name]), c, rule_of(name))


def least_risk_of_all_trees(outcomes, joint, c, horizon):
    """Try every stopping rule. `joint(path)` gives its probability, and that with H0 and with H1."""

    def risks(path):
        chance, *wrong = joint(path)
        yield c * len(path) * chance + min(wrong)
        if len(path) < horizon:
            yield from map(sum, product(*(risks((*path, x)) for x in outcomes)))

    return min(risks(()))


@pytest.mark.parametrize("c", [0.2, 0.03, 0.004])
def test_bernoulli_against_every_stopping_rule(c):
    def joint(path):
        a, b = 1 + sum(path), 1 + len(path) - sum(path)
        return special.beta(a, b) * np.array([1, special.betainc(a, b, P0), 2 * special.betaincc(a, b, P1)])

    region = bayes_region(Posterior(problem_of("bernoulli"), loss=(1, 2)), c, horizon=4)
    assert region.exact
    assert region.risk == pytest.approx(least_risk_of_all_trees((0, 1), joint, c, 4), rel=1e-9)


def test_a_maximum_against_every_stopping_rule():
    masses = {1: 0.2, 2: 0.3, 3: 0.5}

    def joint(path):
        chances = {N: mass * N ** -len(path) * (max(path, default=1) <= N) for N, mass in masses.items()}
        return sum(chances.values()), chances[1] + chances[2], chances[3]

    problem = problem_of("german-tank").with_constants({"N0": 2, "r": 1.5})
    region = bayes_region(Posterior(problem, 0, atoms=masses), 0.01, horizon=3)
    assert region.risk == pytest.approx(least_risk_of_all_trees((1, 2, 3), joint, 0.01, 3), rel=1e-12)


def test_a_heavy_tail_against_a_sum():
    """Under a flat prior a geometric x has probability 1/((x + 1)(x + 2)), and leaves q a beta law."""
    x = np.arange(500)
    law, c = stats.beta(x + 1, 2), 0.01
    loss = (np.minimum(law.cdf(0.3), law.sf(0.7)) / ((x + 1) * (x + 2))).sum()
    family = st.Family(
        "x", parameters="q", density="q**x", support="x >= 0", parameter_space="0 < q < 1", integers="x"
    )
    region = bayes_region(Posterior(st.Problem(family, "q <= 0.3", "q >= 0.7")), c, horizon=1)
    assert (region.exact, region.risk) == (True, pytest.approx(c + loss, rel=1e-9))


def test_two_coordinates_with_one_statistic_are_the_law_of_their_sum():
    coin = {"parameters": "p", "parameter_space": "0 < p < 1"}
    pair = st.Family(
        "x y", density="(p/(1 - p))**(x + y)", support="0 <= x <= 1 and 0 <= y <= 1", integers="x y", **coin
    )
    total = st.Family(
        "x", density="binomial(2, x)*(p/(1 - p))**x", support="0 <= x <= 2", integers="x", **coin
    )
    first, second = (
        bayes_region(Posterior(st.Problem(f, "p <= 0.3", "p >= 0.7")), 0.02, horizon=3) for f in (pair, total)
    )
    assert first.risk == pytest.approx(second.risk, rel=1e-9)


def test_a_long_run_of_whole_numbers_goes_on_a_grid():
    N, c = np.arange(1, 20_001), 0.01
    problem = st.Problem(st.Family.named("discrete-uniform"), "N <= 8000", "N >= 12000", "N <= 20000")
    wrong = [np.cumsum((inside / N / len(N))[::-1]) for inside in (N <= 8000, N >= 12000)]
    region = bayes_region(Posterior(problem), c, horizon=1)
    assert (region.exact, region.risk) == (False, pytest.approx(c + np.minimum(*wrong).sum(), rel=1e-3))


def test_the_grid_for_a_mean_against_an_integral():
    c, marginal = 0.01, stats.norm(scale=math.sqrt(2))
    loss = integrate.quad(lambda x: 2 * marginal.pdf(x) * stats.norm.cdf(-0.5, x / 2, math.sqrt(0.5)), 0, 20)[
        0
    ]
    region = bayes_region(Posterior(problem_of("normal-mean"), "exp(-eta**2/2)"), c, horizon=1)
    assert (region.exact, region.closed) == (False, False)
    assert region.risk == pytest.approx(c + loss, rel=1e-3)


def test_two_steps_on_a_half_line_against_nested_integrals():
    """Under a gamma prior the rate of exponential data stays gamma, and the next datum has a Lomax law."""
    c, family = 0.01, st.Family("x", parameters="r", density="exp(-r*x)", support="x > 0")

    def stop(n, total):
        return min(special.gammainc(2 + n, 1 + total), special.gammaincc(2 + n, 2 + 2 * total))

    def go_on(n, total, value):
        def density(x):
            return (2 + n) * (1 + total) ** (2 + n) / (1 + total + x) ** (3 + n) * value(total + x)

        return c + integrate.quad(density, 0, 60, points=[0.5, 1, 2, 4], epsabs=1e-6)[0]

    expected = go_on(0, 0, lambda x: min(stop(1, x), go_on(1, x, lambda total: stop(2, total))))
    region = bayes_region(Posterior(st.Problem(family, "r <= 1", "r >= 2"), "r*exp(-r)"), c, horizon=2)
    assert region.risk == pytest.approx(expected, rel=1e-3)


def simulated_risk(region, stopped, wrong):
    first = stopped.argmax(axis=1)
    assert stopped.any(axis=1).all()
    costs = region.c * (first + 1) + wrong[np.arange(len(first)), first]
    return pytest.approx(costs.mean(), abs=4 * stats.sem(costs))


def test_both_risks_for_the_uniform_against_simulation():
    region, random = region_of("uniform-endpoint", 1e-2), np.random.default_rng(0)
    theta = random.exponential(size=(200_000, 1))
    m = np.maximum.accumulate(theta * random.random((len(theta), len(region.stages) - 1)), axis=1)
    n = np.arange(1, m.shape[1] + 1)
    stopped = (m > 1) | (n * np.log(1.5 / m) >= -math.log(region.c))
    assert region.rule_risk == simulated_risk(region, stopped, np.where(m > 1, theta <= 1, theta >= 1.5))
    states = [np.searchsorted(stage.statistic[:-1], m[:, stage.n - 1]) for stage in region.stages[1:]]
    stopped = np.transpose([stage.stops[at] for stage, at in zip(region.stages[1:], states, strict=True)])
    rejects = np.transpose(
        [stage.risks.argmin(0)[at] for stage, at in zip(region.stages[1:], states, strict=True)]
    )
    assert region.risk == simulated_risk(region, stopped, np.where(rejects, theta >= 1.5, theta <= 1))


@pytest.mark.parametrize(("name", "prior"), [("poisson", "exp(-lam/2)"), ("normal-mean", "exp(-eta**2/2)")])
def test_the_rules_risk_for_a_mean_against_simulation(name, prior):
    rule, random, c = rule_of(name), np.random.default_rng(0), 0.05
    region = bayes_region(Posterior(problem_of(name), prior), c, rule, points=100)
    size, n = (20_000, len(region.stages) - 1), np.arange(1, len(region.stages))
    if name == "poisson":
        truth, edges = random.exponential(2, (size[0], 1)), (1.5, 2.666667)
        s = random.poisson(truth, size).cumsum(axis=1) / n
        gaps = [special.kl_div(s, edge) for edge in edges]
    else:
        truth, edges = random.normal(size=(size[0], 1)), (-0.5, 0.5)
        s = random.normal(truth, 1, size).cumsum(axis=1) / n
        gaps = [(s - edge) ** 2 / 2 for edge in edges]
    first, second = n * gaps[0] * (s > edges[0]), n * gaps[1] * (s < edges[1])
    wrong = np.where(first > second, truth <= edges[0], truth >= edges[1])
    assert region.rule_risk == simulated_risk(region, np.maximum(first, second) >= -math.log(c), wrong)


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("c", [1e-2, 1e-4])
def test_the_inclusions_of_the_proof(name, c):
    """R(c) lies in B_c, and B_c where the risk is at most that of the best fixed sample: K·c·log(1/c)."""
    region, sizes = region_of(name, c), np.arange(1, 200)
    if name == "bernoulli":
        errors = np.maximum(stats.binom.sf(0.55 * sizes, sizes, P0), stats.binom.cdf(0.55 * sizes, sizes, P1))
    else:
        errors = 1.5**-sizes
    fixed, verdict = (errors + c * sizes).min(), st.testability(problem_of(name))
    assert fixed <= fixed_sample(verdict.d, verdict.error_bound, c).K * c * math.log(1 / c)
    risk = np.concatenate([stage.risks.min(axis=0) for stage in region.stages])
    stops = np.concatenate([stage.stops for stage in region.stages])
    assert region.closed
    assert stops[risk <= c].all()
    assert c < risk[stops].max() <= fixed < risk.max()
    assert region.risk < region.rule_risk


def test_the_scaled_region_nears_the_shape():
    def last(c):
        return max(stage.n for stage in region_of("uniform-endpoint", c).stages if not stage.stops.all())

    misses = [abs(last(c) / math.log(1 / c) * math.log(1.5) - 1) for c in (1e-2, 1e-4, 1e-12)]
    assert misses[2] < min(*misses[:2], 0.07)


def test_the_plot_has_a_bar_for_each_stage_that_goes_on():
    region = region_of("bernoulli", 1e-2)
    bars = region.plot(ax=Figure().subplots()).containers[-1]
    assert len(bars) == sum(not stage.stops.all() for stage in region.stages[1:])


def test_the_table_ends_where_the_test_always_stops():
    region = region_of("bernoulli", 1e-2)
    assert repr(region).splitlines()[-1].split()[:2] == [str(region.longest), "-"]
    assert f"risk {region.risk:.6g}" in region._repr_html_()


def test_refusals():
    with pytest.raises(UnavailableError, match="one sufficient statistic"):
        bayes_region(Posterior(problem_of("normal-t")), 0.01)
    with pytest.raises(UnavailableError, match="prior is improper"):
        bayes_region(Posterior(problem_of("poisson")), 0.01)
    with pytest.raises(ArgumentError, match="between 0 and 1"):
        bayes_region(Posterior(problem_of("bernoulli")), 2)
