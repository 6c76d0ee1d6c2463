"""What `evalf` does with a total: mpmath's quadrature, split around the peak of the integrand."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import mpmath
import sympy as sp
from mpmath import mpf
from sympy import Expr, Symbol

from symtrunc.errors import ConvergenceError

_TERMS = 2000  # summed one by one on each side of the peak, before Euler-Maclaurin takes over


class Quadrature:
    """The total of exp(`exponent`) and means under it, to half of mpmath's working precision."""

    def __init__(self, exponent: Expr, variable: Symbol, lower: Expr, upper: Expr, whole: bool) -> None:
        self._exponent, self._variable, self._whole = exponent, variable, whole
        self._height = self._numeric(exponent)
        self._lower, self._upper = (mpf(end._to_mpmath(mpmath.mp.prec)) for end in (lower, upper))
        if whole:
            self._lower, self._upper = mpmath.ceil(self._lower), mpmath.floor(self._upper)
        if self._upper - self._lower < 0:
            self._lower = self._upper = mpf(0)
            self._whole = False
        if self._upper == self._lower and not self._whole:
            self._top, self._mass = mpf(0), mpf(0)
        else:
            self._peak = self._find_peak()
            self._top = self._height(self._peak)
            self._mass = self._total(lambda _: mpf(1))
        self.log_total = self._top + mpmath.log(self._mass)

    def mean(self, feature: Expr) -> mpf:
        """Return the mean of `feature` under the normalised integrand."""
        return self._total(self._numeric(feature)) / self._mass if self._mass else mpmath.nan

    def _numeric(self, expr: Expr) -> Callable[[mpf], mpf]:
        if any(hasattr(part, "total") for part in sp.preorder_traversal(expr)):
            return lambda x: expr.subs(self._variable, sp.Float(x))._to_mpmath(mpmath.mp.prec // 2)
        return sp.lambdify(self._variable, expr, "mpmath")  # type: ignore[no-any-return]

    def _ladder(self, origin: mpf, ratio: int, rungs: int) -> list[mpf]:
        points = [origin + side * mpf(ratio) ** k for k in range(-rungs, rungs + 1) for side in (-1, 1)]
        return [x for x in (origin, *points) if self._lower < x < self._upper]

    def _find_peak(self) -> mpf:
        ends = [end for end in (self._lower, self._upper) if mpmath.isfinite(end)]
        if self._lower == self._upper:
            return self._lower
        points = {x for origin in (mpf(0), *ends) for x in self._ladder(origin, 2, 64)}
        grid = sorted(points | {sum(ends, mpf(0)) / 2} if len(ends) == 2 else points)
        best = max(range(len(grid)), key=lambda i: self._height(grid[i]))
        left, right = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        for _ in range(120):
            a, b = (2 * left + right) / 3, (left + 2 * right) / 3
            left, right = (a, right) if self._height(a) < self._height(b) else (left, b)
        return mpmath.nint(left) if self._whole else left

    def _total(self, feature: Callable[[mpf], mpf]) -> mpf:
        def term(x: mpf) -> mpf:
            inside = self._whole or self._lower < x < self._upper
            return feature(x) * mpmath.exp(self._height(x) - self._top) if inside else mpf(0)

        if not self._whole:
            return self._integrate(term, self._lower, self._upper)
        first, last = max(self._lower, self._peak - _TERMS), min(self._upper, self._peak + _TERMS)
        total = mpmath.fsum(term(x) for x in mpmath.arange(first, last + 1))
        for near, a, b in (first, self._lower, first - 1), (last, last + 1, self._upper):
            if a <= b and self._height(near) - self._top > -mpmath.mp.prec:
                total += mpmath.sumem(term, [a, b], integral=self._integrate(term, a, b))
        return total

    def _integrate(self, term: Callable[[mpf], mpf], lower: mpf, upper: mpf) -> mpf:
        rungs = [x for x in self._ladder(self._peak, 8, 20) if lower < x < upper]
        drops = [self._top - self._height(x) for x in rungs]
        cuts = {x for x, drop in zip(rungs, drops, strict=True) if 0.01 < abs(drop) < 100 * mpmath.mp.prec}
        cuts |= {x for x in self._kinks() if lower < x < upper}
        pieces = [mpmath.quad(term, ends, error=True) for ends in pairwise(sorted({lower, upper, *cuts}))]
        size, error = (mpmath.fsum(column, absolute=True) for column in zip(*pieces, strict=True))
        if not error <= size * mpmath.eps**0.4 + mpmath.eps**0.9:
            raise ConvergenceError(
                f"The integral of exp({self._exponent}) over ({mpmath.nstr(lower)}, {mpmath.nstr(upper)}) "
                "diverges or is too singular for evalf. Evaluate it through shape.lambdify(dps=...)."
            )
        return mpmath.fsum(value for value, _ in pieces)

    def _kinks(self) -> list[Any]:
        roots = [
            root
            for switch in switches(self._exponent, self._variable)
            if switch.is_polynomial(self._variable)
            for root in sp.Poly(switch, self._variable).nroots(mpmath.mp.dps)
        ]
        return [mpf(root) for root in roots if root.is_real]


def switches(expr: Expr, variable: Symbol) -> list[Expr]:
    """Return the expressions in `variable` at whose zeros `expr` may have a kink or a jump."""
    found = [part.args[0] for part in expr.atoms(sp.Abs, sp.sign, sp.Heaviside)]
    found += [part.lhs - part.rhs for part in expr.atoms(sp.core.relational.Relational)]
    for part in expr.atoms(sp.Min, sp.Max):
        found += [a - b for i, a in enumerate(part.args) for b in part.args[:i]]
    return list(sp.ordered({switch for switch in found if variable in switch.free_symbols}))
