import matplotlib
import pytest
from matplotlib import pyplot

import symtrunc as st
from tests.reference import rule_of

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    pyplot.close("all")


def swept(points):
    return rule_of("uniform-midrange").simulate(points, 1e-3, runs=500, seed=1)


def test_curves_are_drawn_in_order_along_a_formula():
    sweep = swept([{"a": 2 - b, "b": b} for b in (1.5, 1, 1.25)])
    top, bottom = sweep.plot("(b - a)/2")
    ordered = [sweep[1], sweep[2], sweep[0]]
    accepted, mean_n = top.containers[1].lines[0], bottom.containers[0].lines[0]
    assert list(accepted.get_xdata()) == [0, 0.25, 0.5]
    assert list(accepted.get_ydata()) == [each.probability["H1"] for each in ordered]
    assert list(mean_n.get_ydata()) == [each.mean_n for each in ordered]
    with pytest.raises(st.SymtruncError, match="no parameter g"):
        sweep.plot("g")


def test_a_grid_gets_a_curve_for_each_value_of_the_other_parameter():
    _, bottom = swept([{"a": a, "b": b} for a in (1, 1.5) for b in (1, 1.5, 2)]).plot()
    assert bottom.get_xlabel() == "b"
    assert [text.get_text() for text in bottom.get_legend().texts][2:] == ["a = 1", "a = 1.5"]


def test_the_sample_sizes_are_drawn_as_probabilities():
    simulation = swept({"a": 1, "b": 1})
    heights, edges, _ = simulation.plot().patches[0].get_data()
    drawn = {round(edge + 0.5): height for edge, height in zip(edges[:-1], heights, strict=True) if height}
    assert drawn == pytest.approx(simulation.n_distribution)
