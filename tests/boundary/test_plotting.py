"""What is drawn, read back from the axes."""

import math
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from symtrunc.boundary.drawing import COLOURS
from symtrunc.errors import ArgumentError, DataError
from tests.boundary.problems import shape


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def shade(axes, n, value):
    """Return the outcome whose colour covers a point, or None."""
    outcomes = {colour.lower(): outcome for outcome, colour in COLOURS.items()}
    found = {
        outcomes[to_hex(region.get_facecolor()[0])]
        for region in axes.collections
        if any(path.contains_point((n, value)) for path in region.get_paths())
    }
    assert len(found) <= 1
    return found.pop() if found else None


def keys(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("name", "c"),
    [("symmetric", (1e-2, 1e-6)), ("alternating", 1e-3), ("bernoulli", 1e-3), ("two-sided-end", 1e-2)],
)
def test_each_point_has_the_colour_of_the_rules_decision(name, c):
    axes, rule = shape(name).plot(c, ax=Figure().subplots()), shape(name).lambdify()
    random, seen = np.random.default_rng(0), set()
    for n, value in zip(
        *(random.uniform(*ends, 80) for ends in (axes.get_xlim(), axes.get_ylim())), strict=True
    ):
        log_lr = np.array(rule.log_lr(n, *(([value], []) if shape(name).arguments[1] else ([], [value]))))
        crossed = log_lr >= -np.log(c)
        expected = f"H{1 - np.argmax(log_lr * crossed)}" if crossed.any() else None
        assert shade(axes, n, value) == expected
        seen.add(expected)
    assert seen == {"H0", "H1", None}


def test_several_costs_have_a_line_each_and_no_label_is_clipped():
    axes = shape("uniform-midrange").plot([1e-2, 1e-6], at={"t": 2})
    assert keys(axes)[-2:] == ["$c$ = $0.01$", "$c$ = $10^{-6}$"]
    assert (axes.get_ylabel(), axes.get_title()) == ("midrange of $x$, $g$", "range of $x$, $t$ = $2$")
    tips = [np.nanmax(line.get_xdata()) for line in axes.lines]
    assert tips == pytest.approx(np.log([1e2, 1e6]) / math.log(1.25), rel=1e-4)
    assert tips[1] < axes.get_xlim()[1]
    axes.figure.draw_without_rendering()
    assert all(axes.figure.bbox.contains(*corner) for corner in axes.get_tightbbox().corners())


def test_each_slice_has_a_panel():
    narrow, wide = shape("uniform-midrange").plot(at={"t": [1, 3]})
    assert (shade(narrow, 25, 0.3), shade(wide, 25, 0.3)) == ("H1", None)


def test_a_slider_moves_the_slice():
    axes = shape("uniform-midrange").plot(at={"t": 3}, sliders=True)
    assert shade(axes, 25, 0.3) is None
    axes.sliders["t"].set_val(1)
    assert shade(axes, 25, 0.3) == "H1"


@pytest.mark.parametrize(("name", "statistic"), [("uniform-midrange", "midrange"), ("symmetric", "mean")])
def test_a_path_ends_where_the_rule_stops(name, statistic):
    data = np.random.default_rng(1).uniform(-1, 1, 500)
    result = shape(name).lambdify().run(data, c=1e-3)
    seen = data[: result.n]
    last = seen.mean() if statistic == "mean" else (seen.min() + seen.max()) / 2
    axes = shape(name).plot(1e-3, data=iter(data))
    assert axes.lines[-1].get_xydata().ravel() == pytest.approx([result.n, last])
    assert shade(axes, result.n, last) == result.decision
    assert f"stop at $n$ = {result.n}" in keys(axes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"c": 2}, "between 0 and 1"),
        ({"at": {"v": 1}}, "v is not a given statistic"),
        ({"at": {"t": 9}}, "No sample"),
        ({"at": {"t": [1, 2]}, "sliders": True}, "single slice"),
        ({"at": {"t": 1}, "ax": "left"}, "matplotlib's axes"),
        ({"limits": (1, 0)}, "the lesser first"),
        ({"max_n": 0}, "at least 1"),
        ({"c": [0.1, 0.2], "data": [1]}, "one cost"),
        ({"data": []}, "no observations"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises((ArgumentError, DataError), match=message):
        shape("uniform-midrange").plot(**options)


def test_the_example_prints_the_formula_and_saves_the_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["midrange.py", str(tmp_path / "midrange.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "midrange.py"))
    assert "g0 + min(V − t, t·(c^(−1/n) − 1))/2" in capsys.readouterr().out
    assert pyplot.imread(tmp_path / "midrange.png").std() > 0.1
