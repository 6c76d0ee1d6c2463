"""What an exported file offers, in no language yet."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, cast

from symtrunc.kernel.nodes import Call, Expression, Type, Variable
from symtrunc.kernel.status import Status

_MEANINGS = {
    Status.CONTINUE: "keep sampling",
    Status.H0: "stop and accept H0",
    Status.H1: "stop and accept H1",
    Status.NEITHER: "stop: the data rule out both hypotheses",
    Status.IMPOSSIBLE: "no parameter in the prior's support allows the data",
    Status.INVALID: "an observation is outside the sample space, or a cost outside (0, 1)",
    Status.FAILED: "a numerical method did not converge",
}
# What `decide` returns, in the order of the codes, and what each means.
OUTCOMES = {s.name if s in (Status.H0, Status.H1) else s.name.lower(): _MEANINGS[s] for s in Status}
OUTCOME = cast(Type, "outcome")  # a type that exported files alone have; a literal holds its code
COSTS = (Variable("c0#cost"), Variable("c1#cost"))


@dataclass(frozen=True)
class Vector:
    """Arguments that C takes as one array, and the other languages one by one."""

    name: str
    items: tuple[Variable, ...]


def flattened(arguments: Iterable[Variable | Vector]) -> tuple[Variable, ...]:
    return tuple(*(each.items if isinstance(each, Vector) else [each]) for each in arguments)


@dataclass(frozen=True)
class Entry:
    """A public function. Its `call` is in its arguments and, unless `role` is "plain", the state's fields.

    "update" stores the results in the first fields, "decide" returns an outcome, and the others the results.
    """

    name: str
    comment: str
    role: Literal["plain", "update", "read", "decide"]
    arguments: tuple[Variable | Vector, ...]
    call: Call

    @property
    def parameters(self) -> tuple[Variable, ...]:
        return flattened(self.arguments)

    @property
    def size(self) -> int:
        return len(self.call.function.results)

    @property
    def method(self) -> str:
        """The name where the state's functions have a scope of their own."""
        return self.name.removeprefix("state_")


@dataclass(frozen=True)
class Interface:
    """`fields` are the state's, with their first values; those may be `constants`, which a new state takes.

    `title` and `description` are raw text. If the file checks itself, an entry is called "self_test".
    """

    name: str
    title: str
    description: tuple[str, ...]
    observation: tuple[Variable, ...]
    constants: tuple[Variable, ...]
    fields: Mapping[Variable, Expression]
    entries: tuple[Entry, ...]

    @property
    def tests_itself(self) -> bool:
        return any(entry.name == "self_test" for entry in self.entries)
