"""Blocks as plain text, for a terminal of 80 columns."""

import re
import textwrap
from collections.abc import Iterator, Sequence

import sympy as sp
from rich.cells import cell_len
from sympy import Basic

from symtrunc.report.blocks import Block, Formula, Heading, Run, paragraphs
from symtrunc.report.breaking import Medium
from symtrunc.report.notation import Notation
from symtrunc.report.spelling import Name

COLUMNS = 79

_GLUE = "\N{NO-BREAK SPACE}"
_INDENT = "    "
_DISPLAYED, _INLINE = Medium(cell_len, "  ", gap=3), Medium(cell_len)


def _wrapped(text: str) -> list[str]:
    return [line.replace(_GLUE, " ") for line in textwrap.wrap(text, COLUMNS, break_on_hyphens=False)]


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _brace(height: int) -> list[str]:
    middle = ["⎪ "] * (height - 2)
    if middle:
        middle[len(middle) // 2] = "⎨ "
    return ["⎧ ", *middle, "⎩ "]


def _formula(formula: Formula, notation: Notation) -> Iterator[str]:
    write = notation.writer("text").write
    left = formula.name("text", write)
    head = _INDENT + (left and (f"{left}: " if formula.sign == ":" else f"{left} {formula.sign} "))
    if cell_len(head) > COLUMNS // 3:
        yield from (_INDENT + line for line in _DISPLAYED.lines(head.strip(), COLUMNS - len(_INDENT)))
        head = _INDENT * 2
    room, values = COLUMNS - cell_len(head), [write(value) for value, _ in formula.cases]
    if len(values) == 1:
        lines = _DISPLAYED.lines(values[0], room)
    else:
        tests = ["otherwise" if test == sp.true else f"if {write(test)}" for _, test in formula.cases]
        rows = [*case for case in _DISPLAYED.cases(values, tests, room - 2)]
        column = max(cell_len(value) for value, _ in rows) + int(_DISPLAYED.gap)
        lines = [
            (brace + value + " " * (column - cell_len(value)) + test).rstrip()
            for brace, (value, test) in zip(_brace(len(rows)), rows, strict=True)
        ]
    yield head + lines[0]
    yield from (" " * cell_len(head) + line for line in lines[1:])


def text(blocks: Sequence[Block], notation: Notation) -> str:
    def inline(part: Basic | Name) -> str:
        written = part.text if isinstance(part, Name) else notation.writer("text").write(part)
        return " ".join(piece.replace(" ", _GLUE) for piece in _INLINE.lines(written, COLUMNS // 2))

    def lines(run: Run) -> list[str]:
        match run:
            case Heading(title):
                heading = _wrapped(_printable(title))
                return [*heading, "─" * max(map(cell_len, heading), default=0)]
            case list(formulas):
                return [*_formula(formula, notation) for formula in formulas]
        return _wrapped(re.sub(" ([=→]) ", rf"{_GLUE}\1{_GLUE}", run.written(_printable, inline)))

    return "\n\n".join("\n".join([*lines(run) for run in runs]) for runs in paragraphs(blocks)) + "\n"
