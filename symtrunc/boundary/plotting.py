"""Plots of the stopping regions. matplotlib is imported only when one is asked for."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sympy import Expr, Symbol
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.widgets import Slider

from symtrunc.boundary.choice import Choice
from symtrunc.boundary.front import Boundary
from symtrunc.boundary.probes import Array, Gauge
from symtrunc.boundary.regions import Slice, spans_along, typical_place
from symtrunc.boundary.solve import not_a_chart
from symtrunc.boundary.track import track
from symtrunc.derivation.centring import centre
from symtrunc.errors import ArgumentError, DataError, UnavailableError
from symtrunc.sequential.monitor import Result
from symtrunc.sequential.precision import Precision
lazy from symtrunc.boundary.drawing import Costs, Drawing

if TYPE_CHECKING:
    from symtrunc.shape import Shape

_MOST_PANELS = 6
_MOST_STEPS = 400  # of a path


def plot(
    shape: Shape,
    c: Any = 1e-3,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    data: Iterable[Any] | None = None,
    at: Mapping[Any, Any] | None = None,
    sliders: bool = False,
    max_n: float | None = None,
    limits: tuple[float, float] | None = None,
    statistic: str | Expr | None = None,
    given: Iterable[str | Expr] | None = None,
) -> Any:
    """Draw the stopping regions over n and the boundary's statistic, and return the axes.

    `c` is a cost, a tuple of two (for rejecting H0 and H1), or a list of those. `at` gives the given
    statistics' values by name; with several values for one there is a panel for each, and an array of axes.
    `sliders` adds a slider for each given statistic. With `data`, their path is drawn up to its stop, among
    the edges that the sample's own given statistics set. `max_n` and `limits` are the ranges of the axes.
    """
    shape.problem.require_values()
    costs = _costs(c)
    _check_ranges(max_n, limits)
    try:
        boundary = Boundary.of(shape, costs[0], statistic, given)
        gauge = boundary.solution.gauge
    except UnavailableError:  # a slice needs only coordinates
        charts = next(Choice(centre(shape.derivation)).charts(statistic, given), None)
        if charts is None:
            raise not_a_chart(statistic, given) from None
        boundary, gauge = None, Gauge(charts[0], shape.derivation.problem.constants)
    if data is not None:
        if len(costs) > 1 or at or sliders:
            raise ArgumentError(
                "With data, give one cost, and neither slices nor sliders: the data set those."
            )
        return _plot_path(gauge, boundary, *_observed(shape, data, costs[0]), costs[0], ax, max_n, limits)

    strictest = Precision().thresholds(min(costs, key=np.prod))
    views = [Slice(gauge, typical_place(gauge, place, strictest)) for place in _places(gauge, at or {})]
    for view in views:
        gauge.require_place(view.place)
    if sliders and len(views) > 1:
        raise ArgumentError("Sliders move a single slice. Give one value for each given statistic.")
    last_n = max_n or max(view.last_n(strictest) for view in views)
    extent = limits or _hull([view.extent(strictest, last_n) for view in views])
    drawings = [Drawing(axes, gauge.chart, last_n, extent) for axes in _panels(ax, len(views))]
    for drawing, view in zip(drawings, views, strict=True):
        drawing.regions(view, costs)
    drawings[-1].legend({text: key for drawing in drawings for text, key in drawing.keys.items()})
    for drawing in drawings[1:] if ax is None else ():
        drawing.axes.set_ylabel("")
    if sliders:
        _add_sliders(drawings[0], views[0], costs)
    return drawings[0].axes if len(drawings) == 1 else np.array([drawing.axes for drawing in drawings])


def _costs(c: Any) -> list[Costs]:
    is_list = isinstance(c, list) or getattr(c, "ndim", 0) > 0
    several = list(c) if is_list and len(c) else [c]
    for each in several:
        Precision().thresholds(each)
    return [
        (float(each[0]), float(each[1])) if np.ndim(each) else (float(each), float(each)) for each in several
    ]


def _check_ranges(max_n: Any, limits: Any) -> None:
    if max_n is not None and not (isinstance(max_n, Real) and 1 <= float(max_n) < np.inf):
        raise ArgumentError(f"max_n must be a number of at least 1, not {max_n!r}.")
    if limits is not None:
        ends = list(limits) if isinstance(limits, Iterable) else []
        if not (len(ends) == 2 and all(isinstance(x, Real) for x in ends) and 0 < ends[1] - ends[0] < np.inf):
            raise ArgumentError(f"limits must be two finite numbers, the lesser first, not {limits!r}.")


def _places(gauge: Gauge, at: Mapping[Any, Any]) -> list[dict[Symbol, float]]:
    known = {symbol.name: symbol for symbol in gauge.chart.given}
    values = {}
    for key, value in at.items():
        if str(key) not in known:
            raise ArgumentError(
                f"{key} is not a given statistic of this plot. It has {', '.join(known) or 'none'}."
            )
        try:
            values[known[str(key)]] = np.array(value, float).ravel().tolist()
        except TypeError, ValueError:
            raise ArgumentError(f"{key} needs a number or a list of numbers, not {value!r}.") from None
    places = [dict(zip(values, point, strict=True)) for point in product(*values.values())]
    if not 0 < len(places) <= _MOST_PANELS:
        raise ArgumentError(f"Give from 1 to {_MOST_PANELS} slices, not {len(places)}.")
    return places


def _hull(ranges: Sequence[Sequence[float]]) -> tuple[float, float]:
    return float(np.min(ranges)), float(np.max(ranges))


def _panels(ax: Any, count: int) -> list[Axes]:
    if ax is None:
        size = (3.8 + 2.8 * count, 3.9)
        ax = pyplot.subplots(1, count, sharey=True, figsize=size, layout="constrained")[1]
    panels = list(np.ravel(ax))
    if len(panels) != count or not all(isinstance(each, Axes) for each in panels):
        raise ArgumentError(f"ax must be {count} of matplotlib's axes, one for each slice, not {ax!r:.60}.")
    return panels


def _add_sliders(drawing: Drawing, view: Slice, costs: Sequence[Costs]) -> None:
    gauge, place = view.gauge, dict(view.place)
    sliders = {}
    for index, (symbol, value) in enumerate(place.items()):
        reach = 2 * (abs(value) if 0 < abs(value) < 1e3 else np.ptp(drawing.extent))
        steps = value + reach * np.linspace(-1, 1, 201)
        steps = np.unique(np.round(steps)) if symbol in gauge.chart.whole else steps
        steps = np.array([each for each in steps if gauge.holds({**place, symbol: each})])
        bar = drawing.axes.inset_axes((0.1, -0.3 - 0.08 * index, 0.75, 0.05))
        label = drawing.labels.math(drawing.labels.shown[symbol])
        sliders[symbol.name] = Slider(
            bar, label, steps[0], steps[-1], valinit=value, valstep=steps, valfmt="%.4g"
        )

        def move(to: float, symbol: Symbol = symbol) -> None:
            place[symbol] = to
            drawing.regions(Slice(gauge, place), costs)

        sliders[symbol.name].on_changed(move)
    drawing.axes.sliders = sliders  # type: ignore[attr-defined]  # a widget stops once nothing refers to it


def _observed(shape: Shape, data: Iterable[Any], pair: Costs) -> tuple[Array, Result]:
    """Return the observations up to the stop, and the test's result."""
    rule, blocks = shape.lambdify(), []
    monitor = rule.start(pair)
    for block in rule.blocks(data):
        blocks.append(block)
        if monitor.feed(block):
            break
    if not blocks:
        raise DataError("There are no observations.")
    return np.concatenate(blocks)[: monitor.n], monitor.result


def _plot_path(
    gauge: Gauge,
    boundary: Boundary | None,
    rows: Array,
    result: Result,
    pair: Costs,
    ax: Any,
    max_n: float | None,
    limits: tuple[float, float] | None,
) -> Axes:
    n = np.unique(np.linspace(1, len(rows), _MOST_STEPS).round())
    given = track(gauge.chart, rows, n.astype(int).tolist())
    values = given.pop(gauge.chart.statistic)
    view = Slice(gauge, {symbol: float(each[-1]) for symbol, each in given.items()})
    edges = boundary(n, **{symbol.name: each for symbol, each in given.items()}) if boundary and given else ()
    # Edges that follow the sample end with it.
    last_n = max_n or (len(rows) + 0.5 if edges else max(1.08 * len(rows), len(rows) + 1))
    settled = values[len(n) // 20 :]  # the first few may be wild
    shown = np.concatenate([settled, *(edge[len(n) // 3 :] for edge in edges)])
    if not edges and gauge.holds(view.place):
        shown = np.append(shown, view.extent(Precision().thresholds(pair), 2 * last_n))
    low, high = _hull(shown[np.isfinite(shown)].tolist() or [0.0])
    margin = (0.2 if edges else 0.03) * (high - low or abs(high) or 1)
    drawing = Drawing(_panels(ax, 1)[0], gauge.chart, last_n, limits or (low - margin, high + margin))
    if boundary and edges:
        drawing.moving_regions(n, spans_along(boundary.columns, edges), pair)
        names = ", ".join(drawing.labels.described(symbol, words=False) for symbol in given)
        drawing.axes.set_title(f"Edges at the sample's own {names}", fontsize="medium")
    else:
        drawing.regions(view, [pair])
    drawing.path(n, values, result)
    drawing.legend(drawing.keys)
    return drawing.axes
