"""Totals that stay nodes."""

from zlib import crc32

import sympy as sp
from sympy import Expr

from symtrunc.derivation.integrals import LogSum, LogTotal
from symtrunc.derivation.normaliser.conditions import conjuncts, defined
from symtrunc.derivation.normaliser.substitution import Integrand
from symtrunc.derivation.normaliser.terms import ONE, joined
from symtrunc.symbolic.facts import Facts, at_least_zero


def kept(kind: type[LogTotal], f: Integrand) -> Expr:
    """The total as a node. Its variable depends on the coordinate's name alone, so equal totals are equal."""
    variable = sp.Dummy(f.x.name, dummy_index=crc32(f.x.name.encode()) + 2**32, real=True)
    exponent = joined({key: value for key, value in f.terms.items() if key != 1})
    return f.terms[ONE] + kind(exponent.xreplace({f.x: variable}), variable, f.lower, f.upper)


def integrand_of(node: LogTotal, facts: Facts) -> Integrand:
    """What a node totals. Its range is taken to be one that is not empty."""
    exponent, x, lower, upper = node.args
    whole = isinstance(node, LogSum)
    if not (lower.is_infinite or upper.is_infinite):
        facts = facts.given(at_least_zero(upper - lower, strict=not whole))
    real = [need for need in conjuncts(defined(sp.Tuple(exponent, lower, upper))) if not need.has(x)]
    return Integrand(exponent, x, lower, upper, facts.given(*real), whole)
