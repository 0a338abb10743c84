"""What XGBoost and LightGBM share: one score per row, which speaks for the greater label, and rows in queries."""

from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from fastmetrics.errors import InputError, UndefinedMetricWarning
from fastmetrics.inputs.labels import plain_label
from fastmetrics.integrations.logits import DEFAULT_THRESHOLD
from fastmetrics.integrations.measuring import Measure
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.undefined import settle_undefined


class BoostingMeasure(Measure):
    def of_round(self, labels: Any, scores: Any, weights: Any, pos_label: Any, query_sizes: Any = None) -> float:
        """The value for one round's scores. `pos_label` is the positive class as the booster codes it."""
        self.check_scale(scores)
        # direction="lower" already reads the booster's scores from the side of the lesser label.
        if _is_lesser_label(pos_label, labels) and self.direction == "higher":
            scores = self._for_lesser_label(np.asarray(scores))
        measure = self.but(pos_label=pos_label)
        if query_sizes is None:
            return measure.of(labels, scores, weights)
        return self._mean_over_queries(measure, labels, scores, weights, query_sizes)

    def _for_lesser_label(self, scores: Array) -> Array:
        if scores.dtype.kind != "f":
            scores = scores.astype(np.float64)
        if self.from_logits or self.ranks_only:
            return -scores  # 1 - p would round small probabilities into ties
        has_own_threshold = self.threshold is not DEFAULT_THRESHOLD
        if has_own_threshold and (scores.min() < 0 or scores.max() > 1):
            raise InputError(
                f"pos_label={self.pos_label!r} needs that class's probability, but the booster's scores lie outside "
                "[0, 1]. If they are logits, pass from_logits=True, and give threshold as a probability."
            )
        return 1 - scores

    def _mean_over_queries(self, measure: Measure, labels: Array, scores: Array, weights: Any, sizes: Array) -> float:
        """Each query weighs as its rows do on average. One on which the metric is undefined is left out."""
        if self.on_undefined == "warn":
            measure = measure.but(on_undefined="nan")
        query_values = []
        query_weights = []
        for start, stop in pairwise([0, *np.cumsum(sizes).tolist()]):
            row_weights = None if weights is None else weights[start:stop]
            if start == stop or (row_weights is not None and not row_weights.any()):
                continue
            query_values.append(measure.of(labels[start:stop], scores[start:stop], row_weights))
            query_weights.append(1.0 if row_weights is None else row_weights.mean(dtype=np.float64))

        values = np.array(query_values)
        defined = ~np.isnan(values)
        if not defined.any():
            return settle_undefined(f"{self.name} is undefined in every query", np.nan, self.on_undefined)
        if not defined.all():
            if self.on_undefined == "nan":
                return np.nan
            count = f"{np.count_nonzero(~defined):,} of {len(values):,}"
            message = f"{self.name} is undefined in {count} queries, which are left out of the mean."
            self.warn_once("queries", message, UndefinedMetricWarning)
        return float(np.average(values[defined], weights=np.array(query_weights)[defined]))


def _is_lesser_label(pos_label: Any, labels: Any) -> bool:
    if pos_label is None:
        return False
    positive = plain_label(pos_label)
    found = np.asarray(labels)
    if found.dtype.kind not in "biuf" or not found.size:
        return False  # not from a booster, whose labels are numbers
    if not isinstance(positive, Real):
        raise InputError(
            f"pos_label is {pos_label!r}, but the booster passes its labels as numbers, so that class cannot be known. "
            "Pass the class's number: 0 for the first label in sorted order, or 1 for the second."
        )
    if found.min() == found.max():
        return bool(positive <= 0)
    return bool(positive < found.max())
