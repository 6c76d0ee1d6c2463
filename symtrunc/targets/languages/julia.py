"""Julia, as a module."""

import re
from collections.abc import Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Array, Assign, Function, Loop, Return, Table, Variable
from symtrunc.targets import fills, layout
from symtrunc.targets.interface import COSTS, Entry
from symtrunc.targets.printer import Binding
from symtrunc.targets.scopes import ScopedTarget
from symtrunc.targets.target import INIT_COMMENT, STATE_COMMENT, separated, words


class Julia(ScopedTarget):
    suffix = ".jl"
    marker = "#"
    member = "state.{}"
    blank = "_"
    compound = "{} {}= {}"
    first_index = 1
    branches = ("if {}", "elseif {}", "else")
    end_if = ("end",)
    reserved = words(
        """abstract baremodule begin break catch ccall cglobal const continue do else elseif end eval export
        false finally for function global if import in include isa let local macro module mutable new outer
        primitive public quote return struct true try type using where while Base Core Float64 Inf Int Main
        NaN Real State eps pi state trunc zeros"""
    )
    spelling: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "!",
        "pow": "^",
        "pi": "Float64(pi)",
        "inf": "Inf",
        "nan": "NaN",
        "epsilon": "eps()",
    }
    calls: ClassVar[Mapping[str, str]] = {
        name: name for name in (*nodes.PRIMITIVES, *nodes.PREDICATES) if name != "pow"
    } | {"atan2": "atan", "float": "Float64", "//": "div"}
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {"int": ("trunc(Int, {})", Binding.ATOM)}
    fills: ClassVar[fills.Fills] = {
        **fills.REAL_VALUED,
        "sin": fills.real_sin,
        "cos": fills.real_cos,
        "tan": fills.real_tan,
    }

    def outcome(self, name: str) -> str:
        return f":{name}"

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        return word.upper() if isinstance(thing, Table) else word

    def module(self) -> str:
        return self.title.title().replace("_", "")

    def instructions(self) -> list[str]:
        return [
            f"Save this file as {self.title}.jl. Broadcast its functions, as in log_lr.(n, ...), for arrays."
        ]

    def usage(self) -> list[str]:
        module = self.module()
        return [
            f'include("{self.title}.jl")',
            "",
            f"state = {module}.State({', '.join(self.constants())})",
            "for x in data",
            f"    {module}.update!(state, x{'...' * (len(self.interface.observation) > 1)})",
            f"    {module}.decide(state, 1e-3) == :continue || break",
            "end",
            f"decision = {module}.decide(state, 1e-3)",
        ]

    def self_test_command(self) -> str:
        report = f'println({self.module()}.self_test(), " checks failed")'
        return f"""julia -e 'include("{self.title}.jl"); {report}'"""

    def doc(self, text: str) -> list[str]:
        lines = [re.sub(r'[\\$"]', r"\\\g<0>", line) for line in layout.paragraph(text)]
        return [f'"{lines[0]}"'] if len(lines) == 1 else ['"""', *lines, '"""']

    def file(self, header: list[str]) -> list[str]:
        fields = [f"{self.field(field)}::Float64" for field in self.interface.fields]
        signature = f"State({', '.join(f'{name}::Real' for name in self.constants())})"
        values = ", ".join(value for _, value in self.first_values())
        body = [*fields, "", *self.comment(INIT_COMMENT), f"{signature} = new({values})"]
        return separated(
            [
                self.commented(header),
                [f"module {self.module()}"],
                [*self.doc(STATE_COMMENT), "mutable struct State", *self.indent(body), "end"],
                *map(self.entry, self.entries),
                *map(self.table, self.tables),
                *self.definitions(),
                ["end"],
            ]
        )

    def entry(self, entry: Entry) -> list[str]:
        names = self.open(entry.parameters)
        parameters = ["state::State"] * (entry.role != "plain") + [f"{name}::Real" for name in names]
        if entry.role == "decide":
            parameters[-1] += f"={self.name(COSTS[0])}"
        self.locals.given.update({p: f"Float64({n})" for p, n in zip(entry.parameters, names, strict=True)})
        name, body = entry.method, [f"return {self.text(entry.call)}"]
        if entry.role == "update":
            name, body = "update!", [*self.assign(self.storing(entry)), "return state"]
        return [
            *self.doc(entry.comment),
            f"function {name}({', '.join(parameters)})",
            *self.indent(body),
            "end",
        ]

    def table(self, table: Table) -> list[str]:
        return [f"const {self.name(table)} = [{', '.join(map(self.number, table.values))}]"]

    def define(self, function: Function) -> list[str]:
        return [
            *self.comment(function.comment),
            f"function {self.name(function)}({self.listed(function.parameters)})",
            *self.indent(f"{self.name(array)} = zeros({array.size})" for array in self.arrays),
            *self.block(function.body),
            "end",
        ]

    def declare(self, variable: Variable, mutable: bool, preset: bool) -> list[str]:
        # Only a loop has a scope of its own, and what a loop first sets may be unset afterwards.
        return [f"{self.name(variable)} = {self.text(nodes.zero(variable.type))}"] * preset

    def initialise(self, statement: Assign, mutable: list[bool]) -> list[str]:
        return self.assign(statement)

    def assign(self, statement: Assign) -> list[str]:
        return [f"{', '.join(map(self.target, statement.targets))} = {self.text(statement.value)}"]

    def loop(self, loop: Loop) -> list[str]:
        return [f"for {self.counter(loop)} in {self.colon_range(loop)}", *self.block(loop.body), "end"]

    def give(self, statement: Return) -> list[str]:
        return [f"return {self.listed(statement.values)}"]
