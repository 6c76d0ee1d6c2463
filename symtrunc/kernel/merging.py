"""Let the arms of a choice share one log: a vector loop works out every arm, and logs are its main cost."""

from collections.abc import Callable
from functools import cache

from symtrunc.kernel.graph import Graph, Value
from symtrunc.kernel.stable import log_ratio


def merge_logs(graph: Graph, root: Value) -> Value:
    """Return the same value, with `f(log a) if c else g(log b)` taking the log of `a if c else b`."""

    @cache
    def merged(value: Value) -> Value:
        value = _rebuilt(graph, value, merged)
        if value.operator != "choice":
            return value
        condition, then, otherwise = value.operands
        pairs = zip(
            _own_logs(graph, then, condition.below | otherwise.below),
            _own_logs(graph, otherwise, condition.below | then.below),
            strict=False,
        )
        shared: dict[Value, Value] = {}
        for pair in pairs:
            operands = zip(*(_operands(graph, log) for log in pair), strict=True)
            call = graph.call(log_ratio.function(), *(graph.choose(condition, *two) for two in operands))
            shared |= dict.fromkeys(pair, call)
        return _replaced(graph, value, shared) if shared else value

    return merged(root)


def _own_logs(graph: Graph, arm: Value, elsewhere: int) -> list[Value]:
    """Return the logs that an arm always needs and nothing else does, but for any that needs another."""
    logs = [value for value in graph.members(arm.certain & ~elsewhere) if _is_log(value)]
    return [log for log in logs if not any(other.bit & log.below for other in logs if other is not log)]


def _is_log(value: Value) -> bool:
    return value.operator == "log1p" or (value.operator == "call" and value.detail == log_ratio.function())


def _operands(graph: Graph, log: Value) -> tuple[Value, ...]:
    """Return the arguments of `log_ratio` that give a log."""
    if log.operator == "call":
        return log.operands
    (argument,) = log.operands
    excess, bottom = argument.operands if argument.operator == "/" else (argument, graph.one)
    return graph.apply("+", bottom, excess), bottom, excess


def _replaced(graph: Graph, root: Value, changes: dict[Value, Value]) -> Value:
    @cache
    def visit(value: Value) -> Value:
        return changes.get(value) or _rebuilt(graph, value, visit)

    return visit(root)


def _rebuilt(graph: Graph, value: Value, change: Callable[[Value], Value]) -> Value:
    operands = tuple(map(change, value.operands))
    if operands == value.operands:
        return value
    match value.operator:
        case "choice":
            return graph.choose(*operands)
        case "call":
            return graph.call(value.detail, *operands)
        case "tuple":
            return graph.join(*operands)
        case "part":
            return graph.split(operands[0])[int(value.detail)]
    return graph.apply(value.operator, *operands)
