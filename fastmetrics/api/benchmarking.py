"""`benchmark`: several models on several data sets."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal

import numpy as np

from fastmetrics.api.benchmark_runs import Grid, Runs, grid_of, runs_of_figures, runs_of_predictions
from fastmetrics.api.comparisons import read_pairs
from fastmetrics.data.columns import NAN_POLICIES
from fastmetrics.data.keys import read_grouped
from fastmetrics.data.tables import ColumnPicker
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import (
    InputError,
    SmallSampleWarning,
    UndefinedMetricWarning,
    check_choice,
    check_on_undefined,
    warn,
)
from fastmetrics.inference.estimates import adjusted
from fastmetrics.inference.ranks import friedman, least_p_value, ranks_within_rows, wilcoxon
from fastmetrics.inference.rounding import tied_if_near
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.given_figures import GivenFigure, figure_named
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.results.benchmarks import BETTER, Benchmark
from fastmetrics.results.differences import Omnibus
from fastmetrics.typing import Column, Direction, Label, ModelName, NanPolicy, OnUndefined, Table, Threshold

if TYPE_CHECKING:
    import pyarrow as pa

ALPHA = 0.05
MOST_NAMED = 8
MOST_DIFFERENCES = 50_000_000
DIFFERENCES_AT_A_TIME = 1 << 20


@with_shared_parameters
def benchmark(
    data: Table,
    *,
    model: Column,
    dataset: Column,
    run: Column | None = None,
    label: Column | None = None,
    score: Column | None = None,
    metric: MetricLike | None = None,
    value: Column | None = None,
    better: Literal["higher", "lower"] | None = None,
    baseline: ModelName | None = None,
    threshold: Threshold | None = None,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    from_logits: bool = False,
    sample_weight: Column | None = None,
    frequency: Column | None = None,
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> Benchmark:
    """Rank models over several data sets, and test their differences.

    Runs are averaged within a data set. They never count as data sets, since they are not independent.

    Parameters
    ----------
    data : table
        A row for each prediction, or with `value` for each run.
    model, dataset : column name or array-like
        What each row belongs to.
    run : column name or array-like, optional
        The seed or the fold. Without it, a cell's predictions are one run, and each of its values is one.
    label, score : column name or array-like, optional
        The labels and the scores. Pass these two, or `value`.
    metric : str, default "roc_auc"
        Any metric. With `value`, it says what the values are, and so which are better.
    value : column name or array-like, optional
        A figure that is already computed.
    better : {"higher", "lower"}, optional
        For `value`. It is needed unless `metric` or the column has a usual name, such as "RMSE", "val_loss" or
        "top1_acc".
    baseline : model name, optional
        Compare each model with this one only. By default all pairs are compared, the better rank first.
    {threshold}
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
    check_on_undefined(on_undefined)
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    picker = ColumnPicker(data)
    given = {"dataset": dataset, "model": model, "run": run}
    keys = {name: picker.pick(key, name) for name, key in given.items() if key is not None}
    if value is not None:
        is_given = {
            "label": label is not None,
            "score": score is not None,
            "pos_label": pos_label is not None,
            "sample_weight": sample_weight is not None,
            "frequency": frequency is not None,
            "threshold": threshold is not None,
            "from_logits": bool(from_logits),
            "direction": direction != "higher",
        }
        unused = [option for option in is_given if is_given[option]]
        if unused:
            raise InputError(f"{unused[0]} is for predictions, and value holds figures; leave one of them out.")
        figures = picker.pick(value, "value")
        wanted = metric_of_figures(
            str(value if isinstance(value, str) else getattr(value, "name", None) or "value"), metric, better
        )
        runs = runs_of_figures(keys, figures, nan_policy)
        return benchmark_of(runs, wanted, baseline, nan_policy, "raise" if nan_policy == "raise" else "warn")

    if label is None or score is None:
        raise InputError("Pass label and score for predictions, or value for figures that are already computed.")
    wanted = read_metric("roc_auc" if metric is None else metric)
    if better not in (None, wanted.better):
        raise InputError(f"better is for value; for {wanted.key}, {wanted.better} is better. Leave it out.")
    columns = read_grouped(
        label,
        score,
        keys,
        data,
        pos_label,
        direction,
        sample_weight,
        nan_policy,
        frequency=frequency,
        from_logits=from_logits,
    )
    cutoff = threshold_for(columns, threshold, needing_threshold({wanted.key: wanted}))
    return benchmark_of(runs_of_predictions(columns, wanted, cutoff), wanted, baseline, nan_policy, on_undefined)


def metric_of_figures(column: str, metric: MetricLike | None, better: str | None) -> Metric:
    check_choice("better", better, ("higher", "lower", None))
    name = column if metric is None else metric
    if better is not None:
        return GivenFigure(better, spelling=name if isinstance(name, str) else read_metric(name).key)
    if not isinstance(name, str):
        return read_metric(name)
    with suppress(InputError):
        return read_metric(name)
    figure = figure_named(name)
    if figure is None:
        raise InputError(
            f"The name {name!r} does not say whether higher or lower values are better; pass better='lower' or "
            "'higher'."
        )
    return figure


def benchmark_of(
    runs: Runs, metric: Metric, baseline: ModelName | None, nan_policy: NanPolicy, on_undefined: OnUndefined
) -> Benchmark:
    import pyarrow as pa

    grid = grid_of(runs)
    notes = _note_runs_without_value(runs, metric, on_undefined) + _note_missing_cells(grid, nan_policy)
    is_complete = grid.runs.all(axis=1)
    means, slack = grid.means[is_complete], grid.slack[is_complete]
    merits = tied_if_near(metric.merit(means), slack)  # slopes of 0.9 and 1.1 are equally good
    ranks = ranks_within_rows(merits)
    order = np.lexsort((-merits.mean(axis=0), ranks.mean(axis=0)))
    models = {
        "model": grid.models,
        "mean": means.mean(axis=0),
        "mean_rank": ranks.mean(axis=0),
        "wins": (merits == merits.max(axis=1, keepdims=True)).sum(axis=0),
    }
    pairs = _pairs_table(grid.models.take(order), means[:, order], merits[:, order], slack[:, order], baseline)
    notes += _note_few_datasets(len(means), pairs.num_rows)
    if runs.n_omitted:
        notes.append(f"Rows omitted for a missing value: {runs.n_omitted:,}.")
    test = friedman(ranks)
    metadata = {BETTER: metric.better if metric.ideal is None else str(metric.ideal)}
    return Benchmark(
        metric=metric.key,
        better=metric.better,
        cells=_cells_table(grid).replace_schema_metadata(metadata),
        models=pa.table(models, metadata=metadata).take(order),
        pairs=pairs,
        omnibus=Omnibus(statistic=test.statistic, df=test.df, p_value=test.p_value, method="friedman"),
        baseline=baseline,
        n_datasets=len(means),
        n_omitted=runs.n_omitted,
        notes=tuple(notes),
    )


def _cells_table(grid: Grid) -> "pa.Table":
    import pyarrow as pa

    datasets, models = np.indices(grid.means.shape).reshape(2, -1)
    keys = {"dataset": grid.datasets.take(datasets), "model": grid.models.take(models)}
    return pa.table(keys | {"mean": grid.means.ravel(), "sd": grid.sds.ravel(), "runs": grid.runs.ravel()})


def _pairs_table(
    models: "pa.Array", means: Array, merits: Array, slack: Array, baseline: ModelName | None
) -> "pa.Table":
    import pyarrow as pa

    first, second = np.array(read_pairs(models.to_pylist(), baseline)).T
    if len(first) * len(means) > MOST_DIFFERENCES:
        raise InputError(f"{len(first):,} pairs on {len(means):,} data sets are too many to test; pass a baseline.")
    gains = merits.T[first] - merits.T[second]
    step = max(DIFFERENCES_AT_A_TIME // len(means), 1)
    pieces = [slice(start, start + step) for start in range(0, len(first), step)]
    p_values = np.concatenate([wilcoxon(gains[some], slack.T[first[some]] + slack.T[second[some]]) for some in pieces])
    return pa.table(
        {
            "first": models.take(first),
            "second": models.take(second),
            "mean_difference": means.mean(axis=0)[first] - means.mean(axis=0)[second],
            "wins": (gains > 0).sum(axis=1),
            "ties": (gains == 0).sum(axis=1),
            "losses": (gains < 0).sum(axis=1),
            "p_value": p_values,
            "p_adjusted": adjusted(p_values, "holm"),
        }
    )


def _some_of(names: list[str], count: int) -> str:
    return ", ".join(names) + (f" and {count - len(names):,} more" if count > len(names) else "")


def _note_runs_without_value(runs: Runs, metric: Metric, on_undefined: OnUndefined) -> list[str]:
    lacking = np.flatnonzero(~np.isfinite(runs.values))
    if not len(lacking):
        return []
    names = list(map(runs.name, lacking[:MOST_NAMED]))
    problem = f"{metric.key} is missing, undefined or infinite for {_some_of(names, len(lacking))}."
    if on_undefined == "raise":
        raise InputError(f"{problem} Mend those runs, or leave them out: for given values, with nan_policy='omit'.")
    note = f"{problem} Such runs are left out."
    if on_undefined == "warn":
        warn(note, UndefinedMetricWarning)
    return [note]


def _note_missing_cells(grid: Grid, nan_policy: NanPolicy) -> list[str]:
    missing = np.argwhere(grid.runs == 0)
    if not len(missing):
        return []
    names = [
        f"{grid.models[model].as_py()!r} on {grid.datasets[dataset].as_py()!r}"
        for dataset, model in missing[:MOST_NAMED]
    ]
    problem = f"The result is missing for {_some_of(names, len(missing))}."
    n_complete = np.count_nonzero(grid.runs.all(axis=1))
    if not n_complete:
        raise InputError(f"{problem} No data set has all the models, so they cannot be ranked; drop a model.")
    if nan_policy == "raise":
        raise InputError(f"{problem} Add it, or pass nan_policy='omit' to leave such data sets out of ranks and tests.")
    note = f"{problem} Ranks and tests use the {n_complete:,} of {len(grid.runs):,} data sets that have every model."
    warn(note)
    return [note]


def _note_few_datasets(n_datasets: int, n_pairs: int) -> list[str]:
    least = least_p_value(n_datasets)
    if least > ALPHA:
        note = f"Too few data sets: with {n_datasets}, no pair's p can reach {ALPHA}. The least is {least:.3g}."
        warn(note, SmallSampleWarning)
        return [note]
    if least * n_pairs > ALPHA:
        return [
            f"With {n_datasets} data sets and {n_pairs:,} pairs, no adjusted p can reach {ALPHA}. "
            "A baseline makes the pairs fewer."
        ]
    return []
