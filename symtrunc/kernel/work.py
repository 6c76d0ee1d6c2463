"""How much work a Function holds."""

from collections.abc import Iterable

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Function

_TYPICAL_TRIPS = 6
_OPERATIONS_IN = {
    **dict.fromkeys(nodes.PRIMITIVES, 25),
    **dict.fromkeys(("abs", "min", "max", "floor", "ceil"), 1),
    **dict.fromkeys(("sqrt", "/"), 4),
}


def iterates(function: Function) -> bool:
    """Say whether a call may run a loop or an opaque body."""
    return any(map(_loops, nodes.reachable([function])))


def usually_iterates(function: Function) -> bool:
    """Say the same of a call that reaches no rare function."""
    usual = nodes.reachable(
        [function], lambda caller: (callee for callee in caller.callees if not callee.rare)
    )
    return any(map(_loops, usual))


def _loops(function: Function) -> bool:
    return bool(function.opaque) or any(isinstance(node, nodes.Loop) for node in nodes.walk(function.body))


def is_opaque(function: Function) -> bool:
    """Say whether only Python can run a Function."""
    return any(part.opaque for part in nodes.reachable([function]))


class Work:
    """Estimates operations, as if every branch were taken and every loop ran a few times."""

    def __init__(self, *, with_rare: bool = True) -> None:
        self._with_rare = with_rare
        self._counts: dict[Function, int] = {}

    def of(self, function: Function) -> int:
        if function not in self._counts:
            self._counts[function] = self.within(function.body)
        return self._counts[function]

    def within(self, block: Iterable[nodes.Node]) -> int:
        total = 0
        for node in block:
            total += self.within(nodes.children(node)) * (
                _TYPICAL_TRIPS if isinstance(node, nodes.Loop) else 1
            )
            if isinstance(node, nodes.Call) and (self._with_rare or not node.function.rare):
                total += self.of(node.function)
            elif isinstance(node, nodes.Operation):
                total += _OPERATIONS_IN.get(node.operator, 1)
        return total
