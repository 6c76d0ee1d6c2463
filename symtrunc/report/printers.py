"""Expressions on one line, in LaTeX and in plain text. Both take their order from `arrangement`."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import ClassVar

import sympy as sp
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean
from sympy.printing.latex import LatexPrinter
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from symtrunc.report import arrangement
from symtrunc.report.arrangement import Chain, Roles
from symtrunc.report.blocks import Applied
from symtrunc.report.rewrites import Phi

_SELF_CONTAINED = sp.Integral, sp.Sum, Applied, Phi, sp.besseli, sp.binomial, sp.floor, sp.ceiling, sp.Abs
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Writer(Printer):  # type: ignore[misc]
    """What the two printers share. SymPy's own printers supply the special functions."""

    SIGNS: ClassVar[dict[str, str]]
    printmethod = None  # no node prints itself

    def __init__(self, spell: Callable[[Symbol], str], roles: Roles) -> None:
        super().__init__()
        self.spell, self.roles = spell, roles

    def write(self, expr: Basic) -> str:
        return str(self._print(expr))

    def bracket(self, inside: str, pair: str = "()") -> str:
        return pair[0] + inside + pair[1]

    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        raise NotImplementedError

    def raised(self, base: Expr, power: Expr) -> str:
        raise NotImplementedError

    def call(self, function: str, inside: str) -> str:
        return function + self.bracket(inside)

    def factor(self, expr: Expr) -> str:
        """Return a factor of a product. A sum that holds round brackets stands in square ones."""
        if not expr.is_Add:
            return self.write(expr)
        inside = self.sum(expr)
        return self.bracket(
            inside, "[]" if re.search(r"(?<!_\{)(?<!\^)\(", inside) and "[" not in inside else "()"
        )

    def base(self, expr: Expr) -> str:
        bare = (
            expr.is_Symbol
            or expr.is_NumberSymbol
            or (expr.is_Integer and expr > 0)
            or isinstance(expr, sp.Abs)
        )
        return self.write(expr) if bare else self.bracket(self.write(expr))

    def sum(self, expr: Expr, one_first: bool = False) -> str:
        minus = self.SIGNS["-"]
        first, *others = map(self.write, arrangement.ordered_terms(expr, self.roles, one_first))
        return first + "".join(
            f" {minus} {term[1:]}" if term[0] == minus else f" + {term}" for term in others
        )

    def clauses(self, condition: Basic) -> list[tuple[str, str]]:
        """Return the parts of a condition, each after the words that join it to the one before."""
        if not isinstance(condition, sp.And | sp.Or):
            return [("", self.write(condition))]
        both = isinstance(condition, sp.And)
        parts = arrangement.chained(condition.args, self.roles) if both else sp.ordered(condition.args)
        written = [self._chain(part) if isinstance(part, tuple) else self._clause(part) for part in parts]
        joints = [*[", " if both else " or "] * (len(written) - 2), " and " if both else " or "]
        return list(zip(["", *joints], written, strict=False))

    def _clause(self, part: Boolean) -> str:
        return self.bracket(self.write(part)) if len(self.clauses(part)) > 1 else self.write(part)

    def listed(self, parts: Iterable[Basic]) -> str:
        return ", ".join(map(self.write, parts))

    def _chain(self, chain: Chain) -> str:
        (first, *others), signs = chain
        steps = (f" {self.SIGNS[sign]} {self.write(side)}" for sign, side in zip(signs, others, strict=True))
        return self.write(first) + "".join(steps)

    def _product(self, factors: Sequence[Expr]) -> str:
        negative, above, below = arrangement.fraction(factors, self.roles)
        return self.SIGNS["-"] * negative + self.quotient(above or [sp.S.One], below)

    def _print_Symbol(self, symbol: Symbol) -> str:
        return self.spell(symbol)

    _print_Dummy = _print_Symbol

    def _print_Rational(self, number: Expr) -> str:
        return str(number) if number.is_Integer and number >= 0 else self._product([number])

    _print_Integer = _print_Zero = _print_Rational

    def _print_Add(self, expr: Expr) -> str:
        return self.sum(expr) if arrangement.common_number(expr)[0] == 1 else self._product([expr])

    def _print_Mul(self, expr: Expr) -> str:
        return self._product(expr.args)

    def _print_Pow(self, expr: Expr) -> str:
        base, power = expr.args
        rearranged = arrangement.fraction([expr], self.roles)
        return self.raised(base, power) if rearranged == (False, [expr], []) else self._product([expr])

    def _print_log(self, expr: Expr) -> str:
        (inside,) = expr.args
        whole = inside.is_Add and inside.args[0] == 1 and len(inside.args) == 2 and not inside.args[1].is_Atom
        return self.call(self.SIGNS["log"], self.sum(inside, one_first=True) if whole else self.write(inside))

    def _print_loggamma(self, expr: Expr) -> str:
        return f"{self.SIGNS['log']} {self.write(sp.gamma(*expr.args, evaluate=False))}"

    def _print_XLogY(self, expr: Expr) -> str:
        return self.write(expr.args[0] * sp.log(expr.args[1]))

    def _print_Function(self, expr: Expr) -> str:
        return self._special(expr) or str(super()._print_Function(expr))

    def _special(self, expr: Expr) -> str | None:
        name, arguments = type(expr).__name__, expr.args
        if isinstance(expr, sp.polygamma) and arguments[0] == 0:
            name, arguments = "digamma", arguments[1:]
        return self.call(self.SIGNS[name], self.listed(arguments)) if name in self.SIGNS else None

    _print_gamma = _print_polygamma = _print_uppergamma = _print_lowergamma = _print_Function
    _print_Max = _print_Min = _print_Phi = _print_erfc = _print_Function

    def _print_besseli(self, expr: Expr) -> str:
        name = self.SIGNS[type(expr).__name__].replace("@", self.write(expr.order))
        return self.call(name, self.write(expr.argument))

    _print_besselk = _print_besseli

    def _print_Applied(self, expr: Expr) -> str:
        return self.call(self.write(expr.args[0]), self.listed(expr.args[1:]))

    def _print_LambertW(self, expr: Expr) -> str:
        return self.call(self.SIGNS["W-1" if expr.args[1:] == (-1,) else "W0"], self.write(expr.args[0]))

    def _print_Abs(self, expr: Expr) -> str:
        (inside,) = expr.args
        flipped = inside.is_Add and arrangement.leads_with_minus(inside, self.roles)
        return self.SIGNS["abs"].replace("@", self.write(-inside if flipped else inside))

    def _print_Relational(self, relation: Boolean) -> str:
        return self._chain(arrangement.facing(relation, self.roles))

    def _print_And(self, condition: Boolean) -> str:
        return "".join(self.SIGNS.get(joint, joint) + clause for joint, clause in self.clauses(condition))

    _print_Or = _print_And

    def _print_Not(self, condition: Boolean) -> str:
        return self.call(self.SIGNS["not "], self.write(condition.args[0]))

    def _print_Tuple(self, parts: Basic) -> str:
        return self.bracket(self.listed(parts.args))

    def _print_Constant(self, constant: Basic) -> str:
        return self.SIGNS[str(constant)]

    _print_Infinity = _print_NegativeInfinity = _print_NaN = _print_Pi = _print_Exp1 = _print_Constant
    _print_BooleanTrue = _print_BooleanFalse = _print_Constant

    def _print_Piecewise(self, expr: Expr) -> str:
        arms = [
            self.write(value)
            + (self.SIGNS[" otherwise"] if test == sp.true else self.SIGNS[" if "] + self.write(test))
            for value, test in expr.args
        ]
        return self.bracket("; ".join(arms))


class Latex(Writer, LatexPrinter):  # type: ignore[misc]
    """Needs only amsmath, and keeps to what matplotlib can also set."""

    SIGNS: ClassVar[dict[str, str]] = {
        "-": "-",
        "<": "<",
        ">": ">",
        "<=": r"\leq",
        ">=": r"\geq",
        "==": "=",
        "!=": r"\neq",
        **{word: rf"\text{{{word}}}" for word in (" and ", " or ", " if ", "not ", " otherwise")},
        ", ": r", \, ",
        "True": r"\text{always}",
        "False": r"\text{never}",
        "oo": r"\infty",
        "-oo": r"-\infty",
        "nan": r"\text{undefined}",
        "pi": r"\pi",
        "E": r"\mathrm{e}",
        "log": r"\log",
        "Max": r"\max",
        "Min": r"\min",
        "abs": r"\left|@\right|",
        "Phi": r"\Phi",
        "gamma": r"\Gamma",
        "uppergamma": r"\Gamma",
        "lowergamma": r"\gamma",
        "digamma": r"\psi",
        **{name: "\\" + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
        **{f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")},
        **{name: rf"\operatorname{{{name}}}" for name in ("erf", "erfc", "erfi")},
        "besseli": "I_{@}",
        "besselk": "K_{@}",
        "W0": "W_{0}",
        "W-1": "W_{-1}",
    }

    def bracket(self, inside: str, pair: str = "()") -> str:
        tall = re.search(r"\\(frac|int|sum|sqrt|left|binom|overline)", inside)
        return rf"\left{pair[0]}{inside}\right{pair[1]}" if tall else super().bracket(inside, pair)

    def _row(self, factors: list[Expr]) -> str:
        written = [self.factor(each) for each in factors]
        row = written[0]
        for before, after in pairwise(written):
            words = any(re.match(r"\\(mathit|textit|overline)", each) for each in (before, after))
            gap = r" \cdot " if after[0].isdigit() else r"\," if words or before.endswith("!") else " "
            row += gap + after
        return row

    def _level(self, factors: list[Expr]) -> str:
        """Return what stands above or below a fraction's line, where further fractions take a slash."""
        flat = Inline(self.spell, self.roles)
        return flat.write(factors[0]) if len(factors) == 1 else flat._row(factors)

    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        if not below:
            return self._row(above)
        beside = [each for each in above if self._stands_beside(each, below)]
        top = [each for each in above if each not in beside] or [sp.S.One]
        written = rf"\frac{{{self._level(top)}}}{{{self._level(below)}}}"
        return f"{written} {self._row(beside)}" if beside else written

    def _stands_beside(self, factor: Expr, below: list[Expr]) -> bool:
        """Whether a factor reads better after a fraction than on top of it."""
        if all(each.is_number for each in below) and factor.has(sp.log, sp.loggamma, sp.Max, sp.Min):
            return True
        return self._is_tall(factor) and not any(map(self._is_tall, below))

    def _is_tall(self, expr: Expr) -> bool:
        return bool(re.search(r"\\(frac|int|sum)", self.write(expr)))

    def _flat(self, expr: Expr) -> str:
        return Inline(self.spell, self.roles).write(expr)

    def raised(self, base: Expr, power: Expr) -> str:
        if power == sp.S.Half:
            return rf"\sqrt{{{self.write(base)}}}"
        written = self.base(base)
        if base.is_Symbol and re.search(r"['^]|\\overline", written):
            written = self.bracket(written)
        return f"{written}^{{{self._flat(power)}}}"

    def _print_log(self, expr: Expr) -> str:
        (inside,) = expr.args
        if inside.is_Symbol or inside.is_Integer or inside is sp.pi or isinstance(inside, _SELF_CONTAINED):
            return rf"\log {self.write(inside)}"
        if all(each.is_Atom for each in inside.as_numer_denom()):
            return self.call(r"\log", self._flat(inside))
        return super()._print_log(expr)

    def _print_exp(self, expr: Expr) -> str:
        power = self._flat(expr.args[0])
        if r"\frac" in power or sp.count_ops(expr) > 9:
            return self.call(r"\exp", self.write(expr.args[0]))
        return rf"\mathrm{{e}}^{{{power}}}"

    def _print_Integral(self, expr: Expr) -> str:
        signs = "".join(
            rf"\int_{{{self.write(low)}}}^{{{self.write(high)}}} " for _, low, high in expr.limits[::-1]
        )
        return signs + self.factor(expr.function) + "".join(rf"\,d{self.write(x)}" for x in expr.variables)

    def _print_Sum(self, expr: Expr) -> str:
        signs = [
            rf"\sum_{{{self.write(x)} = {self.write(low)}}}^{{{self.write(high)}}} "
            for x, low, high in expr.limits
        ]
        return "".join(signs[::-1]) + self.factor(expr.function)


class Inline(Latex):
    """For running text and exponents, where a slash reads better than a small fraction."""

    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        # \log x/2 could be read in two ways.
        if not below or any(re.search(r"\\log [^()]*$", self.factor(each)) for each in above + below):
            return super().quotient(above, below)
        return f"{self._row(above)}/{self._row(below) if len(below) == 1 else self.bracket(self._row(below))}"


class Text(Writer, StrPrinter):  # type: ignore[misc]
    """Unicode on one line, with the user's names as they were typed."""

    SIGNS: ClassVar[dict[str, str]] = {
        "-": "−",
        "<": "<",
        ">": ">",
        "<=": "≤",
        ">=": "≥",
        "==": "=",
        "!=": "≠",
        **{word: word for word in (" if ", "not ", " otherwise")},
        "True": "always",
        "False": "never",
        "oo": "∞",
        "-oo": "−∞",
        "nan": "undefined",
        "pi": "π",
        "log": "log",
        "Max": "max",
        "Min": "min",
        "abs": "|@|",
        "Phi": "Φ",
        "gamma": "Γ",
        "uppergamma": "Γ",
        "lowergamma": "γ",
        "digamma": "ψ",
        "besseli": "I_@",
        "besselk": "K_@",
        "W0": "W₀",
        "W-1": "W₋₁",
    }

    def _row(self, factors: list[Expr]) -> str:
        first, *others = map(self.factor, factors)
        touching = factors[0].is_Integer and others and not re.match(r"\d|[A-Za-z]{2}", others[0])
        return first + ("" if touching or not others else "·") + "·".join(others)

    def quotient(self, above: list[Expr], below: list[Expr]) -> str:
        if not below:
            return self._row(above)
        return f"{self._row(above)}/{self._row(below) if len(below) == 1 else self.bracket(self._row(below))}"

    def raised(self, base: Expr, power: Expr) -> str:
        if power == sp.S.Half:
            return "√" + self.base(base)
        if power.is_Integer:
            return self.base(base) + str(power).translate(_SUPERSCRIPTS)
        return f"{self.base(base)}^{self.base(power)}"

    def _print_Exp1(self, constant: Basic) -> str:
        return "exp(1)" if "e" in map(self.spell, self.roles) else "e"

    def _print_factorial(self, expr: Expr) -> str:
        return self.base(expr.args[0]) + "!"

    def _print_Integral(self, expr: Expr) -> str:
        ranges = (
            f"{self.write(x)} from {self.write(low)} to {self.write(high)}" for x, low, high in expr.limits
        )
        return self.call(
            "Σ" if isinstance(expr, sp.Sum) else "∫", ", ".join([self.write(expr.function), *ranges])
        )

    _print_Sum = _print_Integral
