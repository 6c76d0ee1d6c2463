"""The change of unknowns to natural parameters, in which ℓ is concave and its limits are points."""

from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.results import Step
from symtrunc.derivation.roots import is_natural
from symtrunc.derivation.solving import is_affine, zero_of
from symtrunc.derivation.tasks import Candidate, Constraint, Declined, Solver, Task, edge
from symtrunc.symbolic.factoring import generators, is_square_root, size
from symtrunc.symbolic.facts import Facts, at_least_zero


def _fresh(index: int, task: Task) -> Symbol:
    taken = {each.name for expr in (task.objective, *task.natural) for each in expr.free_symbols}
    taken |= {each.name for constraint in task.constraints for each in constraint.source.free_symbols}
    name = "eta" if len(task.natural) == 1 else f"eta{index + 1}"
    while name in taken:
        name += "_star"
    return sp.Symbol(name, real=True)


def _inverse(task: Task) -> tuple[dict[Symbol, Expr], dict[Symbol, Expr], list[Expr], Facts]:
    """Return the old unknowns in the new, the new in the old, what that needs, and the signs then known."""
    old: dict[Symbol, Expr] = {}
    new: dict[Symbol, Expr] = {}
    needs: list[Expr] = []
    free, facts = list(task.unknowns), task.domain
    by_simplicity = sorted(enumerate(task.natural), key=lambda pair: size(pair[1]))
    for index, natural in by_simplicity:
        current = tidy(natural.xreplace(old), facts)
        present = [each for each in free if current.has(each)]
        if not present:
            continue
        if is_affine(current, (*task.unknowns, *new)):
            free = [each for each in free if each not in present]
            continue
        eta = _fresh(index, task)
        solutions = ((each, zero_of(current - eta, each, facts)) for each in present)
        unknown, zero = next(((each, zero) for each, zero in solutions if zero), (None, None))
        if unknown is None or zero is None:
            raise Declined
        free.remove(unknown)
        new[eta] = natural
        old = {
            **{key: value.xreplace({unknown: zero.value}) for key, value in old.items()},
            unknown: zero.value,
        }
        needs = [need.xreplace(old) for need in (*needs, *zero.needs)]
        slacks = needs + [each.slack.xreplace(old) for each in task.of_kind("edge")]
        facts = task.known
        for slack in slacks:
            facts = facts.given(at_least_zero(tidy(slack, facts), strict=True))
    return {unknown: tidy(value, facts) for unknown, value in old.items()}, new, needs, facts


def _moved(task: Task, old: dict[Symbol, Expr], needs: list[Expr], facts: Facts) -> list[Constraint]:
    edges: list[Constraint] = []
    pending = [*map(edge, needs), *task.of_kind("edge")]
    for each in sorted(pending, key=lambda each: size(each.slack.xreplace(old))):
        signs = task.known.given(*(kept.relation for kept in edges))
        slack = signs.reduced(tidy(each.slack.xreplace(old), signs))
        if slack != 1:
            edges.append(replace(each, slack=slack))
    others = task.of_kind("bound", "check", "equality")
    return edges + [
        replace(each, slack=facts.reduced(tidy(each.slack.xreplace(old), facts))) for each in others
    ]


def go_natural(task: Task, solve: Solver) -> list[Candidate]:
    """Solve in natural parameters, where they are free to take the unknowns' place."""
    tied = any(cut.has(*task.unknowns) for cut in task.cuts)
    if tied or task.profiled or task.whole.intersection(task.unknowns) or is_natural(task):
        raise Declined
    old, new, needs, facts = _inverse(task)
    natural = replace(
        task,
        objective=tidy(task.objective.xreplace(old), facts),
        unknowns=(*(each for each in task.unknowns if each not in old), *new),
        constraints=tuple(each for each in _moved(task, old, needs, facts) if each.slack not in (0, 1)),
        natural=tuple(tidy(each.xreplace(old), facts) for each in task.natural),
        concave=True,
    )
    roots = (
        part for each in natural.of_kind("edge") for part in generators(each.slack) if is_square_root(part)
    )
    if is_undefined(natural.objective) or not is_natural(natural) or any(z.has(*new) for z in roots):
        raise Declined
    steps = [Step("{0} = {1} serves as the unknown", pair) for pair in new.items()]
    return [replace(found.extended(old, *steps), multipliers=None) for found in solve(natural)]
