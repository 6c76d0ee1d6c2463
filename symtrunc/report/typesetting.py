"""Blocks as LaTeX, and as Markdown for a notebook. No line is wider than the article class's text."""

from __future__ import annotations

import html
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import sympy as sp
from sympy import Basic

from symtrunc.report.abbreviations import scaled_sum
from symtrunc.report.blocks import Block, Formula, Heading, Prose, paragraphs
from symtrunc.report.notation import Notation
from symtrunc.report.printers import Writer
from symtrunc.report.spelling import Name, escaped
from symtrunc.report.widths import PAGE, width

_SIGNS = {"=": "=", "∝": r"\propto", ":": r"\colon"}
_MOST_LINES_IN_A_BRACE = 12  # more are set without one, so that a page may end among them
_WIDEST_LEFT = 7.0
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\emergencystretch}{\textwidth}
"""
_REFERENCE = r"""\begin{thebibliography}{1}
\bibitem{schwarz} G.~Schwarz (1968). Asymptotic shapes for sequential testing of truncation parameters.
\emph{The Annals of Mathematical Statistics} 39.
\end{thebibliography}"""


def _pieces(expr: Basic, writer: Writer) -> list[str]:
    """Return the expression in the pieces between which a line may end."""
    if isinstance(expr, sp.And | sp.Or):
        return writer.clauses(expr)
    if (scaled := scaled_sum(expr)) is None:
        return [writer.write(expr)]
    factor, total = scaled
    terms = writer.terms(total)
    if factor == 1:
        return terms
    return [rf"{writer.write(factor)} \biggl({terms[0]}", *terms[1:-1], rf"{terms[-1]}\biggr)"]


def _lines(expr: Basic, writer: Writer, room: float) -> list[str]:
    if width(whole := writer.write(expr)) <= room:
        return [whole]
    first, *others = _pieces(expr, writer)
    lines = [first]
    for piece in others:
        if width(lines[-1] + piece) <= room:
            lines[-1] += piece
        else:
            lines.append(r"\quad {}" + piece)
    return lines


class Typesetter:
    """Sets mathematics with `writer`, taking the `form` of each name, and passes all text through `escape`."""

    def __init__(self, writer: Writer, form: str, escape: Callable[[str], str]) -> None:
        self.writer, self.form, self.escape = writer, form, escape

    def _math(self, part: Basic | Name) -> str:
        return str(getattr(part, self.form)) if isinstance(part, Name) else self.writer.write(part)

    def paragraph(self, sentences: Sequence[Prose]) -> str:
        def inline(part: Basic | Name) -> str:
            if not isinstance(part, sp.And | sp.Or):
                return f"${self._math(part)}$"
            # Words between formulas are text, where a line may end.
            word = "and" if isinstance(part, sp.And) else "or"
            joint = self.writer.SIGNS[word]
            return f" {word} ".join(f"${clause.removeprefix(joint)}$" for clause in self.writer.clauses(part))

        lines = "\n".join(sentence.written(self.escape, inline) for sentence in sentences)
        return lines.replace("$ = $", " = ").replace(f"$ {self.escape('→')} $", r" \to ")

    def rows(self, formula: Formula) -> list[str]:
        """Return the rows of a formula, aligned at their first &."""
        left = "" if formula.left is None else self._math(formula.left)
        sign = f"{_SIGNS[formula.sign]} " if left else ""
        own_row = width(left) > _WIDEST_LEFT and width(left + self._natural(formula)) + 3 > PAGE
        room = PAGE - 2 - (1 if own_row else width(left))
        head = [f"&{left}", rf"&\quad {sign}"] if own_row else [f"{left} &{sign}"]
        if len(formula.cases) == 1:
            first, *others = _lines(formula.cases[0][0], self.writer, room)
            rows = [*head[:-1], head[-1] + first, *("&" + line for line in others)]
            return [*rows[:-1], rows[-1] + formula.end]
        cases = list(self._cases(formula, room - 1.5))
        if sum(map(len, cases)) > _MOST_LINES_IN_A_BRACE:
            starts = [head[-1], *[head[-1][head[-1].index("&") :]] * (len(cases) - 1)]
            return [
                *head[:-1],
                *(
                    ("&" + line if k else start + line)
                    for start, case in zip(starts, cases, strict=True)
                    for k, line in enumerate(case)
                ),
            ]
        body = " \\\\[1ex]\n".join(
            " \\\\\n".join(r"\displaystyle " + line for line in case) for case in cases
        )
        return [*head[:-1], f"{head[-1]}\\begin{{cases}}\n{body}\n\\end{{cases}}"]

    def _natural(self, formula: Formula) -> str:
        return max(
            (self.writer.write(value) + self.writer.write(test) for value, test in formula.cases), key=width
        )

    def _cases(self, formula: Formula, room: float) -> Iterator[list[str]]:
        """Yield the lines of each case: in two columns if they fit, else with each condition after its value."""
        ends = [","] * (len(formula.cases) - 1) + [formula.end]
        tests = [
            [r"\text{otherwise}"]
            if test == sp.true
            else _prefixed(r"\text{if } ", _lines(test, self.writer, room - 4))
            for _, test in formula.cases
        ]
        beside = room - 1.3 - max(width(line) for lines in tests for line in lines)
        values = [_lines(value, self.writer, beside) for value, _ in formula.cases]
        fits = all(width(line) <= beside for lines in values for line in lines)
        if (
            fits
            and all(len(lines) == 1 for lines in tests)
            and max(map(len, values)) <= 2
            and len(values) <= 6
        ):
            for lines, (test,), end in zip(values, tests, ends, strict=True):
                yield [*lines[:-1], f"{lines[-1]} & {test}{end}"]
            return
        for (value, _), test, end in zip(formula.cases, tests, ends, strict=True):
            lines = _lines(value, self.writer, room)
            if len(test) == 1 and width(lines[-1] + test[0]) + 1.3 <= room:
                lines[-1] += r" \quad " + test[0]
            else:
                lines += [r"\qquad " + line for line in test]
            yield [*lines[:-1], lines[-1] + end]

    def displays(self, formulas: Sequence[Formula]) -> list[list[str]]:
        """Return the rows of a run of formulas, as one display if they fit side by side or under one another."""
        each = [self.rows(formula) for formula in formulas]
        rows = [row for formula in each for row in formula]
        if any(r"\begin" in row for row in rows):
            lefts = {width(formula[0].partition("&")[0]) for formula in each}
            return [rows] if len(lefts) == 1 else each
        if len(rows) == len(each) and width(line := r" \qquad ".join(rows).replace("&", "")) <= PAGE:
            return [[line]]
        columns = zip(*(row.split("&") for row in rows), strict=True)
        return [rows] if sum(max(map(width, column)) for column in columns) <= PAGE else each


def _prefixed(word: str, lines: list[str]) -> list[str]:
    return [word + lines[0], *lines[1:]]


def _set(
    blocks: Sequence[Block], typesetter: Typesetter, heading: str, display: Callable[[str, bool], str]
) -> str:
    written = []
    for paragraph in paragraphs(blocks):
        lines = []
        for kind, group in groupby(paragraph, key=type):
            run = list(group)
            if kind is Formula:
                for rows in typesetter.displays(run):
                    body = " \\\\\n".join(rows) if rows[1:] else rows[0].replace("&", "", 1)
                    lines.append(display(body, len(rows) > 1))
            elif kind is Heading:
                lines.append(heading.replace("@", typesetter.escape(run[0].text)))
            else:
                lines.append(typesetter.paragraph(run))
        written.append("\n".join(lines))
    return "\n\n".join(written) + "\n"


def latex(blocks: Sequence[Block], notation: Notation) -> str:
    """Return LaTeX for the body of a document that loads amsmath."""

    def display(body: str, aligned: bool) -> str:
        return f"\\begin{{align*}}\n{body}\n\\end{{align*}}" if aligned else f"\\[\n{body}\n\\]"

    return _set(blocks, Typesetter(notation.latex_writer, "latex", escaped), r"\section{@}", display)


def document(title: str, blocks: Sequence[Block], notation: Notation) -> str:
    heading = f"\\title{{{escaped(title)}}}\n\\author{{}}\n\\date{{}}\n"
    body = f"\\maketitle\n\n{latex(blocks, notation)}\n{_REFERENCE}"
    return f"{_PREAMBLE}{heading}\\begin{{document}}\n{body}\n\\end{{document}}\n"


def _inert(text: str) -> str:
    """Return text in which Markdown, HTML and MathJax find nothing of theirs."""
    marked = re.sub(
        r"[\\`*_\[\]#|~$]",
        lambda sign: f"&#{ord(sign[0])};",
        html.escape(re.sub(r"\s+", " ", text), quote=False),
    )
    return re.sub(r"&#(36|92);", r"<span>\g<0></span>", marked)


def markdown(blocks: Sequence[Block], notation: Notation) -> str:
    def display(body: str, aligned: bool) -> str:
        return (
            f"\n$$\n\\begin{{aligned}}\n{body}\n\\end{{aligned}}\n$$\n" if aligned else f"\n$$\n{body}\n$$\n"
        )

    return _set(blocks, Typesetter(notation.mathtext_writer, "mathtext", _inert), "#### @", display)
