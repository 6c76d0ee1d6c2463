"""The sets that sups run over, as unions of pieces that are not empty."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import sympy as sp
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import tidy
from symtrunc.derivation.projection import Inequality, eliminate, irredundant, is_whole, rounded
from symtrunc.derivation.solving import zero_of
from symtrunc.derivation.tasks import Constraint, edge
from symtrunc.derivation.witness import has_witness
from symtrunc.errors import HypothesisError
from symtrunc.model.conditions import pieces
from symtrunc.model.limits import MAX_PIECES, require_at_most
from symtrunc.model.problem import Problem
from symtrunc.symbolic.factoring import factorise, is_zero
from symtrunc.symbolic.facts import Facts, UndecidedSign, at_least_zero, is_strict, slack_of


@dataclass(frozen=True)
class System:
    """Inequalities, and expressions that are 0."""

    inequalities: tuple[Inequality, ...] = ()
    equalities: tuple[Expr, ...] = ()

    def __add__(self, other: System) -> System:
        return System(self.inequalities + other.inequalities, self.equalities + other.equalities)

    @property
    def relations(self) -> list[Boolean]:
        return [each.relation for each in self.inequalities] + [sp.Eq(each, 0) for each in self.equalities]

    def at(self, values: Mapping[Symbol, Expr], facts: Facts) -> System:
        def moved(slack: Expr) -> Expr:
            return tidy(slack.xreplace(values), facts) if slack.has(*values) else slack

        inequalities = tuple(each._replace(slack=moved(each.slack)) for each in self.inequalities)
        return System(inequalities, tuple(map(moved, self.equalities)))


@dataclass(frozen=True)
class Piece:
    """One conjunction from each of the parameter space, the prior's support and a hypothesis.

    `branch` is where one of the formulas for b holds.
    """

    space: System
    prior: System = System()
    tested: System = System()
    branch: System = System()

    @property
    def whole_system(self) -> System:
        return self.space + self.prior + self.tested + self.branch


def without_equalities(
    system: System, unknowns: Sequence[Symbol], facts: Facts, whole: frozenset[Symbol]
) -> tuple[System, list[Symbol]]:
    """Substitute each equality that can be solved, and return what is left with its unknowns."""
    left = list(unknowns)
    for k in range(len(system.equalities)):
        equality = system.equalities[k]
        signs = facts.given(*(each.relation for each in system.inequalities))
        for unknown in sorted(filter(equality.has, left), key=lambda z: not equality.diff(z).is_Rational):
            zero = zero_of(equality, unknown, signs)
            if zero and (unknown not in whole or is_whole(zero.value, whole)):
                needs = System(tuple(Inequality(need) for need in zero.needs))
                system = system.at({unknown: zero.value}, facts) + needs
                left.remove(unknown)
                break
    return replace(system, equalities=tuple(each for each in system.equalities if each != 0)), left


def solvable(
    system: System, unknowns: Sequence[Symbol], facts: Facts, whole: frozenset[Symbol]
) -> list[Inequality] | None:
    """Return the conditions under which a system has a solution, or None where they cannot be found."""
    system, left = without_equalities(system, unknowns, facts, whole)
    pairs = [Inequality(sign * each) for each in system.equalities for sign in (1, -1)]
    projected = eliminate([*system.inequalities, *pairs], left, facts, whole)
    return None if projected is None else projected[0]


class Regions:
    """The pieces of W, W ∩ H0 and W ∩ H1. Making them refuses hypotheses that are empty or overlap."""

    def __init__(self, problem: Problem, domain: Boolean, facts: Facts) -> None:
        family = problem.family
        self.problem, self.domain, self.facts = problem, domain, facts
        self.unknowns: tuple[Symbol, ...] = family.parameters
        self.whole = frozenset(family.integers).intersection(self.unknowns)
        self.space = self._kept(map(Piece, self._systems(domain, facts)))
        self.prior = self._kept(
            replace(piece, prior=system)
            for piece in self.space
            for system in self._systems(problem.prior_support, self._signs(piece))
        )
        self._require_points(self.prior, "The prior's support", problem.prior_support)
        self.hypotheses = tuple(self._hypothesis(name) for name in ("H0", "H1"))
        self._refuse_overlap()

    def _signs(self, piece: Piece) -> Facts:
        return self.facts.given(*(each.relation for each in piece.space.inequalities))

    def _logged(self, slack: Expr, facts: Facts) -> Expr:
        """Compare the logs of two positive terms, where one unknown is raised to the power of another."""
        powers = (each for each in slack.atoms(sp.Pow) if all(part.has(*self.unknowns) for part in each.args))
        if not list(powers):
            return slack
        sides = {facts.sign(term): term for term in sp.Add.make_args(sp.expand_mul(slack))}
        if sides.keys() != {1, -1} or not is_zero(sides[1] + sides[-1] - slack):
            return slack
        return tidy(sp.log(sides[1]) - sp.log(-sides[-1]), facts)

    def split(self, piece: Piece, condition: Boolean) -> list[Piece]:
        """Return the parts of a piece that meet a condition."""
        systems = self._systems(condition, self._signs(piece))
        return self._kept(replace(piece, branch=system) for system in systems)

    def on_edges(self, piece: Piece) -> list[Piece]:
        """Return the parts of a piece that lie on one more closed edge of the parameter space."""
        within = self.facts.given(*piece.whole_system.relations)
        closed = (each.slack for each in piece.space.inequalities if not each.strict)
        return [
            replace(piece, tested=System((), (slack,)) + piece.tested)
            for slack in closed
            if slack.has(*set(self.unknowns) - self.whole)
            and slack not in piece.tested.equalities
            and not within.refutes(Inequality(slack, True).relation)
        ]

    def _by_vanishing_factors(self, relation: Relational, facts: Facts) -> Boolean:
        """Write a·(b - 1) ≥ 0, where a ≥ 0, as a = 0 or b ≥ 1. Later steps take a closed edge for open."""
        if is_strict(relation) or isinstance(relation, sp.Ne):
            return relation
        level, varying = slack_of(relation).as_independent(*self.unknowns, as_Add=True)
        if level.free_symbols and not facts.sign(level):  # a constant may be 0
            plain = sp.Eq(varying, 0) if isinstance(relation, sp.Eq) else at_least_zero(varying)
            if (split := self._by_vanishing_factors(plain, facts)) != plain:
                if facts.refutes(level > 0) and facts.refutes(level < 0):
                    return split
                if level.free_symbols <= facts.valued:
                    raise UndecidedSign(level, zero_is_positive=False)
        rest, factors = factorise(slack_of(relation))
        if sum(factor.has(*self.unknowns) for factor, _ in factors) < 2:
            return relation
        edges = []
        for factor, power in factors:
            vanishes = power > 0 and factor.has(*self.unknowns) and not facts.sign(factor)
            if vanishes and (sign := facts.weak_sign(factor)):
                edges.append(sp.Eq(factor, 0))
                rest *= sign**power
            else:
                rest *= factor**power
        others = sp.Eq(rest, 0) if isinstance(relation, sp.Eq) else at_least_zero(rest)
        return sp.Or(*edges, others) if edges else relation

    def _systems(self, condition: Boolean, facts: Facts) -> list[System]:
        found = []
        split = {each: self._by_vanishing_factors(each, facts) for each in condition.atoms(Relational)}
        for relations in pieces(condition.xreplace(split), facts.sign):
            slacks = {
                each: facts.reduced(self._logged(tidy(slack_of(each), facts), facts)) for each in relations
            }
            inequalities = (
                rounded(Inequality(slack, is_strict(each)), self.unknowns, self.whole)
                for each, slack in slacks.items()
                if not isinstance(each, sp.Eq)
            )
            equalities = (slack for each, slack in slacks.items() if isinstance(each, sp.Eq))
            found.append(System(tuple(inequalities), tuple(equalities)))
        return found

    def _has_points(self, system: System, facts: Facts, values: Mapping[Symbol, Expr]) -> bool | None:
        """Whether a system has a solution; None where that is not known."""
        if facts.refutes(*system.relations):
            return False
        needs = solvable(system, self.unknowns, facts, self.whole)
        if needs is None:
            reduced, left = without_equalities(system.at(values, facts), self.unknowns, facts, self.whole)
            return has_witness(reduced.relations, left, self.whole) or None
        open_needs = irredundant(needs, facts)
        for each in open_needs:
            if facts.refutes(each.relation):
                return False
            if each.slack.free_symbols <= facts.valued:
                raise UndecidedSign(facts.reduced(each.slack), zero_is_positive=not each.strict)
        return None if open_needs else True

    def _kept(self, found: Iterable[Piece]) -> list[Piece]:
        kept = []
        for piece in found:
            if self._has_points(piece.whole_system, self.facts, self.problem.constants) is not False:
                kept.append(piece)
            require_at_most(
                len(kept), MAX_PIECES, "The hypotheses and the prior's support have too many pieces"
            )
        return kept

    def _hypothesis(self, name: str) -> list[Piece]:
        condition = getattr(self.problem, name)
        found = self._kept(
            replace(piece, tested=system)
            for piece in self.prior
            for system in self._systems(condition, self._signs(piece))
        )
        self._require_points(found, name, condition)
        return found

    def _require_points(self, found: list[Piece], name: str, condition: Boolean) -> None:
        if found:
            return
        where = f"the parameter space ({self.domain})" if self.domain != sp.true else "the parameter space"
        if name.startswith("H") and self.problem.prior_support != sp.true:
            where += f" within the prior's support ({self.problem.prior_support})"
        raise HypothesisError(
            f"{name} is empty: no point of {where} has {condition}{self._values(condition)}."
        )

    def _values(self, *conditions: Boolean) -> str:
        constants = self.problem.constants.items()
        shown = [f"{name} = {value}" for name, value in constants if any(c.has(name) for c in conditions)]
        return f" (with {', '.join(shown)})" if shown else ""

    def _refuse_overlap(self) -> None:
        family, values = self.problem.family, self.problem.constants
        stepped = set(self.whole)
        for cut, statistic in family.T.items():
            if is_whole(statistic, family.integers) and (cut.is_Symbol or (-cut).is_Symbol):
                stepped |= cut.free_symbols
        facts = Facts(self.problem.assume.xreplace(values))
        for first, second in product(*self.hypotheses):
            both = (first.whole_system + second.whole_system).at(values, facts)
            system, left = without_equalities(both, self.unknowns, facts, self.whole)
            # Sharing only an edge in a continuous parameter is touching, which is allowed.
            sliding = [each for each in left if each not in stepped]
            inner = tuple(
                each._replace(strict=each.strict or each.slack.has(*sliding)) for each in system.inequalities
            )
            if self._has_points(replace(system, inequalities=inner), facts, values):
                H0, H1 = self.problem.H0, self.problem.H1
                raise HypothesisError(
                    f"The hypotheses overlap: some parameters meet both {H0} and {H1}{self._values(H0, H1)}. "
                    "They may touch, but not share an inner point, an atom or a whole value."
                )

    def constraints(
        self, piece: Piece, cuts: Mapping[Expr, Expr], whole_data: frozenset[Symbol], seen: Facts
    ) -> list[Constraint]:
        """Return the closure of a piece within A; `cuts` maps each θ to its m."""
        signs = self._signs(piece)
        within = signs.given(*(piece.prior + piece.tested).relations)
        # An edge is taken as open, unless the piece lies wholly on it, as μ ≤ 0 does where μ ≥ 0.
        edges, bounds, rests_on = [], {}, []
        for each in piece.space.inequalities:
            if each.slack.free_symbols.intersection(self.unknowns) <= self.whole:
                bounds[each.slack] = False
                edges.append(edge(each.slack + 1))
            elif signs.refutes(inner := Inequality(each.slack, True).relation):
                bounds[each.slack] = False
            elif not each.strict and within.refutes(inner):
                rests_on.append(each.slack)
            else:
                edges.append(edge(each.slack))
        whole = self.whole | whole_data
        for cut, m in cuts.items():
            slack = tidy(cut - m, signs)
            bounds[rounded(Inequality(slack), self.unknowns, whole).slack] = False
        for system, tested in ((piece.prior, False), (piece.tested, True)):
            for each in system.inequalities:
                bounds.setdefault(each.slack, tested)
                for cut, m in cuts.items():
                    # Below a strict bound, a θ that bounds whole data stays short of the next whole number.
                    rate = tidy(each.slack.xreplace(dict.fromkeys(self.unknowns, sp.S.Zero)), signs)
                    scale = tidy((rate - each.slack) / cut, signs)
                    if each.strict and m in whole_data and scale.is_positive and scale.is_Rational:
                        bounds[rounded(Inequality(rate / scale - m, True), [m], whole).slack] = tested
        inside = seen.given(*(each.relation for each in edges))
        needed = irredundant(map(Inequality, bounds), inside)
        equalities = [(each, False) for each in (piece.space + piece.prior + piece.branch).equalities]
        equalities += [(each, True) for each in (*piece.tested.equalities, *rests_on)]
        return [
            *(each for each in edges if each.slack.has(*self.unknowns)),
            *(Constraint(each.slack, "bound", each.slack, bounds[each.slack]) for each in needed),
            *(Constraint(each, "equality", each, tested) for each, tested in equalities),
            # The edge between two branches belongs to the one that includes it.
            *(
                Constraint(slack, "check" if strict else "bound", slack)
                for slack, strict in piece.branch.inequalities
            ),
        ]
