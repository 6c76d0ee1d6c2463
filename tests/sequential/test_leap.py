"""Long streams, of which stretches are passed over."""

import math
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from symtrunc.errors import ObservationError
from symtrunc.sequential import leap
from tests.reference import shape_of

pytestmark = pytest.mark.filterwarnings("error")

# Hypotheses that all but touch, and draws from where they do.
STREAMS = {
    "normal-t": ({"mu1": 1e-9}, lambda generator, size: generator.normal(0, 1, size)),
    "poisson": ({"lam1": 1.5 + 1e-9}, lambda generator, size: 1.0 * generator.poisson(1.5, size)),
    "uniform-midrange": ({"g1": 1e-9}, lambda generator, size: generator.uniform(-1, 1, size)),
}
SIZE = 20_000


@pytest.fixture(autouse=True, scope="module")
def short_stretches():
    with patch.object(leap, "_SHORTEST", 64):
        yield


@cache
def touching(name):
    return shape_of(name).lambdify(STREAMS[name][0])


def drawn(name, seed=0):
    return STREAMS[name][1](np.random.default_rng(seed), SIZE)


@pytest.mark.parametrize("name", STREAMS)
def test_most_of_a_quiet_stream_is_passed_over(name):
    rule, data = touching(name), drawn(name)
    with patch.object(rule.stream, "run", wraps=rule.stream.run) as stepped:
        monitor = rule.start(c=1e-9, min_n=10)
        for part in np.split(data, 10):
            monitor.feed(part)
    assert sum(len(call.args[1]) for call in stepped.call_args_list) < SIZE / 3
    assert (monitor.decision, monitor.statistics) == (None, rule.statistics(data))
    assert monitor.log_lr == pytest.approx(rule.evaluate(data), rel=1e-13)


@pytest.mark.parametrize("name", STREAMS)
@settings(max_examples=15)
@given(strategies.integers(0, 10**6), strategies.integers(5000, SIZE - 200), strategies.booleans())
def test_the_briefest_crossing_is_found(name, seed, start, rising):
    # Sorting a few observations sends the path away and brings it back.
    rule, data = touching(name), drawn(name, seed)
    data[start : start + 200] = np.sort(data[start : start + 200])[:: 1 if rising else -1]
    path = np.fmax(*rule.path(data))[4999:]
    threshold = path.max() * (1 - 1e-9)
    monitor = rule.start(math.exp(-threshold), min_n=5000)
    for part in np.split(data, 4):
        monitor.feed(part)
    assert monitor.n == 5000 + np.argmax(path >= threshold)


def test_a_stretch_hides_neither_a_bad_observation_nor_the_cap():
    rule, data = touching("poisson"), drawn("poisson")
    data[15_000] = 0.5
    capped, failing = (rule.start(c=1e-9, max_n=cap) for cap in (12_345, None))
    for monitor in (capped, failing):
        monitor.feed(data[:10_000])
    capped.feed(data[10_000:])
    assert capped.n == 12_345
    with pytest.raises(ObservationError) as caught:
        failing.feed(data[10_000:])
    assert (caught.value.observation, failing.n) == (15_001, 15_000)
