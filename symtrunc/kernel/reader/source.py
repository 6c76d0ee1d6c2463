"""The text of a routine, and its signature."""

import ast
import inspect
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from symtrunc.kernel.nodes import (
    Function,
    Type,
)

TYPES: dict[str, Type] = {"float": "real", "int": "int", "bool": "bool"}


class RoutineError(Exception):
    """A routine steps outside the subset of Python that can be read."""


@dataclass(frozen=True, eq=False)
class Source(ABC):
    source: Callable[..., Any]
    native: str | Callable[..., Any] | None = None
    rare: bool = False

    @abstractmethod
    def function(self, **fixed: Any) -> Function:
        """Return the Function for these keyword-only parameters and sizes of packs."""

    @cached_property
    def lines(self) -> list[str]:
        return textwrap.dedent(inspect.getsource(self.source)).splitlines()

    @cached_property
    def definition(self) -> ast.FunctionDef:
        (definition,) = ast.parse("\n".join(self.lines)).body
        assert isinstance(definition, ast.FunctionDef)
        return definition

    @cached_property
    def parameters(self) -> dict[str, Type | None]:
        """The type of each run-time parameter; None for a pack."""
        given = self.definition.args
        types = {a.arg: TYPES.get(ast.unparse(a.annotation or a)) for a in (*given.posonlyargs, *given.args)}
        return types | ({given.vararg.arg: None} if given.vararg else {})
