import math
import sys

from hypothesis import given
from hypothesis import strategies as hs

from symtrunc.kernel.graph import Graph
from symtrunc.kernel.nodes import Variable
from symtrunc.kernel.schedule import schedule
from symtrunc.targets.runtime import load

STEPS = hs.tuples(
    hs.sampled_from(["+", "-", "*", "/", "neg", "abs", "sqrt", "log1p", "<=", ">="]),
    *[hs.integers(0, 30)] * 3,
)
NUMBERS = hs.sampled_from([-2.5, -1.0, -1e-200, 0.0, 0.3, 1.0, 1 + sys.float_info.epsilon, 1e200])


def grown(graph, values, operator, *picks):
    a, b, c = (values[-1 - pick % len(values)] for pick in picks)
    if operator in ("<=", ">="):
        return graph.choose(
            graph.apply(operator, a, b), graph.zero, graph.apply("/", graph.apply("-", a, b), c)
        )
    return graph.apply(operator, *((a, b) if operator in "+-*/" else (a,)))


@given(hs.lists(STEPS, min_size=5, max_size=15), NUMBERS, NUMBERS)
def test_what_is_called_never_negative_never_is(steps, x, y):
    graph = Graph()
    leaves = [graph.leaf(Variable(name)) for name in "xy"]
    values = [graph.zero, graph.one, graph.number(-1), *leaves]
    for step in steps:
        values.append(grown(graph, values, *step))
    claimed = [graph.one, *filter(graph.is_never_negative, values)]
    found = load(schedule(graph, "f", leaves, graph.join(*claimed)))(x, y)
    assert all(math.isnan(value) or value >= 0 for value in found)


def test_a_failed_comparison_gives_a_sign():
    graph = Graph()
    x, y = (graph.leaf(Variable(name)) for name in "xy")
    below, log = graph.apply("<=", x, y), graph.apply("log1p", graph.apply("-", x, y))
    assert graph.is_never_negative(graph.choose(below, graph.zero, log))
    assert not graph.is_never_negative(graph.choose(below, log, graph.zero))
    assert not graph.is_never_negative(graph.choose(below, graph.zero, x))
