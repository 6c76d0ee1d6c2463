"""The log of an integral or a sum over a region, one variable at a time, and where it is finite."""

from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.integrals import LogIntegral, LogSum, LogTotal
from symtrunc.derivation.normaliser.bound import kept
from symtrunc.derivation.normaliser.check import Piece, disagreement
from symtrunc.derivation.normaliser.conditions import cases, conjuncts, defined, restated, simplified
from symtrunc.derivation.normaliser.convergence import convergence, singular_points
from symtrunc.derivation.normaliser.joint import lattice_points, radial, sheared
from symtrunc.derivation.normaliser.kernels import log_integral
from symtrunc.derivation.normaliser.kinks import KINKS, branches, first_kink
from symtrunc.derivation.normaliser.named import elementary_where_fixed
from symtrunc.derivation.normaliser.region import Range, is_solvable, ranges
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.sums import log_of_terms, log_sum
from symtrunc.derivation.normaliser.terms import joined, terms_of
from symtrunc.errors import ConvergenceError, UnavailableError
from symtrunc.symbolic.facts import Facts, at_least_zero, negated, slack_of

_MOST_DOUBTS = 2  # conditions for a part to be there, on which b is split into cases


@dataclass(frozen=True)
class Total:
    """A log total on `domain`. Unless `settled`, convergence was only spot-checked at some end."""

    working: Expr
    domain: Boolean
    settled: bool


def log_total(
    exponent: Expr,
    variables: Sequence[Symbol],
    region: Boolean,
    integers: Set[Symbol],
    facts: Facts,
    constants: Collection[Symbol] = (),
) -> tuple[Expr, Boolean]:
    """Return log ∫ exp(exponent) over `region`, and the condition, beyond the facts, that it is finite.

    Variables in `integers` are summed. Every symbol is real. The value is a formula where one is smooth on
    the whole domain, and holds `LogIntegral` and `LogSum` nodes elsewhere; an exponent in `constants` alone
    counts as free of parameters. The condition is false where the total is never finite.
    """
    total = find_total(exponent, variables, region, integers, facts, constants)
    return total.working, total.domain


def find_total(
    exponent: Expr,
    variables: Sequence[Symbol],
    region: Boolean,
    integers: Set[Symbol],
    facts: Facts,
    constants: Collection[Symbol],
) -> Total:
    """`log_total`, with whether the domain is proved."""
    exponent, region, variables = sp.sympify(exponent), sp.sympify(region), tuple(variables)
    needs = conjuncts(defined(exponent) & defined(region))
    real = simplified(restated(sp.And(*(need for need in needs if not need.has(*variables))), facts), facts)
    if real == sp.false:
        return Total(sp.nan, sp.false, True)
    region = _opened(sp.to_nnf(region, simplify=False), set(variables) - integers)
    region &= sp.And(*_natural_bounds(exponent, region, variables, integers, facts.given(real, region)))
    search = _Search(frozenset(integers), frozenset(constants), facts.given(real))
    parts = search.parts(exponent, variables, region)
    finite = sp.And(*(negated(part.nonempty) | part.converges for part in parts))
    domain = simplified(real & sp.Or(*(part.nonempty for part in parts)) & finite, facts)
    if domain == sp.false:
        return Total(sp.nan, sp.false, True)
    known, settled = facts.given(domain), all(part.settled for part in parts)
    parts = [part for part in parts if part.converges != sp.false]
    if domain != real and (len(parts) > 1 or parts[0].value.has(sp.Max, sp.Min, sp.Piecewise)):
        parts = replace(search, facts=known).parts(exponent, variables, region)
    return Total(_tidied(_union(parts, known), known), domain, settled)


def _tidied(value: Expr, facts: Facts) -> Expr:
    """`tidy`, but for the numbers that factoring would only lengthen, such as log(e³ - 1) and log Γ(101)."""
    spared = sp.Add(*(t for t in sp.Add.make_args(value) if t.is_number and t.has(sp.Add, sp.loggamma)))
    return tidy(value - spared, facts) + spared


def _opened(region: Boolean, continuous: Set[Symbol]) -> Boolean:
    """The region without its edge, which has no volume."""
    weak = [part for part in region.atoms(sp.Ge, sp.Le) if part.free_symbols & continuous]
    weak = [part for part in weak if not part.has(*KINKS, sp.floor, sp.ceiling)]  # these may have a plateau
    return region.xreplace({part: at_least_zero(slack_of(part), strict=True) for part in weak})


def _natural_bounds(
    exponent: Expr, region: Boolean, variables: Sequence[Symbol], integers: Set[Symbol], facts: Facts
) -> Iterator[Boolean]:
    """Bounds that the region leaves unsaid: a log needs x > 0, and a term over (-1)! is 0."""
    needs = conjuncts(defined(exponent) & defined(region))
    needs += [part.args[0] > 0 for part in exponent.atoms(sp.loggamma) if part.has(*integers)]
    for need in needs:
        if isinstance(need, sp.Ne) or not need.has(*variables):
            continue
        unsaid = (need.has(*integers) or not isinstance(slack_of(need), sp.Abs)) and not facts.implies(need)
        if unsaid and all(is_solvable(need, x, facts) for x in variables):
            yield _opened(need, set(variables) - integers)


def _union(parts: Sequence[Piece], facts: Facts) -> Expr:
    """The log of the sum of the parts' totals."""
    parts = [part for part in parts if part.converges != sp.false]
    parts = [part for part in parts if not facts.refutes(part.nonempty)] or parts[:1]
    if len(parts) == 1:
        return _tidied(parts[0].value, facts)
    conditions = [simplified(part.nonempty, facts) for part in parts]
    values = [tidy(part.value, facts) for part in parts]
    if all(facts.refutes(a & b) for k, a in enumerate(conditions) for b in conditions[:k]):
        return sp.Piecewise(*zip(values, [*conditions[:-1], sp.true], strict=True))
    if 0 < len(doubts := set(conditions) - {sp.true}) <= _MOST_DOUBTS:
        doubt = next(sp.ordered(doubts))
        certain = [
            replace(part, nonempty=sp.true) if c == doubt else part
            for part, c in zip(parts, conditions, strict=True)
        ]
        others = [part for part, c in zip(parts, conditions, strict=True) if c != doubt]
        arms = (doubt, partial(_union, certain)), (sp.true, partial(_union, others))
        return sp.piecewise_fold(cases(facts, *arms)) if others else _union(certain, facts)
    shared = sp.Add(*set.intersection(*(set(sp.Add.make_args(value)) for value in values)))
    if all(condition == sp.true for condition in conditions):
        return shared + log_of_terms([value - shared for value in values], facts)
    masses = [
        sp.Piecewise((sp.exp(v - shared), c), (0, True)) for v, c in zip(values, conditions, strict=True)
    ]
    return shared + sp.log(sp.Add(*masses))


def _cost(parts: Sequence[Piece]) -> tuple[bool, int]:
    return not all(part.settled for part in parts), sum(part.value.count(LogTotal) for part in parts)


@dataclass(frozen=True)
class _Search:
    integers: frozenset[Symbol]
    constants: frozenset[Symbol]
    facts: Facts
    outer: tuple[Symbol, ...] = ()
    """The variables that are totalled later."""

    def given(self, *conditions: Boolean) -> _Search:
        return replace(self, facts=self.facts.given(*conditions))

    def within(self, x: Symbol, variables: tuple[Symbol, ...], region: Boolean) -> _Search:
        """For the total over x, at given values of the other variables."""
        known = self.given(*(part for part in conjuncts(region) if not part.has(x)))
        return replace(known, outer=tuple(y for y in variables if y != x))

    def parts(self, exponent: Expr, variables: tuple[Symbol, ...], region: Boolean) -> list[Piece]:
        """The total, over disjoint parts of the region."""
        if not variables:
            return [] if self.facts.refutes(region) else [Piece(exponent, region, sp.true)]
        if len(variables) == 1:
            return self.along(exponent, variables[0], region)
        known = self.facts.given(region)
        for x in variables:
            exponent = joined(terms_of(exponent, x, known))
        terms = sp.Add.make_args(exponent)
        group = _linked(variables, [*terms, *conjuncts(region)])
        if len(group) == len(variables):
            return self.together(exponent, variables, region)
        own = sp.Add(*(term for term in terms if term.has(*group)))
        bounds = sp.And(*(part for part in conjuncts(region) if part.has(*group)))
        others = sp.And(*(part for part in conjuncts(region) if not part.has(*group)))
        rest = self.parts(exponent - own, tuple(x for x in variables if x not in group), others)
        return [
            Piece(
                a.value + b.value, a.nonempty & b.nonempty, a.converges & b.converges, a.settled and b.settled
            )
            for a in self.parts(own, group, bounds)
            for b in rest
        ]

    def together(self, exponent: Expr, variables: tuple[Symbol, ...], region: Boolean) -> list[Piece]:
        """The total over variables that do not separate, in the coordinates and order that keep least."""
        if self.integers.issuperset(variables) and (points := lattice_points(region, variables)) is not None:
            values = [exponent.xreplace(point) for point in points]
            return [Piece(log_of_terms(values, self.facts), sp.true, sp.true)] if points else []
        if self.integers.isdisjoint(variables) and (found := radial(exponent, variables, region, self.facts)):
            return self.along(found[0], variables[0], found[1])
        for kink in (first_kink(exponent, x) for x in variables):
            if kink is not None and len(kink.free_symbols & set(variables)) > 1:
                # Each side of a kink across the variables has its own best order.
                sides = (
                    (exponent.xreplace({kink: value}), region & where) for value, where in branches(kink)
                )
                return [part for form, within in sides for part in self.parts(form, variables, within)]
        plans = [(exponent, x, region) for x in variables[::-1]]
        if (shear := sheared(exponent, variables, region, self.integers)) is not None:
            plans += [(shear[0], x, shear[2]) for x in variables if x != shear[1]]
        if len(variables) > 2:  # comparing the innermost totals alone keeps the work polynomial
            plans = [next((plan for plan in plans if self.is_easy(*plan, variables)), plans[0])]
        attempts, failures = [], []
        for plan in plans:
            try:
                attempts.append(self.iterated(*plan, variables))
            except (UnavailableError, ConvergenceError) as failure:
                failures.append(failure)
            if attempts and _cost(attempts[-1]) == (False, 0):
                break
        if not attempts:
            raise failures[0]
        return min(attempts, key=_cost)

    def is_easy(self, exponent: Expr, x: Symbol, region: Boolean, variables: tuple[Symbol, ...]) -> bool:
        try:
            return _cost(self.within(x, variables, region).along(exponent, x, region)) == (False, 0)
        except UnavailableError:
            return False

    def iterated(
        self, exponent: Expr, x: Symbol, region: Boolean, variables: tuple[Symbol, ...]
    ) -> list[Piece]:
        """Total over x first."""
        inside, found = self.within(x, variables, region), []
        others = inside.outer
        for inner in inside.along(exponent, x, region):
            outer = sp.And(inner.nonempty, *(part for part in conjuncts(region) if not part.has(x)))
            # The inner total must converge at almost every value of the outer variables.
            diverges = self.has_volume(outer & negated(inner.converges), others)
            converges = simplified(negated(diverges), self.facts)
            if converges != sp.true:
                found.append(Piece(sp.nan, diverges, sp.false))
            if inner.converges != sp.false and converges != sp.false:
                for part in self.given(converges).parts(inner.value, others, outer):
                    found.append(replace(part, settled=part.settled and inner.settled))
        return found

    def has_volume(self, region: Boolean, variables: Sequence[Symbol]) -> Boolean:
        for x in variables:
            region = sp.Or(*(span.condition for span in ranges(region, x, self.integers, self.facts)))
        return region

    def along(self, exponent: Expr, x: Symbol, region: Boolean) -> list[Piece]:
        """The total over one variable, checked against quadrature."""
        parts, nodes, breaks = [], [], []
        stretches = list(self.smooth_stretches(exponent, x, region))
        for f, span in stretches:
            converges, settled = convergence(f.terms, x, span, f.whole, f.facts)
            breaks += [*span.lowers, *span.uppers, *([] if f.whole else singular_points(f.terms, x, span))]
            value = node = sp.nan
            if converges != sp.false:
                f = replace(f, exponent=joined(f.terms), facts=f.facts.given(converges))
                if len(stretches) > 1 and not f.whole and f.inside.sign(x) == -1:
                    f = f.changed(-x, sp.S.Zero, (-f.upper, -f.lower))  # mirror images then come out equal
                value = (log_sum if f.whole else log_integral)(f, self.constants)
                value = elementary_where_fixed(value, f.facts, self.constants)
                node = kept(LogSum if f.whole else LogIntegral, f)
            parts.append(Piece(value, span.condition, converges, settled))
            nodes.append(Piece(node, span.condition, converges, settled))
        if disagreement(exponent, x, region, breaks, parts, self.integers, self.facts) is None:
            return parts
        point = disagreement(exponent, x, region, breaks, nodes, self.integers, self.facts)
        if point is None:
            return nodes
        where = ", ".join(f"{symbol} = {value:g}" for symbol, value in point.items())
        raise ConvergenceError(
            f"Quadrature over {x} at {where} contradicts the analysis of where exp({exponent}) has a "
            "finite total. Declare a parameter_space on which the density can be normalised."
        )

    def smooth_stretches(
        self, exponent: Expr, x: Symbol, region: Boolean
    ) -> Iterator[tuple[Integrand, Range]]:
        """Split the region at each kink of the exponent, and of a limit that moves with an outer variable."""
        for span in ranges(region, x, self.integers, self.facts):
            known = self.facts.given(span.condition)
            f = Integrand(exponent, x, span.lower, span.upper, known, x in self.integers)
            smooth = exponent if exponent.has(*KINKS) else joined(f.terms)
            within = sp.And(span.condition, *(x >= e for e in span.lowers), *(x <= e for e in span.uppers))
            arms = (
                [] if (kink := first_kink(_without_even_powers(smooth), x)) is None else list(branches(kink))
            )
            if arms and all(is_solvable(condition, x, known) for _, condition in arms):
                for value, condition in arms:
                    yield from self.smooth_stretches(smooth.xreplace({kink: value}), x, within & condition)
            elif any(
                len(ends) > 1 and sp.Tuple(*ends).has(*self.outer) for ends in (span.lowers, span.uppers)
            ):
                for part in span.by_active_bounds(self.facts):
                    yield (
                        replace(f, lower=part.lower, upper=part.upper, facts=known.given(part.condition)),
                        part,
                    )
            else:
                yield f, span


def _without_even_powers(exponent: Expr) -> Expr:
    """The exponent less each 2k·log|u|, which is no kink of the integrand."""
    terms = (term.as_coeff_Mul() for term in sp.Add.make_args(exponent))
    return sp.Add(*(c * f for c, f in terms if not (c.is_even and c > 0 and isinstance(f, sp.log))))


def _linked(variables: tuple[Symbol, ...], parts: Sequence[sp.Basic]) -> tuple[Symbol, ...]:
    """The variables that some chain of terms or relations ties to the first."""
    group, links = {variables[0]}, [part.free_symbols & set(variables) for part in parts]
    for _ in variables:
        group.update(*(link for link in links if link & group))
    return tuple(x for x in variables if x in group)
