"""Rules that eliminate one unknown in closed form.

With the others fixed, the best value of an unknown is a stationary point or an end of its range. Each rule
follows every such branch that it cannot refute, so the candidates that come back always include the sup.
"""

from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.ends import ends, may_escape, may_reach
from symtrunc.derivation.faces import direction, rest_on
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.lambert import as_mixed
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
from symtrunc.symbolic.factoring import factorise, generators, is_square_root, size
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
    """Return the side towards which the objective never falls, and the text of that step."""
    if unknown not in task.objective.free_symbols:
        return 0, "ℓ does not depend on {0}, so any allowed value serves, such as {1}"
    if not any(each.has(unknown) for each in task.natural) and all(
        _is_elementary_in(each, unknown) for each in task.cuts
    ):
        for side, end in ((-1, "least"), (1, "greatest")):
            if all(task.facts.nonnegative(-side * cut.diff(unknown)) for cut in task.cuts):
                return side, f"ℓ never rises as the support widens, so {{0}} takes its {end} value, {{1}}"
    slope = _slope(task, unknown)
    sign = None if slope is None else task.facts.weak_sign(slope)
    if sign is None:
        return None
    return sign, f"ℓ {'rises' if sign > 0 else 'falls'} with {{0}}, so {{0}} = {{1}}"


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
    step = Step(because, (unknown, value))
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


def _falling_roots(factor: Expr, rest: Expr, unknown: Symbol, facts: Facts) -> list[Zero] | None:
    """Return where rest · factor may fall through 0, for a factor that is quadratic in some function."""
    found = as_polynomial(factor, unknown)
    if found is None:
        return None
    carrier, parts = found
    if len(parts) == 5 and parts[1] == parts[3] == 0:
        carrier, parts = carrier**2, parts[::2]
    if len(parts) != 3:
        return None
    rising = facts.sign(rest * carrier.diff(unknown))
    zeros = []
    for sign in [rising] if rising else [1, -1]:
        root = falling_root([sign * part for part in parts], facts)
        zero = root and preimage(carrier, root.value, unknown, facts)
        if root is None or zero is None:
            return None
        zeros.append(Zero(zero.value, root.needs + zero.needs))
    return zeros


def _local_maxima(task: Task, slope: Expr, unknown: Symbol) -> list[Zero]:
    """Return each zero of the slope at which it may fall."""
    facts, zeros = task.domain, []
    # Anything but a plain zero would make the other unknowns' equations too hard.
    last = not slope.has(*(each for each in task.unknowns if each != unknown))
    for factor, power in factorise(slope)[1]:
        if not factor.has(unknown) or power % 2 == 0:
            continue
        rest = tidy(slope / factor, facts)
        if zero := zero_of(factor, unknown, facts):
            bend = (-rest * factor.diff(unknown)).xreplace({unknown: zero.value})
            zeros.append(Zero(zero.value, (*zero.needs, bend)))
            continue
        found = _falling_roots(factor, rest, unknown, facts) if last else None
        if found is None and last and (mixed := as_mixed(factor, unknown, facts)):
            limits = (zero_of(each.slack, unknown, facts) for each in task.on(unknown, "edge"))
            found = mixed.zeros([each.value for each in limits if each], facts)
        if found is None:
            raise Declined
        zeros += found
    return zeros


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
    moved = {each.source for each in task.on(unknown, "edge")} | set(needs)
    if sure and not smaller.unknowns:
        settled = {each.slack for each in smaller.of_kind("edge") if each.source in moved}
    return [
        replace(
            found.extended({unknown: zero.value}, step),
            conditions=tuple(each for each in found.conditions if each not in settled),
            best_on_face=found.best_on_face and sure,
            multipliers=None if moved & found.active else found.multipliers,
        )
        for found in solve(smaller)
    ]


def _is_irrational(value: Expr) -> bool:
    return any(is_square_root(each) or isinstance(each, sp.LambertW) for each in generators(value))


def _short_of_peak(task: Task, unknown: Symbol, peak: Expr, found: Candidate) -> Candidate:
    """Say of an end that the only peak lies beyond it, which is easier to reason from than its multiplier."""
    bounds = [each for each in task.on(unknown, "bound") if each.source in found.active]
    if len(bounds) != 1 or not direction(bounds[0], unknown, task.domain):
        return found
    smaller = task.constraints_at(found.point)
    beyond = tidy(-bounds[0].slack.xreplace({unknown: peak}), task.known)
    return replace(found, conditions=(*(each.slack for each in smaller), beyond))


def find_stationary(task: Task, solve: Solver) -> list[Candidate]:
    """Put an unknown where the objective's derivative in it vanishes, or at an end of its range."""
    if any(each.slack.has(*task.unknowns) for each in task.of_kind("equality")):
        raise Declined
    slopes = {each: _slope(task, each) for each in task.unknowns if each not in task.whole}
    usable = {unknown: slope for unknown, slope in slopes.items() if slope is not None and slope != 0}
    for unknown in sorted(
        usable, key=lambda z: (not usable[z].has(z), not is_affine(usable[z], (z,)), size(usable[z]))
    ):
        slope = usable[unknown]
        try:
            zeros = _local_maxima(task, slope, unknown)
            sure = len(zeros) == 1 and _always_inside(task, unknown, slope)
            candidates = []
            for zero in zeros:
                candidates += _at_stationary_point(task, unknown, zero, sure, solve)
            at_ends = ends(task, unknown, slope, (-1, 1), solve)
            if sure and len(task.unknowns) == 1 and _is_irrational(zeros[0].value):
                at_ends = [_short_of_peak(task, unknown, zeros[0].value, each) for each in at_ends]
            return candidates + at_ends
        except Declined:
            # No other order gives a closed form, if one that starts with a free square does not.
            free = not task.on(unknown, "bound", "edge", "check")
            if free and is_affine(slope, (unknown,)) and not task.searching:
                raise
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
        candidates.append(found if found.active else _rounded(task, unknown, found))
    return [replace(each, multipliers=None) for each in candidates]


def _rounded(task: Task, unknown: Symbol, found: Candidate) -> Candidate:
    down, up = sp.floor(found.point[unknown]), sp.ceiling(found.point[unknown])
    below, above = (task.objective.xreplace({unknown: each}) for each in (down, up))
    best = sp.Piecewise((down, sp.Ge(below, above, evaluate=False)), (up, True))
    step = Step("{0} is whole, so it is the better of {1} and {2}", (unknown, down, up))
    value = sp.Max(below, above, evaluate=False)
    return replace(found, point={unknown: best}, value=value, steps=(*found.steps, step))
