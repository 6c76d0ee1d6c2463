"""A declared set as a union of intersections of slacks."""

from itertools import product
from typing import Any, Literal, NamedTuple

import sympy as sp

from symtrunc.model import conditions
from symtrunc.verification.arithmetic import Unverifiable

MOST_PIECES = 256
# "≳" is met even a few roundings below 0.
Kind = Literal[">=", ">", "==", "≳"]
_KINDS: dict[str, Kind] = {"<=": ">=", ">=": ">=", "<": ">", ">": ">", "==": "==", "!=": "=="}


class Relation(NamedTuple):
    """`slack` compared with 0."""

    slack: sp.Expr
    kind: Kind

    @classmethod
    def of(cls, relational: Any) -> Relation:
        return cls(-conditions.excess(relational), _KINDS[relational.rel_op])


def pieces(condition: Any) -> list[tuple[Relation, ...]]:
    return [tuple(map(Relation.of, piece)) for piece in conditions.pieces(condition)]


def edges(*expressions: Any) -> list[sp.Expr]:
    """The slack of every relation that the expressions or conditions hold, in a fixed order."""
    relations = set().union(*(expression.atoms(sp.Rel) for expression in expressions))
    return sorted({Relation.of(relation).slack for relation in relations}, key=sp.default_sort_key)


def intersect(*unions: list[Any]) -> list[Any]:
    """The pieces of an intersection of unions, each piece a tuple of conditions."""
    result: list[Any] = [()]
    for union in unions:
        result = list(dict.fromkeys(tuple(dict.fromkeys(a + b)) for a, b in product(result, union)))
        if len(result) > MOST_PIECES:
            raise Unverifiable(f"a set has more than {MOST_PIECES} pieces")
    return result
