"""Comments that stay comments, and lines that fit."""

import re
import textwrap
from itertools import accumulate

WIDTH = 100
# The operators by how tightly they bind, the loosest first.
_OPERATORS = (r"[?:]|if|else", r"\|\||\.?or\.?", r"&&|\.?and\.?", "[<>=]|[<>=!~/]==?", "[-+]", "[*/]")
_BREAK = re.compile(rf"(?:(,)|{'|'.join(f' ({operators})' for operators in _OPERATORS)})(?= [^{{])")


def harmless(text: str) -> str:
    """Return text that cannot end a line comment, or carry one on to the next line, in any target.

    Line breaks, controls and direction marks become spaces; C's trigraphs and line splices are broken up.
    """
    text = "".join(character if character.isprintable() else " " for character in text).rstrip()
    return re.sub(r"\?(?=\?)", "? ", text) + "." * text.endswith("\\")


def paragraph(text: str, width: int = WIDTH - 4) -> list[str]:
    """Return harmless lines of a comment. Indented text keeps its indentation and hangs."""
    text = harmless(text)
    hanging = " " * (len(text) - len(text.lstrip()) + 4) if text.startswith(" ") else ""
    lines = textwrap.wrap(text, width, subsequent_indent=hanging, break_on_hyphens=False)
    return [harmless(line) for line in lines] or [""]


def fold(line: str, continuation: str, outside_brackets: str = "") -> list[str]:
    """Break a long line of code after a comma or an operator: far outside brackets, and where it binds least.

    A broken line ends in `continuation`, and also in `outside_brackets` if no bracket is open there.
    """
    margin = " " * (len(line) - len(line.lstrip()) + 8)
    assignment = re.match(r"[^=<>]* (=|<-) ", line)
    start = assignment.end() if assignment and assignment.end() < WIDTH - 25 else len(margin)
    lines, depth = [], 0
    while len(line) > WIDTH and (breaks := list(_BREAK.finditer(line, start))):
        depths = list(accumulate(((c in "([") - (c in ")]") for c in line), initial=depth))
        fitting = [found for found in breaks if found.end() < WIDTH - 3] or breaks[:1]
        late = [found for found in fitting if found.end() > len(margin) + 20] or fitting[-1:]
        place = min(reversed(late), key=lambda found: (depths[found.end()], found.lastindex)).end()
        depth = depths[place]
        lines.append(line[:place] + continuation + outside_brackets * (depth == 0))
        line, start = margin + line[place:].lstrip(), len(margin)
    return [*lines, line]
