"""C99, which also compiles as C++."""

import re
from collections.abc import Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Array, Assign, Call, Function, Loop, Return, Table, Variable
from symtrunc.targets import fills
from symtrunc.targets.flow import mentioned
from symtrunc.targets.interface import OUTCOME, OUTCOMES, Entry, Vector
from symtrunc.targets.names import identifier
from symtrunc.targets.naming import result_names
from symtrunc.targets.printer import Binding
from symtrunc.targets.scopes import ScopedTarget
from symtrunc.targets.target import INIT_COMMENT, STATE_COMMENT, separated, words

TYPES = {"real": "double", "int": "int", "bool": "bool"}
STRICT_ROUNDING = """// The sums rely on IEEE rounding, operation by operation.
#ifdef __FAST_MATH__
#error "Compile this file without -ffast-math."
#elif defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#else
#pragma STDC FP_CONTRACT OFF
#endif"""
END_STRICT_ROUNDING = """#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif"""


class C(ScopedTarget):
    suffix = ".c"
    marker = "//"
    member = "state->{}"
    compound = "{} {}= {};"
    reserved = words(
        """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
        char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
        constinit continue decltype default delete do double dynamic_cast else enum explicit export extern
        false float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr
        operator or or_eq private protected public register reinterpret_cast requires restrict return short
        signed sizeof static static_assert static_cast struct switch template this thread_local throw true
        try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while xor
        xor_eq errno i386 linux math_errhandling stderr stdin stdout unix state log_lr result"""
    )
    spelling: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "!",
        "//": "/",
        "break": "break;",
        "continue": "continue;",
        "pi": "3.141592653589793",
        "inf": "INFINITY",
        "nan": "NAN",
        "epsilon": "DBL_EPSILON",
    }
    calls: ClassVar[Mapping[str, str]] = {name: name for name in (*nodes.PRIMITIVES, *nodes.PREDICATES)} | {
        "abs": "fabs"
    }
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        "float": ("(double){}", Binding.POWER),
        "int": ("(int){}", Binding.POWER),
        "int abs": ("{0} < 0 ? -{0} : {0}", Binding.SELECT),
        "int min": ("{0} < {1} ? {0} : {1}", Binding.SELECT),
        "int max": ("{0} > {1} ? {0} : {1}", Binding.SELECT),
        "isinf": ("isinf({}) != 0", Binding.COMPARISON),
    }
    fills: ClassVar[fills.Fills] = {**fills.NAN_AWARE, "log1p": fills.log_one_plus}  # glibc's log1p is slow

    @classmethod
    def file_name(cls, wish: str) -> str:
        return identifier(wish)[:31].rstrip("_")  # only ever a prefix, so a keyword will do

    def public(self, name: str) -> str:
        return f"{self.title}_{name}"

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        if isinstance(thing, Function | Table):  # the C library's names share their scope
            return self.public(word.lower())
        return word.lower() if re.match("[A-Z]([A-Z]{2}|.*_)", word) else word  # it may be a macro's

    def outcome(self, name: str) -> str:
        return self.public(name).upper()

    def type(self, kind: nodes.Type) -> str:
        return self.public("decision") if kind == OUTCOME else TYPES[kind]

    def instructions(self) -> list[str]:
        return ["Include this file, or compile it on its own, as C99 or C++. Link with -lm."]

    def usage(self) -> list[str]:
        row = "&data[i]" if len(self.interface.observation) == 1 else "data[i]"
        running = self.outcome("continue")
        return [
            f"{self.public('state')} state;",
            f"{self.public('decision')} decision = {running};",
            f"{self.public('init')}({', '.join(['&state', *self.constants()])});",
            f"for (int i = 0; i < count && decision == {running}; i++) {{",
            f"    {self.public('update')}(&state, {row});",
            f"    decision = {self.public('decide')}(&state, 1e-3, 1e-3);",
            "}",
        ]

    def self_test_command(self) -> str:
        return f"cc -std=c99 -DSELF_TEST {self.title}.c -lm && ./a.out"

    def file(self, header: list[str]) -> list[str]:
        state = [
            *self.comment(STATE_COMMENT),
            "typedef struct {",
            *self.indent(f"double {self.field(field)};" for field in self.interface.fields),
            f"}} {self.public('state')};",
        ]
        outcomes = [
            line
            for name, text in OUTCOMES.items()
            for line in (*self.comment(text), f"{self.outcome(name)},")
        ]
        public = [self.init(), *map(self.entry, self.entries)]
        return separated(
            [
                self.commented(header),
                [f"#include <{name}.h>" for name in ("float", "math", "stdbool")],
                state,
                ["typedef enum {", *self.indent(outcomes), f"}} {self.public('decision')};"],
                *([*self.comment(comment), f"{signature};"] for comment, signature, _ in public),
                STRICT_ROUNDING.splitlines(),
                *map(self.table, self.tables),
                *self.definitions(),
                *([signature, "{", *self.indent(body), "}"] for _, signature, body in public),
                END_STRICT_ROUNDING.splitlines(),
                self.main() if self.interface.tests_itself else [],
            ]
        )

    def main(self) -> list[str]:
        return [
            "#ifdef SELF_TEST",
            "#include <stdio.h>",
            "",
            "int main(void)",
            "{",
            f"    const int failures = {self.public('self_test')}();",
            '    printf("%d checks failed\\n", failures);',
            "    return failures != 0;",
            "}",
            "#endif",
        ]

    def init(self) -> tuple[str, str, list[str]]:
        parameters = [f"{self.public('state')} *state", *(f"double {name}" for name in self.constants())]
        body = [f"state->{field} = {value};" for field, value in self.first_values()]
        return INIT_COMMENT, f"void {self.public('init')}({', '.join(parameters)})", body

    def entry(self, entry: Entry) -> tuple[str, str, list[str]]:
        """Return the comment, the signature and the body of a public function."""
        self.open([])
        used, comment = mentioned([entry.call]), entry.comment
        parameters, body = [], []
        if entry.role != "plain":
            parameters.append(f"{'const ' * (entry.role != 'update')}{self.public('state')} *state")
        for argument in entry.arguments:
            if isinstance(argument, Vector):
                name, items = self.locals.name(argument, argument.name), argument.items
                self.locals.given.update({item: f"{name}[{i}]" for i, item in enumerate(items)})
                parameters.append(f"const double *{name}")
                listed = ", ".join(identifier(item.name) for item in items)
                comment += f" `{name}` holds {listed}." if items else f" `{name}` is not read."
            else:
                name, items = self.name(argument), (argument,)
                parameters.append(f"double {name}")
            body += [f"(void){name};"] * set(items).isdisjoint(used)
        kind = self.type(entry.call.type)
        if entry.role == "update":
            kind = "void"
            body += self.assign(self.storing(entry))
        elif entry.size > 1:
            kind, out = "void", "log_lr" if entry.method == "log_lr" else "result"
            parameters.append(f"double *{out}")
            body.append(self.call(entry.call, [f"&{out}[{i}]" for i in range(entry.size)]))
        else:
            body.append(f"return {self.text(entry.call)};")
        return comment, f"{kind} {self.public(entry.name)}({', '.join(parameters) or 'void'})", body

    def table(self, table: Table) -> list[str]:
        values = ", ".join(map(self.number, table.values))
        return [f"static const double {self.name(table)}[{len(table.values)}] = {{{values}}};"]

    def outputs(self) -> list[str]:
        return [self.locals.name(i, f"{name}_out") for i, name in enumerate(result_names(self.function))]

    def define(self, function: Function) -> list[str]:
        parameters = [f"{TYPES[p.type]} {self.name(p)}" for p in function.parameters]
        kind = self.type(function.results[0])
        if len(function.results) > 1:
            kind = "void"
            parameters += [
                f"{TYPES[t]} *{out}" for t, out in zip(function.results, self.outputs(), strict=True)
            ]
        return [
            *self.comment(function.comment),
            f"static inline {kind} {self.name(function)}({', '.join(parameters) or 'void'})",
            "{",
            *self.indent(f"double {self.name(array)}[{array.size}] = {{0.0}};" for array in self.arrays),
            *self.block(function.body),
            "}",
        ]

    def declare(self, variable: Variable, mutable: bool, preset: bool) -> list[str]:
        return [f"{self.type(variable.type)} {self.name(variable)}{' = 0' * preset};"]

    def initialise(self, statement: Assign, mutable: list[bool]) -> list[str]:
        if len(mutable) == 1:
            kind = self.type(statement.value.type)
            return [f"{'const ' * (not mutable[0])}{kind} {self.assign(statement)[0]}"]
        groups = {kind: [t for t in statement.targets if t.type == kind] for kind in TYPES}
        lines = [f"{TYPES[kind]} {self.listed(group)};" for kind, group in groups.items() if group]
        return [*lines, *self.assign(statement)]

    def call(self, call: Call, outputs: list[str]) -> str:
        return f"{self.name(call.function)}({', '.join([*map(self.text, call.arguments), *outputs])});"

    def assign(self, statement: Assign) -> list[str]:
        if isinstance(statement.value, Call) and len(statement.targets) > 1:
            return [self.call(statement.value, [f"&{self.text(target)}" for target in statement.targets])]
        return [f"{self.listed(statement.targets)} = {self.text(statement.value)};"]

    def loop(self, loop: Loop) -> list[str]:
        return [f"for (int {self.counting(loop)}) {{", *self.block(loop.body), "}"]

    def give(self, statement: Return) -> list[str]:
        if call := self.forwarded(statement):
            lines = [self.call(call, self.outputs())]
        elif len(statement.values) == 1:
            return [f"return {self.listed(statement.values)};"]
        else:
            pairs = zip(self.outputs(), statement.values, strict=True)
            lines = [f"*{out} = {self.text(value)};" for out, value in pairs]
        return lines + ["return;"] * (not self.is_last(statement))
