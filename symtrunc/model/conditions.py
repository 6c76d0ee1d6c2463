"""Conditions in disjunctive form."""

from collections.abc import Callable, Iterable

import sympy as sp
from sympy import Expr
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom

from symtrunc.model.limits import MAX_PIECES, MAX_SIZE, require_at_most

type Pieces = list[list[Relational]]
type Sign = Callable[[Expr], int | None]

KINKS = (sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign)


def evident_sign(expression: Expr) -> int | None:
    return 1 if expression.is_positive else -1 if expression.is_negative else None


def pieces(condition: Boolean, sign: Sign = evident_sign) -> Pieces:
    """Return `condition` as a union of intersections of <, <=, >, >= and ==, free of Abs, Min and Max.

    True is [[]] and false is []. Pieces may overlap or be empty. `sign` gives the strict sign of an
    expression where it is known: with sigma > 0, abs(mu)/sigma <= d is one piece instead of two.
    """
    budget = iter(range(MAX_SIZE))

    def expand(part: Boolean) -> Pieces:
        require_at_most(next(budget, MAX_SIZE + 1), MAX_SIZE, "A condition has too many and/or steps")
        if isinstance(part, BooleanAtom):
            return [[]] if part else []
        if isinstance(part, sp.Or):
            return _union(piece for option in part.args for piece in expand(option))
        if isinstance(part, sp.And):
            found: Pieces = [[]]
            for options in map(expand, part.args):
                found = _union(left + right for left in found for right in options)
            return found
        if isinstance(part, sp.Ne):
            return expand(sp.Or(part.lhs < part.rhs, part.lhs > part.rhs))
        if not isinstance(part, Relational):
            return expand(part.to_nnf(simplify=False))
        kink = next((node for node in sp.preorder_traversal(part) if isinstance(node, KINKS)), None)
        return [[part]] if kink is None else expand(_without(kink, part, sign))

    return expand(condition)


def conjuncts(condition: Boolean) -> list[Boolean]:
    """Return the conditions that `condition` joins by "and", with negations moved onto relations."""
    return [part for part in sp.And.make_args(sp.to_nnf(condition, simplify=False)) if part is not sp.true]


def excess(relation: Relational) -> Expr:
    """Return the expression that `relation` says is below, at most, or equal to 0."""
    return (
        relation.lhs - relation.rhs if isinstance(relation, (sp.Eq, sp.Ne)) else relation.lts - relation.gts
    )


def branches(kink: Expr) -> list[tuple[Expr, Boolean]]:
    """Return the smooth expressions that an Abs, Min, Max, sign or Piecewise equals, each with where."""
    if isinstance(kink, sp.Piecewise):
        tests = [test for _, test in kink.args]
        return [(value, sp.And(test, *map(sp.Not, tests[:i]))) for i, (value, test) in enumerate(kink.args)]
    first = kink.args[0]
    if isinstance(kink, sp.sign):
        return [(sp.S.One, first > 0), (sp.S.NegativeOne, first < 0), (sp.S.Zero, sp.Eq(first, 0))]
    if isinstance(kink, sp.Abs):
        return [(first, first >= 0), (-first, first <= 0)]
    beats = sp.Ge if isinstance(kink, sp.Max) else sp.Le
    return [(one, sp.And(*(beats(one, other) for other in kink.args if other != one))) for one in kink.args]


def _without(kink: Expr, relation: Relational, sign: Sign) -> Boolean:
    cases = [(_replaced(relation, kink, value), where) for value, where in branches(kink)]
    if isinstance(kink, (sp.Abs, sp.Max, sp.Min)) and not isinstance(relation, sp.Eq):
        marker = sp.Dummy(real=True)
        slope = excess(relation).xreplace({kink: marker}).diff(marker)
        if not slope.has(marker) and (direction := sign(slope)):
            # A maximum is below a bound when all of its arguments are, and above it when one is.
            every = (direction > 0) != isinstance(kink, sp.Min)
            return (sp.And if every else sp.Or)(*(case for case, _ in cases))
    return sp.Or(*(sp.And(case, where) for case, where in cases))


def _replaced(relation: Relational, kink: Expr, value: Expr) -> Boolean:
    try:
        return relation.xreplace({kink: value})
    except TypeError:  # SymPy refuses to order what is not real, such as 1/sign(0)
        return sp.false


def _union(candidates: Iterable[list[Relational]]) -> Pieces:
    """Collect pieces, leaving out those that plainly contradict themselves or lie inside another."""
    kept: list[tuple[frozenset[Relational], list[Relational]]] = []
    for candidate in candidates:
        piece = {relation.canonical: relation for relation in candidate}
        key = frozenset(piece)
        if any(relation.negated in key for relation in key) or any(other <= key for other, _ in kept):
            continue
        kept = [entry for entry in kept if not key <= entry[0]] + [(key, list(piece.values()))]
        require_at_most(len(kept), MAX_PIECES, "A condition has too many and/or pieces")
    return [piece for _, piece in kept]
