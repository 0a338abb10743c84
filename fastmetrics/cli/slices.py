"""What `--by` adds to `evaluate` and `compare`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.cli.cutoffs import with_spelled_thresholds
from fastmetrics.cli.output import Part
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, listing, rows_in_words, warn
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.display import Section, section_of_table

if TYPE_CHECKING:
    import pyarrow as pa

GROUP_METRICS = read_metrics(["roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"])
SIGNIFICANCE = 0.05


def with_keys(columns: Columns, by: Sequence[str]) -> tuple[Columns, int]:
    """The rows that have every key, and how many people that leaves out."""
    assert columns.groups is not None
    lacking = columns.groups.missing
    if lacking is None:
        return columns, 0
    if lacking.all():
        raise InputError(f"No row has a value in {' and '.join(map(repr, by))}; choose another --by.")
    return columns.take(~lacking), columns.take(lacking).n_people


def subgroups(
    columns: Columns, metrics: Mapping[str, Metric], threshold: float | None, by: list[str], plan: Plan | None
) -> Part:
    """Rows that lack a key count in the overall result, and are left out only here."""
    grouped, n_without_group = with_keys(columns, by)
    title = f"By group of {listing(by, len(by))}"
    if n_without_group:
        rows = rows_in_words(n_without_group)
        title += f", leaving out {rows} with a missing group"
        warn(f"The groups leave out {rows} with a missing --by value, which the overall result includes.")
    table, methods = tabulate(Data.of(grouped, threshold, "nan"), metrics, plan)
    table = with_spelled_thresholds(table, columns.scale)
    values = table.drop_columns([f"{key}_{end}" for key in methods for end in ("low", "high")])
    sections = [section_of_table(title, values, n_keys=len(by))]
    sections += [_intervals_section(table, len(by), key, method) for key, method in methods.items()]
    found = {"by": by, "groups": table.to_pylist(), "n_without_group": n_without_group}
    return Part(found | ({"group_methods": methods} if methods else {}), sections)


def _intervals_section(table: "pa.Table", n_keys: int, metric: str, method: str) -> Section:
    keys = table.column_names[:n_keys]
    shown = table.select([*keys, metric, f"{metric}_low", f"{metric}_high"])
    shown = shown.rename_columns([*keys, "estimate", "low", "high"])
    return section_of_table(f"{metric} by group: 95% intervals ({method})", shown, n_keys)


def where_worse(result: Comparison, metric: Metric, n_keys: int) -> Section:
    """The slices in which one model is shown to be worse, the surest first."""
    values = result.to_dict()
    keys = list(values["pairs"][0])[:n_keys]
    estimates = {(*map(row.get, keys), row["model"]): row["estimate"] for row in values["models"]}
    shown = [each for each in zip(values["pairs"], result._pairs) if each[0]["p_adjusted"] < SIGNIFICANCE]
    rows = []
    for pair, (first, second, found) in sorted(shown, key=lambda each: each[0]["p_adjusted"]):
        slice_ = [pair[key] for key in keys]
        worse, better = sorted((first, second), key=lambda model: metric.merit(estimates[*slice_, model]))
        rows.append((*map(str, slice_), worse, better, abs(found.difference), found._shown_p_values()["p_adjusted"]))
    title = f"Where one score is worse (adjusted p below {SIGNIFICANCE})"
    if not rows:
        return Section(title, (), [("No slice shows it, which is no proof that the scores are equally good.",)])
    return Section(title, (*keys, "worse", "better", "gap", "adjusted p"), rows, n_keys + 2)
