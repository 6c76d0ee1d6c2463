"""Exact proofs that a system of polynomial inequalities has no solution.

Each monomial is taken as an unknown of its own, which loses solutions never and proofs sometimes; products of
the inequalities win many of those proofs back.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from math import gcd, lcm
from typing import Any

import sympy as sp
from sympy import Expr

Monomial = frozenset[tuple[Expr, int]]
Polynomial = dict[Monomial, Fraction]

ONE: Monomial = frozenset()
MOST_PRODUCTS = 250
# Entries that one certificate may rewrite. Proofs need far fewer; a search that fails can need millions.
MOST_EFFORT = 40_000


@dataclass(frozen=True)
class Row:
    """Σ coefficient · monomial ≥ 0, or > 0 when strict."""

    terms: frozenset[tuple[Monomial, int]]
    strict: bool

    @cached_property
    def atoms(self) -> set[Expr]:
        return {atom for monomial, _ in self.terms for atom, _ in monomial}

    @cached_property
    def signs(self) -> frozenset[tuple[Monomial, bool]]:
        return frozenset((monomial, c > 0) for monomial, c in self.terms)

    @cached_property
    def opposites(self) -> frozenset[tuple[Monomial, bool]]:
        return frozenset((monomial, c < 0) for monomial, c in self.terms)

    @cached_property
    def order(self) -> list[tuple[list[tuple[Any, int]], int]]:
        """A key that is the same in every process, as hashes are not."""
        return sorted((sorted((atom.sort_key(), k) for atom, k in monomial), c) for monomial, c in self.terms)

    @cached_property
    def degree(self) -> int:
        return max((_degree(monomial) for monomial, _ in self.terms), default=0)


def _degree(monomial: Monomial) -> int:
    return sum(power for _, power in monomial)


def _times(left: Iterable[tuple[Monomial, Fraction | int]], right: Polynomial) -> Polynomial:
    product: Polynomial = {}
    for first, a in left:
        for second, b in right.items():
            powers = dict(first)
            for atom, power in second:
                powers[atom] = powers.get(atom, 0) + power
            monomial = frozenset(powers.items())
            product[monomial] = product.get(monomial, 0) + a * b
    return product


@lru_cache(maxsize=20_000)
def _polynomial(expr: Expr) -> Polynomial:
    if expr.is_Rational:
        return {ONE: Fraction(expr.p, expr.q)}
    if expr.is_Add:
        total: Polynomial = {}
        for term in expr.args:
            for monomial, coefficient in _polynomial(term).items():
                total[monomial] = total.get(monomial, 0) + coefficient
        return total
    if expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= 8):
        product = {ONE: Fraction(1)}
        for factor in expr.args if expr.is_Mul else [expr.base] * int(expr.exp):
            product = _times(product.items(), _polynomial(factor))
        return product
    return {frozenset({(expr, 1)}): Fraction(1)}


def _row(polynomial: Polynomial, strict: bool) -> Row:
    scale = lcm(*(coefficient.denominator for coefficient in polynomial.values()))
    whole = {monomial: int(c * scale) for monomial, c in polynomial.items() if c}
    common = gcd(*whole.values())
    return Row(frozenset((monomial, c // common) for monomial, c in whole.items()), strict)


@lru_cache(maxsize=20_000)
def row(slack: Expr, strict: bool) -> Row:
    """Return slack ≥ 0 (or > 0) with whatever is not a sum, a product or a power taken as an atom."""
    return _row(_polynomial(slack), strict)


@lru_cache(maxsize=50_000)
def _product(first: Row, second: Row) -> tuple[Row, frozenset[Monomial]]:
    """Return the product of two rows, and its monomials of highest degree."""
    factor = {monomial: Fraction(c) for monomial, c in second.terms}
    product = _row(_times(first.terms, factor), first.strict and second.strict)
    degree = product.degree
    return product, frozenset(monomial for monomial, _ in product.terms if _degree(monomial) == degree)


def products(rows: Collection[Row]) -> list[Row]:
    """Return the products of two rows that can cancel a nonlinear monomial, the most relevant first."""
    nonlinear = {monomial for each in rows for monomial, _ in each.terms if _degree(monomial) > 1}
    if not nonlinear:
        return []
    atoms = {atom for monomial in nonlinear for atom, _ in monomial}
    highest = max(map(_degree, nonlinear))
    factors = [(each, each.degree) for each in rows if each.degree < highest and each.atoms & atoms]
    ranked = []
    for (first, i), (second, j) in combinations_with_replacement(factors, 2):
        if i + j <= highest:
            product, leading = _product(first, second)
            if leading & nonlinear:
                ranked.append((len(leading - nonlinear), product))
    ranked.sort(key=lambda pair: pair[0])
    return [product for _, product in ranked[:MOST_PRODUCTS]]


def _without_pure(rows: list[Row]) -> list[Row]:
    """Drop the rows with a monomial that no other row can cancel."""
    while True:
        signs = frozenset().union(*(each.signs for each in rows))
        kept = [each for each in rows if each.opposites <= signs]
        if len(kept) == len(rows):
            return kept
        rows = kept


def _pivot(equations: list[dict[int, int]], chosen: int, column: int) -> int:
    """Clear a column, and return the number of entries rewritten."""
    source, effort = equations[chosen], 1
    if source[column] < 0:
        source = equations[chosen] = {j: -a for j, a in source.items()}
    for i, target in enumerate(equations):
        if i != chosen and column in target:
            weight = target[column]
            merged = {j: a * source[column] for j, a in target.items()}
            for j, a in source.items():
                merged[j] = merged.get(j, 0) - weight * a
            common = gcd(*merged.values())
            equations[i] = {j: a // common for j, a in merged.items() if a}
            effort += len(merged)
    return effort


def contradictory(rows: Iterable[Row]) -> bool:
    """Whether non-negative multiples of the rows, a strict one among them, add up to 0 (Motzkin).

    The multipliers form a cone; the simplex method, with Bland's rule, looks for a ray in it.
    """
    useful = _without_pure([row(sp.S.One, True), *dict.fromkeys(rows)])
    by_monomial: dict[Monomial, dict[int, int]] = {}
    for j, each in enumerate(useful):
        for monomial, coefficient in each.terms:
            by_monomial.setdefault(monomial, {})[j] = coefficient
    equations = sorted(by_monomial.values(), key=lambda equation: (len(equation), *equation.items()))
    equations.append({j: 1 for j, each in enumerate(useful) if each.strict})
    basis: dict[int, int] = {}
    effort = 0
    for i in range(len(equations) - 1):
        if equations[i] and effort < MOST_EFFORT:
            basis[i] = min(equations[i])
            effort += _pivot(equations, i, basis[i])
    while effort < MOST_EFFORT:
        entering = min((j for j, gain in equations[-1].items() if gain > 0), default=None)
        if entering is None:
            return False
        blocking = [i for i in basis if equations[i].get(entering, 0) > 0]
        if not blocking:
            return True
        leaving = min(blocking, key=basis.__getitem__)
        basis[leaving] = entering
        effort += _pivot(equations, leaving, entering)
    return False
