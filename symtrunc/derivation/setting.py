"""What the three sups of a problem share: the statistics, ℓ, and what is known of both."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import singular_factors, tidy
from symtrunc.derivation.maxima import range_of_maxima, whole_maxima
from symtrunc.derivation.normaliser import Normaliser
from symtrunc.derivation.projection import Inequality, irredundant
from symtrunc.derivation.regions import Piece, Regions, System, solvable
from symtrunc.derivation.results import Statistics
from symtrunc.derivation.statistics import Names, hull
from symtrunc.derivation.tasks import Constraint, Task
from symtrunc.derivation.writing import right_at_edges, stated
from symtrunc.model.problem import Problem
from symtrunc.symbolic.factoring import factorise
from symtrunc.symbolic.facts import Facts, at_least_zero, negated

# A statistic made of these can sit at an edge of its range with a probability above 0, as counts do.
_FLAT_IN_PLACES = (sp.Piecewise, sp.Max, sp.Min, sp.floor, sp.ceiling, sp.sign)


class Setting:
    """Grades of knowledge about the statistics, each stronger than the last.

    `seen` holds for any observations, `attainable` for any that the family can give or come close to,
    `always` for any that it can give, and `generic` for those off the edges of the statistics' range.
    """

    def __init__(self, problem: Problem, normalised: Normaliser, given: Facts) -> None:
        family = self.family = problem.family
        self.regions = Regions(problem, normalised.domain, given)
        self.constants = frozenset(problem.symbolic_constants)
        names = Names({each.name for each in (*self.constants, *family.parameters, *family.observation)})
        n, s, m = names.new("n"), names.numbered("s", len(family.Y)), names.numbered("m", len(family.T))
        self.cuts = dict(zip(family.T, m, strict=True))
        self.whole_maxima = whole_maxima(family, m)

        maxima = range_of_maxima(family, m, given)
        self.seen = given.given(*(each.relation for each in maxima))
        continuous = not family.integers.intersection(family.observation)
        self._edges_have_mass = not continuous or sp.Tuple(*family.Y.values()).has(*_FLAT_IN_PLACES)
        inner = [
            at_least_zero(each.slack, strict=True) for each in maxima if continuous and each.slack.has(*m)
        ]
        # What the parameter space asks of the maxima. `generic` assumes it, so no candidate repeats it.
        self.allowed_maxima: list[Inequality] = []
        if len(self.regions.space) == 1:
            self.allowed_maxima = self._needs(self.constraints(self.regions.space[0])) or []
        maxima += self.allowed_maxima
        possible = given.given(*(each.relation for each in maxima))
        self.hull = hull(family, s, m, names, possible.given(*inner))
        self.always = possible.given(*map(at_least_zero, self.hull.slacks))
        self.generic = possible.given(
            *inner, *(at_least_zero(each, strict=True) for each in self.hull.slacks)
        )

        attainable = sp.And(*map(at_least_zero, (*(each.slack for each in maxima), *self.hull.slacks)))
        self.attainable = self.seen.given(attainable)
        self.statistics = Statistics(n, s, m, self.hull.spreads, self.stated(attainable))
        self.sliding = (*s, *(spread.symbol for spread in self.hull.spreads))
        means = (self.hull.means.get(mean, mean) for mean in s)
        self.tilt = sp.Add(*(eta * mean for eta, mean in zip(family.Y, means, strict=True)))
        self.b = normalised.working

    def stated(self, condition: Boolean) -> Boolean:
        if self._edges_have_mass:
            condition = right_at_edges(condition, self.always, self.generic)
        return stated(condition, self.constants)

    def constraints(self, piece: Piece) -> list[Constraint]:
        return self.regions.constraints(piece, self.cuts, self.whole_maxima, self.seen)

    def feasibility(self, task: Task) -> list[Inequality] | None:
        """Return the conditions on m under which ℓ is finite somewhere in the closure of the task's set."""
        singular = singular_factors(task.objective)
        edges = [
            each if singular & dict(factorise(each.slack)[1]).keys() else replace(each, kind="bound")
            for each in task.of_kind("edge")
        ]
        return self._needs(edges + task.of_kind("bound", "check", "equality"))

    def _needs(self, constraints: Sequence[Constraint]) -> list[Inequality] | None:
        """Return the conditions on m under which the constraints can be met, where they can be found."""
        # Constraints that no chain of unknowns ties to the data are met by any point of the piece.
        unknowns = set(self.family.parameters)
        tied = [each for each in constraints if each.slack.has(*self.cuts.values())]
        for _ in unknowns:
            reached = unknowns.intersection(set().union(*(each.slack.free_symbols for each in tied)))
            tied += [each for each in constraints if each not in tied and each.slack.has(*reached)]
        system = System(
            tuple(Inequality(each.slack, each.kind == "edge") for each in tied if each.kind != "equality"),
            tuple(each.slack for each in tied if each.kind == "equality"),
        )
        whole = self.regions.whole | self.whole_maxima
        needs = solvable(system, self.family.parameters, self.seen, whole)
        if needs is None:
            return None
        needs = [each._replace(slack=self.seen.reduced(each.slack)) for each in needs]
        return irredundant([each for each in needs if each.slack.has(*self.cuts.values())], self.seen)

    def tasks(self, piece: Piece) -> Iterator[Task]:
        """Yield a task for each formula that b has on the piece, as it has where a cut can pass a kink."""
        earlier = sp.false
        for b, condition in self.b.args if self.b.is_Piecewise else [(self.b, sp.true)]:
            here = sp.And(condition, negated(earlier))
            for part in [piece] if here == sp.true else self.regions.split(piece, here):
                task = self._task(self.tilt - b, self.constraints(part), piece)
                # With its edges open a piece may be empty, as √(a·b) = 0 is where a, b ≥ 0.
                edges = self.regions.on_edges(part) if task.facts.refutes() else []
                yield from [*self.tasks(each) for each in edges] or [task]
            earlier = sp.Or(earlier, condition)

    def _task(self, objective: Expr, constraints: Sequence[Constraint], origin: Piece) -> Task:
        task = Task(
            objective,
            self.family.parameters,
            tuple(constraints),
            tuple(self.family.Y),
            tuple(self.family.T),
            self.regions.whole | self.whole_maxima,
            self.generic,
            origin,
        )
        return replace(task, objective=tidy(objective, task.domain))
