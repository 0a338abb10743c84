"""The interval of a chosen threshold."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from fastmetrics.api.curves import curve_of_columns
from fastmetrics.data.columns import read_columns
from fastmetrics.data.images import cluster_or_images
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import check_choice, check_on_undefined
from fastmetrics.inference.bootstrap import read_plan
from fastmetrics.inference.cutpoint_spread import choose_in_resamples
from fastmetrics.inference.design import design_of
from fastmetrics.inference.evidence import evidence_of
from fastmetrics.inference.methods import FAMILIES, is_robust
from fastmetrics.inference.resamples import in_order, units_of
from fastmetrics.inference.robust_bootstrap import widened_tail
from fastmetrics.inference.shortfalls import warn_if_cutpoint_has_few_cases
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.results.intervals import CutpointInterval, warn_if_degenerate
from fastmetrics.typing import (
    Column,
    Direction,
    Label,
    NanPolicy,
    OnUndefined,
    Seed,
    Table,
)


@with_shared_parameters
def cutpoint_interval(
    y_true: Column,
    y_score: Column,
    metric: MetricLike = "youden",
    *,
    method: Literal["robust", "classic", "bootstrap"] | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> CutpointInterval:
    """The best threshold with a percentile interval, and how such a choice does on rows that had no say in it.

    Parameters
    ----------
    {rows}
    metric : str, default "youden"
        What the threshold makes best, as for `Curve.best`. It may carry its limit, as ``"recall@fpr=0.1"`` does.
    method : {"robust", "classic", "bootstrap"}, default "robust"
        "robust" widens the percentiles for few cases or clusters, as Student's t does. The others do not.
    at_least, at_most : dict of str to float, optional
        Limits on other metrics, such as ``{"sensitivity": 0.95}``.
    {resampling}
    {usual}

    Returns
    -------
    CutpointInterval
        With the mean sensitivity and specificity over the rows that each resample left out.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y, score = [1, 1, 1, 0, 0, 0] * 10, [9, 7, 3, 6, 2, 1] * 10
    >>> found = fm.cutpoint_interval(y, score, rng=0, n_resamples=200)
    >>> found.threshold, found.low, found.high
    (7, 3, 7)
    """
    check_on_undefined(on_undefined)
    check_choice("method", method, (None, *FAMILIES, "bootstrap"))
    plan = read_plan(confidence_level, n_resamples, stratified, rng, progress)
    rule = read_rule(metric, at_least, at_most)
    clusters = cluster_or_images(cluster, y_true, data)
    columns = read_columns(
        y_true,
        y_score,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        cluster=clusters,
        frequency=frequency,
        from_logits=from_logits,
    )
    columns, ranking = in_order(columns)
    units = units_of(columns, stratified)
    best = curve_of_columns(columns, on_undefined).best(metric, at_least=at_least, at_most=at_most)
    spread = choose_in_resamples(units.model_of(columns, ranking), units, rule, plan)
    evidence = evidence_of(design_of(columns, columns.labels))
    tail = widened_tail(evidence, plan.level) if is_robust(method) else (1 - plan.level) / 2
    if is_robust(method):
        warn_if_cutpoint_has_few_cases(evidence)
    low, high = np.quantile(spread.thresholds, [tail, 1 - tail], method="inverted_cdf").tolist()
    warn_if_degenerate("the threshold", low, high)
    with np.errstate(all="ignore"):
        error = float(spread.thresholds.astype(float).std(ddof=1)) if len(spread.thresholds) > 1 else math.nan
    found = CutpointInterval(
        estimate=best.threshold,
        low=low,
        high=high,
        standard_error=error,
        method="widened_bootstrap" if is_robust(method) else "bootstrap",
        metric=f"threshold of best {rule.metric.key}",
        confidence_level=plan.level,
        n_omitted=columns.n_omitted,
        oob_sensitivity=spread.sensitivity,
        oob_specificity=spread.specificity,
    )
    if columns.scale.logits:  # as a threshold it then serves as exactly as the cut-point does
        object.__setattr__(found, "_logit", best._logit)
    return found
