"""The functions of raw data."""

import itertools
import math
import pickle
import tracemalloc
from collections import deque
from decimal import Decimal
from fractions import Fraction
from functools import cache
from math import inf, log, nan

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings, strategies

import symtrunc as st
from symtrunc.errors import ArgumentError, DataError, ObservationError
from symtrunc.kernel.status import Status
from tests.reference import rule_of, shape_of
from tests.sequential.paths import forced

pytestmark = pytest.mark.filterwarnings("error")


def t_log_lr(data, mean):
    """The t statistic's log likelihood ratio, in exact arithmetic up to the log."""
    data = list(map(Fraction, data))
    centre = sum(data) / len(data)
    return len(data) / 2 * math.log1p((centre - mean) ** 2 * len(data) / sum((x - centre) ** 2 for x in data))


@pytest.mark.parametrize(
    "hold",
    [
        *(list, tuple, iter, deque, pd.Series, np.ma.array),
        *(
            lambda data, kind=kind: np.array(data, kind)
            for kind in ("i1", "u8", "f2", "f4", ">f8", "g", object)
        ),
        *(
            lambda data, kind=kind: list(map(kind, data))
            for kind in (Fraction, Decimal, sp.Integer, mpmath.mpf)
        ),
        lambda data: pd.Series(data, dtype="Int64"),
        lambda data: pd.DataFrame({"other": -1, "x": data}),
        lambda data: np.repeat(np.array(data, float), 2)[::2, None],
    ],
)
def test_data_in_any_container(either_path, hold):
    data = [2, 0, 5, 100]
    assert rule_of("normal-t").evaluate(hold(data)) == (pytest.approx(t_log_lr(data, 0), rel=1e-14), 0)
    assert rule_of("normal-t").statistics(hold(data)) == (4, (26.75, 2507.25), ())


def test_a_frame_is_read_by_the_names_of_its_columns(either_path):
    frame = pd.DataFrame({"y": [4, 6], "x": [1, 3]})
    assert rule_of("poisson-ab").statistics(frame) == rule_of("poisson-ab").statistics([[1, 4], [3, 6]])


def test_no_decision_comes_from_an_unbounded_likelihood(either_path):
    for name, data in (
        ("uniform-midrange", [0.3]),
        ("uniform-midrange", [0.3] * 40),
        ("normal-t", [7.1] * 40),
    ):
        result = rule_of(name).run(data, c=0.5)
        assert (result.decision, result.n) == (None, len(data))
        assert np.isnan(result.log_lr).all()


def test_data_can_rule_a_hypothesis_out_while_the_likelihood_is_unbounded(either_path):
    result = rule_of("uniform-midrange").run([3.0, 3.5], c=1e-9)
    assert (result.decision, result.n, result.log_lr[0]) == ("H1", 1, inf)


def test_data_can_rule_out_both_hypotheses(either_path):
    x, theta = sp.symbols("x theta", real=True)
    family = st.Family(x, density=1 / theta, support=(x >= 0) & (x <= theta), parameters=[theta])
    rule = st.derive(st.Problem(family, H0=theta <= 1, H1=sp.Eq(theta, 2))).lambdify()
    result = rule.run([3, 1], c=1e-3)
    assert (result.decision, result.n, result.log_lr) == ("neither", 1, (inf, inf))


@pytest.mark.parametrize(
    ("mean", "c", "decision"),
    [(0, 0.9, "H0"), (0.1, 0.9, "H1"), (0.1, (0.01, 0.95), "H0"), (-0.1, (0.95, 0.01), "H1"), (0, 0.8, None)],
)
def test_which_hypothesis_is_rejected(either_path, mean, c, decision):
    # log_lr is (mean ± 1/2)²/2, which at 0 lies between log(1/0.9) and log(1/0.8).
    assert rule_of("normal-mean").run([mean], c).decision == decision


def test_a_datum_on_the_edge_of_a_hypothesis_does_not_refute_it(either_path):
    assert rule_of("uniform-endpoint").evaluate([1.0])[0] == 0
    assert rule_of("uniform-endpoint").evaluate([math.nextafter(1, 2)])[0] == inf
    assert rule_of("uniform-unit-width").evaluate([1.2, 2.2]) == (inf, 0)


def test_sums_keep_their_digits(either_path):
    data = (1e9 + np.random.default_rng(0).normal(0.5, 1, 300)).tolist()
    wanted = t_log_lr(data, 10**9), t_log_lr(data, 10**9 + 1)
    assert rule_of("normal-t-offset").evaluate(data) == pytest.approx(wanted, rel=1e-14)
    assert rule_of("normal-mean").statistics([1e17, 1.0, -1e17, 1.0]).s == (0.5,)


@pytest.mark.parametrize("scale", [1e-300, 1e-170, 1e170, 1e300])
def test_squares_may_leave_the_range_of_doubles(either_path, scale):
    data = [scale * x for x in (1, 3, -2, 5)]
    rule, wanted = rule_of("normal-t"), pytest.approx(t_log_lr(data, 0), rel=1e-14)
    assert rule.evaluate(data)[0] == wanted
    assert rule.path(data)[0][-1] == wanted
    assert rule.run(data, c=1e-3, min_n=4).log_lr[0] == wanted


@cache
def correlation():
    x, y, a, b, c, p, q = sp.symbols("x y a b c p q", real=True)
    density = sp.exp(p * x + q * y - (a * x**2 + b * y**2) / 2 + c * x * y)
    family = st.Family([x, y], density=density, parameters=[a, b, c, p, q])
    return st.derive(st.Problem(family, H0=c <= 0, H1=c >= 0)).lambdify()


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_products_of_statistics_may_leave_the_range_of_doubles(either_path, scale):
    rule, data = correlation(), np.array([[1, 2], [3, 3], [-1, 0], [4, 7], [0, 2]])
    wanted = pytest.approx((-5 / 2 * log(1 - np.corrcoef(data.T)[0, 1] ** 2), 0), rel=1e-12)
    assert rule.evaluate(scale * data) == wanted
    assert rule.run(scale * data, c=0.5, min_n=5).log_lr == wanted
    n, s, m = rule.statistics(scale * data)
    assert rule.log_lr(n, s, m) == wanted
    assert [part[-1] for part in rule.log_lr(np.full(20, n), s, m)] == wanted


def test_a_state_returns_to_doubles_once_it_can(either_path):
    monitor, data = rule_of("normal-t").start(c=0.1, min_n=100), [1e-200, 3e-200, *range(-20, 22)]
    monitor.feed(data)
    assert not monitor._state.widened
    assert monitor.log_lr == pytest.approx([t_log_lr(data, 0), t_log_lr(data, 1)], rel=1e-14)


@cache
def gumbel():
    x, mu, low = sp.symbols("x mu low", real=True)
    family = st.Family(x, density=sp.exp(mu - x - sp.exp(mu - x)), parameters=[mu])
    return st.derive(st.Problem(family, H0=mu <= low, H1=mu >= low + 1, constants={low: 0}))


def gumbel_log_lr(data, low):
    ratios = [mpmath.fsum(mpmath.exp(edge - x) for x in data) / len(data) for edge in (low, low + 1)]
    outside = ratios[0] < 1, ratios[1] > 1
    return [float(len(data) * (r - 1 - mpmath.log(r)) * out) for r, out in zip(ratios, outside, strict=True)]


@pytest.mark.parametrize(
    ("low", "origin"), [(-1000, -1000), (1000, 1000), (1000, 600), (-1000, 0), (0, 1000)]
)
def test_exponentials_may_leave_the_range_of_doubles(low, origin):
    rule, data = gumbel().lambdify({"low": low}), origin + np.array([0.25, 1.5, -0.125, 2.0, 0.5])
    wanted = pytest.approx(gumbel_log_lr(data, low), rel=1e-12)
    assert rule.log_lr(*rule.statistics(data)) == wanted
    for compiled in (False, True):
        with forced(compiled):
            assert rule.evaluate(data) == wanted
            assert rule.run(data, c=0.1, min_n=5).log_lr == wanted


@pytest.mark.parametrize("method", ["evaluate", "statistics", "path", "run"])
@pytest.mark.parametrize(
    ("name", "usual", "fault", "complaint"),
    [
        ("uniform-midrange", 0.5, 5.0, "impossible"),
        ("uniform-midrange", 0.5, nan, "sample space"),
        ("uniform-midrange", 0.5, inf, "sample space"),
        ("uniform-midrange", 0.5, "six", "real numbers"),
        ("uniform-midrange", 0.5, [1, 2], "one number for each of x"),
        ("poisson", 2, -1, "sample space"),
        ("poisson", 2, 1.5, "x whole"),
    ],
)
def test_an_error_names_the_observation(either_path, method, name, usual, fault, complaint):
    for before in (1, 16, 21):
        with pytest.raises(ObservationError, match=complaint) as caught:
            getattr(rule_of(name), method)(
                [usual] * before + [fault, nan, usual], *[1e-9] * (method == "run")
            )
        assert caught.value.observation == before + 1


@pytest.mark.parametrize("data", [[], 3.0, "123", {1: 2}, {1.0}, None, np.ma.array([1, 2], mask=[0, 1])])
def test_what_is_no_sample_is_refused(data):
    with pytest.raises(DataError):
        rule_of("normal-mean").evaluate(data)


@pytest.mark.parametrize(
    "options",
    [
        *({"c": c} for c in (0, 1, nan, "0.1", None, (0.1,) * 3)),
        {"min_n": 0},
        {"max_n": 2.5},
        {"min_n": 3, "max_n": 2},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(ArgumentError, match=next(iter(options))):
        rule_of("normal-mean").run([1.0], **{"c": 0.1} | options)


@settings(max_examples=40)
@given(
    strategies.integers(0, 10**6),
    strategies.floats(0.5, 12),
    strategies.integers(1, 40),
    strategies.booleans(),
)
def test_the_normal_mean_stops_where_theorem_2_says(seed, threshold, least, compiled):
    data = np.random.default_rng(seed).normal(0, 1, 150)
    n, total = np.arange(1, 151), np.cumsum(data)
    stop = np.argmax((abs(total) + n / 2 >= np.sqrt(2 * n * threshold)) & (n >= least))
    with forced(compiled):
        result = rule_of("normal-mean").run(data, math.exp(-threshold), min_n=least)
    assert (result.n, result.decision) == (stop + 1, "H1" if total[stop] > 0 else "H0")


@pytest.mark.parametrize("name", ["poisson", "normal-variance", "pareto-tail", "guarantee-time-mean"])
def test_the_compiled_screen_misses_no_stop_however_narrow(name):
    rule, data = rule_of(name), 1.0 + np.random.default_rng(1).poisson(1.2, 60)
    with forced(False):
        path = np.fmax(*rule.path(data))
    records = [k for k in range(60) if 0 < path[k] < inf and not (path[:k] > 0.999 * path[k]).any()]
    assert records
    with forced(True):
        for k in records:
            threshold = path[k] * (1 - 1e-13)
            _, found = rule.stream.run(rule.stream.empty, data[:, None], (threshold, threshold, 1, inf), 1)
            assert found[0, 0] == k + 1


def test_a_path_holds_log_lr_after_each_observation(either_path):
    data = np.random.default_rng(0).normal(0.5, 1, 50).cumsum().tolist()
    wanted = [nan] + [t_log_lr(data[:k], 0) for k in range(2, 51)]
    np.testing.assert_allclose(rule_of("normal-t").path(data)[0], wanted, rtol=1e-13)


def test_an_iterator_is_read_no_further_than_the_stop(either_path):
    data = itertools.count(1)
    assert rule_of("normal-mean").run(data, c=1e-3).n == next(data) - 1 == 3
    assert rule_of("normal-mean").run(itertools.repeat(0.0), c=1e-9, max_n=7).n == 7


@pytest.mark.parametrize("source", [np.zeros, lambda count: itertools.repeat(0.0, count // 100)])
def test_memory_does_not_grow_with_the_data(source):
    rule, data = rule_of("normal-mean"), source(10**6)
    rule.run(source(10**6), c=0.1, min_n=10**9)
    tracemalloc.start()
    rule.run(data, c=0.1, min_n=10**9)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


def test_a_monitor_carries_on_after_an_error_and_after_pickling(either_path):
    rule, data = rule_of("uniform-midrange"), np.random.default_rng(0).uniform(-1, 1, 200).tolist()
    monitor = rule.start(c=1e-6)
    with pytest.raises(ObservationError):
        monitor.feed([*data[:5], 9.0, 0.0])
    monitor = pickle.loads(pickle.dumps(monitor))
    assert monitor.statistics == rule.statistics(data[:5])
    for observation in data[5:]:
        monitor.update(observation)
    wanted = rule.run(data, c=1e-6)
    assert (monitor.decision, monitor.n, monitor.log_lr) == ("H0", wanted.n, pytest.approx(wanted.log_lr))


def test_a_series_is_tests_back_to_back(either_path):
    rule, data = rule_of("normal-t"), np.random.default_rng(0).normal(0.5, 1, 400)
    data[[100, 250]] = 1e200, 1e-200
    series, start = rule.series(c=0.01, max_n=30), 0
    for offset, block in ((0, data[:171]), (171, data[171:])):
        runs = series.feed(block[:, None])
        for status, n, end, log_lr in zip(runs.status, runs.n, runs.end, runs.log_lr.T, strict=True):
            alone = rule.run(data[start:], c=0.01, max_n=30)
            assert (Status(status).name, n, offset + end) == (
                alone.decision or "CONTINUE",
                alone.n,
                start + n,
            )
            np.testing.assert_allclose(log_lr, alone.log_lr, rtol=1e-13)
            start += alone.n
    assert start > 370


def test_mpmath_takes_decimal_text_exactly():
    rule = shape_of("uniform-midrange").lambdify(dps=40)
    with mpmath.workdps(50):
        assert abs(rule.evaluate(["-0.1", "0.3"])[0] - 2 * mpmath.log(1.5)) < 1e-40
    assert rule.run(["-0.1", "0.3"], c=math.exp(-2 * log(1.49))).n == 2
