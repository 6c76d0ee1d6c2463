"""Put a density and its support into the paper's form, and check the result against them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError, NotInClassError
from symtrunc.model.conditions import conjuncts
from symtrunc.model.cuts import merged, read_cuts
from symtrunc.model.dependence import dependences
from symtrunc.model.domain import positive, with_domain, without_zeros
from symtrunc.model.exponent import Spaces, read_exponent
from symtrunc.model.law import Law
from symtrunc.model.names import listed
from symtrunc.model.points import Point, is_complex_at, points, rounded, value_at
from symtrunc.symbolic.facts import Facts


@dataclass(frozen=True)
class Reading:
    """`law` is the declaration, narrowed to where its density is positive."""

    law: Law
    T: Mapping[Expr, Expr]
    Y: Mapping[Expr, Expr]
    base_density: Expr
    sample_space: Boolean


def read(law: Law) -> Reading:
    law, needs = with_domain(without_zeros(law))
    roles = law.separator()
    unmixed = [part for part in law.support if not roles.is_mixed(part)]
    mixed = [part for part in law.support if roles.is_mixed(part)]
    cuts, implied = read_cuts(mixed, law.separator(*unmixed), law.observation, law.integers)
    T = merged([*law.T.items(), *cuts])
    law = law.restricted(sp.And(*(part for part in unmixed + implied if not roles.has_data(part))))
    sample = [part for part in unmixed + implied if roles.has_data(part)]
    for need in needs if T else ():
        # Where a cut keeps x positive, say so of the sample space too: log x is then real on all of it.
        plain = sp.And(*sample).free_symbols | need.free_symbols <= set(law.observation)
        if plain and not Facts(*sample).nonnegative(need):
            sample += conjuncts(positive(need))
    _check_measure(sample, law)

    spaces = Spaces(law.observation, law.integers, sp.And(*sample), law.parameter_space)
    if roles.has_parameters(law.density) or dependences(list(law.Y.values()), spaces.sample, law.integers):
        known = (*sample, *(need >= 0 for need in needs), *(t <= theta for theta, t in T.items()))
        Y, base = read_exponent(law.whole_density, law.separator(law.whole_support, *known), spaces)
    else:
        Y, base = dict(law.Y), law.density
    reading = Reading(law, T, Y, base, spaces.sample)
    check_reading(reading)
    return reading


def check_reading(reading: Reading) -> None:
    """Check at a few points that log density − η·Y − log base does not vary with the data."""
    law = reading.law
    shape = _shape(law.whole_density, law.observation)
    exponent = sp.Add(*(eta * y for eta, y in reading.Y.items()))
    region = sp.And(law.whole_support, law.parameter_space, law.assume)
    # With a constant left free, a density may be negative at values that the user never means.
    settled = (shape.free_symbols | law.whole_support.free_symbols) <= {*law.observation, *law.parameters}
    for group in _groups(shape, region, law.observation, law.integers):
        values = [value_at(shape, point) for point in group]
        if settled:
            _check_signs(shape, group, values)
            if (base := value_at(reading.base_density, group[0])) is not None and base.is_negative:
                raise _no_density("negative", group[0])
        remainders = []
        for point, value in zip(group, values, strict=True):
            if value is not None and not value.is_zero:
                base, power = value_at(reading.base_density, point), value_at(exponent, point)
                remainders.append(None if not base or power is None else sp.log(abs(value / base)) - power)
        known = [remainder for remainder in remainders if remainder is not None]
        if len(known) < len(remainders) or any(abs(other - known[0]) > 1e-25 for other in known):
            raise NotInClassError(
                f"The density {law.whole_density} could not be written as base·exp(η·Y) on all of its "
                "support. State the signs of its factors in support and parameter_space, or declare T and Y."
            )


def check_positive(
    density: Expr, region: Boolean, observation: Sequence[Symbol], integers: frozenset[Symbol]
) -> None:
    """Refuse a density that changes sign with the data, or is not real, at a few points of `region`."""
    shape = _shape(density, observation)
    for group in _groups(shape, region, observation, integers):
        _check_signs(shape, group, [value_at(shape, point) for point in group])


def _shape(density: Expr, observation: Sequence[Symbol]) -> Expr:
    return density.as_independent(*observation, as_Add=False)[1]


def _groups(
    shape: Expr, region: Boolean, observation: Sequence[Symbol], integers: frozenset[Symbol]
) -> Iterator[list[Point]]:
    """Yield lists of points of `region` that differ only in the data."""
    symbols = sorted(region.free_symbols | shape.free_symbols | set(observation), key=str)
    for start in islice(points(region, symbols, integers, attempts=40), 2 if shape != 1 else 0):
        fixed = {symbol: value for symbol, value in start.items() if symbol not in observation}
        parts = [part for part in conjuncts(region) if part.has(*observation)]
        section = sp.And(*(part.xreplace(fixed if part.has(sp.Eq) else rounded(fixed)) for part in parts))
        yield [start, *(fixed | x for x in islice(points(section, observation, integers, attempts=12), 4))]


def _check_signs(shape: Expr, group: Sequence[Point], values: Sequence[Expr | None]) -> None:
    changes = any(value is not None and value.is_positive for value in values)
    for point, value in zip(group, values, strict=True):
        if value is None and is_complex_at(shape, point):
            raise _no_density("not real", point)
        if changes and value is not None and value.is_negative:
            raise _no_density("negative", point)


def _no_density(fault: str, point: Point) -> DeclarationError:
    where = ", ".join(f"{symbol} = {float(point[symbol]):.4g}" for symbol in sorted(point, key=str))
    return DeclarationError(
        f"The density is {fault} at {where}. Narrow support or parameter_space to where it is positive."
    )


def _check_measure(sample: Sequence[Boolean], law: Law) -> None:
    continuous = set(law.observation) - law.integers
    for equality in sorted(sp.And(*sample).atoms(sp.Eq), key=str):
        if names := equality.free_symbols & continuous:
            raise DeclarationError(
                f"The support's condition {equality.lhs} == {equality.rhs} holds with probability 0 for a "
                f"continuous observation. List {listed(names)} under integers, or eliminate a coordinate."
            )
