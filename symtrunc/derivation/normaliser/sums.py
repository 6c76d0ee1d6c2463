"""The sums that one smooth formula gives on the whole of their domain."""

from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from functools import partial

import sympy as sp
from sympy import Expr, Symbol
lazy from sympy.concrete.gosper import gosper_term

from symtrunc.derivation.integrals import LogSum
from symtrunc.derivation.normaliser.bound import kept
from symtrunc.derivation.normaliser.carriers import weighted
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
    for rule in _complete, _lambert, partial(weighted, kernel=_complete), without_head:
        if (value := rule(upwards(f))) is not None:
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
    counts, rate, sign = Counter({ONE: 1}), f.terms.get(f.x, ZERO), 1
    first = f.terms[ONE] + rate * f.lower
    for key in sp.ordered(varying(f.terms) - {f.x}):
        parts = line(key.args[0], f.x) if isinstance(key, sp.log | sp.loggamma) else None
        if parts is None or not all(n.is_Integer and abs(n) <= 6 for n in (parts[0], f.terms[key])):
            return None
        slope, weight, start = int(parts[0]), int(f.terms[key]), sp.expand(parts[0] * f.lower + parts[1])
        if isinstance(key, sp.log):
            counts.update({start / slope + 1: weight, start / slope: -weight})
        else:
            # Γ(c + mk) = Γ(c)·(c)_mk and Γ(c - mk) = Γ(c)·(-1)^mk/(1 - c)_mk; Gauss's formula splits (c)_mk.
            base, power = (start, weight) if slope > 0 else (1 - start, -weight)
            counts.update({(base + j) / abs(slope): power for j in range(abs(slope))})
            rate += weight * slope * sp.log(abs(slope))
            sign *= -1 if slope < 0 and slope * weight % 2 else 1
        first += weight * (sp.log(start) if isinstance(key, sp.log) else log_gamma(start))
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
    if (tops, bottoms) == ((1, 1), (2,)):
        return series.first - series.rate + sp.log(-sp.log(1 - z))
    return None


def _lambert(f: Integrand) -> Expr | None:
    """Σ (k + c)^(k - 1)·z^k/k! and Σ (k + c)^k·z^k/k!, by the tree function t = z·exp(t)."""
    x = f.x
    factorials = [key for key in f.terms if isinstance(key, sp.loggamma)]
    logs = [key / x for key in f.terms if isinstance(key / x, sp.log)]
    if f.upper != sp.oo or f.lower.is_infinite or len(factorials) != 1 or len(logs) != 1:
        return None
    found = f.match(x * logs[0], factorials[0], logs[0], x)
    c, start = (sp.expand(key.args[0] - x + f.lower) for key in (*logs, *factorials))
    if found is None or found[:2] != (1, -1) or c.has(x) or not (start == 1 or (start, c) == (2, 1)):
        return None
    excess, rate = sp.expand(f.lower + found[2] + 1 - start), found[3]
    if excess not in (-1, 0):
        return None
    tree = -sp.Add(*(term for term in sp.Add.make_args(sp.expand_mul(rate)) if not term.has(sp.log)))
    inverted = f.facts.sign(tree) == 1 and sp.expand(log_of(tree, f.facts) - tree - rate) == 0
    if not (inverted and f.facts.nonnegative(1 - tree)):
        tree = -sp.LambertW(-exponential(rate))
    return f.terms[ONE] + rate * f.lower + c * tree - log_of(c if excess else 1 - tree, f.facts)


def without_head(f: Integrand, missing: int = 1) -> Expr | None:
    """A complete series less its first few terms. With more than one, the difference cancels in floats."""
    whole = replace(f, lower=f.lower - missing)
    head = [joined(f.terms).subs(f.x, whole.lower + k) for k in range(missing)]
    if any(term.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I) for term in head):
        return None
    if not all(f.facts.sign(part.args[0]) == 1 for part in head[0].atoms(sp.log, sp.loggamma)):
        return None
    if (value := _complete(whole)) is None:
        return None
    shares = [_term(exponent - head[0]) for exponent in (value, *head)]
    return head[0] + sp.log(shares[0] - sum(shares[1:]))


def _term(exponent: Expr) -> Expr:
    """exp(exponent), with each Γ(z + k)/Γ(z) as a product."""
    return sp.expand_func(exponential(exponent, gammas=True))


def _partial(f: Integrand) -> Expr | None:
    """A carrier that is free of the parameters: geometric, a polynomial, or terms that telescope."""
    x, facts = f.x, f.facts
    if f.lower.is_infinite:
        return None
    if (found := f.match(x)) is not None and (sign := facts.sign(found[0])):
        ratio, count = exponential(-sign * found[0]), f.upper - f.lower + 1
        largest = found[0] * (f.upper if sign > 0 else f.lower)
        return largest + sp.log(1 - ratio**count) - log_of(1 - ratio, facts)
    series = hypergeometric(f)
    if series and (len(series.tops), series.bottoms, series.rate, series.sign) == (1, (), 0, 1):
        (top,), count = series.tops, f.upper - f.lower + 1  # a column of Pascal's triangle
        column = log_gamma(top + count) - log_gamma(top + 1) - log_gamma(count)
        if not top.is_Integer:
            return series.first - f.terms[ONE] + column
    term = _term(joined(f.terms) - f.terms[ONE])
    if (
        not term.is_rational_function(x)
        or sp.count_ops(term) > 12
        or any(p.exp > 6 for p in term.atoms(sp.Pow) if p.exp.is_number)
    ):
        return None
    if (ratio := gosper_term(term, x)) is None:
        return None
    below = sp.cancel(ratio * term)  # the sum of the terms below x, up to a constant
    top = sp.limit(below, x, sp.oo) if f.upper.is_infinite else below.subs(x, f.upper + 1)
    return log_of(sp.factor(top - below.subs(x, f.lower)), facts)
