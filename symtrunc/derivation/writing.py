"""A value or a condition as a careful person would write it."""

from itertools import combinations
from math import gcd, lcm

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import terms_of
from symtrunc.derivation.cases import shortened
from symtrunc.derivation.implicit import XLogY
from symtrunc.symbolic.factoring import (
    coefficients,
    factored,
    factorise,
    gathered,
    generators,
    is_square_root,
    size,
)
from symtrunc.symbolic.facts import Facts, at_least_zero, is_strict, slack_of

HIGHEST_POWER = 3


def _in_terms_of(weight: Expr, units: list[Expr]) -> dict[Expr, Expr] | None:
    """Write a weight as a multiple of one unit, or of two with the same sign."""
    for unit in units:
        if (ratio := factored(weight / unit)).is_Rational:
            return {unit: ratio}
    wanted = sp.expand(weight).as_coefficients_dict()
    for pair in combinations(units, 2):
        first, second = (sp.expand(unit).as_coefficients_dict() for unit in pair)
        for i, j in combinations(first.keys() | second.keys(), 2):
            if determinant := first[i] * second[j] - first[j] * second[i]:
                a = sp.S(wanted[i] * second[j] - wanted[j] * second[i]) / determinant
                b = sp.S(first[i] * wanted[j] - first[j] * wanted[i]) / determinant
                if a * b > 0 and sp.expand(weight - a * pair[0] - b * pair[1]) == 0:
                    return {pair[0]: a, pair[1]: b}
                break
    return None


def _ratio(powers: dict[Expr, Expr]) -> tuple[Expr, Expr, Expr]:
    """Write Σ power · log(base) as scale · log(argument) + a number, with whole powers in the argument."""
    moving = [power for base, power in powers.items() if not base.is_number] or [sp.S.One]
    scale = sp.Rational(gcd(*(p.p for p in moving)), lcm(*(p.q for p in moving)))
    if all(power < 0 for power in moving):
        scale = -scale
    whole = {base: power / scale for base, power in powers.items() if (power / scale).is_Integer}
    number = sp.Mul(*(base**power for base, power in whole.items() if base.is_number))
    rest = sp.Mul(*(base**power for base, power in whole.items() if not base.is_number))
    apart = sp.Add(*(power * sp.log(base) for base, power in powers.items() if base not in whole))
    return scale, number * rest, apart


def _of_like_weight(unit: Expr, powers: dict[Expr, Expr]) -> list[tuple[Expr, dict[Expr, Expr]]]:
    """Split a group of logs in two, where one log would need high powers."""
    moving = [abs(power) for base, power in powers.items() if not base.is_number]
    if not moving or max(moving) <= HIGHEST_POWER * min(moving):
        return [(unit, powers)]
    light = {base: power for base, power in powers.items() if abs(power) == min(moving)}
    heavy = {base: power for base, power in powers.items() if base not in light}
    return [(unit, light), *_of_like_weight(unit, heavy)]


def _one_plus(argument: Expr) -> Expr:
    """Write a ratio of sums as 1 + (their difference)/(the denominator), where that is no longer."""
    top, bottom = sp.fraction(argument)
    if bottom.is_number or not top.has(sp.Add) or size(top) > 12:
        return argument
    excess = factored(top - bottom)
    return 1 + excess / bottom if size(excess) <= size(top) + 1 else argument


def _multiplied_out(expr: Expr) -> Expr:
    """Expand products of sums with square roots in them, leaving what is under each root as it is."""
    held = {root: sp.Dummy() for root in generators(expr) if is_square_root(root)}
    return factored(sp.expand(expr.xreplace(held)).xreplace({mark: root for root, mark in held.items()}))


def _rationalised(expr: Expr, facts: Facts) -> Expr:
    """Multiply square roots out, or clear one from the denominator, where that is shorter."""
    if not any(map(is_square_root, generators(expr))):
        return expr
    top, bottom = sp.fraction(factored(expr))
    conjugates = [sp.S.One]
    for factor, power in factorise(bottom)[1]:
        if factor.is_Add and len(roots := list(filter(is_square_root, generators(factor)))) == 1:
            conjugates.append(factor.xreplace({roots[0]: -roots[0]}) ** power)
    forms = [factored(_multiplied_out(top * each) / _multiplied_out(bottom * each)) for each in conjugates]
    return min([expr, *(form for form in forms if facts.sign(sp.denom(form)))], key=size)


def written(value: Expr, always: Facts, generic: Facts, gap: bool = False) -> Expr:
    """Gather the logs of a tidy value into few, keeping 0 · log 0 = 0 where a statistic is at its edge."""
    terms = terms_of(value)
    # A log that recurs inside another is a statistic, such as log(min x), and belongs with the plain terms.
    inner = {
        term
        for term in terms
        if any(other != term and other.has(term) for other in terms if other.is_Function)
    }
    logs = {
        term.args[0]: weight
        for term, weight in terms.items()
        if isinstance(term, sp.log) and term not in inner
    }
    others = {
        term: weight
        for term, weight in terms.items()
        if not (isinstance(term, sp.log) and term.args[0] in logs)
    }
    rest = sp.Add(*(_rationalised(weight, generic) * term for term, weight in others.items()))
    if any(isinstance(term, sp.log) for term in others):
        rest = factored(rest)
    groups: dict[Expr, dict[Expr, Expr]] = {}
    for base, weight in sorted(logs.items(), key=lambda pair: (bool(always.sign(pair[1])), size(pair[1]))):
        shares = _in_terms_of(weight, list(groups))
        if shares is None:
            unit = factored((generic.weak_sign(weight) or 1) * weight / abs(factorise(weight)[0]))
            shares = {unit: factored(weight / unit)}
        for unit, power in shares.items():
            groups.setdefault(unit, {})[base] = power
    numbers = sp.S.Zero
    for unit, powers in (pair for group in groups.items() for pair in _of_like_weight(*group)):
        scale, argument, apart = _ratio(powers)
        numbers, argument = numbers + unit * apart, _rationalised(argument, generic)
        if gap and len(groups) == 1 and len(terms) == len(logs):
            argument = _one_plus(argument)
        singular = not always.sign(unit) and any(always.sign(base) != 1 for base in powers)
        rest += scale * XLogY(unit, argument) if singular else sp.Mul(scale, unit, sp.log(argument))
    return rest + sp.Add(*(weight * term for term, weight in terms_of(numbers).items()))


def right_at_edges(condition: Boolean, always: Facts, generic: Facts) -> Boolean:
    """Restate the relations that are undefined, or hold for no reason, where a cell is empty."""
    if isinstance(condition, sp.And | sp.Or):
        return condition.func(*(right_at_edges(part, always, generic) for part in condition.args))
    if not isinstance(condition, sp.Ge | sp.Gt | sp.Le | sp.Lt):
        return condition
    squared = _without_root(condition, always, generic)
    return _without_log_of_zero(condition, always) if squared is None else squared


def _without_root(condition: Boolean, always: Facts, generic: Facts) -> Boolean | None:
    """Square a relation whose two sides are equal all along an edge, and divide out the factor at fault."""
    slack = sp.expand_mul(slack_of(condition))
    roots = list(filter(is_square_root, generators(slack)))
    parts = coefficients(slack, roots[0]) if len(roots) == 1 else []
    if len(parts) != 2 or parts[0].has(*roots) or not (side := generic.sign(parts[1])):
        return None
    excess = side * (parts[1] ** 2 * roots[0].base - parts[0] ** 2)
    if not any(generic.sign(factor) and not always.sign(factor) for factor, _ in factorise(excess)[1]):
        return None
    relations = (at_least_zero(generic.reduced(each), is_strict(condition)) for each in (parts[0], excess))
    return shortened((sp.Or if side > 0 else sp.And)(*relations), generic)


def _without_log_of_zero(condition: Boolean, always: Facts) -> Boolean:
    if not condition.has(sp.log):
        return condition
    terms = terms_of(slack_of(condition))
    singular = [term for term in terms if isinstance(term, sp.log) and always.sign(term.args[0]) != 1]
    if not singular:
        return condition
    signs = {term: always.sign(terms[term]) for term in singular}
    rest = sp.Add(*(weight * term for term, weight in terms.items() if term not in singular))
    for term in (term for term in singular if not signs[term]):
        side = always.weak_sign(terms[term]) or 1
        rest += side * XLogY(side * terms[term], term.args[0])
    bare = {term.args[0]: terms[term] for term in singular if signs[term]}
    if bare:
        unit = min((signs[term] * terms[term] for term in singular if signs[term]), key=sp.default_sort_key)
        above, below = (
            sp.Mul(*(base ** factored(side * w / unit) for base, w in bare.items() if always.sign(w) == side))
            for side in (1, -1)
        )
        rest = always.cleared(above - below * sp.exp(-rest / unit))
    return at_least_zero(rest, is_strict(condition))


def _sides(slack: Expr) -> tuple[Expr, Expr]:
    """Split a slack into what is added and what is taken away."""
    number, factors = factorise(slack)
    if len(factors) != 1 or factors[0][1] != 1:
        return factored(slack), sp.S.Zero
    terms = sp.Add.make_args(gathered(sp.expand_mul(sp.sign(number) * factors[0][0], deep=False)))
    taken = [-term for term in terms if term.could_extract_minus_sign()]
    return sp.Add(*(term for term in terms if not term.could_extract_minus_sign())), sp.Add(*taken)


def stated(condition: Boolean, constants: frozenset[sp.Symbol]) -> Boolean:
    """Write each relation with no minus sign in front of a term, and the statistics on the left."""
    if isinstance(condition, sp.And | sp.Or):
        return condition.func(*(stated(part, constants) for part in condition.args))
    if not isinstance(condition, sp.Ge | sp.Gt | sp.Le | sp.Lt | sp.Eq):
        return condition
    greater, less = _sides(slack_of(condition))
    if condition.is_Equality:
        return sp.Eq(
            *sorted((greater, less), key=lambda side: not side.free_symbols - constants), evaluate=False
        )
    relation = (sp.Gt if is_strict(condition) else sp.Ge)(greater, less, evaluate=False)
    swap = len(less.free_symbols - constants) > len(greater.free_symbols - constants) or greater.is_number
    return relation.reversed if swap else relation
