"""Results go to standard output; notes, progress and errors go to standard error."""

import json
import math
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fastmetrics.atomic import replacing
from fastmetrics.errors import InputError
from fastmetrics.results.display import Section, as_text, format_cell


def show(sections: Sequence[Section]) -> None:
    """Ruled tables on a terminal, plain text in a pipe."""
    if not sys.stdout.isatty():
        print(as_text(sections))
        return
    console = Console(width=10_000)  # a wide table runs on rather than losing digits
    for title, header, rows in sections:
        if title:
            console.print(Text(title, "bold"))
        table = Table(box=box.SIMPLE_HEAD, show_header=bool(header), show_edge=False, padding=(0, 0, 0, 2))
        for index, name in enumerate(header or [""] * len(rows[0])):
            table.add_column(Text(format_cell(name)), justify="right" if index else "left")
        for row in rows:
            table.add_row(*(Text(format_cell(cell)) for cell in row))
        console.print(table, "")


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


def busy(doing: str) -> Any:
    return Console(stderr=True).status(doing) if sys.stderr.isatty() else nullcontext()


@contextmanager
def plain_messages() -> Iterator[None]:
    """Bad input ends in one message and status 2. Warnings become notes, without their advice for programmers."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    except BrokenPipeError:
        raise
    except (InputError, OSError, ModuleNotFoundError, MemoryError) as error:
        note(f"Error: {str(error) or 'There is not enough memory; try evaluate --memory-limit.'}")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        note("Interrupted.")
        raise typer.Exit(130) from None
    for message in dict.fromkeys(str(each.message).split(" on_undefined=")[0] for each in caught):
        note(message if message.startswith("Hint: ") else f"Note: {message}")


def check_destination(output: Path, source: Path) -> None:
    inside = source.is_dir() and output.resolve().is_relative_to(source.resolve()) and output.suffix == ".parquet"
    if inside or (output.exists() and source.exists() and output.samefile(source)):
        raise InputError(f"The output {output} would overwrite or join the input; choose another name.")
    if not output.resolve().parent.is_dir() or (output.exists() and not output.is_file()):
        raise InputError(f"The output {output} is not a file in an existing folder; choose another.")


@contextmanager
def writing(output: Path) -> Iterator[BinaryIO]:
    try:
        with replacing(output) as file:
            yield file
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror or error}.") from None
    note(f"Wrote {output}")
