"""What `--by` adds to `evaluate` and `compare`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from fastmetrics.analysis.comparing import metric_of
from fastmetrics.analysis.subgroups import Subgroups, tests_of_groups, with_keys
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.cli.cutoffs import with_spelled_thresholds
from fastmetrics.cli.output import Part
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import Worded, listing, mention, rows_in_words, warn
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.present.paper_comparisons import subgroup_section
from fastmetrics.present.phrases import say
from fastmetrics.results.comparisons import Comparison, key_headings
from fastmetrics.results.display import Section, section_of_table, worded
from fastmetrics.results.rounding import PAPER_DIGITS, count

if TYPE_CHECKING:
    import pyarrow as pa

GROUP_METRICS = read_metrics(["roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"])
SIGNIFICANCE = 0.05


class ForWord(NamedTuple):
    """There the groups are one table for a paper, with intervals and tests."""

    plan: Plan | None
    """`None` for any other output."""
    lang: str
    notes: Sequence[str] = ()


def subgroups(
    columns: Columns,
    metrics: Mapping[str, Metric],
    threshold: float | None,
    by: list[str],
    plan: Plan | None,
    for_word: ForWord,
) -> Part:
    """Rows that lack a key count in the overall result, and are left out only here."""
    grouped, n_without_group = with_keys({"": columns})
    return slices_part(Data.of(grouped[""], threshold, "nan"), n_without_group, metrics, by, plan, for_word)


def slices_part(
    data: Data, n_without_group: int, metrics: Mapping[str, Metric], by: list[str], plan: Plan | None, for_word: ForWord
) -> Part:
    left_out = ""
    if n_without_group:
        rows = rows_in_words(n_without_group)
        left_out = Worded(", leaving out {rows} with a missing group", rows=rows)
        warn(
            mention(
                "The groups leave out {rows} with a missing --by value, which the overall result includes.", rows=rows
            )
        )
    table, methods = tabulate(data, metrics, plan)
    table = with_spelled_thresholds(table, data.rows.scale)
    values = table.drop_columns([f"{key}_{end}" for key in methods for end in ("low", "high")])
    title = Worded("By group of {keys}{left_out}", keys=listing(by, len(by)), left_out=left_out)
    sections = [table_section(title, values, len(by))]
    sections += [_intervals_section(table, len(by), key, method) for key, method in methods.items()]
    found = {"by": by, "groups": table.to_pylist(), "n_without_group": n_without_group}
    part = Part(found | ({"group_methods": methods} if methods else {}), sections)
    if for_word.plan is None:
        return part
    if plan is None:
        table, methods = tabulate(data, metrics, for_word.plan)
        table = with_spelled_thresholds(table, data.rows.scale)
    tested = Subgroups(table, methods, for_word.plan.level, tests_of_groups(data, metrics, for_word.plan))
    notes = [
        *for_word.notes,
        say("without_group", for_word.lang, count=count(n_without_group)) if n_without_group else "",
    ]
    paper = subgroup_section(tested, by, for_word.lang, PAPER_DIGITS, notes)
    return part._replace(for_file=lambda _: [paper])


def _intervals_section(table: "pa.Table", n_keys: int, metric: str, method: str) -> Section:
    keys = table.column_names[:n_keys]
    shown = table.select([*keys, metric, f"{metric}_low", f"{metric}_high"])
    shown = shown.rename_columns([*keys, "estimate", "low", "high"])
    title = Worded("{metric} by group: 95% intervals ({method})", metric=Worded(metric), method=method)
    return table_section(title, shown, n_keys)


def table_section(title: str, table: "pa.Table", n_keys: int) -> Section:
    def heading(name: str) -> Worded:
        metric = name.removesuffix("_threshold")
        return Worded(name) if metric == name else Worded("{metric}_threshold", metric=Worded(metric))

    names = table.column_names
    header = [*key_headings(names[:n_keys]), *map(heading, names[n_keys:])]
    return section_of_table(title, table, n_keys)._replace(header=header)


def where_worse(result: Comparison, metric: Metric) -> Section:
    """The slices in which one model is shown to be worse, the surest first."""
    title = Worded("Where one score is worse (adjusted p below {alpha})", alpha=SIGNIFICANCE)
    shown = [(keys, test) for keys, test in result._verdicts() if test.found.p_adjusted < SIGNIFICANCE]
    if not shown:
        return Section(title, (), [worded("No slice shows it, which is no proof that the scores are equally good.")])
    rows = []
    for keys, test in sorted(shown, key=lambda each: each[1].found.p_adjusted):
        merit = metric_of(test, metric).merit
        is_behind = merit(test.first_value) <= merit(test.second_value)
        names = (test.first, test.second) if is_behind else (test.second, test.first)
        judged_by = [test.judged_by] if result._unranked else []
        figures = abs(test.found.difference), test.found._shown_p_values()["p_adjusted"]
        rows.append((*map(str, keys.values()), *names, *judged_by, *figures))
    header = (
        *key_headings(keys),
        *worded("worse", "better", *(["metric"] if result._unranked else []), "gap", "adjusted p"),
    )
    return Section(title, header, rows, len(header) - 2)
