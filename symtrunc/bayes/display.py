"""How a result shows itself in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from html import escape


class Tabular(ABC):
    """A sentence or two, over a table whose first row is its head."""

    @abstractmethod
    def _heading(self) -> str: ...

    @abstractmethod
    def _rows(self) -> Sequence[Sequence[str]]: ...

    def __repr__(self) -> str:
        rows = self._rows()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  " + "  ".join(map(str.rjust, row, widths, strict=True)) for row in rows)
        return "\n".join([self._heading(), *lines])

    def _repr_html_(self) -> str:
        rows = "".join(
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for index, row in enumerate(self._rows())
            for tag in ["td" if index else "th"]
        )
        return f"<p>{escape(self._heading())}</p>" + f"<table>{rows}</table>" * bool(rows)
