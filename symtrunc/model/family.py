"""An exponential truncation family, declared by its density or in the paper's form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError
from symtrunc.model import catalogue, limits
from symtrunc.model.conditions import conjuncts, pieces
from symtrunc.model.declaration import Declaration
from symtrunc.model.distributions import declaration_of
from symtrunc.model.inputs import Inputs
from symtrunc.model.law import Law
from symtrunc.model.names import did_you_mean, listed
from symtrunc.model.reading import Reading, read
from symtrunc.model.sets import is_counted
from symtrunc.symbolic.facts import Facts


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
        density: object = 1,
        *,
        parameters: object = None,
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
        formula = inputs.expression(_unnormalised(density, data), "density")
        inputs.whole.update(Inputs().symbols(integers, "integers"), data if is_counted(support) else ())
        region = inputs.condition(support, "support", data)
        if declared is None and (keys := (*cuts, *exponent)):
            declared = tuple(dict.fromkeys(s for key in keys for s in sorted(key.free_symbols, key=str)))
        space = inputs.condition(parameter_space, "parameter_space", declared or inputs.others(data))
        declared = inputs.others(data) if declared is None else declared
        facts = inputs.condition(assume, "assume")
        named = [symbol.name for symbol in inputs.originals]
        if strange := sorted(symbol.name for symbol in inputs.whole if symbol.name not in named):
            raise DeclarationError(
                f"integers: the family has no {strange[0]}.{did_you_mean(strange[0], named)}"
            )

        law = Law(
            observation=data,
            parameters=declared,
            integers=frozenset(inputs.whole),
            density=formula,
            support=tuple(conjuncts(region & inputs.assumed(data))),
            parameter_space=space & inputs.assumed(declared),
            assume=facts & inputs.assumed(inputs.others([*data, *declared])),
            T=cuts,
            Y=exponent,
        )
        _check_roles(law)
        reading = read(replace(law, parameter_space=sp.true).restricted(law.parameter_space))
        law = reading.law
        _check_parameters_matter(reading)
        self._settle(
            inputs.originals,
            observation=data,
            parameters=declared,
            integers=law.integers,
            density=law.whole_density,
            support=law.whole_support,
            parameter_space=law.parameter_space,
            assume=law.assume,
            T=frozendict(reading.T),
            Y=frozendict(reading.Y),
            base_density=reading.base_density,
            sample_space=reading.sample_space,
        )

    @classmethod
    def named(cls, name: str, **changes: Any) -> Self:
        """Return a family of the catalogue. `changes` replace its keys: parameters="mu" makes sigma known."""
        return cls(**{**catalogue.entry(name)["family"], **changes})

    @classmethod
    def from_distribution(cls, variable: Any, **changes: Any) -> Self:
        """Return the family of a `sympy.stats` random variable; `changes` are further arguments."""
        return cls(**{**declaration_of(variable), **changes})

    def truncated(self, lower: object = None, upper: object = None, *, of: object = None) -> Self:
        """Return the family cut down to lower <= x <= upper, where x is the coordinate `of`.

        A new symbol or name is an unknown cut point, and becomes a parameter. A number is a known one.
        """
        inputs, real = Inputs(self.symbols), self.with_real_symbols()
        x = real.observation[0] if of is None else inputs.symbol(of, "of")
        if x not in real.observation or (of is None and len(real.observation) > 1):
            raise DeclarationError(
                f"Say which coordinate to cut, with of= one of {listed(real.observation)}."
            )
        low = -sp.oo if lower is None else inputs.expression(lower, "lower")
        high = sp.oo if upper is None else inputs.expression(upper, "upper")
        new = [symbol for symbol in inputs.originals if symbol not in real.symbols]
        whole = x in real.integers

        space = real.parameter_space & (low <= high if whole else low < high)
        # A cut point outside the sample space would cut nothing, and could not be told from its end.
        ends = [
            part for part in conjuncts(real.sample_space) if part.free_symbols & set(real.observation) == {x}
        ]
        for point in new:
            for end in (
                end.xreplace({x: point}) for end in ends if point in (low, high) and end.is_Relational
            ):
                space &= sp.true if Facts(space).implies(end) else end
        return type(self)(
            self.observation,
            parameters=[*self.parameters, *(inputs.originals[symbol] for symbol in new)],
            density=real.density,
            support=real.support & (low <= x) & (x <= high),
            parameter_space=space,
            integers=[*self.integers, *(symbol for symbol in new if whole and symbol in (low, high))],
            assume=self.assume,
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
    limits.expanded_terms(assume)


def _unnormalised(density: object, data: Iterable[Symbol]) -> object:
    """Drop a normalising integral or sum. Like any factor that is free of the data, it is computed anew."""
    if not isinstance(density, Expr):
        return density
    limits.check_size(density)
    names = {symbol.name for symbol in data}
    factors = sp.Mul.make_args(density)
    kept = [
        f for f in factors if not f.has(sp.Integral, sp.Sum) or names.intersection(map(str, f.free_symbols))
    ]
    return sp.Mul(*kept) if len(kept) < len(factors) else density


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
    for count in law.whole_density.atoms(sp.factorial, sp.binomial):
        if continuous := count.args[-1].free_symbols & data - law.integers:
            raise DeclarationError(
                f"The density holds {count}, but {listed(continuous)} is not listed under integers. List it "
                "there if it is a count. For continuous data, write gamma(k + 1) for the factorial of k."
            )
    for name, condition in (("support", law.whole_support), ("parameter_space", law.parameter_space)):
        if condition is sp.false:
            raise DeclarationError(f"{name} is empty. Correct it, or leave it out.")
        limits.expanded_terms(condition)
        pieces(condition)


def _check_parameters_matter(reading: Reading) -> None:
    used = set().union(*(key.free_symbols for key in (*reading.T, *reading.Y)))
    for equality in reading.law.parameter_space.atoms(sp.Eq):
        used |= equality.free_symbols if equality.free_symbols & used else set()
    if idle := set(reading.law.parameters) - used:
        raise DeclarationError(
            f"The law does not depend on {listed(idle)}: a factor that is free of the data only rescales the "
            "density. Use it in the density's shape or in the support, or remove it from parameters."
        )
