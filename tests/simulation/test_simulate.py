import itertools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from scipy import stats

import symtrunc as st
from symtrunc.sequential.monitor import DECISIONS
from symtrunc.simulation import lists, lockstep
from symtrunc.targets.native.ir import LANES
from tests.reference import rule_of, shape_of
from tests.simulation import exact

MIDDLE = {"a": 1, "b": 1}


def assert_near(simulation, probabilities):
    for outcome, probability in probabilities.items():
        count = round(simulation.probability[outcome] * simulation.runs)
        assert stats.binomtest(count, simulation.runs, min(probability, 1)).pvalue > 1e-5, outcome


@settings(max_examples=15)
@given(
    p=some.floats(0.05, 0.95),
    c=some.tuples(some.floats(1e-4, 0.3), some.floats(1e-4, 0.3)),
    min_n=some.integers(1, 12),
    room=some.integers(0, 60),
)
def test_bernoulli_agrees_with_the_lattice_recursion(p, c, min_n, room):
    sizes = {"min_n": min_n, "max_n": min_n + room}
    simulation = rule_of("bernoulli").simulate({"p": p}, c, runs=20_000, seed=1, **sizes)
    probabilities, distribution = exact.bernoulli(p, c, **sizes)
    assert_near(simulation, probabilities)
    assert set(simulation.n_distribution) <= {n for n, share in distribution.items() if share}
    n, shares = np.array(list(distribution.items())).T
    spread = math.sqrt(shares @ (n - shares @ n) ** 2 / simulation.runs)
    assert simulation.mean_n == pytest.approx(shares @ n, abs=4.5 * spread + 1e-9)


@pytest.mark.parametrize(("theta", "c"), [(1.5, 0.01), (1.1, 1e-3), (3, 0.1)])
def test_a_uniform_end_point_agrees_with_its_closed_form(theta, c):
    simulation = rule_of("uniform-endpoint").simulate({"theta": theta}, c, runs=1e6, seed=2)
    accepted = exact.uniform_accepts_h0(theta, c)
    assert_near(simulation, {"H0": accepted, "H1": 1 - accepted, "neither": 0, None: 0})


def test_standard_errors_are_the_spread_of_repeated_simulations():
    sweep = rule_of("uniform-midrange").simulate([MIDDLE] * 100, 1e-3, runs=2000, seed=3)
    for values, error in (
        ([each.probability["H1"] for each in sweep], sweep[0].standard_error["H1"]),
        ([each.mean_n for each in sweep], sweep[0].mean_n_error),
    ):
        assert np.std(values) == pytest.approx(error, rel=0.25)


def test_section_7():
    simulation = rule_of("uniform-midrange").simulate(MIDDLE, 1e-3, runs=100_000, seed=4)
    assert_near(simulation, {"H1": exact.midrange(1, 1, (1e-3, 1e-3), runs=1_000_000)})
    assert {type(value) for value in simulation.probability.values()} == {float}
    assert list(simulation.probability) == ["H0", "H1", "neither", None]
    assert simulation.asymptotic_n == pytest.approx(math.log(1e3) / math.log(1.5), rel=1e-3)
    median = simulation.quantile_n(0.5)
    before = sum(share for n, share in simulation.n_distribution.items() if n < median)
    assert before < 0.5 <= before + simulation.n_distribution[median]


@pytest.mark.parametrize(
    ("name", "draw", "shuffles"),
    [
        ("uniform-midrange", lambda generator, size: generator.uniform(-1.7, 2.1, size), False),
        ("uniform-midrange", lambda generator, size: generator.uniform(-0.7, 1.2, size), lists.SHUFFLES),
        ("german-tank", lambda generator, size: generator.integers(1, 260, size) * 1.0, lists.SHUFFLES),
        ("normal-t-offset", lambda generator, size: generator.normal(1e9 + 0.5, 1, size), lists.SHUFFLES),
        ("truncated-exponential", lambda generator, size: generator.beta(1, 1.3, size) * 3, lists.SHUFFLES),
    ],
)
def test_runs_in_lockstep_stop_where_run_does(name, draw, shuffles, monkeypatch):
    monkeypatch.setattr(lists, "SHUFFLES", shuffles)
    rule, stopping = shape_of(name).lambdify(), lockstep.Stopping((0.01, 0.002), 2, 40)
    for seed in range(25):
        data = draw(np.random.default_rng(seed), 40)
        result = rule.run(data, stopping.c, min_n=2, max_n=40)
        status, n = lockstep.finish(rule, in_turn(data.repeat(2)), stopping, 2)  # both runs get the same data
        assert [DECISIONS[code] for code in status] == [result.decision] * 2
        assert n.tolist() == [result.n] * 2


def test_a_rule_that_only_python_can_run_gives_the_same_answers(monkeypatch):
    monkeypatch.setattr(lockstep, "is_opaque", lambda function: True)
    simulation = rule_of("uniform-endpoint").simulate({"theta": 1.1}, 0.01, runs=20_000, seed=1)
    assert_near(simulation, {"H0": exact.uniform_accepts_h0(1.1, 0.01)})
    lockstep.work_of.cache_clear()


def in_turn(data):
    stream = itertools.cycle(data)
    return lambda size: [np.append(np.fromiter(stream, float, size - LANES), np.full(LANES, np.nan))]


def test_a_run_that_never_stops_is_reported_at_the_default_cap():
    simulation = rule_of("uniform-midrange").simulate(lambda _, size: np.zeros(size), 0.01, runs=40, seed=5)
    assert (simulation.probability[None], simulation.mean_n) == (1, 100_000)
    assert "reached max_n = 100000" in str(simulation)


def test_data_that_would_be_an_error_are_an_outcome():
    poisson = rule_of("poisson").simulate(stats.randint(-1, 1), 0.01, runs=4000, seed=6, max_n=1)
    assert poisson.probability["invalid"] == pytest.approx(0.5, abs=0.04)
    wide = rule_of("uniform-midrange").simulate({"a": 4, "b": 4}, 1e-9, runs=4000, seed=6, min_n=2, max_n=2)
    assert_near(wide, {"impossible": 0.25})  # two draws differ by more than half the width


def test_a_scipy_distribution_a_function_and_formulas_give_the_same_law():
    laws = [stats.uniform(0, 1.5), lambda generator, size: 1.5 * generator.random(size), {"theta": "theta1"}]
    for simulation in rule_of("uniform-endpoint").simulate(laws, 0.01, runs=50_000, seed=7):
        assert_near(simulation, {"H0": exact.uniform_accepts_h0(1.5, 0.01)})


def test_the_reported_seed_repeats_a_result():
    rule = rule_of("uniform-midrange")
    first = rule.simulate(MIDDLE, 1e-3)
    assert rule.simulate(MIDDLE, 1e-3, seed=first.seed) == first
    assert rule.simulate(MIDDLE, 1e-3, seed=first.seed + 1).n_distribution != first.n_distribution


def test_memory_does_not_grow_with_the_runs():
    def peak(runs):
        tracemalloc.start()
        rule_of("uniform-endpoint").simulate({"theta": 3}, 0.1, runs=runs, seed=8, executor=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    rule_of("uniform-endpoint").simulate({"theta": 3}, 0.1, runs=1)
    assert peak(10_000_000) < 1.5 * peak(200_000)


@pytest.mark.parametrize(
    ("name", "at", "options", "said"),
    [
        ("uniform-midrange", {"a": 1}, {}, "a value for b"),
        ("uniform-midrange", {"a": 1, "B": 1}, {}, "no parameter B"),
        ("uniform-midrange", {"a": 1, "b": -2}, {}, "no law at a = 1, b = -2"),
        ("uniform-midrange", {"a": "b", "b": "a"}, {}, "finite real number"),
        ("uniform-midrange", [1, 1], {}, "a dict of the parameters"),
        ("uniform-midrange", [], {}, "no points"),
        ("uniform-midrange", MIDDLE, {"runs": 0}, "runs must be"),
        ("uniform-midrange", MIDDLE, {"seed": -1}, "seed must be"),
        ("uniform-midrange", MIDDLE, {"min_n": 5, "max_n": 4}, "below min_n"),
        ("uniform-midrange", MIDDLE, {"executor": 0}, "executor must be"),
        ("uniform-midrange", lambda generator, size: np.zeros((size, 2)), {}, "array of shape"),
        ("uniform-midrange", stats.uniform(), {"importance": True}, "needs the law's density"),
        ("german-tank", {"N": 300.5}, {}, "whole number"),
    ],
)
def test_bad_arguments_are_named(name, at, options, said):
    with pytest.raises(st.SymtruncError, match=said):
        rule_of(name).simulate(at, 0.01, **options)
