"""The symbols of one problem: x̄ and x₍₁₎ for s and m, and further letters that the user has not taken."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain

import sympy as sp
from sympy import Basic, Expr, Symbol

from symtrunc.derivation.results import Derivation, Spread, Statistics
from symtrunc.errors import DeclarationError
from symtrunc.model.family import Family
from symtrunc.model.names import did_you_mean
from symtrunc.model.parser import Scope, parse_expression
from symtrunc.model.problem import Problem
from symtrunc.report.arrangement import Role, is_subtracted
from symtrunc.report.printers import Inline, Latex, Text, Writer
from symtrunc.report.spelling import (
    Name,
    accented,
    is_safe_latex,
    letter,
    look_of,
    numbered,
    spelt,
    subscripted,
    verbatim,
)

_WORDS = {
    "mean": "the mean of {0}",
    "max": "the greatest value of {0}",
    "min": "the least value of {0}",
    "range": "the range of {0}",
    "midrange": "the midrange of {0}",
    "variance": "the variance of {0}",
    "covariance": "the covariance of {0} and {1}",
    "spread": "",
}
_LONGEST_OVERLINE = 3  # operations


@dataclass(frozen=True)
class Statistic:
    """A named statistic: the `kind`, such as "mean", of the functions `of` one observation.

    `definition` is in the derivation's s, m and spreads, and `formula`, if any, in other named statistics.
    """

    symbol: Symbol
    kind: str
    of: tuple[Expr, ...]
    definition: Expr
    formula: Expr | None = None

    @property
    def words(self) -> str:
        """What it is, with a `{k}` for each of `of`."""
        return _WORDS[self.kind]


class Notation:
    """Spells a problem's symbols, all of them real, and hands out new ones that look like no other.

    `overrides` adds to the problem's own notation. A key is a name, or a statistic such as "mean(log(x))";
    a value is another name, or LaTeX.
    """

    def __init__(
        self, subject: Family | Problem | Derivation, overrides: Mapping[str, str] | None = None
    ) -> None:
        declared = subject.problem if isinstance(subject, Derivation) else subject.with_real_symbols()
        self.family: Family = declared.family if isinstance(declared, Problem) else declared
        constants = declared.symbolic_constants if isinstance(declared, Problem) else ()
        self.roles = dict.fromkeys((*self.family.symbols, *constants), Role.CONSTANT)
        self.roles |= dict.fromkeys(self.family.parameters, Role.PARAMETER)
        self.roles |= dict.fromkeys(self.family.observation, Role.DATA)
        self.names: dict[Symbol, Name] = {}
        self.statistics: list[Statistic] = []
        self._raw: dict[Symbol, Expr] = {}
        self._squares: dict[Expr, Expr] = {}  # v + x̄² is the mean of x²
        self._extremes: list[tuple[Symbol, Symbol, Symbol, Symbol]] = []

        if not isinstance(overrides or {}, Mapping):
            raise DeclarationError('notation must map names to text, such as {"lam": "nu"}.')
        given = {**(declared.notation if isinstance(declared, Problem) else {}), **(overrides or {})}
        self._wishes = {self._key(str(key)): _wished(str(key), value) for key, value in given.items()}
        self._name_declared()
        self.n = self.new("n", "N", "k", role=Role.SIZE, key="n")
        self.c = self.new("c", "gamma", "epsilon", role=Role.SIZE, key="c")
        if isinstance(subject, Derivation):
            self._name_statistics(subject.statistics)
            self._check_wishes()

    @property
    def sufficient(self) -> list[Statistic]:
        """The statistics that stand for s and m."""
        return [each for each in self.statistics if each.formula is None]

    def writer(self, form: str, kind: type[Writer] = Latex) -> Writer:
        """Return a printer of named expressions that takes this form of each name."""
        return (Text if form == "text" else kind)(lambda symbol: getattr(self.name(symbol), form), self.roles)

    def latex(self, expr: Basic) -> str:
        """Return an expression in s, m or named symbols as one line of LaTeX, without dollar signs."""
        return self.writer("latex").write(self.named(expr))

    def mathtext(self, expr: Basic) -> str:
        return self.writer("mathtext").write(self.named(expr))

    def text(self, expr: Basic) -> str:
        return self.writer("text").write(self.named(expr))

    def named(self, expr: Basic) -> Basic:
        """Return the same value in named statistics, with a range or a midrange wherever one appears."""
        named = sp.sympify(expr).xreplace(self._raw).xreplace(self._squares)
        if not self._extremes:
            return named
        named = named.replace(lambda part: part.is_Add, self._with_ranges)
        return named.replace(lambda part: part.is_Pow and part.exp == 2, _with_number_outside)

    def _unnamed(self, expr: Basic) -> Basic:
        return expr.xreplace({each.symbol: each.definition for each in self.statistics})

    def name(self, symbol: Symbol) -> Name:
        """Return a symbol's spellings. One not seen before gets its own name, or the nearest that is free."""
        if symbol not in self.names:
            self.names[symbol] = self.free_name(symbol.name.rstrip("_′") or "z")
        return self.names[symbol]

    def is_free(self, name: Name) -> bool:
        taken = chain(self.names.values(), self._wishes.values())
        return all(name.text != each.text and look_of(name) != look_of(each) for each in taken)

    def free_name(self, *choices: str | Name) -> Name:
        """Return the first choice that is free, or else the first with a subscript that makes it so."""
        names = [letter(choice) if isinstance(choice, str) else choice for choice in choices]
        return next(filter(self.is_free, chain(names, numbered(names[0]))))

    def new(self, *choices: str | Name, role: Role = Role.DATA, key: str | None = None) -> Symbol:
        """Return a new symbol with a free name, or with the one that the user has given for `key`."""
        name = self.free_name(*choices)
        if wish := self._wishes.get(key or ""):
            name = replace(wish, text=wish.text or name.text)
        if Symbol(key or "", real=True) in self.roles:
            name = self.free_name(*choices)  # the wish is for the user's own symbol of that name
        symbol = Symbol(f"<{key or name.text}>", real=True)
        self.names[symbol], self.roles[symbol] = name, role
        return symbol

    def coordinate(self, symbol: Symbol) -> Symbol:
        """Return a symbol for a boundary's own statistic. One called mu_hat is the estimate of mu."""
        name = symbol.name.rstrip("_")
        estimated = [each for each in self.family.parameters if name == f"{each}_hat"]
        return self.new(
            *(accented(self.names[each], mark) for each in estimated for mark in ("hat", "tilde")), name
        )

    def _key(self, key: str) -> str:
        statistic = re.fullmatch(rf"\s*({'|'.join(_WORDS)})\s*\((.*)\)\s*", key, re.DOTALL)
        if statistic is None:
            return key
        scope = Scope({symbol.name: symbol for symbol in self.roles})
        parts = statistic[2].split(",") if statistic[1] == "covariance" else [statistic[2]]
        return _key(statistic[1], tuple(parse_expression(part, scope, f"notation {key!r}") for part in parts))

    def _name_declared(self) -> None:
        for symbol in self.roles:
            wish, usual = self._wishes.get(symbol.name), spelt(symbol.name)
            taken = {look_of(each) for each in chain(self.names.values(), self._wishes.values())}
            if wish:
                self.names[symbol] = replace(wish, text=wish.text or symbol.name)
            elif look_of(usual) in taken and usual.latex != symbol.name:
                self.names[symbol] = verbatim(symbol.name)
            else:
                self.names[symbol] = usual

    def _check_wishes(self) -> None:
        known = [symbol.name.strip("<>") for symbol in self.names]
        for key in self._wishes:
            if key not in known:
                raise DeclarationError(f"notation: the problem has no {key}.{did_you_mean(key, known)}")
        seen: dict[str, str] = {}
        for key, name in zip(known, self.names.values(), strict=True):
            for look in (f"${look_of(name)}", name.text):
                if seen.setdefault(look, key) != key:
                    raise DeclarationError(f"notation: {seen[look]} and {key} would look alike. Rename one.")

    def _add(
        self,
        kind: str,
        of: tuple[Expr, ...],
        definition: Expr,
        *choices: str | Name,
        formula: Expr | None = None,
    ) -> Symbol:
        symbol = self.new(*choices, key=_key(kind, of))
        self.statistics.append(Statistic(symbol, kind, of, definition, formula))
        return symbol

    def _name_statistics(self, statistics: Statistics) -> None:
        self._raw[statistics.n] = self.n
        for mean, Y in zip(statistics.s, self.family.Y.values(), strict=True):
            shift, scale, f = self._affine(Y)
            self._raw[mean] = shift + scale * self._add("mean", (f,), (mean - shift) / scale, self._mean(f))
        ends: dict[Expr, dict[str, Symbol]] = {}
        for top, T in zip(statistics.m, self.family.T.values(), strict=True):
            shift, scale, f = self._affine(T)
            kind = "max" if scale > 0 else "min"
            if kind not in ends.setdefault(f, {}):
                ends[f][kind] = self._add(kind, (f,), (top - shift) / scale, *self._end(f, kind))
            self._raw[top] = shift + scale * ends[f][kind]
        pairs = {f: (found["min"], found["max"]) for f, found in ends.items() if len(found) == 2}
        for f, (low, high) in pairs.items():
            width, centre = (
                self._add(
                    kind,
                    (f,),
                    self._unnamed(formula),
                    *self._indexed(letters, (f,), len(pairs)),
                    formula=formula,
                )
                for kind, letters, formula in (
                    ("range", "tRw", high - low),
                    ("midrange", "gM", (low + high) / 2),
                )
            )
            self._extremes.append((low, high, width, centre))
        for spread in statistics.spreads:
            self._name_spread(spread, len(statistics.spreads))

    def _name_spread(self, spread: Spread, number: int) -> None:
        formula, means = sp.expand_mul(self.named(spread.definition)), self.statistics
        kind, of, scale = "spread", (spread.symbol,), sp.S.One
        if len(spread.covariances) == 1 and spread.covariances[0][0].is_number:
            weight, a, b = spread.covariances[0]
            kind, of = ("variance", means[a].of) if a == b else ("covariance", means[a].of + means[b].of)
            Y = list(self.family.Y.values())
            scale = weight * self._affine(Y[a])[1] * self._affine(Y[b])[1]
        choices = self._indexed("vVd" if spread.covariances else "dDv", of, number)
        formula = sp.expand_mul(formula / scale)
        symbol = self._add(kind, of, spread.symbol / scale, *choices, formula=formula)
        if kind == "variance":
            self._squares |= {symbol + mean - formula: mean for mean in formula.args if mean.is_Symbol}
        self._raw[spread.symbol] = scale * symbol

    def _affine(self, statistic: Expr) -> tuple[Expr, Expr, Expr]:
        """Return (shift, scale, f), where the statistic is shift + scale·f and the scale is a number."""
        shift, varying = statistic.as_independent(*self.family.observation, as_Add=True)
        scale, f = varying.as_content_primitive() if varying.is_Add else varying.as_coeff_Mul()
        return (shift, -scale, -f) if all(map(is_subtracted, sp.Add.make_args(f))) else (shift, scale, f)

    def _mean(self, f: Expr) -> Name:
        if sp.count_ops(f) > _LONGEST_OVERLINE or f.has(sp.Piecewise):
            return self.free_name(*(accented(letter(each), "bar") for each in "yzw"))
        inside = Name(
            self.writer("latex", Inline).write(f), self.text(f), self.writer("mathtext", Inline).write(f)
        )
        overlined = inside.within(r"\overline{@}", "mean(@)")
        return accented(inside, "bar") if f.is_Symbol else overlined

    def _end(self, f: Expr, kind: str) -> list[str | Name]:
        if not f.is_Symbol:
            return list("MU" if kind == "max" else "LK")
        n = self.names[self.n]
        index = n if kind == "max" else Name.of("1", "1")
        text = {"n": "@₍ₙ₎", "1": "@₍₁₎"}[index.text] if n.text == "n" else f"{kind}(@)"
        return [
            replace(
                subscripted(self.names[f], index.within("(@)", "@")),
                text=text.replace("@", self.names[f].text),
            )
        ]

    def _indexed(self, letters: str, of: tuple[Expr, ...], number: int) -> list[str | Name]:
        """Return the letters, marked with their coordinates if there are several such statistics."""
        if number == 1 or not set(of) <= set(self.family.observation):
            return list(letters)
        index = Name(
            *("".join(getattr(self.names[x], form) for x in of) for form in ("latex", "text", "mathtext"))
        )
        return [subscripted(letter(each), index) for each in letters]

    def _with_ranges(self, total: Expr) -> Expr:
        for low, high, width, centre in self._extremes:
            weights = total.as_coefficients_dict()
            a, b = weights.get(low, 0), weights.get(high, 0)
            if a and a in (b, -b):
                total += (2 * b * centre if a == b else b * width) - a * low - b * high
        return total


def _with_number_outside(power: Expr) -> Expr:
    number, rest = power.base.as_content_primitive()
    return number**power.exp * rest**power.exp if number.is_Integer else power


def _key(kind: str, of: tuple[Expr, ...]) -> str:
    return f"{kind}({', '.join(map(str, of))})"


def _wished(key: str, value: object) -> Name:
    """Return what the user asks for. Its text is empty where that is LaTeX, which a terminal cannot show."""
    if isinstance(value, str) and value.isidentifier():
        return spelt(value)
    if not isinstance(value, str) or not is_safe_latex(value):
        raise DeclarationError(
            f"notation: {value!r} cannot stand for {key}. Give a name, or LaTeX made of letters, accents, "
            r"fonts and scripts, such as '\hat{\mu}_{0}'."
        )
    return Name.of(value, "")
