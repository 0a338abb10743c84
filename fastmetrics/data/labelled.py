"""Reads a matrix of scores with its labels, weights and thresholds as a `Labelled`, which `batches.py` defines."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.batches import Batch, Kind, Labelled
from fastmetrics.data.checking import read_columns
from fastmetrics.data.class_scores import as_classes, one_hot_classes
from fastmetrics.data.classes import class_columns, label_columns, order_of_categories, read_classes
from fastmetrics.data.columns import Columns, no_rows_error
from fastmetrics.data.labels import flag_positives
from fastmetrics.data.matrices import ArrayMatrix, Matrix, SparseMatrix, TableMatrix, read_matrix, width_of
from fastmetrics.data.predictions import GLANCE_ROWS, Predicted, holds_only, labels_or_flags_error, may_be_predicted
from fastmetrics.data.row_survey import survey_rows
from fastmetrics.data.scores import read_threshold
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names, is_instance, lists_columns
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing
from fastmetrics.options import Options
from fastmetrics.typing import Array


def read_labelled(
    y_true: Any,
    y_score: Any,
    options: Options,
    *,
    vector_kind: Kind = "multiclass",
    threshold: Any = None,
    classes: Any = None,
    cluster: Any = None,
    name: str = "y_score",
) -> Labelled:
    """Labels that are a matrix are multilabel. `vector_kind` says what a vector of them is.

    What the defaults and `from_logits` mean depends on the metrics, so `analysis/matrices.py` settles them.
    """
    data = options.data
    pos_label = options.pos_label
    scores = read_matrix(y_score, data, name)
    label_width = width_of(y_true, None if _lists_a_label_per_row(y_true, scores) else data)
    is_matrix = label_width is not None and (label_width > 1 or (scores.width == 1 and vector_kind != "shared"))
    kind = "multilabel" if is_matrix else vector_kind
    picker = ColumnPicker(data)
    given = {
        "y_true": y_true,
        name: y_score,
        "sample_weight": options.sample_weight,
        "frequency": options.frequency,
        "cluster": cluster,
    }
    check_aligned(
        {argument: _picked(value, picker, argument) for argument, value in given.items() if value is not None}
    )

    def read_rows(stand_in_labels: Any, label: Any = None) -> Columns:
        numbers = np.arange(scores.rows, dtype=np.int32)
        of_rows = options._replace(pos_label=label, from_logits=False)
        return read_columns(stand_in_labels, {"y_score": numbers}, of_rows, cluster=cluster, are_scores=True)[0]

    labels: Matrix | Array
    names = scores.names
    outcomes = could_be_predicted = None
    if kind == "multilabel":
        labels, outcomes = _read_label_matrix(y_true, data, scores)
        could_be_predicted = may_be_predicted(_first_labels(labels), pos_label)
        if isinstance(labels, TableMatrix):
            labels, pos_label = _flag_table(labels, pos_label), None
        names = names if scores.has_names else labels.names
        rows = read_rows(np.zeros(scores.rows, bool))
    else:
        picked = picker.pick(y_true, "y_true")
        vector = to_vector(picked, "y_true")
        _check_shapes((len(vector.values),), scores)
        if kind == "shared":
            rows = read_rows(y_true, pos_label)
            labels = rows.labels
            could_be_predicted = may_be_predicted(rows.found, pos_label)
        else:
            rows = read_rows(_with_gaps_of_rows(vector, scores, options))
            labels, names = class_columns(vector, rows.scores, scores, classes, order_of_categories(picked, vector))
    labelled = Labelled(
        kind,
        scores,
        labels,
        names,
        rows,
        pos_label,
        options.direction,
        options.nan_policy,
        from_logits=options.from_logits,
        outcomes=outcomes,
    )
    if not isinstance(labels, Matrix):
        labelled = replace(labelled, labels=labelled.by_row(labels))
    if classes is not None and kind != "multiclass":
        labelled = replace(with_a_class_per_row(labelled, "classes"), names=read_classes(classes, scores))
    if could_be_predicted is not None and not options.from_logits:
        labelled = _with_predictions(labelled, could_be_predicted)
    return replace(labelled, threshold=_read_thresholds(threshold, labelled))


def with_a_class_per_row(labelled: Labelled, needed_by: str) -> Labelled:
    """Multiclass input as it is, or from one-hot labels."""
    if labelled.kind == "multiclass":
        return labelled
    classes = one_hot_classes(labelled)
    if classes is None:
        raise InputError(
            f"{needed_by} is for a class per row, but y_true is a matrix that is not one-hot. For many labels, use "
            "fm.by_column, or fm.measure without classes."
        )
    return as_classes(labelled, classes)


def _picked(value: Any, picker: ColumnPicker, argument: str) -> Any:
    """The columns of `data` that the argument names, if it names any."""
    if lists_columns(value, picker.data):
        return {name: picker.pick(name, argument) for name in dict.fromkeys(value) if picker.occurrences[name]}
    return picker.pick(value, argument)


def _with_predictions(labelled: Labelled, labels: Predicted) -> Labelled:
    """Scores that hold only the two labels are predicted labels, by the rules of `read_columns`."""
    scores = labelled.scores
    if isinstance(scores, ArrayMatrix) and not np.isin(scores.array[:GLANCE_ROWS], labels).any():
        return labelled

    def predicts(batch: Batch) -> list[bool]:
        columns = (batch.cells.scores[start:stop] for start, stop in pairwise(batch.offsets))
        return [holds_only(column, labels) for column in columns]

    kinds = scores.kinds()
    are_flags = (kinds == "b") & (not isinstance(labels.negative, bool))
    are_predicted = np.concatenate(labelled.map(predicts, compact=True)) & ~are_flags
    # A table's columns may be of several sorts. In an array, one that holds only these values is like the rest.
    if not (are_predicted.any() if scores.has_names else are_predicted.all()):
        return labelled
    name = f"Column {labelled.names[int(are_predicted.argmax())]!r}"
    is_reversed = labels.direction == "lower" and labelled.direction == "higher"
    if is_reversed and labels.could_be_flags:
        if (kinds[are_predicted] != "f").any():
            raise labels_or_flags_error(name, labels)
        return replace(labelled, predicted=labels)
    if are_predicted.all():
        return replace(labelled, predicted=labels, direction="lower" if is_reversed else labelled.direction)
    if is_reversed:
        raise InputError(
            f"{name} holds predicted labels, beside scores that run the other way; pass column == {labels.positive!r}."
        )
    return labelled


def _first_labels(labels: Matrix) -> list[Any]:
    """Those of the first column, or of an array's first rows."""
    if isinstance(labels, SparseMatrix):
        return np.unique(np.append(labels.part(slice(0, 1)).data, 0)).tolist()
    if isinstance(labels, ArrayMatrix):
        first = labels.read_rows(slice(0, GLANCE_ROWS))
    else:
        assert isinstance(labels, TableMatrix)
        first = labels.vectors[0]
    known = first if first.missing is None else first.take(~first.missing)
    return known._replace(values=np.unique(known.values)).to_list()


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
    if len(models) == 1:
        return models
    models = [_in_order_of(first, model) for model in models]
    if first.nan_policy == "raise":
        return models
    is_common = np.all([model.by_row(np.ones(len(model.rows.scores), bool)) for model in models], axis=0)
    rows = first.rows.take(is_common[first.rows.scores])
    rows = rows._replace(n_omitted=first.rows.n_omitted + first.rows.n_people - rows.n_people)
    if not len(rows.scores):
        raise no_rows_error(rows.n_omitted)
    if first.kind == "multiclass":
        return [replace(model, rows=rows) for model in models]
    return [
        replace(model, rows=rows, rivals=tuple(other.scores for other in models if other is not model))
        for model in models
    ]


def _in_order_of(first: Labelled, model: Labelled) -> Labelled:
    """Each model finds its own classes. The columns of labels must agree, so that their gaps can be shared."""
    wanted, own = (each.outcomes or each.names for each in (first, model))
    is_by_position = model.kind != "multiclass" and None in (first.outcomes, model.outcomes)
    if is_by_position and model.scores.shape == first.scores.shape:
        is_reordered = set(own) == set(wanted) and own != wanted
        if not is_reordered:
            return model
    if model.scores.shape != first.scores.shape or set(own) != set(wanted):
        raise InputError(f"{model.scores.name} and {first.scores.name} differ in their columns; pass the same ones.")
    if model.kind == "multiclass" or own == wanted:
        return model
    position = {name: column for column, name in enumerate(own)}
    order = [position[name] for name in wanted]
    threshold = model.threshold[order] if np.ndim(model.threshold) else model.threshold
    names = [model.names[column] for column in order]
    return replace(
        model, scores=model.scores.take_columns(order), labels=first.labels, names=names, threshold=threshold
    )


def _with_gaps_of_rows(labels: Vector, scores: Matrix, options: Options) -> Any:
    """Stand-in labels, masked where a multiclass row is incomplete. One missing score leaves its best one unknown."""
    if options.pos_label is not None:
        raise InputError(
            "pos_label is for two classes and one score, but y_score has a column per class; leave it out."
        )
    gaps = np.zeros(scores.rows, bool) if labels.missing is None else labels.missing
    if options.nan_policy == "omit":
        gaps = gaps | survey_rows(scores, options.direction).has_gap
    return np.ma.MaskedArray(np.zeros(scores.rows, bool), gaps)


def _read_label_matrix(y_true: Any, data: Any, scores: Matrix) -> tuple[Matrix, list[Any] | None]:
    """The labels in the order of the scores' columns; and their names, if those decided it."""
    is_listed = lists_columns(y_true, data)
    label_names = list(y_true) if is_listed else column_names(y_true)
    are_named = label_names is not None and scores.has_names and len(set(label_names)) == len(label_names)
    outcomes = label_columns(label_names or [], scores) if are_named else None
    if outcomes is not None and outcomes != label_names:
        y_true = outcomes if is_listed else {name: y_true[name] for name in outcomes}
    labels = read_matrix(y_true, data, "y_true")
    _check_shapes(labels.shape, scores)
    return labels, outcomes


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
        if threshold is not None:
            raise InputError(
                "Multiclass metrics call each row's best score, so threshold has no effect. To set one for each class "
                "against the rest, write it in the metric, as in f1@threshold=0.3."
            )
        return np.nan
    if not is_several:
        return None if threshold is None else read_threshold(threshold)
    if len(threshold) != len(names):
        raise InputError(f"threshold has {len(threshold):,} values for {len(names):,} columns; pass one, or one each.")
    listed = threshold.to_pylist() if hasattr(threshold, "to_pylist") else threshold
    return np.array([read_threshold(each) for each in listed], object)
