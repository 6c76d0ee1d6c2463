"""A quick normal form: a sum of logs and other transcendental terms, each with a factored coefficient."""

import sympy as sp
from sympy import Expr

from symtrunc.derivation.integrals import LogIntegral, LogTotal
from symtrunc.symbolic.factoring import (
    factored,
    factorise,
    gathered,
    generators,
    is_opaque,
    log_of_product,
    size,
)
from symtrunc.symbolic.facts import Facts

_SEPARATE = (sp.log, sp.loggamma)


def _positive_factors(expr: Expr, facts: Facts) -> tuple[list[tuple[Expr, Expr]], Expr]:
    """Split expr into powers of things that are proved positive, and what is left."""
    number, factors = factorise(expr)
    found, left = [(abs(number), sp.S.One)], sp.sign(number)
    for factor, power in factors:
        sign = facts.sign(factor) or (facts.weak_sign(factor) if power > 0 else None)
        if sign:
            found.append((gathered(sp.expand_mul(sign * factor, deep=False)), sp.Integer(power)))
            left *= sign**power if power > 0 else sign**-power
        else:
            left *= gathered(factor) ** power
    return found, left


def _log(argument: Expr, facts: Facts) -> Expr:
    positive, left = _positive_factors(argument, facts)
    if left == 0 or left == -1:
        return sp.log(argument)
    terms = [sp.log(left)]
    for factor, power in positive:
        base, exponent = factor.as_base_exp()
        if factor.is_Rational:
            terms.append(power * log_of_product(factor))
        elif base == sp.E:
            terms.append(power * exponent)
        elif isinstance(w := factor.as_coeff_Mul()[1], sp.LambertW):
            terms.append(power * (_log(w.args[0] * factor / w, facts) - w))
        elif isinstance(factor, sp.gamma):
            terms.append(power * sp.loggamma(factor.args[0]))
        elif exponent != 1 and facts.nonnegative(base):
            terms.append(power * exponent * _log(base, facts))
        else:
            terms.append(power * sp.log(factor))
    return sp.Add(*terms)


def _power(base: Expr, exponent: Expr, facts: Facts) -> Expr:
    positive, left = _positive_factors(base, facts)
    if left == -1:
        return base**exponent
    outside, inside = [], [left]
    for factor, power in positive:
        if factor.is_Pow and facts.nonnegative(factor.base):
            factor, power = factor.base, factor.exp * power
        if exponent.is_Rational and not (power * exponent).is_Integer and left != 1:
            inside.append(factor**power)
        else:
            outside.append(factor ** (power * exponent))
    return sp.Mul(*outside) * sp.Mul(*inside) ** exponent


def _exp(argument: Expr) -> Expr:
    terms = terms_of(argument)
    powers = [term.args[0] ** weight for term, weight in terms.items() if isinstance(term, sp.log)]
    rest = sp.Add(*(weight * term for term, weight in terms.items() if not isinstance(term, sp.log)))
    for w in (each for each in generators(rest) if isinstance(each, sp.LambertW)):
        if (power := sp.expand_mul(rest).coeff(w)).is_Integer:
            powers.append((w.args[0] / w) ** power)
            rest = factored(rest - power * w)
    return sp.Mul(*powers) * sp.exp(rest)


def _extreme(expr: Expr, arguments: list[Expr], facts: Facts) -> Expr:
    sign = 1 if isinstance(expr, sp.Max) else -1
    for argument in list(arguments):
        others = [other for other in arguments if other != argument]
        if any(facts.nonnegative(sign * (other - argument)) for other in others):
            arguments = others
    return expr.func(*arguments)


def by_variable(expr: Expr, variable: Expr) -> dict[Expr, Expr]:
    """Return {part that holds the variable, or 1: its coefficient}, for the terms of expr."""
    found: dict[Expr, Expr] = {}
    for term in sp.Add.make_args(expr):
        weight, part = term.as_independent(variable, as_Add=False)
        for inner, more in (by_variable(part, variable) if part.is_Add else {part: sp.S.One}).items():
            found[inner] = found.get(inner, sp.S.Zero) + weight * more
    return found


def _is_window(lower: Expr, upper: Expr) -> bool:
    """Whether a range slides, keeping its width."""
    if not lower.free_symbols or upper.is_infinite:
        return False
    return not factored(upper - lower).free_symbols & lower.free_symbols


def _inside(expr: Expr, facts: Facts) -> Expr:
    """Tidy the arguments of every function in expr, and the functions where signs allow."""
    if expr.is_Atom or not isinstance(expr, Expr):
        return expr
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer):
        return expr.func(*(_inside(arg, facts) for arg in expr.args))
    if isinstance(expr, LogTotal):
        parts = by_variable(expr.exponent, expr.variable)
        exponent = sp.Add(*(tidy(weight, facts) * part for part, weight in parts.items()))
        lower, upper = tidy(expr.lower, facts), tidy(expr.upper, facts)
        if isinstance(expr, LogIntegral) and parts.keys() == {expr.variable} and _is_window(lower, upper):
            return exponent.xreplace({expr.variable: lower}) + expr.func(
                exponent, expr.variable, 0, factored(upper - lower)
            )
        total = expr.func(exponent, expr.variable, lower, upper)
        return total if (plain := total.written_out()) is total else tidy(plain, facts)
    if isinstance(expr, sp.Piecewise) or not (expr.is_Pow or isinstance(expr, sp.Function | sp.Max | sp.Min)):
        return expr
    if not all(isinstance(arg, Expr) for arg in expr.args):
        return expr
    arguments = [tidy(arg, facts) for arg in expr.args]
    if any(map(is_undefined, arguments)):
        return expr.func(*arguments)
    if expr.is_Pow:
        return _power(arguments[0], arguments[1], facts)
    if isinstance(expr, sp.log):
        return _log(arguments[0], facts)
    if isinstance(expr, sp.exp):
        return _exp(arguments[0])
    if isinstance(expr, sp.LambertW | sp.atan2):
        return expr.func(*arguments, evaluate=False)
    if isinstance(expr, sp.Abs) and (sign := facts.weak_sign(arguments[0])):
        return sign * arguments[0]
    if isinstance(expr, sp.Max | sp.Min):
        return _extreme(expr, arguments, facts)
    return expr.func(*arguments)


def is_undefined(expr: Expr) -> bool:
    """Whether expr is infinite or NaN, limits of integration apart."""
    if expr.is_Atom:
        return expr in (sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I)
    return bool(expr.is_Add or expr.is_Mul or expr.is_Pow or expr.is_Function) and any(
        map(is_undefined, expr.args)
    )


def _is_separate(expr: Expr) -> bool:
    return isinstance(expr, _SEPARATE) or is_opaque(expr)


def _linear_parts(expr: Expr) -> dict[Expr, Expr]:
    if _is_separate(expr):
        return {expr: sp.S.One}
    if expr.is_Add:
        total: dict[Expr, Expr] = {}
        for term in expr.args:
            for key, weight in _linear_parts(term).items():
                total[key] = total.get(key, sp.S.Zero) + weight
        return total
    if expr.is_Mul:
        split = [(factor, _linear_parts(factor)) for factor in expr.args]
        carriers = [(factor, parts) for factor, parts in split if list(parts) != [1]]
        if len(carriers) == 1:
            carrier, parts = carriers[0]
            rest = sp.Mul(*(factor for factor in expr.args if factor != carrier))
            if not any(isinstance(each, _SEPARATE) for each in generators(rest)):
                return {key: rest * weight for key, weight in parts.items()}
    return {sp.S.One: expr}


def _shortest(expr: Expr) -> Expr:
    """Return expr factored, or with its polynomial part taken out where that is shorter."""
    number, factors = factorise(expr)
    whole = factored(expr)
    sums = [factor for factor, power in factors if factor.is_Add and power == 1]
    if len(sums) != 1 or all(power > 0 for _, power in factors):
        return whole
    rest = number * sp.Mul(*(factor**power for factor, power in factors if factor != sums[0]))
    terms = [term * rest for term in sums[0].args]
    plain = sp.Add(*(term for term in terms if not sp.denom(term).free_symbols))
    apart = plain + factored(expr - plain) if plain != 0 else whole
    return min(apart, whole, key=size)


def terms_of(expr: Expr) -> dict[Expr, Expr]:
    """Return {term: coefficient}, for each log, integral or root that expr is linear in, and for 1."""
    parts = {term: _shortest(weight) for term, weight in _linear_parts(expr).items()}
    return {term: weight for term, weight in parts.items() if weight != 0}


def singular_factors(expr: Expr) -> set[Expr]:
    """Return the factors of expr's denominators, and of the arguments of its logs."""
    terms = terms_of(expr)
    logs = {*dict(factorise(term.args[0])[1]) for term in terms if isinstance(term, sp.log)}
    return logs | {factor for weight in terms.values() for factor, power in factorise(weight)[1] if power < 0}


def tidy(expr: Expr, facts: Facts) -> Expr:
    """Return expr in normal form, with logs and roots split wherever the facts give the signs."""
    expr = sp.sympify(expr)
    if expr.is_Atom or is_undefined(expr):
        return expr
    try:
        expr = _inside(expr, facts)
        if is_undefined(expr):
            return expr
        return sp.Add(*(weight * term for term, weight in terms_of(expr).items()))
    except ZeroDivisionError:
        return sp.zoo
