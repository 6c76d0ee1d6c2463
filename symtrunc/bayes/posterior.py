"""The posterior risks R0 and R1 of §3, by quadrature. Nothing here comes from the derivation of the sups."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.relational import Relational

from symtrunc.bayes.integrals import Integrals, checked, summed
from symtrunc.bayes.iterated import Iterated
from symtrunc.bayes.prior import losses, prior_parts
from symtrunc.bayes.quadrature import Reals, Total
from symtrunc.bayes.sample import Statistics, checked_statistics, exact_statistics
from symtrunc.bayes.setting import Setting
from symtrunc.errors import ArgumentError, ConvergenceError, DataError, UnavailableError
from symtrunc.model.problem import Problem

TOLERANCE = 5e-9
"""The most that the estimated relative error of one integral may be."""


class Posterior:
    """The posterior risks of one problem, prior and loss, ready for any number of samples.

    `prior` is a density on the prior's support, normalised or not: in length, area or volume, and by counting
    over whole numbers and over a finite support. On a curve or surface it is a density in the first
    parameters. `atoms` maps a point to its mass, or an equality such as "mu == 0" to a density in the other
    parameters. `loss` is one number or formula, or the pair for rejecting H0 and H1 when they are true.
    """

    def __init__(
        self, problem: Problem, prior: object = 1, loss: object = 1, atoms: Mapping[Any, Any] | None = None
    ) -> None:
        self.setting = setting = Setting.of(problem)
        self.parts = prior_parts(setting, prior, atoms)
        if not self.parts:
            raise ArgumentError("The prior has no mass at all. Give a positive density, or atoms.")
        self.targets = [*zip(setting.hypotheses, losses(setting, loss), strict=True), (sp.true, sp.S.One)]
        n, *s = sp.symbols(f"s:{len(setting.eta) + 1}", cls=sp.Dummy, real=True)
        m = [sp.Dummy("m", real=True) for _ in setting.theta]
        # A parameter with an edge of its own keeps its origin, where floats resolve the edge best.
        edges = [part.free_symbols for part in setting.fixed(setting.normaliser.domain).atoms(Relational)]
        locations = {symbol for symbol in setting.family.parameters if {symbol} not in edges}
        self.integrals = Integrals(setting, self.parts, self.targets, (n, s, m), locations)

    def __repr__(self) -> str:
        return f"<Posterior of a prior with {'; '.join(map(str, self.parts))}>"

    def _prior_integrals(self) -> list[list[Iterated]]:
        """The three integrals before any observation."""
        setting = self.setting
        return [
            [
                Iterated(
                    sp.S.Zero,
                    part.density * part.restrict(loss),
                    part.restrict(setting.support & hypothesis),
                    part.free,
                    setting.family.integers,
                    [],
                )
                for part in self.parts
            ]
            for hypothesis, loss in self.targets
        ]

    @cached_property
    def _massless(self) -> list[int]:
        rows = self._prior_integrals()[:2]
        return [index for index, row in enumerate(rows) if not any(part.is_positive() for part in row)]

    def _checked(self, totals: Sequence[Total], law: str, tolerance: float = TOLERANCE) -> Reals:
        if any((total.value == -np.inf).all() for total in totals) and self._massless:
            raise ArgumentError(
                f"The prior gives H{self._massless[0]} no mass, so the risk of rejecting it would always "
                "be 0. Give it some with atoms={point: mass}."
            )
        return checked(totals, law, tolerance)

    def log_prior_totals(self) -> Reals:
        """`log_totals` before any observation, which needs a proper prior."""
        return self._checked(summed(self._prior_integrals(), []), "prior")[:, 0]

    def log_totals(
        self, n: Reals, s: Sequence[Reals], m: Sequence[Reals], tolerance: float | None = TOLERANCE
    ) -> Reals:
        """The logs of R0's and R1's numerators and of their denominator, from arrays of one length.

        With no tolerance, nothing raises, and a total that is far from accurate is NaN.
        """
        totals = summed(self.integrals.rows, [n, *s, *m])
        if tolerance is None:
            return np.array([np.where(each.error > each.value - 3, np.nan, each.value) for each in totals])
        return self._checked(totals, "posterior", tolerance)

    def _attempts(self, statistics: Statistics) -> Iterator[list[Total]]:
        """The totals from three origins. The second suits a narrow peak, the third a thin hypothesis."""
        n, s, m = statistics
        yield summed(self.integrals.rows, [n, *s, *m])
        for centred in (set(self.setting.family.parameters), set()):
            yield summed(Integrals(self.setting, self.parts, self.targets, statistics, centred).rows, [])

    def _exact_totals(self, statistics: Statistics) -> Reals:
        logs, failures = np.full(3, -np.inf), []
        for totals in self._attempts(statistics):
            try:
                logs = self._checked(totals, "posterior")[:, 0]
            except (ConvergenceError, UnavailableError) as error:
                if any(total.runaway[0] == np.inf for total in totals):  # no origin mends that
                    raise
                failures.append(error)
            # Rounding can empty a thin set. With a T, the data may well have emptied a hypothesis.
            if (logs[-1] if self.setting.theta else logs.min()) > -np.inf:
                break
        if logs[-1] > -np.inf:
            return logs
        if failures:
            raise failures[0]
        raise DataError("The data are impossible wherever the prior has mass, so there is no posterior.")

    def log_risk(self, data: Any = None, *, statistics: Any = None) -> tuple[float, float]:
        """(log R0, log R1) of a sample, or of `statistics=(n, s, m)` with any real n > 0."""
        if (data is None) == (statistics is None):
            raise ArgumentError("Give either the data or statistics=(n, s, m).")
        setting = self.setting
        given = checked_statistics(setting, statistics) if data is None else exact_statistics(setting, data)
        *numerators, evidence = self._exact_totals(given)
        # Rounding must not carry a risk past a constant loss.
        most = [math.log(loss) if loss.is_number else math.inf for _, loss in self.targets[:2]]
        first, second = map(float, np.minimum(np.array(numerators) - evidence, most))
        return first, second

    def risk(self, data: Any = None, *, statistics: Any = None) -> tuple[float, float]:
        """(R0, R1): the posterior expected losses of rejecting H0 and of rejecting H1."""
        first, second = self.log_risk(data, statistics=statistics)
        return math.exp(first), math.exp(second)


def checked_posterior(posterior: Posterior) -> Posterior:
    if not isinstance(posterior, Posterior):
        raise ArgumentError(
            f"A Posterior is needed here, not a {type(posterior).__name__}. Give Posterior(problem, prior)."
        )
    return posterior


def posterior_risk(
    problem: Problem,
    data: Any = None,
    prior: object = 1,
    loss: object = 1,
    *,
    atoms: Mapping[Any, Any] | None = None,
    statistics: Any = None,
) -> tuple[float, float]:
    """(R0, R1) of a sample, or of `statistics=(n, s, m)`. `Posterior` describes the prior and the loss."""
    return Posterior(problem, prior, loss, atoms).risk(data, statistics=statistics)
