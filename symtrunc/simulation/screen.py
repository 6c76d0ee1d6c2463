"""A test, with no logarithm in it, that a run surely goes on.

Runs that are all at one n share exp(threshold/n), and n·log(r) < threshold is then a comparison of r with
that.
"""

import sympy as sp
from sympy import Dummy, Expr

from symtrunc.kernel.build import Kernel
from symtrunc.kernel.lower import Lowering
from symtrunc.kernel.nodes import Function

_MARGIN = sp.Rational(999_999, 1_000_000)


def screen_of(kernel: Kernel) -> tuple[Function, Function] | None:
    """Return a function from (n, *thresholds) to (n, *limits), and the test, of (*state, *limits).

    There is none unless every gap is a multiple of a log, and free of means, which could cancel.
    """
    derivation, bind = kernel.derivation, kernel.binder.bind
    if derivation.statistics.s or derivation.method != "closed-form":
        return None
    n, thresholds = derivation.statistics.n, (Dummy(), Dummy())
    limits: dict[Dummy, Expr] = {}
    clear = [sp.Not(bind(derivation.unbounded)), *(bind(sup.feasible) for sup in derivation.sups)]
    for gaps, threshold in zip(derivation.gaps, thresholds, strict=True):
        cases = kernel.binder.cases(gaps)
        for position, (gap, condition) in enumerate(cases):
            factor, core = gap.as_coeff_Mul()
            if isinstance(core, sp.log) and factor > 0:
                limits[limit := Dummy()] = sp.exp(threshold / (factor * n)) * _MARGIN
                earlier = (test for _, test in cases[:position])
                top, bottom = map(abs, core.args[0].as_numer_denom())
                clear.append(sp.Or(*earlier, sp.Not(condition), top < limit * bottom))
            elif gap != 0:
                return None
    return (
        Lowering().function("limits", [n, *thresholds], [n, *limits.values()]),
        Lowering().function("clear", [*kernel.layout.symbols, *limits], [sp.And(*clear)]),
    )
