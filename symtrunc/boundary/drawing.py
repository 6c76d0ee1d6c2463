"""Regions and paths on matplotlib's axes."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from sympy import Symbol

from symtrunc.boundary.chart import Chart
from symtrunc.boundary.labels import Labels
from symtrunc.boundary.probes import Array
from symtrunc.boundary.regions import Slice, outcomes, stopping_sizes
from symtrunc.sequential.monitor import Result
from symtrunc.sequential.precision import Precision

type Costs = tuple[float, float]

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLOURS = {"H0": "#0072B2", "H1": "#E69F00", "neither": "#CC79A7", "none": "#999999"}
_MEANINGS = {
    "H0": "accept $H_0$",
    "H1": "accept $H_1$",
    "neither": "both ruled out",
    "none": "no such sample",
}
_STYLES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (9, 3)))
_INK = 0.45  # the opacity of a region under all its layers
_MOST_MARKED = 60  # observations


class Drawing:
    """What is on one set of axes. Its regions can be drawn again at other given statistics."""

    def __init__(self, axes: Axes, chart: Chart, last_n: float, extent: tuple[float, float]) -> None:
        self.axes, self.labels, self.last_n, self.extent = axes, Labels(chart), last_n, extent
        self.keys: dict[str, Any] = {"keep sampling": Patch(facecolor="white", edgecolor="0.6")}
        self._artists: list[Any] = []
        axes.set(xlim=(0, last_n), ylim=extent, ylabel=self.labels.described(chart.statistic))
        axes.set_xlabel(f"number of observations, {self.labels.math(self.labels.notation.n)}")
        axes.ticklabel_format(scilimits=(-4, 4), useMathText=True)
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axes.yaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=chart.statistic in chart.whole)
        )

    def regions(self, view: Slice, costs: Sequence[Costs]) -> None:
        while self._artists:
            self._artists.pop().remove()
        values, gaps = view.profile(self.extent)
        beyond, opacity = 2 * self.last_n, 1 - (1 - _INK) ** (1 / len(costs))
        for pair, style in zip(costs, cycle(_STYLES)):
            thresholds = Precision().thresholds(pair)
            for outcome, (first, last) in sorted(outcomes(gaps, thresholds).items()):
                if (first < self.last_n).any():
                    ends = np.minimum(first, beyond), np.minimum(last, beyond)
                    self._artists.append(
                        self.axes.fill_betweenx(values, *ends, **self._paint(outcome, opacity))
                    )
            sizes = np.minimum(stopping_sizes(gaps, thresholds).min(axis=0), beyond)
            along_the_axis = np.convolve(sizes != 0, [1, 1, 1], "same") == 0
            sizes[along_the_axis] = np.nan
            self._artists += self.axes.plot(sizes, values, **self._pen(pair, style))
        if (impossible := np.isnan(gaps[0]))[1:-1].mean() > 0.02:
            self._artists.append(
                self.axes.fill_betweenx(values, 0, beyond, impossible, **self._paint("none", _INK))
            )
        self.caption(view.place)

    def moving_regions(self, n: Array, spans: Mapping[tuple[int, int], Sequence[Array]], pair: Costs) -> None:
        """Draw the edges that a sample's own given statistics set, each as a step around its n."""
        low, high = self.extent
        around = np.repeat(np.concatenate([[n[0] - 0.5], (n[1:] + n[:-1]) / 2, [n[-1] + 0.5]]), 2)[1:-1]
        for (rejected, _), ends in spans.items():
            lower, upper = (np.repeat(np.clip(end, 2 * low - high, 2 * high - low), 2) for end in ends)
            self.axes.fill_between(
                around, lower, upper, lower < upper, **self._paint(f"H{1 - rejected}", _INK)
            )
            for end in (lower, upper):
                self.axes.plot(around, np.where(lower < upper, end, np.nan), **self._pen(pair, "-"))

    def path(self, n: Array, values: Array, result: Result) -> None:
        marker = "." if len(n) <= _MOST_MARKED else None
        (self.keys["data"],) = self.axes.plot(n, values, color="#B2182B", marker=marker, linewidth=1)
        if result.decision:
            where = f"stop at {self.labels.math(self.labels.notation.n)} = {result.n}"
            (self.keys[where],) = self.axes.plot(
                n[-1], values[-1], "o", color="#B2182B", markerfacecolor="white", clip_on=False
            )

    def caption(self, place: Mapping[Symbol, float]) -> None:
        described = partial(self.labels.described, words=len(place) == 1)
        parts = [f"{described(symbol)} = {_number(x)}" for symbol, x in place.items()]
        self.axes.set_title(",  ".join(parts), fontsize="medium")

    def legend(self, keys: Mapping[str, Any]) -> None:
        """Put the key beside the axes, where it hides nothing."""
        ordered = sorted(keys, key=lambda text: not isinstance(keys[text], Patch))
        handles = [keys[text] for text in ordered]
        self.axes.legend(
            handles, ordered, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, borderaxespad=0
        )

    def _paint(self, outcome: str, opacity: float) -> dict[str, Any]:
        self.keys[_MEANINGS[outcome]] = Patch(facecolor=COLOURS[outcome], alpha=_INK)
        return {"facecolor": COLOURS[outcome], "alpha": opacity, "linewidth": 0}

    def _pen(self, pair: Costs, style: Any) -> dict[str, Any]:
        pen = {"color": "black", "linestyle": style, "linewidth": 1.1}
        values = _number(pair[0]) if pair[0] == pair[1] else f"({_number(pair[0])}, {_number(pair[1])})"
        self.keys[f"{self.labels.math(self.labels.notation.c)} = {values}"] = Line2D([], [], **pen)
        return pen


def _number(value: float) -> str:
    form = ".3e" if 0 < abs(value) < 1e-3 else ".4g" if abs(value) < 1e4 else ".13g"
    mantissa, _, power = format(value, form).partition("e")
    if not power:
        return f"${mantissa}$"
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):.13g} \times "
    return f"${factor}10^{{{int(power)}}}$"
