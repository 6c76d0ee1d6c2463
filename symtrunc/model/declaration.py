"""What a family and a problem share: they are immutable, and know themselves in real symbols."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from sympy import Symbol

from symtrunc.model.displayed import Displayed
from symtrunc.model.inputs import restate


@dataclass(frozen=True, init=False)
class Declaration(Displayed):
    """Fields are in the caller's own symbols; all analysis is done on a twin in real symbols."""

    def with_real_symbols(self) -> Self:
        """Return the same declaration with each symbol replaced by `Symbol(name, real=True)`."""
        twin: Self = vars(self).get("_twin", self)
        return twin

    def _values(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _settle(self, originals: Mapping[Symbol, Symbol], **values: Any) -> None:
        """Set the fields from `values`, which are in real symbols."""
        renamed = {real: original for real, original in originals.items() if real != original}
        if renamed:
            twin = object.__new__(type(self))
            vars(twin).update(values)
            values = {name: _restated(value, renamed) for name, value in values.items()} | {"_twin": twin}
        vars(self).update(values)


def _restated(value: Any, originals: Mapping[Symbol, Symbol]) -> Any:
    if not isinstance(value, Declaration):
        return restate(value, originals)
    copy = object.__new__(type(value))
    copy._settle(originals, **value._values())
    return copy
