"""Find, from the top of a data file, its separator, its header and the columns that hold the observations."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from symtrunc.errors import DataError
from symtrunc.model.data_numbers import is_number, is_value

# A header with one of these names, or with none, marks a column that numbers the rows.
ROW_LABELS = frozenset({"", "rownames", "row names", "row", "index", "id", "#", "unnamed: 0"})
SEPARATORS = ("\t", ";", "|", ",", " ")
ONE_COLUMN = "\t"


@dataclass(frozen=True)
class Layout:
    """Positions count from 0. `start` is the line after the header, or else the first line of data."""

    separator: str
    width: int
    header: tuple[str, ...] | None
    start: int
    columns: tuple[int, ...]
    inferred: bool
    """Whether the columns and the first row were found without the help of a name."""

    def label(self, column: int) -> str:
        return repr(self.header[column]) if self.header and self.header[column] else str(column + 1)


def is_comment(line: str) -> bool:
    """A comment needs a space after its #, since #N/A and #1 are cells."""
    return line.startswith("# ") or line == "#"


def is_blank(line: str) -> bool:
    return not line.strip().strip("".join(SEPARATORS))


def trimmed(cells: Sequence[str]) -> list[str]:
    """The cells without the space around them, and without the empty ones at the end."""
    stripped = [cell.strip() for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return stripped


def _split(line: str, separator: str) -> list[str]:
    line = line.removeprefix("# ")
    text = line.strip() if separator == " " else line
    return trimmed(next(csv.reader([text], delimiter=separator, skipinitialspace=True), []))


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _matches(name: str, header: Sequence[str]) -> list[int]:
    exact = [i for i, cell in enumerate(header) if cell == name]
    return exact or [i for i, cell in enumerate(header) if _key(cell) == _key(name)]


def _own_separator(line: str) -> str:
    """The separator that a line suggests by itself."""
    words = _split(line, " ")
    if "\t" not in line and len(words) > 1 and all(map(is_number, words)):
        return " "
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((separator for separator in SEPARATORS[:-1] if separator in unquoted), ONE_COLUMN)


def _numbers_the_columns(cells: Sequence[str]) -> bool:
    """Whether these are the cells of the header that pandas writes for unnamed columns."""
    return len(cells) > 1 and list(cells) == ["", *map(str, range(len(cells) - 1))]


def _is_data(line: str) -> bool:
    cells = _split(line, _own_separator(line))
    return not is_comment(line) and not _numbers_the_columns(cells) and any(map(is_value, cells))


def _shared_separator(header: str, row: str, one_column: bool) -> str | None:
    """The separator under which `header` can head `row`."""
    own = _own_separator(row)
    for separator in (own, *SEPARATORS):
        if len(_split(header, separator)) == len(_split(row, separator)) > 1:
            return separator
    if len(_split(header, own)) > 1 or len(_split(row, own)) == 1:
        return own
    return ONE_COLUMN if one_column and is_number(row.strip()) else None


def _named_header(lines: dict[int, str], names: Sequence[str]) -> tuple[int, str] | None:
    """The first line that holds all the names and fits the data under it, and its separator."""
    for number, line in lines.items():
        if all(map(is_number, _split(line, _own_separator(line)))):
            return None
        for separator in SEPARATORS:
            cells = _split(line, separator)
            if not all(_matches(name, cells) for name in names):
                continue
            below = (row for later, row in lines.items() if later > number and not is_comment(row))
            row = next((row for row in below if any(map(is_value, _split(row, separator)))), None)
            if row is None or (len(cells) > 1 and len(_split(row, separator)) > 1):
                return number, separator
            if len(cells) == 1 and _shared_separator(line, row, one_column=True) == ONE_COLUMN:
                return number, ONE_COLUMN
    return None


def _choose(name: str, header: Sequence[str] | None, width: int) -> int:
    found = _matches(name, header or ())
    if len(found) > 1:
        positions = " and ".join(str(column + 1) for column in found)
        raise DataError(f"columns {positions} are each named {name!r}. Give --column the number of one")
    if found:
        return found[0]
    if name in map(str, range(1, width + 1)):
        return int(name) - 1
    if header is None:
        raise DataError(f"there is no header, so no column {name!r}. Give --column a number, 1 to {width}")
    close = get_close_matches(name, header, n=1)
    hint = f". Did you mean {close[0]!r}?" if close else ""
    raise DataError(f"there is no column {name!r} among {', '.join(map(repr, header))}{hint}")


def _unchosen(coordinates: Sequence[str], header: Sequence[str] | None, row: Sequence[str]) -> list[int]:
    """The columns to read where none was asked for, if the file leaves no choice."""
    if header and all(_matches(name, header) for name in coordinates):
        return [_choose(name, header, len(header)) for name in coordinates]
    columns = [i for i in range(len(header or row)) if not header or _key(header[i]) not in ROW_LABELS]
    misplaced = header and any(
        _matches(name, header) not in ([], [column])
        for name, column in zip(coordinates, columns, strict=False)
    )
    if len(columns) == len(coordinates) and not misplaced:
        return columns
    found = f"the columns {', '.join(map(repr, header))}" if header else f"{len(row)} unnamed column(s)"
    message = f"an observation is {', '.join(coordinates)}, and the file has {found}"
    if len(header or row) >= len(coordinates):
        message += ". Choose with --column" + (", once for each coordinate" if len(coordinates) > 1 else "")
    if len(row) == 2 and is_number(",".join(row)) and len(coordinates) == 1:
        message += f". If {','.join(row)} is one number, give --decimal ,"
    raise DataError(message)


def _with_row_labels(lines: dict[int, str]) -> dict[int, str]:
    """R's write.table starts each row with a quoted label, and gives that column no cell in the header."""
    (number, header), (_, row), *_ = *lines.items(), (0, ""), (0, "")
    for separator in SEPARATORS:
        quoted = re.fullmatch(f'"[^"]*"([{separator}]"[^"]*")*', header) and re.match('"[^"]*"[^"]', row)
        if quoted and len(_split(row, separator)) == len(_split(header, separator)) + 1:
            return lines | {number: f'""{separator}{header}'}
    return lines


def _check_one_header(above: str, header: Sequence[str], separator: str, skip: int) -> None:
    """Refuse to guess between a title above a header, and a header above a row that holds no number."""
    cells = _split(above, separator)
    if not is_comment(above) and len(cells) == len(header) and all(len(cell.split()) < 3 for cell in cells):
        raise DataError(
            f"row {skip + 1} ({', '.join(header)}) holds no number. If it is the header, give --skip {skip}"
        )


def _check_not_spoilt(header: Sequence[str], row: int) -> None:
    """Refuse to take a faulty first observation, such as "about 0.5", for a header."""
    text = ", ".join(header)
    wordless = not any(map(str.isalpha, text)) and not _numbers_the_columns(header)
    if wordless or re.search(r"(?<![\w.(\[])\d+[.,]\d", text):
        raise DataError(f"row {row} ({text!r:.60}) is not a number. If it is a header, give --skip {row}")


def find_layout(
    top: Sequence[str], coordinates: Sequence[str], chosen: Sequence[str], decimal: str | None, skipped: int
) -> Layout | None:
    """The layout of a file with these lines after `skipped` others, or None until they reach the data."""
    lines = _with_row_labels({number: line for number, line in enumerate(top) if not is_blank(line)})
    names = chosen or coordinates
    by_number = any(name.isdecimal() for name in chosen)
    one_column = len(names) == 1 and (not by_number or decimal == ",")
    heading = None if by_number else _named_header(lines, names)
    named = heading is not None
    if heading:
        separator = heading[1]
        below = (number for number in lines if number > heading[0] and not is_comment(lines[number]))
        first = next(
            (number for number in below if any(map(is_value, _split(lines[number], separator)))), None
        )
    else:
        first = next((number for number, line in lines.items() if _is_data(line)), None)
    if first is None:
        return None
    if not heading:
        above = [number for number in lines if number < first]
        last = max([number for number in above if not is_comment(lines[number])] or above, default=None)
        if decimal == "," and one_column and is_number(lines[first].strip()):
            separator = ONE_COLUMN
            heading = None if last is None else (last, separator)
        elif last is not None and (shared := _shared_separator(lines[last], lines[first], one_column)):
            separator, heading = shared, (last, shared)
        else:
            separator = _own_separator(lines[first])
    header = tuple(_split(lines[heading[0]], separator)) if heading else None
    if heading and header is not None and not named:
        if not is_comment(lines[heading[0]]):
            _check_not_spoilt(header, skipped + heading[0] + 1)
        if heading[0] - 1 in lines:
            _check_one_header(lines[heading[0] - 1], header, separator, skipped + heading[0])
    row = _split(lines[first], separator)
    width = len(header or row)
    columns = [_choose(name, header, width) for name in chosen] or _unchosen(coordinates, header, row)
    if len(set(columns)) < len(columns):
        raise DataError("one column is chosen for two coordinates")
    start = heading[0] + 1 if heading else first
    inferred = not named and (start > 0 or width > len(columns))
    return Layout(separator, width, header, start, tuple(columns), inferred)
