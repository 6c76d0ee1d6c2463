"""The family in the paper's own parameters (θ, η), where moments are derivatives of b."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.setting import Setting
from symtrunc.derivation.normaliser import log_total
from symtrunc.derivation.normaliser.region import is_whole
from symtrunc.derivation.normaliser.terms import log_of
from symtrunc.symbolic.facts import Facts


class Canonical:
    """`b` and its `domain` with θ and η free, even where the user's parameters tie them together."""

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.theta = [sp.Dummy(f"theta{k}", real=True) for k in range(len(setting.theta))]
        self.eta = [sp.Dummy(f"eta{j}", real=True) for j in range(len(setting.eta))]

    @cached_property
    def _region(self) -> Any:
        family = self.setting.family
        cuts = [cut <= theta for cut, theta in zip(family.T.values(), self.theta, strict=True)]
        return self.setting.fixed(sp.And(family.sample_space, *cuts))

    @cached_property
    def carrier(self) -> Expr:
        """The log of the base density."""
        family = self.setting.family
        return log_of(self.setting.fixed(family.base_density), Facts(self._region), family.observation[0])

    @cached_property
    def _tilt(self) -> Expr:
        statistics = map(self.setting.fixed, self.setting.family.Y.values())
        return sp.Add(*(eta * y for eta, y in zip(self.eta, statistics, strict=True)))

    @cached_property
    def tilt(self) -> Expr:
        """η·Y, in the user's parameters."""
        return self.declared(self._tilt)

    @cached_property
    def _total(self) -> tuple[Expr, Any]:
        setting, family = self.setting, self.setting.family
        keys = zip(self.theta, setting.theta, strict=True)
        whole = {theta for theta, key in keys if is_whole(key, family.integers, Facts())}
        return log_total(
            self.carrier + self._tilt, family.observation, self._region, family.integers | whole, Facts()
        )

    @property
    def b(self) -> Expr:
        return self._total[0]

    @property
    def domain(self) -> Any:
        return self._total[1]

    def point(self, theta: Sequence[Expr], eta: Sequence[Expr]) -> dict[Symbol, Expr]:
        return dict(zip([*self.theta, *self.eta], [*theta, *eta], strict=True))

    def declared(self, expression: Any) -> Any:
        """An expression in θ and η, in the user's parameters."""
        return expression.xreplace(self.point(self.setting.theta, self.setting.eta))

    @cached_property
    def means(self) -> list[Expr]:
        """The mean of each Y, in the user's parameters."""
        return [self.cumulant(j) for j in range(len(self.eta))]

    def cumulant(self, *indices: int) -> Expr:
        """A joint cumulant of the Y, in the user's parameters: for two indices, a covariance."""
        return self.declared(reduce(sp.diff, (self.eta[j] for j in indices), self.b))

    def stay(self, theta: Symbol, level: Expr) -> Expr:
        """The probability that the T of `theta` is at most a level below it, in the user's parameters."""
        b, domain = (part.xreplace({theta: level}) for part in (self.b, self.domain))
        return self.declared(sp.Piecewise((sp.exp(b - self.b), domain), (0, True)))
