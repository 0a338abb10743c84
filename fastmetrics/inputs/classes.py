"""Which column of a score matrix belongs to which class."""

from typing import Any

import numpy as np

from fastmetrics.errors import InputError, listing
from fastmetrics.inputs.arrays import to_vector
from fastmetrics.inputs.groups import group_codes, keys_as_list
from fastmetrics.inputs.matrices import Matrix
from fastmetrics.inputs.vectors import Vector
from fastmetrics.kernels.compiler import Array


def class_columns(labels: Vector, rows: Array, scores: Matrix, classes: Any) -> tuple[Array, list[Any]]:
    """The column of each of these rows, which are those that count, and each column's class."""
    codes, distinct = group_codes(labels.take(rows))
    found = keys_as_list(distinct)
    names = _default_classes(found, labels, scores) if classes is None else _read_classes(classes, scores)
    column_of = {name: column for column, name in enumerate(names)}
    outside = [label for label in found if label not in column_of]
    if outside:
        raise InputError(f"y_true holds {listing(outside)}, but the classes are {listing(names)}; correct either.")
    return np.array([column_of[label] for label in found], np.int32)[codes], names


def _default_classes(found: list[Any], labels: Vector, scores: Matrix) -> list[Any]:
    """`found` are the classes of the rows that count. One whose rows are all dropped still has its column."""
    if scores.has_names and set(found) <= set(scores.names):
        return scores.names
    numbers = list(range(scores.width))
    are_numbers = set(found) <= set(numbers)
    if len(found) == scores.width:
        return numbers if are_numbers else found
    written = keys_as_list(group_codes(labels if labels.missing is None else labels.take(~labels.missing))[1])
    if len(written) == scores.width:
        if are_numbers and written[0] not in numbers:  # such as -100, which may be a class or mark padding
            raise InputError(
                f"y_true holds {written[0]!r} only in rows that do not count, so it is unclear whether y_score has a "
                "column for it; pass the class of each column as classes=."
            )
        return numbers if written == numbers else written
    if are_numbers:
        return numbers
    raise InputError(
        f"y_true holds {len(found):,} labels ({listing(found)}), but y_score has {scores.width:,} columns. Pass labels "
        f"from 0 to {scores.width - 1}, or the class of each column as classes=; and correct any label outside them."
    )


def _read_classes(classes: Any, scores: Matrix) -> list[Any]:
    vector = to_vector(classes, "classes")
    names = vector.to_list()
    if vector.missing is not None or len(set(names)) != len(names) or len(names) != scores.width:
        raise InputError(
            f"classes is {listing(names)}, but y_score has {scores.width:,} columns; name the class of each, once."
        )
    return names
