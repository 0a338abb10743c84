"""CSV and its relatives. pyarrow parses the rows; Python's `csv` finds the header and, after an error, the line."""

import codecs
import csv
import functools
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastmetrics.errors import InputError
from fastmetrics.inputs.files.source import HEADER_ROWS, Source, find_columns, fold, late_header, unknown_columns
from fastmetrics.kernels.compiler import Array

SEPARATORS = ",;\t|"
LONGEST_ROW = 1 << 20
LATE_HEADER_SEARCH = 8 << 20
"""How many characters are searched for a header past the limit, so that the refusal can say where it is."""
Record = tuple[int, int, list[str]]
"""The first and last line of a row, and its cells."""


class Delimited(Source):
    def __init__(self, open_bytes: Callable[[], Any], wanted: Sequence[str], encoding: str) -> None:
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise InputError(f"--encoding {encoding!r} is unknown; try utf-8, gbk, utf-16 or cp1252.") from None
        self.open_bytes, self.encoding = open_bytes, codecs.lookup(encoding).name.removesuffix("-sig")
        with self._text() as text:
            head = text.read(LONGEST_ROW)
            is_cut = len(head) == LONGEST_ROW
        head = head.removeprefix("\ufeff")
        if is_cut:  # half a row could pass for a header with fewer columns
            head = head[: max(head.rfind("\n"), head.rfind("\r")) + 1]
        seen = []
        for lines in (HEADER_ROWS // 100, HEADER_ROWS):
            seen = sorted((*record, each) for each in SEPARATORS for record in _first_records(head, each, lines))
            for _, self.header_lines, header, self.separator in seen:
                if positions := find_columns(header, wanted):
                    self.positions, self.named = positions, len(header)
                    self.width = self._width(head, header)
                    return
        raise self._no_header(head, [cells for _, _, cells, _ in seen], wanted)

    def _no_header(self, head: str, rows: list[list[str]], wanted: Sequence[str]) -> InputError:
        with self._text() as text:
            searched = text.read(LATE_HEADER_SEARCH)
        line = _line_with_columns(searched, wanted)
        if line is not None and line > min(HEADER_ROWS, len(head.splitlines())):
            return late_header(f"line {line}")
        advice = ""
        if not head[:200].isascii() or "\0" in head:
            advice = " If they look garbled, pass --encoding."
        if len(searched) == LATE_HEADER_SEARCH:
            if not head:
                return late_header("line 1 or later")
            advice += f" The header must be within the first {HEADER_ROWS:,} rows and 1 MB."
        return unknown_columns(rows, wanted, advice)

    def _width(self, head: str, header: list[str]) -> int:
        """The cells in a row: the header's, unless only the header or only the rows end with separators."""
        rows = (
            cells for first, _, cells in _first_records(head, self.separator, HEADER_ROWS) if first > self.header_lines
        )
        row = next((cells for cells in rows if "".join(cells).strip()), header)
        spare = header[len(row) :] + row[len(header) :]
        return len(header) if "".join(spare).strip() else len(row)

    @contextmanager
    def _text(self) -> Iterator[Any]:
        try:
            with io.TextIOWrapper(self.open_bytes(), self.encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise InputError(
                f"The file is not {self.encoding} text. Pass its encoding with --encoding: often gbk for Chinese, "
                "cp1252 for Western European, or utf-16 for Excel's Unicode text."
            ) from None

    def _tables(self, positions: Sequence[int], whole: bool) -> Iterator[Any]:
        def on_ragged(row: Any) -> str:
            return "error" if row.text.replace(self.separator, "").replace('""', "").strip() else "skip"

        names = [str(position) for position in range(self.width)]
        options = {
            "read_options": pa.csv.ReadOptions(
                skip_rows=self.header_lines, column_names=names, encoding=self.encoding, block_size=LONGEST_ROW
            ),
            "parse_options": pa.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            "convert_options": pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=[names[each] for each in positions]
            ),
        }
        try:
            if whole:
                yield pa.csv.read_csv(self.open_bytes(), **options)
            else:
                yield from (pa.table(batch) for batch in pa.csv.open_csv(self.open_bytes(), **options))
        except (pa.ArrowInvalid, UnicodeError) as error:
            if sum(1 for _ in self._rows()):  # which raises if it can name the line
                raise InputError(f"The file cannot be parsed ({error}). A row may take up to 1 MB.") from None

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        unnamed, last_cell = range(self.named, self.width), ""
        for table in self._tables(sorted({*self.positions, *unnamed, self.width - 1}), whole):
            if len(table):
                if not all(_empty(table[str(position)]).all() for position in unnamed):
                    sum(1 for _ in self._rows())
                last_cell = table.columns[-1][-1].as_py()
                yield [table[str(position)] for position in self.positions]
        if "\n" in last_cell or "\r" in last_cell:  # pyarrow lets a quote that never closes swallow the last rows
            sum(1 for _ in self._rows())

    def _rows(self) -> Iterator[int]:
        """The line on which each row starts, for the rows that pyarrow gives. Raises at a malformed one."""
        with self._text() as text:
            for _ in range(self.header_lines):
                text.readline()
            ended, line = [], self.header_lines + 1

            def lines() -> Iterator[str]:
                yield from text
                ended.append(True)

            try:
                for _, last, cells in _records(lines(), self.separator):
                    if ended:  # only an open quote makes the reader look past the last line
                        raise csv.Error
                    if len(cells) == self.width and not "".join(cells[self.named :]).strip():
                        yield line
                    elif "".join(cells).strip():
                        raise InputError(
                            f"line {line} has {len(cells)} cell(s) but the header has {self.named}: "
                            f"{self.separator.join(cells)[:80]!r}. Remove or complete it, and quote any cell that "
                            f"holds {self.separator!r}."
                        )
                    line = self.header_lines + last + 1
            except csv.Error:
                raise InputError(
                    f"line {line} opens a quote that does not close, or has a huge cell; mend it."
                ) from None

    def where(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None))}"

    def blank(self, rows: Array) -> Array:
        known = self._blank_rows  # ascending, so a batch costs its own rows and not the whole file's
        return np.searchsorted(known, rows, "right") > np.searchsorted(known, rows, "left")

    @functools.cached_property
    def _blank_rows(self) -> Array:
        found, start = [], 0
        for table in self._tables(range(self.width), whole=False):
            found.append(start + np.flatnonzero(np.logical_and.reduce([_empty(each) for each in table.columns])))
            start += len(table)
        return np.concatenate(found)


def _empty(cells: Any) -> Array:
    return pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy()


def _line_with_columns(text: str, wanted: Sequence[str]) -> int | None:
    """The first line that would serve as the header."""
    words = [word for name in wanted for word in fold(name).split()]
    folded = text.casefold()
    if not all(word in folded for word in words):
        return None
    for number, line in enumerate(io.StringIO(folded, newline=""), start=1):
        if all(word in line for word in words):
            for separator in SEPARATORS:
                if set(map(fold, wanted)) <= set(map(fold, line.split(separator))):
                    return number
    return None


def _records(lines: Any, separator: str) -> Iterator[Record]:
    reader, last = csv.reader(lines, delimiter=separator), 0
    for cells in reader:
        yield last + 1, reader.line_num, cells
        last = reader.line_num


def _first_records(head: str, separator: str, most: int) -> Iterator[Record]:
    with suppress(csv.Error):  # with the wrong separator, a quote may seem to run on
        yield from islice(_records(io.StringIO(head, newline=""), separator), most)
