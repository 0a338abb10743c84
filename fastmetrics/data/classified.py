"""`Classified`: a matrix with a class for each row, checked and cut into batches of columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmetrics import threads
from fastmetrics.data.arrays import to_vector, unmixed
from fastmetrics.data.columns import check_size, missing_error
from fastmetrics.data.groups import group_codes, keys_as_list
from fastmetrics.data.labels import all_ignored_error, ignored_rows, plain_label
from fastmetrics.data.matrices import Matrix, SparseMatrix, read_matrix
from fastmetrics.data.scores import Scale, read_scores
from fastmetrics.data.sparse import BATCH_ENTRIES, Entries
from fastmetrics.data.tables import ColumnPicker, check_aligned
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, listing
from fastmetrics.options import Options, check_options
from fastmetrics.typing import Array, Direction, NanPolicy


class ClassBatch(NamedTuple):
    """Some columns end to end, without their missing cells."""

    span: slice
    offsets: Array
    """Where each column starts among the scores, and where the last ends."""
    scores: Array
    scale: Scale
    codes: Array
    """The class of each score."""
    sizes: Array
    """Each column's rows by class. Those that have no score here are the zeros of a sparse column."""


@dataclass(frozen=True)
class Classified:
    matrix: Matrix
    names: list[Any]
    classes: list[Any]
    """Those that are tested. With `pos_label`, the other rows have a code after it."""
    codes: Array
    """Each row's class. A row without one has the code `len(sizes)`."""
    sizes: Array
    n_omitted: int
    direction: Direction
    nan_policy: NanPolicy

    def each(self, work: Callable[[ClassBatch], None]) -> None:
        """`work` on each batch, on threads. Of several faults in the input, the first column's is raised."""
        matrix = self.matrix

        def on_entries(entries: Entries) -> None:
            cells = to_vector(entries.values, matrix.name)
            work(self._batch(entries.span, entries.offsets, cells, entries.of_rows(self.codes), entries.rows))

        def on_columns(span: slice) -> None:
            """The columns are read many at a time for the cache's sake, but sorted in fewer, to spare memory."""
            cells = matrix.read(span)
            step = max(BATCH_ENTRIES // matrix.rows, 1)
            for first in range(span.start, span.stop, step):
                width = min(step, span.stop - first)
                offsets = np.arange(width + 1) * matrix.rows
                start = (first - span.start) * matrix.rows
                some = cells.take(slice(start, start + offsets[-1]))
                work(self._batch(slice(first, first + width), offsets, some, np.tile(self.codes, width), None))

        if isinstance(matrix, SparseMatrix):
            faults = matrix.map_entries(_returning_fault(on_entries), column_cost=len(self.sizes))
        elif matrix.is_tall_and_narrow:
            faults = [_returning_fault(on_columns)(span) for span in matrix.batches()]
        else:
            faults = threads.run(_returning_fault(on_columns), matrix.batches())
        for fault in filter(None, faults):
            raise fault

    def _batch(self, span: slice, offsets: Array, cells: Vector, codes: Array, rows: Array | None) -> ClassBatch:
        sizes = np.tile(self.sizes, (span.stop - span.start, 1))
        if self.sizes.sum() < len(self.codes) or cells.missing is not None:
            kept = codes < len(self.sizes)
            if cells.missing is not None:
                gaps = np.flatnonzero(cells.missing & kept)
                owners = offsets.searchsorted(gaps, "right") - 1
                if len(gaps) and self.nan_policy == "raise":
                    name = f"column {self.names[span.start + owners[0]]!r}"
                    row = gaps[0] - offsets[owners[0]] if rows is None else rows[gaps[0]]
                    raise missing_error(name, np.count_nonzero(owners == owners[0]), int(row))
                np.subtract.at(sizes, (owners, codes[gaps]), 1)
                kept[gaps] = False
            offsets = np.flatnonzero(kept).searchsorted(offsets)
            cells = cells.take(kept)
            codes = codes[kept]
        scores, scale = read_scores(unmixed(cells), self.direction)
        return ClassBatch(span, offsets, scores, scale, codes, sizes)


def _returning_fault(work: Callable[[Any], None]) -> Callable[[Any], InputError | None]:
    def attempt(task: Any) -> InputError | None:
        try:
            work(task)
        except InputError as error:
            return error.with_traceback(None)  # whose frames would keep every refused batch in memory
        return None

    return attempt


def read_classified(classes: Any, matrix: Any, names: Any, options: Options) -> Classified:
    check_options(options.direction, options.nan_policy)
    scores = read_matrix(matrix, options.data, "matrix")
    check_size(scores.rows, "matrix")
    picked = ColumnPicker(options.data).pick(classes, "classes")
    vector = to_vector(picked, "classes")
    _check_length(len(vector.values), scores)
    check_aligned({"classes": picked, "matrix": matrix})

    has_class = _rows_with_a_class(vector, options.nan_policy)
    n_omitted = int(np.count_nonzero(~has_class))
    if (ignored := ignored_rows(vector, options.ignore_index)) is not None:
        has_class &= ~ignored
        if not has_class.any():
            raise all_ignored_error()
    found_codes, distinct = group_codes(vector.take(has_class))
    tested = keys_as_list(distinct)
    if options.pos_label is not None:
        positive = plain_label(options.pos_label)
        if positive not in tested:
            raise InputError(f"pos_label is {positive!r}, but the classes are {listing(tested)}; pass one of them.")
        position = tested.index(positive)
        found_codes = (found_codes != position).astype(np.uint8)
        tested = [tested[position]]
    sizes = np.bincount(found_codes)
    codes = np.full(scores.rows, len(sizes), np.uint8 if len(sizes) <= np.iinfo(np.uint8).max else np.uint32)
    codes[has_class] = found_codes
    return Classified(
        scores, _read_names(names, scores), tested, codes, sizes, n_omitted, options.direction, options.nan_policy
    )


def _check_length(length: int, matrix: Matrix) -> None:
    if length == matrix.rows:
        return
    advice = "It looks transposed: pass matrix.T" if length == matrix.width else "Pass one class for each row"
    raise InputError(f"classes has {length:,} rows, but matrix has shape {matrix.shape}. {advice}.")


def _rows_with_a_class(classes: Vector, nan_policy: NanPolicy) -> Array:
    if classes.missing is None:
        return np.ones(len(classes.values), bool)
    if nan_policy == "raise":
        raise missing_error("classes", np.count_nonzero(classes.missing), int(classes.missing.argmax()))
    if classes.missing.all():
        raise InputError("There are no rows left: every class is missing. Check the column.")
    return ~classes.missing


def _read_names(names: Any, matrix: Matrix) -> list[Any]:
    if names is None:
        return matrix.names
    vector = to_vector(names, "names")
    if len(vector.values) != matrix.width or vector.missing is not None:
        given = len(vector.values) if vector.missing is None else np.count_nonzero(~vector.missing)
        raise InputError(f"names has {given:,} names, but matrix has {matrix.width:,} columns; pass one for each.")
    return vector.to_list()
