"""Declarations, for the languages in which a variable belongs to a block."""

from __future__ import annotations

from abc import abstractmethod

from symtrunc.kernel.nodes import Array, Assign, Block, Function, If, Loop, Statement, Variable, walk
from symtrunc.targets.flow import is_rewritten, mentioned, reads_first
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
        mentions = [mentioned([statement]) for statement in block]
        last_use = {variable: i for i, variables in enumerate(mentions) for variable in variables}
        for i, statement in enumerate(block):
            counters = {node.counter for node in walk([statement]) if isinstance(node, Loop)}
            new = [v for v in mentions[i] if isinstance(v, Variable) and v not in self.declared]
            lifetimes = {v: block[i : last_use[v] + 1] for v in new if v not in counters}
            lines += self.introduce(statement, lifetimes)
        self.declared = outer
        return self.indent(lines)

    def introduce(self, statement: Statement, lifetimes: dict[Variable, Block]) -> list[str]:
        """Print a statement, given the statements over which each of its new variables is used."""
        unset = {variable for variable, life in lifetimes.items() if reads_first(life, variable)}
        if isinstance(statement, Assign) and not unset and tuple(lifetimes) == statement.targets:
            self.declared.update(lifetimes)
            return self.initialise(statement, [is_rewritten(life, v) for v, life in lifetimes.items()])
        lines = []
        for variable, life in lifetimes.items():
            if variable in unset or len(life) > 1 or not isinstance(statement, If | Loop):
                self.declared.add(variable)
                lines += self.declare(
                    variable, variable in unset or is_rewritten(life, variable), variable in unset
                )
        counter = {statement.counter} if isinstance(statement, Loop) else set()
        self.declared |= counter
        lines += self.statement(statement)
        self.declared -= counter
        return lines

    def counting(self, loop: Loop) -> str:
        """Return the three clauses of a C-like `for`."""
        i, step = self.name(loop.counter), loop.step
        advance = {1: f"{i}++", -1: f"{i}--"}.get(step, f"{i} += {step}")
        bound = self.text(loop.stop, Binding.SUM)
        return f"{i} = {self.text(loop.start)}; {i} {'<' if step > 0 else '>'} {bound}; {advance}"
