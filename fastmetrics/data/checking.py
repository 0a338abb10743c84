"""Labels and one score per row become `Columns`. Arrays and tables, whole or in batches, pass these checks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastmetrics.data.arrays import to_vector, unmixed, unwrap_tensor
from fastmetrics.data.columns import Columns, check_size, missing_error, no_rows_error, read_plain
from fastmetrics.data.gains import read_labels
from fastmetrics.data.keys import Keys
from fastmetrics.data.lab_results import labels_among, read_results
from fastmetrics.data.labels import all_ignored_error, check_ignored, ignored_rows, positive_bit
from fastmetrics.data.masks import Shape, are_contiguous_masks, mask_shape, one_score_of_two, to_cells
from fastmetrics.data.predictions import Predicted, labels_or_flags_error, predicted_labels
from fastmetrics.data.scores import read_scores
from fastmetrics.data.tables import ColumnPicker, check_aligned, column_names, lists_columns
from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import WEIGHING, keep_rows
from fastmetrics.errors import InputError, listing
from fastmetrics.options import DIRECTIONS, Options, check_options
from fastmetrics.typing import Array, Direction


def read_columns(
    y_true: Any,
    models: Mapping[str, Any],
    options: Options,
    *,
    directions: Sequence[Direction] = (),
    keys: Keys | None = None,
    slices: Keys | None = None,
    cluster: Any = None,
    absent: Array | None = None,
    ranked_by: str | None = None,
    is_batch: bool = False,
    are_scores: bool = False,
) -> list[Columns]:
    """Each model's scores, by the name that a message gives them. A row that is dropped is dropped for all.

    Scores that hold only the two labels are predicted labels, unless the caller knows that they `are_scores`. One batch
    of several may be empty and cannot tell, so its reader calls `Columns.predicting` once it has seen them all.
    `absent` flags rows to ignore. `ranked_by` names a metric of queries, which makes the labels gains.
    """
    directions = directions or [options.direction] * len(models)
    pos_label = options.pos_label
    if (
        len(models) == 1
        and keys is None
        and cluster is None
        and absent is None
        and _may_be_plain(options, directions[0])
    ):
        (scores,) = models.values()
        labels, scores = unwrap_tensor(y_true), unwrap_tensor(scores)
        plain = read_plain(labels, scores, directions[0])
        if plain is None and are_contiguous_masks(labels, scores):
            plain = read_plain(labels.ravel(), scores.ravel(), directions[0])
        if plain is not None:
            return [plain]

    for direction in directions:
        check_options(direction, options.nan_policy)
    keys, slices = (each and each.as_one(y_true, options.data) for each in (keys, slices))
    are_gains = ranked_by is not None and pos_label is None
    if options.ignore_index is not None and not are_gains:
        check_ignored(options.ignore_index, pos_label)
    vectors, absent, shape = vectors_of(y_true, models, options, [keys, slices], cluster, absent)
    n_given = len(vectors["y_true"].values)
    kept = keep_rows(vectors, absent)
    if kept.gaps and options.nan_policy == "raise":
        name, gap = next(iter(kept.gaps.items()))
        raise missing_error(name, np.count_nonzero(gap), int(gap.argmax()), shape)
    if not isinstance(kept.rows, slice):
        vectors = {name: vector.take(kept.rows) for name, vector in vectors.items() if name not in WEIGHING}
    flags, found, gains = read_labels(vectors["y_true"], pos_label, ranked_by)
    groups, slice_keys = (each and each.described(vectors[each.argument]) for each in (keys, slices))
    clusters = vectors.get("cluster")
    for name in models if is_batch else ():
        found = labels_among(vectors[name], found, pos_label)
    read = []
    for name, direction in zip(models, directions):
        results = read_results(vectors[name], found, pos_label, lambda row: f"row {kept.given_row(row)}")
        results = unmixed(results)
        scores, scale = read_scores(results, direction, bool(options.from_logits))
        columns = Columns(
            flags,
            scores,
            scale,
            kept.weights,
            groups=groups,
            n_omitted=kept.n_omitted,
            found=found,
            clusters=clusters,
            frequencies=kept.frequencies,
            gains=gains,
            slices=slice_keys,
        )
        may_be_labels = not (are_scores or are_gains or options.from_logits or scale.words)
        predicted = _read_predicted(results, found, pos_label, direction) if may_be_labels else None
        read.append(columns if is_batch else columns.predicting(predicted))
    if not (is_batch or len(flags)):
        if absent is not None and not kept.n_omitted:
            raise all_ignored_error()
        weighing = "sample_weight" if kept.frequencies is None else "frequency"
        raise no_rows_error(kept.n_omitted, zero_weights=kept.n_omitted < n_given, name=weighing)
    return read


def vectors_of(
    y_true: Any,
    models: Mapping[str, Any],
    options: Options,
    keys: Iterable[Keys | None],
    cluster: Any,
    absent: Array | None = None,
) -> tuple[dict[str, Vector], Array | None, Shape | None]:
    """All that a row must have, by argument; the rows that are absent; and the shape that they had as masks."""
    given = {"y_true": y_true, **models}
    given |= {name: value for name in WEIGHING if (value := getattr(options, name)) is not None}
    given |= {each.argument: each.given for each in keys if each}
    if cluster is not None:
        given["cluster"] = cluster
    vectors, shape = _read_vectors(given, models, options.data)
    if options.ignore_index is not None:
        absent = ignored_rows(vectors["y_true"], options.ignore_index)
    if absent is not None:
        vectors["y_true"] = vectors["y_true"].with_missing(absent)
    return vectors, absent, shape


def _may_be_plain(options: Options, direction: object) -> bool:
    one_is_positive = options.pos_label is None or positive_bit(options.pos_label) == 1
    return one_is_positive and options.takes_rows_as_given and not options.from_logits and direction in DIRECTIONS


def _read_predicted(scores: Vector, found: tuple[Any, ...], pos_label: Any, direction: Direction) -> Predicted | None:
    """Floats of 0 and 1 may also be probabilities, as a tree gives them, and then lack only a default threshold."""
    labels = predicted_labels(scores.values, found, pos_label)
    is_open = labels is not None and labels.could_be_flags and direction == "higher" and len(found) == 2
    if labels is not None and is_open and scores.values.dtype.kind != "f":
        raise labels_or_flags_error(scores.name, labels)
    return labels


def _read_vectors(given: dict[str, Any], models: Iterable[str], data: Any) -> tuple[dict[str, Vector], Shape | None]:
    """By argument, and of equal length; and the shape that they had, if they were masks."""
    picker = ColumnPicker(data)
    picked = {name: picker.pick(value, name) for name, value in given.items()}
    for name in models:
        _refuse_several_columns(picked[name], name, data)
    shape = mask_shape(picked["y_true"], {name: picked[name] for name in models})
    if shape is None:
        vectors = {name: to_vector(value, name) for name, value in picked.items()}
    else:
        check_size(math.prod(shape), "y_true")
        vectors = {name: to_cells(value, name, shape) for name, value in picked.items()}
    length = len(vectors["y_true"].values)
    check_size(length, "y_true")
    for name, vector in vectors.items():
        if len(vector.values) != length:
            raise InputError(
                f"y_true has {length:,} rows but {name} has {len(vector.values):,}; pass arrays of equal length."
            )
    for name in vectors.keys() & WEIGHING:
        vectors[name] = unmixed(vectors[name])
    check_aligned(picked)
    return vectors, shape


def _refuse_several_columns(scores: Any, name: str, data: Any) -> None:
    """The names in a list, or a table's columns, would otherwise be counted as rows."""
    columns = list(scores) if lists_columns(scores, data) else column_names(scores)
    if columns is not None and len(columns) > 1:
        two_classes = f" For two classes, {one_score_of_two(name)}." if len(columns) == 2 else ""
        raise InputError(
            f"{name} has the {len(columns):,} columns {listing(columns)}, but this function takes one. For several "
            f"models use fm.compare or fm.by_column, and for a column per class fm.measure or fm.by_class.{two_classes}"
        )
