"""Coordinates for the sufficient statistics: the one to solve for, and those that are given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.implicit import Implicit
from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.maxima import whole_maxima
from symtrunc.derivation.projection import is_whole
from symtrunc.derivation.results import Derivation
from symtrunc.derivation.solving import as_polynomial, bound_on, falling_root, is_affine, zero_of
from symtrunc.symbolic.factoring import factored, size
from symtrunc.symbolic.facts import Facts, at_least_zero, is_strict, negated, slack_of

INEQUALITIES = (sp.Ge, sp.Gt, sp.Le, sp.Lt)
_LONGEST_GAP = 60  # symbols and functions


@dataclass(frozen=True)
class Gap:
    """log_lr / n: oo where `ruled_out`, and else the value of the first case that holds."""

    ruled_out: Boolean
    cases: tuple[tuple[Expr, Boolean], ...]

    @property
    def parts(self) -> sp.Tuple:
        return sp.Tuple(self.ruled_out, *(sp.Tuple(*case) for case in self.cases))

    @property
    def is_short(self) -> bool:
        """Whether it is a formula that is worth trying to invert."""
        longest = max(size(value) for value, _ in self.cases)
        return longest <= _LONGEST_GAP and not self.parts.has(Implicit, LogTotal)

    def formula(self, valid: Boolean, less: Expr = sp.S.Zero) -> Expr:
        """Return the gap less something, as one expression that is NaN unless `valid`."""
        cases = [(sp.nan, negated(valid)), (sp.oo, self.ruled_out)]
        cases += [(value - less, condition) for value, condition in self.cases]
        return sp.Piecewise(*(case for case in cases if case[1] != sp.false), evaluate=False)


def replaced_means(derivation: Derivation) -> dict[Symbol, Expr]:
    """Return the means that the derivation writes with a spread, each as it is written."""
    found: dict[Symbol, Expr] = {}
    for spread in derivation.statistics.spreads:
        mean = [each for each in derivation.statistics.s if spread.definition.has(each)][-1]
        rest = spread.definition.xreplace({mean: 0}).xreplace(found)
        found[mean] = (spread.symbol - rest) / spread.definition.diff(mean)
    return found


def raw_coordinates(derivation: Derivation) -> list[Symbol]:
    """Return the statistics that the derivation's formulas are in."""
    statistics, replaced = derivation.statistics, replaced_means(derivation)
    means = [mean for mean in statistics.s if mean not in replaced]
    return [*means, *(spread.symbol for spread in statistics.spreads), *statistics.m]


def assumed(derivation: Derivation) -> Boolean:
    return sp.And(derivation.problem.assume, derivation.provisos)


def usable(derivation: Derivation) -> list[Boolean]:
    """Return what holds where some sample has the statistics and a bounded likelihood that is not zero."""
    statistics = derivation.statistics
    whole = {sp.floor(top): top for top in whole_maxima(derivation.problem.family, statistics.m)}
    parts = statistics.attainable.xreplace(whole), derivation.sups[0].feasible, negated(derivation.unbounded)
    return [part for part in sp.And.make_args(sp.And(*parts)) if part != sp.true]


def interior(conditions: list[Boolean]) -> list[Boolean]:
    return [at_least_zero(slack_of(each), True) for each in conditions if isinstance(each, INEQUALITIES)]


@dataclass(frozen=True)
class Chart:
    """`definitions` gives each coordinate in the raw ones, the statistic first; `inverse` is the reverse."""

    derivation: Derivation
    definitions: Mapping[Symbol, Expr]
    inverse: Mapping[Symbol, Expr]
    needs: tuple[Expr, ...]  # positive where the two undo each other

    @property
    def statistic(self) -> Symbol:
        return next(iter(self.definitions))

    @cached_property
    def given(self) -> tuple[Symbol, ...]:
        """The other coordinates on which a decision depends."""
        used = set().union(*(gap.parts.free_symbols for gap in self.gaps))
        return tuple(symbol for symbol in list(self.definitions)[1:] if symbol in used)

    @property
    def coordinates(self) -> tuple[Symbol, ...]:
        return self.statistic, *self.given

    @property
    def moves(self) -> bool:
        """Whether the statistic has a say in a decision."""
        return any(gap.parts.has(self.statistic) for gap in self.gaps)

    @cached_property
    def whole(self) -> frozenset[Symbol]:
        maxima = whole_maxima(self.derivation.problem.family, self.derivation.statistics.m)
        return frozenset(symbol for symbol, value in self.definitions.items() if is_whole(value, maxima))

    @cached_property
    def gaps(self) -> tuple[Gap, ...]:
        return tuple(
            Gap(
                self.charted(negated(sup.feasible)),
                tuple((self.charted(value), self.charted(condition)) for value, condition in cases),
            )
            for sup, cases in zip(self.derivation.sups[1:], self.derivation.gaps, strict=True)
        )

    @cached_property
    def domain(self) -> Boolean:
        """Where the statistic and those given can lie, with a likelihood that is bounded."""
        unused = self.definitions.keys() - set(self.coordinates)
        return sp.And(*(part for part in self._conditions if not part.free_symbols & unused))

    @cached_property
    def facts(self) -> Facts:
        """What holds inside the domain."""
        return Facts(assumed(self.derivation), *interior(self._conditions))

    @cached_property
    def beside(self) -> list[Boolean]:
        """The conditions of the domain that do not hold the statistic."""
        return [part for part in sp.And.make_args(self.domain) if not part.has(self.statistic)]

    @cached_property
    def ends(self) -> tuple[Expr, Expr]:
        """The least and the greatest value of the statistic, as far as the domain can be solved for them."""
        bounds = [bound for found in self._bounds.values() for bound in found]
        lower, upper = ({value for side, value in bounds if side == wanted} for wanted in (1, -1))
        return sp.Max(*lower or [-sp.oo], evaluate=False), sp.Min(*upper or [sp.oo], evaluate=False)

    @cached_property
    def within_ends(self) -> Boolean:
        """What the domain asks of a statistic that is between the ends, or at one."""
        return sp.And(*(part for part, found in self._bounds.items() if not found or is_strict(part)))

    def charted(self, expr: Basic) -> Basic:
        """Write a value or a condition in these coordinates."""
        if isinstance(expr, sp.And | sp.Or):
            return expr.func(*map(self.charted, expr.args))
        moved = expr.xreplace(self.inverse)
        if moved == expr or expr.has(Implicit, LogTotal):
            return moved
        if isinstance(moved, INEQUALITIES):
            slack = self.facts.cleared(tidy(slack_of(moved), self.facts))
            return at_least_zero(slack, is_strict(moved))
        return tidy(moved, self.facts) if isinstance(moved, Expr) else moved

    def at(self, condition: Boolean, value: Expr) -> Boolean:
        """Return a condition at one value of the statistic."""
        relations = condition.atoms(*INEQUALITIES)
        slacks = {
            each: tidy(slack_of(each).xreplace({self.statistic: value}), self.facts) for each in relations
        }
        return condition.xreplace(
            {
                each: at_least_zero(self.facts.cleared(slack), is_strict(each))
                for each, slack in slacks.items()
            }
        )

    @cached_property
    def _conditions(self) -> list[Boolean]:
        moved = [part.xreplace(self.inverse) for part in usable(self.derivation)]
        moved += [at_least_zero(need, True) for need in self.needs]
        kept, facts = [], Facts(assumed(self.derivation))
        for part in sorted(moved, key=lambda each: (size(each), not is_strict(each), str(each))):
            if isinstance(part, INEQUALITIES):
                part = at_least_zero(facts.reduced(tidy(slack_of(part), facts)), is_strict(part))
            if not facts.implies(part):
                kept.append(part)
                facts = facts.given(part)
        return [part for i, part in enumerate(kept) if not Facts(*kept[i + 1 :]).implies(part)]

    @cached_property
    def _bounds(self) -> dict[Boolean, list[tuple[int, Expr]]]:
        facts = Facts(assumed(self.derivation), *interior(self.beside))
        parts = [part for part in sp.And.make_args(self.domain) if part.has(self.statistic)]
        return {
            part: _bounds_of(slack_of(part), self.statistic, facts) if isinstance(part, INEQUALITIES) else []
            for part in parts
        }


def _bounds_of(slack: Expr, unknown: Symbol, facts: Facts) -> list[tuple[int, Expr]]:
    if bound := bound_on(slack, unknown, facts):
        return [bound]
    carrier, parts = as_polynomial(sp.expand(slack), unknown) or (None, [])
    if carrier == unknown and len(parts) == 2:  # the side turns on the given statistics
        zero, slope = factored(-parts[0] / parts[1]), parts[1]
        return [(side, sp.Piecewise((zero, side * slope > 0), (-side * sp.oo, True))) for side in (1, -1)]
    if carrier != unknown or len(parts) != 3 or facts.sign(parts[2]) != -1:
        return []
    lower, upper = falling_root([-part for part in parts], facts), falling_root(parts, facts)
    return [(1, lower.value), (-1, upper.value)] if lower and upper else []


def chart_of(derivation: Derivation, definitions: Mapping[Symbol, Expr]) -> Chart | None:
    """Trade one raw coordinate for each definition. Return None where they do not fix the raw ones."""
    left = [raw for raw in raw_coordinates(derivation) if raw not in definitions]
    inverse: dict[Symbol, Expr] = {}
    needs: list[Expr] = []
    known = Facts(assumed(derivation), *interior(usable(derivation)))
    for symbol, definition in definitions.items():
        if symbol == definition:
            continue
        value = definition.xreplace(inverse)
        facts = Facts(*(each.xreplace(inverse) for each in known.conditions))
        pivots = sorted(
            (each for each in left if value.has(each)),
            key=lambda each: (not is_affine(value, (each,)), facts.sign(value.diff(each)) == -1),
        )
        if sign := known.sign(definition):
            facts = facts.given(at_least_zero(sign * symbol, True))
        zeros = ((pivot, zero_of(value - symbol, pivot, facts)) for pivot in pivots)
        pivot, zero = next((pair for pair in zeros if pair[1]), (None, None))
        if zero is None:
            return None
        left.remove(pivot)
        inverse = {raw: each.xreplace({pivot: zero.value}) for raw, each in inverse.items()}
        inverse[pivot] = zero.value
        bottom = sp.denom(factored(definition))
        needs += [*zero.needs, *(side * bottom for side in [known.sign(bottom)] if side)]
    return Chart(
        derivation,
        {**definitions, **{each: each for each in left}},
        inverse,
        tuple(need.xreplace(inverse) for need in needs),
    )
