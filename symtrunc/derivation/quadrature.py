"""What `evalf` does with a total: mpmath's quadrature, split around the peaks of the integrand."""

import threading
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import mpmath
import sympy as sp
from sympy import Expr, Symbol

from symtrunc.errors import ConvergenceError

Real = Any  # a number of the thread's own context
Term = Callable[[Real], Real]

_RUNGS = 12  # cuts on each side of a peak, each 8 times as far from it as the last
_FARTHEST = 10**6  # the log of the distance to which a slow tail is followed
_OCTAVES = (*range(-340, -40, 10), *range(-40, 40), *range(40, 341, 10))


class _PerThread(threading.local):
    """A context changes its precision as it works, so threads share neither it nor what was built on it."""

    def __init__(self) -> None:
        self.context = lru_cache(maxsize=8)(_context)
        self.quadrature = lru_cache(maxsize=32)(Quadrature)


def _context(bits: int) -> tuple[Any, dict[str, Any]]:
    """Return a context of this precision, and its functions by the names that `lambdify` prints."""
    mp = mpmath.mp.clone()
    mp.prec = bits
    return mp, {name: getattr(mp, name) for name in vars(mpmath) if name[0] != "_" and hasattr(mp, name)}


def quadrature_of(
    exponent: Expr, variable: Symbol, lower: Expr, upper: Expr, whole: bool, bits: int
) -> Quadrature:
    """Return a quadrature to at least so many bits. The moments of one total share it."""
    return _own.quadrature(exponent, variable, lower, upper, whole, bits + -bits % 24)


class Quadrature:
    """The total of exp(`exponent`) and means under it, to `bits` bits, or a `ConvergenceError`."""

    def __init__(
        self, exponent: Expr, variable: Symbol, lower: Expr, upper: Expr, whole: bool, bits: int
    ) -> None:
        self._exponent, self._variable, self._whole, self._bits = exponent, variable, whole, bits
        self._working = 2 * bits + 40
        mp, self._names = _own.context(self._working)
        self._mp = mp
        self._afresh = self._numeric(exponent)  # for differences, which mpmath takes at a higher precision
        self._height = cache(self._weighted)
        self._lower, self._upper = (
            mp.convert(end.evalf(mp.dps)._to_mpmath(mp.prec)) for end in (lower, upper)
        )
        if whole:
            self._lower, self._upper = mp.ceil(self._lower), mp.floor(self._upper)
        self._top = self._mass = mp.zero
        if self._lower < self._upper or (whole and self._lower == self._upper):
            self._peaks = self._find_peaks()
            self._top = max(map(self._height, self._peaks))
            self._mass = self._total(lambda _: mp.one)
        self.log_total = self._expression(self._top + mp.ln(self._mass))

    def mean(self, feature: Expr) -> Expr:
        """Return the mean of `feature` under the normalised integrand."""
        return self._expression(self._total(self._numeric(feature)) / self._mass) if self._mass else sp.nan

    def _weighted(self, x: Real) -> Real:
        """Return the exponent in the log distance from an end, where an integrable pole is no peak."""
        distance = min(x - self._lower, self._upper - x)
        return self._afresh(x) + (0 if self._whole or self._mp.isinf(distance) else self._mp.ln(distance))

    def _expression(self, value: Real) -> Expr:
        return sp.Expr._from_mpmath(value, self._working)

    def _failure(self) -> ConvergenceError:
        return ConvergenceError(
            f"The total of exp({self._exponent}) from {float(self._lower):g} to {float(self._upper):g} "
            "diverges, or is too singular for evalf. Evaluate it through shape.lambdify(dps=...)."
        )

    def _numeric(self, expr: Expr) -> Term:
        mp = self._mp
        if any(hasattr(part, "total") or hasattr(part, "limits") for part in sp.preorder_traversal(expr)):

            def nested(x: Real) -> Real:
                with mp.workprec(self._working):
                    value = expr.subs(self._variable, self._expression(x)).evalf(self._bits // 3 + 8)
                return mp.convert(value._to_mpmath(mp.prec))

            return nested
        function = sp.lambdify(self._variable, expr, [self._names, "mpmath"])
        return lambda x: mp.convert(function(x))

    def _ladder(self, origin: Real, octaves: Iterable[int]) -> set[Real]:
        points = {origin + self._mp.ldexp(side, octave) for octave in octaves for side in (-1, 1)}
        if self._whole:
            return {x for x in map(self._mp.nint, points | {origin}) if self._lower <= x <= self._upper}
        return {x for x in points if self._lower < x < self._upper}

    def _find_peaks(self) -> list[Real]:
        """Return the peaks that matter: those seen from 0 and the ends, and then from each of them."""
        ends = [end for end in (self._lower, self._upper) if self._mp.isfinite(end)]
        grid = set().union(*(self._ladder(origin, _OCTAVES) for origin in (self._mp.zero, *ends)))
        peaks = self._climb(sorted(grid))
        return self._climb(sorted(grid.union(peaks, *(self._ladder(peak, range(-30, 30)) for peak in peaks))))

    def _climb(self, grid: list[Real]) -> list[Real]:
        height, peaks = self._height, []
        if not grid or not all(
            isinstance(height(x), self._mp.mpf) and height(x) < self._mp.inf for x in grid
        ):
            raise self._failure()
        # Heights that differ only by rounding are one plateau.
        grid = [grid[0], *(b for a, b in pairwise(grid) if abs(height(b) - height(a)) > 1e-12)]
        for a, b, c in zip([grid[0], *grid[:-1]], grid, [*grid[1:], grid[-1]], strict=True):
            if height(b) >= max(height(a), height(c)):
                for _ in range(self._working):
                    x = (b + (c if c - b > b - a else a)) / 2
                    x = self._mp.nint(x) if self._whole else x
                    if x in (a, b, c) or height(b) - min(height(a), height(c)) < 0.01:
                        break
                    x, b = (b, x) if height(x) > height(b) else (x, b)
                    a, c = (x, c) if x < b else (a, x)
                peaks.append(b)
        top = max(map(height, peaks))
        if top > 2**self._bits:
            raise self._failure()
        return [peak for peak in peaks if top - height(peak) < 10 * self._working]

    def _total(self, feature: Term) -> Real:
        mp = self._mp

        def term(x: Real) -> Real:
            inside = self._whole or self._lower < x < self._upper
            drop = self._afresh(x) - self._top if inside else mp.ninf
            return feature(x) * mp.exp(drop) if drop > -100 * _FARTHEST else mp.zero

        if not self._whole:
            return self._integrate(term, self._lower, self._upper)
        # The terms beside each peak and each end are added one by one. Euler-Maclaurin gives the rest.
        near = set()
        for start in *self._peaks, *filter(mp.isfinite, (self._lower, self._upper)):
            for side in -1, 1:
                for x in (start + side * k for k in range(2 * self._working)):
                    if not (self._lower <= x <= self._upper and self._shows(x)):
                        break
                    near.add(x)
        total = mp.fsum(map(term, near))
        for before, after in pairwise([self._lower - 1, *sorted(near), self._upper + 1]):
            a, b = before + 1, after - 1
            if a <= b and any(mp.isfinite(x) and self._shows(x) for x in (a, b)):
                total += self._long_sum(term, a, b) if a < b else term(a)
        return total

    def _long_sum(self, term: Term, first: Real, last: Real) -> Real:
        integral = self._integrate(term, first, last)
        value, error = self._mp.sumem(term, [first, last], integral=integral, error=True)
        if not error <= self._mp.ldexp(1 + abs(value), -self._bits):
            raise self._failure()
        return value

    def _shows(self, x: Real) -> bool:
        return bool(self._height(x) - self._top > -self._working)

    def _integrate(self, term: Term, lower: Real, upper: Real) -> Real:
        mp, cuts = self._mp, {*self._kinks(), *self._peaks}
        for peak in self._peaks:
            rungs = self._ladder(peak, range(-339, 340, 3))
            for side in -1, 1:
                shown = [
                    x
                    for x in sorted(rungs, reverse=side < 0)
                    if side * (x - peak) > 0 and abs(self._height(peak) - self._height(x)) > 0.1
                ]
                last = next((i for i, x in enumerate(shown) if not self._shows(x)), len(shown))
                cuts.update(shown[: min(last + 1, _RUNGS)])
        inner = {x for x in cuts if lower < x < upper}
        edges = sorted(inner.union(end for end in (lower, upper) if self._whole and mp.isfinite(end)))
        pieces = [self._piece(term, a, b) for a, b in pairwise(edges)]
        for start, end in (edges[0], lower), (edges[-1], upper):
            if start != end:
                self._approach(term, start, end, pieces)
        size, error = (mp.fsum(column, absolute=True) for column in zip(*pieces, strict=True))
        if not error <= mp.ldexp(size, -self._bits):
            raise self._failure()
        return mp.fsum(value for value, _ in pieces)

    def _approach(self, term: Term, start: Real, end: Real, pieces: list[tuple[Real, Real]]) -> None:
        """Add the pieces up to an end of the range, in the log of the distance, where a power is harmless."""
        mp = self._mp
        span = start - end if mp.isfinite(end) else mp.sign(end) * (abs(start - self._peaks[0]) or 1)

        def stretched(s: Real) -> Real:
            offset = span * mp.exp(-s if mp.isfinite(end) else s)
            x = mp.fadd(end, offset, exact=True) if mp.isfinite(end) else start - span + offset
            return term(x) * abs(offset)

        reach = mp.zero
        # Beside any other end, x takes as many bits as the reach.
        while reach < (_FARTHEST if end == 0 or mp.isinf(end) else 10 * self._working):
            pieces.append(self._piece(stretched, reach, reach := 3 * reach + 1))
            size = mp.fsum((value for value, _ in pieces), absolute=True)
            if abs(stretched(reach)) * reach <= mp.ldexp(size, -self._bits - 10):
                return
        raise self._failure()

    def _piece(self, term: Term, a: Real, b: Real) -> tuple[Real, Real]:
        """Return an integral and its error. mpmath's tolerance is absolute, so both axes are scaled first."""
        mp, span = self._mp, b - a
        unit = max(abs(term(a + span * share / 8)) for share in (2**-20, 1, 3, 5, 8 - 2**-20)) or mp.one

        def scaled(t: Real) -> Real:
            with mp.workprec(self._working):
                return term(a + span * t) / unit

        with mp.workprec(self._bits + 30):
            value, error = mp.quad(scaled, [0, 1], error=True, maxdegree=7)
        error = abs(value) if error >= 1 else error  # mpmath's estimate stops at 1
        return value * unit * span, error * unit * span

    def _kinks(self) -> list[Real]:
        roots = [
            root
            for switch in switches(self._exponent, self._variable)
            if switch.is_polynomial(self._variable)
            for root in sp.Poly(switch, self._variable).nroots(self._mp.dps)
        ]
        return [self._mp.convert(root._to_mpmath(self._working)) for root in roots if root.is_real]


_own = _PerThread()


def switches(expr: Expr, variable: Symbol) -> list[Expr]:
    """Return the expressions in `variable` at whose zeros `expr` may have a kink or a jump."""
    found = [part.args[0] for part in expr.atoms(sp.Abs, sp.sign, sp.Heaviside)]
    found += [part.lhs - part.rhs for part in expr.atoms(sp.core.relational.Relational)]
    for part in expr.atoms(sp.Min, sp.Max):
        found += [a - b for i, a in enumerate(part.args) for b in part.args[:i]]
    return list(sp.ordered({switch for switch in found if variable in switch.free_symbols}))
