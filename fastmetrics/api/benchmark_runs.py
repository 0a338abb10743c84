"""The runs of a benchmark, from predictions or from figures, and their mean and spread in each cell."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.arrays import to_vector, unmixed
from fastmetrics.data.columns import Columns, missing_error
from fastmetrics.data.groups import Combinations, combine_keys, group_codes
from fastmetrics.data.scores import numbers_of
from fastmetrics.errors import InputError
from fastmetrics.inference.rounding import rounding_of, tied_if_near
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.group_tables import as_column, figures_of
from fastmetrics.samples.grouped import Grouped
from fastmetrics.typing import NanPolicy

MOST_MODELS = 1000
MOST_CELLS = 10_000_000


class Runs(NamedTuple):
    """A value for each run; NaN where it has none."""

    keys: Combinations
    """The data set, the model and, if there is one, the run's own key."""
    values: Array
    n_omitted: int = 0

    def name(self, index: int) -> str:
        dataset, model, *run = (
            as_column(levels)[at[index]].as_py() for levels, at in zip(self.keys.levels, self.keys.positions)
        )
        return f"{model!r} on {dataset!r}" + "".join(f" in run {each!r}" for each in run)


class Grid(NamedTuple):
    """Each array has a row per data set and a column per model."""

    datasets: Any
    models: Any
    means: Array
    sds: Array
    runs: Array
    slack: Array
    """How far rounding alone may have moved each mean."""


def runs_of_predictions(columns: Columns, metric: Metric, threshold: float) -> Runs:
    """`columns.groups` combines the keys."""
    assert columns.groups is not None
    codes, keys = group_codes(columns.groups)
    figures = figures_of(Grouped(columns, codes, len(keys), threshold), {metric.key: metric})
    return Runs(keys, figures.columns[metric.key], columns.n_omitted)


def runs_of_figures(keys: Mapping[str, Any], value: Any, nan_policy: NanPolicy) -> Runs:
    """Each row is a run."""
    vectors = {name: to_vector(key, name) for name, key in keys.items()}
    figures = unmixed(to_vector(value, "value"))
    for vector in vectors.values():
        if len(vector.values) != len(figures.values):
            raise InputError(f"value has {len(figures.values):,} rows but {vector.name} has {len(vector.values):,}.")
        if vector.missing is not None and nan_policy == "raise":
            raise missing_error(vector.name, np.count_nonzero(vector.missing), int(vector.missing.argmax()))
    values = numbers_of(figures).astype(float)
    if figures.missing is not None:
        values[figures.missing] = np.nan
    combined = combine_keys(vectors, "keys")
    has_keys = np.ones(len(values), bool) if combined.missing is None else ~combined.missing
    if not has_keys.any():
        raise InputError("There are no rows in data; pass a row for each model on each data set.")
    codes, distinct = group_codes(combined.take(has_keys))
    runs = Runs(distinct.take(codes), values[has_keys], int(np.count_nonzero(~has_keys)))
    is_repeated = np.bincount(codes)[codes] > 1
    if "run" in keys and is_repeated.any():
        raise InputError(
            f"{np.count_nonzero(is_repeated):,} rows share their model, data set and run with another, the first being "
            f"{runs.name(int(is_repeated.argmax()))}. Keep one row for each."
        )
    return runs


def grid_of(runs: Runs) -> Grid:
    datasets, models = runs.keys.levels[:2]
    if not 2 <= len(models) <= MOST_MODELS or len(datasets) * len(models) > MOST_CELLS:
        raise InputError(
            f"There are {len(models):,} model(s) on {len(datasets):,} data set(s); a benchmark takes 2 to "
            f"{MOST_MODELS:,} models in at most {MOST_CELLS:,} cells. Check the columns named as model and dataset."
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
