"""The posterior risks R0 and R1 of §3, by quadrature. Nothing here comes from the derivation of the sups."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.iterated import Iterated, expanded
from symtrunc.bayes.numeric import with_opaque_totals
from symtrunc.bayes.prior import Part, losses, prior_parts
from symtrunc.bayes.quadrature import Reals, Total
from symtrunc.bayes.sample import checked_statistics, exact_statistics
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
        self._n = sp.Dummy("n", real=True)
        self._s = [sp.Dummy("s", real=True) for _ in setting.eta]
        self._m = [sp.Dummy("m", real=True) for _ in setting.theta]
        self.targets = [*zip(setting.hypotheses, losses(setting, loss), strict=True), (sp.true, sp.S.One)]
        self._integrals = [[self._integral(part, *target) for part in self.parts] for target in self.targets]

    @cached_property
    def _likelihood(self) -> Expr:
        setting = self.setting
        b = with_opaque_totals(setting.fixed(setting.normaliser.working))
        return sum((eta * s for eta, s in zip(setting.eta, self._s, strict=True)), -b)

    def _centres(self, part: Part) -> dict[Symbol, Expr]:
        """Where the data put each location parameter. Measured from there, nothing cancels however far that is."""
        domain = self.setting.fixed(self.setting.normaliser.domain)
        bounded = [relation.free_symbols for relation in domain.atoms(Relational)]
        gaps = [part.restrict(theta) - m for theta, m in zip(self.setting.theta, self._m, strict=True)]
        centres = {}
        for symbol in part.free:
            if {symbol} in bounded or symbol in self.setting.family.integers:
                continue
            likelihood = part.restrict(self._likelihood)
            slopes = [likelihood.diff(symbol)] if likelihood.is_polynomial(symbol) else []
            for line in (*gaps, *slopes):
                if line.is_polynomial(symbol) and sp.degree(line, symbol) == 1:
                    centre = sp.cancel(-line.subs(symbol, 0) / line.diff(symbol))
                    if not centre.has(*part.free):
                        centres.setdefault(symbol, symbol + centre)
        return centres

    def _integral(self, part: Part, hypothesis: Boolean, loss: Expr) -> Iterated:
        setting, centres = self.setting, self._centres(part)
        admitted = []
        for theta, m in zip(map(part.restrict, setting.theta), self._m, strict=True):
            # An atom at 0.1 is not refuted by the float nearest to 0.1.
            rounding = 0 if theta.free_symbols - setting.family.integers else abs(m) / 2**52
            admitted.append(theta >= m - rounding)
        return Iterated(
            self._n * expanded(part.restrict(self._likelihood).xreplace(centres)),
            (part.density * part.restrict(loss)).xreplace(centres),
            sp.And(part.restrict(setting.support & hypothesis), *admitted).xreplace(centres),
            part.free,
            setting.family.integers,
            [self._n, *self._s, *self._m],
        )

    def _require_mass(self, index: int) -> None:
        setting = self.setting
        for part in self.parts:
            region = part.restrict(setting.support & setting.hypotheses[index])
            mass = Iterated(sp.S.Zero, part.density, region, part.free, setting.family.integers, [])
            if mass([]).value[0] > -np.inf:
                return
        raise ArgumentError(
            f"The prior gives H{index} no mass, so the risk of rejecting it would always be 0. "
            "Give it some with atoms={point: mass}."
        )

    def log_totals(self, n: Any, s: Sequence[Any], m: Sequence[Any]) -> Reals:
        """The logs of R0's and R1's numerators and of their denominator, as three rows.

        The statistics are exact SymPy numbers, or arrays of one length.
        """
        count = np.size(n)
        totals = [Total.zero(count) for _ in self._integrals]
        for total, integrals in zip(totals, self._integrals, strict=True):
            for integral in integrals:
                total.add(np.arange(count), integral([n, *s, *m]))
        for total in reversed(totals):
            if (total.runaway > total.value + math.log(TOLERANCE)).any():
                cause = (
                    "The posterior is improper" if total is totals[-1] else "The expected loss is infinite"
                )
                raise UnavailableError(
                    f"{cause} at n = {float(np.min(n)):g}: its integral does not converge. "
                    "Give a proper prior and a bounded loss, bound prior_support, or take more observations."
                )
            # No float holds a log of 1e9 to 1e-8.
            allowed = np.maximum(TOLERANCE, 1e-14 * np.abs(total.value - totals[-1].value))
            if not ((total.error <= total.value + np.log(allowed)) | (total.error == -np.inf)).all():
                raise ConvergenceError(
                    f"The posterior could not be integrated to {TOLERANCE:g}. Check that the prior and the loss "
                    "are defined on all of the prior's support, or rescale the data."
                )
        for index in (0, 1):
            if index in self._unchecked and (totals[index].value == -np.inf).all():
                self._require_mass(index)
        self._unchecked = ()
        return np.array([total.value for total in totals])

    _unchecked: tuple[int, ...] = (0, 1)

    def log_risk(self, data: Any = None, *, statistics: Any = None) -> tuple[float, float]:
        """(log R0, log R1) of a sample, or of `statistics=(n, s, m)` with any real n > 0."""
        if (data is None) == (statistics is None):
            raise ArgumentError("Give either the data or statistics=(n, s, m).")
        setting = self.setting
        given = checked_statistics(setting, statistics) if data is None else exact_statistics(setting, data)
        with np.errstate(invalid="ignore"):
            first, second, evidence = self.log_totals(*given)[:, 0]
        if evidence == -np.inf:
            raise DataError("The data are impossible wherever the prior has mass, so there is no posterior.")
        return float(first - evidence), float(second - evidence)

    def risk(self, data: Any = None, *, statistics: Any = None) -> tuple[float, float]:
        """(R0, R1): the posterior expected losses of rejecting H0 and of rejecting H1."""
        first, second = self.log_risk(data, statistics=statistics)
        return math.exp(first), math.exp(second)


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
