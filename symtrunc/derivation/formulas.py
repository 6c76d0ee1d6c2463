"""A derivation as plain SymPy expressions in n, s, m and the constants."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Implicit, XLogY
from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser import closed_form
from symtrunc.derivation.results import Derivation
from symtrunc.symbolic.facts import Facts, negated


def plain(expr: sp.Basic, derivation: Derivation) -> sp.Basic:
    """Write out the spreads, the integrals and x·log y; roots stay, as the equations that they are."""
    statistics = derivation.statistics
    facts = Facts(derivation.problem.assume, derivation.provisos, statistics.attainable)

    def spelt(part: sp.Basic) -> sp.Basic:
        if isinstance(part, LogTotal):
            return closed_form(part, facts)
        if isinstance(part, Implicit) or not part.has(LogTotal, XLogY):
            return part
        if isinstance(part, XLogY):
            x, y = map(spelt, part.args)
            return sp.Piecewise((0, sp.Eq(x, 0)), (x * sp.log(y), True))
        if part.is_Relational:  # SymPy would compare every branch of a Piecewise here, NaN or not
            part = part.replace(XLogY, lambda x, y: x * sp.log(y + 1 - sp.sign(x) ** 2))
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
