"""A prior as a sum of parts, each a density in the parameters that it leaves free."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.setting import Setting
from symtrunc.errors import ArgumentError, UnavailableError
from symtrunc.model.conditions import pieces
from symtrunc.symbolic.facts import Facts

_MAX_TERMS = 16


@dataclass(frozen=True)
class Part:
    """`solved` gives some parameters in terms of the `free` ones. With none free, the part is an atom."""

    solved: Mapping[Symbol, Expr]
    free: tuple[Symbol, ...]
    density: Expr

    def restrict(self, expression: Any) -> Any:
        return expression.xreplace(self.solved)

    def __str__(self) -> str:
        place = ", ".join(f"{symbol} = {value}" for symbol, value in self.solved.items())
        return f"{'density' if self.free else 'mass'} {self.density}" + f" at {place}" * bool(place)


def _solutions(equations: Sequence[Boolean], unknowns: Sequence[Symbol]) -> list[dict[Symbol, Expr]]:
    """Solve each equation for the last of the unknowns that it holds."""
    if not equations:
        return [{}]
    first, *others = equations
    if first == sp.false:
        return []
    unknown = next((symbol for symbol in reversed(unknowns) if first.has(symbol)), None)
    if unknown is None:
        return _solutions(others, unknowns)
    try:
        roots = sp.solve(first, unknown)
    except NotImplementedError:
        raise UnavailableError(
            f"{first} cannot be solved for {unknown}. Write it as {unknown} == ..."
        ) from None
    return [
        {unknown: root.xreplace(rest), **rest}
        for root in roots
        for rest in _solutions([other.xreplace({unknown: root}) for other in others], unknowns)
    ]


def _charts(setting: Setting, where: Boolean, unknowns: Sequence[Symbol]) -> list[dict[Symbol, Expr]]:
    """The solutions of the equalities in those pieces of a set that have the most dimensions."""
    facts, charts = Facts(setting.fixed(setting.problem.assume)), []
    for piece in pieces(where):
        for solved in _solutions([part for part in piece if isinstance(part, sp.Eq)], unknowns):
            if solved not in charts and not facts.refutes(sp.And(*piece, setting.support).xreplace(solved)):
                charts.append(solved)
    return [solved for solved in charts if len(solved) == min(map(len, charts))]


def _place(setting: Setting, key: object) -> Boolean:
    parameters = setting.family.parameters
    if (isinstance(key, Boolean) and not isinstance(key, Expr)) or (isinstance(key, str) and "=" in key):
        return setting.condition(key, "An atom")
    point = key if isinstance(key, tuple) else (key,)
    if len(point) != len(parameters):
        raise ArgumentError(
            f"The atom {key!r} needs a value for each of {', '.join(map(str, parameters))}. "
            f"To fix only some of them, give a condition such as '{parameters[0]} == 0'."
        )
    values = [setting.expression(value, "An atom") for value in point]
    return sp.And(*map(sp.Eq, parameters, values, strict=True))


def prior_parts(setting: Setting, density: object, atoms: Mapping[Any, Any] | None) -> list[Part]:
    """Read a density on the prior's support, and masses at points or densities on thinner sets."""
    family = setting.family
    if isinstance(density, Mapping):
        raise ArgumentError(
            "prior is a density. Give masses as atoms={...}, with prior=0 if there is no density."
        )
    continuous = [symbol for symbol in family.parameters if symbol not in family.integers]
    placed = [(_charts(setting, setting.support, continuous), setting.expression(density, "The prior"))]
    for key, mass in (atoms or {}).items():
        charts = _charts(setting, _place(setting, key), family.parameters)
        if not charts:
            raise ArgumentError(f"The atom {key!r} lies outside the prior's support, {setting.support}.")
        if charts == [{}]:
            raise ArgumentError(f"The atom {key!r} must be a point or an equality.")
        if any(
            not value.is_integer for chart in charts for s, value in chart.items() if s in family.integers
        ):
            raise ArgumentError(f"The atom {key!r} gives a fraction to a whole-number parameter.")
        placed.append((charts, setting.expression(mass, f"The mass of {key!r}")))
    parts, facts = [], Facts(setting.support)
    for charts, weight in placed:
        # The terms of a mixture are integrated apart, so that a narrow one is not missed beside a wide one.
        terms = sp.Add.make_args(sp.expand_mul(weight, deep=False))
        for term in (
            terms if 1 < len(terms) <= _MAX_TERMS and all(map(facts.nonnegative, terms)) else [weight]
        ):
            for solved in charts if term != 0 else ():
                free = tuple(symbol for symbol in family.parameters if symbol not in solved)
                parts.append(Part(solved, free, term.xreplace(solved)))
    return parts


def losses(setting: Setting, loss: object) -> tuple[Expr, Expr]:
    """The losses for rejecting H0 and for rejecting H1, from one for both or from a pair."""
    pair = loss if isinstance(loss, tuple | list) else (loss, loss)
    if len(pair) != 2:
        raise ArgumentError("loss is one number or formula, or a pair: for rejecting H0, and H1.")
    first, second = (setting.expression(entry, "The loss") for entry in pair)
    if first.is_nonpositive or second.is_nonpositive:
        raise ArgumentError("The loss for rejecting a true hypothesis must be positive.")
    return first, second
