"""Narrow a declaration to where its density is real and positive."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.errors import DeclarationError
from symtrunc.model.conditions import branches, conjuncts
from symtrunc.model.cuts import is_whole
from symtrunc.model.law import Law


def without_zeros(law: Law) -> Law:
    """Move the places where the density is declared 0 out of the support."""
    factors, support = [], list(law.support)
    for factor in sp.Mul.make_args(law.density):
        if (window := _window(factor)) is not None:
            factor = _indicator(window)
        factor = factor.replace(sp.Heaviside, lambda step, *_: _indicator(step >= 0))
        if isinstance(factor, sp.Piecewise):
            factor = sp.piecewise_fold(factor)
        if isinstance(factor, sp.Piecewise) and (_has_zero(factor) or factor.args[-1].cond is not sp.true):
            kept = [pair for pair in factor.args if pair.expr != 0]
            if not kept:
                raise DeclarationError("The density is 0 everywhere. Correct it.")
            support += conjuncts(_where_positive(factor))
            factor = sp.Piecewise(*kept[:-1], (kept[-1].expr, True))
        support += _where_counts_fit(factor, replace(law, support=tuple(support)))
        factors.append(factor)
    narrowed = replace(law, density=sp.Mul(*factors), support=tuple(support))
    return narrowed if narrowed.density == law.density else without_zeros(narrowed)


def with_domain(law: Law) -> tuple[Law, list[Expr]]:
    """Add what the density needs to be real and positive; also return all it needs positive in the data."""
    roles = law.separator()
    law = _with_real_support(law)
    needs = set(_must_be_positive(law.whole_density, law))
    for factor in sp.Mul.make_args(law.density):
        if isinstance(factor, sp.Piecewise):
            needs |= {value for value, _ in factor.args if value.free_symbols and not roles.has_data(value)}
    ordered = sorted(needs, key=lambda n: (roles.has_data(n), roles.is_mixed(n), sp.count_ops(n), str(n)))
    for need in ordered:
        facts = law.separator(*([law.whole_support] if roles.has_data(need) else [])).facts
        if facts.nonnegative(need):
            continue
        condition = positive(facts.reduced(need))
        if not roles.has_data(condition):
            law = law if condition is sp.false else law.restricted(condition)
        elif not roles.has_parameters(condition) and _is_open_ended(law, condition):
            law = replace(law, support=(*law.support, *conjuncts(condition)))
    of_data = [need for need in ordered if roles.has_data(need)]
    return _with_positive_scale(law, of_data), of_data


def positive(expression: Expr) -> Boolean:
    """Return expression > 0, as an interval where it is linear or a concave quadratic in one symbol."""
    if len(expression.free_symbols) == 1 and expression.is_polynomial():
        (symbol,) = expression.free_symbols
        polynomial = sp.Poly(expression, symbol)
        rising = polynomial.LC().is_positive
        if polynomial.degree() == 1:
            root = -polynomial.TC() / polynomial.LC()
            return symbol > root if rising else symbol < root
        if polynomial.degree() == 2 and not rising and polynomial.discriminant().is_positive:
            low, high = sorted(sp.roots(polynomial))
            return (low < symbol) & (symbol < high)
    return expression > 0


def _with_real_support(law: Law) -> Law:
    """log(x) <= theta holds only for x > 0: say so, before log(x) is read as log|x|."""
    roles, parts = law.separator(), conjuncts(law.whole_support)
    plain = [part for part in parts if not any(True for _ in _must_be_positive(part, law))]
    for part in (part for part in parts if part not in plain and roles.has_parameters(part)):
        for need in sorted(set(_must_be_positive(part, law)), key=lambda n: (sp.count_ops(n), str(n))):
            facts = law.separator(*plain).facts
            if facts.nonnegative(need):
                continue
            if not part.is_Relational:
                raise DeclarationError(f"The support's condition {part} needs {need} > 0. State that too.")
            rooted = any(power.base == need and power.exp.is_positive for power in part.atoms(sp.Pow))
            condition = need >= 0 if rooted else positive(facts.reduced(need))
            if condition is sp.false:
                raise DeclarationError(f"support is empty: {part} needs {need} > 0. Correct it.")
            plain += conjuncts(condition)
            if roles.has_data(condition):
                law = replace(law, support=(*law.support, *conjuncts(condition)))
            else:
                law = law.restricted(condition)
    return law


def _where_counts_fit(factor: Expr, law: Law) -> list[Boolean]:
    """Return the bounds, not yet declared, outside which 1/k! or a binomial coefficient is 0."""
    base, power = factor.as_base_exp()
    reciprocal = isinstance(base, sp.factorial) and power.is_negative
    if not (reciprocal or isinstance(factor, sp.binomial)) or factor.has(*law.parameters):
        return []
    count, facts = base.args[-1], law.separator(law.whole_support).facts
    if not (count.has(*law.observation) and is_whole(count, law.integers)):
        return []
    bounds = [count >= 0]
    if not reciprocal and is_whole(top := base.args[0], law.integers) and facts.nonnegative(top):
        bounds.append(count <= top)
    return [bound for bound in bounds if not facts.implies(bound)]


def _indicator(condition: Boolean) -> Expr:
    return sp.Piecewise((1, condition), (0, True))


def _window(factor: Expr) -> Boolean | None:
    """Return where H(u), 1 - H(v) or H(u) - H(v) is 1, for Heaviside's H. None for any other factor."""
    terms = sp.Add.make_args(factor)
    rises = [t.args[0] >= 0 if t != 1 else sp.true for t in terms if t == 1 or isinstance(t, sp.Heaviside)]
    falls = [(-t).args[0] < 0 for t in terms if isinstance(-t, sp.Heaviside)]
    fits = factor != 1 and len(rises) == 1 and len(falls) == len(terms) - 1 <= 1
    return sp.And(*rises, *falls) if fits else None


def _has_zero(piecewise: Expr) -> bool:
    return any(pair.expr == 0 for pair in piecewise.args)


def _where_positive(piecewise: Expr) -> Boolean:
    values = [pair.expr for pair in piecewise.args]
    if 0 not in values[:-1]:
        return sp.Or(*(pair.cond for pair in piecewise.args if pair.expr != 0))
    return sp.Or(*(where for value, where in branches(piecewise) if value != 0))


def _with_positive_scale(law: Law, of_data: list[Expr]) -> Law:
    """A density with the factor 1/sigma is one only for sigma > 0, though its shape holds just sigma**2."""
    roles = law.separator()
    scale, shape = law.density.as_independent(*law.observation, as_Add=False)
    if not roles.has_parameters(scale):
        return law
    facts = law.separator(law.whole_support, *(need >= 0 for need in of_data)).facts
    # Constant factors of unknown sign, such as a known sigma, are taken as positive.
    scale = sp.Mul(*(f for f in sp.Mul.make_args(scale) if f.is_number or roles.has_parameters(f)))
    scale = facts.reduced(scale) * sp.Mul(*(facts.sign(factor) or 1 for factor in sp.Mul.make_args(shape)))
    if not scale.is_polynomial() or facts.nonnegative(scale) or facts.nonnegative(-scale):
        return law
    return law.restricted(positive(scale))


def _is_open_ended(law: Law, condition: Boolean) -> bool:
    """Return whether the declaration leaves it to the density to bound the data in `condition`."""
    relevant = [part for part in conjuncts(law.whole_support) if part.free_symbols & condition.free_symbols]
    variables = {*law.observation, *law.parameters}
    if not all(part.free_symbols <= variables for part in (condition, *relevant)):
        return False
    return not relevant or any(part.has(*law.parameters) for part in relevant)


def _must_be_positive(expression: Expr, law: Law) -> Iterator[Expr]:
    if isinstance(expression, sp.Piecewise):
        needs = (need for value, _ in expression.args for need in _must_be_positive(value, law))
        if not any(test.has(*law.parameters) for _, test in expression.args):
            yield from (need for need in needs if not need.has(*law.observation))
        return
    if isinstance(expression, sp.log) and expression.free_symbols:
        yield expression.args[0]
    elif expression.is_Pow and expression.base.free_symbols:
        alternates = expression.exp.has(*law.observation) and not expression.base.has(*law.observation)
        if not is_whole(expression.exp / 2 if alternates else expression.exp, law.integers):
            yield expression.base
    for part in expression.args:
        yield from _must_be_positive(part, law)
