"""Signs and limits for a large whole number t, in bounded work: SymPy's `limit` can take any time."""

from functools import lru_cache

import sympy as sp
from sympy import Expr

T = sp.Dummy("t", positive=True, integer=True)
SMALL = sp.Dummy("s", positive=True)
"""1/t."""

FAR = sp.Integer(10) ** 20
CONTINUOUS = (sp.log, sp.exp, sp.Abs, sp.sin, sp.cos, sp.loggamma, sp.erf, sp.erfc)
FAR_DIGITS = 200  # powers of t cancel
_FAR_FLOAT = sp.Float(FAR, FAR_DIGITS)
_FIELD = sp.field([T], sp.QQ)[0]


@lru_cache(maxsize=10_000)
def far_value(expression: Expr) -> Expr | None:
    """The value at one very large t, if it is real and finite. It suggests a limit, and proves nothing."""
    value = expression.xreplace({T: _FAR_FLOAT}).evalf(FAR_DIGITS)
    return value if value.is_Float or value.is_Rational else None


def _leading(expression: Expr) -> tuple[Expr, Expr] | None:
    """(c, p) such that an algebraic function is c·tᵖ·(1 + o(1)), or (0, 0) where it is 0."""
    try:
        ratio = _FIELD.from_expr(expression)
    except ZeroDivisionError:
        return None
    except ValueError:  # it holds a root or an irrational number
        if not expression.is_algebraic_expr(T):
            return None
        reduced = sp.cancel(expression.xreplace({T: 1 / SMALL}))
        lead, power = reduced.leadterm(SMALL) if reduced != 0 else (sp.S.Zero, sp.S.Zero)
        return (lead, -power) if lead.is_real else None
    power = ratio.numer.degree() - ratio.denom.degree() if ratio else 0
    return sp.QQ.to_sympy(ratio.numer.LC / ratio.denom.LC), sp.Integer(power)


@lru_cache(maxsize=10_000)
def final_sign(expression: Expr) -> int | None:
    """The sign for all large t, where that is known."""
    if not expression.has(T):
        sign = sp.sign(expression)
    elif leading := _leading(expression):
        sign = sp.sign(leading[0])
    elif isinstance((split := expression.as_coeff_Mul())[1], sp.log):
        sign = sp.sign(split[0]) * sp.S(final_sign(split[1].args[0] - 1) or sp.nan)
    else:
        sign = sp.sign(limit(expression)) or sp.nan
    return int(sign) if sign.is_Integer else None


def limit(expression: Expr) -> Expr:
    """The limit, part by part, with NaN for an indeterminate form."""
    if not expression.has(T):
        return expression
    if leading := _leading(expression):
        lead, power = leading
        return lead * (sp.oo if power > 0 else int(power == 0))
    if not isinstance(expression, (sp.Add, sp.Mul, sp.Pow, *CONTINUOUS)):
        return sp.nan
    value = expression.func(*map(limit, expression.args))
    return (
        sp.nan
        if value.has(sp.zoo, sp.AccumBounds) or (expression.is_Pow and expression.exp.has(T))
        else value
    )


def _settled(jump: Expr) -> Expr:
    """The value that a floor or a ceiling keeps for all large t, if it does."""
    value = jump.xreplace({T: FAR})
    rest = (jump.args[0] - value) * (1 if isinstance(jump, sp.floor) else -1)
    return value if final_sign(rest) in (0, 1) and final_sign(rest - 1) == -1 else jump


def _without_gamma(term: Expr) -> Expr:
    """A constant multiple of log Γ(z), to within o(1) where z goes to 0 or grows."""
    weight, call = term.as_independent(T, as_Add=False)
    if isinstance(call, sp.log) and isinstance(call.args[0], sp.gamma):  # SymPy's form for a whole z
        (z,) = call.args[0].args
    elif isinstance(call, sp.loggamma):
        (z,) = call.args
    else:
        return term
    stirling = (z - sp.S.Half) * sp.log(z) - z + sp.log(2 * sp.pi) / 2
    return weight * {sp.S.Zero: -sp.log(z), sp.oo: stirling}.get(limit(z), call)


def tends_to_zero(expression: Expr) -> bool:
    """Whether that is proved. Each log of an algebraic function is replaced by enough of its expansion."""
    expression = expression.replace(lambda part: isinstance(part, sp.floor | sp.ceiling), _settled)
    expression = sp.Add(*map(_without_gamma, sp.Add.make_args(sp.expand_mul(expression, deep=False))))
    logs = {call: sp.Dummy() for call in sp.ordered(expression.atoms(sp.log)) if call.has(T)}
    expression, log_t = expression.xreplace(logs), sp.S.Zero
    for call, name in logs.items():
        weight, leading, value = expression.diff(name), _leading(call.args[0]), call
        if weight.has(*logs.values()):
            return False
        if leading and leading[0].is_positive:
            rest = call.args[0] / (leading[0] * T ** leading[1]) - 1
            if limit(weight * rest**3) == 0:
                value, log_t = sp.log(leading[0]) + rest - rest**2 / 2, log_t + weight * leading[1]
        expression = expression.xreplace({name: value})
    terms = sp.Add.make_args(expression)
    algebraic = sp.Add(*(term for term in terms if term.is_algebraic_expr(T)))
    total = limit(algebraic) + limit(expression - algebraic)
    return bool(
        _leading(log_t) and limit(log_t) == 0 and sp.expand_log(sp.expand_log(total), factor=True) == 0
    )
