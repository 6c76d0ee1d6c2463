"""Plain Python, which needs only `math`."""

import inspect
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Expression,
    Function,
    Loop,
    Operation,
    Return,
    Table,
    Variable,
)
from symtrunc.targets import ieee, layout
from symtrunc.targets.interface import COSTS, Entry
from symtrunc.targets.printer import Binding, Text
from symtrunc.targets.python import CheckedPythonPrinter
from symtrunc.targets.target import INIT_COMMENT, STATE_COMMENT, Target, separated, words

HELPERS = dict(inspect.getmembers(ieee, inspect.isfunction))
BUILT_IN = words("abs float int max min")
STATEMENT = re.compile(r"( +)(?:(return |if |elif |[^=]+ [-+*/]= )|([^=]+) = )(.+?)(:?)")


def _docstring(lines: list[str]) -> list[str]:
    text = "\n".join(lines) + "\n" * (len(lines) > 1)
    text = re.sub(r'"(?="|\Z)|\A"', r'\\"', text.replace("\\", "\\\\"))
    return f'"""{text}"""'.split("\n")


def _summary(text: str, depth: int) -> list[str]:
    """Return the docstring of a function whose body is `depth` levels in."""
    return _docstring(layout.paragraph(text, layout.WIDTH - 4 * depth - 6)) if text else []


class Python(Target, CheckedPythonPrinter):
    suffix = ".py"
    marker = "#"
    continuation = ("", " \\")
    member = "self.{}"
    blank = "_"
    compound = "{} {}= {}"
    reserved = CheckedPythonPrinter.reserved | words("EPSILON State self")
    spelling: ClassVar[Mapping[str, str]] = {
        **CheckedPythonPrinter.spelling,
        "pi": "math.pi",
        "inf": "math.inf",
        "nan": "math.nan",
        "epsilon": "EPSILON",
    }
    calls: ClassVar[Mapping[str, str]] = {
        operator: name if name in BUILT_IN else f"_{name}" if name in HELPERS else f"math.{name}"
        for operator, name in CheckedPythonPrinter.calls.items()
    }

    def outcome(self, name: str) -> str:
        return f'"{name}"'

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        if isinstance(thing, Variable | Array):
            return word
        return f"_{word.upper()}" if isinstance(thing, Table) else f"_{word}"

    def instructions(self) -> list[str]:
        return [f"Save this file as {self.title}.py. It needs nothing outside Python's standard library."]

    def usage(self) -> list[str]:
        return [
            f"import {self.title}",
            "",
            f"state = {self.title}.State({', '.join(self.constants())})",
            "for x in data:",
            f"    state.update({'*' * (len(self.interface.observation) > 1)}x)",
            "    decision = state.decide(1e-3)",
            '    if decision != "continue":',
            "        break",
        ]

    def self_test_command(self) -> str:
        return f"python {self.title}.py"

    def file(self, header: list[str]) -> list[str]:
        signature = f"def __init__({', '.join(['self', *self.constants()])}):"
        self.as_floats(self.interface.constants)
        values = [f"self.{field} = {value}" for field, value in self.first_values()]
        members = [
            _docstring([STATE_COMMENT]),
            [signature, *self.indent([*_docstring([INIT_COMMENT]), *values])],
            *(self.entry(entry) for entry in self.entries if entry.role != "plain"),
        ]
        parts = [
            ["class State:", *self.indent(separated(members))],
            *(self.entry(entry) for entry in self.entries if entry.role == "plain"),
            *map(self.table, self.tables),
            *self.definitions(),
        ]
        called = set(re.findall(r"\b_(\w+)\(", "\n".join(*part for part in parts)))
        for name in sorted(called.intersection(HELPERS)):
            parts.append(inspect.getsource(HELPERS[name]).replace("def ", "def _", 1).splitlines())
        if self.interface.tests_itself:
            report = [
                "failures = self_test()",
                'print(failures, "checks failed")',
                "raise SystemExit(failures > 0)",
            ]
            parts.append(['if __name__ == "__main__":', *self.indent(report)])
        top = [*_docstring(header), "", "import math", "", "EPSILON = math.ulp(1.0)"]
        return separated([top, *parts], gap=2)

    def as_floats(self, parameters: tuple[Variable, ...]) -> None:
        """Convert arguments where they are used: a float32 would set the precision of all that follows."""
        self.locals.given.update({parameter: f"float({self.name(parameter)})" for parameter in parameters})

    def entry(self, entry: Entry) -> list[str]:
        parameters = ["self"] * (entry.role != "plain") + self.open(entry.parameters)
        if entry.role == "decide":
            first, second = map(self.name, COSTS)
            parameters[-1] += "=None"
            body = [
                f"{second} = {first} if {second} is None else {second}",
                f"return {self.text(entry.call)}",
            ]
        else:
            self.as_floats(entry.parameters)
            body = (
                self.assign(self.storing(entry))
                if entry.role == "update"
                else self.give(Return((entry.call,)))
            )
        comment = _summary(entry.comment, 1 + (entry.role != "plain"))
        return [f"def {entry.method}({', '.join(parameters)}):", *self.indent([*comment, *body])]

    def docstring(self, function: Function) -> list[str]:
        return _summary(function.comment, 1)

    def loop(self, loop: Loop) -> list[str]:
        head, *body = super().loop(loop)
        return [head.replace(f"for {self.name(loop.counter)} ", f"for {self.counter(loop)} "), *body]

    def table(self, table: Table) -> list[str]:
        return [f"{self.name(table)} = [{', '.join(map(self.number, table.values))}]"]

    def infix(self, operator: str, operands: Sequence[Expression]) -> Text:
        match operator, operands:
            case "and", (
                Operation("<" | "<=", (_, middle)) as first,
                Operation("<" | "<=" as sign, (same, last)),
            ):
                if middle == same:
                    return f"{self.text(first)} {sign} {self.text(last, Binding.SUM)}", Binding.COMPARISON
        return super().infix(operator, operands)

    def folded(self, line: str) -> list[str]:
        """Give a long statement brackets to be broken in, where it would need a backslash."""
        lines, parts = super().folded(line), STATEMENT.fullmatch(line)
        if not parts or not any(piece.endswith("\\") for piece in lines[:-1]):
            return lines
        margin, keyword, targets, value, colon = parts.groups("")
        start = keyword or (f"({targets}) = " if "," in targets else f"{targets} = ")
        return super().folded(f"{margin}{start}({value}){colon}")

    def assign(self, statement: Assign) -> list[str]:
        return [f"{', '.join(map(self.target, statement.targets))} = {self.text(statement.value)}"]
