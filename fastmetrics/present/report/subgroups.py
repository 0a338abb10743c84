"""What `--by` adds: each score in each subgroup, at the cut-off of the whole."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastmetrics.api.groups import table_of_columns
from fastmetrics.api.studies import group_intervals
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.errors import InputError
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.present.plots import forest
from fastmetrics.present.report import numerals
from fastmetrics.present.report.blocks import Table
from fastmetrics.present.report.figures import Picture, picture
from fastmetrics.present.report.methods import group_methods
from fastmetrics.present.report.scores import Score

METRICS = ("roc_auc", "sensitivity", "specificity")
MOST_GROUPS = 100
MOST_LINES = 200
"""Over all scores, which keeps the page small."""
FEW_CASES = 10


class Subgroups(NamedTuple):
    table: Table
    forest: Picture


def check_subgroups(models: Mapping[str, Columns]) -> None:
    most = min(MOST_GROUPS, MOST_LINES // len(models))
    for columns in models.values():
        if columns.groups is not None and (groups := len(group_codes(columns.groups)[1])) > most:
            raise InputError(
                f"--by makes {groups:,} subgroups, and a report of {len(models)} score(s) holds up to {most}. Merge "
                "some, or use evaluate --by."
            )


def judge_subgroups(score: Score, by: Sequence[str], number: int) -> Subgroups:
    analysis = score.analysis
    say = analysis.say
    metrics = read_metrics(METRICS)
    table = table_of_columns(score.columns, metrics, score.cutoff.value, "nan")
    found = group_intervals(score.columns, metrics, score.cutoff.value, analysis.method, analysis.seed)
    for name, ends in found.ends.items():
        table = table.append_column(name, ends)
    keys = table.column_names[: table.column_names.index("n_pos")]
    rows = []
    small = []
    for group in table.to_pylist():
        name = ", ".join(say("no_value") if group[key] is None else str(group[key]) for key in keys)
        sizes = [numerals.count(group[size]) for size in ("n_pos", "n_neg")]
        rows.append([name, *sizes, *(_cell(group, metric, analysis.lang) for metric in METRICS)])
        if min(group["n_pos"], group["n_neg"]) < FEW_CASES:
            small.append(name)
    notes = [say("subgroups_note"), *group_methods(found.methods, analysis)]
    if small:
        notes.append(say("small_groups", few=FEW_CASES, groups=say("semicolon").join(small)))
    header = [", ".join(by), say("with"), say("without"), "AUC", *map(analysis.title, METRICS[1:])]
    table = table.replace_schema_metadata({"confidence_level": "0.95"})
    plot = picture(f"subgroups-{number}", forest.groups, table, analysis.lang, height=0.3 + 0.36 * len(rows))
    return Subgroups(Table("subgroups", header, rows, notes), plot)


def _cell(group: Mapping[str, Any], metric: str, lang: str) -> str | numerals.Estimate:
    figures = [group[metric + end] for end in ("", "_low", "_high")]
    estimate, low, high = (math.nan if value is None else value for value in figures)
    return numerals.with_span(estimate, low, high, lang)
