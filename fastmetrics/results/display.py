"""What every result is made of when it is shown: sections of cells. And their plain text and HTML."""

import html
import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics.errors import Worded
from fastmetrics.results.rounding import fixed, in_column, p_text

if TYPE_CHECKING:
    import pyarrow as pa

DIGITS = 4
MOST_SCREEN_ROWS = 60
MOST_SCREEN_COLUMNS = 30
ROWS_AT_A_TIME = 10_000

CONTROL_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")  # controls, formats, surrogates, line and paragraph separators
NOT_IN_XML = "\ufffe\uffff"
JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
"""Part of the spelling in Persian, in Indic scripts and in emoji."""
DIRECTION_MARKS = "\N{LEFT-TO-RIGHT MARK}\N{RIGHT-TO-LEFT MARK}\N{ARABIC LETTER MARK}"
"""They place the punctuation of right-to-left text, and reach no further than its letters do."""


class Section(NamedTuple):
    """A table for people. Every writer takes these, and knows no result."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    n_keys: int = 1
    """The first columns name the row, and stand to the left. The others stand to the right."""
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell that stands out."""
    notes: Sequence[str] = ()
    """Paragraphs under the table."""

    @property
    def width(self) -> int:
        return len(self.header or (self.rows[0] if self.rows else ()))

    def with_columns(self, columns: Sequence[int]) -> "Section":
        return self._replace(
            header=[self.header[column] for column in columns] if self.header else (),
            rows=[[row[column] for column in columns] for row in self.rows],
            best=frozenset((row, columns.index(column)) for row, column in self.best if column in columns),
        )


def worded(*words: str) -> tuple[Worded, ...]:
    return tuple(map(Worded, words))


class Figure:
    """A cell that is more than one plain number."""

    def text(self, digits: int) -> str:
        raise NotImplementedError

    def for_spreadsheet(self, digits: int) -> Any:
        return self.text(digits)


@dataclass(frozen=True)
class Verbatim(Figure):
    """A key or a threshold, which rounding or a thousands separator would change."""

    value: Any

    def text(self, digits: int) -> str:
        return "" if self.value is None else str(self.value)

    def for_spreadsheet(self, digits: int) -> Any:
        return self.value


@dataclass(frozen=True)
class MeanAndSpread(Figure):
    mean: float
    sd: float

    def text(self, digits: int) -> str:
        mean = format_cell(self.mean, digits)
        return mean if math.isnan(self.sd) else f"{mean} ± {fixed(self.sd, digits)}"


@dataclass(frozen=True)
class Stacked(Figure):
    """An estimate, and its interval, which a page sets on a line of its own."""

    above: str
    below: str

    def text(self, digits: int) -> str:
        return f"{self.above} {self.below}".rstrip()


@dataclass(frozen=True)
class PValue(Figure):
    value: float

    def text(self, digits: int) -> str:
        return p_text(self.value, digits)

    def statement(self, digits: int) -> str:
        text = self.text(digits)
        return f"p {text}" if text.startswith("<") else f"p = {text}"

    def for_spreadsheet(self, digits: int) -> Any:
        return self.value


def with_ends(estimate: str, low: str, high: str) -> str:
    return f"{estimate} ({low} to {high})"


def format_cell(value: Any, digits: int = DIGITS) -> str:
    if isinstance(value, float):
        return in_column(value, digits)
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, Figure):
        return visible(value.text(digits))
    return "" if value is None else visible(str(value))


def visible(text: str, keep: str = "") -> str:
    r"""The text with its control characters spelled out, as ``\x1b`` or ``\u202e``, except those in `keep`.

    A name from a file must not steer a terminal, or turn round the numbers beside it. What a script needs for its
    spelling stays, and a second call changes nothing.
    """
    if text.isprintable():
        return text
    keep += JOINERS
    if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text if letter.isalpha()):
        keep += DIRECTION_MARKS
    return "".join(letter if letter in keep or not _is_control(letter) else ascii(letter)[1:-1] for letter in text)


def _is_control(letter: str) -> bool:
    """Not `isprintable`, which also rejects wide spaces, and Chinese characters that are private or new to Unicode."""
    return unicodedata.category(letter) in CONTROL_CATEGORIES or letter in NOT_IN_XML


def texts_of(section: Section, digits: int = DIGITS) -> list[list[str]]:
    return [[format_cell(cell, digits) for cell in row] for row in section.rows]


def for_screen(section: Section) -> Section:
    """A long or wide table is cut, and says so."""
    rows, columns = len(section.rows), section.width
    cuts = []
    if rows > MOST_SCREEN_ROWS:
        cuts.append(f"{MOST_SCREEN_ROWS} of {rows:,} rows")
    if columns > MOST_SCREEN_COLUMNS:
        cuts.append(f"{MOST_SCREEN_COLUMNS} of {columns:,} columns")
    if not cuts:
        return section
    notice = f"Cut to the first {' and '.join(cuts)}; a saved table has them all."
    return section._replace(
        header=section.header[:MOST_SCREEN_COLUMNS],
        rows=[row[:MOST_SCREEN_COLUMNS] for row in section.rows[:MOST_SCREEN_ROWS]],
        notes=(notice, *section.notes),
    )


def screen_width(text: str) -> int:
    """In a terminal, where a Chinese character takes two columns."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(letter) in ("W", "F") else 1 for letter in text)


def padded(table: Sequence[Sequence[str]], n_keys: int) -> list[list[str]]:
    """Each cell as wide as its column."""
    widths = [max(map(screen_width, column)) for column in zip(*table)]

    def pad(position: int, cell: str) -> str:
        padding = " " * (widths[position] - screen_width(cell))
        return cell + padding if position < n_keys else padding + cell

    return [[pad(position, cell) for position, cell in enumerate(row)] for row in table]


def as_text(sections: Sequence[Section], digits: int = DIGITS) -> str:
    return "\n\n".join(_section_as_text(section, digits) for section in sections)


def _section_as_text(section: Section, digits: int) -> str:
    header = [list(map(format_cell, section.header))] if section.header else []
    rows = [("  " + "  ".join(row)).rstrip() for row in padded(header + texts_of(section, digits), section.n_keys)]
    title = [format_cell(section.title)] if section.title else []
    return "\n".join([*title, *rows, *map(format_cell, section.notes)])


def as_html(sections: Sequence[Section], digits: int = DIGITS) -> str:
    return "\n".join(_section_as_html(section, digits) for section in sections)


def _section_as_html(section: Section, digits: int) -> str:
    def escaped(text: str) -> str:
        return html.escape(format_cell(text))

    def cell(tag: str, row: int, column: int, text: str) -> str:
        side = "left" if column < section.n_keys else "right"
        content = f"<strong>{escaped(text)}</strong>" if (row, column) in section.best else escaped(text)
        return f'<{tag} style="text-align: {side}">{content}</{tag}>'

    def line(tag: str, row: int, texts: Sequence[str]) -> str:
        return "<tr>" + "".join(cell(tag, row, column, text) for column, text in enumerate(texts)) + "</tr>"

    title = f"<p><strong>{escaped(section.title)}</strong></p>" if section.title else ""
    head = f"<thead>{line('th', -1, section.header)}</thead>" if section.header else ""
    body = "\n".join(line("td", row, texts) for row, texts in enumerate(texts_of(section, digits)))
    notes = "".join(f"<p>{escaped(note)}</p>" for note in section.notes)
    # The classes keep a notebook from reading a name between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}<table>{head}<tbody>{body}</tbody></table>{notes}</div>'


class Displayed:
    """A result that prints as tables. A subclass gives `_sections`."""

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def _sheets(self) -> list[Section]:
        """For a spreadsheet, where each number should have a cell of its own."""
        return self._sections()

    def __repr__(self) -> str:
        return as_text(list(map(for_screen, self._sections())))

    def _repr_html_(self) -> str:
        return as_html(list(map(for_screen, self._sections())))


class _Rows(Sequence[Any]):
    """Made only when they are read, so that showing the top of a long table costs little."""

    def __init__(self, table: "pa.Table", verbatim: set[int]) -> None:
        self._table = table
        self._verbatim = verbatim

    def __len__(self) -> int:
        return self._table.num_rows

    def __getitem__(self, index: Any) -> Any:
        part = self._table[index] if isinstance(index, slice) else self._table.slice(range(len(self))[index], 1)
        columns = [column.to_pylist() for column in part.columns]
        for position in self._verbatim:
            columns[position] = list(map(Verbatim, columns[position]))
        rows = list(zip(*columns))
        return rows if isinstance(index, slice) else rows[0]

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), ROWS_AT_A_TIME):
            yield from self[start : start + ROWS_AT_A_TIME]


def section_of_table(title: str, table: "pa.Table", n_keys: int) -> Section:
    """The first `n_keys` columns tell the rows apart. They and any thresholds are shown in full."""
    thresholds = [position for position, name in enumerate(table.column_names) if name.endswith("threshold")]
    return Section(title, table.column_names, _Rows(table, {*range(n_keys), *thresholds}), n_keys)
