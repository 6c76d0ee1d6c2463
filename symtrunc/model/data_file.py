"""Read observations from a CSV or TSV stream, block by block and as they arrive."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from symtrunc.errors import DataError, LimitError
from symtrunc.model.data_layout import Layout, find_layout, is_blank, is_comment, trimmed
from symtrunc.model.data_numbers import read_number, shown_mark

BLOCK_BYTES = 2**17
MAX_LINE_LENGTH = 2**20
MAX_LINES_ABOVE_DATA = 200
SUMMARY_LABELS = ("total", "subtotal", "grand total", "sum", "average", "mean", "median")


@dataclass(frozen=True)
class Block:
    """Observations, one a row, and the line of the file that each starts on (from 1)."""

    values: NDArray[np.float64]
    lines: NDArray[np.int64]


def _batches(stream: io.BufferedIOBase) -> Iterator[list[str]]:
    """Whole lines, as many at a time as have arrived."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    rest = ""
    try:
        while chunk := stream.read1(BLOCK_BYTES):
            *lines, rest = (rest + decoder.decode(chunk)).split("\n")
            if len(rest) > MAX_LINE_LENGTH:
                raise LimitError(f"a line has over {MAX_LINE_LENGTH} characters. Put one observation a line")
            if lines:
                yield lines
        rest += decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        raise DataError("this is not UTF-8 text. Save it as CSV in UTF-8") from None
    if rest:
        yield [rest.removesuffix("\n")]


class DataFile:
    """The blocks of a stream, to be iterated once.

    A faulty row raises only after the rows above it were yielded: a test that stops earlier never meets it.
    `columns` are names, or numbers from 1; `skip` lines are dropped from the top.
    """

    def __init__(
        self,
        stream: io.BufferedIOBase,
        coordinates: Sequence[str],
        columns: Sequence[str] = (),
        decimal: str | None = None,
        skip: int = 0,
    ) -> None:
        if columns and len(columns) != len(coordinates):
            raise DataError(
                f"an observation is {', '.join(coordinates)}: give --column {len(coordinates)} time(s), "
                f"not {len(columns)}"
            )
        self._batches = _batches(stream)
        self._mark, self._stated = decimal, decimal is not None
        self._lines_read = 0
        top: list[str] = []
        for batch in self._batches:
            dropped = min(skip - self._lines_read, len(batch))
            self._lines_read += dropped
            top += batch[dropped:]
            try:
                layout = find_layout(top[:MAX_LINES_ABOVE_DATA], coordinates, columns, decimal, skip)
            except csv.Error as error:
                raise DataError(f"the top of the file is not CSV: {error}") from error
            if layout:
                break
            if len(top) >= MAX_LINES_ABOVE_DATA:
                raise DataError(
                    f"there is no number in the first {MAX_LINES_ABOVE_DATA} lines. "
                    "If the data start lower, give --skip"
                )
        else:
            raise DataError("there are no observations: no line holds a number")
        self.layout: Layout = layout
        self._lines_read += layout.start
        self._first_line = self._lines_read + 1
        self._first_batch = top[layout.start :]

    def notes(self, last_line: int, count: int) -> Iterator[str]:
        """What was inferred or passed over in reading `count` observations, up to `last_line`."""
        layout = self.layout
        if layout.inferred:
            yield f"read column {', '.join(map(layout.label, layout.columns))} from row {self._first_line} on"
        if self._mark == "," and not self._stated:
            yield "commas were read as decimal marks"
        if (passed := last_line - self._first_line + 1 - count) > 0:
            yield f"{passed} line(s) among the data held no observation"

    def __iter__(self) -> Iterator[Block]:
        yield from self._row_by_row(self._first_batch)
        for batch in self._batches:
            if block := self._at_once(batch):
                self._lines_read += len(batch)
                yield block
            else:
                yield from self._row_by_row(batch)

    def _at_once(self, batch: list[str]) -> Block | None:
        """Read regular lines with NumPy's parser. None leaves anything doubtful to `_row_by_row`."""
        layout, text = self.layout, "\n".join(batch)
        lowered = text.lower()
        if text.count('"') % 2 or "# " in text or not text.strip():
            return None
        if any(label in lowered and re.search(rf"{label}\b", lowered) for label in SUMMARY_LABELS):
            return None
        if self._mark != ".":  # a point is then spoilt, so that it fails in the columns that are read
            text = text.replace(".", "!")
            if self._mark == "," != layout.separator:
                if re.search(r",(?!\d)", text):
                    return None
                text = text.replace(",", ".")
            batch = text.split("\n")
        separator = None if layout.separator == " " else layout.separator
        kinds = ["f8" if column in layout.columns else "U1" for column in range(layout.width)]
        if separator and text.count(separator + "\n") == len(batch) - 1 and text.endswith(separator):
            batch = [line[:-1] for line in batch]
        if not any(batch):
            return None
        try:
            fields = [(str(column), kind) for column, kind in enumerate(kinds)]
            table = np.loadtxt(batch, fields, comments=None, delimiter=separator, quotechar='"', ndmin=1)
        except ValueError:
            return None
        values = np.column_stack([table[str(column)] for column in layout.columns])
        filled = np.arange(len(batch)) if len(values) == len(batch) else np.flatnonzero([*map(len, batch)])
        if len(values) != len(filled) or not np.isfinite(values).all():
            return None
        return Block(values, filled + self._lines_read + 1)

    def _records(self, batch: list[str]) -> Iterator[tuple[int, list[str]]]:
        """The rows that start in a batch, with their lines. A quoted cell may run on into later batches."""
        separator, position = self.layout.separator, 0

        def lines() -> Iterator[str]:
            nonlocal position
            while position < len(batch) or (more := next(self._batches, None)):
                if position == len(batch):
                    batch.extend(more or ())
                position += 1
                line = batch[position - 1]
                yield (line.strip() if separator == " " else line.rstrip(" ")) + "\n"

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True)
        while position < len(batch):
            if is_blank(batch[position]) or is_comment(batch[position]):
                position += 1
                continue
            line = self._lines_read + position + 1
            try:
                yield line, next(reader)
            except csv.Error as error:
                raise DataError(f"row {line}: a quotation mark is out of place ({error})") from error
        self._lines_read += len(batch)

    def _cells(self, line: int, record: list[str]) -> list[str]:
        layout, cells = self.layout, trimmed(record)
        if len(cells) > layout.width or len(record) < layout.width:
            count = len(cells) if len(cells) > layout.width else len(record)
            model = "the header" if layout.header else "the first row"
            raise DataError(f"row {line} has {count} cell(s), but {model} has {layout.width}")
        label = next(filter(None, cells), "")
        if label.lower().rstrip(":") in SUMMARY_LABELS:
            raise DataError(f"row {line} is labelled {label!r}, so it is not an observation. Delete it")
        return [record[column].strip() for column in layout.columns]

    def _row_by_row(self, batch: list[str]) -> Iterator[Block]:
        rows: dict[int, list[str]] = {}
        fault = None
        try:
            for line, record in self._records(batch):
                rows[line] = self._cells(line, record)
        except DataError as error:
            fault = error
        if self._mark is None:
            cells = [*row for row in rows.values()]
            # Semicolons come from the spreadsheets that write a thousand as 1.000.
            pointed = self.layout.separator != ";" and any("." in cell for cell in cells)
            self._mark = shown_mark(cells) or ("." if pointed else None)
        values = []
        try:
            for line, cells in rows.items():
                values.append([self._number(line, *entry) for entry in enumerate(cells)])
        except DataError as error:
            fault = error
        if values:
            yield Block(np.array(values), np.fromiter(islice(rows, len(values)), np.int64))
        if fault:
            raise fault

    def _number(self, line: int, coordinate: int, cell: str) -> float:
        try:
            return read_number(cell, self._mark, self._stated)
        except DataError as error:
            column = self.layout.label(self.layout.columns[coordinate])
            raise DataError(f"row {line}, column {column}: {error}") from None
