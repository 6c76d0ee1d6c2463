"""Symbolic derivatives in forms that keep their meaning at edges and do not overflow."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.derivation.implicit import Implicit, XLogY
from symtrunc.kernel.invoke import Invoke


def derivative(expression: Expr, x: Symbol) -> Expr | None:
    """Return the derivative, from either side at a kink, or None if it has no formula."""
    prepared = _prepared(expression, [x])
    return None if prepared is None else _finished(_differentiated(prepared, x))


def slopes_and_bends(expression: Expr, unknowns: Sequence[Symbol]) -> list[Expr] | None:
    """Return the gradient followed by the rows of minus the Hessian, or None if they have no formula."""
    prepared = _prepared(expression, unknowns)
    if prepared is None:
        return None
    slopes, k = [_differentiated(prepared, x) for x in unknowns], len(unknowns)
    bends = {(i, j): -_differentiated(slopes[i], unknowns[j]) for i in range(k) for j in range(i, k)}
    found = _finished(sp.Tuple(*slopes, *(bends[min(i, j), max(i, j)] for i in range(k) for j in range(k))))
    return None if found is None else list(found)


class _Mixture(sp.Function):  # type: ignore[misc]
    """log Σ w·exp(t), whose arguments are w, t, w, t, ... with every w constant."""

    def _eval_derivative(self, x: Symbol) -> Expr:
        return sp.Add(*(_Share(i, *self.args) * t.diff(x) for i, t in enumerate(self.args[1::2])))


class _Share(sp.Function):  # type: ignore[misc]
    """The share of one term in the sum of a `_Mixture`: its index, and then the mixture's arguments."""

    def _eval_derivative(self, x: Symbol) -> Expr:
        index, *terms = self.args
        gaps = [(terms[2 * index + 1] - t).diff(x) for t in terms[1::2]]
        return self * sp.Add(*(_Share(j, *terms) * gap for j, gap in enumerate(gaps)))

    def spelt_out(self) -> Expr:
        index, *terms = self.args
        weights, exponents = terms[::2], terms[1::2]
        others = (w * sp.exp(t - exponents[index]) for w, t in zip(weights, exponents, strict=True))
        return weights[index] / sp.Add(*others)


def _as_mixture(logarithm: Expr, unknowns: Sequence[Symbol]) -> Expr:
    arguments = []
    for term in logarithm.args[0].args:
        weight, varying = term.as_independent(*unknowns, as_Add=False)
        powers = [factor.as_base_exp() for factor in sp.Mul.make_args(varying) if factor != 1]
        if any(base.has(*unknowns) for base, _ in powers):
            return logarithm
        arguments += [weight, sp.Add(*(exponent * sp.log(base) for base, exponent in powers))]
    return _Mixture(*arguments)


def _prepared(expression: Expr, unknowns: Sequence[Symbol]) -> Expr | None:
    rough = expression.atoms(Implicit, Invoke, sp.floor, sp.ceiling)
    if any(node.free_symbols & set(unknowns) for node in rough):
        return None

    def rewritten(node: Expr) -> Expr:
        if isinstance(node, XLogY) and not node.args[0].has(*unknowns):
            return sp.Piecewise((0, sp.Eq(node.args[0], 0)), (node.args[0] * sp.log(node.args[1]), True))
        if isinstance(node, sp.log) and node.args[0].is_Add and node.has(*unknowns):
            return _as_mixture(node, unknowns)
        return node

    return expression.replace(lambda node: isinstance(node, XLogY | sp.log), rewritten)


def _differentiated(expression: Expr, x: Symbol) -> Expr:
    found = expression.diff(x).replace(sp.Heaviside, lambda z, *_: sp.Piecewise((1, z > 0), (0, True)))
    return found.replace(sp.sign, lambda z: sp.Piecewise((1, z > 0), (-1, True)))


def _finished(expression: Expr) -> Expr | None:
    def logarithm(*terms: Expr) -> Expr:
        return sp.log(sp.Add(*(w * sp.exp(t) for w, t in zip(terms[::2], terms[1::2], strict=True))))

    found = expression.replace(lambda node: isinstance(node, _Share), _Share.spelt_out)
    found = found.replace(_Mixture, logarithm)
    return None if found.has(sp.Derivative, sp.re, sp.im) else found
