"""The integrals that one smooth formula gives on the whole of their domain."""

from collections.abc import Set

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.integrals import LogIntegral
from symtrunc.derivation.normaliser.antiderivatives import by_antiderivative, may_cancel
from symtrunc.derivation.normaliser.bound import kept
from symtrunc.derivation.normaliser.carriers import weighted
from symtrunc.derivation.normaliser.conditions import exponential, root_of
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE, ZERO, compact, joined, line, log_gamma, log_of, varying
from symtrunc.symbolic.factoring import factorise
from symtrunc.symbolic.facts import Facts

_HALF = sp.S.Half


def log_integral(integrand: Integrand, constants: Set[Symbol]) -> Expr:
    """A formula for the log of a convergent integral, or else a node in the simplest variable found."""
    forms = []
    for form in integrand.forms():
        value = tabulated(form)
        if value is None and form.coefficient_symbols <= constants:
            value = by_antiderivative(form)
            if value is not None and may_cancel(value, form):
                return kept(LogIntegral, form)
        if value is not None:
            return form.terms[ONE] + value
        if (value := weighted(form, _whole_kernel)) is not None:
            return value
        forms.append(form)
        if form.match(form.x) is not None:
            break
    degrees = [_degree(form) for form in forms]
    best = next(filter(None, map(_rotated, forms)), forms[degrees.index(min(degrees))])
    standard = _standardised(best, constants)
    return kept(LogIntegral, best) if standard is None else log_integral(standard, constants)


def tabulated(f: Integrand) -> Expr | None:
    """The log of a complete kernel, without the part of the exponent that is free of the variable."""
    rules = (_flat, _exponential, _gaussian, _gamma, _inverse_gaussian, _beta, _beta_prime)
    return next((value for rule in rules if (value := rule(f)) is not None), None)


def _whole_kernel(f: Integrand) -> Expr | None:
    return None if (value := tabulated(f)) is None else f.terms[ONE] + value


def _degree(form: Integrand) -> int:
    """The degree of the exponent, where it is one for which the kernel has a fast path."""
    return 1 if form.match(form.x) else 2 if form.match(form.x, form.x**2) else 3


def _rotated(form: Integrand) -> Integrand | None:
    """A wave over whole periods without its phase, if its amplitude is then free of roots."""
    if (found := form.wave()) is None:
        return None
    a, b, frequency = found
    length = form.upper - form.lower
    if not sp.expand(frequency * length / (2 * sp.pi)).is_Integer:
        return None
    square = sp.expand(a**2 + b**2).replace(sp.sin, lambda angle: sp.sqrt(1 - sp.cos(angle) ** 2))
    number, powers = factorise(square)
    if any(power % 2 for _, power in powers):
        return None
    amplitude = sp.sqrt(number) * sp.Mul(*(factor ** (power // 2) for factor, power in powers))
    exponent = form.terms[ONE] + sp.log(length / (2 * sp.pi)) + amplitude * sp.cos(form.x)
    return Integrand(exponent, form.x, -sp.pi, sp.pi, form.facts)


def _standardised(form: Integrand, constants: Set[Symbol]) -> Integrand | None:
    """The integral after a shift and a scaling that free it of the parameters, if there are such."""
    x, lower, upper, fixed = form.x, form.lower, form.upper, {form.x, *constants}
    if form.coefficient_symbols <= constants:
        return None
    if not (lower.is_infinite or upper.is_infinite):
        origin = (lower + upper) / 2 if x**2 in form.terms else lower
        unit = upper - origin
    else:
        powers = [key for key in form.terms if key.as_base_exp()[0] == x and key.as_base_exp()[1].is_Rational]
        top = max(powers, key=lambda key: key.as_base_exp()[1], default=None)
        if top is None or not (sign := form.facts.sign(form.terms[top])):
            return None
        degree = top.as_base_exp()[1]
        unit = exponential(-log_of(sign * form.terms[top], form.facts) / degree)
        ends = [end for end in (lower, upper) if not end.is_infinite]
        origin = ends[0] if ends else -form.terms.get(x ** (degree - 1), ZERO) / (degree * form.terms[top])
    if not form.facts.sign(unit):
        return None
    ends = [e if e.is_infinite else sp.cancel((e - origin) / unit) for e in (lower, upper)]
    moved = form.changed(origin + unit * x, log_of(unit, form.facts), (ends[0], ends[1]))
    terms = {key: sp.cancel(value) for key, value in moved.terms.items()}
    if any((key * terms[key]).free_symbols - fixed for key in varying(terms)):
        return None
    return Integrand(joined(terms | {ONE: moved.terms[ONE]}), x, moved.lower, moved.upper, form.facts)


def _flat(f: Integrand) -> Expr | None:
    return None if varying(f.terms) else log_of(f.upper - f.lower, f.facts)


def _exponential(f: Integrand) -> Expr | None:
    if (found := f.match(f.x)) is None or f.lower.is_infinite == f.upper.is_infinite:
        return None
    (rate,) = found
    return (
        rate * f.upper - log_of(rate, f.facts)
        if f.lower.is_infinite
        else rate * f.lower - log_of(-rate, f.facts)
    )


def _gaussian(f: Integrand) -> Expr | None:
    if (found := f.match(f.x, f.x**2)) is None or not (f.lower.is_infinite and f.upper.is_infinite):
        return None
    a, b = found
    return sp.factor(-(a**2) / (4 * b)) + (sp.log(sp.pi) - log_of(-b, f.facts)) / 2


def _gamma(f: Integrand) -> Expr | None:
    if (f.lower, f.upper) != (0, sp.oo) or (found := f.match(sp.log(f.x), f.x)) is None:
        return None
    shape = compact(found[0] + 1)
    return log_gamma(shape) - shape * log_of(-found[1], f.facts)


def _inverse_gaussian(f: Integrand) -> Expr | None:
    if (f.lower, f.upper) != (0, sp.oo) or (found := f.match(sp.log(f.x), f.x, 1 / f.x)) is None:
        return None
    power, a, b = found
    if power not in (-_HALF, -3 * _HALF) or a == 0 or b == 0:
        return None
    root = root_of(a * b, f.facts)
    return (sp.log(sp.pi) - log_of(-a if power == -_HALF else -b, f.facts)) / 2 - 2 * root


def _beta(f: Integrand) -> Expr | None:
    if f.lower.is_infinite or f.upper.is_infinite:
        return None
    if (found := f.match(sp.log(f.x - f.lower), sp.log(f.upper - f.x))) is None:
        return None
    a, b = found[0] + 1, found[1] + 1
    return log_beta(a, b, f.facts) + (a + b - 1) * log_of(f.upper - f.lower, f.facts)


def _beta_prime(f: Integrand) -> Expr | None:
    if f.lower.is_infinite or f.upper != sp.oo:
        return None
    near = sp.log(f.x - f.lower)
    others = varying(f.terms) - {near}
    if len(others) != 1 or not isinstance(far := others.pop(), sp.log):
        return None
    if (
        (parts := line(far.args[0], f.x)) is None
        or parts[0] != 1
        or f.facts.sign(gap := f.lower + parts[1]) != 1
    ):
        return None
    a = f.terms.get(near, ZERO) + 1
    b = -f.terms[far] - a
    return log_beta(a, b, f.facts) - b * log_of(gap, f.facts)


def log_beta(a: Expr, b: Expr, facts: Facts) -> Expr:
    """log B(a, b), free of gamma functions if a or b is a small whole number."""
    for whole, other in (a, b), (b, a):
        if whole.is_Integer and 0 < whole <= 4:
            return log_gamma(whole) - sp.Add(*(log_of(other + k, facts) for k in range(whole)))
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)
