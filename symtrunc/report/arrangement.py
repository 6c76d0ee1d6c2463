"""The order in which a person writes the terms of a sum, the factors of a product and a chain of bounds."""

from collections.abc import Mapping, Sequence
from enum import IntEnum

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean


class Role(IntEnum):
    """What a symbol stands for. Sums begin with the earliest role, and products end with it."""

    DATA = 0
    PARAMETER = 1
    CONSTANT = 2
    SIZE = 3  # n and c
    NUMBER = 4


type Roles = Mapping[Symbol, Role]
type Chain = tuple[list[Expr], list[str]]


def role_of(expr: Basic, roles: Roles) -> Role:
    return min((roles.get(symbol, Role.PARAMETER) for symbol in expr.free_symbols), default=Role.NUMBER)


def has_size(expr: Basic, roles: Roles) -> bool:
    return any(roles.get(symbol) == Role.SIZE for symbol in expr.free_symbols)


def is_subtracted(term: Expr) -> bool:
    return bool(term.as_coeff_Mul()[0].is_extended_negative)


def ordered_terms(expr: Expr, roles: Roles, one_first: bool = False) -> list[Expr]:
    """Return the terms with the data first and a margin in n last, but never with a needless leading minus.

    Symbols over one denominator, as in a/2 + b/2, come as one term.
    """

    def place(term: Expr) -> tuple[object, ...]:
        rest = term.as_coeff_Mul()[1]
        shape = rest.has(sp.log, sp.loggamma), sp.count_ops(rest), str(rest).lower()
        rank = has_size(term, roles), role_of(term, roles)
        return not (one_first and term == 1), *rank, is_subtracted(term), *shape

    def share(term: Expr) -> Expr:
        number, rest = term.as_coeff_Mul()
        return number if rest.is_Symbol and not number.is_Integer else sp.S.Zero

    groups = sp.sift(sp.Add.make_args(expr), share)
    terms = groups.pop(0, [])
    terms += [sp.Add(*group) for group in groups.values()] if terms else sp.Add.make_args(expr)
    terms.sort(key=place)
    return sorted(terms, key=is_subtracted) if is_subtracted(terms[0]) else terms


def leads_with_minus(expr: Expr, roles: Roles) -> bool:
    """Whether a sum reads better negated: μ − x̄ does, but 1 − p does not."""
    terms = [term for term in sp.Add.make_args(expr) if not term.is_number]
    if len(terms) < len(expr.args) and expr.as_coeff_Add()[0] == 1:
        return False
    role = role_of(expr, roles)
    return all(is_subtracted(term) for term in terms if role_of(term, roles) == role) and bool(terms)


def common_number(expr: Expr) -> tuple[Expr, Expr]:
    """Split a sum into the number that a person would take out of it, and the rest."""
    numbers = [term.as_coeff_Mul()[0] for term in expr.args]
    if not all(number.is_Rational for number in numbers):
        return sp.S.One, expr
    below = {number.q for number in numbers}
    common = (
        sp.Rational(sp.igcd(*(number.p for number in numbers)), min(below)) if len(below) == 1 else sp.S.One
    )
    if common != 1 and all(number < 0 for number in numbers):
        common = -common
    return common, sp.Add(*(term / common for term in expr.args))


def fraction(factors: Sequence[Expr], roles: Roles) -> tuple[bool, list[Expr], list[Expr]]:
    """Return whether a product is negative, and the factors above and below the line."""
    number, powers = sp.S.One, []
    for factor in factors:
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        if factor.is_Rational:
            number *= factor
            continue
        if factor == sp.exp(-1):
            base, power = sp.E, sp.S.NegativeOne
        if base.is_Add and power.is_Integer:
            common, base = common_number(base)
            number *= common**power
            if all(map(is_subtracted, base.args)) or (power.is_even and leads_with_minus(base, roles)):
                number, base = number * (-1) ** power, -base
        powers.append((base, power))
    roots = {sp.S.Half: sp.S.One, -sp.S.Half: sp.S.One}
    above, below = [], []
    for base, power in powers:
        if power == sp.S.Half and base.is_Integer and number.q % base == 0:
            number, power = number * base, -power
        if power in roots and base.is_number and base.is_positive:
            roots[power] *= base
        elif power.is_Rational and power < 0:
            below.append(base if power == -1 else sp.Pow(base, -power, evaluate=False))
        else:
            above.append(base if power == 1 else sp.Pow(base, power, evaluate=False))

    if any(map(_is_root, above)) and not any(map(_is_root, below)):
        roots = {sp.S.Half: roots[sp.S.Half] / roots[-sp.S.Half], -sp.S.Half: sp.S.One}

    def line(whole: int, root: Expr, others: list[Expr]) -> list[Expr]:
        under, others = sp.sift(others, _is_root, binary=True)
        if (inside := sp.Mul(root, *(each.base for each in under))) != 1:
            others.append(sp.sqrt(inside, evaluate=False))
        return [sp.Integer(whole)] * (whole != 1) + sorted(others, key=lambda each: _place(each, roles))

    return (
        bool(number < 0),
        line(abs(number.p), roots[sp.S.Half], above),
        line(number.q, roots[-sp.S.Half], below),
    )


def _is_root(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.exp == sp.S.Half)


def _place(factor: Expr, roles: Roles) -> tuple[object, ...]:
    base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
    kind = 0 if base.is_Atom else 1 if base.is_Add else 3 if isinstance(base, sp.exp) else 2
    last = isinstance(factor, sp.Integral | sp.Sum), factor.has(sp.log, sp.loggamma)
    return *last, kind, not power.is_number, power == sp.S.Half, -role_of(factor, roles), str(factor)


def facing(relation: Boolean, roles: Roles) -> Chain:
    """Return a relation with its subject on the left."""
    if role_of(relation.rhs, roles) < role_of(relation.lhs, roles):
        relation = relation.reversed
    return [relation.lhs, relation.rhs], [relation.rel_op]


def chained(parts: Sequence[Boolean], roles: Roles) -> list[Chain | Boolean]:
    """Return the parts of a conjunction, with a < x and x < b joined as a < x < b, and so on for more."""
    bounds = [part for part in sp.ordered(parts) if isinstance(part, sp.Lt | sp.Le | sp.Gt | sp.Ge)]

    def longest(run: list[Boolean]) -> list[Boolean]:
        low = run[-1]
        onward = (
            longest([*run, high])
            for high in bounds
            if high not in run
            and low.gts == high.lts
            and role_of(low.gts, roles) == role_of(sp.Tuple(*run, high), roles)
        )
        return max(onward, key=len, default=run)

    left, chains = list(parts), list[Chain]()
    while len(run := max((longest([first]) for first in bounds), key=len, default=[])) > 1:
        bounds, left = ([part for part in each if part not in run] for each in (bounds, left))
        signs = [each.rel_op.replace(">", "<") for each in run]
        chains.append(([run[0].lts, *(each.gts for each in run)], signs))
    return [
        *chains,
        *sorted(left, key=lambda part: (len(part.free_symbols), sorted(map(str, part.free_symbols)))),
    ]
