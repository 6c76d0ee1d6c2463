"""A chart's coordinates as a reader knows them."""

from sympy import Basic, Expr, Symbol

from symtrunc.boundary.chart import Chart
from symtrunc.report.notation import Notation


class Labels:
    """`shown` gives each coordinate in the symbols of `notation`, and `formulas` those that got a letter."""

    def __init__(self, chart: Chart) -> None:
        self.notation = notation = Notation(chart.derivation)
        self.shown: dict[Symbol, Expr] = {}
        self.formulas: dict[Symbol, Expr] = {}
        for symbol in chart.coordinates:
            is_mean = symbol in chart.derivation.statistics.s
            self.shown[symbol] = named = notation.named(symbol if is_mean else chart.definitions[symbol])
            if not named.is_Symbol:
                self.formulas[symbol] = named
                self.shown[symbol] = notation.coordinate(symbol)

    def words(self, named: Expr) -> str:
        """Return what a named statistic is, such as "midrange of $x$", or "" if only a formula can say."""
        known = [each for each in self.notation.statistics if each.symbol == named]
        parts = [self.math(part) for each in known for part in each.of]
        return known[0].words.format(*parts).removeprefix("the ") if known else ""

    def formula(self, symbol: Symbol) -> Expr | None:
        spreads = {each.symbol: each.formula for each in self.notation.statistics if each.kind == "spread"}
        return self.formulas.get(symbol, spreads.get(self.shown[symbol]))

    def math(self, expr: Basic) -> str:
        """Return an expression for matplotlib, between dollar signs."""
        return f"${self.notation.mathtext(expr)}$".replace(r"$\frac", r"$\dfrac")

    def described(self, symbol: Symbol, words: bool = True) -> str:
        """Return a coordinate's symbol with its formula or its meaning, for matplotlib."""
        shown = self.math(self.shown[symbol])
        if (formula := self.formula(symbol)) is not None:
            # A bar or a rank explains itself, but a letter such as g does not.
            letters = [each.symbol for each in self.notation.statistics if each.formula is not None]
            notes = (f" ({self.math(each)}: {self.words(each)})" for each in letters if formula.has(each))
            return f"{shown} = {self.math(formula)}{''.join(notes) if words else ''}"
        return ", ".join(filter(None, [self.words(self.shown[symbol]) if words else "", shown]))
