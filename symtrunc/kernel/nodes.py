"""The nodes in which every numerical computation is stated, before any language is chosen.

A `Function` is pure: scalars in, one or several scalars out, no recursion. As in Python, a variable belongs
to its whole function, has one type, and may be assigned more than once (parameters too). Names may be any
text: a printer renames what its language cannot take, and tells apart functions that share a name.

Every target gives the nodes the same meaning:

- Reals follow IEEE 754 and nothing traps: log(0) = -inf, 1/0 = inf, sqrt(-1) = pow(-8, 1/3) = NaN.
  Operations run in the order of the tree. The sign of a zero is not to be relied on.
- `min` and `max` are NaN if either operand is. A comparison with NaN is false, except `!=`.
- `and`, `or` and `Select` evaluate only what they need.
- Ints have 32 bits and never mix with reals: convert with "float" and "int". Indices start at 0.

    x = Variable("x")
    Function("softplus", (x,), ("real",), (Return((apply("log1p", apply("exp", x)),)),))
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

Type = Literal["real", "int", "bool"]

ARITHMETIC = ("+", "-", "*", "neg")  # on reals or on ints; "/" is for reals alone
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
CONNECTIVES = ("and", "or", "not")
PREDICATES = ("isnan", "isinf", "isfinite")
# From reals to a real, floor and ceil included. abs, min and max also take ints.
PRIMITIVES = (
    *("abs", "min", "max", "floor", "ceil", "sqrt", "pow", "exp", "expm1", "log", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
)
_BINARY = {"+", "-", "*", "/", "//", "%", "and", "or", "min", "max", "pow", "atan2", *COMPARISONS}


@dataclass(frozen=True)
class Number:
    """An exact literal, rounded once to the working precision if it is real. A bool is 0 or 1."""

    value: Fraction
    type: Type = "real"


@dataclass(frozen=True)
class Constant:
    """A named real. `epsilon` is the gap between 1 and the next number: 2**-52 on floats."""

    name: Literal["pi", "inf", "nan", "epsilon"]
    type: Type = "real"


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type = "real"


@dataclass(frozen=True)
class Array:
    """A local array of reals, all 0 when its function is entered. It never crosses a call."""

    name: str
    size: int


@dataclass(frozen=True)
class Table:
    """A constant array of reals."""

    name: str
    values: tuple[Fraction, ...]


@dataclass(frozen=True)
class Element:
    array: Array | Table
    index: Expression
    type: Type = "real"


@dataclass(frozen=True)
class Operation:
    """An operator or a primitive on one or two operands. Build it with `apply`."""

    operator: str
    operands: tuple[Expression, ...]
    type: Type


@dataclass(frozen=True)
class Select:
    condition: Expression
    then: Expression
    otherwise: Expression

    @property
    def type(self) -> Type:
        return self.then.type


@dataclass(frozen=True)
class Call:
    """A call. With several results it can only be the value of an `Assign`."""

    function: Function
    arguments: tuple[Expression, ...]

    def __post_init__(self) -> None:
        given = [argument.type for argument in self.arguments]
        wanted = [parameter.type for parameter in self.function.parameters]
        if given != wanted:
            raise TypeError(f"{self.function.name} takes {wanted}, not {given}")

    @property
    def type(self) -> Type:
        return self.function.results[0]


Expression = Number | Constant | Variable | Element | Operation | Select | Call


@dataclass(frozen=True)
class Assign:
    """One target, or one for each result of a `Call`. A first assignment declares its variable."""

    targets: tuple[Variable | Element, ...]
    value: Expression

    def __post_init__(self) -> None:
        given = self.value.function.results if isinstance(self.value, Call) else (self.value.type,)
        if tuple(target.type for target in self.targets) != given:
            raise TypeError(f"cannot assign {given} to {self.targets}")


@dataclass(frozen=True)
class If:
    condition: Expression
    then: Block
    otherwise: Block = ()


@dataclass(frozen=True)
class Loop:
    """`for counter in range(start, stop, step)`. The counter is read-only, and lives in the loop alone."""

    counter: Variable
    start: Expression
    stop: Expression
    body: Block
    step: int = 1


@dataclass(frozen=True)
class Jump:
    kind: Literal["break", "continue"]


@dataclass(frozen=True)
class Return:
    values: tuple[Expression, ...]


Statement = Assign | If | Loop | Jump | Return
Block = tuple[Statement, ...]


@dataclass(frozen=True)
class Opaque:
    """A body that only Python can run. Exports refuse it, and give `reason` (a clause).

    It is run as `call(context, callees, *arguments)`: `context` is the mpmath context, or None on floats, and
    `callees` are loaded at the same precision. `call` has to be picklable and hashable.
    """

    call: Callable[..., Any]
    reason: str
    callees: tuple[Function, ...] = ()


@dataclass(frozen=True)
class Function:
    """A pure function, every path of which ends in a `Return`. Equal functions are printed once.

    In mpmath, `native` replaces the body: the name of a function of the context ("loggamma"), or a picklable
    `native(context, *arguments)`. A complex result or a pole gives NaN. A `rare` function is a fallback
    that few inputs reach, so its machine code is not made until one does.
    """

    name: str
    parameters: tuple[Variable, ...]
    results: tuple[Type, ...]
    body: Block
    comment: str = ""
    native: str | Callable[..., Any] | None = None
    opaque: Opaque | None = None
    rare: bool = False

    def __hash__(self) -> int:
        # A hash of the body would walk every callee.
        return hash((self.name, len(self.parameters), len(self.body)))

    @cached_property
    def callees(self) -> tuple[Function, ...]:
        """The functions that the body calls directly."""
        return tuple(dict.fromkeys(node.function for node in walk(self.body) if isinstance(node, Call)))


Node = Expression | Statement

PI, INF, NAN, EPSILON = Constant("pi"), Constant("inf"), Constant("nan"), Constant("epsilon")
TRUE, FALSE = Number(Fraction(1), "bool"), Number(Fraction(0), "bool")


def real(value: int | Fraction | str) -> Number:
    return Number(Fraction(value))


def integer(value: int) -> Number:
    return Number(Fraction(value), "int")


def zero(kind: Type) -> Number:
    return Number(Fraction(0), kind)


def apply(operator: str, *operands: Expression) -> Expression:
    """Return a type-checked `Operation`. More than two operands associate to the left.

    Besides the operators listed above there are "/", "float" (of an int), "int" (of a finite real, rounding
    towards 0), and "//" and "%" (of ints that are not negative).
    """
    if operator in _BINARY and len(operands) > 2:
        return apply(operator, apply(operator, *operands[:-1]), operands[-1])
    kind = operands[0].type
    result = _result_type(operator, kind)
    if result is None or [operand.type for operand in operands] != [kind] * (1 + (operator in _BINARY)):
        raise TypeError(f"{operator} does not apply to {[operand.type for operand in operands]}")
    return Operation(operator, operands, result)


def _result_type(operator: str, operand: Type) -> Type | None:
    if operand == "bool":
        return "bool" if operator in (*CONNECTIVES, "==", "!=") else None
    if operator in COMPARISONS or (operand == "real" and operator in PREDICATES):
        return "bool"
    if operand == "real":
        return "int" if operator == "int" else "real" if operator in (*ARITHMETIC, "/", *PRIMITIVES) else None
    if operator in (*ARITHMETIC, "//", "%", "abs", "min", "max"):
        return "int"
    return "real" if operator == "float" else None


def children(node: Node) -> tuple[Node, ...]:
    """Return the expressions and statements directly inside a node."""
    match node:
        case Operation(_, parts) | Call(_, parts) | Return(parts):
            return parts
        case Element(_, index):
            return (index,)
        case Select(condition, then, otherwise):
            return (condition, then, otherwise)
        case Assign(targets, value):
            return (*targets, value)
        case If(condition, first, second):
            return (condition, *first, *second)
        case Loop(counter, start, stop, body):
            return (counter, start, stop, *body)
    return ()


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """Yield the nodes and all inside them, in the order of the text, without entering callees."""
    stack = list(nodes)[::-1]
    while stack:
        node = stack.pop()
        yield node
        stack += children(node)[::-1]


def ends(block: Sequence[Statement]) -> bool:
    """Say whether control cannot fall off the end of a block."""
    last = block[-1] if block else None
    if isinstance(last, If):
        return ends(last.then) and ends(last.otherwise)
    return isinstance(last, Return | Jump)


def reachable(
    functions: Iterable[Function], callees: Callable[[Function], Iterable[Function]] = lambda f: f.callees
) -> list[Function]:
    """Return the functions and all that they call, each once and after its callees."""
    found: dict[Function, None] = {}

    def visit(function: Function) -> None:
        if function not in found:
            for callee in callees(function):
                visit(callee)
            found[function] = None

    for function in functions:
        visit(function)
    return list(found)
