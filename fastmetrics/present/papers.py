"""The tables of `summary` and of `Confusion.intervals`, laid out for a paper."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from fastmetrics.analysis.markers import AT_THRESHOLD, SETTINGS
from fastmetrics.data.tables import is_instance
from fastmetrics.inference.optimism import Optimism
from fastmetrics.present.phrases import listed, optimism_in_words, say, served_by_method, short_title_of
from fastmetrics.results.display import Section, Stacked
from fastmetrics.results.rounding import count, given_percent, p_text, percentage, rounded
from fastmetrics.results.table_intervals import TABLE_SETTINGS

PERCENTAGES = ("sensitivity", "specificity", "ppv", "npv", "accuracy", "balanced_accuracy", "fpr", "fnr")
RATIOS = ("lr_pos", "lr_neg", "dor", "lift")
TERMINAL_PARTS = (range(1, 4), range(4, 8), range(8, 12))
"""The summary's columns after the marker: the AUC, the cut-off, and what a result means."""

Row = Mapping[str, Any]


def paper_settings(table: Any) -> dict[str, Any] | None:
    """What the notes of a table for a paper must say; `None` for any other.

    Arrow keeps metadata when tables are cut or joined, so it counts only while it still describes this one.
    """
    metadata = (table.schema.metadata or {}) if is_instance(table, "pyarrow", "Table") else {}
    stored = metadata.get(SETTINGS) or metadata.get(TABLE_SETTINGS)
    if stored is None:
        return None
    settings = json.loads(stored)
    if table.column_names != settings["columns"] or not table.num_rows:
        return None
    names = list(map(str, table.column(0).to_pylist()))
    is_described = len(set(names)) == len(names) and set(names) <= set(settings["rows"])
    return settings if is_described else None


def paper_sections(rows: Sequence[Row], settings: Row, digits: int, lang: str, in_parts: bool) -> list[Section]:
    """A summary is too wide for a terminal, so there it is set `in_parts`."""
    if "cells" in settings:
        return [_cells(settings["cells"], lang), _intervals(rows, settings, digits, lang)]
    whole = _summary(rows, settings, digits, lang)
    if not in_parts:
        return [whole]
    bare = whole._replace(title="", notes=())
    first, middle, last = (bare.with_columns([0, *columns]) for columns in TERMINAL_PARTS)
    return [first._replace(title=whole.title), middle, last._replace(notes=whole.notes)]


def _summary(rows: Sequence[Row], settings: Row, digits: int, lang: str) -> Section:
    def with_level(metric: str) -> str:
        return f"{_heading(metric, lang)} ({_level(settings)})"

    def cells_of(row: Row) -> list[Any]:
        def with_ends(metric: str) -> Stacked:
            return _figure(metric, row[metric], row[f"{metric}_low"], row[f"{metric}_high"], digits, lang)

        name = str(row["score"])
        sizes = f"{count(row['n_pos'])}/{count(row['n_neg'])}"
        p_value = _p_value(row["p_value"], digits, lang)
        rule = settings["rows"][name]["rule"]
        return [name, sizes, with_ends("roc_auc"), p_value, rule, *map(with_ends, AT_THRESHOLD)]

    header = [say("marker", lang), say("sizes", lang), with_level("roc_auc"), say("p_value", lang), say("cutoff", lang)]
    header += map(with_level, AT_THRESHOLD)
    note = _summary_note(rows, settings, lang)
    return Section(say("summary_title", lang), header, list(map(cells_of, rows)), notes=[note])


def _summary_note(rows: Sequence[Row], settings: Row, lang: str) -> str:
    markers = {str(row["score"]): settings["rows"][str(row["score"])] for row in rows}
    methods = {
        metric: {name: marker["methods"][metric] for name, marker in markers.items()}
        for metric in ("roc_auc", *AT_THRESHOLD)
    }
    chosen = [name for name, marker in markers.items() if marker["is_chosen"]]
    omitted = [say("omitted_of", lang, name=row["score"], count=row["n_omitted"]) for row in rows if row["n_omitted"]]
    sentences = [say("p_note", lang)]
    if all(marker.get("test") == "mann_whitney" for marker in markers.values()):
        sentences.append(say("by_ranks", lang))
    sentences += [say("abbreviations", lang), _on_methods(methods, lang)]
    if settings["clustered"]:
        sentences.append(say("allows_for_clusters", lang))
    if settings["weighted"]:
        sentences.append(say("sums_of_weights", lang))
    sentences.append(_on_prevalence(settings["prevalence"], lang))
    if chosen:
        sentences.append(say("chosen_cutoffs", lang, markers=listed(chosen, lang)))
    if chosen and "sensitivity_optimism" in settings["columns"]:  # which an old pickle lacks
        optimism = {
            str(row["score"]): Optimism(row["sensitivity_optimism"], row["specificity_optimism"]) for row in rows
        }
        sentences.append(optimism_in_words({name: optimism[name] for name in chosen}, lang))
    if omitted:
        sentences.append(say("omitted_by_marker", lang, markers=listed(omitted, lang)))
    return say("space", lang).join(sentences)


def _cells(cells: Mapping[str, int], lang: str) -> Section:
    tp, fp, tn, fn = (cells[name] for name in ("tp", "fp", "tn", "fn"))
    named = {name: say(f"cells.{name}.counted", lang, count=count(size)) for name, size in cells.items()}
    rows = [
        (say("positive", lang), named["tp"], named["fp"], tp + fp),
        (say("negative", lang), named["fn"], named["tn"], fn + tn),
        (say("total", lang), tp + fn, fp + tn, tp + fp + tn + fn),
    ]
    header = [say(key, lang) for key in ("test", "reference_positive", "reference_negative", "total")]
    return Section(say("cells_title", lang), header, rows)


def _intervals(rows: Sequence[Row], settings: Row, digits: int, lang: str) -> Section:
    header = [say("measure", lang), say("estimate", lang), _level(settings)]
    lines = []
    for row in rows:
        found = _figure(row["metric"], row["estimate"], row["low"], row["high"], digits, lang)
        lines.append((_heading(row["metric"], lang), found.above, found.below.strip("()")))
    sentences = [
        say("abbreviations", lang),
        _on_methods({row["metric"]: {"": row["method"]} for row in rows}, lang),
        _on_prevalence(settings["prevalence"], lang),
    ]
    if optimism := settings.get("optimism"):
        sentences += [say("chosen_here", lang), optimism_in_words({"": Optimism(**optimism)}, lang)]
    return Section(say("intervals_title", lang), header, lines, notes=[say("space", lang).join(sentences)])


def _heading(metric: str, lang: str) -> str:
    title = short_title_of(metric, lang)
    return say("in_percent", lang, metric=title) if metric in PERCENTAGES else title


def _level(settings: Row) -> str:
    return f"{given_percent(settings['confidence_level'])} CI"


def _figure(metric: str, estimate: float, low: float, high: float, digits: int, lang: str) -> Stacked:
    if math.isnan(estimate):
        return Stacked(say("undefined", lang), "")

    def text(value: float) -> str:
        if math.isnan(value):
            return "?"
        if metric in PERCENTAGES:
            return percentage(value, max(digits - 2, 0))
        return rounded(value, digits - 1 if metric in RATIOS else digits)

    ends = say("signed_range" if low < 0 else "range", lang, low=text(low), high=text(high))
    return Stacked(text(estimate), f"({ends})")


def _p_value(p: float, digits: int, lang: str) -> str:
    return say("undefined", lang) if math.isnan(p) else p_text(p, digits).replace(" ", "")


def _on_methods(methods: Mapping[str, Mapping[str, str]], lang: str) -> str:
    """`methods` is by metric and then by marker."""
    served = served_by_method({(metric, short_title_of(metric, lang)): used for metric, used in methods.items()}, lang)
    clauses = [say("method_for", lang, method=method, metrics=metrics) for method, metrics in served.items()]
    return say("methods_note", lang, methods=say("semicolon", lang).join(clauses))


def _on_prevalence(prevalence: float | None, lang: str) -> str:
    if prevalence is None:
        return say("at_sample_share", lang)
    return say("at_prevalence", lang, percent=given_percent(prevalence))
