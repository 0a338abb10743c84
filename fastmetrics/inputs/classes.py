"""Which column of a score matrix belongs to which class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, listing
from fastmetrics.inputs.arrays import to_vector
from fastmetrics.inputs.groups import group_codes
from fastmetrics.inputs.matrices import Matrix
from fastmetrics.inputs.vectors import Vector
from fastmetrics.kernels.compiler import Array


def class_columns(labels: Vector, scores: Matrix, classes: Any) -> tuple[Array, list[Any]]:
    """Each row's column, and each column's class. `labels` has nothing missing."""
    codes, distinct = group_codes(labels)
    found = _as_list(distinct)
    names = _default_classes(found, scores) if classes is None else _read_classes(classes, scores)
    column_of = {name: column for column, name in enumerate(names)}
    outside = [label for label in found if label not in column_of]
    if outside:
        raise InputError(f"y_true holds {listing(outside)}, but the classes are {listing(names)}; correct either.")
    return np.array([column_of[label] for label in found], np.int32)[codes], names


def _default_classes(found: list[Any], scores: Matrix) -> list[Any]:
    if set(found) <= set(scores.names):  # a table's own names, or else the columns' numbers
        return scores.names
    if set(found) <= set(range(scores.width)):
        return list(range(scores.width))
    if len(found) == scores.width:
        return found
    raise InputError(
        f"y_true holds {len(found):,} labels ({listing(found)}), but y_score has {scores.width:,} columns. Pass labels "
        f"from 0 to {scores.width - 1}, or the class of each column as classes=; and correct any label outside them."
    )


def _read_classes(classes: Any, scores: Matrix) -> list[Any]:
    vector = to_vector(classes, "classes")
    names = vector.values.tolist()
    if vector.categories is not None:
        names = [vector.categories[code] for code in names]
    if vector.missing is not None or len(set(names)) != len(names) or len(names) != scores.width:
        raise InputError(
            f"classes is {listing(names)}, but y_score has {scores.width:,} columns; name the class of each, once."
        )
    return names


def _as_list(values: Array | Sequence[Any]) -> list[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else list(values)
