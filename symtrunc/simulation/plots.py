"""Plots of simulations."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from symtrunc.errors import ArgumentError
from symtrunc.model.inputs import Inputs
from symtrunc.model.names import did_you_mean
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.results import LABELS, Simulation, outcomes_in, point_text
from symtrunc.simulation.source import Column

_COLOURS = dict(zip(LABELS, ("C0", "C1", "C6", "C7", "C3", "C5", "C4"), strict=True))
_MARKERS = "os^vDPX*"
_MOST_BARS = 80


def plot_sizes(simulation: Simulation) -> Axes:
    """See `Simulation.plot`."""
    axes = pyplot.figure(layout="constrained").add_subplot()
    first, last = simulation.quantile_n(0), simulation.quantile_n(0.999)
    width = 1 + (last - first) // _MOST_BARS
    sizes, shares = np.array(list(simulation.n_distribution.items())).T
    edges = np.arange(first, last + width + 1, width) - 0.5
    axes.stairs(np.histogram(sizes, edges, weights=shares)[0] / width, edges, fill=True, alpha=0.6)
    axes.axvline(simulation.mean_n, color="black", label="mean")
    if 0 < simulation.asymptotic_n < 2 * last:
        axes.axvline(simulation.asymptotic_n, color="black", linestyle="--", label="asymptotic")
    axes.set(xlabel="n, number of observations", ylabel="probability of stopping at n")
    axes.set_title(", ".join(filter(None, [point_text(simulation.parameters), _costs(simulation)])))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    axes.legend()
    return axes


def plot_curves(sweep: Sequence[Simulation], along: Any) -> tuple[Axes, Axes]:
    """See `Sweep.plot`."""
    label, places, used = _abscissa(sweep, along)
    figure, (top, bottom) = pyplot.subplots(2, sharex=True, figsize=(7, 6.4), layout="constrained")
    # Points that share a place on the axis go on separate curves, named by the other parameters.
    curves: dict[str, list[int]] = {}
    for index in np.argsort(places, kind="stable"):
        others = {name: value for name, value in sweep[index].parameters.items() if name not in used}
        curves.setdefault(point_text(others) if len(set(places)) < len(places) else "", []).append(index)
    outcomes = outcomes_in(sweep)
    keys = [Line2D([], [], color="black", label="simulated mean")]
    keys += [Line2D([], [], color="grey", linestyle="--", label="asymptotic")]
    for (name, members), marker in zip(curves.items(), cycle(_MARKERS)):
        x, curve = places[members], [sweep[index] for index in members]
        style: dict[str, Any] = {"marker": marker, "markersize": 4, "linewidth": 1.2}
        for outcome in outcomes:
            means = [each.probability.get(outcome, 0) for each in curve]
            errors = [2 * each.standard_error.get(outcome, 0) for each in curve]
            top.errorbar(x, means, errors, color=_COLOURS[outcome], **style)
        errors = [2 * each.mean_n_error for each in curve]
        bottom.errorbar(x, [each.mean_n for each in curve], errors, color="black", **style)
        bottom.plot(x, [each.asymptotic_n for each in curve], "--", color="grey", fillstyle="none", **style)
        keys += [Line2D([], [], color="black", label=name, **style)] if name else []
    if any(0 < value < 0.5 / each.runs for each in sweep for value in each.probability.values()):
        top.set_yscale("log", nonpositive="mask")
    top.set(ylabel="probability", title=f"{_costs(sweep[0])}; bars are two standard errors")
    top.legend(handles=[Line2D([], [], color=_COLOURS[each], label=LABELS[each]) for each in outcomes])
    ceiling = min(bottom.get_ylim()[1], 3 * max(each.mean_n for each in sweep))
    bottom.set(xlabel=label, ylabel="number of observations", ylim=(0, ceiling))
    bottom.legend(handles=keys)
    figure.align_ylabels()
    return top, bottom


def _abscissa(sweep: Sequence[Simulation], along: Any) -> tuple[str, Column, set[str]]:
    """Return the horizontal axis's label, each simulation's place on it, and the parameters that it uses."""
    names = [name for name in sweep[0].parameters if all(name in each.parameters for each in sweep)]
    columns = {name: np.array([each.parameters[name] for each in sweep]) for name in names}
    if along is None:
        if not columns:
            return "position in the list of laws", np.arange(len(sweep), dtype=float), set()
        along = max(names, key=lambda name: len(set(columns[name])))
    formula = Inputs().expression(along, "The horizontal axis")
    for symbol in formula.free_symbols:
        if symbol.name not in names:
            raise ArgumentError(f"There is no parameter {symbol}.{did_you_mean(symbol.name, names)}")
    with np.errstate(all="ignore"):
        places = evaluate(formula, {symbol: columns[symbol.name] for symbol in formula.free_symbols})
    return str(along), places + np.zeros(len(sweep)), {symbol.name for symbol in formula.free_symbols}


def _costs(simulation: Simulation) -> str:
    return "c = " + ", ".join(f"{cost:g}" for cost in dict.fromkeys(simulation.c))
