"""Proofs that the laws along two paths come arbitrarily close.

Then so do the laws of d observations, and the two errors of any test come to add up to 1 or more.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import mpmath
import sympy as sp
from mpmath.libmp import NoConvergence
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.compact import JUMPS, interior
from symtrunc.bayes.criteria.limits import (
    CONTINUOUS,
    FAR,
    FAR_DIGITS,
    SMALL,
    T,
    far_value,
    final_sign,
    limit,
    tends_to_zero,
)
from symtrunc.bayes.criteria.paths import Path, holds_finally
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.normaliser.conditions import defined
from symtrunc.derivation.normaliser.region import Range, is_solvable, ranges
from symtrunc.model.conditions import pieces
from symtrunc.symbolic.facts import Facts

_MAX_PROOFS = 4
_VANISHING = 1e-6
_SHARE = sp.Dummy("u", real=True)


def _seems_to_vanish(expression: Expr) -> bool:
    far = far_value(expression)
    return far is not None and bool(abs(far) < _VANISHING)


def _in_mpmath(symbols: list[Symbol], results: Any) -> Any:
    return sp.lambdify(symbols, results, ["mpmath", "sympy"], dummify=True, docstring_limit=0)


def _holds(condition: Boolean, path: Path) -> bool:
    return any(holds_finally(piece, path) for piece in pieces(condition))


def _split_log(inner: Expr) -> Expr:
    start = inner.xreplace({_SHARE: sp.S.Zero})
    return sp.log(start) + sp.log(sp.cancel(inner / start))


def _uniform_limit(expression: Expr) -> Expr:
    """The limit, less a term free of u, if it is continuous in u and 1/t for 0 ≤ u ≤ 1, 1/t = 0. Else NaN."""
    near = expression.xreplace({T: 1 / SMALL}).replace(sp.log, _split_log)
    varying = sp.expand(near, log=False).as_independent(_SHARE, as_Add=True)[1]
    if (
        near.has(sp.zoo, sp.nan)
        or not all(isinstance(f, CONTINUOUS) for f in varying.atoms(sp.Function))
        or varying.has(sp.loggamma)
    ):
        return sp.nan
    free = sp.Dummy(real=True)  # SymPy takes it for granted that a positive symbol is not 0
    needs = defined(varying.xreplace({SMALL: free})).xreplace({free: sp.S.Zero})
    return varying.xreplace({SMALL: sp.S.Zero}) if Facts(_SHARE >= 0, _SHARE <= 1).implies(needs) else sp.nan


class Closeness:
    """Tries a pair of paths numerically, and then spends one of a few proofs on it."""

    def __init__(self, canonical: Canonical) -> None:
        self._canonical, self._setting = canonical, canonical.setting
        self._proofs_left = _MAX_PROOFS

    def touch(self, first: Path, second: Path) -> bool:
        """Whether the paths meet, or end together where the law is continuous in the parameters."""
        if first == second:
            return True
        if not all(_seems_to_vanish(first[symbol] - second[symbol]) for symbol in reversed(first)):
            return False
        setting, family = self._setting, self._setting.family
        end, other = ({symbol: limit(value) for symbol, value in path.items()} for path in (first, second))
        keys = sp.Tuple(*setting.theta, *setting.eta)
        counted = not family.integers.isdisjoint(family.observation)
        return (
            end == other
            and all(value.is_finite for value in (*end.values(), *keys.xreplace(end)))
            and not keys.has(*JUMPS)
            and _holds(self._canonical.declared(interior(self._canonical.domain)), end)
            and not (counted and any(key.xreplace(first) != key.xreplace(second) for key in setting.theta))
        )

    def approach(self, first: Path, second: Path) -> bool:
        if not self._proofs_left:
            return False
        if not (self._setting.normaliser.working.has(OverRange) or self._canonical.b.has(OverRange)):
            return self._by_affinity(first, second)
        if self._span is None:
            return False
        bounded = self._span.lowers and self._span.uppers
        return (self._on_an_interval if bounded else self._on_a_half_line)(self._span, first, second)

    def _proves(self, screens: list[Expr], proof: Callable[[], bool]) -> bool:
        if not all(map(_seems_to_vanish, screens)):
            return False
        self._proofs_left -= 1
        return proof()

    @cached_property
    def _far_affinity(self) -> Callable[..., Any]:
        """The log of the affinity, as a function of the numbers of two points."""
        canonical, setting = self._canonical, self._setting
        twins = {symbol: sp.Dummy(real=True) for symbol in setting.family.parameters}
        least = [sp.Min(key, key.xreplace(twins), evaluate=False) for key in setting.theta]
        mean = [(key + key.xreplace(twins)) / 2 for key in setting.eta]
        b = canonical.declared(canonical.b)
        results = [*least, *mean, (b + b.xreplace(twins)) / 2]
        between = _in_mpmath([*twins, *twins.values()], results)
        b_at = _in_mpmath([*canonical.theta, *canonical.eta], canonical.b)

        def affinity(*numbers: Any) -> Any:
            *point, mean_b = between(*numbers)
            return b_at(*point) - mean_b

        return affinity

    def _seems_close(self, first: Path, second: Path) -> bool:
        numbers = [
            far_value(path[name]) for path in (first, second) for name in self._setting.family.parameters
        ]
        with suppress(ArithmeticError, TypeError, ValueError, NoConvergence), mpmath.workdps(FAR_DIGITS):
            return bool(abs(self._far_affinity(*map(mpmath.mpf, numbers))) < _VANISHING)
        return False

    def _by_affinity(self, first: Path, second: Path) -> bool:
        """The Hellinger affinity of two laws is exp(b(least θ, mean η) − mean b)."""
        if not self._seems_close(first, second):
            return False
        canonical, setting = self._canonical, self._setting
        thetas, etas = (
            [(key.xreplace(first), key.xreplace(second)) for key in keys]
            for keys in (setting.theta, setting.eta)
        )
        signs = [final_sign(one - other) for one, other in thetas]
        if None in signs:
            return False
        least = [other if sign == 1 else one for (one, other), sign in zip(thetas, signs, strict=True)]
        between = canonical.point(least, [(one + other) / 2 for one, other in etas])
        if not _holds(canonical.domain, between):
            return False
        b = canonical.declared(canonical.b)
        affinity = canonical.b.xreplace(between) - (b.xreplace(first) + b.xreplace(second)) / 2
        return self._proves([], lambda: tends_to_zero(affinity))

    @cached_property
    def _span(self) -> Range | None:
        """The support, if it is one interval of one coordinate."""
        family, facts = self._setting.family, Facts(self._setting.support)
        (x, *others), support = family.observation, self._setting.fixed(family.support)
        if others or not is_solvable(support, x, facts):
            return None
        span, *more = ranges(support, x, family.integers, facts)
        return None if more else span

    def _on_an_interval(self, span: Range, first: Path, second: Path) -> bool:
        """The likelihood ratio tends to a constant, uniformly, and the supports differ by ever less mass."""
        x, canonical = self._setting.family.observation[0], self._canonical
        (lower, upper), ends = ((span.lower.xreplace(p), span.upper.xreplace(p)) for p in (first, second))
        slips = [
            (end - own) / (upper - lower) for end, own in zip(ends, (lower, upper), strict=True) if end != own
        ]
        if slips and x in self._setting.family.integers:
            return False
        across, shares = {x: lower + _SHARE * (upper - lower)}, (sp.S.Half, sp.S.One)
        ratio = (canonical.tilt.xreplace(first) - canonical.tilt.xreplace(second)).xreplace(across)
        changes = [ratio.xreplace({_SHARE: u}) - ratio.xreplace({_SHARE: sp.S.Zero}) for u in shares]
        heights = [
            (canonical.carrier + canonical.tilt.xreplace(path)).xreplace(across) for path in (first, second)
        ]
        if slips:  # the densities must stay bounded
            changes += [
                (heights[0].xreplace({_SHARE: u}) - heights[0].xreplace({_SHARE: 0})) / 10**12 for u in shares
            ]
        return self._proves(
            slips + changes,
            lambda: (
                all(limit(slip) == 0 for slip in slips)
                and _uniform_limit(ratio) == 0
                and not (slips and sp.nan in map(_uniform_limit, heights))
            ),
        )

    def _on_a_half_line(self, span: Range, first: Path, second: Path) -> bool:
        """A log-concave law falls from its end at least exponentially, and a linear tilt is lost on it."""
        x, canonical = self._setting.family.observation[0], self._canonical
        side, end = (1, span.lower) if span.lowers else (-1, span.upper)
        tilt = sp.expand(canonical.tilt.xreplace(first) - canonical.tilt.xreplace(second)).diff(x)
        if end.is_infinite or tilt.has(x) or end.xreplace(first) != end.xreplace(second):
            return False
        height, end = canonical.carrier + canonical.tilt.xreplace(first), end.xreplace(first)
        fall = -side * height.diff(x).xreplace({x: end})
        return self._proves(
            [tilt / fall],
            lambda: (
                height.is_polynomial(x)
                and final_sign(fall) == 1
                and limit(tilt / fall) == 0
                and Facts(side * (x - end) >= 0, T >= FAR).nonnegative(-height.diff(x, 2))
            ),
        )
