"""Reads a matrix of scores with its labels, weights and thresholds as a `Labelled`, which `batches.py` defines."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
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
from fastmetrics.data.labels import check_ignored, flag_positives, ignored_rows, read_ignored
from fastmetrics.data.matrices import ArrayMatrix, Matrix, SparseMatrix, TableMatrix, read_matrix, width_of
from fastmetrics.data.predictions import GLANCE_ROWS, Predicted, holds_only, labels_or_flags_error, may_be_predicted
from fastmetrics.data.row_survey import survey_rows
from fastmetrics.data.scores import read_threshold
from fastmetrics.data.shapes import Given
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names, is_instance, lists_columns
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing, mention
from fastmetrics.options import Options
from fastmetrics.typing import Array

IGNORED = -1
"""Among the flags of a table of labels."""


def read_labelled(y_true: Any, y_score: Any, options: Options, **how: Any) -> Labelled:
    """`read_scored` for one model whose rows need no laying out."""
    return read_scored(Given(y_true, {"y_score": y_score}, options), "y_score", **how)


def read_scored(
    given: Given,
    name: str,
    *,
    vector_kind: Kind = "multiclass",
    threshold: Any = None,
    classes: Any = None,
    ranked_by: str | None = None,
) -> Labelled:
    """The model of this name. Labels that are a matrix are multilabel, and `vector_kind` says what a vector is.

    What the defaults and `from_logits` mean depends on the metrics, so `analysis/matrices.py` settles them.
    """
    y_true, options = given.labels, given.options
    data = options.data
    scores = read_matrix(given.models[name], data, name)
    label_width = width_of(y_true, None if _lists_a_label_per_row(y_true, scores) else data)
    is_matrix = label_width is not None and (label_width > 1 or (scores.width == 1 and vector_kind != "shared"))
    picker = ColumnPicker(data)
    arguments = {"y_true": y_true, name: given.models[name]}
    check_aligned({key: _picked(value, picker, key) for key, value in arguments.items()} | given.of_rows())

    could_be_predicted = None
    if is_matrix:
        labelled, could_be_predicted = _with_many_labels(given, scores, classes, ranked_by)
    else:
        picked = picker.pick(y_true, "y_true")
        vector = to_vector(picked, "y_true")
        _check_shapes((len(vector.values),), scores)
        if vector_kind == "shared":
            rows = _read_rows(y_true, np.arange(scores.rows, dtype=np.int32), given, options)
            labelled = _labelled("shared", scores, rows.labels, scores.names, rows, options)
            could_be_predicted = may_be_predicted(rows.found, options.pos_label)
        else:
            labelled = _with_classes(vector, order_of_categories(picked, vector), given, scores, classes)
    if classes is not None and labelled.kind != "multiclass":
        labelled = replace(with_a_class_per_row(labelled, "classes"), names=read_classes(classes, scores))
    if could_be_predicted is not None and not options.from_logits:
        labelled = _with_predictions(labelled, could_be_predicted)
    return replace(labelled, threshold=_read_thresholds(threshold, labelled))


def _labelled(
    kind: Kind, scores: Matrix, labels: Matrix | Array, names: list[Any], rows: Columns, options: Options
) -> Labelled:
    """Labels that are no matrix are those of the rows that count."""
    labelled = Labelled(
        kind,
        scores,
        labels,
        names,
        rows,
        options.pos_label,
        options.direction,
        options.nan_policy,
        from_logits=options.from_logits,
    )
    return labelled if isinstance(labels, Matrix) else replace(labelled, labels=labelled.by_row(labels))


def _read_rows(
    labels: Any, numbers: Array, given: Given, options: Options, name: str = "y_score", absent: Array | None = None
) -> Columns:
    """The rows that count, with their numbers in place of scores."""
    options = options._replace(from_logits=False)
    return read_columns(
        labels, {name: numbers}, options, keys=given.by, cluster=given.cluster, absent=absent, are_scores=True
    )[0]


def read_rows_of_classes(labels: Vector, gaps: Array | None, given: Given, name: str) -> Columns:
    """The same for a class per row. `gaps` flags the rows of which the model `name` has none to call."""
    length = len(labels.values)
    stand_ins = np.zeros(length, bool), np.arange(length, dtype=np.int32)
    flags, numbers = (
        each if missing is None else np.ma.MaskedArray(each, missing)
        for each, missing in zip(stand_ins, (labels.missing, gaps))
    )
    absent = ignored_rows(labels, given.options.ignore_index)
    return _read_rows(flags, numbers, given, given.options._replace(ignore_index=None), name, absent)


def _with_classes(labels: Vector, order: list[Any] | None, given: Given, scores: Matrix, classes: Any) -> Labelled:
    """`order` is that of a categorical. One missing score leaves a row's best one unknown."""
    options = given.options
    if options.pos_label is not None:
        raise InputError(
            mention("{pos_label} is for two classes and one score, but y_score has a column per class; leave it out.")
        )
    gaps = survey_rows(scores, options.direction).has_gap if options.nan_policy == "omit" else None
    rows = read_rows_of_classes(labels, gaps, given, scores.name)
    ignored = read_ignored(options.ignore_index)
    columns, names = class_columns(labels, rows.scores, scores, classes, order, ignored, from_zero=given.are_cells)
    return replace(
        _labelled("multiclass", scores, columns, names, rows, options),
        judged=np.array([name != ignored for name in names]) if ignored in names else None,
        stated_order=labels.categories if labels.is_ordered else None,
    )


def _with_many_labels(
    given: Given, scores: Matrix, classes: Any, ranked_by: str | None
) -> tuple[Labelled, Predicted | None]:
    """And the two labels, if the scores could be predictions of them."""
    options = given.options
    labels, outcomes = _read_label_matrix(given.labels, options.data, scores)
    names = scores.names if scores.has_names else labels.names
    ignored = read_ignored(options.ignore_index)
    of_rows = options._replace(pos_label=None, ignore_index=None)
    rows = _read_rows(np.zeros(scores.rows, bool), np.arange(scores.rows, dtype=np.int32), given, of_rows)
    labelled = replace(_labelled("multilabel", scores, labels, names, rows, options), outcomes=outcomes)
    if ranked_by is not None and options.pos_label is None and not _is_one_hot(labelled, ignored):
        return replace(labelled, ignore_index=ignored, ranked_by=ranked_by), None

    if ignored is not None and ignored in (named := names if classes is None else read_classes(classes, scores)):
        with suppress(InputError):  # labels that are no flags are not one-hot
            labelled = _with_flags(labelled, None)
        if (columns := one_hot_classes(labelled)) is not None:
            of_classes = given._replace(options=options._replace(pos_label=None))
            return _with_classes(Vector("y_true", columns, categories=named), None, of_classes, scores, named), None
    check_ignored(ignored, options.pos_label)
    labelled = _with_flags(replace(labelled, labels=labels, pos_label=options.pos_label), ignored)
    labelled = _without_ignored_rows(labelled)
    first = [label for label in _first_labels(labels) if label != ignored]
    return labelled, may_be_predicted(first, options.pos_label)


def _is_one_hot(labelled: Labelled, ignored: Any) -> bool:
    """Such gains are read as labels, since for the other metrics of a call they may be classes."""
    try:
        return one_hot_classes(_without_ignored_rows(_with_flags(labelled, ignored))) is not None
    except InputError:  # graded
        return False


def _without_ignored_rows(labelled: Labelled) -> Labelled:
    """Those whose every cell is ignored. The rest may then be one-hot."""
    labels, rows = labelled.labels, labelled.rows
    if labelled.ignore_index is None or not isinstance(labels, ArrayMatrix):
        return labelled
    is_kept = (labels.array != labelled.ignore_index).any(axis=1)[rows.scores]
    return replace(labelled, rows=rows.take(is_kept)) if is_kept.any() and not is_kept.all() else labelled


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
    if not isinstance(y_true, list | tuple) or isinstance(y_true, Vector) or len(y_true) != scores.rows:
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
    if first.is_predicted or model.is_predicted:
        return model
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


def _with_flags(labelled: Labelled, ignored: Any) -> Labelled:
    """Each column of a table may spell its two labels in a way of its own, so they are made 0 and 1."""
    labels = labelled.labels
    if not isinstance(labels, TableMatrix):
        return replace(labelled, ignore_index=ignored)
    flags = np.zeros((labels.width, labels.rows), np.int8)
    gaps = np.zeros(flags.shape, bool)

    def flag(columns: slice, vector: Vector) -> None:
        own_flags = flags[columns].reshape(-1)
        is_known = np.ones(len(vector.values), bool) if vector.missing is None else ~vector.missing
        gaps[columns].reshape(-1)[:] = ~is_known
        if (absent := ignored_rows(vector, ignored)) is not None:
            own_flags[absent] = IGNORED
            is_known &= ~absent
        own_flags[is_known] = flag_positives(vector.take(is_known), labelled.pos_label)[0]

    for span in labels.batches():
        try:
            flag(span, labels.read(span))
        except InputError:  # text, labels that differ between columns, or a fault whose column must be named
            for column in range(span.start, span.stop):
                flag(slice(column, column + 1), labels.vectors[column])
    matrix = ArrayMatrix("y_true", np.ma.MaskedArray(flags.T, gaps.T), labels.names)
    return replace(labelled, labels=matrix, pos_label=None, ignore_index=None if ignored is None else IGNORED)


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
        return None if threshold is None else read_threshold(threshold, labelled.direction)
    if len(threshold) != len(names):
        raise InputError(f"threshold has {len(threshold):,} values for {len(names):,} columns; pass one, or one each.")
    listed = threshold.to_pylist() if hasattr(threshold, "to_pylist") else threshold
    return np.array([read_threshold(each, labelled.direction) for each in listed], object)
