import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Call, Function, Opaque, Return, Variable, apply
from symtrunc.kernel.routine import routine
from symtrunc.targets.runtime import load
from tests.targets.operations import EDGES, OPERATIONS, arity, function_of


@pytest.mark.parametrize("dps", [None, 30])
@pytest.mark.parametrize("operator", OPERATIONS)
def test_operations_follow_ieee(operator, dps):
    loaded = load(function_of(operator), dps)
    for point in itertools.product(EDGES, repeat=arity(operator)):
        if dps and operator == "pow" and abs(point[1]) == 1e300:
            continue
        with np.errstate(all="ignore"):
            wanted = float(OPERATIONS[operator](*point))
        assert float(loaded(*point)) == pytest.approx(wanted, rel=1e-15, abs=0, nan_ok=True), point


@routine(native="loggamma")
def crude_loggamma(x: float) -> float:
    return x * math.log(x) - x


def test_a_native_replaces_the_body_in_mpmath_only():
    function = crude_loggamma.function()
    assert load(function)(1) == -1
    assert load(function, 30)(1) == 0
    assert mpmath.isnan(load(function, 30)(0))


def twice(context, callees, x):
    return callees[0](callees[0](x))


@pytest.mark.parametrize("dps", [None, 30])
def test_an_opaque_function_gets_its_callees_and_survives_pickling(dps):
    x = Variable("x")
    search = Function(
        "search", (x,), ("real",), (), opaque=Opaque(twice, "it searches", (function_of("sqrt"),))
    )
    outer = Function("outer", (x,), ("real",), (Return((apply("+", Call(search, (x,)), nodes.real(1)),)),))
    loaded = load(outer, dps)
    assert loaded(16) == 3
    assert pickle.loads(pickle.dumps(loaded))(81) == 4


def test_threads_do_not_share_a_precision():
    loaded = {dps: load(crude_loggamma.function(), dps) for dps in (20, 60)}
    jobs = [(dps, k + 0.5) for k in range(100) for dps in loaded]
    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(lambda job: loaded[job[0]](job[1]), jobs))
    assert mpmath.mp.dps == 15
    for (dps, x), value in zip(jobs, values, strict=True):
        with mpmath.workdps(dps):
            assert value == mpmath.loggamma(x)
