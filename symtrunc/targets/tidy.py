"""Clear away what a person would not have written. Every value stays the same, bit for bit."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import (
    Assign,
    Block,
    Call,
    Constant,
    Expression,
    Function,
    If,
    Jump,
    Loop,
    Node,
    Number,
    Operation,
    Variable,
    apply,
    walk,
)
from symtrunc.targets.flow import assigned, is_discard, mentioned, rewritten
from symtrunc.targets.printer import nearest_float

_TRIVIAL = {"neg", "abs", "not", *nodes.PREDICATES, *nodes.COMPARISONS}
_SHORT = 5  # nodes


def mapped(block: Block, change: Callable[[Any], Any]) -> Block:
    """Rebuild a block from the leaves up. `change` may turn a statement into a tuple of statements."""

    def visit(node: Any) -> Any:
        if isinstance(node, tuple):
            parts = map(visit, node)
            return tuple(item for part in parts for item in (part if isinstance(part, tuple) else [part]))
        if isinstance(node, Variable | Number | Constant):
            return change(node)
        if not isinstance(node, Node):
            return node
        return change(replace(node, **{part.name: visit(getattr(node, part.name)) for part in fields(node)}))

    result: Block = visit(block)
    return result


def substituted(block: Block, values: Mapping[Variable, Expression]) -> Block:
    return mapped(block, lambda node: values.get(node, node) if isinstance(node, Variable) else node)


def temporaries(function: Function) -> list[Variable]:
    """Return the variables that the scheduler numbered, in a function where each has one value."""
    written = assigned(function.body)
    if not all(map(is_discard, rewritten(function.body))) or set(function.parameters).intersection(written):
        return []
    return [variable for variable in written if re.fullmatch(r"t\d+", variable.name)]


def tidy(function: Function) -> Function:
    function = replace(function, body=mapped(function.body, _plainer))
    return _without_copies(_inlined(function))


def _plainer(node: Any) -> Any:
    match node:
        case Loop(counter, Number(start), Number(stop), body, 1) if stop - start <= 1:
            if not any(part == counter or isinstance(part, Jump) for part in walk(body)):
                return body if stop > start else ()
        case Assign((target,), value) if target == value:
            return ()
        case Number(value, "real") if (multiple := nearest_float(value) * 2.0**104) in range(1, 257):
            # The rounding of a wide number is no magic constant.
            return apply("*", apply("*", nodes.real(int(multiple)), nodes.EPSILON), nodes.EPSILON)
        case Operation("*", (Number(1), factor)):
            return factor
        case Operation("+", (term, Operation("*", (Number(value), factor))), "real") if value < 0:
            return apply("-", term, apply("*", Number(-value), factor))
        case Operation("and" | "or" as operator, (left, right)) if right in _terms(left, operator):
            return left
    return node


def _terms(node: Expression, operator: str) -> Iterator[Expression]:
    if isinstance(node, Operation) and node.operator == operator:
        yield from (term for operand in node.operands for term in _terms(operand, operator))
    else:
        yield node


def _uses(block: Block) -> tuple[Counter[Any], Counter[Any]]:
    """Count the writes and the reads of each variable."""
    writes = Counter[Any](*node.targets for node in walk(block) if isinstance(node, Assign))
    return writes, Counter(node for node in walk(block) if isinstance(node, Variable)) - writes


def _inlined(function: Function) -> Function:
    """Put in place each temporary that says no more than its value does."""
    candidates, (writes, reads) = set(temporaries(function)), _uses(function.body)
    values: dict[Variable, Expression] = {}

    def change(node: Any) -> Any:
        match node:
            case Variable():
                return values.get(node, node)
            case Assign((Variable() as target,), value) if target in candidates and writes[target] == 1:
                if _is_trivial(value) or (reads[target] == 1 and _is_short(value)):
                    values[target] = value
                    return ()
        return _plainer(node)

    return replace(function, body=mapped(function.body, change))


def _is_trivial(value: Expression) -> bool:
    parts = [part for part in walk([value]) if nodes.children(part) or isinstance(part, Call)]
    operators = [part.operator if isinstance(part, Operation) else "" for part in parts]
    return len(parts) <= 2 and (
        _TRIVIAL.issuperset(operators) or (operators == ["*"] and not mentioned([value]))
    )


def _is_short(value: Expression) -> bool:
    parts = list(walk([value]))
    return value.type == "bool" or (
        len(parts) <= _SHORT and not any(isinstance(part, Call) for part in parts)
    )


def _without_copies(function: Function) -> Function:
    """Where a temporary is only ever copied, compute it in the variable that it is copied to."""
    candidates, (_, reads) = set(temporaries(function)), _uses(function.body)
    for node in walk(function.body):
        match node:
            case Assign((Variable() as target,), Variable() as source) if source in candidates:
                if reads[source] == 1 and _is_set_only_on_the_way_to(node, source, function.body):
                    body = mapped(substituted(function.body, {source: target}), _plainer)
                    return _without_copies(replace(function, body=body))
    return function


def _is_set_only_on_the_way_to(copy: Assign, source: Variable, body: Block) -> bool:
    """Say whether the block that holds the copy also sets its source, so that no path has one alone."""
    arms = (arm for node in walk(body) if isinstance(node, If) for arm in (node.then, node.otherwise))
    return any(copy in block and source in assigned(block) for block in (body, *arms))
