"""`benchmark`: several models on several data sets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from fastmetrics.analysis.benchmarks import benchmark_of, metric_of_figures
from fastmetrics.analysis.runs import (
    check_models,
    models_among,
    one_under_another,
    runs_of_figures,
    runs_of_own_classes,
    runs_of_predictions,
)
from fastmetrics.api.sources import options_of, with_other_columns
from fastmetrics.data.gains import no_queries_error
from fastmetrics.data.keys import Keys
from fastmetrics.data.reading import read
from fastmetrics.data.shapes import Given
from fastmetrics.data.tables import ColumnPicker
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, check_choice
from fastmetrics.metrics.metric import needing_queries
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.options import NAN_POLICIES
from fastmetrics.results.benchmarks import Benchmark
from fastmetrics.typing import (
    Average,
    Column,
    DataSource,
    Direction,
    Label,
    Matrix,
    ModelName,
    NanPolicy,
    OnUndefined,
    Table,
    Threshold,
)


@with_shared_parameters
def benchmark(
    data: DataSource,
    *,
    model: Column | None = None,
    dataset: Column,
    models: Sequence[str] | None = None,
    run: Column | None = None,
    label: Matrix | None = None,
    score: Matrix | None = None,
    metric: MetricLike | None = None,
    value: Column | None = None,
    better: Literal["higher", "lower"] | None = None,
    baseline: ModelName | None = None,
    threshold: Threshold | None = None,
    average: Average | None = None,
    classes: Column | None = None,
    per: Column | Table | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    ignore_index: Label | None = None,
) -> Benchmark:
    """Rank models over several data sets, and test their differences.

    Runs are averaged within a data set. They never count as data sets, since they are not independent.

    Parameters
    ----------
    data : table
        A row for each prediction, or with `value` for each run. Without `model`, a row for each data set or run, and a
        column of figures for each model. It may be any source, as for `measure`.
    model, dataset : column name or array-like
        What each row belongs to.
    models : list of column names, optional
        Without `model`: the models' columns. By default all but `dataset` and `run`.
    run : column name or array-like, optional
        The seed or the fold. Without it, a cell's predictions are one run, and each of its values is one.
    label, score : column name or array-like, optional
        The labels, and the scores or the predicted classes, as for `measure`. Pass these two, or `value`.
    metric : str, default "roc_auc"
        Any metric. With `value`, it says what the values are, and so which are better.
    value : column name or array-like, optional
        A figure that is already computed.
    better : {"higher", "lower"}, optional
        For figures. It is needed unless `metric` or the column has a usual name, such as "RMSE", "val_loss" or
        "top1_acc".
    baseline : model name, optional
        Compare each model with this one only. By default all pairs are compared, the better rank first.
    {threshold}
    {average}
    {classes}
    {per}
    {pos_label}
    {direction}
    {from_logits}
    {sample_weight}
    {frequency}
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a missing value is an error, or is left out. Likewise a model that has no result on a data set: under
        "omit", that data set stays out of the ranks and the tests, and a warning names the cell.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        Whether a run on which the metric is undefined is left out with a warning, left out with only a note in the
        result, or an error.
    {ignore_index}

    Returns
    -------
    Benchmark

    Examples
    --------
    >>> import fastmetrics as fm
    >>> data = {"model": ["a", "b"] * 6, "task": sorted([*range(6)] * 2), "auc": [0.9, 0.8] * 6}
    >>> fm.benchmark(data, model="model", dataset="task", value="auc").pairs["p_value"].to_pylist()
    [0.03125]
    """
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    is_wide = model is None
    if is_wide and any(each is not None for each in (value, label, score)):
        raise InputError("Pass model, the column that names each row's model; or models, with a column for each.")
    if models is not None and not is_wide:
        raise InputError("models is for a table with a column for each model; leave it out, or model.")
    if is_wide and models is None:
        data, others = with_other_columns(data, [key for key in (dataset, run) if isinstance(key, str | int)])
        models = models_among(others)
    options = options_of(locals())
    picker = ColumnPicker(options.data)
    given = {"dataset": dataset, "model": model, "run": run}
    keys = {name: picker.pick(key, name) for name, key in given.items() if key is not None}
    if value is not None or is_wide:
        is_given = {
            "label": label is not None,
            "score": score is not None,
            "pos_label": pos_label is not None,
            "sample_weight": sample_weight is not None,
            "frequency": frequency is not None,
            "threshold": threshold is not None,
            "average": average is not None,
            "classes": classes is not None,
            "per": per is not None,
            "ignore_index": ignore_index is not None,
            "from_logits": bool(from_logits),
            "direction": direction != "higher",
        }
        unused = [option for option in is_given if is_given[option]]
        if unused:
            raise InputError(f"{unused[0]} is for predictions, and value holds figures; leave one of them out.")
        if models is None:
            figures = picker.pick(value, "value")
            name = str(value if isinstance(value, str) else getattr(value, "name", None) or "value")
        else:
            check_models(models)
            keys, figures = one_under_another(keys, {each: picker.pick(each, "models") for each in models})
            name = "value"
        wanted = metric_of_figures(name, metric, better)
        runs = runs_of_figures(keys, figures, nan_policy)
        return benchmark_of(runs, wanted, baseline, nan_policy, "raise" if nan_policy == "raise" else "warn")

    if label is None or score is None:
        raise InputError("Pass label and score for predictions, or value for figures that are already computed.")
    wanted = read_metric("roc_auc" if metric is None else metric)
    if better not in (None, wanted.better):
        raise InputError(f"better is for value; for {wanted.key}, {wanted.better} is better. Leave it out.")
    predictions = Given(label, {"score": score}, options, Keys("groups", keys))
    if classes is None and per is None and (own := runs_of_own_classes(predictions, wanted, threshold, average)):
        return benchmark_of(own, wanted, baseline, nan_policy, on_undefined)
    rows = read(
        label,
        score,
        options,
        threshold=threshold,
        by=predictions.by,
        matrix="allowed",
        average=average,
        classes=classes,
        per=Keys.if_given("per", per),
        ranked_by=needing_queries({wanted.key: wanted}),
    )
    if wanted.is_of_queries and not rows.is_averaged:
        raise no_queries_error(wanted.key)
    return benchmark_of(runs_of_predictions(rows, wanted), wanted, baseline, nan_policy, on_undefined)
