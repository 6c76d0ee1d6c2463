"""The sums that one smooth formula gives on the whole of their domain."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.integrals import LogSum
from symtrunc.derivation.normaliser.bound import kept
from symtrunc.derivation.normaliser.conditions import exponential
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE, ZERO, joined, line, log_gamma, log_of, varying
from symtrunc.symbolic.facts import Facts

_FEW_POINTS = 12
_FEW_GEOMETRIC = 4
"""A longer geometric sum reads better by its closed form than term by term."""


@dataclass(frozen=True)
class Hypergeometric:
    """The terms exp(`first`)·Π(a)_k/Π(b)_k·(±exp(`rate`))^k/k!, for a in `tops` and b in `bottoms`."""

    first: Expr
    tops: tuple[Expr, ...]
    bottoms: tuple[Expr, ...]
    rate: Expr
    sign: int


def log_sum(f: Integrand, constants: Set[Symbol]) -> Expr:
    """A formula for the log of a convergent sum, or else a node."""
    if not varying(f.terms):
        return f.terms[ONE] + log_of(f.upper - f.lower + 1, f.facts)
    count = sp.expand(f.upper - f.lower + 1)
    if count == 1:
        return f.exponent.subs(f.x, f.lower)
    if (value := _complete(upwards(f))) is not None:
        return value
    if count.is_Integer and count <= (_FEW_GEOMETRIC if f.match(f.x) else _FEW_POINTS):
        return log_of_terms([f.exponent.subs(f.x, f.lower + k) for k in range(count)], f.facts)
    if f.coefficient_symbols <= constants and (value := _partial(f)) is not None:
        return f.terms[ONE] + value
    return kept(LogSum, f)


def log_of_terms(exponents: Iterable[Expr], facts: Facts) -> Expr:
    """log Σ exp(exponent), factored."""
    return log_of(sp.Add(*map(exponential, exponents)), facts)


def upwards(f: Integrand) -> Integrand:
    """The sum, reflected if it has an upper end alone."""
    reflect = f.lower.is_infinite and not f.upper.is_infinite
    return f.changed(-f.x, ZERO, (-f.upper, sp.oo)) if reflect else f


def hypergeometric(f: Integrand) -> Hypergeometric | None:
    """The terms as a series in x - lower, where the ratio of neighbours is a rational function."""
    if f.lower.is_infinite:
        return None
    counts, rate, sign, first = (
        {ONE: 1},
        f.terms.get(f.x, ZERO),
        1,
        f.terms[ONE] + f.terms.get(f.x, 0) * f.lower,
    )
    for key in sp.ordered(varying(f.terms) - {f.x}):
        weight = f.terms[key]
        parts = line(key.args[0], f.x) if isinstance(key, sp.log | sp.loggamma) else None
        if parts is None or abs(parts[0]) != 1 or not weight.is_Integer or abs(weight) > 6:
            return None
        start = sp.expand(parts[0] * f.lower + parts[1])
        if isinstance(key, sp.log):
            changes = {parts[0] * start + 1: weight, parts[0] * start: -weight}
        elif parts[0] == 1:
            changes = {start: weight}
        else:  # Γ(c - k) = Γ(c)·(-1)^k/(1 - c)_k
            changes, sign = {1 - start: -weight}, sign * (-1) ** abs(int(weight))
        first += weight * (sp.log(start) if isinstance(key, sp.log) else log_gamma(start))
        for shift, change in changes.items():
            counts[shift] = counts.get(shift, 0) + int(change)
    tops, bottoms = (
        tuple(sp.ordered(s for s, n in counts.items() for _ in range(side * n))) for side in (1, -1)
    )
    return Hypergeometric(first, tops, bottoms, rate, sign)


def _complete(f: Integrand) -> Expr | None:
    """The exponential, binomial and logarithmic series."""
    if (series := hypergeometric(f)) is None:
        return None
    z, tops, bottoms = exponential(series.rate), series.tops, series.bottoms
    if len(tops) == 1 and not bottoms:
        ends = f.upper == sp.oo if series.sign == 1 else sp.expand(f.upper - f.lower + tops[0]) == 0
        return series.first - tops[0] * log_of(1 - series.sign * z, f.facts) if ends else None
    if f.upper != sp.oo or series.sign != 1:
        return None
    if not tops and not bottoms:
        return series.first + z
    if (tops, bottoms) == ((1,), (2,)):
        return series.first - series.rate + sp.log(sp.exp(z) - 1)
    if (tops, bottoms) == ((1, 1), (2,)):
        return series.first - series.rate + sp.log(-sp.log(1 - z))
    return None


def _partial(f: Integrand) -> Expr | None:
    """A carrier that is free of the parameters: geometric, a polynomial, or a quotient that telescopes."""
    x, facts = f.x, f.facts
    if f.lower.is_infinite:
        return None
    if (found := f.match(x)) is not None and (sign := facts.sign(found[0])):
        ratio, count = exponential(-sign * found[0]), f.upper - f.lower + 1
        largest = found[0] * (f.upper if sign > 0 else f.lower)
        return largest + sp.log(1 - ratio**count) - log_of(1 - ratio, facts)
    term = exponential(joined(f.terms) - f.terms[ONE])
    if (
        not term.is_rational_function(x)
        or sp.count_ops(term) > 12
        or any(p.exp > 6 for p in term.atoms(sp.Pow) if p.exp.is_number)
    ):
        return None
    from sympy.concrete.gosper import gosper_term

    if (ratio := gosper_term(term, x)) is None:
        return None
    below = sp.cancel(ratio * term)  # the sum of the terms below x, up to a constant
    top = sp.limit(below, x, sp.oo) if f.upper.is_infinite else below.subs(x, f.upper + 1)
    return log_of(sp.factor(top - below.subs(x, f.lower)), facts)
