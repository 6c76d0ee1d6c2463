"""A derivation as plain SymPy expressions in n, s, m and the constants."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Implicit, XLogY
from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser import closed_form
from symtrunc.derivation.results import Derivation
from symtrunc.symbolic.factoring import is_opaque
from symtrunc.symbolic.facts import Facts, negated


def _one_at_zero(expr: Expr) -> Expr:
    """Return 1 where expr is 0 and 0 elsewhere, without a Piecewise, whose every branch would be compared."""
    return 1 - sp.sign(expr) ** 2


def _comparable(expr: Expr, facts: Facts) -> Expr:
    """Keep one side of a relation real and finite where another condition rules its case out.

    `subs` takes the symbols one by one, and raises at a complex side before it comes to that condition.
    """
    if expr.is_Atom or is_opaque(expr) or not expr.has(sp.log, sp.Pow, XLogY):
        return expr
    parts = [_comparable(part, facts) if isinstance(part, Expr) else part for part in expr.args]
    if isinstance(expr, XLogY):
        return parts[0] * sp.log(parts[1] + _one_at_zero(parts[0]))
    root = expr.is_Pow and not expr.exp.is_Integer
    if not (root or isinstance(expr, sp.log)) or facts.nonnegative(expr.args[0]):
        return expr.func(*parts)
    return abs(parts[0]) ** parts[1] if root else sp.log(abs(parts[0]) + _one_at_zero(parts[0]))


def plain(expr: sp.Basic, derivation: Derivation) -> sp.Basic:
    """Write out the spreads, the integrals and x·log y; roots stay, as the equations that they are."""
    statistics = derivation.statistics
    facts = Facts(derivation.problem.assume, derivation.provisos, statistics.attainable)

    def spelt(part: sp.Basic) -> sp.Basic:
        if isinstance(part, LogTotal):
            return closed_form(part, facts)
        if isinstance(part, Implicit) or not part.has(LogTotal, XLogY, Relational):
            return part
        if isinstance(part, XLogY):
            x, y = map(spelt, part.args)
            return sp.Piecewise((0, sp.Eq(x, 0)), (x * sp.log(y), True))
        if part.is_Relational:
            return part.func(*(spelt(_comparable(side, facts)) for side in part.args))
        return part.func(*map(spelt, part.args))

    return spelt(expr).xreplace({spread.symbol: spread.definition for spread in statistics.spreads})


def _first_match(cases: Sequence[tuple[Expr, Boolean]], derivation: Derivation) -> Expr:
    guarded = [(sp.nan, negated(derivation.provisos)), *cases]
    reached = [(value, condition) for value, condition in guarded if condition != sp.false]
    return sp.Piecewise(*((plain(value, derivation), plain(test, derivation)) for value, test in reached))


def sup_formula(derivation: Derivation, index: int) -> Expr:
    """Return the sup of ℓ overall (0), under H0 (1) or under H1 (2)."""
    sup = derivation.sups[index]
    cases = [(case.value, case.condition) for case in sup.cases]
    outside = sp.Or(negated(sup.feasible), negated(derivation.sups[0].feasible))
    return _first_match([(-sp.oo, outside), (sp.oo, sup.unbounded), *cases], derivation)


def log_lr_formula(derivation: Derivation, hypothesis: int) -> Expr:
    n = derivation.statistics.n
    exceptions = [
        (sp.nan, negated(derivation.sups[0].feasible)),
        (sp.oo, negated(derivation.sups[hypothesis + 1].feasible)),
        (sp.nan, derivation.unbounded),
    ]
    cases = [(n * value, condition) for value, condition in derivation.gaps[hypothesis]]
    return _first_match([*exceptions, *cases], derivation)
