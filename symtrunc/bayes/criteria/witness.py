"""The search for a witness that hypotheses are not d-testable."""

from collections.abc import Iterable
from itertools import islice

from sympy import Symbol

from symtrunc.bayes.criteria.canonical import Canonical
from symtrunc.bayes.criteria.closeness import Closeness
from symtrunc.bayes.criteria.limits import T
from symtrunc.bayes.criteria.paths import Path, facing_paths
from symtrunc.bayes.criteria.sets import Pair
from symtrunc.bayes.verdict import Testability, Witness

_MAX_PATHS = 300


def by_witness(canonical: Canonical, pair: Pair) -> Testability | None:
    family, closeness = canonical.setting.family, Closeness(canonical)
    for paths in islice(facing_paths(family, pair), _MAX_PATHS):
        if closeness.touch(*paths):
            return _refuted("The hypotheses touch", family.parameters, paths)
        if closeness.approach(*paths):
            return _refuted("No sample size tells the hypotheses apart", family.parameters, paths)
    return None


def _refuted(cause: str, parameters: tuple[Symbol, ...], paths: Iterable[Path]) -> Testability:
    name = "t"
    while name in map(str, parameters):
        name += "_"
    t = Symbol(name, positive=True)
    first, second = ({symbol: path[symbol].subs(T, t) for symbol in parameters} for path in paths)
    one, other = (
        ", ".join(f"{symbol} = {value}" for symbol, value in path.items()) for path in (first, second)
    )
    if first == second:
        reason = f"{cause}: {one} lies in both"
    else:
        reason = f"{cause}: the laws at {one} in H0 and at {other} in H1 come arbitrarily close"
    growing = any(value.has(t) for path in (first, second) for value in path.values())
    return Testability(False, reason + f" as {t} grows" * growing + ".", witness=Witness(t, first, second))
