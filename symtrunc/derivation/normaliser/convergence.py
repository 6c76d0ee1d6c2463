"""Where a total converges, from its exponent's leading terms at each infinite or singular end."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser.conditions import defined, positive, restated, simplified, zero
from symtrunc.derivation.normaliser.growth import (
    LOG,
    LOG_LOG,
    UNIT,
    Growth,
    Series,
    SignNeededError,
    UnknownGrowthError,
    VanishesError,
)
from symtrunc.derivation.normaliser.named import closed_form
from symtrunc.derivation.normaliser.region import Range, is_solvable, ranges
from symtrunc.derivation.normaliser.terms import Terms, line, varying
from symtrunc.symbolic.facts import Facts, negated

_MOST_SIGNS = 3  # of coefficients, on which one end's analysis may branch


def convergence(terms: Terms, x: Symbol, span: Range, whole: bool, facts: Facts) -> tuple[Boolean, bool]:
    """The condition for a finite total, and whether the rules settled it at every end."""
    conditions, settled = [], True
    for point, side, reached in _ends(terms, x, span, whole, facts):
        try:
            growth = Growth(facts.given(reached))
            conditions.append(negated(reached) | growth.known(_converges_at(terms, x, point, side, growth)))
        except UnknownGrowthError:
            settled = False
    return simplified(sp.And(*conditions), facts), settled


def singular_points(terms: Terms, x: Symbol, span: Range) -> list[Expr]:
    """Points at which a log, a denominator or a gamma function of the exponent may vanish or blow up."""
    points = []
    for part in (part for key in sp.ordered(varying(terms)) for part in _parts(key)):
        if isinstance(part, sp.log | sp.loggamma) or (part.is_Pow and not part.exp.is_nonnegative):
            points += _zeros(part.args[0], x, [sp.S.Zero, sp.S.One, *span.lowers, *span.uppers])
        elif isinstance(part, sp.tan):
            points += _zeros(sp.cos(part.args[0]), x, [*span.lowers, *span.uppers])
        elif isinstance(part, sp.atanh):
            points += _zeros(1 - part.args[0] ** 2, x, [])
    return list(dict.fromkeys(points))


def _parts(expr: Expr) -> Iterator[Expr]:
    """Every subexpression. Of an inner total, those of its limits, and of its exponent at them."""
    yield expr
    inner = expr.args
    if isinstance(expr, LogTotal):
        ends = [end for end in (expr.lower, expr.upper) if not end.is_infinite]
        terms = sp.Add.make_args(expr.exponent)
        inner = (*ends, *(term.subs(expr.variable, at) for term in terms for at in ends or [0]))
    for part in inner:
        yield from _parts(part)


def _zeros(expr: Expr, x: Symbol, suspects: list[Expr]) -> list[Expr]:
    if x not in expr.free_symbols:
        return []
    if isinstance(expr, sp.Abs):
        return _zeros(expr.args[0], x, suspects)
    if (parts := line(expr, x)) is not None:
        return [sp.expand_mul(-parts[1] / parts[0])]
    if isinstance(expr, sp.sin | sp.cos) and (parts := line(expr.args[0], x)) is not None:
        first = 0 if isinstance(expr, sp.sin) else sp.pi / 2
        return [(first + k * sp.pi - parts[1]) / parts[0] for k in range(-2, 3)]
    if expr.free_symbols == {x} and expr.is_polynomial(x):
        return [root for root in sp.roots(expr, x, cubics=False, quartics=False) if root.is_real]
    if expr.free_symbols == {x} and is_solvable(expr > 0, x, Facts()):
        spans = ranges(expr > 0, x, frozenset(), Facts())
        suspects = [*suspects, *(end for span in spans for end in (*span.lowers, *span.uppers))]
    return [point for point in suspects if sp.expand(expr.subs(x, point)) == 0]


def _ends(
    terms: Terms, x: Symbol, span: Range, whole: bool, facts: Facts
) -> Iterator[tuple[Expr, int, Boolean]]:
    """Each point at which the total may diverge, the side from which x nears it, and when it does."""
    if not span.lowers:
        yield -sp.oo, 1, sp.true
    if not span.uppers:
        yield sp.oo, -1, sp.true
    for point in [] if whole else singular_points(terms, x, span):
        for side in 1, -1:
            above = [positive(point - lower, facts, strict=side < 0) for lower in span.lowers]
            below = [positive(upper - point, facts, strict=side > 0) for upper in span.uppers]
            if not facts.refutes(reached := sp.And(*above, *below, restated(defined(point), facts))):
                yield point, side, reached


def _converges_at(terms: Terms, x: Symbol, point: Expr, side: int, growth: Growth) -> Boolean:
    # Against the measure d(log log t), the total is finite just where the exponent tends to -oo.
    parts = [Series(((LOG, sp.Integer(1 if point.is_infinite else -1)), (LOG_LOG, sp.S.One)))]
    try:
        for key in sp.ordered(varying(terms)):
            series = growth.near(closed_form(key, growth.facts), x, point, side)  # an inner total, by name
            parts.append(growth.multiply(series, Series(((UNIT, terms[key]),))))
        return _tends_down(growth.add(parts), growth)
    except SignNeededError as doubt:
        if len(growth.signs) == _MOST_SIGNS:
            raise UnknownGrowthError(terms) from None
        (value,), facts = doubt.args, growth.facts
        cases = {1: positive(value, facts), 0: zero(value, facts), -1: positive(-value, facts)}
        options = [
            case & _converges_at(terms, x, point, side, Growth(facts.given(case), {**growth.signs, value: k}))
            for k, case in cases.items()
            if not facts.refutes(case)
        ]
        return sp.Or(*options)
    except VanishesError:
        return sp.false


def _tends_down(series: Series, growth: Growth) -> Boolean:
    """The condition that the first unbounded term whose coefficient is not 0 is negative."""
    options, level = [], sp.true
    known: dict[Expr, Expr] = {}
    for scale, general in series.terms:
        if growth.compare(scale, UNIT) <= 0:
            break
        coefficient = general.subs(known)
        options.append(level & positive(-coefficient, growth.facts))
        if (flat := zero(coefficient, growth.facts)) == sp.false:
            return sp.Or(*options)
        level &= flat
        if isinstance(flat, sp.Eq) and flat.lhs.is_Symbol and flat.rhs.is_number:
            known[flat.lhs] = flat.rhs
    if series.error and growth.compare(series.error, UNIT) > 0:
        raise UnknownGrowthError(series)
    return sp.Or(*options)
