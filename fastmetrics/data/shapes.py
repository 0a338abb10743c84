"""What models give, laid out in rows: a column of vectors as a matrix, and tokens or pixels as a row each."""

import math
from collections.abc import Sized
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.arrow_arrays import from_arrow
from fastmetrics.data.columns import check_size
from fastmetrics.data.keys import Keys
from fastmetrics.data.labels import read_ignored
from fastmetrics.data.masks import Shape, is_mask, shape_of, to_cells
from fastmetrics.data.tables import ColumnPicker, check_aligned, is_instance
from fastmetrics.data.weights import WEIGHING
from fastmetrics.errors import InputError
from fastmetrics.options import Options
from fastmetrics.typing import Array

SUM_TOLERANCE = 0.01  # of probabilities' sum, which half floats need


class Given(NamedTuple):
    """The arguments of a call that hold something for each row."""

    labels: Any
    models: dict[str, Any]
    """By the name that a message gives each."""
    options: Options
    by: Keys | None = None
    cluster: Any = None
    are_cells: bool = False
    """Whether the rows were tokens or pixels."""

    def are_flat_arrays(self) -> bool:
        """Which have no shape to lay out."""
        arrays = self.labels, *self.models.values()
        return all(type(each) is np.ndarray and each.ndim == 1 and each.dtype.kind != "O" for each in arrays)

    def of_rows(self) -> dict[str, Any]:
        """The weights, the clusters and the keys that there are, by argument."""
        picker = ColumnPicker(self.options.data)
        given = {name: getattr(self.options, name) for name in WEIGHING} | {"cluster": self.cluster}
        if self.by is not None:
            given[self.by.argument] = self.by.given
        return {name: picker.pick(value, name) for name, value in given.items() if value is not None}


def with_vectors_unpacked(given: Given) -> Given:
    """Each column of vectors as a matrix."""
    picker = ColumnPicker(given.options.data)
    arguments = {"y_true": given.labels} | given.models
    picked = {name: picker.pick(value, name) for name, value in arguments.items()}
    for name, value in picked.items():
        matrix = _matrix_of_vectors(value, name)
        if matrix is not None:
            check_aligned(picked | given.of_rows())
            arguments[name] = matrix
        elif value is not arguments[name] and len(shape_of(value)) > 1:  # a dict may hold arrays of any shape
            arguments[name] = value
    return given._replace(labels=arguments.pop("y_true"), models=arguments)


def column_of_vectors(value: Any, name: str) -> Any:
    """As Arrow holds it, or `None` for any other column."""
    if not _holds_vectors(value):
        return None
    import pyarrow as pa

    try:
        column = value.to_arrow() if is_instance(value, "polars", "Series") else value
        return column if isinstance(column, pa.Array | pa.ChunkedArray) else pa.array(column, from_pandas=True)
    except pa.ArrowException as error:
        raise InputError(f"{name} is no column of vectors ({error}); pass a vector of numbers in each row.") from None


def _matrix_of_vectors(value: Any, name: str) -> Array | None:
    """`None` for any other column. A row without a vector is masked."""
    column = column_of_vectors(value, name)
    if column is None:
        return None
    import pyarrow.compute as pc

    lengths = pc.list_value_length(column).drop_null().unique().to_pylist()
    if len(lengths) != 1:
        raise InputError(f"{name} holds vectors of the lengths {sorted(lengths)[:8]}; pass some of one length.")
    cells = from_arrow(pc.list_flatten(column), name)
    values = cells.values if cells.categories is None else np.array(cells.categories, object)[cells.values]
    matrix = values.astype(cells.half or values.dtype, copy=False).reshape(len(column) - column.null_count, lengths[0])
    if cells.missing is not None:
        matrix = np.ma.MaskedArray(matrix, cells.missing.reshape(matrix.shape))
    if not column.null_count:
        return matrix
    with_gaps = np.ma.MaskedArray(np.zeros((len(column), lengths[0]), matrix.dtype), True)
    with_gaps[np.asarray(column.is_valid())] = matrix
    return with_gaps


def _holds_vectors(value: Any) -> bool:
    if is_instance(value, "polars", "Series"):
        return is_instance(value.dtype, "polars", "List", "Array")
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, np.dtype):
        if dtype.kind != "O" or value.ndim != 1:
            return False
        first = next((item for item in value if item is not None and not isinstance(item, float)), None)
        return isinstance(first, list | tuple | np.ndarray)
    kind = (
        value.type if is_instance(value, "pyarrow", "Array", "ChunkedArray") else getattr(dtype, "pyarrow_dtype", None)
    )
    return is_instance(kind, "pyarrow", "ListType", "LargeListType", "FixedSizeListType")


def are_predicted_cells(given: Given, classes: Any) -> bool:
    """Whether tokens or pixels hold three classes or more, beside integers of their shape. Many labels have two."""
    shape, options = shape_of(given.labels), given.options
    if len(shape) < 2 or options.pos_label is not None:
        return False
    if not all(shape_of(each) == shape and _holds_integers(each) for each in (given.labels, *given.models.values())):
        return False
    if isinstance(classes, Sized) and (len(classes) != shape[-1] or _greatest(given.labels, "y_true", shape) > 1):
        return True  # they cannot be the names of one-hot columns
    # A third label that is never predicted, or is negative, more likely marks the cells that are unknown.
    if not all(_greatest(each, name, shape) > 1 for name, each in given.models.items()):
        return False
    labels = _labels_of_cells(given, shape)
    lowest, highest = labels.min(initial=np.iinfo(labels.dtype).max), labels.max(initial=0)
    return bool(lowest >= 0 and ((lowest < labels) & (labels < highest)).any())


def _labels_of_cells(given: Given, shape: Shape) -> Array:
    """Those that are not ignored."""
    labels, ignored = to_cells(given.labels, "y_true", shape).values, given.options.ignore_index
    return labels if ignored is None else labels[labels != read_ignored(ignored)]


def _greatest(value: Any, name: str, shape: Shape) -> int:
    return int(to_cells(value, name, shape).values.max(initial=0))


def _holds_integers(value: Any) -> bool:
    if is_instance(value, "torch", "Tensor"):
        return not value.is_floating_point()
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iu" and not np.ma.is_masked(value)
    return isinstance(value, list | tuple) and bool(value) and (type(value[0]) is int or _holds_integers(value[0]))


def refuse_one_hot_masks(given: Given) -> None:
    """Flattened as masks, each class's cell would count as a decision of its own."""
    shape = shape_of(given.labels)
    if not is_mask(shape) or 0 in shape or any(shape_of(each) != shape for each in given.models.values()):
        return
    arrays = {"y_true": given.labels} | ({} if given.options.from_logits else given.models)
    for axis in (-1, 1):
        if shape[axis] > 1 and all(_sums_to_one(value, name, shape, axis) for name, value in arrays.items()):
            raise InputError(
                f"y_true has shape {shape} and is one-hot along axis {axis}. Pass class_axis={axis} if the classes "
                "lie along it or, to judge each cell apart, pass the labels and the scores with .ravel()."
            )


def refuse_channels_of_flags(given: Given) -> None:
    """For an average, which may be over the channels, or over the background and foreground of a volume."""
    shape = shape_of(given.labels)
    if len(shape) < 4 or 1 in (shape[1], shape[-1]) or any(shape_of(each) != shape for each in given.models.values()):
        return
    first_image = given._replace(labels=given.labels[:1]), (1, *shape[1:])  # which mostly shows a third class
    if all(_labels_of_cells(*part).max(initial=0) <= 1 for part in (first_image, (given, shape))):
        raise InputError(
            f"y_true has shape {shape} and holds only 0 and 1. To average over channels, pass class_axis=1 or "
            "class_axis=-1; over the background and the foreground, pass classes=[0, 1]."
        )


def _sums_to_one(value: Any, name: str, shape: Shape, axis: int) -> bool:
    """Along the axis, everywhere. One vector of the first image settles it for most masks."""
    first = np.moveaxis(to_cells(value[:1], name, (1, *shape[1:])).values.reshape(1, *shape[1:]), axis, -1)
    if first.dtype.kind not in "biuf" or not abs(first[(0,) * (len(shape) - 1)].sum() - 1) < SUM_TOLERANCE:
        return False
    sums = to_cells(value, name, shape).values.reshape(shape).sum(axis)
    return bool((abs(sums - 1.0) < SUM_TOLERANCE).all())


def with_a_row_per_cell(given: Given, class_axis: Any, are_classes: bool, for_inference: bool) -> Given:
    """Tokens or pixels that have a score per class or, if the caller says that they `are_classes`, a predicted one."""
    shape = shape_of(given.labels)
    if class_axis is not None and is_mask(shape) and all(shape_of(each) == shape for each in given.models.values()):
        return _with_a_row_of_labels_per_cell(given, class_axis, for_inference)
    axes = {name: axis_of_classes(shape, shape_of(scores), class_axis, name) for name, scores in given.models.items()}
    if len(shape) < 2 or not (any(axes.values()) or are_classes):
        return given
    check_size(math.prod(shape), "y_true")
    models = {}
    for name, scores in given.models.items():
        axis = axes[name]
        if axis is None and shape_of(scores) != shape:
            raise InputError(
                f"y_true has shape {shape}, but {name} has shape {shape_of(scores)}. Pass a predicted class for each "
                "cell, or one more axis with a score for each class."
            )
        models[name] = to_cells(scores, name, shape) if axis is None else classes_last(scores, axis, name)

    by = given.by and given.by.as_one(given.labels, given.options.data, of_cells=True)
    cluster = whole_images(shape) if given.cluster is None and for_inference else given.cluster
    of_rows = given._replace(by=by, cluster=cluster).of_rows()
    cells = {name: to_cells(value, name, shape) for name, value in of_rows.items()}
    return Given(
        to_cells(given.labels, "y_true", shape),
        models,
        given.options._replace(data=None, sample_weight=cells.get("sample_weight"), frequency=cells.get("frequency")),
        by and Keys(by.argument, by.described(cells[by.argument])),
        cells.get("cluster"),
        are_cells=True,
    )


def _with_a_row_of_labels_per_cell(given: Given, class_axis: Any, for_inference: bool) -> Given:
    """Labels that are one-hot, or many, along the same axis as the scores."""
    shape = shape_of(given.labels)
    axis = axis_of_classes((), shape, class_axis, "y_true")
    assert axis is not None
    stand_in = np.zeros(shape[:axis] + shape[axis + 1 :], bool)
    cells = with_a_row_per_cell(given._replace(labels=stand_in), class_axis, False, for_inference)
    return cells._replace(labels=classes_last(given.labels, axis, "y_true"))


def axis_of_classes(labels: Shape, scores: Shape, class_axis: Any, name: str) -> int | None:
    """`None` if the scores have no such axis."""

    def fits(axis: int) -> bool:
        return scores[:axis] + scores[axis + 1 :] == labels and scores[axis] > 1

    if class_axis is not None:
        is_an_axis = isinstance(class_axis, Integral) and 0 < abs(int(class_axis)) < len(scores)
        if not is_an_axis or (labels and not fits(class_axis % len(scores))):
            raise InputError(
                f"class_axis is {class_axis!r}, y_true has shape {labels}, and {name} has shape {scores}. Name the "
                "axis after the first that the scores have and the labels lack, or leave it out."
            )
        return int(class_axis % len(scores))
    axes = [axis for axis in (1, len(scores) - 1) if is_mask(scores) and fits(axis)]
    if len(axes) > 1:
        raise InputError(
            f"y_true has shape {labels} and {name} has shape {scores}, so the classes may lie along its second axis or "
            "along its last. Pass class_axis=1 or class_axis=-1."
        )
    return next(iter(axes), None)


def classes_last(scores: Any, axis: int, name: str) -> Any:
    """As a matrix with a row for each cell."""
    if is_instance(scores, "torch", "Tensor"):
        return scores.movedim(axis, -1).reshape(-1, scores.shape[axis])
    try:
        array = np.asanyarray(scores)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not an array ({error}); pad its rows to one length.") from None
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


def whole_images(shape: Shape) -> Array:
    """A key for each image or sequence. Its cells are alike, so intervals and tests draw on whole ones."""
    if shape[0] == 1:
        raise InputError(
            f"y_true has shape {shape}: a single image or sequence, whose cells are not independent. An interval or a "
            "test needs several along the first axis, or parts of this one that are independent as cluster=."
        )
    return np.arange(shape[0], dtype=np.int32)
