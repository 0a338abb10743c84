"""CSV and its relatives. pyarrow parses the rows; Python's `csv` finds the header and, after an error, the line."""

import csv
import functools
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fastmetrics.errors import InputError, Message, mention
from fastmetrics.files.headers import (
    SEPARATORS,
    SPACES,
    find_layout,
    headless_layout,
    likely_headers,
    records_of,
)
from fastmetrics.files.lending import lent
from fastmetrics.files.lines import LONGEST_ROW, SingleSpaced, codec_name, wrong_encoding
from fastmetrics.files.numerals import marks_shown
from fastmetrics.files.quotes import Counted, LineCount, first_holding_rows, header_holds_rows
from fastmetrics.files.selection import positions_of, select
from fastmetrics.files.source import HEADER_ROWS, Source, fold, has_text, late_header, unknown_columns
from fastmetrics.typing import Array

LATE_HEADER_SEARCH = 8 << 20
"""How many characters are searched for a header past the limit, so that the refusal can say where it is."""
JSON_LINE = re.compile(r'^\{\s*"[^"\n]*"\s*:', re.MULTILINE)


class Delimited(Source):
    def __init__(
        self, open_bytes: Callable[[], Any], wanted: Sequence[str], encoding: str, no_header: bool = False
    ) -> None:
        self.open_bytes = open_bytes
        self.file_encoding = codec_name(encoding)
        self.encoding = self.file_encoding
        """That of `open_bytes`."""
        head = self._head()
        layout = headless_layout(head, wanted) if no_header else find_layout(head, wanted)
        if layout is None:
            raise self._no_header(head, likely_headers(head), wanted)
        self.separator = layout.separator
        self.header_lines = layout.header_lines
        self.matches = layout.matches
        self.names = layout.names
        self.n_named = len(layout.names)
        self.width = layout.width
        self.width_set_by = mention("most rows have" if no_header else "the header has")
        if header_holds_rows(layout.names, self.separator):
            raise self._stray_quote(mention("The header"))
        if self.separator == SPACES:
            self.open_bytes = lambda: io.BufferedReader(SingleSpaced(open_bytes, codec_name(encoding)))
            self.encoding = "utf-8"

    def _head(self) -> str:
        """The whole lines in which the header must be."""
        with self._text() as text:
            head = text.read(LONGEST_ROW)
        is_cut = len(head) == LONGEST_ROW
        head = head.removeprefix("\ufeff")
        if is_cut:  # half a row could pass for a header with fewer columns
            last_break = max(head.rfind("\n"), head.rfind("\r"))
            head = head[: last_break + 1]
        return head

    def _no_header(self, head: str, rows: list[list[str]], wanted: Sequence[str]) -> InputError:
        with self._text() as text:
            searched = text.read(LATE_HEADER_SEARCH)
        line = _line_with_columns(searched, wanted)
        if line is not None and line > min(HEADER_ROWS, len(head.splitlines())):
            return late_header(mention("line {line}", line=line))
        if JSON_LINE.search(head):
            return InputError("The file looks like JSON Lines, but other text comes first; remove those lines.")
        advice = ""
        if not head[:200].isascii() or "\0" in head:
            advice = mention(" If they look garbled, pass {encoding=}.")
        if len(searched) == LATE_HEADER_SEARCH:
            if not head:
                return late_header(mention("line 1 or later"))
            advice = Message(
                advice,
                mention(" The header must be within the first {header_rows:,} rows and 1 MB.", header_rows=HEADER_ROWS),
            )
        return unknown_columns(rows, wanted, advice)

    @contextmanager
    def _text(self) -> Iterator[Any]:
        try:
            with io.TextIOWrapper(self.open_bytes(), self.encoding, newline="") as text:
                yield text
        except UnicodeError:
            raise wrong_encoding(self.file_encoding) from None

    def _parsed_by(self, parse: Callable[..., Any], positions: Sequence[int], count: LineCount | None) -> Any:
        def on_ragged(row: Any) -> str:
            content = row.text.replace(self.separator, "").replace('""', "")
            return "error" if content.strip() else "skip"

        names = [str(position) for position in range(self.width)]
        options = {
            "read_options": pa.csv.ReadOptions(
                skip_rows=self.header_lines, column_names=names, encoding=self.encoding, block_size=LONGEST_ROW
            ),
            "parse_options": pa.csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=lent(on_ragged)
            ),
            "convert_options": pa.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), include_columns=[names[each] for each in positions]
            ),
        }
        file = self.open_bytes() if count is None else Counted(self.open_bytes(), count)
        return parse(file if isinstance(file, pa.NativeFile) else lent(file), **options)

    def _tables(self, positions: Sequence[int], whole: bool, count: LineCount | None = None) -> Iterator[Any]:
        try:
            if whole:
                yield self._parsed_by(pa.csv.read_csv, positions, count)
            else:
                yield from map(pa.table, self._parsed_by(pa.csv.open_csv, positions, count))
        except (pa.ArrowInvalid, UnicodeError) as error:
            n_rows = self._check_rows()  # which raises if it can name the line
            if n_rows:
                raise InputError(
                    mention("The file cannot be parsed ({error}). A row may take up to 1 MB.", error=error)
                ) from None

    def batches(self, whole: bool) -> Iterator[list[Any]]:
        unnamed = range(self.n_named, self.width)
        last_position = self.width - 1
        last_cell = ""
        positions = positions_of(self.matches)
        start = 0
        count = LineCount()
        for table in self._tables(sorted({*positions, *unnamed, last_position}), whole, count):
            if len(table):
                if not all(_empty(table[str(position)]).all() for position in unnamed):
                    self._check_rows()
                last_cell = table.columns[-1][-1].as_py()
                stored = {position: table[str(position)] for position in positions}
                yield select(self.matches, stored, self.where, start)
                start += len(table)
        if "\n" in last_cell or "\r" in last_cell:  # pyarrow lets a quote that never closes swallow the last rows
            self._check_rows()
        if count.has_quotes and count.n_lines > self.header_lines + start:
            self._check_cells_of_several_lines()

    def _check_cells_of_several_lines(self) -> None:
        """Two stray quotes make one cell of all the rows between them, and the row that is left looks whole."""
        start = 0
        for table in self._tables(range(self.width), whole=False):
            row = first_holding_rows(table, self.separator, positions_of(self.matches))
            if row is not None:
                raise self._stray_quote(self.where(start + row))
            start += len(table)

    @staticmethod
    def _stray_quote(line: str) -> InputError:
        return InputError(
            mention(
                "{line} opens a quote that closes only in a later row, so the rows between would be read as one cell. "
                "Remove that quote, or save the file with every cell that holds one in quotes, and its own doubled.",
                line=line,
            )
        )

    def decimal_marks(self) -> set[str]:
        tables = self._tables(range(self.width), whole=False)
        marks = {mark for table in tables for column in table.columns for mark in marks_shown(column)}
        are_commas_taken = self.separator == "," and self.width > 1
        return marks | {"."} if are_commas_taken else marks

    def _check_rows(self) -> int:
        """Parse the whole file slowly, to raise at a malformed row. Returns the number of rows."""
        return sum(1 for _ in self._row_lines())

    def _row_lines(self) -> Iterator[int]:
        """The line on which each row starts, for the rows that pyarrow gives. Raises at a malformed one."""
        with self._text() as text:
            for _ in range(self.header_lines):
                text.readline()
            line = self.header_lines + 1
            has_ended = False

            def lines() -> Iterator[str]:
                nonlocal has_ended
                yield from text
                has_ended = True

            try:
                for record in records_of(lines(), self.separator):
                    cells = record.cells
                    if has_ended:  # only an open quote makes the reader look past the last line
                        raise csv.Error
                    if len(cells) == self.width and not has_text(cells[self.n_named :]):
                        yield line
                    elif has_text(cells):
                        raise self._ragged_row(line, cells)
                    line = self.header_lines + record.last_line + 1
            except csv.Error:
                raise InputError(
                    mention("line {line} opens a quote that does not close, or has a huge cell; mend it.", line=line)
                ) from None

    def _ragged_row(self, line: int, cells: list[str]) -> InputError:
        advice = mention(
            "Remove or complete it, and quote any cell that holds {separator!r}.", separator=self.separator
        )
        if len(cells) == self.width == self.n_named + 1:
            advice = Message(
                advice, " If each row starts with a row name, as R writes them, add a heading for those first."
            )
        return InputError(
            mention(
                "line {line} has {count} cell(s) but {width_set_by} {n_named}: {cells!r}. {advice}",
                line=line,
                count=len(cells),
                width_set_by=self.width_set_by,
                n_named=self.n_named,
                cells=self.separator.join(cells)[:80],
                advice=advice,
            )
        )

    def where(self, row: int) -> str:
        return mention("line {line}", line=next(islice(self._row_lines(), row, None)))

    def places_among_empty_lines(self) -> Array | None:
        if self.width > 1:
            return None
        with self._text() as text:
            lines = text.read().rstrip()
        if not any(empty_line in lines for empty_line in ("\n\n", "\n\r", "\r\r")) and lines[:1] not in "\r\n":
            return None
        return np.fromiter(self._row_lines(), np.int64) - self.header_lines - 1

    def blank(self, rows: Array) -> Array:
        known = self._blank_rows  # ascending, so a batch costs its own rows and not the whole file's
        return np.searchsorted(known, rows, "right") > np.searchsorted(known, rows, "left")

    @functools.cached_property
    def _blank_rows(self) -> Array:
        found = []
        start = 0
        for table in self._tables(range(self.width), whole=False):
            is_blank = np.logical_and.reduce([_empty(column) for column in table.columns])
            found.append(start + np.flatnonzero(is_blank))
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
            for separator in SEPARATORS + SPACES:
                if set(map(fold, wanted)) <= set(map(fold, line.split(separator))):
                    return number
    return None
