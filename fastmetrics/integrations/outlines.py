"""Rows that come in batches or partitions. Only all of them together tell what their scores are."""

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.data.predictions import labels_or_flags_error, predicted_labels
from fastmetrics.kernels.compiler import Array
from fastmetrics.streams.store import Store
from fastmetrics.typing import Label


def outline_of(scores: Array) -> Array:
    """The least score, the greatest, and one between them if there is one: all that a default depends on."""
    if not len(scores):
        return scores
    ends = np.array([scores.min(), scores.max()])
    is_inside = (scores > ends[0]) & (scores < ends[1])
    return np.append(ends, scores[is_inside.argmax()])


def outline_of_store(store: Store) -> Columns:
    """Its rows, but with scores that only outline theirs. A bin's row stands at just one of its ends."""
    return store.columns()._replace(scores=outline_of(np.concatenate(list(store.contents.score_arrays()))))


def with_predictions(rows: Columns, pos_label: Label | None, name: str) -> Columns:
    """With the scores read as predicted labels, if they hold nothing else. The caller knows that they are no flags."""
    predicted = None if rows.scale.logits else predicted_labels(rows.scores, rows.found, pos_label)
    is_open = predicted is not None and predicted.could_be_flags and rows.scale.direction == "higher"
    if predicted is not None and is_open and rows.scores.dtype.kind != "f":
        raise labels_or_flags_error(name, predicted)
    return rows.predicting(predicted)
