"""A formula for b, written as a person would write it."""

import math

import sympy as sp
from sympy import Expr

from symtrunc.derivation.normaliser.functions import expm1
from symtrunc.symbolic.facts import Facts

_LARGEST_FACTORIAL = 200


def polished(value: Expr, facts: Facts) -> Expr:
    """Use the symbols' signs, take numbers and exps out of logs, and take out of cases what they share."""
    signs = {s: facts.sign(s) == 1 for s in sp.ordered(value.free_symbols) if facts.nonnegative(s)}
    twins = {s: sp.Dummy(**{"positive" if strict else "nonnegative": True}) for s, strict in signs.items()}
    value = value.xreplace(twins).xreplace({twin: symbol for symbol, twin in twins.items()})
    value = value.replace(sp.exp, lambda z: sp.exp(min(z, sp.factor_terms(z), key=sp.count_ops)))
    return value.replace(sp.log, _split_log).replace(sp.Piecewise, _cases_less_shared)


def _split_log(argument: Expr) -> Expr:
    if argument.is_Add and not argument.has(sp.Piecewise):
        argument = min(argument, sp.factor_terms(sp.together(argument)), key=sp.count_ops)
    numbers, others = sp.sift(
        sp.Mul.make_args(argument), lambda part: bool(part.is_number and part.is_positive), binary=True
    )
    powers, others = sp.sift(others, lambda part: isinstance(part, sp.exp), binary=True)
    outside = sp.Add(sp.expand_log(sp.log(sp.Mul(*numbers))), *(power.args[0] for power in powers))
    return outside + sp.log(sp.Mul(*others))


def _cases_less_shared(*arms: sp.Tuple) -> Expr:
    shared = sp.Add(*set.intersection(*(set(sp.Add.make_args(value)) for value, _ in arms)))
    return shared + sp.Piecewise(*((value - shared, condition) for value, condition in arms))


def finished(b: Expr) -> Expr:
    """The last touches, which would hinder further algebra."""
    b = b.replace(sp.Mul, _with_one_exp).replace(sp.Add, _shorter).replace(sp.Piecewise, _careful_near_case)
    return _with_one_number(b)


def _with_one_exp(*factors: Expr) -> Expr:
    powers, others = sp.sift(factors, lambda factor: isinstance(factor, sp.exp), binary=True)
    return sp.Mul(*others, sp.exp(sp.Add(*(power.args[0] for power in powers))))


def _shorter(*terms: Expr) -> Expr:
    """The derivation completes squares to show signs, but x² + x + 1 reads better multiplied out."""
    total = sp.Add(*terms)
    quadratic = len(total.free_symbols) == 1 and total.is_polynomial() and sp.total_degree(total) == 2
    return min(total, sp.expand(total), key=sp.count_ops) if quadratic else total


def _careful_near_case(*arms: sp.Tuple) -> Expr:
    """Beside a removable singularity exp(z) - 1 has no digits left in floats, and expm1(z) has all."""

    def difference(*terms: Expr) -> Expr:
        first, *others = sorted(
            terms, key=lambda term: (not term.is_number, not term.could_extract_minus_sign())
        )
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(-sp.Add(*others) / first)]
        if not all(power.free_symbols for _, power in powers):
            return sp.Add(*terms)
        return -first * expm1(sp.factor_terms(sp.Add(*(power * sp.log(base) for base, power in powers))))

    if not any(isinstance(condition, sp.Eq) for _, condition in arms):
        return sp.Piecewise(*arms)
    return sp.Piecewise(*((value.replace(sp.Add, difference), condition) for value, condition in arms))


def _with_one_number(b: Expr) -> Expr:
    """Join the logs of numbers, such as log(2)/2 + log(π)/2, where that is shorter."""
    numbers = [term for term in sp.Add.make_args(b) if _is_log_of_number(term.as_coeff_Mul()[1])]
    root = math.lcm(*(term.as_coeff_Mul()[0].q for term in numbers))
    if any(abs(root * term.as_coeff_Mul()[0]) > _LARGEST_FACTORIAL for term in numbers):
        return b
    product = sp.Mul(*(sp.exp(root * term.doit()) for term in numbers))
    apart, whole = sp.Add(*numbers), sp.log(product) / root
    return b - apart + min(whole, apart, key=lambda form: len(str(form)))


def _is_log_of_number(expr: Expr) -> bool:
    if isinstance(expr, sp.loggamma):
        return bool(expr.args[0].is_Integer and expr.args[0] <= _LARGEST_FACTORIAL)
    return isinstance(expr, sp.log) and (expr.args[0].is_Rational or expr.args[0] == sp.pi)
