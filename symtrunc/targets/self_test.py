"""A function that checks an exported file on samples whose answers come from mpmath."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from math import inf, isfinite, isnan
from typing import Any

import numpy as np

from symtrunc.derivation.results import Derivation
from symtrunc.errors import UnavailableError
from symtrunc.kernel.build import Kernel, build_kernel
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import Pack, routine
from symtrunc.targets.runtime import load
from symtrunc.verification.arithmetic import Unverifiable
from symtrunc.verification.declaration import Declaration
from symtrunc.verification.points import Points
from symtrunc.verification.reference import Sets

DIGITS = 30
SAMPLE_SIZE = 6
SAMPLES_FROM_EACH_SET = 2
TOLERANCE = {"closed-form": 1e-10, "implicit": 1e-8, "numeric": 1e-8}
# A table holds finite numbers, and no log_lr is negative.
INFINITE, UNDEFINED = -1, -2


@routine
def agrees(value: float, reference: float, *, tolerance: float) -> bool:
    """Whether a log_lr is right. A reference of -1 stands for inf, and -2 for NaN."""
    if reference < 0:
        return isnan(value) if reference < INFINITE else value >= inf
    return abs(value - reference) <= tolerance * (1 + reference)


@routine
def run_samples(
    *,
    init: Callable[..., Any],
    update: Callable[..., Any],
    log_lr: Callable[..., Any],
    constants: Pack,
    width: int,
    sample_data: Pack,
    sample_log_lr: Pack,
    tolerance: float,
) -> int:
    """Run the test on fixed samples, and count the values that differ from mpmath's."""
    failures = 0
    for sample in range(len(sample_log_lr) // 2):
        running = list(init())
        for i in range(SAMPLE_SIZE):
            row = (sample * SAMPLE_SIZE + i) * width
            running[:] = update(*running, *[sample_data[row + j] for j in range(width)], *constants)
        pair = log_lr(*running, *constants)
        for k in range(2):
            if not agrees(pair[k], sample_log_lr[2 * sample + k], tolerance=tolerance):
                failures += 1
    return failures


def self_test(derivation: Derivation, kernel: Kernel) -> Function:
    """Return a function of no arguments that counts the kernel's wrong values, at the given constants."""
    problem = derivation.problem
    problem.require_values()
    samples = _draw(derivation)
    precise = build_kernel(derivation, problem.constants, any_precision=True)
    init, update, log_lr = (load(f, DIGITS) for f in (precise.init, precise.update, precise.state_log_lr))
    rounding = Fraction(1, 2**53)  # of the data
    references: list[float] = []
    for sample in samples:
        state = init()
        for row in sample:
            state = update(*state, *row, rounding)
        pair = map(float, log_lr(*state, rounding))
        references += [v if isfinite(v) else UNDEFINED if isnan(v) else INFINITE for v in pair]
    if max(references, default=UNDEFINED) == UNDEFINED:
        raise UnavailableError(
            "No sample was found on which to test this problem. Export it with no self-test."
        )
    return run_samples.function(
        init=kernel.init,
        update=kernel.update,
        log_lr=kernel.state_log_lr,
        constants=tuple(float(problem.constants[symbol]) for symbol in kernel.constants),
        width=len(problem.family.observation),
        sample_data=tuple(*row for sample in samples for row in sample),
        sample_log_lr=tuple(references),
        tolerance=TOLERANCE[derivation.method],
    )


def _draw(derivation: Derivation) -> list[list[list[float]]]:
    """Return seeded samples from parameters in H0, in H1 and anywhere in the prior's support."""
    problem, random = derivation.problem, np.random.default_rng(1968)
    declaration = Declaration(problem, DIGITS)
    points = Points(Sets(declaration, derivation.normaliser.domain), random)
    prior = problem.prior_support & derivation.normaliser.domain
    samples = []
    with np.errstate(all="ignore"):
        for region in (prior & problem.H0, prior & problem.H1, prior):
            for point in points.within(region, SAMPLES_FROM_EACH_SET):
                with suppress(Unverifiable):  # the other points will do
                    samples.append(declaration.distribution.draw(point, SAMPLE_SIZE, random))
    return [sample.astype(float).tolist() for sample in samples if np.isfinite(sample).all()]
