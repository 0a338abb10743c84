"""How a text file is laid out: its separator, its header if it has one, and whether rows start with a row name.

R starts each row with a name that is its own, and gives that column no heading.
"""

import csv
import functools
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise, takewhile
from typing import Any, NamedTuple

from fastmetrics.errors import InputError
from fastmetrics.files.categories import meaning
from fastmetrics.files.lines import single_spaced
from fastmetrics.files.source import HEADER_ROWS, Match, find_columns, has_text, numbered_columns

SEPARATORS = ",;\t|"
SPACES = " "
"""Stands for any run of spaces and tabs."""
RAREST_IN_CELLS_FIRST = "\t;|," + SPACES
HEADER_SEARCHES = (HEADER_ROWS // 100, HEADER_ROWS)
"""The header is nearly always at the top, so a few rows are tried before all that are allowed."""
Rows = list[list[str]]


class Record(NamedTuple):
    """A row, which takes several lines if a quoted cell holds line breaks."""

    first_line: int
    last_line: int
    cells: list[str]


class Layout(NamedTuple):
    separator: str
    header_lines: int
    """The lines before the first row."""
    names: list[str]
    matches: list[Match]
    width: int
    """The cells in a row: as many as the names, unless only the header or only the rows end with separators."""


def find_layout(head: str, wanted: Sequence[str]) -> Layout | None:
    """By the first row that holds the wanted names. Spaces are tried last, since titles and names hold them too."""
    for n_rows in HEADER_SEARCHES:
        candidates = sorted((record, each) for each in SEPARATORS for record in first_records(head, each, n_rows))
        for record, separator in candidates:
            layout = _layout_under(record, separator, head, wanted)
            if layout:
                return layout
    ragged = None
    for record in first_records(head, SPACES, HEADER_ROWS):
        layout = _layout_under(record, SPACES, head, wanted)
        if layout:
            rows = _rows_below(record.last_line, head, SPACES)
            if not rows or len(rows[0]) == layout.width == _usual_width(rows):
                return layout
            if set(SEPARATORS).isdisjoint("".join(record.cells)):
                ragged = layout
    return ragged


def headless_layout(head: str, wanted: Sequence[str]) -> Layout:
    """Columns are numbered. The separator is the first that cuts most rows into enough cells."""
    comments = takewhile(lambda line: line.startswith("# "), io.StringIO(head, newline=""))
    n_comments = len(list(comments))
    widths = {each: _usual_width(_rows_below(n_comments, head, each)) for each in RAREST_IN_CELLS_FIRST}
    cutting = [each for each, width in widths.items() if width > 1] or [","]
    enough = (each for each in cutting if each != SPACES and find_columns(_numbers(widths[each]), wanted))
    separator = next(enough, cutting[0])
    width = widths[separator]
    return Layout(separator, n_comments, _numbers(width), numbered_columns(width, wanted), width)


def likely_headers(head: str) -> list[list[str]]:
    """The rows to describe when none holds the wanted names."""
    records = sorted(record for each in SEPARATORS for record in first_records(head, each, HEADER_ROWS))
    if all(len(record.cells) < 2 for record in records):
        records = list(first_records(head, SPACES, HEADER_ROWS))
    return [record.cells for record in records]


def _layout_under(header: Record, separator: str, head: str, wanted: Sequence[str]) -> Layout | None:
    names = header.cells
    is_comment = bool(names) and names[0].startswith("#")  # as NumPy writes a header
    if separator == SPACES and names[:1] == ["#"]:
        names = names[1:]
    elif is_comment and not find_columns(names, wanted):
        names = [names[0].lstrip("#"), *names[1:]]
    if not has_text(names) or not find_columns(names, wanted) or _is_row_of_numbers(header, separator, head, wanted):
        return None
    rows = _rows_below(header.last_line, head, separator)
    if have_row_names(rows, names, separator):
        names = ["", *names]
    else:
        in_full = _with_empty_last_cells(rows, header, head) if separator == SPACES else rows
        refuse_doubtful_row_names(in_full, names, find_columns(names, wanted) or [])
    first_row = rows[0] if rows else names
    spare = names[len(first_row) :] + first_row[len(names) :]
    width = len(names) if has_text(spare) else len(first_row)
    return Layout(separator, header.last_line, names, find_columns(names, wanted) or [], width)


def _is_row_of_numbers(header: Record, separator: str, head: str, wanted: Sequence[str]) -> bool:
    """Whether columns were asked for by number, and a row amid the data happens to hold those numbers."""
    if not all(name.isdecimal() for name in wanted):
        return False
    above = takewhile(lambda record: record < header, first_records(head, separator, HEADER_ROWS))
    return any(len(row.cells) == len(header.cells) and all(row.cells) for row in above)


def _with_empty_last_cells(rows: list[list[str]], header: Record, head: str) -> list[list[str]]:
    """Between spaces, an empty last cell shows only as a space that ends the rows but not the header."""
    lines = islice(io.StringIO(head, newline=""), header.last_line - 1, header.last_line + len(rows))
    header_has_space, *rows_have_space = (line.rstrip("\r\n").endswith(" ") for line in lines)
    if header_has_space or 2 * sum(rows_have_space) <= len(rows):
        return rows
    return [[*row, ""] if len(row) == len(header.cells) else row for row in rows]


def _rows_below(line: int, head: str, separator: str) -> list[list[str]]:
    records = (record for record in first_records(head, separator, 2 * HEADER_ROWS) if record.first_line > line)
    return list(islice((record.cells for record in records if has_text(record.cells)), HEADER_ROWS))


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=widths.__getitem__, default=0)


def _numbers(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def records_of(lines: Any, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator)
    first_line = 1
    for cells in reader:
        yield Record(first_line, reader.line_num, cells)
        first_line = reader.line_num + 1


@functools.lru_cache(1)
def _single_spaced_head(head: str) -> str:
    return single_spaced(head.encode()).decode()


def first_records(head: str, separator: str, most: int) -> Iterator[Record]:
    text = _single_spaced_head(head) if separator == SPACES else head
    with suppress(csv.Error):  # with the wrong separator, a quote may seem to run on
        yield from islice(records_of(io.StringIO(text, newline=""), separator), most)


def have_row_names(rows: Rows, names: list[str], separator: str) -> bool:
    longer = _possibly_named(rows, names)
    if not _mostly_overflow(longer, names):  # separators at the end, or a few remarks
        return False
    return not (separator == "," and _may_hold_decimal_commas(longer))


def refuse_doubtful_row_names(rows: Rows, names: list[str], matches: list[Match]) -> None:
    """Row names and an empty last column look just like a separator at the end of each row.

    The separator is believed if the other reading would leave a wanted column empty, or spoil the labels, which are
    the first wanted column.
    """
    longer = _possibly_named(rows, names)
    if not longer or _mostly_overflow(longer, names):
        return
    if any(_last_named(names) in match.positions for match in matches):
        return
    position = matches[0].positions[0]
    if _could_be_labels(longer, position) and not _could_be_labels(longer, position + 1):
        return
    raise InputError(
        "The rows have one cell more than the header, and their last is mostly empty, so it is unclear which heading "
        "belongs to which column. If each row starts with a row name, as R writes them, add a heading for those "
        "first, or write the file with row.names = FALSE. Otherwise add a heading at the end."
    )


def _possibly_named(rows: Rows, names: list[str]) -> Rows:
    """The rows with one cell too many, if those are most rows and each starts differently."""
    longer = [row for row in rows if len(row) == len(names) + 1]
    are_most = 2 * len(longer) > len(rows)
    start_differently = len({row[0] for row in longer}) == len(longer)
    return longer if are_most and start_differently else []


def _last_named(names: list[str]) -> int:
    return max(position for position, name in enumerate(names) if name.strip())


def _mostly_overflow(rows: Rows, names: list[str]) -> bool:
    """Whether most rows have text past the last heading."""
    first_unnamed = _last_named(names) + 1
    n_overflowing = sum(has_text(row[first_unnamed:]) for row in rows)
    return 2 * n_overflowing > len(rows)


def _could_be_labels(rows: Rows, position: int) -> bool:
    labels = {meaning(row[position]) for row in rows} - {None}
    return len(labels) <= 2


def _may_hold_decimal_commas(rows: Rows) -> bool:
    """Whether the extra cell could come from a number such as 0,91 that was not quoted."""
    columns = list(zip(*rows))
    row_numbers = tuple(str(number) for number in range(1, len(rows) + 1))
    if columns[0] == row_numbers:  # R's own
        columns = columns[1:]
    return any(
        all(re.fullmatch(r"-?\d+,\d+", f"{whole},{decimals}") for whole, decimals in zip(left, right))
        and not set(right) <= {"0", "1"}
        for left, right in pairwise(columns)
    )
