"""Scores with a column per class, read along their rows: one-hot labels, the softmax, and the true class's rank."""

from dataclasses import replace

import numpy as np

from fastmetrics import threads
from fastmetrics.data.arrays import unmixed
from fastmetrics.data.batches import Labelled
from fastmetrics.data.columns import no_rows_error
from fastmetrics.data.matrices import ArrayMatrix, Matrix, SparseMatrix
from fastmetrics.data.row_survey import count_rivals, row_sums, survey_rows
from fastmetrics.data.scores import numbers_of
from fastmetrics.data.shapes import SUM_TOLERANCE
from fastmetrics.errors import InputError
from fastmetrics.typing import Array

GLANCE_ROWS = 64
ROUNDING_PER_CLASS = 0.005  # of probabilities printed to two digits
MOST_SUM_TOLERANCE = 0.05


def rows_off_one(labelled: Labelled) -> int:
    """How many of the rows that count do not sum to 1, by more than rounding explains."""
    tolerance = np.clip(ROUNDING_PER_CLASS * labelled.scores.width, SUM_TOLERANCE, MOST_SUM_TOLERANCE) + 1e-6
    sums = row_sums(labelled.scores)[labelled.rows.scores]
    return int(np.count_nonzero(np.abs(sums - 1) > tolerance))


def refuse_rows_off_one(rows: int, needed_by: str) -> None:
    if rows:
        raise InputError(
            f"{needed_by} takes each row as the classes' probabilities, but {rows:,} of the rows do not sum to 1. "
            "Divide each row by its sum, or pass from_logits=True if they are logits."
        )


def one_hot_classes(labelled: Labelled) -> Array | None:
    """Each row's column, if the labels are a matrix of 0 and 1 with a single 1 in each row that counts."""
    labels = labelled.labels
    if not isinstance(labels, Matrix) or labels.width < 2 or labelled.pos_label not in (None, 1):
        return None
    if labelled.ranked_by is not None:  # gains, which were found not to be
        return None
    counted = labelled.rows.scores
    if isinstance(labels, SparseMatrix):
        by_row = labels.rows_of(counted)
        is_one_hot = (np.diff(by_row.indptr) == 1).all() and (by_row.data == 1).all()
        return labelled.by_row(by_row.indices.astype(np.int32)) if is_one_hot else None
    assert isinstance(labels, ArrayMatrix)
    for rows in (counted[:GLANCE_ROWS], counted):
        cells = labels.array[rows]
        if cells.dtype.kind not in "biuf" or labels.has_gaps_in(rows):
            return None
        if not ((np.count_nonzero(cells, axis=1) == 1).all() and (cells.sum(axis=1) == 1).all()):
            return None
    return labelled.by_row(cells.argmax(axis=1).astype(np.int32))


def as_classes(labelled: Labelled, columns_of_rows: Array) -> Labelled:
    """Multilabel input as multiclass. A row is then dropped whole where any of its scores is missing."""
    rows = labelled.rows
    if labelled.nan_policy == "omit":
        gaps = [survey_rows(scores, labelled.direction).has_gap for scores in (labelled.scores, *labelled.rivals)]
        complete = rows.take(~np.any(gaps, axis=0)[rows.scores])
        rows = complete._replace(n_omitted=rows.n_omitted + rows.n_people - complete.n_people)
        if not len(rows.scores):
            raise no_rows_error(rows.n_omitted)
    return replace(
        labelled,
        kind="multiclass",
        labels=columns_of_rows,
        rows=rows,
        threshold=np.nan,
        pos_label=None,
        rivals=(),
        ignore_index=None,
    )


def through_softmax(labelled: Labelled) -> Labelled:
    """With each class's log odds against the rest: its softmax, in a form that rounds no confident rows into ties."""
    scores = labelled.scores
    if labelled.direction == "lower":
        raise InputError("A softmax favours the highest logit, but direction is 'lower'; pass -y_score instead.")
    scores.check_held()
    values = np.empty(scores.shape)

    def fill(span: slice) -> None:
        cells = scores.read(span)
        numbers = numbers_of(unmixed(cells)).astype(np.float64)
        if cells.missing is not None:
            numbers[cells.missing] = np.nan
        values[:, span] = numbers.reshape(-1, scores.rows).T

    threads.run(fill, scores.batches())
    log_odds = ArrayMatrix(scores.name, values)
    lacks_softmax = np.concatenate(threads.run(lambda rows: _to_log_odds(values[rows]), log_odds.row_batches()))
    (faulty,) = (lacks_softmax[labelled.rows.scores]).nonzero()
    if len(faulty):
        raise InputError(
            f"Row {labelled.rows.scores[faulty[0]]} of {scores.name} has no softmax, since its best logits are "
            "infinite; pass finite ones."
        )
    return replace(labelled, scores=log_odds, logits=True)


def _to_log_odds(logits: Array) -> Array:
    """In place; a gap stays one. Returns which rows have no softmax."""
    gaps = np.isnan(logits)
    logits[gaps] = -np.inf
    tops = np.arange(len(logits)), logits.argmax(axis=1)
    best = logits[tops]
    logits[tops] = -np.inf
    second = logits.max(axis=1)
    with np.errstate(all="ignore"):
        lead = best - second
        # The best class is set against the others alone, lest they be lost in its rounding.
        beside_second = np.exp(logits - np.where(np.isfinite(second), second, 0)[:, None]).sum(axis=1)
        top_odds = lead - np.log(np.maximum(beside_second, 1))
        logits -= best[:, None]
        others = 1 + np.maximum(np.exp(-top_odds)[:, None] - np.exp(logits), 0)
        is_tied_with_best = logits == 0
        logits -= np.log(others)
    logits[tops] = top_odds
    np.copyto(logits, top_odds[:, None], where=is_tied_with_best)
    logits[gaps] = np.nan
    return np.isnan(lead) & ~gaps.any(axis=1)


def top_k_credit(labelled: Labelled, k: int) -> Array:
    """For each row that counts, the chance that its class is among its best `k`, with ties in a random order."""
    better, tied = count_rivals(labelled.scores, np.asarray(labelled.labels), labelled.direction)
    rows = labelled.rows.scores
    return np.clip((k - better[rows]) / tied[rows], 0, 1)
