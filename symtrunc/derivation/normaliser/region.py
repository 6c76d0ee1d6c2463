"""A region, solved for one of its variables."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import product

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.normaliser.conditions import exponential, positive, restated, simplified, zero
from symtrunc.derivation.normaliser.kinks import branches, first_kink
from symtrunc.derivation.normaliser.terms import factors, line
from symtrunc.errors import UnavailableError
from symtrunc.symbolic.facts import Facts, at_least_zero, negated


@dataclass(frozen=True)
class Range:
    """From the largest of `lowers` to the least of `uppers`, which is not empty if `condition` holds."""

    lowers: tuple[Expr, ...]
    uppers: tuple[Expr, ...]
    condition: Boolean

    @property
    def lower(self) -> Expr:
        return _extreme(sp.Max, self.lowers, -sp.oo)

    @property
    def upper(self) -> Expr:
        return _extreme(sp.Min, self.uppers, sp.oo)

    def by_active_bounds(self, facts: Facts) -> Iterator[Range]:
        """The same values, as ranges with one bound a side under disjoint conditions."""
        for (lowers, low), (uppers, high) in product(_active(self.lowers, -1), _active(self.uppers, 1)):
            condition = simplified(restated(self.condition & low & high, facts), facts)
            if condition != sp.false:
                yield Range(lowers, uppers, condition)


def _active(bounds: tuple[Expr, ...], side: int) -> list[tuple[tuple[Expr, ...], Boolean]]:
    """Each bound, and the condition that it is the first of the tightest."""
    if not bounds:
        return [((), sp.true)]
    return [
        ((bound,), sp.And(*(at_least_zero(side * (other - bound), j < k) for j, other in enumerate(bounds))))
        for k, bound in enumerate(bounds)
    ]


def _extreme(kind: type, bounds: tuple[Expr, ...], default: Expr) -> Expr:
    return kind(*bounds) if len(bounds) > 1 else bounds[0] if bounds else default


@dataclass(frozen=True)
class _Bound:
    """side·x < side·value, or ≤."""

    value: Expr
    side: int
    strict: bool


_Options = list[tuple[_Bound | Boolean, ...]]
"""Disjoint alternatives, each an and of bounds on the variable and of conditions that are free of it."""

_INVERSES = {
    sp.log: (exponential, -sp.oo, sp.oo),
    sp.exp: (sp.log, sp.S.Zero, sp.oo),
    sp.sinh: (sp.asinh, -sp.oo, sp.oo),
    sp.asinh: (sp.sinh, -sp.oo, sp.oo),
    sp.tanh: (sp.atanh, -sp.S.One, sp.S.One),
    sp.atanh: (sp.tanh, -sp.oo, sp.oo),
    sp.atan: (sp.tan, -sp.pi / 2, sp.pi / 2),
}
"""Increasing functions, each with its inverse and the ends of its open range."""


def is_whole(expr: Expr, integers: Set[Symbol], facts: Facts) -> bool:
    """Whether `expr` is known to be a whole number."""
    whole = [s for s in expr.free_symbols if s in integers or facts.implies(sp.Eq(sp.floor(s), s))]
    return bool(expr.xreplace({s: sp.Dummy(integer=True) for s in whole}).is_integer)


def ranges(region: Boolean, x: Symbol, integers: Set[Symbol], facts: Facts) -> list[Range]:
    """The disjoint ranges of x that make up `region`, less those that the facts show to be empty."""
    found = []
    for option in _Solver(x, integers, facts).region(sp.to_nnf(region, simplify=False)):
        stated = sp.And(*(part for part in option if not isinstance(part, _Bound)))
        if facts.refutes(stated):
            continue
        known = facts.given(stated)
        bounds = [part for part in option if isinstance(part, _Bound)]
        if x in integers:
            bounds = [_rounded(bound, integers, known) for bound in bounds]
        lowers, uppers = (
            _tightest([b.value for b in bounds if b.side == side], side, known) for side in (-1, 1)
        )
        room = [
            positive(high - low, known, strict=x not in integers) for low, high in product(lowers, uppers)
        ]
        if (condition := simplified(sp.And(stated, *room), facts)) != sp.false:
            known = facts.given(condition)
            found.append(Range(_tightest(lowers, -1, known), _tightest(uppers, 1, known), condition))
    return found


def is_solvable(relation: Boolean, x: Symbol, facts: Facts) -> bool:
    """Whether `ranges` can turn the relation into bounds on x."""
    try:
        _Solver(x, frozenset(), facts).region(relation)
    except UnavailableError:
        return False
    return True


def _rounded(bound: _Bound, integers: Set[Symbol], facts: Facts) -> _Bound:
    down = (bound.side == 1) != bound.strict
    value = bound.value
    if not is_whole(value, integers, facts):
        value = sp.floor(value) if down else sp.ceiling(value)
    return _Bound(value - bound.side * bound.strict, bound.side, False)


def _tightest(values: Sequence[Expr], side: int, facts: Facts) -> tuple[Expr, ...]:
    kept = list(dict.fromkeys(values))
    for value in list(kept):
        if any(
            other != value and positive(side * (value - other), facts, strict=False) == sp.true
            for other in kept
        ):
            kept.remove(value)
    return tuple(kept)


def _both(*parts: _Options) -> _Options:
    return [sum(choice, ()) for choice in product(*parts)]


@dataclass(frozen=True)
class _Solver:
    x: Symbol
    integers: Set[Symbol]
    facts: Facts

    def region(self, region: Boolean) -> _Options:
        if self.x not in region.free_symbols:
            return [] if region == sp.false else [(region,)]
        if isinstance(region, sp.And):
            return _both(*map(self.region, sp.ordered(region.args)))
        if isinstance(region, sp.Or):
            parts = list(sp.ordered(region.args))
            misses = [self.region(sp.to_nnf(~part, simplify=False)) for part in parts[:-1]]
            return [
                option for k, part in enumerate(parts) for option in _both(self.region(part), *misses[:k])
            ]
        gap, nothing = region.lhs - region.rhs, sp.S.Zero
        if isinstance(region, sp.Eq | sp.Ne) and self.x not in self.integers:
            # Single points have no length, so all that counts is whether the two sides are identical.
            parts = sp.Poly(gap, self.x).coeffs() if gap.is_polynomial(self.x) else [sp.S.One]
            same = sp.And(*(zero(part, self.facts) for part in parts))
            return self.region(same if isinstance(region, sp.Eq) else negated(same))
        if isinstance(region, sp.Eq):
            return _both(self.less(gap, nothing, False), self.less(-gap, nothing, False))
        if isinstance(region, sp.Ne):
            return self.less(gap, nothing, True) + self.less(-gap, nothing, True)
        return self.less(region.lts - region.gts, nothing, isinstance(region, sp.Lt | sp.Gt))

    def less(self, f: Expr, c: Expr, strict: bool) -> _Options:
        """Solve f < c, or f ≤ c, where c is free of x."""
        if self.x not in f.free_symbols:
            return self.where(positive(c - f, self.facts, strict=strict), lambda: [()])
        if (parts := line(f, self.x)) is not None:
            scale, core, c = parts[0], self.x, c - parts[1]
        else:
            offset, varying = f.as_independent(self.x, as_Add=True)
            (scale, core), c = sp.factor_terms(varying).as_independent(self.x, as_Add=False), c - offset
        flat = zero(scale, self.facts)
        return [
            *self.where(positive(scale, self.facts), lambda: self.bound(core, c / scale, 1, strict)),
            *self.where(positive(-scale, self.facts), lambda: self.bound(core, c / scale, -1, strict)),
            *self.where(flat, lambda: self.less(sp.S.Zero, c, strict)),
        ]

    def where(self, condition: Boolean, options: Callable[[], _Options]) -> _Options:
        return [] if condition == sp.false else _both([(condition,)], options())

    def sided(self, f: Expr, c: Expr, side: int, strict: bool) -> _Options:
        return self.less(side * f, side * c, strict)

    def bound(self, f: Expr, c: Expr, side: int, strict: bool) -> _Options:
        """Solve side·f < side·c, or ≤, by undoing the outermost function of f."""
        x, facts = self.x, self.facts
        if f == x:
            return [(_Bound(sp.expand_mul(c), side, strict),)]
        if f.func in _INVERSES:
            inverse, least, most = _INVERSES[f.func]
            above, below = (
                sp.true if e.is_infinite else positive(s * (c - e), facts)
                for s, e in ((1, least), (-1, most))
            )
            always = ~(below if side == 1 else above)
            inside = self.where(above & below, lambda: self.sided(f.args[0], inverse(c), side, strict))
            return inside + self.where(always, lambda: [()])
        if isinstance(f, sp.Max | sp.Min):
            parts = [(sp.Lt if strict else sp.Le)(side * part, side * c) for part in f.args]
            return self.region((sp.And if isinstance(f, sp.Max) == (side == 1) else sp.Or)(*parts))
        if isinstance(f, sp.floor | sp.ceiling):
            upward = isinstance(f, sp.floor) == (side == 1)
            last = _rounded(_Bound(c, side, strict), self.integers, facts).value
            return self.sided(f.args[0], last + side * upward, side, upward)
        if isinstance(f, sp.Abs):
            return self.size(f.args[0], c, sp.S.One, side, strict, signed=True)
        if f.is_Pow and not f.base.has(x):
            return self.bound(sp.exp(f.exp * sp.log(f.base), evaluate=False), c, side, strict)
        if f.is_Pow and not f.exp.has(x):
            return self.power(f.base, f.exp, c, side, strict)
        if (single := self.with_one_occurrence(f)) is not None:
            return self.sided(single, c, side, strict)
        if (kink := first_kink(f, x)) is not None:
            arms = [(self.region(where), f.xreplace({kink: value})) for value, where in branches(kink)]
            return [option for where, g in arms for option in _both(where, self.sided(g, c, side, strict))]
        parts = [part for part in factors(side * (f - c)) if part != 1]
        if sum(part.has(x) for part in parts) > 1:
            return self.product(parts, strict)
        raise UnavailableError(
            f"The support compares {f} with {c}, and that cannot be solved for {x}. "
            f"Write the support as bounds on {x}."
        )

    def product(self, parts: list[Expr], strict: bool) -> _Options:
        """Solve Π parts < 0, or ≤ 0, by the sign of the first."""
        first, *rest = parts
        if not rest:
            return self.less(first, sp.S.Zero, strict)
        return [
            *_both(self.less(-first, sp.S.Zero, True), self.product(rest, strict)),
            *_both(self.less(first, sp.S.Zero, True), self.product([-rest[0], *rest[1:]], strict)),
            *([] if strict else self.region(sp.Eq(first, 0))),
        ]

    def power(self, base: Expr, order: Expr, c: Expr, side: int, strict: bool) -> _Options:
        facts, nothing = self.facts, sp.S.Zero
        if order.is_odd and order.is_positive:
            return [
                *self.where(
                    positive(c, facts, strict=False), lambda: self.sided(base, c ** (1 / order), side, strict)
                ),
                *self.where(
                    positive(-c, facts), lambda: self.sided(base, -((-c) ** (1 / order)), side, strict)
                ),
            ]

        def reciprocal() -> _Options:
            w, d = side * base**-order, side * c  # 1/w < d
            negative = self.less(w, nothing, True)
            return [
                *self.where(positive(d, facts), lambda: self.less(-w, -1 / d, strict)),
                *self.where(positive(d, facts, strict=False), lambda: negative),
                *self.where(positive(-d, facts), lambda: _both(negative, self.less(-w, -1 / d, strict))),
            ]

        rising = positive(order, facts)
        if rising not in (sp.true, sp.false):
            return self.bound(sp.exp(order * sp.log(base), evaluate=False), c, side, strict)
        return self.size(base, c, order, side, strict, signed=bool(order.is_even)) if rising else reciprocal()

    def size(self, f: Expr, c: Expr, order: Expr, side: int, strict: bool, *, signed: bool) -> _Options:
        """Solve for a power of |f|. Unless `signed`, f is not negative."""
        reached = positive(c, self.facts, strict=strict == (side == 1))

        def solve() -> _Options:
            root = _root(c, order, self.facts)
            ends = [self.sided(sign * f, root, side, strict) for sign in ((1, -1) if signed else (1,))]
            return _both(*ends) if side == 1 else [option for end in ends for option in end]

        return self.where(reached, solve) + self.where(~reached & (side == -1), lambda: [()])

    def with_one_occurrence(self, f: Expr) -> Expr | None:
        """`f` rewritten so that x appears once."""
        x = self.x
        if f.is_polynomial(x) and (poly := sp.Poly(f, x)).degree() == 2:
            a, b, rest = poly.all_coeffs()
            if self.facts.sign(a):
                return a * (x + b / (2 * a)) ** 2 + rest - b**2 / (4 * a)
        if f.is_rational_function(x) and (parted := sp.apart(f, x)).count(x) == 1:
            return parted
        return merged if isinstance(merged := sp.logcombine(f, force=True), sp.log) else None


def _root(value: Expr, order: Expr, facts: Facts) -> Expr:
    """The root of a value that is not negative."""
    outside, inside = sp.S.One, sp.S.One
    for factor in sp.Mul.make_args(sp.factor_terms(value)):
        base, power = factor.as_base_exp()
        if facts.nonnegative(base):
            outside *= base ** (power / order)
        else:
            inside *= factor
    return outside * inside ** (1 / order)
