"""Integrals in special functions. Each rule returns the log, less the exponent's constant term.

A tail is written through the function that is small there, so that evaluation keeps its digits.
"""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser.conditions import exponential, positive, zero
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ZERO, line, log_of, varying
from symtrunc.symbolic.factoring import factored
from symtrunc.symbolic.facts import Facts, negated

Formula = Callable[[Facts], Expr]


def named_integral(f: Integrand) -> Expr | None:
    """The log of the integral, without the part of the exponent that is free of the variable."""
    rules = (_quadratic, _incomplete_gamma, _incomplete_beta, _confluent, _bessel, _circular)
    return next((value for rule in rules if (value := rule(f)) is not None), None)


def cases(facts: Facts, *arms: tuple[Boolean, Formula]) -> Expr:
    """A Piecewise of the arms that the facts allow. Some arm applies wherever the total is finite."""
    possible = []
    for condition, formula in arms:
        if condition != sp.false and not facts.refutes(condition):
            possible.append((formula(facts.given(condition)), condition))
            if facts.implies(condition):
                break
            facts = facts.given(negated(condition))
    return sp.Piecewise(*possible[:-1], (possible[-1][0], True)) if possible else sp.nan


def _root(value: Expr, facts: Facts) -> Expr:
    return exponential(log_of(value, facts) / 2)


def _linear(rate: Expr, lower: Expr, upper: Expr, facts: Facts) -> Expr:
    if lower.is_infinite or upper.is_infinite:
        end, sign = (upper, 1) if lower.is_infinite else (lower, -1)
        return rate * end - log_of(sign * rate, facts)
    mass = exponential(rate * upper) - exponential(rate * lower)
    if rate.could_extract_minus_sign():
        mass, rate = -mass, -rate
    return cases(
        facts, (zero(rate, facts), lambda _: sp.log(upper - lower)), (sp.true, lambda _: sp.log(mass / rate))
    )


def _quadratic(f: Integrand) -> Expr | None:
    if (found := f.match(f.x, f.x**2)) is None:
        return None
    (a, b), lower, upper = found, f.lower, f.upper
    bounded = not (lower.is_infinite or upper.is_infinite)

    def completed(sign: int, facts: Facts) -> tuple[Expr, list[Expr]]:
        scale, centre = _root(sign * b, facts), factored(-a / (2 * b))
        ends = [end if end.is_infinite else scale * (end - centre) for end in (lower, upper)]
        return factored(-(a**2) / (4 * b)) + sp.log(sp.sqrt(sp.pi) / (2 * scale)), ends

    def bell(facts: Facts) -> Expr:
        height, (low, high) = completed(-1, facts)
        # SymPy turns erfc(-z) into 2 - erfc(z), which cancels. The Abs prevents that.
        tails = [
            ZERO if z.is_infinite else sp.erfc(sp.Abs(z, evaluate=bool(z.is_number))) for z in (low, high)
        ]
        falling = sp.false if lower.is_infinite else positive(-a - 2 * b * lower, facts)
        rising = sp.false if upper.is_infinite else positive(a + 2 * b * upper, facts)
        return height + cases(
            facts,
            (falling, lambda _: sp.log(tails[0] - tails[1])),
            (rising, lambda _: sp.log(tails[1] - tails[0])),
            (sp.true, lambda _: sp.log(sp.erf(high) - sp.erf(low))),
        )

    def valley(facts: Facts) -> Expr:
        height, (low, high) = completed(1, facts)
        return height + sp.log(sp.erfi(high) - sp.erfi(low))

    return cases(
        f.facts,
        (positive(-b, f.facts), bell),
        (positive(b, f.facts) & bounded, valley),
        (zero(b, f.facts) & (a != 0 or bounded), lambda facts: _linear(a, lower, upper, facts)),
    )


def _power(shape: Expr, lower: Expr, upper: Expr, facts: Facts) -> Expr:
    ends = (-sp.oo if lower == 0 else sp.log(lower)), sp.log(upper)
    return _linear(shape, *ends, facts)


def _incomplete_gamma(f: Integrand) -> Expr | None:
    if (found := f.match(sp.log(f.x), f.x)) is None:
        return None
    shape, rate, lower, upper = found[0] + 1, found[1], f.lower, f.upper

    def decaying(facts: Facts) -> Expr:
        def below(_: Facts) -> Expr:
            return sp.log(gamma(sp.lowergamma, upper) - (0 if lower == 0 else gamma(sp.lowergamma, lower)))

        def above(_: Facts) -> Expr:
            return sp.log(
                gamma(sp.uppergamma, lower) - (0 if upper.is_infinite else gamma(sp.uppergamma, upper))
            )

        def gamma(kind: type, end: Expr) -> Expr:
            return kind(shape, -rate * end, evaluate=False)

        before_peak = (
            sp.true
            if lower == 0
            else sp.false
            if upper.is_infinite
            else positive(shape + rate * upper, facts)
        )
        return cases(facts, (before_peak, below), (sp.true, above)) - shape * log_of(-rate, facts)

    def growing(_: Facts) -> Expr:
        if lower == 0:
            return shape * sp.log(upper) + sp.log(sp.hyper([shape], [shape + 1], rate * upper) / shape)
        # On the cut the two imaginary parts are equal.
        low, high = (end**shape * sp.expint(1 - shape, -rate * end) for end in (lower, upper))
        return sp.log(sp.re(low - high, evaluate=False))

    return cases(
        f.facts,
        (positive(-rate, f.facts), decaying),
        (positive(rate, f.facts) & (not upper.is_infinite), growing),
        (zero(rate, f.facts), lambda facts: _power(shape, lower, upper, facts)),
    )


def _second_log(f: Integrand, *others: Expr) -> tuple[Expr, Expr, Expr] | None:
    """(b, sign, c) for the one term b·log(c + sign·x), c > 0, that there is besides log x and `others`."""
    extra = varying(f.terms) - {sp.log(f.x), *others}
    if len(extra) != 1 or not isinstance(key := extra.pop(), sp.log) or not f.facts.nonnegative(f.lower):
        return None
    parts = line(key.args[0], f.x)
    if parts is None or abs(parts[0]) != 1 or f.facts.sign(parts[1]) != 1:
        return None
    return f.terms[key], *parts


def _incomplete_beta(f: Integrand) -> Expr | None:
    if (found := _second_log(f)) is None:
        return None
    (b, sign, c), a = found, f.terms.get(sp.log(f.x), ZERO) + 1
    if f.lower == 0 and not f.upper.is_infinite:
        return (
            a * sp.log(f.upper) + b * sp.log(c) + sp.log(sp.hyper([a, -b], [a + 1], -sign * f.upper / c) / a)
        )
    if f.upper == (c if sign < 0 else sp.oo):
        power, rest = (b + 1, 1 - f.lower / c) if sign < 0 else (-a - b, c / (c + f.lower))
        return (
            (a + b) * sp.log(c)
            + power * sp.log(rest)
            + sp.log(sp.hyper([power, 1 - a], [power + 1], rest) / power)
        )
    ends = (end / c if sign < 0 else end / (c + end) for end in (f.lower, f.upper))
    return (a + b) * sp.log(c) + sp.log(sp.betainc(a, b + 1 if sign < 0 else -a - b, *ends))


def _confluent(f: Integrand) -> Expr | None:
    """A beta density, tilted."""
    if (found := _second_log(f, f.x)) is None or (f.lower, f.upper, found[1]) != (0, found[2], -1):
        return None
    a, b, c = f.terms.get(sp.log(f.x), ZERO) + 1, found[0] + 1, found[2]
    whole = sp.loggamma(a) + sp.loggamma(b) - sp.loggamma(a + b) + (a + b - 1) * sp.log(c)
    return whole + sp.log(sp.hyper([a], [a + b], f.terms.get(f.x, ZERO) * c))


def _bessel(f: Integrand) -> Expr | None:
    """The generalised inverse Gaussian, with the gamma and the inverse gamma at its edges."""
    if (f.lower, f.upper) != (0, sp.oo) or (found := f.match(sp.log(f.x), f.x, 1 / f.x)) is None:
        return None
    order, a, b = found[0] + 1, -found[1], -found[2]
    return cases(
        f.facts,
        (zero(b, f.facts), lambda _: sp.loggamma(order) - order * sp.log(a)),
        (zero(a, f.facts), lambda _: sp.loggamma(-order) + order * sp.log(b)),
        (sp.true, lambda _: order / 2 * sp.log(b / a) + sp.log(2 * sp.besselk(order, 2 * sp.sqrt(a * b)))),
    )


def _circular(f: Integrand) -> Expr | None:
    """The von Mises law over whole periods, or over half-periods between the cosine's extremes."""
    if (found := f.wave()) is None:
        return None
    (a, b, frequency), length = found, f.upper - f.lower
    turns = sp.expand(frequency * length / (2 * sp.pi))
    halves = b == 0 and (2 * turns).is_Integer and sp.expand(frequency * f.lower / sp.pi).is_Integer
    if not (turns.is_Integer or halves):
        return None
    return sp.log(length * sp.besseli(0, a if b == 0 else b if a == 0 else sp.sqrt(a**2 + b**2)))
