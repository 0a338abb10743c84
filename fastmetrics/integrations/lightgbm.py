"""Metrics for LightGBM's training loop."""

from typing import Any

from fastmetrics.integrations.measuring import Measure

__all__ = ["metric"]


class _Metric(Measure):
    def __call__(self, first: Any, second: Any, weight: Any = None) -> tuple[str, float, bool]:
        """An estimator counts these three parameters and passes (y_true, y_score, weight); `train` passes two."""
        if hasattr(second, "get_label"):
            first, second, weight = second.get_label(), first, second.get_weight()
        return self.name, self.of(first, second, weight), self.higher_is_better


def metric(name: str, **options: Any) -> _Metric:
    """For `lightgbm.train(feval=...)` and `LGBMClassifier.fit(eval_metric=...)`.

    Options: `threshold`, `at_least`, `at_most`, `max_fpr`, `pos_label`, `direction`, `nan_policy`, `on_undefined`.
    """
    return _Metric(name, **options)
