"""A family's law at given parameters, and its sampler."""

from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.model.family import Family
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.formulas import evaluate
from symtrunc.simulation.joint import Joint, Part
from symtrunc.simulation.source import Column, Sampler, Source
from symtrunc.symbolic.facts import Facts

type Point = tuple[float, ...]
"""A value for each parameter, in the family's order."""


@lru_cache(maxsize=32)
def law_of(rule: Rule) -> Law:
    return Law(rule.derivation.problem.family, rule.constants, rule.derivation.normaliser.domain)


class Law:
    """A family in real symbols, with values for its constants, on its parameter space `domain`."""

    def __init__(self, family: Family, constants: Mapping[Symbol, Expr], domain: Boolean) -> None:
        self.family, self.domain = family, domain.xreplace(constants)
        density, support = family.density.xreplace(constants), family.support.xreplace(constants)
        self.joint = Joint(family.observation, density, support, family.integers, Facts(self.domain))
        self.sampler = lru_cache(maxsize=512)(self._sampler)

    def values(self, point: Point) -> dict[Symbol, Any]:
        return dict(zip(self.family.parameters, np.array(point, float), strict=True))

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

    def _sampler(self, point: Point) -> Sampler:
        changes, parts = self._plan
        given = self.values(point)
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
    def _plan(self) -> tuple[list[tuple[Symbol, Expr]], list[Part]]:
        """Each coordinate that was replaced, with its formula in later ones; and the independent parts."""
        joint, changes = self.joint, []
        for y in reversed(self.family.observation):
            if change := joint.without(y):
                formula, joint = change
                changes.append((y, formula))
        return changes, joint.parts
