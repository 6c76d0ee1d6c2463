"""Rust, as a module or the root of a crate."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Call,
    Element,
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
from symtrunc.targets.flow import assigned, is_discard, mentioned
from symtrunc.targets.interface import OUTCOME, OUTCOMES, Entry
from symtrunc.targets.printer import Binding, Text, shifted
from symtrunc.targets.scopes import ScopedTarget
from symtrunc.targets.target import INIT_COMMENT, STATE_COMMENT, separated, words

TYPES = {"real": "f64", "int": "i32", "bool": "bool", OUTCOME: "Decision"}
ALLOWED = """// A program need not use every public function.
#![allow(dead_code)]
// `!(a < b)` is meant, as it holds for NaN. The rest comes of following the formulas case by case.
#![allow(clippy::neg_cmp_op_on_partial_ord, clippy::approx_constant, clippy::too_many_arguments)]
#![allow(clippy::if_same_then_else, clippy::needless_late_init)]"""
DEFAULT = """impl Default for State {
    fn default() -> Self {
        Self::new()
    }
}"""
METHODS = {name: name for name in nodes.PRIMITIVES} | {
    "log": "ln",
    "log1p": "ln_1p",
    "expm1": "exp_m1",
    "pow": "powf",
    "isnan": "is_nan",
    "isinf": "is_infinite",
    "isfinite": "is_finite",
}


def _tuple(items: Iterable[str]) -> str:
    first, *others = items
    return f"({', '.join([first, *others])})" if others else first


def _has_type(node: Expression) -> bool:
    """Say whether Rust knows the type of an expression from the expression alone."""
    match node:
        case Operation("+" | "-" | "*" | "/" | "//" | "%" | "neg", operands):
            return all(_has_type(operand) or isinstance(operand, Number) for operand in operands) and any(
                map(_has_type, operands)
            )
        case Select(_, then, otherwise):
            return _has_type(then) or _has_type(otherwise)
    return not isinstance(node, Number) or node.type in ("bool", OUTCOME)


class Rust(ScopedTarget):
    suffix = ".rs"
    marker = "//"
    member = "self.{}"
    blank = "_"
    compound = "{} {}= {};"
    reserved = words(
        """abstract as async await become box break const continue crate do dyn else enum extern false final
        fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static
        struct super trait true try type typeof unsafe unsized use virtual where while yield bool core f64
        i32 main std usize"""
    )
    branches = ("if {} {{", "}} else if {} {{", "}} else {{")
    spelling: ClassVar[Mapping[str, str]] = {
        "and": "&&",
        "or": "||",
        "not": "!",
        "//": "/",
        "break": "break;",
        "continue": "continue;",
        "pi": "std::f64::consts::PI",
        "inf": "f64::INFINITY",
        "nan": "f64::NAN",
        "epsilon": "f64::EPSILON",
    }
    calls: ClassVar[Mapping[str, str]] = {"float": "f64::from"}
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {"int": ("{} as i32", Binding.SELECT)}
    fills = fills.NAN_AWARE

    @classmethod
    def file_name(cls, wish: str) -> str:
        return super().file_name(wish).lower()

    def outcome(self, name: str) -> str:
        return f"Decision::{name.title()}"

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        return word.upper() if isinstance(thing, Table) else word.lower()

    def instructions(self) -> list[str]:
        return [f"Save this file as src/{self.title}.rs, and declare it with `mod {self.title};`."]

    def usage(self) -> list[str]:
        width = len(self.interface.observation)
        row = "x" if width == 1 else ", ".join(f"x[{i}]" for i in range(width))
        return [
            f"use {self.title}::{{Decision, State}};",
            "",
            f"let mut state = State::new({', '.join(self.constants())});",
            "let mut decision = Decision::Continue;",
            "for x in data {",
            f"    state.update({row});",
            "    decision = state.decide(1e-3, 1e-3);",
            "    if decision != Decision::Continue {",
            "        break;",
            "    }",
            "}",
        ]

    def self_test_command(self) -> str:
        return f"rustc --test {self.title}.rs && ./{self.title}"

    def doc(self, text: str) -> list[str]:
        return self.comment(text, "///")

    def file(self, header: list[str]) -> list[str]:
        variants = [line for name, text in OUTCOMES.items() for line in (*self.doc(text), f"{name.title()},")]
        fields = [f"{self.field(field)}: f64," for field in self.interface.fields]
        methods = [self.new(), *(self.entry(entry) for entry in self.entries if entry.role != "plain")]
        test = ["#[test]", "fn agrees_with_mpmath() {", "    assert_eq!(self_test(), 0);", "}"]
        return separated(
            [
                self.commented(header),
                ALLOWED.splitlines(),
                [
                    *self.doc("What to do after an observation."),
                    "#[derive(Clone, Copy, Debug, PartialEq, Eq)]",
                    "pub enum Decision {",
                    *self.indent(variants),
                    "}",
                ],
                [
                    *self.doc(STATE_COMMENT),
                    "#[derive(Clone, Debug)]",
                    "pub struct State {",
                    *self.indent(fields),
                    "}",
                ],
                ["impl State {", *self.indent(separated(methods)), "}"],
                [] if self.interface.constants else DEFAULT.splitlines(),
                *(self.entry(entry) for entry in self.entries if entry.role == "plain"),
                *map(self.table, self.tables),
                *self.definitions(),
                test if self.interface.tests_itself else [],
            ]
        )

    def new(self) -> list[str]:
        parameters = ", ".join(f"{name}: f64" for name in self.constants())
        values = [
            f"{field}," if field == value else f"{field}: {value}," for field, value in self.first_values()
        ]
        body = ["Self {", *self.indent(values), "}"]
        return [*self.doc(INIT_COMMENT), f"pub fn new({parameters}) -> Self {{", *self.indent(body), "}"]

    def entry(self, entry: Entry) -> list[str]:
        used = mentioned([entry.call])
        names = zip(self.open(entry.parameters), entry.parameters, strict=True)
        parameters = [f"{'_' * (parameter not in used)}{name}: f64" for name, parameter in names]
        result = f" -> {_tuple(TYPES[kind] for kind in entry.call.function.results)}"
        body = [self.text(entry.call)]
        if entry.role == "update":
            result, body = "", self.assign(self.storing(entry))
        receiver = {"plain": [], "update": ["&mut self"]}.get(entry.role, ["&self"])
        signature = f"pub fn {entry.method}({', '.join([*receiver, *parameters])}){result} {{"
        return [*self.doc(entry.comment), signature, *self.indent(body), "}"]

    def table(self, table: Table) -> list[str]:
        values = ", ".join(map(self.number, table.values))
        return [f"static {self.name(table)}: [f64; {len(table.values)}] = [{values}];"]

    def define(self, function: Function) -> list[str]:
        changed = assigned(function.body)
        parameters = [
            f"{'mut ' * (p in changed)}{self.name(p)}: {TYPES[p.type]}" for p in function.parameters
        ]
        stores = (
            target for node in walk(function.body) if isinstance(node, Assign) for target in node.targets
        )
        filled = {target.array for target in stores if isinstance(target, Element)}
        result = _tuple(TYPES[kind] for kind in function.results)
        return [
            *self.doc(function.comment),
            f"fn {self.name(function)}({', '.join(parameters)}) -> {result} {{",
            *self.indent(
                f"let {'mut ' * (a in filled)}{self.name(a)} = [0.0_f64; {a.size}];" for a in self.arrays
            ),
            *self.block(function.body),
            "}",
        ]

    def index(self, index: Expression) -> str:
        return self.text(index, Binding.ATOM) + " as usize" * (not isinstance(index, Number))

    def select(self, node: Select) -> Text:
        otherwise = self.text(node.otherwise)
        if not isinstance(node.otherwise, Select):
            otherwise = f"{{ {otherwise} }}"
        return f"if {self.text(node.condition)} {{ {self.text(node.then)} }} else {otherwise}", Binding.SELECT

    def operation(self, node: Operation) -> Text:
        if node == nodes.apply("neg", nodes.INF):
            return "f64::NEG_INFINITY", Binding.ATOM
        if node.operator not in METHODS:
            return super().operation(node)
        receiver, *others = node.operands
        if not _has_type(receiver):
            return (
                f"{TYPES[receiver.type]}::{METHODS[node.operator]}({self.listed(node.operands)})",
                Binding.ATOM,
            )
        return (
            f"{self.text(receiver, Binding.ATOM)}.{METHODS[node.operator]}({self.listed(others)})",
            Binding.ATOM,
        )

    def declare(self, variable: Variable, mutable: bool, preset: bool) -> list[str]:
        value = f" = {self.text(nodes.zero(variable.type))}" * preset
        return [f"let {'mut ' * mutable}{self.name(variable)}: {TYPES[variable.type]}{value};"]

    def initialise(self, statement: Assign, mutable: list[bool]) -> list[str]:
        pairs = zip(statement.targets, mutable, strict=True)
        pattern = _tuple("mut " * (again and not is_discard(t)) + self.target(t) for t, again in pairs)
        value = statement.value
        kind = "" if isinstance(value, Call) or _has_type(value) else f": {TYPES[value.type]}"
        return [f"let {pattern}{kind} = {self.text(value)};"]

    def assign(self, statement: Assign) -> list[str]:
        return [f"{_tuple(map(self.target, statement.targets))} = {self.text(statement.value)};"]

    def loop(self, loop: Loop) -> list[str]:
        start = self.text(loop.start, Binding.SUM)
        if loop.step > 0:
            span = f"{start}{'_i32' * isinstance(loop.start, Number)}..{self.text(loop.stop, Binding.SUM)}"
        else:
            end = shifted(loop.stop, 1)
            span = f"({self.text(end, Binding.SUM)}{'_i32' * isinstance(end, Number)}..={start}).rev()"
        if abs(loop.step) > 1:
            span = f"{span if loop.step < 0 else f'({span})'}.step_by({abs(loop.step)})"
        return [f"for {self.counter(loop)} in {span} {{", *self.block(loop.body), "}"]

    def give(self, statement: Return) -> list[str]:
        value = _tuple(map(self.text, statement.values))
        return [value if self.is_last(statement) else f"return {value};"]
