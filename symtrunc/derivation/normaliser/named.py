"""Nodes rewritten as named functions, each over the signs that the facts leave possible."""

from collections.abc import Iterator, Set
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.implicit import Peak, Root
from symtrunc.derivation.integrals import Integral, LogIntegral, LogSum, LogTotal, OverRange, Sum
from symtrunc.derivation.normaliser import named_complete, named_incomplete
from symtrunc.derivation.normaliser.antiderivatives import may_cancel
from symtrunc.derivation.normaliser.bound import integrand_of
from symtrunc.derivation.normaliser.check import agrees_with_node
from symtrunc.derivation.normaliser.conditions import cases, exponential, positive
from symtrunc.derivation.normaliser.kernels import tabulated
from symtrunc.derivation.normaliser.named_sums import named_sum
from symtrunc.derivation.normaliser.polish import polished
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE, ZERO
from symtrunc.symbolic.facts import Facts, negated

_RULES = (tabulated, *named_incomplete.RULES, *named_complete.RULES)
_ELEMENTARY = (sp.exp, sp.log, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.asin, sp.atan, sp.asinh, sp.atanh)


def closed_form(expr: Expr, facts: Facts) -> Expr:
    """Rewrite each `LogIntegral` and `LogSum` in named functions, or else as log(Integral) or log(Sum).

    A result holds wherever the facts do and the total is finite and positive.
    """
    if not expr.has(LogTotal):
        return expr
    if isinstance(expr, sp.Piecewise):
        arms = []
        for value, condition in expr.args:
            arms.append((closed_form(value, facts.given(condition)), closed_form(condition, facts)))
            facts = facts.given(negated(condition))
        return sp.Piecewise(*arms)
    if isinstance(expr, LogTotal):
        named = _named(expr, facts)
        return _plain(expr, facts) if named is None else named
    if isinstance(expr, OverRange | Root | Peak):
        return expr  # these are computed from the nodes that they hold
    if isinstance(expr, sp.exp):
        return exponential(closed_form(expr.args[0], facts), gammas=True)
    return expr.func(*(closed_form(part, facts) for part in expr.args))


def has_closed_form(node: LogTotal, facts: Facts | None = None) -> bool:
    """Whether `closed_form` writes the node without an integral or a sum."""
    return _named(node, facts or Facts()) is not None


def elementary_where_fixed(expr: Expr, facts: Facts, constants: Set[Symbol]) -> Expr:
    """Write out each integral whose integrand holds only constants, if one elementary formula gives it."""
    for node in expr.atoms(LogIntegral):
        if node.exponent.free_symbols <= {node.variable, *constants}:
            value = _named(node, facts)
            if value is None or may_cancel(value, integrand_of(node, facts)):
                continue
            if all(isinstance(function, _ELEMENTARY) for function in value.atoms(sp.Function)):
                expr = expr.xreplace({node: value})
    return expr


def _named(node: LogTotal, facts: Facts) -> Expr | None:
    f = integrand_of(node, facts)
    if node.exponent.has(LogTotal):
        f = replace(f, exponent=sp.piecewise_fold(closed_form(node.exponent, f.inside)))
    if f.exponent.has(sp.Integral, sp.Sum):
        return None
    value = next((value for value in _candidates(f) if agrees_with_node(value, node, f.facts)), None)
    if value is None:
        return None
    return closed_form(polished(value, f.facts), facts)


def _candidates(f: Integrand) -> Iterator[Expr]:
    if isinstance(f.exponent, sp.Piecewise):
        values = [_by_arms(f)]
    elif f.whole:
        values = [named_sum(f)]
    else:
        for form in f.forms():
            yield from (form.terms[ONE] + value for rule in _RULES if (value := rule(form)) is not None)
        values = [_by_halves(f)]
    yield from (value for value in values if value is not None and not value.has(sp.nan))


def _first(f: Integrand, facts: Facts, **changes: Expr) -> Expr:
    """The first formula for a variant of f, and NaN if there is none."""
    return next(_candidates(replace(f, facts=facts, **changes)), sp.nan)


def _by_arms(f: Integrand) -> Expr | None:
    """The total of an exponent whose formula depends on the parameters, as that of an inner total may."""
    if any(condition.has(f.x) for _, condition in f.exponent.args):
        return None
    return cases(f.facts, *((where, partial(_first, f, exponent=arm)) for arm, where in f.exponent.args))


def _by_halves(f: Integrand) -> Expr | None:
    """The integral of an even function, from integrals over positive x."""
    if not f.is_even or f.inside.sign(f.x) or f.folded():
        return None

    def both(facts: Facts) -> Expr:
        halves = (_first(f, facts, lower=ZERO, upper=end) for end in (-f.lower, f.upper))
        return sp.log(sp.Add(*(exponential(half, gammas=True) for half in halves)))

    return cases(
        f.facts,
        (positive(f.lower, f.facts, strict=False), partial(_first, f)),
        (positive(-f.upper, f.facts, strict=False), partial(_first, f, lower=-f.upper, upper=-f.lower)),
        (sp.true, both),
    )


def _plain(node: LogTotal, facts: Facts) -> Expr:
    term = exponential(closed_form(node.exponent, integrand_of(node, facts).inside), gammas=True)
    ends = (closed_form(end, facts) for end in (node.lower, node.upper))
    kind = Sum if isinstance(node, LogSum) else Integral
    return sp.log(kind(sp.powsimp(term, combine="exp"), (node.variable, *ends)))
