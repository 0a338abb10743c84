"""`tabulate`: a table with a row for each group, column or class."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from fastmetrics.analysis.curves import BatchCurves, Curves
from fastmetrics.analysis.estimating import estimate, estimates_of
from fastmetrics.analysis.matrices import read_for
from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError
from fastmetrics.inference.estimates import Estimates
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.progress import progress_bar
from fastmetrics.inference.shortfalls import warn_if_counts
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.group_tables import figures_of, group_table, join_figures, with_intervals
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
    if data.is_matrix:
        labelled = _read_by_column(data.model, metrics)
        keys = labelled.names
        figures = join_figures(labelled.map(lambda batch: figures_of(sample_of(batch), metrics), compact=True))
    else:
        curves = Curves(data, metrics, for_inference=plan is not None)
        keys, figures = data.slices.keys, curves.figures()
    if plan is None:
        return Tabulated(group_table(keys, figures, data.rows.n_omitted, data.on_undefined), {})
    found = _estimate_columns(labelled, metrics, plan) if data.is_matrix else estimate(curves, plan)
    table = group_table(keys, with_intervals(figures, found), data.rows.n_omitted, data.on_undefined)
    methods = {key: ", ".join(sorted(set(each.methods))) for key, each in found.items()}
    described = {"confidence_level": str(plan.level)} | {f"{key}_method": name for key, name in methods.items()}
    return Tabulated(table.replace_schema_metadata(table.schema.metadata | described), methods)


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

        batches = labelled.map(of_batch)
    return {key: Estimates.joined([batch[key] for batch in batches]) for key in metrics}


def _read_by_column(labelled: Labelled, metrics: Mapping[str, Metric]) -> Labelled:
    labelled = read_for(labelled, metrics, by_label=True)
    for key, metric in metrics.items():
        if labelled.kind == "multiclass" and metric.top_classes:
            raise InputError(f"{key} is one figure for all the classes; take it with fm.measure.")
    return labelled
