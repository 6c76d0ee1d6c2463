"""Python's operators and built-in functions, on nodes and on values that are fixed at compile time."""

import ast
import builtins
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Call,
    Expression,
    Number,
    Select,
    Table,
    Type,
    apply,
    integer,
)

OPERATORS: dict[type[ast.AST], tuple[str, Callable[[Any, Any], Any]]] = {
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


def lift(value: Any) -> Expression:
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


def convert(value: Any, wanted: Type) -> Expression:
    node = lift(value)
    if (node.type, wanted) == ("int", "real"):
        return Number(node.value) if isinstance(node, Number) else apply("float", node)
    if node.type != wanted:
        raise TypeError(f"expected {wanted}, found {node.type}")
    return node


def unify(values: Sequence[Any], as_reals: bool = False) -> list[Expression]:
    lifted = [lift(value) for value in values]
    if as_reals or any(node.type == "real" for node in lifted):
        return [convert(node, "real") for node in lifted]
    return lifted


def is_fixed(value: Any) -> bool:
    return not isinstance(value, Expression)


def connect(word: str, values: Iterator[Any]) -> Any:
    """Join with `and` or `or`, reading no further than a fixed operand that settles the result."""
    open_terms = []
    for value in values:
        if not is_fixed(value):
            open_terms.append(convert(value, "bool"))
        elif bool(value) == (word == "or"):
            return bool(value)
    if len(open_terms) > 1:
        return apply(word, *open_terms)
    return open_terms[0] if open_terms else word == "and"


def builtin(callee: Any, items: list[Any]) -> Any:
    if callee in (list, tuple):
        return items
    if callee is len:
        return len(items)
    if callee in (float, int):
        value = lift(items[0])
        if value.type == "bool":
            value = Select(value, integer(1), integer(0))
        if callee is float:
            return convert(value, "real")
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
    return apply(name, *unify(items, as_reals=not on_ints))


def tabled(name: str, value: Any) -> Any:
    if isinstance(value, tuple) and value and all(isinstance(v, float | int | Fraction) for v in value):
        return Table(name.lstrip("_"), tuple(Fraction(str(v)) if isinstance(v, float) else v for v in value))
    return value
