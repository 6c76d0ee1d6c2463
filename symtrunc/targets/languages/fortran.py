"""Fortran 2008, as a module of pure procedures."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Call,
    Expression,
    Function,
    Loop,
    Number,
    Operation,
    Return,
    Select,
    Table,
    Variable,
    walk,
)
from symtrunc.targets import fills
from symtrunc.targets.flow import assigned, mentioned, read_unset
from symtrunc.targets.interface import OUTCOME, OUTCOMES, Entry
from symtrunc.targets.names import Names
from symtrunc.targets.naming import result_names
from symtrunc.targets.printer import Binding, Text, last_value
from symtrunc.targets.target import INIT_COMMENT, STATE_COMMENT, Target, separated, words

TYPES = {"real": "real(dp)", "int": "integer", "bool": "logical", OUTCOME: "integer"}
# Variables, not parameters: compilers refuse to fold arithmetic on these values.
SPECIAL = {"inf": "int(z'7FF0000000000000', int64)", "nan": "int(z'7FF8000000000000', int64)"}
# A variable may take one of these names, but a procedure that does draws a warning.
INTRINSICS = words(
    """acosh all anint any asinh atanh bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn ceiling
    count digits dim dot_product erf erfc erfc_scaled exponent findloc floor fraction gamma huge hypot index
    isnan kind lbound len lgamma log10 log_gamma matmul maxloc maxval minloc minval modulo nearest
    nint norm2 pack parity precision product radix range rank repeat reshape scale scan second shape sign
    size spacing spread sum tiny transpose trim ubound unpack verify"""
)


class Fortran(Target):
    suffix = ".f90"
    marker = "!"
    continuation = (" &", "")
    member = "state%{}"
    indentation = "  "
    case_sensitive = False
    eager = True
    first_index = 1
    subscript = "{}({})"
    branches = ("if ({}) then", "else if ({}) then", "else")
    end_if = ("end if",)
    reserved = words(
        "dp epsilon inf int64 iso_fortran_env merge nan pi real real64 res state transfer unneeded"
    )
    spelling: ClassVar[Mapping[str, str]] = {
        "and": ".and.",
        "or": ".or.",
        "not": ".not. ",
        "!=": "/=",
        "//": "/",
        "pow": "**",
        "true": ".true.",
        "false": ".false.",
        "break": "exit",
        "continue": "cycle",
        "epsilon": "epsilon(1.0_dp)",
    }
    calls: ClassVar[Mapping[str, str]] = {
        name: name for name in (*nodes.PRIMITIVES, "int") if name not in ("pow", "log1p", "expm1", "ceil")
    } | {"floor": "aint", "%": "mod"}
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {
        "float": ("real({}, dp)", Binding.ATOM),
        "bool ==": ("{} .eqv. {}", Binding.SELECT),
        "bool !=": ("{} .neqv. {}", Binding.SELECT),
    }
    fills: ClassVar[fills.Fills] = {
        **fills.NAN_AWARE,
        "log1p": fills.log_one_plus,
        "expm1": fills.exp_minus_one,
        "pow": fills.real_pow,
        "floor": fills.round_down,
        "ceil": fills.round_up,
        "==": fills.equal,
        "!=": fills.unequal,
        "isnan": fills.is_nan,
        "isinf": fills.is_infinite,
        "isfinite": fills.is_finite,
    }

    def public(self, name: str) -> str:
        return f"{self.title}_{name}"

    def outcome(self, name: str) -> str:
        return self.public(name)

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        return f"own_{word}" if isinstance(thing, Function) and word.lower() in INTRINSICS else word

    def scope(self) -> Names:
        return Names(self.globals.taken, self.case_sensitive)

    def literal(self, value: float) -> str:
        if 0 < abs(value) < 2.0**-1022:  # a subnormal literal draws a warning
            return "-" * (value < 0) + f"transfer({int(math.ldexp(abs(value), 1074))}_int64, 1.0_dp)"
        return super().literal(value) + "_dp" * math.isfinite(value)

    def instructions(self) -> list[str]:
        return [
            "Reals are real64. The sums rely on IEEE rounding, operation by operation: with gfortran, add "
            "-ffp-contract=off and do not use -ffast-math or -Ofast."
        ]

    def usage(self) -> list[str]:
        width = len(self.interface.observation)
        row = "data(i)" if width == 1 else ", ".join(f"data(i, {j + 1})" for j in range(width))
        return [
            f"use {self.title}",
            f"type({self.public('state')}) :: state",
            "integer :: i, decision",
            "",
            f"state = {self.public('init')}({', '.join(self.constants())})",
            "do i = 1, size(data, 1)",
            f"  call {self.public('update')}(state, {row})",
            f"  decision = {self.public('decide')}(state, 1d-3, 1d-3)",
            f"  if (decision /= {self.public('continue')}) exit",
            "end do",
        ]

    def self_test_command(self) -> str:
        return f"gfortran -std=f2008 {self.title}.f90 && ./a.out"

    def file(self, header: list[str]) -> list[str]:
        procedures = separated([self.init(), *map(self.entry, self.entries), *self.definitions()])
        tables = [*self.table(table) for table in self.tables]
        code = " ".join(line for line in procedures + tables if not line.lstrip().startswith("!"))
        used = set(re.findall(r"\w+", code))
        named = [f"real(dp) :: {n} = transfer({bits}, 1.0_dp)" for n, bits in SPECIAL.items() if n in used]
        named += ["real(dp), parameter :: pi = 3.141592653589793_dp"] * ("pi" in used)
        exported = ", ".join(self.public(name) for name in ("init", *(entry.name for entry in self.entries)))
        specification = [
            ["use, intrinsic :: iso_fortran_env, only: dp => real64, int64", "implicit none", "private"],
            [f"public :: {exported}"],
            [
                line
                for code, (name, meaning) in enumerate(OUTCOMES.items())
                for line in (
                    *self.comment(meaning),
                    f"integer, parameter, public :: {self.public(name)} = {code}",
                )
            ],
            [
                *self.comment(STATE_COMMENT),
                f"type, public :: {self.public('state')}",
                *self.indent(f"real(dp) :: {self.field(field)}" for field in self.interface.fields),
                f"end type {self.public('state')}",
            ],
            named + tables,
        ]
        return separated(
            [
                self.commented(header),
                [f"module {self.title}", *self.indent(separated(specification))],
                ["contains"],
                self.indent(procedures),
                [f"end module {self.title}"],
                self.program() if self.interface.tests_itself else [],
            ]
        )

    def program(self) -> list[str]:
        check = f"{self.public('self_test')}()"
        body = [
            f"use {self.title}",
            "implicit none",
            f"print '(i0, a)', {check}, ' checks failed'",
            f"if ({check} /= 0) error stop",
        ]
        return [f"program {self.public('check')}", *self.indent(body), "end program"]

    def procedure(self, name: str, parameters: Sequence[str], result: str, body: list[str]) -> list[str]:
        """Print a function whose result has the declaration `result`, or a subroutine if that is empty."""
        kind = "function" if result else "subroutine"
        signature = f"pure {kind} {name}({', '.join(parameters)}){' result(res)' * bool(result)}"
        return [signature, *self.indent([result] * bool(result)), *body, f"end {kind} {name}"]

    def declarations(self, attribute: str, variables: Iterable[Variable]) -> list[str]:
        listed = list(variables)
        groups = {kind: [variable for variable in listed if variable.type == kind] for kind in TYPES}
        return [
            f"{TYPES[kind]}{attribute} :: {self.listed(group)}" for kind, group in groups.items() if group
        ]

    def init(self) -> list[str]:
        parameters = self.constants()
        body = self.declarations(", intent(in)", self.interface.constants)
        body += [f"res%{field} = {value}" for field, value in self.first_values()]
        result = f"type({self.public('state')}) :: res"
        return self.comment(INIT_COMMENT) + self.procedure(
            self.public("init"), parameters, result, self.indent(body)
        )

    def entry(self, entry: Entry) -> list[str]:
        parameters = self.open(entry.parameters)
        body = self.declarations(", intent(in)", entry.parameters)
        if entry.role != "plain":
            parameters.insert(0, "state")
            intent = "inout" if entry.role == "update" else "in"
            body.insert(0, f"type({self.public('state')}), intent({intent}) :: state")
        if unused := [p for p in entry.parameters if p not in mentioned([entry.call])]:
            body += [f"associate (unneeded => [{self.listed(unused)}])", "end associate"]
        result = f"{TYPES[entry.call.type]} :: res"
        if entry.role == "update":
            result = ""
            body += self.assign(self.storing(entry))
        elif entry.size > 1:
            result += f"({entry.size})"
            body.append(self.call(entry.call, [f"res({i + 1})" for i in range(entry.size)]))
        else:
            body.append(f"res = {self.text(entry.call)}")
        return self.comment(entry.comment) + self.procedure(
            self.public(entry.name), parameters, result, self.indent(body)
        )

    def table(self, table: Table) -> list[str]:
        values = ", ".join(map(self.number, table.values))
        return [f"real(dp), parameter :: {self.name(table)}({len(table.values)}) = [{values}]"]

    def outputs(self) -> list[Variable]:
        results = self.function.results
        names = result_names(self.function) if len(results) > 1 else []
        return [Variable(f"{name}_out#result {i}", results[i]) for i, name in enumerate(names)]

    def define(self, function: Function) -> list[str]:
        outputs, changed = self.outputs(), assigned(function.body)
        unset = read_unset(function.body)
        counters = dict.fromkeys(node.counter for node in walk(function.body) if isinstance(node, Loop))
        # By value, a routine may change its own arguments, and a caller may store a result in one of them.
        # Results are not intent(out), under which gfortran 12 discards a variable before it is passed.
        head = [
            *self.declarations(", value", function.parameters),
            *self.declarations(", intent(inout)", outputs),
            *self.declarations("", (v for v in (*counters, *changed) if v not in function.parameters)),
            *(f"real(dp) :: {self.name(array)}({array.size})" for array in self.arrays),
            *(f"{self.name(array)} = 0" for array in self.arrays),
            *(
                f"{self.name(v)} = {self.text(nodes.zero(v.type))}"
                for v in changed
                if v not in function.parameters and v in unset
            ),
        ]
        parameters = [self.name(parameter) for parameter in (*function.parameters, *outputs)]
        result = "" if outputs else f"{TYPES[function.results[0]]} :: res"
        body = [*self.indent(head), *self.block(function.body)]
        return self.comment(function.comment) + self.procedure(self.name(function), parameters, result, body)

    def operation(self, node: Operation) -> Text:
        match node:
            case Operation("pow", (base, Number(exponent))) if exponent.denominator == 1:
                # With an integer exponent the base may be negative.
                return self.infix("pow", [base, nodes.integer(int(exponent))])
        return super().operation(node)

    def merges(self, choice: Select) -> bool:
        """`merge` evaluates both values, so it is for those that take no work."""
        return not any(
            isinstance(node, Call) or nodes.children(node) for node in (choice.then, choice.otherwise)
        )

    def select(self, node: Select) -> Text:
        return f"merge({self.listed((node.then, node.otherwise, node.condition))})", Binding.ATOM

    def chains(self, binding: Binding, left: Expression) -> bool:
        """A compiler may regroup reals as it likes, except across brackets."""
        is_sum_or_product = isinstance(left, Operation) and left.operator != "neg" and left.type == "real"
        return super().chains(binding, left) and not is_sum_or_product

    def call(self, call: Call, outputs: Iterable[str]) -> str:
        return f"call {self.name(call.function)}({', '.join([*map(self.text, call.arguments), *outputs])})"

    def assign(self, statement: Assign) -> list[str]:
        if isinstance(statement.value, Call) and len(statement.targets) > 1:
            return [self.call(statement.value, map(self.text, statement.targets))]
        return [f"{self.listed(statement.targets)} = {self.text(statement.value)}"]

    def loop(self, loop: Loop) -> list[str]:
        bounds = [loop.start, last_value(loop), *[nodes.integer(loop.step)] * (loop.step != 1)]
        return [f"do {self.name(loop.counter)} = {self.listed(bounds)}", *self.block(loop.body), "end do"]

    def give(self, statement: Return) -> list[str]:
        names = [self.name(output) for output in self.outputs()] or ["res"]
        if call := self.forwarded(statement):
            lines = [self.call(call, names)]
        else:
            lines = [f"{name} = {self.text(v)}" for name, v in zip(names, statement.values, strict=True)]
        return lines + ["return"] * (not self.is_last(statement))
