"""The plots that a file of labels and scores can give, and what each is drawn from."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics.analysis.calibrating import calibration_of, observed_rates
from fastmetrics.analysis.estimating import intervals
from fastmetrics.analysis.measuring import curve_of
from fastmetrics.analysis.tabulating import tabulate
from fastmetrics.cli.hints import hint_if_backwards
from fastmetrics.cli.slices import with_keys
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError, for_each_score, rows_in_words, warn
from fastmetrics.inference.plans import LEVEL, Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.curves import Curve
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Language

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.axes import Axes

MARKED = ("roc", "precision_recall", "det", "gains", "thresholds", "distributions")
"""Those that can mark a cut-point."""
OF_ESTIMATES = ("comparison", "groups")
KINDS = (*MARKED, "calibration", "decision_curve", "confusion", *OF_ESTIMATES)
WITH_INTERVALS = ("roc", *OF_ESTIMATES)


class Drawing(NamedTuple):
    kind: str
    cutoffs: Mapping[str, float]
    metrics: Sequence[str]
    by: Sequence[str]
    lang: Language
    plan: Plan

    @property
    def estimated(self) -> dict[str, Metric]:
        return read_metrics(self.metrics or "roc_auc")

    def data_of(self, name: str, columns: Columns) -> Data:
        """An undefined value is not drawn."""
        return Data.of(columns, self.cutoffs.get(name), "nan")


def read_kind(typed: str) -> str:
    kind = typed.lower().replace("-", "_")
    kind = {"pr": "precision_recall"}.get(kind, kind)
    if kind == "critical_difference":
        raise InputError("This plot needs results on several data sets; use fastmetrics benchmark with --plot.")
    if kind not in KINDS:
        raise InputError(f"There is no plot {typed!r}; choose one of {', '.join(KINDS)}.")
    return kind


def draw(models: Mapping[str, Columns], drawing: Drawing) -> "Axes":
    from fastmetrics import plots

    kind = drawing.kind
    options: dict[str, Any] = {"lang": drawing.lang}
    if kind in MARKED:
        options["cutpoint"] = {name: models[name].scale.spelled(cutoff) for name, cutoff in drawing.cutoffs.items()}
    if kind == "thresholds" and drawing.metrics:
        options["metrics"] = drawing.metrics
    if kind == "roc":
        options["interval"] = _intervals(models, drawing)
    return getattr(plots, kind)(_result(models, drawing), **options)


def _result(models: Mapping[str, Columns], drawing: Drawing) -> Any:
    if drawing.kind == "comparison":
        return _intervals(models, drawing)
    if drawing.kind == "groups":
        return _group_table(models, drawing)
    if drawing.kind == "calibration":
        return for_each_score(models, lambda name: _calibration(models[name]))
    curves = {name: curve_of(columns, "warn") for name, columns in models.items()}
    if drawing.kind == "confusion":
        return _tables(curves, drawing)
    return curves


def _tables(curves: Mapping[str, Curve], drawing: Drawing) -> dict[str, Any]:
    from fastmetrics.present.plots.cutpoints import cutpoint_label

    tables = {}
    for name, curve in curves.items():
        cutoff = drawing.cutoffs[name]
        tables[f"{name}: {cutpoint_label(curve, cutoff, drawing.lang)}"] = curve.at(curve._scale.spelled(cutoff))
    return tables


def _intervals(models: Mapping[str, Columns], drawing: Drawing) -> dict[str, Interval]:
    def interval_of(name: str) -> Interval:
        (found,) = intervals(drawing.data_of(name, models[name]), drawing.estimated, drawing.plan).values()
        return found

    by_score = for_each_score(models, interval_of)
    if not drawing.metrics:
        hint_if_backwards({name: auc.estimate for name, auc in by_score.items()})
    return by_score


def _group_table(models: Mapping[str, Columns], drawing: Drawing) -> "pa.Table":
    import pyarrow as pa

    from fastmetrics.present.phrases import say

    def table_of(name: str) -> "pa.Table":
        grouped, n_without_group = with_keys(models[name], drawing.by)
        if n_without_group:
            warn(f"The groups leave out {rows_in_words(n_without_group)} with a missing --by value.")
        table = tabulate(drawing.data_of(name, grouped), drawing.estimated, drawing.plan).table
        if len(models) == 1:
            return table
        table = table.rename_columns([*drawing.by, *table.column_names[len(drawing.by) :]])
        return table.add_column(0, say("score_key", drawing.lang), pa.array([name] * table.num_rows))

    joined = pa.concat_tables(for_each_score(models, table_of).values(), promote_options="permissive")
    return joined.replace_schema_metadata({"confidence_level": str(LEVEL)})


def _calibration(columns: Columns) -> "pa.Table":
    return observed_rates(calibration_of(columns, LEVEL, "nan"), columns)
