"""Where a long formula is broken into lines, in LaTeX or in plain text."""

import re
from collections.abc import Callable, Iterator

# A line may end before a word, a relation or a sign, and after a comma. Each is a worse place than the last.
_TOKENS = re.compile(
    r"(?P<word> (?:and|or) |\\text\{ (?:and|or) \}|(?<=,) )"
    r"|(?P<relation> (?:[=<>≤≥≠]|\\(?:leq|geq|neq)) )|(?P<sign> [-+−] )"
    r"|(?P<open>(?:\\left)?\()|(?P<close>(?:\\right)?\))|(?P<lock>\{|\\left)|(?P<unlock>\}|\\right)"
)
_COSTS = {"word": 0, "relation": 1, "sign": 2}
_SHORTEST_LINE = 0.3  # of the room


def _places(formula: str) -> Iterator[tuple[int, int]]:
    """Yield each position at which a line may end, and how bad that is."""
    depth = locks = 0
    for token in _TOKENS.finditer(formula):
        kind = str(token.lastgroup)
        depth += (kind == "open") - (kind == "close")
        locks += (kind == "lock") - (kind == "unlock")
        if kind in _COSTS and not locks:
            yield token.start(), len(_COSTS) * depth + _COSTS[kind]


def _balanced(line: str) -> str:
    r"""Give a fixed size to each \left( or \right) whose partner is on another line."""
    opened, lone = [], []
    for bracket in re.finditer(r"\\left\(|\\right\)", line):
        if bracket[0] == r"\left(":
            opened.append(bracket)
        elif opened:
            opened.pop()
        else:
            lone.append(bracket)
    for bracket in reversed(lone + opened):
        fixed = r"\biggl(" if bracket in opened else r"\biggr)"
        line = line[: bracket.start()] + fixed + line[bracket.end() :]
    return line


def broken(formula: str, room: float, measure: Callable[[str], float], indent: str) -> list[str]:
    """Return lines that fit the room if any can, ended at the outermost places. `indent` begins the later ones."""
    places, lines, start = list(_places(formula)), list[str](), 0

    def line(end: int) -> str:
        return _balanced(indent * bool(start) + formula[start:end].strip())

    while measure(line(len(formula))) > room and (ahead := [each for each in places if each[0] > start]):
        sizes = {place: measure(line(place)) for place, _ in ahead}
        fitting = [(place, cost) for place, cost in ahead if sizes[place] <= room] or ahead[:1]
        full = [(place, cost) for place, cost in fitting if sizes[place] >= _SHORTEST_LINE * room]
        end, _ = min(full or fitting, key=lambda each: (each[1], -each[0]))
        lines.append(line(end))
        start = end
    return [*lines, line(len(formula))]
