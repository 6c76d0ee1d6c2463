"""Where the limits of an iterated integral change form: a partial cylindrical decomposition."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.quadrature import Reals
from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import branches, excess, pieces
from symtrunc.symbolic.facts import Facts

_MAX_DEGREE = 12
_QUARTERS = 12
_MAX_CURVES = 40  # past this, the crossings of curves are left to the adaptive rule

type Polynomials = list[list[Expr]]
"""For each polynomial in one variable, its coefficients, highest first."""


def edges(condition: Boolean) -> set[Expr]:
    """Smooth expressions, one of which is 0 wherever the condition changes."""
    relations = condition.atoms(Relational)
    return {excess(smooth) for relation in relations for piece in pieces(relation) for smooth in piece}


def creases(expression: Expr) -> set[Expr]:
    """Expressions, one of which is 0 wherever the given one has a kink, a jump or a singularity."""
    kinks = expression.atoms(sp.Abs, sp.Max, sp.Min, sp.Piecewise, sp.sign)
    found = {curve for kink in kinks for _, where in branches(kink) for curve in edges(where)}
    found |= {
        power.base for power in expression.atoms(sp.Pow) if not (power.exp.is_Integer and power.exp > 0)
    }
    return found | {call.args[0] for call in expression.atoms(sp.log, sp.Heaviside)}


def turns(expression: Expr, variables: Sequence[Symbol], facts: Facts) -> set[Expr]:
    """Curves on which the expression turns round along a variable, or a sine or cosine in it does."""
    found = set()
    for angle in {call.args[0] for call in expression.atoms(sp.sin, sp.cos) if call.has(*variables)}:
        if not all(facts.implies(side * angle <= _QUARTERS * sp.pi / 2) for side in (1, -1)):
            raise UnavailableError(f"The likelihood is periodic in {angle}. Confine it to one period.")
        cuts = (angle - k * sp.pi / 2 for k in range(-_QUARTERS, _QUARTERS))
        found |= {cut for cut in cuts if not facts.weak_sign(cut)}
    return found.union(*(_level_curves(expression, variable) for variable in variables))


def modes(weight: Expr, variables: Sequence[Symbol]) -> set[Expr]:
    """Lines on which a part of a prior peaks, as 1/(1 + (μ − 3)²) does on μ = 3."""
    parts = {power.base for power in weight.atoms(sp.Pow)} | {call.exp for call in weight.atoms(sp.exp)}
    curves = {*_level_curves(part, variable) for part in parts for variable in variables}
    return {curve for curve in curves if all(curve.diff(variable).is_number for variable in variables)}


def _level_curves(expression: Expr, variable: Symbol) -> set[Expr]:
    if not (slope := expression.diff(variable)).is_rational_function(variable):
        return set()
    return {factor for factor in _factors(sp.numer(sp.together(slope)), variable) if factor.has(variable)}


def valleys(exponent: Expr, weight: Expr, variable: Symbol) -> set[Expr]:
    """What parts the peaks of an integrand. With fewer than three turns it has only one, or none inside."""
    slope = exponent.diff(variable) + sp.Add(*(f.diff(variable) / f for f in sp.Mul.make_args(weight)))
    if not slope.is_rational_function(variable):
        return set()
    polynomial = sp.numer(sp.together(slope))
    return {polynomial} if sp.degree(polynomial, variable) > 2 else set()


def _factors(curve: Expr, variable: Symbol) -> Iterator[Expr]:
    for part in sp.together(curve).as_numer_denom():
        for factor in sp.Mul.make_args(sp.factor(part) if part.has(variable) else part):
            base, power = factor.as_base_exp()
            if base.free_symbols and not base.is_positive:
                yield base if power.is_number else factor


def _as_polynomials(factor: Expr, variable: Symbol) -> list[sp.Poly] | None:
    """Polynomials that have all the real roots of the factor, or None where none are found."""
    if factor.is_polynomial(variable):
        polynomial = sp.Poly(factor, variable)
        return [polynomial] if polynomial.degree() <= _MAX_DEGREE else None
    try:
        roots = sp.solve(factor, variable, check=False, simplify=False)
    except NotImplementedError:
        return None
    if factor.has(sp.sin, sp.cos, sp.tan) or any(root.has(sp.LambertW) for root in roots):
        return None  # `solve` leaves out roots of these
    return [sp.Poly(variable - root, variable) for root in roots if not root.has(sp.I)] if roots else None


def _project(needed: set[Expr], helpful: set[Expr], order: Sequence[Symbol]) -> list[Polynomials] | None:
    levels: list[Polynomials] = []
    for variable in reversed(order):
        here: dict[sp.Poly, None] = {}
        below: tuple[set[Expr], set[Expr]] = set(), set()
        for curves, left in zip((needed, helpful), below, strict=True):
            for factor in (f for curve in sp.ordered(curves) for f in _factors(curve, variable)):
                if not factor.has(variable):
                    left.add(factor)
                elif (found := _as_polynomials(factor, variable)) is not None:
                    here |= {-p if p.LC().could_extract_minus_sign() else p: None for p in found}
                elif curves is needed:
                    return None
        needed, helpful = below
        if variable != order[0]:
            helpful |= {curve for p in here for curve in (p.LC(), *creases(p.as_expr()))}
            helpful |= {sp.discriminant(p.as_expr(), variable) for p in here if p.degree() > 1}
            if len(here) <= _MAX_CURVES:
                helpful |= {
                    sp.resultant(p.as_expr(), q.as_expr(), variable) for p, q in combinations(here, 2)
                }
        helpful = {curve for curve in helpful if not curve.has(variable)}
        levels.insert(0, [polynomial.all_coeffs() for polynomial in here])
    return levels


def decompose(
    condition: Boolean, helpful: set[Expr], whole: Sequence[Symbol], continuous: Sequence[Symbol]
) -> tuple[tuple[Symbol, ...], list[Polynomials]]:
    """An order of integration, outermost first, and the polynomials whose roots cut each variable's line.

    Between two cuts of the innermost variable the condition does not change, nor a `helpful` curve its sign
    if it can be solved.
    """
    needed = edges(condition)
    for inner in permutations(continuous):
        if (levels := _project(needed, helpful, (*whole, *inner))) is not None:
            return (*whole, *inner), levels
    raise UnavailableError(
        "The hypotheses or the prior's support have an edge that cannot be solved for any parameter, so the "
        "limits of integration are unknown. Declare the family in parameters that the edge can be solved for."
    )


def real_roots(coefficients: Sequence[Reals]) -> list[Reals]:
    """The roots of many polynomials of one degree, with NaN for each root that is not real."""
    if len(coefficients) == 2:
        return [-coefficients[1] / coefficients[0]]
    if len(coefficients) == 3:
        a, b, c = coefficients
        larger = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        return [larger / a, c / larger]
    degree = len(coefficients) - 1
    companion = np.tile(np.eye(degree, k=-1), (len(coefficients[0]), 1, 1))
    companion[:, 0] = np.nan_to_num(
        -np.transpose(coefficients[1:]) / coefficients[0][:, None], posinf=0, neginf=0
    )
    roots = np.linalg.eigvals(companion)
    return list(np.where(roots.imag == 0, roots.real, np.nan).T)
