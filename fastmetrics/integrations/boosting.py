"""What XGBoost and LightGBM share: one score per row, which speaks for the greater label, and rows in queries."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.errors import InputError, UndefinedMetricWarning
from fastmetrics.inputs.labels import plain_label
from fastmetrics.integrations.measuring import Measure
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.undefined import settle_undefined
from fastmetrics.samples.grouped import Grouped


class Queries(NamedTuple):
    """Runs of consecutive rows."""

    sizes: Array
    weights: Array | None = None
    """What each weighs in the mean. By default, as its rows do on average."""


class BoostingMeasure(Measure):
    def of_round(self, labels: Any, scores: Any, weights: Any, pos_label: Any, queries: Queries | None = None) -> float:
        """The value for one round's scores. `pos_label` is the positive class as the booster codes it."""
        self.check_scale(scores)
        # direction="lower" already reads the booster's scores from the side of the lesser label.
        if _is_lesser_label(pos_label, labels) and self.direction == "higher":
            scores = self._for_lesser_label(np.asarray(scores))
        if queries is None:
            return self.of(labels, scores, weights, pos_label)

        n_queries = len(queries.sizes)
        query_of_row = np.arange(n_queries).repeat(queries.sizes)
        columns = self.columns_of(labels, scores, weights, pos_label, query_of_row)
        assert columns.groups is not None
        sample = Grouped(columns, columns.groups.values.astype(np.uint32), n_queries, self.threshold)
        query_weights = queries.weights
        if query_weights is None:
            query_weights = np.bincount(query_of_row, weights, n_queries) / np.maximum(queries.sizes, 1)
        return self._mean_over_queries(sample, query_weights)

    def _for_lesser_label(self, scores: Array) -> Array:
        if scores.dtype.kind != "f":
            scores = scores.astype(np.float64)
        if self.from_logits or self.ranks_only:
            return -scores  # 1 - p would round small probabilities into ties
        if not self.at_default_threshold and (scores.min() < 0 or scores.max() > 1):
            raise InputError(
                f"pos_label={self.pos_label!r} needs that class's probability, but the booster's scores lie outside "
                "[0, 1]. If they are logits, pass from_logits=True, and give threshold as a probability."
            )
        return 1 - scores

    def _mean_over_queries(self, sample: Grouped, query_weights: Array) -> float:
        """A query on which the metric is undefined is left out."""
        values = self.read(sample).or_nan()
        present = sample.totals().any(axis=1) & (query_weights > 0)
        defined = present & ~np.isnan(values)
        if not defined.any():
            return settle_undefined(f"{self.name} is undefined in every query", np.nan, self.on_undefined)
        n_undefined = np.count_nonzero(present & ~defined)
        if n_undefined:
            problem = f"{self.name} is undefined in {n_undefined:,} of {np.count_nonzero(present):,} queries"
            if self.on_undefined != "warn":
                return settle_undefined(problem, np.nan, self.on_undefined)
            self.warn_once("queries", f"{problem}, which are left out of the mean.", UndefinedMetricWarning)
        return float(np.average(values[defined], weights=query_weights[defined].astype(np.float64)))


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
