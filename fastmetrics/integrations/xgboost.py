"""Metrics for XGBoost's training loop."""

from typing import Any

from fastmetrics.integrations.measuring import Measure

__all__ = ["metric"]


class _Metric(Measure):
    @property
    def __name__(self) -> str:
        # Early stopping maximises a metric only if its name starts with "pre", "auc", "map" or "ndcg".
        return f"prefer_high_{self.name}" if self.higher_is_better else self.name

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> Any:
        if not hasattr(second, "get_label"):  # an estimator passes (y_true, y_score)
            return self.of(first, second, sample_weight)
        weights = second.get_weight()
        return self.__name__, self.of(second.get_label(), first, weights if len(weights) else None)


def metric(name: str, **options: Any) -> _Metric:
    """For `xgboost.train(custom_metric=...)` and `XGBClassifier(eval_metric=...)`.

    Options: `threshold`, `at_least`, `at_most`, `max_fpr`, `pos_label`, `direction`, `nan_policy`, `on_undefined`.
    """
    return _Metric(name, **options)
