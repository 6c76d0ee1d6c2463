"""Integrals and sums on the log scale, and their derivatives, as SymPy expressions."""

from typing import Any

import sympy as sp
from mpmath.libmp import prec_to_dps
from sympy import Expr, Symbol

from symtrunc.derivation.quadrature import Quadrature, quadrature_of


class OverRange(Expr):  # type: ignore[misc]
    """A value that is got by running `variable` over a range."""

    is_commutative = True
    is_real = True
    is_number = False

    def __new__(cls, *args: Any) -> Any:
        return super().__new__(cls, *map(sp.sympify, args))

    @property
    def total(self) -> LogTotal:
        """The integral or sum that gives the integrand and the range."""
        return self if isinstance(self, LogTotal) else self.args[0]

    def _value(self, quadrature: Quadrature) -> Expr:
        raise NotImplementedError

    def _eval_evalf(self, prec: int) -> Expr | None:
        if self.free_symbols:
            return None
        exponent, variable, lower, upper = self.total.args
        quadrature = quadrature_of(exponent, variable, lower, upper, isinstance(self.total, LogSum), prec)
        return self._value(quadrature).evalf(prec_to_dps(prec) + 1)


class LogTotal(OverRange):
    """The log of the total of exp(`exponent`) as `variable`, a Dummy, runs from `lower` to `upper`."""

    exponent = property(lambda self: self.args[0])
    variable = property(lambda self: self.args[1])
    lower = property(lambda self: self.args[2])
    upper = property(lambda self: self.args[3])

    @property
    def free_symbols(self) -> set[Symbol]:
        inside: set[Symbol] = self.exponent.free_symbols - {self.variable}
        return inside.union(self.lower.free_symbols, self.upper.free_symbols)

    def written_out(self) -> Expr:
        """Return the formula if the integrand is constant, and else the node. The range must not be empty."""
        if self.variable in self.exponent.free_symbols:
            return self
        return self.exponent + sp.log(self.upper - self.lower + int(isinstance(self, LogSum)))

    def outflow(self, symbol: Symbol) -> list[tuple[Expr, Expr]]:
        """Return each limit that moves with `symbol`, and the rate at which it adds to the log total."""
        speeds = (self.lower, -self.lower.diff(symbol)), (self.upper, self.upper.diff(symbol))
        return [(limit, speed * Density(self, limit)) for limit, speed in speeds if speed != 0]

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        return Moment(self, self.exponent.diff(symbol)) + sum(rate for _, rate in self.outflow(symbol))

    def _eval_subs(self, old: Expr, new: Expr) -> Expr | None:
        if self.variable in old.free_symbols:
            return self.func(self.exponent, self.variable, *(end._subs(old, new) for end in self.args[2:]))
        if self.variable in new.free_symbols:
            fresh = sp.Dummy(self.variable.name, real=True)
            renamed = self.func(self.exponent.subs(self.variable, fresh), fresh, self.lower, self.upper)
            return renamed._subs(old, new)
        return None

    def _value(self, quadrature: Quadrature) -> Expr:
        return quadrature.log_total


class LogIntegral(LogTotal):
    """`LogIntegral(g, x, lower, upper)` is log ∫ exp(g) dx."""


class LogSum(LogTotal):
    """`LogSum(g, x, lower, upper)` is log Σ exp(g), over whole x and with both ends included."""

    def outflow(self, symbol: Symbol) -> list[tuple[Expr, Expr]]:
        """Return nothing: the limits of a sum move in jumps."""
        return []


class Moment(OverRange):
    """`Moment(total, f)` is the mean of f, and `Moment(total, f, g)` the covariance of f and g.

    Both are under the normalised integrand of `total`, in whose variable f and g are written.
    """

    features = property(lambda self: self.args[1:])

    def __new__(cls, total: LogTotal, *features: Any) -> Any:
        # Sums stay whole: the mean of x - mu has digits that the mean of x, less mu, has not.
        parts = [sp.sympify(f).as_independent(total.variable, as_Add=False) for f in features]
        factor = sp.Mul(*(constant for constant, _ in parts))
        if any(total.variable not in varying.free_symbols for _, varying in parts):
            return sp.sympify(features[0]) if len(features) == 1 else sp.S.Zero
        return factor * super().__new__(cls, total, *sp.ordered(varying for _, varying in parts))

    @property
    def free_symbols(self) -> set[Symbol]:
        inside = set().union(*(f.free_symbols for f in self.features)) - {self.total.variable}
        return inside.union(self.total.free_symbols)

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        total = self.total
        if len(self.features) == 2:
            f, g = self.features
            return (Moment(total, f * g) - Moment(total, f) * Moment(total, g)).diff(symbol)
        (f,) = self.features
        edges = sum(rate * (f.subs(total.variable, limit) - self) for limit, rate in total.outflow(symbol))
        return Moment(total, f.diff(symbol)) + Moment(total, f, total.exponent.diff(symbol)) + edges

    def _eval_subs(self, old: Expr, new: Expr) -> Expr:
        variable, total = self.total.variable, self.total._eval_subs(old, new)
        if total is None:
            total = self.total.func(*(part._subs(old, new) for part in self.total.args))
        if variable in old.free_symbols:
            return Moment(total, *self.features)
        return Moment(total, *(f.subs(variable, total.variable)._subs(old, new) for f in self.features))

    def _value(self, quadrature: Quadrature) -> Expr:
        if len(self.features) == 1:
            return quadrature.mean(self.features[0])
        return quadrature.mean(sp.Mul(*(f - quadrature.mean(f) for f in self.features)))


class Density(OverRange):
    """`Density(total, point)` is the normalised integrand of `total` at `point`.

    It is a node of its own because the exponent and the log total cancel far in a tail.
    """

    point = property(lambda self: self.args[1])

    def _eval_derivative(self, symbol: Symbol) -> Expr:
        height = self.total.exponent.subs(self.total.variable, self.point)
        return self * (height - self.total).diff(symbol)

    def _eval_subs(self, old: Expr, new: Expr) -> Expr | None:
        # The total is named here only for its integrand, so it must stay a node.
        return Density(self.total, self.point._subs(old, new)) if old == self.total else None

    def _value(self, quadrature: Quadrature) -> Expr:
        return sp.exp(self.total.exponent.subs(self.total.variable, self.point) - quadrature.log_total)


def _evalf_by_quadrature(plain: Expr, kind: type[LogTotal], prec: int) -> Expr | None:
    """SymPy's own `evalf` misses sharp peaks, and sums a series with a Float in it wrongly."""
    if plain.free_symbols:
        return None
    *inner, outer = plain.limits
    factors = sp.Mul.make_args(plain.func(plain.function, *inner) if inner else plain.function)
    logs = (
        part.args[0]
        if isinstance(part, sp.exp)
        else part.as_base_exp()[1] * sp.log(abs(part.as_base_exp()[0]))
        for part in factors
    )
    return sp.exp(kind(sp.Add(*logs), *outer).evalf(prec_to_dps(prec) + 5))


class Integral(sp.Integral):  # type: ignore[misc]
    """SymPy's `Integral` of a positive function, with the `evalf` of a `LogIntegral`."""

    def _eval_evalf(self, prec: int) -> Expr | None:
        return _evalf_by_quadrature(self, LogIntegral, prec)


class Sum(sp.Sum):  # type: ignore[misc]
    """SymPy's `Sum` of positive terms, with the `evalf` of a `LogSum`."""

    def _eval_evalf(self, prec: int) -> Expr | None:
        return _evalf_by_quadrature(self, LogSum, prec)
