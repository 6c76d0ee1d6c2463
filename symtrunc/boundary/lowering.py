"""Edges as kernel functions."""

from collections.abc import Callable, Sequence
from functools import cache
from math import inf, isfinite, isnan, nan

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.derivation.implicit import Crossing
from symtrunc.kernel.build import Kernel
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.nodes import Function
from symtrunc.kernel.routine import routine
from symtrunc.kernel.solvers.bracket import cross
from symtrunc.kernel.special.roots import lambert_gap


@routine
def rise(lower: float, upper: float, *given: float, f: Callable[..., float]) -> float:
    """Where a rising function reaches 0: -inf or inf if that is before or after the range, NaN on failure."""
    start = (lower + upper) / 2
    if not isfinite(start):
        start = lower + 1 + abs(lower) if lower > -inf else upper - 1 - abs(upper) if upper < inf else 0.0
    value = f(start, *given)
    root = cross(start if value < 0 else lower, start if value >= 0 else upper, start, *given, f=f)
    if isnan(value) or not isnan(root):
        return root
    # No root and a failed search look alike, until the sign is seen to last up to the end.
    end = upper if value < 0 else lower
    last = (
        end + (start - end) * 1e-6 if isfinite(end) else start + (1e9 if end > 0 else -1e9) * (1 + abs(start))
    )
    at_last = f(last, *given)
    if value < 0:
        return inf if at_last < 0 else nan
    return -inf if at_last >= 0 else nan


def lowered(
    kernel: Kernel, name: str, parameters: Sequence[Symbol], results: Sequence[Expr], comment: str = ""
) -> Function:
    """Lower results in which the expression of each Crossing rises."""

    @cache
    def replace(node: Basic) -> Basic:
        if isinstance(node, Crossing):
            given = [each for each in parameters if each in node.expression.free_symbols - {node.unknown}]
            f = kernel.function("excess", [node.unknown, *given], [node.expression])
            arguments = [*given, *kernel.constants]
            solver = rise.function(given=len(arguments), f=f)
            return Invoke(solver, [replace(node.lower), replace(node.upper), *arguments])
        if isinstance(node, sp.LambertW):
            return _near_branch_point(node)
        if not node.has(Crossing, sp.LambertW):
            return node
        unevaluated = {"evaluate": False} if isinstance(node, sp.Max | sp.Min | sp.Piecewise) else {}
        return node.func(*map(replace, node.args), **unevaluated)

    return kernel.function(name, parameters, [replace(sp.sympify(each)) for each in results], comment)


def _near_branch_point(w: sp.LambertW) -> Expr:
    """Take W((x - 1)/e) from log1p(-x), since the argument itself would round a small x away."""
    argument, branch = (*w.args, sp.S.Zero)[:2]
    if any(not power.is_number for power in argument.atoms(sp.exp)):
        return w  # the kernel works from the exponent
    near = Invoke(lambert_gap.function(branch=int(branch)), [-sp.log(sp.expand_mul(-sp.E * argument))])
    return sp.Piecewise((near, argument < -sp.Rational(1, 4)), (w, True), evaluate=False)
