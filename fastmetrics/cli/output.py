"""Results go to standard output; notes, progress and errors go to standard error."""

import json
import math
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fastmetrics.errors import InputError
from fastmetrics.inputs.files.terms import with_flags
from fastmetrics.results.display import Section, as_text, format_cell

MOST_RULED_ROWS = 200
"""Rich takes about a millisecond a row, so a longer table is printed plain."""


class Part(NamedTuple):
    """A part of the result, for JSON and for reading."""

    values: dict[str, Any]
    sections: list[Section]


def show(sections: Sequence[Section]) -> None:
    """Ruled tables on a terminal, plain text in a pipe."""
    if not sys.stdout.isatty():
        print(as_text(sections))
        return
    console = Console(width=10_000)  # a wide table runs on rather than losing digits
    for section in sections:
        if len(section.rows) > MOST_RULED_ROWS:
            print(as_text([section]), end="\n\n")
            continue
        if section.title:
            console.print(Text(section.title, "bold"))
        console.print(_ruled(section), "")


def _ruled(section: Section) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_header=bool(section.header), show_edge=False, padding=(0, 0, 0, 2))
    for index, name in enumerate(section.header or [""] * len(section.rows[0])):
        table.add_column(Text(format_cell(name)), justify="right" if index else "left")
    for row in section.rows:
        table.add_row(*(Text(format_cell(cell)) for cell in row))
    return table


def table_section(title: str, table: Any, n_keys: int) -> Section:
    """The first `n_keys` columns tell the rows apart, so they are neither rounded nor grouped in thousands."""
    columns = [column.to_pylist() for column in table.columns]
    keys = [[str(key) for key in column] for column in columns[:n_keys]]
    return Section(title, table.column_names, list(zip(*keys, *columns[n_keys:])))


def show_json(value: Any) -> None:
    print(json.dumps(_strict(value), indent=2, allow_nan=False, default=str))


def _strict(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def note(message: str) -> None:
    print(message, file=sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()


def busy(doing: str) -> Any:
    if not shows_progress():
        return nullcontext()
    return Console(stderr=True).status(Text(format_cell(doing)))  # a plain string would be read as markup


def _in_flags(message: str) -> str:
    message = re.sub(r"""(^|(?<=[Pp]ass ))method[= ]['"](\w+)['"]""", r"--method \2", message)
    return with_flags(message.replace("frequency= (--frequency)", "--frequency"))


@contextmanager
def plain_messages() -> Iterator[None]:
    """Bad input ends in one message and status 2. Warnings become notes. Both name flags, not Python's arguments."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    except BrokenPipeError:
        raise
    except (InputError, OSError, ModuleNotFoundError, MemoryError) as error:
        note(f"Error: {_in_flags(str(error)) or 'There is not enough memory; try evaluate --memory-limit.'}")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        note("Interrupted.")
        raise typer.Exit(130) from None
    for message in dict.fromkeys(_in_flags(str(each.message)) for each in caught):
        note(message if message.startswith("Hint: ") else f"Note: {message}")
