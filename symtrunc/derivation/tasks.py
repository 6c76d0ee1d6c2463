"""A maximisation on its way to being solved, and the candidates that it gives."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.results import Step
from symtrunc.symbolic.factoring import size
from symtrunc.symbolic.facts import Facts, at_least_zero


class Declined(Exception):
    """A rule does not apply."""


@dataclass(frozen=True)
class Constraint:
    """slack ≥ 0, or slack = 0 for an equality; `source` is the slack in the user's parameters.

    The optimum may rest on a "bound". An "edge" belongs to the parameter space, so its slack is positive
    wherever ℓ is differentiated. A "check" is a bound whose resting on it is left to another branch.
    `tested` marks a constraint of the hypothesis.
    """

    slack: Expr
    kind: Literal["bound", "edge", "equality", "check"]
    source: Expr
    tested: bool = False

    @property
    def relation(self) -> Boolean:
        if self.kind == "equality":
            return sp.Eq(self.slack, 0, evaluate=bool(self.slack.is_number))
        return at_least_zero(self.slack, strict=self.kind == "edge")


def edge(slack: Expr) -> Constraint:
    return Constraint(slack, "edge", slack)


@dataclass(frozen=True)
class Candidate:
    """A feasible point wherever every one of `conditions` is not negative; the best such point is the sup.

    The conditions also hold what a local maximum needs. `active` are the sources of the constraints that it
    rests on; with `best_on_face`, no point that rests on those and meets `within` is better. `multipliers`
    are Lagrange's, by source, where they are known. `restated` are the conditions in other forms, which may
    be easier to reason from. The `strict` ones must be positive.
    """

    point: Mapping[Symbol, Expr]
    value: Expr
    conditions: tuple[Expr, ...] = ()
    active: frozenset[Expr] = frozenset()
    within: frozenset[Expr] = frozenset()
    best_on_face: bool = True
    multipliers: Mapping[Expr, Expr] | None = field(default_factory=dict)
    steps: tuple[Step, ...] = ()
    restated: tuple[Expr, ...] = ()
    strict: frozenset[Expr] = frozenset()

    @property
    def relations(self) -> tuple[Boolean, ...]:
        return tuple(at_least_zero(slack, slack in self.strict) for slack in self.conditions)

    def extended(self, values: Mapping[Symbol, Expr], *steps: Step) -> Candidate:
        """Add the unknowns that were eliminated before this candidate's own."""
        earlier = {unknown: value.xreplace(self.point) for unknown, value in values.items()}
        return replace(self, point={**earlier, **self.point}, steps=(*steps, *self.steps))


@dataclass(frozen=True)
class Task:
    """Maximise `objective` over `unknowns`; `natural` and `cuts` are η and θ in those unknowns.

    `known` holds facts about the statistics and constants alone, and `origin` is the piece of the set that
    the task is part of. `profiled` says that some unknown was put at a stationary point, and `concave` that
    the objective is proved concave in all of them. `rescaled` says that two scales gave way to their ratio,
    and `searching` that no closed form is in reach.
    """

    objective: Expr
    unknowns: tuple[Symbol, ...]
    constraints: tuple[Constraint, ...]
    natural: tuple[Expr, ...]
    cuts: tuple[Expr, ...]
    whole: frozenset[Symbol]
    known: Facts
    origin: object
    profiled: bool = False
    concave: bool = False
    rescaled: bool = False
    searching: bool = False

    def of_kind(self, *kinds: str) -> list[Constraint]:
        return [each for each in self.constraints if each.kind in kinds]

    def on(self, unknown: Symbol, *kinds: str) -> list[Constraint]:
        return [each for each in self.of_kind(*kinds) if each.slack.has(unknown)]

    @cached_property
    def domain(self) -> Facts:
        """What holds wherever the objective is defined."""
        return self.known.given(*(each.relation for each in self.of_kind("edge")))

    @cached_property
    def facts(self) -> Facts:
        """What holds at every feasible point."""
        return self.domain.given(*(each.relation for each in self.of_kind("bound", "check", "equality")))

    def constraints_at(self, values: Mapping[Symbol, Expr], needs: Iterable[Expr] = ()) -> list[Constraint]:
        """Substitute into the constraints, leaving out those that become 0 ≥ 0."""
        added = [edge(need) for need in needs]
        signs = self.known.given(
            *(each.relation for each in added + self.of_kind("edge") if not each.slack.has(*values))
        )
        moved = [
            replace(each, slack=tidy(each.slack.xreplace(values), signs)) if each.slack.has(*values) else each
            for each in self.constraints
        ]
        if any(is_undefined(each.slack) for each in moved):
            raise Declined
        needed = [each for each in moved + added if each.slack != 0 and each.relation != sp.true]
        edges = [each for each in needed if each in self.of_kind("edge")]
        for each in sorted(needed, key=lambda each: size(each.slack)):
            if each.kind == "edge" and each not in edges:
                signs = self.known.given(*(kept.relation for kept in edges))
                if signs.sign(each.slack) != 1:
                    edges.append(each)
        return [each for each in needed if each.kind != "edge" or each in edges]

    def at(self, values: Mapping[Symbol, Expr], needs: Iterable[Expr] = ()) -> Task | None:
        """Return the task with those unknowns eliminated, or None where that is infeasible."""
        task = replace(
            self,
            unknowns=tuple(each for each in self.unknowns if each not in values),
            constraints=tuple(self.constraints_at(values, needs)),
            natural=tuple(each.xreplace(values) for each in self.natural),
            cuts=tuple(each.xreplace(values) for each in self.cuts),
        )
        if task.facts.refutes():
            return None
        unrounded = {rounding(each): each for each in self.whole for rounding in (sp.floor, sp.ceiling)}
        objective = tidy(self.objective.xreplace(values).xreplace(unrounded), task.domain)
        if is_undefined(objective):
            raise Declined
        return replace(task, objective=objective)


Solver = Callable[[Task], list[Candidate]]
