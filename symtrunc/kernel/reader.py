"""Read the source of a routine into nodes. The subset of Python is described in `routine`."""

from __future__ import annotations

import ast
import builtins
import inspect
import math
import operator
import textwrap
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any, Generic, ParamSpec, TypeVar

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Block,
    Call,
    Element,
    Expression,
    Function,
    If,
    Jump,
    Loop,
    Number,
    Return,
    Select,
    Statement,
    Table,
    Type,
    Variable,
    apply,
    integer,
    walk,
)

P = ParamSpec("P")
R = TypeVar("R")

_TYPES: dict[str, Type] = {"float": "real", "int": "int", "bool": "bool"}
_OPERATORS: dict[type[ast.AST], tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", Fraction),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("pow", lambda a, b: a**b if b >= 0 else Fraction(a) ** b),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Is: ("is", operator.is_),
    ast.IsNot: ("is not", operator.is_not),
}
_PRIMITIVES = {
    getattr(module, name): name
    for module in (math, builtins)
    for name in (*nodes.PRIMITIVES, *nodes.PREDICATES)
    if hasattr(module, name)
}
_FOLDS = {sum: ("+", Fraction(0)), any: ("or", False), all: ("and", True)}


class RoutineError(Exception):
    """A routine steps outside the subset of Python that can be read."""


@dataclass(frozen=True, eq=False)
class Routine(Generic[P, R]):
    """Python source that stands for a kernel `Function`, or for a family of them."""

    source: Callable[P, R]
    native: str | Callable[..., Any] | None = None

    def __call__(self, *arguments: P.args, **fixed: P.kwargs) -> R:
        raise TypeError(f"only a routine can call {self.source.__name__}; load its .function() to run it")

    def function(self, **fixed: Any) -> Function:
        """Return the Function for these keyword-only parameters and sizes of packs."""
        return _specialise(self, **fixed)

    @cached_property
    def lines(self) -> list[str]:
        return textwrap.dedent(inspect.getsource(self.source)).splitlines()

    @cached_property
    def definition(self) -> ast.FunctionDef:
        (definition,) = ast.parse("\n".join(self.lines)).body
        assert isinstance(definition, ast.FunctionDef)
        return definition

    @cached_property
    def parameters(self) -> dict[str, Type | None]:
        """The type of each run-time parameter; None for a pack."""
        given = self.definition.args
        types = {a.arg: _TYPES.get(ast.unparse(a.annotation or a)) for a in (*given.posonlyargs, *given.args)}
        return types | ({given.vararg.arg: None} if given.vararg else {})


@lru_cache(maxsize=512, typed=True)
def _specialise(routine: Routine[..., Any], /, **fixed: Any) -> Function:
    return _Reader(routine, fixed).function()


def _lift(value: Any) -> Expression:
    """Turn a scalar that is known at compile time into a node."""
    match value:
        case bool():
            return nodes.TRUE if value else nodes.FALSE
        case int():
            return integer(value)
        case Fraction():
            return Number(value)
        case float() if value == math.pi or not math.isfinite(value):
            named = nodes.NAN if math.isnan(value) else nodes.PI if value == math.pi else nodes.INF
            return apply("neg", named) if value < 0 else named
        case float():
            return Number(Fraction(str(value)))
        case Call(function) if len(function.results) > 1:
            raise TypeError(f"{function.name} has several results")
    if not isinstance(value, Expression):
        raise TypeError(f"{value!r} is not a scalar")
    return value


def _convert(value: Any, wanted: Type) -> Expression:
    node = _lift(value)
    if (node.type, wanted) == ("int", "real"):
        return Number(node.value) if isinstance(node, Number) else apply("float", node)
    if node.type != wanted:
        raise TypeError(f"expected {wanted}, found {node.type}")
    return node


def _unify(values: Sequence[Any], as_reals: bool = False) -> list[Expression]:
    lifted = [_lift(value) for value in values]
    if as_reals or any(node.type == "real" for node in lifted):
        return [_convert(node, "real") for node in lifted]
    return lifted


def _is_fixed(value: Any) -> bool:
    return not isinstance(value, Expression)


def _connect(word: str, values: Iterator[Any]) -> Any:
    """Join with `and` or `or`, reading no further than a fixed operand that settles the result."""
    open_terms = []
    for value in values:
        if not _is_fixed(value):
            open_terms.append(_convert(value, "bool"))
        elif bool(value) == (word == "or"):
            return bool(value)
    if len(open_terms) > 1:
        return apply(word, *open_terms)
    return open_terms[0] if open_terms else word == "and"


class _Reader:
    """A value here is a node, an `Array`, a `Table`, a list of values, or a fixed Python object."""

    def __init__(self, routine: Routine[..., Any], fixed: dict[str, Any]) -> None:
        self.routine = routine
        self.scope: ChainMap[str, Any] = ChainMap({}, routine.source.__globals__, vars(builtins))
        self.statements: list[Statement] = []
        self.parameters: list[Variable] = []
        self.results: tuple[Type, ...] | None = None
        self.temporaries = 0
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

    def function(self) -> Function:
        definition = self.routine.definition
        body = self.block(definition.body)
        if self.results is None or not nodes.ends(body):
            raise RoutineError(f"{definition.name} can reach its end without a return")
        comment = (ast.get_docstring(definition) or "").partition("\n")[0]
        name = definition.name.lstrip("_")
        return Function(name, tuple(self.parameters), self.results, body, comment, self.routine.native)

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
                kind = _TYPES.get(ast.unparse(annotation))
                self.assign(target, _convert(self.value(value), kind) if kind else self.value(value))
            case ast.AugAssign(target, op, value):
                self.assign(target, self.binary(op, self.value(target), self.value(value)))
            case ast.If(test, body, orelse):
                condition = self.value(test)
                if _is_fixed(condition):
                    chosen = self.block(body if condition else orelse)
                    self.statements += chosen
                else:
                    branch = If(_convert(condition, "bool"), self.block(body), self.block(orelse))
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
        if _is_fixed(start) and _is_fixed(stop) and not range(start, stop, step):
            return
        counter = self.scope[name] = Variable(self.fresh("pass") if name == "_" else name, "int")
        block = self.block(body)
        self.scope.pop(name, None)
        if any(isinstance(node, Assign) and counter in node.targets for node in walk(block)):
            raise TypeError(f"the counter {name} is assigned")
        bounds = [_convert(start, "int"), _convert(stop, "int")]
        self.statements.append(Loop(counter, bounds[0], bounds[1], block, operator.index(step)))

    def give(self, values: list[Any]) -> None:
        annotation = ast.unparse(self.routine.definition.returns or ast.Name("float"))
        words = annotation.removeprefix("tuple[").removesuffix("]").split(", ")
        declared = all(word in _TYPES for word in words)
        results: tuple[Type, ...] = tuple(_TYPES[w] for w in words) if declared else ("real",) * len(values)
        if self.results not in (None, results):
            raise TypeError(f"{len(results)} results here, and another number earlier")
        self.results = results
        self.statements.append(Return(tuple(_convert(*pair) for pair in zip(values, results, strict=True))))

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            self.store(self.unpacked(target.elts, self.types(value)), value)
        elif isinstance(target, ast.Name) and self.is_sequence(target.id, value):
            fresh = target.id not in self.scope.maps[0] and not self.in_loop(target)
            places = self.elements(target.id, len(self.types(value)))
            self.store(places, value, zeroed=fresh)
        elif isinstance(target, ast.Name):
            self.store([self.place(target, _lift(value).type)], value)
        else:
            self.store(self.sequence(self.value(target)), value)

    def is_sequence(self, name: str, value: Any) -> bool:
        several = isinstance(value, Call) and len(value.function.results) > 1
        return several or isinstance(value, list | Array | Table) or isinstance(self.scope.get(name), Array)

    def in_loop(self, node: ast.AST) -> bool:
        loops = (loop for loop in ast.walk(self.routine.definition) if isinstance(loop, ast.For))
        return any(node in ast.walk(loop) for loop in loops)

    def types(self, value: Any) -> Sequence[Type]:
        if isinstance(value, Call):
            return value.function.results
        return [_lift(item).type for item in self.sequence(value)]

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
        values = [
            _convert(item, place.type) for place, item in zip(places, self.sequence(value), strict=True)
        ]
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
                return _tabled(name, self.scope[name])
            case ast.Attribute(owner, name):
                return _tabled(name, getattr(self.value(owner), name))
            case ast.Tuple(items) | ast.List(items):
                return self.items(items)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return self.unrolled(item, loops)
            case ast.Subscript(owner, index):
                return self.subscript(self.value(owner), index)
            case ast.UnaryOp(ast.Not(), operand):
                value = self.value(operand)
                return not value if _is_fixed(value) else apply("not", value)
            case ast.UnaryOp(ast.USub(), operand):
                value = self.value(operand)
                return -value if isinstance(value, int | Fraction) else apply("neg", _lift(value))
            case ast.BinOp(left, op, right):
                return self.binary(op, self.value(left), self.value(right))
            case ast.BoolOp(word, operands):
                return _connect("or" if isinstance(word, ast.Or) else "and", map(self.value, operands))
            case ast.Compare(left, relations, rights):
                terms = [self.value(term) for term in (left, *rights)]
                return _connect("and", map(self.binary, relations, terms, terms[1:]))
            case ast.IfExp(test, then, otherwise):
                condition = self.value(test)
                if _is_fixed(condition):
                    return self.value(then if condition else otherwise)
                first, second = _unify([self.value(then), self.value(otherwise)])
                return Select(_convert(condition, "bool"), first, _convert(second, first.type))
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
            ends = [part and self.value(part) for part in (index.lower, index.upper, index.step)]
            return self.sequence(owner)[slice(*ends)]
        position = self.value(index)
        if _is_fixed(position):
            return self.sequence(owner)[position]
        if not isinstance(owner, Array | Table):
            raise TypeError("only an array or a table takes a run-time index; copy the pack with list()")
        return Element(owner, _convert(position, "int"))

    def binary(self, op: ast.AST, left: Any, right: Any) -> Any:
        symbol, compute = _OPERATORS[type(op)]
        if isinstance(left, list | Array):
            return compute(self.sequence(left), right if symbol == "*" else self.sequence(right))
        if symbol.startswith("is") or (isinstance(left, int | str) and isinstance(right, int | str)):
            return compute(left, right)
        if symbol == "pow" and isinstance(left, Variable | Element) and right == 2:
            return apply("*", left, left)
        if symbol == "pow" and isinstance(left, Fraction) and isinstance(right, int):
            return left**right
        operands = _unify([left, right], as_reals=symbol in ("/", "pow"))
        if operands[0].type == "int" and (symbol, right) in (("+", 0), ("-", 0), ("*", 1)):
            return left
        return apply(symbol, *operands)

    def call(self, callee: Any, arguments: list[Any], fixed: dict[str, Any]) -> Any:
        if isinstance(callee, partial):
            return self.call(callee.func, [*callee.args, *arguments], callee.keywords | fixed)
        if callee is partial:
            return partial(*arguments, **fixed)
        if isinstance(callee, Routine):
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
            return Call(callee, tuple(_convert(item, parameter.type) for item, parameter in pairs))
        return _builtin(callee, flat)

    def bind(
        self, callee: Routine[..., Any], arguments: list[Any], fixed: dict[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """Add the sizes of the callee's packs to its compile-time parameters."""
        groups = [self.sequence(argument) for argument in arguments]
        sizes = {name: len(group) for name, group in zip(callee.parameters, groups, strict=False)}
        if rest := callee.definition.args.vararg:
            sizes[rest.arg] = sum(map(len, groups[len(callee.parameters) - 1 :]))
        packs = {name: size for name, size in sizes.items() if callee.parameters[name] is None}
        return groups, packs | {name: tuple(v) if isinstance(v, list) else v for name, v in fixed.items()}


def _builtin(callee: Any, items: list[Any]) -> Any:
    if callee in (list, tuple):
        return items
    if callee is len:
        return len(items)
    if callee in (float, int):
        value = _lift(items[0])
        if value.type == "bool":
            value = Select(value, integer(1), integer(0))
        if callee is float:
            return _convert(value, "real")
        return value if value.type == "int" else apply("int", value)
    if callee in _FOLDS:
        name, empty = _FOLDS[callee]
        if not items:
            return empty
    elif callee in _PRIMITIVES:
        name = _PRIMITIVES[callee]
    else:
        raise TypeError(f"{callee!r} is neither a primitive nor a routine")
    on_ints = name in ("abs", "min", "max", "+", "and", "or")
    if name in ("min", "max") and all(isinstance(item, int) for item in items):
        return callee(items)
    if on_ints and name != "abs" and len(items) == 1:
        return items[0]
    return apply(name, *_unify(items, as_reals=not on_ints))


def _tabled(name: str, value: Any) -> Any:
    if isinstance(value, tuple) and value and all(isinstance(v, float | int | Fraction) for v in value):
        return Table(name.lstrip("_"), tuple(Fraction(str(v)) if isinstance(v, float) else v for v in value))
    return value


def _may_alias(node: nodes.Node, place: Variable | Element) -> bool:
    if isinstance(node, Element) and isinstance(place, Element) and node.array == place.array:
        return node == place or not (isinstance(node.index, Number) and isinstance(place.index, Number))
    return node == place


def _is_whole_array(places: list[Any]) -> bool:
    array = getattr(places[0], "array", None)
    return isinstance(array, Array) and places == [Element(array, integer(i)) for i in range(array.size)]
