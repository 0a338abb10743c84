"""Tables with a row for each group, column, class or marker."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics.analysis.screening import screened
from fastmetrics.analysis.studies import read_combinations
from fastmetrics.analysis.summaries import summarise
from fastmetrics.analysis.tabulating import DEFAULT_METRICS, tabulate
from fastmetrics.api.sources import columns_of, options_of, rows_within
from fastmetrics.data.classified import read_classified
from fastmetrics.data.cohorts import read_cohort
from fastmetrics.data.groups import as_column
from fastmetrics.data.keys import Keys
from fastmetrics.data.labelled import with_a_class_per_row
from fastmetrics.data.reading import Data, Models, read
from fastmetrics.data.tables import column_names
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice, check_on_undefined
from fastmetrics.inference.methods import METHODS
from fastmetrics.inference.plans import LEVEL, USUAL_RESAMPLES, Plan
from fastmetrics.metrics.metric import needing_queries
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.options import Options
from fastmetrics.typing import (
    Average,
    Column,
    Combination,
    DataSource,
    Direction,
    IntervalMethod,
    Label,
    Matrix,
    NanPolicy,
    OnUndefined,
    Seed,
    Table,
    Threshold,
    Thresholds,
)

if TYPE_CHECKING:
    import pyarrow as pa


MOST_CLASSES = 10_000  # in a k by k table


@with_shared_parameters
def by_group(
    y_true: Matrix,
    y_score: Matrix,
    groups: Column | Table,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: Thresholds | None = None,
    *,
    average: Average | None = None,
    classes: Column | None = None,
    class_axis: int | None = None,
    per: Column | Table | None = None,
    intervals: bool = False,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    frequency: Column | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
    memory_limit: int | str | None = None,
) -> pa.Table:
    """Metrics for each group of rows.

    Parameters
    ----------
    {outputs}
    groups : array-like, column name, list, dict or table
        A key per row. For several keys, a list of column names or arrays, or a dict or table of arrays. A list as
        long as `y_true` always holds one key per row.
    metrics : str or iterable of str, default ("roc_auc", "average_precision")
        Any metrics. One that chooses a cut-point, such as ``"f1@best"``, chooses it within each group. Without
        `per`, one of queries takes each group as a query.
    {threshold}
    {average}
    {classes}
    {class_axis}
    {per}
    {intervals}
    {resampling}
    {data}
    {pos_label}
    {direction}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a row with a missing value or key is an error, or is left out.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        An undefined value is NaN in the table, or an error under "raise".
    {ignore_index}
    {memory_limit}

    Returns
    -------
    pyarrow.Table
        `group` (or a column for each of several keys), `n_pos`, `n_neg` and a column per metric, sorted by the keys.
        For classes or many labels, `n_rows` stands in place of the two sizes.
        A chosen cut-point is in the column `<metric>_threshold`. The metadata holds `n_omitted`, and with intervals
        their `confidence_level` and each `<metric>_method`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> data = {"y": [1, 0, 1, 0], "s": [0.9, 0.2, 0.3, 0.6], "site": ["a", "a", "a", "a"], "week": [1, 1, 2, 2]}
    >>> fm.by_group("y", "s", ["site", "week"], "roc_auc", data=data).to_pydict()
    {'site': ['a', 'a'], 'week': [1, 2], 'n_pos': [1, 1], 'n_neg': [1, 1], 'roc_auc': [1.0, 0.0]}
    """
    options = options_of(locals())
    plan = _if_wanted(Plan.among(locals()), intervals, cluster)
    wanted = read_metrics(metrics)
    with rows_within(
        memory_limit,
        wanted,
        plan,
        y_true,
        y_score,
        options,
        threshold=threshold,
        by=Keys("groups", groups),
        matrix="allowed",
        average=average,
        classes=classes,
        class_axis=class_axis,
        per=Keys.if_given("per", per),
        cluster=cluster,
        ranked_by=needing_queries(wanted),
        for_inference=intervals,
    ) as rows:
        return tabulate(rows, wanted, plan).table


def _if_wanted(plan: Plan, intervals: bool, cluster: object) -> Plan | None:
    if intervals:
        return plan
    is_given = {
        "method": plan.method is not None,
        "cluster": cluster is not None,
        "confidence_level": plan.level != LEVEL,
        "n_resamples": plan.n_resamples not in (None, USUAL_RESAMPLES),
        "stratified": plan.stratified,
    }
    for option in is_given:
        if is_given[option]:
            raise InputError(f"{option} is an option of the intervals; pass intervals=True with it.")
    return None


@with_shared_parameters
def by_column(
    y_true: Matrix,
    matrix_or_table: Matrix,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    threshold: Thresholds | None = None,
    *,
    intervals: bool = False,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> pa.Table:
    """Metrics for each column of scores: many markers against one outcome, or each label of a multilabel model.

    Parameters
    ----------
    y_true : array-like of shape (n,) or (n, k)
        One label per row for all the columns, or a matrix of labels like the scores. It may be sparse.
    matrix_or_table : array-like of shape (n, k), table, or list of column names
        The scores, dense or sparse. With ``nan_policy="omit"``, a missing cell is dropped from its own column only.
    metrics : str or list of str, default ("roc_auc", "average_precision")
        Any metrics.
    threshold : float, or one per column, optional
        Scores that reach it are called positive, for metrics of the 2x2 table that have no ``@``. By default 0.5 for
        scores within [0, 1] and under `from_logits`; other scores have no default.
    {intervals}
    {resampling}
    {usual}

    Returns
    -------
    pyarrow.Table
        A row per column, in their order: ``group`` (its name or number), ``n_pos``, ``n_neg`` and the metrics, with
        ``<metric>_threshold`` for one that chooses a cut-point. An undefined value is NaN.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> labels, scores = [[1, 0], [0, 1], [1, 1]], [[0.9, 0.7], [0.2, 0.8], [0.6, 0.4]]
    >>> fm.by_column(labels, scores, "roc_auc")["roc_auc"].to_pylist()
    [1.0, 0.5]
    """
    options = options_of(locals())
    plan = _if_wanted(Plan.among(locals()), intervals, cluster)
    wanted = read_metrics(metrics)
    matrix = read(
        y_true, matrix_or_table, options, threshold=threshold, matrix="shared", cluster=cluster, for_inference=intervals
    )
    return tabulate(matrix, wanted, plan).table


@with_shared_parameters
def by_class(
    y_true: Column,
    y_score: Matrix,
    metrics: MetricLike | Iterable[MetricLike] = DEFAULT_METRICS,
    *,
    classes: Column | None = None,
    class_axis: int | None = None,
    intervals: bool = False,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = None,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> pa.Table:
    """Metrics for each class against the rest.

    Parameters
    ----------
    {multiclass}
    metrics : str or list of str, default ("roc_auc", "average_precision")
        Any metrics. One of the 2x2 table calls each row's best score, unless it has an ``@``. Predicted classes serve
        only those.
    {classes}
    {class_axis}
    {intervals}
    {resampling}
    {usual}

    Returns
    -------
    pyarrow.Table
        As from `by_column`, with the class as ``group``.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> scores = [[0.7, 0.2, 0.1], [0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]
    >>> table = fm.by_class(["ant", "bee", "cat"], scores, "recall")
    >>> table["group"].to_pylist(), table["recall"].to_pylist()
    (['ant', 'bee', 'cat'], [1.0, 0.0, 1.0])
    """
    options = options_of(locals())
    plan = _if_wanted(Plan.among(locals()), intervals, cluster)
    wanted = read_metrics(metrics)
    matrix = _read_classes(
        y_true, y_score, classes, options, class_axis=class_axis, cluster=cluster, for_inference=intervals
    )
    return tabulate(matrix, wanted, plan).table


@with_shared_parameters
def class_confusion(
    y_true: Column,
    y_score: Matrix,
    *,
    classes: Column | None = None,
    class_axis: int | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool | None = None,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> pa.Table:
    """The k by k table of actual against predicted classes. Scores call each row the class of its best one.

    Parameters
    ----------
    {multiclass}
    {classes}
    {class_axis}
    {usual}

    Returns
    -------
    pyarrow.Table
        A row per class: its name as ``actual``, then its rows, or their weight, under each predicted class. A
        prediction that is no class has a column, but no row.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.class_confusion(["ant", "bee", "bee"], [[0.7, 0.3], [0.6, 0.4], [0.1, 0.9]]).to_pydict()
    {'actual': ['ant', 'bee'], 'ant': [1, 1], 'bee': [0, 1]}
    """
    import pyarrow as pa

    labelled = _read_classes(y_true, y_score, classes, options_of(locals()), class_axis=class_axis).model
    size, rows = len(labelled.names), labelled.rows
    if size > MOST_CLASSES:
        raise InputError(f"There are {size:,} classes; the most in a k by k table is {MOST_CLASSES:,}. Use by_class.")
    decisions = labelled.with_decisions().decisions()
    counts = np.bincount(decisions.called + size * decisions.actual.astype(np.int64), rows.weights, size * size)
    counts = (counts if rows.is_weighted else counts.astype(np.int64, copy=False)).reshape(size, size)
    is_listed = np.ones(size, bool) if labelled.judged is None else labelled.judged | counts.any(axis=1)
    columns = [as_column(list(compress(labelled.names, is_listed))), *counts[is_listed].T]
    names = ["actual", *map(str, labelled.names)]
    return pa.table(columns, names=names, metadata={"n_omitted": str(rows.n_omitted)})


def _read_classes(y_true: Any, y_score: Any, classes: Any, options: Options, **design: Any) -> Data:
    matrix = read(y_true, y_score, options, matrix="multiclass", classes=classes, **design)
    return replace(matrix, models={None: with_a_class_per_row(matrix.model, "This table")})


@with_shared_parameters
def screen(
    classes: Column,
    matrix: Matrix,
    *,
    names: Column | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> pa.Table:
    """Test every column as a marker of every class against the rest, such as genes against cell types.

    Parameters
    ----------
    classes : array-like of shape (n,) or column name
        Each row's class.
    matrix : array-like of shape (n, k), SciPy sparse matrix, table, or list of column names
        A column per marker. A sparse matrix is never made dense: its unstored cells are zeros.
    names : array-like of shape (k,), optional
        What to call the columns. By default a table's own names, or their numbers.
    {data}
    pos_label : label, optional
        The only class to test against the rest. By default each class is.
    {direction}
    from_logits : bool, default False
        As in the other functions. A column's ranks, and so its test, are the same either way.
    sample_weight : None
        Refused, since Mann and Whitney's test counts rows. `by_column` gives weighted areas.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a missing value is an error. If not, a missing cell is dropped from its own column only, and a row
        without a class from all.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        Where a column has no rows in a class or none outside it: NaN with a warning, NaN alone, or `InputError`.
    {ignore_index}

    Returns
    -------
    pyarrow.Table
        By sorted class, then by column: ``class``, ``column``, ``roc_auc``, ``p_value`` and ``p_adjusted``
        (Benjamini-Hochberg within the class). The test is Mann and Whitney's, two-sided and corrected for ties and
        continuity. In a mostly tied column, where the normal tail is too light, it sums the exact chances of the
        class's rows outside the tie.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table = fm.screen(["B", "B", "T", "T"], [[5, 0], [3, 1], [0, 1], [0, 4]], names=["CD19", "CD3"])
    >>> table.select(["class", "column", "roc_auc"]).to_pydict()
    {'class': ['B', 'B', 'T', 'T'], 'column': ['CD19', 'CD3', 'CD19', 'CD3'], 'roc_auc': [1.0, 0.125, 0.0, 0.875]}
    """
    check_on_undefined(on_undefined)
    data = columns_of(data, y_true=classes, matrix=matrix, pos_label=pos_label, nan_policy=nan_policy)
    options = Options(data, pos_label, direction, nan_policy=nan_policy, ignore_index=ignore_index)
    if sample_weight is not None:
        raise InputError(
            "screen takes no sample_weight, because the Mann-Whitney test counts rows and its p-value would not hold. "
            "For weighted areas, use fm.by_column(classes == one_class, matrix, sample_weight=...)."
        )
    classified = read_classified(classes, matrix, names, options)
    return screened(classified, on_undefined)


@with_shared_parameters
def summary(
    y_true: Column,
    scores: Table | Sequence[str] | Column,
    threshold: Threshold | Mapping[Any, Threshold | None] | None = None,
    direction: Direction | Mapping[Any, Direction] = "higher",
    *,
    by: Column | Table | None = None,
    derive_on: Label | None = None,
    combine: Combination | Sequence[Combination] | None = None,
    prevalence: float | None = None,
    method: IntervalMethod | None = None,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    stratified: bool = False,
    cluster: Column | None = None,
    rng: Seed = 0,
    progress: bool | None = None,
    data: DataSource | None = None,
    pos_label: Label | None = None,
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "omit",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> pa.Table:
    """The usual table of a diagnostic study: a row per marker, each on its own complete rows, with intervals.

    Where the threshold is chosen here, the robust intervals allow for that, and the table says by how much the choice
    flatters sensitivity and specificity. The textbook's methods take the threshold as given.

    Parameters
    ----------
    {y_true}
    scores : dict, table, list of column names, or one marker
        Each marker's results: numbers, limits such as ``"<0.5"`` among them, an ordered categorical of grades, or
        results in the labels' own words.
    threshold : float, grade, Cutpoint or dict, optional
        One for all markers, or a dict by marker. By default the one with the best Youden's index.
    direction : {"higher", "lower"} or dict, default "higher"
        Which results point to the positive class: the same for all markers, or a dict by marker.
    by : array-like, column name, list, dict or table, optional
        Each row's group, such as its cohort or its centre. Every group gets its own rows of the table, and without
        `derive_on` its own cut-offs.
    derive_on : key, optional
        The group in which the cut-offs are chosen. It comes first. They are applied unchanged to the others, whose
        intervals then need no allowance for the choice.
    combine : {"series", "parallel"} or list of them, optional
        Adds a row of that name for the test that is positive if all markers are, or if any is; each at its cut-off,
        on the rows that have them all.
    prevalence : float, optional
        PPV and NPV are then those in a population with this prevalence, and not in the sample.
    method : str, default "robust"
        Any of `interval`'s, such as "classic" for R's. A metric that it cannot serve gets the robust one.
    {resampling}
    {data}
    {pos_label}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"omit", "raise"}, default "omit"
        Whether a row with a missing value is left out of that marker and counted, or is an error.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        A figure without a denominator, such as the NPV where no result is negative, is NaN and has no interval. This
        says whether it also warns, or is an error.
    {ignore_index}

    Returns
    -------
    pyarrow.Table
        `score`, `n_pos`, `n_neg`, `n_omitted`, `roc_auc`, `p_value`, `threshold`, `youden`, `sensitivity`,
        `specificity`, `ppv`, `npv`, `lr_pos` and `lr_neg`; each estimate with `_low` and `_high`. Then
        `sensitivity_optimism` and `specificity_optimism`: the expected fall in new people, 0 for a given threshold.
        `p_value` is the Mann-Whitney test against 0.5; with weights, clusters or a textbook method it rests on the
        interval's own variance. If any threshold is a grade, that column is text. `fm.show` lays it out for a paper.
        `by` puts `group` first, or a column for each of several keys, and `cluster` adds `n_clusters`. A combination
        has no threshold, and no `p_value` where its cut-offs were chosen on the same rows.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> table = fm.summary([1, 1, 1, 0, 0, 0] * 10, {"crp": [9, 7, 3, 6, 2, 1] * 10}, n_resamples=200)
    >>> table.select(["score", "threshold", "specificity"]).to_pylist()
    [{'score': 'crp', 'threshold': 7.0, 'specificity': 1.0}]
    """
    options = options_of(locals())
    check_choice("method", method, (None, *METHODS))
    plan = Plan.among(locals(), for_table=True)
    markers = _name_markers(scores, data)
    ways = read_combinations(combine, markers)
    whole = read_cohort(y_true, markers, options, threshold, Keys.if_given("by", by), cluster)
    found = summarise(whole, prevalence, plan, derive_on, ways)
    return found.table([by] if isinstance(by, str) else [], cluster if isinstance(cluster, str) else None)


def _name_markers(scores: Any, data: Any) -> Models:
    if isinstance(scores, str):
        return Models([(scores, scores)], "scores")
    lists_columns = data is not None and isinstance(scores, list | tuple) and all(isinstance(n, str) for n in scores)
    if lists_columns or column_names(scores) is not None:
        return Models.named_in(scores, data, fewest=1, argument="scores")
    return Models([(str(getattr(scores, "name", None) or "score"), scores)], "scores")
