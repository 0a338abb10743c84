"""`BinaryMetrics` and `ScalarMetric`, each a `torchmetrics.Metric`."""

from collections.abc import Iterable
from typing import Unpack

from fastmetrics.errors import InputError, needs
from fastmetrics.integrations.logits import DEFAULT_THRESHOLD
from fastmetrics.metrics.spelling import MetricLike, is_one_metric
from fastmetrics.typing import Direction, NanPolicy, OnUndefined, Threshold

with needs("torchmetrics"):
    import torch

    from fastmetrics.integrations.torch_binary import BinaryRowMetric
    from fastmetrics.integrations.torch_states import HostOptions

__all__ = ["BinaryMetrics", "ScalarMetric"]


class BinaryMetrics(BinaryRowMetric):
    """Several exact metrics over batches and ranks, from one sort. `compute()` gives a dict of scalar tensors.

    Parameters
    ----------
    metrics : str or list of str
        Each written ``name[:option=value,...][@where]``, or made by `threshold_metric`.
    threshold : float or Cutpoint, default 0.5
        For metrics of the 2x2 table that have no ``@``. Left at its default, it warns once if the scores leave [0, 1].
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
        The scores are log odds, while every threshold and the losses speak of probabilities.
    **options
        Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Examples
    --------
    >>> import torch
    >>> from fastmetrics.integrations.torch import BinaryMetrics
    >>> metrics = BinaryMetrics(["roc_auc", "recall"], from_logits=True)
    >>> metrics.update(torch.tensor([0.25, -1.0, 0.125, -3.0]), torch.tensor([1, 1, 0, 0]))
    >>> {name: value.item() for name, value in metrics.compute().items()}
    {'roc_auc': 0.75, 'recall': 0.5}
    """

    def __init__(
        self,
        metrics: MetricLike | Iterable[MetricLike] = ("roc_auc", "average_precision"),
        threshold: Threshold = DEFAULT_THRESHOLD,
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

        Examples
        --------
        >>> from fastmetrics.integrations.torch import BinaryMetrics
        >>> metrics = BinaryMetrics(["eer", "precision@k=4"])
        >>> metrics.update([0.9, 0.3, 0.4, 0.1], [1, 1, 0, 0])
        >>> {name: value.item() for name, value in metrics.compute().items()}
        {'eer': 0.5, 'precision@k=4': 0.5}
        """
        return dict(zip(self.names, self._results()))


class ScalarMetric(BinaryRowMetric):
    """One exact metric as one tensor, which is what Lightning's `self.log`, `MetricTracker` and arithmetic need.

    Parameters
    ----------
    metric : str
        Written ``name[:option=value,...][@where]``, or made by `threshold_metric`. It sets `higher_is_better`.
    threshold : float or Cutpoint, default 0.5
        For metrics of the 2x2 table that have no ``@``. Left at its default, it warns once if the scores leave [0, 1].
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
        The scores are log odds, while every threshold and the losses speak of probabilities.
    **options
        Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Examples
    --------
    >>> import torch
    >>> from fastmetrics.integrations.torch import ScalarMetric
    >>> auc = ScalarMetric("roc_auc")
    >>> auc.update(torch.tensor([0.9, 0.3, 0.4, 0.1]), torch.tensor([1, 1, 0, 0]))
    >>> auc.compute().item(), auc.higher_is_better
    (0.75, True)
    """

    def __init__(
        self,
        metric: MetricLike,
        threshold: Threshold = DEFAULT_THRESHOLD,
        max_bins: int | None = None,
        *,
        pos_label: float | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        from_logits: bool = False,
        **options: Unpack[HostOptions],
    ) -> None:
        if not is_one_metric(metric):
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

        Examples
        --------
        >>> import torch
        >>> from fastmetrics.integrations.torch import ScalarMetric
        >>> recall = ScalarMetric("recall@fpr=0")
        >>> recall.update([0.9, 0.3, 0.4, 0.1], [1, 1, 0, 0])
        >>> recall.compute()
        tensor(0.5000, dtype=torch.float64)
        """
        return self._results()[0]
