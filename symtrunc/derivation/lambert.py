"""Expressions that mix u with exp(k·u), or w with log(w): their zeros by Lambert's W, and their far signs."""

from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.solving import Zero, is_affine, preimage, zero_of
from symtrunc.symbolic.factoring import coefficients, generators
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Mixed:
    """Σ table[j][i] · uⁱ · exp(j·rate·u), where u is a monotone function of the unknown."""

    unknown: Symbol
    u: Expr
    rate: Expr
    table: list[list[Expr]]

    def limit(self, end: Expr, inward: int, facts: Facts) -> Expr | None:
        """Return something with the sign of the expression at an end where u is infinite."""
        if isinstance(self.u, sp.log) and not end.is_infinite:
            side = -1 if tidy(self.u.args[0].subs(self.unknown, end), facts) == 0 else None
        else:
            side = facts.sign(-inward * self.u.diff(self.unknown)) if end.is_infinite else None
        growth = facts.sign(side * self.rate) if side else None
        if side is None or not growth:
            return None
        parts = next(row for row in self.table[::-growth] if any(part != 0 for part in row))
        return parts[-1] * side ** (len(parts) - 1)

    def zeros(self, edges: list[Expr], facts: Facts) -> list[Zero] | None:
        """Return every zero but those on the edges, or None where Lambert's W does not give them."""
        if sorted(map(len, self.table)) != [1, 2]:
            return None
        rate = self.rate if len(self.table[1]) == 2 else -self.rate
        (level,), (offset, slope) = sorted(self.table, key=len)
        shift = offset / slope
        argument = tidy(-level * rate / slope * sp.exp(rate * shift), facts)
        sign = facts.sign(argument)
        if not (facts.sign(slope) and sign):
            return None
        branches, needs = ([0], []) if sign > 0 else ([0, -1], [argument + sp.exp(-1)])
        for edge in edges if sign < 0 else []:
            w = tidy(rate * (self.u.subs(self.unknown, edge) + shift), facts)
            if not is_undefined(w) and tidy(w * sp.exp(w) - argument, facts) == 0 and facts.sign(w + 1):
                branches, needs = [-1 if facts.sign(w + 1) == 1 else 0], []
        roots = (sp.LambertW(argument, k, evaluate=False) if k else sp.LambertW(argument) for k in branches)
        found = [preimage(self.u, root / rate - shift, self.unknown, facts) for root in roots]
        return None if None in found else [Zero(z.value, (*needs, *z.needs)) for z in filter(None, found)]


def as_mixed(expr: Expr, unknown: Symbol, facts: Facts) -> Mixed | None:
    expr = sp.expand_mul(expr)
    functions = [each for each in generators(expr) if each.has(unknown) and each != unknown]
    if len(functions) != 1 or not isinstance(functions[0], sp.exp | sp.log):
        return None
    (function,), power, plain = functions, sp.Dummy(), sp.Dummy()
    inner = function.args[0]
    if not is_affine(inner, (unknown,)):
        return None
    if isinstance(function, sp.exp):
        rows = [coefficients(part, unknown) for part in coefficients(expr, function)]
        return Mixed(unknown, unknown, inner.diff(unknown), rows)
    zero = zero_of(inner - power, unknown, facts)
    if zero is None:
        return None
    flat = sp.expand(expr.xreplace({function: plain}).xreplace({unknown: zero.value}))
    return Mixed(
        unknown, function, sp.S.One, [coefficients(part, plain) for part in coefficients(flat, power)]
    )
