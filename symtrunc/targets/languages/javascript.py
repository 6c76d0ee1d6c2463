"""JavaScript, as an ES module."""

import re
from collections.abc import Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Array, Assign, Expression, Function, Loop, Return, Table, Variable
from symtrunc.targets import fills
from symtrunc.targets.interface import COSTS, Entry
from symtrunc.targets.printer import Binding
from symtrunc.targets.scopes import ScopedTarget
from symtrunc.targets.target import INIT_COMMENT, STATE_COMMENT, separated, words


def camel(name: str) -> str:
    return re.sub(r"_([a-z]|(?<!\d_)\d)", lambda match: match[1].upper(), name)


class JavaScript(ScopedTarget):
    suffix = ".mjs"
    marker = "//"
    member = "this.{}"
    compound = "{} {}= {};"
    indentation = "  "
    reserved = words(
        """arguments await break case catch class const constructor continue debugger default delete do else
        enum eval export extends false finally for function if implements import in instanceof interface let
        new null package private protected public return static super switch this throw true try typeof
        undefined var void while with yield Float64Array Infinity Math NaN Number State logLr"""
    )
    spelling: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "!",
        "==": "===",
        "!=": "!==",
        "break": "break;",
        "continue": "continue;",
        "pi": "Math.PI",
        "inf": "Infinity",
        "nan": "NaN",
        "epsilon": "Number.EPSILON",
    }
    calls: ClassVar[Mapping[str, str]] = {name: f"Math.{name}" for name in nodes.PRIMITIVES} | {
        "isnan": "Number.isNaN",
        "isfinite": "Number.isFinite",
        "int": "Math.trunc",
    }
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        "float": ("{}", Binding.ATOM),
        "//": ("Math.floor({} / {})", Binding.ATOM),
    }
    fills: ClassVar[fills.Fills] = {"isinf": fills.is_infinite, "pow": fills.real_pow}

    def public(self, name: str) -> str:
        return camel(name)

    def outcome(self, name: str) -> str:
        return f'"{name}"'

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        return word.upper() if isinstance(thing, Table) else camel(word)

    def literal(self, value: float) -> str:
        return super().literal(value).removesuffix(".0")

    def instructions(self) -> list[str]:
        return [f"This is an ES module, for Node or a browser. Save it as {self.title}.mjs."]

    def usage(self) -> list[str]:
        row = "x" if len(self.interface.observation) == 1 else "...x"
        return [
            f'import {{ State }} from "./{self.title}.mjs";',
            "",
            f"const state = new State({', '.join(self.constants())});",
            'let decision = "continue";',
            "for (const x of data) {",
            f"  state.update({row});",
            "  decision = state.decide(1e-3);",
            '  if (decision !== "continue") break;',
            "}",
        ]

    def self_test_command(self) -> str:
        report = 'm => console.log(m.selfTest(), "checks failed")'
        return f"""node -e 'import("./{self.title}.mjs").then({report})'"""

    def doc(self, text: str) -> list[str]:
        lines = self.comment(text.replace("*/", "* /"), " *")
        return [f"/*{lines[0][1:]} */"] if len(lines) == 1 and len(lines[0]) < 92 else ["/**", *lines, " */"]

    def file(self, header: list[str]) -> list[str]:
        signature = f"constructor({', '.join(self.constants())}) {{"
        values = [f"this.{field} = {value};" for field, value in self.first_values()]
        methods = [
            [*self.doc(INIT_COMMENT), signature, *self.indent(values), "}"],
            *(self.entry(entry) for entry in self.entries if entry.role != "plain"),
        ]
        return separated(
            [
                self.commented(header),
                [*self.doc(STATE_COMMENT), "export class State {", *self.indent(separated(methods)), "}"],
                *(self.entry(entry) for entry in self.entries if entry.role == "plain"),
                *map(self.table, self.tables),
                *self.definitions(),
            ]
        )

    def entry(self, entry: Entry) -> list[str]:
        parameters = self.open(entry.parameters)
        body = [f"return {self.text(entry.call)};"]
        if entry.role == "update":
            body = self.assign(self.storing(entry))
        elif entry.role == "decide":
            parameters[-1] += f" = {self.name(COSTS[0])}"
        name = f"export function {camel(entry.name)}" if entry.role == "plain" else camel(entry.method)
        return [*self.doc(entry.comment), f"{name}({', '.join(parameters)}) {{", *self.indent(body), "}"]

    def table(self, table: Table) -> list[str]:
        return [f"const {self.name(table)} = [{', '.join(map(self.number, table.values))}];"]

    def define(self, function: Function) -> list[str]:
        return [
            *self.comment(function.comment),
            f"function {self.name(function)}({self.listed(function.parameters)}) {{",
            *self.indent(f"const {self.name(a)} = new Float64Array({a.size});" for a in self.arrays),
            *self.block(function.body),
            "}",
        ]

    def grouped(self, items: tuple[Expression, ...]) -> str:
        return self.listed(items) if len(items) == 1 else f"[{self.listed(items)}]"

    def declare(self, variable: Variable, mutable: bool, preset: bool) -> list[str]:
        return [f"let {self.name(variable)};"]

    def initialise(self, statement: Assign, mutable: list[bool]) -> list[str]:
        return [f"{'let' if any(mutable) else 'const'} {self.assign(statement)[0]}"]

    def assign(self, statement: Assign) -> list[str]:
        return [f"{self.grouped(statement.targets)} = {self.text(statement.value)};"]

    def loop(self, loop: Loop) -> list[str]:
        return [f"for (let {self.counting(loop)}) {{", *self.block(loop.body), "}"]

    def give(self, statement: Return) -> list[str]:
        return [f"return {self.grouped(statement.values)};"]
