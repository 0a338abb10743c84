"""The output of the commands that make a paper's table."""

import io
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.present.describe import describe
from fastmetrics.present.showing import format_of, show
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa

Destination = Annotated[
    Path | None, Option("--output", "-o", help="Also write the table to a .docx, .xlsx, .csv, .md, .tex or .html.")
]
Prevalence = Annotated[
    float | None, Option(metavar="P", help="Give PPV and NPV in a population with this prevalence, such as 0.02.")
]


def check_table_destination(destination: Path | None, *sources: Path) -> None:
    """Before the work, so that a wrong name or a missing library wastes none of it."""
    if destination is not None:
        suffix = format_of(destination)
        check_destination(destination, *sources)
        show({"trial": 0.0})._write(io.BytesIO(), suffix)


def deliver(
    table: "pa.Table", json_rows: list[dict[str, Any]] | None, lang: options.Language, destination: Path | None
) -> None:
    language: Language = "zh" if lang == "zh" else "en"
    if destination is not None:
        with writing(destination) as file:
            show(table, lang=language)._write(file, format_of(destination))
    if json_rows is None:
        output.show(describe(table, "terminal", language))
    else:
        output.show_json(json_rows)
