"""Every real solution of expression = level that logs, powers, quadratics and Lambert's W give.

The solutions are candidates: which is on the stretch in hand, and where it is real, is for the caller to say.
"""

from collections.abc import Callable, Iterator
from functools import partial

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.algebra import by_variable, terms_of, tidy
from symtrunc.derivation.solving import as_polynomial, is_affine
from symtrunc.symbolic.factoring import factored, factorise, generators, is_zero, size
from symtrunc.symbolic.facts import Facts, at_least_zero

_INVERSES = {sp.tanh: sp.atanh, sp.atanh: sp.tanh, sp.atan: sp.tan, sp.sinh: sp.asinh, sp.asinh: sp.sinh}
_DEEPEST = 10


def solutions(expr: Expr, level: Expr, unknown: Symbol, facts: Facts, depth: int = _DEEPEST) -> list[Expr]:
    rest, expr = expr.as_independent(unknown, as_Add=True)
    weight, expr = expr.as_independent(unknown, as_Add=False)
    level = (level - rest) / weight
    if expr == unknown:
        return [level]
    if depth == 0 or not expr.has(unknown):
        return []
    if expr.is_Add and weight != 1:
        return solutions(expr, level, unknown, facts, depth)
    inner = partial(solutions, facts=facts, depth=depth // 2)
    for rule in (
        _undo,
        _algebraic,
        partial(_logarithmic, solve=inner),
        partial(_through_carrier, solve=inner),
    ):
        if simpler := list(rule(expr, level, unknown, facts)):
            return [each for pair in simpler for each in solutions(*pair, unknown, facts, depth - 1)]
    return []


# A rule yields simpler equations, as (expression, level).
type Equations = Iterator[tuple[Expr, Expr]]
type Solve = Callable[[Expr, Expr, Symbol], list[Expr]]


def _undo(expr: Expr, level: Expr, unknown: Symbol, facts: Facts) -> Equations:
    if isinstance(expr, sp.log):
        yield expr.args[0], _exp(level)
    elif expr.func in _INVERSES:
        yield expr.args[0], _INVERSES[expr.func](level)
    elif isinstance(expr, sp.Abs):
        yield from ((expr.args[0], sign * level) for sign in (1, -1))
    elif expr.is_Pow or isinstance(expr, sp.exp):
        base, power = expr.as_base_exp()
        if not base.has(unknown):
            yield power, sp.log(level) / sp.log(base)
        elif not power.has(unknown):
            root = _root(level, power, facts)
            yield from ((base, sign * root) for sign in ((1, -1) if power.is_even else (1,)))


def _root(level: Expr, power: Expr, facts: Facts) -> Expr:
    """Take whole squares out of a square root, and leave the rest under one sign."""
    level = sp.factor_terms(level)
    if power != 2:
        return level ** (1 / power)
    squares = [
        part for part in sp.Mul.make_args(level) if part.is_Pow and part.exp.is_even and facts.sign(part.base)
    ]
    outside = sp.Mul(*((facts.sign(part.base) * part.base) ** (part.exp / 2) for part in squares))
    return outside * sp.sqrt(level / sp.Mul(*squares))


def _exp(exponent: Expr) -> Expr:
    terms = terms_of(exponent)
    logs = {term: weight for term, weight in terms.items() if isinstance(term, sp.log)}
    rest = sp.Add(*(weight * term for term, weight in terms.items() if term not in logs))
    rest = min(sp.expand_mul(rest), rest, key=size)
    return sp.Mul(*(term.args[0] ** weight for term, weight in logs.items()), sp.exp(rest))


def _algebraic(expr: Expr, level: Expr, unknown: Symbol, facts: Facts) -> Equations:
    """Solve what is of degree 1 or 2 in one function of the unknown, once denominators are cleared."""
    held = sp.Dummy(real=True)
    (top,) = (factor for factor, _ in factorise(expr - held)[1] if factor.has(held))
    carrier, parts = as_polynomial(top, unknown) or (None, [])
    general = parts[:-1] if parts and is_zero(parts[-1].xreplace({held: level})) else parts
    parts = [part.xreplace({held: level}) for part in general]
    if len(parts) == 2:
        yield carrier, -parts[0] / parts[1]
    elif len(parts) == 3:
        # Factored with the level in place, exp(2k) - 1 would split.
        discriminant = factored(general[1] ** 2 - 4 * general[0] * general[2]).xreplace({held: level})
        root = _root(discriminant, sp.Integer(2), facts)
        yield from ((carrier, (sign * root - parts[1]) / (2 * parts[2])) for sign in (1, -1))


def _logarithmic(expr: Expr, level: Expr, unknown: Symbol, facts: Facts, solve: Solve) -> Equations:
    """Gather the logs into log y, and solve log y + C·y^p + D = 0."""
    terms = terms_of(sp.expand_mul(expr, deep=False))
    logs = {term: weight for term, weight in terms.items() if isinstance(term, sp.log) and term.has(unknown)}
    if not logs:
        return
    unit = next(iter(logs.values()))
    powers = {term.args[0]: factored(weight / unit) for term, weight in logs.items()}
    if not all(power.is_Rational for power in powers.values()):
        return
    inside = sp.Mul(*(base**power for base, power in powers.items()))
    others = (sp.Add(*(weight * term for term, weight in terms.items() if term not in logs)) - level) / unit
    if not others.has(unknown):
        yield inside, _exp(-others)
        return
    if not others.is_rational_function(unknown):
        return
    y = sp.Dummy(positive=True)
    for inverse in solve(inside, y, unknown):
        parts = by_variable(sp.expand(sp.factor_terms(others.xreplace({unknown: inverse})), log=False), y)
        shift, moving = parts.pop(1, sp.S.Zero), [part.as_base_exp() for part in parts]
        if len(moving) == 1 and moving[0][0] == y:
            (weight,), power = parts.values(), moving[0][1]
            yield from ((inside, each) for each in _by_lambert(factored(weight), power, shift, level))


def _by_lambert(weight: Expr, power: Expr, shift: Expr, level: Expr) -> Iterator[Expr]:
    """Yield the y with log y + weight·y^power + shift = 0."""
    argument = factored(weight * power) * _exp(-shift * power)
    for w in (sp.LambertW(argument, evaluate=False), sp.LambertW(argument, -1, evaluate=False)):
        if (weight.free_symbols - shift.free_symbols) & level.free_symbols:  # W / weight may be 0/0
            yield sp.powsimp(_exp(-shift) * sp.exp(-w / power), combine="exp")
        else:
            yield (w / (weight * power)) ** (1 / power)


def _through_carrier(expr: Expr, level: Expr, unknown: Symbol, facts: Facts, solve: Solve) -> Equations:
    """Take a function of the unknown as the new unknown."""
    carriers = [each for each in generators(expr) if each.has(unknown) and each != unknown]
    inner = {each for each in expr.atoms(sp.exp, sp.log, sp.Pow) if each.has(unknown) and each != expr}
    y = sp.Dummy(real=True)
    for carrier in sorted(inner, key=lambda each: (-size(each), str(each))):
        rest = expr.xreplace({carrier: y})
        if not rest.has(unknown):
            yield from ((carrier, each) for each in solve(rest, level, y))
            return
        if (
            carriers == [carrier]
            and not isinstance(carrier, sp.log)
            and is_affine(carrier.args[0], (unknown,))
        ):
            for inverse in solve(carrier, y, unknown):
                moved = tidy(rest.xreplace({unknown: inverse}), facts.given(y > 0))
                yield from ((carrier, each) for each in solve(moved, level, y))


def reality(expr: Expr, variable: Symbol) -> Iterator[tuple[Expr, Boolean | None]]:
    """Yield (part, condition) for each part that is real only for some values of the variable.

    The condition is None for a denominator, which must keep whatever sign it has.
    """
    for node in sp.postorder_traversal(expr):
        if not node.args or not node.args[0].has(variable):
            continue
        part = node.args[0]
        if isinstance(node, sp.LambertW):
            yield part, at_least_zero(sp.expand_mul(sp.E * part + 1))
            if node.args[1:] == (-1,):
                yield part, at_least_zero(-part, True)
        elif isinstance(node, sp.log) or (node.is_Pow and not node.exp.is_Integer):
            yield part, at_least_zero(part, isinstance(node, sp.log) or not node.exp.is_positive)
        elif node.is_Pow and node.exp < 0:
            yield part, None
        elif isinstance(node, sp.atanh | sp.tan):
            yield part, at_least_zero((1 if isinstance(node, sp.atanh) else sp.pi**2 / 4) - part**2, True)
