"""Which statistic to solve for, and which to hold fixed: charts, from the most natural down."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational

from symtrunc.boundary.chart import (
    INEQUALITIES,
    Chart,
    assumed,
    chart_of,
    interior,
    raw_coordinates,
    replaced_means,
    usable,
)
from symtrunc.boundary.costs import names_in
from symtrunc.derivation.algebra import is_undefined, tidy
from symtrunc.derivation.implicit import Implicit
from symtrunc.derivation.results import Derivation
from symtrunc.derivation.solving import is_affine, zero_of
from symtrunc.errors import ArgumentError, DeclarationError
from symtrunc.model.conditions import pieces
from symtrunc.model.parser import Scope, parse_expression
from symtrunc.symbolic.factoring import factored, size
from symtrunc.symbolic.facts import Facts, slack_of

_LONGEST_ESTIMATE = 8  # symbols and functions


def tested_quantity(derivation: Derivation) -> Expr | None:
    """Return the function of the parameters that every relation of both hypotheses is about, if one is."""
    problem, parameters = derivation.problem, derivation.problem.family.parameters
    relations = [
        each for hypothesis in (problem.H0, problem.H1) for part in pieces(hypothesis) for each in part
    ]
    options = [list(_quantities(relation, parameters)) for relation in relations]
    for quantity in sorted((each for found in options for each in found), key=_has_minus):
        if all(any(factored(other / quantity).is_number for other in found) for found in options):
            return quantity
    return None


def _has_minus(expr: Expr) -> bool:
    return all(term.could_extract_minus_sign() for term in sp.Add.make_args(expr))


def _quantities(relation: Relational, parameters: Sequence[Symbol]) -> Iterator[Expr]:
    """Yield what the relation compares with a constant: as it is written, and once solved for a constant."""
    slack = slack_of(relation)
    first, second = relation.args if relation.lhs.has(*parameters) else relation.args[::-1]
    yield (first - second).as_independent(*parameters, as_Add=True)[1]
    for constant in sorted(slack.free_symbols - set(parameters), key=str):
        if zero := zero_of(slack, constant, Facts()):
            yield zero.value.as_independent(*parameters, as_Add=True)[1]
    for parameter in parameters:
        if zero := zero_of(slack, parameter, Facts()):  # as in a <= 2*b
            yield parameter / zero.value.as_independent(*parameters, as_Add=False)[1]


@dataclass(frozen=True)
class Choice:
    derivation: Derivation

    def charts(
        self, statistic: object = None, given: Iterable[object] | None = None
    ) -> Iterator[list[Chart]]:
        """Yield, for each statistic in turn, its charts. Those in which log_lr is likeliest monotone lead."""
        if isinstance(given, str | Expr):
            given = [given]
        fixed = None if given is None else [self._read(each) for each in given]
        for chosen in self._statistics() if statistic is None else [self._read(statistic)]:
            others = self._companions(chosen) if fixed is None else [fixed]
            found = (self._chart(chosen, each) for each in others)
            if charts := [chart for chart in found if chart and chart.moves]:
                yield charts

    @cached_property
    def estimate(self) -> Expr | None:
        """The tested quantity at the maximum of the likelihood, where that is a short formula."""
        if self._quantity is None:
            return None
        facts = Facts(assumed(self.derivation), *interior(usable(self.derivation)))
        for case in self.derivation.sups[0].cases:
            value = self._quantity.xreplace(case.point)
            if not (value.has(Implicit, *self.derivation.problem.family.parameters) or is_undefined(value)):
                value = tidy(value, facts)
                if value.has(*self._raw) and size(value) <= _LONGEST_ESTIMATE:
                    return value
        return None

    @cached_property
    def _quantity(self) -> Expr | None:
        return tested_quantity(self.derivation)

    @cached_property
    def _raw(self) -> list[Symbol]:
        return raw_coordinates(self.derivation)

    @cached_property
    def _named(self) -> dict[Symbol, Expr]:
        """The minima, ranges and midranges, under names that can be typed."""
        found, names = {}, names_in(self.derivation)
        maxima = dict(
            zip(self.derivation.problem.family.T.values(), self.derivation.statistics.m, strict=True)
        )
        for term, top in maxima.items():
            if _has_minus(term):
                found[names.new(f"{-term}_min" if (-term).is_Symbol else "least")] = -top
            elif -term in maxima:
                found[names.new("t")], found[names.new("g")] = top + maxima[-term], (top - maxima[-term]) / 2
        return found

    def _upright(self, raw: Symbol) -> Expr:
        """Return the minimum for the maximum of something negated."""
        return -raw if -raw in self._named.values() else raw

    def _statistics(self) -> list[Expr]:
        """Return the estimate, then the statistics that go with the tested parameters, then the rest."""
        problem, family = self.derivation.problem, self.derivation.problem.family
        tested = sp.Tuple(problem.H0, problem.H1).free_symbols & set(family.parameters)
        statistics, spreads = self.derivation.statistics, replaced_means(self.derivation)
        stand_ins = dict(zip(spreads, (spread.symbol for spread in statistics.spreads), strict=True))
        partners = {
            stand_ins.get(symbol, symbol): key.free_symbols & set(family.parameters)
            for symbol, key in zip((*statistics.s, *statistics.m), (*family.Y, *family.T), strict=True)
        }
        ranked = sorted(partners, key=lambda raw: (not partners[raw] & tested, bool(partners[raw] - tested)))
        found = [self.estimate, *map(self._upright, ranked)]
        return list(dict.fromkeys(each for each in found if each is not None))

    def _companions(self, statistic: Expr) -> list[list[Expr]]:
        """Return what might be held fixed in place of raw coordinates.

        With every distance from a mean fixed, the sample moves as a whole, which suits a test of location.
        With the other plain means fixed, log_lr is monotone for a test of that mean's own η.
        """
        slacks = {slack_of(each) for each in usable(self.derivation) if isinstance(each, INEQUALITIES)}
        pairs = [each for each in slacks if len(each.free_symbols) == 2 and each.free_symbols <= {*self._raw}]
        tied = [each for each in pairs if each.free_symbols & statistic.free_symbols]
        tied.sort(key=lambda each: (size(each), len(each.args), str(each)))
        distances = [each for each in tied if size(each) == 2 and is_affine(each, tuple(self._raw))]
        distances = [each for each in distances if each.has(*self.derivation.statistics.m)]
        is_mean = statistic in self.derivation.statistics.s
        means = [each for each in replaced_means(self.derivation).values() if is_mean and each.has(statistic)]
        special = [distances] * (is_mean and len(distances) > 1) + [means] * bool(means)
        return [*special, [], *([each] for each in tied[:2])]

    def _chart(self, statistic: Expr, given: Sequence[Expr]) -> Chart | None:
        names = names_in(self.derivation)
        names.taken |= {symbol.name for symbol in self._named}
        known = {**self._named, **replaced_means(self.derivation), **{raw: raw for raw in self._raw}}

        def named(definition: Expr, letter: str) -> Symbol:
            same = (symbol for symbol, value in known.items() if sp.expand(value - definition) == 0)
            return next(same, None) or names.new(letter)

        is_parameter = statistic == self.estimate and self._quantity and self._quantity.is_Symbol
        definitions = {named(statistic, f"{self._quantity}_hat" if is_parameter else "u"): statistic}
        definitions |= {named(each, "w"): each for each in given}
        chart = chart_of(self.derivation, definitions) if len(definitions) > len(given) else None
        if chart is None:
            return None
        rest = [self._upright(raw) for raw in chart.definitions if raw not in definitions]
        return chart_of(self.derivation, definitions | {named(each, "w"): each for each in rest})

    def _read(self, statistic: object) -> Expr:
        """Return the user's statistic in the raw coordinates."""
        known = {raw: raw for raw in self._raw} | replaced_means(self.derivation) | self._named
        constants = {symbol: symbol for symbol in self.derivation.problem.symbolic_constants}
        values = {symbol.name: value for symbol, value in (known | constants).items()}
        advice = f"Write a statistic in {', '.join(map(str, known))} and the constants."
        try:
            found = parse_expression(str(statistic), Scope(values), "statistic")
        except DeclarationError as error:
            raise ArgumentError(f"{error} {advice}") from None
        if not found.has(*self._raw):
            raise ArgumentError(f"{statistic} does not depend on the data. {advice}")
        return found
