"""A density in several coordinates, taken apart into independent ones.

A change of variables turns a disc, a simplex or a correlated normal law into a product. Each part is then
drawn by its inverse distribution function, or by rejection.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import sympy as sp
from sympy import Basic, Dummy, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser.region import Range, ranges
from symtrunc.derivation.normaliser.terms import line, log_of
from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import conjuncts
from symtrunc.simulation.boxes import Density, box_sampler
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.inverse import Inverse, derive_inverse, normal_moments
from symtrunc.simulation.source import Sampler
from symtrunc.symbolic.facts import Facts


class Joint:
    """A density on a region, both in the coordinates and the parameters."""

    def __init__(
        self, coordinates: Sequence[Symbol], density: Expr, region: Boolean, integers: Any, facts: Facts
    ) -> None:
        self.coordinates, self.density, self.region = tuple(coordinates), density, region
        self.integers, self.facts = integers, facts

    @cached_property
    def terms(self) -> list[Expr]:
        """The terms of the log density that vary with the coordinates."""
        log = log_of(self.density, self.facts.given(self.region), self.coordinates[0])
        return list(_terms(log, set(self.coordinates)))

    @cached_property
    def parts(self) -> list[Part]:
        terms, conditions, groups = self.terms, conjuncts(self.region), [{x} for x in self.coordinates]
        for tie in (*terms, *conditions):
            if linked := [group for group in groups if group & tie.free_symbols]:
                groups = [group for group in groups if group not in linked] + [set().union(*linked)]
        ordered = [tuple(x for x in self.coordinates if x in group) for group in groups]
        return [
            Part(
                group,
                sp.Add(*(term for term in terms if term.has(*group))),
                [condition for condition in conditions if condition.has(*group)],
                self,
            )
            for group in sorted(ordered, key=lambda group: self.coordinates.index(group[0]))
        ]

    def without(self, y: Symbol) -> tuple[Expr, Joint] | None:
        """Write y by the other coordinates and a new one, whose range does not depend on them."""
        part = next(part for part in self.parts if y in part.coordinates)
        others = [x for x in part.coordinates if x != y]
        if not others or len(found := self.solved(self.region, y)) != 1:
            return None
        low, high, u = found[0].lower, found[0].upper, Dummy(y.name, real=True)
        rest, new = [x for x in self.coordinates if x != y], [u]
        if y in self.integers:
            if sp.expand(high - low) != 0:
                return None
            formula, factor, room, new = low, sp.S.One, sp.true, []
        elif low.is_infinite and high.is_infinite:
            if not (moments := normal_moments(part.log, y)):
                return None
            mean, spread = moments[0], sp.sqrt(moments[1])
            marginal = self.density.xreplace({y: mean}) * spread
            joint = Joint(
                [*rest, u], marginal * sp.exp(-(u**2) / 2), found[0].condition, self.integers, self.facts
            )
            return mean + spread * u, joint
        elif not sp.Tuple(low, high).has(*others):
            return None
        elif low.is_infinite or high.is_infinite:
            formula, factor, room = high - u if low.is_infinite else low + u, sp.S.One, u > 0
        else:
            formula, factor, room = low + (high - low) * u, high - low, (u > 0) & (u < 1)
        density = self.density.xreplace({y: formula}) * factor
        return formula, Joint([*rest, *new], density, found[0].condition & room, self.integers, self.facts)

    def solved(self, region: Boolean, x: Symbol) -> list[Range]:
        with suppress(UnavailableError):
            return ranges(region, x, self.integers, self.facts)
        return []


class Part:
    """Coordinates that are independent of all the others."""

    def __init__(
        self, coordinates: tuple[Symbol, ...], log: Expr, conditions: list[Boolean], joint: Joint
    ) -> None:
        self.coordinates, self.log, self._conditions, self._joint = coordinates, log, conditions, joint
        self.whole = tuple(x in joint.integers for x in coordinates)

    def sampler(self, given: Mapping[Symbol, Any]) -> Sampler:
        spans, region = self._spans
        sides = [
            [
                (float(evaluate(span.lower, given)), float(evaluate(span.upper, given)))
                for span in options
                if evaluate(span.condition, given)
            ]
            for options in spans
        ]
        if self.whole == (False,):
            is_interval = len(sides[0]) == 1 and region is sp.true
            if is_interval and self._inverse and (direct := self._inverse(given, *sides[0][0])):
                return direct
            kinks = sorted({float(evaluate(kink, given)) for kink in self._kinks})
            cuts = ([low, *(kink for kink in kinks if low < kink < high), high] for low, high in sides[0])
            sides = [[side for ends in cuts for side in pairwise(ends)]]
        numbers = {symbol: sp.Float(value) for symbol, value in given.items()}
        log, region, *slopes = (part.xreplace(numbers) for part in (self.log, region, *self._slopes))
        density = Density(self.coordinates, self.whole, log, tuple(slopes), region)
        return box_sampler(density, list(product(*sides)))

    @cached_property
    def _spans(self) -> tuple[list[list[Range]], Boolean]:
        """The ranges of each coordinate that its own conditions give, and the conditions that are left."""
        spans, left = [], list(self._conditions)
        for x in self.coordinates:
            own = [part for part in left if part.free_symbols & set(self.coordinates) == {x}]
            found = self._joint.solved(sp.And(*own), x)
            spans.append(found or [Range((), (), sp.true)])
            left = [part for part in left if not found or part not in own]
        return spans, sp.And(*left)

    @cached_property
    def _inverse(self) -> Inverse | None:
        return derive_inverse(self.log, self.coordinates[0])

    @cached_property
    def _kinks(self) -> list[Expr]:
        """Where the density may have a pole inside its range."""
        x = self.coordinates[0]
        lines = (line(kink.args[0], x) for kink in self.log.atoms(sp.Abs) if kink.has(x))
        return [-parts[1] / parts[0] for parts in lines if parts]

    @cached_property
    def _slopes(self) -> list[Basic]:
        """NaN where the density may jump, so that no bound rests on a derivative."""
        jumps = self.log.atoms(sp.Piecewise, sp.floor, sp.ceiling, sp.sign, sp.Max, sp.Min)
        smooth = not any(jump.has(*self.coordinates) for jump in jumps)
        return [self.log.diff(x) if smooth else sp.nan for x in self.coordinates]


def _terms(log_density: Expr, coordinates: set[Symbol]) -> Iterator[Expr]:
    """Yield the terms that vary. A sum in a single coordinate, such as x - mu, is not multiplied out."""
    for term in sp.Add.make_args(log_density):
        scale, core = term.as_independent(*coordinates, as_Add=False)
        if core.is_Add and (len(core.free_symbols & coordinates) > 1 or core.has(sp.log)):
            yield from (scale * part for part in _terms(core, coordinates))
        elif term.has(*coordinates):
            yield term
