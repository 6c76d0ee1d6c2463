"""Factors of an expression, with logs, roots and other functions taken as unknowns."""

from functools import lru_cache
from typing import Any

import sympy as sp
from sympy import Expr
from sympy.polys.rings import PolyElement, ring

# Past this many terms, factoring costs more than it shows.
MOST_TERMS = 60
MOST_GATHERED = 16
_LARGEST_COEFFICIENT = 10**100  # to factor, SymPy searches for a prime of several times as many digits

Factors = tuple[tuple[Expr, int], ...]


def is_square_root(expr: Expr) -> bool:
    return bool(expr.is_Pow and expr.exp == sp.S.Half)


def is_opaque(expr: Expr) -> bool:
    """Whether expr is defined by something other than a formula, as a root or an integral is."""
    plain = expr.is_Atom or expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function
    return isinstance(expr, Expr) and not plain and not isinstance(expr, sp.Max | sp.Min)


def _as_power(expr: Expr) -> list[tuple[Expr, int]]:
    """Write what is not a sum or a product as whole powers of simpler things."""
    if not (expr.is_Pow or isinstance(expr, sp.exp)):
        return [(expr, 1)]
    base, exponent = expr.as_base_exp()
    powers = []
    for term in sp.Add.make_args(sp.expand_mul(exponent) if exponent.is_Add else exponent):
        number, rest = term.as_coeff_Mul(rational=True)
        if abs(number.p) > 12:
            powers.append((base ** abs(number * rest) if rest == 1 else base**term, 1))
            if rest == 1 and number < 0:
                powers[-1] = (powers[-1][0], -1)
        else:
            powers.append((base ** (rest / number.q), number.p))
    return powers


def generators(expr: Expr) -> set[Expr]:
    """Return the things of which expr is a rational function."""
    if expr.is_Rational:
        return set()
    if expr.is_Add or expr.is_Mul:
        return set().union(*map(generators, expr.args))
    found: set[Expr] = set()
    for base, _ in _as_power(expr):
        found |= generators(base) if base.is_Add or base.is_Mul or base.is_Rational else {base}
        if is_square_root(base):
            found |= generators(base.base)
    return found


class _Field:
    """Fractions of polynomials, whose denominators are kept in factors to spare gcds."""

    def __init__(self, expr: Expr) -> None:
        self.generators = sorted(generators(expr), key=sp.default_sort_key)
        self.ring, *unknowns = ring([sp.Symbol(f"g{i}") for i in range(len(self.generators) + 1)], sp.QQ)
        self.unknown = dict(zip(self.generators, unknowns, strict=False))

    def fraction(self, expr: Expr) -> tuple[PolyElement, dict[PolyElement, int]]:
        """Return (p, {factor: power}), for p times those powers, which may be negative."""
        if expr.is_Rational:
            return self.ring(sp.QQ(expr.p, expr.q)), {}
        if expr.is_Add:
            return self._sum([self.fraction(term) for term in expr.args])
        powers = [(factor, 1) for factor in expr.args] if expr.is_Mul else _as_power(expr)
        total: dict[PolyElement, int] = {}
        number = self.ring.one
        for base, power in powers:
            if base in self.unknown:
                content, factors = self.ring.one, {self.unknown[base]: 1}
            else:
                content, factors = self.factored(*self.fraction(base))
            if not content and power < 0:
                raise ZeroDivisionError(expr)
            number *= content**power if power > 0 else self.ring(content.LC**power)
            for factor, count in factors.items():
                total[factor] = total.get(factor, 0) + count * power
        return number, total

    def factored(
        self, polynomial: PolyElement, powers: dict[PolyElement, int]
    ) -> tuple[PolyElement, dict[PolyElement, int]]:
        if polynomial.is_ground:
            return polynomial, powers
        content, factors = _irreducible(polynomial)
        merged = dict(powers)
        for factor, count in factors:
            merged[factor] = merged.get(factor, 0) + count
        return self.ring(content), merged

    def _sum(
        self, terms: list[tuple[PolyElement, dict[PolyElement, int]]]
    ) -> tuple[PolyElement, dict[PolyElement, int]]:
        factors = {factor: 0 for _, powers in terms for factor in powers}
        common = {factor: min(powers.get(factor, 0) for _, powers in terms) for factor in factors}
        total = self.ring.zero
        for polynomial, powers in terms:
            for factor, least in common.items():
                polynomial = polynomial * factor ** (powers.get(factor, 0) - least)
            total += polynomial
        return self._without_shared_roots(*self._without_squared_roots(total, common))

    def _without_shared_roots(
        self, polynomial: PolyElement, powers: dict[PolyElement, int]
    ) -> tuple[PolyElement, dict[PolyElement, int]]:
        """Take √x out of a·√x + b·x, where x is one generator."""
        for generator, root in self.unknown.items():
            if is_square_root(generator) and (square := self.unknown.get(generator.base)):
                plain, weight = (polynomial.coeff_wrt(root, k) for k in (0, 1))
                if plain and weight.coeff_wrt(square, 0) and not plain.coeff_wrt(square, 0):
                    polynomial = weight + root * plain.exquo(square)
                    powers = {**powers, root: powers.get(root, 0) + 1}
        return polynomial, powers

    def _without_squared_roots(
        self, polynomial: PolyElement, powers: dict[PolyElement, int]
    ) -> tuple[PolyElement, dict[PolyElement, int]]:
        for generator, unknown in self.unknown.items():
            if is_square_root(generator) and polynomial.degree(unknown) > 1:
                number, inside = self.fraction(generator.base)
                terms = []
                for k in range(polynomial.degree(unknown) + 1):
                    part = polynomial.coeff_wrt(unknown, k) * unknown ** (k % 2) * number ** (k // 2)
                    terms.append((part, {factor: count * (k // 2) for factor, count in inside.items()}))
                polynomial, more = self._sum(terms)
                powers = {factor: powers.get(factor, 0) + more.get(factor, 0) for factor in powers | more}
        return polynomial, powers


@lru_cache(maxsize=5_000)
def _irreducible(polynomial: PolyElement) -> tuple[Any, list[tuple[PolyElement, int]]]:
    unknowns = polynomial.ring.gens
    shared = [min(powers) for powers in zip(*polynomial.monoms(), strict=True)]
    factors = [(unknown, power) for unknown, power in zip(unknowns, shared, strict=True) if power]
    content, rest = polynomial.quo_term((tuple(shared), sp.QQ.one)).primitive()
    if rest.LC < 0:
        content, rest = -content, -rest
    if rest.is_ground:
        return content, factors
    linear = [(rest.coeff_wrt(z, 1), rest.coeff_wrt(z, 0)) for z in unknowns if rest.degree(z) == 1]
    if len(rest) > MOST_TERMS or any(len(slope) == 1 for slope, _ in linear):
        return content, [*factors, (rest, 1)]
    if linear:
        # Linear in one unknown, it is irreducible but for what its two coefficients share.
        common = linear[0][0].gcd(linear[0][1])
        if common.is_ground:
            return content, [*factors, (rest, 1)]
        (first, left), (second, right) = _irreducible(common), _irreducible(rest.exquo(common))
        return content * first * second, [*factors, *left, *right]
    if rest.max_norm() > _LARGEST_COEFFICIENT:
        return content, [*factors, (rest, 1)]
    number, found = rest.factor_list()
    for factor, power in found:
        scale, primitive = factor.primitive()
        number *= scale**power
        factors.append((primitive, power))
    return content * number, factors


@lru_cache(maxsize=20_000)
def factorise(expr: Expr) -> tuple[sp.Rational, Factors]:
    """Return a number and (factor, power) pairs whose product is expr; sums come out expanded."""
    if expr.is_Rational:
        return expr, ()
    field = _Field(expr)
    number, powers = field.factored(*field.fraction(expr))
    if not number:
        return sp.S.Zero, ()
    factors = [(factor.as_expr(*field.generators, 1), power) for factor, power in powers.items() if power]
    return sp.QQ.to_sympy(number.LC), tuple(sorted(factors, key=sp.default_sort_key))


def is_zero(expr: Expr) -> bool:
    return bool(factorise(expr)[0] == 0)


def coefficients(expr: Expr, generator: Expr) -> list[Expr]:
    """Return those of generator**0, **1, ... in an expanded sum; they may hold it inside functions."""
    found: dict[int, list[Expr]] = {}
    for term in sp.Add.make_args(expr):
        powers = [pair for factor in sp.Mul.make_args(term) for pair in _as_power(factor)]
        degree = sum(power for base, power in powers if base == generator and power > 0)
        rest = [base**power for base, power in powers if base != generator or power < 0]
        found.setdefault(degree, []).append(sp.Mul(*rest))
    return [sp.Add(*found.get(degree, [])) for degree in range(max(found) + 1)]


@lru_cache(maxsize=5_000)
def gathered(polynomial: Expr) -> Expr:
    """Return the shortest way found to write an expanded sum, by completing squares or collecting."""
    if not polynomial.is_Add or not 2 < len(polynomial.args) <= MOST_GATHERED:
        return polynomial
    forms = [polynomial]
    symbols = sorted(generators(polynomial), key=sp.default_sort_key)
    expansions = [(symbol, coefficients(polynomial, symbol)) for symbol in symbols]
    for symbol, parts in expansions:
        if len(parts) == 3 and parts[2].is_Rational and parts[1] != 0 and not is_square_root(symbol):
            shift = sp.expand_mul(parts[1] / (2 * parts[2]))
            added = sp.expand(shift**2).as_coefficients_dict().keys()
            simple = all(term.as_coeff_Mul()[0].q <= 4 for term in sp.Add.make_args(shift))
            if simple and added <= parts[0].as_coefficients_dict().keys():
                square = factored(parts[2] * (symbol + shift) ** 2)
                forms.append(square + factored(parts[0] - parts[2] * shift**2))
                break
    collectable = [pair for pair in expansions if len(pair[1]) > 1 and not pair[1][-1].is_Rational]
    loners = [pair for pair in expansions if len(pair[1]) == 2 and pair[1][1].is_Rational]
    if collectable:
        loners = loners[:3]
    for symbol, parts in (collectable[:3] if len(polynomial.args) <= 10 else collectable[:1]) + loners[:1]:
        split = [(k, *factorise(part)) for k, part in enumerate(parts)]
        forms.append(sp.Add(*(product(number, (*factors, (symbol, k))) for k, number, factors in split)))
    return min(forms, key=size)


@lru_cache(maxsize=20_000)
def size(expr: Expr) -> int:
    """Count the symbols and functions that a reader meets."""
    if expr.is_Atom:
        return 0 if expr.is_Rational else 1
    if is_opaque(expr):
        return 1
    own = 0 if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer) else 1
    return own + sum(map(size, expr.args))


def product(number: Expr, factors: Factors) -> Expr:
    """Multiply factors out no further than SymPy must."""
    rest = sp.Mul(*(gathered(factor) ** power for factor, power in factors))
    return number * rest


@lru_cache(maxsize=20_000)
def factored(expr: Expr) -> Expr:
    return product(*factorise(expr))


def log_of_product(expr: Expr) -> Expr:
    """Return the log of a product of positive things as a sum, with a number split into its primes."""
    number, rest = expr.as_coeff_Mul(rational=True)
    powers = {**sp.factorrat(number, limit=1000), **rest.as_powers_dict()}
    return sp.Add(*(power * sp.log(base) for base, power in powers.items()))
