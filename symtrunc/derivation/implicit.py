"""Values that are defined by an equation or by continuity, as SymPy expressions."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.printing.pretty.stringpict import prettyForm


class XLogY(sp.Function):  # type: ignore[misc]
    """x·log(y), and 0 where x = 0 whatever y is."""

    @classmethod
    def eval(cls, x: Expr, y: Expr) -> Expr | None:
        if x.is_zero or y == 1:
            return sp.S.Zero
        return x * sp.log(y) if x.is_number else None

    def fdiff(self, argindex: int = 1) -> Expr:
        x, y = self.args
        return sp.log(y) if argindex == 1 else x / y


class Optimisation(sp.Basic):  # type: ignore[misc]
    """Maximise `objective` over `unknowns` where `region`, a conjunction of relations, holds.

    With `concave`, the objective is proved concave and the region is a polyhedron of weak inequalities
    that holds `start`: strictly, unless the data leave it no interior. Without, a search is needed: the
    relations may be nonlinear or equalities, unknowns with `is_integer` are whole, and `start` gives only
    a scale. The objective may be undefined on the region's edge, and the sup may be a limit there or at
    infinity.
    """

    def __new__(cls, objective: Expr, unknowns: Any, region: Any, start: Any, concave: Any) -> Any:
        parts = sp.Tuple(*unknowns), sp.Tuple(*region), sp.Tuple(*start)
        return super().__new__(cls, sp.sympify(objective), *parts, sp.sympify(concave))

    objective = property(lambda self: self.args[0])
    unknowns = property(lambda self: self.args[1])
    region = property(lambda self: self.args[2])
    start = property(lambda self: self.args[3])
    concave = property(lambda self: bool(self.args[4]))

    @property
    def free_symbols(self) -> set[Symbol]:
        inside = (self.objective.free_symbols | self.region.free_symbols) - set(self.unknowns)
        return set(inside | self.start.free_symbols)

    @property
    def equations(self) -> tuple[sp.Eq, ...]:
        """What the maximiser solves where it is inside the region."""
        return tuple(sp.Eq(self.objective.diff(unknown), 0, evaluate=False) for unknown in self.unknowns)

    def _eval_subs(self, old: Basic, new: Basic) -> Basic:
        (objective, region), unknowns = _subs_under(self.unknowns, (self.objective, self.region), old, new)
        return Optimisation(objective, unknowns, region, self.start._subs(old, new), self.concave)


def _subs_under(
    unknowns: Sequence[Symbol], parts: Sequence[Basic], old: Basic, new: Basic
) -> tuple[Sequence[Basic], Sequence[Symbol]]:
    """Substitute in parts where `unknowns` are bound, renaming any that `new` would be taken for."""
    if old.free_symbols & set(unknowns) or not any(old.free_symbols <= part.free_symbols for part in parts):
        return parts, unknowns
    fresh = {x: sp.Dummy(x.name, **x.assumptions0) for x in unknowns if x in new.free_symbols}
    return [part.xreplace(fresh)._subs(old, new) for part in parts], [fresh.get(x, x) for x in unknowns]


# A name, and its clauses: each has a leading word and the expressions that follow it.
Phrase = tuple[str, list[tuple[str, Sequence[Basic]]]]


class Implicit(Expr):  # type: ignore[misc]
    """A value that only an iteration finds."""

    is_commutative = True
    is_extended_real = True

    # `node.solver(dps)` is the node as a function of its ordered free symbols, in mpmath or, for None, on
    # floats. The solvers belong to a later stage, which sets this.
    solver: ClassVar[Callable[[Implicit, int | None], Callable[..., Any]] | None] = None

    @property
    def is_number(self) -> bool:
        return Implicit.solver is not None and not self.free_symbols

    def _eval_evalf(self, prec: int) -> Expr | None:
        if Implicit.solver is None or self.free_symbols:
            return None
        # Few distinct precisions, so that a comparison and the value that follows it share one solve.
        return sp.Float(Implicit.solver(self, 40 * (prec // 100 + 1))(), precision=prec)

    def as_real_imag(self, deep: bool = True, **hints: Any) -> tuple[Expr, Expr]:
        return self, sp.S.Zero

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        return None

    def phrase(self) -> Phrase:
        raise NotImplementedError

    def _clauses(self, show: Callable[[Basic], Any], say: Callable[[str], Any]) -> list[Any]:
        pieces = []
        for word, expressions in self.phrase()[1]:
            for i, expression in enumerate(expressions):
                pieces += [", " if i else say(f" {word} " if word else ""), show(expression)]
        return pieces

    def _sympystr(self, printer: Any) -> str:
        def show(node: Basic) -> str:
            return " = ".join(map(printer._print, node.args if isinstance(node, sp.Eq) else [node]))

        return f"{self.phrase()[0]}({''.join(self._clauses(show, str))})"

    def _latex(self, printer: Any) -> str:
        inside = "".join(self._clauses(printer._print, lambda word: word and rf"\text{{{word}}}"))
        return rf"\operatorname{{{self.phrase()[0]}}}\left({inside}\right)"

    def _pretty(self, printer: Any) -> Any:
        inside = prettyForm(*prettyForm("").right(*self._clauses(printer._print, str)))
        return prettyForm(*prettyForm(*inside.parens()).left(self.phrase()[0]))


class Root(Implicit):
    """`Root(optimisation, k)` is the k-th unknown at the maximum."""

    optimisation = property(lambda self: self.args[0])
    index = property(lambda self: int(self.args[1]))

    def __new__(cls, optimisation: Optimisation, index: int) -> Any:
        return super().__new__(cls, optimisation, sp.Integer(index))

    def _eval_subs(self, old: Basic, new: Basic) -> Expr:
        return Root(self.optimisation._subs(old, new), self.index)

    def phrase(self) -> Phrase:
        problem = self.optimisation
        clauses = [("", [problem.objective]), ("over", problem.unknowns), ("where", problem.region)]
        if problem.concave:
            clauses.append(("at an edge or at" if problem.region else "at", problem.equations))
        if len(problem.unknowns) > 1:
            clauses.append(("giving", [problem.unknowns[self.index]]))
        return "argmax", clauses


class Peak(Implicit):
    """`Peak(optimisation)` is the sup itself: -oo over an empty region, oo where it has no bound."""

    optimisation = property(lambda self: self.args[0])

    def phrase(self) -> Phrase:
        problem = self.optimisation
        return "sup", [("", [problem.objective]), ("over", problem.unknowns), ("where", problem.region)]


class Crossing(Implicit):
    """The value of `unknown` in [lower, upper] at which a monotone expression changes sign; NaN if none.

    The expression may jump, be infinite, and be undefined towards the ends. The search sets out from `start`.
    """

    expression = property(lambda self: self.args[0])
    unknown = property(lambda self: self.args[1])
    lower = property(lambda self: self.args[2])
    upper = property(lambda self: self.args[3])
    start = property(lambda self: self.args[4])

    def __new__(cls, expression: Expr, unknown: Symbol, lower: Any, upper: Any, start: Any) -> Any:
        return super().__new__(cls, *map(sp.sympify, (expression, unknown, lower, upper, start)))

    @property
    def free_symbols(self) -> set[Symbol]:
        inside: set[Symbol] = self.expression.free_symbols - {self.unknown}
        return inside.union(*(part.free_symbols for part in self.args[2:]))

    def _eval_subs(self, old: Basic, new: Basic) -> Expr:
        (expression,), (unknown,) = _subs_under([self.unknown], [self.expression], old, new)
        return Crossing(expression, unknown, *(part._subs(old, new) for part in self.args[2:]))

    def phrase(self) -> Phrase:
        equation = sp.Eq(self.expression, 0, evaluate=False)
        ends = [("from", [self.lower]), ("to", [self.upper])]
        return "root", [("", [equation]), ("for", [self.unknown]), *ends]
