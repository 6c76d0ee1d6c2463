"""What the prover knows of functions and of products, as rows for a certificate."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, product

import sympy as sp
from sympy import Expr

from symtrunc.symbolic.certificate import Monomial, Row, row
from symtrunc.symbolic.factoring import log_of_product

INCREASING = (sp.log, sp.exp, sp.erf, sp.atan, sp.tanh, sp.sinh, sp.asinh)
_RANGES = {sp.sin: (-1, 1), sp.cos: (-1, 1), sp.erf: (-1, 1), sp.tanh: (-1, 1), sp.erfc: (0, 2)}


sort_key = lru_cache(maxsize=20_000)(sp.default_sort_key)


def _own_bounds(atom: Expr) -> Iterator[tuple[Expr, bool]]:
    """Yield (slack, strict) pairs that hold wherever the atom is real."""
    if atom.is_number and atom.is_comparable:
        scale = sp.Rational(abs(float(atom))) / 10**12
        yield from ((sign * (atom - sp.Rational(float(atom))) + scale, False) for sign in (1, -1))
    elif isinstance(atom, sp.Max | sp.Min):
        yield from (((atom - arg) * (1 if isinstance(atom, sp.Max) else -1), False) for arg in atom.args)
    elif isinstance(atom, sp.Abs):
        yield from ((atom + sign * atom.args[0], False) for sign in (1, -1))
    elif isinstance(atom, sp.floor | sp.ceiling):
        gap = (atom - atom.args[0]) * (1 if isinstance(atom, sp.ceiling) else -1)
        yield from ((gap, False), (1 - gap, True))
    elif atom.func in _RANGES:
        low, high = _RANGES[atom.func]
        yield from ((slack, atom.func not in (sp.sin, sp.cos)) for slack in (atom - low, high - atom))
    elif isinstance(atom, sp.exp | sp.cosh) or atom.is_positive:
        yield atom, True
    elif atom.is_nonnegative or (atom.is_Pow and atom.exp.is_Rational and atom.exp.q % 2 == 0):
        yield atom, False
    elif atom.is_negative:
        yield -atom, True


@lru_cache(maxsize=20_000)
def own_bounds(atom: Expr) -> tuple[Row, ...]:
    return tuple(row(*bound) for bound in _own_bounds(atom))


@lru_cache(maxsize=20_000)
def _logged(atom: sp.log, bound: Row) -> Row | None:
    """Take logs of a row that compares the atom's argument with a product, whose log is a sum."""
    argument = sp.expand_mul(atom.args[0])
    terms = sp.Add.make_args(argument)
    if not row(argument, False).atoms <= bound.atoms or len(bound.terms) > len(terms) + 1:
        return None
    slack = sp.Add(*(c * sp.Mul(*(base**power for base, power in monomial)) for monomial, c in bound.terms))
    weight, leading = max(terms, key=sort_key).as_coeff_Mul()
    if not (rate := slack.as_coefficients_dict()[leading] / weight):
        return None
    number, rest = sp.expand_mul(argument - slack / rate).as_coeff_Mul()
    if number <= 0 or rest.is_Add:
        return None
    return row(rate * (atom - log_of_product(number * rest)), bound.strict)


class Lemmas:
    """Lemmas whose premises `proves(slack, strict)` settles by linear reasoning alone."""

    def __init__(self, proves: Callable[[Expr, bool], bool]) -> None:
        self._proves = proves
        self._of_function = cache(lambda atom: list(self._function(atom)))
        self._of_pair = cache(lambda first, second: list(self._pair(first, second)))
        self._of_monomial = cache(lambda monomial: list(self._monomial(monomial)))

    def about(self, atoms: Sequence[Expr], rows: Sequence[Row]) -> list[Row]:
        functions = [atom for atom in atoms if not atom.is_Atom]
        logs = frozenset(atom for atom in functions if isinstance(atom, sp.log))
        monomials = {monomial for each in rows if each.degree > 1 for monomial, _ in each.terms}
        of_monomials = {lemma for monomial in monomials for lemma in self._of_monomial(monomial)}
        return [
            *(lemma for atom in functions for lemma in self._of_function(atom)),
            *(lemma for pair in combinations(functions, 2) for lemma in self._of_pair(*pair)),
            *(
                lemma
                for atom in functions
                if atom in logs and not atom.is_number
                for each in rows
                if (lemma := _logged(atom, each)) and lemma.atoms <= logs
            ),
            *sorted(of_monomials, key=lambda lemma: lemma.order),
        ]

    def _positive(self, *slacks: Expr) -> bool:
        return all(self._proves(slack, True) for slack in slacks)

    def _sign(self, expr: Expr) -> tuple[int, bool] | None:
        options = product((True, False), (1, -1))
        return next(((sign, strict) for strict, sign in options if self._proves(sign * expr, strict)), None)

    def _alike(self, difference: Expr, image: Expr) -> Iterator[Row]:
        """Yield that `image` has the sign of `difference`, where that is known."""
        if known := self._sign(difference):
            yield row(known[0] * image, known[1])

    def _function(self, atom: Expr) -> Iterator[Row]:
        if atom.func in INCREASING:
            origin = 1 if isinstance(atom, sp.log) else 0
            yield from self._alike(atom.args[0] - origin, atom - atom.func(origin))
            if isinstance(atom, sp.log | sp.exp):  # each lies on one side of its tangent
                tangent = atom.func(origin) + atom.args[0] - origin
                yield row(tangent - atom if origin else atom - tangent, False)
        elif isinstance(atom, sp.sin | sp.cos):
            phase = atom.args[0] + (sp.pi / 2 if isinstance(atom, sp.cos) else 0)
            if self._positive(phase, sp.pi - phase):
                yield row(atom, True)
        elif isinstance(atom, sp.besseli | sp.besselk):
            order, argument = atom.args
            modified = isinstance(atom, sp.besseli)
            if (modified and order == 0) or self._positive(argument, order + 1 if modified else sp.S.One):
                yield row(atom, True)
        elif isinstance(atom, sp.Max | sp.Min):
            sign = 1 if isinstance(atom, sp.Min) else -1
            for strict in (True, False):
                if all(self._proves(sign * arg, strict) for arg in atom.args):
                    yield row(sign * atom, strict)
        elif atom.is_Pow and self._positive(atom.base):
            yield row(atom, True)
            if (known := self._sign(atom.exp)) and known[1]:
                yield from self._alike(atom.base - 1, known[0] * (atom - 1))
        elif isinstance(atom, sp.floor | sp.ceiling):
            # Rounding keeps a bound that is whole, and moves away from a strict one.
            away = 1 if isinstance(atom, sp.ceiling) else -1
            for level in (0, 1, 2):
                if known := self._sign(atom.args[0] - level):
                    yield row(known[0] * (atom - level) - int(known == (away, True)), False)
        elif isinstance(atom, sp.LambertW):
            yield from self._alike(atom.args[0], atom)
            yield row((atom + 1) * (-1 if atom.args[1:] == (-1,) else 1), False)
        elif isinstance(atom, sp.polygamma) and atom.args[0] == 1 and self._positive(atom.args[1]):
            yield from (row(atom, True), row(atom * atom.args[1] - 1, True))
        elif isinstance(atom, sp.gamma | sp.beta | sp.factorial) and self._positive(*atom.args):
            yield row(atom, True)

    def _pair(self, first: Expr, second: Expr) -> Iterator[Row]:
        if first.func == second.func and first.func in INCREASING:
            yield from self._alike(first.args[0] - second.args[0], first - second)
        alike = first.is_Pow and second.is_Pow and first.exp == second.exp
        if alike and self._positive(first.base, second.base, first.exp):
            yield from self._alike(first.base - second.base, first - second)

    def _monomial(self, monomial: Monomial) -> Iterator[Row]:
        if sum(power for _, power in monomial) < 2:
            return
        sign, strict = 1, True
        for atom, power in monomial:
            known = self._sign(atom)
            if known:
                yield row(known[0] * atom, known[1])
            strict = strict and known is not None and known[1]
            if power % 2:
                sign *= known[0] if known else 0
        if sign:
            yield Row(frozenset({(monomial, sign)}), strict)
