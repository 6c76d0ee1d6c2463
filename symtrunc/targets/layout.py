"""Comments that stay comments, and lines that fit."""

import re
import textwrap
from itertools import accumulate

WIDTH = 100
_AFTER_OPERATOR = re.compile(
    r"(?:,| (?:[-+*/?:=]|[<>]=?|[=!~/]==?|&&|\|\||\.?and\.?|\.?or\.?|if|else))(?= [^{])"
)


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
    """Break a long line of code after commas and operators, as far outside brackets as it can.

    A broken line ends in `continuation`, and also in `outside_brackets` if no bracket is open there.
    """
    margin = " " * (len(line) - len(line.lstrip()) + 8)
    lines, depth = [], 0
    while len(line) > WIDTH:
        depths = list(accumulate(((c in "([") - (c in ")]") for c in line[:WIDTH]), initial=depth))
        places = [m.end() for m in _AFTER_OPERATOR.finditer(line, len(margin))]
        if not places:
            break
        fitting = [place for place in places if place < WIDTH - 3] or places[:1]
        late = [place for place in fitting if place > WIDTH // 2] or fitting[-1:]
        late = [place for place in late if depths[min(place, WIDTH)] or not outside_brackets] or late
        place = min(reversed(late), key=lambda place: (depths[min(place, WIDTH)], line[place - 1] != ","))
        depth += sum((c in "([") - (c in ")]") for c in line[:place])
        lines.append(line[:place] + continuation + outside_brackets * (depth == 0))
        line = margin + line[place:].lstrip()
    return [*lines, line]
