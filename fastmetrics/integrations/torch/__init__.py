"""Metrics of binary, multilabel and multiclass models, each a `torchmetrics.Metric`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Unpack

from fastmetrics.errors import InputError, needs
from fastmetrics.metrics.spelling import MetricLike, is_one_metric
from fastmetrics.streams.settings import read_settings
from fastmetrics.typing import Average, Direction, NanPolicy, OnUndefined, Threshold, Thresholds

with needs("torchmetrics"):
    import torch

    from fastmetrics.integrations.torch.binary import BinaryRowMetric
    from fastmetrics.integrations.torch.matrix import MatrixRowMetric
    from fastmetrics.integrations.torch.states import HostOptions

__all__ = ["BinaryMetrics", "MulticlassMetrics", "MultilabelMetrics", "ScalarMetric"]


class BinaryMetrics(BinaryRowMetric):
    """Several exact metrics over batches and ranks, from one sort. `compute()` gives a dict of scalar tensors.

    Parameters
    ----------
    metrics : str, list of str or dict
        Each written ``name[:option=value,...][@where]``, or made by `threshold_metric`. A dict names the results.
    threshold : float or Cutpoint, optional
        For metrics of the 2x2 table that have no ``@``. By default 0.5 for scores within [0, 1] and under
        `from_logits`. Other scores have no default, and `compute` refuses such a metric.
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
    ignore_index : int, optional
        A row with this target is absent, whatever its score.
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
        threshold: Threshold | None = None,
        max_bins: int | None = None,
        *,
        pos_label: float | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        from_logits: bool = False,
        ignore_index: int | None = None,
        **options: Unpack[HostOptions],
    ) -> None:
        settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined)
        super().__init__(metrics, threshold, settings, ignore_index, from_logits, **options)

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
        return self._results()


class ScalarMetric(BinaryRowMetric):
    """One exact metric as one tensor, which is what Lightning's `self.log`, `MetricTracker` and arithmetic need.

    Parameters
    ----------
    metric : str
        Written ``name[:option=value,...][@where]``, or made by `threshold_metric`. It sets `higher_is_better`.
    threshold : float or Cutpoint, optional
        For metrics of the 2x2 table that have no ``@``. By default 0.5 for scores within [0, 1] and under
        `from_logits`. Other scores have no default, and `compute` refuses such a metric.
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
    ignore_index : int, optional
        A row with this target is absent, whatever its score.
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
        threshold: Threshold | None = None,
        max_bins: int | None = None,
        *,
        pos_label: float | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        from_logits: bool = False,
        ignore_index: int | None = None,
        **options: Unpack[HostOptions],
    ) -> None:
        if not is_one_metric(metric):
            raise InputError(f"metric is {metric!r}; pass one name, or use BinaryMetrics for several.")
        settings = read_settings(max_bins, pos_label, direction, nan_policy, on_undefined)
        super().__init__(metric, threshold, settings, ignore_index, from_logits, **options)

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
        (value,) = self._results().values()
        return value


class MultilabelMetrics(MatrixRowMetric):
    """Exact metrics averaged over labels. `compute()` gives a dict of scalar tensors, and `table()` a row per label.

    Parameters
    ----------
    num_labels : int
        The length of the second axis of the scores and the targets.
    metrics : str, list of str or dict
        Each written ``name[:option=value,...][@where]``, or made by `threshold_metric`. A dict names the results.
    average : {"macro", "weighted", "micro", "samples"}
        Over the labels alike, over the labels by their positives, of all cells pooled, or over the rows.
    ignore_index : int, optional
        A cell with this target is absent from its own label, whatever its score.
    threshold : float, or one per label, optional
        For metrics of the 2x2 table that have no ``@``. By default 0.5 for scores within [0, 1] and under
        `from_logits`. Other scores have no default, and `compute` refuses such a metric.
    max_bins : int, optional
        Bound the memory by folding each label into this many bins. Metrics at `threshold` stay exact.
    from_logits : bool
        The scores are log odds, while every threshold and the losses speak of probabilities.
    direction : {"higher", "lower"}
        Which scores point to a label being there.
    nan_policy : {"raise", "omit"}
        What to do with cells that have a NaN.
    on_undefined : {"warn", "nan", "raise"}
        What to do when a metric has nothing to be computed from, as for a label with one class.
    **options
        Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Examples
    --------
    >>> import torch
    >>> from fastmetrics.integrations.torch import MultilabelMetrics
    >>> metrics = MultilabelMetrics(2, "roc_auc")
    >>> metrics.update(torch.tensor([[0.9, 0.7], [0.2, 0.8], [0.6, 0.4]]), torch.tensor([[1, 0], [0, 1], [1, 1]]))
    >>> metrics.compute()["roc_auc"].item(), metrics.table()["roc_auc"].to_pylist()
    (0.75, [1.0, 0.5])
    """

    _KIND = "multilabel"

    def __init__(
        self,
        num_labels: int,
        metrics: MetricLike | Iterable[MetricLike] = ("roc_auc", "average_precision"),
        average: Average | None = "macro",
        ignore_index: int | None = None,
        *,
        threshold: Thresholds | None = None,
        max_bins: int | None = None,
        from_logits: bool = False,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        **options: Unpack[HostOptions],
    ) -> None:
        settings = read_settings(max_bins, None, direction, nan_policy, on_undefined)
        super().__init__(num_labels, metrics, average, ignore_index, threshold, from_logits, settings, **options)
        self.num_labels = self._width


class MulticlassMetrics(MatrixRowMetric):
    """Exact metrics of each class against the rest, averaged. `table()` gives a row per class.

    ``accuracy``, ``balanced_accuracy``, ``mcc``, ``kappa``, ``log_loss`` and ``brier`` have scikit-learn's multiclass
    meaning, whatever the average. ``accuracy@k=5`` is the share of rows whose class is among their best five.

    Parameters
    ----------
    num_classes : int
        The length of the second or the last axis of the scores. Targets and predicted classes number its columns.
    metrics : str, list of str or dict
        Each written ``name[:option=value,...][@where]``, or made by `threshold_metric`. A dict names the results.
    average : {"macro", "weighted", "micro"} or None
        Over the classes alike, over the classes by their rows, or of all cells pooled. With `None`, ``ece`` is that of
        each row's best score, and any metric that needs an average is refused.
    ignore_index : int, optional
        A row with this target is absent, whatever its scores. If it is one of the classes, that class is left out of
        the averages and the table, and a row that is given to it is wrong.
    class_axis : int, optional
        Which axis of the scores holds the classes. Needed if both the second and the last could.
    threshold : None
        Any is refused: a metric of the 2x2 table calls each row's best score, unless it has an ``@`` such as
        ``f1@threshold=0.3``.
    max_bins : int, optional
        Bound the memory by folding each class into this many bins. Metrics of each row's best score stay exact.
    from_logits : bool, optional
        Whether to take a softmax of each row. Scores outside [0, 1] need it stated for any metric that a softmax would
        change, such as ``roc_auc``.
    direction : {"higher", "lower"}
        Which scores point to a class.
    nan_policy : {"raise", "omit"}
        What to do with rows that have a NaN.
    on_undefined : {"warn", "nan", "raise"}
        What to do when a metric has nothing to be computed from, as for a class without rows.
    **options
        Those of `torchmetrics.Metric`, such as `sync_on_compute`.

    Examples
    --------
    >>> import torch
    >>> from fastmetrics.integrations.torch import MulticlassMetrics
    >>> metrics = MulticlassMetrics(3, ["accuracy", "roc_auc"], from_logits=True)
    >>> metrics.update(torch.tensor([[2.0, 0, 0], [1, 0.5, 0], [0, 0, 3], [0, 2, 0]]), torch.tensor([0, 1, 2, 1]))
    >>> {name: value.item() for name, value in metrics.compute().items()}
    {'accuracy': 0.75, 'roc_auc': 1.0}
    """

    _KIND = "multiclass"

    def __init__(
        self,
        num_classes: int,
        metrics: MetricLike | Iterable[MetricLike] = ("roc_auc", "average_precision"),
        average: Literal["macro", "weighted", "micro"] | None = "macro",
        ignore_index: int | None = None,
        *,
        class_axis: int | None = None,
        threshold: Threshold | None = None,
        max_bins: int | None = None,
        from_logits: bool | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
        **options: Unpack[HostOptions],
    ) -> None:
        settings = read_settings(max_bins, None, direction, nan_policy, on_undefined)
        if class_axis is not None and not (isinstance(class_axis, int) and class_axis):
            raise InputError(f"class_axis is {class_axis!r}; pass an axis after the first, such as 1 or -1.")
        self.class_axis = class_axis  # first, since it shapes the states
        super().__init__(num_classes, metrics, average, ignore_index, threshold, from_logits, settings, **options)
        self.num_classes = self._width
