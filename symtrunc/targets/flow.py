"""Where variables are read and written."""

from collections.abc import Iterable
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

type Live = frozenset[Variable | Array]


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


def read_unset(block: Block) -> set[Variable | Array]:
    """Return what some path through the block reads before the block has written it."""
    found: set[Variable | Array] = set()

    def follow(block: Block, written: set[Variable | Element]) -> set[Variable | Element]:
        written = set(written)
        for statement in block:
            match statement:
                case Assign(targets):
                    found.update(v for v in _inputs(statement) if v not in written)
                    written.update(targets)
                case If(condition, then, otherwise):
                    found.update(v for v in mentioned([condition]) if v not in written)
                    first, second = follow(then, written), follow(otherwise, written)
                    written = second if ends(then) else first if ends(otherwise) else first & second
                case Loop(counter, start, stop, body):
                    found.update(v for v in mentioned([start, stop]) if v not in written)
                    follow(body, written | {counter})
                case _:
                    found.update(v for v in mentioned([statement]) if v not in written)
        return written

    follow(block, set())
    return found


def rewritten(block: Block) -> set[Variable]:
    """Return the variables that some path through the block writes twice."""
    found: set[Variable] = set()

    def follow(block: Block, written: set[Variable]) -> set[Variable]:
        written = set(written)
        for statement in block:
            if isinstance(statement, If):
                arms = statement.then, statement.otherwise
                written = set().union(*(follow(arm, written) for arm in arms))
            else:
                targets = assigned([statement])
                found.update(targets if isinstance(statement, Loop) else written.intersection(targets))
                written = set() if isinstance(statement, Return | Jump) else written.union(targets)
        return written

    follow(block, set())
    return found
