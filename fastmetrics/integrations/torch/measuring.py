"""What the binary and the matrix metrics share: their metrics, their settings, and the form of their values."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Unpack

import torch

from fastmetrics.data.columns import no_rows_error
from fastmetrics.data.scores import read_fraction
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.errors import InputError
from fastmetrics.integrations.torch.rows import is_broadcast
from fastmetrics.integrations.torch.states import HostOptions, RowMetric
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.custom import CustomMetric
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.streams.settings import Settings, read_settings


class MeasuringMetric(RowMetric):
    """Rows with a column of `weights`, and the metrics to take of them."""

    _SCALE_OPTION = "threshold"
    """The option without which scores outside [0, 1] may be refused."""

    # Older pickles lack these three.
    from_logits: bool | None = False
    ignore_index: int | None = None
    _custom_metrics: Mapping[str, Metric] = {}
    """Those that no text can spell. The others are held, and so pickled, as their `names` alone."""

    def __init__(
        self,
        metrics: MetricLike | Iterable[MetricLike],
        settings: Settings,
        ignore_index: int | None,
        from_logits: bool | None,
        **options: Unpack[HostOptions],
    ) -> None:
        super().__init__(**options)
        if not (ignore_index is None or isinstance(ignore_index, Integral)):
            raise InputError(f"ignore_index is {ignore_index!r}; pass the whole number that marks a target, or None.")
        wanted = read_metrics(metrics)
        self.names = list(wanted)
        self._custom_metrics = {key: metric for key, metric in wanted.items() if isinstance(metric, CustomMetric)}
        self.ignore_index = None if ignore_index is None else int(ignore_index)
        self.from_logits = from_logits
        self._settings = settings

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_settings": self._settings.stored()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state["_settings"], dict):
            self._settings = read_settings(**state["_settings"])
        if self.__dict__.pop("_may_warn_of_logits", False):  # how older pickles say that the option was not given
            setattr(self, self._SCALE_OPTION, None)

    def _metrics(self) -> dict[str, Metric]:
        return read_metrics([self._custom_metrics.get(name, name) for name in self.names])

    @property
    def higher_is_better(self) -> bool | None:
        """Whether higher values are better; `None` if the metrics disagree, or one is best near a value.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import BinaryMetrics
        >>> BinaryMetrics(["eer", "fpr@tpr=0.95"]).higher_is_better
        False
        """
        directions = {metric.better for metric in self._metrics().values()}
        if len(directions) != 1 or "nearer" in directions:
            return None
        return directions == {"higher"}

    @property
    def _works_on_device(self) -> bool:
        return self.device.type != "cpu" and not self.compute_on_cpu

    def _is_time_to_fold(self, pieces: list[torch.Tensor], fewest_rows: int) -> bool:
        """`pieces` have an entry for each row that waits."""
        max_bins = self._settings.max_bins
        if max_bins is None or self.device.type == "meta":
            return False
        return sum(piece.numel() for piece in pieces) >= max(fewest_rows, 2 * max_bins)

    def _as_scalars(self, values: Iterable[float]) -> list[torch.Tensor]:
        return [torch.tensor(value, dtype=torch.float64, device=self.device) for value in values]

    def _concatenate(self, name: str, pieces: list[torch.Tensor], device: torch.device) -> torch.Tensor:
        if name == "weights" and all(map(is_broadcast, pieces)):  # the ones of unweighted batches take no memory
            return pieces[0][:1].to(device).expand(sum(piece.numel() for piece in pieces))
        return super()._concatenate(name, pieces, device)

    def _without_rows(self, n_omitted: int, any_zero_weight: bool) -> list[float]:
        """One batch may have nothing to count, such as a batch of padding. A whole evaluation may not."""
        if not self._in_forward:
            raise no_rows_error(n_omitted, any_zero_weight and not n_omitted)
        return [math.nan] * len(self.names)


def check_thresholds_are_probabilities(metrics: Mapping[str, Metric], threshold: float | None) -> None:
    threshold = USUAL_THRESHOLD if threshold is None else threshold
    rule = "With from_logits=True the threshold is a probability."
    read_fraction(threshold, f"{rule} It", zero=True, one=True)
    for key, metric in metrics.items():
        if isinstance(metric, CellMetric):
            read_fraction(metric.fixed_threshold(threshold), f"{rule} In {key!r} it", zero=True, one=True)
