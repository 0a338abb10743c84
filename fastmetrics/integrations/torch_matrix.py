"""The rows of a multilabel or multiclass task as tensors: how they are held, folded into bins, and measured."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import torch

from fastmetrics.api.averages import AVERAGES, Averaged
from fastmetrics.api.labels import table_of_labelled
from fastmetrics.errors import InputError, check_choice, warn
from fastmetrics.inputs.columns import no_rows_error
from fastmetrics.inputs.labelled import Labelled, read_labelled, warn_unless_distributions
from fastmetrics.inputs.scores import scale_for
from fastmetrics.integrations import torch_matrix_rows as matrices
from fastmetrics.integrations.torch_matrix_bins import MatrixBins
from fastmetrics.integrations.torch_matrix_samples import MatrixKind, MatrixRows
from fastmetrics.integrations.torch_measuring import MeasuringMetric, check_thresholds_are_probabilities
from fastmetrics.integrations.torch_rows import Batch, read_tensor, read_weights, weight_bits
from fastmetrics.integrations.torch_states import HostOptions
from fastmetrics.metrics.metric import Metric, uses_call_threshold, values_of
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.results.group_tables import figures_of, group_table, join_figures
from fastmetrics.streams.settings import Settings
from fastmetrics.typing import Average, Direction, Thresholds

if TYPE_CHECKING:
    import pyarrow as pa

ROW_STATES = {
    "scores": torch.int32,
    "wide_scores": torch.int64,
    "kinds": torch.uint8,
    "labels": torch.int8,
    "classes": torch.int32,
    "weights": torch.int64,
}
BIN_STATES = {"folded": torch.uint8, "folded_sizes": torch.int64}
FOLD_ROWS = 1 << 12  # fewer would not repay a pass over every column's bins
MOST_COLUMNS = 1 << 24  # class numbers are held as float32


class MatrixRowMetric(MeasuringMetric):
    """All that `MultilabelMetrics` and `MulticlassMetrics` share."""

    _COLUMNS = ROW_STATES | BIN_STATES
    _KIND: MatrixKind
    _width: int
    average: Average
    threshold: Any
    """A number, or a list with one per label."""

    def __init__(
        self,
        width: int,
        metrics: MetricLike | Iterable[MetricLike],
        average: Average,
        ignore_index: int | None,
        threshold: Thresholds,
        from_logits: bool,
        settings: Settings,
        **options: Unpack[HostOptions],
    ) -> None:
        super().__init__(metrics, settings, ignore_index, from_logits, **options)
        name, fewest = ("num_labels", 1) if self._KIND == "multilabel" else ("num_classes", 2)
        if not (isinstance(width, Integral) and fewest <= width <= MOST_COLUMNS):
            raise InputError(f"{name} is {width!r}; pass a whole number from {fewest} to {MOST_COLUMNS:,}.")
        if average is None or average == "none":
            raise InputError(f"average is {average!r}, but compute() gives scalars; table() has a value per column.")
        check_choice("average", average, AVERAGES[self._KIND])
        if average == "samples" and settings.max_bins is not None:
            raise InputError("average='samples' needs whole rows, which max_bins does not keep; leave one of them out.")
        self._width = int(width)
        self.average = average
        self.threshold = threshold
        if self._KIND == "multilabel":
            self.threshold = np.asarray(self._stand_in().threshold).tolist()
        else:
            self._stand_in()  # which refuses a threshold
            self.threshold = 0.5
        self._check_thresholds(self._metrics())
        self._share_only_with(self._rules())

    def _stand_in(self) -> Labelled:
        """One row of this kind and width, for the parts of the API that read options beside the data."""
        scores = np.eye(1, self._width)
        labels = scores if self._KIND == "multilabel" else np.zeros(1, int)
        return read_labelled(labels, scores, vector_kind="multiclass", threshold=self.threshold)

    def _check_thresholds(self, metrics: Mapping[str, Metric]) -> None:
        if self.from_logits:
            for threshold in set(np.ravel(self.threshold).tolist()):
                check_thresholds_are_probabilities(metrics, threshold)

    def _rules(self) -> str:
        """All that shapes the states. Folded bins store it, so its form must stay."""
        settings = self._settings
        rules: list[object] = [self._KIND, self._width, self.ignore_index]
        if settings.max_bins is not None:
            rules += [settings.max_bins, settings.direction, settings.nan_policy]
            rules += [self.threshold, bool(self.from_logits), self.average == "micro"]
        return repr(rules)

    def update(self, preds: Batch, target: Batch, weight: Batch | None = None) -> None:
        """Copy a batch in, without waiting for the device. If it is refused, the earlier rows stay.

        Only shapes are checked here, and values by `compute`. With `max_bins`, an update that fills the buffer folds
        it into bins on the CPU, which waits and checks the values.

        Parameters
        ----------
        preds : Tensor of shape (N, K, ...)
            A score for each of the K labels or classes. Each place along further axes is a row of its own.
        target : Tensor
            For labels, 0 or 1 in the shape of `preds`. For classes, their numbers in the shape (N, ...).
        weight : Tensor of shape (N,) or (N, ...), optional
            A row of weight zero is absent, whatever its targets and scores.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import MulticlassMetrics
        >>> metrics = MulticlassMetrics(2, "accuracy")
        >>> metrics.update([[0.9, 0.1], [0.6, 0.4]], [0, 1], weight=[3, 1])
        >>> metrics.compute()["accuracy"].item()
        0.75
        """
        scores = read_tensor(preds, "preds")
        labels = read_tensor(target, "target")
        if scores.shape == labels.shape == (0,):
            return
        matrices.check_shapes(self._KIND, self._width, scores, labels)
        weights = read_weights(weight, (len(scores), *scores.shape[2:]))
        if not scores.numel():
            return
        with self._all_or_nothing():
            self._follow(scores.device)
            self._hold(scores, labels.to(scores.device), weights)
            if not self._in_forward:
                self._tidy()

    def _hold(self, scores: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor | None) -> None:
        length = scores.numel() // self._width
        self._append(**matrices.score_pieces(scores), weights=weight_bits(weights, length, scores.device))
        if self._KIND == "multilabel":
            self._append(labels=matrices.label_codes(labels, self.ignore_index))
        else:
            self._append(classes=labels.reshape(-1).to(torch.float32, copy=True).view(torch.int32))

    def _tidy(self) -> None:
        super()._tidy()
        max_bins = self._settings.max_bins
        if max_bins is None or self.device.type == "meta":
            return
        if sum(piece.numel() for piece in self.kinds) < max(FOLD_ROWS, 2 * max_bins):
            return
        records = self._bins().to_records()
        for name in ROW_STATES:
            setattr(self, name, [])
        self.folded = [torch.frombuffer(bytearray().join(records), dtype=torch.uint8).to(self.device)]
        self.folded_sizes = [torch.tensor([len(record) for record in records], device=self.device)]

    def compute(self) -> dict[str, torch.Tensor]:
        """Measure all rows so far, on all ranks. The rows stay.

        Returns
        -------
        dict of str to Tensor
            A float64 scalar for each metric, under the name that it was asked for by.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import MultilabelMetrics
        >>> metrics = MultilabelMetrics(2, "recall", threshold=[0.5, 0.3])
        >>> metrics.update([[0.9, 0.4], [0.4, 0.8]], [[1, 1], [1, 1]])
        >>> metrics.compute()["recall"].item()
        0.75
        """
        values = [math.nan] * len(self.names) if self.device.type == "meta" else self._values()
        return dict(zip(self.names, self._as_scalars(values)))

    def table(self, metrics: MetricLike | Iterable[MetricLike] | None = None) -> "pa.Table":
        """The figures of each label or class, over all rows so far. Like `compute`, every rank must call it.

        Parameters
        ----------
        metrics : str or list of str, optional
            Any metrics in place of the object's own, such as ``"f1@best"`` for the best threshold of each label.

        Returns
        -------
        pyarrow.Table
            A row per column: ``group`` (its number), ``n_pos``, ``n_neg`` and the metrics, with ``<metric>_threshold``
            for one that chooses a cut-point. With `from_logits` that is a probability. An undefined value is NaN.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import MultilabelMetrics
        >>> metrics = MultilabelMetrics(2)
        >>> metrics.update([[0.9, 0.7], [0.2, 0.8], [0.6, 0.4]], [[1, 0], [0, 1], [1, 1]])
        >>> metrics.table("f1@best")["f1@best_threshold"].to_pylist()
        [0.6, 0.4]
        """
        wanted = self._metrics() if metrics is None else read_metrics(metrics)
        self._check_thresholds(wanted)
        if self.device.type == "meta":
            raise InputError("The metric's rows are on the meta device, and so have no values to make a table of.")
        gathers = self.sync_on_compute and not self._is_synced
        with self.sync_context(self.dist_sync_fn, should_sync=gathers, should_unsync=gathers):
            table = self._table(wanted)
        return _with_probabilities(table, wanted, self._settings.direction) if self._holds_log_odds else table

    def _values(self) -> list[float]:
        source = self._source()
        if source.is_empty:
            return self._without_rows(source.n_omitted, any_zero_weight=False)
        metrics = self._metrics()
        self._warn_of_logits(source, metrics)
        on_undefined = self._settings.on_undefined
        if isinstance(source, MatrixRows) and (self.average == "samples" or not self._works_on_device):
            return list(Averaged(source.on_host(), metrics, self.average, on_undefined).values().values())
        if isinstance(source, MatrixRows):
            self._warn_unless_distributions(source)
        plan = Averaged(self._stand_in(), metrics, self.average, on_undefined)
        values = values_of(source.pooled(), plan.of_cells, on_undefined) if plan.of_cells else {}
        if plan.of_curves:
            batches = [plan.by_curve.parts(sample, plan.of_curves) for sample in source.by_column()]
            for key, metric in plan.of_curves.items():
                values[key] = plan.by_curve.settled(metric, np.concatenate([batch[key] for batch in batches], axis=-1))
        return [values[name] for name in self.names]

    def _table(self, metrics: Mapping[str, Metric]) -> "pa.Table":
        source = self._source()
        if source.is_empty:
            raise no_rows_error(source.n_omitted)
        self._warn_of_logits(source, metrics)
        on_undefined = self._settings.on_undefined
        if isinstance(source, MatrixRows) and not self._works_on_device:
            return table_of_labelled(source.on_host(), metrics, on_undefined)
        figures = join_figures([figures_of(sample, metrics) for sample in source.by_column()])
        return group_table(list(range(self._width)), figures, source.n_omitted, on_undefined)

    def _warn_of_logits(self, source: MatrixRows | MatrixBins, metrics: Mapping[str, Metric]) -> None:
        if not self._may_warn_of_logits:
            return
        if self._KIND == "multilabel":
            if uses_call_threshold(metrics):
                self._warn_of_default_threshold(metrics, *source.score_range())
            return
        ranking = [key for key, metric in metrics.items() if metric.ranks_only and not metric.uses_call_threshold]
        lowest, highest = source.score_range() if ranking else (0, 1)
        if lowest < 0 or highest > 1:
            warn(
                f"{ranking[0]} takes each class's scores as they are, but they run from {lowest:.3g} to {highest:.3g}, "
                "and a softmax would change their order. Pass from_logits=True if they are logits, or else False."
            )
            self._may_warn_of_logits = False

    def _warn_unless_distributions(self, rows: MatrixRows) -> None:
        """As `Averaged` does, for the routes that give it no rows."""
        losses = [key for key, metric in self._metrics().items() if metric.over_classes and metric.needs_probabilities]
        if losses and self._KIND == "multiclass" and not self.from_logits:
            warn_unless_distributions(rows.on_host(), losses[0])

    @property
    def _holds_log_odds(self) -> bool:
        return bool(self.from_logits) and self._KIND == "multilabel"

    @property
    def _thresholds(self) -> Any:
        """As `Labelled` holds them."""
        if self._KIND == "multiclass":
            return np.nan
        return np.array(self.threshold, object) if np.ndim(self.threshold) else self.threshold

    def _source(self) -> MatrixRows | MatrixBins:
        if self._settings.max_bins is not None:
            return self._bins()
        if self._joined("folded_sizes").numel():
            raise matrices.foreign_state_error()
        return self._rows()

    def _bins(self) -> MatrixBins:
        pools = self.average == "micro"
        bins = MatrixBins(self._width, self._settings, self._rules(), self._thresholds, self._holds_log_odds, pools)
        sizes = self._joined("folded_sizes").tolist()
        if sizes:
            bins.absorb([record.numpy().tobytes() for record in self._joined("folded").cpu().split(sizes)])
        rows = self._rows()
        bins.n_omitted += rows.n_omitted
        if not rows.is_empty:
            self._warn_unless_distributions(rows)
            bins.add(rows.on_host())
        return bins

    def _rows(self) -> MatrixRows:
        columns = {name: self._joined(name) for name in ROW_STATES}
        return matrices.read_rows(
            columns, self._KIND, self._width, self._settings, self.ignore_index, self.from_logits, self._thresholds
        )


def _with_probabilities(table: "pa.Table", metrics: Mapping[str, Metric], direction: Direction) -> "pa.Table":
    """The chosen thresholds are log odds, while the option `threshold` takes probabilities."""
    for name in {f"{key}_threshold" for key in metrics}.intersection(table.column_names):
        probabilities = [_probability_that_calls(logit, direction) for logit in table[name].to_pylist()]
        table = table.set_column(table.column_names.index(name), name, [probabilities])
    return table


def _probability_that_calls(logit: float, direction: Direction) -> float:
    """Rounding must not make the threshold stricter than the score that it was chosen at."""
    if math.isnan(logit):
        return logit
    scale = replace(scale_for(np.dtype(float), direction), logits=True)
    scores = np.array([logit])
    probability = scale.probabilities(scores).item()
    step = math.ulp(probability) if direction == "lower" else -math.ulp(probability)
    while not scale.called(scores, probability).item():
        probability = min(max(probability + step, 0.0), 1.0)
        step *= 2
    return probability
