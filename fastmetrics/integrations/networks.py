"""What a neural network gives over a validation set, batch by batch, and the metrics of all of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.analysis.measuring import measure
from fastmetrics.data.arrays import tensor_to_numpy
from fastmetrics.data.labels import ignored_rows
from fastmetrics.data.masks import is_mask, to_cells
from fastmetrics.data.reading import read
from fastmetrics.data.shapes import axis_of_classes
from fastmetrics.data.tables import is_instance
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


@dataclass(frozen=True)
class NetworkMeasure:
    metrics: dict[str, Metric]
    options: Options
    average: str | None
    threshold: Any
    class_axis: int | None
    """`None` means the last of up to three axes, and else the one that fits."""

    def rows_of(self, labels: Any, outputs: Any, weights: Any = None) -> Outputs:
        """Copies that are no larger than the metrics need, and that join whatever each batch was padded to."""
        labels, scores = as_array(labels), as_array(outputs)
        if labels.shape == (*scores.shape[:-1], 1) and scores.ndim > 1:
            labels = labels[..., 0]
        axis = self._axis_of_columns(labels, scores)
        if axis is not None:
            labels = np.moveaxis(labels, axis, -1) if labels.ndim == scores.ndim else labels
            scores = np.moveaxis(scores, axis, -1)
        shape = scores.shape if axis is None else scores.shape[:-1]
        labels, scores = (each.reshape(-1, *each.shape[len(shape) :]) for each in (labels, scores))
        if weights is not None:
            weights = to_cells(as_array(weights), "sample_weight", shape).values

        ignored = ignored_rows(Vector("y_true", labels), self.options.ignore_index) if labels.ndim == 1 else None
        kept = np.arange(len(labels)) if ignored is None else np.flatnonzero(~ignored)
        rows = Outputs(labels[kept], scores[kept], None if weights is None else weights[kept], scores.dtype.kind != "f")
        return self._of_classes(rows) if rows.labels.ndim < rows.scores.ndim else rows

    def _axis_of_columns(self, labels: Array, scores: Array) -> int | None:
        """That of the classes or the labels, if there is one."""
        axis = -1 if self.class_axis is None and scores.ndim <= 3 else self.class_axis
        if labels.shape == scores.shape:
            are_tokens = scores.dtype.kind != "f" and labels.dtype.kind != "f"
            return None if are_tokens or scores.ndim == 1 or (is_mask(scores.shape) and not self.class_axis) else axis
        if scores.shape == (*labels.shape, 1):
            return -1
        if scores.ndim != labels.ndim + 1 or not (
            found := axis_of_classes(labels.shape, scores.shape, axis, "the output")
        ):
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
        if scores.shape[1] == 2 and self.average is None:
            if self.options.from_logits:
                lead = scores[:, 1].astype(np.float64) - scores[:, 0]
                return rows._replace(scores=np.where(lead == 0, JUST_BELOW_ZERO, lead))
            if not np.allclose(scores.sum(axis=1), 1, atol=0.01) and not np.isnan(scores).any():
                raise InputError("The two outputs of a row do not sum to 1. If they are logits, pass from_logits=True.")
            return rows._replace(scores=np.where(scores[:, 1] == 0.5, np.nextafter(scores[:, 1], 0), scores[:, 1]))
        is_decided = all(
            metric.needs_only_decisions and not metric.power_of_distance for metric in self.metrics.values()
        )
        if not is_decided:
            return rows
        if len(strays := rows.labels[(rows.labels < 0) | (rows.labels >= scores.shape[1])]):
            raise InputError(
                f"A label is {strays[0]}, but the classes are 0 to {scores.shape[1] - 1}. Correct it or, if it marks "
                "rows to leave out, pass it as ignore_index."
            )
        return rows._replace(
            scores=np.where(np.isnan(scores).any(axis=1), np.nan, scores.argmax(axis=1)),
            are_predicted=True,
            are_classes=True,
        )

    def values(self, batches: Sequence[Outputs], by_label: bool = False) -> dict[str, float]:
        """`by_label` says that a matrix of labels is no class per row, even if it happens to be one-hot."""
        labels, scores = _joined(batch.labels for batch in batches), _joined(batch.scores for batch in batches)
        weights = None if batches[0].weights is None else _joined(batch.weights for batch in batches)
        are_predicted = batches[0].are_predicted
        options = self.options._replace(
            sample_weight=weights, from_logits=self.options.from_logits and not are_predicted
        )
        keeps_labels_apart = by_label and labels.ndim == 2 and self.threshold is None
        data = read(
            labels,
            scores,
            options,
            threshold=0.5 if keeps_labels_apart else self.threshold,
            matrix="multiclass" if batches[0].are_classes else "allowed",
            average=self.average,
            classes=range(scores.shape[1]) if scores.ndim > labels.ndim else None,
            ranked_by=needing_queries(self.metrics),
        )
        return measure(data, self.metrics)


def as_array(value: Any) -> Array:
    return tensor_to_numpy(value)[0] if is_instance(value, "torch", "Tensor") else np.asarray(value)


def _joined(parts: Iterable[Any]) -> Array:
    return np.concatenate(list(parts))
