"""What a matrix of scores means for the metrics that are asked of it. Its defaults depend on both."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fastmetrics.data.class_scores import as_classes, one_hot_classes, rows_off_one, through_softmax
from fastmetrics.data.labelled import Labelled
from fastmetrics.data.masks import one_score_of_two
from fastmetrics.data.predictions import labels_or_flags_error
from fastmetrics.data.thresholds import NO_THRESHOLD, USUAL_THRESHOLD, no_threshold_error
from fastmetrics.errors import InputError
from fastmetrics.metrics.metric import Metric, needing_threshold


def read_for(labelled: Labelled, metrics: Mapping[str, Metric], *, by_label: bool = False) -> Labelled:
    """Ready for these metrics: with its kind settled, and its threshold or its decisions.

    `by_label` says that the caller asked for the columns to be judged apart.
    """
    if labelled.kind == "multilabel" and labelled.threshold is None:
        labelled = _as_classes_if_one_hot(labelled, by_label)
    if labelled.kind == "multiclass":
        return _of_classes(labelled, metrics)
    return with_default_threshold(labelled, metrics)


def with_default_threshold(labelled: Labelled, metrics: Mapping[str, Metric]) -> Labelled:
    """Each column is then judged apart, even beside one-hot labels."""
    labelled = replace(labelled, logits=labelled.logits or bool(labelled.from_logits))
    if labelled.threshold is not None:
        return labelled
    return replace(labelled, threshold=_default_threshold(labelled, needing_threshold(metrics)))


def _as_classes_if_one_hot(labelled: Labelled, by_label: bool) -> Labelled:
    """One-hot labels are classes, unless the scores are probabilities of each label apart."""
    classes = one_hot_classes(labelled)
    if classes is None:
        return labelled
    if labelled.from_logits:
        are_class_scores = True
    elif labelled.holds_probabilities():
        are_class_scores = not rows_off_one(labelled)
    else:
        are_class_scores = not by_label
    return as_classes(labelled, classes) if are_class_scores else labelled


def _of_classes(labelled: Labelled, metrics: Mapping[str, Metric]) -> Labelled:
    if any(metric.uses_call_threshold or metric.top_classes for metric in metrics.values()):
        labelled = labelled.with_decisions()
    changed = next((key for key, metric in metrics.items() if not metric.ranks_within_rows), None)
    if changed is None or labelled.logits:
        return labelled
    if labelled.from_logits:
        return through_softmax(labelled)
    if labelled.from_logits is None and not labelled.holds_probabilities():
        low, high = labelled.score_range()
        two_classes = f" For two classes, {one_score_of_two('y_score')}." if labelled.scores.width == 2 else ""
        raise InputError(
            f"The classes' scores run from {low:.6g} to {high:.6g}, and a softmax would change {changed}. Pass "
            f"from_logits=True if they are logits, or from_logits=False to judge each column as it is.{two_classes}"
        )
    return labelled


def _default_threshold(labelled: Labelled, needed_by: str | None) -> float:
    if needed_by is None:
        return NO_THRESHOLD
    predicted = labelled.predicted
    if predicted is not None and predicted.direction == labelled.direction:
        return predicted.positive
    if predicted is not None and predicted.could_be_flags:
        raise labels_or_flags_error(labelled.scores.name, predicted)
    if labelled.logits or labelled.holds_probabilities():
        return USUAL_THRESHOLD
    raise no_threshold_error(needed_by, *labelled.score_range().astype(np.float64))
