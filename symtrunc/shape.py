"""The derived test: a thin front over the stages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

import symtrunc.sequential.evalf  # noqa: F401  (lets `evalf` solve the roots in a formula)
from symtrunc.derivation import derive as derivations
from symtrunc.derivation.formulas import log_lr_formula, sup_formula
from symtrunc.derivation.results import Derivation, Method
from symtrunc.errors import ArgumentError
from symtrunc.model.displayed import Displayed, Form
from symtrunc.model.problem import Problem
from symtrunc.report import PARTS, RESULTS, SUMMARY
lazy from symtrunc.boundary import Boundary, plot
lazy from symtrunc.report import display
lazy from symtrunc.report.parts import Findings, Parts
lazy from symtrunc.sequential.rule import Rule
lazy from symtrunc.targets.export import export
lazy from symtrunc.verification.report import Report
lazy from symtrunc.verification.verify import verify


@dataclass(frozen=True, repr=False)
class Shape(Displayed):
    """The asymptotic shape of a problem's Bayes stopping region.

    Its formulas are in `arguments` and the problem's constants. The sups are of ℓ, per observation.
    """

    problem: Problem
    derivation: Derivation

    def _in_own_symbols(self, expr: sp.Basic) -> sp.Basic:
        own = (*self.problem.family.parameters, *self.problem.symbolic_constants)
        return expr.xreplace({sp.Symbol(symbol.name, real=True): symbol for symbol in own})

    @property
    def method(self) -> Method:
        return self.derivation.method

    @property
    def proved_global(self) -> bool:
        """False where some sup rests on a search, which could miss the optimum."""
        return self.derivation.proved_global

    @property
    def arguments(self) -> tuple[Symbol, tuple[Symbol, ...], tuple[Symbol, ...]]:
        """(n, s, m): the sample size, the means of Y and the maxima of T."""
        statistics = self.derivation.statistics
        return statistics.n, statistics.s, statistics.m

    @cached_property
    def b(self) -> Expr:
        return self._in_own_symbols(self.derivation.normaliser.b)

    @cached_property
    def domain(self) -> Boolean:
        """The exact parameter space."""
        return self._in_own_symbols(self.derivation.normaliser.domain)

    @cached_property
    def provisos(self) -> Boolean:
        """What the formulas need of the constants beyond `assume`; they are NaN elsewhere."""
        return self._in_own_symbols(self.derivation.provisos)

    @cached_property
    def sup(self) -> Expr:
        return self._in_own_symbols(sup_formula(self.derivation, 0))

    @cached_property
    def sup_H0(self) -> Expr:
        return self._in_own_symbols(sup_formula(self.derivation, 1))

    @cached_property
    def sup_H1(self) -> Expr:
        return self._in_own_symbols(sup_formula(self.derivation, 2))

    @cached_property
    def log_lr(self) -> tuple[Expr, Expr]:
        """The log-likelihood ratios against H0 and against H1, for the whole sample.

        Each is oo where the data rule the hypothesis out, and NaN where the likelihood is unbounded or zero.
        """
        first, second = (self._in_own_symbols(log_lr_formula(self.derivation, i)) for i in (0, 1))
        return first, second

    def with_constants(self, constants: Mapping[Any, Any] | None) -> Shape:
        """Return the shape with these values, by symbol or by name, in place of the defaults."""
        if not constants:
            return self
        problem = self.problem.with_constants(constants)
        return Shape(problem, derivations.rederive(self.derivation, problem))

    def lambdify(self, constants: Mapping[Any, Any] | None = None, dps: int | None = None) -> Rule:
        """Return the numeric rule, in float64 or, with `dps`, in mpmath."""
        shape = self.with_constants(constants)
        shape.problem.require_values()
        return Rule(shape.derivation, shape.derivation.problem.constants, dps)

    def boundary(self, c: Any = None, **options: Any) -> Boundary:
        """Return the stopping boundary, solved for the estimate of the quantity under test."""
        return Boundary.of(self, c, **options)

    def plot(self, *arguments: Any, **options: Any) -> Any:
        """Draw the stopping regions on the data's scale; see `symtrunc.boundary.plot`."""
        return plot(self, *arguments, **options)

    def latex(
        self,
        standalone: bool = False,
        parts: str | Sequence[str] | None = None,
        notation: Mapping[Any, str] | None = None,
    ) -> str:
        """Return LaTeX to paste into a paper or, with `standalone`, a document that holds the derivation.

        `parts` chooses among family, b, domain, hypotheses, statistics, sups, log_lr, rule, boundary, method
        and testability. `notation` adds to the problem's own: {"lam": r"\\nu", "mean(x)": "T"}.
        """
        if standalone:
            return display.document(Parts(self._findings, notation), parts or list(PARTS))
        return "\n".join(self.sections("latex", parts or RESULTS, notation))

    def text(
        self, parts: str | Sequence[str] | None = None, notation: Mapping[Any, str] | None = None
    ) -> str:
        """Return the results as plain text. The arguments are those of `latex`."""
        return "\n".join(self.sections("text", parts, notation)).rstrip()

    def sections(
        self, form: Form, parts: str | Sequence[str] | None = None, notation: Mapping[Any, str] | None = None
    ) -> Iterator[str]:
        """Yield the results as "text", "markdown" or "latex", each section as soon as it is worked out."""
        return display.sections(Parts(self._findings, notation), parts or SUMMARY, form)

    def _shown(self, form: Form) -> str:
        return "\n".join(self.sections(form))

    @cached_property
    def _findings(self) -> Findings:
        return Findings(self.derivation, self.boundary)

    def __repr__(self) -> str:
        return f"<Shape {self.problem.title!r}, {self.method}>"

    def verify(self, dps: int = 50) -> Report:
        """Check b, the sups and the float64 function against mpmath, starting from the declaration."""
        return verify(self, dps)

    def export(self, language: str, name: str = "rule", **options: Any) -> str:
        """Return one self-contained source file that runs the test in that language."""
        return export(self.derivation, language, name=name, **options)


def derive(problem: Problem) -> Shape:
    """Derive b, the sufficient statistics, the sups and the log-likelihood ratios of a problem."""
    if not isinstance(problem, Problem):
        raise ArgumentError(f"derive needs a Problem, not {problem!r}. Read a problem file with load first.")
    return Shape(problem, derivations.derive(problem))
