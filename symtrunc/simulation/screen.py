"""Tests, with no logarithm in them, that a run surely goes on or surely stops.

Runs that are all at one n share exp(threshold/n), and n·log(r) < threshold then compares r with that.
"""

from typing import NamedTuple

import sympy as sp
from sympy import Dummy, Expr

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.lower import Lowering
from symtrunc.kernel.nodes import Function

_MARGIN = sp.Rational(999_999, 1_000_000)


class Screen(NamedTuple):
    """`limits` takes (n, *thresholds) to (n, *limits). The others are functions of (*state, *limits).

    `accepts` says, for H0 and for H1, whether the other's threshold alone is crossed.
    """

    limits: Function
    goes_on: Function
    accepts: Function


def screen_of(kernel: Kernel) -> Screen | None:
    """There is none unless every gap is a multiple of a log, and free of means, which could cancel."""
    derivation, bind = kernel.derivation, kernel.binder.bind
    if derivation.statistics.s or derivation.method != "closed-form":
        return None
    n, thresholds = derivation.statistics.n, (Dummy(), Dummy())
    limits: dict[Dummy, Expr] = {}
    below, above = [sp.true, sp.true], [sp.false, sp.false]
    for index, (gaps, threshold) in enumerate(zip(derivation.gaps, thresholds, strict=True)):
        cases = kernel.binder.cases(gaps)
        for position, (gap, condition) in enumerate(cases):
            factor, core = gap.as_coeff_Mul()
            if isinstance(core, sp.log) and factor > 0:
                limits[limit := Dummy()] = sp.exp(threshold / (factor * n)) * _MARGIN
                elsewhere = sp.Or(*(test for _, test in cases[:position]), sp.Not(condition))
                top, bottom = map(abs, core.args[0].as_numer_denom())
                below[index] &= elsewhere | (top < limit * bottom)
                above[index] |= ~elsewhere & (top * _MARGIN**2 > limit * bottom)
            elif gap != 0:
                return None
    usual = sp.And(sp.Not(bind(derivation.unbounded)), *(bind(sup.feasible) for sup in derivation.sups))
    parameters = [*kernel.layout.symbols, *limits]
    return Screen(
        Lowering().function("limits", [n, *thresholds], [n, *limits.values()]),
        Lowering().function("goes_on", parameters, [sp.And(usual, *below)]),
        Lowering().function("accepts", parameters, [usual & below[k] & above[1 - k] for k in (0, 1)]),
    )
