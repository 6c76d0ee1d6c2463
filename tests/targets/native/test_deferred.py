from math import log

import numpy as np
import pytest

from symtrunc.kernel.routine import routine
from symtrunc.targets.native import arrays, jit


@routine(rare=True)
def alternating(x: float) -> tuple[float, bool]:
    total = 0.0
    for k in range(1, 9):
        for j in range(1, 9):
            total = log(k * j - x) - total
    return total, x < -1


@routine
def mostly_double(x: float) -> float:
    if x < 0:
        total, far = alternating(x)
        return -total if far else total
    return 2 * x


def expected(x):
    total, far = alternating.source(x) if x < 0 else (2 * x, False)
    return -total if far else total


def run(loop, *values):
    column, results = np.array(values), np.empty(len(values))
    loop(len(values), [column, results])
    return list(results)


@pytest.fixture
def loop():
    return jit.Loop(arrays.array_loop(mostly_double.function()))


def test_a_rare_function_is_compiled_once_and_only_when_reached(loop, monkeypatch):
    sources, engine = [], jit._engine
    monkeypatch.setattr(jit, "_engine", lambda source, cpu: sources.append(source) or engine(source, cpu))
    assert run(loop, 1.0, 2.0) == [2, 4]
    assert not sources
    values = np.linspace(-3, 3, 50).tolist()
    for _ in range(2):
        assert run(loop, *values) == pytest.approx(list(map(expected, values)), rel=1e-13)
    assert len(sources) == 1


def test_an_interrupted_compilation_gives_no_result_and_spoils_no_later_call(loop, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(jit, "_engine", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(loop, -2.0)
    monkeypatch.undo()
    assert run(loop, -2.0) == pytest.approx([expected(-2.0)], rel=1e-13)
