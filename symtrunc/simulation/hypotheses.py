"""The places of a hypothesis, within the prior's support, from which a search for its worst case starts."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations, islice, product

import numpy as np
import sympy as sp
from numpy.random import Generator
from sympy.logic.boolalg import Boolean

from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import pieces
from symtrunc.model.cuts import is_whole
from symtrunc.model.family import Family
from symtrunc.model.points import points
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.law import Point, law_of
from symtrunc.simulation.places import Coordinate, Piece, Place, Ray
from symtrunc.simulation.source import Column
from symtrunc.symbolic.facts import is_strict, slack_of

_STARTS, _ATTEMPTS = 2, 60


class Hypothesis:
    """The closure of a hypothesis within the prior's support, where the family has laws."""

    def __init__(self, rule: Rule, name: str) -> None:
        problem, bind = rule.derivation.problem, rule.kernel.binder.bind
        parameters, integers = problem.family.parameters, problem.family.integers
        sets = [bind(getattr(problem, name)), bind(problem.prior_support), law_of(rule).domain]
        self.name, self.starts = name, list[Place]()
        whole, scales = [symbol in integers for symbol in parameters], _scales(rule)
        for own, prior, domain in product(*map(pieces, sets)):
            found = list(
                islice(points(sp.And(*own, *prior, *domain), parameters, integers, _ATTEMPTS), _STARTS)
            )
            if found:
                constraints = [
                    _constraint(each, problem.family, True, each in own) for each in (*own, *prior)
                ]
                constraints += [_constraint(each, problem.family, False, False) for each in domain]
                piece = Piece(parameters, whole, constraints, scales)
                places = (piece.place([point[p] for p in parameters]) for point in found)
                self.starts += [place.tidied() for place in places if place]
        if not self.starts:
            raise UnavailableError(
                f"No point of {name} was found within the prior's support. State it more simply."
            )

    @cached_property
    def rays(self) -> list[Ray]:
        """From the boundary out towards each end of each nuisance coordinate."""
        return [
            ray
            for near in self._edge[::_STARTS]
            for powers in ((0, 1, 2, 4, 6), (0, -1, -2, -4, -6))
            for ray in near.rays(powers)
        ]

    @cached_property
    def landmarks(self) -> list[Place]:
        return list(dict.fromkeys([*self._edge, *self.starts, *[*ray.places for ray in self.rays]]))

    @cached_property
    def _edge(self) -> list[Place]:
        return [*start.on_boundary() for start in self.starts]

    def touches(self, point: Point) -> bool:
        return any(start.piece.touches(point) for start in self.starts)


def wander(origins: Sequence[Place], count: int, steps: int, generator: Generator) -> list[Place]:
    """Return about `count` new places, each up to `steps` moves from an origin. Most are on the boundary."""
    found: dict[Place, None] = {}
    for attempt in range(2 * count):
        place = origins[int(generator.integers(len(origins)))]
        for _ in range(generator.integers(steps) + 1):
            place = place.neighbour(generator) or place
        if attempt % 3:
            place = (faces := place.on_boundary())[generator.integers(len(faces))]
        if place not in origins and len(found := found | {place: None}) == count:
            break
    return list(found)


@lru_cache(maxsize=32)
def hypotheses_of(rule: Rule) -> tuple[Hypothesis, Hypothesis]:
    return Hypothesis(rule, "H0"), Hypothesis(rule, "H1")


def _constraint(relation: Boolean, family: Family, closes: bool, own: bool) -> Coordinate:
    """The law jumps at each step of a whole parameter, or of a bound on whole data: there < is not ≤."""
    slack, strict = slack_of(relation), is_strict(relation)
    if isinstance(relation, sp.Eq):
        return Coordinate(slack, "equal", own)
    bounds = [theta for theta, T in family.T.items() if is_whole(T, family.integers)]
    jumping = family.integers | sp.Tuple(*bounds).free_symbols
    if strict and slack.free_symbols <= jumping and slack.is_polynomial():
        terms = slack.expand().as_coefficients_dict().values()
        if all(term.is_Rational for term in terms):
            step = sp.Rational(1, sp.ilcm(1, *(term.q for term in terms)))
            return Coordinate(
                slack - (step if slack.free_symbols <= family.integers else step / 1000), "closed", own
            )
    return Coordinate(slack, "open" if strict and (not closes or slack.has(*jumping)) else "closed", own)


def _scales(rule: Rule) -> Column:
    """Return, in order, the sizes of the problem's numbers and of their differences, and 1."""
    problem = rule.derivation.problem
    written = sp.Tuple(problem.H0, problem.H1, problem.prior_support, problem.family.support).atoms(
        sp.Rational
    )
    numbers = {0.0, 1.0, *map(float, (*written, *rule.constants.values()))}
    return np.unique([abs(first - second) for first, second in combinations(numbers, 2)])
