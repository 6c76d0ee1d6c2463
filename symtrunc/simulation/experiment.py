"""Runs of a rule under one law, cut into pieces whose sizes and seeds do not depend on the workers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.random import SeedSequence

from symtrunc.errors import DataError
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.law import Point, law_of
from symtrunc.simulation.lockstep import Stopping, finish, work_of
from symtrunc.simulation.source import Column, Sampler, Source
from symtrunc.simulation.tally import Tally
from symtrunc.simulation.workers import Parcel, in_order
from symtrunc.targets.native.ir import LANES

_WORK_IN_A_PIECE = 1e8  # nanoseconds


class Design(Protocol):
    """A way to make runs. `effort` is its cost beside that of plain runs, in time and in memory."""

    @property
    def effort(self) -> float: ...

    def tally(self, rule: Rule, stopping: Stopping, runs: int, source: Source) -> Tally: ...


@dataclass(frozen=True)
class Plain:
    """Runs on data from the family at a point, or from the user's `law(generator, size)`."""

    law: Point | Callable[[np.random.Generator, int], Any]
    effort: float = 1

    def sampler(self, rule: Rule) -> Sampler:
        if isinstance(self.law, tuple):
            return law_of(rule).sampler(self.law)
        return partial(_users_columns, self.law, len(rule.derivation.problem.family.observation))

    def tally(self, rule: Rule, stopping: Stopping, runs: int, source: Source) -> Tally:
        return Tally.of(*finish(rule, partial(self.sampler(rule), source), stopping, runs))


def _users_columns(draw: Callable[..., Any], coordinates: int, source: Source, size: int) -> list[Column]:
    drawn = np.asarray(draw(source.generator, size))
    shapes = [(size,), (size, 1)] if coordinates == 1 else [(size, coordinates)]
    if drawn.shape not in shapes or drawn.dtype.kind not in "biuf":
        raise DataError(
            f"The sampler must return real numbers in an array of shape {shapes[0]} when asked for {size} "
            f"observations, not {drawn.dtype} in shape {drawn.shape}."
        )
    return list(np.ascontiguousarray(drawn.reshape(size, coordinates).T, np.float64))


@dataclass(frozen=True)
class Experiment:
    """`typical_n` only sets the size of a piece."""

    design: Design
    runs: int
    typical_n: float
    seed: SeedSequence

    def piece(self, rule: Rule) -> int:
        work = self.typical_n * work_of(rule) * self.design.effort
        return int(np.clip(_WORK_IN_A_PIECE / work, 4 * LANES, 2**16 / self.design.effort))


def carry_out(
    rule: Rule,
    stopping: Stopping,
    experiments: Sequence[Experiment],
    executor: Executor,
    advance: Callable[[int], None] = lambda runs: None,
) -> list[Tally]:
    """Return a tally for each experiment. `advance` is told the runs in each piece that is done."""

    def tasks() -> Iterator[Callable[[], tuple[int, Tally]]]:
        for index, experiment in enumerate(experiments):
            size = experiment.piece(rule)
            for number, start in enumerate(range(0, experiment.runs, size)):
                runs, seed = min(size, experiment.runs - start), branch(experiment.seed, number)
                yield partial(_piece, index, Parcel(rule), experiment.design, stopping, runs, seed)

    tallies: dict[int, Tally] = {}
    with in_order(executor, tasks()) as results:
        for index, tally in results:
            tallies[index] = tallies[index] + tally if index in tallies else tally
            advance(tally.runs)
    return list(tallies.values())


def _piece(
    index: int, parcel: Parcel, design: Design, stopping: Stopping, runs: int, seed: SeedSequence
) -> tuple[int, Tally]:
    return index, design.tally(parcel.rule, stopping, runs, Source(seed))


def branch(seed: SeedSequence, *path: int) -> SeedSequence:
    """Return an independent seed for each path."""
    return SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *path))
