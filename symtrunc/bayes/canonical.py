"""The family in the paper's own parameters (θ, η), where moments are derivatives of b."""

from collections.abc import Mapping, Sequence
from functools import cached_property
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
    def _total(self) -> tuple[Expr, Any]:
        setting, family = self.setting, self.setting.family
        cuts = [cut <= theta for cut, theta in zip(family.T.values(), self.theta, strict=True)]
        region = setting.fixed(sp.And(family.sample_space, *cuts))
        carrier = log_of(setting.fixed(family.base_density), Facts(region), family.observation[0])
        tilt = sp.Add(*(eta * setting.fixed(y) for eta, y in zip(self.eta, family.Y.values(), strict=True)))
        keys = zip(self.theta, setting.theta, strict=True)
        whole = {theta for theta, key in keys if is_whole(key, family.integers, Facts())}
        return log_total(carrier + tilt, family.observation, region, family.integers | whole, Facts())

    @property
    def b(self) -> Expr:
        return self._total[0]

    @property
    def domain(self) -> Any:
        return self._total[1]

    def point(self, theta: Sequence[Expr], eta: Sequence[Expr]) -> Mapping[Symbol, Expr]:
        return dict(zip([*self.theta, *self.eta], [*theta, *eta], strict=True))

    def declared(self, expression: Any) -> Any:
        """An expression in θ and η, in the user's parameters."""
        return expression.xreplace(self.point(self.setting.theta, self.setting.eta))

    @cached_property
    def means(self) -> list[Expr]:
        """The mean of each Y, in the user's parameters."""
        return [self.declared(self.b.diff(eta)) for eta in self.eta]

    def covariance(self, i: int, j: int) -> Expr:
        return self.declared(self.b.diff(self.eta[i]).diff(self.eta[j]))
