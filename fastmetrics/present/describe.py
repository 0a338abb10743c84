"""The last stage: any result or table as sections, which every writer takes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastmetrics.data.tables import is_instance
from fastmetrics.errors import InputError, Worded
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.present.leaderboards import Leaderboard, are_comparisons
from fastmetrics.present.paper_comparisons import comparison_sections, subgroup_section, subgroups_in
from fastmetrics.present.papers import paper_sections, paper_settings
from fastmetrics.present.phrases import say
from fastmetrics.present.translating import in_language, translated
from fastmetrics.results.benchmarks import best_of_benchmark_table
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.display import Displayed, Section, Verbatim, section_of_table
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import PAPER_DIGITS, given_percent
from fastmetrics.results.sample_sizes import SampleSize

if TYPE_CHECKING:
    import pyarrow as pa

RIVALS = ("model", "column", "score")
"""Where the first column has one of these names, the rows compete."""


Medium = Literal["page", "word", "terminal", "excel", "csv"]


def describe(result: Any, medium: Medium = "page", lang: str = "en", digits: int = PAPER_DIGITS) -> list[Section]:
    """Cells hold plain numbers, for the writer to round. A paper's table and a leaderboard are rounded to `digits`."""
    if medium == "word" and (are_comparisons(result) or isinstance(result, Comparison)):
        return comparison_sections(result if isinstance(result, Mapping) else {result.metric: result}, lang, digits)
    if (subgroups := subgroups_in(result)) is not None and (medium == "word" or (lang != "en" and medium != "csv")):
        section = subgroup_section(subgroups, (), lang, digits)
        in_full = [section_of_table(say("full_title", lang), result, section.n_keys)] if medium == "excel" else []
        return [section._replace(notes=[*section.notes, *_notes_of(result, lang)]), *in_full]
    if are_comparisons(result):
        return [translated(section, lang) for section in _of_leaderboard(Leaderboard(result), medium, lang, digits)]
    if isinstance(result, Comparison | SampleSize):
        return [translated(section, lang) for section in result._sections()]
    settings = paper_settings(result)
    if settings is None or medium == "csv":
        return _plain_sections(result, medium)
    sections = paper_sections(result.to_pylist(), settings, digits, lang, in_parts=medium == "terminal")
    if medium == "excel":
        sections.append(section_of_table(say("full_title", lang), result, _n_keys(result)))
    return sections


def is_translated(result: Any) -> bool:
    """It is then laid out for a paper too, in Word at least."""
    is_worded = isinstance(result, Comparison | SampleSize) or are_comparisons(result)
    return is_worded or paper_settings(result) is not None or subgroups_in(result) is not None


def _of_leaderboard(board: Leaderboard, medium: Medium, lang: str, digits: int) -> list[Section]:
    if medium == "csv":
        return [board.in_full(), *board.at_operating_points()]
    sections = board.for_reading(digits, lang, has_bold=medium != "terminal")
    return [*sections, board.in_full()] if medium == "excel" else sections


def _plain_sections(shown: Any, medium: Medium) -> list[Section]:
    if isinstance(shown, Displayed):
        return shown._sheets() if medium in ("excel", "csv") else shown._sections()
    if isinstance(shown, Mapping) and shown:
        if all(isinstance(value, Interval) for value in shown.values()):
            return [_section_of_intervals(shown)]
        if all(np.isscalar(value) or value is None for value in shown.values()):
            return [Section("", ("metric", "value"), [_row_of(str(key), value) for key, value in shown.items()])]
    table = _as_table(shown)
    section = section_of_table("", table, _n_keys(table))
    return [section._replace(best=best_of_benchmark_table(table) or _best_of_rivals(table), notes=_notes_of(table))]


def _row_of(name: str, value: Any) -> tuple[str, Any]:
    plain = value.item() if isinstance(value, np.generic) else value
    return name, Verbatim(plain) if name.endswith("threshold") else plain


def _section_of_intervals(intervals: Mapping[Any, Interval]) -> Section:
    levels = " or ".join(dict.fromkeys(given_percent(found.confidence_level) for found in intervals.values()))
    rows = [(str(key), found.estimate, found.low, found.high, found.method) for key, found in intervals.items()]
    return Section(f"{levels} intervals", ("metric", "estimate", "low", "high", "method"), rows)


def _as_table(shown: Any) -> "pa.Table":
    import pyarrow as pa

    try:
        if is_instance(shown, "pandas", "DataFrame"):
            has_labelled_rows = any(shown.index.names) or shown.index.dtype.kind not in "iu"
            table = pa.Table.from_pandas(shown.reset_index() if has_labelled_rows else shown, preserve_index=False)
        elif isinstance(shown, list) and all(isinstance(row, Mapping) for row in shown):
            names = dict.fromkeys(name for row in shown for name in row)
            table = pa.table({str(name): [row.get(name) for row in shown] for name in names})
        else:
            table = pa.table(shown)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"A {type(shown).__name__} cannot be shown ({error}). Pass a result, an Arrow table, a pandas or Polars "
            "frame, a dict of columns or of numbers, or a list of dicts."
        ) from None
    if not table.num_columns:
        raise InputError("The table has no columns, so there is nothing to show.")
    return table


def _n_keys(table: "pa.Table") -> int:
    """The columns before the class sizes, or else the leading ones that hold no numbers."""
    import pyarrow as pa

    for size in ("n_pos", "n_rows"):
        if size in table.column_names:
            return table.column_names.index(size)
    holds_numbers = [pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in table.schema.types]
    return holds_numbers.index(True) if any(holds_numbers) else table.num_columns


def _best_of_rivals(table: "pa.Table") -> frozenset[tuple[int, int]]:
    import pyarrow as pa

    if table.column_names[0] not in RIVALS or table.num_rows < 2:
        return frozenset()
    best: set[tuple[int, int]] = set()
    for position, (name, column) in enumerate(zip(table.column_names, table.columns)):
        if not pa.types.is_floating(column.type):
            continue
        try:
            merits = read_metric(name).merit(column.to_numpy())
        except InputError:  # no metric, so no direction
            continue
        best |= {(row, position) for row in np.flatnonzero(merits == np.fmax.reduce(merits)).tolist()}
    return frozenset(best)


def _notes_of(table: "pa.Table", lang: str = "en") -> list[str]:
    omitted = (table.schema.metadata or {}).get(b"n_omitted", b"0")
    note = Worded("Rows omitted for a missing value: {count}.", count=omitted.decode())
    return [] if omitted == b"0" else [in_language(note, lang)]
