"""Read the statements of a routine."""

import ast
import operator
from collections.abc import Sequence
from typing import Any

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Block,
    Call,
    Element,
    Function,
    If,
    Jump,
    Loop,
    Number,
    Return,
    Table,
    Type,
    Variable,
    integer,
    walk,
)
from symtrunc.kernel.reader.expressions import ExpressionReader
from symtrunc.kernel.reader.scalars import convert, is_fixed, lift
from symtrunc.kernel.reader.source import TYPES, RoutineError, Source


class Reader(ExpressionReader):
    def __init__(self, routine: Source, fixed: dict[str, Any]) -> None:
        super().__init__(routine)
        self.parameters: list[Variable] = []
        self.results: tuple[Type, ...] | None = None
        fixed = (routine.source.__kwdefaults__ or {}) | fixed
        for name, kind in routine.parameters.items():
            if kind:
                self.scope[name] = Variable(name, kind)
            else:
                self.scope[name] = [Variable(f"{name}.{i}") for i in range(fixed.pop(name, 0))]
            self.parameters += self.sequence(self.scope[name])
        expected = {argument.arg for argument in routine.definition.args.kwonlyargs}
        if expected != set(fixed):
            raise RoutineError(f"{routine.source.__name__} needs {sorted(expected)}, not {sorted(fixed)}")
        self.scope.update(fixed)
        self.variant = f"_order{fixed['order']}" if "order" in fixed else ""

    def function(self) -> Function:
        definition = self.routine.definition
        body = self.block(definition.body)
        if self.results is None or not nodes.ends(body):
            raise RoutineError(f"{definition.name} can reach its end without a return")
        comment = (ast.get_docstring(definition) or "").partition("\n")[0]
        name = definition.name.lstrip("_") + self.variant
        native, rare = self.routine.native, self.routine.rare
        return Function(name, tuple(self.parameters), self.results, body, comment, native, rare=rare)

    def block(self, body: list[ast.stmt]) -> Block:
        outer, self.statements = self.statements, []
        for statement in body:
            try:
                self.statement(statement)
            except (TypeError, KeyError, ValueError, IndexError) as error:
                code = self.routine.source.__code__
                line = code.co_firstlineno + statement.lineno - 1
                raise RoutineError(f"{code.co_filename}:{line}: {error!r}") from error
            if nodes.ends(self.statements):
                break
        inner, self.statements = self.statements, outer
        return tuple(inner)

    def statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.AnnAssign(value=None):
                pass
            case ast.Assign([first, *others], value):
                self.assign(first, self.value(value))
                for other in others:
                    self.assign(other, self.value(first))
            case ast.AnnAssign(target, annotation, ast.expr() as value):
                kind = TYPES.get(ast.unparse(annotation))
                self.assign(target, convert(self.value(value), kind) if kind else self.value(value))
            case ast.AugAssign(target, op, value):
                self.assign(target, self.binary(op, self.value(target), self.value(value)))
            case ast.If(test, body, orelse):
                condition = self.value(test)
                if is_fixed(condition):
                    chosen = self.block(body if condition else orelse)
                    self.statements += chosen
                else:
                    branch = If(convert(condition, "bool"), self.block(body), self.block(orelse))
                    self.statements.append(branch)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds), body, []):
                self.loop(name, [self.value(bound) for bound in bounds], body)
            case ast.Break() | ast.Continue():
                self.statements.append(Jump("break" if isinstance(statement, ast.Break) else "continue"))
            case ast.Return(ast.expr() as value):
                self.give(self.sequence(self.value(value)))
            case _:
                raise TypeError(f"a routine cannot hold this {type(statement).__name__}")

    def loop(self, name: str, bounds: list[Any], body: list[ast.stmt]) -> None:
        start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
        if name in self.scope.maps[0] and name != "_":
            raise TypeError(f"the counter {name} is already in use")
        if is_fixed(start) and is_fixed(stop) and not range(start, stop, step):
            return
        counter = self.scope[name] = Variable(self.fresh("pass") if name == "_" else name, "int")
        block = self.block(body)
        self.scope.pop(name, None)
        if any(isinstance(node, Assign) and counter in node.targets for node in walk(block)):
            raise TypeError(f"the counter {name} is assigned")
        bounds = [convert(start, "int"), convert(stop, "int")]
        self.statements.append(Loop(counter, bounds[0], bounds[1], block, operator.index(step)))

    def give(self, values: list[Any]) -> None:
        annotation = ast.unparse(self.routine.definition.returns or ast.Name("float"))
        words = annotation.removeprefix("tuple[").removesuffix("]").split(", ")
        declared = words if all(word in TYPES for word in words) else ["float"] * len(values)
        results = tuple(TYPES[word] for word in declared)
        if self.results not in (None, results):
            raise TypeError(f"{len(results)} results here, and another number earlier")
        self.results = results
        self.statements.append(Return(tuple(convert(*pair) for pair in zip(values, results, strict=True))))

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            self.store(self.unpacked(target.elts, self.types(value)), value)
        elif isinstance(target, ast.Name) and self.is_sequence(target.id, value):
            fresh = target.id not in self.scope.maps[0] and not self.in_loop(target)
            places = self.elements(target.id, len(self.types(value)))
            self.store(places, value, zeroed=fresh)
        elif isinstance(target, ast.Name):
            self.store([self.place(target, lift(value).type)], value)
        else:
            self.store(self.sequence(self.value(target)), value)

    def is_sequence(self, name: str, value: Any) -> bool:
        several = isinstance(value, Call) and len(value.function.results) > 1
        return several or isinstance(value, list | Array | Table) or isinstance(self.scope.get(name), Array)

    def in_loop(self, node: ast.AST) -> bool:
        loops = (loop for loop in ast.walk(self.routine.definition) if isinstance(loop, ast.For))
        return any(node in ast.walk(loop) for loop in loops)

    def unpacked(self, targets: list[ast.expr], types: Sequence[Type]) -> list[Any]:
        places: list[Any] = []
        for target in targets:
            if isinstance(target, ast.Starred) and isinstance(target.value, ast.Name):
                size = len(types) - len(targets) + 1
                if target.value.id == "_":
                    places += [self.place(target.value, kind) for kind in types[len(places) :][:size]]
                else:
                    places += self.elements(target.value.id, size)
            else:
                places.append(self.place(target, types[len(places)]))
        return places

    def place(self, target: ast.expr, kind: Type) -> Any:
        if not isinstance(target, ast.Name):
            return self.value(target)
        if target.id == "_":
            return Variable(self.fresh("unused"), kind)
        return self.scope.maps[0].setdefault(target.id, Variable(target.id, kind))

    def elements(self, name: str, size: int) -> list[Any]:
        return self.sequence(self.scope.maps[0].setdefault(name, Array(name, size)))

    def store(self, places: list[Any], value: Any, zeroed: bool = False) -> None:
        for place in places:
            if not isinstance(place.array if isinstance(place, Element) else place, Variable | Array):
                raise TypeError(f"{place!r} cannot be assigned")
        if isinstance(value, Call) and tuple(place.type for place in places) == value.function.results:
            self.statements.append(Assign(tuple(places), value))
            return
        values = [convert(item, place.type) for place, item in zip(places, self.sequence(value), strict=True)]
        for i, item in enumerate(values):
            if any(_may_alias(node, place) for place in places[:i] for node in walk([item])):
                values[i] = self.hold(item)[0]
        if len(values) > 3 and len(set(values)) == 1 and not zeroed and _is_whole_array(places):
            index = Variable(self.fresh("k"), "int")
            fill = Assign((Element(places[0].array, index),), values[0])
            self.statements.append(Loop(index, integer(0), integer(len(places)), (fill,)))
            return
        for place, item in zip(places, values, strict=True):
            if item != place and not (zeroed and item == nodes.real(0)):
                self.statements.append(Assign((place,), item))


def _may_alias(node: nodes.Node, place: Variable | Element) -> bool:
    if isinstance(node, Element) and isinstance(place, Element) and node.array == place.array:
        return node == place or not (isinstance(node.index, Number) and isinstance(place.index, Number))
    return node == place


def _is_whole_array(places: list[Any]) -> bool:
    array = getattr(places[0], "array", None)
    return isinstance(array, Array) and places == [Element(array, integer(i)) for i in range(array.size)]
