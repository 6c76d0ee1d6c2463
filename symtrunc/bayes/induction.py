"""The Bayes stopping region B_c of Theorem 2, by backward induction on one sufficient statistic."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from symtrunc.bayes.chains import Chain, Layer, MaximumChain, MeanChain
from symtrunc.bayes.posterior import Posterior
from symtrunc.bayes.quadrature import Reals
from symtrunc.errors import ArgumentError, UnavailableError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symtrunc.sequential.rule import Rule

_LONGEST = 1000
_NEGLIGIBLE = 1e-10  # of c


@dataclass(frozen=True)
class Stage:
    """The states after n observations, in order of the statistic, which is s or m. Any others are stopping states.

    `risks` has rows R0 and R1. `stops` is true in B_c, and `rule_stops` where the asymptotic rule stops.
    """

    n: int
    statistic: Reals
    risks: Reals
    stops: NDArray[np.bool_]
    rule_stops: NDArray[np.bool_] | None


@dataclass(frozen=True)
class BayesRegion:
    """The Bayes test at cost c, with `stages[n]` for n from 0, and its `risk`: expected loss plus cost.

    `rule_risk` is that of the asymptotic rule under the same prior. Where `closed`, every state of the last stage
    lies in R(c), so the horizon changes nothing; otherwise both tests are cut off there, and then take the
    decision of least risk. Where not `exact`, the statistic was put on a grid.
    """

    c: float
    stages: tuple[Stage, ...]
    risk: float
    rule_risk: float | None
    closed: bool
    exact: bool

    def plot(self, label: str = "statistic", ax: "Axes | None" = None) -> "Axes":
        """Draw where the Bayes test goes on, within where R(c) and the asymptotic rule do."""
        from matplotlib import pyplot

        ax, stages = ax or pyplot.subplots()[1], self.stages[1:]
        regions = {
            "asymptotic rule goes on": [None if s.rule_stops is None else ~s.rule_stops for s in stages],
            "outside R(c)": [stage.risks.min(axis=0) > self.c for stage in stages],
            "Bayes test goes on": [~stage.stops for stage in stages],
        }
        for (name, masks), colour in zip(regions.items(), ("0.85", "lightskyblue", "C0"), strict=True):
            spans = [
                (stage.n, stage.statistic[start], stage.statistic[stop - 1])
                for stage, mask in zip(stages, masks, strict=True)
                if mask is not None
                for start, stop in np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
            ]
            if spans:
                n, lower, upper = np.transpose(spans)
                ax.bar(n, upper - lower, 1, lower, color=colour, edgecolor=colour, label=name)
        ax.set(xlabel="n", ylabel=label)
        ax.legend(fontsize="small")
        return ax


def _rule_loss(rule: "Rule", c: float, is_mean: bool, layer: Layer) -> Reals:
    """The posterior risk of the rule's decision in each state, and inf where it goes on."""
    if not layer.n:
        return np.array([np.inf])
    given = (layer.statistic,)
    first, second = np.nan_to_num(rule.log_lr(layer.n, given * is_mean, given * (not is_mean)), posinf=np.inf)
    neither = np.isinf(first) & np.isinf(second)
    loss = np.where(neither, 0, np.where(first > second, *layer.risks))
    return np.where(np.maximum(first, second) >= -np.log(c), loss, np.inf)


def bayes_region(
    posterior: Posterior, c: float, rule: "Rule | None" = None, horizon: int | None = None, points: int = 400
) -> BayesRegion:
    """Solve the stopping problem for a proper prior and a family with one T or one Y.

    Without a `horizon` the induction starts where R(c) holds every state. `points` sets the fineness of the
    grid for a statistic that has no lattice. With a `rule`, its risk at the same cost is found too.
    """
    family = posterior.setting.family
    if len(family.T) + len(family.Y) != 1:
        raise UnavailableError(
            f"Backward induction needs one sufficient statistic, and this family has {len(family.T) + len(family.Y)}."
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
            layers.append(
                chain.layer(len(layers), layers[-1], lambda at: stopping_losses(at).max(0) > _NEGLIGIBLE * c)
            )
            losses.append(stopping_losses(layers[-1]))
            closed = bool(losses[-1][0].max() <= c and np.isfinite(losses[-1]).all())
        if not closed and horizon is None:
            raise UnavailableError(
                f"Sampling may go on past n = {_LONGEST}, as it may for ever where the prior has no mass between "
                "the hypotheses. Give a horizon."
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
