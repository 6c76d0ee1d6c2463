"""Closed forms, against the paper and against published values."""

import math

import mpmath
import pytest
import sympy as sp

import symtrunc as st
from symtrunc.errors import ArgumentError, UnavailableError
from tests.boundary.problems import boundary_of, shape
from tests.reference import problem_of


def plain(expr):
    """Drop the symbols' assumptions, and evaluate what was held."""
    return expr.xreplace({each: sp.Symbol(each.name) for each in expr.free_symbols}).doit()


def test_section_7_is_exactly_the_formula_of_the_paper():
    g, g0, g1, V, t, c, n, m1, m2 = sp.symbols("g g0 g1 V t c n m1 m2")
    margin = sp.Min(V - t, (c ** (-1 / n) - 1) * t) / 2
    boundary = boundary_of("uniform-midrange")
    lower, upper = map(plain, boundary.continuation)
    assert (lower - (g1 - margin), upper - (g0 + margin)) == (0, 0)
    # With T = (-x, x), these are the midrange and the range. Both of the paper's inequalities are weak.
    definitions = {plain(key): plain(value) for key, value in boundary.definitions.items()}
    assert definitions == {g: (m2 - m1) / 2, t: m1 + m2}
    assert [(each.hypothesis, each.relation) for each in boundary.columns] == [(1, "<"), (0, ">")]
    assert plain(boundary.domain) == (t > 0) & (t <= V)
    assert (boundary.method, boundary.provisos) == ("closed-form", sp.true)


def test_formulas_are_in_the_users_own_symbols():
    x, theta, low, high, cost = sp.symbols("x theta low high cost")
    family = st.Family(x, T={theta: x}, support=x >= 0)
    problem = st.Problem(family, H0=theta <= low, H1=theta >= high, assume=(low > 0) & (low < high))
    boundary = st.derive(problem).boundary(cost)
    assert boundary.edges == (high * cost ** (1 / boundary.n), low)


def test_the_normal_mean_has_the_shape_of_1962():
    n, d, L = sp.symbols("n d L", positive=True)
    boundary = boundary_of("symmetric")
    values = {"n": n, "d": d, "c": sp.exp(-L)}
    lower, upper, closing = (plain(each).subs(values) for each in (*boundary.edges, boundary.closing))
    # Stop when |S| + n·d reaches sqrt(2nL), where S is n times the mean.
    assert sp.simplify(n * upper + n * d - sp.sqrt(2 * n * L)) == 0
    assert sp.simplify(-n * lower + n * d - sp.sqrt(2 * n * L)) == 0
    assert sp.simplify(closing - 2 * L / d**2) == 0
    assert boundary.largest_n(1e-3) == pytest.approx(2 * math.log(1000) / 0.25**2, rel=1e-9)


def test_both_lambert_branches_give_the_published_roots():
    edges = boundary_of("unit-scale")(2, math.exp(-1))
    assert edges == pytest.approx((0.3017095627, 2.3576766739), abs=1e-10)


@pytest.mark.parametrize("k", [1e-30, 1e-9, 1e-3, 5, 600, 800])
def test_both_lambert_branches_hold_near_the_branch_point_and_far_from_it(k):
    """The edges solve r - 1 - log r = k."""
    with mpmath.workdps(80):
        argument = -mpmath.exp(-1 - mpmath.mpf(k))
        expected = [float(-mpmath.lambertw(argument, branch).real) for branch in (0, -1)]
    assert boundary_of("unit-scale")(math.log(2) / k, 0.5) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("events", "mu"), [(1, 0.01160467), (2, 0.139292), (5, 1.15913572), (10, 3.80483971)]
)
def test_the_poisson_maxsprt_signals_at_the_published_expected_counts(events, mu):
    # At a null rate of 1, n is the expected count.
    boundary = boundary_of("poisson-touching")
    (null_rate,) = problem_of("poisson-touching").constants.values()
    _, upper = boundary(mu, math.exp(-3.467952))
    assert (null_rate, mu * upper) == (1, pytest.approx(events, rel=2e-7))


def test_a_bounded_variance_gives_the_t_test_below_the_bound_and_the_z_test_above():
    boundary = boundary_of("bounded-variance")
    assert boundary.method == "closed-form"
    _, upper = boundary(20, 0.01, v=[1, 9])
    assert upper == pytest.approx([math.sqrt(100**0.1 - 1), 2 * math.sqrt(2 * math.log(100) / 20)])


def test_a_whole_statistic_has_whole_edges():
    c, n = sp.symbols("c n")
    edges = [plain(each) for each in boundary_of("two-sided-serial").edges]
    assert edges == [sp.floor(10 * c ** (1 / n)), 21, 5, sp.floor(31 * c ** (1 / n))]


def test_a_step_of_the_ratio_is_an_edge_that_leaves_out_the_point_itself():
    boundary = boundary_of("two-sided-end")
    assert [each.relation for each in boundary.columns] == ["<=", ">", ">", "<="]
    assert boundary(2, 0.25) == pytest.approx((1, 3, 1, 2))


def test_each_hypothesis_can_have_its_own_cost():
    expected = 0.25 - math.sqrt(2 * math.log(1e6) / 10), -0.25 + math.sqrt(2 * math.log(100) / 10)
    boundary = shape("symmetric").boundary((0.01, 1e-6))
    assert boundary(10) == pytest.approx(expected)
    assert [float(plain(each).subs({"n": 10, "d": 0.25})) for each in boundary.edges] == pytest.approx(
        expected
    )


def test_the_user_can_choose_the_statistic():
    boundary = shape("uniform-midrange").boundary(0.1, statistic="x_min", given=["t"])
    margin = 10 ** (1 / 20) - 1  # the least value is g - t/2
    assert boundary(20, t=2) == pytest.approx((0.5 - margin - 1, margin - 1))


def test_a_statistic_along_which_the_ratio_has_no_one_trend_is_refused():
    # log_lr_0 is n·log(2·max/(max - min)), which rises with the maximum only if the minimum is negative.
    with pytest.raises(UnavailableError, match="cannot be solved for m2"):
        shape("uniform-midrange").boundary(statistic="m2", given=["x_min"])


def test_a_root_can_be_refused():
    assert boundary_of("bernoulli").method == "implicit"
    with pytest.raises(UnavailableError, match="no closed form"):
        shape("bernoulli").boundary(roots=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"c": 1}, "between 0 and 1"),
        ({"c": sp.Symbol("V")}, "already has a symbol V"),
        ({"statistic": "y"}, "Write a statistic in"),
        ({"statistic": "V"}, "does not depend on the data"),
        ({"statistic": "g", "given": ["2*g"]}, "cannot be recovered"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises(ArgumentError, match=message):
        shape("uniform-midrange").boundary(**options)
