import itertools
import math
import platform
import subprocess
import sys
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm
import mpmath
import numpy as np
import pytest

from symtrunc.kernel import stable, wide
from symtrunc.kernel.nodes import Call, Function, Return, Variable, apply, real
from symtrunc.kernel.routine import routine
from symtrunc.targets.native import arrays, ir, streams
from symtrunc.targets.native.jit import Loop
from symtrunc.targets.runtime import load
from tests.reference import rule_of
from tests.targets.operations import EDGES, OPERATIONS, applied, function_of

# This processor; and on x86, one with neither FMA nor AVX, and one without AVX-512.
CPUS = [None]
if platform.machine() in ("x86_64", "AMD64"):
    llvm.initialize_native_target()
    CPUS += ["x86-64", "haswell"] if llvm.get_host_cpu_features().get("avx2") else ["x86-64"]
LEAST, NORMAL, GREATEST = 5e-324, sys.float_info.min, sys.float_info.max
WEIGHTS = (0.5, 1.5, -2, 4)
x, y = Variable("x"), Variable("y")


def run(function, *columns, cpu=None):
    results = np.empty((len(function.results), len(columns[0])))
    Loop(arrays.array_loop(function), cpu)(len(columns[0]), [*map(np.asarray, columns), *results])
    return results


@cache
def spread():
    """Numbers of every size and sign, and many near 0, near ±1 and where the reductions switch."""
    generator = np.random.default_rng(0)
    sizes = np.concatenate(
        [
            2 ** generator.uniform(-1074, 1024, 300),
            generator.uniform(0, 3, 1500),
            generator.uniform(0, 746, 300),
            *(1 + side * 2 ** generator.uniform(-53, -1, 100) for side in (-1, 1)),
            [0, LEAST, NORMAL, NORMAL - LEAST, GREATEST, 0.7, math.sqrt(2), 709.78, 709.79, 745.1, 745.2],
        ]
    )
    return np.concatenate([sizes, -sizes])


def ulps(found, exact):
    if not math.isfinite(rounded := float(exact)):
        return 0 if found == rounded else math.inf
    return abs(mpmath.mpf(found) - exact) / math.ulp(rounded)


@pytest.mark.parametrize("cpu", CPUS)
def test_operations_follow_ieee(cpu):
    results = tuple(applied(operator, x, y) for operator in OPERATIONS)
    function = Function("all", (x, y), ("real",) * len(results), (Return(results),))
    columns = np.array(list(itertools.product([*EDGES, LEAST, -LEAST], repeat=2))).T
    for (name, reference), found in zip(OPERATIONS.items(), run(function, *columns, cpu=cpu), strict=True):
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(found, reference(*columns[: reference.nin]), rtol=1e-15, err_msg=name)


@pytest.mark.parametrize(
    ("function", "exact", "lowest"),
    [
        (function_of("log"), mpmath.log, 0),
        (function_of("log1p"), mpmath.log1p, -1),
        (function_of("exp"), mpmath.exp, -math.inf),
        (function_of("expm1"), mpmath.expm1, -math.inf),
        (Function("f", (x,), ("real",), (Return((apply("pow", real(2), x),)),)), lambda v: 2**v, -math.inf),
    ],
    ids=["log", "log1p", "exp", "expm1", "exp2"],
)
def test_inlined_functions_are_within_two_ulps(function, exact, lowest):
    points = spread()[spread() >= lowest]
    with mpmath.workdps(30):
        # Far past overflow, mpmath would only take longer.
        wanted = [exact(mpmath.mpf(v)) for v in (points if lowest > -2 else points.clip(-2e3, 2e3))]
        for cpu in CPUS:
            assert max(map(ulps, run(function, points, cpu=cpu)[0], wanted, strict=True)) <= 2, cpu


def test_powers_are_within_two_ulps():
    bases = spread()[(spread() > 0) & (spread() != 1)]
    exponents = np.random.default_rng(1).uniform(-22, 22, len(bases)) / np.log(bases)
    with mpmath.workdps(30):
        wanted = list(map(mpmath.power, bases, exponents, strict=True))
        for cpu in CPUS:
            assert (
                max(map(ulps, run(function_of("pow"), bases, exponents, cpu=cpu)[0], wanted, strict=True))
                <= 2
            ), cpu


def test_the_log_of_a_ratio_is_within_two_ulps():
    generator = np.random.default_rng(1)
    top = generator.permutation(spread()[spread() != 0])
    bottom = np.where(abs(top) < 3, generator.uniform(0.3, 3, len(top)) * top.clip(-3, 3), np.sign(top))
    top, bottom = top[bottom != 0], bottom[bottom != 0]
    function = Function(
        "f", (x, y), ("real",), (Return((Call(stable.log_ratio.function(), (x, y, apply("-", x, y))),)),)
    )
    with mpmath.workdps(40):
        wanted = [mpmath.log(mpmath.mpf(a) / b) for a, b in zip(top, bottom, strict=True)]
        for cpu in CPUS:
            assert max(map(ulps, run(function, top, bottom, cpu=cpu)[0], wanted, strict=True)) <= 2, cpu
    edges = np.array(list(itertools.product([0, -1, 1, math.inf, math.nan], [0, 1]))).T
    np.testing.assert_array_equal(run(function, *edges)[0], list(map(load(function), *edges, strict=True)))


@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 63, reason="needs a wider reference than doubles")
@pytest.mark.parametrize("name", ["log", "log1p", "exp", "expm1"])
def test_no_rare_point_is_past_two_ulps(name):
    generator = np.random.default_rng(0)
    points = generator.uniform(0 if name == "log" else -1, 4, 10**6) / 2 ** generator.integers(0, 3, 10**6)
    wanted = getattr(np, name)(points.astype(np.longdouble))
    assert (
        abs(run(function_of(name), points)[0] - wanted) <= 2 * np.spacing(abs(wanted.astype(float)))
    ).all()


@pytest.mark.parametrize("cpu", CPUS)
def test_products_are_exact_with_or_without_fma(cpu):
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    wanted = list(map(load(wide.exact_product.function()), a, b, strict=True))
    np.testing.assert_array_equal(run(wide.exact_product.function(), a, b, cpu=cpu).T, wanted)


@routine
def wander(start: float, rounds: float) -> tuple[float, float]:
    """Every kind of control flow, taken differently from lane to lane."""
    seen = [0.0] * 5
    value = start
    for k in range(int(rounds)):
        if k % 3 == 1 and value > 0:
            continue
        for j in range(3, -1, -1):
            seen[(k + j) % 5] += WEIGHTS[(j + int(abs(value))) % 4]
            if seen[j] > 6:
                break
        value = math.log(value) * 9 if value > 1 else 2 - value
        if value > 17:
            return math.nan, float(k)
    return math.floor(value), sum(seen) + seen[int(rounds) // 3]


def test_lanes_go_their_own_ways():
    generator = np.random.default_rng(0)
    start, rounds = generator.uniform(-9, 9, 500), generator.integers(0, 14, 500).astype(float)
    wanted = list(map(load(wander.function()), start, rounds, strict=True))
    np.testing.assert_array_equal(run(wander.function(), start, rounds).T, wanted)


def test_a_loop_writes_nothing_past_its_rows():
    loop = Loop(arrays.array_loop(function_of("sqrt")))
    for count in range(1, 40):
        results = np.zeros(64)
        failures = loop(count, [np.where(np.arange(count) % 2, -1.0, 4.0), results])
        assert count // 2 <= failures < count // 2 + ir.LANES
        assert np.count_nonzero(results) == count


@pytest.mark.parametrize("cpu", CPUS[1:])
def test_older_processors_run_whole_kernels(cpu):
    generator, rule = np.random.default_rng(0), rule_of("normal-t")
    data = generator.normal(0.5, 1, 100)
    state, path = np.array(rule.stream.empty.values), np.empty((2, 100))
    assert (
        Loop(streams.path_loop(rule.kernel, rule.kernel.state_log_lr), cpu)(100, [data, state, *path]) == 100
    )
    np.testing.assert_allclose(path, rule.path(data), rtol=1e-14)

    function = rule_of("truncated-exponential").kernel.log_lr
    columns = np.ones(100), generator.uniform(0, 2, 100), np.full(100, 2.0)
    wanted = list(map(load(function), *columns, strict=True))
    np.testing.assert_allclose(run(function, *columns, cpu=cpu).T, wanted, atol=1e-13)


def test_masks_of_the_other_kind_give_the_same():
    script = f"""
from unittest.mock import patch
with patch("llvmlite.binding.get_host_cpu_features", lambda: {{"avx512f": {ir.BOOL != ir.FLAGS}}}):
    from symtrunc.targets.native import ir
from tests.targets.native import test_first_loop, test_native
assert ir.BOOL != {ir.BOOL!r}
test_native.test_lanes_go_their_own_ways()
test_native.test_older_processors_run_whole_kernels(None)
test_first_loop.test_every_layout_and_length_gives_the_same(None)
test_first_loop.test_extreme_operands_give_nan_only_where_they_are_used(test_first_loop.logs, None)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[3])
