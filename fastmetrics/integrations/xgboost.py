"""Metrics for XGBoost's training loop."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmetrics.integrations.boosting import BoostingMeasure
from fastmetrics.integrations.logits import DEFAULT_THRESHOLD
from fastmetrics.integrations.measuring import Label
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

__all__ = ["metric"]


class _Metric(BoostingMeasure):
    @property
    def __name__(self) -> str:
        # Early stopping maximises a metric only if its name starts with "pre", "auc", "map" or "ndcg".
        return f"prefer_high_{self.name}" if self.higher_is_better else self.name

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        """An estimator passes (y_true, y_score); `train` and `cv` pass (y_score, matrix)."""
        if hasattr(second, "get_label"):
            return self.__name__, self._of_matrix(first, second)
        return self.of_round(first, second, sample_weight, self.pos_label)

    def _of_matrix(self, scores: Any, matrix: Any) -> float:
        weights = matrix.get_weight()
        query_sizes = matrix.get_group()
        if not len(weights):
            weights = None
        elif len(weights) == len(query_sizes):  # with queries, XGBoost holds one weight for each
            weights = np.repeat(weights, query_sizes)
        if self.is_loss or not len(query_sizes):  # XGBoost's own losses are means over rows, whatever the queries
            query_sizes = None
        return self.of_round(matrix.get_label(), scores, weights, self.pos_label, query_sizes)


def metric(
    name: str,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    max_fpr: float | None = None,
    from_logits: bool = False,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
) -> _Metric:
    """A metric for `xgboost.train(custom_metric=...)`, `xgboost.cv` and `XGBClassifier(eval_metric=...)`.

    On a matrix with `qid` or `group`, any metric but a loss is the mean over the queries.

    Parameters
    ----------
    name : str
        Any metric of the catalog.
    threshold : float, default 0.5
        For a metric at a threshold: scores that reach it are called positive.
    at_least, at_most : mapping of str to float, optional
        Limits on other metrics. The value is then the best under those limits, or the worst possible if no threshold
        meets them.
    max_fpr : float, optional
        For "roc_auc": the standardised partial area up to this false positive rate.
    from_logits : bool, default False
        Whether the booster passes raw margins, as it does under a custom objective.
        `threshold` and the losses still speak of probabilities.
    pos_label : label, optional
        The positive class, which is judged by its own probability. By default, the class that the booster predicts.
    direction : {"higher", "lower"}, default "higher"
        Which end of the scores means positive.
    nan_policy : {"raise", "omit"}, default "raise"
        What to do with a row that has a missing value.
    on_undefined : {"warn", "nan", "raise"}, default "warn"
        What to do when the metric has nothing to be computed from.

    Returns
    -------
    callable
        One where higher is better is logged as ``prefer_high_<name>``, so that early stopping maximises it.

    Examples
    --------
    >>> metric("recall", from_logits=True)([1, 1, 0], [0.2, -1.0, -2.0])
    0.5
    """
    return _Metric(
        name,
        threshold=threshold,
        at_least=at_least,
        at_most=at_most,
        max_fpr=max_fpr,
        from_logits=from_logits,
        pos_label=pos_label,
        direction=direction,
        nan_policy=nan_policy,
        on_undefined=on_undefined,
    )
