"""What multiclass metrics need to know across the columns of each row.

An array is read a few rows at a time. A table or a sparse matrix is read by columns, as it is stored.
"""

import functools
import operator
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from fastmetrics import threads
from fastmetrics.data.arrays import unmixed
from fastmetrics.data.matrices import ArrayMatrix, Matrix
from fastmetrics.data.scores import numbers_of
from fastmetrics.data.vectors import EXACT_FLOAT_LIMIT, Vector
from fastmetrics.typing import Array, Direction

Summary = TypeVar("Summary")


class RowSurvey(NamedTuple):
    top_columns: Array
    """Each row's best column, and the first of equal ones. It means nothing in a row with a gap."""
    has_gap: Array


class _Block(NamedTuple):
    """Some cells of the matrix, laid out as they are there."""

    values: Array
    missing: Array | None


def survey_rows(scores: Matrix, direction: Direction) -> RowSurvey:
    if isinstance(scores, ArrayMatrix):
        parts = _by_rows(scores, lambda block: _survey(block, direction))
        return RowSurvey(*map(np.concatenate, zip(*parts)))

    def survey_columns(block: _Block, span: slice) -> tuple[RowSurvey, Array]:
        top_columns, has_gap = _survey(block, direction)
        best = block.values[np.arange(scores.rows), top_columns]
        return RowSurvey(top_columns + span.start, has_gap), _comparable(best)

    def merge(earlier: tuple[RowSurvey, Array], later: tuple[RowSurvey, Array]) -> tuple[RowSurvey, Array]:
        held, best = earlier
        rival, rival_best = later
        with np.errstate(invalid="ignore"):
            is_beaten = rival_best > best if direction == "higher" else rival_best < best
        top_columns = np.where(is_beaten, rival.top_columns, held.top_columns)
        return RowSurvey(top_columns, held.has_gap | rival.has_gap), np.where(is_beaten, rival_best, best)

    return _by_columns(scores, survey_columns, merge)[0]


def row_sums(scores: Matrix) -> Array:
    def total(block: _Block) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            return block.values.sum(axis=1, dtype=float)

    def add(earlier: Array, later: Array) -> Array:
        return total(_Block(np.stack([earlier, later]).T, None))

    if isinstance(scores, ArrayMatrix):
        return np.concatenate(_by_rows(scores, total))
    return _by_columns(scores, lambda block, span: total(block), add)


def count_rivals(scores: Matrix, columns_of_rows: Array, direction: Direction) -> tuple[Array, Array]:
    """For each row, how many of its scores beat the one in its own column, and how many equal it, itself included."""

    def count(values: Array, own: Array) -> Array:
        beats = values > own[:, None] if direction == "higher" else values < own[:, None]
        return np.stack([np.count_nonzero(beats, axis=1), np.count_nonzero(values == own[:, None], axis=1)])

    if isinstance(scores, ArrayMatrix):

        def of_rows(rows: slice) -> Array:
            values = numbers_of(unmixed(scores.read_rows(rows))).reshape(-1, scores.width)
            return count(values, values[np.arange(len(values)), columns_of_rows[rows]])

        better, tied = np.concatenate(threads.run(of_rows, scores.row_batches()), axis=1)
        return better, tied

    def own_scores(block: _Block, span: slice) -> Array:
        inside = (span.start <= columns_of_rows) & (columns_of_rows < span.stop)
        own = block.values[np.arange(scores.rows), np.where(inside, columns_of_rows - span.start, 0)]
        return np.where(inside, _comparable(own), 0)

    own: Array = _by_columns(scores, own_scores, operator.add)
    better, tied = _by_columns(scores, lambda block, span: count(block.values, own), operator.add)
    return better, tied


def _survey(block: _Block, direction: Direction) -> RowSurvey:
    top_columns = block.values.argmax(axis=1) if direction == "higher" else block.values.argmin(axis=1)
    has_gap = np.zeros(len(top_columns), bool) if block.missing is None else block.missing.any(axis=1)
    return RowSurvey(top_columns.astype(np.int32), np.asarray(has_gap))


def _comparable(scores: Array) -> Array:
    """In a type that compares exactly with scores of any other. Huge integers need Python's own."""
    floats = scores.astype(float)
    may_be_rounded = scores.dtype.kind in "iu" and np.abs(floats).max() >= EXACT_FLOAT_LIMIT
    return scores.astype(object) if may_be_rounded else floats


def _block_of(vector: Vector, lay_out: Callable[[Array], Array]) -> _Block:
    missing = None if vector.missing is None else lay_out(vector.missing)
    return _Block(lay_out(numbers_of(unmixed(vector))), missing)


def _by_rows(scores: ArrayMatrix, summarise: Callable[[_Block], Summary]) -> list[Summary]:
    def of_rows(rows: slice) -> Summary:
        return summarise(_block_of(scores.read_rows(rows), lambda cells: cells.reshape(-1, scores.width)))

    return threads.run(of_rows, scores.row_batches())


def _by_columns(
    scores: Matrix, summarise: Callable[[_Block, slice], Summary], merge: Callable[[Summary, Summary], Summary]
) -> Summary:
    """Summaries are merged as they come, since each is as long as a column."""

    def of_columns(span: slice) -> Summary:
        return summarise(_block_of(scores.read(span), lambda cells: cells.reshape(-1, scores.rows).T), span)

    batches = scores.batches()
    tasks = [batches[some] for some in threads.slices(len(batches), scores.rows * scores.width)]
    return functools.reduce(merge, threads.run(lambda spans: functools.reduce(merge, map(of_columns, spans)), tasks))
