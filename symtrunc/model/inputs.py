"""Turn what a caller passes into exact SymPy objects in real symbols."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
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
from symtrunc.model.sets import membership

_SIGN_ASSUMPTIONS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


class Inputs:
    """Reads the arguments of one declaration. Symbols of one name are one symbol.

    `originals` maps each real symbol to the caller's own, whose assumptions `assumed` states as conditions.
    `whole` holds those known so far to be whole numbers.
    """

    def __init__(self, known: Iterable[Symbol] = ()) -> None:
        self.originals: dict[Symbol, Symbol] = {}
        self.whole: set[Symbol] = set()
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
        if hasattr(value, "pspace"):
            raise DeclarationError(f"{where} is a random variable. Use Family.from_distribution({value}).")
        if not isinstance(value, Symbol):
            raise DeclarationError(f"{where} needs symbols or their names, not {value!r}.")
        real = Symbol(value.name, real=True)
        earlier = self.originals.setdefault(real, value)
        if earlier != value and (earlier.is_Dummy or value.is_Dummy):
            raise DeclarationError(f"{where}: two different symbols are named {value.name}. Rename one.")
        if len(value.assumptions0) > len(real.assumptions0):
            self.originals[real] = value
        if value.is_integer:
            self.whole.add(real)
        return real

    def others(self, symbols: Iterable[Symbol]) -> tuple[Symbol, ...]:
        """Return the symbols read so far but for these, in order of name."""
        return tuple(sorted(set(self.originals).difference(symbols), key=str))

    def symbols(self, value: object, where: str) -> tuple[Symbol, ...]:
        if isinstance(value, str):
            value = re.findall(r"[^\s,]+", value)
        elif isinstance(value, (set, frozenset)):
            value = sorted(value, key=str)
        is_list = isinstance(value, Iterable | sp.MatrixBase) and not isinstance(value, Mapping)
        items: Any = value if is_list else [value]
        found = [self.symbol(item, where) for item in items]
        for symbol in found:
            if found.count(symbol) > 1:
                raise DeclarationError(f"{where} names {symbol} twice. Remove one.")
        return tuple(found)

    def expression(self, value: object, where: str) -> Expr:
        if callable(value):
            raise DeclarationError(f"{where} is a function. Call it on your symbols, to get a formula.")
        if isinstance(value, str):
            value = parse_expression(value, self._scope(), where)
        elif not isinstance(value, (Basic, bool)):
            value = _number(value)
        if not isinstance(value, Expr) or value.is_Matrix:
            raise DeclarationError(f"{where} must be a number or a formula, not {value!r}.")
        return self._exact(value, where)

    def condition(self, value: object, where: str, subjects: Sequence[Symbol] = ()) -> Boolean:
        """Read a condition. A dict is a point, and a set holds the values of the one symbol in `subjects`."""
        if value is None:
            return sp.true
        if isinstance(value, Mapping):
            pairs = ([self.expression(side, where) for side in pair] for pair in value.items())
            return sp.And(*(sp.Eq(*pair) for pair in pairs))
        if isinstance(value, sp.Set):
            if len(subjects) != 1:
                raise DeclarationError(f"{where}: say which symbol lies in {value}, with inequalities.")
            value = sp.Contains(subjects[0], value, evaluate=False)
        if isinstance(value, sp.Contains | BooleanFunction):
            limits.check_size(value)
            value = value.replace(sp.Contains, lambda x, values: membership(x, values, self._is_whole(x)))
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

    def _is_whole(self, x: Expr) -> bool:
        return bool(x.is_Symbol and self.symbol(x, "") in self.whole)

    def _scope(self) -> Scope:
        return Scope({symbol.name: symbol for symbol in self.originals}, open=True)

    def _exact(self, value: Basic, where: str) -> Any:
        limits.check_size(value)
        if unknown := value.atoms(AppliedUndef, sp.Indexed, sp.Derivative, sp.Integral, sp.Sum):
            raise DeclarationError(f"{where} holds {min(unknown, key=str)}. Write it out in plain symbols.")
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
        return frozendict({restate(k, originals): restate(v, originals) for k, v in value.items()})
    if isinstance(value, (tuple, frozenset)):
        return type(value)(restate(part, originals) for part in value)
    return value


def _is_condition(value: object) -> bool:
    if isinstance(value, BooleanFunction):
        return all(map(_is_condition, value.args))
    if isinstance(value, Relational):
        return all(isinstance(side, Expr) for side in value.args)
    return isinstance(value, BooleanAtom)


def _number(value: object) -> object:
    if isinstance(value, numbers.Rational):
        return sp.Rational(int(value.numerator), int(value.denominator))
    if isinstance(value, (numbers.Real, Decimal)):
        read = exact_decimal if isinstance(value, Decimal) else _typed
        return read(str(value)) if Decimal(str(value)).is_finite() else sp.Float(float(value))
    return value


def _float(number: Expr) -> Expr:
    double = number._prec <= 53 and sp.Float(float(number)) == sp.Float(number, precision=53)
    return _typed(repr(float(number))) if double else exact_decimal(str(number))


def _typed(text: str) -> Expr:
    """Return what was typed to get a float that prints so: the decimal, or a simple fraction such as 1/3."""
    decimal = exact_decimal(text)
    simple = Fraction(decimal.p, decimal.q).limit_denominator(1000)
    return sp.Rational(simple) if repr(float(simple)) == text and abs(simple) < 1000 else decimal
