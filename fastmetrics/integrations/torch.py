"""`BinaryMetrics` and `ScalarMetric`, each a `torchmetrics.Metric`."""

from collections.abc import Iterable
from typing import Unpack

from fastmetrics.errors import InputError, needs
from fastmetrics.integrations.logits import DEFAULT_THRESHOLD
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

with needs("torchmetrics"):
    import torch

    from fastmetrics.integrations.torch_binary import BinaryRowMetric
    from fastmetrics.integrations.torch_states import HostOptions

__all__ = ["BinaryMetrics", "ScalarMetric"]


class BinaryMetrics(BinaryRowMetric):
    """Several exact metrics over batches and ranks, from one sort. `compute()` gives a dict of scalar tensors.

    Parameters
    ----------
    metrics : str or iterable of str
        The names of the metrics.
    threshold : float, default 0.5
        For metrics at a threshold. Left at its default, it warns once if the scores leave [0, 1].
    max_bins : int, optional
        Bound the memory by folding the rows into this many bins. Exact by default.
    pos_label : number, optional
        The positive label; needed unless the labels are 0 and 1, or -1 and 1.
    direction : {"higher", "lower"}
        Which scores point to the positive class.
    nan_policy : {"raise", "omit"}
        What to do with rows that have a NaN.
    on_undefined : {"warn", "nan", "raise"}
        What to do when a metric has nothing to be computed from, as with one class.
    from_logits : bool
        The scores are log odds, while the threshold and the losses speak of probabilities.
    **options
        Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Examples
    --------
    >>> metrics = BinaryMetrics(["roc_auc", "recall"], from_logits=True)
    >>> metrics.update(torch.tensor([0.25, -1.0, 0.125, -3.0]), torch.tensor([1, 1, 0, 0]))
    >>> {name: value.item() for name, value in metrics.compute().items()}
    {'roc_auc': 0.75, 'recall': 0.5}
    """

    def __init__(
        self,
        metrics: str | Iterable[str] = ("roc_auc", "average_precision"),
        threshold: float = DEFAULT_THRESHOLD,
        max_bins: int | None = None,
        *,
        pos_label: float | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        from_logits: bool = False,
        **options: Unpack[HostOptions],
    ) -> None:
        super().__init__(
            metrics,
            threshold,
            max_bins,
            pos_label=pos_label,
            direction=direction,
            nan_policy=nan_policy,
            on_undefined=on_undefined,
            from_logits=from_logits,
            **options,
        )

    def compute(self) -> dict[str, torch.Tensor]:
        """Measure all rows so far, on all ranks. The rows stay.

        Returns
        -------
        dict of str to Tensor
            A float64 scalar for each metric, under the name that it was asked for by.
        """
        return dict(zip(self.names, self._results()))


class ScalarMetric(BinaryRowMetric):
    """One exact metric as one tensor, which is what Lightning's `self.log`, `MetricTracker` and arithmetic need.

    Parameters
    ----------
    metric : str
        The name of the metric. It sets `higher_is_better`.
    threshold : float, default 0.5
        For metrics at a threshold. Left at its default, it warns once if the scores leave [0, 1].
    max_bins : int, optional
        Bound the memory by folding the rows into this many bins. Exact by default.
    pos_label : number, optional
        The positive label; needed unless the labels are 0 and 1, or -1 and 1.
    direction : {"higher", "lower"}
        Which scores point to the positive class.
    nan_policy : {"raise", "omit"}
        What to do with rows that have a NaN.
    on_undefined : {"warn", "nan", "raise"}
        What to do when a metric has nothing to be computed from, as with one class.
    from_logits : bool
        The scores are log odds, while the threshold and the losses speak of probabilities.
    **options
        Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Examples
    --------
    >>> auc = ScalarMetric("roc_auc")
    >>> auc.update(torch.tensor([0.9, 0.3, 0.4, 0.1]), torch.tensor([1, 1, 0, 0]))
    >>> auc.compute().item(), auc.higher_is_better
    (0.75, True)
    """

    def __init__(
        self,
        metric: str,
        threshold: float = DEFAULT_THRESHOLD,
        max_bins: int | None = None,
        *,
        pos_label: float | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        from_logits: bool = False,
        **options: Unpack[HostOptions],
    ) -> None:
        if not isinstance(metric, str):
            raise InputError(f"metric is {metric!r}; pass one name, or use BinaryMetrics for several.")
        super().__init__(
            metric,
            threshold,
            max_bins,
            pos_label=pos_label,
            direction=direction,
            nan_policy=nan_policy,
            on_undefined=on_undefined,
            from_logits=from_logits,
            **options,
        )

    def compute(self) -> torch.Tensor:
        """Measure all rows so far, on all ranks. The rows stay.

        Returns
        -------
        Tensor
            A float64 scalar.
        """
        return self._results()[0]
