"""The plots that a file of labels and scores can give, and what each is drawn from."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics.api.calibrations import calibration
from fastmetrics.api.curves import curve_of_columns
from fastmetrics.api.groups import table_with_intervals
from fastmetrics.api.intervals import intervals_of
from fastmetrics.api.studies import resamples_for
from fastmetrics.cli.hints import hint_if_backwards
from fastmetrics.cli.slices import rows_in_words, with_keys
from fastmetrics.errors import InputError, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.spelling import read_metrics
from fastmetrics.results.calibrations import Calibration
from fastmetrics.results.curves import Curve
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Language
from fastmetrics.uncertainty.bootstrap import Plan, read_plan

if TYPE_CHECKING:
    import pyarrow as pa
    from matplotlib.axes import Axes

MARKED = ("roc", "precision_recall", "det", "gains", "thresholds", "distributions")
"""Those that can mark a cut-point."""
OF_ESTIMATES = ("comparison", "groups")
KINDS = (*MARKED, "calibration", "decision_curve", "confusion", *OF_ESTIMATES)
LEVEL = 0.95


class Drawing(NamedTuple):
    kind: str
    cutoffs: Mapping[str, float]
    metrics: Sequence[str]
    by: Sequence[str]
    lang: Language
    seed: int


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
        options["cutpoint"] = drawing.cutoffs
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
        return {name: _calibration(name, columns) for name, columns in models.items()}
    curves = {name: curve_of_columns(columns, "warn") for name, columns in models.items()}
    if drawing.kind == "confusion":
        return _tables(curves, drawing)
    return curves


def _tables(curves: Mapping[str, Curve], drawing: Drawing) -> dict[str, Any]:
    from fastmetrics.present.plots.cutpoints import cutpoint_label

    tables = {}
    for name, curve in curves.items():
        cutoff = drawing.cutoffs[name]
        tables[f"{name}: {cutpoint_label(curve, cutoff, drawing.lang)}"] = curve.at(cutoff)
    return tables


def _plan(columns: Columns, seed: int) -> Plan:
    return read_plan(LEVEL, resamples_for(len(columns.labels)), stratified=False, rng=seed, progress=None)


def _intervals(models: Mapping[str, Columns], drawing: Drawing) -> dict[str, Interval]:
    metrics = read_metrics(drawing.metrics or "roc_auc")
    found = {}
    for name, columns in models.items():
        cutoff = drawing.cutoffs.get(name, 0.5)
        (found[name],) = intervals_of(columns, metrics, cutoff, "robust", _plan(columns, drawing.seed), "warn").values()
        if not drawing.metrics:
            hint_if_backwards(found[name].estimate, name)
    return found


def _group_table(models: Mapping[str, Columns], drawing: Drawing) -> "pa.Table":
    import pyarrow as pa

    from fastmetrics.present.plots.phrases import say

    metrics = read_metrics(drawing.metrics or "roc_auc")
    tables = []
    for name, columns in models.items():
        grouped, n_without_group = with_keys(columns, drawing.by)
        if n_without_group:
            warn(f"The groups of {name!r} leave out {rows_in_words(n_without_group)} with a missing --by value.")
        cutoff = drawing.cutoffs.get(name, 0.5)
        table = table_with_intervals(grouped, metrics, cutoff, "robust", _plan(grouped, drawing.seed), "warn")
        if len(models) > 1:
            table = table.rename_columns([*drawing.by, *table.column_names[len(drawing.by) :]])
            table = table.add_column(0, say("score", drawing.lang), pa.array([name] * table.num_rows))
        tables.append(table)
    joined = pa.concat_tables(tables, promote_options="permissive")
    return joined.replace_schema_metadata({"confidence_level": str(LEVEL)})


def _calibration(name: str, columns: Columns) -> Calibration | Curve:
    found = calibration(
        columns.labels,
        columns.scores,
        direction=columns.scale.direction,
        sample_weight=columns.one_person_each().weights if columns.is_weighted else None,
        frequency=columns.frequencies,
    )
    if found.smooth.num_rows:
        return found
    warn(f"{name!r} has no smooth calibration curve, so it is drawn in bins.")
    return curve_of_columns(columns, "warn")
