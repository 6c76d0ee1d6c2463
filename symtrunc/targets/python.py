"""Kernel functions as Python source.

    printer = PythonPrinter([function])
    printer.source()            # the tables, then a `def` for the function and each of its callees
    printer.name(function)      # what it is called there

The source has no imports. Whoever runs it supplies the values of `PythonPrinter.calls`, and pi, inf, nan and
epsilon. Several results are a tuple. `/` is printed as it is, so it needs IEEE semantics from its numbers;
`CheckedPythonPrinter` calls `divide` instead. A subclass can override `calls`, `allocate`, `table`, `number`
or `define` (to add a decorator, say).
"""

import keyword
from collections.abc import Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Array, Assign, Block, Function, Loop, Number, Operation, Return, Table
from symtrunc.targets.printer import Printer, nearest_float


class PythonPrinter(Printer):
    reserved = frozenset([*keyword.kwlist, "range", "pi", "inf", "nan", "epsilon", "math", "np", "numba"])
    conditional = "{then} if {condition} else {otherwise}"
    branches = ("if {}:", "elif {}:", "else:")
    end_if = ()
    spelling: ClassVar[Mapping[str, str]] = {"true": "True", "false": "False", "not": "not "}
    calls: ClassVar[Mapping[str, str]] = {
        **{name: name for name in (*nodes.PRIMITIVES, *nodes.PREDICATES, "float", "int")},
        "min": "minimum",
        "max": "maximum",
        "pow": "power",
        "int min": "min",
        "int max": "max",
    }

    def source(self) -> str:
        parts = [*map(self.table, self.tables), *self.definitions()]
        return "\n\n\n".join("\n".join(lines) for lines in parts) + "\n"

    def table(self, table: Table) -> list[str]:
        return [f"{self.name(table)} = ({', '.join(map(self.number, table.values))},)"]

    def allocate(self, array: Array) -> str:
        return f"{self.name(array)} = [{self.text(nodes.real(0))}] * {array.size}"

    def define(self, function: Function) -> list[str]:
        return [
            f"def {self.name(function)}({self.listed(function.parameters)}):",
            *self.indent([*self.docstring(function), *map(self.allocate, self.arrays)]),
            *self.block(function.body),
        ]

    def docstring(self, function: Function) -> list[str]:
        return []

    def block(self, block: Block) -> list[str]:
        return super().block(block) or self.indent(["pass"])

    def assign(self, statement: Assign) -> list[str]:
        return [f"{self.listed(statement.targets)} = {self.text(statement.value)}"]

    def loop(self, loop: Loop) -> list[str]:
        bounds = [loop.start, loop.stop, nodes.integer(loop.step)]
        if loop.step == 1:
            bounds = [loop.stop] if loop.start == nodes.integer(0) else [loop.start, loop.stop]
        return [f"for {self.name(loop.counter)} in range({self.listed(bounds)}):", *self.block(loop.body)]

    def give(self, statement: Return) -> list[str]:
        return [f"return {self.listed(statement.values)}"]


class CheckedPythonPrinter(PythonPrinter):
    """For numbers that raise on division by zero."""

    calls: ClassVar[Mapping[str, str]] = {**PythonPrinter.calls, "/": "divide"}

    def callee(self, node: Operation) -> str | None:
        match node:
            case Operation("/", (_, Number(divisor))) if nearest_float(divisor):
                return None
        return super().callee(node)
