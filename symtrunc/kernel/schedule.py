"""Put a graph in order: shared values get a variable, and guarded work stays behind its guard."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from symtrunc.kernel import nodes
from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.nodes import Assign, Expression, Function, If, Return, Statement, Variable

_LONGEST_EXPRESSION = 16  # nodes: about one line of printed code


@dataclass
class _Scope:
    """A block being written, the values that it is certain to need, and those already in variables."""

    certain: int
    held: dict[Value, tuple[Expression, ...]]
    statements: list[Statement] = field(default_factory=list)

    def arm(self, value: Value) -> _Scope:
        return _Scope(value.certain, dict(self.held))


def schedule(
    graph: Graph, name: str, parameters: Sequence[Value], result: Value, comment: str = ""
) -> Function:
    """Return the Function that computes `result` from `parameters`, which are leaves."""
    variables = tuple(parameter.detail for parameter in parameters)
    costly = graph.members(result.below & graph.iterating)
    writer = _Writer(graph, variables, [result])
    body = writer.body(result, {})
    if any(writer.written[call] > 1 for call in costly):
        guarded = _guard_calls(graph, result, costly)
        body = _Writer(graph, variables, [*guarded.values(), result]).body(result, guarded)
    return Function(name, variables, result.types, body, comment)


def _guard_calls(graph: Graph, result: Value, calls: Sequence[Value]) -> dict[Value, Value]:
    """Give each call the condition under which some branch needs it, so that it is made once, up front."""
    guarded = {}
    for position, call in enumerate(calls):
        pending = sum(later.bit for later in calls[position:])

        def known(condition: Value, pending: int = pending) -> bool:
            return not condition.below & pending

        unused = [
            graph.nan if kind == "real" else graph.leaf(nodes.Number(nodes.FALSE.value, kind))
            for kind in call.types
        ]
        guarded[call] = graph.choose(graph.reaches(result, call, known), call, graph.join(*unused))
    return guarded


class _Writer:
    def __init__(self, graph: Graph, parameters: Sequence[Variable], roots: Sequence[Value]) -> None:
        self.graph = graph
        self.taken = {parameter.name for parameter in parameters}
        self.written: Counter[Value] = Counter()
        self.certain = below = 0
        for root in roots:
            below |= root.below
            self.certain |= root.certain
        self.uses = Counter(operand for value in graph.members(below) for operand in value.operands)

    def body(self, result: Value, guarded: dict[Value, Value]) -> nodes.Block:
        scope = _Scope(self.certain, {})
        for call, value in guarded.items():
            scope.held[call] = self._hold(call, self._write(value, scope), scope)
        return self._finish(result, scope)

    def _finish(self, value: Value, scope: _Scope) -> nodes.Block:
        if value.operator != "choice" or value in scope.held:
            values = self._write(value, scope)
            return (*scope.statements, Return(values))
        condition = self._open(value, scope)
        then, otherwise = (self._finish(arm, scope.arm(arm)) for arm in value.operands[1:])
        if len(then) > len(otherwise):
            condition, then, otherwise = _negate(condition), otherwise, then
        return (*scope.statements, If(condition, then), *otherwise)

    def _write(self, value: Value, scope: _Scope) -> tuple[Expression, ...]:
        if value in scope.held:
            return scope.held[value]
        if value.operator == "leaf":
            return (value.detail,)
        self.written[value] += 1
        parts = self._choice(value, scope) if value.operator == "choice" else self._operation(value, scope)
        long = any(sum(1 for _ in nodes.walk([part])) > _LONGEST_EXPRESSION for part in parts)
        if self.uses[value] > 1 or value in self.graph.names or long:
            parts = scope.held[value] = self._hold(value, parts, scope)
        return parts

    def _operation(self, value: Value, scope: _Scope) -> tuple[Expression, ...]:
        operands = tuple(part for operand in value.operands for part in self._write(operand, scope))
        match value.operator:
            case "tuple":
                return operands
            case "part":
                return (operands[value.detail],)
            case "call" if len(value.types) > 1:
                targets = self._variables(value)
                scope.statements.append(Assign(targets, nodes.Call(value.detail, operands)))
                return targets
            case "call":
                return (nodes.Call(value.detail, operands),)
        return (nodes.apply(value.operator, *operands),)

    def _open(self, choice: Value, scope: _Scope) -> Expression:
        """Write a choice's condition, and what its arms share with each other or the rest of the block."""
        condition, then, otherwise = choice.operands
        (test,) = self._write(condition, scope)
        for shared in self.graph.members((then.below | otherwise.below) & scope.certain):
            if self.uses[shared] > 1:
                self._write(shared, scope)
        return test

    def _choice(self, choice: Value, scope: _Scope) -> tuple[Expression, ...]:
        condition = self._open(choice, scope)
        arms = [scope.arm(arm) for arm in choice.operands[1:]]
        parts = [self._write(value, arm) for value, arm in zip(choice.operands[1:], arms, strict=True)]
        if len(choice.types) == 1 and not any(arm.statements for arm in arms):
            select = nodes.Select(condition, parts[0][0], parts[1][0])
            if sum(1 for _ in nodes.walk([select])) <= _LONGEST_EXPRESSION:
                return (select,)
        targets = self._variables(choice)
        then, otherwise = (
            (
                *arm.statements,
                *(Assign((target,), part) for target, part in zip(targets, values, strict=True)),
            )
            for arm, values in zip(arms, parts, strict=True)
        )
        scope.statements.append(If(condition, then, otherwise))
        return targets

    def _hold(self, value: Value, parts: tuple[Expression, ...], scope: _Scope) -> tuple[Expression, ...]:
        held: list[Expression] = []
        for part in parts:
            if nodes.children(part):
                held.append(variable := self._variable(self.graph.names.get(value, "t"), part.type))
                scope.statements.append(Assign((variable,), part))
            else:
                held.append(part)
        return tuple(held)

    def _variables(self, value: Value) -> tuple[Variable, ...]:
        return tuple(self._variable(self.graph.names.get(value, "t"), kind) for kind in value.types)

    def _variable(self, stem: str, kind: nodes.Type) -> Variable:
        name, number = stem, 0
        while name in self.taken or name == "t":
            number += 1
            name = f"{stem}{number}" if stem == "t" else f"{stem}_{number}"
        self.taken.add(name)
        return Variable(name, kind)


def _negate(condition: Expression) -> Expression:
    if isinstance(condition, nodes.Operation) and condition.operator == "not":
        return condition.operands[0]
    return nodes.apply("not", condition)
