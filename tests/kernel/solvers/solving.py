"""Turns an implicit value into a Python function of its free symbols."""

import sympy as sp

from symtrunc.derivation.implicit import Optimisation, Peak, Root
from symtrunc.kernel.lower import Lowering
from symtrunc.targets.runtime import load

x, y, z, w, a, b, c, u = sp.symbols("x y z w a b c u", real=True)


def evaluator(expressions, parameters=(), dps=None):
    return load(Lowering(any_precision=dps is not None).function("solve", parameters, expressions), dps)


def solver(objective, unknowns, region, start, parameters=(), concave=True, dps=None):
    """Return a function that gives the maximiser and then the sup."""
    problem = Optimisation(objective, unknowns, region, start, concave)
    return evaluator([*(Root(problem, i) for i in range(len(unknowns))), Peak(problem)], parameters, dps)
