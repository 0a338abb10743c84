"""Results go to standard output; notes, progress and errors go to standard error."""

import json
import math
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, NamedTuple

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fastmetrics.cli.notes import notes_of
from fastmetrics.errors import InputError, Message, UnknownResultError, mention, message_of
from fastmetrics.present.describe import Medium
from fastmetrics.present.messages import for_terminal
from fastmetrics.results.display import Section, as_text, for_screen, format_cell, visible

NO_MEMORY = "There is not enough memory; try evaluate --memory-limit."
FOR_AN_UNKNOWN_RESULT = (
    " A word for a missing value goes in --missing, and one for an unclear result in --indeterminate."
)

_language = ContextVar("language", default="en")


class FailedGateError(Exception):
    """Its arguments are the reasons."""


class Part(NamedTuple):
    """A part of the result, for JSON and for reading."""

    values: dict[str, Any]
    sections: list[Section]
    for_file: Callable[[Medium], list[Section]] | None = None
    """Where a file lays it out otherwise than a terminal."""


def show(sections: Sequence[Section], flag_for_all: str = "--json") -> None:
    """On a terminal, ruled tables that are cut if they are long. In a pipe, all of them as plain text."""
    if not sys.stdout.isatty():
        print(as_text(sections))
        return
    console = Console(width=10_000)  # a wide table runs on rather than losing digits
    for whole in sections:
        section = _cut(whole, flag_for_all)
        if section.title:
            console.print(Text(format_cell(section.title), "bold"))
        console.print(_ruled(section))
        for paragraph in section.notes:
            console.print(Text(format_cell(paragraph)))
        console.print()


def _cut(section: Section, flag_for_all: str) -> Section:
    cut = for_screen(section)
    if cut is section:
        return section
    return cut._replace(notes=(f"{cut.notes[0]} So do a pipe and {flag_for_all}.", *section.notes))


def _ruled(section: Section) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_header=bool(section.header), show_edge=False, padding=(0, 0, 0, 2))
    for column, name in enumerate(section.header or [""] * section.width):
        table.add_column(Text(format_cell(name)), justify="left" if column < section.n_keys else "right")
    for row, cells in enumerate(section.rows):
        styles = ["bold" if (row, column) in section.best else "" for column in range(len(cells))]
        table.add_row(*map(Text, map(format_cell, cells), styles))
    return table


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
    print(visible(for_terminal(message_of(message), _language.get()), keep="\n"), file=sys.stderr)


def shows_progress() -> bool:
    return sys.stderr.isatty()


def busy(doing: str) -> Any:
    if not shows_progress():
        return nullcontext()
    return Console(stderr=True).status(Text(format_cell(doing)))  # a plain string would be read as markup


@contextmanager
def plain_messages(lang: str = "en") -> Iterator[None]:
    """Bad input ends in one message and status 2. Warnings become notes. Both name flags, not Python's arguments.

    A failed gate ends in its reasons, after the notes, and status 1.
    """
    _language.set(lang)
    failures: tuple[str, ...] = ()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    except FailedGateError as failed:
        failures = failed.args
    except BrokenPipeError:
        raise
    except (InputError, OSError, ModuleNotFoundError, MemoryError) as error:
        advice = FOR_AN_UNKNOWN_RESULT if isinstance(error, UnknownResultError) else ""
        note(Message(mention("Error: "), message_of(error) or NO_MEMORY, advice))
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        note("Interrupted.")
        raise typer.Exit(130) from None
    for line in notes_of(caught, lang):
        note(line)
    for failure in failures:
        note(f"Failed: {format_cell(failure)}")
    if failures:
        raise typer.Exit(1)
