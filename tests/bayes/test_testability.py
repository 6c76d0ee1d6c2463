"""Verdicts against known answers, constants against algebra, and the tests at d against simulation."""

import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy import integrate, stats

import symtrunc as st
from tests.reference import SOLVABLE, problem_of


def restated(name, **test):
    problem = problem_of(name)
    return st.Problem(
        problem.family, **{"H0": problem.H0, "H1": problem.H1, **test}, constants=problem.constants
    )


COMPACT_T = restated("normal-t", prior_support="-1 <= mu <= 2 and 1 <= sigma <= 2")
COMPACT_UNIFORM = restated("uniform-range", prior_support="-1 <= a <= 0 and 0.5 <= b <= 3")
COMPACT_PARETO = restated("pareto-tail", prior_support="1 <= x_m <= 2 and 0.5 <= alpha <= 3")
REVERSED = st.Family("x", parameters="rate", density="exp(-rate*x)", support="x > 0")
BETA = st.Family("x", parameters="a b", density="x**(a - 1)*(1 - x)**(b - 1)", support="0 < x < 1")
CURVED = st.Family("x", parameters="t", support="t <= x <= 2*t", parameter_space="t > 0")
COUNTED = st.Family("x", parameters="t", support="1 <= x <= t", parameter_space="t >= 1", integers="x")
PLANE = st.Family("x y", parameters="a b", density="exp(-((x - a)**2 + (y - b)**2)/2)")
RECTANGLE = st.Family("x y", parameters="a b", support="0 <= x <= a and 0 <= y <= b")
IN_VARIANCE = st.Family("x", parameters="mu v", density="exp(-(x - mu)**2/(2*v))", parameter_space="v > 0")
FOLDED = st.Family("x", Y={"eta": "-abs(x)"}, T={"theta": "abs(x)"})


def independent(*laws):
    return SimpleNamespace(
        rvs=lambda size, random_state: np.transpose([law.rvs(size, random_state) for law in laws])
    )


# Each with samplers at the least favourable point of H0 and of H1.
TESTABLE = {
    "bernoulli": (problem_of("bernoulli"), stats.bernoulli(0.333333), stats.bernoulli(0.75)),
    "poisson": (problem_of("poisson"), stats.poisson(1.5), stats.poisson(2.666667)),
    "uniform": (problem_of("uniform-endpoint"), stats.uniform(0, 1), stats.uniform(0, 1.5)),
    "tank": (problem_of("german-tank"), stats.randint(1, 246), stats.randint(1, 369)),
    "two-sided": (problem_of("normal-mean-two-sided"), stats.norm(0.25, 1.5), stats.norm(-1, 1.5)),
    "reversed": (st.Problem(REVERSED, "rate >= 2", "rate <= 1"), stats.expon(0, 0.5), stats.expon(0, 1)),
    "section 7": (problem_of("uniform-midrange"), stats.uniform(-2, 4), stats.uniform(-1.5, 4)),
    "bounded sigma": (restated("normal-t", prior_support="sigma <= 2"), stats.norm(0, 2), stats.norm(1, 2)),
    "(a)": (COMPACT_T, stats.norm(0, 2), stats.norm(1, math.sqrt(3))),
    "(b)": (COMPACT_UNIFORM, stats.uniform(-0.2, 1), stats.uniform(-0.7, 2)),
    "(b) with Y": (COMPACT_PARETO, stats.pareto(1), stats.pareto(2)),
    "variance": (problem_of("normal-variance"), stats.norm(1e9, 1), stats.norm(-7, 2)),
    "effect size": (problem_of("normal-effect-size"), stats.norm(25, 100), stats.norm(0.0075, 0.01)),
    "tail": (problem_of("pareto-tail"), stats.pareto(1, scale=1e6), stats.pareto(2)),
    "shape": (problem_of("gamma-shape"), stats.gamma(1, scale=50), stats.gamma(2.5, scale=0.1)),
    "range": (problem_of("uniform-range"), stats.uniform(9, 1), stats.uniform(-9, 2)),
    "beta mean": (
        st.Problem(BETA, "a/(a + b) <= 0.4", "a/(a + b) >= 0.6"),
        stats.beta(0.4, 0.6),
        stats.beta(0.6, 0.4),
    ),
    "curved": (st.Problem(CURVED, "t <= 1", "t >= 1.1"), stats.uniform(1, 1), stats.uniform(1.1, 1.1)),
    "guarantee": (
        restated("guarantee-time", prior_support="lam >= 0.5"),
        stats.expon(1, 2),
        stats.expon(2, 2),
    ),
    "real end of whole data": (
        st.Problem(COUNTED, "t < 4", "t >= 4"),
        stats.randint(1, 4),
        stats.randint(1, 5),
    ),
    "distance": (
        st.Problem(PLANE, "a**2 + b**2 <= 1", "a**2 + b**2 >= 4"),
        stats.multivariate_normal([0.6, 0.8]),
        stats.multivariate_normal([-2, 0]),
    ),
    "area": (
        st.Problem(RECTANGLE, "a*b <= 1", "a*b >= 2"),
        independent(stats.uniform(0, 100), stats.uniform(0, 0.01)),
        independent(stats.uniform(0, 1), stats.uniform(0, 2)),
    ),
    "a root": (st.Problem(IN_VARIANCE, "mu <= 0", "mu >= sqrt(v)"), stats.norm(0, 9), stats.norm(3, 3)),
    "squares": (
        restated("normal-t", H0="mu**2 <= 1", H1="mu**2 >= 4", prior_support="sigma <= 2"),
        stats.norm(-1, 2),
        stats.norm(2, 2),
    ),
    "an end with a kink": (
        st.Problem(FOLDED, "theta <= 2", "theta >= 3", "1 <= eta <= 2"),
        stats.truncexpon(2),
        stats.truncexpon(6, scale=1 / 2),
    ),
    "union": (
        restated("normal-t", H0="abs(mu) <= 1", H1="abs(mu) >= 2", prior_support="sigma <= 2"),
        stats.norm(1, 2),
        stats.norm(-2, 2),
    ),
}


@pytest.mark.parametrize("name", TESTABLE)
def test_the_test_at_d_errs_less_than_half_the_time(name):
    problem, *laws = TESTABLE[name]
    verdict, random = pickle.loads(pickle.dumps(st.testability(problem))), np.random.default_rng(0)
    assert verdict.testable is True
    assert verdict.error_bound < 0.5
    assert verdict.proved == (not name.startswith(("(", "an end")))
    runs = 3 if name.startswith("(") else 40
    for truth, law in zip(("H0", "H1"), laws, strict=True):
        errors = sum(verdict.decide(law.rvs(verdict.d, random_state=random)) != truth for _ in range(runs))
        assert stats.binom.sf(errors - 1, runs, verdict.error_bound) > 0.01
        assert errors < runs / 2 or (
            verdict.error_bound > 0.35 and problem.family.T
        )  # an end point's is attained


@settings(max_examples=10)
@given(some.integers(1, 60), some.integers(2, 39))
def test_the_bernoulli_bound_holds_exactly(low, gap):
    p0, p1 = low / 100, (low + gap) / 100
    verdict = st.testability(problem_of("bernoulli").with_constants({"p0": p0, "p1": p1}))
    (threshold,), d = verdict.test.thresholds, verdict.d
    exact = max(stats.binom.sf(threshold * d, d, p0), stats.binom.cdf(threshold * d, d, p1))
    assert exact <= verdict.error_bound < 0.5
    assert verdict.epsilon == pytest.approx(p1 - p0)


def test_the_uniform_needs_two_observations():
    verdict = st.testability(problem_of("uniform-endpoint"))
    assert (verdict.d, verdict.error_bound) == (2, pytest.approx(4 / 9))


def test_the_variance_bound_of_section_7_is_a_bound():
    verdict = st.testability(problem_of("uniform-midrange"))
    assert (verdict.epsilon, verdict.covariance_bound) == pytest.approx((0.5, 4**2 / 12))
    assert verdict.d == math.ceil(4**2 / 12 / 0.25**2)


@settings(max_examples=4)
@given(some.integers(1, 50), some.integers(11, 40))
def test_the_bound_for_a_normal_deviation_holds_exactly(low, tenths):
    high = low * tenths / 10
    verdict = st.testability(restated("normal-t", H0=f"sigma <= {low}", H1=f"sigma >= {high}"))
    law, middle = stats.chi(verdict.d - 1, scale=(verdict.d - 1) ** -0.5), (low + high) / 2
    assert max(law.sf(middle / low), law.cdf(middle / high)) <= verdict.error_bound < 0.5


@settings(max_examples=4)
@given(some.integers(1, 9), some.integers(1, 9))
def test_the_bound_for_a_distance_holds_exactly(low, gap):
    """The estimate of a² + b² is the squared mean less a term of the spread: two independent χ² laws."""
    squares = (low / 4, (low + gap) / 4)
    verdict = st.testability(
        st.Problem(PLANE, f"a**2 + b**2 <= {squares[0]}", f"a**2 + b**2 >= {squares[1]}")
    )
    d, middle = verdict.d, sum(squares) / 2
    spread = stats.chi2(2 * d - 2).ppf(np.linspace(0.0005, 0.9995, 1000)) / (d - 1)
    below = [stats.ncx2.cdf(d * middle + spread, 2, d * square).mean() for square in squares]
    assert max(1 - below[0], below[1]) <= verdict.error_bound < 0.5


def test_an_end_point_is_hardest_to_see_under_the_steepest_law():
    verdict = st.testability(problem_of("gutenberg-richter"))
    stay = stats.truncexpon(4 * 3.5, 4, 1 / 4).cdf(6.5)
    assert (verdict.criterion, verdict.proved) == ("end point", False)
    assert verdict.d == pytest.approx(math.log(1 / 2) / math.log(stay), abs=1.5)


def test_a_thin_hypothesis_is_not_lost():
    verdict = st.testability(
        restated("normal-t", H0="sigma <= 1", H1="sigma >= 100", prior_support="sigma >= 1")
    )
    assert verdict.testable
    assert not st.testability(
        restated("normal-t", H0="mu**2*(mu + 9) <= 0", H1="0 < mu", prior_support="sigma <= 1")
    ).testable


def test_the_constants_of_criterion_a():
    """The images (μ, μ² + σ²) are 1 apart, and var x + var x² = σ² + 4μ²σ² + 2σ⁴ is 100 at μ = σ = 2."""
    verdict = st.testability(COMPACT_T)
    assert verdict.criterion == "(a)"
    assert (verdict.epsilon, verdict.covariance_bound, verdict.d) == pytest.approx((1, 100, 801))


def test_the_constants_of_criterion_b():
    """Widths 1 and 2 are 1/√2 apart in (−a, b), and an end is missed by δ most often at width 4."""
    verdict, delta = st.testability(COMPACT_UNIFORM), math.sqrt(0.5) / (3 * math.sqrt(2))
    assert (verdict.criterion, verdict.epsilon) == ("(b)", pytest.approx(math.sqrt(0.5)))
    assert verdict.d == math.ceil(math.log(1 / 8) / math.log(1 - delta / 4))


def test_unions_and_open_subsets_of_compact_sets():
    problem = restated("normal-t", H0="abs(mu) < 1", H1="2 < abs(mu) < 3", prior_support="1 < sigma < 2")
    assert st.testability(problem).criterion == "(a)"


def test_a_normaliser_that_needs_quadrature():
    problem = restated("truncated-exponential", prior_support="1 <= theta <= 2 and -2 <= eta <= 1")
    verdict = st.testability(problem)
    assert (verdict.criterion, verdict.covariance_bound) == ("(b)", pytest.approx(2**2 / 12))


def normal_law(mu, sigma):
    return stats.norm(mu, sigma)


NOT_TESTABLE = {
    "t-test": (problem_of("normal-t"), normal_law),
    "section 7 without V": (restated("uniform-midrange"), lambda a, b: stats.uniform(-a, a + b)),
    "guarantee time": (problem_of("guarantee-time"), lambda mu, lam: stats.expon(mu, 1 / lam)),
    "touching": (restated("normal-t", H1="mu > 0", prior_support="1 <= sigma <= 2"), normal_law),
    "two halves of a square": (restated("normal-t", H0="mu**2 <= 2", H1="mu**2 >= 3"), normal_law),
    "a point and the rest": (
        restated("normal-mean", H0="eta == 0", H1="eta != 0"),
        lambda eta: stats.norm(eta),
    ),
    "touching ends": (restated("uniform-endpoint", H1="theta > 1"), lambda theta: stats.uniform(0, theta)),
    "a narrow support": (
        problem_of("truncated-pareto"),
        lambda alpha, lo, hi: stats.truncpareto(alpha, hi / lo, scale=lo),
    ),
    "three deviations": (
        problem_of("three-sigma-normal"),
        lambda mu, sigma: stats.truncnorm(-3, 3, mu, sigma),
    ),
    "a steep end": (
        st.Problem(
            st.Family("x", parameters="m b", density="exp(-(x - m)**2/2)", support="x <= b"),
            "m <= 0",
            "m >= 1",
        ),
        lambda m, b: stats.truncnorm(-np.inf, b - m, m),
    ),
    "one law twice": (
        st.Problem(
            st.Family("x", parameters="a", density="exp(-(x - a**2)**2/2)"), "-2 <= a <= -1", "1 <= a <= 2"
        ),
        lambda a: stats.norm(a**2),
    ),
    "improper points": (
        st.Problem(
            st.Family("x", support="0 <= x <= 1", T={"theta": "x"}), "1 <= theta <= 2", "3 <= theta <= 4"
        ),
        lambda theta: stats.uniform(0, min(theta, 1)),
    ),
}


@pytest.mark.parametrize("name", NOT_TESTABLE)
def test_a_witness_lies_in_the_hypotheses_and_its_laws_meet(name):
    problem, law_at = NOT_TESTABLE[name]
    verdict, laws = st.testability(problem), []
    assert verdict.testable is False
    for hypothesis, path in ((problem.H0, verdict.witness.H0), (problem.H1, verdict.witness.H1)):
        point = {symbol: value.subs(verdict.witness.t, 10**4) for symbol, value in path.items()}
        assert (hypothesis & problem.prior_support).subs(point | problem.constants) == sp.true
        laws.append(law_at(**{symbol.name: float(value) for symbol, value in point.items()}))
    x = np.linspace(*laws[0].ppf([1e-6, 1 - 1e-6]), 100_001)
    assert integrate.trapezoid(np.minimum(laws[0].pdf(x), laws[1].pdf(x)), x) > 0.999


def test_hypotheses_that_share_an_edge_are_not_testable():
    assert str(st.testability(problem_of("poisson-touching"))).endswith("touch: lam = 1 lies in both.")


def test_neighbouring_whole_numbers_do_not_touch():
    assert st.testability(restated("german-tank", H1="N > 245")).d == math.ceil(
        math.log(2) / math.log(246 / 245)
    )


# In each, a free scale hides a shift, a support can be too narrow to show a tilt, or the data say ever less.
HIDDEN = """guarantee-time guarantee-time-epoch guarantee-time-mean normal-t normal-t-offset pareto-threshold
poisson-ab poisson-touching power-endpoint quartic-tilt three-sigma-normal truncated-exponential
truncated-normal truncated-normal-endpoint truncated-normal-mean truncated-pareto"""


@pytest.mark.parametrize("name", SOLVABLE)
def test_the_reference_problems(name):
    allowed = (True, None) if name == "truncated-poisson" else (name not in HIDDEN.split(),)
    assert st.testability(problem_of(name)).testable in allowed


@pytest.mark.parametrize(
    ("H0", "H1", "testable"),
    [("t <= 4", "t > 4", False), ("t <= 4.2", "t >= 4.7", False), ("t <= 4.9", "t >= 5", True)],
)
def test_a_real_end_of_whole_data_counts_by_its_floor(H0, H1, testable):
    assert st.testability(st.Problem(COUNTED, H0, H1)).testable is testable


def test_a_verdict_shows_as_text_and_as_escaped_html():
    verdict = st.testability(problem_of("uniform-endpoint"))
    assert repr(verdict).splitlines()[-1].split()[-4:] == ["2", "0.5", "0.444444", "proved"]
    assert "<td>0.444444</td>" in verdict._repr_html_()
    assert type(verdict)(None, "a <b> c")._repr_html_() == "<p>Undecided. a &lt;b&gt; c</p>"


def test_constants_without_values_leave_it_undecided():
    verdict = st.testability(st.Problem(REVERSED, "rate >= 2*r", "rate <= r", assume="r > 0"))
    assert verdict.testable is None
    with pytest.raises(st.SymtruncError, match="need a value for r"):
        verdict.decide([1])
