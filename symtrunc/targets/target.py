"""What exported files have in common: the header, the public functions' scopes and the layout."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import ClassVar

from symtrunc.kernel.nodes import (
    Assign,
    Block,
    Call,
    Element,
    Expression,
    Function,
    If,
    Loop,
    Number,
    Operation,
    Return,
    Select,
    Statement,
    Variable,
    integer,
)
from symtrunc.targets import layout
from symtrunc.targets.fills import Fills
from symtrunc.targets.flow import is_discard, mentioned
from symtrunc.targets.interface import OUTCOME, OUTCOMES, Entry, Interface
from symtrunc.targets.names import Names, identifier
from symtrunc.targets.printer import Binding, Printer, Text, last_value
from symtrunc.targets.rewrite import Rewriter

STATE_COMMENT = "The running statistics of a sample."
INIT_COMMENT = "The running statistics before any observation."


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def separated(parts: Iterable[list[str]], gap: int = 1) -> list[str]:
    """Join groups of lines, with blank lines between them."""
    return [*([""] * gap + part) for part in parts if part][gap:]


class Target(Printer):
    """One language. `Target(interface).source()` is the exported file."""

    suffix: ClassVar[str]  # of the file's name
    marker: ClassVar[str]  # starts a line comment
    continuation: ClassVar[tuple[str, str]] = ("", "")  # as `layout.fold` takes them
    member: ClassVar[str]  # a field of the state, inside a public function
    fills: ClassVar[Fills] = {}
    compound: ClassVar[str] = ""  # the template of x += y, if the language has it
    blank: ClassVar[str] = ""  # stands for a result that is not wanted, if anything does
    eager: ClassVar[bool] = False  # it has no conditional expression
    # Operations that are neither a call nor an infix; their operands are printed as atoms.
    forms: ClassVar[Mapping[str, tuple[str, Binding]]] = {}

    def __init__(self, interface: Interface) -> None:
        wanted = ("state", "decision", "init", "check", *OUTCOMES, *(e.name for e in interface.entries))
        rewriter = Rewriter(self.fills, self.eager, self.merges, wanted)
        self.interface = interface
        self.entries = [replace(entry, call=rewriter.call(entry.call)) for entry in interface.entries]
        self.title = self.file_name(interface.name)
        public = [self.public(name) for name in wanted]
        super().__init__((entry.call.function for entry in self.entries), [self.title, *public])
        self.members = Names(
            [*self.reserved, *(e.method for e in self.entries if e.role != "plain")], self.case_sensitive
        )

    @classmethod
    def file_name(cls, wish: str) -> str:
        """Return the name of the module, or the prefix, that is nearest to `wish`."""
        name = identifier(wish)[:31].rstrip("_")
        taken = {word.lower() for word in (*cls.reserved, *cls.calls.values())}
        return f"{name}_test" if name.lower() in taken else name

    def merges(self, choice: Select) -> bool:
        """Say whether an eager language can still write this choice as an expression."""
        return False

    def public(self, name: str) -> str:
        return name

    @abstractmethod
    def outcome(self, name: str) -> str:
        """Return the literal for one of `OUTCOMES`."""

    @abstractmethod
    def usage(self) -> list[str]:
        """Return code that runs the test on `data` at a cost of 0.001, and leaves `state` and `decision`."""

    @abstractmethod
    def instructions(self) -> list[str]:
        """Say how to build or load the file."""

    @abstractmethod
    def self_test_command(self) -> str: ...

    @abstractmethod
    def file(self, header: list[str]) -> list[str]:
        """Return all the lines, given the text of the opening comment."""

    def source(self) -> str:
        interface = self.interface
        prose = [interface.title, "", *interface.description, "", *self.instructions()]
        header = [*layout.paragraph(text) for text in prose]
        header += ["", *(line and f"    {line}" for line in self.usage())]
        if interface.tests_itself:
            header += [
                "",
                "To check this file against values from mpmath:",
                "",
                f"    {self.self_test_command()}",
            ]
        return "".join(f"{line}\n" for long in self.file(header) for line in self.folded(long))

    def folded(self, line: str) -> list[str]:
        return [line] if line.lstrip().startswith(self.marker) else layout.fold(line, *self.continuation)

    def commented(self, lines: Iterable[str], marker: str = "") -> list[str]:
        return [f"{marker or self.marker} {line}".rstrip() for line in lines]

    def comment(self, text: str, marker: str = "") -> list[str]:
        return self.commented(layout.paragraph(text), marker) if text else []

    def field(self, field: Variable) -> str:
        return self.members.name(field, self.styled(identifier(field.name), field))

    def open(self, parameters: Iterable[Variable]) -> list[str]:
        """Start the scope of a public function, and return the names of its parameters."""
        self.enter(Function("", tuple(parameters), (), ()))
        for field in self.interface.fields:
            self.locals.given[field] = self.member.format(self.field(field))
        return [self.name(parameter) for parameter in self.function.parameters]

    def constants(self) -> list[str]:
        """Start the scope that makes a state, and return the names of its parameters."""
        return self.open(self.interface.constants)

    def first_values(self) -> list[tuple[str, str]]:
        return [(self.field(field), self.text(value)) for field, value in self.interface.fields.items()]

    def is_named(self, target: Variable | Element) -> bool:
        return not (self.blank and is_discard(target))

    def target(self, target: Variable | Element) -> str:
        return self.text(target) if self.is_named(target) else self.blank

    def counter(self, loop: Loop) -> str:
        """Return the name of a loop's counter, or the blank where the body does not read it."""
        return self.name(loop.counter) if loop.counter in mentioned(loop.body) else self.blank

    def storing(self, entry: Entry) -> Assign:
        return Assign(tuple(self.interface.fields)[: entry.size], entry.call)

    def colon_range(self, loop: Loop) -> str:
        bounds = [loop.start, *[integer(loop.step)] * (loop.step != 1), last_value(loop)]
        return ":".join(self.text(bound, Binding.PRODUCT) for bound in bounds)

    def forwarded(self, statement: Return) -> Call | None:
        """Return the call whose several results a return passes on, if it does."""
        value = statement.values[0]
        return value if isinstance(value, Call) and len(value.function.results) > 1 else None

    def is_last(self, statement: Return, block: Block | None = None) -> bool:
        """Say whether the function would end at a return even if it were no jump."""
        for last in (self.function.body if block is None else block)[-1:]:
            if isinstance(last, If):
                return self.is_last(statement, last.then) or self.is_last(statement, last.otherwise)
            return last is statement
        return False

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Assign((target,), Operation("+" | "-" | "*" | "/" as sign, (first, second)) as value):
                if self.compound and first == target and not self.callee(value):
                    return [self.compound.format(self.text(target), sign, self.text(second))]
        return super().statement(statement)

    def expression(self, node: Expression) -> Text:
        if isinstance(node, Number) and node.type == OUTCOME:
            return self.outcome(list(OUTCOMES)[int(node.value)]), Binding.ATOM
        return super().expression(node)

    def operation(self, node: Operation) -> Text:
        form = self.forms.get(f"{node.operands[0].type} {node.operator}", self.forms.get(node.operator))
        if form is None:
            return super().operation(node)
        template, binding = form
        return template.format(*(self.text(operand, Binding.ATOM) for operand in node.operands)), binding
