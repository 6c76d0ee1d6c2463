"""A family's b and its parameter space."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser.conditions import conjuncts, defined, restated, simplified
from symtrunc.derivation.normaliser.named import closed_form
from symtrunc.derivation.normaliser.polish import finished
from symtrunc.derivation.normaliser.terms import log_of
from symtrunc.derivation.normaliser.total import Total, find_total
from symtrunc.errors import ConvergenceError, DeclarationError, UnavailableError
from symtrunc.model.displayed import Displayed
from symtrunc.model.family import Family
from symtrunc.symbolic.facts import Facts, slack_of


@dataclass(frozen=True)
class Normaliser(Displayed):
    """b, the log of the total of base_density·exp(η·Y) where T ≤ θ, and the `domain` on which it is finite.

    `working` is b in elementary functions, loggamma, and `LogIntegral` and `LogSum` nodes. Both hold where
    the constants meet `assume` and `provisos`, which is what else had to be asked of them. `exact` is false
    where no rule settled convergence at some end, so that the domain is only spot-checked there.
    """

    working: Expr
    domain: Boolean
    assume: Boolean
    provisos: Boolean
    exact: bool
    family: Family = field(repr=False)

    @cached_property
    def b(self) -> Expr:
        """b in plain SymPy, with named functions wherever they are known."""
        known = sp.Tuple(self.domain, self.assume, self.provisos)
        real = _real_twins(self.working.free_symbols | known.free_symbols)
        named = closed_form(self.working.xreplace(real), Facts(*known.xreplace(real)))
        return finished(named).xreplace({twin: symbol for symbol, twin in real.items()})


def _real_twins(symbols: set[Symbol]) -> dict[Symbol, Symbol]:
    return {symbol: Symbol(symbol.name, real=True) for symbol in symbols}


def normaliser(
    family: Family, assume: Boolean = sp.true, constants: Mapping[Symbol, Expr] | None = None
) -> Normaliser:
    """Return a family's log normaliser `.b` and its exact parameter space `.domain`, in the family's symbols.

    `assume` holds facts about the constants. Their values, `constants`, are consulted only where the sign of
    one, or its being whole, changes the form of b.
    """
    assume = sp.And(assume, family.assume)
    values = {key: sp.sympify(value) for key, value in (constants or {}).items()}
    pairs = [part for pair in (*family.T.items(), *family.Y.items()) for part in pair]
    declared = sp.Tuple(family.base_density, family.sample_space, family.parameter_space, *pairs)
    real = _real_twins(
        declared.free_symbols | assume.free_symbols | {*family.observation, *family.parameters}
    )
    given = {real[key]: value for key, value in values.items() if key in real}
    total, domain, provisos = _normalise(family.with_real_symbols(), assume.xreplace(real), given)
    own = {twin: symbol for symbol, twin in real.items()}
    return Normaliser(
        total.working.xreplace(own),
        domain.xreplace(own),
        assume,
        provisos.xreplace(own),
        total.settled,
        family,
    )


def _normalise(
    family: Family, assume: Boolean, values: Mapping[Symbol, Expr]
) -> tuple[Total, Boolean, Boolean]:
    x, space = family.observation, family.parameter_space
    region = sp.And(family.sample_space, *(statistic <= theta for theta, statistic in family.T.items()))
    tilt = sp.Add(*(eta * statistic for eta, statistic in family.Y.items()))
    constants = sp.Tuple(family.base_density, tilt, region).free_symbols - {*x, *family.parameters}
    real = sp.And(*(need for need in conjuncts(defined(family.density)) if _asks_of_parameters(need, family)))

    def attempt(extra: list[Boolean]) -> Total:
        facts = Facts(assume, space, real, *extra)
        carrier = log_of(family.base_density, facts.given(region), x[0])
        return find_total(carrier + tilt, x, region, family.integers, facts, constants)

    total, taken = _with_fewest(
        attempt, _offers(family, {key: values[key] for key in constants & set(values)}, assume)
    )
    known = Facts(assume, *taken)
    whole = simplified(
        sp.And(*(_plainer(part, known) for part in conjuncts(space)), real, total.domain), known
    )
    fixed = [part for part in conjuncts(whole) if not part.has(*family.parameters)]
    if whole == sp.false or Facts(assume.xreplace(values)).refutes(whole.xreplace(values)):
        raise DeclarationError(_why_empty(family, whole, values))
    return total, sp.And(*(part for part in conjuncts(whole) if part not in fixed)), sp.And(*taken, *fixed)


def _plainer(condition: Boolean, facts: Facts) -> Boolean:
    """A polynomial relation in its simplest form, if that is still one relation."""
    if not condition.is_Relational or not slack_of(condition).is_polynomial():
        return condition
    return condition if (plain := restated(condition, facts)).has(sp.And, sp.Or) else plain


def _asks_of_parameters(need: Boolean, family: Family) -> bool:
    return bool(
        need.has(*family.parameters) and not need.has(*family.observation) and isinstance(need, sp.Ne)
    )


def _offers(family: Family, values: Mapping[Symbol, Expr], assume: Boolean) -> list[Boolean]:
    """What the constants' values show and `assume` does not: their signs, and which are whole."""
    facts = []
    for key in sp.ordered(values):
        facts += [key > 0] if values[key] > 0 else [key < 0] if values[key] < 0 else []
        if (
            values[key].is_Integer
            and key not in family.integers
            and family.integers & set(family.observation)
        ):
            facts.append(sp.Eq(sp.floor(key), key))
    known = Facts(assume)
    return [fact for fact in facts if not known.implies(fact)]


def _with_fewest(
    attempt: Callable[[list[Boolean]], Total], offered: list[Boolean]
) -> tuple[Total, list[Boolean]]:
    """The simplest result, and as few of the offered facts as give it."""
    total, taken = attempt(offered), offered
    for dropped in [offered, *([fact] for fact in offered)]:
        fewer = [fact for fact in taken if fact not in dropped]
        if fewer != taken and (fewer or dropped is offered):
            with suppress(ConvergenceError, UnavailableError):
                if _roughness(trial := attempt(fewer)) <= _roughness(total):
                    total, taken = trial, fewer
    return total, taken


def _roughness(total: Total) -> tuple[int, ...]:
    """How far a result is from one proved formula."""
    parts = sp.Tuple(total.working, total.domain)
    counted = (sp.Piecewise, LogTotal, sp.floor, sp.ceiling, sp.Max, sp.Min, sp.Or, sp.Ne)
    return int(not total.settled), *(parts.count(kind) for kind in counted)


def _why_empty(family: Family, domain: Boolean, values: Mapping[Symbol, Expr]) -> str:
    if domain != sp.false:
        given = ", ".join(f"{key} = {value}" for key, value in values.items() if domain.has(key))
        return (
            f"The density can be normalised only where {domain}, which cannot hold with {given}. "
            "Change the constants."
        )
    names = ", ".join(map(str, family.parameters))
    within = "" if family.parameter_space == sp.true else f" with {family.parameter_space}"
    return (
        f"The density {family.density} cannot be normalised on {family.support} for any {names}{within}: "
        "its total is infinite, or the support is empty. Bound the support, or widen parameter_space."
    )
