"""Metrics for XGBoost's training loop."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError
from fastmetrics.integrations.measuring import BoostingMeasure, Queries, calling_frames
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.typing import Average, Direction, Label, NanPolicy, OnUndefined, Threshold

__all__ = ["metric"]

SEPARATORS = re.compile(r"[\s:]")
"""XGBoost joins names and values into one line, and splits it again at these."""
MISTAKEN_NAMES = re.compile(r"(auc|pre|map|ndcg).*|logloss|error|rmse|mae")
"""Early stopping maximises a name that starts like these, and one of XGBoost's own would share its history."""


class _Metric(BoostingMeasure):
    _latest_round: tuple[Any, float] = None, np.nan
    """The scores of all of a ranker's queries, and their value."""

    @property
    def __name__(self) -> str:
        name = SEPARATORS.sub("_", self.name)
        if self.higher_is_better:
            return f"prefer_high_{name}"
        return f"minimize_{name}" if MISTAKEN_NAMES.fullmatch(name) else name

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        """An estimator passes (y_true, y_score); `train` and `cv` pass (y_score, matrix)."""
        if hasattr(second, "get_label"):
            return self.__name__, self._of_matrix(first, second)
        for frame in calling_frames("xgboost"):
            if frame.f_code.co_qualname.startswith("ltr_metric_decorator."):
                seen = frame.f_locals
                return self._for_ranker(seen["y_true"], seen["y_score"], np.diff(seen["group_ptr"]))
        return self.of_round(first, second, sample_weight, self.pos_label)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(metric, **self.chosen_options()), (self.as_given,)

    def _for_ranker(self, labels: Any, scores: Any, query_sizes: Any) -> float:
        """`XGBRanker` asks about each query apart, and can leave none out of its mean. So each gets the right mean."""
        n_single = np.count_nonzero(query_sizes == 1)
        if n_single:
            raise InputError(
                f"XGBRanker gives a query of one row the value 1 without calling the metric, and {n_single:,} of the "
                f"{len(query_sizes):,} queries have one row. Drop them from the evaluation set, or use "
                "xgboost.train(custom_metric=...)."
            )
        latest_scores, value = self._latest_round
        if scores is not latest_scores:
            value = self._of_queries(labels, scores, None, query_sizes)
            self._latest_round = scores, value
        return value

    def _of_matrix(self, scores: Any, matrix: Any) -> float:
        labels = matrix.get_label()
        query_sizes = matrix.get_group()
        weights = matrix.get_weight()
        if not len(weights):
            weights = None
        if not len(query_sizes):
            return self.of_round(labels, scores, weights, self.pos_label)
        return self._of_queries(labels, scores, weights, query_sizes)

    def _of_queries(self, labels: Any, scores: Any, weights: Any, query_sizes: Any) -> float:
        weighs_queries = weights is not None and len(weights) == len(query_sizes)
        if self.metric.is_loss:  # XGBoost's own losses are means over rows, whatever the queries
            row_weights = np.repeat(weights, query_sizes) if weighs_queries else weights
            return self.of_round(labels, scores, row_weights, self.pos_label)
        if weighs_queries:
            return self.of_round(labels, scores, None, self.pos_label, Queries(query_sizes, weights))
        return self.of_round(labels, scores, weights, self.pos_label, Queries(query_sizes))


@with_shared_parameters
def metric(
    name: MetricLike,
    *,
    threshold: Threshold | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    max_fpr: float | None = None,
    from_logits: bool = False,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    average: Average | None = None,
    ignore_index: Label | None = None,
) -> _Metric:
    """A metric for `xgboost.train(custom_metric=...)`, `xgboost.cv` and `XGBClassifier(eval_metric=...)`.

    On a matrix with `qid` or `group`, any metric but a loss is the mean over the usable queries.

    Parameters
    ----------
    name : str or metric
        Written ``name[:option=value,...][@where]``, or made by `fastmetrics.threshold_metric`.
    {loop_limits}
    {booster}

    Returns
    -------
    callable
        One where higher is better is logged as ``prefer_high_<name>``, so that early stopping maximises it.
        A colon or a space in the name is logged as ``_``.

    Examples
    --------
    >>> from fastmetrics.integrations.xgboost import metric
    >>> metric("recall", from_logits=True)([1, 1, 0], [0.2, -1.0, -2.0])
    0.5
    """
    return _Metric.among(name, locals())
