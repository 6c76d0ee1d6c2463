"""One report's names: the notation, the roots and the abbreviations that all its parts share."""

from collections.abc import Mapping

from sympy import Symbol

from symtrunc.derivation.results import Derivation
from symtrunc.model.family import Family
from symtrunc.model.problem import Problem
from symtrunc.report import glossary
from symtrunc.report.abbreviations import Abbreviations
from symtrunc.report.blocks import Block, Formula, Prose
from symtrunc.report.declared import Declared
from symtrunc.report.notation import Notation
from symtrunc.report.presenter import Presenter
from symtrunc.symbolic.facts import Facts


class Article:
    """Blocks about one subject, which `finished` abbreviates and explains."""

    def __init__(
        self, subject: Family | Problem | Derivation, notation: Mapping[str, str] | None = None
    ) -> None:
        self.notation = Notation(subject, notation)
        if isinstance(subject, Derivation):
            facts = Facts(subject.problem.assume, subject.provisos, subject.statistics.attainable)
        else:
            facts = Facts(subject.with_real_symbols().assume)
        self.presenter = Presenter(self.notation, facts)
        self.declared = Declared(self.presenter)
        self.abbreviations = Abbreviations(self.notation)
        self.formulas: dict[Symbol, Formula] = {}

    def passages(self) -> dict[tuple[Symbol, ...], list[Block]]:
        maxima = self.presenter.maxima.values()
        return {(each.function, *each.roots): glossary.of_maximum(each) for each in maxima}

    def abbreviate(self, blocks: list[Block]) -> None:
        self.abbreviations.choose([*blocks, *(block for each in self.passages().values() for block in each)])

    def finished(self, blocks: list[Block], known: set[Symbol | type]) -> list[Block]:
        """Return the blocks with every name explained, but for those in `known`, which they then join."""
        self.formulas |= {name: Formula.of(name, value) for name, value in self.presenter.numbers.items()}
        self.abbreviate(blocks)
        short = self.abbreviations.applied
        formulas = {symbol: short(formula) for symbol, formula in self.formulas.items()}
        passages = {symbols: [*map(short, passage)] for symbols, passage in self.passages().items()}
        phrases = {each.symbol: glossary.of_statistic(each) for each in self.notation.statistics}
        phrases[self.declared.b] = Prose("{0} is the log normaliser", self.declared.b)
        names = glossary.Glossary(phrases, formulas | self.abbreviations.definitions, passages, known)
        return names.explained(map(short, blocks))
