"""Rules that use a symmetry of the objective: spheres, circles and a common scale."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.implicit import Peak
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.results import Step
from symtrunc.derivation.solving import is_affine
from symtrunc.derivation.tasks import Candidate, Constraint, Declined, Solver, Task
from symtrunc.symbolic.factoring import is_zero, size


def _hessian(expr: Expr, unknowns: tuple[Symbol, ...], task: Task) -> sp.Matrix:
    if not all(is_affine(expr.diff(each), unknowns) for each in unknowns):
        raise Declined
    return _tidied(sp.hessian(expr, unknowns), task)


def _tidied(matrix: sp.Matrix, task: Task) -> sp.Matrix:
    return matrix.applyfunc(lambda entry: tidy(entry, task.domain))


def _gradient(expr: Expr, at: Mapping[Symbol, Expr]) -> sp.Matrix:
    return sp.Matrix([expr.diff(each) for each in at]).xreplace(at)


def on_sphere(task: Task, constraint: Constraint, solve: Solver) -> list[Candidate]:
    """Project the peak of a quadratic objective on what is, in its metric, a sphere or a cylinder."""
    unknowns = tuple(each for each in task.unknowns if constraint.slack.has(each))
    others = tuple(each for each in task.constraints if each is not constraint)
    if len(unknowns) < 2 or task.whole.intersection(unknowns) or any(c.slack.has(*unknowns) for c in others):
        raise Declined
    if any(part.has(*unknowns) for part in task.objective.atoms(OverRange)):
        raise Declined
    shape = _hessian(constraint.slack, unknowns, task)
    if not (side := task.domain.sign(shape[0, 0])):
        raise Declined
    metric, curvature = side * shape / 2, -_hessian(task.objective, unknowns, task)
    if not all(task.domain.sign(curvature[:k, :k].det()) == 1 for k in range(1, len(unknowns) + 1)):
        raise Declined
    inverse = _tidied(curvature.inv(), task)
    peak = _tidied(inverse * _gradient(task.objective, dict.fromkeys(unknowns, sp.S.Zero)), task)
    at_peak = dict(zip(unknowns, peak, strict=True))
    # Along the quadric's own directions the objective is -weight times its squared distance.
    weight = tidy(metric[0, 0] / (2 * (metric * inverse * metric)[0, 0]), task.domain)
    projector = _tidied(2 * weight * inverse * metric, task)
    normal = side * _gradient(constraint.slack, at_peak)
    offset = _tidied(weight * inverse * normal, task)
    if not all(map(is_zero, [*(projector**2 - projector), *(2 * metric * offset - normal)])):
        raise Declined
    distance = offset.dot(metric * offset)
    radius = tidy(distance - side * constraint.slack.xreplace(at_peak), task.domain)
    if is_zero(projector.trace() - 1) or not all(task.domain.sign(each) == 1 for each in (weight, radius)):
        raise Declined
    radius, distance = (tidy(sp.sqrt(square), task.domain) for square in (radius, distance))
    nearest = dict(zip(unknowns, peak - offset + offset * radius / distance, strict=True))
    smaller = replace(task, constraints=others, profiled=True).at(at_peak)
    if smaller is None:
        return []
    smaller = replace(smaller, objective=smaller.objective - weight * (distance - radius) ** 2, concave=False)
    step = Step(
        "the nearest point of the edge is {0} = {1}", (sp.Tuple(*unknowns), sp.Tuple(*nearest.values()))
    )
    return [
        replace(found.extended(nearest, step), active=found.active | {constraint.source}, multipliers=None)
        for found in solve(smaller)
    ]


def _is_free_angle(task: Task, unknown: Symbol) -> bool:
    """Whether the unknown may take every value from -π to π."""
    return all(
        each.kind != "equality"
        and is_affine(each.slack, (unknown,))
        and all(task.known.nonnegative(each.slack.xreplace({unknown: end})) for end in (-sp.pi, sp.pi))
        for each in task.constraints
        if each.slack.has(unknown)
    )


def align_angle(task: Task, solve: Solver) -> list[Candidate]:
    """Maximise A·cos z + B·sin z over a whole turn."""
    for unknown in task.unknowns:
        marks = {sp.cos(unknown): sp.Dummy(real=True), sp.sin(unknown): sp.Dummy(real=True)}
        marked = task.objective.xreplace(marks)
        if unknown in task.whole or marked == task.objective or marked.has(unknown):
            continue
        if not (is_affine(marked, tuple(marks.values())) and _is_free_angle(task, unknown)):
            continue
        along, across = (tidy(marked.diff(mark), task.domain) for mark in marks.values())
        rest = marked.xreplace(dict.fromkeys(marks.values(), sp.S.Zero))
        smaller = replace(
            task,
            objective=tidy(rest + sp.sqrt(along**2 + across**2), task.domain),
            unknowns=tuple(each for each in task.unknowns if each != unknown),
            constraints=tuple(each for each in task.constraints if not each.slack.has(unknown)),
            profiled=True,
            concave=False,
        )
        angle = sp.atan2(across, along, evaluate=False)
        step = Step("ℓ is greatest in the direction {0} = {1}", (unknown, angle))
        return [found.extended({unknown: angle}, step) for found in solve(smaller)]
    raise Declined


def _is_scale(task: Task, unknown: Symbol) -> bool:
    bounds = task.on(unknown, "edge")
    return unknown not in task.whole and [each.slack for each in bounds] == [unknown]


def share_scale(task: Task, solve: Solver) -> list[Candidate]:
    """Replace one of two scales by their ratio, where that uncouples them and gives a closed form."""
    scales = [each for each in task.unknowns if _is_scale(task, each)]
    free = any(not task.on(each, "edge") for each in task.unknowns)
    if task.rescaled or task.searching or free or task.objective.has(OverRange, sp.loggamma):
        raise Declined
    for base, other in combinations(scales, 2):
        if size(task.objective.diff(base, other)) == 0:
            continue
        ratio = sp.Dummy("ratio", real=True)
        wider = replace(task, unknowns=(*task.unknowns, ratio), rescaled=True, concave=False)
        constraints = tuple(
            replace(each, slack=other / base) if each.kind == "edge" and each.slack == other else each
            for each in task.constraints
        )
        with suppress(Declined):
            smaller = replace(wider, constraints=constraints).at({other: ratio * base})
            found = [each.extended({other: ratio * base}) for each in solve(smaller)] if smaller else []
            if not any(each.value.has(Peak) or is_undefined(each.value) for each in found):
                return [
                    replace(each, multipliers=None, steps=_without(ratio, other / base, each))
                    for each in found
                ]
    raise Declined


def _without(ratio: Symbol, meaning: Expr, found: Candidate) -> tuple[Step, ...]:
    steps = (
        Step(step.text, tuple(z.xreplace({ratio: meaning}) for z in step.expressions)) for step in found.steps
    )
    return Step("the ratio {0} serves as an unknown", (meaning,)), *steps
