"""The loop that tries each point without the code for edges, and the one that mends what it leaves."""

import itertools
import math

import mpmath
import numpy as np
import pytest

from symtrunc.kernel.routine import routine
from symtrunc.kernel.stable import log_ratio
from symtrunc.targets.native import arrays, stages
from symtrunc.targets.native.jit import Loop
from symtrunc.targets.runtime import load
from tests.reference import rule_of
from tests.targets.native.test_native import CPUS, GREATEST, LEAST, NORMAL


@routine
def chain(a: float, b: float) -> tuple[bool, float, float]:
    """Values that skip stages, and a result that needs no stage at all."""
    root = math.sqrt(a + 1)
    return b != 7, (a / root + b) / (root + a * b if a > b else 2.0), 3.0


@routine
def logs(a: float, b: float) -> tuple[bool, float, float]:
    """Each log sits in a condition or behind one, where a wrong value could pass unseen."""
    return True, log_ratio(a, b, a - b) if a != 5 else 0.0, 1.0 if b == 5 or math.log(abs(b)) > 1 else 2.0


@routine
def logs_and_a_call(a: float, b: float) -> tuple[bool, float, float]:
    """The sine comes from the C library, so this cannot be cut into stages."""
    hold, first, second = logs(a, b)
    return hold, first, second + 0.0 * math.sin(first)


def run(loop, a, b, results=None):
    results = np.empty((2, len(a))) if results is None else results
    return loop(len(a), [a, b, *results]), results


@pytest.mark.parametrize("cpu", CPUS)
def test_every_layout_and_length_gives_the_same(cpu):
    loop, generator = Loop(arrays.first_loop(chain.function()), cpu), np.random.default_rng(0)
    for count in (1, 9, stages.BLOCK - 1, stages.BLOCK, stages.BLOCK + 1, 200):
        table = generator.integers(1, 9, (count, 2)).astype(float)
        for a, b in (table.T, table.T.copy(), table[::-1].T, (table[:, 0].copy(), np.array(2.0))):
            wanted = np.where(
                b == 7, math.nan, (a / (root := np.sqrt(a + 1)) + b) / np.where(a > b, root + a * b, 2)
            )
            for room in (np.zeros((2, count + 70)), np.zeros((count + 70, 2)).T):
                failures, results = run(loop, a, b, room[:, :count])
                np.testing.assert_allclose(results, [wanted, np.full(count, 3)], rtol=1e-15)
                assert not room[:, count:].any()
                assert np.isnan(wanted).sum() <= failures <= np.isnan(wanted).sum() * stages.BLOCK


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("function", [logs, logs_and_a_call], ids=["staged", "not staged"])
def test_extreme_operands_give_nan_only_where_they_are_used(function, cpu):
    sizes = [0, LEAST, NORMAL, 1e-200, 1e-60, 0.3, 1, 5, 1e60, 1e200, GREATEST, math.inf]
    pairs = list(itertools.product([*sizes, *(-size for size in map(float, sizes)), math.nan], repeat=2))
    _, results = run(Loop(arrays.first_loop(function.function()), cpu), *np.array(pairs).T.copy())
    for (a, b), (first, second) in zip(pairs, results.T, strict=True):
        moderate = [1e-70 < abs(value) < 1e70 for value in (a, b)]
        if moderate[1] and (a == 5 or (moderate[0] and a * b > 0)):
            assert not math.isnan(first), (a, b)
        if not math.isnan(first):
            assert first == pytest.approx(0 if a == 5 else mpmath.log(mpmath.mpf(a) / b), rel=1e-15), (a, b)
            assert second == (1 if abs(b) > math.e else 2), (a, b)


def test_mending_takes_each_row_with_a_nan_and_no_other():
    function = rule_of("normal-mean").kernel.log_lr
    generator = np.random.default_rng(0)
    n, mean = np.full(300, 2.0), generator.uniform(-0.5, 0.5, 300)
    before = np.where(generator.random((2, 300)) < 0.3, math.nan, -1.0)
    failures, results = run(Loop(arrays.mending_loop(function)), n, mean, before.copy())
    wanted = np.where(np.isnan(before).any(axis=0), [(mean + 0.5) ** 2, (mean - 0.5) ** 2], -1)
    np.testing.assert_allclose(results, wanted, rtol=1e-15)
    assert failures == 0


@routine
def tallies(a: float, b: float) -> tuple[bool, float, float]:
    """Arrays must be 0 at every call, though the calls are written in line."""
    fixed = [0.0] * 2
    indexed = [0.0] * 3
    fixed[1] += a
    if a > b:
        fixed[0] += b
    indexed[int(b)] += a
    return True, fixed[0] + fixed[1], indexed[1]


def test_nothing_is_left_over_from_the_rows_before():
    a, b = np.random.default_rng(0).integers(0, 3, (2, 100)).astype(float)
    _, results = run(Loop(arrays.first_loop(tallies.function())), a, b)
    np.testing.assert_array_equal(results, [a + b * (a > b), a * (b == 1)])


def test_a_guess_that_fails_is_left_to_the_full_solver():
    kernel, share = rule_of("truncated-exponential").kernel, np.array([0.3, 0.9, 1e-300, 1.0, 2.0])
    columns, results = [np.ones(5), 2 * share, np.full(5, 2.0)], np.empty((2, 5))
    Loop(arrays.first_loop(kernel.first_try))(5, [*columns, *results])
    assert np.isnan(results[0]).tolist() == [False, False, True, True, True]
    Loop(arrays.mending_loop(kernel.log_lr))(5, [*columns, *results])
    np.testing.assert_allclose(results.T, list(map(load(kernel.log_lr), *columns, strict=True)), rtol=1e-13)
