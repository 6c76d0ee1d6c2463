"""Integrals between any limits, in named functions. A rule gives the log, less the exponent's constant term.

A tail is written through the function that is small there, so that evaluation keeps its digits.
"""

from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import Expr

from symtrunc.derivation.normaliser.antiderivatives import by_antiderivative
from symtrunc.derivation.normaliser.carriers import multiplied_out
from symtrunc.derivation.normaliser.conditions import cases, exponential, positive, root_of, zero
from symtrunc.derivation.normaliser.functions import lowergamma, uppergamma
from symtrunc.derivation.normaliser.named_sums import elementary_hyper
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE, ZERO, compact, line, log_of, varying
from symtrunc.symbolic.factoring import factored, is_square_root
from symtrunc.symbolic.facts import Facts


def _erfc(z: Expr) -> Expr:
    """erfc(|z|). SymPy turns erfc(-z) into 2 - erfc(z), which cancels; the Abs prevents that."""
    if z.is_infinite:
        return ZERO
    roots, others = sp.sift(sp.Mul.make_args(z), is_square_root, binary=True)
    return sp.erfc(sp.Mul(*roots) * sp.Abs(sp.Mul(*others)))


def _linear(rate: Expr, lower: Expr, upper: Expr, facts: Facts) -> Expr:
    sign = 1 if lower.is_infinite else -1 if upper.is_infinite else facts.sign(rate)
    if sign:
        width = upper - lower if not (lower.is_infinite or upper.is_infinite) else None
        share = ONE if width is None else 1 - exponential(-sign * rate * width)
        return rate * (upper if sign > 0 else lower) + sp.log(share) - log_of(sign * rate, facts)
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
        scale, centre = root_of(sign * b, facts), factored(-a / (2 * b))
        ends = [end if end.is_infinite else scale * (end - centre) for end in (lower, upper)]
        return factored(-(a**2) / (4 * b)) + log_of(sp.sqrt(sp.pi) / (2 * scale), facts), ends

    def bell(facts: Facts) -> Expr:
        height, (low, high) = completed(-1, facts)
        falling = sp.false if lower.is_infinite or low == 0 else positive(low, facts, strict=False)
        rising = sp.false if upper.is_infinite or high == 0 else positive(-high, facts, strict=False)
        return height + cases(
            facts,
            (falling, lambda _: sp.log(_erfc(low) - _erfc(high))),
            (rising, lambda _: sp.log(_erfc(high) - _erfc(low))),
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


def _by_parts(f: Integrand) -> Expr | None:
    """Polynomials, exponentials and waves, times exp(ax + bx²)."""
    if (split := multiplied_out(f)) is None or (found := split[1].match(f.x, f.x**2)) is None:
        return None
    if found[1] != 0 and any(rate.has(sp.I) for rate in split[0]):
        return None
    masses = [_polynomial_mass(p, found[0] + rate, found[1], f) for rate, p in split[0].items()]
    waves, others = sp.sift(masses, lambda mass: mass.has(sp.I), binary=True)
    total = sp.Add(*others, factored(sp.expand(sp.Add(*waves), complex=True)))
    return None if total.has(sp.nan, sp.I) else sp.piecewise_fold(sp.log(total))


def _polynomial_mass(polynomial: Expr, a: Expr, b: Expr, f: Integrand) -> Expr:
    """∫ P·exp(g) for g = ax + bx², from P = Q' + Q·g' + r: it is Q·exp(g) at the ends, plus r·∫ exp(g)."""
    x = f.x

    def reduced(exponent: Expr, facts: Facts) -> Expr:
        left, primitive = polynomial, ZERO
        for _ in range(sp.degree(polynomial, x) + 1):
            quotient = sp.quo(left, exponent.diff(x), x) if exponent != 0 else ZERO
            left = sp.cancel(left - quotient.diff(x) - quotient * exponent.diff(x))
            primitive += quotient
        if exponent == 0:
            left, primitive = ZERO, sp.Poly(polynomial, x).integrate().as_expr()
        low, high = (
            ZERO if end.is_infinite else factored(primitive.subs(x, end)) * sp.exp(exponent.subs(x, end))
            for end in (f.lower, f.upper)
        )
        if left == 0:
            return high - low
        return high - low + left * exponential(_quadratic(replace(f, exponent=exponent, facts=facts)))

    bounded = not (f.lower.is_infinite or f.upper.is_infinite)
    flat = sp.false if a.has(sp.I) else zero(a, f.facts) & bounded
    return cases(
        f.facts,
        (zero(b, f.facts) & flat, partial(reduced, ZERO)),
        (zero(b, f.facts) & (a != 0), partial(reduced, a * x)),
        (sp.sympify(b != 0), partial(reduced, a * x + b * x**2)),
    )


def _gamma(f: Integrand) -> Expr | None:
    if (found := f.match(sp.log(f.x), f.x)) is None:
        return None
    shape, rate, lower, upper = compact(found[0] + 1), found[1], f.lower, f.upper

    def part(kind: type, end: Expr) -> Expr:
        return ZERO if end == 0 or end.is_infinite else kind(shape, -rate * end)

    def decaying(facts: Facts) -> Expr:
        early = lower == 0 or (not upper.is_infinite and positive(shape + rate * upper, facts))
        return shape * log_of(-1 / rate, facts) + cases(
            facts,
            (sp.sympify(early), lambda _: sp.log(part(lowergamma, upper) - part(lowergamma, lower))),
            (sp.true, lambda _: sp.log(part(uppergamma, lower) - part(uppergamma, upper))),
        )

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
        (
            zero(rate, f.facts),
            partial(_linear, shape, -sp.oo if lower == 0 else sp.log(lower), sp.log(upper)),
        ),
    )


def second_log(f: Integrand, *others: Expr) -> tuple[Expr, Expr, Expr] | None:
    """(b, sign, c) for the one term b·log(c + sign·x), c > 0, that there is besides log x and `others`."""
    extra = varying(f.terms) - {sp.log(f.x), *others}
    if len(extra) != 1 or not isinstance(key := extra.pop(), sp.log) or not f.facts.nonnegative(f.lower):
        return None
    parts = line(key.args[0], f.x)
    if parts is None or abs(parts[0]) != 1 or f.facts.sign(parts[1]) != 1:
        return None
    return f.terms[key], *parts


def _beta(f: Integrand) -> Expr | None:
    if (found := second_log(f)) is None:
        return None
    (power, sign, c), a = found, f.terms.get(sp.log(f.x), ZERO) + 1
    scale = (a + power) * sp.log(c)
    u = sp.Dummy(positive=True)
    if not f.upper.is_infinite and (series := elementary_hyper([a, -power], [a + 1], -sign * u)) is not None:
        low, high = (sp.expand_mul(u**a / a * series).subs(u, end / c) for end in (f.lower, f.upper))
        if a > 0 and not (high - low).has(sp.nan, sp.zoo):
            return scale + sp.log(factored(high) - factored(low))

    # In t, which runs over part of (0, 1), the integrand is t^(a - 1)·(1 - t)^(b - 1).
    b = power + 1 if sign < 0 else -a - power
    low, high = (ONE if e.is_infinite else e / c if sign < 0 else e / (c + e) for e in (f.lower, f.upper))
    early = low == 0 or (high != 1 and positive(a * (1 - low) - b * low, f.facts))
    return scale + cases(
        f.facts,
        (sp.sympify(early), lambda _: sp.log(sp.betainc(a, b, low, high))),
        (sp.true, lambda _: sp.log(sp.betainc(b, a, factored(1 - high), factored(1 - low)))),
    )


def _inverse_gaussian(f: Integrand) -> Expr | None:
    """x^(-3/2)·exp(-ax - b/x), whose distribution function has two normal tails."""
    if (found := f.match(sp.log(f.x), f.x, 1 / f.x)) is None or found[0] != -sp.Rational(3, 2):
        return None
    a, b = -found[1], -found[2]
    if f.facts.sign(b) != 1 or a == 0:
        return None

    def tail(end: Expr, side: int, facts: Facts) -> Expr:
        """The mass below `end` if `side` is 1, and above it if -1, for an end on that side of √(b/a)."""
        if end == 0 or end.is_infinite:
            return ZERO
        near, far = (factored(root_of(b / end, facts) + k * root_of(a * end, facts)) for k in (-1, 1))
        return _erfc(near) + side * sp.exp(4 * root_of(a * b, facts)) * sp.erfc(far)

    def decaying(facts: Facts) -> Expr:
        lower, upper = (partial(tail, end, facts=facts) for end in (f.lower, f.upper))
        below = sp.false if f.upper.is_infinite else positive(b - a * f.upper**2, facts)
        above = sp.false if f.lower == 0 else positive(a * f.lower**2 - b, facts)
        return -2 * root_of(a * b, facts) + cases(
            facts,
            (below, lambda _: sp.log(upper(1) - lower(1))),
            (above, lambda _: sp.log(lower(-1) - upper(-1))),
            (sp.true, lambda _: sp.log(2 - lower(1) - upper(-1))),
        )

    def growing(_: Facts) -> Expr:
        """The two tails are then complex conjugates."""
        terms = (
            sign * sp.exp(2 * k * sp.sqrt(a * b)) * sp.erfc(sp.sqrt(b / end) + k * sp.sqrt(a * end))
            for sign, end in ((-1, f.lower), (1, f.upper))
            for k in (-1, 1)
            if end != 0
        )
        return sp.log(sp.Abs(sp.Add(*terms), evaluate=False))

    arms = (positive(-a, f.facts) & (not f.upper.is_infinite), growing), (sp.true, decaying)
    return log_of(sp.sqrt(sp.pi / b) / 2, f.facts) + cases(f.facts, *arms)


RULES = (_quadratic, _by_parts, by_antiderivative, _gamma, _beta, _inverse_gaussian)
