"""Rules for what no formula solves: the root of a concave problem and, as a last resort, a search."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import terms_of
from symtrunc.derivation.faces import rest_on
from symtrunc.derivation.implicit import Optimisation, Peak, Root
from symtrunc.derivation.integrals import LogTotal, OverRange
from symtrunc.derivation.projection import Inequality, eliminate, inner_point, irredundant
from symtrunc.derivation.results import Step
from symtrunc.derivation.solving import bound_on, is_affine
from symtrunc.derivation.tasks import Candidate, Constraint, Declined, Solver, Task
from symtrunc.symbolic.facts import Facts, at_least_zero


def is_natural(task: Task) -> bool:
    """Whether θ is fixed and η is affine in the unknowns, which makes ℓ concave."""
    fixed = not any(cut.has(*task.unknowns) for cut in task.cuts)
    return not task.profiled and fixed and all(is_affine(each, task.unknowns) for each in task.natural)


def _is_concave_term(task: Task, weight: Expr, term: Expr) -> bool:
    """Whether it is a log of something affine, or less the log of a total whose exponent is affine."""
    if weight.has(*task.unknowns) or not isinstance(term, sp.log | LogTotal):
        return False
    fixed = not any(limit.has(*task.unknowns) for limit in term.args[2:])
    sign = 1 if isinstance(term, sp.log) else -1
    return fixed and is_affine(term.args[0], task.unknowns) and task.known.nonnegative(sign * weight)


def _is_concave(task: Task) -> bool:
    if task.concave or is_natural(task):
        return True
    unknowns = task.unknowns
    terms = terms_of(task.objective).items()
    rest = sp.Add(*(weight * term for term, weight in terms if not _is_concave_term(task, weight, term)))
    if any(part.has(*unknowns) for part in rest.atoms(OverRange, sp.floor, sp.ceiling)):
        return False
    if is_affine(rest, unknowns):
        return True
    if len(unknowns) == 1:
        return any(task.domain.nonnegative(-part.diff(unknowns[0], 2)) for part in (rest, task.objective))
    return False


def _linear(task: Task, constraint: Constraint) -> Expr | None:
    """Return an affine slack for the constraint, where it has one."""
    if is_affine(constraint.slack, task.unknowns):
        return constraint.slack
    others = [each.relation for each in task.of_kind("edge") if each is not constraint]
    facts = task.known.given(*others)
    reduced = facts.reduced(constraint.slack)
    if is_affine(reduced, task.unknowns):
        return reduced
    present = [unknown for unknown in task.unknowns if reduced.has(unknown)]
    bound = bound_on(reduced, present[0], facts) if len(present) == 1 else None
    return None if bound is None else bound[0] * (present[0] - bound[1])


def _solved(task: Task, region: Sequence[sp.Basic], start: Sequence[Expr], concave: bool) -> Candidate:
    # Equal problems must be equal expressions, so that the kernel solves them once.
    bound = {
        unknown: sp.Symbol(f"{unknown.name}′", integer=True)
        if unknown in task.whole
        else sp.Symbol(f"{unknown.name}′", real=True)
        for unknown in task.unknowns
    }
    relations = [relation.xreplace(bound) for relation in region]
    # Outside the problem, a term such as s·log(s) gets its guard against an empty cell.
    terms = (weight * term for term, weight in terms_of(task.objective).items() if not weight.is_number)
    outside = sp.Add(*(each for each in terms if each.has(sp.log) and not each.has(*task.unknowns)))
    problem = Optimisation(
        (task.objective - outside).xreplace(bound), bound.values(), relations, start, concave
    )
    point: dict[Symbol, Expr] = {unknown: Root(problem, k) for k, unknown in enumerate(task.unknowns)}
    text = "ℓ is concave in {0}, and greatest at {1}" if concave else "a search over {0} gives {1}"
    unknowns, roots = (
        sp.Tuple(*part) if len(point) > 1 else next(iter(part)) for part in (point, point.values())
    )
    fixed = tuple(each.slack for each in task.constraints if not each.slack.has(*task.unknowns))
    return Candidate(
        point, Peak(problem) + outside, fixed, multipliers=None, steps=(Step(text, (unknowns, roots)),)
    )


def _concave_peak(task: Task, slacks: dict[Constraint, Expr]) -> Candidate:
    system = irredundant(map(Inequality, slacks.values()), task.known)
    projected = eliminate(system, task.unknowns, task.known)
    if projected is None:
        raise Declined
    start = inner_point(projected[1], task.known)
    found = _solved(task, [each.relation for each in system], [start[z] for z in task.unknowns], concave=True)
    return replace(
        found,
        conditions=found.conditions + tuple(each.slack for each in projected[0]),
        within=frozenset(each.source for each in slacks if each.kind != "edge"),
    )


def solve_concave(task: Task, solve: Solver) -> list[Candidate]:
    """Maximise a concave objective by a root, first without the hypothesis and then on its edge."""
    moving = [each for each in task.constraints if each.slack.has(*task.unknowns)]
    if task.whole.intersection(task.unknowns) or any(each.kind == "equality" for each in moving):
        raise Declined
    if not _is_concave(task):
        raise Declined
    slacks = {each: _linear(task, each) for each in moving}
    linear = {each: slack for each, slack in slacks.items() if slack is not None}
    if any(each.kind == "edge" and each not in linear for each in moving):
        raise Declined
    single = len(task.unknowns) == 1
    inside = {
        each: slack
        for each, slack in linear.items()
        if each.kind == "edge" or (each.kind == "bound" and not single and not each.tested)
    }
    free = _concave_peak(task, inside)
    at_root = {
        each: linear.get(each, each.slack).xreplace(free.point) for each in moving if each not in inside
    }
    candidates = [replace(free, conditions=(*free.conditions, *at_root.values()))]
    bounds = [each for each in at_root if each.kind == "bound"]
    if not single and len(bounds) > 1 and all(each in linear for each in at_root):
        return [*candidates, _concave_peak(task, linear)]
    for each in bounds:
        # The optimum rests on a lone or a one-dimensional bound only if the free peak breaks it.
        broken = (-at_root[each],) if len(at_root) == 1 or (single and each in linear) else ()
        faces = rest_on(replace(task, concave=True), each, solve)
        candidates += [replace(face, conditions=face.conditions + broken) for face in faces]
    return candidates


def order_of_roots(roots: set[Root], facts: Facts) -> Iterator[Boolean]:
    """Compare roots whose problems differ only in the limits of one total.

    Higher limits shift the law upwards, and the root moves the other way to keep the mean at s.
    """
    single = [root for root in roots if root.optimisation.concave and len(root.optimisation.unknowns) == 1]
    for first, second in permutations(sorted(single, key=sp.default_sort_key), 2):
        low, high = first.optimisation, second.optimisation
        totals = {weight: term for term, weight in terms_of(low.objective - high.objective).items()}
        if totals.keys() != {1, -1} or not all(isinstance(each, LogTotal) for each in totals.values()):
            continue
        narrow, wide, (unknown,) = totals[sp.S.NegativeOne], totals[sp.S.One], low.unknowns
        if (low.unknowns, low.region, narrow.args[:2]) != (high.unknowns, high.region, wide.args[:2]):
            continue
        raised = all(
            a == b or facts.nonnegative(b - a) for a, b in zip(narrow.args[2:], wide.args[2:], strict=True)
        )
        rate = wide.exponent.diff(unknown, wide.variable)
        if raised and rate.is_Rational and not sp.Tuple(*narrow.args[2:], *wide.args[2:]).has(unknown):
            yield at_least_zero(rate * (first - second))


def search(task: Task) -> Candidate:
    """Leave the unknowns to a global search, whose optimum is not proved."""
    moving = [each for each in task.constraints if each.slack.has(*task.unknowns)]
    region = [each.relation if each.kind == "equality" else at_least_zero(each.slack) for each in moving]
    inequalities = [Inequality(each.slack) for each in moving if is_affine(each.slack, task.unknowns)]
    projected = eliminate(inequalities, task.unknowns, task.known)
    start = inner_point(projected[1], task.known) if projected else {}
    found = _solved(task, region, [start.get(each, sp.S.One) for each in task.unknowns], concave=False)
    return replace(found, within=frozenset(each.source for each in moving if each.kind != "edge"))
