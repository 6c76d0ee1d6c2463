"""What a derivation returns.

Expressions are per observation, in s, m, the spreads and the constants. Besides SymPy's elementary functions,
loggamma, LambertW, Min, Max, floor, ceiling and Piecewise, they may hold `XLogY`, `LogIntegral`, `LogSum`,
`Root` and `Peak`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

if TYPE_CHECKING:
    from symtrunc.derivation.normaliser import Normaliser
    from symtrunc.model.problem import Problem

Method = Literal["closed-form", "implicit", "numeric"]


@dataclass(frozen=True)
class Spread:
    """A difference of means that no sample makes negative, such as a variance.

    It has a symbol of its own because its definition, in s, cancels. Where it equals
    Σ weight · cov(Y_a, Y_b), `covariances` lists (weight, a, b), and centred sums give it in full.
    """

    symbol: Symbol
    definition: Expr
    covariances: tuple[tuple[Expr, int, int], ...] = ()


@dataclass(frozen=True)
class Statistics:
    """The sufficient statistics, and a closed condition that those of every sample meet."""

    n: Symbol
    s: tuple[Symbol, ...]
    m: tuple[Symbol, ...]
    spreads: tuple[Spread, ...]
    attainable: Boolean


@dataclass(frozen=True)
class Step:
    """One reason, as a clause with a `{}` for each of its expressions."""

    text: str
    expressions: tuple[Expr | Boolean, ...] = ()


@dataclass(frozen=True)
class Case:
    """A sup where `condition` holds. An entry of `point` is infinite where the sup is a limit."""

    condition: Boolean
    value: Expr
    point: Mapping[Symbol, Expr]
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Supremum:
    """A sup of ℓ: -oo unless `feasible`, oo where `unbounded`, else the first case that holds."""

    feasible: Boolean
    cases: tuple[Case, ...]
    unbounded: Boolean


@dataclass(frozen=True)
class Derivation:
    """A problem's sups over A ∩ W, A ∩ W ∩ H0 and A ∩ W ∩ H1, and the two gaps between them.

    log_lr_i is, in this order: NaN unless `sups[0].feasible`; oo unless `sups[i + 1].feasible`; NaN where
    `unbounded`; else n times the value of the first (value, condition) of `gaps[i]` that holds.
    `provisos` is what the derivation took from the constants' given values beyond `assume`.
    Every symbol of `problem` is real.
    """

    problem: Problem
    normaliser: Normaliser
    statistics: Statistics
    sups: tuple[Supremum, Supremum, Supremum]
    gaps: tuple[tuple[tuple[Expr, Boolean], ...], tuple[tuple[Expr, Boolean], ...]]
    unbounded: Boolean
    provisos: Boolean
    method: Method
    proved_global: bool
