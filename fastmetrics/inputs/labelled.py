"""`Labelled`: a matrix of scores with its labels, checked and cut into batches of columns.

The labels come in three kinds. *Shared* ones serve every column. *Multilabel* ones are a matrix like the scores.
*Multiclass* ones name each row's column, and make each column one class against the rest.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from fastmetrics import threads
from fastmetrics.errors import InputError, listing, warn
from fastmetrics.inputs.arrays import to_vector, unmixed
from fastmetrics.inputs.classes import class_columns
from fastmetrics.inputs.columns import Columns, join_columns, missing_error, no_rows_error, read_columns
from fastmetrics.inputs.labels import check_labels, flag_positives
from fastmetrics.inputs.matrices import ArrayMatrix, Matrix, TableMatrix, read_matrix, width_of
from fastmetrics.inputs.scores import read_scores, read_threshold
from fastmetrics.inputs.tables import ColumnPicker, warn_if_misaligned
from fastmetrics.inputs.vectors import Vector
from fastmetrics.inputs.widening import common_scale
from fastmetrics.kernels.compiler import Array
from fastmetrics.typing import Direction, NanPolicy

Result = TypeVar("Result")
Kind = Literal["shared", "multilabel", "multiclass"]

SUM_TOLERANCE = 0.01  # wide enough for half floats and for probabilities printed to a few digits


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
    """A number, or an array with one per column."""
    top_columns: Array | None = None
    """Multiclass, once `with_decisions`: each row's best column."""
    logits: bool = False
    rivals: tuple[Matrix, ...] = ()
    """Other models' scores, whose missing cells are dropped here too."""

    def map(self, work: Callable[[Batch], Result]) -> list[Result]:
        """`work` on each batch, on threads. Of several faults in the input, the first column's is raised."""

        def attempt(span: slice) -> tuple[Any, Any]:
            try:
                batch = self._batch(span)
            except InputError as error:
                return error, ()
            return work(batch), (batch.cells.found, len(batch.cells.labels))

        results, surveys = zip(*threads.run(attempt, self.scores.batches()))
        for result in results:
            if isinstance(result, InputError):
                raise result
        found, sizes = zip(*surveys)
        if self.kind == "multilabel":
            check_labels(dict.fromkeys(label for labels in found for label in labels), self.pos_label)
        if not any(sizes):
            raise InputError("There are no rows left: every score or label is missing. Check the columns.")
        return list(results)

    def flattened(self) -> tuple[Columns, Array]:
        """All the cells as one data set, and the row of the matrix that each is from."""
        batches = self.map(lambda batch: batch)
        parts = [batch.cells for batch in batches]
        scale = replace(common_scale([p.scale for p in parts], [p.scores for p in parts]), logits=self.logits)
        cells = join_columns(parts, scale)
        if parts[0].calls is not None:
            cells = cells._replace(calls=np.concatenate([part.calls for part in parts]))
        return cells, np.concatenate([batch.row_numbers() for batch in batches])

    def by_row(self, values: Array, fill: Any = 0) -> Array:
        """A value per row that counts, spread over all the rows of the matrix."""
        if len(values) == self.scores.rows:
            return values
        spread = np.full(self.scores.rows, fill, values.dtype)
        spread[self.rows.scores] = values
        return spread

    def with_decisions(self) -> "Labelled":
        """Multiclass decisions call each row's best score, and the first of equal ones."""
        if self.kind != "multiclass":
            return self
        return replace(self, top_columns=survey_rows(self.scores, self.direction).top_columns)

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
        values, scale = read_scores(unmixed(scores.take(chosen)), self.direction)
        if self.logits:
            scale = replace(scale, logits=True)
        cells = Columns(labels.values[chosen], values, scale)
        if self.kind == "multilabel":
            flags, found = flag_positives(labels.take(chosen), self.pos_label)
            cells = cells._replace(labels=flags, found=found)
        if self.rows.weights is not None:
            cells = cells._replace(weights=np.tile(self.by_row(self.rows.weights), width)[chosen])
        threshold = self.threshold[span] if np.ndim(self.threshold) else self.threshold
        if self.top_columns is not None:
            cells = cells._replace(calls=_against_the_rest(self.top_columns, span)[chosen])
        elif np.ndim(threshold):
            owners = np.arange(width).repeat(np.diff(offsets))
            cells = cells._replace(calls=scale.called_by_owner(values, threshold, owners))
        return Batch(span, cells, offsets, threshold, kept)

    def _labels_of(self, span: slice) -> Vector:
        if isinstance(self.labels, Matrix):
            return self.labels.read(span)
        if self.kind == "multiclass":
            return Vector("y_true", _against_the_rest(self.labels, span))
        return Vector("y_true", np.tile(self.labels, span.stop - span.start))

    def _kept_cells(self, span: slice, scores: Vector, labels: Vector) -> Array | None:
        """A missing cell is dropped from its own column only. A gap in a row that does not count is no gap."""
        length = self.scores.rows
        if len(self.rows.scores) == length and scores.missing is None and labels.missing is None:
            return None
        counts = self.by_row(np.ones(len(self.rows.scores), bool))
        kept = np.tile(counts, (span.stop - span.start, 1))
        for vector, prefix in ((labels, "y_true, column"), (scores, "column")):
            if vector.missing is None:
                continue
            gaps = vector.missing.reshape(kept.shape) & counts
            if self.nan_policy == "raise" and gaps.any():
                column = int(gaps.any(axis=1).argmax())
                name = f"{prefix} {self.names[span.start + column]!r}"
                raise missing_error(name, np.count_nonzero(gaps[column]), int(gaps[column].argmax()))
            kept &= ~gaps
        return kept


def _against_the_rest(columns_of_rows: Array, span: slice) -> Array:
    return (np.arange(span.start, span.stop, dtype=columns_of_rows.dtype)[:, None] == columns_of_rows).reshape(-1)


class RowSurvey(NamedTuple):
    top_columns: Array
    sums: Array
    has_gap: Array


def survey_rows(scores: Matrix, direction: Direction) -> RowSurvey:
    """What multiclass metrics need to know across the columns."""
    sign = 1 if direction == "higher" else -1

    def survey(spans: list[slice]) -> tuple[Array, RowSurvey]:
        best = np.full(scores.rows, -np.inf)
        found = RowSurvey(
            np.full(scores.rows, spans[0].start, np.int32), np.zeros(scores.rows), np.zeros(scores.rows, bool)
        )
        for span in spans:
            vector = scores.read(span)
            block = read_scores(unmixed(vector), direction)[0].reshape(-1, scores.rows)
            extreme = block.max(axis=0) if sign > 0 else block.min(axis=0)
            improved = np.flatnonzero(sign * extreme.astype(float) > best)
            best[improved] = sign * extreme[improved].astype(float)
            found.top_columns[improved] = span.start + (block[:, improved] == extreme[improved]).argmax(axis=0)
            with np.errstate(invalid="ignore", over="ignore"):
                found.sums[:] += block.sum(axis=0, dtype=float)
            if vector.missing is not None:
                found.has_gap[:] |= vector.missing.reshape(block.shape).any(axis=0)
        return best, found

    batches = scores.batches()
    tasks = [batches[some] for some in threads.slices(len(batches), scores.rows * scores.width)]
    bests, parts = zip(*threads.run(survey, tasks))
    top_columns = np.array([part.top_columns for part in parts])[np.argmax(bests, axis=0), np.arange(scores.rows)]
    with np.errstate(invalid="ignore"):
        sums = np.sum([part.sums for part in parts], axis=0)
    return RowSurvey(top_columns, sums, np.any([part.has_gap for part in parts], axis=0))


def warn_unless_distributions(labelled: Labelled, needed_by: str) -> None:
    sums = survey_rows(labelled.scores, labelled.direction).sums[labelled.rows.scores]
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
    nan_policy: NanPolicy = "raise",
    name: str = "y_score",
) -> Labelled:
    """Labels that are a matrix are multilabel. `vector_kind` says what a vector of them is."""
    scores = read_matrix(y_score, data, name)
    label_width = width_of(y_true, data)
    is_matrix = label_width is not None and (label_width > 1 or (scores.width == 1 and vector_kind != "shared"))
    kind = "multilabel" if is_matrix else vector_kind
    if classes is not None and kind != "multiclass":
        raise InputError("classes says which class each column of scores is for, so y_true must be a class per row.")
    picker = ColumnPicker(data)
    given = {"y_true": y_true, name: y_score, "sample_weight": sample_weight, "cluster": cluster}
    warn_if_misaligned({argument: value for argument, value in given.items() if value is not None})

    def read_rows(stand_in_labels: Any, label: Any = None) -> Columns:
        numbers = np.arange(scores.rows)
        return read_columns(
            stand_in_labels, numbers, data, label, direction, sample_weight, nan_policy, cluster=cluster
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
            labels, names = class_columns(vector.take(rows.scores), scores, classes)
    labelled = Labelled(kind, scores, labels, names, rows, pos_label, direction, nan_policy)
    if not isinstance(labels, Matrix):
        labelled = replace(labelled, labels=labelled.by_row(labels))
    return replace(labelled, threshold=_read_thresholds(threshold, labelled))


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
    rows = rows._replace(n_omitted=first.rows.n_omitted + len(first.rows.scores) - len(rows.scores))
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
    flags, gaps = np.zeros((2, labels.width, labels.rows), bool)
    for column, vector in enumerate(labels.vectors):  # one by one, since their types may differ
        if vector.missing is not None:
            gaps[column] = vector.missing
        flags[column, ~gaps[column]] = flag_positives(vector.take(~gaps[column]), pos_label)[0]
    return ArrayMatrix("y_true", np.ma.MaskedArray(flags.T, gaps.T), labels.names), None


def _check_shapes(shape: tuple[int, ...], scores: Matrix) -> None:
    if shape in (scores.shape, (scores.rows,)):
        return
    if shape in (scores.shape[::-1], (scores.width,)):
        advice = "One looks transposed: pass a row per case and a column per label or score"
    else:
        advice = "Pass a row of labels, or one label, for each row of scores"
    raise InputError(f"y_true has shape {shape}, but {scores.name} has shape {scores.shape}. {advice}.")


def _read_thresholds(threshold: Any, labelled: Labelled) -> Any:
    """One threshold, or an array with one per column: from a list, or a dict by column."""
    names = labelled.names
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
