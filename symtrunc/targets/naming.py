"""Name numbered temporaries, and the results of functions, after what they hold."""

import re
from dataclasses import replace

from symtrunc.kernel.nodes import (
    Assign,
    Call,
    Expression,
    Function,
    Number,
    Operation,
    Return,
    Select,
    Variable,
    walk,
)
from symtrunc.targets.flow import mentioned
from symtrunc.targets.names import identifier
from symtrunc.targets.tidy import substituted, temporaries

LONGEST = 20  # characters; a longer description gives way to a noun

# The routines whose results are a wide number, with what they do and how many reals make an operand.
_WIDE = {
    "exact_sum": ("+", 1),
    "exact_product": ("*", 1),
    "wide_add": ("+", 2),
    "wide_multiply": ("*", 2),
    "wide_divide": ("/", 2),
    "wide_log": ("log", 2),
    "wide_exp": ("exp", 2),
    "wide_sqrt": ("sqrt", 2),
    "drop_noise": ("net", 3),
    "renormalise": ("+", 1),
}
_INFIX = {"+": "plus", "-": "minus", "*": "times", "/": "over"}
_NOUNS = {"+": "total", "-": "difference", "*": "product", "/": "ratio", "neg": "negated", "abs": "magnitude"}
_NOUNS |= {"log": "logarithm", "log1p": "logarithm", "exp": "exponential", "expm1": "exponential"}
_NOUNS |= {"sqrt": "root", "pow": "raised", "min": "least", "max": "greatest", "floor": "whole", "net": "net"}
_PLAINER = {"pass": "iteration", "held": "saved"}


def named(function: Function) -> Function:
    """Return the function with its temporaries renamed."""
    pending, names = set(temporaries(function)), dict[Variable, str]()
    taken = {identifier(thing.name) for thing in (*mentioned(function.body), *function.parameters)}
    for node in walk(function.body):
        # Of the arms of a choice, the last that computes something gives the name.
        if isinstance(node, Assign) and (mentioned([node.value]) or node.targets[0] not in names):
            wishes = _wishes(node.value, names)
            while pending.intersection(node.targets) and not taken.isdisjoint(wishes):
                wishes = [_next(wish) for wish in wishes]
            for target, wish in zip(node.targets, wishes, strict=True):
                if isinstance(target, Variable) and target in pending:
                    taken.discard(names.get(target, ""))
                    taken.add(wish)
                    names[target] = wish
    for variable in mentioned(function.body):
        stem, made_up, _ = variable.name.partition("#")
        if isinstance(variable, Variable) and made_up and stem in _PLAINER:
            names[variable] = _PLAINER[stem]
    renamed = {old: Variable(f"{name}#was {old.name}", old.type) for old, name in names.items()}
    return replace(function, body=substituted(function.body, renamed))


def result_names(function: Function) -> list[str]:
    """Return a name for each of several results."""
    if function.name in _WIDE:
        return ["high", "low"]
    if function.name.endswith("log_lr"):
        return ["log_lr0", "log_lr1"]
    if function.name.endswith("update"):
        return [identifier(parameter.name) for parameter in function.parameters[: len(function.results)]]
    names = [f"result{position + 1}" for position in range(len(function.results))]
    for node in walk(function.body):
        match node:
            case Return((Call(callee, _),)):
                names = result_names(callee)
            case Return(values):
                for position, value in enumerate(values):
                    if isinstance(value, Variable) and names[position].startswith("result"):
                        names[position] = identifier(value.name)
    return names


def _next(name: str) -> str:
    """Return the name to try when this one is taken."""
    stem, count, low = re.split(r"(?:_(\d+))?(_low)?$", name, maxsplit=1)[:3]
    nouns = [_NOUNS[operator] for operator, word in _INFIX.items() if f"_{word}_" in stem]
    return (nouns[0] if nouns else f"{stem}_{int(count or 1) + 1}") + (low or "")


def _wishes(value: Expression, names: dict[Variable, str]) -> list[str]:
    if isinstance(value, Call) and value.function.name in _WIDE:
        operator, stride = _WIDE[value.function.name]
        high = _of_operation(operator, value.arguments[::stride], names)
        return [high, f"{high}_low"]
    if isinstance(value, Call) and len(value.function.results) > 1:
        stem = re.split("_from_|_by_", identifier(value.function.name))[0]  # what it does, and not how
        return [f"{stem}_{name}" for name in result_names(value.function)]
    return [_description(value, names)]


def _description(value: Expression, names: dict[Variable, str]) -> str:
    match value:
        case _ if value.type == "bool":
            return "holds"
        case Operation("+", _) if _is_size(value):
            return "magnitude"
        case Operation(operator, operands):
            return _of_operation(operator, operands, names)
        case Call(Function(name="rounded_add"), (first, _, second)):
            return _of_operation("+", (first, second), names)
        case Call(function, arguments):
            return _of_operation(identifier(function.name), arguments, names)
        case Select():
            return "choice"
    return "value"


def _is_size(value: Expression) -> bool:
    """Say whether a value is a sum of absolute values."""
    if isinstance(value, Operation) and value.operator == "+":
        first, second = value.operands
        return _is_size(first) and (isinstance(second, Number) or _is_size(second))
    return isinstance(value, Operation) and value.operator == "abs"


def _of_operation(operator: str, operands: tuple[Expression, ...], names: dict[Variable, str]) -> str:
    match operator, operands:
        case "+", (first, Operation("neg", (second,))):
            return _of_operation("-", (first, second), names)
        case "+", (first, Number(value)) if value < 0:
            return _of_operation("-", (first, Number(-value)), names)
    words = [_word(operand, names) for operand in operands]
    if operator in _INFIX:
        phrase = f"{words[0]}_squared" if operator == "*" and len(set(words)) == 1 else ""
        phrase = phrase or f"_{_INFIX[operator]}_".join(words)
    else:
        phrase = "_".join([operator, *words])
    compound = any(f"_{infix}_" in word for word in words for infix in _INFIX.values())
    if all(words) and not compound and len(phrase) <= LONGEST and phrase[0].isalpha() and operator != "net":
        return phrase
    return _NOUNS.get(operator, f"{operator}_value")


def _word(operand: Expression, names: dict[Variable, str]) -> str:
    """Return an operand as part of a name, or nothing if it would not read well there."""
    if isinstance(operand, Number) and operand.value in range(100):
        return str(operand.value)
    word = names.get(operand) or identifier(operand.name) if isinstance(operand, Variable) else ""
    return "" if re.sub(r"_\d+$", "", word) in (*_NOUNS.values(), "choice", "value") else word
