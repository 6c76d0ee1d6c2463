"""Replace integrals and sums by calls: one call for all the nodes on the same integrand and range."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations

import sympy as sp
from sympy import Basic, Expr

from symtrunc.derivation.integrals import Density, LogSum, LogTotal, Moment, OverRange
from symtrunc.errors import ConvergenceError
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.totals.definitions import defined_by_totals
from symtrunc.kernel.totals.forms import degree, is_bell_tail, is_wavy
lazy from symtrunc.kernel.lower import Lowering
lazy from symtrunc.kernel.totals.routes import evaluate

_VARIABLE = sp.Dummy("x", real=True)
_LEAST_SHARE = sp.Rational(1, 1024)


def replace_totals(expressions: Sequence[Expr], lowering: Lowering) -> list[Expr]:
    """Return the expressions with each `LogIntegral`, `LogSum`, `Moment` and `Density` as an `Invoke`."""
    expressions = [defined_by_totals(expr) for expr in expressions]
    # A node in a limit, or in a part of an exponent that is free of the variable, comes out a round later.
    while any(expr.has(OverRange) for expr in expressions):
        expressions = [_integrate_slivers(expr) for expr in expressions]
        groups = defaultdict(list)
        for node in dict.fromkeys(node for expr in expressions for node in _outermost(expr)):
            groups[_integrand_key(node.total), node.total.lower, node.total.upper].append(node)
        values: dict[Expr, Expr] = {}
        for nodes in groups.values():
            values |= _values(nodes, lowering)
        expressions = [expr.xreplace(values) for expr in expressions]
    return expressions


def _outermost(expr: Basic) -> Iterator[OverRange]:
    seen, stack = set(), [expr]
    while stack:
        part = stack.pop()
        if isinstance(part, OverRange):
            yield part
        elif part not in seen:
            seen.add(part)
            stack += part.args


def _integrand_key(total: LogTotal) -> tuple[type, Expr]:
    """Return what totals of one integrand share: a second derivative comes with its exponent refactored."""
    exponent = total.exponent.subs(total.variable, _VARIABLE)
    return type(total), exponent.expand(power_base=False, power_exp=False, log=False)


def _numbers(nodes: Sequence[OverRange], lowering: Lowering) -> dict[Expr, Expr] | None:
    """Return the nodes as numbers, if they hold no symbols and `evalf` can vouch for them."""
    total = nodes[0].total
    quick = degree(total.exponent, total.variable) <= 1 or is_bell_tail(total)
    opaque = total.exponent.has(OverRange) or any(node.has(Invoke) for node in nodes)
    if lowering.any_precision or quick or opaque or any(node.free_symbols for node in nodes):
        return None
    try:
        return None if is_wavy(total.exponent, total.variable) else {node: _number(node) for node in nodes}
    except ConvergenceError:
        return None


@lru_cache(maxsize=256)
def _number(node: OverRange) -> Expr:
    return node.evalf(18)


def _values(nodes: Sequence[OverRange], lowering: Lowering) -> dict[Expr, Expr]:
    if (numbers := _numbers(nodes, lowering)) is not None:
        return numbers
    total = next((node for node in nodes if isinstance(node, LogTotal)), nodes[0].total)
    moments = {
        node: [feature.subs(node.total.variable, total.variable) for feature in node.features]
        for node in nodes
        if isinstance(node, Moment)
    }
    features = list(sp.ordered({feature for parts in moments.values() for feature in parts}))
    order = max(map(len, moments.values()), default=1)
    evaluated = evaluate(total, features, order, lowering)
    summary = evaluated.summary

    def value(node: OverRange) -> Expr:
        if isinstance(node, Density):
            return sp.exp(evaluated.rise(node.point) - summary[0])
        if isinstance(node, LogTotal):
            return evaluated.level + summary[0]
        *others, i = sorted(map(features.index, moments[node]))
        return summary[1 + len(features) + i * (i + 1) // 2 + others[0] if others else 1 + i]

    return {node: value(node) for node in nodes}


def _integrate_slivers(expr: Basic) -> Basic:
    """Write each difference of totals that differ in one limit through the total between the two limits."""
    if isinstance(expr, OverRange) or not expr.has(LogTotal):
        return expr
    parts = [_integrate_slivers(part) for part in expr.args]
    if expr.is_Add:
        split = [term.as_independent(LogTotal, as_Add=False) for term in parts]
        totals = [i for i, (_, total) in enumerate(split) if isinstance(total, LogTotal)]
        for i, j in combinations(totals, 2):
            opposed = parts[i] != 0 and parts[j] != 0 and split[i][0] == -split[j][0]
            if opposed and (difference := _difference(split[i][1], split[j][1])) is not None:
                parts[i], parts[j] = split[i][0] * difference, sp.S.Zero
    return expr if parts == list(expr.args) else expr.func(*parts)


def _difference(first: LogTotal, second: LogTotal) -> Expr | None:
    """Return first - second as ±log(1 + sliver/common), or None if they differ in more than one limit."""
    if _integrand_key(first) != _integrand_key(second):
        return None
    whole = isinstance(first, LogSum)
    if first.lower == second.lower and first.upper != second.upper:
        inner, outer = sp.Min(first.upper, second.upper), sp.Max(first.upper, second.upper)
        common = first.lower, inner
        sliver = sp.Max(first.lower, sp.floor(inner) + 1 if whole else inner), outer
        wider = first.upper >= second.upper
    elif first.upper == second.upper and first.lower != second.lower:
        inner, outer = sp.Max(first.lower, second.lower), sp.Min(first.lower, second.lower)
        common = inner, first.upper
        sliver = outer, sp.Min(first.upper, sp.ceiling(inner) - 1 if whole else inner)
        wider = first.lower <= second.lower
    else:
        return None
    odds = first.func(*first.args[:2], *sliver) - first.func(*first.args[:2], *common)
    size = sp.Max(odds, 0, evaluate=False) + sp.log(1 + sp.exp(-sp.Abs(odds, evaluate=False)))
    # Tails of a bell cost far less than a sliver, so they serve wherever their difference keeps its digits.
    apart = sp.Abs(first - second, evaluate=False) > _LEAST_SHARE * (1 + sp.Abs(first, evaluate=False))
    return sp.Piecewise((first - second, apart & is_bell_tail(first)), (size, wider), (-size, True))
