"""Where a long formula is broken into lines, in LaTeX or in plain text."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

# A line may end before a word, a relation, a sign or a slash, and after a comma. Each is worse than the last.
_TOKENS = re.compile(
    r"(?P<word> (?:and|or) |\\text\{ (?:and|or) \}|(?<=,) )"
    r"|(?P<relation> (?:[=<>≤≥≠]|\\(?:leq|geq|neq)) )|(?P<sign> [-+−] )|(?P<slash>(?<=[)\]])/(?=[(\[∫Σ]))"
    r"|(?P<call>(?<=[A-Za-z}])(?:\\left)?\()"
    r"|(?P<open>(?:\\left)?[(\[])|(?P<close>(?:\\right)?[)\]])|(?P<lock>\{|\\left)|(?P<unlock>\}|\\right)"
)
_COSTS = {"word": 0, "relation": 1, "sign": 2, "slash": 3}
_DEPTHS = {"open": 4, "call": 8}  # what each bracket around a place adds to its cost
_SHORTEST_LINE = 0.2  # of the room
_SHARES = 1, 0.6, 0.45, 0.3  # of the room, to try for the column of tests

type Row = tuple[str, str]  # a line of a value, and one of its test


def _places(formula: str) -> Iterator[tuple[int, int]]:
    """Yield each position at which a line may end, and how bad that is."""
    depths, locks = list[int](), 0
    for token in _TOKENS.finditer(formula):
        kind = str(token.lastgroup)
        locks += (kind == "lock") - (kind == "unlock")
        if kind in _DEPTHS:
            depths.append(_DEPTHS[kind])
        elif kind == "close":
            del depths[-1:]
        elif kind in _COSTS and not locks:
            yield token.start(), sum(depths) + _COSTS[kind]


def _balanced(line: str) -> str:
    """Give a fixed size to each growing bracket whose partner is on another line."""
    opened, lone = [], []
    for bracket in re.finditer(r"\\left(?=[(\[])|\\right(?=[)\]])", line):
        if bracket[0] == r"\left":
            opened.append(bracket)
        elif opened:
            opened.pop()
        else:
            lone.append(bracket)
    for bracket in sorted(lone + opened, key=re.Match.start, reverse=True):
        fixed = r"\biggl" if bracket in opened else r"\biggr"
        line = line[: bracket.start()] + fixed + line[bracket.end() :]
    return line


@dataclass(frozen=True)
class Medium:
    """How wide text is, what begins a formula's later lines, and the space between two columns."""

    measure: Callable[[str], float]
    indent: str = ""
    gap: float = 0

    def lines(self, formula: str, room: float, worst: float = math.inf) -> list[str]:
        """Return lines that fit the room if any can, ended at the outermost places up to the cost `worst`."""
        places = [(place, cost) for place, cost in _places(formula) if cost <= worst]
        lines, start = list[str](), 0

        def line(end: int) -> str:
            return _balanced(self.indent * bool(start) + formula[start:end].strip())

        while self.measure(line(len(formula))) > room:
            if not (ahead := [each for each in places if each[0] > start]):
                break
            sizes = {place: self.measure(line(place)) for place, _ in ahead}
            fitting = [(place, cost) for place, cost in ahead if sizes[place] <= room] or ahead[:1]
            whole, least = self.measure(line(len(formula))), _SHORTEST_LINE * room
            full = [(place, cost) for place, cost in fitting if least <= sizes[place] <= whole - least / 2]
            end, _ = min(full or fitting, key=lambda each: (each[1], -each[0]))
            lines.append(line(end))
            start = end
        return [*lines, line(len(formula))]

    def cases(self, values: Sequence[str], tests: Sequence[str], room: float) -> list[list[Row]]:
        """Return the rows of each case: in two columns or, if much shorter, each test under its value."""

        def beside(share: float) -> Iterator[list[list[Row]]]:
            right = [self.lines(test, share * room, worst=_COSTS["word"]) for test in tests]
            rest = room - self.gap - self._widest(right)
            left = [self.lines(value, rest, worst=_DEPTHS["open"] + _COSTS["sign"]) for value in values]
            if self._widest(left) <= rest:
                yield [
                    [*((line, "") for line in lines), (last, first), *(("", line) for line in others)]
                    for (*lines, last), (first, *others) in zip(left, right, strict=True)
                ]

        def below(value: str, test: str) -> list[Row]:
            margin = self.indent * 2
            first, *others = self.lines(test, room - self.measure(margin + self.indent))
            if self.measure(value) <= self.measure(self.indent):
                above = [value + margin.removesuffix(" ") + first]
            else:
                above = [*self.lines(value, room), margin + first]
            return [(line, "") for line in (*above, *(margin + line for line in others))]

        layouts = [*beside(share) for share in _SHARES] + [list(map(below, values, tests, strict=True))]
        # Columns are easier to read, and so worth a line more.
        return min(layouts, key=lambda rows: sum(map(len, rows)) + (rows is layouts[-1]))

    def _widest(self, cases: list[list[str]]) -> float:
        return max(self.measure(line) for lines in cases for line in lines)
