"""`tabulate`: a table with a row for each group, column or class."""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import BatchCurves, Curves, Scope
from fastmetrics.analysis.estimating import estimate, estimates_of, method_of
from fastmetrics.analysis.matrices import read_for
from fastmetrics.analysis.slicing import figures_by_slice, in_each_part, in_each_slice
from fastmetrics.data.batches import Batch, Kind, Labelled
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError
from fastmetrics.inference.estimates import NO_ESTIMATE, Estimates, TooFewUnits, stacked
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.progress import progress_bar
from fastmetrics.inference.shortfalls import warn_if_counts
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.group_tables import Figures, figures_of, group_table, join_figures, with_intervals
from fastmetrics.samples.segments import sample_of

if TYPE_CHECKING:
    import pyarrow as pa

DEFAULT_METRICS = ("roc_auc", "average_precision")


class Tabulated(NamedTuple):
    table: "pa.Table"
    methods: dict[str, str]
    """Of each metric's intervals."""


def tabulate(data: Data, metrics: Mapping[str, Metric], plan: Plan | None = None) -> Tabulated:
    """With a plan, each metric's column is followed by the ends of its intervals."""
    keys = data.slices.keys
    if data.is_matrix and not data.slices.are_named:
        keys, figures, found = _of_columns(data.model, metrics, plan)
    else:
        by_part = in_each_part(data, metrics, plan, functools.partial(_of_slices, metrics))
        figures, found = join_figures([figures for figures, _ in by_part]), _joined([found for _, found in by_part])
    table = group_table(keys, with_intervals(figures, found), data.rows.n_omitted, data.on_undefined)
    if plan is None:
        return Tabulated(table, {})
    methods = {key: ", ".join(sorted(set(each.methods))) for key, each in found.items()}
    described = {"confidence_level": str(plan.level)} | {f"{key}_method": name for key, name in methods.items()}
    return Tabulated(table.replace_schema_metadata(table.schema.metadata | described), methods)


def _joined(parts: Sequence[Mapping[str, Estimates]]) -> dict[str, Estimates]:
    return {key: Estimates.joined([part[key] for part in parts]) for key in parts[0]}


def _of_slices(metrics: Mapping[str, Metric], data: Data, plan: Plan | None) -> tuple[Figures, dict[str, Estimates]]:
    if data.is_averaged:
        return _of_averages(data, metrics, plan)
    curves = Curves(data, metrics, for_inference=plan is not None)
    return curves.figures(), {} if plan is None else estimate(curves, plan)


def _of_averages(data: Data, metrics: Mapping[str, Metric], plan: Plan | None) -> tuple[Figures, dict[str, Estimates]]:
    if plan is None:
        return figures_by_slice(data, metrics), {}
    quiet = plan._replace(progress=False, warns=False)

    def of_slice(scope: Scope) -> tuple[dict[str, float], dict[str, Estimates]]:
        found: dict[str, Estimates] = {}
        for key, metric in metrics.items():
            try:
                found |= estimates_of(scope.only(key), 0, quiet)
            except TooFewUnits:
                found[key] = Estimates.by(method_of(scope, metric, plan), stacked([NO_ESTIMATE]))
        return scope.values(), found

    values, found = zip(*in_each_slice(data, metrics, of_slice, for_inference=True, progress=plan.progress))
    return figures_by_slice(data, metrics, list(values)), _joined(found)


def _of_columns(
    labelled: Labelled, metrics: Mapping[str, Metric], plan: Plan | None
) -> tuple[list[Any], Figures, dict[str, Estimates]]:
    labelled = _read_by_column(labelled, metrics)
    figures = join_figures(labelled.map(lambda batch: figures_of(sample_of(batch), metrics), compact=True))
    found = {} if plan is None else _estimate_columns(labelled, metrics, plan)
    if labelled.judged is None:
        return labelled.names, figures, found
    listed = np.flatnonzero(labelled.judged)
    names = [labelled.names[column] for column in listed]
    return names, figures.take(listed), {key: each.take(listed) for key, each in found.items()}


def _estimate_columns(labelled: Labelled, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Estimates]:
    """Each column has the intervals that it has alone."""
    labelled.scores.check_held()
    warn_if_counts(labelled.rows)
    quiet = plan._replace(progress=False, warns=False)
    with progress_bar(labelled.scores.width, plan.progress) as advance:

        def of_batch(batch: Batch) -> dict[str, Estimates]:
            found = estimates_of(BatchCurves(labelled, batch, metrics), 0, quiet)
            advance(len(batch.offsets) - 1)
            return found

        rows = labelled.rows
        batches = labelled.map(
            of_batch, compact=labelled.is_predicted and rows.clusters is None and not rows.is_weighted
        )
    return _joined(batches)


def _read_by_column(labelled: Labelled, metrics: Mapping[str, Metric]) -> Labelled:
    labelled = read_for(labelled, metrics, by_label=True)
    check_by_column(metrics, labelled.kind)
    return labelled


def check_by_column(metrics: Mapping[str, Metric], kind: Kind) -> None:
    for key, metric in metrics.items():
        is_of_all = metric.is_of_queries or (kind != "shared" and metric.of_whole_rows)
        if is_of_all or (kind == "multiclass" and (metric.top_classes or metric.power_of_distance)):
            columns = "classes" if kind == "multiclass" else "columns"
            raise InputError(f"{key} is one figure for all the {columns}, and has no table; take it with fm.measure.")
