"""Once imported, gives Root, Peak and Crossing an `evalf` that runs the kernel's solvers in mpmath."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from symtrunc.derivation.implicit import Implicit


@lru_cache(maxsize=256)
def _solve(node: Implicit, dps: int) -> Any:
    # Most derivations are never evaluated this way, and need not load the kernel.
    from symtrunc.kernel.lower import Lowering
    from symtrunc.targets.runtime import load

    return load(Lowering(any_precision=True).function("value", [], [node]), dps)()


Implicit.solve = _solve
