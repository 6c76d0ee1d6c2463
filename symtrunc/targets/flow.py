"""Where variables are read and written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from symtrunc.kernel.nodes import (
    Array,
    Assign,
    Block,
    Element,
    If,
    Jump,
    Loop,
    Node,
    Return,
    Statement,
    Variable,
    ends,
    walk,
)

Live = frozenset[Variable | Array]


def mentioned(parts: Iterable[Node]) -> list[Variable | Array]:
    """Return the variables and local arrays in some nodes, in the order of the text."""
    found = (node.array if isinstance(node, Element) else node for node in walk(parts))
    return list(dict.fromkeys(thing for thing in found if isinstance(thing, Variable | Array)))


def assigned(block: Iterable[Statement]) -> list[Variable]:
    targets = (target for node in walk(block) if isinstance(node, Assign) for target in node.targets)
    return list(dict.fromkeys(target for target in targets if isinstance(target, Variable)))


def _inputs(statement: Assign) -> list[Variable | Array]:
    return mentioned([statement.value, *(t.index for t in statement.targets if isinstance(t, Element))])


def discard(place: int, like: Variable | Element) -> Variable:
    """Return the target that stands for a result that is not wanted."""
    return Variable(f"unused#discard {place}", like.type)


def is_discard(target: Variable | Element) -> bool:
    return isinstance(target, Variable) and "#discard" in target.name


def drop_dead_stores(
    block: Block, live: Live = frozenset(), jumps: dict[str, Live] | None = None
) -> tuple[Block, Live]:
    """Return the block without the work that no result needs, and what it then reads before writing.

    `live` is what is needed after the block, and `jumps` what is needed after a break and a continue.
    """
    kept: list[Statement] = []
    for statement in reversed(block):
        match statement:
            case Return(values):
                live = frozenset(mentioned(values))
            case Jump(kind):
                live = (jumps or {})[kind]
            case Assign(targets, value):
                wanted = [(t.array if isinstance(t, Element) else t) in live for t in targets]
                if not any(wanted):
                    continue
                statement = Assign(
                    tuple(t if wanted[i] else discard(i, t) for i, t in enumerate(targets)), value
                )
                live = live.difference(targets).union(_inputs(statement))
            case If(condition, then, otherwise):
                then, first = drop_dead_stores(then, live, jumps)
                otherwise, second = drop_dead_stores(otherwise, live, jumps)
                if not then and not otherwise:
                    continue
                statement, live = If(condition, then, otherwise), first.union(second, mentioned([condition]))
            case Loop():
                statement, live = _sweep_loop(statement, live)
                if not statement.body:
                    continue
        kept.append(statement)
    return tuple(reversed(kept)), live


def _sweep_loop(loop: Loop, after: Live) -> tuple[Loop, Live]:
    carried = after
    while True:
        body, needed = drop_dead_stores(loop.body, carried, {"break": after, "continue": carried})
        needed -= {loop.counter}
        if needed <= carried:
            return replace(loop, body=body), carried.union(mentioned([loop.start, loop.stop]) if body else ())
        carried |= needed


def reads_first(block: Sequence[Statement], variable: Variable) -> bool | None:
    """True if some path reads the variable before writing it; False if every path writes it or leaves."""
    for statement in block:
        match statement:
            case Assign(targets):
                if variable in _inputs(statement):
                    return True
                if variable in targets:
                    return False
            case If(condition, then, otherwise):
                arms = reads_first(then, variable), reads_first(otherwise, variable)
                if variable in mentioned([condition]) or any(arms):
                    return True
                if arms == (False, False):
                    return False
            case Loop(_, start, stop, body):
                if variable in mentioned([start, stop]) or reads_first(body, variable):
                    return True
            case _:
                return variable in mentioned([statement])
    return None


def is_rewritten(block: Sequence[Statement], variable: Variable) -> bool:
    """Say whether some path writes the variable twice."""
    return _writes(block, variable, 0)[0]


def _writes(block: Sequence[Statement], variable: Variable, count: int) -> tuple[bool, int]:
    """Return whether a path writes twice, and the most writes on a path that has not returned."""
    for statement in block:
        twice = False
        match statement:
            case Assign(targets):
                count += variable in targets
            case If(_, then, otherwise):
                arms = [(arm, *_writes(arm, variable, count)) for arm in (then, otherwise)]
                twice = any(again for _, again, _ in arms)
                count = max(0 if ends(arm) and isinstance(arm[-1], Return) else n for arm, _, n in arms)
            case Loop(body=body):
                twice = variable in assigned(body)
        if twice or count > 1:
            return True, count
    return False, count
