"""SymPy expressions as numeric functions, in float64 or mpmath, with none of the kernel's code."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import mpmath
import numpy as np
import sympy as sp
from mpmath.libmp import NoConvergence
from scipy import special

# A float64 or an mpf, or a NumPy array of either.
Number = Any
Point = Sequence[Number]
Function = Callable[[Point], Number]

_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Unverifiable(Exception):
    """The reference cannot be computed; the message says why."""


def _no_value(symbol: sp.Symbol, at: Point) -> Number:
    raise Unverifiable(f"{symbol} has no value")


class Arithmetic:
    """One kind of number. Results are IEEE-like: inf or NaN, never an exception."""

    digits: int
    epsilon: float
    dtype: type
    functions: Mapping[str, Callable[..., Number]]

    def number(self, value: Any) -> Number:
        raise NotImplementedError

    def real(self, value: Number) -> Number:
        raise NotImplementedError

    def add(self, terms: list[Number]) -> Number:
        raise NotImplementedError

    def elementwise(self, function: Callable[..., Number], *arrays: Number) -> Number:
        """Apply a function of numbers to arrays, which broadcast."""
        raise NotImplementedError

    def compare(self, relation: Callable[[Number, Number], Any], left: Number, right: Number) -> Any:
        return relation(self.real(left), self.real(right))

    def array(self, values: Any) -> Number:
        return self.elementwise(self.number, np.asarray(values))

    def apply(self, name: str, *arrays: Number) -> Number:
        return self.elementwise(self.functions[name], *arrays)

    def compile(
        self, expression: Any, symbols: Sequence[Any], known: Mapping[Any, Function] | None = None
    ) -> Function:
        """The expression or condition as a function of the symbols' values; `known` supplies parts of it."""
        leaves: dict[Any, Function] = {s: operator.itemgetter(i) for i, s in enumerate(symbols)}
        function = self._compile(sp.sympify(expression), leaves | dict(known or {}))
        return (lambda at: self.real(function(at))) if isinstance(expression, sp.Expr) else function

    def _compile(self, node: Any, done: dict[Any, Function]) -> Function:
        if node not in done:
            done[node] = self._translate(node, done)
        return done[node]

    def _translate(self, node: Any, done: dict[Any, Function]) -> Function:
        if node in (sp.true, sp.false):
            return lambda at: bool(node)
        if node.is_Symbol:
            return partial(_no_value, node)
        if node.is_Atom and isinstance(node, sp.Expr):
            value = self.number(node)
            return lambda at: value
        if isinstance(node, sp.Piecewise):
            arms = [(self._compile(value, done), self._compile(when, done)) for value, when in node.args]
            return lambda at: self._choose(arms, at)
        if isinstance(node, sp.ITE):  # what SymPy makes of a Piecewise inside a condition
            when, then, otherwise = (self._compile(part, done) for part in node.args)
            return partial(self._choose, [(then, when), (otherwise, lambda at: True)])
        if isinstance(node, sp.Contains) and node.args[1] == sp.S.Integers:
            return self._compile(sp.Eq(node.args[0], sp.floor(node.args[0]), evaluate=False), done)
        if isinstance(node, sp.floor | sp.ceiling) and (whole := node.args[0].as_numer_denom())[1].is_Integer:
            # One division, so that a whole quotient is exact.
            top, bottom = (self._compile(part, done) for part in whole)
            rounded = self.functions[type(node).__name__]
            return lambda at: rounded(top(at) / bottom(at))
        if node.is_Add:
            # Rounded once, so that 1 - p - q is the same small number wherever it is written.
            add, terms = self.add, [self._signed(term, done) for term in node.args]
            return lambda at: add([term(at) for term in terms])
        parts = [self._compile(part, done) for part in node.args]
        if node.is_Relational:
            compare, (left, right) = partial(self.compare, _COMPARISONS[node.rel_op]), parts
            return lambda at: compare(left(at), right(at))
        if node.is_Pow and node.exp.is_Integer and node.exp > 0:
            base, power = parts[0], int(node.exp)
            return lambda at: base(at) ** power
        if node.is_Mul:
            return reduce(lambda f, g: lambda at: f(at) * g(at), parts)
        name = type(node).__name__
        if name in ("And", "Or", "Min", "Max"):
            join = self.functions[name]
            return reduce(lambda f, g: lambda at: join(f(at), g(at)), parts)
        function = self.functions.get(name) or self._through_sympy(node.func)
        return lambda at: function(*[part(at) for part in parts])

    def _signed(self, term: Any, done: dict[Any, Function]) -> Function:
        """A term of a sum. Multiplying by -1 would round a node next to an end."""
        if term.as_coeff_Mul()[0] != -1:
            return self._compile(term, done)
        size, negative = self._compile(-term, done), self.functions["negative"]
        return lambda at: negative(size(at))

    def _choose(self, arms: Sequence[tuple[Function, Function]], at: Point) -> Number:
        for index, (value, when) in enumerate(arms):
            holds = when(at)
            if isinstance(holds, np.ndarray):
                return np.where(holds, value(at), self._choose(arms[index + 1 :], at))
            if holds:
                return value(at)
        return self.number(math.nan)

    def _through_sympy(self, head: Any) -> Callable[..., Number]:
        raise NotImplementedError

    def _logic(self) -> dict[str, Callable[..., Number]]:
        return {
            "And": operator.and_,
            "Or": operator.or_,
            "Not": np.logical_not,
            "Abs": abs,
            "Tuple": lambda *parts: parts,
            "TupleArg": lambda *parts: parts,
        }


class Float64(Arithmetic):
    """NumPy's float64; compiled functions take arrays too. Callers silence NumPy's warnings."""

    digits = 15
    epsilon = 2.0**-52
    dtype = float

    def __init__(self) -> None:
        shared = ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "sign"]
        self.functions = {name: getattr(np, name) for name in shared} | self._logic()
        self.functions |= {name: getattr(special, name) for name in ("erf", "erfc", "gamma", "log_ndtr")}
        self.functions |= {
            "Pow": operator.pow,
            "Min": np.minimum,
            "Max": np.maximum,
            "ceiling": np.ceil,
            "loggamma": special.gammaln,
            "XLogY": special.xlogy,
            "offset": operator.add,
            "negative": operator.neg,
        }

    def number(self, value: Any) -> Number:
        return np.float64(math.nan if value is sp.zoo else value)

    def array(self, values: Any) -> Number:
        return np.asarray(values, dtype=float)

    def real(self, value: Number) -> Number:
        return value

    def add(self, terms: list[Number]) -> Number:
        total = sum(terms[1:], terms[0])
        is_short = len(terms) < 3 or isinstance(total, np.ndarray) or not abs(total) < 1e300
        return total if is_short else np.float64(math.fsum(terms))

    def elementwise(self, function: Callable[..., Number], *arrays: Number) -> Number:
        value, shape = function(*arrays), np.broadcast(*arrays).shape
        return value if np.shape(value) == shape else np.full(shape, value)

    def apply(self, name: str, *arrays: Number) -> Number:
        return self.functions[name](*arrays)

    def _through_sympy(self, head: Any) -> Callable[..., Number]:
        precise = Multiprecision(17)
        function = precise.functions.get(head.__name__) or precise._through_sympy(head)
        return np.vectorize(lambda *at: float(precise.real(function(*map(precise.number, at)))), [float])


class Multiprecision(Arithmetic):
    """mpmath at a fixed number of digits, in a context of its own."""

    dtype = object

    def __init__(self, digits: int) -> None:
        self.context = mp = mpmath.MPContext()
        mp.dps = self.digits = digits
        self.epsilon = mp.mpf(10) ** -digits
        shared = ["sqrt", "sin", "cos", "tan", "tanh", "floor", "sign", "erf"]
        guarded = ["gamma", "factorial", "besseli", "besselk", "zeta", "harmonic", "hyper", "expint", "erfi"]
        self.functions = {name: getattr(mp, name) for name in shared} | self._logic()
        self.functions |= {name: partial(self._guarded, getattr(mp, name)) for name in guarded}
        self.functions |= {
            "exp": self._exp,
            "log": mp.ln,
            "sinh": lambda x: mp.sinh(x) if mp.mag(x) < 30 else x * mp.inf,
            "cosh": lambda x: mp.cosh(x) if mp.mag(x) < 30 else mp.inf,
            "Pow": self._power,
            "Min": lambda x, y: min(self.real(x), self.real(y)),
            "Max": lambda x, y: max(self.real(x), self.real(y)),
            "ceiling": mp.ceil,
            "loggamma": lambda x: mp.inf if mp.isnpint(x) else mp.re(mp.loggamma(x)),
            "XLogY": lambda x, y: x * mp.ln(y) if x else x,
            "erfc": partial(self._guarded, mp.erfc),
            "uppergamma": partial(self._guarded, mp.gammainc),
            "lowergamma": partial(self._guarded, lambda a, x: mp.gammainc(a, 0, x)),
            "LambertW": partial(self._guarded, lambda x, branch=0: mp.lambertw(x, int(branch))),
            "log_ndtr": lambda x: mp.log(mp.ncdf(x)) if x < 40 else mp.zero,
            # Unrounded, so that 1 - x keeps its digits at a node next to 1.
            "offset": lambda x, y: mp.fadd(x, y, exact=True),
            "negative": partial(mp.fneg, exact=True),
        }

    def _guarded(self, function: Callable[..., Number], *at: Number) -> Number:
        """mpmath raises at a pole, and where a series does not converge."""
        try:
            return function(*at)
        except ArithmeticError, ValueError, NoConvergence:
            return self.context.nan

    def _power(self, x: Number, y: Number) -> Number:
        if not x and self.real(y) < 0:
            return self.context.inf
        # mpmath takes a vast exponent for a whole number, and would square that many times.
        return self._exp(y * self.context.ln(x)) if self.context.mag(y) > 64 and x != 1 else x**y

    def _exp(self, x: Number) -> Number:
        if self.context.mag(x) > 330:  # mpmath would spend as many digits as the exponent has
            return self.context.inf if self.real(x) > 0 else self.context.zero
        return self.context.exp(x)

    def number(self, value: Any) -> Number:
        if isinstance(value, sp.Basic):
            value = math.nan if value in (sp.zoo, sp.nan) else value._to_mpmath(self.context.prec, False)
        return self.context.convert(value)

    def real(self, value: Number) -> Number:
        if not isinstance(value, self.context.mpc):
            return value
        return value.real if abs(value.imag) <= self.epsilon**0.6 * abs(value.real) else self.context.nan

    def add(self, terms: list[Number]) -> Number:
        return terms[0] + terms[1] if len(terms) == 2 else self.context.fsum(terms)

    def elementwise(self, function: Callable[..., Number], *arrays: Number) -> Number:
        return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)

    def _through_sympy(self, head: Any) -> Callable[..., Number]:
        def exact(value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(map(exact, value))
            if self.context.isint(value) and abs(value) < 1000:
                return sp.Integer(int(self.real(value)))
            return sp.Expr._from_mpmath(value, self.context.prec)

        def function(*at: Number) -> Number:
            value = head(*map(exact, at)).evalf(self.digits)
            if value.atoms(sp.Function):
                raise Unverifiable(f"{head.__name__} has no numeric value")
            return self.number(value)

        return function


class WithTies(Multiprecision):
    """For rounded statistics: a difference within the rounding of its terms is 0, as it was in the data."""

    def add(self, terms: list[Number]) -> Number:
        total, mag = super().add(terms), self.context.mag
        is_lost = self.context.isnormal(total) and mag(total) < max(map(mag, terms)) + 8 - self.context.prec
        return self.context.zero if is_lost else total

    def compare(self, relation: Callable[[Number, Number], Any], left: Number, right: Number) -> Any:
        left, right = self.real(left), self.real(right)
        return relation(0, 0) if self.add([left, -right]) == 0 else relation(left, right)
