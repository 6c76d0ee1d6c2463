"""The integrals whose ratios are the posterior risks, set up so that floats can do them."""

import math
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.centring import centres, shifted
from symtrunc.bayes.cuts import modes, turns
from symtrunc.bayes.iterated import Iterated
from symtrunc.bayes.numeric import vectorised, with_opaque_totals
from symtrunc.bayes.prior import Part
from symtrunc.bayes.quadrature import Reals, Total
from symtrunc.bayes.sample import Statistics
from symtrunc.bayes.setting import Setting
from symtrunc.errors import ConvergenceError, UnavailableError
from symtrunc.symbolic.facts import Facts

type Target = tuple[Boolean, Expr]
"""A set of parameters, and the loss on it."""


def summed(integrals: Sequence[Sequence[Iterated]], arguments: Sequence[Any]) -> list[Total]:
    """The sum of each row of integrals, at exact arguments or at arrays of one length."""
    count = np.size(arguments[0]) if arguments else 1
    totals = [Total.zero(count) for _ in integrals]
    for total, parts in zip(totals, integrals, strict=True):
        for part in parts:
            total.add(np.arange(count), part(arguments))
    return totals


def checked(totals: Sequence[Total], law: str, tolerance: float) -> Reals:
    """The logs of the totals, if each is finite and accurate. The last is the one that divides the others."""
    for total in totals:
        if (total.runaway > total.value + math.log(tolerance)).any():
            advice = " More data may do." * (law != "prior")
            raise UnavailableError(
                f"The {law} is improper, or the loss unbounded: an integral has not converged by 1e100 or "
                f"1e-100. Give a proper prior, or bound prior_support.{advice}"
            )
        with np.errstate(invalid="ignore"):  # no float holds a log of -1e9 to 1e-8
            allowed = np.fmax(tolerance, 1e-14 * np.abs(total.value - totals[-1].value))
            accurate = (total.error <= total.value + np.log(allowed)) | (total.error == -np.inf)
        if not accurate.all():
            raise ConvergenceError(
                f"The {law} could not be integrated to {tolerance:g}. Either the prior or the loss is "
                "undefined on a part of the prior's support, or a peak is too narrow for floats: then "
                "shift the data."
            )
    return np.array([total.value for total in totals])


def _in_steps(integrand: sp.Tuple, variables: Sequence[Symbol]) -> tuple[sp.Tuple, list[Symbol]]:
    """Write a variable under a floor or a ceiling as a whole step and a fraction, so that nothing jumps.

    The integrand is (exponent, weight, region). A real θ that bounds whole-number data gives such a b.
    """
    steps = []
    for variable, (rounding, side) in product(variables, ((sp.floor, 1), (sp.ceiling, -1))):
        if integrand.has(rounding(variable)):
            steps.append(step := sp.Dummy(real=True))
            *factors, region = integrand.xreplace(
                {rounding(variable): step, variable: step + side * variable}
            )
            integrand = sp.Tuple(*factors, region & (variable > 0) & (variable < 1))
    return integrand, steps


class Integrals:
    """For each target and each part of the prior, the integral of loss · likelihood over the target.

    The parameters in `centred` are measured from where the data put them. The `statistics` are symbols, for
    integrals that serve every sample, or one sample's numbers, which allow more centres.
    """

    def __init__(
        self,
        setting: Setting,
        parts: Sequence[Part],
        targets: Sequence[Target],
        statistics: Statistics,
        centred: Set[Symbol],
    ) -> None:
        self._setting, (self._n, s, self._m) = setting, statistics
        self._arguments = [entry for entry in (self._n, *s, *self._m) if entry.is_Symbol]
        b = with_opaque_totals(setting.fixed(setting.normaliser.working))
        likelihood = sum((eta * mean for eta, mean in zip(setting.eta, s, strict=True)), -b)
        moves = [self._moves(part, likelihood, centred) for part in parts]
        heights = [shifted(part.restrict(likelihood), move) for part, move in zip(parts, moves, strict=True)]
        # A term that is free of the parameters cancels from a risk, but can swamp it.
        self._common = heights[0].as_independent(*setting.family.parameters, as_Add=True)[0]
        self.rows = [
            [self._integral(*each, target) for each in zip(parts, moves, heights, strict=True)]
            for target in targets
        ]

    @cached_property
    def log_unit(self) -> Callable[..., list[Reals]]:
        """The log of the unit that the integrals are in, as a function of n, each s and each m."""
        return vectorised(self._arguments, [self._n * self._common])

    def _moves(self, part: Part, likelihood: Expr, centred: Set[Symbol]) -> dict[Symbol, Expr]:
        stepped = {call.args[0] for call in likelihood.atoms(sp.floor, sp.ceiling)}
        if not (movable := centred & set(part.free) - stepped - self._setting.family.integers):
            return {}
        gaps = [part.restrict(theta) - m for theta, m in zip(self._setting.theta, self._m, strict=True)]
        return {
            symbol: symbol + centre
            for symbol, centre in centres(gaps, part.restrict(likelihood), part.free).items()
            if symbol in movable and (centre.is_real if centre.is_number else _is_linear(centre))
        }

    def _integral(self, part: Part, moves: dict[Symbol, Expr], height: Expr, target: Target) -> Iterated:
        setting, (hypothesis, loss) = self._setting, target
        admitted = []
        for theta, m in zip(map(part.restrict, setting.theta), self._m, strict=True):
            # An atom at 0.1 is not refuted by the float nearest to 0.1.
            rounding = 0 if theta.free_symbols - setting.family.integers else abs(m) / 2**52
            admitted.append(theta >= m - rounding)
        facts = Facts(part.restrict(setting.support))
        keys = map(part.restrict, (*setting.theta, *setting.eta))
        folds = {curve.xreplace(moves) for key in keys for curve in turns(key, part.free, facts)}
        weight = part.density * part.restrict(loss)
        peaks = {line.xreplace(moves) for line in modes(weight, part.free)}
        # A peak at a cut is never missed: the prior's, and the likelihood's if it has a rival or is narrow.
        if peaks or not self._arguments:
            folds |= {*peaks, *moves}
        integrand = sp.Tuple(
            self._n * (height - self._common),
            weight.xreplace(moves),
            sp.And(part.restrict(setting.support & hypothesis), *admitted).xreplace(moves),
        )
        (exponent, weight, region), steps = _in_steps(integrand, part.free)
        whole = setting.family.integers | set(steps)
        return Iterated(exponent, weight, region, (*steps, *part.free), whole, self._arguments, folds)


def _is_linear(centre: Expr) -> bool:
    """Whether a centre is a linear function of the statistics, and so is finite for every sample."""
    return all(centre.diff(symbol).is_number for symbol in centre.free_symbols)
