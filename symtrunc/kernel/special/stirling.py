"""Take Stirling's main terms out of loggamma, so that they cancel on paper and not in floating point."""

from itertools import permutations

import sympy as sp
from sympy import Expr, Symbol


class StirlingRemainder(sp.Function):  # type: ignore[misc]
    """`StirlingRemainder(n, z)` is the n-th derivative of log Γ(z) - (z - 1/2)·log(z) + z - log(2π)/2."""

    is_real = True

    def fdiff(self, argindex: int = 2) -> Expr:
        order, z = self.args
        return StirlingRemainder(order + 1, z)

    def _eval_evalf(self, prec: int) -> Expr | None:
        order, z = self.args
        t = sp.Dummy(positive=True)
        definition = (sp.loggamma(t) - _main_terms(t, sp.log(t))).diff(t, order)
        if not z.is_number:
            return None
        # The terms are as large as z·log(z), and the result as small as 1/z.
        digits = prec // 3 + 2 * len(str(int(abs(z)))) + 10
        return definition.subs(t, z.evalf(digits)).evalf(digits).evalf(prec // 3 + 1)


def split_stirling(expr: Expr) -> Expr:
    """Write each loggamma(z) among the terms as main terms and a remainder, and collect like terms.

    k·log(k) - k - loggamma(k) becomes log(k)/2 less the remainder and a constant, which is accurate at any k,
    as its derivatives are. Each z is taken to be positive.
    """
    arguments = [
        factor.args[0]
        for term in _terms(expr, expr.free_symbols)
        for factor in sp.Mul.make_args(term)
        if isinstance(factor, sp.loggamma) and not factor.is_number
    ]
    if not arguments:
        return expr
    symbols = set().union(*(z.free_symbols for z in arguments))
    bases = list(sp.ordered({_scale(z)[1] for z in arguments}))
    split = expr.xreplace(
        {sp.loggamma(z): _main_terms(z, sp.log(z)) + StirlingRemainder(0, z) for z in arguments}
    )
    split = split.xreplace({log: _split_log(log.args[0], bases) for log in split.atoms(sp.log)})
    return _pair_logs(sp.Add(*_terms(split, symbols)), bases)


def _main_terms(z: Expr, log: Expr) -> Expr:
    return (z - sp.S.Half) * log - z + sp.log(2 * sp.pi) / 2


def _scale(z: Expr) -> tuple[Expr, Expr]:
    """Return z as content · rest, so that k/2, 2k and k + 1/2 come to k, k and k + 1/2."""
    content = z.as_coeff_Add()[1].as_content_primitive()[0] or sp.S.One
    return content, z / content


def _split_log(argument: Expr, positives: list[Expr]) -> Expr:
    """Return log(argument), with a log of its own for each factor that is a power of one of `positives`."""
    logs, others = [], []
    for factor in sp.Mul.make_args(argument):
        base, power = factor.as_base_exp()
        content, primitive = _scale(base)
        if primitive in positives:
            logs.append(power * (sp.log(content) + sp.log(primitive)))
        else:
            others.append(factor)
    return sp.Add(*logs, sp.log(sp.Mul(*others)))


def _terms(expr: Expr, symbols: set[Symbol]) -> list[Expr]:
    """Multiply out, but keep together the parts of a sum that hold other symbols only: they may cancel."""
    if not expr.free_symbols & symbols and not expr.is_Add:
        return [expr]
    if expr.is_Add:
        apart, together = sp.sift(
            expr.args, lambda t: t.is_number or bool(t.free_symbols & symbols), binary=True
        )
        rest = [sp.Add(*together)] if together else []
        return [term for part in apart for term in _terms(part, symbols)] + rest
    if not expr.is_Mul:
        return [expr]
    products = [sp.S.One]
    for factor in expr.args:
        products = [product * term for product in products for term in _terms(factor, symbols)]
    return products


def _pair_logs(expr: Expr, positives: list[Expr]) -> Expr:
    """Turn t·log(a + b) - t·log(a) into t·log(1 + b/a)."""
    terms = list(sp.Add.make_args(expr))
    for small, large in permutations(positives, 2):
        if len(sp.Add.make_args(large - small)) >= len(sp.Add.make_args(large)):
            continue
        for term in [term for term in terms if sp.log(large) in sp.Mul.make_args(term)]:
            weight = term / sp.log(large)
            if not weight.is_number and -weight * sp.log(small) in terms:
                terms.remove(-weight * sp.log(small))
                terms[terms.index(term)] = weight * sp.log(1 + (large - small) / small)
    return sp.Add(*terms)
