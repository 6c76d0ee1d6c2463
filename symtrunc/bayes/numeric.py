"""SymPy expressions as functions of NumPy arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.printing.numpy import SciPyPrinter
from sympy.utilities.lambdify import implemented_function

from symtrunc.derivation.integrals import OverRange
from symtrunc.kernel.lower import Lowering
from symtrunc.sequential.pointwise import Pointwise
from symtrunc.sequential.precision import Precision

_serial = count()


@dataclass(frozen=True)
class _ThroughKernel:
    """An expression that needs quadrature, which the kernel does."""

    symbols: tuple[Symbol, ...]
    expression: Expr

    @cached_property
    def _function(self) -> Pointwise:
        return Pointwise(Lowering().function("total", self.symbols, [self.expression]), Precision(None, 0))

    def __call__(self, *arrays: Any) -> Any:
        return self._function(arrays, None)[0]


def with_opaque_totals(expression: Expr) -> Expr:
    """Replace integrals, sums and moments by functions that `vectorised` calls and algebra leaves alone."""
    calls = {}
    for node in expression.atoms(OverRange):
        symbols = tuple(sp.ordered(node.free_symbols))
        function = implemented_function(sp.Function(f"total_{next(_serial)}"), _ThroughKernel(symbols, node))
        calls[node] = function(*symbols) if symbols else node.evalf(30)
    return expression.xreplace(calls)


class _Printer(SciPyPrinter):  # type: ignore[misc]
    """SymPy's own `and` and `or` stack their operands, which fails where those have different shapes."""

    def _print_And(self, condition: sp.And) -> str:
        return "(" + " & ".join(map(self._print, condition.args)) + ")"

    def _print_Or(self, condition: sp.Or) -> str:
        return "(" + " | ".join(map(self._print, condition.args)) + ")"

    def _print_Rational(self, number: sp.Rational) -> str:
        """Print a float: NumPy has no log of a Python integer past 2^64."""
        return repr(float(number))

    def _print_Integer(self, number: sp.Integer) -> str:
        return str(number) if abs(number) < 2**53 else self._print_Rational(number)


def vectorised(symbols: Sequence[Symbol], results: Sequence[Basic]) -> Callable[..., list[Any]]:
    """A function of arrays that gives each result in their broadcast shape, with NaN where it is not real."""
    printer = _Printer({"fully_qualified_modules": False, "inline": True, "allow_unknown_functions": True})
    function = sp.lambdify(symbols, list(results), "scipy", printer, dummify=True, docstring_limit=0)

    def evaluate(*arrays: Any) -> list[Any]:
        shape = np.broadcast_shapes(*map(np.shape, arrays))
        with np.errstate(all="ignore"):
            return [np.broadcast_to(np.asarray(value, float), shape) for value in function(*arrays)]

    return evaluate
