"""Proofs that hypotheses are not d-testable: points of the two whose laws come arbitrarily close.

The Hellinger affinity of two laws is exp(b(min θ, mean η) − mean b). As it tends to 1, so does that of d
observations, and the two errors of any test come to add up to 1 or more.
"""

from collections.abc import Iterator
from itertools import islice, product

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.canonical import Canonical
from symtrunc.bayes.cuts import edges
from symtrunc.bayes.setting import Setting
from symtrunc.bayes.verdict import Testability, Witness
from symtrunc.derivation.integrals import OverRange
from symtrunc.model.conditions import excess, pieces
from symtrunc.model.points import _holds as holds
from symtrunc.model.points import points, value_at
from symtrunc.symbolic.facts import is_strict

Path = dict[Symbol, Expr]

_MAX_PATHS = 300
_MAX_LIMITS = 4
_FAR = sp.Integer(10) ** 20
_T = sp.Dummy("t", positive=True, integer=True)


def _final_sign(expression: Expr) -> Expr:
    """The sign for all large t, or NaN where that is not known."""
    if not expression.has(_T):
        return sp.sign(expression)
    if not expression.is_algebraic_expr(_T):
        return sp.nan
    small = sp.Dummy(positive=True)
    reduced = sp.cancel(expression.subs(_T, 1 / small))
    return sp.sign(reduced.leadterm(small)[0]) if reduced != 0 else sp.S.Zero


def _holds_finally(condition: Boolean, path: Path) -> bool:
    return holds(condition, {symbol: value.subs(_T, _FAR) for symbol, value in path.items()}) and any(
        all(
            (sign := _final_sign(excess(relation).xreplace(path))) in (-1, 0, 1)
            and (sign == 0 if isinstance(relation, sp.Eq) else sign < 0 if is_strict(relation) else sign <= 0)
            for relation in piece
        )
        for piece in pieces(condition)
    )


def _on_edges(hypothesis: Boolean, parameter: Symbol, whole: bool) -> list[Expr]:
    """The values that put the parameter on an edge of the hypothesis, or just inside one that is left out."""
    values = []
    for relation in sp.ordered({relation for piece in pieces(hypothesis) for relation in piece}):
        margin = (1 if whole else 1 / _T) if is_strict(relation) else 0
        gap = sp.numer(sp.together(excess(relation) + margin))
        if gap.is_polynomial(parameter) and sp.degree(gap, parameter) in (1, 2):
            values += sp.roots(gap, parameter)
    return values


def _paths(setting: Setting) -> Iterator[tuple[Path, Path]]:
    """One parameter on an edge of each hypothesis, and the others shared: fixed, or running to an end."""
    family = setting.family
    inside = list(points(setting.support, family.parameters, family.integers, 2))
    alone = [edge for edge in sp.ordered(edges(setting.support)) if len(edge.free_symbols) == 1]

    def moves(symbol: Symbol) -> list[Expr]:
        lines = [edge for edge in alone if edge.diff(symbol).is_number and edge.has(symbol)]
        ends = [-edge.subs(symbol, 0) / edge.diff(symbol) - sp.sign(edge.diff(symbol)) / _T for edge in lines]
        return list(
            dict.fromkeys([sp.S.One, _T, -_T, *ends, 1 / _T, sp.S.Zero, *(point[symbol] for point in inside)])
        )

    for tested in reversed(family.parameters):
        others = [symbol for symbol in family.parameters if symbol != tested]
        values = [
            _on_edges(hypothesis, tested, tested in family.integers) for hypothesis in setting.hypotheses
        ]
        choices = product(product(*map(moves, others)), *values)
        for shared, *pair in islice(choices, _MAX_PATHS):
            rest = dict(zip(others, shared, strict=True))
            first, second = ({**rest, tested: value.xreplace(rest)} for value in pair)
            if all(
                path[symbol].is_integer
                for path in (first, second)
                for symbol in path.keys() & family.integers
            ):
                yield first, second


def _touch(setting: Setting, first: Path, second: Path) -> bool:
    """Whether the paths meet, or end together at a point where the law is continuous in the parameters."""
    if first == second:
        return True
    family, natural = setting.family, [*setting.theta, *setting.eta]
    if not all(value.is_rational_function(_T) for path in (first, second) for value in path.values()):
        return False
    end, other = (
        {symbol: sp.cancel(v.subs(_T, 1 / _T)).subs(_T, 0) for symbol, v in path.items()}
        for path in (first, second)
    )
    domain = setting.fixed(setting.normaliser.domain)
    interior = domain.xreplace({relation: excess(relation) < 0 for relation in domain.atoms(Relational)})
    counted = not family.integers.isdisjoint(family.observation)
    return (
        end == other
        and all(value.is_finite for value in end.values())
        and len(natural) == len(family.parameters)
        and all(
            key.xreplace(end).is_finite and not key.has(sp.floor, sp.ceiling, sp.Piecewise, sp.sign)
            for key in natural
        )
        and holds(interior, end)
        and not (counted and any(theta.xreplace(first) != theta.xreplace(second) for theta in setting.theta))
    )


def _log_affinity(canonical: Canonical, first: Path, second: Path) -> Expr | None:
    """Its formula for large t, where it seems to tend to 0."""
    setting = canonical.setting
    thetas, etas = (
        [(key.xreplace(first), key.xreplace(second)) for key in keys] for keys in (setting.theta, setting.eta)
    )
    signs = [_final_sign(one - other) for one, other in thetas]
    if sp.nan in signs:
        return None
    least = [other if sign > 0 else one for (one, other), sign in zip(thetas, signs, strict=True)]
    between = canonical.point(least, [(one + other) / 2 for one, other in etas])
    if not holds(canonical.domain, {symbol: value.subs(_T, _FAR) for symbol, value in between.items()}):
        return None
    b = canonical.declared(canonical.b)
    affinity = canonical.b.xreplace(between) - (b.xreplace(first) + b.xreplace(second)) / 2
    far = value_at(affinity, {_T: _FAR})
    return affinity if far is not None and abs(far) < 1e-6 else None


def by_witness(canonical: Canonical) -> Testability | None:
    setting = canonical.setting
    sets = [hypothesis & setting.support for hypothesis in setting.hypotheses]
    limits = 0
    for paths in _paths(setting):
        if not all(map(_holds_finally, sets, paths)):
            continue
        if _touch(setting, *paths):
            return _refuted("The hypotheses touch", setting, *paths)
        if limits == _MAX_LIMITS or setting.normaliser.working.has(OverRange) or canonical.b.has(OverRange):
            continue
        if (affinity := _log_affinity(canonical, *paths)) is not None:
            limits += 1
            if sp.limit(affinity, _T, sp.oo) == 0:
                return _refuted("No sample size tells the hypotheses apart", setting, *paths)
    return None


def _refuted(cause: str, setting: Setting, *paths: Path) -> Testability:
    parameters, name = setting.family.parameters, "t"
    while name in map(str, parameters):
        name += "_"
    t = Symbol(name, positive=True)
    first, second = ({symbol: path[symbol].subs(_T, t) for symbol in parameters} for path in paths)
    one, other = (
        ", ".join(f"{symbol} = {value}" for symbol, value in path.items()) for path in (first, second)
    )
    if first == second:
        reason = f"{cause}: {one} lies in both"
    else:
        reason = f"{cause}: the laws at {one} in H0 and at {other} in H1 come arbitrarily close"
    growing = any(value.has(t) for path in (first, second) for value in path.values())
    return Testability(False, reason + f" as {t} grows" * growing + ".", witness=Witness(t, first, second))
