"""Totals that are best taken over several variables at once."""

import math
from collections.abc import Sequence, Set

import numpy as np
import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser.conditions import conjuncts
from symtrunc.derivation.normaliser.numeric import NotNumericError, evaluate
from symtrunc.derivation.normaliser.terms import log_gamma, log_of
from symtrunc.symbolic.facts import Facts, slack_of

_LARGEST_BOX = 100_000
_MOST_POINTS = 40


def lattice_points(region: Boolean, variables: Sequence[Symbol]) -> list[dict[Symbol, Expr]] | None:
    """The whole-number points of a fixed region, if they are few."""
    if region.free_symbols != set(variables) or (box := _box(region, variables)) is None:
        return None
    if math.prod(len(side) for side in box) > _LARGEST_BOX:
        return None
    grid = [axis.ravel() for axis in np.meshgrid(*(np.array(side, float) for side in box))]
    # Whole coefficients keep the comparisons exact in floating point.
    exact = region.replace(lambda e: e.is_Relational, lambda e: e.func((e.lhs - e.rhs).primitive()[1], 0))
    try:
        with np.errstate(all="ignore"):
            inside = np.flatnonzero(evaluate(exact, dict(zip(variables, grid, strict=True))))
    except NotNumericError:
        return None
    if len(inside) > _MOST_POINTS:
        return None
    return [{x: sp.Integer(int(axis[k])) for x, axis in zip(variables, grid, strict=True)} for k in inside]


def _box(region: Boolean, variables: Sequence[Symbol]) -> list[range] | None:
    """Bounds on each variable, by passing those of the others through the linear relations."""
    rows = []
    for part in conjuncts(region):
        if part.is_Relational and not isinstance(part, sp.Ne):
            row = sp.expand(slack_of(part)).as_coefficients_dict()
            if set(row) <= {1, *variables}:
                rows += [
                    {k: sign * v for k, v in row.items()} for sign in ((1, -1) if part.is_Equality else (1,))
                ]
    ends = {(x, side): side * sp.oo for x in variables for side in (-1, 1)}
    for row in rows * 3:
        for x in row.keys() - {1}:
            most = sum(v if y == 1 else v * ends[y, 1 if v > 0 else -1] for y, v in row.items() if y != x)
            side = -1 if row[x] > 0 else 1
            ends[x, side] = side * min(side * ends[x, side], sp.floor(most / abs(row[x])))
    if any(end.is_infinite for end in ends.values()):
        return None
    return [range(ends[x, -1], ends[x, 1] + 1) for x in variables]


def radial(
    exponent: Expr, variables: Sequence[Symbol], region: Boolean, facts: Facts
) -> tuple[Expr, Boolean] | None:
    """The exponent and the region in a radius, written as the first variable, if they depend on no angle.

    The radius is that of a positive definite quadratic form which the region or the exponent holds.
    Half-planes through the centre along an axis are allowed.
    """
    sums = [
        part
        for whole in (region, exponent)
        for part in sp.ordered(whole.atoms(sp.Add))
        if part.has(*variables)
    ]
    for form in [*sums, sum(x**2 for x in variables)]:
        if (frame := _frame(form, variables, facts)) is not None:
            return _in_radius(exponent, variables, region, *frame)
    return None


def _frame(form: Expr, variables: Sequence[Symbol], facts: Facts) -> tuple[dict[Symbol, Expr], Expr] | None:
    """The affine map that makes `form` a sum of squares, and the log of its determinant."""
    if not form.is_polynomial(*variables) or sp.Poly(form, *variables).total_degree() != 2:
        return None
    matrix = sp.hessian(form, variables) / 2
    matrix *= facts.sign(matrix[0, 0]) or 0
    if any(facts.sign(matrix[:k, :k].det()) != 1 for k in range(1, len(variables) + 1)):
        return None
    (centre,) = sp.linsolve([form.diff(x) for x in variables], *variables)
    triangle, diagonal = (matrix / matrix[0, 0]).LDLdecomposition(hermitian=False)
    scales = [sp.factor(entry) for entry in diagonal.diagonal()]
    moved = triangle.T.inv() * sp.Matrix([x / sp.sqrt(s) for x, s in zip(variables, scales, strict=True)])
    old = {x: c + shift for x, c, shift in zip(variables, centre, moved, strict=True)}
    return old, -sum(log_of(scale, facts) for scale in scales) / 2


def _in_radius(
    exponent: Expr, variables: Sequence[Symbol], region: Boolean, old: dict[Symbol, Expr], log_scale: Expr
) -> tuple[Expr, Boolean] | None:
    first, *others = variables
    radius = sp.Dummy(positive=True)
    cuts = [part for part in conjuncts(region) if isinstance(part, sp.Gt | sp.Lt) and part.is_Relational]
    axes = {part: sp.expand(slack_of(part).xreplace(old)).as_coeff_Mul()[1] for part in cuts}
    axes = {part: axis for part, axis in axes.items() if axis in variables}
    if len(set(axes.values())) < len(axes):
        return None

    def rewritten(expr: Expr) -> Expr:
        squares = sp.expand(expr.xreplace(old), log=False, power_exp=False, power_base=False)
        return sp.expand(squares.subs(first, sp.sqrt(radius**2 - sum(x**2 for x in others))), log=False)

    rest = sp.And(*(part for part in conjuncts(region) if part not in axes))
    rest = rest.replace(lambda e: e.is_Relational, lambda e: e.func(rewritten(e.lhs - e.rhs), 0))
    exponent = rewritten(exponent)
    if exponent.has(*variables) or rest.has(*variables):
        return None
    half = sp.Rational(len(variables), 2)
    sphere = (1 - len(axes)) * sp.log(2) + half * sp.log(sp.pi) - log_gamma(half)
    exponent += sphere + log_scale + (len(others)) * sp.log(radius)
    return exponent.xreplace({radius: first}), rest.xreplace({radius: first}) & (first > 0)


def sheared(
    exponent: Expr, variables: Sequence[Symbol], region: Boolean, integers: Set[Symbol]
) -> tuple[Expr, Symbol, Boolean] | None:
    """The exponent, a variable and the region, with that variable standing for a sum that the region bounds.

    The map has determinant ±1, and takes whole numbers to whole numbers.
    """
    for part in conjuncts(region):
        form = (
            sp.expand(slack_of(part)).as_independent(*variables, as_Add=True)[1]
            if part.is_Relational
            else sp.S.Zero
        )
        weights = (-form if form.could_extract_minus_sign() else form).as_coefficients_dict()
        if len(weights) < 2 or not set(weights) <= set(variables):
            continue
        whole = [x in integers for x in weights]
        if any(whole) and not (all(whole) and all(weight.is_Integer for weight in weights.values())):
            continue
        for y in [x for x in variables if abs(weights.get(x, 0)) == 1][-1:]:
            old = {y: (y - sum(weight * x for x, weight in weights.items() if x != y)) / weights[y]}
            return exponent.xreplace(old), y, region.xreplace(old)
    return None
