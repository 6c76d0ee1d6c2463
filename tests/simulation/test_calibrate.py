import itertools
import math

import numpy as np
import pytest

import symtrunc as st
from tests.reference import rule_of
from tests.simulation import exact


def declared(name, **test):
    return st.derive(st.Problem(st.Family.named(name), **test)).lambdify()


def test_section_7_is_worst_near_the_greatest_width_and_holds_there():
    calibration = rule_of("uniform-midrange").calibrate(alpha=0.05, beta=0.02, seed=1)
    for worst, middle in zip(calibration.worst, (0, 0.5), strict=True):
        a, b = worst.parameters["a"], worst.parameters["b"]
        assert ((b - a) / 2, a + b) == (pytest.approx(middle, abs=0.02), pytest.approx(4, abs=0.4))
    halves = (1, 1.9, 2)
    alpha = max(exact.midrange(half, half, calibration.c) for half in halves)
    beta = max(1 - exact.midrange(half - 0.5, half + 0.5, calibration.c) for half in halves)
    assert 0.8 * 0.05 < alpha <= 0.05
    assert 0.8 * 0.02 < beta <= 0.02


@pytest.mark.parametrize(("beta", "seed"), [(0.1, 1), (0.01, 3), (1e-6, 4)])
def test_a_uniform_end_point_holds_its_level_exactly(beta, seed):
    calibration = rule_of("uniform-endpoint").calibrate(0.05, beta, seed=seed)
    error = exact.uniform_accepts_h0(1.5, calibration.c[1])
    assert 0.8 * beta < error <= beta
    assert calibration.worst[0].error == 0  # no datum of H0 is ever evidence against it
    assert calibration.worst[1].error == pytest.approx(error, abs=4 * calibration.worst[1].standard_error)
    assert calibration.worst[1].error < calibration.worst[1].bound <= beta


@pytest.mark.parametrize("sizes", [{}, {"min_n": 10, "max_n": 25}])
def test_on_a_lattice_the_levels_hold_and_lower_thresholds_would_use_them_up(sizes):
    def errors(c):
        return exact.bernoulli(0.333333, c, **sizes)[0]["H1"], exact.bernoulli(0.75, c, **sizes)[0]["H0"]

    first, second = rule_of("bernoulli").calibrate(0.02, 0.01, seed=1, **sizes).c
    assert (np.array(errors((first, second))) <= (0.02, 0.01)).all()
    factors = 1.02 ** np.arange(30)
    alphas = [errors((factor * first, second))[0] / 0.02 for factor in factors]
    betas = [errors((first, factor * second))[1] / 0.01 for factor in factors]
    for used in (alphas, betas):
        assert used[-1] > 1
        assert not any(1.02 * used[0] < share < 0.9 for share in used)


def test_the_t_test_with_a_bound_on_sigma_holds_over_both_hypotheses():
    rule = declared("normal", H0="mu <= 0", H1="mu >= 1", prior_support="sigma <= 1.5")
    calibration = rule.calibrate(0.05, 0.1, seed=1, tolerance=0.1)
    assert [worst.parameters["sigma"] for worst in calibration.worst] == pytest.approx([1.5, 1.5], rel=0.2)
    for means, wrong, level in (((-0.1, 0), "H1", 0.05), ((1, 1.1), "H0", 0.1)):
        points = [{"mu": mu, "sigma": sigma} for mu, sigma in itertools.product(means, (0.01, 0.7, 1.5))]
        sweep = rule.simulate(points, calibration.c, runs=30_000, seed=2)
        assert 0.75 * level < max(each.probability[wrong] for each in sweep) <= level


def test_the_worst_of_two_separate_edges_is_found():
    rule = declared("exponential", H0="1 <= lam <= 2", H1="lam <= 0.2 or lam >= 3")
    worst = rule.calibrate(0.05, 0.05, seed=1, tolerance=0.2).worst
    assert [each.parameters["lam"] for each in worst] == pytest.approx([2, 3], rel=0.03)


def test_a_strict_bound_on_whole_data_is_not_closed():
    family = st.Family("x", parameters="t", density="1", support="1 <= x <= t", integers="x")
    rule = st.derive(st.Problem(family, H0="t < 4", H1="t >= 6")).lambdify()
    worst = rule.calibrate(0.05, 0.05, seed=1, tolerance=0.2).worst
    assert (worst[0].error, int(worst[0].parameters["t"]), int(worst[1].parameters["t"])) == (0, 3, 6)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("normal-t", "as sigma grows.*Bound sigma from above in prior_support"),
        ("guarantee-time", "as lam falls.*Bound lam from below"),
        ("truncated-pareto", "as hi - lo falls"),
        ("power-endpoint", "as k falls.*float64 cannot hold"),
        ("poisson-touching", "H0 and H1 touch at lam = 1,"),
        ("gutenberg-richter", "at beta = 4.*could take hours"),
    ],
)
def test_a_refusal_says_what_to_bound(name, said):
    with pytest.raises(st.SymtruncError, match=said):
        rule_of(name).calibrate(0.05, 0.05, seed=1)


def test_a_cap_lets_hypotheses_touch():
    calibration = rule_of("poisson-touching").calibrate(0.05, 0.05, seed=1, max_n=30, tolerance=0.2)
    simulation = rule_of("poisson-touching").simulate({"lam": 1}, calibration.c, runs=1e5, seed=2, max_n=30)
    assert 0.025 < simulation.probability["H0"] <= 0.05
    assert 0.025 < simulation.probability["H1"] <= 0.05
    assert calibration.worst[0].undecided == pytest.approx(simulation.probability[None], abs=0.03)


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"beta": 0.5}, {"alpha": math.nan}, {"confidence": 99}, {"tolerance": 0}]
)
def test_bad_arguments_are_named(options):
    with pytest.raises(st.SymtruncError, match=f"{next(iter(options))} must lie"):
        rule_of("bernoulli").calibrate(**{"alpha": 0.05, "beta": 0.05} | options)
