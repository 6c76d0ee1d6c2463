"""What a simulation returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from rich.console import Console
lazy from rich.table import Table

from symtrunc.errors import ArgumentError
from symtrunc.kernel.status import Status
from symtrunc.sequential.monitor import DECISIONS
from symtrunc.simulation.lockstep import Stopping
from symtrunc.simulation.tally import Tally
lazy from symtrunc.simulation.plots import plot_curves, plot_sizes

type Outcome = str | None
_STATUSES = {DECISIONS.get(status, status.name.lower()): status for status in Status}
LABELS: dict[Outcome, str] = {
    "H0": "accept H0",
    "H1": "accept H1",
    "neither": "neither",
    None: "undecided",
    "impossible": "impossible data",
    "invalid": "invalid data",
    "failed": "failed",
}


@dataclass(frozen=True)
class Simulation:
    """What a rule does under one law. `parameters` is empty for a sampler of the user's.

    `probability` and `standard_error` are keyed by outcome: "H0", "H1", "neither", and None for a run that
    reached `max_n`. Where `run` would raise an error, a run ends as "impossible" (under the prior's support),
    "invalid" (outside the sample space, or the range of float64) or "failed" (log_lr was not found); those
    keys are present only if they occurred. `n_distribution` maps each sample size to its probability.
    """

    parameters: Mapping[str, float]
    c: tuple[float, float]
    runs: int
    seed: int
    max_n: int
    probability: Mapping[Outcome, float]
    standard_error: Mapping[Outcome, float]
    mean_n: float
    mean_n_error: float
    asymptotic_n: float
    n_distribution: Mapping[int, float] = field(repr=False)

    @classmethod
    def of(
        cls, tally: Tally, parameters: Mapping[str, float], stopping: Stopping, seed: int, asymptotic_n: float
    ) -> Simulation:
        means, errors = tally.probabilities()
        statuses = {name: _STATUSES[name] for name in LABELS}
        shown = {status: name for name, status in statuses.items() if status in DECISIONS or means[status]}
        shares = tally.by_size[0] / tally.by_size[0].sum()
        return cls(
            parameters,
            stopping.c,
            tally.runs,
            seed,
            stopping.max_n,
            {name: float(means[status]) for status, name in shown.items()},
            {name: float(errors[status]) for status, name in shown.items()},
            *tally.mean_n(),
            asymptotic_n,
            dict(zip(tally.sizes.tolist(), shares.tolist(), strict=True)),
        )

    def quantile_n(self, share: float) -> int:
        """Return the least n by which this share of the runs has stopped."""
        if not 0 <= share <= 1:
            raise ArgumentError(f"The share must lie between 0 and 1, not {share!r}.")
        stopped = np.cumsum(list(self.n_distribution.values()))
        return list(self.n_distribution)[int(np.searchsorted(stopped, share * stopped[-1]))]

    def plot(self) -> Axes:
        """Draw the distribution of the sample size, and return the axes."""
        return plot_sizes(self)

    def __str__(self) -> str:
        at = f" at {point_text(self.parameters)}" if self.parameters else ""
        rows = {
            LABELS[outcome]: with_error(self.probability[outcome], self.standard_error[outcome])
            + (f"  (reached max_n = {self.max_n})" if outcome is None else "")
            for outcome in outcomes_in([self])
        }
        rows["mean n"] = with_error(self.mean_n, self.mean_n_error)
        rows["asymptotic n"] = f"{self.asymptotic_n:.4g}"
        rows["50%, 90%, 99% by n"] = ", ".join(str(self.quantile_n(share)) for share in (0.5, 0.9, 0.99))
        heading = f"{self.runs} runs{at}, seed {self.seed}"
        return "\n".join([heading, *(f"  {label:<20}{text}" for label, text in rows.items())])


class Sweep(tuple[Simulation, ...]):
    """A simulation for each of several points."""

    __slots__ = ()

    def plot(self, along: Any = None) -> tuple[Axes, Axes]:
        """Draw the outcomes' probabilities and the mean sample size, and return the two axes.

        `along` is a parameter or a formula in them; by default, the parameter with the most values.
        """
        return plot_curves(self, along)

    def __str__(self) -> str:
        outcomes = outcomes_in(self)
        headings = ["at", *(LABELS[outcome] for outcome in outcomes), "mean n", "asymptotic n"]
        table = Table(*headings, box=None, pad_edge=False, header_style=None)
        for position, each in enumerate(self):
            table.add_row(
                point_text(each.parameters) or f"law {position}",
                *(with_error(each.probability.get(k, 0), each.standard_error.get(k, 0)) for k in outcomes),
                with_error(each.mean_n, each.mean_n_error),
                f"{each.asymptotic_n:.4g}",
            )
        console = Console(width=10_000, color_system=None, markup=False, force_jupyter=False)
        with console.capture() as captured:
            console.print(table)
        heading = f"{self[0].runs} runs at each point, seed {self[0].seed}"
        return "\n".join([heading, *map(str.rstrip, captured.get().splitlines())])


def outcomes_in(simulations: Sequence[Simulation]) -> list[Outcome]:
    """Return the two decisions, and the other outcomes that occurred."""
    return [
        outcome
        for outcome in LABELS
        if outcome in ("H0", "H1") or any(each.probability.get(outcome) for each in simulations)
    ]


def point_text(parameters: Mapping[str, float]) -> str:
    """Show four digits, or more where a large offset or a near tie would hide what matters."""
    short, long = ({f"{value:.{digits}g}" for value in parameters.values()} for digits in (4, 13))
    is_plain = len(short) == len(long)
    return ", ".join(
        f"{name} = {value:.{4 if is_plain and abs(value) < 100 else 13}g}"
        for name, value in parameters.items()
    )


def with_error(value: float, error: float) -> str:
    """Show the digits that the standard error leaves, and two of the error."""
    if not (error and value):
        return f"{value:.6g}"
    digits = 2 + int(np.floor(np.log10(abs(value))) - np.floor(np.log10(error)))
    return f"{value:#.{min(max(digits, 2), 15)}g} ± {error:#.2g}".replace(". ", " ").removesuffix(".")
