"""Integrals and sums on the log scale, as SymPy expressions."""

from __future__ import annotations

from sympy import Expr, Symbol


class LogTotal(Expr):  # type: ignore[misc]
    """The log of the total of exp(`exponent`) as `variable`, a Dummy, runs from `lower` to `upper`."""

    is_commutative = True
    is_real = True
    is_number = False

    exponent = property(lambda self: self.args[0])
    variable = property(lambda self: self.args[1])
    lower = property(lambda self: self.args[2])
    upper = property(lambda self: self.args[3])

    @property
    def free_symbols(self) -> set[Symbol]:
        return set().union(*(part.free_symbols for part in self.args)) - {self.variable}


class LogIntegral(LogTotal):
    """`LogIntegral(g, x, lower, upper)` is log ∫ exp(g) dx."""


class LogSum(LogTotal):
    """`LogSum(g, x, lower, upper)` is log Σ exp(g), over whole x and with both ends included."""
