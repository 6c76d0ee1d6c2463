"""Blocks as plain text, for a terminal of 80 columns."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

import sympy as sp
from rich.cells import cell_len
from sympy import Basic

from symtrunc.report.blocks import Block, Formula, Heading, Prose, paragraphs
from symtrunc.report.notation import Notation
from symtrunc.report.spelling import Name

COLUMNS = 79

_GLUE = "\N{NO-BREAK SPACE}"
_INDENT = "    "


def _glued(formula: str, room: int) -> str:
    """Let a line end only before a sign or a word, and outside every bracket that fits in the room."""
    formula = re.sub(r"(?<=[+−=<>≤≥≠]) ", _GLUE, formula)
    opened, letters = [], list(formula)
    for k, sign in enumerate(formula):
        if sign == "(":
            opened.append(k)
        elif sign == ")" and opened and k - (start := opened.pop()) < room // 2:
            letters[start:k] = formula[start:k].replace(" ", _GLUE)
    return "".join(letters)


def _wrapped(text: str, first: str = "", later: str = "") -> list[str]:
    lines = textwrap.wrap(
        text, COLUMNS, initial_indent=first, subsequent_indent=later, break_on_hyphens=False
    )
    return [line.replace(_GLUE, " ") for line in lines]


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _formula(formula: Formula, notation: Notation) -> Iterator[str]:
    write = notation.text_writer.write
    left = (
        formula.left.text
        if isinstance(formula.left, Name)
        else ""
        if formula.left is None
        else write(formula.left)
    )
    head = _INDENT + ("" if not left else f"{left}: " if formula.sign == ":" else f"{left} {formula.sign} ")
    if cell_len(head) > COLUMNS // 3:
        yield from _wrapped(head.strip(), _INDENT, _INDENT)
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
            yield from _wrapped(_glued(value, room), head, margin + "  ")
            if len(values) > 1:
                yield from _wrapped(_glued(test, room), margin + _INDENT, margin + _INDENT + "  ")
        head = margin


def text(blocks: Sequence[Block], notation: Notation) -> str:
    def inline(part: Basic | Name) -> str:
        written = part.text if isinstance(part, Name) else notation.text_writer.write(part)
        return written.replace(" ", _GLUE) if len(written) < COLUMNS // 2 else _glued(written, COLUMNS)

    lines: list[str] = []
    for paragraph in paragraphs(blocks):
        for kind, run in groupby(paragraph, key=type):
            if kind is Prose:
                words = " ".join(sentence.written(_printable, inline) for sentence in run)
                lines += _wrapped(words.replace(" = ", f"{_GLUE}={_GLUE}"))
                continue
            for block in run:
                if isinstance(block, Heading):
                    heading = _wrapped(_printable(block.text))
                    lines += [*heading, "─" * max(map(cell_len, heading), default=0)]
                else:
                    lines += _formula(block, notation)
        lines += [] if kind is Heading else [""]
    return "\n".join(lines).rstrip()
