"""Points that move with a whole number t, and what holds of them for all large t."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational

from symtrunc.bayes.criteria.sets import Pair, Piece, bounds
from symtrunc.model.conditions import excess
from symtrunc.model.family import Family
from symtrunc.model.points import points, value_at
from symtrunc.symbolic.facts import Facts, is_strict

Path = dict[Symbol, Expr]

T = sp.Dummy("t", positive=True, integer=True)
FAR = {T: sp.Integer(10) ** 20}
_MAX_SHARED = 150
_FIELD = sp.field([T], sp.QQ)[0]


@lru_cache(maxsize=10_000)
def final_sign(expression: Expr) -> int | None:
    """The sign for all large t, where that is known."""
    if not expression.has(T):
        sign = sp.sign(expression)
        return int(sign) if sign.is_Integer else None
    try:
        ratio = _FIELD.from_expr(expression)
        return int(sp.sign(ratio.numer.LC * ratio.denom.LC))
    except ZeroDivisionError:
        return None
    except ValueError:  # not a ratio of polynomials with rational coefficients
        pass
    if (reduced := sp.cancel(expression)) == 0:
        return 0
    if any(not isinstance(call, sp.log) for call in reduced.atoms(sp.Function) if call.has(T)):
        return None
    if not (far := value_at(reduced, FAR)):
        return None
    small = sp.Dummy(positive=True)
    sign = sp.sign(reduced.subs(T, 1 / small).leadterm(small)[0].subs(small, 1 / FAR[T]))
    return int(sign) if sign == sp.sign(far) else None


def holds_finally(relations: Sequence[Relational], path: Path) -> bool:
    def holds(relation: Relational) -> bool:
        allowed = (0,) if isinstance(relation, sp.Eq) else (-1,) if is_strict(relation) else (-1, 0)
        return final_sign(excess(relation).xreplace(path)) in allowed

    return all(map(holds, relations))


def _on_edges(relations: Sequence[Relational], symbol: Symbol, whole: bool, step: Expr) -> list[Expr]:
    """The values that put the symbol on an edge, or a step inside one that is left out."""
    values, facts = [], Facts(*relations)
    for relation in (relation for relation in relations if relation.has(symbol)):
        for side, ends in zip((1, -1), bounds(relation, symbol, facts), strict=True):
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
    inside = [point[symbol] for point in points(sp.And(*common), family.parameters, family.integers, 1)]
    moves = [sp.S.One, T, -T, *_on_edges(known, symbol, whole, 1 / T), 1 / T, sp.S.Zero, *inside]
    for path in _shared(family, common, earlier):
        for value in dict.fromkeys(move.xreplace(path) for move in moves):
            if (value.is_integer or not whole) and holds_finally(own, {**path, symbol: value}):
                yield {**path, symbol: value}


def facing_paths(family: Family, pair: Pair) -> Iterator[tuple[Path, Path]]:
    """A path in each piece: one parameter is on an edge of each, and the others are shared."""
    common = tuple(part for part in pair[0] if part in pair[1])
    own = [[part for part in piece if part not in common] for piece in pair]
    for tested in reversed(family.parameters):
        if not all(any(part.has(tested) for part in relations) for relations in own):
            continue
        whole = tested in family.integers
        values = [_on_edges(piece, tested, whole, 1 / T**2) for piece in pair]
        others = [symbol for symbol in family.parameters if symbol != tested]
        for rest in islice(_shared(family, tuple(dict.fromkeys(pair[0] + pair[1])), others), _MAX_SHARED):
            ends = [[{**rest, tested: value.xreplace(rest)} for value in side] for side in values]
            kept = [
                [path for path in side if (path[tested].is_integer or not whole) and holds_finally(piece, path)]
                for side, piece in zip(ends, pair, strict=True)
            ]
            yield from product(*kept)
