"""Fit kernel functions to what a language has, and clear away what its compiler would warn about."""

import math
from collections.abc import Callable, Collection
from dataclasses import replace
from fractions import Fraction
from itertools import count

from symtrunc.errors import UnavailableError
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
    Loop,
    Number,
    Operation,
    Return,
    Select,
    Statement,
    Table,
    Variable,
    apply,
    walk,
)
from symtrunc.kernel.work import iterates
from symtrunc.targets.fills import Fills
from symtrunc.targets.flow import assigned, drop_dead_stores, mentioned
from symtrunc.targets.naming import named
from symtrunc.targets.printer import last_value
from symtrunc.targets.runtime import load
from symtrunc.targets.tidy import tidy


def literal(value: float) -> Expression:
    if math.isfinite(value):
        return nodes.real(repr(value))
    return nodes.NAN if math.isnan(value) else nodes.INF if value > 0 else apply("neg", nodes.INF)


def _is_literal(node: Expression) -> bool:
    return all(isinstance(part, Number | Constant | Operation) for part in walk([node]))


def _needs_guard(node: Expression) -> bool:
    return any(
        (isinstance(part, Call) and iterates(part.function))
        or (isinstance(part, Element) and not isinstance(part.index, Number))
        for part in walk([node])
    )


class Rewriter:
    """Replaces operations by their `fills`, and drops dead work and unused parameters.

    With `eager`, for a language that has no lazy expressions, an `if` takes the place of each but the choices
    that `merges` accepts. A function that has one of the `public` names gives it up.
    """

    def __init__(
        self, fills: Fills, eager: bool, merges: Callable[[Select], bool], public: Collection[str]
    ) -> None:
        self.merges, self.public = merges, public
        self.fills = {operator: fill.function() for operator, fill in fills.items()}
        self.eager = eager
        self.done: dict[Function, Function] = {}
        self.tables: dict[tuple[Fraction, ...], Table] = {}  # equal values make one table, whatever its name

    def call(self, call: Call) -> Call:
        """Return the same call of the rewritten function."""
        old = call.function
        if old.opaque:
            raise UnavailableError(
                f"This test cannot be exported: {old.opaque.reason}. "
                "Run it with shape.lambdify() or `symtrunc run`."
            )
        if old not in self.done:
            readable = named(tidy(replace(old, body=drop_dead_stores(old.body)[0])))
            body, _ = drop_dead_stores(_Body(self, old).block(readable.body))
            used = set(mentioned(body))
            name = f"compute_{old.name}" if old.name in self.public else old.name
            parameters = tuple(parameter for parameter in old.parameters if parameter in used)
            self.done[old] = replace(old, name=name, parameters=parameters, body=body)
        new = self.done[old]
        passed = dict(zip(old.parameters, call.arguments, strict=True))
        return Call(new, tuple(passed[parameter] for parameter in new.parameters))


class _Body:
    """The rewriting of one function. Expressions add the statements that they need to `out`."""

    def __init__(self, rewriter: Rewriter, function: Function) -> None:
        self.rewriter = rewriter
        self.fills = {operator: fill for operator, fill in rewriter.fills.items() if fill != function}
        self.serial = count()
        self.ends: dict[Variable, list[int]] = {}  # the literal bounds of each counter's latest loop

    def block(self, block: Block) -> Block:
        out: list[Statement] = []
        for statement in block:
            self.statement(statement, out)
            if nodes.ends(out):
                break
        return tuple(out)

    def statement(self, statement: Statement, out: list[Statement]) -> None:
        match statement:
            case Assign(targets, Select(condition, then, otherwise) as choice) if self.needs_branch(choice):
                self.statement(If(condition, (Assign(targets, then),), (Assign(targets, otherwise),)), out)
            case Return((Select(condition, then, otherwise) as choice,)) if self.needs_branch(choice):
                self.statement(If(condition, (Return((then,)),), (Return((otherwise,)),)), out)
            case Assign(targets, value):
                places = tuple(self.element(t, out) if isinstance(t, Element) else t for t in targets)
                if places != (value := self.expression(value, out),):
                    out.append(Assign(places, value))
            case Return(values) if out and isinstance(last := out[-1], Assign) and last.targets == values:
                out[-1] = Return((last.value,))  # so a return may now hold a call with several results
            case Return(values):
                out.append(Return(tuple(self.expression(value, out) for value in values)))
            case If(condition, then, otherwise):
                out += self.branch(self.expression(condition, out), then, otherwise)
            case Loop(counter, start, stop, body):
                start, stop = self.expression(start, out), self.expression(stop, out)
                if set(mentioned([stop])).intersection(assigned(body)):  # C reads the bound on every pass
                    stop = self.held("last", stop, out)
                bounds = start, last_value(statement)
                self.ends[counter] = [int(bound.value) for bound in bounds if isinstance(bound, Number)]
                out.append(replace(statement, start=start, stop=stop, body=self.block(body)))
            case _:
                out.append(statement)

    def needs_branch(self, choice: Select) -> bool:
        return self.rewriter.eager and not self.rewriter.merges(choice)

    def branch(self, condition: Expression, then: Block, otherwise: Block) -> Block:
        if isinstance(condition, Number):
            return self.block(then if condition.value else otherwise)
        return (If(condition, self.block(then), self.block(otherwise)),)

    def held(self, name: str, value: Expression, out: list[Statement]) -> Variable:
        variable = Variable(f"{name}#rewrite {next(self.serial)}", value.type)
        self.statement(Assign((variable,), value), out)
        return variable

    def element(self, node: Element, out: list[Statement]) -> Element:
        index = self.expression(node.index, out)
        if self.rewriter.eager and self.seems_astray(index, node.array):
            index = self.held("place", index, out)
        if isinstance(node.array, Table):
            return Element(self.rewriter.tables.setdefault(node.array.values, node.array), index)
        return Element(node.array, index)

    def seems_astray(self, index: Expression, array: Array | Table) -> bool:
        """Say whether an index leaves its array at an end of its loop. gfortran warns, whatever guards it."""
        match mentioned([index]):
            case [Variable() as counter] if counter in self.ends:
                at = load(Function("index", (counter,), ("int",), (Return((index,)),)))
                size = array.size if isinstance(array, Array) else len(array.values)
                return not all(0 <= at(end) < size for end in self.ends[counter])
        return False

    def expression(self, node: Expression, out: list[Statement]) -> Expression:
        eager = self.rewriter.eager
        match node:
            case Element():
                return self.element(node, out)
            case Call(function, arguments):
                return self.rewriter.call(Call(function, tuple(self.expression(a, out) for a in arguments)))
            case Select(condition, nodes.TRUE, otherwise):
                return self.expression(apply("or", condition, otherwise), out)
            case Select(condition, then, nodes.FALSE):
                return self.expression(apply("and", condition, then), out)
            case Select() if self.needs_branch(node):
                return self.held("choice", node, out)
            case Select():
                return Select(
                    *(self.expression(part, out) for part in (node.condition, node.then, node.otherwise))
                )
            case Operation("and", (first, second)) if eager and _needs_guard(second):
                return self.held("both", Select(first, second, nodes.FALSE), out)
            case Operation("or", (first, second)) if eager and _needs_guard(second):
                return self.held("either", Select(first, nodes.TRUE, second), out)
            case Operation(operator, operands, kind):
                operands = tuple(self.expression(operand, out) for operand in operands)
                return self.operation(Operation(operator, operands, kind))
        return node

    def operation(self, node: Operation) -> Expression:
        if node.operator != "neg" and node.type != "int" and _is_literal(node):
            value = load(Function("constant", (), (node.type,), (Return((node,)),)))()
            if node.type == "bool":
                return nodes.TRUE if value else nodes.FALSE
            if not 1e-300 < abs(value) < math.inf:  # Fortran refuses to compile log(0.0) or exp(-800.0)
                return literal(value)
        fill = self.fills.get(node.operator)
        if not fill or node.operands[0].type != "real" or _is_plain_power(node):
            return node
        split = len(fill.parameters) > len(node.operands)
        return self.rewriter.call(Call(fill, _as_quotient(*node.operands) if split else node.operands))


def _as_quotient(node: Expression) -> tuple[Expression, ...]:
    return node.operands if isinstance(node, Operation) and node.operator == "/" else (node, nodes.real(1))


def _is_plain_power(node: Operation) -> bool:
    match node:
        case Operation("pow", (_, Number(exponent))):
            return exponent.denominator == 1 and abs(exponent) < 2**31
    return False
