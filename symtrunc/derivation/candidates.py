"""The candidates for a sup, by the first rules that give them."""

from contextlib import suppress
from dataclasses import replace

from sympy import Expr, Symbol

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.charts import go_natural
from symtrunc.derivation.elimination import find_stationary, follow_trend, round_peak, use_equality
from symtrunc.derivation.geometry import align_angle, share_scale
from symtrunc.derivation.roots import is_natural, search, solve_concave
from symtrunc.derivation.tasks import Candidate, Declined, Task

RULES = (
    use_equality,
    follow_trend,
    align_angle,
    find_stationary,
    round_peak,
    share_scale,
    solve_concave,
    go_natural,
)
# The prover's work for one piece, past which what is left of it goes to a search.
MOST_WORK = 200_000


def _finished(task: Task) -> Candidate:
    slacks = [each.slack for each in task.constraints] + [-each.slack for each in task.of_kind("equality")]
    return Candidate({}, tidy(task.objective, task.facts), tuple(slacks))


def _attempt(task: Task, most_searched: int) -> list[Candidate]:
    work = task.known.work
    limit = work.spent + MOST_WORK

    unsolved: list[tuple[set[Expr], set[Symbol]]] = []

    def solve(task: Task) -> list[Candidate]:
        if not task.unknowns:
            return [_finished(task)]
        face = {each.source for each in task.of_kind("bound", "check", "equality")}
        unknowns = set(task.unknowns)
        # Where a face defeated every order of elimination, it is no easier part of the way along one.
        if any(face == tried and unknowns < more for tried, more in unsolved):
            raise Declined
        if work.spent < limit:
            for rule in RULES:
                with suppress(Declined):
                    return rule(replace(task, concave=True) if is_natural(task) else task, solve)
        if len(unknowns) > most_searched:
            unsolved.append((face, unknowns))
            raise Declined
        return [search(task)]

    return solve(replace(task, searching=most_searched > 0))


def candidates(task: Task) -> list[Candidate]:
    """Return points among which is the maximum, searching in as few unknowns as can be."""
    for most_searched in (0, 1):
        with suppress(Declined):
            return _attempt(task, most_searched)
    return _attempt(task, len(task.unknowns))
