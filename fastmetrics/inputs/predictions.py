"""Predicted labels passed where scores belong, as scikit-learn's `f1_score` would take them."""

from typing import Any

import numpy as np

from fastmetrics.errors import listing, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.labels import plain_label

USUAL_THRESHOLD = 0.5
GLANCE_ROWS = 32


def warn_if_predicted_labels(columns: Columns, threshold: float, pos_label: Any, name: str = "y_score") -> None:
    # Without pos_label the positive class is 1, the greater label, and a threshold reads such predictions rightly.
    if pos_label is None:
        return
    labels = misread_labels(columns, threshold, pos_label)
    if labels:
        warn_of_labels(labels, threshold, pos_label, name)


def warn_of_labels(labels: list[Any], threshold: float, pos_label: Any, name: str) -> None:
    positive = plain_label(pos_label)
    warn(
        f"{name} holds only {listing(labels)}, which look like predicted labels. They are read as scores and compared "
        f"with the threshold {threshold:g}, which does not pick out pos_label={positive!r}. If they are labels, pass "
        f"`np.asarray(y_pred) == {positive!r}` in their place, with the default threshold and direction."
    )


def misread_labels(columns: Columns, threshold: float, pos_label: Any) -> list[Any]:
    """The distinct scores, if they are the two labels and the threshold mistakes their meaning; else none."""
    positive = plain_label(pos_label)
    labels = {positive, *columns.found}
    if not all(isinstance(label, int | float) for label in labels):
        return []
    glimpsed = set(columns.scores[:GLANCE_ROWS].tolist())
    if len(labels | glimpsed) > 2:
        return []
    distinct = np.unique(columns.scores)
    values = distinct.tolist()
    labels_and_scores = labels.union(values)
    could_be_labels = all(value in labels or value % 1 == 0 for value in values)
    if len(labels_and_scores) > 2 or not could_be_labels:
        return []
    meant_positive = [value == positive for value in values]
    if columns.scale.called(distinct, threshold).tolist() == meant_positive:
        return []
    called = columns.scale.called(np.array(list(labels_and_scores), np.float64), threshold)
    if called.all() or not called.any():
        # Any other threshold outside the labels was chosen, as at the end of a sweep.
        return values if threshold == USUAL_THRESHOLD else []
    # The two values are told apart, but the other way round. They may rightly be flags such as `y_pred == 0`.
    return values if columns.scale.direction == "higher" and _is_worse_than_chance(columns, threshold) else []


def _is_worse_than_chance(columns: Columns, threshold: float) -> bool:
    """Never true of both some calls and their opposites, so that following the advice ends the warning."""
    called = columns.scale.called(columns.scores, threshold)
    cells = np.bincount(2 * columns.labels + called, columns.weights, minlength=4)
    tn, fp, fn, tp = cells / cells.sum()
    if tp * tn == fp * fn:
        return bool(tp + tn < fp + fn)
    return bool(tp * tn < fp * fn)
