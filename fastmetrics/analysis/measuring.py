"""`measure`, and the other results that need no interval."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics import tuning
from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.data.held import is_held
from fastmetrics.data.reading import Data, read_rows
from fastmetrics.data.scores import read_fraction
from fastmetrics.data.thresholds import are_probabilities, threshold_if_any
from fastmetrics.engine.auc import unchecked_roc_area
from fastmetrics.engine.plain import count, cut, effective_rows, rank
from fastmetrics.metrics.families.areas import AveragePrecision
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.options import Options
from fastmetrics.results.confusion import Confusion, confusion_of
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation, evaluation_of
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import OnUndefined

if TYPE_CHECKING:
    from fastmetrics.analysis.curves import Scope

ROC_AUC = read_metric("roc_auc")


def scope_of(data: Data, metrics: Mapping[str, Metric], for_inference: bool = False) -> "Scope":
    """Scopes bring all of inference with them, so a call that needs none does not wait for their import."""
    from fastmetrics.analysis import curves, matrices, per_group

    if data.is_matrix:
        return matrices.Matrices(data, metrics)
    if data.is_per:
        return (per_group.HeldGroups if is_held(data.rows.labels) else per_group.PerGroup)(data, metrics, for_inference)
    return curves.Curves(data, metrics, for_inference)


def measure(data: Data, metrics: Mapping[str, Metric]) -> dict[str, float]:
    return scope_of(data, metrics).values()


def roc_auc_of(y_true: Any, y_score: Any, max_fpr: float | None, options: Options) -> float:
    metric = ROC_AUC if max_fpr is None else ROC_AUC.taken_at("fpr", read_fraction(max_fpr, "max_fpr", one=True))
    return metric.read(Whole(read_rows(y_true, y_score, options))).settled(metric.name, options.on_undefined)


def measure_unread(y_true: Any, y_score: Any, metric: Metric, options: Options) -> float | None:
    """Either area of clean arrays, with the checks folded into the work. `None` means that they must be read."""
    if metric is ROC_AUC or metric == ROC_AUC:
        is_plain = options.takes_rows_as_given
        return unchecked_roc_area(y_true, y_score, options.pos_label, options.direction) if is_plain else None
    sample = sorted_unread(y_true, y_score, options) if isinstance(metric, AveragePrecision) else None
    return None if sample is None else metric.read(sample).settled(metric.key, options.on_undefined)


def sorted_unread(y_true: Any, y_score: Any, options: Options) -> Whole | None:
    """Long clean arrays, whose sort stands in for a check."""
    is_long = type(y_score) is np.ndarray and y_score.nbytes >= tuning.NUMPY_SORT_BYTES
    if not is_long or options.from_logits or not options.takes_rows_as_given:
        return None

    def sort_unscanned() -> Whole | None:
        from fastmetrics.engine.compiled.unscanned import read_and_rank

        ranked = read_and_rank(y_true, y_score, options.pos_label, options.direction)
        return None if ranked is None else Whole(ranked[0], ranking=ranked[1])

    return shortcut(sort_unscanned, lambda: None)


def evaluation(sample: RowSample, stated: float | None, metrics: Mapping[str, Metric], rule: OnUndefined) -> Evaluation:
    """At the stated threshold, or else at the default, if there is one."""
    rows = sample.columns
    sample.threshold = threshold_if_any(rows, None, needing_threshold(metrics)) if stated is None else stated
    return evaluation_of(sample, metrics, rows.n_omitted, rule)


def curve_of(columns: Columns, on_undefined: OnUndefined) -> Curve:
    blocks = cut(rank(columns))
    counts = count(blocks)
    can_be_calibrated = columns.scale.logits or are_probabilities(counts.thresholds[[0, -1]])
    worth = effective_rows(columns, blocks, counts.steps()) if columns.is_weighted and can_be_calibrated else None
    return Curve(counts, columns.scale, columns.n_omitted, on_undefined, _effective_rows=worth)


def confusion_at(columns: Columns, threshold: float, on_undefined: OnUndefined) -> Confusion:
    sample = Whole(columns, threshold)
    return confusion_of(sample.cells(), sample.is_weighted, columns.n_omitted, on_undefined)
