"""Conditions on parameters, in the simplest form that the facts allow."""

from collections.abc import Callable
from itertools import product

import sympy as sp
from sympy import Expr
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Optimisation
from symtrunc.derivation.integrals import OverRange
from symtrunc.derivation.normaliser.terms import log_of
from symtrunc.symbolic.factoring import factorise, is_square_root
from symtrunc.symbolic.facts import Facts, negated


def positive(expr: Expr, facts: Facts, *, strict: bool = True) -> Boolean:
    """The condition expr > 0, or expr ≥ 0, without the factors whose sign is known."""
    if expr.is_number:
        return expr > 0 if strict else expr >= 0
    if (sign := facts.sign(expr)) is not None:
        return sp.sympify(sign > 0 if strict else sign >= 0)
    if facts.nonnegative(-expr if strict else expr):
        return sp.sympify(not strict)
    if (unwrapped := _unwrapped(expr, facts, strict)) is not None:
        return unwrapped
    number, powers = factorise(expr)
    sign, odd, vanishes = sp.sign(number), [], []
    for factor, power in powers:
        base, order = factor.as_base_exp()
        if known := facts.sign(factor):
            sign *= known ** abs(power)
        elif order.is_Rational and not order.is_Integer:
            vanishes += [positive(-base, facts, strict=False)] * (power > 0)
        elif power % 2:
            odd.append(factor)
        elif power > 0:
            vanishes.append(zero(factor, facts))
    rest = _positive_product(sign, odd, facts, strict)
    return rest & negated(sp.Or(*vanishes)) if strict else rest | sp.Or(*vanishes)


def _positive_product(sign: Expr, factors: list[Expr], facts: Facts, strict: bool) -> Boolean:
    if not factors:
        return sp.sympify(bool(sign > 0))
    first, *rest = factors
    if not rest:
        unwrapped = _unwrapped(sign * first, facts, strict)
        return _relation(sign * first, strict) if unwrapped is None else unwrapped
    return sp.Or(
        *(
            _positive_product(side, [first], facts, strict)
            & _positive_product(side * sign, rest, facts, strict)
            for side in (sp.S.One, sp.S.NegativeOne)
        )
    )


def zero(expr: Expr, facts: Facts) -> Boolean:
    """The condition expr = 0."""
    if expr.is_number:
        return sp.Eq(expr, 0)
    if (sign := facts.sign(expr)) is not None:
        return sp.sympify(sign == 0)
    if _is_log_of_product(expr):
        return zero(exponential(expr) - 1, facts)
    factors = [factor for factor, power in factorise(expr)[1] if power > 0 and not facts.sign(factor)]
    roots = [f.base if f.is_Pow and f.exp.is_positive else f for f in factors]
    return sp.Or(*(sp.Eq(*_sides(-root if root.could_extract_minus_sign() else root)) for root in roots))


def cases(facts: Facts, *arms: tuple[Boolean, Callable[[Facts], Expr]]) -> Expr:
    """A Piecewise of the arms that the facts allow, each given what is then known. Some arm must apply."""
    possible = []
    for condition, formula in arms:
        if condition != sp.false and not facts.refutes(condition):
            possible.append((formula(facts.given(condition)), condition))
            if facts.implies(condition):
                break
            facts = facts.given(negated(condition))
    return sp.Piecewise(*possible[:-1], (possible[-1][0], True)) if possible else sp.nan


def exponential(expr: Expr, *, gammas: bool = False) -> Expr:
    """exp(expr), with the multiples of each log, and if asked of each loggamma, written as a power."""
    powers: dict[Expr, Expr] = {}
    if gammas:
        expr = expr.replace(sp.loggamma, lambda z: sp.log(sp.gamma(z)))
    for term in sp.Add.make_args(sp.expand_mul(expr, deep=False)):
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        if isinstance(term, sp.Piecewise):
            term = sp.log(sp.Piecewise(*((exponential(value), where) for value, where in term.args)))
            logs = [term] if isinstance(term, sp.log) else []
        base, power = (logs[0].args[0], term / logs[0]) if len(logs) == 1 else (sp.E, term)
        powers[base] = powers.get(base, 0) + power
    return sp.Mul(*(base**power for base, power in powers.items()))


def root_of(value: Expr, facts: Facts) -> Expr:
    """The square root, taken out of the factors whose sign is known."""
    return exponential(log_of(value, facts) / 2)


def _is_log_of_product(expr: Expr) -> bool:
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(expr) if not term.is_number]
    return all(isinstance(term, sp.log) and weight.is_Integer and abs(weight) < 5 for weight, term in terms)


def _unwrapped(expr: Expr, facts: Facts, strict: bool) -> Boolean | None:
    """The condition on the inside of logs, exps, roots, floors and ceilings, which keep order."""
    if _is_log_of_product(expr):
        top, bottom = exponential(expr).as_numer_denom()
        if facts.sign(bottom) == 1:
            return positive(top - bottom, facts, strict=strict)
    terms = sp.Add.make_args(expr)
    if len(terms) == 2:
        for larger, smaller in (terms[0], -terms[1]), (terms[1], -terms[0]):
            if all(isinstance(e, sp.exp) or e == 1 for e in (larger, smaller)):
                inside = [e.args[0] if e.args else sp.S.Zero for e in (larger, smaller)]
                return positive(inside[0] - inside[1], facts, strict=strict)
            rooted = any(is_square_root(e.as_coeff_Mul()[1]) for e in terms)
            if rooted and facts.nonnegative(larger) and facts.nonnegative(smaller):
                return positive(larger**2 - smaller**2, facts, strict=strict)
    number, rest = expr.as_coeff_Add()
    scale, rounded = rest.as_coeff_Mul()
    if isinstance(rounded, sp.floor | sp.ceiling):
        bound = -number / abs(scale)
        least = sp.floor(bound) + 1 if strict else sp.ceiling(bound)
        inner = sp.sign(scale) * rounded.args[0]
        if isinstance(rounded, sp.floor) == (scale > 0):
            return positive(inner - least, facts, strict=False)
        return positive(inner - least + 1, facts)
    return None


def _sides(expr: Expr) -> tuple[Expr, Expr]:
    """Two sides with the difference `expr`, and any number on the right."""
    left = sp.Add(
        *(t for t in sp.Add.make_args(expr) if not t.is_number and not t.could_extract_minus_sign())
    )
    scale = left.as_coeff_Mul()[0] if left != 0 and (left - expr).is_number else 1
    return left / scale, (left - expr) / scale


def _relation(expr: Expr, strict: bool) -> Boolean:
    if expr.is_Mul and len(expr.args) == 2 and expr.args[0].is_number:
        expr = sp.expand_mul(expr, deep=False)
    if _sides(expr)[0] == 0:
        return (sp.Lt if strict else sp.Le)(*_sides(-expr))
    return (sp.Gt if strict else sp.Ge)(*_sides(expr))


def defined(expr: sp.Basic) -> Boolean:
    """Where the logs, roots and quotients of `expr` are real and finite."""
    needs = []
    walk = sp.preorder_traversal(expr)
    for part in walk:
        if isinstance(part, sp.Piecewise | sp.Or | OverRange | Optimisation):
            walk.skip()  # what these hold is not needed everywhere, or has variables of its own
        elif isinstance(part, sp.log):
            needs.append(part.args[0] > 0)
        elif part.is_Pow and not part.exp.is_integer:
            needs.append(part.base > 0 if part.exp.could_extract_minus_sign() else part.base >= 0)
        elif part.is_Pow and part.exp.is_negative:
            needs.append(sp.Ne(part.base, 0))
    return sp.And(*needs)


def conjuncts(condition: Boolean) -> list[Boolean]:
    """The parts of an and, in a fixed order."""
    return [] if condition == sp.true else list(sp.ordered(sp.And.make_args(condition)))


def _alternatives(condition: Boolean, facts: Facts) -> list[frozenset[Boolean]]:
    """`condition` as an or of ands, less those that the facts refute."""
    if isinstance(condition, sp.Or):
        return [one for part in sp.ordered(condition.args) for one in _alternatives(part, facts)]
    if isinstance(condition, sp.And):
        found: list[frozenset[Boolean]] = [frozenset()]
        for part in conjuncts(condition):
            joined = dict.fromkeys(a | b for a, b in product(found, _alternatives(part, facts)))
            found = [one for one in joined if len(one) < 2 or not facts.refutes(sp.And(*one))]
        return found
    if facts.refutes(condition):
        return []
    return [frozenset() if facts.implies(condition) else frozenset([condition])]


def _without_implied(parts: list[Boolean], facts: Facts) -> list[Boolean]:
    kept = list(parts)
    for part in sorted(parts, key=sp.count_ops, reverse=True):
        others = [other for other in kept if other != part]
        if others and (facts.given(*others).implies(part) or facts.refutes(*others, negated(part))):
            kept = others
    return kept


def _closures(option: Boolean, whole: Boolean, facts: Facts) -> dict[Boolean, Boolean]:
    """A strict relation of `option` and its weak form, if another alternative of `whole` covers the edge."""
    for part in conjuncts(option):
        if isinstance(part, sp.Lt | sp.Gt) and whole.has(sp.Eq):
            closed = {part: part.weak}
            if facts.given(option.xreplace(closed)).implies(whole):
                return closed
    return {}


def simplified(condition: Boolean, facts: Facts) -> Boolean:
    """A short and/or of relations that equals `condition` wherever the facts hold."""
    if condition in (sp.true, sp.false):
        return condition
    found = _alternatives(sp.to_nnf(condition, simplify=False), facts)
    options = [sp.And(*_without_implied(list(sp.ordered(one)), facts)) for one in dict.fromkeys(found)]
    if len(options) < 2:
        return sp.Or(*options)
    whole = sp.Or(*options)
    options = [option.xreplace(_closures(option, whole, facts)) for option in options]
    for k in range(len(options)):
        for part in conjuncts(options[k]):
            wider = sp.And(*(other for other in conjuncts(options[k]) if other != part))
            if facts.given(wider).implies(whole):
                options[k] = wider
    options = list(dict.fromkeys(options))
    for option in list(options):
        if any(other != option and facts.refutes(option, negated(other)) for other in options):
            options.remove(option)
    shared = set.intersection(*(set(conjuncts(option)) for option in options))
    return sp.And(*shared, sp.Or(*(sp.And(*(set(conjuncts(option)) - shared)) for option in options)))


def restated(condition: Boolean, facts: Facts) -> Boolean:
    """`condition` with each of its relations in its simplest form."""
    if not condition.is_Relational:
        return (
            condition.func(*(restated(part, facts) for part in condition.args))
            if condition.args
            else condition
        )
    if isinstance(condition, sp.Eq | sp.Ne):
        equal = zero(condition.lhs - condition.rhs, facts)
        return equal if isinstance(condition, sp.Eq) else negated(equal)
    return positive(condition.gts - condition.lts, facts, strict=isinstance(condition, sp.Lt | sp.Gt))
