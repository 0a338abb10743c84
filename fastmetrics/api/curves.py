"""Functions of one data set, which sort the scores at most once."""

from collections.abc import Iterable, Mapping
from typing import Any

from fastmetrics.data.columns import Columns, read_columns
from fastmetrics.data.scores import read_fraction
from fastmetrics.data.thresholds import are_probabilities, threshold_if_any
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.engine.auc import unchecked_roc_area
from fastmetrics.engine.blocks import cut
from fastmetrics.engine.counts import count, effective_rows
from fastmetrics.engine.ranking import Ranking, rank
from fastmetrics.engine.unscanned import read_and_rank
from fastmetrics.errors import check_on_undefined
from fastmetrics.metrics.families.areas import AveragePrecision, RocAuc
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.results.curves import Curve
from fastmetrics.results.evaluations import Evaluation, evaluation_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Column, Direction, Label, NanPolicy, OnUndefined, Table, Threshold


@with_shared_parameters
def roc_auc(
    y_true: Column,
    y_score: Column,
    *,
    max_fpr: float | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float:
    """The area under the ROC curve: the chance that a positive outranks a negative, a tie counting half.

    Parameters
    ----------
    {rows}
    max_fpr : float, optional
        Gives McClish's standardised partial area, up to this false positive rate.
    {usual}

    Returns
    -------
    float
        0.5 is guessing, and the conventional value for one class.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.roc_auc([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
    0.75
    """
    check_on_undefined(on_undefined)
    if max_fpr is None and _are_defaults(data, sample_weight, nan_policy, frequency):
        area = unchecked_roc_area(y_true, y_score, pos_label, direction)
        if area is not None:
            return area
    columns = read_columns(
        y_true,
        y_score,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        frequency=frequency,
        from_logits=from_logits,
    )
    metric = RocAuc()
    if max_fpr is not None:
        metric = metric.taken_at("fpr", read_fraction(max_fpr, "max_fpr", one=True))
    return metric.read(Whole(columns)).settled(metric.name, on_undefined)


@with_shared_parameters
def average_precision(
    y_true: Column,
    y_score: Column,
    *,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> float:
    """The sum of each rise in recall times the precision that it reaches, without interpolation.

    Parameters
    ----------
    {rows}
    {usual}

    Returns
    -------
    float
        Guessing gives the prevalence. The conventional value without positives is 0.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.average_precision([1, 0, 0, 1], [0.9, 0.6, 0.4, 0.1])
    0.75
    """
    check_on_undefined(on_undefined)
    columns, ranking = _read_for_sorting(
        y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, frequency, from_logits
    )
    metric = AveragePrecision()
    return metric.read(Whole(columns, ranking=ranking)).settled(metric.name, on_undefined)


@with_shared_parameters
def evaluate(
    y_true: Column,
    y_score: Column,
    threshold: Threshold | None = None,
    *,
    metrics: MetricLike | Iterable[MetricLike] = (),
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Evaluation:
    """The areas, the 2x2 table and the best Youden and F1 cut-points, from one sort and with no curve in memory.

    Parameters
    ----------
    {rows}
    {threshold}
    metrics : str or list of str, optional
        Further metrics, such as ``"recall@fpr=0.01"``. The result holds each under its name.
    {usual}

    Returns
    -------
    Evaluation
        Without a 2x2 table if no threshold is given and the scores have no default.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> result = fm.evaluate([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], metrics=["f1@best"])
    >>> result.roc_auc, result.specificity, result["f1@best"]
    (0.75, 0.5, 0.8)
    """
    check_on_undefined(on_undefined)
    wanted = read_metrics(metrics)
    columns, ranking = _read_for_sorting(
        y_true, y_score, data, pos_label, direction, sample_weight, nan_policy, frequency, from_logits
    )
    cutoff = threshold_if_any(columns, threshold, needing_threshold(wanted))
    return evaluation_of(Whole(columns, cutoff, ranking), wanted, columns.n_omitted, on_undefined)


@with_shared_parameters
def curve(
    y_true: Column,
    y_score: Column,
    *,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Curve:
    """The counts at every distinct score, from which come any metric, tables, cut-points and plots.

    Parameters
    ----------
    {rows}
    {usual}

    Returns
    -------
    Curve

    Examples
    --------
    >>> import fastmetrics as fm
    >>> curve = fm.curve([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1])
    >>> curve.thresholds.tolist(), curve.fpr.tolist()
    ([0.9, 0.6, 0.4, 0.1], [0.0, 0.5, 0.5, 1.0])
    """
    check_on_undefined(on_undefined)
    columns = read_columns(
        y_true,
        y_score,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        frequency=frequency,
        from_logits=from_logits,
    )
    return curve_of_columns(columns, on_undefined)


def _read_for_sorting(
    y_true: Any,
    y_score: Any,
    data: Any,
    pos_label: Any,
    direction: Direction,
    sample_weight: Any,
    nan_policy: NanPolicy,
    frequency: Any,
    from_logits: bool,
) -> tuple[Columns, Ranking | None]:
    """`read_columns`, and their ranking where that can stand in for a check."""
    if not from_logits and _are_defaults(data, sample_weight, nan_policy, frequency):
        ranked = read_and_rank(y_true, y_score, pos_label, direction)
        if ranked is not None:
            return ranked
    return read_columns(
        y_true,
        y_score,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        frequency=frequency,
        from_logits=from_logits,
    ), None


def _are_defaults(data: Any, sample_weight: Any, nan_policy: Any, frequency: Any) -> bool:
    counts_rows_once = sample_weight is None and frequency is None
    return data is None and counts_rows_once and nan_policy == "raise"


def evaluate_columns(
    columns: Columns, threshold: float, on_undefined: OnUndefined, metrics: Mapping[str, Metric] | None = None
) -> Evaluation:
    return evaluation_of(Whole(columns, threshold), metrics or {}, columns.n_omitted, on_undefined)


def curve_of_columns(columns: Columns, on_undefined: OnUndefined) -> Curve:
    blocks = cut(rank(columns))
    counts = count(blocks)
    can_be_calibrated = columns.scale.logits or are_probabilities(counts.thresholds[[0, -1]])
    worth = effective_rows(columns, blocks, counts.steps()) if columns.is_weighted and can_be_calibrated else None
    return Curve(counts, columns.scale, columns.n_omitted, on_undefined, _effective_rows=worth)
