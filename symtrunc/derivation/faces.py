"""The candidates that rest on a constraint, or that lie at an end of one unknown's range."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.geometry import on_sphere
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.lambert import as_mixed
from symtrunc.derivation.projection import is_whole
from symtrunc.derivation.results import Step
from symtrunc.derivation.solving import Zero, all_zeros, as_polynomial, has_steps, is_affine, zero_of
from symtrunc.derivation.tasks import Candidate, Constraint, Declined, Solver, Task
from symtrunc.derivation.writing import stated
from symtrunc.symbolic.factoring import coefficients, factorise, generators, is_zero
from symtrunc.symbolic.facts import Facts, UndecidedSign, at_least_zero

MOST_DERIVATIVES = 3


def direction(constraint: Constraint, unknown: Symbol, facts: Facts) -> int | None:
    """Return 1 where the constraint bounds the unknown from below, and -1 from above."""
    return facts.weak_sign(constraint.slack.diff(unknown))


def _solutions(task: Task, slack: Expr, first: Symbol | None) -> tuple[Symbol, list[Zero]]:
    """Solve slack = 0 for whichever unknown is easiest, `first` being preferred."""
    present = [each for each in task.unknowns if slack.has(each)]
    if first in task.whole:
        present = [first]
    choices = [each for each in present if each not in task.whole] or present
    choices.sort(key=lambda each: (not task.domain.sign(slack.diff(each)), each != first))
    choices.sort(key=lambda each: not (is_affine(slack, (each,)) and task.domain.sign(slack.diff(each))))
    for unknown in choices:
        with suppress(UndecidedSign):
            if zero := zero_of(slack, unknown, task.domain):
                return unknown, [zero]
    for unknown in choices:
        if zero := zero_of(slack, unknown, task.domain):
            return unknown, [zero]
    for unknown in choices:
        if unknown not in task.whole and (zeros := all_zeros(slack, unknown, task.domain)):
            return unknown, zeros
    raise Declined


def _has_pole(task: Task, zero: Zero) -> bool:
    """Whether the solution may jump to infinity inside the domain of the other unknowns."""
    facts = task.domain.given(*(at_least_zero(need, strict=True) for need in zero.needs))
    poles = (factor for factor, power in factorise(zero.value)[1] if power < 0 and factor.has(*task.unknowns))
    return not all(map(facts.sign, poles))


def _whole_zero(task: Task, constraint: Constraint, unknown: Symbol, value: Expr) -> Expr:
    if unknown not in task.whole or is_whole(value, task.whole):
        return value
    side = direction(constraint, unknown, task.facts)
    if value.has(*task.unknowns) or side is None or constraint.kind == "equality":
        raise Declined
    return sp.ceiling(value) if side > 0 else sp.floor(value)


def _with_multiplier(task: Task, constraint: Constraint, unknown: Symbol, found: Candidate) -> Candidate:
    """Add the constraint's Lagrange multiplier, and for a bound the condition that it is not negative."""
    if found.multipliers is None or unknown in task.whole or has_steps(task.objective, (unknown,)):
        return replace(found, multipliers=None)
    if not found.multipliers.keys() <= {each.source for each in task.constraints}:
        return replace(found, multipliers=None)
    pull = task.objective.diff(unknown)
    pull += sum(
        found.multipliers[each.source] * each.slack.diff(unknown)
        for each in task.constraints
        if each.source in found.multipliers
    )
    multiplier = (-pull / constraint.slack.diff(unknown)).xreplace(found.point)
    if is_undefined(multiplier):
        return replace(found, multipliers=None)
    found = replace(found, multipliers={**found.multipliers, constraint.source: multiplier})
    if (
        constraint.kind == "equality"
        or pull.has(sp.polygamma)
        or multiplier.has(OverRange, sp.Derivative, sp.Subs)
    ):
        return found
    multiplier = tidy(multiplier, task.known.given(*found.relations))
    return found if is_undefined(multiplier) else replace(found, conditions=(*found.conditions, multiplier))


def _step(constraint: Constraint, unknown: Symbol, value: Expr) -> Step:
    if constraint.kind == "edge":
        return Step("ℓ rises all the way to the edge {0} = {1}", (unknown, value))
    relation = stated(replace(constraint, slack=constraint.source).relation, frozenset())
    verb = "gives" if constraint.kind == "equality" else "binds, so"
    return Step(f"the constraint {{2}} {verb} {{0}} = {{1}}", (unknown, value, relation))


def rest_on(
    task: Task, constraint: Constraint, solve: Solver, first: Symbol | None = None, because: str = ""
) -> list[Candidate]:
    """Return the candidates at which the constraint holds with equality."""
    if constraint.kind != "edge" and task.facts.sign(constraint.slack) == 1:
        return []
    with suppress(Declined):
        return on_sphere(task, constraint, solve)
    unknown, zeros = _solutions(task, constraint.slack, first)
    if any(_has_pole(task, zero) for zero in zeros):
        raise Declined
    candidates = []
    for zero in zeros:
        value = _whole_zero(task, constraint, unknown, zero.value)
        others = tuple(each for each in task.constraints if each is not constraint)
        linear = is_affine(value, task.unknowns)
        face = replace(task, constraints=others, concave=task.concave and linear)
        smaller = face.at({unknown: value}, zero.needs)
        step = (
            Step(because, (unknown, value))
            if because and unknown == first
            else _step(constraint, unknown, value)
        )
        for found in solve(smaller) if smaller else []:
            found = _with_multiplier(task, constraint, unknown, found.extended({unknown: value}, step))
            unique = found.best_on_face and len(zeros) == 1 and value == zero.value
            candidates.append(replace(found, active=found.active | {constraint.source}, best_on_face=unique))
    return candidates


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
