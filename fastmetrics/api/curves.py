"""Functions that sort the scores once and look at every threshold."""

from typing import Any

from fastmetrics.counts import count, count_columns, cut
from fastmetrics.inputs.columns import Columns, NanPolicy, read_columns
from fastmetrics.inputs.predictions import warn_if_predicted_labels
from fastmetrics.inputs.scores import Direction, read_fraction, read_number
from fastmetrics.metrics.areas import area_of_ranking, partial_area
from fastmetrics.metrics.catalog import AVERAGE_PRECISION, ROC_AUC
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined
from fastmetrics.metrics.summary import summarise
from fastmetrics.ranking import rank, rank_plain
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation, evaluation_of, settle_area


def roc_auc(
    y_true: Any,
    y_score: Any,
    *,
    max_fpr: float | None = None,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float:
    """The area under the ROC curve, a tie counting half. `max_fpr` gives McClish's standardised partial area."""
    check_on_undefined(on_undefined)
    if max_fpr is data is pos_label is sample_weight is None and direction == "higher" and nan_policy == "raise":
        ranking = rank_plain(y_true, y_score)
        if ranking is not None:
            auc, totals = area_of_ranking(ROC_AUC, ranking)
            return settle_area(ROC_AUC, auc, totals, on_undefined)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    return partial_roc_auc(columns, 1 if max_fpr is None else read_fraction(max_fpr, "max_fpr", one=True), on_undefined)


def average_precision(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float:
    """The sum of each rise in recall times the precision that it reaches, without interpolation."""
    check_on_undefined(on_undefined)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    return settle_area(AVERAGE_PRECISION, *area_of_ranking(AVERAGE_PRECISION, rank(columns)), on_undefined)


def evaluate(
    y_true: Any,
    y_score: Any,
    threshold: float = 0.5,
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Evaluation:
    """The areas, the 2x2 table at `threshold` and the best Youden and F1 cut-points, from one sort."""
    check_on_undefined(on_undefined)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    threshold = read_number(threshold, "threshold")
    warn_if_predicted_labels(columns, threshold, pos_label)
    return evaluate_columns(columns, threshold, on_undefined)


def curve(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Curve:
    """The counts at every distinct score, from which come tables, cut-points and partial areas."""
    check_on_undefined(on_undefined)
    columns = read_columns(y_true, y_score, data, pos_label, direction, sample_weight, nan_policy)
    return curve_of_columns(columns, on_undefined)


def partial_roc_auc(columns: Columns, max_fpr: float, on_undefined: OnUndefined) -> float:
    if max_fpr == 1:
        return settle_area(ROC_AUC, *area_of_ranking(ROC_AUC, rank(columns)), on_undefined)
    blocks = cut(rank(columns))
    totals = blocks.before[-1]
    reached = blocks.take(slice(0, int(blocks.before[:-1, 1].searchsorted(max_fpr * totals[1], "right"))))
    return settle_area(ROC_AUC, partial_area(count(reached), totals, "fpr", 0, max_fpr, True), totals, on_undefined)


def evaluate_columns(columns: Columns, threshold: float, on_undefined: OnUndefined) -> Evaluation:
    blocks = cut(rank(columns))
    totals = blocks.before[-1]
    summary = summarise(blocks, totals, threshold)
    return evaluation_of(summary, totals, threshold, columns.scale.direction, columns.n_omitted, on_undefined)


def curve_of_columns(columns: Columns, on_undefined: OnUndefined) -> Curve:
    return Curve(count_columns(columns), columns.scale, columns.n_omitted, on_undefined)
