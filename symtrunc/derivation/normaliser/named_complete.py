"""Integrals over a natural range, in named functions. A rule gives the log, less the exponent's constant."""

import sympy as sp
from sympy import Expr

from symtrunc.derivation.normaliser.conditions import cases, positive, root_of, zero
from symtrunc.derivation.normaliser.kernels import log_beta
from symtrunc.derivation.normaliser.named_incomplete import second_log
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ZERO, log_gamma, log_of, varying
from symtrunc.symbolic.facts import Facts

_HALF = sp.S.Half
_POSITIVE, _LINE = (0, sp.oo), (-sp.oo, sp.oo)


def _tilted_beta(f: Integrand) -> Expr | None:
    """Kummer's function, which for a symmetric beta density is a Bessel function."""
    if f.lower.is_infinite or f.upper.is_infinite:
        return None
    if (found := f.match(sp.log(f.x - f.lower), sp.log(f.upper - f.x), f.x)) is None:
        return None
    a, b, rate, width = found[0] + 1, found[1] + 1, found[2], f.upper - f.lower
    whole = log_beta(a, b, f.facts) + (a + b - 1) * log_of(width, f.facts)
    if a != b:
        return whole + rate * f.lower + sp.log(sp.hyper([a], [a + b], rate * width))
    order, z = a - _HALF, sp.Abs(rate * width / 2)
    bessel = log_gamma(order + 1) + order * sp.log(2) + sp.log(sp.besseli(order, z) / z**order)
    flat = zero(rate, f.facts) & (order != 0)
    return (
        whole
        + rate * (f.lower + f.upper) / 2
        + cases(f.facts, (flat, lambda _: ZERO), (sp.true, lambda _: bessel))
    )


def _tilted_beta_prime(f: Integrand) -> Expr | None:
    """Tricomi's function, which SymPy has as 2F0."""
    if (f.lower, f.upper) != _POSITIVE or (found := second_log(f, f.x)) is None:
        return None
    (power, _, c), a, rate = found, f.terms.get(sp.log(f.x), ZERO) + 1, -f.terms.get(f.x, ZERO)

    def tilted(facts: Facts) -> Expr:
        series = sp.hyper([a, -power], [], -1 / (rate * c))
        return log_gamma(a) - a * log_of(rate, facts) + power * sp.log(c) + sp.log(series)

    return cases(
        f.facts,
        (zero(rate, f.facts), lambda facts: log_beta(a, -a - power, facts) + (a + power) * sp.log(c)),
        (sp.true, tilted),
    )


def _tilted_chi(f: Integrand) -> Expr | None:
    """x^(a - 1)·exp(gx - bx²): a parabolic cylinder function, in the form that does not cancel."""
    if (f.lower, f.upper) != _POSITIVE or (found := f.match(sp.log(f.x), f.x, f.x**2)) is None:
        return None
    a, g, b = found[0] + 1, found[1], -found[2]
    if g == 0 or b == 0:
        return None

    def falling(facts: Facts) -> Expr:
        series = sp.hyper([a / 2, (a + 1) / 2], [], -4 * b / g**2)
        return log_gamma(a) - a * log_of(-g, facts) + sp.log(series)

    def rising(facts: Facts) -> Expr:
        even, odd = (
            sp.gamma(a / 2 + k) * sp.hyper([a / 2 + k], [_HALF + 2 * k], g**2 / (4 * b)) for k in (0, _HALF)
        )
        return sp.log(even + g / root_of(b, facts) * odd) - a / 2 * log_of(b, facts) - sp.log(2)

    return cases(f.facts, (positive(-g, f.facts), falling), (sp.true, rising))


def _generalised_inverse_gaussian(f: Integrand) -> Expr | None:
    """A Bessel function, with the gamma and the inverse gamma at its edges."""
    if (f.lower, f.upper) != _POSITIVE or (found := f.match(sp.log(f.x), f.x, 1 / f.x)) is None:
        return None
    order, a, b = found[0] + 1, -found[1], -found[2]

    def bessel(facts: Facts) -> Expr:
        return order / 2 * log_of(b / a, facts) + sp.log(2 * sp.besselk(order, 2 * root_of(a * b, facts)))

    return cases(
        f.facts,
        (zero(b, f.facts), lambda _: sp.loggamma(order) - order * sp.log(a)),
        (zero(a, f.facts), lambda _: sp.loggamma(-order) + order * sp.log(b)),
        (sp.true, bessel),
    )


def _hyperbolic(f: Integrand) -> Expr | None:
    """exp(bx - a·√(x² + c))."""
    others = varying(f.terms) - {f.x}
    if (f.lower, f.upper) != _LINE or len(others) != 1:
        return None
    (key,) = others
    if f.facts.sign(c := key**2 - f.x**2) != 1 or c.has(f.x):
        return None
    a, scale = -f.terms[key], root_of(c, f.facts)
    rate = sp.sqrt(a**2 - f.terms.get(f.x, ZERO) ** 2)
    return sp.log(2 * a * scale * sp.besselk(1, scale * rate) / rate)


def _pearson(f: Integrand) -> Expr | None:
    """(1 + x²)^(-m)·exp(v·atan x), Pearson's type IV."""
    if (f.lower, f.upper) != _LINE or (found := f.match(sp.log(f.x**2 + 1), sp.atan(f.x))) is None:
        return None
    m, v = -found[0], found[1]
    size = sp.re(sp.loggamma(m + sp.I * v / 2), evaluate=False)
    return sp.log(sp.pi) + log_gamma(2 * m - 1) - (2 * m - 2) * sp.log(2) - 2 * size if v != 0 else None


def _zeta(f: Integrand) -> Expr | None:
    """x^(s - 1)·exp(-bx)/(exp(x) ∓ 1), the integrals of Bose and of Fermi."""
    for sign in (-1, 1) if (f.lower, f.upper) == _POSITIVE else ():
        found = f.match(sp.log(f.x), f.x, sp.log(sp.exp(f.x) + sign))
        if found is not None and found[2] == -1:
            s, first = found[0] + 1, 1 - found[1]
            if sign < 0:
                return log_gamma(s) + sp.log(sp.zeta(s) if first == 1 else sp.zeta(s, first))
            return log_gamma(s) + sp.log(sp.dirichlet_eta(s) if first == 1 else sp.lerchphi(-1, s, first))
    return None


def _circular(f: Integrand) -> Expr | None:
    """The von Mises law over whole periods, or over half-periods between the cosine's extremes."""
    if (found := f.wave()) is None:
        return None
    (a, b, frequency), length = found, f.upper - f.lower
    turns = sp.expand(frequency * length / (2 * sp.pi))
    halves = b == 0 and (2 * turns).is_Integer and sp.expand(frequency * f.lower / sp.pi).is_Integer
    if not (turns.is_Integer or halves):
        return None
    amplitude = a if b == 0 else b if a == 0 else sp.sqrt(a**2 + b**2)
    return log_of(length, f.facts) + sp.log(sp.besseli(0, amplitude))


RULES = (
    *(_tilted_beta, _tilted_beta_prime, _tilted_chi, _generalised_inverse_gaussian),
    *(_hyperbolic, _pearson, _zeta, _circular),
)
