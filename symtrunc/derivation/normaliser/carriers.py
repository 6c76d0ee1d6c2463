"""Carriers that multiply out into polynomials times exponentials, whose totals follow by linearity."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.normaliser.conditions import exponential
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ZERO, joined, line, log_of, varying

_HIGHEST_POWER = 6
_WAVES = (sp.sin, sp.cos, sp.sinh, sp.cosh)


def multiplied_out(f: Integrand) -> tuple[dict[Expr, Expr], Integrand] | None:
    """The integrand as Σ P(x)·exp(λx) times a rest: each λ, real or complex, with its P; and the rest."""
    carrier, rest = sp.S.One, dict(f.terms)
    for key in varying(f.terms):
        power = f.terms[key]
        whole = isinstance(key, sp.log) and power.is_Integer and 0 < power <= _HIGHEST_POWER
        if whole and _by_rate(factor := key.args[0] ** power, f.x):
            carrier *= factor
            del rest[key]
    parts = _by_rate(carrier, f.x) if carrier != 1 else None
    return None if parts is None else (parts, replace(f, exponent=joined(rest)))


def _by_rate(carrier: Expr, x: Symbol) -> dict[Expr, Expr] | None:
    if carrier.count(sp.exp) > _HIGHEST_POWER:
        return None
    parts: dict[Expr, Expr] = defaultdict(lambda: ZERO)
    for term in sp.Add.make_args(sp.expand(carrier.rewrite(_WAVES, sp.exp))):
        powers, others = sp.sift(sp.Mul.make_args(term), lambda part: isinstance(part, sp.exp), binary=True)
        exponent, polynomial = line(sp.Add(*(power.args[0] for power in powers)), x), sp.Mul(*others)
        if exponent is None or not polynomial.is_polynomial(x) or sp.degree(polynomial, x) > 12:
            return None
        parts[exponent[0]] += polynomial * sp.exp(exponent[1])
    return parts


def weighted(f: Integrand, kernel: Callable[[Integrand], Expr | None]) -> Expr | None:
    """The log total of a carrier times a complete kernel, from the kernel's moment generating function."""
    if (found := multiplied_out(f)) is None:
        return None
    (parts, rest), tilt = found, sp.Dummy(real=True)
    if len(parts) > 1 and not all(rate.is_real and f.inside.sign(p) == 1 for rate, p in parts.items()):
        return None  # the terms might cancel, or diverge one by one
    if (cumulants := kernel(replace(rest, exponent=rest.exponent + tilt * f.x))) is None:
        return None
    logs = []
    for rate, polynomial in parts.items():
        mean, moment = ZERO, sp.S.One
        for coefficient in reversed(sp.Poly(polynomial, f.x).all_coeffs()):
            mean += coefficient * moment
            moment = sp.together(moment.diff(tilt) + moment * cumulants.diff(tilt))
        logs.append(cumulants.subs(tilt, rate) + log_of(sp.together(mean.subs(tilt, rate)), f.facts))
    if any(log.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I) for log in logs):
        return None
    shares = (exponential(sp.expand(log - logs[0], log=False)) for log in logs)
    return logs[0] + sp.log(sp.Add(*shares))
