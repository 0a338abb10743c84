"""The tables of `summary` and of `Confusion.intervals`, laid out for a paper."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

from fastmetrics.analysis.markers import AT_THRESHOLD, COMBINATIONS
from fastmetrics.analysis.studies import lack_of
from fastmetrics.analysis.summaries import SETTINGS, row_key
from fastmetrics.data.tables import is_instance
from fastmetrics.inference.optimism import Optimism
from fastmetrics.present.paper_figures import Paper
from fastmetrics.present.phrases import Units, listed, optimism_in_words, short_title_of
from fastmetrics.present.translating import in_language
from fastmetrics.results.differences import Omnibus
from fastmetrics.results.display import Section, Stacked
from fastmetrics.results.rounding import count
from fastmetrics.results.table_intervals import TABLE_SETTINGS

TERMINAL_PARTS = (range(3), range(3, 7), range(7, 11))
"""The summary's columns after the marker: the AUC, the cut-off, and what a result means."""
RULES = {"series": "all_positive", "parallel": "any_positive"}
DASH = "\N{EN DASH}"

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
    names = [row_key(_keys_of(row)) for row in table.to_pylist()]
    is_described = len(set(names)) == len(names) and set(names) <= set(settings["rows"])
    return settings if is_described else None


def _keys_of(row: Row) -> list[Any]:
    """Its groups and its marker, or its metric."""
    return list(row.values())[: list(row).index("n_pos") if "n_pos" in row else 1]


def paper_sections(rows: Sequence[Row], settings: Row, digits: int, lang: str, in_parts: bool) -> list[Section]:
    """A summary is too wide for a terminal, so there it is set `in_parts`."""
    paper = Paper(lang, settings["confidence_level"], digits)
    if "cells" in settings:
        return [_cells(settings["cells"], paper), _intervals(rows, settings, paper)]
    summary = _Summary(rows, settings, paper)
    whole, others = summary.markers(), [*summary.indeterminate(), *summary.tests()]
    if not in_parts:
        return [whole, *others]
    bare, keys = whole._replace(title="", notes=()), range(whole.n_keys)
    first, middle, last = (bare.with_columns([*keys, *(len(keys) + at for at in part)]) for part in TERMINAL_PARTS)
    return [first._replace(title=whole.title), middle, last._replace(notes=whole.notes), *others]


class _Summary:
    """A table that was stored by an earlier release lacks the later settings."""

    def __init__(self, rows: Sequence[Row], settings: Row, paper: Paper) -> None:
        self.settings = settings
        self.paper = paper
        self.rows = [{**row, **settings["rows"][row_key(_keys_of(row))], "keys": _keys_of(row)} for row in rows]
        *groups, _ = list(rows[0])[: len(_keys_of(rows[0]))]
        self.groups = settings.get("by") or [paper.say("group") if name == "group" else name for name in groups]
        self._share_their_counts = len({(row.get("n_rows"), row.get("n_clusters")) for row in self.rows}) == 1

    def _name(self, row: Row) -> str:
        return self.paper.say(row["origin"]) if row.get("origin") in COMBINATIONS else str(row["score"])

    def _label(self, row: Row) -> str:
        """In a note."""
        group = listed(map(str, row["keys"][:-1]), self.paper.lang)
        return self.paper.say("in_brackets", subject=self._name(row), detail=group) if group else self._name(row)

    def _section(self, title: str, header: list[str], cells: list[list[Any]], note: str) -> Section:
        keys = [*self.groups, self.paper.say("marker")]
        rows = [[*map(str, row["keys"][:-1]), self._name(row), *own] for row, own in zip(self.rows, cells)]
        return Section(self.paper.say(title), [*keys, *header], rows, len(keys), notes=[note])

    def markers(self) -> Section:
        paper, say = self.paper, self.paper.say

        def cells_of(row: Row) -> list[Any]:
            def with_ends(metric: str) -> Stacked:
                return paper.figure(metric, row[metric], row[f"{metric}_low"], row[f"{metric}_high"])

            is_combination = row.get("origin") in COMBINATIONS
            p_value = DASH if is_combination and row["is_chosen"] else paper.p_value(row["p_value"])
            rule = say(RULES[row["origin"]]) if is_combination else row["rule"]
            return [self._sizes(row), with_ends("roc_auc"), p_value, rule, *map(with_ends, AT_THRESHOLD)]

        header = [say("sizes"), paper.with_level("roc_auc"), say("p_value"), say("cutoff")]
        header += map(paper.with_level, AT_THRESHOLD)
        note = paper.note([*self._on_rows(), *self._on_methods(), *self._on_cutoffs(), *self._on_omitted()])
        return self._section("summary_title", header, list(map(cells_of, self.rows)), note)

    def _sizes(self, row: Row) -> str | Stacked:
        sizes = f"{count(row['n_pos'])}/{count(row['n_neg'])}"
        if "n_clusters" not in row or self._share_their_counts:
            return sizes
        return Stacked(sizes, self.paper.say("clusters", count=count(row["n_clusters"])))

    def _on_rows(self) -> list[str]:
        say, lang, first = self.paper.say, self.paper.lang, self.rows[0]
        if not (self.settings.get("unit") or "n_clusters" in first):
            return []
        units = Units(self.settings["unit"], self.settings["cluster"] or ("" if "n_clusters" in first else None))
        if self._share_their_counts:
            return [say("analysed", counts=units.counted(first["n_rows"], first.get("n_clusters"), lang))]
        return [
            say("counts_unit", unit=units.word(lang)),
            say("clusters_by", column=units.cluster) if units.cluster else "",
        ]

    def _on_methods(self) -> list[str]:
        say = self.paper.say
        methods = {
            key: {self._label(row): row["methods"][key] for row in self.rows} for key in ("roc_auc", *AT_THRESHOLD)
        }
        are_by_ranks = all(row.get("test") == "mann_whitney" for row in self.rows if not math.isnan(row["p_value"]))
        return [
            say("p_note"),
            say("by_ranks") if are_by_ranks else "",
            say("abbreviations"),
            self.paper.on_methods(methods),
            say("allows_for_clusters") if self.settings["clustered"] else "",
            say("sums_of_weights") if self.settings["weighted"] else "",
            self.paper.on_prevalence(self.settings["prevalence"]),
        ]

    def _on_cutoffs(self) -> list[str]:
        say, lang = self.paper.say, self.paper.lang
        chosen = [row for row in self.rows if row["is_chosen"]]
        markers = [self._label(row) for row in chosen if row.get("origin") not in COMBINATIONS]
        sentences = [say("chosen_cutoffs", markers=listed(markers, lang))] if markers else []
        if self.settings.get("derived_on") is not None:
            sentences.append(say("derived_on", cohort=self.settings["derived_on"]))
        elif markers and self.groups:
            sentences.append(say("chosen_in_each"))
        if chosen and "sensitivity_optimism" in chosen[0]:
            falls = {
                self._label(row): Optimism(row["sensitivity_optimism"], row["specificity_optimism"]) for row in chosen
            }
            sentences.append(optimism_in_words(falls, lang))
        if combinations := [row for row in self.rows if row.get("origin") in COMBINATIONS]:
            sentences += [
                say("combined"),
                say("combined_untested") if any(row["is_chosen"] for row in combinations) else "",
            ]
        return sentences

    def _on_omitted(self) -> list[str]:
        say = self.paper.say
        omitted = [
            say("omitted_of", name=self._label(row), count=row["n_omitted"]) for row in self.rows if row["n_omitted"]
        ]
        ungrouped = self.settings.get("n_without_group")
        return [
            say("omitted_by_marker", markers=listed(omitted, self.paper.lang)) if omitted else "",
            say("without_group", count=count(ungrouped)) if ungrouped else "",
            *(in_language(lack_of(*each), self.paper.lang) for each in self.settings.get("lacking", ())),
        ]

    def indeterminate(self) -> list[Section]:
        if "sensitivity_worst" not in self.rows[0]:
            return []
        paper, say, rates = self.paper, self.paper.say, Optimism._fields
        header = [say("with"), say("without")]
        header += [paper.heading(rate, say("worst", metric=short_title_of(rate, paper.lang))) for rate in rates]
        cells = [
            [count(row["n_pos_indeterminate"]), count(row["n_neg_indeterminate"])]
            + [paper.number(rate, row[f"{rate}_worst"]) for rate in rates]
            for row in self.rows
        ]
        section = self._section("indeterminate_title", header, cells, say("indeterminate_note"))
        concerned = [row["n_pos_indeterminate"] or row["n_neg_indeterminate"] for row in self.rows]
        return [section._replace(rows=list(compress(section.rows, concerned)))] if any(concerned) else []

    def tests(self) -> list[Section]:
        """Only beside the whole table, since they are of all its groups."""
        paper, say = self.paper, self.paper.say
        tests = {name: Omnibus(**test) for name, test in self.settings.get("tests", {}).items()}
        if not tests or len(self.rows) < len(self.settings["rows"]):
            return []
        rows = [
            [name, paper.statistic(test.statistic), f"{test.df:g}", paper.p_value(test.p_value)]
            for name, test in tests.items()
        ]
        header = [say("marker"), "χ²", say("df"), say("p_value")]
        return [Section(say("auc_by_group"), header, rows, notes=[paper.on_group_tests(tests)])]


def _cells(cells: Mapping[str, int], paper: Paper) -> Section:
    say = paper.say
    tp, fp, tn, fn = (cells[name] for name in ("tp", "fp", "tn", "fn"))
    named = {name: say(f"cells.{name}.counted", count=count(size)) for name, size in cells.items()}
    rows = [
        (say("positive"), named["tp"], named["fp"], tp + fp),
        (say("negative"), named["fn"], named["tn"], fn + tn),
        (say("total"), tp + fn, fp + tn, tp + fp + tn + fn),
    ]
    header = [say(key) for key in ("test", "reference_positive", "reference_negative", "total")]
    return Section(say("cells_title"), header, rows)


def _intervals(rows: Sequence[Row], settings: Row, paper: Paper) -> Section:
    say = paper.say
    header = [say("measure"), say("estimate"), paper.interval_heading]
    lines = []
    for row in rows:
        found = paper.figure(row["metric"], row["estimate"], row["low"], row["high"])
        lines.append((paper.heading(row["metric"]), found.above, found.below.strip("()")))
    sentences = [
        say("abbreviations"),
        paper.on_methods({row["metric"]: {"": row["method"]} for row in rows}),
        paper.on_prevalence(settings["prevalence"]),
    ]
    if optimism := settings.get("optimism"):
        sentences += [say("chosen_here"), optimism_in_words({"": Optimism(**optimism)}, paper.lang)]
    return Section(say("intervals_title"), header, lines, notes=[paper.note(sentences)])
