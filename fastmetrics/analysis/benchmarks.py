"""Several models on several data sets: the mean of the runs in each cell, and the ranks and tests over the cells."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.analysis.requests import read_pairs
from fastmetrics.analysis.runs import Runs
from fastmetrics.data.groups import as_column
from fastmetrics.errors import (
    InputError,
    SmallSampleWarning,
    UndefinedMetricWarning,
    check_choice,
    mention,
    warn,
)
from fastmetrics.inference.estimates import adjusted
from fastmetrics.inference.ranks import friedman, least_p_value, ranks_within_rows, wilcoxon
from fastmetrics.inference.rounding import rounding_of, tied_if_near
from fastmetrics.metrics.given_figures import GivenFigure, figure_named
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metric
from fastmetrics.results.benchmarks import BETTER, Benchmark
from fastmetrics.results.differences import Omnibus
from fastmetrics.results.rounding import ALPHA
from fastmetrics.typing import Array, ModelName, NanPolicy, OnUndefined

if TYPE_CHECKING:
    import pyarrow as pa

MOST_NAMED = 8
MOST_DIFFERENCES = 50_000_000
DIFFERENCES_AT_A_TIME = 1 << 20
MOST_MODELS = 1000
MOST_CELLS = 10_000_000


class Grid(NamedTuple):
    """Each array has a row per data set and a column per model."""

    datasets: Any
    models: Any
    means: Array
    sds: Array
    runs: Array
    slack: Array
    """How far rounding alone may have moved each mean."""


def grid_of(runs: Runs) -> Grid:
    datasets, models = runs.keys.levels[:2]
    if not 2 <= len(models) <= MOST_MODELS or len(datasets) * len(models) > MOST_CELLS:
        raise InputError(
            f"There are {len(models):,} model(s) on {len(datasets):,} data set(s); a benchmark takes 2 to "
            f"{MOST_MODELS:,} models in at most {MOST_CELLS:,} cells. ",
            mention("Check the columns named as {model} and {dataset}."),
        )
    shape = len(datasets), len(models)
    known = np.flatnonzero(np.isfinite(runs.values))
    known = known[runs.values[known].argsort()]  # so that the order of the rows changes no sum
    cells = np.ravel_multi_index([each[known] for each in runs.keys.positions[:2]], shape)
    values = runs.values[known]
    counts = np.bincount(cells, minlength=shape[0] * shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.bincount(cells, values, len(counts)) / counts
        squares = np.bincount(cells, (values - means[cells]) ** 2, len(counts))
        sds = np.where(counts > 1, np.sqrt(squares / (counts - 1)), np.nan)
        slack = rounding_of(values) * np.bincount(cells, np.abs(values), len(counts)) / counts
    # Runs of 0.1 and 0.2 and runs of 0.15 and 0.15 have the same mean, although their float sums differ.
    tied = tied_if_near(means.reshape(shape), slack.reshape(shape))
    by_cell = (each.reshape(shape) for each in (sds, counts, slack))
    return Grid(as_column(datasets), as_column(models), tied, *by_cell)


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
            f"The name {name!r} does not say whether higher or lower values are better; ",
            mention("pass {better='lower'} or {better='higher':'higher'}."),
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
        raise InputError(
            f"{len(first):,} pairs on {len(means):,} data sets are too many to test; ",
            mention("pass {baseline:a baseline}."),
        )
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
        raise InputError(
            problem, mention(" Mend those runs, or leave them out: for given values, with {nan_policy='omit'}.")
        )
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
        raise InputError(
            problem, mention(" Add it, or pass {nan_policy='omit'} to leave such data sets out of ranks and tests.")
        )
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
