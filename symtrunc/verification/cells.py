"""A support cut into cells, one coordinate after another, with the density smooth inside each."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import sympy as sp

from symtrunc.model.conditions import branches
from symtrunc.verification.arithmetic import Arithmetic, Function, Number, Point, Unverifiable
from symtrunc.verification.relations import pieces


def cuts(support: Any, log_density: sp.Expr, coordinates: Sequence[sp.Symbol]) -> list[list[sp.Expr]]:
    """For each coordinate, the values at which a cell may end, given the coordinates before it.

    This is a cylindrical decomposition. Cuts that are not needed, or not real, do no harm.
    """
    edges = _edges(support) | _kink_edges(log_density)
    result: list[list[sp.Expr]] = []
    for index, x in reversed(list(enumerate(coordinates))):
        own = sorted((edge for edge in edges if edge.has(x)), key=sp.default_sort_key)
        roots = list(dict.fromkeys(root for edge in own for root in _zeros(edge, x)))
        result.insert(0, roots)
        if index:
            edges = edges - set(own) | _projection(own, roots, x)
    return result


def _edges(condition: Any) -> set[sp.Expr]:
    return {relation.slack for piece in pieces(condition) for relation in piece}


def _kink_edges(expression: sp.Expr) -> set[sp.Expr]:
    edges: set[sp.Expr] = set()
    for term in sp.Add.make_args(expression):
        kinks = term.atoms(sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign)
        for kink in sorted(kinks, key=sp.default_sort_key)[:1]:
            for arm, when in branches(kink):
                edges |= _edges(when) | _kink_edges(term.xreplace({kink: arm}))
    return edges


def _zeros(edge: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """Where the edge may change sign: its zeros and poles, and the ends of its logs and roots."""
    inner = [node.args[0] for node in edge.atoms(sp.log)]
    inner += [node.base for node in edge.atoms(sp.Pow) if not node.exp.is_Integer]
    zeros = [zero for part in inner if part.has(x) for zero in _zeros(part, x)]
    for part in edge.as_numer_denom():
        polynomial = part.as_poly(x)
        if polynomial is not None and polynomial.degree() <= 2:
            zeros += _low_degree_roots(polynomial.all_coeffs())
            continue
        unknown = sp.Dummy()
        try:
            zeros += sp.solve(part.xreplace({x: unknown}), unknown, check=False, simplify=False)
        except NotImplementedError:
            raise Unverifiable(f"the edge {edge} = 0 of the support cannot be solved for {x}") from None
    return [zero for zero in zeros if not zero.has(sp.I)]


def _low_degree_roots(coefficients: list[sp.Expr]) -> list[sp.Expr]:
    if len(coefficients) < 3:
        return [-constant / coefficients[0] for constant in coefficients[1:]]
    a, b, c = coefficients
    return [(-b + sign * sp.sqrt(b**2 - 4 * a * c)) / (2 * a) for sign in (-1, 1)]


def _projection(edges: list[sp.Expr], roots: list[sp.Expr], x: sp.Symbol) -> set[sp.Expr]:
    """Expressions free of x that vanish where roots in x meet, appear or escape."""
    polynomials = [edge.as_poly(x) for edge in edges]
    if any(polynomial is None for polynomial in polynomials):
        return {*(a - b for a, b in combinations(roots, 2)), *roots}
    found = [p.LC() for p in polynomials] + [p.discriminant() for p in polynomials if p.degree() > 1]
    found += [p.resultant(q) for p, q in combinations(polynomials, 2)]
    factors = (factor for edge in found for factor in sp.Mul.make_args(sp.factor(edge.as_expr())))
    return {factor.base if factor.is_Pow and factor.exp.is_Integer else factor for factor in factors}


class Cells:
    """The cells of a support, for many values of the earlier coordinates at once.

    `at` holds one array for each parameter and each earlier coordinate, all of one length.
    """

    def __init__(
        self,
        arithmetic: Arithmetic,
        support: Function,
        ends: Sequence[Sequence[Function]],
        whole: Sequence[bool],
    ) -> None:
        self._arithmetic, self._support, self._ends, self._whole = arithmetic, support, ends, whole

    def along(self, level: int, at: Point) -> Iterator[tuple[Number, Number, Number]]:
        """Yield (rows, lower, upper) for each cell. The ends of a cell of whole numbers belong to it."""
        lower, upper = self._candidates(level, at)
        if self._whole[level]:
            first, last = (self._arithmetic.apply(*call) for call in (("ceiling", lower), ("floor", upper)))
            is_open = lower < upper
            first = np.where(is_open & (first == lower), first + 1, first)
            last = np.where(is_open & (last == upper), last - 1, last)
            lower, upper = (
                np.where(abs(end) < math.inf, to, end) for end, to in ((lower, first), (upper, last))
            )
        kept = self._inhabited(level, at, lower, upper)
        for column in np.flatnonzero(kept.any(axis=0)):
            rows = np.flatnonzero(kept[:, column])
            yield rows, lower[rows, column], upper[rows, column]

    def _candidates(self, level: int, at: Point) -> tuple[Number, Number]:
        """The intervals between cuts, and for whole numbers the cuts themselves, one row each."""
        arithmetic = self._arithmetic
        edge = arithmetic.array(np.full(len(at[0]), math.inf))
        found = [evaluate(arithmetic, end, at) for end in self._ends[level]]
        ends = np.stack([-edge, *(np.where(abs(end) < math.inf, end, edge) for end in found), edge], axis=1)
        ends = np.sort(ends, axis=1)
        lower, upper = ends[:, :-1], ends[:, 1:]
        is_new = lower < upper
        lower = np.where(is_new, lower, edge[:, None])
        if not self._whole[level]:
            return lower, upper
        cut = np.where(is_new, upper, edge[:, None])[:, :-1]
        return np.hstack([lower, cut]), np.hstack([upper, cut])

    def _inhabited(self, level: int, at: Point, lower: Number, upper: Number) -> Number:
        """Which cells hold a point of the support, with the later coordinates taken as real."""
        kept = (lower <= upper) & (lower < math.inf)
        rows = np.nonzero(kept)[0]
        if len(rows):
            low, high = lower[kept], upper[kept]
            has_low, has_high = low > -math.inf, high < math.inf
            low, high = np.where(has_low, low, 0), np.where(has_high, high, 0)
            beyond = np.where(has_low, low + abs(low) + 1, high - abs(high) - 1)
            middle = (low + high) / 2
            if self._whole[level]:
                middle = np.where(high - low >= 1, self._arithmetic.apply("floor", middle + 0.5), middle)
                middle = np.where((low < middle) & (middle < high), middle, (low + high) / 2)
            inside = self._arithmetic.array(np.where(has_low & has_high, middle, beyond))
            at = [*(values[rows] for values in at), inside]
            if level + 1 == len(self._ends):
                kept[kept] = evaluate(self._arithmetic, self._support, at).astype(bool)
            else:
                kept[kept] = self._inhabited(level + 1, at, *self._candidates(level + 1, at)).any(axis=1)
        return kept


def evaluate(arithmetic: Arithmetic, function: Function, arrays: Point) -> Number:
    return arithmetic.elementwise(lambda *at: function(at), *arrays)
