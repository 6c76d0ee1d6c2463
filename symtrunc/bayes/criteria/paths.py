"""Points that move with a whole number t, and what holds of them for all large t."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational

from symtrunc.bayes.criteria.limits import T, final_sign
from symtrunc.bayes.criteria.sets import Pair, Piece, bounds
from symtrunc.model.conditions import excess
from symtrunc.model.family import Family
from symtrunc.model.points import points
from symtrunc.symbolic.facts import Facts, is_strict

type Path = dict[Symbol, Expr]

_MAX_SHARED = 150


def holds_finally(relations: Sequence[Relational], path: Path) -> bool:
    def holds(relation: Relational) -> bool:
        allowed = (0,) if isinstance(relation, sp.Eq) else (-1,) if is_strict(relation) else (-1, 0)
        return final_sign(excess(relation).xreplace(path)) in allowed

    return all(map(holds, relations))


def _on_edges(relations: Sequence[Relational], symbol: Symbol, whole: bool, step: Expr) -> list[Expr]:
    """The values that put the symbol on an edge, or a step inside one that is left out."""
    values, facts = [], Facts(*relations)
    for relation in (relation for relation in relations if relation.has(symbol)):
        for side, ends in zip((1, -1), bounds(relation, symbol, facts, local=True), strict=True):
            values += [end + side * (1 if whole else step) * int(is_strict(relation)) for end in ends]
    return list(dict.fromkeys(values))


def _shared(family: Family, common: Piece, symbols: Sequence[Symbol]) -> Iterator[Path]:
    """Paths of some parameters, each fixed or running to an end, that meet the relations among them alone."""
    if not symbols:
        yield {}
        return
    *earlier, symbol = symbols
    known = [part for part in common if part.free_symbols <= set(symbols)]
    whole, own = symbol in family.integers, [part for part in known if part.has(symbol)]
    # A short fraction that meets the relations with the rest, for where none of the simple values does.
    found = points(sp.And(*common), family.parameters, family.integers, 1)
    inside = [point[symbol].limit_denominator(100) for point in found]
    moves = [sp.S.One, T, -T, *_on_edges(known, symbol, whole, 1 / T), 1 / T, sp.S.Zero, *inside]
    for path in _shared(family, common, earlier):
        for value in dict.fromkeys(move.xreplace(path) for move in moves):
            if (not whole or value.is_integer) and holds_finally(own, {**path, symbol: value}):
                yield {**path, symbol: value}


def facing_paths(family: Family, pair: Pair) -> Iterator[tuple[Path, Path]]:
    """A path in each piece: one parameter is on an edge of each, and the others are shared."""
    common = tuple(part for part in pair[0] if part in pair[1])
    own = [[part for part in piece if part not in common] for piece in pair]
    for tested in reversed(family.parameters):
        if not all(any(part.has(tested) for part in relations) for relations in own):
            continue
        whole = tested in family.integers
        others = [symbol for symbol in family.parameters if symbol != tested]
        values = [_on_edges(piece, tested, whole, 1 / T**2) + [T, -T] * (not others) for piece in pair]
        for rest in islice(_shared(family, tuple(dict.fromkeys(pair[0] + pair[1])), others), _MAX_SHARED):
            ends = [[{**rest, tested: value.xreplace(rest)} for value in side] for side in values]
            kept = [
                [
                    path
                    for path in side
                    if (not whole or path[tested].is_integer) and holds_finally(piece, path)
                ]
                for side, piece in zip(ends, pair, strict=True)
            ]
            yield from product(*kept)
