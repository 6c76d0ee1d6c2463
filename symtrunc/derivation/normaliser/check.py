"""Results held against quadrature of what they stand for, at a few fixed points."""

import math
import random
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.integrals import LogSum, LogTotal
from symtrunc.derivation.normaliser.numeric import ACCURACY, Array, NotNumericError, evaluate, total
from symtrunc.symbolic.facts import Facts
from symtrunc.symbolic.floats import Point

_CANDIDATES = 200
_MOST_PROBES = 16
_VALUES = tuple(k / 32 for k in (0, 32, -32, 2, 5, 7, 12, 22, 42, 60, 76, 100, -10, -26, -52, -84))
_WHOLE_VALUES = (0, 1, 2, 3, 5, 8, -2)


@dataclass(frozen=True)
class Piece:
    """A log total over part of a region, where that part is `nonempty` and the total `converges`.

    Unless `settled`, the total may diverge even so.
    """

    value: Expr
    nonempty: Boolean
    converges: Boolean
    settled: bool = True


def probes(
    symbols: Set[Symbol], integers: Set[Symbol], facts: Facts, kinds: Sequence[Boolean], many: bool = False
) -> list[Point]:
    """Points at which the facts hold: a few for each way that `kinds` can come out, with differing signs."""
    known = [part for condition in facts.conditions for part in sp.And.make_args(condition)]
    linked = set(symbols)
    for _ in known:
        linked.update(*(part.free_symbols for part in known if part.free_symbols & linked))
    known = [part for part in known if part.free_symbols & linked]
    whole = {*integers, *(part.args[0] for condition in known for part in condition.atoms(sp.floor))}
    marks = sorted({float(number) for part in (*known, *kinds) for number in part.atoms(sp.Rational)} - {0})
    draw, order = random.Random(0), list(sp.ordered(linked))
    columns = {}
    for symbol in order:
        pool = _WHOLE_VALUES if symbol in whole else _VALUES
        offsets = draw.choices([0, *marks], [1 + 3 * len(marks), *[1] * len(marks)], k=_CANDIDATES)
        column = np.add(draw.choices(pool, k=_CANDIDATES), np.round(offsets))
        columns[symbol] = np.abs(column) if facts.nonnegative(symbol) else column
    for gap in (part.lhs - part.rhs for part in known if isinstance(part, sp.Eq)):
        for symbol in [s for s in order if gap.diff(s) in (1, -1)][:1]:
            columns[symbol] = columns[symbol] - int(gap.diff(symbol)) * evaluate(gap, columns)
    allowed = np.ones(_CANDIDATES, bool)
    for part in known:
        allowed &= evaluate(part, columns)
    outcomes = np.array(
        [np.broadcast_to(evaluate(kind, columns), _CANDIDATES) for kind in (sp.true, *kinds)]
    ).T
    chosen: dict[bytes, dict[tuple[float, ...], int]] = {}
    for k in np.flatnonzero(allowed).tolist():
        alike = chosen.setdefault(outcomes[k].tobytes(), {})
        if many or len(alike) < 3:
            values = np.array([columns[s][k] for s in order if s in symbols])
            alike.setdefault(tuple(values if many else np.sign(values)), k)
    rows = [*alike.values() for alike in chosen.values()]
    return [{s: columns[s][k] for s in order} for k in rows[:_MOST_PROBES]]


def disagreement(
    exponent: Expr,
    x: Symbol,
    region: Boolean,
    breaks: Iterable[Expr],
    pieces: Sequence[Piece],
    integers: Set[Symbol],
    facts: Facts,
) -> Point | None:
    """A point at which `pieces` are not the total over `region` of an integrand smooth between `breaks`."""
    if exponent.has(LogTotal) and any(node.exponent.has(LogTotal) for node in exponent.atoms(LogTotal)):
        return None  # a third level of quadrature is beyond a quick check
    symbols = (exponent.free_symbols | region.free_symbols) - {x}
    # At an extreme scale, a peak that lies out of reach looks like divergence.
    extreme = any(
        max(abs(number.p), number.q) > 10**6 for number in sp.Tuple(exponent, region).atoms(sp.Rational)
    )
    kinds = [condition for piece in pieces for condition in (piece.nonempty, piece.converges)]
    with np.errstate(all="ignore"):
        try:
            for point in probes(symbols, integers, facts, kinds, many=not all(p.settled for p in pieces)):
                cuts = {float(evaluate(cut, point)) for cut in breaks}
                found = _declared(exponent, x, region, cuts, x in integers, point)
                if found == math.inf and extreme:
                    continue
                if differ(
                    found,
                    _claimed(pieces, point),
                    _magnitude([exponent, *(p.value for p in pieces)], point, x, cuts),
                ):
                    return point
        except NotNumericError:
            return None
    return None


def agrees_with_node(formula: Expr, node: LogTotal, facts: Facts) -> bool:
    """Whether a formula in named functions has the node's value wherever quadrature establishes one."""
    cuts = sp.Tuple(*(end for end in (node.lower, node.upper) if isinstance(node, LogSum)))
    integers = cuts.xreplace(dict.fromkeys(cuts.atoms(sp.floor, sp.ceiling), sp.S.Zero)).free_symbols
    kinds = [pair.cond for part in sp.ordered(formula.atoms(sp.Piecewise)) for pair in part.args]
    with np.errstate(all="ignore"):
        try:
            for point in probes(node.free_symbols, integers, facts, kinds):
                if math.isfinite(found := float(evaluate(node, point))):
                    size = _magnitude(
                        [node.exponent],
                        point,
                        node.variable,
                        {float(evaluate(e, point)) for e in node.args[2:]},
                    )
                    if differ(found, _value_of(formula, point), size):
                        return False
        except NotNumericError:
            return True
    return True


def _value_of(formula: Expr, point: Point) -> float:
    """The value as a user gets it, by substitution and evalf."""
    chosen = formula.replace(
        lambda part: isinstance(part, sp.Piecewise),
        lambda part: next(value for value, condition in part.args if evaluate(condition, point)),
    )
    value = chosen.xreplace({symbol: sp.Rational(number) for symbol, number in point.items()}).evalf(12)
    if not value.is_finite:
        return math.nan
    real, imaginary = value.as_real_imag()
    return float(real) if real.is_Number and imaginary.is_Number and abs(imaginary) < ACCURACY else math.nan


def differ(found: float, claimed: float | None, magnitude: float = 0) -> bool:
    """Whether a quadrature, if it established a value, contradicts a claim."""
    if math.isnan(found) or claimed is None:
        return False
    return found != claimed and not abs(found - claimed) <= 20 * ACCURACY + 1e-11 * magnitude


def _magnitude(expressions: list[Expr], point: Point, x: Symbol, cuts: Set[float]) -> float:
    """The size of the terms that may have cancelled."""
    at = {**point, x: np.array([1.0, *cuts])}
    terms = [term for expr in expressions for term in sp.Add.make_args(expr) if not term.has(LogTotal)]
    return sum(float(np.nan_to_num(np.abs(evaluate(term, at)), posinf=0).max()) for term in terms)


def _claimed(pieces: Sequence[Piece], point: Point) -> float | None:
    """The total by the pieces: None where floats cannot give it, and NaN where it makes no sense."""
    present = [piece for piece in pieces if evaluate(piece.nonempty, point)]
    if not all(evaluate(piece.converges, point) for piece in present):
        return math.inf
    values = []
    for piece in present:
        value = float(evaluate(piece.value, point))
        if piece.value.has(LogTotal) and value == math.inf:
            return math.nan
        if piece.value.has(LogTotal, sp.exp) and not math.isfinite(value):
            return None
        values.append(value)
    return float(np.logaddexp.reduce([-math.inf, *values]))


def _declared(
    exponent: Expr, x: Symbol, region: Boolean, cuts: Set[float], whole: bool, point: Point
) -> float:
    """The total over the whole line of the integrand times the region's indicator."""

    def masked(values: Array) -> Array:
        at = {**point, x: values}
        # Between whole numbers, where a sum's tail is integrated, the region says nothing.
        inside = evaluate(region, {**point, x: np.round(values)} if whole else at)
        heights: Array = evaluate(exponent, at) + np.zeros_like(values)
        return np.where(inside, heights, -np.inf)

    finite = {cut + shift for cut in cuts if math.isfinite(cut) for shift in ((0, 1) if whole else (0,))}
    edges = [-math.inf, *sorted(finite), math.inf]
    parts = [total(masked, low, high - whole, whole) for low, high in pairwise(edges)]
    return math.inf if math.inf in parts else float(np.logaddexp.reduce(parts))
