"""Put a density and its support into the paper's form, and check the result against them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError, NotInClassError
from symtrunc.model.conditions import branches, conjuncts
from symtrunc.model.cuts import is_whole, merged, read_cuts
from symtrunc.model.dependence import dependences
from symtrunc.model.exponent import Spaces, read_exponent
from symtrunc.model.names import listed
from symtrunc.model.points import Point, points, value_at
from symtrunc.model.separation import Separator
from symtrunc.model.signs import Facts


@dataclass(frozen=True)
class Law:
    """A family as declared, in real symbols. `density` and `support` leave out the declared T and Y."""

    observation: tuple[Symbol, ...]
    parameters: tuple[Symbol, ...]
    integers: frozenset[Symbol]
    density: Expr
    support: tuple[Boolean, ...]
    parameter_space: Boolean
    assume: Boolean
    T: Mapping[Expr, Expr]
    Y: Mapping[Expr, Expr]

    @property
    def whole_density(self) -> Expr:
        return self.density * sp.exp(sp.Add(*(eta * y for eta, y in self.Y.items())))

    @property
    def whole_support(self) -> Boolean:
        return sp.And(*self.support, *(t <= theta for theta, t in self.T.items()))

    def separator(self, *known: Boolean) -> Separator:
        facts = Facts(self.parameter_space, self.assume, *known)
        return Separator(frozenset(self.observation), frozenset(self.parameters), facts)


@dataclass(frozen=True)
class Reading:
    law: Law
    T: Mapping[Expr, Expr]
    Y: Mapping[Expr, Expr]
    base_density: Expr
    sample_space: Boolean
    parameter_space: Boolean


def read(law: Law) -> Reading:
    law, defined = _with_domain(_without_zeros(law))
    sorter = law.separator()
    unmixed = [part for part in law.support if not sorter.is_mixed(part)]
    mixed = [part for part in law.support if part not in unmixed]
    cuts, extra = read_cuts(mixed, law.separator(*unmixed), law.integers)
    sample = [part for part in unmixed + extra if not sorter.has_parameters(part)]
    space = sp.And(law.parameter_space, *(part for part in unmixed + extra if sorter.has_parameters(part)))
    for condition in defined:
        # Where a cut keeps x positive, say so of the sample space too: log x is then real on all of it.
        free = condition.free_symbols | sp.And(*sample).free_symbols
        if free <= set(law.observation) and not Facts(*sample).implies(sp.Ge(*condition.args)):
            sample += [condition] if cuts or law.T else []
    _check_measure(sample, law)

    T = merged([*law.T.items(), *cuts])
    closed = [sp.Ge(*condition.args) for condition in defined]
    inside = law.separator(law.whole_support, *extra, *closed, *(t <= theta for theta, t in T.items()))
    spaces = Spaces(law.observation, law.integers, sp.And(*sample), space)
    as_declared = not sorter.has_parameters(law.density)
    if as_declared and not dependences(list(law.Y.values()), spaces.sample, law.integers):
        Y, base = dict(law.Y), law.density
    else:
        Y, base = read_exponent(law.whole_density, inside, spaces)
    reading = Reading(law, T, Y, base, spaces.sample, space)
    _check_identity(reading)
    return reading


def check_positive(density: Expr, region: Boolean, integers: frozenset[Symbol]) -> None:
    """Refuse a density that is negative or not real at one of a few points of `region`."""
    variables = sorted(density.free_symbols | region.free_symbols, key=str)
    for point in islice(points(region, variables, integers, attempts=24), 6):
        value = density.xreplace({symbol: value.evalf(30) for symbol, value in point.items()}).evalf()
        if value.is_finite and (value.is_negative or value.is_real is False):
            where = ", ".join(f"{symbol} = {float(point[symbol]):.4g}" for symbol in variables)
            raise DeclarationError(
                f"The density is {'negative' if value.is_real else 'not real'} at {where}. Narrow support or "
                "parameter_space to where it is positive."
            )


def _without_zeros(law: Law) -> Law:
    """Move the places where the density is declared 0 out of the support."""
    factors, support = [], list(law.support)
    for factor in sp.Mul.make_args(law.density):
        if isinstance(factor, sp.Heaviside):
            factor = sp.Piecewise((1, factor.args[0] >= 0), (0, True))
        if isinstance(factor, sp.Piecewise):
            kept = [(value, where) for value, where in branches(factor) if value != 0]
            if len(kept) < len(factor.args) or factor.args[-1].cond is not sp.true:
                support += conjuncts(sp.Or(*(where for _, where in kept)))
                factor = sp.Piecewise(*kept[:-1], (kept[-1][0], True))
        factors.append(factor)
    density = sp.Mul(*factors)
    return (
        law
        if density == law.density
        else _without_zeros(replace(law, density=density, support=tuple(support)))
    )


def _with_domain(law: Law) -> tuple[Law, list[Boolean]]:
    """Add what the density needs to be real and positive; also return all that it needs of the data."""
    sorter = law.separator()
    formulas = [law.whole_density, *law.T.keys()]
    needs = {need for formula in formulas for need in _must_be_positive(formula, law)}
    of_data = []
    for need in sorted(needs, key=lambda need: (sorter.has_data(need), sorter.is_mixed(need), str(need))):
        known = (law.whole_support,) if sorter.has_data(need) else ()
        facts = law.separator(*known).facts
        of_data += [need > 0] if sorter.has_data(need) else []
        if facts.nonnegative(need):
            continue
        condition = facts.reduced(need) > 0
        if not sorter.has_data(condition):
            law = _restricted(law, condition)
        elif not sorter.has_parameters(condition) and _is_open_ended(law, condition):
            law = replace(law, support=(*law.support, condition))

    factors = sp.Mul.make_args(law.density)
    facts = law.separator(law.whole_support, *of_data).facts
    if any(sorter.has_parameters(factor) and not sorter.has_data(factor) for factor in factors):
        scale = facts.reduced(sp.Mul(*(f for f in factors if not sorter.has_data(f))))
        shape = [f for f in factors if sorter.has_data(f)]
        if scale.free_symbols and scale.free_symbols <= set(law.parameters) and scale.is_polynomial():
            sign = -1 if any(facts.sign(factor) == -1 for factor in shape) else 1
            if not facts.nonnegative(sign * scale) and not facts.nonnegative(-sign * scale):
                law = _restricted(law, sign * scale > 0)
    return law, of_data


def _is_open_ended(law: Law, condition: Boolean) -> bool:
    """Return whether the declaration leaves it to the density to bound the data in `condition`."""
    sorter = law.separator()
    relevant = [part for part in conjuncts(law.whole_support) if part.free_symbols & condition.free_symbols]
    variables = {*law.observation, *law.parameters}
    if not all(part.free_symbols <= variables for part in (condition, *relevant)):
        return False
    return not relevant or any(map(sorter.has_parameters, relevant))


def _restricted(law: Law, condition: Boolean) -> Law:
    if condition is sp.false:
        return law
    if condition.free_symbols & set(law.parameters):
        return replace(law, parameter_space=law.parameter_space & condition)
    return replace(law, assume=law.assume & condition)


def _must_be_positive(expression: Expr, law: Law) -> Iterator[Expr]:
    if isinstance(expression, sp.Piecewise):
        return
    if isinstance(expression, sp.log) and expression.free_symbols:
        yield expression.args[0]
    elif expression.is_Pow and expression.base.free_symbols:
        alternates = expression.exp.has(*law.observation) and not expression.base.has(*law.observation)
        if alternates or not is_whole(expression.exp, law.integers):
            yield expression.base
    for part in expression.args:
        yield from _must_be_positive(part, law)


def _check_measure(sample: Sequence[Boolean], law: Law) -> None:
    continuous = set(law.observation) - law.integers
    for condition in sample:
        for equality in condition.atoms(sp.Eq):
            if names := equality.free_symbols & continuous:
                raise DeclarationError(
                    f"The support's condition {equality.lhs} == {equality.rhs} holds with probability 0 for a "
                    f"continuous observation. List {listed(names)} under integers, or eliminate a coordinate."
                )


def _check_identity(reading: Reading) -> None:
    """Check at a few points that log density − η·Y − log base does not vary with the data."""
    law = reading.law
    density, support = law.whole_density, law.whole_support
    region = sp.And(support, reading.parameter_space, law.assume)
    symbols = sorted(region.free_symbols | density.free_symbols | set(law.observation), key=str)
    exponent = sp.Add(*(eta * y for eta, y in reading.Y.items()))

    def remainder(point: Point) -> Expr | None:
        whole = value_at(density, point)
        if whole is None or not whole.is_positive:
            return None
        base, power = value_at(reading.base_density, point), value_at(exponent, point)
        return (
            sp.nan if base is None or power is None or not base.is_positive else sp.log(whole / base) - power
        )

    for start in islice(points(region, symbols, law.integers, attempts=40), 2):
        fixed = {symbol: value for symbol, value in start.items() if symbol not in law.observation}
        others = islice(points(support.xreplace(fixed), law.observation, law.integers, attempts=12), 3)
        values = [value for point in (start, *others) if (value := remainder(fixed | point)) is not None]
        if any(value is sp.nan for value in values) or any(abs(v - values[0]) > 1e-25 for v in values):
            raise NotInClassError(
                f"The density {density} could not be written as base·exp(η·Y) on all of its support. State the "
                "signs of its factors in support and parameter_space, or declare T and Y directly."
            )
