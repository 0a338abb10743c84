"""Reads a matrix of scores with its labels, weights and thresholds as a `Labelled`, which `batches.py` defines."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inputs.arrays import to_vector
from fastmetrics.inputs.batches import Batch, Kind, Labelled
from fastmetrics.inputs.classes import class_columns
from fastmetrics.inputs.columns import Columns, no_rows_error, read_columns
from fastmetrics.inputs.labels import flag_positives
from fastmetrics.inputs.matrices import ArrayMatrix, Matrix, TableMatrix, read_matrix, width_of
from fastmetrics.inputs.row_survey import row_sums, survey_rows
from fastmetrics.inputs.scores import read_threshold
from fastmetrics.inputs.tables import ColumnPicker, is_instance, warn_if_misaligned
from fastmetrics.inputs.vectors import Vector
from fastmetrics.kernels.compiler import Array
from fastmetrics.typing import Direction, NanPolicy

__all__ = ["Batch", "Labelled", "on_common_cells", "read_labelled", "warn_unless_distributions"]

SUM_TOLERANCE = 0.01  # wide enough for half floats and for probabilities printed to a few digits


def warn_unless_distributions(labelled: Labelled, needed_by: str) -> None:
    sums = row_sums(labelled.scores)[labelled.rows.scores]
    rows = np.count_nonzero(np.abs(sums - 1) > SUM_TOLERANCE)
    if rows and not labelled.logits:
        warn(f"{needed_by} takes each row as the classes' probabilities, but {rows:,} of the rows do not sum to 1.")


def read_labelled(
    y_true: Any,
    y_score: Any,
    *,
    vector_kind: Kind,
    threshold: Any = 0.5,
    classes: Any = None,
    cluster: Any = None,
    data: Any = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    sample_weight: Any = None,
    frequency: Any = None,
    nan_policy: NanPolicy = "raise",
    name: str = "y_score",
) -> Labelled:
    """Labels that are a matrix are multilabel. `vector_kind` says what a vector of them is."""
    scores = read_matrix(y_score, data, name)
    label_width = width_of(y_true, None if _lists_a_label_per_row(y_true, scores) else data)
    is_matrix = label_width is not None and (label_width > 1 or (scores.width == 1 and vector_kind != "shared"))
    kind = "multilabel" if is_matrix else vector_kind
    if classes is not None and kind != "multiclass":
        raise InputError("classes says which class each column of scores is for, so y_true must be a class per row.")
    picker = ColumnPicker(data)
    given = {
        "y_true": y_true,
        name: y_score,
        "sample_weight": sample_weight,
        "frequency": frequency,
        "cluster": cluster,
    }
    warn_if_misaligned({argument: value for argument, value in given.items() if value is not None})

    def read_rows(stand_in_labels: Any, label: Any = None) -> Columns:
        numbers = np.arange(scores.rows, dtype=np.int32)
        return read_columns(
            stand_in_labels,
            numbers,
            data,
            label,
            direction,
            sample_weight,
            nan_policy,
            cluster=cluster,
            frequency=frequency,
        )

    labels: Matrix | Array
    names = scores.names
    if kind == "multilabel":
        labels, pos_label = _read_label_matrix(y_true, data, scores, pos_label)
        names = names if scores.has_names else labels.names
        rows = read_rows(np.zeros(scores.rows, bool))
    else:
        vector = to_vector(picker.pick(y_true, "y_true"), "y_true")
        _check_shapes((len(vector.values),), scores)
        if kind == "shared":
            rows = read_rows(y_true, pos_label)
            labels = rows.labels
        else:
            rows = read_rows(_with_gaps_of_rows(vector, scores, pos_label, direction, nan_policy))
            labels, names = class_columns(vector, rows.scores, scores, classes)
    labelled = Labelled(kind, scores, labels, names, rows, pos_label, direction, nan_policy)
    if not isinstance(labels, Matrix):
        labelled = replace(labelled, labels=labelled.by_row(labels))
    return replace(labelled, threshold=_read_thresholds(threshold, labelled))


def _lists_a_label_per_row(y_true: Any, scores: Matrix) -> bool:
    """Labels may be spelled like columns of the data, as classes often are. Names of label columns never repeat."""
    if not isinstance(y_true, list | tuple) or len(y_true) != scores.rows:
        return False
    if scores.rows != scores.width or not all(isinstance(label, str) for label in y_true):
        return True
    return len(set(y_true)) < len(y_true) or not set(y_true).isdisjoint(scores.names)


def on_common_cells(models: list[Labelled]) -> list[Labelled]:
    """Several models of the same labels. What is missing for one is dropped for all."""
    first = models[0]
    for model in models:
        if model.scores.shape != first.scores.shape or model.names != first.names:
            raise InputError(
                f"{model.scores.name} and {first.scores.name} differ in their columns; pass the same ones."
            )
    if first.nan_policy == "raise":
        return models
    is_common = np.all([model.by_row(np.ones(len(model.rows.scores), bool)) for model in models], axis=0)
    rows = first.rows.take(is_common[first.rows.scores])
    rows = rows._replace(n_omitted=first.rows.n_omitted + first.rows.n_people - rows.n_people)
    if not len(rows.scores):
        raise no_rows_error(rows.n_omitted)
    return [
        replace(model, rows=rows, rivals=tuple(other.scores for other in models if other is not model))
        for model in models
    ]


def _with_gaps_of_rows(labels: Vector, scores: Matrix, pos_label: Any, direction: Direction, nan_policy: str) -> Any:
    """Stand-in labels, masked where a multiclass row is incomplete. One missing score leaves its best one unknown."""
    if pos_label is not None:
        raise InputError(
            "pos_label is for two classes and one score, but y_score has a column per class; leave it out."
        )
    gaps = np.zeros(scores.rows, bool) if labels.missing is None else labels.missing
    if nan_policy == "omit":
        gaps = gaps | survey_rows(scores, direction).has_gap
    return np.ma.MaskedArray(np.zeros(scores.rows, bool), gaps)


def _read_label_matrix(y_true: Any, data: Any, scores: Matrix, pos_label: Any) -> tuple[Matrix, Any]:
    """The labels in the order of the scores' columns, and the label that then means positive."""
    labels = read_matrix(y_true, data, "y_true")
    _check_shapes(labels.shape, scores)
    has_same_names = labels.has_names and scores.has_names and set(labels.names) == set(scores.names)
    if has_same_names and labels.names != scores.names:
        by_name = scores.names if isinstance(y_true, list | tuple) else {name: y_true[name] for name in scores.names}
        labels = read_matrix(by_name, data, "y_true")
    if not isinstance(labels, TableMatrix):
        return labels, pos_label
    return _flag_table(labels, pos_label), None


def _flag_table(labels: TableMatrix, pos_label: Any) -> ArrayMatrix:
    """Each column may spell its two labels in a way of its own."""
    flags, gaps = np.zeros((2, labels.width, labels.rows), bool)

    def flag(columns: slice, vector: Vector) -> None:
        is_known = np.ones(len(vector.values), bool) if vector.missing is None else ~vector.missing
        gaps[columns].reshape(-1)[:] = ~is_known
        flags[columns].reshape(-1)[is_known] = flag_positives(vector.take(is_known), pos_label)[0]

    for span in labels.batches():
        try:
            flag(span, labels.read(span))
        except InputError:  # text, labels that differ between columns, or a fault whose column must be named
            for column in range(span.start, span.stop):
                flag(slice(column, column + 1), labels.vectors[column])
    return ArrayMatrix("y_true", np.ma.MaskedArray(flags.T, gaps.T), labels.names)


def _check_shapes(shape: tuple[int, ...], scores: Matrix) -> None:
    if shape in (scores.shape, (scores.rows,)):
        return
    if shape in (scores.shape[::-1], (scores.width,)):
        advice = "One looks transposed: pass a row per case and a column per label or score"
    else:
        advice = "Pass a row of labels, or one label, for each row of scores"
    raise InputError(f"y_true has shape {shape}, but {scores.name} has shape {scores.shape}. {advice}.")


def _read_thresholds(threshold: Any, labelled: Labelled) -> Any:
    """One threshold, or an array with one per column: from a list, or from a dict or a pandas series by column."""
    names = labelled.names
    if is_instance(threshold, "pandas", "Series") and Counter(threshold.index) == Counter(names):
        threshold = dict(threshold.items())
    if isinstance(threshold, Mapping):
        if set(threshold) != set(names):
            raise InputError(f"threshold has entries for {listing(threshold)}, but the columns are {listing(names)}.")
        threshold = [threshold[name] for name in names]
    is_several = hasattr(threshold, "__len__") and getattr(threshold, "ndim", 1) > 0 and not isinstance(threshold, str)
    if labelled.kind == "multiclass":
        if is_several or read_threshold(threshold) != 0.5:
            raise InputError(
                "Multiclass metrics call each row's best score, so threshold has no effect. To set one for each class "
                "against the rest, write it in the metric, as in f1@threshold=0.3."
            )
        return np.nan
    if not is_several:
        return read_threshold(threshold)
    if len(threshold) != len(names):
        raise InputError(f"threshold has {len(threshold):,} values for {len(names):,} columns; pass one, or one each.")
    listed = threshold.to_pylist() if hasattr(threshold, "to_pylist") else threshold
    return np.array([read_threshold(each) for each in listed], object)
