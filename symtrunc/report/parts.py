"""The parts of a report on a derived test, in the order in which they are read."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from symtrunc.derivation.results import Derivation
from symtrunc.errors import ArgumentError, SymtruncError
from symtrunc.model.names import did_you_mean
from symtrunc.report import PARTS
from symtrunc.report.article import Article
from symtrunc.report.blocks import Block, Heading, Prose
from symtrunc.report.derived import CONVENTIONS, Derived
from symtrunc.report.stopping import boundary_blocks, testability_blocks

if TYPE_CHECKING:
    from symtrunc.boundary import Boundary

_LIMITS = Prose("Where a formula gives 0/0, read it as its limit.")


class Parts:
    """Abbreviations are chosen for the sups and the ratios together, so that any two parts agree on them."""

    def __init__(
        self,
        derivation: Derivation,
        boundary: Callable[[], Boundary],
        notation: Mapping[str, str] | None = None,
    ) -> None:
        self.derivation, self._boundary = derivation, boundary
        self.article = Article(derivation, notation)
        self.derived = Derived(derivation, self.article.declared)
        self.article.formulas |= self.derived.sups
        limits = [_LIMITS] * self.article.presenter.takes_limits
        self._shared = {"sups": self.derived.suprema(), "log_lr": self.derived.log_lr() + limits}
        self.article.abbreviate([block for part in self._shared.values() for block in part])

    def blocks(self, parts: str | Sequence[str], headings: bool = False) -> list[Block]:
        asked = [parts] if isinstance(parts, str) else list(parts)
        for part in asked:
            if part not in PARTS:
                raise ArgumentError(f"A report has no part {part!r}.{did_you_mean(str(part), PARTS)}")
        blocks: list[Block] = []
        for part in (part for part in PARTS if part in asked):
            try:
                written = self._part(part)
            except SymtruncError:
                if len(asked) == 1 or part not in ("boundary", "testability"):
                    raise
                continue  # the rule stands without a boundary in closed form, or constants to judge it at
            if isinstance(written[0], Prose) and part not in ("b", "domain"):
                written = [Prose(written[0].template, *written[0].parts, new_paragraph=True), *written[1:]]
            if headings and (heading := Heading(PARTS[part])) not in blocks:
                blocks.append(heading)
            blocks += [block for block in written if block not in blocks or block not in CONVENTIONS]
        known = [each.symbol for each in self.article.notation.sufficient] * ("statistics" in asked)
        return self.article.finished(blocks, known + self.derived.tops * ("sups" in asked))

    def _part(self, part: str) -> list[Block]:
        declared, derivation = self.article.declared, self.derivation
        writers: dict[str, Callable[[], list[Block]]] = {
            "family": declared.family,
            "b": lambda: declared.normaliser(derivation.normaliser),
            "domain": lambda: declared.domain(derivation.normaliser),
            "hypotheses": lambda: declared.hypotheses(derivation.problem),
            "statistics": self.derived.statistics,
            "rule": self.derived.rule,
            "boundary": lambda: boundary_blocks(self._boundary(), self.article),
            "method": self.derived.method,
            "testability": lambda: testability_blocks(derivation.problem, self.article),
        }
        return self._shared[part] if part in self._shared else writers[part]()
