"""Computations as a graph in which equal work is one value, before any order is chosen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
from typing import Any

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Function, Type
from symtrunc.kernel.work import Work, iterates

_COSTLY = 100  # operations


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """An operation of `nodes`, or a "leaf", "call", "tuple", "part" (of a tuple) or "choice".

    A choice works out only the arm that its condition picks. Sets of values are bit masks: `below` holds all
    that this value may need, and `certain` all that it needs on every path. Both include its own `bit`.
    """

    operator: str
    operands: tuple[Value, ...]
    detail: Any
    types: tuple[Type, ...]
    bit: int
    below: int
    certain: int


class Graph:
    """Makes values, each once, and drops operations that change nothing."""

    def __init__(self) -> None:
        self.values: dict[tuple[Any, ...], Value] = {}
        self.names: dict[Value, str] = {}
        self.costly = 0  # the calls that are worth a guard
        self.iterating = 0  # those of them that loop
        self._work = Work()
        self.zero, self.one = self.number(0), self.number(1)
        self.true, self.false = self.leaf(nodes.TRUE), self.leaf(nodes.FALSE)
        self.nan, self.inf = self.leaf(nodes.NAN), self.leaf(nodes.INF)

    def leaf(self, node: nodes.Number | nodes.Constant | nodes.Variable) -> Value:
        return self._make("leaf", (), node, (node.type,))

    def number(self, value: int | Fraction) -> Value:
        return self.leaf(nodes.real(value))

    def named(self, name: str, value: Value) -> Value:
        """Suggest a name for the variable that will hold a value."""
        self.names.setdefault(value, name)
        return value

    def apply(self, operator: str, *operands: Value) -> Value:
        if len(operands) > 2:
            return reduce(lambda left, right: self.apply(operator, left, right), operands)
        first, last = operands[0], operands[-1]
        match operator:
            case "+" | "*" | "min" | "max" if len(operands) == 1:
                return first
            case "min" | "max" if first is last:
                return first
            case "and" if self.true in operands:
                return last if first is self.true else first
            case "+" | "-" if last is self.zero:
                return first
            case "+" if first is self.zero:
                return last
            case "+" | "-" if last.operator == "neg":
                return self.apply("-" if operator == "+" else "+", first, last.operands[0])
            case "+" if first.operator == "neg":
                return self.apply("-", last, first.operands[0])
            case "*" | "/" if last is self.one:
                return first
            case "*" if first is self.one:
                return last
            case "neg" if first.operator == "-":
                return self.apply("-", *reversed(first.operands))
            case "neg" | "not" if first.operator == operator:
                return first.operands[0]
            case "neg" | "abs" if first.operator == "leaf" and isinstance(first.detail, nodes.Number):
                return self.number(-first.detail.value if operator == "neg" else abs(first.detail.value))
            case "abs" if first.operator in ("neg", "abs"):
                return self.apply("abs", first.operands[0])
            case "abs" if self.is_never_negative(first):
                return first
            case "isfinite" if first.operator == "neg":
                return self.apply("isfinite", first.operands[0])
            case "not" if first in (self.true, self.false):
                return self.false if first is self.true else self.true
        result = nodes.apply(operator, *(nodes.Variable("", operand.types[0]) for operand in operands))
        return self._make(operator, operands, None, (result.type,))

    def every(self, conditions: Iterable[Value]) -> Value:
        return reduce(
            lambda left, right: self.choose(left, right, self.false), dict.fromkeys(conditions), self.true
        )

    def some(self, conditions: Iterable[Value]) -> Value:
        return reduce(
            lambda left, right: self.choose(left, self.true, right), dict.fromkeys(conditions), self.false
        )

    def choose(self, condition: Value, then: Value, otherwise: Value) -> Value:
        if condition is self.true or then is otherwise:
            return then
        if condition is self.false:
            return otherwise
        if otherwise is self.false and then in (self.true, condition):
            return condition
        if then is self.true and otherwise in (self.false, condition):
            return condition
        cheap = not (then.below | otherwise.below) & self.costly & ~condition.certain
        if otherwise is self.false and cheap:
            return self.apply("and", condition, then)
        if then is self.true and cheap:
            return self.apply("or", condition, otherwise)
        if condition.operator == "not":
            return self.choose(condition.operands[0], otherwise, then)
        return self._make("choice", (condition, then, otherwise), None, then.types)

    def first(self, cases: Sequence[tuple[Value, Value]], default: Value) -> Value:
        """Return the value of the first (condition, value) that holds."""
        return reduce(lambda rest, case: self.choose(case[0], case[1], rest), reversed(cases), default)

    def call(self, function: Function, *arguments: Value) -> Value:
        call = self._make("call", arguments, function, function.results)
        self.iterating |= call.bit * iterates(function)
        self.costly |= self.iterating | call.bit * (self._work.of(function) > _COSTLY)
        return call

    def join(self, *parts: Value) -> Value:
        if len(parts) == 1:
            return parts[0]
        return self._make("tuple", parts, None, tuple(part.types[0] for part in parts))

    def split(self, value: Value) -> tuple[Value, ...]:
        if value.operator == "tuple":
            return value.operands
        if len(value.types) == 1:
            return (value,)
        return tuple(self._make("part", (value,), index, (kind,)) for index, kind in enumerate(value.types))

    def members(self, mask: int) -> list[Value]:
        """Return the values in a set, each after its operands."""
        return [value for value in self.values.values() if value.bit & mask]

    def reaches(self, root: Value, target: Value, known: Callable[[Value], bool]) -> Value:
        """Return a condition that holds wherever `root` needs `target`, testing only `known` conditions."""

        @cache
        def visit(value: Value) -> Value:
            if value.certain & target.bit:
                return self.true
            if not value.below & target.bit:
                return self.false
            if value.operator == "choice" and known(value.operands[0]):
                return self.choose(value.operands[0], *map(visit, value.operands[1:]))
            return self.some(map(visit, value.operands))

        return visit(root)

    def is_never_negative(self, value: Value, known: frozenset[Value] = frozenset()) -> bool:
        """Say whether a value is NaN or at least 0 whatever the rounding, given some `known` to be so."""
        match value.operator, value.operands:
            case _ if value in known:
                return True
            case "leaf", _:
                node = value.detail
                return node.value >= 0 if isinstance(node, nodes.Number) else isinstance(node, nodes.Constant)
            case "*", (first, second) if first is second:
                return True
            case (("+" | "*" | "/" | "log1p"), operands):
                return all(self.is_never_negative(operand, known) for operand in operands)
            case "choice", (condition, then, otherwise):
                rest = known | self.positive_unless(condition, known)
                return self.is_never_negative(then, known) and self.is_never_negative(otherwise, rest)
        return value.operator in ("abs", "sqrt", "exp")

    def positive_unless(self, condition: Value, known: frozenset[Value]) -> frozenset[Value]:
        """Return values that are positive or NaN where a condition fails."""
        match condition.operator, condition.operands:
            case "or", parts:
                return frozenset().union(*(self.positive_unless(part, known) for part in parts))
            case ("<=", (large, small)) | (">=", (small, large)):
                negated = self.apply("neg", self.apply("+", small, self.apply("neg", large)))
                found = {self.apply("-", large, small), negated}
                return frozenset(found | {large} if self.is_never_negative(small, known) else found)
        return frozenset()

    def _make(
        self, operator: str, operands: tuple[Value, ...], detail: Any, types: tuple[Type, ...]
    ) -> Value:
        key = (operator, operands, detail)
        if key not in self.values:
            bit = below = certain = 1 << len(self.values)
            for operand in operands:
                below |= operand.below
                certain |= operand.certain
            if operator == "choice":
                condition, then, otherwise = operands
                certain = bit | condition.certain | (then.certain & otherwise.certain)
            self.values[key] = Value(operator, operands, detail, types, bit, below, certain)
        return self.values[key]
