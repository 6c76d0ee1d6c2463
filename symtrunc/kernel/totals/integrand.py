"""Prepare an integrand for the general quadrature, so that it is right wherever a ray leads.

x rounds near a nonzero end, underflows near 0 and overflows in a heavy tail. So each x - p is taken from the
parts of x, each log|x - p| from the log distance, and the logs of large or small sums from the logs of their
terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, factorial, isinf, log, log1p

import sympy as sp
from sympy import Basic, Dummy, Expr, Symbol
from sympy.solvers.solveset import invert_real

from symtrunc.derivation.integrals import LogTotal, OverRange
from symtrunc.derivation.quadrature import switches
from symtrunc.kernel.invoke import Invoke
from symtrunc.kernel.routine import routine
from symtrunc.kernel.totals.forms import degree, is_wavy
from symtrunc.kernel.translate import EPSILON

_HUGE = sp.Integer(10) ** 290
_TAYLOR_TERMS = 7


@routine
def _gap(origin: float, base: float, offset: float, point: float) -> float:
    """x - point, without rounding x."""
    return origin - point + base + offset


@routine
def _log_gap(origin: float, base: float, offset: float, u: float, point: float) -> float:
    """log|x - point|, also where x - point underflows or overflows."""
    if origin == point or isinf(offset):
        return u
    share = (base + offset) / (origin - point)
    if abs(share) < 0.5:
        return log(abs(origin - point)) + log1p(share)
    return log(abs(_gap(origin, base, offset, point)))


@routine
def _log_sum(*parts: float) -> float:
    """The log of the size of a sum, from the log of the size and the sign of each term in turn."""
    top = max(parts[::2])
    if isinf(top):
        return top
    return top + log(abs(sum(parts[i + 1] * exp(parts[i] - top) for i in range(0, len(parts), 2))))


@dataclass(frozen=True)
class Prepared:
    """`results`, in `parameters`, is the callee that `panel` describes; `given` are its last arguments."""

    parameters: tuple[Symbol, ...]
    results: tuple[Expr, ...]
    given: tuple[Expr, ...]
    cuts: tuple[Expr, ...]


def prepare(total: LogTotal, features: Sequence[Expr]) -> Prepared:
    """Return the integrand of `total` with its features, which are in its variable."""
    rewriter = _Rewriter(total)
    plain = [part.subs(total.variable, rewriter.x) for part in (total.exponent, *features)]
    exponent, *rest = (rewriter.rewrite(part) for part in plain)
    results = [part.xreplace(rewriter.logs()) for part in (rewriter.with_jacobian(exponent), *rest)]
    kinks = [
        root for part in plain for switch in switches(part, rewriter.x) for root in rewriter.zeros(switch)
    ]

    # The narrow part of a mixture is found from its own centre, however little it shows from afar.
    centres = rewriter.centres if is_wavy(total.exponent, total.variable) else []

    moving = rewriter.coordinates
    slots: dict[Expr, Symbol] = {}
    results = [_hoist(result, set(moving), slots) for result in results]
    # Fixed names make equal integrands equal Functions, which are then compiled once.
    names = [*(symbol.name for symbol in moving), *(f"p{i}" for i in range(len(slots)))]
    renamed = {
        old: Symbol(name, real=True) for old, name in zip((*moving, *slots.values()), names, strict=True)
    }
    return Prepared(
        tuple(renamed.values()),
        tuple(result.xreplace(renamed) for result in results),
        tuple(slots),
        tuple(dict.fromkeys([*kinks, *rewriter.points, *centres])),
    )


def _hoist(expr: Basic, moving: set[Symbol], slots: dict[Expr, Symbol]) -> Basic:
    """Replace each largest part that is free of `moving` by a symbol, recorded in `slots`."""

    def slot(part: Expr) -> Expr:
        return part if part.is_number and part.is_Atom else slots.setdefault(part, Dummy(real=True))

    if isinstance(expr, Expr) and not expr.free_symbols & moving:
        return slot(expr)
    if isinstance(expr, OverRange):
        return expr.xreplace({symbol: slot(symbol) for symbol in sp.ordered(expr.free_symbols - moving)})
    if isinstance(expr, Invoke):
        return Invoke(expr.function, (_hoist(part, moving, slots) for part in expr.arguments), expr.index)
    if expr.is_Add or expr.is_Mul:
        fixed, varying = sp.sift(expr.args, lambda part: not part.free_symbols & moving, binary=True)
        return expr.func(slot(expr.func(*fixed)), *(_hoist(part, moving, slots) for part in varying))
    return expr.func(*(_hoist(part, moving, slots) for part in expr.args)) if expr.args else expr


class _Rewriter:
    def __init__(self, total: LogTotal) -> None:
        self.coordinates = tuple(Dummy(name, real=True) for name in ("x", "origin", "base", "offset", "u"))
        self.x, self.origin, self.base, self.offset, self.u = self.coordinates
        self.ends = [end for end in (total.lower, total.upper) if not end.is_infinite]
        self.points: dict[Expr, Symbol] = {}  # p, and the symbol that stands for log|x - p|
        self.centres: list[Expr] = []  # each p of an x - p outside a log

    def varies(self, expr: Basic) -> bool:
        return bool(expr.free_symbols & {*self.coordinates, *self.points.values()})

    def gap(self, point: Expr) -> Expr:
        return Invoke(_gap.function(), (self.origin, self.base, self.offset, point)) if point != 0 else self.x

    def log_gap(self, point: Expr) -> Symbol:
        return self.points.setdefault(point, Dummy("log", real=True))

    def logs(self) -> dict[Symbol, Expr]:
        parts = self.origin, self.base, self.offset, self.u
        return {symbol: Invoke(_log_gap.function(), (*parts, point)) for point, symbol in self.points.items()}

    def as_line(self, expr: Expr) -> tuple[Expr, Expr] | None:
        """Return (c, p) with expr = c·(x - p), unless a c of 0 could make p infinite."""
        if degree(expr, self.x) != 1:
            return None
        slope = expr.diff(self.x)
        point = sp.expand_mul(-expr.subs(self.x, 0) / slope)
        if point.has(sp.zoo, sp.nan) or sp.denom(sp.together(point)).free_symbols & slope.free_symbols:
            ends = [end for end in self.ends if sp.expand(end - point) == 0]
            return (slope, ends[0]) if ends else None
        return slope, next((end for end in self.ends if sp.expand(end - point) == 0), point)

    def rewrite(self, expr: Basic) -> Basic:
        if not self.varies(expr) or not expr.args or isinstance(expr, OverRange | Invoke):
            return expr
        if isinstance(expr, sp.log):
            return self.log_size(expr.args[0])
        if expr.is_Pow and not expr.exp.is_Integer and self.varies(expr.base):
            base, power = self.rewrite(expr.base), self.rewrite(expr.exp)
            ordinary = (abs(base) > 1 / _HUGE) & (abs(base) < _HUGE) & self.is_clear(expr.base)
            return sp.Piecewise((base**power, ordinary), (sp.exp(power * self.log_size(expr.base)), True))
        if expr.is_Add and (line := self.as_line(expr)) and not line[1].has(sp.Pow):
            self.centres.append(line[1])
            return line[0] * self.gap(line[1])
        return expr.func(*map(self.rewrite, expr.args))

    def is_clear(self, expr: Expr) -> sp.logic.boolalg.Boolean:
        """Return a condition under which `expr` is not lost in the rounding of x at an end."""
        if self.as_line(expr) or not any(self.vanishes(expr, end) for end in self.ends):
            return sp.true
        return sp.false

    def vanishes(self, expr: Expr, point: Expr) -> bool:
        return not expr.has(OverRange) and bool(sp.expand(expr.subs(self.x, point)) == 0)

    def log_size(self, expr: Expr) -> Expr:
        """Return log|expr|."""
        if not self.varies(expr):
            return sp.log(abs(expr))
        if expr.is_Mul:
            return sp.Add(*map(self.log_size, expr.args))
        if isinstance(expr, sp.Abs):
            return self.log_size(expr.args[0])
        if expr.is_Pow or isinstance(expr, sp.exp):
            base, power = expr.as_base_exp()
            return self.rewrite(power) * self.log_size(base)
        if line := self.as_line(expr):
            return sp.log(abs(line[0])) + self.log_gap(line[1])
        zeros = [end for end in self.ends if self.vanishes(expr, end)]
        if zeros and 1 < degree(expr, self.x) < float("inf"):
            quotient = sp.quo(expr, self.x - zeros[0], self.x)
            return self.log_gap(zeros[0]) + self.log_size(quotient)
        series = [case for end in zeros if (case := self.log_series(expr, end))]
        return sp.Piecewise(*series, (self.log_wide(expr), True))

    def log_wide(self, expr: Expr) -> Expr:
        """Return log|expr| in a form that holds where a sum overflows or underflows."""
        if isinstance(expr, sp.cosh | sp.sinh):
            size = abs(self.rewrite(expr.args[0]))
            return size + sp.log(1 + (1 if isinstance(expr, sp.cosh) else -1) * sp.exp(-2 * size)) - sp.log(2)
        value = self.rewrite(expr)
        direct = sp.log(abs(value))
        if not expr.is_Add or expr.has(sp.erf, sp.erfc):
            return direct
        parts = [part for term in expr.args for part in (self.log_size(term), self.sign(term))]
        ordinary = (abs(value) > 1 / _HUGE) & (abs(value) < _HUGE)
        return sp.Piecewise((direct, ordinary), (Invoke(_log_sum.function(parts=len(parts)), parts), True))

    def sign(self, expr: Expr) -> Expr:
        if expr.is_Mul:
            return sp.Mul(*map(self.sign, expr.args))
        if expr.is_Pow or isinstance(expr, sp.exp):
            base, power = expr.as_base_exp()
            return self.sign(base) if power.is_odd else sp.S.One
        return sp.Piecewise((-1, self.rewrite(expr) < 0), (1, True))

    def log_series(self, expr: Expr, end: Expr) -> tuple[Expr, Basic] | None:
        """Return log|expr| beside an end at which it vanishes, and where that form holds."""
        coefficients, derivative = [], expr
        for k in range(1, _TAYLOR_TERMS + 1):
            derivative = derivative.diff(self.x)
            coefficient = derivative.subs(self.x, end) / factorial(k)
            if coefficient.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.Derivative, sp.DiracDelta, sp.AccumBounds):
                return None
            coefficients.append(coefficient)
        order = next((k for k, c in enumerate(coefficients[:3]) if c != 0), None)
        if order is None:
            return None
        gap = self.gap(end)
        terms = [c * gap**k for k, c in enumerate(coefficients[order:])]
        converged = abs(terms[-1]) + abs(terms[-2]) <= EPSILON * abs(terms[0])
        return (order + 1) * self.log_gap(end) + sp.log(abs(sp.Add(*terms))), converged

    def with_jacobian(self, exponent: Expr) -> Expr:
        """Return exponent + u, with the power of the distance summed first: k - 1 + 1 may be tiny."""
        powers, rest = self.split_logs(exponent)
        rate, others = sp.S.One, []
        for i, (point, symbol) in enumerate(self.points.items()):
            if symbol not in powers:
                continue
            here = sp.Eq(self.origin, point)
            # Two points may turn out equal, and then both powers apply.
            earlier = sum(
                sp.Piecewise((powers[log], sp.Eq(point, other)), (0, True))
                for other, log in list(self.points.items())[:i]
                if log in powers
            )
            rate = sp.Piecewise((1 + powers[symbol] + earlier, here), (rate, True))
            others.append(sp.Piecewise((0, here), (powers[symbol] * symbol, True)))
        return sp.Add(rest, rate * self.u, *others)

    def split_logs(self, expr: Expr) -> tuple[dict[Symbol, Expr], Expr]:
        """Return the constant coefficient of each log distance in `expr`, and what is left."""
        if expr in self.points.values():
            return {expr: sp.S.One}, sp.S.Zero
        if expr.is_Add:
            parts = [self.split_logs(term) for term in expr.args]
            symbols = dict.fromkeys(symbol for powers, _ in parts for symbol in powers)
            summed = {symbol: sp.Add(*(powers.get(symbol, 0) for powers, _ in parts)) for symbol in symbols}
            return summed, sp.Add(*(rest for _, rest in parts))
        if expr.is_Mul and len(varying := [part for part in expr.args if self.varies(part)]) == 1:
            factor = sp.Mul(*(part for part in expr.args if not self.varies(part)))
            powers, rest = self.split_logs(varying[0])
            return {symbol: factor * power for symbol, power in powers.items()}, factor * rest
        return {}, expr

    def zeros(self, switch: Expr) -> list[Expr]:
        """Return those zeros of `switch` that are quick to find. The quadrature closes in on the others."""
        if line := self.as_line(switch):
            return [line[1]]
        if switch.has(OverRange):
            return []
        if degree(switch, self.x) <= 2:
            return [root for root in sp.roots(sp.Poly(switch, self.x)) if not root.has(sp.I)]
        inverted, values = invert_real(switch, 0, self.x)
        finite = values.atoms(sp.FiniteSet) if inverted == self.x else ()
        return [value for part in sp.ordered(finite) for value in part if not value.has(sp.I)]
