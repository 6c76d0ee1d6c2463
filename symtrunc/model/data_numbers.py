"""Numbers as data files spell them: a decimal point or comma, grouped digits, TRUE and FALSE."""

import math
import re
from collections.abc import Iterable

from symtrunc.errors import DataError

_NAMES = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_TRUTH = {"true": 1.0, "false": 0.0}
_MISSING = re.compile(r"|[-–—?.]|n/?a|nan|null|none|missing|<na>|#n/a", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#{2,}")
# 1,234 and 1.234 are each a number under either mark.
_TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPING = {mark: re.compile(rf"[{other}'’ \u00a0\u2009\u202f]") for mark, other in _OTHER.items()}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:{grouping.pattern}\d{{3}})+)(?:{fraction})?|[{mark}]\d+)"
        r"(?:[eE][-+−]?\d+)?"
    )
    for (mark, grouping), fraction in zip(_GROUPING.items(), (r"\.\d*", r",\d+"), strict=True)
}


def is_number(cell: str) -> bool:
    """Whether the cell is a number under one decimal mark or the other."""
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values()) or cell.lower() in _TRUTH


def is_value(cell: str) -> bool:
    """Whether the cell stands where a number should, so that its line cannot pass for a header or a title."""
    return bool(
        is_number(cell)
        or (cell and _MISSING.fullmatch(cell))
        or _SPREADSHEET_ERROR.fullmatch(cell)
        or re.fullmatch(r"[-+−]?(inf|infinity|∞)|[-+−<>~$€£(']*\.?\d[\d.,]*\s?\S{0,3}", cell, re.IGNORECASE)
    )


def shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
    return None


def read_number(cell: str, mark: str | None, stated: bool) -> float:
    """Read a cell under the file's decimal mark: None while unknown, and `stated` if the user gave it."""
    if _TWO_READINGS.fullmatch(cell) and not stated and (mark is None or mark not in cell):
        raise DataError(
            f"{cell!r} is ambiguous, as its {_NAMES[cell[-4]]} may mark decimals or thousands. "
            "Give the decimal mark with --decimal . or --decimal ,"
        )
    mark = mark or "."
    if _NUMBER[mark].fullmatch(cell):
        value = float(_GROUPING[mark].sub("", cell).replace(",", ".").replace("−", "-"))
        if math.isinf(value):
            raise DataError(f"{cell[:40]!r} is too large for floating point")
        return value
    if cell.lower() in _TRUTH:
        return _TRUTH[cell.lower()]
    if _MISSING.fullmatch(cell):
        raise DataError(f"the value is missing{f' ({cell!r})' if cell else ''}. Fill it in or delete the row")
    if is_number(cell):
        raise DataError(f"{cell!r} does not fit the file's decimal mark, which is a {_NAMES[mark]}")
    raise DataError(f"{cell[:40]!r} is not a finite number")
