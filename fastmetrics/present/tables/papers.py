"""The tables of `summary` and of `Confusion.intervals`, laid out for a paper."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fastmetrics.api.summaries import AT_THRESHOLD, SETTINGS
from fastmetrics.data.tables import is_instance
from fastmetrics.present.tables.paper_figures import (
    Words,
    figure,
    heading,
    level_heading,
    note_on_methods,
    note_on_prevalence,
)
from fastmetrics.present.tables.paper_words import words_in
from fastmetrics.results.display import PValue, Section, Stacked
from fastmetrics.results.table_intervals import TABLE_SETTINGS
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa

PAPER_DIGITS = 3
SCREEN_PARTS = (range(1, 4), range(4, 8), range(8, 12))
"""The summary's columns after the marker: the AUC, the cut-off, and what a result means."""

Row = Mapping[str, Any]


def is_for_paper(shown: Any) -> bool:
    return _settings(shown, SETTINGS) is not None or _settings(shown, TABLE_SETTINGS) is not None


def _settings(shown: Any, key: bytes) -> dict[str, Any] | None:
    """Arrow keeps metadata when tables are cut or joined, so it counts only while it still describes this one."""
    if not is_instance(shown, "pyarrow", "Table") or key not in (shown.schema.metadata or {}):
        return None
    settings = json.loads(shown.schema.metadata[key])
    if shown.column_names != settings["columns"] or not shown.num_rows:
        return None
    names = list(map(str, shown.column(0).to_pylist()))
    is_described = len(set(names)) == len(names) and set(names) <= set(settings["rows"])
    return settings if is_described else None


def paper_sections(table: "pa.Table", lang: Language, digits: int = PAPER_DIGITS) -> list[Section]:
    words = words_in(lang)
    settings = _settings(table, SETTINGS)
    if settings is not None:
        return [_summary(table.to_pylist(), settings, digits, words)]
    settings = _settings(table, TABLE_SETTINGS)
    assert settings is not None
    return [_cells(settings["cells"], words), _intervals(table.to_pylist(), settings, digits, words)]


def screen_sections(table: "pa.Table", lang: Language, digits: int = PAPER_DIGITS) -> list[Section]:
    """A summary is too wide for a terminal, so there it is set in parts."""
    sections = paper_sections(table, lang, digits)
    if _settings(table, SETTINGS) is None:
        return sections
    (whole,) = sections
    parts = []
    for columns in SCREEN_PARTS:
        header, *rows = ([row[0], *(row[column] for column in columns)] for row in (whole.header, *whole.rows))
        parts.append(Section("", header, rows))
    first, *middle, last = parts
    return [first._replace(title=whole.title), *middle, last._replace(note=whole.note)]


def _summary(rows: list[Row], settings: Row, digits: int, words: Words) -> Section:
    def with_level(metric: str) -> str:
        return f"{heading(metric, words)} {level_heading(settings['confidence_level'])}"

    def cells_of(row: Row) -> list[Any]:
        def with_ends(metric: str) -> Stacked:
            return figure(metric, row[metric], row[f"{metric}_low"], row[f"{metric}_high"], digits, words)

        name = str(row["score"])
        sizes = f"{_count(row['n_pos'])}/{_count(row['n_neg'])}"
        p_value = _p_value(row["p_value"], digits, words)
        rule = settings["rows"][name]["rule"]
        return [name, sizes, with_ends("roc_auc"), p_value, rule, *map(with_ends, AT_THRESHOLD)]

    header = [words["score"], words["sizes"], with_level("roc_auc"), words["p_value"], words["threshold"]]
    header += map(with_level, AT_THRESHOLD)
    note = _summary_note(rows, settings, words)
    return Section(words["summary_title"], header, list(map(cells_of, rows)), note=note)


def _p_value(value: float, digits: int, words: Words) -> str:
    return words["undefined"] if math.isnan(value) else PValue(value).text(digits).replace(" ", "")


def _count(size: float) -> str:
    return f"{size:,}" if isinstance(size, int) else f"{size:,.6g}"


def _summary_note(rows: list[Row], settings: Row, words: Words) -> str:
    markers = {str(row["score"]): settings["rows"][str(row["score"])] for row in rows}
    methods = {
        metric: {name: marker["methods"][metric] for name, marker in markers.items()}
        for metric in ("roc_auc", *AT_THRESHOLD)
    }
    chosen = [name for name, marker in markers.items() if marker["is_chosen"]]
    omitted = [
        words["omitted_of"].format(name=row["score"], count=row["n_omitted"]) for row in rows if row["n_omitted"]
    ]
    notes = [words["p_note"], words["abbreviations"], note_on_methods(methods, words)]
    notes += [words[trait] for trait in ("clustered", "weighted") if settings[trait]]
    notes.append(note_on_prevalence(settings["prevalence"], words))
    if chosen:
        notes.append(words["chosen"].format(words["comma"].join(chosen)))
    if omitted:
        notes.append(words["omitted"].format(words["comma"].join(omitted)))
    return words["space"].join(notes)


def _cells(cells: Mapping[str, int], words: Words) -> Section:
    tp, fp, tn, fn = (cells[name] for name in ("tp", "fp", "tn", "fn"))
    rows = [
        (words["positive"], words["tp"].format(tp), words["fp"].format(fp), tp + fp),
        (words["negative"], words["fn"].format(fn), words["tn"].format(tn), fn + tn),
        (words["total"], tp + fn, fp + tn, tp + fp + tn + fn),
    ]
    return Section(words["cells_title"], [words[key] for key in ("test", "with", "without", "total")], rows)


def _intervals(rows: list[Row], settings: Row, digits: int, words: Words) -> Section:
    header = [words["metric"], words["estimate"], level_heading(settings["confidence_level"]).strip("()")]
    lines = []
    for row in rows:
        found = figure(row["metric"], row["estimate"], row["low"], row["high"], digits, words)
        lines.append((heading(row["metric"], words), found.above, found.below.strip("()")))
    notes = [
        words["abbreviations"],
        note_on_methods({row["metric"]: {"": row["method"]} for row in rows}, words),
        note_on_prevalence(settings["prevalence"], words),
    ]
    return Section(words["intervals_title"], header, lines, note=words["space"].join(notes))
