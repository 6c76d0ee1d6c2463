"""Blocks as LaTeX, and as Markdown for a notebook. No line is wider than the article class's text."""

import html
import re
from collections.abc import Callable, Sequence

import sympy as sp
from sympy import Basic

from symtrunc.report.blocks import Block, Formula, Heading, Prose, Run, paragraphs
from symtrunc.report.breaking import Medium, Row
from symtrunc.report.notation import Notation
from symtrunc.report.printers import Inline
from symtrunc.report.spelling import Name, escaped
from symtrunc.report.widths import PAGE, width

_SIGNS = {"=": "=", "≥": r"\geq", "∝": r"\propto", ":": r"\colon"}
_MOST_LINES_IN_A_BRACE = 12  # more are set without one, so that a page may end among them
_WIDEST_LEFT = 7.0
_BRACE = 1.2
_TEX = Medium(width, r"\quad {}", gap=1)
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath}
\allowdisplaybreaks
\pretolerance=-1
\tolerance=2000
\relpenalty=9000
\binoppenalty=9000
\setlength{\emergencystretch}{\textwidth}
"""
_REFERENCE = r"""\section*{Reference}
Schwarz, G. (1968). Asymptotic shapes for sequential testing of truncation parameters.
\emph{The Annals of Mathematical Statistics}."""


class Typesetter:
    """Sets mathematics in the `form` of each name, "latex" or "mathtext", and text through `escape`."""

    def __init__(self, notation: Notation, form: str, escape: Callable[[str], str]) -> None:
        self.form, self.escape = form, escape
        self.display, self.inline = notation.writer(form), notation.writer(form, Inline)

    def prose(self, sentences: Prose) -> str:
        def math(part: Basic | Name) -> str:
            if isinstance(part, Name):
                return f"${getattr(part, self.form)}$"
            # What joins the clauses is set as text, where a line may end.
            return "".join(f"{joint}${clause}$" for joint, clause in self.inline.clauses(part))

        lines = re.sub(r"(?<=\.) (?=[A-Z])", "\n", sentences.written(self.escape, math))
        return lines.replace("$ = $", " = ").replace(f"$ {self.escape('→')} $", r" \to ")

    def rows(self, formula: Formula) -> list[str]:
        """Return the rows of a formula, to be aligned at their first &."""
        name = formula.name(self.form, self.display.write)
        sign = f"{_SIGNS[formula.sign]} " if name else ""
        values = [self.display.write(value) for value, _ in formula.cases]
        apart = width(name) > _WIDEST_LEFT and width(name + sign) + max(map(width, values)) + 1 > PAGE
        above, start = (["&" + name], rf"&\quad {sign}") if apart else ([], f"{name} &{sign}")
        room = PAGE - width(start.replace("&", "") + formula.end)
        if len(values) == 1:
            cases = [_TEX.lines(values[0] + formula.end, room)]
        else:
            rows = _TEX.cases(values, self._tests(formula), room - _BRACE)
            in_columns = any(test for case in rows for _, test in case)
            if in_columns or sum(map(len, rows)) <= _MOST_LINES_IN_A_BRACE:
                cases = [[_braced(rows)]]
            else:
                cases = [[line for line, _ in case] for case in rows]
        return above + [
            row for first, *others in cases for row in (start + first, *("&" + line for line in others))
        ]

    def _tests(self, formula: Formula) -> list[str]:
        ends = [","] * (len(formula.cases) - 1) + [formula.end]
        return [
            (r"\text{otherwise}" if test == sp.true else r"\text{if } " + self.inline.write(test)) + end
            for (_, test), end in zip(formula.cases, ends, strict=True)
        ]

    def displays(self, formulas: Sequence[Formula]) -> list[list[str]]:
        """Return the rows of a run of formulas: side by side, under one another, or in separate displays."""
        each = [self.rows(formula) for formula in formulas]
        rows = [row for formula in each for row in formula]
        braced = any(r"\begin" in row for row in rows)
        if (
            not braced
            and len(rows) == len(each)
            and width(line := r" \qquad ".join(rows).replace("&", "")) <= PAGE
        ):
            return [[line]]
        lefts = [width(row.partition("&")[0]) for row in rows]
        if braced:
            return [rows] if len(set(lefts)) == 1 else each
        return [rows] if max(lefts) + max(width(row.partition("&")[2]) for row in rows) <= PAGE else each


def _braced(cases: list[list[Row]]) -> str:
    rows = ""
    for lines in cases:
        for k, (value, test) in enumerate(lines, 1):
            line = f"{value} & {test}" if test else value
            tall = re.search(r"\\(frac|int|sum|binom|bigg)", value)
            gap = (1.5 if tall else 0) + (0.5 if k == len(lines) else 0)
            rows += r"\displaystyle " * bool(tall) + line + (f" \\\\[{gap:g}ex]\n" if gap else " \\\\\n")
    return "\\begin{cases}\n" + rows[: rows.rindex(" \\\\")] + "\n\\end{cases}"


def _set(
    blocks: Sequence[Block], typesetter: Typesetter, heading: str, display: Callable[[str, bool], str]
) -> str:
    def pieces(run: Run) -> list[str]:
        match run:
            case Heading(text):
                return [heading.replace("@", typesetter.escape(text))]
            case list(formulas):
                return [
                    display(" \\\\\n".join(rows) if rows[1:] else rows[0].replace("&", "", 1), len(rows) > 1)
                    for rows in typesetter.displays(formulas)
                ]
        return [typesetter.prose(run)]

    return "\n\n".join("\n".join([*pieces(run) for run in runs]) for runs in paragraphs(blocks)) + "\n"


def latex(blocks: Sequence[Block], notation: Notation) -> str:
    """Return LaTeX for the body of a document that loads amsmath."""

    def display(body: str, aligned: bool) -> str:
        return f"\\begin{{align*}}\n{body}\n\\end{{align*}}" if aligned else f"\\[\n{body}\n\\]"

    return _set(blocks, Typesetter(notation, "latex", escaped), r"\section{@}", display)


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

    return _set(blocks, Typesetter(notation, "mathtext", _inert), "#### @", display)
