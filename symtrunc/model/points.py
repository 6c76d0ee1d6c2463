"""Scattered, repeatable points of a set that is given by a condition."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from random import Random

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.model.conditions import excess, pieces
from symtrunc.model.limits import MAX_DIGITS

type Point = dict[Symbol, Expr]
DIGITS = 60

_Row = tuple[dict[Symbol, Fraction], Fraction, bool]  # Σ weight·symbol + offset <= 0, or < 0 if strict
_Bounds = dict[Symbol, list[Fraction | None]]
_VAST = sp.Float(10) ** MAX_DIGITS
_GRID = 1_000_003  # a prime, so that a drawn value is no special value of anything
_SCALES = (1, 4, Fraction(1, 4), 16, Fraction(1, 64), 256)


def points(
    condition: Boolean, symbols: Sequence[Symbol], integers: frozenset[Symbol], attempts: int
) -> Iterator[Point]:
    """Yield one exact point of `condition` for each attempt that succeeds. Points may repeat."""
    options = [_sorted(piece) for piece in pieces(condition)]
    random = Random(0)
    for attempt in range(attempts if options else 0):
        rows, curved = options[attempt % len(options)]
        order = random.sample(list(symbols), len(symbols))
        scale = _SCALES[attempt // len(options) // 2 % len(_SCALES)]
        point = _attempt(list(rows), curved, order, integers, random, Fraction(scale))
        if point is not None:
            yield point


def rounded(point: Mapping[Symbol, Expr]) -> Point:
    """Return the point in Floats: exact powers of its long fractions would take for ever."""
    return {symbol: value.evalf(DIGITS) for symbol, value in point.items()}


def value_at(expression: Expr, point: Mapping[Symbol, Expr]) -> Expr | None:
    """Return the value as a Float, or None where it is not real and finite."""
    value = _evaluated(expression, point)
    return sp.Float(value, DIGITS) if value.is_Float or value.is_Rational else None


def is_complex_at(expression: Expr, point: Mapping[Symbol, Expr]) -> bool:
    return bool(_evaluated(expression, point).has(sp.I))


def _evaluated(expression: Expr, point: Mapping[Symbol, Expr]) -> Expr:
    try:
        values = rounded(point)
        # Innermost first: exp(exp(1e9)) would need log 2 to a billion digits.
        for power in sp.postorder_traversal(expression):
            if isinstance(power, sp.exp | sp.Pow) and not power.exp.is_Atom:
                size = abs(power.exp.xreplace(values).evalf(5))
                if size.is_Float and size > _VAST:
                    return sp.nan
        return expression.xreplace(values).evalf(DIGITS)
    except TypeError, ValueError, ArithmeticError:  # such as at a pole of gamma
        return sp.nan


def _sorted(relations: Sequence[Relational]) -> tuple[list[_Row], list[Relational]]:
    """Return the linear relations as rows, and the others as they are."""
    rows: list[_Row] = []
    curved = []
    for relation in relations:
        weights: dict[Symbol, Fraction] = {}
        offset = Fraction(0)
        for term in sp.Add.make_args(excess(relation)):
            number, rest = term.as_independent(*term.free_symbols, as_Add=False) if term.args else (1, term)
            if term.is_number and _is_moderate(term):
                offset += _fraction(term)
            elif rest.is_Symbol and _is_moderate(sp.S(number)):
                weights[rest] = weights.get(rest, Fraction(0)) + _fraction(sp.S(number))
            else:
                curved.append(relation)
                break
        else:
            rows.append((weights, offset, isinstance(relation, (sp.Lt, sp.Gt))))
            if isinstance(relation, sp.Eq):
                rows.append(({symbol: -weight for symbol, weight in weights.items()}, -offset, False))
    return rows, curved


def _is_moderate(number: Expr) -> bool:
    """Return whether a number is real, and of a size that a fraction can hold."""
    if number.is_Rational or not number.is_real:
        return bool(number.is_Rational)
    size = abs(number.evalf(5))
    return bool(size.is_Number and (not size or 1 / _VAST < size < _VAST))


def _fraction(number: Expr) -> Fraction:
    exact = number if number.is_Rational else sp.Rational(number.evalf(DIGITS))
    return Fraction(exact.p, exact.q)


def _attempt(
    rows: list[_Row],
    curved: Sequence[Relational],
    order: Sequence[Symbol],
    integers: frozenset[Symbol],
    random: Random,
    scale: Fraction,
) -> Point | None:
    bounds: _Bounds = {symbol: [None, None] for symbol in order}
    point: dict[Symbol, Fraction] = {}
    for symbol in order:
        _tighten(bounds, rows)
        low, high = bounds[symbol]
        value = _draw(low, high, symbol in integers, random, scale)
        if value is None:
            return None
        bounds[symbol], point[symbol] = [value, value], value
        try:
            left = [relation.xreplace(rounded({symbol: sp.Rational(value)})) for relation in curved]
        except TypeError, ValueError, ArithmeticError, RecursionError:  # SymPy cannot order the sides
            return None
        if sp.false in left:
            return None
        straightened, curved = _sorted([relation for relation in left if relation is not sp.true])
        rows += straightened
    if curved or not all(_meets(row, point) for row in rows):
        return None
    return {symbol: sp.Rational(value) for symbol, value in point.items()}


def _meets(row: _Row, point: Mapping[Symbol, Fraction]) -> bool:
    weights, offset, strict = row
    value = offset + sum(weight * point[symbol] for symbol, weight in weights.items())
    return value < 0 if strict else value <= 0


def _tighten(bounds: _Bounds, rows: Sequence[_Row]) -> None:
    """Narrow each symbol's interval by what the rows and the other intervals allow."""
    for _sweep in range(2):
        for weights, offset, _ in rows:
            ends = {symbol: bounds[symbol][weight < 0] for symbol, weight in weights.items() if weight}
            free = [symbol for symbol, end in ends.items() if end is None]
            least = offset + sum(weights[symbol] * end for symbol, end in ends.items() if end is not None)
            for symbol in ends if not free else free if len(free) == 1 else ():
                weight = weights[symbol]
                limit, old = (ends[symbol] or 0) - least / weight, bounds[symbol][weight > 0]
                bounds[symbol][weight > 0] = (
                    limit if old is None else (min if weight > 0 else max)(old, limit)
                )


def _draw(
    low: Fraction | None, high: Fraction | None, whole: bool, random: Random, scale: Fraction
) -> Fraction | None:
    reach = max(scale, Fraction(1)) * 6 if whole else scale * 2
    if low is None:
        low = -reach if high is None else high - 2 * reach
    if high is None:
        high = low + 2 * reach
    if not whole:
        return low + (high - low) * Fraction(random.randrange(1, _GRID), _GRID) if low <= high else None
    first, last = math.ceil(low), math.floor(high)
    return Fraction(random.randint(first, last)) if first <= last else None


def lattice(condition: Boolean, symbols: Sequence[Symbol], most: int) -> list[Point] | None:
    """Return every whole-number point of `condition`, or None unless there are plainly at most `most`."""
    if not condition.free_symbols <= set(symbols):
        return None
    found: dict[tuple[int, ...], None] = {}
    budget = iter(range(most * len(symbols) * 8))

    def walk(rows: list[_Row], chosen: tuple[int, ...]) -> bool:
        if len(chosen) == len(symbols):
            found[chosen] = None
            return True
        bounds: _Bounds = {symbol: [None, None] for symbol in symbols}
        bounds |= {symbol: [Fraction(value)] * 2 for symbol, value in zip(symbols, chosen, strict=False)}
        _tighten(bounds, rows)
        low, high = bounds[symbols[len(chosen)]]
        if low is None or high is None:
            return False
        values = range(math.ceil(low), math.floor(high) + 1)
        return all(next(budget, None) is not None and walk(rows, (*chosen, value)) for value in values)

    if not all(walk(_sorted(piece)[0], ()) for piece in pieces(condition)):
        return None
    candidates = (dict(zip(symbols, map(sp.Integer, values), strict=True)) for values in sorted(found))
    inside = [point for point in candidates if _holds(condition, point)]
    return inside if len(inside) <= most else None


def _holds(condition: Boolean, point: Point) -> bool:
    try:
        return condition.xreplace(point) is sp.true
    except TypeError, ValueError, ArithmeticError:
        return False
