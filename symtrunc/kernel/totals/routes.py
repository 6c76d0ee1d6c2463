"""The ways to a total and its moments, one for each form of the exponent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Any

import sympy as sp
from sympy import Expr

from symtrunc.derivation.integrals import LogSum, LogTotal
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import Pack, routine
from symtrunc.kernel.special.error import log_bell_tail
from symtrunc.kernel.totals.forms import degree, is_analytic, is_bell_tail, is_mixture, is_rough, is_wavy
from symtrunc.kernel.totals.general import SHORT, general_total, short_sum
from symtrunc.kernel.totals.integrand import Prepared, prepare
from symtrunc.kernel.totals.linear import geometric_sum, linear_integral
from symtrunc.kernel.totals.quadratic import quadratic_anchors, quadratic_window
from symtrunc.kernel.totals.ratio import ratio_of, ratio_sum
from symtrunc.kernel.totals.summary import merge
from symtrunc.kernel.totals.trapezoid import trapezoid_rule
lazy from symtrunc.kernel.lower import Lowering

_Call = tuple[Function, list[Expr]]


@dataclass(frozen=True)
class Evaluated:
    """A total, as `level` plus the first entry of `summary`. `rise` is the exponent less `level`."""

    level: Expr
    rise: Callable[[Expr], Expr]
    summary: Sequence[Expr]


def evaluate(total: LogTotal, features: Sequence[Expr], order: int, lowering: Lowering) -> Evaluated:
    """Return `total` with the means of `features` and, if `order` is 2, their covariances."""
    x = total.variable
    highest = max(degree(part, x) for part in (total.exponent, *features))
    if highest <= 1:
        return _linear(total, features, order, lowering.any_precision)
    if not features and not lowering.any_precision and is_bell_tail(total):
        return _bell_tail(total)
    if highest == 2 and not isinstance(total, LogSum):
        return _quadratic(total, features, order, lowering.any_precision)
    return _general(total, features, order, lowering)


def _results(function: Function, *arguments: Expr) -> list[Expr]:
    return [Invoke(function, arguments, index) for index in range(len(function.results))]


def _pairs(count: int, order: int) -> list[tuple[int, int]]:
    return [(i, j) for i in range(count) for j in range(i + 1)] if order == 2 else []


def _linear(total: LogTotal, features: Sequence[Expr], order: int, any_precision: bool) -> Evaluated:
    x, slope = total.variable, total.exponent.diff(total.variable)
    finite_integral = not isinstance(total, LogSum) and not total.has(sp.oo, -sp.oo)
    if slope == 0 and finite_integral and not features:  # once a constant is put in
        width = total.upper - total.lower
        rest = sp.Piecewise((-sp.oo, width <= 0), (sp.log(width), True))
        return Evaluated(total.exponent, lambda _: sp.S.Zero, [rest])
    routine = geometric_sum if isinstance(total, LogSum) else linear_integral
    function = routine.function(any_precision=any_precision)
    anchor, rest, mean, variance = _results(function, slope, total.lower, total.upper)
    rates = [feature.diff(x) for feature in features]
    means = [feature.subs(x, anchor) + rate * mean for feature, rate in zip(features, rates, strict=True)]
    covariances = [rates[i] * rates[j] * variance for i, j in _pairs(len(features), order)]
    level = total.exponent.subs(x, anchor)
    return Evaluated(level, lambda point: slope * (point - anchor), [rest, *means, *covariances])


def _bell_tail(total: LogTotal) -> Evaluated:
    x, slope = total.variable, total.exponent.diff(total.variable)
    curvature = slope.diff(x) / 2
    end, outwards = (total.upper, 1) if total.lower == -sp.oo else (total.lower, -1)
    vertex = -slope.subs(x, 0) / (2 * curvature)
    anchor = (sp.Min if outwards == 1 else sp.Max)(vertex, end, evaluate=False)
    tail = Invoke(log_bell_tail.function(), [outwards * slope.subs(x, end) / (2 * sp.sqrt(-curvature))])
    return Evaluated(total.exponent.subs(x, anchor), _rise(total, anchor), [tail - sp.log(-curvature) / 2])


def _rise(total: LogTotal, anchor: Expr) -> Callable[[Expr], Expr]:
    """Return how far a quadratic exponent is above its value at the anchor."""
    x, slope = total.variable, total.exponent.diff(total.variable)
    return lambda point: (point - anchor) * (slope.subs(x, anchor) + slope.diff(x) / 2 * (point - anchor))


def _quadratic(total: LogTotal, features: Sequence[Expr], order: int, any_precision: bool) -> Evaluated:
    x = total.variable
    # Slopes and heights are taken at the anchor in the form given, which keeps the digits of x - mu.
    slope = total.exponent.diff(x)
    curvature = slope.diff(x) / 2
    anchors = _results(quadratic_anchors.function(), slope.subs(x, 0), curvature, total.lower, total.upper)
    rise = _rise(total, anchors[0])

    def window(anchor: Expr, lower: Expr, upper: Expr) -> list[Expr]:
        function = quadratic_window.function(any_precision=any_precision)
        arguments = slope.subs(x, anchor), curvature, lower - anchor, upper - anchor
        rest, m1, m2, c11, c12, c22 = _results(function, *arguments)
        a = [feature.diff(x).subs(x, anchor) for feature in features]
        b = [feature.diff(x).diff(x) / 2 for feature in features]
        means = [feature.subs(x, anchor) + a[i] * m1 + b[i] * m2 for i, feature in enumerate(features)]
        covariances = [
            a[i] * a[j] * c11 + (a[i] * b[j] + b[i] * a[j]) * c12 + b[i] * b[j] * c22
            for i, j in _pairs(len(features), order)
        ]
        return [rest + rise(anchor), *means, *covariances]

    summary = window(*anchors[:3])
    if not (curvature.is_nonpositive or total.lower.is_infinite or total.upper.is_infinite):
        function = merge.function(first=len(summary), second=len(summary), features=len(features))
        summary = _results(function, *summary, *window(*anchors[3:]))
    return Evaluated(total.exponent.subs(x, anchors[0]), rise, summary)


@routine
def _either(tried: Pack, *arguments: float, first_try: Any, general: Any) -> Any:
    """The summary by a quick rule, or else by the general one."""
    summary = [*first_try(*tried)]
    if isnan(summary[0]):
        summary[:] = [*general(*arguments)]
    return (*summary,)


def _general(total: LogTotal, features: Sequence[Expr], order: int, lowering: Lowering) -> Evaluated:
    x = total.variable
    varying, fixed = sp.sift(sp.Add.make_args(total.exponent), lambda t: x in t.free_symbols, binary=True)
    total = total.func(sp.Add(*varying), x, total.lower, total.upper)
    prepared = prepare(total, features)
    integrand = lowering.function("integrand", prepared.parameters, prepared.results)
    function, arguments = _sure_way(total, features, order, prepared, integrand, lowering.any_precision)
    if not lowering.any_precision and (quick := _first_try(total, features, order, prepared, integrand)):
        sizes = {"tried": len(quick[1]), "arguments": len(arguments)}
        function = _either.function(first_try=quick[0], general=replace(function, rare=True), **sizes)
        arguments = quick[1] + arguments
    summary = _results(function, *arguments)
    return Evaluated(sp.Add(*fixed), lambda point: total.exponent.subs(x, point), summary)


def _sure_way(
    total: LogTotal,
    features: Sequence[Expr],
    order: int,
    prepared: Prepared,
    integrand: Function,
    any_precision: bool,
) -> _Call:
    exponent, x, lower, upper = total.args
    whole = isinstance(total, LogSum)
    if whole and lower.is_Integer and upper.is_Integer and 0 <= upper - lower < SHORT:
        function = short_sum.function(given=len(prepared.given), integrand=integrand, order=order)
        return function, [lower, upper, *prepared.given]
    # A cut at 0 splits the whole line, and resolves what lies near 0 in a vast range.
    cuts = [sp.S.Zero, *(cut for cut in prepared.cuts if cut != 0 and not cut.is_infinite)]
    if whole:
        cuts = [side for cut in cuts for side in (sp.ceiling(cut) - 1, sp.floor(cut))]
        cuts = cuts if 0 in prepared.cuts else [cuts[0], *cuts[2:]]
    function = general_total(
        integrand,
        len(cuts),
        order,
        whole=whole,
        smooth=not (whole and is_rough(sp.Tuple(exponent, *features), x)),
        endless=whole and bool(lower.is_infinite or upper.is_infinite),
        wavy=is_wavy(exponent, x),
        any_precision=any_precision,
    )
    return function, [lower, upper, *cuts, *prepared.given]


def _first_try(
    total: LogTotal, features: Sequence[Expr], order: int, prepared: Prepared, integrand: Function
) -> _Call | None:
    exponent, x, lower, upper = total.args
    if isinstance(total, LogSum):
        recurrence = _by_ratio(total, features, order)
        if recurrence or lower.is_infinite or upper.is_infinite or (upper - lower).is_number:
            return recurrence
        function = short_sum.function(given=len(prepared.given), integrand=integrand, order=order)
        return function, [sp.ceiling(lower), sp.floor(upper), *prepared.given]
    terms, ends = sp.Tuple(exponent, *features), sum(not end.is_infinite for end in (lower, upper))
    if not is_analytic(terms, x) or (is_wavy(exponent, x) and (ends < 2 or is_mixture(exponent, x))):
        return None
    function = trapezoid_rule(integrand, len(prepared.cuts), order, ends, wavy=is_wavy(exponent, x))
    return function, [lower, upper, *prepared.cuts, *prepared.given]


def _by_ratio(total: LogTotal, features: Sequence[Expr], order: int) -> _Call | None:
    exponent, x, lower, upper = total.args
    if lower.is_infinite or not set(features) <= {x} or (ratio := ratio_of(exponent, x)) is None:
        return None
    first = exponent.subs(x, lower if lower.is_integer else sp.ceiling(lower))
    if first.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        return None
    return ratio_sum.function(size=1 + len(features) * order), [lower, upper, first, *ratio]
