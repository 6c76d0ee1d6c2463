"""An integral over an interval, and the changes of variable that may bring it into a table."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol
from sympy.simplify.fu import TR8

from symtrunc.derivation.integrals import LogTotal
from symtrunc.derivation.normaliser.conditions import defined, exponential
from symtrunc.derivation.normaliser.growth import Growth, UnknownGrowthError, VanishesError
from symtrunc.derivation.normaliser.terms import ONE, ZERO, Terms, joined, line, log_of, terms_of, varying
from symtrunc.symbolic.facts import Facts

_MOST_FORMS = 14
_HYPERBOLIC = (sp.sinh, sp.cosh, sp.tanh)


@dataclass(frozen=True)
class Integrand:
    """exp(`exponent`) as x runs from `lower` to `upper`, with what is known of the other symbols."""

    exponent: Expr
    x: Symbol
    lower: Expr
    upper: Expr
    facts: Facts
    whole: bool = False

    @cached_property
    def inside(self) -> Facts:
        """What is known within the range."""
        less = sp.Le if self.whole else sp.Lt
        ends = (self.lower, self.x), (self.x, self.upper)
        bounds = [
            less(a, b)
            for low, high in ends
            for a in (low.args if isinstance(low, sp.Max) else [low])
            for b in (high.args if isinstance(high, sp.Min) else [high])
            if not (a.is_infinite or b.is_infinite)
        ]
        return self.facts.given(*bounds, defined(self.exponent))

    @cached_property
    def terms(self) -> Terms:
        return terms_of(self.exponent, self.x, self.inside)

    @property
    def coefficient_symbols(self) -> set[Symbol]:
        """The other symbols that shape the integrand."""
        return set().union(*((key * self.terms[key]).free_symbols for key in varying(self.terms))) - {self.x}

    @property
    def is_even(self) -> bool:
        return all(key.subs(self.x, -self.x) == key for key in self.terms)

    def match(self, *functions: Expr) -> tuple[Expr, ...] | None:
        """The coefficients of `functions`, if x appears through them alone."""
        if varying(self.terms) <= set(functions):
            return tuple(self.terms.get(function, ZERO) for function in functions)
        return None

    def wave(self) -> tuple[Expr, Expr, Expr] | None:
        """(a, b, ω), if the exponent is a·cos(ωx) + b·sin(ωx)."""
        angles = {key.args[0] for key in self.terms if isinstance(key, sp.sin | sp.cos)}
        if len(angles) != 1 or (parts := line(angle := angles.pop(), self.x)) is None:
            return None
        found = self.match(sp.cos(angle), sp.sin(angle))
        return None if found is None else (found[0], found[1], parts[0])

    def changed(self, old: Expr, log_slope: Expr, ends: tuple[Expr, Expr]) -> Integrand:
        """The same total, with `old` put for x. `log_slope` is the log of the size of its derivative."""
        exponent = joined(self.terms)
        if old.has(sp.log):
            exponent = exponent.rewrite(_HYPERBOLIC, sp.exp)
        exponent = exponent.subs(self.x, old) + log_slope
        return Integrand(exponent, self.x, *ends, self.facts, self.whole)

    def affine(self, slope: Expr, intercept: Expr) -> Integrand | None:
        """In the variable slope·x + intercept."""
        if not (sign := self.facts.sign(slope)):
            return None
        ends = self._ends(lambda e: sign * e if e.is_infinite else sp.expand_mul(slope * e + intercept), sign)
        return self.changed((self.x - intercept) / slope, -log_of(sign * slope, self.facts), ends)

    def folded(self) -> Integrand | None:
        """Twice the right half, where the range and the exponent are even."""
        if sp.expand(self.lower) != sp.expand(-self.upper) or not self.is_even:
            return None
        return self.changed(self.x, sp.log(2), (ZERO, self.upper))

    def _ends(self, image: Callable[[Expr], Expr], direction: int) -> tuple[Expr, Expr]:
        lower, upper = (image(self.lower), image(self.upper))[::direction]
        return lower, upper

    def through(self, inner: Expr) -> Integrand | None:
        """In the variable `inner`, where that is a line, a power, a log or an exp, and is monotone."""
        x, facts = self.x, self.facts
        if (parts := line(inner, x)) is not None:
            return self.affine(*parts)
        if isinstance(inner, sp.exp) and (parts := line(inner.args[0], x)) is not None:
            rate = parts[0]
            if not (sign := facts.sign(rate)):
                return None
            ends = self._ends(lambda e: sp.exp(sign * e) if e.is_infinite else exponential(rate * e), sign)
            return self.changed(sp.log(x) / rate, -sp.log(x) - log_of(sign * rate, facts), ends)
        if isinstance(inner, sp.sin | sp.cos):
            return self._through_cosine()
        if self.inside.sign(x) != 1:
            return self.affine(-ONE, ZERO) if self.inside.sign(x) == -1 else None
        if (
            self.lower != 0
            and facts.sign(self.lower) != 1
            and not (inner.is_Pow and facts.sign(inner.exp) == 1)
        ):
            return None  # the lower end would be finite for some parameters and infinite for others
        if inner == sp.log(x):
            ends = self._ends(lambda e: -sp.oo if e == 0 else e if e.is_infinite else log_of(e, facts), 1)
            return self.changed(sp.exp(x), x, ends)
        if inner.is_Pow and inner.base == x and (sign := facts.sign(order := inner.exp)):
            limits = {ZERO: ZERO, sp.oo: sp.oo} if sign > 0 else {ZERO: sp.oo, sp.oo: ZERO}
            ends = self._ends(lambda e: limits[e] if e in limits else e**order, sign)
            return self.changed(
                x ** (1 / order), (1 / order - 1) * sp.log(x) - log_of(sign * order, facts), ends
            )
        return None

    def _through_cosine(self) -> Integrand | None:
        """In cos x on [0, π], or in sin x on [-π/2, π/2]."""
        x = self.x
        for new, old, start, direction in (sp.cos, sp.acos, ZERO, -1), (sp.sin, sp.asin, -sp.pi / 2, 1):
            if self.inside.implies((x > start) & (x < start + sp.pi)):
                form = self.changed(old(x), -sp.log(1 - x**2) / 2, self._ends(new, direction))
                return None if form.exponent.has(old) else form
        return None

    def _regrouped(self) -> Iterator[Integrand | None]:
        """In x**k, where logs with one coefficient are those of the factors of a binomial in x**k."""
        x, logs = self.x, [key for key in self.terms if isinstance(key, sp.log) and key != sp.log(self.x)]
        if len(logs) < 2 or len({self.terms[key] for key in logs}) > 1 or self.inside.sign(x) != 1:
            return
        product = sp.expand(sp.Mul(*(key.args[0] for key in logs)))
        power = product.as_independent(x, as_Add=True)[1].as_independent(x, as_Add=False)[1]
        if power.is_Pow and power.base == x and power.exp.is_Integer:
            rest = joined({key: value for key, value in self.terms.items() if key not in logs})
            form = Integrand(rest, x, self.lower, self.upper, self.facts).through(power)
            merged = self.terms[logs[0]] * sp.log(product.subs(power, x))
            yield form and replace(form, exponent=form.exponent + merged)

    def _through_odds(self) -> Integrand | None:
        """In (x - p)/(q - x), where the exponent holds the square of its log."""
        x = self.x
        for logs in (key.args for key in sp.ordered(self.terms) if key.is_Mul):
            lines = dict(filter(None, (line(log.args[0], x) for log in logs if isinstance(log, sp.log))))
            if len(logs) == 2 and set(lines) == {1, -1}:
                p, q = -lines[ONE], lines[-ONE]
                low, high = (sp.oo if end == q else (end - p) / (q - end) for end in (self.lower, self.upper))
                slope = log_of(q - p, self.facts) - 2 * sp.log(1 + x)
                return self.changed((p + q * x) / (1 + x), slope, (low, high))
        return None

    def _through_any(self, inner: Expr) -> Integrand | None:
        """In any monotone function whose derivative the integrand holds, so that no inverse is needed."""
        x, new, slope = self.x, sp.Dummy(real=True), inner.diff(self.x)
        if slope.has(sp.Derivative, sp.Subs, LogTotal) or not (sign := self.inside.sign(slope)):
            return None
        rest = joined(self.terms) - log_of(sign * slope, self.inside, x)
        rest_terms, own = (terms_of(part, x, self.inside) for part in (rest, inner))
        if len(keys := list(sp.ordered(varying(own)))) > 1 and keys[0] in rest_terms:
            weight = rest_terms[keys[0]] / own[keys[0]]
            left = {key: sp.expand(rest_terms.get(key, 0) - weight * own[key]) for key in own}
            rest_terms = {**rest_terms, **left, new: weight}
        exponent = joined(rest_terms).subs(inner, new)
        if exponent.has(x) or (ends := self.limits_of(inner)) is None:
            return None
        lower, upper = ends[::sign]
        return Integrand(exponent.xreplace({new: x}), x, lower, upper, self.facts)

    def limits_of(self, expr: Expr) -> tuple[Expr, Expr] | None:
        """The limits of `expr` at the lower and the upper end, if the rules of growth give them."""
        try:
            return self._limit(expr, self.lower, 1), self._limit(expr, self.upper, -1)
        except UnknownGrowthError, VanishesError:
            return None

    def _limit(self, expr: Expr, end: Expr, side: int) -> Expr:
        value = expr.subs(self.x, end)
        vague = any(power.base == 0 for power in value.atoms(sp.Pow))
        if not (vague or value.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds)):
            return value
        growth = Growth(self.facts)
        return growth.limit(growth.near(expr, self.x, end, side))

    def _statistics(self) -> Iterator[Expr]:
        """Each sum of several functions of x that one symbol multiplies as a whole."""
        for symbol in sp.ordered(self.coefficient_symbols):
            rates = {key: self.terms[key].diff(symbol) for key in sp.ordered(varying(self.terms))}
            rates = {key: rate for key, rate in rates.items() if rate != 0}
            if len(rates) < 2:
                continue
            lead = next(iter(rates.values()))
            statistic = joined({key: sp.cancel(rate / lead) for key, rate in rates.items()})
            if statistic.has(symbol):
                continue
            if all(isinstance(key, sp.log) for key in rates):
                product = exponential(statistic)
                statistic = sp.log(min(product, sp.expand(product), key=sp.count_ops))
            yield statistic

    def _in_multiple_angles(self) -> Integrand | None:
        """With each product of sines and cosines as a sum of them."""
        if not any(not key.is_Function and key.has(sp.sin, sp.cos) for key in self.terms):
            return None
        return replace(self, exponent=joined({TR8(key): value for key, value in self.terms.items()}))

    def _successors(self) -> Iterator[Integrand | None]:
        x, keys = self.x, list(sp.ordered(varying(self.terms)))
        yield from map(self._through_any, self._statistics())
        yield self._in_multiple_angles()
        yield self.folded()
        yield self._through_odds()
        yield from self._regrouped()
        yield from map(self.through, dict.fromkeys(part for key in keys for part in _innermost(key, x)))
        if (centre := self._centre()) not in (None, 0):
            yield self.affine(ONE, -centre)
        inners = dict.fromkeys(key.args[0] if isinstance(key, sp.log) else key for key in keys)
        yield from (self._through_any(inner) for inner in inners if not inner.is_polynomial(x))

    def _centre(self) -> Expr | None:
        """The point about which the polynomial part has no term of the second highest degree."""
        x = self.x
        degree = max(
            (key.exp for key in self.terms if key.is_Pow and key.base == x and key.exp.is_Integer), default=0
        )
        if degree < 2 or not self.facts.sign(top := self.terms[x**degree]):
            return None
        return sp.factor(-self.terms.get(x ** (degree - 1), ZERO) / (degree * top))

    def forms(self) -> Iterator[Integrand]:
        """This integral, then the same one in other variables, the fewest changes first."""
        pending: deque[Iterable[Integrand | None]] = deque([[self]])
        seen: set[tuple[frozenset[Expr], Expr, Expr]] = set()
        while pending and len(seen) < _MOST_FORMS:
            for form in pending.popleft():
                if form is None or (key := (frozenset(varying(form.terms)), form.lower, form.upper)) in seen:
                    continue
                seen.add(key)
                yield form
                if _depth(form) <= _depth(self):
                    pending.append(form._successors())


def _depth(form: Integrand) -> int:
    """How deeply functions nest about x. A change that makes this worse leads nowhere."""

    def depth(expr: Expr) -> int:
        return max((1 + depth(part) for part in expr.args if part.has(form.x)), default=0)

    return max([3, *map(depth, form.terms)])


def _innermost(expr: Expr, x: Symbol) -> list[Expr]:
    """The smallest parts of `expr` that are more than x itself."""
    if expr == x or x not in expr.free_symbols:
        return []
    if isinstance(expr, _HYPERBOLIC) and line(expr.args[0], x) is not None:
        return [sp.exp(2 * expr.args[0])]
    if line(expr, x) is not None or (isinstance(expr, sp.exp) and line(expr.args[0], x) is not None):
        return [expr]
    return [part for arg in expr.args for part in _innermost(arg, x)] or [expr]
