"""A family's law at given parameters: a sampler, and the log density.

Coordinates that hang together are first pulled apart where a change of variables does it, which turns a disc or a
simplex into a product. Each independent part is then drawn by its inverse distribution function, or by rejection.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise, product
from typing import Any

import numpy as np
import sympy as sp
from sympy import Basic, Dummy, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser.region import Range, ranges
from symtrunc.derivation.normaliser.terms import line, log_of
from symtrunc.errors import UnavailableError
from symtrunc.model.conditions import conjuncts
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.boxes import Density, box_sampler
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.inverse import derive_inverse, normal_moments
from symtrunc.simulation.source import Column, Sampler, Source
from symtrunc.symbolic.facts import Facts

Point = tuple[float, ...]
"""A value for each parameter, in the family's order."""

_DIGITS = 40
_LARGEST_SAFE_B = 1e5  # past this, float64 leaves too few digits after the point


@lru_cache(maxsize=32)
def law_of(rule: Rule) -> Law:
    return Law(rule)


class Law:
    def __init__(self, rule: Rule) -> None:
        self.rule, self.family = rule, rule.derivation.problem.family
        bind = rule.kernel.binder.bind
        self.density, self.support = bind(self.family.density), bind(self.family.support)
        self.domain = bind(rule.derivation.normaliser.domain)
        self.facts = Facts(self.domain)
        self.sampler = lru_cache(maxsize=512)(self._sampler)

    def log_density(self, point: Point, example: Sequence[float]) -> Callable[[Any], Any]:
        """Return the normalised log density as a function of columns. `example` is any observation of this law."""
        family, b = self.family, self.rule.b(*point)
        exact = _numbers((*family.parameters, *family.observation), (*point, *example))
        exact |= self.rule.constants
        if abs(b) > _LARGEST_SAFE_B:
            b = self.rule.derivation.normaliser.working.xreplace(exact)
        # η·Y cancels where the data lie far off, and the density as it was declared does not.
        tilt = sp.Add(*(eta * y for eta, y in family.Y.items()))
        level = float((sp.log(family.base_density) + tilt - self._log).xreplace(exact).evalf(_DIGITS) - b)
        given = dict(zip(family.parameters, np.array(point), strict=True))

        def at(columns: Any) -> Any:
            values = given | dict(zip(family.observation, columns, strict=True))
            with np.errstate(all="ignore"):
                inside = evaluate(self.support, values) & np.isfinite(columns[0])
                return np.where(inside, evaluate(self._log, values) + level, -np.inf)

        return at

    def is_resolved(self, sample: Column) -> bool:
        """Say whether float64 holds a sample's law: its values are finite, and real ones seldom coincide."""
        real = (
            column
            for x, column in zip(self.family.observation, sample.T, strict=True)
            if x not in self.family.integers
        )
        return bool(np.isfinite(sample).all()) and all(
            len(np.unique(column)) > 0.99 * len(sample) for column in real
        )

    @cached_property
    def _log(self) -> Expr:
        x = self.family.observation
        return sp.Add(*_terms(log_of(self.density, self.facts.given(self.support), x[0]), set(x)))

    def _sampler(self, point: Point) -> Sampler:
        changes, parts = self._plan
        given = dict(zip(self.family.parameters, np.array(point), strict=True))
        with np.errstate(all="ignore"):
            samplers = [part.sampler(given) for part in parts]

        def draw(source: Source, size: int) -> list[Column]:
            values: dict[Symbol, Any] = dict(given)
            for part, sampler in zip(parts, samplers, strict=True):
                values.update(zip(part.coordinates, sampler(source, size), strict=True))
            for coordinate, formula in reversed(changes):
                with np.errstate(all="ignore"):
                    values[coordinate] = evaluate(formula, values) + np.zeros(size)
            return [values[coordinate] for coordinate in self.family.observation]

        return draw

    @cached_property
    def _plan(self) -> tuple[list[tuple[Symbol, Expr]], list[_Part]]:
        """Each coordinate that was replaced, with its formula in later ones; and the independent parts."""
        joint = _Joint(self.family.observation, self.density, self.support, self.family.integers, self.facts)
        changes = []
        for y in reversed(self.family.observation):
            if change := joint.without(y):
                formula, joint = change
                changes.append((y, formula))
        return changes, joint.parts


def _numbers(symbols: Sequence[Symbol], values: Sequence[float]) -> dict[Symbol, Expr]:
    return {
        symbol: sp.Integer(int(value))
        if value == int(value) and abs(value) < 64
        else sp.Float(value, _DIGITS)
        for symbol, value in zip(symbols, map(float, values), strict=True)
    }


def _terms(log_density: Expr, coordinates: set[Symbol]) -> Iterator[Expr]:
    """Yield the terms that vary. A sum in a single coordinate, such as x - mu, is not multiplied out."""
    for term in sp.Add.make_args(log_density):
        scale, core = term.as_independent(*coordinates, as_Add=False)
        if core.is_Add and (len(core.free_symbols & coordinates) > 1 or core.has(sp.log)):
            yield from (scale * part for part in _terms(core, coordinates))
        elif term.has(*coordinates):
            yield term


class _Joint:
    """A density on a region, both in the coordinates and the parameters."""

    def __init__(
        self, coordinates: Sequence[Symbol], density: Expr, region: Boolean, integers: Any, facts: Facts
    ) -> None:
        self.coordinates, self.density, self.region = tuple(coordinates), density, region
        self.integers, self.facts = integers, facts

    @cached_property
    def parts(self) -> list[_Part]:
        own = set(self.coordinates)
        terms = list(_terms(log_of(self.density, self.facts.given(self.region), self.coordinates[0]), own))
        conditions, groups = conjuncts(self.region), [{x} for x in self.coordinates]
        for tie in (*terms, *conditions):
            if linked := [group for group in groups if group & tie.free_symbols]:
                groups = [group for group in groups if group not in linked] + [set().union(*linked)]
        ordered = [tuple(x for x in self.coordinates if x in group) for group in groups]
        return [
            _Part(
                group,
                sp.Add(*(term for term in terms if term.has(*group))),
                [condition for condition in conditions if condition.has(*group)],
                self,
            )
            for group in sorted(ordered, key=lambda group: self.coordinates.index(group[0]))
        ]

    def without(self, y: Symbol) -> tuple[Expr, _Joint] | None:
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
            joint = _Joint(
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
        return formula, _Joint([*rest, *new], density, found[0].condition & room, self.integers, self.facts)

    def solved(self, region: Boolean, x: Symbol) -> list[Range]:
        with suppress(UnavailableError):
            return ranges(region, x, self.integers, self.facts)
        return []


class _Part:
    """Coordinates that are independent of all the others."""

    def __init__(
        self, coordinates: tuple[Symbol, ...], log: Expr, conditions: list[Boolean], joint: _Joint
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
            if len(sides[0]) == 1 and region is sp.true and self._inverse:
                if direct := self._inverse(given, *sides[0][0]):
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
    def _inverse(self) -> Any:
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
