"""Carriers with an elementary antiderivative."""

import sympy as sp
from sympy import Expr

from symtrunc.derivation.algebra import is_undefined
from symtrunc.derivation.normaliser.conditions import exponential, root_of
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE, joined, line, log_of

_HIGHEST_POWER = 4


def by_antiderivative(f: Integrand) -> Expr | None:
    """The log of the integral, without the part of the exponent that is free of the variable."""
    density = exponential(joined(f.terms) - f.terms[ONE])
    primitive = _primitive(density, f)
    if primitive is None and not density.is_Pow:
        primitive = _termwise(sp.expand(density, power_exp=False), f)
    if primitive is None or (ends := f.limits_of(primitive)) is None:
        return None
    total = ends[1] - ends[0]
    return None if is_undefined(total) else log_of(total, f.facts)


def may_cancel(total: Expr, f: Integrand) -> bool:
    """Whether a limit enters several terms of one sum, as in 1 - exp(-t) - t·exp(-t).

    Such terms can cancel to any order in a tail, where quadrature keeps its digits.
    """
    return any(
        not part.is_polynomial(symbol) and sum(term.has(symbol) for term in part.args) > 1
        for part in sp.Tuple(*(log.args[0] for log in total.atoms(sp.log))).atoms(sp.Add)
        for symbol in f.lower.free_symbols | f.upper.free_symbols
    )


def _termwise(total: Expr, f: Integrand) -> Expr | None:
    pieces = [_primitive(term, f) for term in sp.Add.make_args(total)]
    return None if None in pieces else sp.Add(*pieces)


def _primitive(term: Expr, f: Integrand) -> Expr | None:
    scale, core = term.as_independent(f.x, as_Add=False)
    if not core.has(f.x):
        return term * f.x
    found = (rule(core, f) for rule in (_of_line, _power_of_quadratic, _partial_fractions))
    return next((scale * primitive for primitive in found if primitive is not None), None)


def _of_line(core: Expr, f: Integrand) -> Expr | None:
    """An exp, a wave or a power of a linear function."""
    base, power = core.as_base_exp()
    inner = core.args[0] if isinstance(core, sp.exp | sp.sin | sp.cos | sp.sinh | sp.cosh) else base
    if (parts := line(inner, f.x)) is None or not f.facts.sign(slope := parts[0]):
        return None
    if core.is_Function:
        return core.fdiff() / (-slope if isinstance(core, sp.sin | sp.cos) else slope)
    if power == -1 and (sign := f.inside.sign(base)):
        return sp.log(sign * base) / slope
    if not power.has(f.x) and f.facts.sign(power + 1):
        return base ** (power + 1) / (slope * (power + 1))
    return None


def _power_of_quadratic(core: Expr, f: Integrand) -> Expr | None:
    """Q^p for Q = a·u² + d and a small whole or half-whole p, by steps of 1 towards p = -1 or -1/2."""
    bases, powers = zip(*(factor.as_base_exp() for factor in sp.Mul.make_args(core)), strict=True)
    quadratic, p = sp.expand(sp.Mul(*bases)), powers[0]
    if len(set(powers)) > 1 or not (2 * p).is_Integer or abs(p) > _HIGHEST_POWER or (p.is_Integer and p > 0):
        return None
    if not quadratic.is_polynomial(f.x) or sp.degree(quadratic, f.x) != 2:
        return None
    a, b, c = sp.Poly(quadratic, f.x).all_coeffs()
    u, d = f.x + b / (2 * a), sp.factor(c - b**2 / (4 * a))
    sign = f.facts.sign(a)
    if not sign or f.facts.sign(d) != 1 or (p.is_Integer and sign < 0):
        return None
    slope, height = root_of(sign * a, f.facts), root_of(d, f.facts)
    angle = sp.expand_mul(u * slope / height)

    def primitive(p: Expr) -> Expr:
        if p == -1:
            return sp.atan(angle) / (slope * height)
        if 2 * p == -1:
            return (sp.asinh(angle) if sign > 0 else _arcsine(angle, f)) / slope
        if p > 0:
            return (u * quadratic**p + 2 * p * d * primitive(p - 1)) / (2 * p + 1)
        return ((2 * p + 3) * primitive(p + 1) - u * quadratic ** (p + 1)) / (2 * (p + 1) * d)

    return primitive(p)


def _arcsine(angle: Expr, f: Integrand) -> Expr:
    """asin(angle) up to a constant. Beside ±1, asin(angle) ∓ π/2 would cancel."""
    for side, end in (-1, f.lower), (1, f.upper):
        if angle.subs(f.x, end) == side:
            return -2 * side * sp.asin(sp.sqrt((1 - side * angle) / 2))
    return sp.asin(angle)


def _partial_fractions(core: Expr, f: Integrand) -> Expr | None:
    if core.free_symbols != {f.x} or not core.is_rational_function(f.x) or core.is_Add:
        return None
    parted = sp.apart(core, f.x)
    return _termwise(parted, f) if parted.is_Add else None
