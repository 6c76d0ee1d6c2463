"""Proved bounds on a rational function over a set that need not be bounded.

The set is covered by images of the orthant u ≥ 0. There a polynomial whose coefficients have one sign has that
sign, and a ratio of two polynomials is at most the largest ratio of their coefficients.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from symtrunc.bayes.criteria.sets import Piece, all_bounds
from symtrunc.errors import UnavailableError
from symtrunc.symbolic.facts import Facts, at_least_zero

_MAX_CHARTS = 16

Chart = dict[Symbol, Expr]
"""Each parameter in terms of variables that are not negative."""


def charts(piece: Piece, order: Sequence[Symbol]) -> list[Chart]:
    """Charts whose closures cover the piece. The last symbol is solved for first."""
    found = list(islice(_charts(piece, order, Facts(*piece)), _MAX_CHARTS + 1))
    if len(found) > _MAX_CHARTS:
        raise UnavailableError("A hypothesis has too many faces.")
    return found


def _charts(relations: Piece, order: Sequence[Symbol], facts: Facts) -> Iterator[Chart]:
    """Fourier–Motzkin elimination. Leaving out a relation that cannot be solved only widens the cover."""
    if not order:
        yield {}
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
            yield {**chart, symbol: value.xreplace(chart)}


def _enclosed(call: sp.polygamma) -> Expr:
    """A rational function that takes the value of ψ⁽ⁿ⁾(z) at some u ≥ 0, for z > 0.

    After one step of the recurrence, the value lies between two partial sums of the asymptotic series.
    """
    (n, z), u = call.args, sp.Dummy("u", positive=True)
    series = 1 / (n * (z + 1) ** n) + 1 / (2 * (z + 1) ** (n + 1))
    rest = (n + 1) / (12 * (z + 1) ** (n + 2)) * u / (1 + u)
    return (-1) ** (n + 1) * sp.factorial(n) * (z ** (-n - 1) + series + rest)


class Orthant:
    """Rational functions on one chart. `functions` can be added, multiplied and divided."""

    def __init__(self, expressions: Sequence[Expr], chart: Chart) -> None:
        given = sp.Tuple(*expressions)
        calls = [call for call in given.atoms(sp.polygamma) if call.args[0] > 0 and not call.is_number]
        given = given.xreplace({call: _enclosed(call) for call in calls}).xreplace(chart)
        self._variables = list(sp.ordered(given.free_symbols))
        numbers = given.atoms(sp.Function, sp.Pow, sp.NumberSymbol)
        names = {number: sp.Dummy() for number in sp.ordered(numbers) if number.is_number}
        self._numbers = list(names)
        field = sp.field([*self._variables, *names.values(), sp.Dummy()], sp.QQ)[0]
        try:
            self.functions = [field.from_expr(part.xreplace(names)) for part in given]
        except (ValueError, ZeroDivisionError):
            raise UnavailableError("A moment is not a rational function of the parameters.") from None

    def _coefficients(self, polynomial: Any) -> dict[tuple[int, ...], Expr]:
        count, terms = len(self._variables), dict[tuple[int, ...], Expr]()
        for powers, weight in polynomial.items():
            term = sp.Mul(sp.QQ.to_sympy(weight), *map(pow, self._numbers, powers[count:]))
            terms[powers[:count]] = terms.get(powers[:count], 0) + term
        return {powers: total.evalf(30) for powers, total in terms.items() if total != 0}

    def _sign(self, polynomial: Any) -> int:
        signs = {sp.sign(number) if number._prec > 1 else 0 for number in self._coefficients(polynomial).values()}
        return int(signs.pop()) if len(signs) == 1 else 0

    def sign(self, function: Any) -> int:
        """The sign inside the orthant, or 0 where it is not proved."""
        return self._sign(function.numer) * self._sign(function.denom)

    def largest(self, function: Any) -> Expr:
        """An upper bound that is not negative, and is infinite where none is proved."""
        if not (sign := self._sign(function.denom)):
            return sp.oo
        top, bottom = (self._coefficients(sign * part) for part in (function.numer, function.denom))
        ratios = [c / bottom[powers] if powers in bottom else sp.oo for powers, c in top.items() if c > 0]
        return max(ratios, default=sp.S.Zero)
