"""A family with two hypotheses, the prior's support and the constants."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, Self

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError
from symtrunc.model import limits
from symtrunc.model.conditions import conjuncts, pieces
from symtrunc.model.declaration import Declaration
from symtrunc.model.family import Family, check_assumption
from symtrunc.model.inputs import Inputs
from symtrunc.model.names import did_you_mean, listed
from symtrunc.model.points import rounded
from symtrunc.model.reading import check_positive


@dataclass(frozen=True, init=False)
class Problem(Declaration):
    """A test of `H0` against `H1`, for a prior whose support is `prior_support`.

    Every symbol that is not an observation or a parameter is a constant. Constants stay symbolic in formulas;
    `assume` states facts about them, and `constants` gives their default values. `notation` says how
    names and statistics are written in reports.
    """

    family: Family
    H0: Boolean
    H1: Boolean
    prior_support: Boolean
    assume: Boolean
    constants: Mapping[Symbol, Expr]
    title: str
    notation: Mapping[str, str]
    _definitions: Mapping[Symbol, Expr] = field(compare=False, repr=False)  # the constants as they were given

    def __init__(
        self,
        family: Family,
        H0: object,
        H1: object,
        prior_support: object = None,
        assume: object = None,
        constants: Mapping[Any, Any] | None = None,
        title: str = "",
        notation: Mapping[Any, str] | None = None,
    ) -> None:
        if not isinstance(family, Family):
            raise DeclarationError(f"A Problem needs a Family first, not {family!r}.")
        if not isinstance(title, str):
            raise DeclarationError(f"title must be text, not {title!r}.")
        notation = {} if notation is None else notation
        if not isinstance(notation, Mapping) or {*map(type, notation.values())} - {str}:
            raise DeclarationError('notation must map names to text, such as lam = "lambda".')
        if H0 is None or H1 is None:
            raise DeclarationError(
                "A Problem needs both H0 and H1. Give each as a condition on the parameters."
            )
        inputs = Inputs(family.symbols)
        family = family.with_real_symbols()
        definitions = _read_definitions({} if constants is None else constants, inputs)
        values = _evaluated(definitions)
        inputs.whole.update(family.integers)
        given = {"H0": H0, "H1": H1, "prior_support": prior_support}
        sets = {where: inputs.condition(value, where, family.parameters) for where, value in given.items()}
        facts = inputs.condition(assume, "assume")

        variables = {*family.observation, *family.parameters}
        check_one_role(values, variables)
        check_assumption(facts, variables)
        declared = {*family.symbols, *facts.free_symbols, *values}
        for where, condition in sets.items():
            _check_set(where, condition, family, None if constants is None else declared)

        facts = sp.And(facts, family.assume, inputs.assumed(inputs.others(variables)))
        self._settle(
            inputs.originals,
            family=family,
            assume=facts,
            constants=values,
            title=title,
            notation=frozendict({str(key): text for key, text in notation.items()}),
            _definitions=definitions,
            **sets,
        )
        self._check_constants()

    @property
    def symbolic_constants(self) -> tuple[Symbol, ...]:
        """Every constant that the problem names, with a value or without, in order of name."""
        conditions = (self.H0, self.H1, self.prior_support, self.assume)
        named = set(self.family.symbols).union(self.constants, *(part.free_symbols for part in conditions))
        return tuple(sorted(named - {*self.family.observation, *self.family.parameters}, key=str))

    def with_constants(self, constants: Mapping[Any, Any]) -> Self:
        """Return the problem with these values, keyed by symbol or by name, in place of the defaults.

        A constant that was given as a formula in the changed ones follows them.
        """
        real, known = self.with_real_symbols(), [symbol.name for symbol in self.symbolic_constants]
        inputs = Inputs([*self.family.symbols, *self.symbolic_constants])
        changes = _read_definitions(constants, inputs)
        for symbol in changes:
            if symbol.name not in known:
                raise DeclarationError(
                    f"The problem has no constant {symbol}.{did_you_mean(symbol.name, known)}"
                )
        changed = object.__new__(type(self))
        definitions = frozendict({**real._definitions, **changes})
        fields = real._values() | {"constants": _evaluated(definitions), "_definitions": definitions}
        changed._settle(inputs.originals, **fields)
        changed._check_constants()
        return changed

    def require_values(self) -> None:
        """Raise unless every constant has a value, as any numeric result needs."""
        if missing := [symbol for symbol in self.symbolic_constants if symbol not in self.constants]:
            raise DeclarationError(
                f"Numbers need a value for {listed(missing)}. Give constants={{'{missing[0]}': ...}}."
            )

    def _check_constants(self) -> None:
        real = self.with_real_symbols()
        values, family = real.constants, real.family
        for symbol, value in self.constants.items():
            if (symbol.is_integer or symbol in self.family.integers) and not value.is_integer:
                raise DeclarationError(f"The constant {symbol} must be a whole number, not {value}.")
        for fact in conjuncts(real.assume):
            if _at(fact, values, "assume") is sp.false:
                raise DeclarationError(
                    f"The constants break the assumption {fact}: {_shown(values, fact)}. "
                    "Change the values or the assumption."
                )
        for where in ("H0", "H1", "prior_support"):
            _at(getattr(real, where), values, where)
        named = family.density.free_symbols | family.support.free_symbols
        constants = named.difference(family.observation, family.parameters)
        if constants and constants <= values.keys():
            region = sp.And(
                *(_at(getattr(family, key), values, key) for key in ("support", "parameter_space"))
            )
            density = family.density.xreplace(rounded(values))
            check_positive(density, region, family.observation, family.integers)


def check_one_role(constants: Iterable[Symbol], variables: Iterable[Symbol]) -> None:
    if clash := set(constants).intersection(variables):
        raise DeclarationError(
            f"{listed(clash)} is both a constant and an observation or parameter. Give each name one role: "
            "a known value needs a family whose parameters list the unknowns alone."
        )


def _read_definitions(constants: Mapping[Any, Any], inputs: Inputs) -> Mapping[Symbol, Expr]:
    if not isinstance(constants, Mapping):
        raise DeclarationError(
            f"constants must be a dict from symbols or names to numbers, not {constants!r}."
        )
    given = zip(inputs.symbols(list(constants), "constants"), constants.values(), strict=True)
    return frozendict({symbol: inputs.expression(value, f"The constant {symbol}") for symbol, value in given})


def _evaluated(definitions: Mapping[Symbol, Expr]) -> Mapping[Symbol, Expr]:
    """Return the number that each constant stands for. A definition may use the other constants."""
    needs = {symbol: formula.free_symbols & definitions.keys() for symbol, formula in definitions.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        raise DeclarationError(
            f"The constant {error.args[1][0]} is defined by itself. Give it a number."
        ) from None
    values: dict[Symbol, Expr] = {}
    for symbol in order:
        value = limits.substitute(definitions[symbol], values)
        if not (value.is_number and value.is_real):
            raise DeclarationError(f"The constant {symbol} must be a finite real number, not {value}.")
        values[symbol] = value
    return frozendict({symbol: values[symbol] for symbol in definitions})


def _check_set(where: str, condition: Boolean, family: Family, declared: set[Symbol] | None) -> None:
    if observed := condition.free_symbols & set(family.observation):
        raise DeclarationError(
            f"{where} names the observation {listed(observed)}. State it in the parameters, "
            f"{listed(family.parameters)}."
        )
    if declared is not None and (unknown := condition.free_symbols - declared):
        name = min(map(str, unknown))
        raise DeclarationError(
            f"{where} uses the name {name}, which is neither a parameter nor a constant."
            + did_you_mean(name, map(str, declared))
        )
    if where != "prior_support" and condition.free_symbols and not condition.has(*family.parameters):
        raise DeclarationError(
            f"{where} ({condition}) names no parameter. State it in {listed(family.parameters)}."
        )
    limits.expanded_terms(condition)
    pieces(condition)


def _at(condition: Boolean, values: Mapping[Symbol, Expr], where: str) -> Boolean:
    try:
        result = limits.substitute(condition, values)
    except TypeError, ValueError:  # SymPy refuses to order what is not real
        result = sp.nan
    if result.has(sp.nan, sp.zoo, sp.I):
        raise DeclarationError(
            f"{where} has no real value at {_shown(values, condition)}. Change the constants."
        )
    return result


def _shown(values: Mapping[Symbol, Expr], condition: Boolean) -> str:
    return ", ".join(f"{symbol} = {value}" for symbol, value in values.items() if condition.has(symbol))
