"""Nodes rewritten as named functions, each over the signs that the facts leave possible."""

from __future__ import annotations

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from symtrunc.derivation.implicit import Peak, Root
from symtrunc.derivation.integrals import LogSum, LogTotal, OverRange
from symtrunc.derivation.normaliser.bound import integrand_of
from symtrunc.derivation.normaliser.check import agrees_with_node
from symtrunc.derivation.normaliser.conditions import exponential
from symtrunc.derivation.normaliser.kernels import tabulated
from symtrunc.derivation.normaliser.named_integrals import named_integral
from symtrunc.derivation.normaliser.named_sums import named_sum
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE
from symtrunc.symbolic.facts import Facts, negated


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
    return expr.func(*(closed_form(part, facts) for part in expr.args))


def has_closed_form(node: LogTotal, facts: Facts | None = None) -> bool:
    """Whether `closed_form` writes the node without an integral or a sum."""
    return _named(node, facts or Facts()) is not None


def _named(node: LogTotal, facts: Facts) -> Expr | None:
    if node.exponent.has(LogTotal):
        return None
    f = integrand_of(node, facts)
    for value in _candidates(f):
        if agrees_with_node(value, node, f.facts):
            return closed_form(value, facts)
    return None


def _candidates(f: Integrand) -> Iterator[Expr]:
    if f.whole:
        if (value := named_sum(f)) is not None:
            yield value
        return
    for form in f.forms():
        for rule in tabulated, named_integral:
            if (value := rule(form)) is not None:
                yield form.terms[ONE] + value


def _plain(node: LogTotal, facts: Facts) -> Expr:
    exponent = closed_form(node.exponent, integrand_of(node, facts).inside)
    term = exponential(exponent.replace(sp.loggamma, lambda z: sp.log(sp.gamma(z))))
    ends = (closed_form(end, facts) for end in (node.lower, node.upper))
    kind = sp.Sum if isinstance(node, LogSum) else sp.Integral
    return sp.log(kind(sp.powsimp(term, combine="exp"), (node.variable, *ends)))
