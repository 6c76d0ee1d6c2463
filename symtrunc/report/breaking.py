"""Where a long formula is broken into lines, in LaTeX or in plain text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

# A line may end before a word, a relation, a sign or a slash, and after a comma. Each is worse than the last.
_TOKENS = re.compile(
    r"(?P<word> (?:and|or) |\\text\{ (?:and|or) \}|(?<=,) )"
    r"|(?P<relation> (?:[=<>≤≥≠]|\\(?:leq|geq|neq)) )|(?P<sign> [-+−] )|(?P<slash>(?<=[)\]])/(?=[(\[∫Σ]))"
    r"|(?P<open>(?:\\left)?[(\[])|(?P<close>(?:\\right)?[)\]])|(?P<lock>\{|\\left)|(?P<unlock>\}|\\right)"
)
_COSTS = {"word": 0, "relation": 1, "sign": 2, "slash": 3}
_SHORTEST_LINE = 0.3  # of the room
_SHARES = 1, 0.6, 0.45, 0.3  # of the room, to try for the column of tests

type Row = tuple[str, str]  # a line of a value, and one of its test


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

    def lines(self, formula: str, room: float, clauses_whole: bool = False) -> list[str]:
        """Return lines that fit the room if any can, ended at the outermost places."""
        places = [(place, cost) for place, cost in _places(formula) if not (clauses_whole and cost)]
        lines, start = list[str](), 0

        def line(end: int) -> str:
            return _balanced(self.indent * bool(start) + formula[start:end].strip())

        while self.measure(line(len(formula))) > room:
            if not (ahead := [each for each in places if each[0] > start]):
                break
            sizes = {place: self.measure(line(place)) for place, _ in ahead}
            fitting = [(place, cost) for place, cost in ahead if sizes[place] <= room] or ahead[:1]
            full = [(place, cost) for place, cost in fitting if sizes[place] >= _SHORTEST_LINE * room]
            end, _ = min(full or fitting, key=lambda each: (each[1], -each[0]))
            lines.append(line(end))
            start = end
        return [*lines, line(len(formula))]

    def cases(self, values: Sequence[str], tests: Sequence[str], room: float) -> list[list[Row]]:
        """Return the rows of each case: in two columns or, if that is shorter, each test under its value."""

        def beside(share: float) -> Iterator[list[list[Row]]]:
            right = [self.lines(test, share * room, clauses_whole=True) for test in tests]
            rest = room - self.gap - self._widest(right)
            left = [self.lines(value, rest) for value in values]
            if self._widest(left) <= rest:
                yield [
                    [*((line, "") for line in lines), (last, first), *(("", line) for line in others)]
                    for (*lines, last), (first, *others) in zip(left, right, strict=True)
                ]

        def below(value: str, test: str) -> list[Row]:
            margin = self.indent * 2
            under = [margin + line for line in self.lines(test, room - self.measure(margin))]
            return [(line, "") for line in (*self.lines(value, room), *under)]

        layouts = [*beside(share) for share in _SHARES] + [list(map(below, values, tests, strict=True))]
        return min(layouts, key=lambda layout: sum(map(len, layout)))

    def _widest(self, cases: list[list[str]]) -> float:
        return max(self.measure(line) for lines in cases for line in lines)
