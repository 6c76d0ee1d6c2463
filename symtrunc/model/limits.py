"""Limits on declarations, and construction of expressions within them.

SymPy evaluates as it builds, so a limit has to be checked before the operation that would break it.
"""

import math
from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.errors import LimitError

MAX_CHARACTERS = 100_000
MAX_SIZE = 2000  # names, numbers and operations in one expression
MAX_DEPTH = 40
MAX_DIGITS = 1000
MAX_EXPONENT = 1000  # also bounds the numbers given to factorial and its kin
MAX_ROOT = 10**20  # the denominator of the exponent of a number
MAX_TERMS = 500  # of an expression once it is multiplied out
MAX_DEGREE = 100  # of a sum that has to be multiplied out
MAX_PARAMETERS = 12
MAX_COORDINATES = 16
MAX_PIECES = 64

_LARGEST_ARGUMENT = dict.fromkeys((sp.factorial, sp.gamma, sp.loggamma, sp.beta, sp.binomial), MAX_EXPONENT)
_LARGEST_ARGUMENT |= dict.fromkeys(
    (sp.besseli, sp.besselk, sp.zeta, sp.lowergamma, sp.uppergamma), MAX_DEGREE
)


def require_at_most(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise LimitError(f"{what}: the limit is {limit}. Write the problem in a smaller form.")


def build(head: Any, *arguments: Any) -> Any:
    """Return head(*arguments), unless it or the work to evaluate it is past a limit."""
    if head is sp.Pow:
        _check_power(*arguments)
    elif head is sp.exp:
        _check_power(sp.E, *arguments)
    elif head is sp.binomial and not arguments[0].is_Rational:
        # Of a top such as pi, SymPy would multiply out the whole falling factorial.
        return head(*arguments, evaluate=not arguments[0].is_number)
    elif head in _LARGEST_ARGUMENT and (head is not sp.binomial or arguments[1].is_number):
        for argument in arguments:
            if argument.is_number and argument.is_extended_real:
                require_at_most(
                    abs(argument), _LARGEST_ARGUMENT[head], f"A number given to {head} is too large"
                )
    result = head(*arguments)
    if isinstance(result, Expr):
        _check_numbers(result)
    return result


def substitute(expression: Basic, values: Mapping[Symbol, Expr]) -> Any:
    """Return `expression.xreplace(values)`, built within the limits."""
    if not expression.args:
        if isinstance(expression, Expr):
            _check_numbers(expression)
        return values.get(expression, expression)
    return build(expression.func, *(substitute(part, values) for part in expression.args))


def check_size(expression: Basic) -> None:
    """Refuse an expression that is too large or too deep, without recursion."""
    level, size, depth = [expression], 0, 0
    while level:
        size, depth = size + len(level), depth + 1
        # A quotient or a difference takes two levels of SymPy's tree.
        require_at_most(size / 3, MAX_SIZE, "An expression is too long")
        require_at_most(depth / 2, MAX_DEPTH, "An expression is nested too deeply")
        level = [*node.args for node in level]


def expanded_terms(expression: Basic) -> int:
    """Return a bound on the terms of `expression` multiplied out; refuse it if any part has too many."""
    counts = [expanded_terms(part) for part in expression.args]
    terms = 1
    if expression.is_Add:
        terms = sum(counts)
    elif expression.is_Mul:
        terms = math.prod(counts)
    elif expression.is_Pow and counts[0] > 1:
        power = int(abs(_rational_term(expression.exp)))
        require_at_most(power, MAX_DEGREE, f"The power {expression} is too high to multiply out")
        terms = math.comb(counts[0] + power - 1, power)
    require_at_most(terms, MAX_TERMS, "An expression has too many terms once multiplied out")
    return terms


def _rational_term(expression: Expr) -> Expr:
    return expression.as_coeff_Add(rational=True)[0]


def _digits(number: Expr) -> float:
    return math.log10(max(abs(number.p), number.q))


def _check_power(base: Expr, exponent: Expr) -> None:
    power = abs(_rational_term(exponent))
    digits = max(map(_digits, base.atoms(sp.Rational)), default=0)
    if not exponent.is_Rational:
        # 2**(n - x) is left alone for now, but a later expansion computes 2**n.
        require_at_most(power * digits / 100, MAX_DIGITS, "A power has too many digits")
    elif base.is_Rational:
        require_at_most(power * digits, MAX_DIGITS, "A power has too many digits")
    else:
        require_at_most(power, MAX_EXPONENT, "An exponent is too large")
    if exponent.is_Rational and not exponent.is_Integer:
        _check_root(base.as_coeff_Mul()[0] if base.free_symbols else base, exponent.q)
    # SymPy turns exp(k*log(a)) into a**k.
    for product in exponent.atoms(sp.Mul):
        if any(isinstance(factor, sp.log) for factor in product.args):
            require_at_most(abs(product.as_coeff_Mul()[0]), MAX_EXPONENT, "An exponent is too large")


def _check_root(number: Expr, order: int) -> None:
    """SymPy may solve a polynomial of this degree, and moves uneven powers of primes under the root."""
    if number in (0, 1, sp.E):
        return
    parts = (number.numerator, number.denominator) if number.is_Rational and order > MAX_EXPONENT else ()
    counts = [sp.Integer(abs(part)).factors(limit=2**15).values() for part in parts]
    uneven = any(len({k for k in each if math.gcd(k, order) == 1}) > 1 for each in counts)
    require_at_most(order, MAX_EXPONENT if uneven else MAX_ROOT, "A root of a number is of too high an order")


def _check_numbers(expression: Expr) -> None:
    for number in expression.atoms(sp.Rational):
        require_at_most(_digits(number), MAX_DIGITS, "A number has too many digits")
    if expression.args and expression.is_number:
        size = abs(expression.evalf(5))
        if size.is_Float and size:
            require_at_most(abs(sp.log(size)) / math.log(10), MAX_DIGITS, "A number has too many digits")
