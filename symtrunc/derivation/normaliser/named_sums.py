"""Sums in special functions."""

from __future__ import annotations

import sympy as sp
from sympy import Expr

from symtrunc.derivation.integrals import LogSum
from symtrunc.derivation.normaliser.conditions import exponential, positive, zero
from symtrunc.derivation.normaliser.named_integrals import cases
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.sums import hypergeometric, log_sum, upwards
from symtrunc.derivation.normaliser.terms import ONE, ZERO, line, varying


def named_sum(f: Integrand) -> Expr | None:
    """The log of the sum."""
    f = upwards(f)
    if f.lower.is_infinite:
        return None
    if not (value := log_sum(f, f.exponent.free_symbols)).has(LogSum) and f.match(f.x) is None:
        return value
    for rule in _geometric, _poisson, _zeta:
        if (value := rule(f)) is not None:
            return f.terms[ONE] + value
    return _hypergeometric(f)


def _geometric(f: Integrand) -> Expr | None:
    if (found := f.match(f.x)) is None:
        return None
    (rate,), z = found, exponential(found[0])
    if f.upper.is_infinite:
        return rate * f.lower - sp.log(1 - z)
    count = f.upper - f.lower + 1
    return cases(
        f.facts,
        (zero(rate, f.facts), lambda _: sp.log(count)),
        (sp.true, lambda _: rate * f.lower + sp.log((1 - z**count) / (1 - z))),
    )


def _poisson(f: Integrand) -> Expr | None:
    if (found := f.match(f.x, sp.loggamma(f.x + 1))) is None or found[1] != -1:
        return None
    z, lower, beyond = exponential(found[0]), f.lower, f.upper + 1

    def share(kind: type, k: Expr) -> Expr:
        return kind(k, z, evaluate=False) / sp.gamma(k)

    if beyond.is_infinite and lower.is_Integer and lower < 3:
        return sp.log(sp.exp(z) - sum(z**k / sp.factorial(k) for k in range(lower)))
    below = ONE if beyond.is_infinite else share(sp.uppergamma, beyond)
    above = ZERO if beyond.is_infinite else share(sp.lowergamma, beyond)
    return z + cases(
        f.facts,
        (zero(lower, f.facts), lambda _: sp.log(below)),
        (
            positive(lower - z, f.facts) | beyond.is_infinite,
            lambda _: sp.log(share(sp.lowergamma, lower) - above),
        ),
        (sp.true, lambda _: sp.log(below - share(sp.uppergamma, lower))),
    )


def _zeta(f: Integrand) -> Expr | None:
    """A power of x + c, alone or times a geometric term."""
    logs = varying(f.terms) - {f.x}
    if len(logs) != 1 or not isinstance(key := logs.pop(), sp.log):
        return None
    if (parts := line(key.args[0], f.x)) is None or parts[0] != 1:
        return None
    order, rate, first, last = -f.terms[key], f.terms.get(f.x, ZERO), f.lower + parts[1], f.upper + parts[1]

    def plain(_: object) -> Expr:
        if last.is_infinite:
            return sp.log(sp.zeta(order) if first == 1 else sp.zeta(order, first))
        if first == 1:
            return sp.log(sp.harmonic(last, order))
        return cases(
            f.facts,
            (zero(order - 1, f.facts), lambda _: sp.log(sp.digamma(last + 1) - sp.digamma(first))),
            (sp.true, lambda _: sp.log(sp.zeta(order, first) - sp.zeta(order, last + 1))),
        )

    def tilted(_: object) -> Expr:
        z = exponential(rate)
        if first == 1:
            return rate * (f.lower - 1) + sp.log(sp.polylog(order, z))
        return rate * f.lower + sp.log(sp.lerchphi(z, order, first))

    if rate != 0 and not last.is_infinite:
        return None
    return cases(f.facts, (zero(rate, f.facts), plain), (sp.true, tilted))


def _hypergeometric(f: Integrand) -> Expr | None:
    """A series that runs to infinity, or to where its terms vanish."""
    if (series := hypergeometric(f)) is None:
        return None
    z = series.sign * exponential(series.rate)
    if f.upper.is_infinite or any(sp.expand(f.upper - f.lower + top) == 0 for top in series.tops):
        return series.first + sp.log(sp.hyper(series.tops, series.bottoms, z))
    if len(series.tops) != 1 or series.bottoms:
        return None
    # The binomial and negative binomial distribution functions, as regularised incomplete beta functions.
    (top,), count = series.tops, f.upper - f.lower + 1
    if series.sign == 1 and f.facts.sign(1 - z) == 1:
        share = sp.betainc_regularized(top, count, 0, 1 - z)
    elif series.sign == -1:
        size = -top
        share = cases(
            f.facts,
            (zero(size + 1 - count, f.facts), lambda _: ONE),
            (sp.true, lambda _: sp.betainc_regularized(size + 1 - count, count, 0, 1 / (1 - z))),
        )
    else:
        return None
    return series.first - top * sp.log(1 - z) + sp.log(share)
