"""What a neural network gives over a validation set, batch by batch, and the metrics of all of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.analysis.measuring import measure
from fastmetrics.data.arrays import tensor_to_numpy
from fastmetrics.data.labels import ignored_rows
from fastmetrics.data.masks import is_mask, to_cells
from fastmetrics.data.reading import read
from fastmetrics.data.shapes import SUM_TOLERANCE, axis_of_classes, classes_last
from fastmetrics.data.tables import is_instance
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError
from fastmetrics.metrics.metric import Metric, needing_queries
from fastmetrics.options import Options
from fastmetrics.typing import Array

JUST_BELOW_ZERO = -np.finfo(np.float64).tiny


class Outputs(NamedTuple):
    """A row for each case, token or pixel that counts."""

    labels: Array
    scores: Array
    weights: Array | None
    are_predicted: bool
    """Whether the scores are classes, or flags."""
    are_classes: bool = False
    """Whether each row has one of several, of which these rows may hold just two."""
    may_be_probabilities: bool = False
    """Whether outputs that were only guessed to be logits lay within [0, 1], and a value depends on the guess."""
    width: int | None = None
    """Of flags that came as a matrix: many labels, unless another batch shows them to be tokens."""


@dataclass(frozen=True)
class NetworkMeasure:
    metrics: dict[str, Metric]
    options: Options
    average: str | None
    threshold: Any
    class_axis: int | None
    """`None` means the last of up to three axes, and else the one that fits."""

    def rows_of(self, labels: Any, outputs: Any, weights: Any = None, guesses_logits: bool = False) -> Outputs:
        """Copies that are no larger than the metrics need, and that join whatever each batch was padded to.

        `guesses_logits` says that neither the user nor the host vouches for `from_logits`.
        """
        labels, scores = as_array(labels), as_array(outputs)
        if labels.dtype.kind not in "biuf":
            raise InputError("The labels are not numbers; number the classes from 0, as the outputs' columns are.")
        if labels.shape == (*scores.shape[:-1], 1) and scores.ndim > 1:
            labels = labels[..., 0]
        if is_mask(labels.shape) and scores.shape == (len(labels), 1, *labels.shape[1:]):  # one channel
            scores = scores[:, 0]
        axis = self._axis_of_columns(labels, scores)
        shape = scores.shape if axis is None else tuple(np.delete(scores.shape, axis).tolist())
        labels, scores = (
            each.ravel() if axis is None or each.shape == shape else classes_last(each, axis, "the output")
            for each in (labels, scores)
        )
        if weights is not None:
            weights = to_cells(as_array(weights), "sample_weight", shape).values

        ignored = ignored_rows(Vector("y_true", labels), self.options.ignore_index) if labels.ndim == 1 else None
        kept = np.arange(len(labels)) if ignored is None else np.flatnonzero(~ignored)
        rows = Outputs(labels[kept], scores[kept], None if weights is None else weights[kept], scores.dtype.kind != "f")
        may_be_many_labels = axis is None and len(shape) == 2 and shape[1] > 1 and weights is None
        if may_be_many_labels and _are_flags(labels) and _are_flags(scores):
            return rows._replace(width=shape[1])
        if guesses_logits and not rows.are_predicted and self._depend_on_the_scale(rows):
            rows = rows._replace(may_be_probabilities=bool(((rows.scores >= 0) & (rows.scores <= 1)).all()))
        return self._of_classes(rows) if rows.labels.ndim < rows.scores.ndim else rows

    @property
    def _need_only_the_best_class(self) -> bool:
        return all(metric.needs_only_decisions and not metric.power_of_distance for metric in self.metrics.values())

    def _depend_on_the_scale(self, rows: Outputs) -> bool:
        n_classes = rows.scores.shape[1] if rows.labels.ndim < rows.scores.ndim else 1
        if n_classes > 1 and self.threshold is None and self._need_only_the_best_class:
            return False
        return n_classes > 2 or not all(metric.ranks_only for metric in self.metrics.values())

    def _axis_of_columns(self, labels: Array, scores: Array) -> int | None:
        """That of the classes or the labels, if there is one."""
        axis = -1 if self.class_axis is None and scores.ndim <= 3 else self.class_axis
        if labels.shape == scores.shape:
            are_tokens = scores.dtype.kind != "f" and labels.dtype.kind != "f"
            has_none = are_tokens or scores.ndim == 1 or (is_mask(scores.shape) and self.class_axis is None)
            return None if has_none else axis_of_classes((), scores.shape, axis, "the output")
        if scores.shape == (*labels.shape, 1):
            return -1
        could_fit = scores.ndim == labels.ndim + 1 and scores.shape[:1] == labels.shape[:1]
        if not could_fit or not (found := axis_of_classes(labels.shape, scores.shape, axis, "the output")):
            raise InputError(
                f"The labels have shape {labels.shape}, but the output has shape {scores.shape}. It needs their shape, "
                "or one more axis with a score for each class."
            )
        return found

    def _of_classes(self, rows: Outputs) -> Outputs:
        """Two classes are a binary task, unless they are to be averaged. A tie calls the first, as argmax does."""
        scores = rows.scores
        if scores.shape[1] == 1:
            return rows._replace(scores=scores[:, 0])
        labels = rows.labels
        if len(strays := labels[(labels < 0) | (labels >= scores.shape[1]) | (labels % 1 > 0)]):
            raise InputError(
                f"A label is {strays[0]}, but the classes are 0 to {scores.shape[1] - 1}. Correct it or, if it marks "
                "rows to leave out, pass it as ignore_index."
            )
        counts_classes = any(metric.top_classes for metric in self.metrics.values())
        if scores.shape[1] == 2 and self.average is None and not counts_classes:
            if self.options.from_logits:
                lead = scores[:, 1].astype(np.float64) - scores[:, 0]
                return rows._replace(scores=np.where(lead == 0, JUST_BELOW_ZERO, lead))
            if not _sum_to_one(scores) and not np.isnan(scores).any():
                raise InputError("The two outputs of a row do not sum to 1. If they are logits, pass from_logits=True.")
            return rows._replace(scores=np.where(scores[:, 1] == 0.5, np.nextafter(scores[:, 1], 0), scores[:, 1]))
        if not self._need_only_the_best_class:
            return rows
        return rows._replace(
            scores=np.where(np.isnan(scores).any(axis=1), np.nan, scores.argmax(axis=1)),
            are_predicted=True,
            are_classes=True,
        )

    def values(self, batches: Sequence[Outputs], by_label: bool = False) -> dict[str, float]:
        """`by_label` says that a matrix of labels is no class per row just because it is one-hot."""
        rows = _joined(batches)
        if by_label and rows.scores.ndim == 2 and not (self.options.from_logits or rows.are_predicted):
            by_label = _are_flags(rows.scores) or not _sum_to_one(rows.scores)  # a softmax speaks of classes
        if not by_label and self._are_two_one_hot_classes(rows):
            rows = self._of_classes(rows._replace(labels=rows.labels.argmax(axis=1)))
        labels, scores = rows.labels, rows.scores
        is_in_doubt = rows.may_be_probabilities
        are_predicted = rows.are_predicted or (is_in_doubt and scores.shape == labels.shape and _are_flags(scores))
        if is_in_doubt and not are_predicted:
            raise InputError(
                "All outputs lie within [0, 1]. Pass from_logits=False if they are probabilities, or True if not."
            )
        if self.average is not None and scores.ndim == 1 and not are_predicted and not _are_flags(scores):
            raise InputError("One output for each row is a binary task, which has no average; leave that out.")
        options = self.options._replace(
            sample_weight=rows.weights, from_logits=self.options.from_logits and not are_predicted
        )
        keeps_labels_apart = by_label and labels.ndim == 2 and self.threshold is None
        data = read(
            labels,
            scores,
            options,
            threshold=USUAL_THRESHOLD if keeps_labels_apart else self.threshold,
            matrix="multiclass" if rows.are_classes else "allowed",
            average=self.average,
            classes=range(scores.shape[1]) if scores.ndim > labels.ndim else None,
            ranked_by=needing_queries(self.metrics),
        )
        return measure(data, self.metrics)

    def _are_two_one_hot_classes(self, rows: Outputs) -> bool:
        if self.average is not None or rows.are_predicted or rows.labels.shape[1:] != (2,):
            return False
        is_one_hot = _are_flags(rows.labels) and bool((rows.labels.sum(axis=1) == 1).all())
        return is_one_hot and bool(self.options.from_logits or _sum_to_one(rows.scores))


def as_array(value: Any) -> Array:
    return tensor_to_numpy(value)[0] if is_instance(value, "torch", "Tensor") else np.asarray(value)


def _are_flags(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _sum_to_one(scores: Array) -> bool:
    return np.allclose(scores.sum(axis=1), 1, atol=SUM_TOLERANCE)


def _joined(batches: Sequence[Outputs]) -> Outputs:
    if not batches:
        raise InputError("The validation set has no rows.")
    first = batches[0]
    shape = (-1, first.width) if first.width and all(batch.width == first.width for batch in batches) else None
    labels, scores = (np.concatenate(parts) for parts in zip(*((batch.labels, batch.scores) for batch in batches)))
    return first._replace(
        labels=labels.reshape(shape or labels.shape),
        scores=scores.reshape(shape or scores.shape),
        weights=None if first.weights is None else np.concatenate([np.asarray(batch.weights) for batch in batches]),
        may_be_probabilities=all(batch.may_be_probabilities for batch in batches),
    )
