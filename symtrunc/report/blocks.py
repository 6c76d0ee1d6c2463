"""A report before it is set in LaTeX, Markdown or plain text: headings, sentences and formulas."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Basic, Expr
from sympy.logic.boolalg import Boolean

from symtrunc.report.spelling import Name


class Applied(sp.Function):  # type: ignore[misc]
    """`Applied(f, x, y)` prints as f(x, y), where f is a symbol with a definition."""


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True, init=False)
class Prose:
    """Our own sentences, with a `{k}` for each part.

    Sentences that follow one another form one paragraph, up to the next with `new_paragraph`.
    """

    template: str
    parts: tuple[Basic | Name | Prose, ...]
    new_paragraph: bool

    def __init__(self, template: str, *parts: Basic | Name | Prose, new_paragraph: bool = False) -> None:
        vars(self).update(template=template, parts=parts, new_paragraph=new_paragraph)

    @classmethod
    def joined(cls, parts: Iterable[Basic | Prose], between: str = ", ", last: str | None = " and ") -> Prose:
        listed = list(parts)
        *others, final = [f"{{{k}}}" for k in range(len(listed))] or [""]
        return cls(between.join(others) + (last or between) * bool(others) + final, *listed)

    def written(self, text: Callable[[str], str], math: Callable[[Basic | Name], str]) -> str:
        def write(part: Basic | Name | Prose) -> str:
            return part.written(text, math) if isinstance(part, Prose) else math(part)

        pieces = re.split(r"\{(\d+)\}", self.template)
        return "".join(write(self.parts[int(each)]) if k % 2 else text(each) for k, each in enumerate(pieces))


@dataclass(frozen=True)
class Formula:
    """`left`, `sign`, and the value of the first case that holds. A value may itself be a condition."""

    left: Basic | Name | None
    cases: tuple[tuple[Expr | Boolean, Boolean], ...]
    sign: str = "="
    end: str = "."

    @classmethod
    def of(cls, left: Basic | Name | None, value: Expr | Boolean, sign: str = "=", end: str = ".") -> Formula:
        return cls(left, ((value, sp.true),), sign, end)

    @classmethod
    def by_cases(cls, left: Basic, value: Expr) -> Formula:
        return cls(left, tuple(map(tuple, value.args))) if value.is_Piecewise else cls.of(left, value)

    def name(self, form: str, write: Callable[[Basic], str]) -> str:
        """Return what stands left of the sign, in that form of a `Name`."""
        if isinstance(self.left, Name):
            return str(getattr(self.left, form))
        return "" if self.left is None else write(self.left)


type Block = Heading | Prose | Formula
type Run = Heading | Prose | list[Formula]


def expressions(block: Block) -> list[Basic]:
    if isinstance(block, Formula):
        return [part for case in block.cases for part in case]
    parts = block.parts if isinstance(block, Prose) else ()
    return [
        found
        for part in parts
        for found in (expressions(part) if isinstance(part, Prose) else [part])
        if isinstance(found, Basic)
    ]


def mapped[B: Block](block: B, change: Callable[[Basic], Basic]) -> B:
    """Return the block with `change` applied to each of its `expressions`."""
    if isinstance(block, Formula):
        return replace(block, cases=tuple((change(value), change(test)) for value, test in block.cases))
    if isinstance(block, Prose):
        parts = (
            mapped(part, change)
            if isinstance(part, Prose)
            else change(part)
            if isinstance(part, Basic)
            else part
            for part in block.parts
        )
        return type(block)(block.template, *parts, new_paragraph=block.new_paragraph)
    return block


def paragraphs(blocks: Iterable[Block]) -> list[list[Run]]:
    """Split the blocks into paragraphs. In each, runs of sentences are joined and of formulas listed."""
    found: list[list[Run]] = []
    for block in blocks:
        last = found[-1][-1] if found else None
        starts = isinstance(block, Prose) and block.new_paragraph and not isinstance(last, Heading)
        if last is None or starts or isinstance(block, Heading):
            found.append([])
            last = None
        if isinstance(block, Formula) and isinstance(last, list):
            last.append(block)
        elif isinstance(block, Prose) and isinstance(last, Prose):
            found[-1][-1] = Prose("{0} {1}", last, block)
        else:
            found[-1].append([block] if isinstance(block, Formula) else block)
    return found
