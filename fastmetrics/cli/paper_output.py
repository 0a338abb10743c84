"""The output of the commands whose tables can go to a file, in either language."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastmetrics.cli import options, output
from fastmetrics.cli.destinations import check_destination, writing
from fastmetrics.data.columns import Columns
from fastmetrics.data.held import is_held
from fastmetrics.present.describe import describe
from fastmetrics.present.phrases import Units, say
from fastmetrics.present.showing import check_writer, format_of, medium_of, write_sections, write_table
from fastmetrics.present.translating import translated
from fastmetrics.results.display import Section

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


def is_word(destination: Path | None) -> bool:
    return destination is not None and medium_of(format_of(destination)) == "word"


def counts_part(rows: Columns, unit: str | None, cluster: str | None, lang: options.Language) -> list[output.Part]:
    """How many rows and clusters there are, where the rows are not simply people."""
    if unit is None and cluster is None:
        return []
    rows = rows._replace(clusters=None) if is_held(rows.labels) else rows  # whose ids are not kept
    counted = Units(unit, cluster).of(rows, lang.value)
    return [output.Part({}, [Section("", (), [(say("analysed", lang.value, counts=counted),)])])]


def deliver_parts(
    parts: Sequence[output.Part],
    as_json: bool,
    lang: options.Language,
    destination: Path | None,
    in_file: Sequence[Section] | None = None,
) -> None:
    """The file holds the parts, unless it is given sections of its own."""
    if destination is not None:
        suffix = format_of(destination)
        by_part = (part.for_file(medium_of(suffix)) if part.for_file else part.sections for part in parts)
        sections = in_file or [each for own in by_part for each in own]
        with writing(destination) as file:
            write_sections([translated(each, lang.value) for each in sections], file, suffix)
    in_language = [part._replace(sections=[translated(each, lang.value) for each in part.sections]) for part in parts]
    output.show_parts(in_language, as_json)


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
