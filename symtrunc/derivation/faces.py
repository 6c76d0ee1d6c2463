"""The candidates that rest on a constraint."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.geometry import on_sphere
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.projection import is_whole
from symtrunc.derivation.results import Step
from symtrunc.derivation.solving import Zero, all_zeros, has_steps, is_affine, zero_of
from symtrunc.derivation.tasks import Candidate, Constraint, Declined, Solver, Task
from symtrunc.derivation.writing import stated
from symtrunc.symbolic.factoring import factorise
from symtrunc.symbolic.facts import Facts, UndecidedSign, at_least_zero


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
    if task.whole.issuperset(choices):  # only a coefficient of 1 is sure to give a whole solution
        choices.sort(key=lambda each: abs(slack.diff(each)) != 1)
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
