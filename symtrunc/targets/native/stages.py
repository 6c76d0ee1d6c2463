"""Straight-line vector code as a few short loops over a block of rows.

A processor overlaps the rounds of a loop only if they are short: in a long one it waits for each division,
and moves values to and from the stack. So the code is cut after each division or root, and a stage leaves its
values in memory for the later ones.
"""

import re
from collections.abc import Mapping, Sequence

from symtrunc.targets.native import ir
from symtrunc.targets.native.ir import LANES, Cell, Register, Writer

BLOCK, _WIDTH = 64, 8  # rows in a block, and in one round of a stage
TALLY = f"<{_WIDTH} x i64>"
_SLOW = re.compile(r"fdiv|call .* @llvm\.sqrt")
_CHEAP = re.compile(r"bitcast|sext|[fi]cmp|xor|call .* @llvm\.arithmetic\.fence")  # redone, not kept
_ARITHMETIC = re.compile(r"(?!load|getelementptr|call)|call .* @llvm\.(?!masked)")
_NAME = re.compile(r"%\w+")


def is_straight(formula: Writer) -> bool:
    """Say whether a writer holds only arithmetic, lane by lane."""
    return not formula.has_branched and all(map(_ARITHMETIC.match, formula.steps.values()))


def _narrowed(text: str) -> str:
    return text.replace(f"<{LANES} x", f"<{_WIDTH} x").replace(f".v{LANES}", f".v{_WIDTH}")


class Stages:
    """Writes a straight formula into `w`. `sources` has the address of a block of each of its parameters."""

    def __init__(self, w: Writer, formula: Writer, sources: Mapping[Register, Register]) -> None:
        self.writer, self.steps, self.places = w, formula.steps, dict(sources)
        named = {register.text: register for register in [*sources, *self.steps]}
        self.operands = {made: [named[x] for x in _NAME.findall(step)] for made, step in self.steps.items()}
        self.stage = dict.fromkeys(sources, 0)
        for made, operands in self.operands.items():
            self.stage[made] = max(map(self._first_use, operands), default=0)
        declared = w.module.definitions
        intrinsics = [name for name in declared if name.startswith("llvm.")]
        declared |= {_narrowed(name): _narrowed(declared[name]) for name in intrinsics}

    def write(
        self, results: Sequence[Register], targets: Sequence[Register], word: Register, tally: Cell
    ) -> None:
        """Put a block of each result at its target, and add each row's `word` to a lane of the tally."""
        w, last = self.writer, max(self.stage.get(register, 0) for register in [*results, word])
        kept: list[list[Register]] = [[] for _ in range(last)]
        plans = [self._plan(last, [*results, word], kept)]
        plans += [self._plan(stage, kept[stage], kept) for stage in reversed(range(last))]
        for stage, plan in enumerate(reversed(plans)):
            with w.counting(ir.index(BLOCK // _WIDTH)) as position:
                values = self._round(stage, plan, position)
                wanted = results if stage == last else kept[stage]
                places = targets if stage == last else [self.places[register] for register in wanted]
                for register, place in zip(wanted, places, strict=True):
                    value = _renamed(register, values)
                    w.store(value, w.offset(value.type, place, position))
                if stage == last:
                    tally.set(w.binary("add", tally.get(), _renamed(word, values)))

    def _first_use(self, register: Register) -> int:
        return self.stage[register] + bool(_SLOW.match(self.steps.get(register, "")))

    def _is_done_in(self, stage: int, register: Register) -> bool:
        step = self.steps.get(register)
        return step is not None and (self.stage[register] == stage or bool(_CHEAP.match(step)))

    def _plan(self, stage: int, wanted: Sequence[Register], kept: list[list[Register]]) -> list[Register]:
        """Return the values that a stage handles, in order, and ask earlier ones to keep those it reads."""
        needed = set(wanted)
        for register in reversed(self.stage):
            if register in needed and self._is_done_in(stage, register):
                needed.update(self.operands[register])
            elif register in needed and register not in self.places:
                self.places[register] = self.writer.room(BLOCK)
                kept[self.stage[register]].append(register)
        return [register for register in self.stage if register in needed]

    def _round(self, stage: int, plan: Sequence[Register], position: Register) -> dict[str, str]:
        """Write one round of a stage, and return the new name of each value."""
        w, names = self.writer, dict[str, str]()
        for register in plan:
            kind = _narrowed(register.type)
            if self._is_done_in(stage, register):
                value = w.let(kind, _NAME.sub(lambda name: names[name[0]], _narrowed(self.steps[register])))
            else:
                value = w.load(kind, w.offset(kind, self.places[register], position))
            names[register.text] = value.text
        return names


def _renamed(register: Register, names: Mapping[str, str]) -> Register:
    return Register(_narrowed(register.type), names.get(register.text, register.text))
