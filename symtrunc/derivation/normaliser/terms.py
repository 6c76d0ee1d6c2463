"""An exponent as a linear combination of functions of one variable."""

from collections import defaultdict
from collections.abc import Mapping

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.symbolic.factoring import factored, factorise, size
from symtrunc.symbolic.facts import Facts

Terms = Mapping[Expr, Expr]
"""Function of the variable → its coefficient. The key 1 holds the part that is free of the variable."""

ONE, ZERO = sp.S.One, sp.S.Zero


def factors(expr: Expr) -> list[Expr]:
    """The factors of `expr`, with each sum in it factored."""
    found = []
    for factor in sp.Mul.make_args(expr):
        if factor.is_Add and not factor.is_number and not factor.has(sp.oo, -sp.oo):
            number, powers = factorise(factor)
            found += [number, *(base**power for base, power in powers)]
        else:
            found.append(factor)
    return found


def log_of(expr: Expr, facts: Facts, variable: Symbol | None = None) -> Expr:
    """The log of a positive `expr`, split over the factors whose sign is known or does not matter."""
    logs, unsigned = [], ONE
    for part in factors(expr):
        base, power = (part, ONE) if part.is_Rational else part.as_base_exp()
        if (split := _log_of_power(base, power, facts, variable)) is None:
            unsigned *= part
        else:
            logs.append(split[0])
            unsigned *= split[1]
    return sp.Add(*logs, ZERO if unsigned.is_number else sp.log(unsigned))


def _log_of_power(base: Expr, power: Expr, facts: Facts, x: Symbol | None) -> tuple[Expr, int] | None:
    """The log of |base**power|, and its sign."""
    if base == sp.E:
        return power, 1
    if isinstance(base, sp.gamma | sp.factorial | sp.binomial | sp.beta | sp.RisingFactorial):
        return power * _log_of_gammas(base), 1
    if not power.is_integer:
        return power * log_of(base, facts, x), 1
    if sign := facts.sign(base) or facts.weak_sign(base):
        inner = sp.log(sign * base) if power == 1 else log_of(sign * base, facts, x)
        return power * inner, sign**power
    if not power.is_even:
        return None
    return (power * sp.log(abs(base)) if x is not None and base.has(x) else power / 2 * sp.log(base**2)), 1


def log_gamma(z: Expr) -> Expr:
    """log Γ(z), which SymPy would write through a large factorial at a large z."""
    if (2 * z).is_Integer and 0 < z <= 6:
        return sp.expand_log(sp.log(sp.gamma(z)))
    return sp.loggamma(z, evaluate=not (z.is_Rational and z > 0))


def _log_of_gammas(function: Expr) -> Expr:
    a, b = function.args[0], function.args[-1]
    if isinstance(function, sp.binomial):
        return log_gamma(a + 1) - log_gamma(b + 1) - log_gamma(a - b + 1)
    if isinstance(function, sp.beta):
        return log_gamma(a) + log_gamma(b) - log_gamma(a + b)
    if isinstance(function, sp.RisingFactorial):
        return log_gamma(a + b) - log_gamma(a)
    return log_gamma(a + 1 if isinstance(function, sp.factorial) else a)


def terms_of(expr: Expr, x: Symbol, facts: Facts) -> Terms:
    """Multiply out `expr` in x alone, with logs split and linear arguments of logs monic."""
    found = _terms(expr, x, facts)
    tidied = {key: value if key == 1 else compact(value) for key, value in found.items()}
    return {ONE: ZERO} | {key: value for key, value in tidied.items() if value != 0}


def varying(terms: Terms) -> set[Expr]:
    """The functions of the variable."""
    return set(terms) - {ONE}


def joined(terms: Terms) -> Expr:
    """The exponent that `terms` stand for."""
    return sp.Add(*(key * value for key, value in terms.items()))


def line(expr: Expr, x: Symbol) -> tuple[Expr, Expr] | None:
    """The slope and intercept of `expr`, if it is linear in x."""
    if not expr.is_polynomial(x):
        return None
    slope = expr.diff(x)
    return None if slope.has(x) else (slope, expr.xreplace({x: ZERO}))


def compact(value: Expr) -> Expr:
    """Bring a sum of quotients over one denominator, where terms may cancel."""
    if not value.is_Add or not any(power.exp.is_negative for power in value.atoms(sp.Pow)):
        return value
    return min(value, factored(value), key=size)


def _sum(parts: list[Terms]) -> Terms:
    total: dict[Expr, list[Expr]] = defaultdict(list)
    for part in parts:
        for key, value in part.items():
            total[key].append(value)
    return {key: sp.Add(*values) for key, values in total.items()}


def _product(first: Terms, second: Terms, x: Symbol) -> Terms:
    parts: list[Terms] = []
    for (f, a), (g, b) in ((p, q) for p in first.items() for q in second.items()):
        scale, key = sp.powsimp(f * g).as_independent(x, as_Add=False) if f != 1 != g else (ONE, f * g)
        parts.append({key: scale * a * b})
    return _sum(parts)


def _terms(expr: Expr, x: Symbol, facts: Facts) -> Terms:
    if x not in expr.free_symbols:
        return {ONE: expr}
    if expr.is_Add:
        return _sum([_terms(term, x, facts) for term in expr.args])
    if expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and 1 < expr.exp <= 12):
        total: Terms = {ONE: ONE}
        for factor in expr.args if expr.is_Mul else [expr.base] * int(expr.exp):
            total = _product(total, _terms(factor, x, facts), x)
        return total
    if isinstance(expr, sp.log):
        return _log_terms(expr.args[0], x, facts)
    if isinstance(expr, sp.exp) or (expr.is_Pow and not expr.base.has(x)):
        base, power = expr.as_base_exp()
        inner = _terms(power * sp.log(base), x, facts)
        powers = {key: value for key, value in inner.items() if isinstance(key, sp.log)}
        rest = {key: value for key, value in inner.items() if key != 1 and key not in powers}
        key = sp.Mul(*(key.args[0] ** value for key, value in powers.items()), sp.exp(joined(rest)))
        return {key: sp.exp(inner.get(ONE, ZERO))}
    if expr.is_Pow and not expr.exp.has(x):
        return _power_terms(expr.base, expr.exp, x, facts)
    if isinstance(expr, sp.sin | sp.cos) and (parts := expr.args[0].as_independent(x, as_Add=True))[0] != 0:
        phase, angle = parts[0] - (sp.pi / 2 if isinstance(expr, sp.sin) else 0), parts[1]
        return _terms(sp.cos(phase) * sp.cos(angle) - sp.sin(phase) * sp.sin(angle), x, facts)
    return {expr: ONE}


def _power_terms(base: Expr, power: Expr, x: Symbol, facts: Facts) -> Terms:
    if base.is_Add:
        base = sp.factor_terms(joined(_terms(base, x, facts)))
    scale, inner = base.as_independent(x, as_Add=False)
    sign = 1 if power.is_integer else facts.sign(scale)
    if not sign:
        return {base**power: ONE}
    root, order = (sign * inner).as_base_exp()
    key = root ** (order * power) if facts.nonnegative(root) else (sign * inner) ** power
    return {key: (sign * scale) ** power}


def _log_terms(argument: Expr, x: Symbol, facts: Facts) -> Terms:
    if argument.is_Add:
        argument = joined(_terms(argument, x, facts))
    split = log_of(argument, facts, x)
    if not isinstance(split, sp.log) or sp.count_ops(split) < sp.count_ops(argument):
        parts = []
        for term in sp.Add.make_args(split):
            scale, key = term.as_independent(x, as_Add=False)
            settled = isinstance(key, sp.log) and not key.args[0].is_Mul
            parts.append(
                _product({ONE: scale}, _monic(key, x, facts) if settled else _terms(key, x, facts), x)
            )
        return _sum(parts)
    return _monic(split, x, facts)


def _monic(log: Expr, x: Symbol, facts: Facts) -> Terms:
    parts = line(log.args[0], x)
    if parts is None or not (sign := facts.sign(parts[0])):
        return {log: ONE}
    scale = sign * parts[0]
    return {sp.log(sign * x + sp.expand_mul(parts[1] / scale)): ONE, ONE: log_of(scale, facts)}
