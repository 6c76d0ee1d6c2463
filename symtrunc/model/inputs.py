"""Turn what a caller passes into exact SymPy objects in real symbols."""

from __future__ import annotations

import numbers
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom, BooleanFunction

from symtrunc.errors import DeclarationError
from symtrunc.model import limits
from symtrunc.model.names import spelling
from symtrunc.model.parser import KEYWORDS, Scope, exact_decimal, parse_condition, parse_expression

_SIGN_ASSUMPTIONS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


class Inputs:
    """Reads the arguments of one declaration. Symbols of one name are one symbol.

    `originals` maps each real symbol to the caller's own, whose assumptions `assumed` states as conditions.
    """

    def __init__(self, known: Iterable[Symbol] = ()) -> None:
        self.originals: dict[Symbol, Symbol] = {}
        for symbol in known:
            self.symbol(symbol, "")

    def symbol(self, value: object, where: str) -> Symbol:
        if isinstance(value, str):
            name = spelling(value)
            if not name.isidentifier() or name in KEYWORDS:
                raise DeclarationError(
                    f"{where}: {name!r} cannot be a name. Use letters, digits and _, and start with a letter."
                )
            real = Symbol(name, real=True)
            self.originals.setdefault(real, real)
            return real
        if not isinstance(value, Symbol):
            raise DeclarationError(f"{where} needs symbols or their names, not {value!r}.")
        real = Symbol(value.name, real=True)
        earlier = self.originals.setdefault(real, value)
        if earlier != value and (earlier.is_Dummy or value.is_Dummy):
            raise DeclarationError(f"{where}: two different symbols are named {value.name}. Rename one.")
        if len(value.assumptions0) > len(real.assumptions0):
            self.originals[real] = value
        return real

    def symbols(self, value: object, where: str) -> tuple[Symbol, ...]:
        if isinstance(value, str):
            value = re.findall(r"[^\s,]+", value)
        elif isinstance(value, (set, frozenset)):
            value = sorted(value, key=str)
        found = [self.symbol(item, where) for item in (value if isinstance(value, Iterable) else [value])]
        for symbol in found:
            if found.count(symbol) > 1:
                raise DeclarationError(f"{where} names {symbol} twice. Remove one.")
        return tuple(found)

    def expression(self, value: object, where: str) -> Expr:
        if isinstance(value, str):
            value = parse_expression(value, self._scope(), where)
        elif not isinstance(value, (Basic, bool)):
            value = _number(value)
        if not isinstance(value, Expr) or value.is_Matrix:
            raise DeclarationError(f"{where} must be a number or a formula, not {value!r}.")
        return self._exact(value, where)

    def condition(self, value: object, where: str) -> Boolean:
        if value is None:
            return sp.true
        if isinstance(value, (list, tuple)):
            return sp.And(*(self.condition(part, where) for part in value))
        if isinstance(value, bool):
            raise DeclarationError(
                f"{where} is the Python value {value}, not a condition: == and != compare SymPy expressions "
                "at once. Write sympy.Eq(a, b) or sympy.Ne(a, b)."
            )
        if isinstance(value, str):
            value = parse_condition(value, self._scope(), where)
        if not _is_condition(value):
            raise DeclarationError(
                f"{where} must be made of equalities and inequalities, such as (0 < a) & (a <= b), "
                f"not {value!r}."
            )
        return self._exact(value, where)

    def assumed(self, symbols: Iterable[Symbol]) -> Boolean:
        """Return the signs that the caller's versions of `symbols` were created with."""
        signs = []
        for symbol in symbols:
            original = self.originals[symbol]
            stated = [head for key, head in _SIGN_ASSUMPTIONS.items() if original.assumptions0.get(key)]
            signs += [head(symbol, 0) for head in stated[:1]]
        return sp.And(*signs)

    def _scope(self) -> Scope:
        return Scope({symbol.name: symbol for symbol in self.originals}, open=True)

    def _exact(self, value: Basic, where: str) -> Any:
        limits.check_size(value)
        if unknown := value.atoms(AppliedUndef, sp.Indexed, sp.Derivative, sp.Integral, sp.Sum):
            raise DeclarationError(f"{where} holds {min(unknown, key=str)}. Write it out as a formula.")
        exact = {number: _float(number) for number in value.atoms(sp.Float)}
        real = {symbol: self.symbol(symbol, where) for symbol in sorted(value.free_symbols, key=str)}
        if value.has(sp.nan, sp.zoo, sp.I):
            raise DeclarationError(f"{where} has no real value: {value}.")
        return limits.substitute(value, exact | real)


def restate(value: Any, originals: Mapping[Symbol, Symbol]) -> Any:
    """Put the caller's own symbols into `value`, without letting their assumptions erase a condition."""
    if isinstance(value, Relational):
        return value.func(*(side.xreplace(originals) for side in value.args), evaluate=False)
    if isinstance(value, BooleanFunction):
        return value.func(*(restate(part, originals) for part in value.args))
    if isinstance(value, Basic):
        return value.xreplace(originals)
    if isinstance(value, Mapping):
        return type(value)({restate(k, originals): restate(v, originals) for k, v in value.items()})  # type: ignore[call-arg]
    if isinstance(value, (tuple, frozenset)):
        return type(value)(restate(part, originals) for part in value)
    return value


def _is_condition(value: object) -> bool:
    if isinstance(value, BooleanFunction):
        limits.check_size(value)
        return all(map(_is_condition, value.args))
    if isinstance(value, Relational):
        return all(isinstance(side, Expr) for side in value.args)
    return isinstance(value, BooleanAtom)


def _number(value: object) -> object:
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, (numbers.Real, Decimal)):
        return exact_decimal(str(value)) if Decimal(str(value)).is_finite() else sp.Float(float(value))
    return value


def _float(number: Expr) -> Expr:
    """Return the decimal that was typed: for a double, the shortest that rounds to it."""
    double = number._prec <= 53 and sp.Float(float(number)) == sp.Float(number, precision=53)
    return exact_decimal(repr(float(number)) if double else str(number))
