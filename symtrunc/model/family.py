"""An exponential truncation family, declared by its density or in the paper's form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError
from symtrunc.model import limits
from symtrunc.model.conditions import conjuncts, excess
from symtrunc.model.declaration import Declaration, FrozenDict
from symtrunc.model.inputs import Inputs
from symtrunc.model.names import listed
from symtrunc.model.reading import Law, Reading, check_positive, read


@dataclass(frozen=True, init=False)
class Family(Declaration):
    """The laws with density base·exp(η·Y − b) on the part of the sample space where every T_k <= θ_k.

    Give an ordinary `density`, normalised or not, with its `support` and `parameters`; or give `T` and `Y`,
    keyed by the parameters, with the base measure's `density` and `support`. Any other symbol is a constant,
    and `assume` states facts about those. The attributes `density` and `support` are of the whole law.
    """

    observation: tuple[Symbol, ...]
    parameters: tuple[Symbol, ...]
    integers: frozenset[Symbol]
    density: Expr
    support: Boolean
    parameter_space: Boolean
    assume: Boolean
    T: Mapping[Expr, Expr]
    Y: Mapping[Expr, Expr]
    base_density: Expr
    sample_space: Boolean

    def __init__(
        self,
        observation: object,
        *,
        parameters: object = None,
        density: object = 1,
        support: object = None,
        parameter_space: object = None,
        integers: object = (),
        T: Mapping[Any, Any] | None = None,
        Y: Mapping[Any, Any] | None = None,
        assume: object = None,
    ) -> None:
        inputs = Inputs()
        data = inputs.symbols(observation, "observation")
        declared = None if parameters is None else inputs.symbols(parameters, "parameters")
        cuts, exponent = _table(T, "T", inputs), _table(Y, "Y", inputs)
        formula = inputs.expression(density, "density")
        region = inputs.condition(support, "support")
        space = inputs.condition(parameter_space, "parameter_space")
        keys = [symbol for key in (*cuts, *exponent) for symbol in sorted(key.free_symbols, key=str)]
        if declared is None:
            declared = tuple(dict.fromkeys(keys or sorted(set(inputs.originals) - set(data), key=str)))
        whole = set(inputs.symbols(integers, "integers"))
        facts = inputs.condition(assume, "assume")
        whole |= {symbol for symbol, original in inputs.originals.items() if original.is_integer}

        constants = set(inputs.originals) - {*data, *declared}
        law = Law(
            observation=data,
            parameters=declared,
            integers=frozenset(whole),
            density=formula,
            support=tuple(sorted(conjuncts(region & inputs.assumed(data)), key=lambda c: _place(c, data))),
            parameter_space=space & inputs.assumed(declared),
            assume=facts & inputs.assumed(constants),
            T=cuts,
            Y=exponent,
        )
        _check_roles(law)
        reading = read(law)
        law = reading.law
        if not constants & (law.whole_density.free_symbols | law.whole_support.free_symbols):
            check_positive(law.whole_density, law.whole_support & reading.parameter_space, law.integers)
        _check_parameters_matter(reading)
        self._settle(
            inputs.originals,
            observation=data,
            parameters=declared,
            integers=law.integers,
            density=law.whole_density,
            support=law.whole_support,
            parameter_space=reading.parameter_space,
            assume=law.assume,
            T=FrozenDict(reading.T),
            Y=FrozenDict(reading.Y),
            base_density=reading.base_density,
            sample_space=reading.sample_space,
        )

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        """The observation, the parameters, then the family's constants in order of name."""
        parts = (self.density, self.support, self.parameter_space, self.assume)
        named = sorted(set().union(*(part.free_symbols for part in parts)), key=str)
        return tuple(dict.fromkeys((*self.observation, *self.parameters, *named)))


def check_assumption(assume: Boolean, variables: Iterable[Symbol]) -> None:
    if clash := assume.free_symbols.intersection(variables):
        raise DeclarationError(
            f"assume is for constants, but names {listed(clash)}. Move that to parameter_space or support."
        )
    if assume is sp.false:
        raise DeclarationError("assume can never hold. Correct it, or leave it out.")


def _table(table: object, name: str, inputs: Inputs) -> dict[Expr, Expr]:
    if table is None:
        return {}
    if not isinstance(table, Mapping):
        raise DeclarationError(f"{name} must map each parameter to its statistic, such as {{theta: x}}.")
    read_table = {
        inputs.expression(key, f"A key of {name}"): inputs.expression(statistic, f"{name}[{key}]")
        for key, statistic in table.items()
    }
    if len(read_table) < len(table):
        raise DeclarationError(f"{name} has the same key twice. Remove one.")
    return read_table


def _place(condition: Boolean, observation: tuple[Symbol, ...]) -> tuple[object, ...]:
    """Order cuts as one writes them, since And does not: coordinate by coordinate, the lower end first."""
    used = [symbol for symbol in observation if condition.has(symbol)]
    rising = True
    if used and isinstance(condition, Relational):
        rising = not excess(condition).diff(used[0]).could_extract_minus_sign()
    return [observation.index(symbol) for symbol in used], rising, str(condition)


def _check_roles(law: Law) -> None:
    data, parameters = set(law.observation), set(law.parameters)
    limits.require_at_most(len(data), limits.MAX_COORDINATES, "The observation has too many coordinates")
    limits.require_at_most(len(parameters), limits.MAX_PARAMETERS, "The family has too many parameters")
    if not data:
        raise DeclarationError("observation is empty. Name the observed quantity, such as x.")
    if not parameters:
        raise DeclarationError("The family has no parameters. List the unknowns under parameters.")
    if clash := data & parameters:
        raise DeclarationError(
            f"{listed(clash)} is both an observation and a parameter. Give each name one role."
        )
    if clash := data & law.parameter_space.free_symbols:
        raise DeclarationError(
            f"parameter_space names the observation {listed(clash)}. Move that to support."
        )
    check_assumption(law.assume, data | parameters)
    for name, table in (("T", law.T), ("Y", law.Y)):
        for key, statistic in table.items():
            if (
                key.has(*data)
                or not key.has(*parameters)
                or statistic.has(*parameters)
                or not statistic.has(*data)
            ):
                raise DeclarationError(
                    f"{name} must map a function of the parameters to a function of the data, not {key} to "
                    f"{statistic}."
                )
    if law.density.has(sp.oo, -sp.oo) or (law.density.is_number and not law.density.is_positive):
        raise DeclarationError(f"The density must be positive and finite on its support, not {law.density}.")
    for name, condition in (("support", law.whole_support), ("parameter_space", law.parameter_space)):
        if condition is sp.false:
            raise DeclarationError(f"{name} is empty. Correct it, or leave it out.")
        limits.expanded_terms(condition)


def _check_parameters_matter(reading: Reading) -> None:
    used = set().union(*(key.free_symbols for key in (*reading.T, *reading.Y)))
    for equality in reading.parameter_space.atoms(sp.Eq):
        used |= equality.free_symbols if equality.free_symbols & used else set()
    if idle := set(reading.law.parameters) - used:
        raise DeclarationError(
            f"The law does not depend on {listed(idle)}: a factor that is free of the data only rescales the "
            "density. Use it in the density's shape or in the support, or remove it from parameters."
        )
