"""A sound and incomplete prover of signs: "no" always means "not proved"."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.symbolic.certificate import Row, contradictory, products, row
from symtrunc.symbolic.factoring import coefficients, factorise, gathered, generators, size
from symtrunc.symbolic.inversions import INVERSIONS
from symtrunc.symbolic.lemmas import Lemmas, own_bounds, sort_key

MOST_SPLITS = 64
MOST_QUADRATIC_TERMS = 4
# Rows handed to certificates, after which a prover keeps to linear reasoning: some seconds' worth.
MOST_WORK = 1_500_000
LARGEST_REDUCED = 300


def slack_of(relation: Boolean) -> Expr:
    """Return what an inequality says is not negative, or an equality says is 0."""
    if isinstance(relation, sp.Eq | sp.Ne):
        return relation.lhs - relation.rhs
    return relation.gts - relation.lts


def is_strict(relation: Boolean) -> bool:
    return isinstance(relation, sp.Gt | sp.Lt)


def at_least_zero(slack: Expr, strict: bool = False) -> Boolean:
    """Return slack ≥ 0 or slack > 0, sparing SymPy its own slow attempt to decide it."""
    return (sp.Gt if strict else sp.Ge)(slack, 0, evaluate=bool(slack.is_number))


def negated(condition: Boolean) -> Boolean:
    if isinstance(condition, sp.And | sp.Or):
        return (sp.Or if isinstance(condition, sp.And) else sp.And)(*map(negated, condition.args))
    return condition.negated if condition.is_Relational else sp.Not(condition)


def _is_linear(expr: Expr) -> bool:
    return all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(expr))


class UndecidedSign(Exception):
    """A step needs the sign of an expression in the constants, which only their values can give."""

    def __init__(self, expr: Expr, zero_is_positive: bool = False) -> None:
        self.expr, self.zero_is_positive = expr, zero_is_positive


@dataclass
class Work:
    """The effort that a prover and all that descend from it have spent."""

    spent: int = 0


class Facts:
    """What is known, as any and/or of relations between real expressions.

    `valued` are the constants that have values to fall back on.
    """

    def __init__(self, *conditions: Boolean, valued: Iterable[Expr] = ()) -> None:
        self.valued = frozenset(valued)
        self.work = Work()
        self.conditions: tuple[Boolean, ...] = ()
        self._rows: dict[Row, None] = {}
        self._choices: tuple[Boolean, ...] = ()
        self._children: dict[tuple[Boolean, ...], Facts] = {}
        self._proofs: dict[tuple[Expr, bool, bool], bool] = {}
        self._reductions: dict[Expr, Expr] = {}
        self._signs: dict[Expr, int | None] = {}
        self._learn(conditions)

    def given(self, *conditions: Boolean) -> Facts:
        if not conditions:
            return self
        if conditions not in self._children:
            child = self._children[conditions] = self._copy()
            child._learn(conditions)
        return self._children[conditions]

    def implies(self, condition: Boolean) -> bool:
        if isinstance(condition, sp.And):
            return all(map(self.implies, condition.args))
        if isinstance(condition, sp.Gt | sp.Lt | sp.Ge | sp.Le) and not self._choices:
            slack = slack_of(condition)
            return self.sign(slack) == 1 if is_strict(condition) else self.nonnegative(slack)
        return self.refutes(negated(sp.sympify(condition)))

    def refutes(self, *conditions: Boolean) -> bool:
        return self.given(*conditions)._impossible(MOST_SPLITS)

    def sign(self, expr: Expr) -> int | None:
        """Return 1 or -1 where expr is proved positive or negative, and 0 where it vanishes identically."""
        expr = sp.sympify(expr)
        if expr not in self._signs:
            self._signs[expr] = None  # a question that leads back to itself has no answer
            reduced = self.reduced(expr)
            self._signs[expr] = int(reduced) if reduced.is_Integer else None
        return self._signs[expr]

    def needed_sign(self, expr: Expr) -> int | None:
        """Return `sign(expr)`, or raise UndecidedSign where the constants' values would settle it."""
        reduced = self.reduced(expr)
        if reduced.free_symbols and reduced.free_symbols <= self.valued:
            if self.nonnegative(reduced) and self.nonnegative(-reduced):
                return 0
            raise UndecidedSign(reduced)
        return self.sign(expr)

    def nonnegative(self, expr: Expr) -> bool:
        reduced = self.reduced(sp.sympify(expr))
        if reduced.is_Integer:
            return bool(reduced >= 0)
        if size(reduced) > LARGEST_REDUCED:
            return False
        number, factors = factorise(reduced)
        odd = [factor for factor, power in factors if power % 2]
        signs = [self._weak_sign(factor) for factor in odd]
        if None not in signs:
            # A factor that is known to be 0 has either sign.
            return bool(number * sp.Mul(*signs) > 0) or self._proves(reduced, strict=False, deep=False)
        return len(factors) > 1 and self._proves(reduced, strict=False)

    def weak_sign(self, expr: Expr) -> int | None:
        """Return 1 or -1 where expr is proved never negative or never positive."""
        return 1 if self.nonnegative(expr) else -1 if self.nonnegative(-expr) else None

    def reduced(self, expr: Expr) -> Expr:
        """Return a simpler expression, without denominators, that has the sign of expr."""
        if expr.is_Rational or expr in (sp.oo, -sp.oo):
            return sp.sign(expr)
        if size(expr) > LARGEST_REDUCED:
            return expr
        if expr not in self._reductions:
            self._reductions[expr] = expr
            number, factors = factorise(expr)
            kept = [sp.sign(number)]
            for factor, power in factors:
                if power > 0 or power % 2:
                    simpler = self._reduced_factor(factor)
                    kept.append(simpler ** (2 - power % 2))
            self._reductions[expr] = sp.Mul(*kept)
        return self._reductions[expr]

    def cleared(self, expr: Expr) -> Expr:
        """Return expr without its factors of known sign; unlike `reduced`, this undoes no function."""
        number, factors = factorise(expr)
        kept = ((self.sign(factor) or factor) ** (2 - power % 2) for factor, power in factors)
        return sp.Mul(sp.sign(number), *kept)

    def _reduced_factor(self, factor: Expr) -> Expr:
        if factor.is_number and factor.is_comparable:
            return sp.sign(factor)
        for sign in (1, -1):
            if self._proves(sign * factor, strict=True):
                return sp.Integer(sign)
        if _is_linear(factor):
            return factor
        simpler = self._without_function(factor)
        return factor if simpler is None else self.reduced(simpler)

    def _without_function(self, factor: Expr) -> Expr | None:
        """Undo a root, a log or an exp where the sign allows."""
        if factor.is_Pow and not factor.exp.is_Integer and self.sign(factor.exp) == 1:
            return factor.base if factor.exp.is_Rational or self.nonnegative(factor.base) else None
        return next((found for rule in INVERSIONS if (found := rule(factor, self)) is not None), None)

    def _weak_sign(self, factor: Expr) -> int | None:
        return next((sign for sign in (1, -1) if self._proves(sign * factor, strict=False)), None)

    def _proves(self, slack: Expr, strict: bool, deep: bool = True) -> bool:
        key = slack, strict, deep
        if key not in self._proofs:
            self._proofs[key] = False
            rows = [row(-slack, not strict)]
            if deep and slack.is_Add:
                squares = [p for p in gathered(sp.expand_mul(slack)).atoms(sp.Pow) if p.exp == 2]
                rows += [row(square, False) for square in sorted(squares, key=sort_key)]
            self._proofs[key] = self._contradict(rows, deep) or (
                deep and self._proved_by_parts(slack, strict)
            )
        return self._proofs[key]

    def _proved_by_parts(self, slack: Expr, strict: bool) -> bool:
        if row(slack, strict).degree < 3 or not slack.is_Add or self.work.spent > MOST_WORK:
            return False
        return self._proved_termwise(slack, strict) or self._proved_as_quadratic(slack, strict)

    def _proved_as_quadratic(self, slack: Expr, strict: bool) -> bool:
        """Use the discriminant where the slack is convex in a symbol, and its bounds where concave."""
        if len(slack.args) > MOST_QUADRATIC_TERMS:
            return False
        slack = sp.expand_mul(slack)
        for symbol in sorted(generators(slack), key=sort_key):
            parts = coefficients(slack, symbol)
            if not symbol.is_Symbol or len(parts) > 3 or any(part.has(symbol) for part in parts):
                continue
            if len(parts) == 3 and parts[1] != 0 and self._proves(parts[2], True):
                return self._proves(sp.expand_mul(4 * parts[0] * parts[2] - parts[1] ** 2), strict)
            bounded = all(self._proves(1 + sign * symbol, False, deep=False) for sign in (1, -1))
            if bounded and len(parts) == 3 and parts[1] == 0 and self.nonnegative(-parts[2]):
                return self._proves(parts[0] + parts[2], strict)
        return False

    def _proved_termwise(self, slack: Expr, strict: bool) -> bool:
        terms = sp.Add.make_args(gathered(sp.expand_mul(slack)))
        if len(terms) < 2 or not all(map(self.nonnegative, terms)):
            return False
        return not strict or any(self.sign(term) == 1 for term in terms)

    def _contradict(self, more: list[Row], deep: bool = True) -> bool:
        rows = [*more, *self._rows]
        atoms = sorted(self._atoms.union(*(each.atoms for each in more)), key=sort_key)
        rows += [bound for atom in atoms for bound in own_bounds(atom)]
        self.work.spent += len(rows)
        if contradictory(rows):
            return True
        if not deep or self.work.spent > MOST_WORK:
            return False
        lemmas = self._lemmas.about(atoms, rows)
        lemmas += products(dict.fromkeys(rows + lemmas))
        self.work.spent += 4 * len(lemmas)
        return bool(lemmas) and contradictory(rows + lemmas)

    @cached_property
    def _atoms(self) -> set[Expr]:
        return set().union(*(each.atoms for each in self._rows))

    @cached_property
    def _lemmas(self) -> Lemmas:
        return Lemmas(lambda slack, strict: self._proves(slack, strict, deep=False))

    def _impossible(self, splits: int) -> bool:
        if self._contradict([]):
            return True
        if not self._choices:
            return False
        choice, *others = sorted(self._choices, key=lambda each: len(each.args))
        if splits < len(choice.args):
            return False
        for option in choice.args:
            branch = self._copy()
            branch._choices = tuple(others)
            branch._learn([option])
            if not branch._impossible(splits // len(choice.args)):
                return False
        return True

    def _copy(self) -> Facts:
        copy = Facts(valued=self.valued)
        copy.work = self.work
        copy.conditions, copy._rows, copy._choices = self.conditions, dict(self._rows), self._choices
        copy._proofs = {claim: True for claim, proved in self._proofs.items() if proved}
        return copy

    def _learn(self, conditions: Sequence[Boolean]) -> None:
        self.conditions += tuple(conditions)
        nonlinear = []
        for slack, strict in self._inequalities(conditions):
            self._rows[row(slack, strict)] = None
            if not _is_linear(slack):
                nonlinear.append((slack, strict))
        if nonlinear:
            plain = self._copy()
            for slack, strict in nonlinear:
                self._rows[row(plain.reduced(slack), strict)] = None

    def _inequalities(self, conditions: Iterable[Boolean]) -> Iterator[tuple[Expr, bool]]:
        for condition in map(sp.sympify, conditions):
            if isinstance(condition, sp.And):
                yield from self._inequalities(condition.args)
            elif isinstance(condition, sp.Not):
                if condition.args[0].is_Relational or isinstance(condition.args[0], sp.And | sp.Or):
                    yield from self._inequalities([negated(condition.args[0])])
            elif isinstance(condition, sp.Or):
                self._choices += (condition,)
            elif condition == sp.false:
                yield sp.S.Zero, True
            elif not condition.is_Relational or condition.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
                continue
            elif isinstance(condition, sp.Ne):
                slack = slack_of(condition)
                self._choices += (sp.Or(at_least_zero(slack, True), at_least_zero(-slack, True)),)
            elif isinstance(condition, sp.Eq):
                yield from ((slack_of(condition), False), (-slack_of(condition), False))
            else:
                yield slack_of(condition), is_strict(condition)
