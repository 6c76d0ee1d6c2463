"""The parts of a report on a derived test, in the order in which they are read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING

from sympy import Symbol

from symtrunc.derivation.results import Derivation
from symtrunc.errors import ArgumentError, SymtruncError
from symtrunc.model.names import did_you_mean
from symtrunc.report import PARTS
from symtrunc.report.article import Article
from symtrunc.report.blocks import Block
from symtrunc.report.derived import Derived
from symtrunc.report.stopping import boundary_blocks, testability_blocks, unsolved_blocks
lazy from symtrunc.bayes.testability import testability
lazy from symtrunc.bayes.verdict import Testability

if TYPE_CHECKING:
    from symtrunc.boundary import Boundary


@dataclass(frozen=True)
class Findings:
    """What reports say beyond the derivation. Each is slow to find, so it is found once, if at all."""

    derivation: Derivation
    solve: Callable[..., Boundary]

    @cached_property
    def closed_boundary(self) -> Boundary | None:
        try:
            return self.solve(roots=False)
        except SymtruncError:
            return None

    @cached_property
    def verdict(self) -> Testability:
        return testability(self.derivation.problem)


class Parts:
    """Abbreviations are chosen for the sups and the ratios together, so that any two parts agree on them."""

    def __init__(self, findings: Findings, notation: Mapping[str, str] | None = None) -> None:
        self.findings, self.derivation = findings, findings.derivation
        self.article = Article(self.derivation, notation)
        self.derived = Derived(self.derivation, self.article.declared)
        self.article.formulas |= self.derived.suprema.formulas
        self._shared = {"sups": self.derived.suprema.blocks(), "log_lr": self.derived.log_lr()}
        self.article.abbreviate([*part for part in self._shared.values()])

    def sections(self, parts: str | Sequence[str]) -> Iterator[tuple[str, list[Block]]]:
        """Yield each heading with the parts under it, which are worked out only then."""
        asked = [parts] if isinstance(parts, str) else list(parts)
        for part in asked:
            if part not in PARTS:
                raise ArgumentError(f"A report has no part {part!r}.{did_you_mean(str(part), PARTS)}")
        defined = {
            "b": [self.article.declared.b],
            "statistics": [each.symbol for each in self.article.notation.sufficient],
            "sups": self.derived.suprema.tops,
        }
        known: set[Symbol | type] = {*defined.get(part, ()) for part in asked}
        for heading, group in groupby((part for part in PARTS if part in asked), key=PARTS.__getitem__):
            blocks = [*self._part(part, alone=len(asked) == 1) for part in group]
            yield heading, self.article.finished(blocks, known)

    def _part(self, part: str, alone: bool) -> list[Block]:
        declared, derivation = self.article.declared, self.derivation
        writers: dict[str, Callable[[], list[Block]]] = {
            "family": declared.family,
            "b": lambda: declared.normaliser(derivation.normaliser),
            "domain": lambda: declared.domain(derivation.normaliser),
            "hypotheses": lambda: declared.hypotheses(derivation.problem),
            "statistics": self.derived.statistics,
            "rule": self.derived.rule,
            "boundary": lambda: self._boundary(alone),
            "method": self.derived.method,
            "testability": lambda: testability_blocks(
                self.findings.verdict, self.article, bool(derivation.problem.constants)
            ),
        }
        return self._shared[part] if part in self._shared else writers[part]()

    def _boundary(self, alone: bool) -> list[Block]:
        """Edges that are roots take longer to bracket, so that is done only where nothing else is asked."""
        boundary = self.findings.solve() if alone else self.findings.closed_boundary
        return boundary_blocks(boundary, self.article) if boundary else unsolved_blocks(self.article)
