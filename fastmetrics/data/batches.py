"""`Labelled`: a matrix of scores with its labels, checked and cut into batches of columns.

The labels come in three kinds. *Shared* ones serve every column. *Multilabel* ones are a matrix like the scores.
*Multiclass* ones name each row's column, and make each column one class against the rest.

Sparse scores may come in *compact* form: a column's stored entries, and its zeros as two rows with whole weights.
Predicted classes may too: each class has a row for each cell of its 2x2 table.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from fastmetrics import threads
from fastmetrics.changeover import foresee
from fastmetrics.data.arrays import to_vector, unmixed
from fastmetrics.data.columns import Columns, join_columns, missing_error
from fastmetrics.data.decisions import Decisions
from fastmetrics.data.gains import read_labels
from fastmetrics.data.labels import check_labels, flag_positives, ignored_rows
from fastmetrics.data.matrices import ArrayMatrix, CalledMatrix, Matrix, SparseMatrix, against_the_rest
from fastmetrics.data.predictions import Predicted
from fastmetrics.data.row_survey import survey_rows
from fastmetrics.data.scores import read_scores
from fastmetrics.data.sparse import Entries
from fastmetrics.data.thresholds import are_probabilities
from fastmetrics.data.vectors import Vector
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError
from fastmetrics.typing import Array, Direction, NanPolicy

Result = TypeVar("Result")
Kind = Literal["shared", "multilabel", "multiclass"]

BATCHES_PER_TURN = 8  # one batch in this many is in work at a time, which bounds the memory on many threads


class Batch(NamedTuple):
    """Some columns end to end, without their absent cells."""

    span: slice
    """Which columns."""
    cells: Columns
    offsets: Array
    """Where each column starts among the cells, and where the last ends."""
    threshold: Any
    kept: Array | None
    """A flag for each row of each column; `None` if all are there."""

    def row_numbers(self) -> Array:
        """The row of the matrix that each cell is from."""
        if self.kept is not None:
            return self.kept.nonzero()[1]
        return np.tile(np.arange(self.offsets[1]), len(self.offsets) - 1)


@dataclass(frozen=True)
class Labelled:
    kind: Kind
    scores: Matrix
    labels: Matrix | Array
    """Multilabel: as the user wrote them. Shared: a flag per row. Multiclass: each row's column."""
    names: list[Any]
    rows: Columns
    """The rows that count, with their weights and clusters. Their numbers in the matrix stand in for the scores."""
    pos_label: Any
    direction: Direction
    nan_policy: NanPolicy
    threshold: Any = 0.5
    """A number, or an array with one per column; `None` until the default has been settled."""
    top_columns: Array | None = None
    """Multiclass, once `with_decisions`: each row's best column."""
    logits: bool = False
    """Whether each score is the log odds of its column."""
    rivals: tuple[Matrix, ...] = ()
    """Other models' scores, whose missing cells are dropped here too."""
    from_logits: bool | None = False
    """As the user stated it, if at all."""
    predicted: Predicted | None = None
    """The two labels, if the scores hold nothing else."""
    outcomes: list[Any] | None = None
    """Multilabel: the name of each column's labels, if they were paired by name."""
    ignore_index: Any = None
    """Multilabel: the label of the cells that are absent."""
    ranked_by: str | None = None
    """Multilabel: a metric of queries, which makes the labels gains."""
    judged: Array | None = None
    """Multiclass: which columns are averaged and listed, if not all. The others may still be called."""
    are_named: bool = False
    """Multiclass: whether the user named those, so that each counts even without rows."""
    stated_order: list[Any] | None = None
    """Multiclass: the classes from the lowest to the highest, if the user said so."""

    def map(self, work: Callable[[Batch], Result], *, compact: bool = False) -> list[Result]:
        """`work` on each batch, on threads. Of several faults in the input, the first column's is raised.

        `compact` says that `work` needs no row numbers, so that a sparse column's zeros may come as two weighted rows.
        """

        def on_batch(batch: Batch) -> tuple[Any, Any]:
            return work(batch), (batch.cells.found, len(batch.cells.labels))

        if compact and self.is_predicted:
            return [work(batch_of(self.decisions()))]
        is_compact = compact and self._can_be_compact
        spans = [] if is_compact else self.scores.batches()
        foresee(0 if is_compact else self.n_scores)
        turns = threading.Semaphore(max(len(spans) // BATCHES_PER_TURN, 2))

        def attempt(span: slice) -> tuple[Any, Any]:
            with turns:
                try:
                    batch = self._batch(span)
                except InputError as error:
                    return error, ()
                return on_batch(batch)

        if is_compact and isinstance(self.scores, SparseMatrix):
            outcomes = self._map_compact(self.scores, on_batch, attempt)
        elif self.scores.is_tall_and_narrow:
            outcomes = [attempt(span) for span in spans]
        else:
            outcomes = threads.run(attempt, spans)
        results, surveys = zip(*outcomes)
        for result in results:
            if isinstance(result, InputError):
                raise result
        found, sizes = zip(*surveys)
        if self.kind == "multilabel":
            check_labels(dict.fromkeys(label for labels in found for label in labels), self.pos_label)
        if not any(sizes):
            raise InputError("There are no rows left: every score or label is missing or ignored. Check the columns.")
        return list(results)

    @property
    def n_scores(self) -> int:
        return (1 if self.is_predicted else self.scores.width) * len(self.rows.labels)

    @property
    def is_predicted(self) -> bool:
        """Whether each row has a predicted class, and no scores."""
        return isinstance(self.scores, CalledMatrix)

    def decisions(self) -> Decisions:
        """Once `with_decisions`."""
        assert isinstance(self.labels, np.ndarray) and self.top_columns is not None
        rows = self.rows
        counted = slice(None) if len(rows.scores) == self.scores.rows else rows.scores
        return Decisions(self.labels[counted], self.top_columns[counted], self.scores.width, rows)

    def take(self, chosen: Array) -> "Labelled":
        """Some of the rows that count, as a matrix of their own."""
        numbers = self.rows.scores[chosen]
        return replace(
            self,
            scores=self.scores.take_rows(numbers),
            labels=self.labels.take_rows(numbers) if isinstance(self.labels, Matrix) else self.labels[numbers],
            rows=self.rows.take(chosen)._replace(scores=np.arange(len(numbers), dtype=np.int32), groups=None),
            top_columns=None if self.top_columns is None else self.top_columns[numbers],
            rivals=tuple(rival.take_rows(numbers) for rival in self.rivals),
        )

    @property
    def _can_be_compact(self) -> bool:
        return isinstance(self.scores, SparseMatrix) and can_be_compact(self)

    def score_range(self) -> Array:
        """The least and the greatest score of the cells that count."""

        def ends_of(batch: Batch) -> list[float]:
            scores = batch.cells.scores
            return [float(scores.min()), float(scores.max())] if len(scores) else []

        undecided = replace(self, threshold=np.nan, top_columns=None)
        ends = np.concatenate(undecided.map(ends_of, compact=True))
        return np.array([ends.min(), ends.max()])

    def holds_probabilities(self) -> bool:
        """Whether the scores of the cells that count lie in [0, 1]."""
        array = self.scores.array if isinstance(self.scores, ArrayMatrix) else None
        is_one_block = array is not None and array.dtype.kind in "biuf" and array.flags.forc
        if array is not None and is_one_block and are_probabilities(array.ravel("K")):
            return True
        return are_probabilities(self.score_range())

    def pooled(self) -> Columns:
        """All the cells as one data set, compact where they can be."""
        if not self._can_be_compact:
            self.scores.check_held()
        return self.joined(self.map(lambda batch: batch.cells.take(self._judged_in(batch)), compact=True))

    def flattened(self) -> tuple[Columns, Array]:
        """All the cells one by one, and the row of the matrix that each cell is from."""
        self.scores.check_held()
        batches = self.map(lambda batch: batch)
        row_numbers = np.concatenate([batch.row_numbers()[self._judged_in(batch)] for batch in batches])
        return self.joined([batch.cells.take(self._judged_in(batch)) for batch in batches]), row_numbers

    def _judged_in(self, batch: Batch) -> Array | slice:
        return slice(None) if self.judged is None else self.judged[batch.span].repeat(np.diff(batch.offsets))

    def joined(self, parts: list[Columns]) -> Columns:
        scale = common_scale([part.scale for part in parts], [part.scores for part in parts])
        cells = join_columns(parts, scale)
        calls = [part.calls for part in parts if part.calls is not None]
        gains = [part.gains for part in parts if part.gains is not None]
        return cells._replace(
            calls=np.concatenate(calls) if calls else None, gains=np.concatenate(gains) if gains else None
        )

    def by_row(self, values: Array, fill: Any = 0) -> Array:
        """A value per row that counts, spread over all the rows of the matrix."""
        if len(values) == self.scores.rows:
            return values
        spread = np.full(self.scores.rows, fill, values.dtype)
        spread[self.rows.scores] = values
        return spread

    def with_decisions(self) -> "Labelled":
        """Multiclass decisions call each row's best score, and the first of equal ones."""
        if self.kind != "multiclass" or self.top_columns is not None:
            return self
        survey = survey_rows(self.scores, self.direction)
        if survey.has_gap[self.rows.scores].any():
            self.map(lambda batch: None)  # refuses the gap by its column and its row
        return replace(self, top_columns=survey.top_columns)

    def _map_compact(
        self, scores: SparseMatrix, on_batch: Callable[[Batch], Result], on_span: Callable[[slice], Result]
    ) -> list[Result]:
        """Columns with a missing or a refused cell go to `on_span`, which fills them in and names any fault."""
        compactor = Compactor(self)

        def on_entries(entries: Entries) -> list[Result]:
            found = compactor.cells_of(entries)
            if found is None:
                return [on_span(span) for span in scores.batches_in(entries.span)]
            return [on_batch(self._decided(entries.span, *found, kept=None))]

        return [result for results in scores.map_entries(on_entries, compactor.column_cost) for result in results]

    def _batch(self, span: slice) -> Batch:
        width, length = span.stop - span.start, self.scores.rows
        scores = self.scores.read(span)
        for rival in self.rivals:
            gaps = rival.read(span).missing
            scores = scores if gaps is None else scores.with_missing(gaps)
        labels = self._labels_of(span)
        kept = self._kept_cells(span, scores, labels)
        if kept is None:
            chosen: Any = slice(None)
            offsets = np.arange(width + 1) * length
        else:
            chosen = kept.reshape(-1)
            offsets = np.append(0, np.count_nonzero(kept, axis=1).cumsum())
        values, scale = read_scores(unmixed(scores.take(chosen)), self.direction, self.logits)
        cells = Columns(labels.values[chosen], values, scale)
        if self.kind == "multilabel":
            flags, found, gains = read_labels(labels.take(chosen), self.pos_label, self.ranked_by)
            cells = cells._replace(labels=flags, found=found, gains=gains)
        weights, frequencies = (
            None if each is None else np.tile(self.by_row(each), width)[chosen]
            for each in (self.rows.weights, self.rows.frequencies)
        )
        cells = cells._replace(weights=weights, frequencies=frequencies)
        if self.top_columns is not None:
            cells = cells._replace(calls=against_the_rest(self.top_columns, span)[chosen])
        return self._decided(span, cells, offsets, kept)

    def _decided(self, span: slice, cells: Columns, offsets: Array, kept: Array | None) -> Batch:
        """Where each column has a threshold of its own, the cells carry their decisions."""
        threshold = self.threshold[span] if np.ndim(self.threshold) else self.threshold
        if np.ndim(threshold):
            owners = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
            cells = cells._replace(calls=cells.scale.called_by_owner(cells.scores, threshold, owners))
        return Batch(span, cells, offsets, threshold, kept)

    def _labels_of(self, span: slice) -> Vector:
        if isinstance(self.labels, Matrix):
            return self.labels.read(span)
        if self.kind == "multiclass":
            return Vector("y_true", against_the_rest(self.labels, span))
        return Vector("y_true", np.tile(self.labels, span.stop - span.start))

    def _kept_cells(self, span: slice, scores: Vector, labels: Vector) -> Array | None:
        """A missing cell is dropped from its own column only. A gap in a cell that does not count is no gap."""
        ignored = ignored_rows(labels, self.ignore_index)
        is_whole = len(self.rows.scores) == self.scores.rows and ignored is None
        if is_whole and scores.missing is None and labels.missing is None:
            return None
        kept = np.tile(self.by_row(np.ones(len(self.rows.scores), bool)), (span.stop - span.start, 1))
        if ignored is not None:
            kept &= ~ignored.reshape(kept.shape)
        for vector, prefix in ((labels, "y_true, column"), (scores, "column")):
            if vector.missing is None:
                continue
            gaps = vector.missing.reshape(kept.shape) & kept
            if self.nan_policy == "raise" and gaps.any():
                column = int(gaps.any(axis=1).argmax())
                name = f"{prefix} {self.names[span.start + column]!r}"
                raise missing_error(name, np.count_nonzero(gaps[column]), int(gaps[column].argmax()))
            kept &= ~gaps
        return kept


def batch_of(decisions: Decisions) -> Batch:
    """All the classes, in compact form."""
    cells, offsets = decisions.compact()
    return Batch(slice(0, decisions.size), cells, offsets, np.nan, None)


LABELS_PER_ENTRY = 8  # dense labels that take as much memory in a batch as one stored score


class EntryLabels(NamedTuple):
    flags: Array
    """Which of the stored scores are of positives."""
    positives: Any
    """In each column, stored or not; one number if all have the same."""
    found: tuple[Any, ...] = ()


def can_be_compact(labelled: Labelled) -> bool:
    """Not with weights: that of the zeros would be a difference of float sums, which can lose a small remainder."""
    is_plain = labelled.rows.weights is None and labelled.top_columns is None and not labelled.rivals
    lacks_rows_of_labels = labelled.kind == "multilabel" and len(labelled.rows.scores) < labelled.scores.rows
    are_flags = labelled.ignore_index is None and labelled.ranked_by is None
    return is_plain and are_flags and not lacks_rows_of_labels


class Compactor:
    """Joins batches of stored scores to their labels."""

    def __init__(self, labelled: Labelled) -> None:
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
