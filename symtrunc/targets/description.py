"""The problem and its formulas, as the paragraphs that open an exported file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from symtrunc.derivation.formulas import plain
from symtrunc.derivation.implicit import Implicit
from symtrunc.derivation.results import Derivation
from symtrunc.symbolic.facts import negated
from symtrunc.targets.interface import OUTCOMES

LONGEST_FORMULA = 4000  # characters; nobody reads more in a comment
_NOTATION = {
    "LogIntegral": "(f, x, a, b) = the log of the integral of exp(f) over a <= x <= b",
    "LogSum": "(f, x, a, b) = the log of the sum of exp(f) over a <= x <= b",
    "Moment": "(L, g) = the mean of g under the density that L normalises; with h too, the covariance",
}


class _Printer(StrPrinter):  # type: ignore[misc]
    """Conditions in the syntax of problem files."""

    def _joined(self, word: str, terms: Iterable[Any]) -> str:
        nested = (sp.And, sp.Or)
        return word.join(f"({self._print(t)})" if isinstance(t, nested) else self._print(t) for t in terms)

    def _print_And(self, condition: Any) -> str:
        return self._joined(" and ", condition.args)

    def _print_Or(self, condition: Any) -> str:
        return self._joined(" or ", condition.args)

    def _print_Relational(self, relation: Any) -> str:
        left, right = (self._print(_over_one_denominator(side)) for side in relation.args)
        return f"{left} {relation.rel_op} {right}"

    def _print_Piecewise(self, cases: Any) -> str:
        arms = [self._print(v) + f" if {self._print(c)}" * (c != sp.true) for v, c in cases.args]
        return f"({' else '.join(arms)})"

    def _print_Infinity(self, number: Any) -> str:
        return "inf"

    def _print_NaN(self, number: Any) -> str:
        return "NaN"

    def _print_Dummy(self, symbol: Any) -> str:
        return str(symbol.name)


class _Abbreviating(_Printer):
    """Writes a name for each root or sup, and keeps them to be defined once."""

    def __init__(self) -> None:
        super().__init__()
        self.names: dict[Implicit, str] = {}

    def _print(self, expression: Any, **settings: Any) -> str:
        if not isinstance(expression, Implicit):
            return str(super()._print(expression, **settings))
        count = sum(type(other) is type(expression) for other in self.names)
        return self.names.setdefault(expression, f"{type(expression).__name__}{count + 1}")


def _over_one_denominator(side: Any) -> Any:
    """Return (b - a)/2 as it was typed, where SymPy has made it b/2 - a/2."""
    content, rest = side.primitive()
    return sp.Mul(content, rest, evaluate=False) if side.is_Add and content.p == 1 < content.q else side


def _show(expression: Any) -> str:
    return str(_Printer().doprint(expression))


def _names(symbols: Iterable[Any]) -> str:
    return ", ".join(map(_show, symbols))


def describe(derivation: Derivation, arguments: Sequence[sp.Symbol]) -> tuple[str, ...]:
    """Return raw paragraphs. `arguments` are the constants that the file leaves open."""
    return (
        "A sequential test (Schwarz, 1968), written by symtrunc. With c the cost of one observation (not an "
        "error rate), it stops once max(log_lr_0, log_lr_1) >= log(1/c), and rejects the hypothesis with the "
        "larger value.",
        "",
        *_problem(derivation, arguments),
        "",
        *_formulas(derivation),
        "",
        "In the code, a wide number is a pair x, x_low, where x_low is what rounding lost from x. Together "
        "they carry about 31 digits.",
        "",
        "The decisions:",
        *(f"  {name:11} {meaning}" for name, meaning in OUTCOMES.items()),
    )


def _problem(derivation: Derivation, arguments: Sequence[sp.Symbol]) -> Iterator[str]:
    problem, family = derivation.problem, derivation.problem.family
    fixed = [f"{_show(name)} = {value}" for name, value in problem.constants.items() if name not in arguments]
    rows = {
        "observation": _names(family.observation),
        "parameters": _names(family.parameters),
        "whole numbers": _names(sorted(family.integers, key=str)),
        "density": f"proportional to {_show(family.density)}",
        "support": family.support,
        "parameter space": family.parameter_space,
        "H0": problem.H0,
        "H1": problem.H1,
        "prior's support": problem.prior_support,
        "constants": ", ".join(fixed),
        "arguments": _names(arguments),
        "log_lr is NaN unless": sp.And(problem.assume, derivation.provisos) if arguments else "",
    }
    yield "The problem:"
    yield from (f"  {label}: {_show(row)}" for label, row in rows.items() if row not in ("", sp.true))


def _cases(derivation: Derivation, index: int) -> list[tuple[Any, Any]]:
    overall, own = derivation.sups[0], derivation.sups[index + 1]
    cases = [
        (sp.nan, negated(overall.feasible)),
        (sp.oo, negated(own.feasible)),
        (sp.nan, derivation.unbounded),
    ]
    cases += [(derivation.statistics.n * value, condition) for value, condition in derivation.gaps[index]]
    return [(value, condition) for value, condition in cases if condition != sp.false]


def _formulas(derivation: Derivation) -> Iterator[str]:
    statistics, family = derivation.statistics, derivation.problem.family
    yield f"The statistics of {statistics.n} observations:"
    for kind, symbols, terms in (("mean", statistics.s, family.Y), ("maximum", statistics.m, family.T)):
        for symbol, term in zip(symbols, terms.values(), strict=True):
            yield f"  {_show(symbol)} = the {kind} of {_show(term)}"
    yield ""
    yield (
        f"The result is {derivation.method}. log_lr_i is inf where the data rule H_i out, and NaN where the "
        "likelihood is unbounded or zero, or a numerical method fails."
    )
    printer, lines = _Abbreviating(), []
    for i in range(2):
        lines.append(f"log_lr_{i} is the first that applies of:")
        for case in _cases(derivation, i):
            value, condition = (printer.doprint(plain(part, derivation)) for part in case)
            lines.append(f"  {value} otherwise" if case[1] == sp.true else f"  {value} if {condition}")
    if printer.names:
        lines += [
            "where",
            *(f"  {name} = {_show(plain(part, derivation))}" for part, name in printer.names.items()),
        ]
    lines += [f"  {name}{meaning}" for name, meaning in _NOTATION.items() if f"{name}(" in "".join(lines)]
    fits = sum(map(len, lines)) <= LONGEST_FORMULA
    yield from (
        lines if fits else ["The formulas for log_lr are too long for a comment: see `symtrunc derive`."]
    )
    if len(b := _show(derivation.normaliser.b)) <= LONGEST_FORMULA:
        yield from ("The log normaliser:", f"  b = {b}")
