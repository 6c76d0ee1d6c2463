"""Read base·exp(η·Y) off a density, with as few terms as there can be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import NotInClassError
from symtrunc.model import limits
from symtrunc.model.conditions import conjuncts, excess
from symtrunc.model.dependence import dependences
from symtrunc.model.names import listed
from symtrunc.model.points import lattice
from symtrunc.model.separation import ONE, Inseparable, Separator, Terms, indicator, total

_MOST_CELLS = 32


@dataclass(frozen=True)
class Spaces:
    """Where the data and the parameters lie. `sample` holds at least every possible observation."""

    observation: tuple[Symbol, ...]
    integers: frozenset[Symbol]
    sample: Boolean
    parameter: Boolean


def read_exponent(density: Expr, separator: Separator, spaces: Spaces) -> tuple[dict[Expr, Expr], Expr]:
    """Return η_j → Y_j and the base density. Factors that are free of the data are left out."""
    factors = [factor for factor in sp.Mul.make_args(density) if separator.has_data(factor)]
    mixed = [factor for factor in factors if separator.has_parameters(factor)]
    terms, rest = _minimal(_logarithm(mixed, separator, spaces), separator, spaces)
    if any(statistic.is_Add and not statistic.has(sp.Piecewise) for statistic in terms):
        compact = _logarithm(mixed, replace(separator, keep_powers=True), spaces)
        other_terms, other_rest = _minimal(compact, separator, spaces)
        if len(other_terms) == len(terms):
            terms, rest = other_terms, other_rest

    carrier = sp.Mul(*(factor for factor in factors if factor not in mixed))
    if not carrier.is_number and separator.facts.nonnegative(-carrier):
        carrier = -carrier
    ordered = sorted(terms, key=lambda statistic: simplicity(statistic, spaces.observation))
    return {terms[statistic]: statistic for statistic in ordered}, carrier * _exponential(rest)


def simplicity(statistic: Expr, observation: Sequence[Symbol]) -> tuple[object, ...]:
    """Return a key that puts x, y, x**2, x*y, y**2 in this order, and log x before its square."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(sp.Add.make_args(statistic)[-1])]
    degree = sum(abs(power) if power.is_Rational else 1 for _, power in powers)
    places = [index for index, symbol in enumerate(observation) if statistic.has(symbol)]
    plain = statistic.is_polynomial(*observation) is True
    return (
        max(degree, 1),
        not plain,
        statistic.is_Add,
        len(places) > 1 and not plain,
        places,
        sp.count_ops(statistic),
        str(statistic),
    )


def primitive(expression: Expr, observation: Sequence[Symbol]) -> tuple[Expr, Expr]:
    """Return a factor free of the data, and the rest, which has no such factor and no leading minus."""
    factor, rest = sp.factor_terms(expression).as_independent(*observation, as_Add=False)
    if expression.is_Add:
        rest = sp.Add(*(term / factor for term in expression.args))
    if rest.is_Add:
        parts = [term.as_independent(*observation, as_Add=False) for term in rest.args]
        negative = {function: weight.could_extract_minus_sign() for weight, function in parts}
        if negative[min(negative, key=lambda function: simplicity(function, observation))]:
            return -factor, -rest
    return factor, rest


def _logarithm(factors: Sequence[Expr], separator: Separator, spaces: Spaces) -> Terms:
    parts = []
    for factor in factors:
        terms = _by_cells(factor, separator, spaces) if factor.has(sp.Piecewise) else None
        try:
            parts.append(terms or separator.split(separator.log_magnitude(factor)))
        except Inseparable as error:
            if (terms := _by_cells(factor, separator, spaces)) is None:
                raise _refusal(factor, error.args[0], separator) from None
            parts.append(terms)
    return total(parts)


def _by_cells(factor: Expr, separator: Separator, spaces: Spaces) -> Terms | None:
    """Separate a factor value by value, as a small finite sample space allows."""
    whole = spaces.integers.issuperset(spaces.observation)
    cells = lattice(spaces.sample, spaces.observation, _MOST_CELLS) if whole else None
    used = [symbol for symbol in spaces.observation if factor.has(symbol)]
    values = {sp.And(*(sp.Eq(x, cell[x]) for x in used)): factor.xreplace(cell) for cell in cells or ()}
    if not values or not all(
        v.is_finite is not False and v != 0 and separator.facts.nonnegative(v) for v in values.values()
    ):
        return None
    (_, reference), *logs = ((where, separator.log_magnitude(value)) for where, value in values.items())
    return total({indicator(where): log - reference} for where, log in logs)


def _refusal(factor: Expr, culprit: Expr, separator: Separator) -> NotInClassError:
    inner = culprit.args[0] if isinstance(culprit, sp.log) else culprit
    inner = inner.args[0] if isinstance(inner, sp.Abs) and inner is not culprit else inner
    detail = "" if inner in (factor, 1 / factor, factor.as_base_exp()[0]) else f", through {inner},"
    names = listed(culprit.free_symbols & separator.parameters)
    return NotInClassError(
        f"Not an exponential truncation family: the factor {factor}{detail} ties {names} to "
        f"{listed(culprit.free_symbols & separator.observation)}. The log of the density must be a sum of "
        f"products of a function of the data and a function of the parameters. Where {names} is known, "
        "declare it a constant."
    )


def _minimal(terms: Terms, separator: Separator, spaces: Spaces) -> tuple[Terms, Terms]:
    """Return Y_j → η_j with both sides affinely independent, and the terms that are free of parameters."""
    varying: Terms = {}
    fixed: Terms = {}
    for function, coefficient in terms.items():
        if separator.has_data(function):
            weight, function = function.as_independent(*spaces.observation, as_Add=False)
            known, unknown = _distributed(weight * coefficient, separator)
            varying, fixed = total([varying, {function: unknown}]), total([fixed, {function: known}])
    varying = _merge_statistics(varying, separator, spaces)
    merged, offsets = _merge_coefficients(varying, separator, spaces)
    result: Terms = {}
    for statistic, coefficient in merged.items():
        weight, statistic = primitive(_as_coordinates(statistic, spaces), spaces.observation)
        result[statistic] = _tidy(weight * coefficient)
    return result, total([fixed, offsets])


def _distributed(coefficient: Expr, separator: Separator) -> tuple[Expr, Expr]:
    """Return the summand that is free of parameters, and the rest."""
    limits.expanded_terms(coefficient)
    known, unknown = sp.expand_mul(coefficient, deep=False).as_independent(*separator.parameters, as_Add=True)
    return (known, unknown) if known != 0 or unknown == 0 else (known, coefficient)


def _merge_statistics(terms: Terms, separator: Separator, spaces: Spaces) -> Terms:
    for equality in conjuncts(spaces.sample):
        if isinstance(equality, sp.Eq):
            terms = _drop_one(terms, separator.split(excess(equality)), spaces)
    functions = sorted(terms, key=lambda function: simplicity(function, spaces.observation))
    relations = dependences(functions, spaces.sample, spaces.integers)
    return total(
        {functions[j]: weight * terms[function] for j, weight in relations.get(i, {i: ONE}).items()}
        for i, function in enumerate(functions)
    )


def _drop_one(terms: Terms, vanishing: Terms, spaces: Spaces) -> Terms:
    """Where x0 + ... + xk is fixed, drop x0: the first cell is the customary reference."""
    weights = {function: weight for function, weight in vanishing.items() if function != 1}
    if not weights or not weights.keys() <= terms.keys() or not all(w.is_number for w in weights.values()):
        return terms
    first = min(weights, key=lambda function: simplicity(function, spaces.observation))
    return total([terms, {f: -terms[first] * weight / weights[first] for f, weight in weights.items()}])


def _merge_coefficients(terms: Terms, separator: Separator, spaces: Spaces) -> tuple[Terms, Terms]:
    """Merge the terms whose coefficients are affinely dependent; also return what that leaves over."""
    functions = sorted(terms, key=lambda function: simplicity(function, spaces.observation), reverse=True)
    table = _coordinates([terms[function] for function in functions], separator, spaces)
    reduced, pivots = table.rref(iszerofunc=lambda entry: sp.cancel(entry) == 0, simplify=sp.cancel)
    merged = {
        sp.Add(
            *(sp.factor(weight) * f for weight, f in zip(reduced.row(row), functions, strict=True))
        ): terms[functions[pivot]]
        for row, pivot in enumerate(pivots)
    }
    offsets: Terms = {}
    for column, function in enumerate(functions):
        if column not in pivots:
            spanned = sum(reduced[row, column] * terms[functions[pivot]] for row, pivot in enumerate(pivots))
            offsets[function] = _constant_value(terms[function] - spanned, separator)
    return merged, total([offsets])


def _coordinates(coefficients: Sequence[Expr], separator: Separator, spaces: Spaces) -> sp.Matrix:
    """Return a column for each coefficient: its weights on independent functions of the parameters."""
    columns: list[Terms] = []
    for coefficient in coefficients:
        limits.expanded_terms(coefficient)
        summands = sp.Add.make_args(_multiplied_out(coefficient))
        pairs = (term.as_independent(*separator.parameters, as_Add=False) for term in summands)
        columns.append(total({function: weight} for weight, function in pairs if not function.is_number))
    basis = sorted(set().union(*columns), key=sp.default_sort_key)
    inequalities = [part for part in conjuncts(spaces.parameter) if not part.has(sp.Eq)]
    plain = all(function.is_Symbol for function in basis) or len(basis) < 2
    relations = {} if plain else dependences(basis, sp.And(*inequalities), frozenset())
    table = sp.zeros(len(basis), len(columns))
    for column, weights in enumerate(columns):
        for function, weight in weights.items():
            index = basis.index(function)
            for row, share in relations.get(index, {index: ONE}).items():
                table[row, column] += weight * share
    return table


def _multiplied_out(expression: Expr) -> Expr:
    """Multiply out products and powers of sums, but neither denominators nor the arguments of functions."""
    if expression.is_Add:
        return sp.Add(*map(_multiplied_out, expression.args))
    if expression.is_Pow and expression.base.is_Add and expression.exp.is_Integer and expression.exp > 0:
        factors = [expression.base] * int(expression.exp)
    elif expression.is_Mul:
        factors = list(expression.args)
    else:
        return expression
    product = ONE
    for factor in map(_multiplied_out, factors):
        product = sp.Add(*(a * b for a in sp.Add.make_args(product) for b in sp.Add.make_args(factor)))
    return product


def _constant_value(expression: Expr, separator: Separator) -> Expr:
    """Return the value of an expression that is known not to vary with the parameters."""
    value = _multiplied_out(expression)
    return sp.simplify(value) if separator.has_parameters(value) else value


def _as_coordinates(statistic: Expr, spaces: Spaces) -> Expr:
    """Prefer x to a sum of indicators that equals it up to a constant, as allele counts do."""
    if not statistic.has(sp.Piecewise):
        return statistic
    coordinates = spaces.observation
    weights = dependences([*coordinates, statistic], spaces.sample, spaces.integers).get(len(coordinates))
    return sp.Add(*(weight * coordinates[j] for j, weight in weights.items())) if weights else statistic


def _tidy(coefficient: Expr) -> Expr:
    candidates = [sp.factor_terms(coefficient), coefficient, _multiplied_out(coefficient)]
    if coefficient.has(sp.Add) and coefficient.is_rational_function() and not coefficient.is_polynomial():
        candidates.append(sp.factor(coefficient))
    # Factoring leaves -(a + b) unevaluated, which compares unequal to the same value written by hand.
    return min((sp.Mul(*sp.Mul.make_args(each)) for each in reversed(candidates)), key=sp.count_ops)


def _exponential(terms: Mapping[Expr, Expr]) -> Expr:
    """Return the exp of a sum, with each k·log u as the power u**k."""
    factors = []
    for function, weight in terms.items():
        for term in (function * part for part in sp.Add.make_args(weight)):
            logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
            log = function if function in logs else next(iter(logs), None)
            factors.append(sp.exp(term) if log is None else log.args[0] ** (term / log))
    return sp.Mul(*factors)
