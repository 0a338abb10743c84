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
from fastmetrics.present.translating import in_language, translated
from fastmetrics.results.display import Section
from fastmetrics.results.rounding import count

if TYPE_CHECKING:
    import pyarrow as pa

    from fastmetrics.files.reader import Reader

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


def notes_on_rows(
    rows: Columns, units: Units, lang: options.Language, destination: Path | None, reader: "Reader | None" = None
) -> list[str]:
    """How many there are, if they are not simply people or go into Word; and in a file, the indeterminate ones."""
    is_for_a_paper = reader is not None and is_word(destination)
    are_held = is_held(rows.labels)
    notes = []
    if is_for_a_paper and not are_held:
        cases = rows.take(rows.labels).n_people
        sizes = {"pos": count(cases), "neg": count(rows.n_people - cases)}
        notes.append(say("by_outcome", lang.value, rows=units.of(rows, lang.value), **sizes))
    elif is_for_a_paper or units != Units():
        counted = rows._replace(clusters=None) if are_held else rows  # whose ids are not kept
        notes.append(say("analysed", lang.value, counts=units.of(counted, lang.value)))
    if reader is not None and destination is not None:
        notes += [in_language(note, lang.value) for note in reader.indeterminate_notes()]
    return notes


def deliver_parts(
    parts: Sequence[output.Part],
    as_json: bool,
    lang: options.Language,
    destination: Path | None,
    notes: Sequence[str] = (),
    in_file: Sequence[Section] = (),
) -> None:
    """The `notes` stand under the first table. The file holds the parts, unless it is given sections of its own."""

    def for_people(sections: Sequence[Section]) -> list[Section]:
        first, *others = (translated(each, lang.value) for each in sections)
        return [first._replace(notes=[*notes, *first.notes]), *others]

    if destination is not None:
        suffix = format_of(destination)
        laid_out_first = sorted(parts, key=lambda part: part.for_file is None)
        by_part = (part.for_file(medium_of(suffix)) if part.for_file else part.sections for part in laid_out_first)
        with writing(destination) as file:
            write_sections(for_people(in_file or [each for own in by_part for each in own]), file, suffix)
    if as_json:
        output.show_json({key: value for part in parts for key, value in part.values.items()})
    else:
        output.show(for_people([each for part in parts for each in part.sections]))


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
