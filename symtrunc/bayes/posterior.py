"""The posterior risks R0 and R1 of §3, by quadrature. Nothing here comes from the derivation of the sups."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.cuts import turns
from symtrunc.bayes.iterated import Iterated, expanded
from symtrunc.bayes.numeric import vectorised, with_opaque_totals
from symtrunc.bayes.prior import Part, losses, prior_parts
from symtrunc.bayes.quadrature import Reals, Total
from symtrunc.bayes.sample import checked_statistics, exact_statistics
from symtrunc.bayes.setting import Setting
from symtrunc.errors import ArgumentError, ConvergenceError, DataError, UnavailableError
from symtrunc.model.problem import Problem
from symtrunc.symbolic.facts import Facts

TOLERANCE = 5e-9
"""The most that the estimated relative error of one integral may be."""


def _summed(
    integrals: Sequence[Sequence[Iterated]], count: int, integrate: Callable[[Iterated], Total]
) -> list[Total]:
    totals = [Total.zero(count) for _ in integrals]
    for total, parts in zip(totals, integrals, strict=True):
        for part in parts:
            total.add(np.arange(count), integrate(part))
    return totals


def _checked(totals: Sequence[Total], law: str, tolerance: float) -> Reals:
    evidence = totals[-1]
    for total in totals:
        if (total.runaway > total.value + math.log(tolerance)).any():
            raise UnavailableError(
                f"The {law} is improper, or the loss unbounded: an integral has not converged by 1e100 or "
                "1e-100. Give a proper prior, or bound prior_support."
                + " More data may do."
                * (law != "prior")
            )
        with np.errstate(invalid="ignore"):  # no float holds a log of -1e9 to 1e-8
            allowed = np.fmax(tolerance, 1e-14 * np.abs(total.value - evidence.value))
            accurate = (total.error <= total.value + np.log(allowed)) | (total.error == -np.inf)
        if not accurate.all():
            raise ConvergenceError(
                f"The {law} could not be integrated to {tolerance:g}. Either the prior or the loss is undefined on "
                "a part of the prior's support, or a peak is too narrow for floats: then shift the data."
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
        self._n = sp.Dummy("n", real=True)
        self._s = [sp.Dummy("s", real=True) for _ in setting.eta]
        self._m = [sp.Dummy("m", real=True) for _ in setting.theta]
        self.targets = [*zip(setting.hypotheses, losses(setting, loss), strict=True), (sp.true, sp.S.One)]
        self._integrals = [[self._integral(part, *target) for part in self.parts] for target in self.targets]

    def __repr__(self) -> str:
        kinds = [f"density {part.density}" if part.free else f"mass {part.density}" for part in self.parts]
        places = [
            ", ".join(f"{symbol} = {value}" for symbol, value in part.solved.items()) for part in self.parts
        ]
        described = (
            f"{kind} at {place}" if place else kind for kind, place in zip(kinds, places, strict=True)
        )
        return f"<Posterior of a prior with {'; '.join(described)}>"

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
            stepped = self._likelihood.has(sp.floor(symbol), sp.ceiling(symbol))
            if {symbol} in bounded or symbol in self.setting.family.integers or stepped:
                continue
            likelihood = part.restrict(self._likelihood)
            slopes = [likelihood.diff(symbol)] if likelihood.is_polynomial(symbol) else []
            for line in (*gaps, *slopes):
                if line.is_polynomial(symbol) and sp.degree(line, symbol) == 1:
                    centre = sp.cancel(-line.subs(symbol, 0) / line.diff(symbol))
                    if not centre.has(*part.free):
                        centres.setdefault(symbol, symbol + centre)
        return centres

    def _centred(self, part: Part) -> Expr:
        return expanded(part.restrict(self._likelihood).xreplace(self._centres(part)))

    @cached_property
    def _common(self) -> Expr:
        """A term of the likelihood that is free of the parameters. It cancels from a risk, but can swamp it."""
        first = self.parts[0]
        return (
            self._centred(first).as_independent(*first.free, as_Add=True)[0]
            if first.free
            else self._centred(first)
        )

    @cached_property
    def log_unit(self) -> Callable[..., list[Reals]]:
        """The log of the unit that `log_totals` measures in, as a function of n, each s and each m."""
        return vectorised([self._n, *self._s, *self._m], [self._n * self._common])

    def _integral(self, part: Part, hypothesis: Boolean, loss: Expr) -> Iterated:
        setting, centres = self.setting, self._centres(part)
        admitted = []
        for theta, m in zip(map(part.restrict, setting.theta), self._m, strict=True):
            # An atom at 0.1 is not refuted by the float nearest to 0.1.
            rounding = 0 if theta.free_symbols - setting.family.integers else abs(m) / 2**52
            admitted.append(theta >= m - rounding)
        keys, facts = (
            map(part.restrict, (*setting.theta, *setting.eta)),
            Facts(part.restrict(setting.support)),
        )
        folds = {curve.xreplace(centres) for key in keys for curve in turns(key, part.free, facts)}
        integrand = sp.Tuple(
            self._n * (self._centred(part) - self._common),
            (part.density * part.restrict(loss)).xreplace(centres),
            sp.And(part.restrict(setting.support & hypothesis), *admitted).xreplace(centres),
        )
        (exponent, weight, region), steps = _in_steps(integrand, part.free)
        whole, arguments = setting.family.integers | set(steps), [self._n, *self._s, *self._m]
        return Iterated(exponent, weight, region, (*steps, *part.free), whole, arguments, folds)

    @cached_property
    def _prior_integrals(self) -> list[list[Iterated]]:
        """The three integrals before any observation. Raises where a hypothesis has no mass."""
        setting, integrals = self.setting, []
        for index, (hypothesis, loss) in enumerate(self.targets):
            region, integers = setting.support & hypothesis, setting.family.integers
            parts = [
                Iterated(
                    sp.S.Zero,
                    part.density * part.restrict(loss),
                    part.restrict(region),
                    part.free,
                    integers,
                    [],
                )
                for part in self.parts
            ]
            if not any(part.is_positive() for part in parts):
                raise ArgumentError(
                    f"The prior gives H{index} no mass, so the risk of rejecting it would always be 0. "
                    "Give it some with atoms={point: mass}."
                )
            integrals.append(parts)
        return integrals

    def log_prior_totals(self) -> Reals:
        """`log_totals` before any observation, which needs a proper prior."""
        return _checked(_summed(self._prior_integrals, 1, lambda part: part([])), "prior", TOLERANCE)[:, 0]

    def _exact_totals(self, n: Expr, s: Sequence[Expr], m: Sequence[Expr]) -> Reals:
        try:
            return self.log_totals(n, s, m)
        except ConvergenceError:  # large counts, say, where n·ℓ has too few digits after its point
            unit = float(_summed(self._integrals, 1, lambda integral: integral([n, *s, *m]))[-1].value[0])
            totals = _summed(self._integrals, 1, lambda integral: integral.extended([n, *s, *m], unit))
            return _checked(totals, "posterior", TOLERANCE)

    def log_totals(
        self, n: Any, s: Sequence[Any], m: Sequence[Any], tolerance: float | None = TOLERANCE
    ) -> Reals:
        """The logs of R0's and R1's numerators and of their denominator, as three rows.

        The statistics are exact SymPy numbers, or arrays of one length. With no tolerance, nothing raises, and a
        total that is far from accurate is NaN.
        """
        totals = _summed(self._integrals, np.size(n), lambda integral: integral([n, *s, *m]))
        if tolerance is None:
            return np.array(
                [np.where(total.error > total.value - 3, np.nan, total.value) for total in totals]
            )
        if any((total.value == -np.inf).all() for total in totals):
            self._prior_integrals  # noqa: B018 (raises if the prior is the cause, and not the data)
        return _checked(totals, "posterior", tolerance)

    def log_risk(self, data: Any = None, *, statistics: Any = None) -> tuple[float, float]:
        """(log R0, log R1) of a sample, or of `statistics=(n, s, m)` with any real n > 0."""
        if (data is None) == (statistics is None):
            raise ArgumentError("Give either the data or statistics=(n, s, m).")
        setting = self.setting
        given = checked_statistics(setting, statistics) if data is None else exact_statistics(setting, data)
        *numerators, evidence = self._exact_totals(*given)[:, 0]
        if evidence == -np.inf:
            raise DataError("The data are impossible wherever the prior has mass, so there is no posterior.")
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
