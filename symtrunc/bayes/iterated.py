"""The integral of a positive function over any and/or of inequalities, for many values of its arguments."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from symtrunc.bayes.cuts import creases, decompose, real_roots, valleys
from symtrunc.bayes.numeric import vectorised
from symtrunc.bayes.quadrature import Cells, Indices, Reals, Total, diverges, integral, rough_integral, series
from symtrunc.errors import ArgumentError

_ROWS_AT_ONCE = 1000
_THINNEST = 2.0**-44  # relative width of a cell between two cuts that differ by rounding alone


def expanded(expression: Expr) -> Expr:
    return sp.expand(expression, power_base=False, power_exp=False, log=False)


def _log_and_sign(weight: Expr) -> tuple[Expr, Expr]:
    """log |weight|, factor by factor so that nothing underflows, and an expression with its sign."""
    logs, signs = [], []
    for factor in sp.Mul.make_args(weight):
        base, power = factor.as_base_exp()
        if base == sp.E:
            logs.append(power)
        elif isinstance(base, sp.gamma | sp.factorial):
            logs.append(power * sp.loggamma(base.args[0] + int(isinstance(base, sp.factorial))))
        else:
            logs.append(power * sp.log(sp.Abs(base, evaluate=base.is_number)))
            signs += [] if power.is_even else [sp.sign(base, evaluate=base.is_number)]
    return sp.Add(*logs), sp.Mul(*signs)


class Iterated:
    """∫ weight · exp(exponent) over `condition`, as a function of `arguments`. `integers` are summed over.

    Whatever depends on the arguments alone becomes a coefficient. Exact arguments give it without
    cancellation. `folds` are curves that may part one peak from another.
    """

    def __init__(
        self,
        exponent: Expr,
        weight: Expr,
        condition: Boolean,
        variables: Sequence[Symbol],
        integers: Set[Symbol],
        arguments: Sequence[Symbol],
        folds: Set[Expr] = frozenset(),
    ) -> None:
        self._arguments, self._variables = arguments, variables
        self._coefficients: dict[Expr, Symbol] = {}
        # Whole coefficients keep a comparison of whole numbers exact in floating point.
        condition = condition.xreplace(
            {
                relation: relation.func(expanded(relation.lhs - relation.rhs).as_content_primitive()[1], 0)
                for relation in condition.atoms(Relational)
            }
        )
        whole = [variable for variable in variables if variable in integers]
        continuous = [variable for variable in variables if variable not in integers]
        self._whole = len(whole)
        curves = {*folds, *creases(weight), *creases(exponent)}
        if len(continuous) == 1:
            curves |= valleys(exponent, weight, *continuous)
        self._order, levels = decompose(condition, curves, whole, continuous)
        self._degrees = [[len(polynomial) - 1 for polynomial in level] for level in levels]
        cuts = [[self._hoist(entry) for polynomial in level for entry in polynomial] for level in levels]
        log_weight, sign = _log_and_sign(weight)
        height = [self._hoist(exponent), self._hoist(log_weight), self._hoist(sign)]
        inside = self._hoist(condition)
        columns = [*self._coefficients.values(), *self._order]
        known = len(self._coefficients)
        self._cuts = [vectorised(columns[: known + depth], entries) for depth, entries in enumerate(cuts)]
        self._inside = vectorised(columns, [inside])
        self._height = vectorised(columns, height)

    def _hoist(self, part: Basic) -> Any:
        if part.is_Integer or (part.is_Atom and not part.is_number and part not in self._arguments):
            return part
        if part.is_Pow and part.exp.is_Number and part.has(*self._variables):
            return self._hoist(part.base) ** part.exp
        if isinstance(part, Expr) and not part.has(*self._variables):
            return self._coefficients.setdefault(part, sp.Dummy(real=True))
        if part.is_Add:
            weights: dict[Expr, Expr] = {}
            for term in part.args:
                weight, varying = term.as_independent(*self._variables, as_Add=False)
                weights[varying] = weights.get(varying, 0) + weight
            return sp.Add(
                *(self._hoist(weight) * self._hoist(varying) for varying, weight in weights.items())
            )
        return part.func(*map(self._hoist, part.args))

    @cached_property
    def _float_coefficients(self) -> Callable[..., list[Reals]]:
        return vectorised(self._arguments, list(self._coefficients))

    def columns(self, values: Sequence[Any]) -> tuple[list[Reals], int]:
        """The coefficients and their common length, from exact numbers or from arrays of one length."""
        if not all(isinstance(value, Expr) for value in values):
            return self._float_coefficients(*values), len(values[0])
        at = dict(zip(self._arguments, values, strict=True))
        numbers = [part.xreplace(at).evalf(20) for part in self._coefficients]
        return [np.array([number if number.is_real else np.nan], float) for number in numbers], 1

    def __call__(self, values: Sequence[Any]) -> Total:
        with np.errstate(all="ignore"):
            columns, count = self.columns(values)
            if self._order:
                return self._total(0, columns, np.full(count, -np.inf))
            total = Total.zero(count)
            total.value[:] = np.where(self._inside(*columns)[0], self.height(columns), -np.inf)
            return total

    def is_positive(self) -> bool:
        """Whether an integral that has no arguments is more than 0."""
        if self._whole or not self._order:
            return bool(self([]).value[0] > -np.inf)
        with np.errstate(all="ignore"):
            return bool(self._estimate(0, *self.columns([]))[0] > -np.inf)

    def height(self, columns: Sequence[Reals]) -> Reals:
        """The log of the integrand, at the coefficients and then the variables."""
        exponent, log_weight, sign = self._height(*columns)
        if (sign < 0).any():
            raise ArgumentError(
                "The prior or the loss is negative on a part of the prior's support. "
                "Correct it, or narrow prior_support."
            )
        return np.asarray(exponent + log_weight)

    def cells(self, depth: int, columns: Sequence[Reals], count: int) -> Cells:
        """The stretches of one variable between its cuts. Those of the innermost lie inside the region."""
        entries = iter(np.broadcast_to(entry, count) for entry in self._cuts[depth](*columns))
        roots = [
            root for d in self._degrees[depth] for root in real_roots([next(entries) for _ in range(d + 1)])
        ]
        whole = depth < self._whole
        if whole:  # a whole number at a cut, or next to one, is a cell of its own
            roots = [np.rint(root) + step for root in (*roots, np.zeros(count)) for step in (0, 1)]
        infinite = np.full(count, np.inf)
        cuts = np.sort(
            [-infinite, *(np.where(np.isfinite(root), root, np.inf) for root in roots), infinite], 0
        )
        lower, upper = cuts[:-1].T, cuts[1:].T
        thinnest = 0 if whole else _THINNEST * np.minimum(np.abs(lower), np.abs(upper))
        kept = (upper - lower > thinnest) | ((lower == -np.inf) & (upper == np.inf))
        cells = Cells(np.nonzero(kept)[0], lower[kept], upper[kept])
        if depth < len(self._order) - 1:
            return cells
        lower, upper = cells.lower, cells.upper
        within = np.where(upper == np.inf, lower + np.abs(lower) + 1, upper - np.abs(upper) - 1)
        within = np.where(np.isfinite(upper - lower), (lower + upper) / 2, np.nan_to_num(within))
        at = [column[cells.row] for column in columns]
        return cells[self._inside(*at, np.floor(within) if whole else within)[0].astype(bool)]

    def _total(self, depth: int, columns: Sequence[Reals], floor: Reals) -> Total:
        add_up, parts = series if depth < self._whole else integral, []
        for rows in _chunks(len(floor)):
            some = [column[rows] for column in columns]
            level, cells = _Level(self, depth, some), self.cells(depth, some, size := len(floor[rows]))
            parts.append(total := add_up(level, cells, floor[rows]))
            if len(self._order) == 1:  # with more variables, a far slice is too rough to judge by
                endless = total.runaway > -np.inf if self._whole else diverges(level, cells, size)
                total.runaway[endless] = np.inf
        return Total(*np.concatenate(parts, axis=1))

    def _estimate(self, depth: int, columns: Sequence[Reals], count: int) -> Reals:
        estimate = np.empty(count)
        for rows in _chunks(count):
            some, size = [column[rows] for column in columns], len(estimate[rows])
            estimate[rows] = rough_integral(_Level(self, depth, some), self.cells(depth, some, size), size)
        return estimate


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, max(count, 1), _ROWS_AT_ONCE)]


@dataclass(frozen=True)
class _Level:
    """The integrand of one variable: the integral over the variables inside it."""

    iterated: Iterated
    depth: int
    columns: Sequence[Reals]

    @property
    def _is_innermost(self) -> bool:
        return self.depth == len(self.iterated._order) - 1

    def _flat(self, rows: Indices, x: Reals) -> list[Reals]:
        return [*(np.repeat(column[rows], x.shape[1]) for column in self.columns), x.ravel()]

    def rough(self, rows: Indices, x: Reals) -> Reals:
        if self._is_innermost:
            return self.iterated.height([*(column[rows, None] for column in self.columns), x])
        return self.iterated._estimate(self.depth + 1, self._flat(rows, x), x.size).reshape(x.shape)

    def precise(self, rows: Indices, x: Reals, floor: Reals) -> Total:
        if self._is_innermost:
            exact = np.broadcast_to(-np.inf, x.shape)
            return Total(self.rough(rows, x), exact, exact)
        total = self.iterated._total(self.depth + 1, self._flat(rows, x), floor.ravel())
        return Total(*(part.reshape(x.shape) for part in total))
