"""The operating characteristics of a rule."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.random import SeedSequence

from symtrunc.errors import ArgumentError
from symtrunc.sequential.rule import Rule
from symtrunc.simulation import arguments
from symtrunc.simulation.experiment import Design, Experiment, Plain, branch, carry_out
from symtrunc.simulation.importance import first_mixture, fitted
from symtrunc.simulation.information import asymptotic_n
from symtrunc.simulation.lockstep import Stopping
from symtrunc.simulation.results import Simulation, Sweep
from symtrunc.simulation.source import Source
from symtrunc.simulation.workers import Progress, opened

DEFAULT_MAX_N = 100_000
_PILOT_RUNS = 32


def simulate(
    rule: Rule,
    at: Any,
    c: Any,
    runs: int,
    seed: int | None,
    min_n: int,
    max_n: int | None,
    importance: bool,
    executor: Any,
    progress: Progress | None,
) -> Simulation | Sweep:
    """See `Rule.simulate`."""
    rule, runs, seed = arguments.in_float64(rule), arguments.count("runs", runs), arguments.chosen_seed(seed)
    rule.start(c, min_n=min_n, max_n=max_n)  # checks them
    first, second = np.broadcast_to(np.asarray(c, float), 2).tolist()
    stopping = Stopping((first, second), min_n, max_n or DEFAULT_MAX_N + min_n - 1)
    several = isinstance(at, Iterable) and not isinstance(at, Mapping | str)
    laws = [_read_law(rule, law) for law in (at if several else [at])]
    if not laws:
        raise ArgumentError("There are no points to simulate at.")
    done = 0

    def advance(more: int) -> None:
        nonlocal done
        done += more
        if progress:
            progress(done / (runs * len(laws)))

    with opened(executor) as pool:
        experiments = [
            _experiment(rule, law, stopping, runs, SeedSequence(seed, spawn_key=(index,)), importance)
            for index, law in enumerate(laws)
        ]
        tallies = carry_out(rule, stopping, experiments, pool, advance)
    names = [symbol.name for symbol in rule.derivation.problem.family.parameters]
    results = Sweep(
        Simulation.of(
            tally,
            dict(zip(names, plain.law, strict=True)) if isinstance(plain.law, tuple) else {},
            stopping,
            seed,
            asymptotic_n(rule, plain.sampler(rule), stopping.c),
        )
        for plain, tally in zip(laws, tallies, strict=True)
    )
    return results if several else results[0]


def _read_law(rule: Rule, law: Any) -> Plain:
    if isinstance(law, Mapping):
        return Plain(arguments.read_point(rule, law))
    if hasattr(law, "rvs"):
        return Plain(partial(_from_scipy, law))
    if callable(law):
        return Plain(law)
    raise ArgumentError(
        "Simulate at a dict of the parameters' values, a list of those, a frozen SciPy distribution or a "
        f"function of (generator, size), not {law!r:.60}."
    )


def _from_scipy(distribution: Any, generator: np.random.Generator, size: int) -> Any:
    return distribution.rvs(size=size, random_state=generator)


def _experiment(
    rule: Rule, plain: Plain, stopping: Stopping, runs: int, seed: SeedSequence, importance: bool
) -> Experiment:
    """A few runs come first, here, to size the pieces and to compile before the threads share the code."""
    typical_n = plain.tally(rule, stopping, min(runs, _PILOT_RUNS), Source(branch(seed, 0))).mean_n()[0]
    design: Design = plain
    if importance:
        if not isinstance(plain.law, tuple):
            raise ArgumentError(
                "Importance sampling needs the law's density: give the parameters, not a sampler."
            )
        design = mixture = fitted(
            rule, first_mixture(rule, plain.law, typical_n), stopping, Source(branch(seed, 1))
        )
        typical_n = mixture.mean_n
    return Experiment(design, runs, typical_n, branch(seed, 2))
