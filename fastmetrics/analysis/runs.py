"""The value of each run of a benchmark, from its predictions or from figures that are given."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.slicing import figures_by_slice
from fastmetrics.data.arrays import to_vector, unmixed
from fastmetrics.data.columns import missing_error
from fastmetrics.data.groups import Combinations, Slices, as_column, combine_keys, group_codes
from fastmetrics.data.keys import Keys
from fastmetrics.data.labelled import read_rows_of_classes
from fastmetrics.data.matrices import width_of
from fastmetrics.data.reading import Data, read
from fastmetrics.data.scores import with_nan
from fastmetrics.data.shapes import Given, column_of_vectors
from fastmetrics.data.tables import ColumnPicker, check_aligned, lists_columns
from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import WEIGHING
from fastmetrics.errors import InputError, listing, mention
from fastmetrics.metrics.metric import Metric, needing_queries
from fastmetrics.typing import Array, NanPolicy

SUMMARY = re.compile(r"(?i)(average|avg\.?|mean|median|total|sum|overall)( rank)?:?|平均值?|均值|[合总]计")
PANDAS_INDEX = re.compile(r"Unnamed: \d+|__index_level_\d+__")
OF_A_ROW = re.compile(r"(?i)index|id|seed|fold|run|rank|std|sd|n|(n|num)[_ ](samples|rows|features|classes|train|test)")
"""Columns of numbers that a table of results often has beside those of its models."""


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


def runs_of_own_classes(given: Given, metric: Metric, threshold: Any, average: str | None) -> Runs | None:
    """Data sets share no classes, so each is read by itself. `None` unless a score is a class or a vector."""
    columns = _columns_of_classes(given, are_predicted=average is not None or bool(metric.power_of_distance))
    if columns is None:
        return None
    labels = columns["label"]
    stand_ins = Vector("label", np.zeros(len(labels.values if isinstance(labels, Vector) else labels), bool))
    all_rows = given._replace(options=given.options._replace(ignore_index=None))
    rows = read_rows_of_classes(stand_ins, None, all_rows, "score")
    run_of_row, n_runs, keys = Slices.of(rows.groups)
    assert run_of_row is not None

    values, n_omitted = np.full(n_runs, np.nan), rows.n_omitted
    datasets = as_column(keys.levels[0]).to_pylist()
    for dataset, own in zip(datasets, Slices(keys.positions[0][run_of_row], len(datasets)).rows()):
        if not len(own):
            continue
        taken: dict[str, Any] = {name: column.take(rows.scores[own]) for name, column in columns.items()}
        try:
            data = read(
                taken.pop("label"),
                taken.pop("score"),
                given.options._replace(data=None, **taken),
                threshold=threshold,
                by=Keys("groups", run_of_row[own]),
                matrix="multiclass",
                average=average,
                ranked_by=needing_queries({metric.key: metric}),
            )
            runs = runs_of_predictions(data, metric)
        except InputError as error:
            error._add_context(before=f"Among the rows of {dataset!r}: ")
            raise
        values[data.slices.keys] = runs.values
        n_omitted += runs.n_omitted
    return Runs(keys, values, n_omitted)


def _columns_of_classes(given: Given, are_predicted: bool) -> dict[str, Any] | None:
    """The labels, the scores and the weights, each as one column from which rows can be taken."""
    data, arguments = given.options.data, {"label": given.labels} | given.models
    if any(lists_columns(value, data) for value in arguments.values()):
        return None
    picked = {name: ColumnPicker(data).pick(value, name) for name, value in arguments.items()}
    vectors = {name: column_of_vectors(value, name) for name, value in picked.items()}
    flat = {name: value for name, value in picked.items() if vectors[name] is None}
    if ("score" in flat and not are_predicted) or any(width_of(value, None) for value in flat.values()):
        return None
    of_rows = given.of_rows()
    check_aligned(picked | of_rows)
    flat |= {name: of_rows[name] for name in WEIGHING if name in of_rows}
    columns = vectors | {name: to_vector(value, name) for name, value in flat.items()}
    if len({len(each.values if isinstance(each, Vector) else each) for each in columns.values()}) > 1:
        raise InputError(f"{listing(columns)} differ in length; pass a value for each row in all.")
    return columns


def runs_of_predictions(data: Data, metric: Metric) -> Runs:
    """Each slice is a run."""
    metrics = {metric.key: metric}
    figures = figures_by_slice(data, metrics) if data.is_averaged else Curves(data, metrics).figures()
    return Runs(data.slices.keys, figures.columns[metric.key], data.rows.n_omitted)


def runs_of_figures(keys: Mapping[str, Any], value: Any, nan_policy: NanPolicy) -> Runs:
    """Each row is a run."""
    vectors = {name: to_vector(key, name) for name, key in keys.items()}
    figures = unmixed(to_vector(value, "value"))
    for vector in vectors.values():
        if len(vector.values) != len(figures.values):
            raise InputError(f"value has {len(figures.values):,} rows but {vector.name} has {len(vector.values):,}.")
        if vector.missing is not None and nan_policy == "raise":
            raise missing_error(vector.name, np.count_nonzero(vector.missing), int(vector.missing.argmax()))
    values = with_nan(figures)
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


def models_among(columns: Sequence[Any]) -> list[Any]:
    """Where the user lists none. pandas' row numbers are a column without a name."""
    for name in columns:
        if any(pattern.fullmatch(str(name).strip()) for pattern in (SUMMARY, OF_A_ROW)):
            raise InputError(
                f"The column {name!r} seems to be no model, but would be ranked as one; ",
                mention("list the models' columns as {models}."),
            )
    return [name for name in columns if not PANDAS_INDEX.fullmatch(str(name))]


def check_models(names: Any) -> None:
    if isinstance(names, str) or len(names) < 2 or len(set(names)) < len(names):
        found = repr(names) if isinstance(names, str) else listing(list(names)) or "none"
        raise InputError(f"The models' columns are {found}; ", mention("list two or more as {models}, each once."))


def one_under_another(keys: Mapping[str, Any], by_model: Mapping[Any, Any]) -> tuple[dict[str, Vector], Vector]:
    """A column of figures for each model as a row for each run: its data set, model and own key, and its figure."""
    figures = []
    for name, column in by_model.items():
        vector = unmixed(to_vector(column, f"Column {name!r}"))
        try:
            figures.append(with_nan(vector))
        except InputError as error:
            error._add_context(after=mention(" If it is no model, name those that are with {models}."))
            raise
    n_rows = len(figures[0])
    vectors = {name: to_vector(key, name) for name, key in keys.items()}
    if any(len(each) != n_rows for each in (*figures, *(vector.values for vector in vectors.values()))):
        raise InputError("The columns differ in length; pass a value for each row in all.")
    for name in vectors["dataset"].categories or ():
        if SUMMARY.fullmatch(str(name).strip()):
            raise InputError(f"The row {name!r} seems to sum up the others, and would count as a data set; remove it.")
    rows = np.tile(np.arange(n_rows), len(figures))
    models = Vector("model", np.arange(len(figures)).repeat(n_rows), categories=list(by_model))
    repeated = {name: vector.take(rows) for name, vector in vectors.items()}
    return {"dataset": repeated.pop("dataset"), "model": models, **repeated}, to_vector(
        np.concatenate(figures), "value"
    )
