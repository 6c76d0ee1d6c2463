"""From the derivation's expressions to written ones, in which each root and each search has a name."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Optimisation, Peak, Root
from symtrunc.derivation.integrals import Density, LogSum, LogTotal, Moment
from symtrunc.derivation.normaliser import closed_form
from symtrunc.report.arrangement import Role
from symtrunc.report.blocks import Applied
from symtrunc.report.notation import Notation
from symtrunc.report.rewrites import Cases, cases_of, foremost, posed, rebuilt, tidied
from symtrunc.report.spelling import Name, accented, letter, subscripted
from symtrunc.symbolic.facts import Facts, negated

_LARGEST_CLOSED_FORM = 20  # operations; a longer one says less than its integral
_LARGEST_NUMBER = 4


@dataclass(frozen=True)
class Maximum:
    """`roots` maximise `function`, which is `objective` in `unknowns`, where `region` holds.

    Only a concave one has `equations`, which hold unless the roots lie on the region's edge.
    """

    function: Symbol
    unknowns: tuple[Symbol, ...]
    roots: tuple[Symbol, ...]
    objective: Expr
    region: Boolean
    equations: tuple[Boolean, ...]
    whole: tuple[Symbol, ...]


class Presenter:
    """Rewrites expressions for a reader, and remembers what the names that it brings in stand for."""

    def __init__(self, notation: Notation, facts: Facts) -> None:
        self.notation, self.facts = notation, facts
        self.maxima: dict[Optimisation, Maximum] = {}
        self.numbers: dict[Symbol, Expr] = {}
        self.takes_limits = False
        self.subscript = ""  # marks the roots that are named next as those of one hypothesis
        self._totals: dict[LogTotal, Expr] = {}
        self._symbols: dict[str, Symbol] = {}

    def value(self, expr: Basic, facts: Facts | None = None) -> Basic:
        return self.notation.named(self._spelt(tidied(expr, facts or self.facts)))

    def condition(self, condition: Boolean) -> Boolean:
        """Return the condition with the data on the left of each relation."""
        if not condition.is_Relational:
            return condition.func(*map(self.condition, condition.args)) if condition.args else condition
        difference = self.value(condition.lhs - condition.rhs)
        below_one = [log for log in difference.atoms(sp.log) if log.args[0].is_Rational and log.args[0] < 1]
        difference = difference.xreplace({log: -sp.log(1 / log.args[0]) for log in below_one})
        return posed(condition.func, difference, foremost(difference, self.notation.roles))

    def cases(self, cases: Cases, facts: Facts | None = None) -> Cases:
        """Return first-match cases, each tidied by what is known where it applies."""
        facts, written = facts or self.facts, []
        for value, test in cases:
            if isinstance(test, sp.Eq) and test.lhs.is_Symbol and test.rhs == 0 and not value.has(Root, Peak):
                value = value.xreplace({test.lhs: test.rhs})
            written.append((self.value(value, facts.given(*_usable(test))), self.condition(test)))
            facts = facts.given(*_usable(negated(test)))
        return tuple(written)

    def unknown(self, symbol: Symbol) -> Symbol:
        """Return the parameter that a bound symbol stands for, or a new one of the same name."""
        name = symbol.name.rstrip("′")
        if (declared := Symbol(name, real=True)) in self.notation.roles:
            return declared
        if name not in self._symbols:
            self._symbols[name] = self.notation.new(name.rstrip("_"), "xi", "zeta", role=Role.PARAMETER)
        return self._symbols[name]

    def maximum(self, problem: Optimisation) -> Maximum:
        if problem not in self.maxima:
            own = {each: self.unknown(each) for each in sp.ordered(problem.unknowns)}
            unknowns = tuple(own.values())
            objective = self.value(problem.objective, self.facts.given(*problem.region)).xreplace(own)
            sides = (self.value(each.lhs - each.rhs).xreplace(own) for each in problem.region)
            region = [
                _about(unknowns, each.func, side) for each, side in zip(problem.region, sides, strict=True)
            ]
            # Splitting a log changes it by a constant at most, which its derivative does not feel.
            split = sp.expand_log(objective, force=True) if problem.concave else None
            slopes = [] if split is None else [split.diff(each) for each in unknowns]
            self.maxima[problem] = Maximum(
                self.notation.new(*(self._marked(letter(each)) for each in "QFG")),
                unknowns,
                self._roots(unknowns),
                objective,
                sp.And(*region),
                tuple(_about(unknowns, sp.Eq, _gathered(slope)) for slope in slopes),
                tuple(own[each] for each in own if each.is_integer),
            )
        return self.maxima[problem]

    def _marked(self, name: Name) -> Name:
        return subscripted(name, Name.of(self.subscript, self.subscript)) if self.subscript else name

    def _roots(self, unknowns: tuple[Symbol, ...]) -> tuple[Symbol, ...]:
        def styles() -> Iterator[list[Name]]:
            names = [self.notation.name(each) for each in unknowns]
            for accent in ("tilde", "hat") if self.subscript else ("hat", "tilde"):
                yield [self._marked(accented(name, accent)) for name in names]
            for k in map(str, count(2)):
                yield [subscripted(accented(name, "hat"), Name.of(k, k)) for name in names]

        return tuple(
            map(self.notation.new, next(row for row in styles() if all(map(self.notation.is_free, row))))
        )

    def _spelt(self, expr: Basic) -> Basic:
        if isinstance(expr, Root):
            found = self.maximum(expr.optimisation)
            return found.roots[found.unknowns.index(self.unknown(expr.optimisation.unknowns[expr.index]))]
        if isinstance(expr, Peak):
            found = self.maximum(expr.optimisation)
            return Applied(found.function, *found.roots)
        if isinstance(expr, LogTotal):
            return self._log_total(expr)
        if isinstance(expr, Moment):
            means = [
                self._total(expr.total, f) / self._total(expr.total)
                for f in (sp.Mul(*expr.features), *expr.features)
            ]
            return means[0] - means[1] * means[2] if len(means) == 3 else means[0]
        if isinstance(expr, Density):
            height = expr.total.exponent.xreplace({expr.total.variable: expr.point})
            return self._spelt(_exponential(height)) / self._total(expr.total)
        if isinstance(expr, sp.Integral | sp.Sum):
            own = {x: self._variable(expr, k) for k, x in enumerate(expr.variables)}
            factorials = {sp.gamma(x + 1): sp.factorial(x) for x in own if isinstance(expr, sp.Sum)}
            return expr.func(*map(self._spelt, expr.xreplace(factorials).xreplace(own).args))
        if isinstance(expr, sp.Piecewise):
            return sp.Piecewise(*((self._spelt(value), self.condition(test)) for value, test in expr.args))
        return rebuilt(expr, map(self._spelt, expr.args))

    def _variable(self, total: Expr, place: int) -> Symbol:
        """Return a variable of integration that differs from those of the totals inside."""
        depth = place + len(total.function.atoms(sp.Integral, sp.Sum, LogTotal))
        letters = "jik" if isinstance(total, sp.Sum) else "uwy"
        if (key := f"{letters} {depth}") not in self._symbols:
            self._symbols[key] = self.notation.new(*letters)
        return self._symbols[key]

    def _total(self, total: LogTotal, weight: Expr = sp.S.One) -> Expr:
        kind = sp.Sum if isinstance(total, LogSum) else sp.Integral
        return self._spelt(
            kind(weight * _exponential(total.exponent), (total.variable, total.lower, total.upper))
        )

    def _log_total(self, total: LogTotal) -> Expr:
        """Return a closed form if it is short, and one formula but for removable singularities."""
        if total not in self._totals:
            plain = total.has(Root, Peak)
            *special, (value, _) = (
                ((total, sp.true),) if plain else cases_of(closed_form(total, self.facts), self.facts)
            )
            awkward = value.has(
                LogTotal, sp.Piecewise, sp.Integral, sp.Sum, sp.Abs, sp.hyper, sp.uppergamma, sp.lowergamma
            )
            if (
                awkward
                or sp.count_ops(value) > _LARGEST_CLOSED_FORM
                or not all(isinstance(test, sp.Eq) for _, test in special)
            ):
                self._totals[total] = sp.log(self._total(total))
            else:
                self.takes_limits |= bool(special)
                self._totals[total] = self._spelt(tidied(value, self.facts))
            if not total.free_symbols and sp.count_ops(self._totals[total]) > _LARGEST_NUMBER:
                name = self.notation.new("K", "C", role=Role.NUMBER)
                self.numbers[name], self._totals[total] = self._totals[total], name
        return self._totals[total]


def _usable(condition: Boolean) -> list[Boolean]:
    """Return the parts of a condition that the prover can use cheaply."""
    parts = sp.And.make_args(condition)
    return [part for part in parts if part.is_Relational and not part.has(Root, Peak, LogTotal)]


def _exponential(exponent: Expr) -> Expr:
    def factorial(z: Expr) -> Expr:
        return sp.log(sp.factorial(z - 1) if z.as_coeff_Add()[0] == 1 else sp.gamma(z))

    terms = sp.Add.make_args(exponent.replace(sp.loggamma, factorial))
    powers = []
    for term in terms:
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        powers.append(logs[0].args[0] ** (term / logs[0]) if len(logs) == 1 else sp.exp(term))
    return sp.powsimp(sp.Mul(*powers), combine="exp")


def _gathered(slope: Expr) -> Expr:
    """Take the signs and the constant factors out of a derivative's integrals."""

    def bare(total: Expr) -> Expr:
        outside, inside = total.function.as_independent(*total.variables, as_Add=False)
        return outside * total.func(inside, *total.limits)

    return slope.replace(lambda part: isinstance(part, sp.Integral | sp.Sum), bare)


def _about(unknowns: tuple[Symbol, ...], kind: type[Boolean], difference: Expr) -> Boolean:
    terms = sp.Add.make_args(difference)
    return posed(kind, difference, [term for term in terms if term.has(*unknowns)] or list(terms))
