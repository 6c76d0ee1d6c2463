"""Zeros of an expression in one unknown, by undoing monotone functions and by the quadratic formula."""

from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, terms_of, tidy
from symtrunc.symbolic.factoring import coefficients, factorise, generators, is_zero
from symtrunc.symbolic.facts import Facts, at_least_zero

_INVERSES = {sp.tanh: sp.atanh, sp.atanh: sp.tanh, sp.atan: sp.tan, sp.sinh: sp.asinh, sp.asinh: sp.sinh}


@dataclass(frozen=True)
class Zero:
    """A solution, which exists where every entry of `needs` is positive."""

    value: Expr
    needs: tuple[Expr, ...] = ()


def has_steps(expr: Expr, unknowns: tuple[Symbol, ...]) -> bool:
    """Whether expr may jump, which its derivative does not show."""
    return any(part.has(*unknowns) for part in expr.atoms(sp.Piecewise, sp.floor, sp.ceiling, sp.sign))


def is_affine(expr: Expr, unknowns: tuple[Symbol, ...]) -> bool:
    if has_steps(expr, unknowns):
        return False
    slopes = (expr.diff(unknown) for unknown in unknowns)
    return not any(factor.has(*unknowns) for slope in slopes for factor, _ in factorise(slope)[1])


def moving_part(expr: Expr, unknown: Symbol) -> Expr:
    """Return, expanded, the factors of the numerator of expr that hold the unknown."""
    return sp.expand_mul(sp.Mul(*_moving_factors(expr, unknown)))


def _moving_factors(expr: Expr, unknown: Symbol) -> list[Expr]:
    return [factor for factor, power in factorise(expr)[1] if power > 0 and factor.has(unknown)]


def trend_of(expr: Expr, unknown: Symbol, facts: Facts) -> int | None:
    """Return 1 where expr is proved never to fall with the unknown, and -1 never to rise."""
    if has_steps(expr, (unknown,)) or expr.has(sp.Abs, sp.Max, sp.Min, sp.tan):
        return None
    poles = (factor for factor, power in factorise(expr)[1] if power < 0 and factor.has(unknown))
    return facts.weak_sign(expr.diff(unknown)) if all(map(facts.weak_sign, poles)) else None


def as_polynomial(expr: Expr, unknown: Symbol) -> tuple[Expr, list[Expr]] | None:
    """Return the one function of the unknown that expanded expr is a polynomial in, and the coefficients."""
    carriers = [each for each in generators(expr) if each.has(unknown)]
    if len(carriers) == 2 and unknown in carriers:
        carriers.remove(unknown)
    if len(carriers) != 1:
        return None
    parts = coefficients(expr, carriers[0])
    return None if any(part.has(unknown) for part in parts) else (carriers[0], parts)


def zero_of(expr: Expr, unknown: Symbol, facts: Facts) -> Zero | None:
    """Return the only zero of expr that the facts allow, or None where that cannot be shown."""
    factors = _moving_factors(expr, unknown)
    if len(factors) > 1:
        factors = [factor for factor in factors if not facts.sign(factor)]
    if len(factors) != 1:
        return None
    found = as_polynomial(factors[0], unknown)
    if found is None:
        return _zero_of_logs(factors[0], unknown, facts)
    carrier, (constant, *middle, leading) = found
    if any(part != 0 for part in middle):
        return None
    facts.needed_sign(leading)
    power = sp.Pow(carrier, len(middle) + 1, evaluate=False) if middle else carrier
    return preimage(power, -constant / leading, unknown, facts)


def _zero_of_logs(expr: Expr, unknown: Symbol, facts: Facts) -> Zero | None:
    """Solve Σ weight · log(argument) + rest = 0, where the weights are in rational proportion."""
    terms = terms_of(tidy(expr, facts))
    logs = {term: weight for term, weight in terms.items() if term.has(unknown)}
    if any(weight.has(unknown) for weight in terms.values()) or not logs:
        return None
    unit = next(iter(logs.values()))
    powers = {term: tidy(weight / unit, facts) for term, weight in logs.items()}
    if not all(isinstance(term, sp.log) and power.is_Rational for term, power in powers.items()):
        return None
    facts.needed_sign(unit)
    rest = sp.Add(*(weight * term for term, weight in terms.items() if term not in logs))
    inside = sp.Mul(*(term.args[0] ** power for term, power in powers.items()))
    return zero_of(inside - tidy(sp.exp(-rest / unit), facts), unknown, facts)


def preimage(function: Expr, level: Expr, unknown: Symbol, facts: Facts) -> Zero | None:
    """Solve function = level, where the function is the unknown or a monotone function of what holds it."""
    level = tidy(level, facts)
    if function == unknown:
        return None if is_undefined(level) else Zero(level)
    needs: tuple[Expr, ...] = (level,)
    if isinstance(function, sp.log):
        inner, target, needs = function.args[0], sp.exp(level), ()
    elif function.func in _INVERSES:
        inner, target = function.args[0], _INVERSES[function.func](level)
        needs = {sp.tanh: (1 - level**2,), sp.atan: (sp.pi**2 / 4 - level**2,)}.get(function.func, ())
    elif not (function.is_Pow or isinstance(function, sp.exp)):
        return None
    elif not function.base.has(unknown):
        inner, target = function.exp, sp.log(level) / sp.log(function.base)
    elif function.exp.has(unknown):
        return None
    else:
        sign = facts.weak_sign(function.base) if function.exp.is_Integer else 1
        if sign is None:
            return None
        needs = (level * sign**function.exp,)
        inner, target = function.base, sign * needs[0] ** (1 / function.exp)
    facts = facts.given(*(at_least_zero(need, strict=True) for need in needs))
    target = tidy(target, facts)
    zero = None if is_undefined(target) else zero_of(inner - target, unknown, facts)
    return None if zero is None else Zero(zero.value, needs + zero.needs)


def falling_root(parts: list[Expr], facts: Facts) -> Zero | None:
    """Return the root at which a quadratic, given by its coefficients, goes from positive to negative."""
    constant, linear, square = parts
    discriminant = tidy(linear**2 - 4 * square * constant, facts)
    if facts.sign(discriminant) == -1 or is_zero(discriminant):
        return None
    root = sp.sqrt(discriminant)
    if not facts.sign(square) and facts.sign(constant):
        return Zero(tidy(2 * constant / (root - linear), facts), (discriminant,))
    if facts.needed_sign(square):
        return Zero(tidy(-(linear + root) / (2 * square), facts), (discriminant,))
    return None


def all_zeros(expr: Expr, unknown: Symbol, facts: Facts) -> list[Zero] | None:
    """Return every zero of a product of solvable factors, or of a quadratic."""
    zeros = [zero_of(factor, unknown, facts) for factor in _moving_factors(expr, unknown)]
    found = as_polynomial(moving_part(expr, unknown), unknown)
    if None in zeros and found and found[0] == unknown and len(found[1]) == 3:
        zeros = [falling_root([sign * part for part in found[1]], facts) for sign in (1, -1)]
    return None if None in zeros else list(filter(None, zeros))


def bound_on(slack: Expr, unknown: Symbol, facts: Facts) -> tuple[int, Expr] | None:
    """Return (1, bound) where slack ≥ 0 says unknown ≥ bound, and (-1, bound) where it says ≤."""
    slack = facts.reduced(slack)
    if not slack.has(unknown):
        return None
    direction = facts.needed_sign(slack.diff(unknown))
    zero = zero_of(slack, unknown, facts) if direction else None
    if direction is None or zero is None or not all(facts.nonnegative(need) for need in zero.needs):
        return None
    return direction, zero.value
