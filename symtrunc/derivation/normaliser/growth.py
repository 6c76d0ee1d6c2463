"""How a function of t grows as t → ∞, as the first terms of an asymptotic series."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cmp_to_key, reduce

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.symbolic.facts import Facts

Scale = tuple[Expr, ...]
"""The powers of exp(t²), exp(t), t, log t and log log t in a product of them."""


def _scale(*powers: int) -> Scale:
    return tuple(map(sp.Integer, powers))


UNIT, LOG, LOG_LOG = _scale(0, 0, 0, 0, 0), _scale(0, 0, 0, 1, 0), _scale(0, 0, 0, 0, 1)
_T = _scale(0, 0, 1, 0, 0)
_LOGS = (_scale(0, 0, 2, 0, 0), _T, LOG, LOG_LOG)
"""The log of each factor of a scale but the last."""
_ORDER = 3
_TIME = sp.Dummy("t", positive=True)
_UNKNOWN = sp.Dummy(positive=True)
"""A constant factor of which only the sign is known."""


class UnknownGrowthError(Exception):
    """The rules do not give a function's growth."""


class VanishesError(Exception):
    """A log or a power is taken of something that is identically 0."""


class SignNeededError(UnknownGrowthError):
    """The growth depends on the sign of a coefficient, which is the argument."""


@dataclass(frozen=True)
class Series:
    """Σ coefficient·scale, largest first, plus O(`error`). With no error, the sum is exact."""

    terms: tuple[tuple[Scale, Expr], ...]
    error: Scale | None = None


def _times(first: Scale, second: Scale) -> Scale:
    return tuple(a + b for a, b in zip(first, second, strict=True))


def _constant(value: Expr) -> Series:
    return Series(((UNIT, value),) if value != 0 else ())


@dataclass(frozen=True)
class Growth:
    """Expands expressions. `signs` has those of some coefficients, beyond the facts."""

    facts: Facts
    signs: Mapping[Expr, int] = field(default_factory=dict)

    def near(self, expr: Expr, x: Symbol, point: Expr, side: int) -> Series:
        """`expr` as x tends to `point`: from above if `side` is 1, and from below if it is -1."""
        return self.expand(expr.subs(x, -side * _TIME if point.is_infinite else point + side / _TIME))

    def limit(self, series: Series) -> Expr:
        large, value, _ = self._parts(series)
        if not large and series.error == UNIT:
            raise UnknownGrowthError(series)
        return self._lead_sign(series) * sp.oo if large else self.known(value)

    def compare(self, first: Scale, second: Scale) -> int:
        for a, b in zip(first, second, strict=True):
            if a != b and (sign := self._sign(a - b)):
                return sign
        return 0

    def _sign(self, value: Expr) -> int:
        if value.is_Rational:
            return int(sp.sign(value))
        sign = self.signs[value] if value in self.signs else self.facts.sign(value)
        if sign is None:
            raise SignNeededError(self.known(value))
        return sign

    def _lead_sign(self, series: Series) -> int:
        """The sign that the series has in the end."""
        sign = next((sign for _, value in series.terms if (sign := self._sign(value))), 0)
        if not sign and series.error:
            raise UnknownGrowthError(series)
        return sign

    def _holds(self, condition: Boolean) -> bool:
        """Whether a condition holds in the end."""
        if condition.is_Relational:
            return bool(condition.func(self._lead_sign(self.expand(condition.lhs - condition.rhs)), 0))
        return bool(condition.func(*map(self._holds, condition.args)) if condition.args else condition)

    def add(self, parts: Iterable[Series]) -> Series:
        totals: dict[Scale, Expr] = {}
        errors = []
        for part in parts:
            errors += [part.error] if part.error else []
            for scale, value in part.terms:
                totals[scale] = totals.get(scale, 0) + value
        key = cmp_to_key(self.compare)
        error = max(errors, key=key, default=None)
        values = {
            s: v if v.is_Atom else sp.expand(v) for s, v in totals.items() if not error or key(s) > key(error)
        }
        scales = sorted((scale for scale, value in values.items() if value != 0), key=key, reverse=True)
        return Series(tuple((scale, values[scale]) for scale in scales), error)

    @staticmethod
    def known(result: sp.Basic) -> sp.Basic:
        """A value or a condition, unless it turns on the size of a factor that the rules do not give."""
        if result.has(_UNKNOWN):
            raise UnknownGrowthError(result)
        return result

    def multiply(self, first: Series, second: Series) -> Series:
        parts = [Series(((_times(r, s), a * b),)) for r, a in first.terms for s, b in second.terms]
        for one, other in (first, second), (second, first):
            size = other.terms[0][0] if other.terms else other.error
            if one.error and size:
                parts.append(Series((), _times(one.error, size)))
        return self.add(parts)

    def expand(self, expr: Expr) -> Series:
        if _TIME not in expr.free_symbols:
            return _constant(expr)
        if expr == _TIME:
            return Series(((_T, sp.S.One),))
        if expr.is_Add:
            return self.add(map(self.expand, expr.args))
        if expr.is_Mul:
            return reduce(self.multiply, map(self.expand, expr.args))
        if expr.is_Pow and not expr.exp.has(_TIME):
            return self._power(self.expand(expr.base), expr.exp)
        if expr.is_Pow:
            return self._exp(self.multiply(self.expand(expr.exp), self._log(self.expand(expr.base))))
        if isinstance(expr, sp.cosh | sp.sinh | sp.tanh | sp.sech):
            return self.expand(expr.rewrite(sp.exp))
        if isinstance(expr, sp.tan):
            return self.expand(sp.sin(expr.args[0]) * sp.Pow(sp.cos(expr.args[0]), -1))
        if isinstance(expr, sp.asinh | sp.atanh):
            return self.expand(expr.rewrite(sp.log))
        if expr.is_Piecewise:
            return self.expand(next(value for value, condition in expr.args if self._holds(condition)))
        if not expr.is_Function or any(a.has(_TIME) for a in expr.args[:-1]):
            raise UnknownGrowthError(expr)
        inner = self.expand(expr.args[-1])
        if isinstance(expr, sp.log):
            return self._log(inner)
        if isinstance(expr, sp.exp):
            return self._exp(inner)
        if isinstance(expr, sp.floor | sp.ceiling):
            return self.add([inner, Series((), UNIT)])
        if isinstance(expr, sp.Abs):
            sign = self._lead_sign(inner) if inner.terms else 1
            return self.multiply(inner, _constant(sp.Integer(sign)))
        large, value, small = self._parts(inner)
        return self._at_infinity(expr, self._lead_sign(inner)) if large else self._at(expr, value, small)

    def _parts(self, series: Series) -> tuple[list[tuple[Scale, Expr]], Expr, Series]:
        """The unbounded terms, the constant, and the rest."""
        if series.error and self.compare(series.error, UNIT) > 0:
            raise UnknownGrowthError(series)
        large = [(s, v) for s, v in series.terms if self.compare(s, UNIT) > 0 and self.signs.get(v) != 0]
        small = tuple(term for term in series.terms if self.compare(term[0], UNIT) < 0)
        return large, dict(series.terms).get(UNIT, sp.S.Zero), Series(small, series.error)

    def _taylor(self, coefficients: Sequence[Expr], small: Series) -> Series:
        parts, power = [], _constant(sp.S.One)
        for coefficient in coefficients:
            parts.append(self.multiply(power, _constant(coefficient)))
            power = self.multiply(power, small)
        return self.add([*parts, Series((), power.terms[0][0] if power.terms else power.error)])

    def _lead(self, series: Series) -> tuple[Scale, Expr, Series]:
        """The series as scale·value·(1 + small). One that oscillates counts as being of its error's size."""
        if not series.terms:
            if series.error is None:
                raise VanishesError
            if series.error[:2] != UNIT[:2] or self.compare(series.error, UNIT) < 0:
                raise UnknownGrowthError(series)
            return series.error, sp.S.One, Series((), UNIT)
        scale, value = series.terms[0]
        if value.free_symbols and not self._sign(value):
            return self._lead(Series(series.terms[1:], series.error))
        inverse = Series(((tuple(-p for p in scale), 1 / value),))
        return scale, value, self.multiply(Series(series.terms[1:], series.error), inverse)

    def _power(self, base: Series, power: Expr) -> Series:
        if power.is_Integer and 0 < power <= 12:
            return reduce(self.multiply, [base] * int(power))
        scale, value, small = self._lead(base)
        lead = Series(((tuple(p * power for p in scale), value**power),))
        binomials = [sp.prod(power - j for j in range(k)) / sp.factorial(k) for k in range(_ORDER)]
        return self.multiply(lead, self._taylor(binomials, small))

    def _log(self, series: Series) -> Series:
        scale, value, small = self._lead(series)
        if scale[-1] != 0:
            raise UnknownGrowthError(series)
        logs = [Series(((log, power),)) for log, power in zip(_LOGS, scale, strict=False)]
        coefficients = [sp.log(value), *(-sp.Rational((-1) ** k, k) for k in range(1, _ORDER))]
        return self.add([*logs, self._taylor(coefficients, small)])

    def _exp(self, series: Series) -> Series:
        large, value, small = self._parts(series)
        if any(scale not in _LOGS for scale, _ in large):
            if self._sign(large[0][1]) < 0 and self.compare(large[0][0], LOG) > 0:
                return Series((), _scale(0, 0, -99, 0, 0))
            raise UnknownGrowthError(series)
        scale = (*(dict(large).get(log, sp.S.Zero) for log in _LOGS), sp.S.Zero)
        rest = self._taylor([1 / sp.factorial(k) for k in range(_ORDER)], small)
        return self.multiply(Series(((scale, sp.exp(value)),)), rest)

    def _at(self, function: Expr, value: Expr, small: Series) -> Series:
        """A function near a finite point."""
        z = function.args[-1]
        if value == 0 and isinstance(function, sp.loggamma):
            return self._roughly(-sp.log(z), UNIT)
        if value == 0 and isinstance(function, sp.besseli):
            return self._roughly(z ** function.args[0], None)
        if value == 0 and isinstance(function, sp.besselk):
            return self._roughly(-sp.log(z) if function.args[0] == 0 else z ** -abs(function.args[0]), None)
        at = sp.Dummy(real=True)
        general = function.func(*function.args[:-1], at)
        coefficients = [general.diff(at, k).subs(at, value) / sp.factorial(k) for k in range(_ORDER)]
        if any(c.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.Derivative) for c in coefficients):
            raise UnknownGrowthError(function)
        return self._taylor(coefficients, small)

    def _roughly(self, expr: Expr, error: Scale | None) -> Series:
        """`expr` up to an error, or, with none given, up to a bounded factor."""
        if error:
            return self.add([self.expand(expr), Series((), error)])
        return self.multiply(self.expand(expr), Series(((UNIT, _UNKNOWN),), _scale(0, 0, 0, 0, -1)))

    def _at_infinity(self, function: Expr, sign: int) -> Series:
        z = sign * function.args[-1]
        if isinstance(function, sp.sin | sp.cos):
            return Series((), UNIT)
        if isinstance(function, sp.loggamma) and sign > 0:
            return self._roughly((z - sp.S.Half) * sp.log(z) - z, UNIT)
        if isinstance(function, sp.besseli | sp.besselk) and sign > 0:
            return self._roughly(sp.exp(z if isinstance(function, sp.besseli) else -z) / sp.sqrt(z), None)
        tails = {
            sp.erf: (sign, -sign * sp.exp(-(z**2)) / z),
            sp.erfc: (1 - sign, sign * sp.exp(-(z**2)) / z),
            sp.erfi: (0, sign * sp.exp(z**2) / z),
            sp.atan: (sign * sp.pi / 2, -sign / z),
        }
        if function.func not in tails:
            raise UnknownGrowthError(function)
        limit, tail = tails[function.func]
        return self.add([_constant(sp.sympify(limit)), self._roughly(tail, None)])
