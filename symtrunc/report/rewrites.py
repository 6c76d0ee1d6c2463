"""Rewrites that keep a value and make it easier to read. The derivation's own forms suit floating point."""

from collections.abc import Iterable, Mapping
from itertools import combinations, product

import sympy as sp
from sympy import Basic, Expr
from sympy.codegen.cfunctions import expm1, log1p
from sympy.logic.boolalg import Boolean

from symtrunc.derivation.implicit import Implicit, XLogY
from symtrunc.derivation.integrals import OverRange
from symtrunc.report.arrangement import Role, Roles, common_number, has_size, is_subtracted, role_of
from symtrunc.symbolic.facts import Facts, is_strict, negated, slack_of

type Cases = tuple[tuple[Expr, Boolean], ...]

_LARGEST_SIGNED = 10  # operations; the prover is slow on more


class Phi(sp.Function):  # type: ignore[misc]
    """The standard normal distribution function."""

    def fdiff(self, argindex: int = 1) -> Expr:
        return sp.exp(-(self.args[0] ** 2) / 2) / sp.sqrt(2 * sp.pi)

    def _eval_evalf(self, prec: int) -> Expr:
        return sp.erfc(-self.args[0] / sp.sqrt(2), evaluate=False)._eval_evalf(prec) / 2


def rebuilt(expr: Basic, parts: Iterable[Basic]) -> Basic:
    """Return the node with new parts, sparing SymPy its slow tries to decide a relation or order a Min."""
    if (parts := tuple(parts)) == expr.args:
        return expr
    is_held = expr.is_Relational or isinstance(expr, sp.Min | sp.Max | sp.Piecewise | sp.LambertW)
    return expr.func(*parts, evaluate=False) if is_held else expr.func(*parts)


def substituted(expr: Basic, changes: Mapping[Expr, Expr]) -> Basic:
    """Like xreplace, but through `rebuilt`."""
    return (
        changes[expr]
        if expr in changes
        else rebuilt(expr, (substituted(part, changes) for part in expr.args))
    )


def _sign(expr: Expr, facts: Facts) -> int | None:
    if sp.count_ops(expr) > _LARGEST_SIGNED or expr.has(Implicit, OverRange, sp.Piecewise):
        return None
    return facts.weak_sign(expr)


def _with_positive_brackets(term: Expr, facts: Facts) -> Expr:
    """Turn round each bracket that is negative, and then one of unknown sign if that saves a minus."""
    factors, either = list(sp.Mul.make_args(term)), []
    for k, (base, power) in enumerate(factor.as_base_exp() for factor in sp.Mul.make_args(term)):
        if base.is_Add and power.is_Integer:
            sign = _sign(base, facts)
            if sign == -1:
                factors[k] = (-base) ** power
                factors.append((-1) ** power)
            elif sign is None and abs(power) == 1 and any(map(is_subtracted, base.args)):
                either.append(k)
    if either and is_subtracted(sp.Mul(*(factor for factor in factors if factor.is_number))):
        base, power = factors[either[0]].as_base_exp()
        factors[either[0]] = (-base) ** power
        factors.append(sp.S.NegativeOne)
    return sp.Mul(*factors)


def _with_roots_cancelled(term: Expr) -> Expr:
    """Write √(−a)/a as −1/√(−a)."""
    powers = term.as_powers_dict()
    for base, power in powers.items():
        if power == sp.S.Half and not base.is_number and powers.get(-base) == -1:
            return -term * -base / base**power * base**-power
    return term


def _with_squares(term: Expr) -> Expr:
    """Write (a + b)(a − b) as a² − b²."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(term))
    sums = [
        (base, power) for base, power in powers if base.is_Add and len(base.args) == 2 and power.is_Rational
    ]
    for (first, power), (second, other) in combinations(sums, 2):
        a, b = second.args
        if power == other and set(first.args) in ({a, -b}, {-a, b}):
            return term / first**power / second**power * sp.expand_mul(first * second, deep=False) ** power
    return term


def _with_factor_outside(total: Expr) -> Expr:
    """Write k·a − k·b as k·(a − b), where the symbol k is a factor of no other term."""
    for symbol in sp.ordered(total.free_symbols):
        terms = [term for term in sp.Add.make_args(total) if symbol in sp.Mul.make_args(term)]
        rests = [(term / symbol).as_coeff_Mul() for term in terms]
        if len(terms) == 2 and rests[0][0] == -rests[1][0] and not any(rest.is_number for _, rest in rests):
            (_, minus), (number, plus) = sorted(rests, key=lambda rest: rest[0])
            difference = _with_logs_gathered(plus - minus)
            return total - sp.Add(*terms) + sp.Mul(number, symbol, difference)
    return total


def _with_logs_gathered(total: Expr) -> Expr:
    """Write log a − log b as one log, and so the logs of numbers that share a weight, as in log(2π)/2."""
    first, second, *others = sorted(total.args, key=is_subtracted)
    if (
        not others
        and isinstance(first, sp.log)
        and isinstance(-second, sp.log)
        and first.free_symbols
        and second.free_symbols
    ):
        return sp.log(first.args[0] / (-second).args[0])
    logs = [term for term in total.args if term.is_number and term.has(sp.log)]
    weights = sp.expand(sp.expand_log(sp.Add(*logs), force=True, factor=True)).as_coefficients_dict()
    if not all(isinstance(term, sp.log) for term in weights):
        return total
    gathered = sp.S.Zero
    for group in sp.sift(weights, lambda log: abs(weights[log])).values():
        weight = max(weights[log] for log in group)
        gathered += weight * sp.log(sp.Mul(*(log.args[0] ** (weights[log] / weight) for log in group)))
    return total - sp.Add(*logs) + min(gathered, sp.Add(*logs), key=lambda form: form.count(sp.log))


def _plain_log(log: Expr) -> Expr:
    above, below = log.args[0].as_numer_denom()
    if log.args[0].is_Integer and (power := sp.perfect_power(above)):
        return power[1] * sp.log(power[0])
    return -sp.log(below) if above == 1 and not below.is_Symbol else log


def same(first: Expr, second: Expr) -> bool:
    """Whether two real values are plainly equal. Their logs may be split, since only signs could differ."""
    return bool(sp.expand_mul(sp.expand_log(first - second, force=True)) == 0)


def tidied(expr: Basic, facts: Facts) -> Basic:
    """Return the expression with its brackets positive and its logs plain. 0·log 0 is to be read as 0."""
    if isinstance(expr, Implicit | OverRange) or not expr.args:
        return expr
    expr = rebuilt(expr, (tidied(part, facts) for part in expr.args))
    if isinstance(expr, XLogY):
        return expr.args[0] * sp.log(expr.args[1])
    if isinstance(expr, expm1 | log1p):
        return sp.exp(*expr.args) - 1 if isinstance(expr, expm1) else sp.log(1 + expr.args[0])
    if isinstance(expr, sp.log):
        return _plain_log(expr)
    if expr.is_Add:
        expr = _with_factor_outside(_with_logs_gathered(expr))
    return _with_positive_brackets(_with_squares(_with_roots_cancelled(expr)), facts) if expr.is_Mul else expr


def _in_erf(log: Expr, facts: Facts) -> Expr:
    """Write the log of error functions in a form that does not depend on which tail they were for."""
    inside = log.args[0].replace(sp.Abs, lambda z: z * sign if (sign := _sign(z, facts)) else abs(z))
    inside = inside.replace(sp.erfc, lambda z: 1 - sp.erf(z))
    return sp.log(inside.replace(sp.erf, lambda z: sp.erf(sp.expand(z))))


def _in_phi(log: Expr) -> Expr:
    """Write erf by Φ(z) or by Φ(−z), whichever is shorter and subtracts fewer symbols."""
    errors = list(sp.ordered(log.atoms(sp.erf)))

    def form(signs: tuple[int, ...]) -> Expr:
        pairs = zip(errors, signs, strict=True)
        phis = {
            erf: sign * (2 * Phi(sp.together(sp.expand(sign * sp.sqrt(2) * erf.args[0]))) - 1)
            for erf, sign in pairs
        }
        return sp.Add(*map(sp.log, log.args[0].xreplace(phis).as_content_primitive()))

    def cost(form: Expr) -> tuple[int, int]:
        terms = [term for phi in form.atoms(Phi) for term in sp.Add.make_args(sp.expand(phi.args[0]))]
        return sp.count_ops(form), len(sp.Tuple(*filter(is_subtracted, terms)).free_symbols)

    return min(map(form, product((1, -1), repeat=len(errors))), key=cost)


def _split_numbers(log: Expr) -> Expr:
    number, rest = log.args[0].as_independent(*log.free_symbols, as_Add=False)
    return sp.log(number) + sp.log(rest) if number.is_positive else log


def cases_of(expr: Expr, facts: Facts) -> Cases:
    """Return a normaliser as first-match cases, without those that exist only to keep a tail accurate."""
    if isinstance(expr, sp.Piecewise):
        cases: list[tuple[Expr, Boolean]] = []
        for value, test in expr.args:
            arms = cases_of(value, facts.given(test))
            cases += [(arm, test & inner) for arm, inner in arms if test & inner != sp.false]
            facts = facts.given(negated(test))
        while len(cases) > 1 and cases[-2][0] == cases[-1][0] and cases[-1][1] == sp.true:
            del cases[-2]
        return tuple(cases)
    choices = [term for term in sp.Add.make_args(expr) if isinstance(term, sp.Piecewise)]
    if len(choices) == 1:
        rest = expr - choices[0]
        return cases_of(sp.Piecewise(*((rest + value, test) for value, test in choices[0].args)), facts)
    expr = expr.replace(_is_log_of_erf, lambda log: _in_phi(_in_erf(log, facts)))
    return ((expr.replace(lambda part: isinstance(part, sp.log), _split_numbers), sp.true),)


def _is_log_of_erf(part: Basic) -> bool:
    return isinstance(part, sp.log) and 0 < len(part.atoms(sp.erf, sp.erfc)) <= 4


def sharpened(condition: Boolean, facts: Facts) -> Boolean:
    """Return the condition with v ≤ 0 written v = 0 where v is never negative."""
    if isinstance(condition, sp.And | sp.Or):
        return condition.func(*(sharpened(part, facts) for part in condition.args))
    if condition.is_Relational and not is_strict(condition) and not isinstance(condition, sp.Eq | sp.Ne):
        return (
            sp.Eq(*condition.args, evaluate=False) if _sign(slack_of(condition), facts) == -1 else condition
        )
    return condition


def posed(kind: type[Boolean], difference: Expr, subjects: list[Expr]) -> Boolean:
    """Return the relation `kind` between a difference and 0, with the terms `subjects` alone on the left."""
    left = sp.Add(*subjects)
    right = left - difference
    if right == 0 and len({is_subtracted(term) for term in subjects}) == 2:
        right = -sp.Add(*filter(is_subtracted, subjects))
        relation = kind(left + right, right, evaluate=False)
        return relation.reversed if sp.count_ops(right) < sp.count_ops(left + right) else relation
    scale = abs(common_number(left)[0] if left.is_Add else left.as_coeff_Mul()[0])
    signs = {is_subtracted(term) for term in subjects}
    turned = signs == {True} or (len(signs) == 2 and all(map(is_subtracted, sp.Add.make_args(right))))
    if turned:
        return kind(-right / scale, -left / scale, evaluate=False).reversed
    return kind(left / scale, right / scale, evaluate=False)


def foremost(difference: Expr, roles: Roles) -> list[Expr]:
    """Return the terms in the data, or failing those in the parameters, in n and c, or in the constants."""
    role, terms = role_of(difference, roles), sp.Add.make_args(difference)
    sized = [term for term in terms if role == Role.CONSTANT and has_size(term, roles)]
    return sized or [term for term in terms if role_of(term, roles) == role]
