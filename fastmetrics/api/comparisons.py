"""Differences between models, groups, samples and folds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from numbers import Number
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy as np

from fastmetrics.analysis.comparing import compared
from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.independent import between_folds, between_samples
from fastmetrics.analysis.requests import read_request, read_requests
from fastmetrics.api.sources import options_of, rows_within
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import Models, read
from fastmetrics.data.scores import read_fraction, read_numbers
from fastmetrics.data.tables import check_aligned
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inference.methods import FAMILIES, FOR_ANY_METRIC
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import needing_queries
from fastmetrics.metrics.spelling import MetricLike, is_one_metric, read_metric, read_metrics
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.differences import Difference
from fastmetrics.typing import (
    Adjustment,
    Alternative,
    Average,
    Column,
    ComparisonMethod,
    DataSource,
    Direction,
    GroupComparisonMethod,
    Label,
    Matrix,
    ModelName,
    NanPolicy,
    OnUndefined,
    Seed,
    Several,
    Table,
    Threshold,
    Thresholds,
)

GROUP_METHODS = (None, *FAMILIES, "delong", "delong_t", *FOR_ANY_METRIC)


class ComparisonOptions(TypedDict, total=False):
    method: ComparisonMethod | None
    by: Column | Table | None
    adjust: Adjustment | None
    baseline: ModelName | None
    alternative: Alternative
    margin: float | Mapping[str, float]
    threshold: Thresholds | Mapping[Any, Thresholds | None] | None
    average: Average | None
    classes: Column | None
    class_axis: int | None
    per: Column | Table | None
    confidence_level: float
    n_resamples: int | None
    stratified: bool
    cluster: Column | None
    rng: Seed
    progress: bool | None
    data: DataSource | None
    pos_label: Label | None
    direction: Direction | Mapping[Any, Direction]
    from_logits: bool | None
    sample_weight: Column | None
    frequency: Column | None
    nan_policy: NanPolicy
    on_undefined: OnUndefined
    ignore_index: Label | None
    memory_limit: int | str | None


@overload
def compare(
    y_true: Matrix, y_score: Table | Sequence[str], metric: MetricLike = ..., **options: Unpack[ComparisonOptions]
) -> Comparison: ...
@overload
def compare(
    y_true: Matrix, y_score: Table | Sequence[str], metric: Several[MetricLike], **options: Unpack[ComparisonOptions]
) -> dict[str, Comparison]: ...
@with_shared_parameters
def compare(
    y_true: Matrix,
    y_score: Table | Sequence[str],
    metric: MetricLike | Iterable[MetricLike] = "roc_auc",
    *,
    method: ComparisonMethod | None = None,
    by: Column | Table | None = None,
    adjust: Adjustment | None = "holm",
    baseline: ModelName | None = None,
    alternative: Alternative = "two-sided",
    margin: float | Mapping[str, float] = 0.0,
    threshold: Thresholds | Mapping[Any, Thresholds | None] | None = None,
    average: Average | None = None,
    classes: Column | None = None,
    class_axis: int | None = None,
    per: Column | Table | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
    memory_limit: int | str | None = None,
) -> Comparison | dict[str, Comparison]:
    """Rank models on the same rows and test their differences.

    Beside scored models, one whose scores take just two values is not ranked by an area. It is compared with each of
    them by sensitivity at its own specificity; see `Comparison.operating_points`.

    Parameters
    ----------
    {y_true}
    y_score : dict, table or list of column names
        The scores or the predicted classes of each model, by its name. With `data`, a list names its columns.
    metric : str, list of str or dict, default "roc_auc"
        Any metric. The test of one that chooses a cut-point allows for each model's choice. Each in a list gets
        the result that it gets alone, so p-values are not adjusted over the metrics.
    method : {"robust", "classic", "delong", "delong_t", "mcnemar", "influence", "bootstrap", "bca"}, default "robust"
        "robust" picks the method that holds best, and the result names it. "classic" picks R's:
        DeLong's for the AUC, McNemar's for accuracy, sensitivity and specificity, and the percentile bootstrap for
        the others and whenever there are weights or clusters. Each model has the interval that `interval` gives it.
    by : array-like, column name, list, dict or table, optional
        Keys, as for `by_group`. The models are compared within each slice, and the p-values are adjusted over all
        slices. A slice with fewer than five rows of a class is not tested, unless the test is McNemar's exact one.
    adjust : {"holm", "bh"} or None, default "holm"
        How the p-values allow for the number of pairs: by Holm's method, Benjamini and Hochberg's, or not at all.
    baseline : model name, optional
        Compare each model with this one only. By default all pairs are compared, in the order given.
    alternative : {"two-sided", "better", "worse"}, default "two-sided"
        What is claimed of the first model of each pair, in the metric's own direction.
    margin : float or dict, default 0
        With ``alternative="better"``, tests non-inferiority: that the first model is not worse by this much.
        One for all metrics, or a dict with one for each.
    threshold : float, Cutpoint or dict, optional
        For a metric of the 2x2 table that has no ``@``: one for all models, or a dict by model. By default 0.5 for
        scores within [0, 1] and under `from_logits`; other scores have none.
    {average}
    {classes}
    {class_axis}
    {per}
    {resampling}
    {data}
    {pos_label}
    direction : {"higher", "lower"} or dict, default "higher"
        Which scores point to the positive class: the same for all models, or a dict by model.
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a row with a missing value is an error, or is left out for all models and counted.
    {on_undefined}
    {ignore_index}
    {memory_limit}

    Returns
    -------
    Comparison or dict of Comparison
        The models, best first, and the difference in each pair. For a list of metrics, a dict, which `show` makes into
        one leaderboard.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y = [1, 1, 1, 0, 0, 0] * 10
    >>> models = {"old": [9, 4, 3, 6, 5, 1] * 10, "new": [9, 7, 3, 6, 2, 1] * 10}
    >>> gain = fm.compare(y, models).pair("new", "old")
    >>> round(gain.difference, 2), gain.p_value < 0.05
    (0.33, True)
    >>> list(fm.compare(y, models, ["roc_auc", "sensitivity"], threshold=5))
    ['roc_auc', 'sensitivity']
    """
    options = options_of(locals())
    plan = Plan.among(locals())
    if isinstance(from_logits, Mapping):
        raise InputError("from_logits holds for all models; pass True or False, and put their scores on one scale.")
    wanted = read_metrics(metric)
    requests = read_requests(wanted, baseline, alternative, margin, adjust)
    with rows_within(
        memory_limit,
        wanted,
        plan,
        y_true,
        Models.named_in(y_score, data),
        options,
        threshold=threshold,
        by=Keys.if_given("by", by),
        matrix="allowed",
        average=average,
        classes=classes,
        class_axis=class_axis,
        ranked_by=needing_queries(wanted),
        per=Keys.if_given("per", per),
        cluster=cluster,
        for_inference=True,
    ) as rows:
        found = {key: compared(rows, request, plan) for key, request in requests.items()}
    return next(iter(found.values())) if is_one_metric(metric) else found


@with_shared_parameters
def compare_groups(
    y_true: Column,
    y_score: Column,
    groups: Column | Table,
    metric: MetricLike = "roc_auc",
    *,
    baseline: ModelName | None = None,
    method: GroupComparisonMethod | None = None,
    adjust: Adjustment | None = "holm",
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    threshold: Threshold | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Comparison:
    """Test whether one model does equally well in independent groups, such as hospitals or age bands.

    A group with fewer than five rows of a class (for a proportion, in its denominator), or with no variance to go on,
    has NaN for its tests and stays out of the omnibus test and the adjustment. A cluster must lie within one group.

    Parameters
    ----------
    {rows}
    groups : array-like, column name, list, dict or table
        One key or several, as for `by_group`. With several a group is named by a tuple. If their types differ, the
        result's tables show them as text; `baseline` and `Comparison.pair` take either.
    metric : str, default "roc_auc"
        Any metric.
    baseline : key or tuple of keys, optional
        Compare each group with this one only. By default all pairs are compared, of at most 200 groups.
    method : {"robust", "classic", "delong", "delong_t", "influence", "bootstrap", "bca"}, default "robust"
        "robust" tests AUCs on the logit scale and proportions by Miettinen and Nurminen's score, and for other metrics
        combines the groups' own intervals. "delong" is the unpaired test of R's pROC. "delong_t" is the same with
        degrees of freedom from the classes. "classic" starts from the intervals that R gives each group.
    adjust : {"holm", "bh"} or None, default "holm"
        How the p-values allow for the number of pairs.
    alternative : {"two-sided", "better", "worse"}, default "two-sided"
        What is claimed of the first group of each pair, in the metric's own direction.
    margin : float, default 0
        With ``alternative="better"``, tests non-inferiority: that the first group is not worse by this much.
    {threshold}
    {resampling}
    {usual}

    Returns
    -------
    Comparison
        Its `models` are the groups, best first, and its `omnibus` tests that all are equal.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y, site = [1, 1, 1, 0, 0, 0] * 20, ["north"] * 60 + ["south"] * 60
    >>> score = [9, 7, 3, 6, 2, 1] * 10 + [9, 4, 3, 6, 5, 1] * 10
    >>> gap = fm.compare_groups(y, score, site).pair("north", "south")
    >>> round(gap.difference, 2), gap.p_value < 0.05
    (0.33, True)
    """
    options = options_of(locals())
    check_choice("For groups, method", method, GROUP_METHODS)
    plan = Plan.among(locals())
    wanted = read_metric(metric)
    if method in ("delong", "delong_t") and not wanted.is_auc:
        raise InputError(f"method {method!r} compares AUCs; for {wanted.key} use 'robust', 'bootstrap' or 'bca'.")
    request = read_request(wanted, baseline, alternative, margin, adjust)
    by = Keys("groups", groups)
    rows = read(y_true, y_score, options, threshold=threshold, by=by, cluster=cluster, for_inference=True)
    return contrast(rows, request, plan)


@with_shared_parameters
def compare_independent(
    first: tuple[Column, Column],
    second: tuple[Column, Column],
    *,
    method: Literal["robust", "classic", "delong"] | None = None,
    confidence_level: float = 0.95,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: None = None,
    frequency: tuple[Column | None, Column | None] | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Difference:
    """The difference of two AUCs taken on different people.

    Parameters
    ----------
    first, second : tuple
        The ``(y_true, y_score)`` of each sample, as arrays or as columns of `data`.
    method : {"robust", "classic", "delong"}, default "robust"
        "robust" tests on the logit scale, as `compare_groups` does, and needs five rows of each class. "classic" is
        "delong", the unpaired test of R's pROC.
    confidence_level : float, default 0.95
        The interval is two-sided.
    {data}
    {pos_label}
    {direction}
    from_logits : bool, default False
        It has no effect: logits rank the rows as their probabilities do.
    sample_weight : None
        Weights are refused; `compare_groups` takes them.
    frequency : tuple, optional
        For each sample, the number of people that each of its rows stands for, or `None` if each is one person.
    {nan_policy}
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        It has no effect: a sample with fewer than two rows of a class is always refused.
    {ignore_index}

    Returns
    -------
    Difference
        First minus second, with Welch's degrees of freedom.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> hospital = [1, 1, 1, 0, 0, 0] * 10, [9, 7, 3, 6, 2, 1] * 10
    >>> clinic = [1, 1, 0, 0] * 10, [9, 4, 6, 1] * 10
    >>> round(fm.compare_independent(hospital, clinic).difference, 3)
    0.139
    """
    check_choice("method", method, (None, *FAMILIES, "delong"))
    plan = Plan.among(locals())
    if sample_weight is not None:
        raise InputError("DeLong's test cannot take sample_weight; join the samples, and use fm.compare_groups.")
    if not all(isinstance(each, tuple | list) and len(each) == 2 for each in (first, second)):
        raise InputError("first and second must each be a pair; pass (y_true, y_score) for each sample.")
    options = options_of(locals() | {"y_true": (first[0], second[0]), "y_score": (first[1], second[1])})
    samples = [
        read(y_true, y_score, options._replace(frequency=people), for_inference=True)
        for (y_true, y_score), people in zip((first, second), _frequency_of_each(frequency))
    ]
    return between_samples(samples, plan)


def _frequency_of_each(frequency: tuple[Column | None, Column | None] | None) -> tuple[Column | None, Column | None]:
    if frequency is None:
        return None, None
    is_pair = isinstance(frequency, tuple | list) and len(frequency) == 2
    if not is_pair or any(isinstance(each, Number) for each in frequency):
        raise InputError("frequency must be a pair here; pass (counts of the first sample, counts of the second).")
    return frequency


def compare_folds(
    a: Column, b: Column, *, test_fraction: float | None = None, confidence_level: float = 0.95
) -> Difference:
    """A paired t-test of per-fold values.

    Parameters
    ----------
    a, b : array-like
        A metric of each model in each fold, the folds in the same order.
    test_fraction : float
        Required. The share of the rows in each test fold: 0.2 for five folds, however often they are repeated. Folds
        share their training rows, and Nadeau and Bengio's correction allows for that. 0 says that they share none.
    confidence_level : float, default 0.95
        The interval is two-sided.

    Returns
    -------
    Difference
        The mean of `a` minus `b`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> gain = fm.compare_folds([0.80, 0.83, 0.79, 0.85], [0.78, 0.80, 0.80, 0.81], test_fraction=0.25)
    >>> round(gain.difference, 3), gain.df, gain.method
    (0.02, 3, 'nadeau_bengio')
    """
    first = read_numbers(a, "a").astype(float)
    second = read_numbers(b, "b").astype(float)
    folds = len(first)
    are_finite = np.isfinite(first).all() and np.isfinite(second).all()
    if folds != len(second) or folds < 2 or not are_finite:
        raise InputError(f"a has {len(first)} values and b {len(second)}; pass a finite one for each of 2+ folds.")
    check_aligned({"a": a, "b": b})
    if test_fraction is None:
        raise InputError(
            "Folds share their training rows, so the test needs test_fraction: the share of the rows in each test "
            "fold, as 0.2 for five folds. Pass 0 if they share none, as on separate data sets."
        )
    fraction = read_fraction(test_fraction, "test_fraction", zero=True)
    return between_folds(first, second, fraction, read_fraction(confidence_level, "confidence_level"))
