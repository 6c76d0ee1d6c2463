"""The candidates at the ends of one unknown's range, and whether the objective can rise towards them."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.faces import direction, rest_on
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.lambert import as_mixed
from symtrunc.derivation.solving import as_polynomial, has_steps, is_affine, zero_of
from symtrunc.derivation.tasks import Candidate, Constraint, Declined, Solver, Task
from symtrunc.symbolic.factoring import coefficients, factorise, generators, is_zero
from symtrunc.symbolic.facts import Facts, at_least_zero

MOST_DERIVATIVES = 3


def _far_value(expr: Expr, unknown: Symbol, side: int, facts: Facts) -> Expr | None:
    """Return something with the sign of expr as the unknown goes to side · oo, where that can be read off."""
    expr = sp.expand_mul(facts.reduced(expr))
    if not expr.has(unknown):
        return expr
    found = as_polynomial(expr, unknown)
    if found is None:
        mixed = as_mixed(expr, unknown, facts)
        return mixed and mixed.limit(side * sp.oo, -side, facts)
    carrier, parts = found
    rising = facts.sign(side * carrier.diff(unknown))
    if not rising or not all(is_affine(arg, (unknown,)) for arg in carrier.args):
        return None
    if carrier == unknown or isinstance(carrier, sp.log):
        return parts[-1] * rising ** (len(parts) - 1)
    if carrier.is_Pow or isinstance(carrier, sp.exp):
        return parts[-1] if rising > 0 else next(part for part in parts if part != 0)
    return None


def _has_no_limit(task: Task, unknown: Symbol, end: Expr, kinds: tuple[str, ...]) -> bool:
    """Whether the objective goes to ±oo at that end, at parameters that allow the data.

    Then the sup is not there, since ℓ is bounded above for every s inside the convex hull.
    """
    if kinds == ("edge",) and any(cut.has(unknown) for cut in task.cuts):
        return False
    if has_steps(task.objective, (unknown,)) or any(z.has(unknown) for z in task.objective.atoms(OverRange)):
        return False
    slope = task.objective.diff(unknown)
    factors = [(factor, power) for factor, power in factorise(slope)[1] if factor.has(unknown)]
    carriers = {each for factor, _ in factors for each in generators(factor) if each.has(unknown)} or {
        unknown
    }
    if slope == 0 or len(carriers) > 1:
        return False
    (carrier,) = carriers
    degree = sum(power * (len(coefficients(factor, carrier)) - 1) for factor, power in factors)
    if carrier == unknown and end.is_infinite:
        return degree >= -1
    if carrier == unknown:
        return any(power < 0 and is_zero(factor.xreplace({unknown: end})) for factor, power in factors)
    rate = carrier.args[0].diff(unknown)
    if not (isinstance(carrier, sp.exp) and end.is_infinite and rate.is_Rational):
        return False
    return degree >= 0 if rate * end > 0 else dict(factors).get(carrier, 0) <= 0


def may_escape(task: Task, unknown: Symbol, slope: Expr, side: int, kinds: tuple[str, ...]) -> bool:
    """Whether the objective may still rise as the unknown goes to side · oo, within those constraints."""
    if _has_no_limit(task, unknown, side * sp.oo, kinds):
        return False
    facts = task.domain if kinds == ("edge",) else task.facts
    needs = []
    for each in task.on(unknown, *kinds):
        far = _far_value(each.slack, unknown, side, task.known)
        if far is None:
            far = _far_value(each.slack, unknown, side, _signs_without(task, each))
        if far is not None:
            needs.append(at_least_zero(far))
    rise = _far_value(side * slope, unknown, side, facts)
    if rise is not None:
        needs.append(at_least_zero(rise, strict=slope != 0) if slope != 0 else sp.true)
    return not facts.refutes(*needs)


def _signs_without(task: Task, constraint: Constraint) -> Facts:
    return task.known.given(*(each.relation for each in task.of_kind("edge") if each is not constraint))


def _near_value(expr: Expr, unknown: Symbol, end: Expr, inward: int, facts: Facts) -> Expr | None:
    """Return something with the sign of expr just inside a finite end."""
    found = as_polynomial(sp.expand_mul(expr), unknown)
    if found and isinstance(found[0], sp.log) and tidy(found[0].args[0].subs(unknown, end), facts) == 0:
        return found[1][-1] * (-1) ** (len(found[1]) - 1)
    if found and found[0].is_Pow and tidy(found[0].base.subs(unknown, end), facts) == 0:
        growth = facts.sign(found[0].exp)
        return None if growth is None else found[1][0 if growth > 0 else -1]
    mixed = None if found else as_mixed(expr, unknown, facts)
    if mixed and (dominant := mixed.limit(end, inward, facts)) is not None:
        return dominant
    for _ in range(MOST_DERIVATIVES):
        value = tidy(expr.xreplace({unknown: end}), facts)
        if value != 0:
            return None if is_undefined(value) else value
        expr = inward * expr.diff(unknown)
    return None


def may_reach(task: Task, unknown: Symbol, slope: Expr, limit: Constraint, kinds: tuple[str, ...]) -> bool:
    """Whether the objective may rise all the way to an edge, within those constraints."""
    signs = _signs_without(task, limit)
    inward = direction(limit, unknown, task.domain)
    zero = zero_of(limit.slack, unknown, task.domain) or zero_of(limit.slack, unknown, signs)
    if zero is None or inward is None:
        return True
    if _has_no_limit(task, unknown, zero.value, kinds):
        return False
    kept = tuple(each for each in task.of_kind(*kinds) if each is not limit)
    there = replace(task, constraints=kept)
    try:
        constraints = there.constraints_at({unknown: zero.value}, zero.needs)
    except Declined:
        defined = [each for each in kept if not is_undefined(each.slack.xreplace({unknown: zero.value}))]
        constraints = replace(task, constraints=tuple(defined)).constraints_at({unknown: zero.value})
    facts = task.known.given(*(each.relation for each in constraints))
    rise = _near_value(-inward * slope, unknown, zero.value, inward, facts)
    return not facts.refutes(*([] if rise is None or slope == 0 else [at_least_zero(rise, strict=True)]))


def ends(
    task: Task, unknown: Symbol, slope: Expr, sides: tuple[int, ...], solve: Solver, because: str = ""
) -> list[Candidate]:
    """Return the candidates at the lower (-1) or upper (1) end of the unknown's range.

    `slope` has the sign of the objective's derivative. A sup at infinity is left to other rules.
    """
    everything = ("edge", "bound", "check")
    if any(may_escape(task, unknown, slope, side, everything) for side in sides):
        raise Declined
    candidates = []
    for each in task.on(unknown, "bound", "edge"):
        if direction(each, unknown, task.facts) in sides and len(sides) == 1:
            continue
        if each.kind == "bound" or (
            unknown not in task.whole and may_reach(task, unknown, slope, each, everything)
        ):
            candidates += rest_on(task, each, solve, unknown, because)
    return candidates
