"""Read a problem from a TOML file."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError, LimitError, SymtruncError
from symtrunc.model import catalogue, limits
from symtrunc.model.conditions import conjuncts
from symtrunc.model.family import Family
from symtrunc.model.inputs import Inputs
from symtrunc.model.names import did_you_mean
from symtrunc.model.parser import Scope, parse_condition, parse_expression
from symtrunc.model.problem import Problem, check_one_role

type Table = Mapping[str, Any]

_KEYS = {
    "family": (*catalogue.FAMILY_KEYS, "T", "Y", "name", "lower", "upper"),
    "test": ("H0", "H1", "prior_support", "assume"),
}
_TOP = ("title", "family", "test", "constants", "notation")


def load(path: str | os.PathLike[str]) -> Problem:
    """Return the problem in a problem file."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            return loads(file.read(limits.MAX_CHARACTERS + 1))
    except OSError as error:
        raise DeclarationError(f"Cannot read the problem file {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DeclarationError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except SymtruncError as error:
        raise type(error)(f"{path}: {error}") from None


def loads(text: str) -> Problem:
    """Return the problem in the text of a problem file."""
    document = _known_keys(_toml(text), _TOP, "the top of the file")
    family, test = (_known_keys(_table(document, name), _KEYS[name], f"[{name}]") for name in _KEYS)
    constants = _table(document, "constants") if "constants" in document else {}
    symbols = Inputs().symbols(list(constants), "[constants]")
    values = {
        symbol: _expression(value, _scope(symbols), f"The constant {symbol}")
        for symbol, value in zip(symbols, constants.values(), strict=True)
    }
    if "name" in family:
        family = {**_from_catalogue(family["name"], values, family), **family}
    for table, name, key in ((family, "family", "observation"), (test, "test", "H0"), (test, "test", "H1")):
        if key not in table:
            raise DeclarationError(f'[{name}] lacks {key}. Add a line {key} = "...".')

    observation = Inputs().symbols(family["observation"], "observation")
    parameters = _parameters(family, [*observation, *values])
    check_one_role(values, observation + parameters)
    scope = _scope([*observation, *parameters, *values])
    assume = _condition(test["assume"], scope, "assume") if "assume" in test else sp.true
    declared = _family(family, observation, parameters, scope, assume)
    if ends := {key: family[key] for key in ("lower", "upper") if key in family}:
        declared = _cut(declared, ends, values)
        scope = _scope([*declared.symbols, *values])
    sets = {key: _condition(test[key], scope, key) for key in test if key != "assume"}
    words = {key: document[key] for key in ("title", "notation") if key in document}
    return Problem(declared, assume=assume, constants=values, **words, **sets)


def _family(
    table: Table, observation: Sequence[Symbol], parameters: Sequence[Symbol], scope: Scope, assume: Boolean
) -> Family:
    """Return the family, with those of the assumptions and whole numbers that bear on it."""
    keys = {"density": _expression(table.get("density", 1), scope, "density")}
    keys |= {
        key: _condition(table[key], scope, key) for key in ("support", "parameter_space") if key in table
    }
    keys |= {key: _statistics(_table(table, key), scope, key) for key in ("T", "Y") if key in table}
    parts = [*(value.items() if isinstance(value, dict) else [value]) for value in keys.values()]
    own = sp.Tuple(*observation, *parameters, *parts).free_symbols
    facts = conjuncts(assume)
    for _ in facts:  # a chain of facts reaches one step further each time
        own = own.union(*(fact.free_symbols for fact in facts if fact.free_symbols & own))
    listed = Inputs().symbols(table.get("integers", ()), "integers")
    return Family(
        observation,
        parameters=parameters,
        integers=[symbol for symbol in listed if symbol in own or symbol.name not in scope.symbols],
        assume=[fact for fact in facts if fact.free_symbols <= own],
        **keys,
    )


def _from_catalogue(name: object, values: Mapping[Symbol, Expr], changes: Table) -> Table:
    """Return the keys of a named family, whose parameters are known where the file gives them values."""
    entry, known = catalogue.entry(name), [symbol.name for symbol in values]
    for constant in entry.get("known", ()):
        if constant not in known and "density" not in changes:
            raise DeclarationError(f"The family {name} needs a value for {constant} under [constants].")
    return {**entry["family"], "parameters": [p for p in entry["family"]["parameters"] if p not in known]}


def _cut(family: Family, ends: Table, values: Mapping[Symbol, Expr]) -> Family:
    for key, end in ends.items():
        if not isinstance(end, str) or Inputs().symbol(end, key) in (*values, *family.symbols):
            raise DeclarationError(
                f"{key} names a new, unknown cut point. Put a known one in support instead."
            )
    return family.truncated(**ends)


def _toml(text: str) -> Table:
    limits.require_at_most(len(text), limits.MAX_CHARACTERS, "The file has too many characters")
    try:
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "), parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1].strip()
        raise DeclarationError(
            f"Not valid TOML: {error}.\n    {line[:100]}\nA number is written like 0.5. A formula goes in "
            'straight quotes, key = "...", and so does a key with letters outside a-z.'
        ) from None
    except RecursionError, ValueError, ArithmeticError:  # tomllib's own limits on nesting and on digits
        raise LimitError(
            "A value is nested too deeply or has too many digits. Write it in a smaller form."
        ) from None


def _table(parent: Table, name: str) -> Table:
    if not isinstance(table := parent.get(name), dict):
        raise DeclarationError(
            f"The file needs a table [{name}]." if table is None else f"{name} must be a table."
        )
    return table


def _known_keys(table: Table, known: Sequence[str], where: str) -> Table:
    """Return `table` with its keys spelled as in `known`, whatever their case and their - or _."""
    spellings = {key.casefold(): key for key in known}
    result = {}
    for key, value in table.items():
        plain = re.sub(r"[-\s]", "_", key.strip()).casefold()
        if plain not in spellings:
            homes = [name for name, keys in _KEYS.items() if plain in map(str.casefold, keys)]
            advice = "A constant belongs under [constants]." * isinstance(value, int | Decimal)
            hint = f" It belongs under [{homes[0]}]." if homes else did_you_mean(key, known, advice)
            raise DeclarationError(f"Unknown key {key!r} in {where}.{hint}")
        if spellings[plain] in result:
            raise DeclarationError(f"{where} has the key {spellings[plain]} twice. Remove one.")
        result[spellings[plain]] = value
    return result


def _scope(symbols: Iterable[Symbol], open: bool = False) -> Scope:
    return Scope({symbol.name: symbol for symbol in symbols}, open)


def _parameters(family: Table, others: Sequence[Symbol]) -> tuple[Symbol, ...]:
    if "parameters" in family:
        return Inputs().symbols(family["parameters"], "parameters")
    keys = [(name, key) for name in ("T", "Y") if name in family for key in _table(family, name)]
    if not keys:
        raise DeclarationError('[family] lacks parameters. Add a line such as parameters = ["theta"].')
    found: list[Symbol] = []
    for name, key in keys:
        if key.strip().isidentifier():
            found.append(Inputs().symbol(key, name))
        else:
            formula = parse_expression(key, _scope([*others, *found], open=True), f"A key of {name}")
            found += sorted(formula.free_symbols, key=str)
    return tuple(symbol for symbol in dict.fromkeys(found) if symbol not in others)


def _expression(value: object, scope: Scope, where: str) -> Expr:
    return (
        parse_expression(value, scope, where) if isinstance(value, str) else Inputs().expression(value, where)
    )


def _condition(value: object, scope: Scope, where: str) -> Boolean:
    if isinstance(value, list) and all(isinstance(part, str) for part in value):
        return sp.And(*(parse_condition(part, scope, where) for part in value))
    if not isinstance(value, str):
        raise DeclarationError(f'{where} must be a condition in quotes, such as "a <= b", not {value}.')
    return parse_condition(value, scope, where)


def _statistics(table: Table, scope: Scope, name: str) -> Any:
    return {
        parse_expression(key, scope, f"A key of {name}"): _expression(value, scope, f"{name}.{key}")
        for key, value in table.items()
    }
