"""Where the likelihood has no bound: at edges of the statistics' range that the parameters can exploit."""

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import is_undefined, terms_of, tidy
from symtrunc.derivation.cases import shortened
from symtrunc.derivation.implicit import Optimisation, Peak, Root
from symtrunc.derivation.integrals import LogIntegral
from symtrunc.derivation.setting import Setting
from symtrunc.derivation.tasks import Candidate
from symtrunc.symbolic.factoring import factored, factorise, generators
from symtrunc.symbolic.facts import Facts, at_least_zero, negated, slack_of


def _vanishing(value: Expr, always: Facts, generic: Facts) -> Iterator[Expr]:
    """Yield the quantities whose vanishing sends a closed-form value to infinity."""
    for term, weight in terms_of(value).items():
        if isinstance(term, sp.log) and always.sign(weight) == -1:
            yield term.args[0]
        elif isinstance(term, LogIntegral) and term.upper.is_finite and term.lower.is_finite:
            yield term.upper - term.lower
        elif isinstance(term, Peak):
            for inner in terms_of(term.optimisation.objective):
                if isinstance(inner, LogIntegral) and not (
                    inner.upper.is_infinite or inner.lower.is_infinite
                ):
                    width = inner.upper - inner.lower
                    yield from [] if width.has(*term.optimisation.unknowns) else [width]
        elif term == 1 and generic.sign(weight) == 1:
            poles = [factor for factor, power in factorise(weight)[1] if power < 0]
            yield from (sign * pole for pole in poles if (sign := generic.sign(pole)))


def _residues(value: Expr, quantity: Expr, generic: Facts) -> list[Expr]:
    """Return what must not be negative, lest a pole at the same place drag the value down to -oo."""
    rest = terms_of(value).get(sp.S.One, sp.S.Zero)
    own = dict(factorise(quantity)[1])
    order = max((-power for factor, power in factorise(rest)[1] if factor in own), default=0)
    return [factored(rest * quantity**order)] if order > 0 and generic.sign(rest) != 1 else []


def _has_no_mass(statistic: Expr, setting: Setting) -> bool:
    """Whether each value of the statistic has probability 0. Only a density, not a mass, can lack a bound."""
    family = setting.family
    continuous = [x for x in family.observation if x not in family.integers]
    if statistic.has(sp.floor, sp.ceiling, sp.sign):
        return False
    folded = sp.piecewise_fold(statistic.rewrite(sp.Piecewise))
    branches = [piece.expr for piece in folded.args] if folded.is_Piecewise else [folded]

    def always_moves(slope: Expr) -> bool:
        factors = (factor for factor, power in factorise(slope)[1] if power > 0)
        return slope != 0 and all(
            each.has(*continuous) or not each.has(*family.observation) for each in factors
        )

    return all(any(always_moves(branch.diff(x)) for x in continuous) for branch in branches)


def _exposed(found: Candidate, slack: Expr, setting: Setting, facts: Facts) -> Boolean:
    """Return where a root can run off along the outward normal of the hull's face at slack = 0."""
    problems = found.value.atoms(Optimisation)
    if len(problems) != 1:
        return sp.false
    (problem,) = problems
    unknowns = {Root(problem, k): unknown for k, unknown in enumerate(problem.unknowns)}
    # Rounding a root to a whole number does not change the direction in which it runs off.
    unknowns |= {whole(root): z for root, z in unknowns.items() for whole in (sp.floor, sp.ceiling)}
    eta = sp.Matrix([tidy(each.xreplace(found.point).xreplace(unknowns), facts) for each in setting.family.Y])
    definitions = {spread.symbol: spread.definition for spread in setting.hull.spreads}
    normal = sp.Matrix([-slack.xreplace(definitions).diff(mean) for mean in setting.statistics.s])
    if not _has_no_mass(normal.dot(list(setting.family.Y.values())), setting):
        return sp.false
    jacobian = eta.jacobian(problem.unknowns).applyfunc(lambda entry: tidy(entry, facts))
    if not problem.concave or jacobian.has(*problem.unknowns):
        return sp.false
    steps = sp.symbols(f"step:{len(problem.unknowns)}", cls=sp.Dummy)
    solutions = sp.linsolve((jacobian, normal), *steps)
    if not solutions:
        return sp.false
    direction = [
        tidy(each.xreplace(dict.fromkeys(steps, sp.S.Zero)), facts) for each in next(iter(solutions))
    ]
    limits = [*map(slack_of, problem.region), *(each.xreplace(unknowns) for each in found.conditions)]
    rates = [
        tidy(sum(limit.diff(z) * step for z, step in zip(problem.unknowns, direction, strict=True)), facts)
        for limit in limits
    ]
    if any(rate.has(*problem.unknowns) for rate in rates):
        return sp.false
    # The face that counts is that of the candidate's own support, which may reach past the data.
    cuts = {top: cut.xreplace(found.point) for cut, top in setting.cuts.items()}
    own = tidy(slack.xreplace(cuts), facts)
    if own.has(Root) or is_undefined(own):
        return sp.false
    return sp.And(at_least_zero(-own), *(at_least_zero(facts.reduced(rate)) for rate in rates))


def _simplest(quantity: Expr, setting: Setting, facts: Facts) -> Expr:
    """Return something with the sign of the quantity, still linear in the means if it was."""
    functions = [each for each in generators(quantity) if not each.is_Atom]
    comparison = quantity.has(*setting.sliding) and not any(each.has(*setting.sliding) for each in functions)
    return facts.cleared(quantity) if comparison else facts.reduced(quantity)


def _at_equal_data(quantity: Expr, setting: Setting) -> dict[Symbol, Expr]:
    """Return the maxima in terms of the mean, if the quantity is a variance: it is 0 only for equal data."""
    family = setting.family
    found: dict[Symbol, Expr] = {}
    for spread in setting.hull.spreads:
        if spread.symbol == quantity and len(spread.covariances) == 1:
            _, index, other = spread.covariances[0]
            Y = list(family.Y.values())[index]
            for T, top in zip(family.T.values(), setting.statistics.m, strict=True):
                if index == other and (ratio := factored(T / Y)).is_Rational:
                    found |= {top: ratio * setting.statistics.s[index], spread.symbol: sp.S.Zero}
    return found


def unbounded(candidates: Sequence[Candidate], setting: Setting, feasible: Boolean) -> Boolean:
    """Return the condition under which the best of these candidates is infinite."""
    always = left = setting.attainable.given(feasible)
    options = []
    for found in candidates:
        explicit = [slack for slack in found.conditions if not slack.has(Root, Peak)]
        relations = list(map(at_least_zero, explicit))
        signs = setting.generic.given(*relations)
        new = [sp.And(_exposed(found, slack, setting, signs), *relations) for slack in setting.hull.slacks]
        for quantity in _vanishing(found.value, always, signs):
            if not quantity.has(Root, Peak) and left.sign(quantity) != 1:
                equal = _at_equal_data(quantity, setting)
                others = (
                    slack.xreplace(equal) for slack in explicit + _residues(found.value, quantity, signs)
                )
                slacks = [-_simplest(quantity, setting, always), *others]
                new.append(sp.And(*map(at_least_zero, slacks)))
        for option in new:
            options.append(shortened(option, left))
            left = left.given(negated(options[-1])) if options[-1].is_Relational else left
    return shortened(sp.Or(*options), always)
