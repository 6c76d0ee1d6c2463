"""The Bayes stopping region B_c of Theorem 2, by backward induction on one sufficient statistic."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from symtrunc.bayes.chains import Chain, Layer, MaximumChain, MeanChain
from symtrunc.bayes.display import Tabular
from symtrunc.bayes.posterior import Posterior, checked_posterior
from symtrunc.bayes.quadrature import Reals
from symtrunc.errors import ArgumentError, UnavailableError
lazy from symtrunc.sequential.rule import Rule

_LONGEST = 1000
_SHOWN_STAGES = 12


@dataclass(frozen=True)
class Stage:
    """The states after n observations, in order of the statistic, s or m. Both tests stop in any others.

    `risks` has rows R0 and R1. `stops` is true in B_c, and `rule_stops` where the asymptotic rule stops.
    """

    n: int
    statistic: Reals
    risks: Reals
    stops: NDArray[np.bool_]
    rule_stops: NDArray[np.bool_] | None

    def spans(self, c: float) -> dict[str, list[tuple[float, float]]]:
        """The first and last state of each stretch that lies outside B_c, R(c) and the rule's region."""
        masks = {"Bayes test goes on": ~self.stops, "outside R(c)": self.risks.min(axis=0) > c}
        if self.rule_stops is not None:
            masks["asymptotic rule goes on"] = ~self.rule_stops
        return {
            name: [
                (float(self.statistic[start]), float(self.statistic[stop - 1]))
                for start, stop in np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
            ]
            for name, mask in masks.items()
        }


@dataclass(frozen=True, repr=False)
class BayesRegion(Tabular):
    """The Bayes test at cost c, with `stages[n]` for n from 0, and its `risk`: expected loss plus cost.

    `rule_risk` is that of the asymptotic rule under the same prior. Where `closed`, every state of the last
    stage lies in R(c), so the horizon changes nothing; otherwise both tests are cut off there, and then take
    the decision of least risk. Where not `exact`, the statistic was put on a grid.
    """

    c: float
    stages: tuple[Stage, ...]
    risk: float
    rule_risk: float | None
    closed: bool
    exact: bool

    @property
    def longest(self) -> int:
        """The most observations that the Bayes test can take."""
        return next(stage.n for stage in self.stages if stage.stops.all())

    def _heading(self) -> str:
        rule = "" if self.rule_risk is None else f", against {self.rule_risk:.6g} for the asymptotic rule"
        notes = [f"Both are cut off at n = {self.stages[-1].n}."] * (not self.closed)
        notes += ["The statistic is on a grid."] * (not self.exact)
        first = f"The Bayes test at c = {self.c:g} has risk {self.risk:.6g}{rule}."
        return " ".join([first, f"It takes {self.longest} observations at most.", *notes])

    def _rows(self) -> list[list[str]]:
        stages = self.stages[1 : self.longest + 1]
        shown = [*stages[: -1 : len(stages) // _SHOWN_STAGES + 1], *stages[-1:]]
        body = [
            [
                str(stage.n),
                *(
                    ", ".join(f"[{a:.4g}, {b:.4g}]" for a, b in spans) or "-"
                    for spans in stage.spans(self.c).values()
                ),
            ]
            for stage in shown
        ]
        return [["n", *stages[0].spans(self.c)], *body] if body else []

    def plot(self, label: str = "statistic", ax: Axes | None = None, scaled: bool = False) -> Axes:
        """Draw where the Bayes test, R(c) and the rule go on. `scaled` divides n by log(1/c)."""
        ax, unit = ax or pyplot.subplots()[1], -1 / np.log(self.c) if scaled else 1
        spans = {stage.n: stage.spans(self.c) for stage in self.stages[1:]}
        for name, colour in reversed(list(zip(spans[1], ("C0", "lightskyblue", "0.85"), strict=False))):
            if bars := [(n, *span) for n, each in spans.items() for span in each[name]]:
                n, lower, upper = np.transpose(bars)
                ax.bar(n * unit, upper - lower, unit, lower, color=colour, edgecolor=colour, label=name)
        ax.set(xlabel="n / log(1/c)" if scaled else "n", ylabel=label)
        ax.legend(fontsize="small")
        return ax


def _rule_loss(rule: Rule, c: float, is_mean: bool, layer: Layer) -> Reals:
    """The posterior risk of the rule's decision in each state, and inf where it goes on."""
    if not layer.n:
        return np.array([np.inf])
    given = (layer.statistic,)
    first, second = np.nan_to_num(rule.log_lr(layer.n, given * is_mean, given * (not is_mean)), posinf=np.inf)
    neither = np.isinf(first) & np.isinf(second)
    loss = np.where(neither, 0, np.where(first > second, *layer.risks))
    return np.asarray(np.where(np.maximum(first, second) >= -np.log(c), loss, np.inf))


def bayes_region(
    posterior: Posterior, c: float, rule: Rule | None = None, horizon: int | None = None, points: int = 400
) -> BayesRegion:
    """Solve the stopping problem for a proper prior and a family with one T or one Y.

    Without a `horizon` the induction starts where R(c) holds every state. `points` sets the fineness of the
    grid for a statistic that has no lattice. With a `rule`, its risk at the same cost is found too.
    """
    family = checked_posterior(posterior).setting.family
    if (count := len(family.T) + len(family.Y)) != 1:
        raise UnavailableError(
            f"Backward induction needs one sufficient statistic, and this family has {count}."
        )
    if not 0 < c < 1:
        raise ArgumentError(f"c must lie strictly between 0 and 1, not {c}.")
    if horizon is not None and (not isinstance(horizon, Integral) or horizon < 1):
        raise ArgumentError(f"horizon must be a positive whole number, not {horizon!r}.")
    if not isinstance(points, Integral) or points < 20:
        raise ArgumentError(f"points must be a whole number from 20 up, not {points!r}.")
    rule_loss = None if rule is None else partial(_rule_loss, rule, c, bool(family.Y))

    def stopping_losses(layer: Layer) -> Reals:
        """A row for the Bayes test, and one for the rule if there is one."""
        return np.array([layer.risks.min(axis=0), *([rule_loss(layer)] if rule_loss else [])])

    with np.errstate(all="ignore"):
        layers = [Layer(0, np.zeros(1), posterior.log_prior_totals()[:, None])]
        chain: Chain = (MeanChain if family.Y else MaximumChain)(posterior, points)
        losses, closed = [stopping_losses(layers[0])], False
        while not closed and len(layers) <= (horizon or _LONGEST):
            layers.append(chain.layer(len(layers), layers[-1], lambda at: stopping_losses(at).max(0) / c))
            losses.append(stopping_losses(layers[-1]))
            closed = bool(losses[-1][0].max() <= c and np.isfinite(losses[-1]).all())
        if not closed and horizon is None:
            raise UnavailableError(
                f"Sampling may go on past n = {_LONGEST}, as it may for ever where the prior has no mass "
                "between the hypotheses. Give a horizon."
            )
        stages: list[Stage] = []
        values = np.where(np.isinf(losses[-1]), losses[-1][0], losses[-1])
        for layer, loss in zip(reversed(layers), reversed(losses), strict=True):
            stops = np.ones(loss.shape[1], bool)
            if stages:
                going_on = c + chain.expectation(layer, layers[layer.n + 1], values)
                values, stops = np.where(np.isinf(loss), going_on, loss), loss[0] <= going_on[0]
                values[0] = np.minimum(loss[0], going_on[0])
            stages.append(
                Stage(
                    layer.n, layer.statistic, layer.risks, stops, np.isfinite(loss[1]) if rule_loss else None
                )
            )
    risk, *others = map(float, values[:, 0])
    return BayesRegion(c, tuple(reversed(stages)), risk, others[0] if others else None, closed, chain.exact)
