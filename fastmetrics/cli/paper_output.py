"""The output of the commands that make a paper's table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.present.describe import describe
from fastmetrics.present.showing import check_writer, format_of, write_table

if TYPE_CHECKING:
    import pyarrow as pa

Destination = Annotated[
    Path | None, Option("--output", "-o", help="Also write the table to a .docx, .xlsx, .csv, .md, .tex or .html.")
]
Prevalence = Annotated[
    float | None, Option(metavar="P", help="Give PPV and NPV in a population with this prevalence, such as 0.02.")
]


def check_table_destination(destination: Path | None, *sources: Path) -> None:
    if destination is not None:
        check_writer(destination)
        check_destination(destination, *sources)


def deliver(
    table: "pa.Table", json_rows: list[dict[str, Any]] | None, lang: options.Language, destination: Path | None
) -> None:
    if destination is not None:
        with writing(destination) as file:
            write_table(table, file, format_of(destination), lang.value)
    if json_rows is None:
        output.show(describe(table, "terminal", lang.value))
    else:
        output.show_json(json_rows)
