"""How much work a Function holds."""

from __future__ import annotations

from collections.abc import Iterable

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Function

_TYPICAL_TRIPS = 4


def iterates(function: Function) -> bool:
    """Say whether a call may run a loop or an opaque body."""
    return any(
        part.opaque or any(isinstance(node, nodes.Loop) for node in nodes.walk(part.body))
        for part in nodes.reachable([function])
    )


def is_opaque(function: Function) -> bool:
    """Say whether only Python can run a Function."""
    return any(part.opaque for part in nodes.reachable([function]))


def operations(function: Function, trips: int = _TYPICAL_TRIPS) -> int:
    """Estimate the operations of one call, if every branch is taken and every loop runs `trips` times."""
    counts: dict[Function, int] = {}

    def count(block: Iterable[nodes.Node]) -> int:
        total = 0
        for node in block:
            inside = count(nodes.children(node))
            total += trips * inside if isinstance(node, nodes.Loop) else inside
            total += (
                counts[node.function] if isinstance(node, nodes.Call) else isinstance(node, nodes.Operation)
            )
        return total

    for part in nodes.reachable([function]):
        counts[part] = count(part.body)
    return counts[function]
