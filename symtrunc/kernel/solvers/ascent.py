"""Local moves of a search in its real unknowns: onto the constraints, and uphill along them."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize

from symtrunc.kernel.solvers.landscape import (
    EPSILON,
    FAR,
    Frame,
    Landscape,
    Point,
    Sample,
    Vector,
    with_entry,
)


def restore(landscape: Landscape, x: Point, scales: Point) -> Sample:
    """Return a point near x on the constraints that x violates, if Gauss-Newton steps find one."""
    x = landscape.clip(x)
    held = np.array(landscape.equalities, dtype=bool)
    for _ in range(12 if landscape.moving else 0):
        violations = landscape.violations(x)
        if not any(violations):
            break
        held |= np.array(violations) > 0
        frame = Frame(landscape, x, [abs(entry) or scale for entry, scale in zip(x, scales, strict=True)])
        rates = frame.jacobian(landscape.excesses, frame.origin)[held]
        norms = np.abs(rates).max(axis=1) + 1 / FAR
        rates, excess = rates / norms[:, None], np.array(landscape.excesses(x))[held] / norms
        if not np.isfinite(excess).all():
            break
        for _ in landscape.moving:  # an unknown that would leave its bounds stays, and the others make up
            step = np.linalg.lstsq(rates, -excess, rcond=1e-12)[0]
            stuck = np.where(step < 0, frame.low, frame.high) == 0
            if not (stuck & (step != 0)).any():
                break
            rates[:, stuck] = 0
        trials = (frame.point(np.arcsinh(step / 4**shrink)) for shrink in range(8))
        moved = next((trial for trial in trials if math.isfinite(sum(landscape.excesses(trial)))), x)
        if moved == x:
            break
        x = moved
    return landscape.sample(x)


def ascend(landscape: Landscape, at: Sample, guesses: Point, tolerance: float) -> Sample:
    """Return the best of one run of SLSQP, in units that suit a point where the objective is defined."""
    unit, scales = _unit(at), local_scales(landscape, at, guesses)
    frame = Frame(landscape, at.x, scales)

    def loss(x: Point) -> list[float]:
        value, size = landscape.objective(x)
        return [(at.merit - value + EPSILON * size) / unit]

    path: list[Vector] = []
    result = minimize(
        lambda y: _bounded(loss(frame.point(y))[0]),
        frame.origin,
        jac=lambda y: frame.jacobian(loss, y)[0],
        method="SLSQP",
        bounds=list(zip(frame.low, frame.high, strict=True)),
        constraints=_conditions(frame),
        callback=lambda y: path.append(y.copy()),
        options={"ftol": tolerance, "maxiter": 60},
    )
    # A run that ends badly may have passed a good point.
    ends = [result.x] if result.success else [result.x, *path[::-4]]
    found = [restore(landscape, frame.point(y), scales) for y in ends if np.isfinite(y).all()]
    return min(
        (sample for sample in (at, *found) if sample.merit > -math.inf), key=lambda sample: sample.rank
    )


def _bounded(loss: float) -> float:
    """SLSQP backs away from a large number, but not from a NaN."""
    return min(max(loss, -1e30), 1e30) if math.isfinite(loss) else 1e30


def _conditions(frame: Frame) -> Any:
    """Return the constraints that the real unknowns can change, as SLSQP takes them, with slopes of 1."""
    landscape = frame.landscape
    if not landscape.equalities:
        return ()
    norms = np.abs(frame.jacobian(landscape.excesses, frame.origin)).max(axis=1)

    def slacks(y: Vector, rows: Any) -> list[float]:
        excesses = landscape.excesses(frame.point(y))
        return [-_bounded(excesses[j] / norms[j]) for j in rows]

    def rates(y: Vector, rows: Any) -> Any:
        return -frame.jacobian(landscape.excesses, y)[rows] / norms[rows, None]

    return [
        {"type": kind, "fun": slacks, "jac": rates, "args": (rows,)}
        for kind, wanted in (("eq", True), ("ineq", False))
        if (
            rows := [
                j for j, equality in enumerate(landscape.equalities) if equality == wanted and norms[j] > 0
            ]
        )
    ]


def local_scales(landscape: Landscape, at: Sample, guesses: Point) -> list[float]:
    """Return for each unknown a step that changes the objective by about its natural unit."""
    return [
        _scale(landscape, at, i, guess) if i in landscape.moving else guess for i, guess in enumerate(guesses)
    ]


def _unit(at: Sample) -> float:
    return max(1.0, abs(at.value) / 100)


def _scale(landscape: Landscape, at: Sample, i: int, guess: float) -> float:
    unit = _unit(at)
    widest = min(landscape.upper[i] - landscape.lower[i], FAR)
    step = min(abs(at.x[i]) or guess, widest)
    small, large, factor = 0.0, math.inf, 4.0
    for _ in range(24):
        sides = {landscape.clip(with_entry(at.x, i, at.x[i] + way)) for way in (step, -step)} - {at.x}
        changes = [abs(landscape.objective(side)[0] - at.value) for side in sides]
        change = max((each for each in changes if each < math.inf), default=math.inf if sides else 0.0)
        if unit / 16 <= change <= 4 * unit:
            return step
        if change < unit and step == widest:  # the objective levels off, so the unknown is its own scale
            return min(max(abs(at.x[i]), guess), widest)
        small, large = (step, large) if change < unit else (small, step)
        if large <= max(4 * small, 1e4 * EPSILON * abs(at.x[i])):
            break
        if large == math.inf:
            step = min(step * factor, widest)
        else:
            step = math.sqrt(small) * math.sqrt(large) if small else max(step / factor, 1 / FAR / FAR)
        factor = min(factor * factor, 1e30)
    return small or large
