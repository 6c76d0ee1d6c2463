"""Each real operation of the kernel, with NumPy's version of it as the reference."""

from math import inf, nan

import numpy as np

from symtrunc.kernel import nodes
from symtrunc.kernel.nodes import Function, Return, Select, Variable, apply

EDGES = [0.0, 1.0, -1.0, 0.5, -2.5, 3.0, -3.0, 1e-20, -1e-9, 709.5, 800.0, -800.0, 1e300, inf, -inf, nan]
SPELT_OTHERWISE = {
    "/": "divide",
    "min": "minimum",
    "max": "maximum",
    "pow": "float_power",
    "neg": "negative",
    "<": "less",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}
OPERATIONS = {
    name: getattr(np, SPELT_OTHERWISE.get(name, name))
    for name in (*nodes.PRIMITIVES, *nodes.PREDICATES, *SPELT_OTHERWISE)
}


def arity(operator):
    return OPERATIONS[operator].nin


def applied(operator, x, y):
    """Return the operation as a real: a truth value becomes 0 or 1."""
    value = apply(operator, *(x, y)[: arity(operator)])
    return Select(value, nodes.real(1), nodes.real(0)) if value.type == "bool" else value


def function_of(operator):
    x, y = Variable("x"), Variable("y")
    return Function("f", (x, y)[: arity(operator)], ("real",), (Return((applied(operator, x, y),)),))
