"""Proved bounds on a rational function over a set that need not be bounded.

The set is covered by images of the orthant u ≥ 0. There a polynomial whose coefficients have one sign has
that sign, and a ratio of two polynomials is at most the largest ratio of their coefficients.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.criteria.sets import Piece, all_bounds
from symtrunc.errors import UnavailableError
from symtrunc.symbolic.facts import Facts, at_least_zero

_MAX_CHARTS = 16
_MAX_TERMS = 3000
type _Coefficients = dict[tuple[int, ...], Expr]

type Chart = tuple[tuple[Symbol, Expr], ...]
"""Each parameter in turn, in terms of the later ones and of a new variable that is not negative."""


def charts(piece: Piece, order: Sequence[Symbol]) -> list[Chart]:
    """Charts whose closures cover the piece. The last symbol is solved for first."""
    found = list(islice(_charts(piece, order, Facts(*piece)), _MAX_CHARTS + 1))
    if len(found) > _MAX_CHARTS:
        raise UnavailableError("A hypothesis has too many faces.")
    return found


def _charts(relations: Piece, order: Sequence[Symbol], facts: Facts) -> Iterator[Chart]:
    """Fourier–Motzkin elimination. Leaving out a relation that cannot be solved only widens the cover."""
    if not order:
        yield ()
        return
    *outer, symbol = order
    lowers, uppers = all_bounds(relations, symbol, facts)
    u = sp.Dummy("u", positive=True)
    for (i, lower), (j, upper) in product(enumerate(lowers or [-sp.oo]), enumerate(uppers or [sp.oo])):
        tightest = [at_least_zero(lower - other, k < i) for k, other in enumerate(lowers) if k != i]
        tightest += [at_least_zero(other - upper, k < j) for k, other in enumerate(uppers) if k != j]
        if tightest and facts.refutes(*tightest):
            continue
        left = [part for part in relations if not part.has(symbol)] + tightest
        if lowers and uppers:
            values = [lower + (upper - lower) * u / (1 + u)]
            left += [part.xreplace({symbol: lower}) for part in relations if lower == upper]
            left.append(at_least_zero(upper - lower))
        else:
            values = [lower + u] if lowers else [upper - u] if uppers else [u, -u]
        rest = tuple(part for part in left if part.is_Relational)
        for chart, value in product(_charts(rest, outer, facts.given(*tightest)), values):
            yield ((symbol, value), *chart)


def _enclosed(call: sp.polygamma) -> Expr:
    """A rational function that takes the value of ψ⁽ⁿ⁾(z) at some u ≥ 0, for z > 0.

    After one step of the recurrence, the value lies between two partial sums of the asymptotic series.
    """
    (n, z), u = call.args, sp.Dummy("u", positive=True)
    series = 1 / (n * (z + 1) ** n) + 1 / (2 * (z + 1) ** (n + 1))
    rest = (n + 1) / (12 * (z + 1) ** (n + 2)) * u / (1 + u)
    return (-1) ** (n + 1) * sp.factorial(n) * (z ** (-n - 1) + series + rest)


class Orthant:
    """`functions` are the expressions as rational functions, which can be multiplied and divided."""

    def __init__(self, expressions: Sequence[Expr], chart: Chart) -> None:
        calls = [call for call in sp.Tuple(*expressions).atoms(sp.polygamma) if call.free_symbols]
        names = {call: sp.Dummy() for call in sp.ordered(calls) if call.args[0] > 0}
        steps = [*((name, _enclosed(call)) for call, name in names.items()), *chart]
        given = sp.Tuple(sp.Tuple(*expressions).xreplace(names), *(sp.Tuple(*step) for step in steps))
        variables = list(sp.ordered(given.free_symbols))
        self._count = len(variables)
        # Irrational numbers are carried as further variables, and evaluated last.
        self._numbers = [
            n for n in sp.ordered(given.atoms(sp.Function, sp.Pow, sp.NumberSymbol)) if n.is_number
        ]
        names = {number: sp.Dummy() for number in self._numbers}
        field = sp.field([*variables, *names.values()], sp.QQ)[0]
        try:
            self.functions = [field.from_expr(part.xreplace(names)) for part in given[0]]
            self._steps = [(variables.index(old), field.from_expr(new.xreplace(names))) for old, new in steps]
        except ValueError, ZeroDivisionError:
            raise UnavailableError("A moment is not a rational function of the parameters.") from None

    def _on_chart(self, function: Any) -> list[_Coefficients]:
        """The numerator and the denominator. Common factors do no harm, and are slow to find."""
        parts = [function.numer, function.denom]
        for index, value in self._steps:
            if (degree := max(part.degree(index) for part in parts)) > 0:
                powers = [value.denom**degree]
                powers += [value.numer**k * value.denom ** (degree - k) for k in range(1, degree + 1)]
                parts = [sum(part.coeff_wrt(index, k) * p for k, p in enumerate(powers)) for part in parts]
            if sum(map(len, parts)) > _MAX_TERMS:
                raise UnavailableError("A moment has too many terms.")
        return list(map(self._coefficients, parts))

    def _coefficients(self, polynomial: Any) -> _Coefficients:
        terms: dict[tuple[int, ...], list[Expr]] = {}
        for powers, weight in polynomial.items():
            term = sp.Mul(
                sp.QQ.to_sympy(weight), *map(pow, self._numbers, powers[self._count :], strict=True)
            )
            terms.setdefault(powers[: self._count], []).append(term)
        totals = {powers: sp.Add(*parts) for powers, parts in terms.items()}
        # Each number is evaluated once. A total that is all rounding has no sign.
        values = {number: number.evalf(60) for number in self._numbers}
        rounded = {powers: total.xreplace(values) for powers, total in totals.items() if total != 0}
        for powers, total in rounded.items():
            if not total.is_Rational and abs(total) <= 1e-45 * abs(terms[powers][0].xreplace(values)):
                raise UnavailableError("A coefficient could not be told from 0.")
        return rounded

    def sign(self, function: Any) -> int:
        """The sign inside the orthant, or 0 where it is not proved."""
        return math.prod(map(_sign, self._on_chart(function)))

    def largest(self, function: Any) -> Expr:
        """An upper bound that is not negative, and is infinite where none is proved."""
        top, bottom = self._on_chart(function)
        if not (sign := _sign(bottom)):
            return sp.oo
        ratios = [
            c / bottom[powers] if powers in bottom else sp.oo for powers, c in top.items() if sign * c > 0
        ]
        return max(ratios, default=sp.S.Zero)


def _sign(coefficients: _Coefficients) -> int:
    signs = {1 if number > 0 else -1 for number in coefficients.values()}
    return signs.pop() if len(signs) == 1 else 0
