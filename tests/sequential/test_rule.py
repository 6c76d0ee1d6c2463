"""The functions of (n, s, m)."""

import math
import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from fractions import Fraction
from math import inf, log, nan

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp

import symtrunc as st
from symtrunc.errors import ArgumentError
from tests.reference import CASES, rule_of, shape_of

pytestmark = pytest.mark.filterwarnings("error")


def midrange(n, m1, m2):
    """§7 with g0 = 0, g1 = 1/2 and V = 4, from the paper."""
    t, g = m1 + m2, (m2 - m1) / 2
    excesses = np.maximum(g, 0), np.maximum(0.5 - g, 0)
    return [np.where(t + 2 * excess > 4, inf, n * np.log1p(2 * excess / t)) for excess in excesses]


def points(count):
    generator = np.random.default_rng(0)
    centre, half = generator.uniform(-1, 1.5, count), generator.uniform(0.1, 1.9, count)
    return generator.integers(2, 1000, count).astype(float), half - centre, half + centre


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 100])
def test_arrays_of_any_length(either_path, count):
    n, *m = points(count)
    np.testing.assert_allclose(rule_of("uniform-midrange").log_lr(n, (), m), midrange(n, *m), rtol=1e-12)


@pytest.mark.parametrize(
    ("n", "m1", "m2"),
    [
        (5, 0.5, np.linspace(0.1, 3, 40)),
        (np.arange(2, 42)[:, None], np.linspace(0.1, 1, 21), 0.75),
        (np.arange(2.0, 82)[::-2], np.linspace(0.1, 1, 120)[::3], np.array([0.75])),
        (np.full((2, 3, 20), 7, np.uint8), np.ones((20, 3), np.float32).T, np.ones(20, ">f8")),
        ([3, 4], pd.Series([0.25, 0.5]), np.array([True, True])),
        (np.array([3, 4], object), [Fraction(1, 4), sp.S.Half], np.longdouble(1)),
        (np.int64(3), np.float64(0.25), np.array(1.0)),
    ],
)
def test_arguments_of_any_numeric_kind_broadcast(either_path, n, m1, m2):
    found = rule_of("uniform-midrange").log_lr(n, (), (m1, m2))
    wanted = midrange(*(np.asarray(value, float) for value in (n, m1, m2)))
    np.testing.assert_allclose(found, wanted, rtol=1e-12, strict=True)


def test_a_constant_result_has_the_broadcast_shape(either_path):
    first, second = rule_of("uniform-endpoint").log_lr(np.arange(1, 4), (), (0.5,))
    np.testing.assert_array_equal(first, np.zeros(3), strict=True)
    np.testing.assert_allclose(second, np.arange(1, 4) * log(3))


@pytest.mark.parametrize(
    "point", [(4, (), (0.5, 1.0)), (4.0, [], [np.float64(0.5), 1]), (4, (), np.array([0.5, 1]))]
)
def test_numbers_give_floats(point):
    pair = rule_of("uniform-midrange").log_lr(*point)
    assert [type(value) for value in pair] == [float, float]
    assert pair == pytest.approx([4 * log(4 / 3)] * 2)


def test_broadcasting_does_not_copy():
    rule, arguments = rule_of("uniform-midrange"), (np.arange(1000)[:, None], (), (np.ones(1000), 0.5))
    rule.log_lr(*arguments)
    tracemalloc.start()
    results = rule.log_lr(*arguments, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * sum(result.nbytes for result in results)


EDGES = [
    ((0, 0.5, 1), (nan, nan)),
    ((-1, 0.5, 1), (nan, nan)),
    ((nan, 0.5, 1), (nan, nan)),
    ((2, inf, 1), (nan, nan)),
    ((2, -1, 0.5), (nan, nan)),  # the least is above the greatest
    ((2, 3, 3), (nan, nan)),  # wider than V
    ((1, -0.25, 0.25), (nan, nan)),  # unbounded
    ((1, -3, 3), (inf, nan)),  # unbounded, and H0 is ruled out
    ((2, 2, 2), (0, inf)),  # exactly as wide as V
    ((2, -0.1, 4.1), (inf, 0)),  # and within rounding of it
]


@pytest.mark.parametrize("repeats", [1, 37])
def test_edges_among_ordinary_points(either_path, repeats):
    rows = [row for edge in EDGES for row in (edge, ((2, 1, 1), (0, 2 * log(1.5))))] * repeats
    (n, *m), wanted = (np.array(side, float).T for side in zip(*rows, strict=True))
    np.testing.assert_allclose(rule_of("uniform-midrange").log_lr(n, (), m), wanted)


def test_a_few_edges_in_a_large_array_need_no_second_compilation():
    rule, (n, *m) = shape_of("uniform-midrange").lambdify(), points(10_000)
    wanted = np.array(midrange(n, *m))
    for row, (point, pair) in enumerate(EDGES):
        n[row], m[0][row], m[1][row], wanted[:, row] = *point, pair
    np.testing.assert_allclose(rule.log_lr(n, (), m), wanted, rtol=1e-10)
    assert "loop" not in vars(rule._log_lr.mending)


@pytest.mark.parametrize(("point", "wanted"), EDGES)
def test_edges_one_at_a_time(point, wanted):
    np.testing.assert_array_equal(rule_of("uniform-midrange").log_lr(point[0], (), point[1:]), wanted)


def test_a_variance_within_rounding_of_zero_is_zero(either_path):
    mean = np.linspace(0.1, 7.1, 50)
    for square in (mean * mean, np.nextafter(mean * mean, inf), np.nextafter(mean * mean, 0)):
        assert np.isnan(rule_of("normal-t").log_lr(3, (mean, square), ())).all()


def test_zero_is_never_negative(either_path):
    rate = 1.5 + np.arange(4) * sys.float_info.epsilon
    assert not np.signbit(rule_of("poisson").log_lr(1, (rate,), ())).any()


def test_sups_and_maximisers(either_path):
    rule = rule_of("uniform-endpoint")
    greatest = np.array([0.5, 1.25, 2])
    theta = np.array([greatest, [0.5, nan, nan], [1.5, 1.5, 2]])
    np.testing.assert_allclose([point["theta"] for point in rule.maximisers(5, (), [greatest])], theta)
    np.testing.assert_allclose(rule.sups(5, (), [greatest]), np.where(np.isnan(theta), -inf, -np.log(theta)))
    assert rule.sups(5, (), [0.0]) == (inf, inf, pytest.approx(-log(1.5)))


def test_b_at_a_removable_singularity_and_past_overflow(either_path):
    b = rule_of("truncated-exponential").b
    wanted = [log(2), log(2), 800 - log(400), -log(400)]
    np.testing.assert_allclose(b(theta=2, eta=np.array([0, 1e-17, 400, -400])), wanted, rtol=1e-15)
    assert math.isnan(b(theta=-1, eta=1))


def test_mpmath_keeps_every_digit_of_its_inputs():
    rule = shape_of("uniform-midrange").lambdify(dps=50)
    with mpmath.workdps(60):
        wanted = 10 * mpmath.log(mpmath.mpf(3) / 2)
        for tenth in ("0.1", Fraction(1, 10), sp.Rational(1, 10), mpmath.mpf("0.1")):
            assert abs(rule.log_lr(10, (), (tenth, "0.3"))[0] - wanted) < 1e-50
        assert abs(rule.log_lr([5, 10], (), ("0.1", "0.3"))[0][1] - wanted) < 1e-50


def test_a_search_that_finds_a_hypothesis_empty_gives_inf():
    x, theta = sp.symbols("x theta", real=True)
    family = st.Family(x, density=1 / theta, support=(x >= 0) & (x <= theta), parameters=[theta])
    problem = st.Problem(family, H0=theta + sp.sin(theta) <= 1, H1=theta >= 2)
    rule = st.derive(problem).lambdify()
    assert rule.evaluate([0.25, 1.0]) == (inf, pytest.approx(2 * log(2)))
    assert rule.log_lr(2, (), (1.0,))[0] == inf


def test_a_search_that_finds_only_a_hypothesis_unbounded_has_failed():
    x, y, r, s = sp.symbols("x y r s", real=True)
    density = sp.exp(-(x**2 - 2 * r * x * y + y**2) / (2 * s**2 * (1 - r**2)))
    space = (r > -1) & (r < 1) & (s > 0)
    family = st.Family([x, y], density=density, parameters=[r, s], parameter_space=space)
    rule = st.derive(st.Problem(family, H0=r <= 0, H1=r * s >= sp.S.Half)).lambdify()
    # The peak in H1 is nearer to r = 1 than doubles resolve. There (x + y)/√2 has variance 1/2.
    data = 1e-11 * np.array([[-3.6, 3.7], [-17, 37], [22, -6.7], [3.3, 2.2]])
    variance = np.mean(data.sum(axis=1) ** 2) / 2
    assert rule.evaluate(data) == (0, pytest.approx(2 * log(0.5 / variance) - 2))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ((2, (), (1.0,)), "m must be a sequence with the maximum"),
        ((2, (1.0,), (1.0, 1.0)), r"s must be \(\)"),
        ((2, (), 1.0), "m must be"),
        ((2, (), {1.0, 2.0}), "m must be"),
        ((2, (), (1.0, "2")), "real number"),
        ((2, (), (1.0, 2j)), "real number"),
        ((None, (), (1.0, 1.0)), "real number"),
        ((10**400, (), (1.0, 1.0)), "real number"),
        ((np.ones(2), (), (np.ones(3), 1.0)), "do not broadcast"),
    ],
)
def test_bad_arguments_are_named(arguments, complaint):
    with pytest.raises(ArgumentError, match=complaint):
        rule_of("uniform-midrange").log_lr(*arguments)


def test_bad_settings_are_named():
    with pytest.raises(ArgumentError, match="threads"):
        rule_of("normal-mean").log_lr(np.ones(2), (1.0,), (), threads=0)
    with pytest.raises(ArgumentError, match="dps"):
        shape_of("normal-mean").lambdify(dps=0)
    with pytest.raises(ArgumentError, match="one value for each of"):
        rule_of("normal-mean").b(nothing=1)


def test_the_number_of_threads_changes_nothing():
    rule, (n, *m) = rule_of("uniform-midrange"), points(500_001)
    np.testing.assert_array_equal(rule.log_lr(n, (), m, threads=3), rule.log_lr(n, (), m, threads=1))


def test_threads_share_a_new_rule():
    rule, (n, *m) = shape_of("uniform-midrange").lambdify(), points(5000)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: rule.log_lr(k * n, (), m), range(1, 9)))
    np.testing.assert_allclose(results, [midrange(k * n, *m) for k in range(1, 9)], rtol=1e-10)


def test_a_rule_that_has_compiled_goes_to_a_spawned_process():
    rule, (n, *m) = rule_of("uniform-midrange"), points(5000)
    wanted = rule.log_lr(n, (), m)
    assert repr(pickle.loads(pickle.dumps(rule))) == repr(rule)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_array_equal(pool.submit(rule.log_lr, n, (), m).result(), wanted)


def test_a_small_job_loads_no_compiler():
    script = f"""
import sys, symtrunc as st
rule = st.derive(st.load({str(CASES / "uniform-midrange.toml")!r})).lambdify()
rule.run([0.3, -0.8, 0.9], c=1e-3), rule.log_lr([2, 3], (), (0.5, 1.0))
print(sorted({{"llvmlite", "scipy", "matplotlib"}} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
