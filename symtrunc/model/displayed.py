"""How a value shows itself in a terminal and in a notebook."""

from typing import Any, Literal

lazy from symtrunc.report.display import shown

type Form = Literal["text", "markdown", "latex"]


class Displayed:
    """Leaves the writing to `report`, a later stage that is imported only when something is shown."""

    def _shown(self, form: Form) -> str:
        return shown(self, form)

    def __str__(self) -> str:
        return self._shown("text").rstrip()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_markdown_(self) -> str:
        return self._shown("markdown")

    def _repr_latex_(self) -> str:
        return self._shown("latex")
