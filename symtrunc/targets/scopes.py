"""Declarations, for the languages in which a variable belongs to a block."""

from abc import abstractmethod

from symtrunc.kernel.nodes import Array, Assign, Block, Function, If, Loop, Variable, walk
from symtrunc.targets.flow import mentioned, read_unset, rewritten
from symtrunc.targets.printer import Binding
from symtrunc.targets.target import Target


class ScopedTarget(Target):
    """Declares each variable in the innermost block that can hold it, with its first value if it can."""

    @abstractmethod
    def declare(self, variable: Variable, mutable: bool, preset: bool) -> list[str]:
        """Declare a variable ahead of its use; with `preset`, it needs a value to satisfy the compiler."""

    @abstractmethod
    def initialise(self, statement: Assign, mutable: list[bool]) -> list[str]:
        """Declare all the targets of an assignment, and make it."""

    def enter(self, function: Function) -> None:
        super().enter(function)
        self.declared: set[Variable | Array] = {*function.parameters, *self.arrays}

    def block(self, block: Block) -> list[str]:
        outer, lines = set(self.declared), []
        unset, mutable = read_unset(block), rewritten(block)
        mentions = [mentioned([statement]) for statement in block]
        last_use = {variable: i for i, variables in enumerate(mentions) for variable in variables}
        for i, statement in enumerate(block):
            counters = {node.counter for node in walk([statement]) if isinstance(node, Loop)}
            new = [
                v
                for v in mentions[i]
                if isinstance(v, Variable)
                and v not in self.declared
                and v not in counters
                and self.is_named(v)
            ]
            if isinstance(statement, If | Loop):  # what lives inside it alone is declared there
                new = [variable for variable in new if variable in unset or last_use[variable] > i]
            self.declared.update(new)
            fresh = isinstance(statement, Assign) and new == list(filter(self.is_named, statement.targets))
            if isinstance(statement, Assign) and fresh and unset.isdisjoint(new):
                lines += self.initialise(statement, [target in mutable for target in statement.targets])
                continue
            for variable in new:
                lines += self.declare(variable, variable in unset or variable in mutable, variable in unset)
            counter = {statement.counter} if isinstance(statement, Loop) else set()
            self.declared |= counter
            lines += self.statement(statement)
            self.declared -= counter
        self.declared = outer
        return self.indent(lines)

    def counting(self, loop: Loop) -> str:
        """Return the three clauses of a C-like `for`."""
        i, step = self.name(loop.counter), loop.step
        advance = {1: f"{i}++", -1: f"{i}--"}.get(step, f"{i} += {step}")
        bound = self.text(loop.stop, Binding.SUM)
        return f"{i} = {self.text(loop.start)}; {i} {'<' if step > 0 else '>'} {bound}; {advance}"
