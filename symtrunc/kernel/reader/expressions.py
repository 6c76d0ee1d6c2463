"""Read the expressions of a routine."""

import ast
import builtins
from collections import ChainMap
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Call,
    Element,
    Expression,
    Function,
    Select,
    Statement,
    Table,
    Type,
    Variable,
    apply,
    integer,
)
from symtrunc.kernel.reader.scalars import OPERATORS, builtin, connect, convert, is_fixed, lift, tabled, unify
from symtrunc.kernel.reader.source import Source


class ExpressionReader:
    """A value here is a node, an `Array`, a `Table`, a list of values, or a fixed Python object."""

    def __init__(self, routine: Source) -> None:
        self.routine = routine
        self.scope: ChainMap[str, Any] = ChainMap({}, routine.source.__globals__, vars(builtins))
        self.statements: list[Statement] = []
        self.temporaries = 0

    def types(self, value: Any) -> Sequence[Type]:
        if isinstance(value, Call):
            return value.function.results
        return [lift(item).type for item in self.sequence(value)]

    def fresh(self, name: str) -> str:
        self.temporaries += 1
        return f"{name}#{self.temporaries}"

    def hold(self, value: Expression) -> list[Variable]:
        held = [Variable(self.fresh("held"), kind) for kind in self.types(value)]
        self.statements.append(Assign(tuple(held), value))
        return held

    def sequence(self, value: Any) -> list[Any]:
        """Return the items of a value; a scalar is its own only item."""
        match value:
            case Array(_, size):
                return [Element(value, integer(i)) for i in range(size)]
            case Table(_, values):
                return list(values)
            case Call(function) if len(function.results) > 1:
                return self.hold(value)
            case list() | tuple() | range():
                return list(value)
        return [value]

    def items(self, expressions: Sequence[ast.expr]) -> list[Any]:
        found = []
        for item in expressions:
            found += (
                self.sequence(self.value(item.value)) if isinstance(item, ast.Starred) else [self.value(item)]
            )
        return found

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(float()):
                line = self.routine.lines[node.lineno - 1].encode()
                return Fraction(line[node.col_offset : node.end_col_offset].decode())
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return tabled(name, self.scope[name])
            case ast.Attribute(owner, name):
                return tabled(name, getattr(self.value(owner), name))
            case ast.Tuple(items) | ast.List(items):
                return self.items(items)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return self.unrolled(item, loops)
            case ast.Subscript(owner, index):
                return self.subscript(self.value(owner), index)
            case ast.UnaryOp(ast.Not(), operand):
                value = self.value(operand)
                return not value if is_fixed(value) else apply("not", value)
            case ast.UnaryOp(ast.USub(), operand):
                value = self.value(operand)
                return -value if isinstance(value, int | Fraction) else apply("neg", lift(value))
            case ast.BinOp(left, op, right):
                return self.binary(op, self.value(left), self.value(right))
            case ast.BoolOp(word, operands):
                return connect("or" if isinstance(word, ast.Or) else "and", map(self.value, operands))
            case ast.Compare(left, relations, rights):
                terms = [self.value(term) for term in (left, *rights)]
                return connect("and", map(self.binary, relations, terms[:-1], terms[1:], strict=True))
            case ast.IfExp(test, then, otherwise):
                condition = self.value(test)
                if is_fixed(condition):
                    return self.value(then if condition else otherwise)
                first, second = unify([self.value(then), self.value(otherwise)])
                return Select(convert(condition, "bool"), first, convert(second, first.type))
            case ast.Call(callee, arguments, keywords):
                fixed = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                return self.call(self.value(callee), self.items(arguments), fixed)
        raise TypeError(f"a routine cannot hold {ast.unparse(node)}")

    def unrolled(self, item: ast.expr, loops: list[ast.comprehension]) -> list[Any]:
        if not loops:
            return [self.value(item)]
        loop, found = loops[0], []
        if not isinstance(loop.target, ast.Name) or loop.ifs:
            raise TypeError("a comprehension takes one name and no condition")
        for value in self.sequence(self.value(loop.iter)):
            self.scope = self.scope.new_child({loop.target.id: value})
            found += self.unrolled(item, loops[1:])
            self.scope = self.scope.parents
        return found

    def subscript(self, owner: Any, index: ast.expr) -> Any:
        if isinstance(index, ast.Slice):
            ends: list[Any] = [part and self.value(part) for part in (index.lower, index.upper, index.step)]
            return self.sequence(owner)[slice(*ends)]
        position = self.value(index)
        if is_fixed(position):
            return self.sequence(owner)[position]
        if not isinstance(owner, Array | Table):
            raise TypeError("only an array or a table takes a run-time index; copy the pack with list()")
        return Element(owner, convert(position, "int"))

    def binary(self, op: ast.AST, left: Any, right: Any) -> Any:
        symbol, compute = OPERATORS[type(op)]
        if isinstance(left, list | Array):
            return compute(self.sequence(left), right if symbol == "*" else self.sequence(right))
        if symbol.startswith("is") or (isinstance(left, int | str) and isinstance(right, int | str)):
            return compute(left, right)
        if symbol == "pow" and isinstance(left, Variable | Element) and right == 2:
            return apply("*", left, left)
        if symbol == "pow" and isinstance(left, Fraction) and isinstance(right, int):
            return left**right
        operands = unify([left, right], as_reals=symbol in ("/", "pow"))
        if operands[0].type == "int" and (symbol, right) in (("+", 0), ("-", 0), ("*", 1)):
            return left
        return apply(symbol, *operands)

    def call(self, callee: Any, arguments: list[Any], fixed: dict[str, Any]) -> Any:
        if isinstance(callee, partial):
            return self.call(callee.func, [*callee.args, *arguments], callee.keywords | fixed)
        if callee is partial:
            return partial(arguments[0], *arguments[1:], **fixed)
        if isinstance(callee, Source):
            arguments, fixed = self.bind(callee, arguments, fixed)
            callee = callee.function(**fixed)
        if callee is len and isinstance(arguments[0], Call):
            return len(arguments[0].function.results)
        if callee in (list, tuple) and isinstance(arguments[0], Call) and len(self.types(arguments[0])) > 1:
            return arguments[0]
        if callee is range:
            return range(*arguments)
        flat = [item for argument in arguments for item in self.sequence(argument)]
        if isinstance(callee, Function):
            pairs = zip(flat, callee.parameters, strict=True)
            return Call(callee, tuple(convert(item, parameter.type) for item, parameter in pairs))
        return builtin(callee, flat)

    def bind(
        self, callee: Source, arguments: list[Any], fixed: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Add the sizes of the callee's packs to its compile-time parameters."""
        groups = [self.sequence(argument) for argument in arguments]
        sizes = {name: len(group) for name, group in zip(callee.parameters, groups, strict=False)}
        if rest := callee.definition.args.vararg:
            sizes[rest.arg] = sum(map(len, groups[len(callee.parameters) - 1 :]))
        packs = {name: size for name, size in sizes.items() if callee.parameters[name] is None}
        return groups, packs | {name: tuple(v) if isinstance(v, list) else v for name, v in fixed.items()}
