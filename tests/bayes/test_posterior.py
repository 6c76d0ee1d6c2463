"""Posterior risks against conjugate formulas, and against the reference log_lr as n grows."""

import math
from itertools import pairwise

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy import integrate, special, stats

import symtrunc as st
from symtrunc.bayes.formula import posterior_risk_formula
from symtrunc.bayes.posterior import Posterior
from symtrunc.errors import ArgumentError, DataError, UnavailableError
from tests.reference import ANSWERS, problem_of

P0, P1 = 0.333333, 0.75


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=0)


def normal(**test):
    return st.Problem(st.Family("x", parameters="mu", density="exp(-(x - mu)**2/2)"), **test)


@pytest.fixture(scope="module")
def jeffreys():
    return Posterior(problem_of("bernoulli"), "1/sqrt(p*(1 - p))")


@settings(max_examples=12)
@given(n=some.floats(0.1, 400), s=some.floats(0, 1))
def test_bernoulli_is_beta_at_any_real_n(jeffreys, n, s):
    law = stats.beta(n * s + 0.5, n * (1 - s) + 0.5)
    assert jeffreys.risk(statistics=(n, [s], [])) == close((law.cdf(P0), law.sf(P1)))


def test_a_risk_below_the_least_float_has_a_log():
    got = Posterior(problem_of("normal-mean")).log_risk(statistics=(5000, [1.5], []))
    assert got[0] == pytest.approx(special.log_ndtr(-2 * math.sqrt(5000)), abs=1e-8)


def test_a_loss_that_varies_weighs_the_posterior():
    got = st.posterior_risk(problem_of("bernoulli"), [1, 0, 1, 1], loss=("p1 - p", 3))
    first = P1 * stats.beta.cdf(P0, 4, 2) - 4 / 6 * stats.beta.cdf(P0, 5, 2)
    assert got == close((first, 3 * stats.beta.sf(P1, 4, 2)))


def test_large_counts():
    problem = problem_of("poisson").with_constants({"lam0": 300, "lam1": 300.5})
    law = stats.gamma(5000 * 300.25 + 1, scale=1 / 5000)
    assert st.posterior_risk(problem, statistics=(5000, [300.25], [])) == close((law.cdf(300), law.sf(300.5)))


@pytest.mark.parametrize(("name", "offset"), [("normal-t", 0), ("normal-t-offset", 1e9)])
def test_two_parameters_give_students_t_wherever_the_data_lie(name, offset):
    data = offset + np.random.default_rng(1).normal(0.4, 9, 3000)
    law = stats.t(2999, (data - offset).mean(), stats.sem(data - offset))
    assert st.posterior_risk(problem_of(name), data, "1/sigma") == close((law.cdf(0), law.sf(1)))


def test_a_known_variance_far_from_zero():
    problem = normal(H0="mu <= 1e9", H1="mu >= 1e9 + 1")
    assert st.posterior_risk(problem, [1e9 + 0.25] * 16) == close((stats.norm.cdf(-1), stats.norm.sf(3)))


def test_a_location_with_an_edge_far_from_the_data():
    problem = problem_of("normal-t-offset")
    bounded = st.Problem(problem.family, problem.H0, problem.H1, "mu >= 0", constants=problem.constants)
    data = 1e9 + np.random.default_rng(1).normal(0.4, 9, 3000)
    law = stats.t(2999, (data - 1e9).mean(), stats.sem(data - 1e9))
    assert st.posterior_risk(bounded, data, "1/sigma") == close((law.cdf(0), law.sf(1)))


def test_locations_that_only_the_data_together_fix():
    family = st.Family("x y", parameters="m d", density="exp(-((x - m)**2 + (y - m - d)**2)/2)")
    data = 1e9 + np.random.default_rng(0).normal(size=(3000, 2))
    law = stats.norm(np.diff(data).mean(), math.sqrt(2 / 3000))
    got = st.posterior_risk(st.Problem(family, "d <= 0", "d >= 0.03"), data)
    assert got == close((law.cdf(0), law.sf(0.03)))


def test_a_centre_and_a_half_width_far_from_zero():
    family = st.Family("x", parameters="c w", support="c - w <= x <= c + w")
    data = 1e9 + np.random.default_rng(0).random(2000)
    law, seen = stats.beta(1999, 2), np.ptp(data)  # the law of the range over the width
    got = st.posterior_risk(st.Problem(family, "w <= 0.5", "w >= 0.5005"), data, "1/w")
    assert got == close((law.sf(seen), law.cdf(seen / 1.001)))


def test_a_pareto_threshold_far_from_zero():
    problem = st.Problem(problem_of("pareto-tail").family, "alpha <= 0.98e9", "alpha >= 1.02e9")
    data = 1e9 + np.random.default_rng(0).exponential(size=2000)
    law = stats.gamma(1999, scale=1 / np.log1p((data - data.min()) / data.min()).sum())
    assert st.posterior_risk(problem, data, "1/(alpha*x_m)") == close((law.cdf(0.98e9), law.sf(1.02e9)))


@pytest.mark.parametrize("width", [1e-10, 1e-15])
def test_a_thin_hypothesis_keeps_its_digits(width):
    got = st.posterior_risk(normal(H0=f"abs(mu) <= {width}", H1="mu >= 1"), [1])
    assert got == close((2 * width * stats.norm.pdf(1), 0.5))


def test_two_whole_number_parameters_with_a_heavy_tail():
    family = st.Family("x", parameters="a b", support="a <= x <= b", integers="x a b")
    width = np.arange(20, 400_000.0)
    terms = (width - 19) / (width + 1) ** 6
    got = st.posterior_risk(st.Problem(family, "b - a <= 25", "b - a >= 30"), [1000] * 5 + [1020])
    assert got == close((terms[width <= 25].sum() / terms.sum(), terms[width >= 30].sum() / terms.sum()))


def test_three_parameters():
    density = "exp(-((x - a)**2 + (y - b)**2)/(2*sigma**2))"
    family = st.Family("x y", parameters="a b sigma", density=density, parameter_space="sigma > 0")
    data = np.random.default_rng(0).normal([0.05, 0], 1, (3000, 2))
    law = stats.t(5998, data.mean(0) @ [1, -1], math.sqrt(2 * data.var(0).sum() / 5998))
    got = st.posterior_risk(st.Problem(family, "a - b <= 0", "a - b >= 0.1"), data, "1/sigma")
    assert got == close((law.cdf(0), law.sf(0.1)))


def test_a_prior_that_is_at_odds_with_the_data_gives_two_peaks():
    def mass(lower, upper):  # σ integrates to a Student law for μ
        def density(mu):
            return (1 + 100 * (mu - 30) ** 2) ** -12 * (1 + mu**2) ** -20

        edges = [lower, *(edge for edge in (-1, 0, 1, 29, 30) if lower < edge < upper), upper]
        return sum(integrate.quad(density, *ends, epsabs=0, epsrel=1e-12)[0] for ends in pairwise(edges))

    got = st.posterior_risk(problem_of("normal-t"), [-1, 1] * 20, "(1 + 100*(mu - 30)**2)**(-12)/sigma")
    assert got == close((mass(-40, 0) / mass(-40, 40), mass(1, 40) / mass(-40, 40)))


def test_a_curved_edge():
    family = st.Family("x y", parameters="a b", density="exp(-((x - a)**2 + (y - b)**2)/2)")
    problem = st.Problem(family, "a**2 + b**2 <= 1", "a**2 + b**2 >= 1.21")
    law = stats.ncx2(2, 2000 * (0.6**2 + 0.85**2), scale=1 / 2000)
    assert st.posterior_risk(problem, statistics=(2000, [0.6, 0.85], [])) == close((law.cdf(1), law.sf(1.21)))


def test_section_7_against_an_integral_over_the_width():
    n, low, high = 40, -0.75, 1.0

    def mass(least, most):  # of the midranges in [least, most], given the width w
        def density(w):
            return w**-n * max(0, min(low + w / 2, most) - max(high - w / 2, least))

        return integrate.quad(density, high - low, 4, points=[2, 2.5], epsabs=0, epsrel=1e-12)[0]

    got = st.posterior_risk(problem_of("uniform-midrange"), [low, high] + [0] * (n - 2))
    assert got == close((mass(-9, 0) / mass(-9, 9), mass(0.5, 9) / mass(-9, 9)))


@pytest.mark.parametrize("n", [2, 1000])
def test_a_whole_number_parameter_is_summed(n):
    with mpmath.workdps(30):
        terms = {k: mpmath.sumem(lambda j: (j / 244) ** -n, [k + 999, mpmath.inf]) for k in (244, 246, 368)}
        tails = {
            k: rest + sum((mpmath.mpf(j) / 244) ** -n for j in range(k, k + 999)) for k, rest in terms.items()
        }
        expected = float(1 - tails[246] / tails[244]), float(tails[368] / tails[244])
    assert st.posterior_risk(problem_of("german-tank"), [244] * n) == close(expected)


def test_a_narrow_peak_at_the_end_of_a_long_sum():
    N = np.arange(69_900, 70_100.0)
    peak, atom = (np.exp(-((N - 70_001) ** 2) / 50) / N**3).sum(), 1e-9 / 50**3
    got = st.posterior_risk(problem_of("german-tank"), [7, 1, 2], "exp(-(N - 70001)**2/50)", atoms={50: 1e-9})
    assert got == close((atom / (atom + peak), peak / (atom + peak)))


def test_a_finite_support_is_counted_and_gives_walds_ratio():
    first, second = st.posterior_risk(problem_of("normal-mean-sprt"), [1.5, 2, 0.25])
    assert (second / first, first + second) == close((math.exp((3.75 - 1.5) / 4), 1))


def test_a_density_with_an_atom():
    problem = normal(H0="mu == 0", H1="mu != 0")
    got = st.posterior_risk(problem, [0.5] * 9, "exp(-mu**2/2)/sqrt(2*pi)", atoms={0: 1})
    factor = stats.norm.pdf(0.5, scale=1 / 3) / stats.norm.pdf(0.5, scale=math.sqrt(1 + 1 / 9))
    assert got == close((factor / (1 + factor), 1 / (1 + factor)))


def test_an_equality_carries_a_density_in_the_other_parameters():
    problem = st.Problem(problem_of("poisson-ab").family, "lam_a == lam_b", "lam_a != lam_b")
    got = st.posterior_risk(problem, [[3, 5]], "exp(-lam_a - lam_b)", atoms={"lam_a == lam_b": "exp(-lam_a)"})
    same, apart = math.factorial(8) / 3**9, math.factorial(3) * math.factorial(5) / 2**10
    assert got[0] == close(same / (same + apart))


def test_an_atom_is_not_refuted_by_the_float_nearest_to_it():
    problem = problem_of("uniform-endpoint").with_constants({"theta0": 0.1, "theta1": 0.2})
    assert st.posterior_risk(problem, [0.1], 0, atoms={0.1: 1, 0.2: 1}) == close((2 / 3, 1 / 3))


def test_a_narrow_term_of_a_mixture_and_a_kink_are_both_seen():
    prior = "exp(-abs(mu - 0.3)) + 1000*exp(-1e6*(mu + 1.3)**2)"

    def mass(lower, upper):
        def density(mu):
            return (math.exp(-abs(mu - 0.3)) + 1000 * math.exp(-1e6 * (mu + 1.3) ** 2)) * math.exp(
                -(mu**2) / 2
            )

        return integrate.quad(density, lower, upper, points=[-1.31, -1.29, 0.3], epsabs=0, epsrel=1e-12)[0]

    got = st.posterior_risk(normal(H0="mu <= -1", H1="mu >= 0"), [0], prior)
    assert got == close((mass(-30, -1) / mass(-30, 30), mass(0, 30) / mass(-30, 30)))


@pytest.mark.parametrize(
    ("mean", "space", "s", "share"),
    [("(a - 50)**2", "a > -9", 2.3, 1 / 2), ("sin(a - 49.5)", "49.5 <= a <= 63.5", 0.5, 3 / 5)],
)
def test_every_peak_is_found(mean, space, s, share):
    family = st.Family("x", parameters="a", density=f"exp(-(x - {mean})**2/2)", parameter_space=space)
    edge = 50 if share == 1 / 2 else 57
    problem = st.Problem(family, f"a <= {edge}", f"a >= {edge}")
    assert st.posterior_risk(problem, [s] * 3000) == close((share, 1 - share))


def test_a_log_statistic_keeps_its_digits_far_from_zero():
    density = "exp(-(log(x) - mu)**2/(2*sigma**2))/x"
    family = st.Family(
        "x", parameters="mu sigma", density=density, support="x > 0", parameter_space="sigma > 0"
    )
    data = np.random.default_rng(0).normal(1e6, 100, 3000)
    law = stats.invgamma(2999 / 2, scale=1500 * np.log1p((data - 1e6) / 1e6).var())
    got = st.posterior_risk(st.Problem(family, "sigma <= 98e-6", "sigma >= 102e-6"), data, "1/sigma")
    assert got == close((law.cdf(98e-6**2), law.sf(102e-6**2)))


def test_a_real_end_point_of_whole_data():
    family = st.Family("x", parameters="t", support="1 <= x <= t", parameter_space="t >= 1", integers="x")
    got = st.posterior_risk(st.Problem(family, "t <= 9.5", "t >= 12"), [7, 1, 2, 3])
    total = special.zeta(4, 7)
    assert got == close((1 - (special.zeta(4, 10) + 9.0**-4 / 2) / total, special.zeta(4, 12) / total))


def test_a_prior_with_its_mass_nearer_to_an_end_than_floats_reach():
    law = stats.beta(3.01, 0.01)
    got = st.posterior_risk(problem_of("bernoulli"), [1] * 3, "p**(-0.99)*(1 - p)**(-0.99)")
    assert got == close((law.cdf(P0), law.sf(P1)))


def test_a_formula_shows_as_text_and_as_latex():
    formula = posterior_risk_formula(problem_of("uniform-endpoint"), "1/theta")
    assert f"R1 = {formula.risks[1]}" in repr(formula)
    assert sp.latex(formula.risks[1]) in formula._repr_latex_()


def test_a_normaliser_that_needs_quadrature():
    def mass(lower, upper):
        def density(theta):
            return math.exp(-(theta**2) - 7 * special.log_ndtr(theta))

        return integrate.quad(density, lower, upper, epsabs=0, epsrel=1e-12)[0]

    got = st.posterior_risk(problem_of("normal-cutoff"), [0.25] * 7, "exp(-theta**2)")
    assert got == close((mass(0.25, 0.5) / mass(0.25, 30), mass(1.5, 30) / mass(0.25, 30)))


@pytest.mark.parametrize("name", ["bernoulli-ab", "gamma-shape", "guarantee-time-mean"])
def test_log_risk_grows_like_the_reference_log_lr(name):
    sample = max((s for s in ANSWERS[name]["samples"] if not s.get("hard")), key=lambda s: len(s["data"]))
    got = Posterior(problem_of(name)).log_risk(sample["data"] * 1000)
    assert [-value / 1000 for value in got] == pytest.approx(list(map(float, sample["log_lr"])), abs=0.015)


def test_data_that_rule_a_hypothesis_out_leave_it_no_risk():
    assert st.posterior_risk(problem_of("uniform-endpoint"), [1.2, 0.1, 0.1]) == close((0, (1.2 / 1.5) ** 2))


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("uniform-endpoint", {"data": [0.5]}, UnavailableError, "improper"),
        ("normal-cutoff", {"data": [0.1] * 50}, UnavailableError, "improper"),
        ("normal-cutoff", {"data": [0.1] * 9000}, UnavailableError, "improper"),
        ("german-tank", {"data": [7]}, UnavailableError, "improper"),
        ("bernoulli", {"data": [1], "prior": "p - 1/2"}, ArgumentError, "negative"),
        ("bernoulli", {"data": [1], "prior": "q"}, ArgumentError, "name q"),
        ("bernoulli", {"data": [1], "loss": 0}, ArgumentError, "must be positive"),
        ("bernoulli", {"data": [1], "atoms": {2: 1}}, ArgumentError, "outside"),
        ("bernoulli", {"data": [1], "prior": 0, "atoms": {0.2: 1}}, ArgumentError, "H1 no mass"),
        ("bernoulli", {"data": [1, 0.5]}, DataError, "Observation 2"),
        ("bernoulli", {"statistics": (0, [0.5], [])}, ArgumentError, "n must be positive"),
        ("bernoulli", {}, ArgumentError, "either the data"),
        ("uniform-midrange", {"data": [-3, 3]}, DataError, "impossible"),
    ],
)
def test_refusals(name, arguments, error, message):
    with pytest.raises(error, match=message):
        st.posterior_risk(problem_of(name), **arguments)


def test_a_point_hypothesis_needs_an_atom():
    with pytest.raises(ArgumentError, match=r"H0 no mass.*atoms"):
        st.posterior_risk(normal(H0="mu == 0", H1="mu >= 1"), [0.5])


@pytest.mark.parametrize(
    ("name", "prior", "statistics", "expected"),
    [
        ("bernoulli", 1, (10, 0.5), (stats.beta.cdf(P0, 6, 6), stats.beta.sf(P1, 6, 6))),
        ("poisson", "exp(-lam)", (4, 2), (stats.gamma.cdf(7.5, 9), stats.gamma.sf(5 * 2.666667, 9))),
        ("uniform-endpoint", "1/theta", (3, 0.5), (1 - 0.5**3, 3.0**-3)),
        ("uniform-endpoint", "1/theta", (3, 1.25), (0, (1.25 / 1.5) ** 3)),
        ("normal-mean-sprt", 1, (4, 1), (special.expit(-0.5), special.expit(0.5))),
        ("guarantee-time", 1, (2, 4, -3), (1 / 9, 3 / 4)),
    ],
)
def test_formulas(name, prior, statistics, expected):
    problem = problem_of(name)
    formula = posterior_risk_formula(problem, prior)
    n, s, m = formula.arguments
    at = dict(zip((n, *s, *m), map(sp.Rational, statistics), strict=True)) | problem.constants
    assert formula.condition.subs(at)
    assert [float(risk.subs(at)) for risk in formula.risks] == close(expected)


def test_integrals_that_do_not_close_are_refused():
    with pytest.raises(UnavailableError, match="No formula"):
        posterior_risk_formula(problem_of("normal-cutoff"), "exp(-theta**2)")
