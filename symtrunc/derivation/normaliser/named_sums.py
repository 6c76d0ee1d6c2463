"""Sums in special functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr

from symtrunc.derivation.algebra import is_undefined
from symtrunc.derivation.integrals import LogSum
from symtrunc.derivation.normaliser.carriers import multiplied_out
from symtrunc.derivation.normaliser.conditions import cases, exponential, positive, zero
from symtrunc.derivation.normaliser.functions import harmonic, lowergamma, polygamma, uppergamma, zeta
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.sums import Hypergeometric, hypergeometric, log_sum, upwards, without_head
from symtrunc.derivation.normaliser.terms import ONE, ZERO, joined, line, log_gamma, log_of, varying
from symtrunc.symbolic.factoring import factored
from symtrunc.symbolic.facts import Facts


def named_sum(f: Integrand) -> Expr | None:
    """The log of the sum."""
    f = upwards(f)
    if f.lower.is_infinite:
        return None
    if not (value := log_sum(f, f.exponent.free_symbols)).has(LogSum) and f.match(f.x) is None:
        return value
    if (value := without_head(f, 2)) is not None:
        return value
    for rule in _geometric, _distribution, _zeta:
        if (value := rule(f)) is not None:
            return f.terms[ONE] + value
    return _by_parts(f) if (value := _hypergeometric(f)) is None else value


def _geometric(f: Integrand) -> Expr | None:
    if (found := f.match(f.x)) is None:
        return None
    (rate,), z = found, exponential(found[0])
    if f.upper.is_infinite:
        return rate * f.lower - sp.log(1 - z)
    count = f.upper - f.lower + 1
    if f.facts.sign(rate) == 1:
        return rate * f.upper + sp.log((1 - exponential(-rate * count)) / (1 - exponential(-rate)))
    return cases(
        f.facts,
        (zero(rate, f.facts), lambda _: sp.log(count)),
        (sp.true, lambda _: rate * f.lower + sp.log((1 - z**count) / factored(1 - z))),
    )


def _by_parts(f: Integrand) -> Expr | None:
    """Σ P(x)·z^x is Q(x)·z^x between the ends, for the polynomial with z·Q(x + 1) - Q(x) = P(x)."""
    x, split = f.x, multiplied_out(f)
    if split is None or set(split[0]) != {0} or f.upper.is_infinite or (found := split[1].match(x)) is None:
        return None
    polynomial, z = split[0][ZERO], exponential(found[0])

    def tilted(_: Facts) -> Expr:
        primitive, difference = ZERO, polynomial
        for k in range(sp.degree(polynomial, x) + 1):
            primitive += (-z) ** k * difference / (z - 1) ** (k + 1)
            difference = sp.expand(difference.subs(x, x + 1) - difference)
        low, high = (factored(primitive.subs(x, end)) * z**end for end in (f.lower, f.upper + 1))
        return sp.log(high - low)

    def plain(_: Facts) -> Expr:
        return sp.log(factored(sp.summation(polynomial, (x, f.lower, f.upper))))

    return split[1].terms[ONE] + cases(f.facts, (zero(found[0], f.facts), plain), (sp.true, tilted))


def _distribution(f: Integrand) -> Expr | None:
    """Part of an exponential or a binomial series, by the incomplete gamma or beta function."""
    factorials = [key.args[0] for key in sp.ordered(f.terms) if isinstance(key, sp.loggamma)]
    for origin in f.lower, *(f.x + 1 - z for z in factorials):
        if origin.has(f.x) or not f.facts.nonnegative(first := sp.expand(f.lower - origin)):
            continue
        series = hypergeometric(replace(f, lower=origin, exponent=joined(f.terms)))
        if (
            series
            and not series.bottoms
            and not is_undefined(series.first)
            and (law := _law(series, f.facts))
        ):
            return series.first - f.terms[ONE] + law.between(first, sp.expand(f.upper + 1 - origin), f.facts)
    return None


@dataclass(frozen=True)
class _Law:
    """A complete series: its log, its mean index, the number of its terms, and the shares of its tails."""

    log_total: Expr
    mean: Expr
    count: Expr
    before: Callable[[Expr], Expr]
    onwards: Callable[[Expr], Expr]

    def between(self, first: Expr, beyond: Expr, facts: Facts) -> Expr:
        """The log of the sum of the terms from `first` up to, but without, `beyond`."""
        whole = zero(first, facts)
        endless = (
            sp.sympify(beyond.is_infinite) if self.count.is_infinite else zero(self.count - beyond, facts)
        )
        late = positive(first - self.mean, facts)
        return self.log_total + cases(
            facts,
            (whole & endless, lambda _: ZERO),
            (whole, lambda _: sp.log(self.before(beyond))),
            (endless, lambda _: sp.log(self.onwards(first))),
            (late, lambda _: sp.log(self.onwards(first) - self.onwards(beyond))),
            (sp.true, lambda _: sp.log(self.before(beyond) - self.before(first))),
        )


def _law(series: Hypergeometric, facts: Facts) -> _Law | None:
    z = exponential(series.rate)

    def beta(a: Expr, b: Expr, end: Expr) -> Expr:
        return sp.betainc_regularized(a, b, 0, factored(end))

    if not series.tops and series.sign == 1:
        return _Law(
            z, z, sp.oo, lambda k: uppergamma(k, z) / sp.gamma(k), lambda k: lowergamma(k, z) / sp.gamma(k)
        )
    if len(series.tops) != 1 or facts.sign(rest := 1 - series.sign * z) != 1:
        return None
    (top,) = series.tops
    log_total, mean = -top * log_of(rest, facts), series.sign * top * z / rest
    if series.sign == 1:
        return _Law(log_total, mean, sp.oo, lambda k: beta(top, k, rest), lambda k: beta(k, top, z))
    count = 1 - top
    return _Law(
        log_total, mean, count, lambda k: beta(count - k, k, 1 / rest), lambda k: beta(k, count - k, z / rest)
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
            return sp.log(sp.zeta(order) if first == 1 else zeta(order, first))
        if first == 1:
            return sp.log(harmonic(last, order))
        return cases(
            f.facts,
            (zero(order - 1, f.facts), lambda _: sp.log(polygamma(0, last + 1) - polygamma(0, first))),
            (sp.true, lambda _: sp.log(zeta(order, first) - zeta(order, last + 1))),
        )

    def tilted(_: object) -> Expr:
        z = exponential(rate)
        series = sp.polylog(order, z) if first == 1 else z**first * sp.lerchphi(z, order, first)
        rest = 0 if last.is_infinite else z ** (last + 1) * sp.lerchphi(z, order, last + 1)
        return rate * (f.lower - first) + sp.log(series - rest)

    if rate != 0 and not last.is_infinite and f.facts.sign(rate) != -1:
        return None
    return cases(f.facts, (zero(rate, f.facts), plain), (sp.true, tilted))


def _hypergeometric(f: Integrand) -> Expr | None:
    """A series that runs to infinity, or to where its terms vanish."""
    if (series := hypergeometric(f)) is None:
        return None
    tops, bottoms, z = series.tops, series.bottoms, series.sign * exponential(series.rate)
    if not (f.upper.is_infinite or any(sp.expand(f.upper - f.lower + top) == 0 for top in tops)):
        return None
    value = elementary_hyper(tops, bottoms, z)
    if value is None and not tops and len(bottoms) == 1:
        order = bottoms[0] - 1
        bessel = sp.log(sp.besseli(order, 2 * exponential(series.rate / 2)))
        return series.first + log_gamma(order + 1) - order * series.rate / 2 + bessel
    return series.first + sp.log(sp.hyper(tops, bottoms, z) if value is None else value)


def elementary_hyper(tops: Sequence[Expr], bottoms: Sequence[Expr], z: Expr) -> Expr | None:
    """A hypergeometric function of a few small halves in elementary functions, for z of one sign."""
    small = [(2 * entry).is_Integer and abs(entry) <= 4 for entry in (*tops, *bottoms)]
    if len(small) > 3 or not all(small) or any(bottom <= 0 for bottom in bottoms):
        return None
    size, sign = sp.Dummy(positive=True), -1 if z.could_extract_minus_sign() else 1
    value = sp.together(sp.hyperexpand(sp.hyper(tops, bottoms, sign * size)))
    if value.has(sp.hyper, sp.exp_polar, sp.I, sp.Piecewise) or value.subs(size, 1).has(sp.nan):
        return None
    return value.subs(size, sign * z)
