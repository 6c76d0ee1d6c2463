"""Rules that eliminate one unknown in closed form.

With the others fixed, the best value of an unknown is a stationary point or an end of its range. Each rule
follows every such branch that it cannot refute, so the candidates that come back always include the sup.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.faces import ends, may_escape, may_reach, rest_on
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.projection import is_whole
from symtrunc.derivation.results import Step
from symtrunc.derivation.solving import (
    Zero,
    as_polynomial,
    bound_on,
    falling_root,
    is_affine,
    preimage,
    zero_of,
)
from symtrunc.derivation.tasks import Candidate, Declined, Solver, Task
from symtrunc.symbolic.factoring import factorise, size
from symtrunc.symbolic.facts import Facts

LARGEST_SLOPE = 150
_NOT_ELEMENTARY = (
    OverRange,
    sp.loggamma,
    sp.gamma,
    sp.floor,
    sp.ceiling,
    sp.Max,
    sp.Min,
    sp.Piecewise,
    sp.Abs,
)


def _is_elementary_in(expr: Expr, unknown: Symbol) -> bool:
    return not any(unknown in part.free_symbols for part in expr.atoms(*_NOT_ELEMENTARY))


def _slope(task: Task, unknown: Symbol) -> Expr | None:
    """Return an expression with the sign of the objective's derivative, all over the domain."""
    if not _is_elementary_in(task.objective, unknown):
        return None
    derivative = task.objective.diff(unknown)
    if sum(size(factor) for factor, power in factorise(derivative)[1] if power > 0) > LARGEST_SLOPE:
        return None
    return task.domain.reduced(derivative)


def use_equality(task: Task, solve: Solver) -> list[Candidate]:
    equalities = [each for each in task.of_kind("equality") if each.slack.has(*task.unknowns)]
    if not equalities:
        raise Declined
    return rest_on(task, min(equalities, key=lambda each: size(each.slack)), solve)


def _trend(task: Task, unknown: Symbol) -> tuple[int, str] | None:
    """Return the side towards which the objective never falls, and the reason."""
    if unknown not in task.objective.free_symbols:
        return 0, "ℓ does not depend on {0}"
    if not any(each.has(unknown) for each in task.natural) and all(
        _is_elementary_in(each, unknown) for each in task.cuts
    ):
        for side, end in ((-1, "least"), (1, "greatest")):
            if all(task.facts.nonnegative(-side * cut.diff(unknown)) for cut in task.cuts):
                return side, f"b never falls as the support widens and {{0}} takes its {end} value"
    slope = _slope(task, unknown)
    sign = None if slope is None else task.facts.weak_sign(slope)
    return None if sign is None else (sign, f"ℓ {'rises' if sign > 0 else 'falls'} with {{0}}")


def _at_tightest_bound(
    task: Task, unknown: Symbol, side: int, because: str, solve: Solver
) -> list[Candidate]:
    """Put a whole unknown at the Max or Min of its bounds, since branches would tie on whole data."""
    bounds = {each: bound_on(each.slack, unknown, task.known) for each in task.on(unknown, "bound")}
    blocking = {each: bound[1] for each, bound in bounds.items() if bound and bound[0] == -side}
    values = blocking.values()
    if None in bounds.values() or len(blocking) < 2:
        raise Declined
    if any(value.has(*task.unknowns) or not is_whole(value, task.whole) for value in values):
        raise Declined
    value = (sp.Max if side < 0 else sp.Min)(*values)
    others = tuple(each for each in task.constraints if each not in blocking)
    smaller = replace(task, constraints=others).at({unknown: value})
    step = Step(because + ", so {0} = {1}", (unknown, value))
    sources = {each.source for each in blocking}
    return [
        replace(found.extended({unknown: value}, step), within=found.within | sources, multipliers=None)
        for found in (solve(smaller) if smaller else [])
    ]


def follow_trend(task: Task, solve: Solver) -> list[Candidate]:
    """Send an unknown in which the objective is monotone to the end of its range."""
    if any(each.slack.has(*task.unknowns) for each in task.of_kind("equality")):
        raise Declined
    for unknown in sorted(task.unknowns, key=lambda each: len(task.on(each, "bound"))):
        trend = _trend(task, unknown)
        if trend is None or (unknown in task.whole and task.on(unknown, "check")):
            continue
        side, because = trend
        if side == 0 and not task.on(unknown, "bound", "edge"):
            free = task.at({unknown: sp.S.Zero})
            return [each.extended({unknown: sp.S.Zero}) for each in solve(free)] if free else []
        if side and unknown in task.whole and len(task.unknowns) > 1:
            with suppress(Declined):
                return _at_tightest_bound(task, unknown, side, because, solve)
        for towards in [side] if side else [-1, 1]:
            with suppress(Declined):
                return ends(task, unknown, sp.Integer(side), (towards,), solve, because)
    raise Declined


def _local_maxima(slope: Expr, unknown: Symbol, facts: Facts, last: bool) -> Iterator[Zero | None]:
    """Yield each zero of the slope at which it may fall, and None for a factor that cannot be solved."""
    _, factors = factorise(slope)
    moving = [factor for factor, power in factors if factor.has(unknown) and power % 2]
    for factor in moving:
        found = as_polynomial(factor, unknown)
        rest = slope / factor if len(factors) > 1 else tidy(slope / factor, facts)
        if zero := zero_of(factor, unknown, facts):
            yield Zero(
                zero.value, (*zero.needs, (-rest * factor.diff(unknown)).xreplace({unknown: zero.value}))
            )
        elif found and last and len(found[1]) == 3:
            carrier, parts = found
            rising = facts.sign(rest * carrier.diff(unknown))
            for sign in [rising] if rising else [1, -1]:
                root = falling_root([sign * part for part in parts], facts)
                zero = root and preimage(carrier, root.value, unknown, facts)
                yield root and zero and Zero(zero.value, root.needs + zero.needs)
        elif found and last and len(found[1]) == 5 and found[1][1] == found[1][3] == 0:
            sign = facts.sign(rest * found[0] * found[0].diff(unknown))
            root = falling_root([sign * part for part in found[1][::2]], facts) if sign else None
            zero = root and preimage(sp.Pow(found[0], 2), root.value, unknown, facts)
            yield root and zero and Zero(zero.value, root.needs + zero.needs)
        else:
            yield None


def _always_inside(task: Task, unknown: Symbol, slope: Expr) -> bool:
    """Whether the objective falls towards every edge of the unknown's domain."""
    if any(may_escape(task, unknown, slope, side, ("edge",)) for side in (-1, 1)):
        return False
    return not any(may_reach(task, unknown, slope, each, ("edge",)) for each in task.on(unknown, "edge"))


def _at_stationary_point(
    task: Task, unknown: Symbol, zero: Zero, sure: bool, solve: Solver
) -> list[Candidate]:
    checked = tuple(
        replace(each, kind="check") if each.kind == "bound" and each.slack.has(unknown) else each
        for each in task.constraints
    )
    needs = [need for need in (tidy(need, task.domain) for need in zero.needs) if task.domain.sign(need) != 1]
    smaller = replace(task, constraints=checked, profiled=True).at({unknown: zero.value}, needs)
    if smaller is None:
        return []
    step = Step("ℓ is stationary in {0} at {1}", (unknown, zero.value))
    # With no other unknown left, a peak that is sure to lie inside the domain needs no test of that.
    settled = set()
    if sure and not smaller.unknowns:
        moved = {each.source for each in task.on(unknown, "edge")} | set(needs)
        settled = {each.slack for each in smaller.of_kind("edge") if each.source in moved}
    return [
        replace(
            found.extended({unknown: zero.value}, step),
            conditions=tuple(each for each in found.conditions if each not in settled),
            best_on_face=found.best_on_face and sure,
        )
        for found in solve(smaller)
    ]


def find_stationary(task: Task, solve: Solver) -> list[Candidate]:
    """Put an unknown where the objective's derivative in it vanishes, or at an end of its range."""
    if any(each.slack.has(*task.unknowns) for each in task.of_kind("equality")):
        raise Declined
    slopes = {each: _slope(task, each) for each in task.unknowns if each not in task.whole}
    usable = {unknown: slope for unknown, slope in slopes.items() if slope is not None and slope.has(unknown)}
    for unknown in sorted(
        usable, key=lambda each: (not is_affine(usable[each], (each,)), size(usable[each]))
    ):
        slope = usable[unknown]
        last = not slope.has(*(each for each in task.unknowns if each != unknown))
        with suppress(Declined):
            zeros = list(_local_maxima(slope, unknown, task.domain, last))
            if None in zeros:
                continue
            sure = len(zeros) == 1 and _always_inside(task, unknown, slope)
            candidates = []
            for zero in filter(None, zeros):
                candidates += _at_stationary_point(task, unknown, zero, sure, solve)
            return candidates + ends(task, unknown, slope, (-1, 1), solve)
    raise Declined


def round_peak(task: Task, solve: Solver) -> list[Candidate]:
    """Take the whole numbers on either side of the peak, where the last unknown is whole and has one peak."""
    if len(task.unknowns) != 1 or task.unknowns[0] not in task.whole or task.of_kind("check", "equality"):
        raise Declined
    (unknown,) = task.unknowns
    candidates = []
    for found in solve(replace(task, whole=task.whole - {unknown})):
        if not found.best_on_face:
            raise Declined
        if found.active & {each.source for each in task.of_kind("edge")}:
            continue
        peak = found.point[unknown]
        for whole in [peak] if found.active else [sp.floor(peak), sp.ceiling(peak)]:
            value = tidy(task.objective.xreplace({unknown: whole}), task.known)
            step = Step("{0} is whole, so {0} = {1}", (unknown, whole))
            candidates.append(
                replace(
                    found,
                    point={unknown: whole},
                    value=value,
                    best_on_face=bool(found.active),
                    multipliers=None,
                    steps=(*found.steps, step),
                )
            )
    return candidates
