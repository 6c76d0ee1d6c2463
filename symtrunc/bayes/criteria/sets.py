"""Sets of parameters as closed-form pieces, and the bounds that a piece puts on one parameter."""

from collections.abc import Iterable, Iterator, Set
from itertools import product

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.setting import Setting
from symtrunc.derivation.normaliser.region import is_solvable, is_whole, ranges
from symtrunc.model.conditions import excess, pieces
from symtrunc.symbolic.factoring import factorise
from symtrunc.symbolic.facts import Facts, at_least_zero, is_strict

type Piece = tuple[Relational, ...]
"""An intersection of equalities and inequalities."""

type Pair = tuple[Piece, Piece]
"""A piece of H0 and a piece of H1."""


def hypothesis_pieces(setting: Setting) -> list[list[Piece]]:
    """The pieces of each hypothesis within the prior's support, less those that are plainly empty."""
    sign, integers = Facts(setting.support).sign, setting.family.integers
    return [
        [
            tuple(sp.ordered(_tightened(relation, integers) for relation in piece))
            for piece in pieces(_solved_quadratics(hypothesis) & setting.support, sign)
            if not Facts(*piece).refutes()
        ]
        for hypothesis in setting.hypotheses
    ]


def _solved_quadratics(condition: Boolean) -> Boolean:
    """Write μ² ≥ 4 as μ ≤ −2 or μ ≥ 2, so that each half is a piece."""
    solved = {}
    for relation in condition.atoms(Relational):
        polynomial = (relation.lhs - relation.rhs).as_poly(*relation.free_symbols)
        if (
            polynomial is not None
            and polynomial.degree_list() == (2,)
            and polynomial.domain in (sp.ZZ, sp.QQ)
        ):
            spans = sp.solve_poly_inequality(polynomial, relation.rel_op)
            solved[relation] = sp.Or(*(span.as_relational(polynomial.gen) for span in spans))
    return condition.xreplace(solved)


def _tightened(relation: Relational, integers: Set[Symbol]) -> Relational:
    """For a whole N, N < 4 is N ≤ 3."""
    offset, varying = excess(relation).as_independent(*relation.free_symbols, as_Add=True)
    if isinstance(relation, sp.Eq) or not is_whole(varying, integers, Facts()):
        return relation
    return varying <= (sp.ceiling(-offset) - 1 if is_strict(relation) else sp.floor(-offset))


def bounds(relation: Relational, symbol: Symbol, facts: Facts, local: bool = False) -> list[list[Expr]]:
    """Lower and upper bounds on the symbol that follow from the relation: none where it cannot be solved.

    `local` adds those that hold only on one of several stretches.
    """
    sides = [excess(relation), *[-excess(relation)] * isinstance(relation, sp.Eq)]
    lowers: list[Expr] = []
    uppers: list[Expr] = []
    for half in (at_least_zero(-side) for side in sides):
        if (slope := excess(half).diff(symbol)).is_number and slope != 0:
            (uppers if slope > 0 else lowers).append(sp.expand_mul(symbol - excess(half) / slope))
            continue
        # `ranges` drops isolated points, as at the root of a square.
        repeated = [f for f, power in factorise(excess(half))[1] if power > 1 and f.has(symbol)]
        if not all(map(facts.sign, repeated)) or not is_solvable(half, symbol, facts):
            continue
        spans = ranges(half, symbol, set(), facts)
        if len(spans) > 1:  # such as the two halves of σ² ≥ 4, of which the facts allow one
            spans = [s for s in spans if not facts.refutes(*_between(s.lowers, symbol, s.uppers))]
        if local or (len(spans) == 1 and spans[0].condition == sp.true):
            lowers += [*span.lowers for span in spans]
            uppers += [*span.uppers for span in spans]
    return [lowers, uppers]


def _between(lowers: Iterable[Expr], value: Expr, uppers: Iterable[Expr]) -> list[Relational]:
    return [*(at_least_zero(value - low) for low in lowers), *(at_least_zero(up - value) for up in uppers)]


def all_bounds(relations: Iterable[Relational], symbol: Symbol, facts: Facts) -> list[list[Expr]]:
    """The lower and the upper bounds from all of the relations, less those that others are proved to beat."""
    found = [bounds(relation, symbol, facts) for relation in relations if relation.has(symbol)]
    both = [list(dict.fromkeys(value for each in found for value in each[index])) for index in (0, 1)]
    if fixed := [value for value in both[0] if value in both[1]]:
        return [fixed[:1], fixed[:1]]
    for values, side in zip(both, (-1, 1), strict=True):
        for value in list(values):
            if any(other != value and facts.nonnegative(side * (value - other)) for other in values):
                values.remove(value)
    return both


def facing_edges(pair: Pair, symbol: Symbol) -> Iterator[tuple[Expr, Expr]]:
    """Values of the symbol on an edge of each piece, one piece lying below its edge and the other above."""
    first, second = (all_bounds(piece, symbol, Facts(*piece)) for piece in pair)
    for side in (1, 0):
        for one, other in product(first[side], second[1 - side]):
            gap = other - one if side else one - other
            if one not in second[side] and other not in first[1 - side] and not gap.is_negative:
                yield one, other


def closure(piece: Piece) -> Piece:
    """A closed set that holds the piece."""
    return tuple(part if isinstance(part, sp.Eq) else at_least_zero(-excess(part)) for part in piece)
