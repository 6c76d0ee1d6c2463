"""A call of a kernel Function, as a SymPy expression."""

from collections.abc import Iterable
from typing import Any

import sympy as sp

from symtrunc.kernel.nodes import Function


class Callee(sp.Atom):  # type: ignore[misc]
    """A kernel Function as a leaf of an expression."""

    function: Function

    def __new__(cls, function: Function) -> Any:
        callee = super().__new__(cls)
        callee.function = function
        return callee

    def __getnewargs__(self) -> tuple[Function]:
        return (self.function,)

    def _hashable_content(self) -> tuple[str, int]:
        return self.function.name, id(self.function)

    def _sympystr(self, printer: Any) -> str:
        return self.function.name


class Invoke(sp.Expr):  # type: ignore[misc]
    """Result `index` of `function` at `arguments`. Invokes that differ only in `index` share one call."""

    is_commutative = True
    is_extended_real = True
    is_number = False

    def __new__(cls, function: Function | Callee, arguments: Iterable[Any], index: int = 0) -> Any:
        callee = function if isinstance(function, Callee) else Callee(function)
        return super().__new__(cls, callee, sp.Tuple(*arguments), sp.Integer(index))

    function = property(lambda self: self.args[0].function)
    arguments = property(lambda self: self.args[1].args)
    index = property(lambda self: int(self.args[2]))
