"""Blocks as plain text, for a terminal of 80 columns."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

import sympy as sp
from rich.cells import cell_len
from sympy import Basic

from symtrunc.report.blocks import Block, Formula, Heading, Prose, paragraphs
from symtrunc.report.breaking import broken
from symtrunc.report.notation import Notation
from symtrunc.report.spelling import Name

COLUMNS = 79

_GLUE = "\N{NO-BREAK SPACE}"
_INDENT = "    "


def _wrapped(text: str) -> list[str]:
    return [line.replace(_GLUE, " ") for line in textwrap.wrap(text, COLUMNS, break_on_hyphens=False)]


def _lines(head: str, formula: str) -> list[str]:
    margin = " " * cell_len(head)
    first, *others = broken(formula, COLUMNS - len(margin), cell_len, "  ")
    return [head + first, *(margin + line for line in others)]


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _formula(formula: Formula, notation: Notation) -> Iterator[str]:
    write = notation.writer("text").write
    left = (
        formula.left.text
        if isinstance(formula.left, Name)
        else ""
        if formula.left is None
        else write(formula.left)
    )
    head = _INDENT + ("" if not left else f"{left}: " if formula.sign == ":" else f"{left} {formula.sign} ")
    if cell_len(head) > COLUMNS // 3:
        yield from _lines(_INDENT, head.strip())
        head = _INDENT * 2
    margin, room = " " * cell_len(head), COLUMNS - cell_len(head)
    values = [write(value) for value, _ in formula.cases]
    tests = ["otherwise" if test == sp.true else f"if {write(test)}" for _, test in formula.cases]
    column = max(map(cell_len, values)) + 3
    for value, test in zip(values, tests, strict=True):
        if len(values) > 1 and column + max(map(cell_len, tests)) <= room:
            yield head + value + " " * (column - cell_len(value)) + test
        elif len(values) > 1 and cell_len(value) + 3 + cell_len(test) <= room:
            yield f"{head}{value}   {test}"
        else:
            yield from _lines(head, value)
            if len(values) > 1:
                yield from _lines(margin + _INDENT, test)
        head = margin


def text(blocks: Sequence[Block], notation: Notation) -> str:
    def inline(part: Basic | Name) -> str:
        written = part.text if isinstance(part, Name) else notation.writer("text").write(part)
        return " ".join(piece.replace(" ", _GLUE) for piece in broken(written, COLUMNS // 2, len, ""))

    lines: list[str] = []
    for paragraph in paragraphs(blocks):
        for kind, run in groupby(paragraph, key=type):
            if kind is Prose:
                words = " ".join(sentence.written(_printable, inline) for sentence in run)
                lines += _wrapped(words.replace(" = ", f"{_GLUE}= "))
                continue
            for block in run:
                if isinstance(block, Heading):
                    heading = _wrapped(_printable(block.text))
                    lines += [*heading, "─" * max(map(cell_len, heading), default=0)]
                else:
                    lines += _formula(block, notation)
        lines += [] if kind is Heading else [""]
    return "\n".join(lines).rstrip()
