"""Check what a caller passes to `simulate` and `calibrate`."""

import numbers
import secrets
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp

from symtrunc.errors import ArgumentError
from symtrunc.model import limits
from symtrunc.model.conditions import conjuncts
from symtrunc.model.inputs import Inputs
from symtrunc.model.names import did_you_mean, listed
from symtrunc.sequential.rule import Rule
from symtrunc.simulation.law import Point, law_of


@lru_cache(maxsize=8)
def in_float64(rule: Rule) -> Rule:
    return rule if rule.dps is None else Rule(rule.derivation, rule.constants)


def count(name: str, value: Any, least: int = 1) -> int:
    """Accept 1e6 too."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or value < least or value % 1 != 0:
        raise ArgumentError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)  # type: ignore[call-overload,no-any-return]


def share(name: str, value: Any, least: float = 0, most: float = 1) -> float:
    if not isinstance(value, numbers.Real) or not least < float(value) < most:
        raise ArgumentError(f"{name} must lie strictly between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def chosen_seed(seed: Any) -> int:
    return secrets.randbits(32) if seed is None else count("seed", seed, 0)


def read_point(rule: Rule, given: Mapping[Any, Any]) -> Point:
    """Read values by symbol or by name. Each is a number, or a formula in the constants and the others."""
    family, inputs = rule.derivation.problem.family, Inputs()
    names = [symbol.name for symbol in family.parameters]
    values = dict(zip(inputs.symbols(list(given), "The parameters"), given.values(), strict=True))
    for symbol in values:
        if symbol.name not in names:
            raise ArgumentError(f"The family has no parameter {symbol}.{did_you_mean(symbol.name, names)}")
    if missing := set(family.parameters) - set(values):
        raise ArgumentError(f"A simulation needs a value for {listed(missing)} too.")
    exact = {symbol: inputs.expression(value, f"The value of {symbol}") for symbol, value in values.items()}
    for _ in names:
        exact = {symbol: limits.substitute(value, rule.constants | exact) for symbol, value in exact.items()}
    for symbol, value in exact.items():
        if not (value.is_number and value.is_real and np.isfinite(float(value))):
            raise ArgumentError(f"{symbol} must be a finite real number, not {value}.")
        if symbol in family.integers and not value.is_integer:
            raise ArgumentError(f"{symbol} must be a whole number, not {values[symbol]}.")
    for condition in conjuncts(law_of(rule).domain):
        if not _holds(condition, exact):
            shown = ", ".join(f"{symbol} = {float(value):.15g}" for symbol, value in exact.items())
            raise ArgumentError(f"The family has no law at {shown}: it needs {condition}.")
    return tuple(float(exact[symbol]) for symbol in family.parameters)


def _holds(condition: Any, values: Mapping[Any, Any]) -> bool:
    try:
        return condition.xreplace(values) is sp.true
    except TypeError:  # SymPy refuses to order what is not real
        return False
