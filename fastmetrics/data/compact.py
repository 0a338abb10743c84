"""Sparse scores in *compact* form: a column's stored entries, and its zeros as two rows with whole weights."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.data.arrays import to_vector
from fastmetrics.data.columns import Columns
from fastmetrics.data.labels import flag_positives
from fastmetrics.data.matrices import Matrix, SparseMatrix
from fastmetrics.data.scores import read_scores
from fastmetrics.data.sparse import Entries
from fastmetrics.errors import InputError
from fastmetrics.kernels.compiler import Array

if TYPE_CHECKING:
    from fastmetrics.data.batches import Labelled

LABELS_PER_ENTRY = 8  # dense labels that take as much memory in a batch as one stored score


class EntryLabels(NamedTuple):
    flags: Array
    """Which of the stored scores are of positives."""
    positives: Any
    """In each column, stored or not; one number if all have the same."""
    found: tuple[Any, ...] = ()


def can_be_compact(labelled: "Labelled") -> bool:
    """Not with weights: that of the zeros would be a difference of float sums, which can lose a small remainder."""
    is_plain = labelled.rows.weights is None and labelled.top_columns is None and not labelled.rivals
    lacks_rows_of_labels = labelled.kind == "multilabel" and len(labelled.rows.scores) < labelled.scores.rows
    return is_plain and not lacks_rows_of_labels


class Compactor:
    """Joins batches of stored scores to their labels."""

    def __init__(self, labelled: "Labelled") -> None:
        self._labelled = labelled
        self._rows = len(labelled.rows.scores)
        self._is_counted = labelled.by_row(np.ones(self._rows, bool))
        labels = labelled.labels
        self.column_cost = 2
        if not isinstance(labels, Matrix):
            self._label_sizes = np.bincount(labels[self._is_counted], minlength=labelled.scores.width + 1)
        elif not isinstance(labels, SparseMatrix):
            self.column_cost += labels.rows // LABELS_PER_ENTRY

    def cells_of(self, entries: Entries) -> tuple[Columns, Array] | None:
        """The cells and each column's offset among them; `None` if a cell is missing or refused."""
        labelled = self._labelled
        if self._rows < labelled.scores.rows:
            entries = entries.take(self._is_counted[entries.rows])
        try:
            labels = self._labels_of(entries)
            vector = to_vector(entries.values, labelled.scores.name)
        except InputError:
            return None
        if labels is None or vector.missing is not None:
            return None
        scores, scale = read_scores(vector, labelled.direction, labelled.logits)
        stored = Columns(labels.flags, scores, scale, found=labels.found)
        return _with_zeros(stored, entries.offsets, labels.positives, self._rows)

    def _labels_of(self, entries: Entries) -> EntryLabels | None:
        labels = self._labelled.labels
        if isinstance(labels, Matrix):
            return _labels_from_matrix(labels, entries, self._labelled.pos_label)
        own = labels.take(entries.rows)
        if self._labelled.kind == "multiclass":
            return EntryLabels(own == entries.span.start + entries.owners(), self._label_sizes[entries.span])
        return EntryLabels(own, self._label_sizes[1])


def _labels_from_matrix(labels: Matrix, entries: Entries, pos_label: Any) -> EntryLabels | None:
    """`None` if a label of these columns is missing."""
    cells = entries.owners() * labels.rows + entries.rows
    if isinstance(labels, SparseMatrix):
        return _labels_from_sparse(labels, entries.span, cells, pos_label)
    vector = labels.read(entries.span)
    if vector.missing is not None:
        return None
    flags, found = flag_positives(vector, pos_label)
    return EntryLabels(flags[cells], np.count_nonzero(flags.reshape(-1, labels.rows), axis=1), found)


def _labels_from_sparse(labels: SparseMatrix, span: slice, cells: Array, pos_label: Any) -> EntryLabels | None:
    """`cells` are positions in the columns put end to end. A last entry of zero stands for all unstored labels."""
    part = labels.part(span)
    part.sum_duplicates()
    stored = Entries(span, part.indptr, part.indices, part.data)
    all_cells = labels.rows * part.shape[1]
    has_zeros = len(stored.values) < all_cells
    vector = to_vector(np.append(stored.values, np.zeros(int(has_zeros), part.dtype)), labels.name)
    if vector.missing is not None:
        return None
    flags, found = flag_positives(vector, pos_label)
    positives = _count_by_column(flags, stored.offsets)
    if has_zeros and flags[-1]:
        positives += labels.rows - np.diff(stored.offsets)
    stored_cells = np.append(stored.owners() * labels.rows + stored.rows, all_cells)
    nearest = stored_cells.searchsorted(cells)
    return EntryLabels(flags[np.where(stored_cells[nearest] == cells, nearest, -1)], positives, found)


def _with_zeros(stored: Columns, offsets: Array, positives: Any, rows: int) -> tuple[Columns, Array]:
    """Each column's entries and then its positive and its negative zeros, if it has any; and the new offsets."""
    positive_zeros = positives - _count_by_column(stored.labels, offsets)
    negative_zeros = rows - np.diff(offsets) - positive_zeros
    zeros = np.stack([positive_zeros, negative_zeros], axis=1)
    owners, is_negative = zeros.nonzero()
    ends = offsets[owners + 1]
    cells = stored._replace(
        labels=np.insert(stored.labels, ends, is_negative == 0),
        scores=np.insert(stored.scores, ends, 0),
        weights=np.insert(np.ones(len(stored.scores), np.int64), ends, zeros[owners, is_negative]),
    )
    return cells, offsets + owners.searchsorted(np.arange(len(offsets)))


def _count_by_column(flags: Array, offsets: Array) -> Array:
    return np.diff(np.flatnonzero(flags).searchsorted(offsets))
