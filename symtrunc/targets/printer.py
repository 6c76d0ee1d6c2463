"""What printing kernel functions has in common between languages.

A target subclasses `Printer`, sets the tables and writes the few statements whose form is its own.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from fractions import Fraction
from typing import ClassVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Block,
    Call,
    Constant,
    Element,
    Expression,
    Function,
    If,
    Jump,
    Loop,
    Number,
    Operation,
    Return,
    Select,
    Statement,
    Table,
    Variable,
    apply,
    integer,
    walk,
)
from symtrunc.targets.names import Names, identifier


class Binding(IntEnum):
    """How tightly printed text holds together."""

    SELECT = 0
    CONNECTIVE = 1
    NOT = 2
    COMPARISON = 3
    SUM = 4
    PRODUCT = 5
    POWER = 6
    ATOM = 7


type Text = tuple[str, Binding]

_INFIX = {
    **dict.fromkeys(("and", "or"), Binding.CONNECTIVE),
    **dict.fromkeys(nodes.COMPARISONS, Binding.COMPARISON),
    **dict.fromkeys(("+", "-"), Binding.SUM),
    **dict.fromkeys(("*", "/", "//", "%"), Binding.PRODUCT),
    "pow": Binding.POWER,
}


def nearest_float(value: Fraction) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def shifted(index: Expression, by: int) -> Expression:
    """Return index + by, with the literals merged."""
    match index:
        case Number(value):
            return integer(int(value) + by)
        case Operation("+" | "-" as sign, (rest, Number(value))):
            return shifted(rest, by + int(value if sign == "+" else -value))
    return apply("+" if by > 0 else "-", index, integer(abs(by))) if by else index


def last_value(loop: Loop) -> Expression:
    """Return a loop's bound for the languages that count up to it inclusively."""
    return shifted(loop.stop, -1 if loop.step > 0 else 1)


class Printer(ABC):
    """Prints the given functions and all that they call. None gets a name in `taken`."""

    reserved: ClassVar[frozenset[str]]
    case_sensitive: ClassVar[bool] = True
    indentation: ClassVar[str] = "    "
    first_index: ClassVar[int] = 0
    subscript: ClassVar[str] = "{}[{}]"
    conditional: ClassVar[str] = "{condition} ? {then} : {otherwise}"
    branches: ClassVar[tuple[str, str, str]] = ("if ({}) {{", "}} else if ({}) {{", "}} else {{")
    end_if: ClassVar[tuple[str, ...]] = ("}",)
    # Operators, jumps, true and false and the named constants, where they are not spelt as in the nodes.
    spelling: ClassVar[Mapping[str, str]]
    # The operations that are written as calls, and the name called; "int max" comes before "max" for ints.
    calls: ClassVar[Mapping[str, str]]

    def __init__(self, functions: Iterable[Function], taken: Iterable[str] = ()) -> None:
        self.functions = nodes.reachable(functions)
        self.globals = Names([*self.reserved, *self.calls.values(), *taken], self.case_sensitive)
        elements = (node for f in self.functions for node in walk(f.body) if isinstance(node, Element))
        self.tables = list(dict.fromkeys(e.array for e in elements if isinstance(e.array, Table)))
        for function in reversed(self.functions):
            self.name(function)
        for table in self.tables:
            self.name(table)
        self.locals = self.scope()

    def scope(self) -> Names:
        """Return a scope whose names hide nothing that a function could need."""
        return Names(
            [*self.reserved, *self.calls.values(), *self.globals.given.values()], self.case_sensitive
        )

    def name(self, thing: Function | Table | Variable | Array) -> str:
        scope = self.globals if isinstance(thing, Function | Table) else self.locals
        return scope.given.get(thing) or scope.name(thing, self.styled(identifier(thing.name), thing))

    def styled(self, word: str, thing: Function | Table | Variable | Array) -> str:
        """Fit a name to the language's conventions."""
        return word

    def spell(self, word: str) -> str:
        return self.spelling.get(word, word)

    def definitions(self) -> list[list[str]]:
        """Return the lines of each function, callees first."""
        printed = []
        for function in self.functions:
            self.enter(function)
            printed.append(self.define(function))
        return printed

    def enter(self, function: Function) -> None:
        self.function = function
        self.locals = self.scope()
        self.arrays = list(
            dict.fromkeys(
                node.array
                for node in walk(function.body)
                if isinstance(node, Element) and isinstance(node.array, Array)
            )
        )
        for parameter in function.parameters:
            self.name(parameter)

    @abstractmethod
    def define(self, function: Function) -> list[str]:
        """Print a function: its comment, signature, `self.arrays` and `self.block(function.body)`."""

    @abstractmethod
    def table(self, table: Table) -> list[str]: ...

    @abstractmethod
    def assign(self, statement: Assign) -> list[str]: ...

    @abstractmethod
    def loop(self, loop: Loop) -> list[str]: ...

    @abstractmethod
    def give(self, statement: Return) -> list[str]: ...

    def indent(self, lines: Iterable[str]) -> list[str]:
        return [line and self.indentation + line for line in lines]

    def block(self, block: Block) -> list[str]:
        return self.indent(*self.statement(statement) for statement in block)

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Assign():
                return self.assign(statement)
            case If():
                return self.branch(statement)
            case Loop():
                return self.loop(statement)
            case Return():
                return self.give(statement)
            case Jump(kind):
                return [self.spell(kind)]

    def branch(self, statement: If) -> list[str]:
        opening, further, last = self.branches
        lines = [opening.format(self.text(statement.condition)), *self.block(statement.then)]
        rest = statement.otherwise
        while len(rest) == 1 and isinstance(rest[0], If):
            lines += [further.format(self.text(rest[0].condition)), *self.block(rest[0].then)]
            rest = rest[0].otherwise
        if rest:
            lines += [last.format(), *self.block(rest)]
        return [*lines, *self.end_if]

    def text(self, node: Expression, least: int = Binding.SELECT) -> str:
        """Print an expression, in brackets if it binds less tightly than `least`."""
        text, binding = self.expression(node)
        return text if binding >= least else f"({text})"

    def listed(self, items: Iterable[Expression]) -> str:
        return ", ".join(map(self.text, items))

    def expression(self, node: Expression) -> Text:
        match node:
            case Number(value, "bool"):
                return self.spell("true" if value else "false"), Binding.ATOM
            case Number(value, kind):
                text = str(value) if kind == "int" else self.number(value)
                return text, Binding.PRODUCT if text.startswith("-") else Binding.ATOM
            case Constant(name):
                return self.spell(name), Binding.ATOM
            case Variable():
                return self.name(node), Binding.ATOM
            case Element(array, index):
                return self.subscript.format(self.name(array), self.index(index)), Binding.ATOM
            case Call(function, arguments):
                return f"{self.name(function)}({self.listed(arguments)})", Binding.ATOM
            case Select():
                return self.select(node)
            case Operation():
                return self.operation(node)

    def number(self, value: Fraction) -> str:
        return self.literal(nearest_float(value))

    def literal(self, value: float) -> str:
        """Print a float so that it reads back to the same bits."""
        if math.isfinite(value):
            return repr(value)
        return "-" * (value < 0) + self.spell("nan" if math.isnan(value) else "inf")

    def index(self, index: Expression) -> str:
        return self.text(shifted(index, self.first_index))

    def select(self, node: Select) -> Text:
        parts = node.condition, node.then, node.otherwise
        condition, then, otherwise = (self.text(part, Binding.CONNECTIVE) for part in parts)
        return self.conditional.format(condition=condition, then=then, otherwise=otherwise), Binding.SELECT

    def callee(self, node: Operation) -> str | None:
        """Return the name of the function that does an operation, if one does."""
        return self.calls.get(f"{node.operands[0].type} {node.operator}", self.calls.get(node.operator))

    def operation(self, node: Operation) -> Text:
        if callee := self.callee(node):
            return f"{callee}({self.listed(node.operands)})", Binding.ATOM
        if node.operator == "neg":
            return "-" + self.text(node.operands[0], Binding.POWER), Binding.PRODUCT
        if node.operator == "not":
            return self.spell("not") + self.text(node.operands[0], Binding.ATOM), Binding.NOT
        return self.infix(node.operator, node.operands)

    def chains(self, binding: Binding, left: Expression) -> bool:
        """Say whether a left operand that binds as tightly as its operator can do without brackets."""
        return binding in (Binding.SUM, Binding.PRODUCT)

    def infix(self, operator: str, operands: Sequence[Expression]) -> Text:
        binding = _INFIX[operator]
        left, right = operands
        if binding == Binding.CONNECTIVE:  # brackets between `and` and `or`, as compilers ask
            same = [isinstance(side, Operation) and side.operator == operator for side in operands]
            first, second = (
                self.text(side, binding + (not s)) for side, s in zip(operands, same, strict=True)
            )
        else:
            first = self.text(left, binding + (not self.chains(binding, left)))
            second = self.text(right, binding + 1)
        if second.startswith("-") and binding > Binding.COMPARISON:
            second = f"({second})"
        gap = "" if binding == Binding.POWER else " "
        return f"{first}{gap}{self.spell(operator)}{gap}{second}", binding
