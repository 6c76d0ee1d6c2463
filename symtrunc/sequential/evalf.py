"""Once imported, gives Root, Peak and Crossing an `evalf` that runs the kernel's solvers."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy as sp

from symtrunc.derivation.implicit import Crossing, Implicit, Peak, Root
lazy from symtrunc.kernel.lower import Lowering
lazy from symtrunc.targets.runtime import load


@lru_cache(maxsize=256)
def _loaded(nodes: tuple[Implicit, ...], dps: int | None) -> Callable[..., Any]:
    # Most derivations are never evaluated this way, and need not load the kernel.
    symbols = list(sp.ordered(nodes[0].free_symbols))
    function = Lowering(any_precision=dps is not None).function("value", symbols, nodes)
    return lru_cache(maxsize=16)(load(function, dps))


def _solver(node: Implicit, dps: int | None) -> Callable[..., Any]:
    """Return the node as a function. A sup and the entries of its maximiser share one solve."""
    if isinstance(node, Crossing):
        return _loaded((node,), dps)
    problem = node.optimisation
    nodes = (*(Root(problem, k) for k in range(len(problem.unknowns))), Peak(problem))
    solve, index = _loaded(nodes, dps), nodes.index(node)
    return lambda *values: solve(*values)[index]


Implicit.solver = _solver
