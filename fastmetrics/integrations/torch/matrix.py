"""The rows of a multilabel or multiclass task as tensors: how they are held, folded into bins, and measured."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import torch

from fastmetrics.analysis.matrices import AVERAGES, Averaged, read_for
from fastmetrics.data.batches import Labelled
from fastmetrics.data.columns import no_rows_error
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.options import Options
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.errors import InputError, check_choice
from fastmetrics.integrations.torch import matrix_rows as matrices
from fastmetrics.integrations.torch.matrix_bins import MatrixBins
from fastmetrics.integrations.torch.matrix_samples import HostMatrix, MatrixKind, MatrixRows
from fastmetrics.integrations.torch.measuring import MeasuringMetric, check_thresholds_are_probabilities
from fastmetrics.integrations.torch.rows import Batch, read_tensor, read_weights, weight_bits
from fastmetrics.integrations.torch.states import HostOptions
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric, values_of
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.results.group_tables import Figures, figures_of, group_table, join_figures
from fastmetrics.streams.settings import Settings
from fastmetrics.typing import Average, Thresholds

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
    """A number, a list with one per label, or `None` for the default."""

    def __init__(
        self,
        width: int,
        metrics: MetricLike | Iterable[MetricLike],
        average: Average,
        ignore_index: int | None,
        threshold: Thresholds | None,
        from_logits: bool | None,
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
        if from_logits and self._KIND == "multiclass" and settings.direction == "lower":
            raise InputError("A softmax favours the highest logit, but direction is 'lower'; pass -preds instead.")
        self._width = int(width)
        self.average = average
        read = self._stand_in(threshold).threshold  # which refuses any for classes
        self.threshold = None if threshold is None else np.asarray(read).tolist()
        self._check_thresholds(self._metrics())
        self._check_rows_are_kept(self._metrics())
        self._share_only_with(self._rules())

    def _stand_in(self, threshold: Thresholds | None = None, score_range: Sequence[float] | None = None) -> Labelled:
        """Rows of this kind and width, for the parts of the API that read options beside the data."""
        scores = np.eye(1, self._width) if score_range is None else np.outer(score_range, np.ones(self._width))
        labels = np.zeros(scores.shape if self._KIND == "multilabel" else len(scores), int)
        return read_labelled(labels, scores, Options(from_logits=None), threshold=threshold)

    def _check_rows_are_kept(self, metrics: Mapping[str, Metric]) -> None:
        for key, metric in metrics.items():
            if self._KIND == "multiclass" and metric.top_classes and self._settings.max_bins is not None:
                raise InputError(f"{key} needs whole rows, which max_bins does not keep; leave one of them out.")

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
            threshold = USUAL_THRESHOLD if self.threshold is None else self.threshold
            rules += [threshold, bool(self.from_logits), self.average == "micro"]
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
        if not self._is_time_to_fold(self.kinds, FOLD_ROWS):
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
            A class that is `ignore_index` has no row.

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
            return self._table(wanted)

    def _values(self) -> list[float]:
        source = self._source()
        if source.is_empty:
            return self._without_rows(source.n_omitted, any_zero_weight=False)
        metrics = self._metrics()
        self._check_rows_are_kept(metrics)
        self._check_scale(source, metrics)
        on_undefined = self._settings.on_undefined
        matrix: HostMatrix | MatrixRows | MatrixBins
        if isinstance(source, MatrixRows) and (self.average == "samples" or not self._works_on_device):
            plan = Averaged(source.on_host(), metrics, self.average, on_undefined)
            if len(self._columns) == self._width:
                return list(plan.values().values())
            matrix = HostMatrix(plan.labelled)
        else:
            plan = Averaged(self._stand_in(), metrics, self.average, on_undefined)
            self._check_distributions(source, metrics)
            matrix = source.read_for(metrics) if isinstance(source, MatrixRows) else source

        values = values_of(matrix.pooled(self._columns), plan.of_cells, on_undefined) if plan.of_cells else {}
        if plan.of_curves:
            values |= self._averages(matrix, plan)
        for key, metric in plan.of_ranks.items():
            assert isinstance(source, MatrixRows) and metric.top_classes
            values[key] = source.top_k_accuracy(metric.top_classes)
        return [values[name] for name in self.names]

    def _averages(self, matrix: HostMatrix | MatrixRows | MatrixBins, plan: Averaged) -> dict[str, float]:
        batches = matrix.map_columns(lambda sample: plan.by_curve.parts(sample, plan.of_curves))
        values = {}
        for key, metric in plan.of_curves.items():
            parts = np.concatenate([batch[key] for batch in batches], axis=-1)
            is_of_all_classes = plan.by_curve.form_of(metric)  # such as kappa, which counts calls of an ignored class
            values[key] = plan.by_curve.settled(metric, parts if is_of_all_classes else parts[:, self._columns])
        return values

    def _table(self, metrics: Mapping[str, Metric]) -> "pa.Table":
        source = self._source()
        if source.is_empty:
            raise no_rows_error(source.n_omitted)
        for key, metric in metrics.items():
            if self._KIND == "multiclass" and metric.top_classes:
                raise InputError(f"{key} is one figure for all the classes; pass other metrics to table().")
        self._check_scale(source, metrics)
        matrix: HostMatrix | MatrixRows | MatrixBins = source
        if isinstance(source, MatrixRows):
            on_device = self._works_on_device
            matrix = source.read_for(metrics) if on_device else HostMatrix(read_for(source.on_host(), metrics))
        figures = join_figures(matrix.map_columns(lambda sample: figures_of(sample, metrics)))
        columns = self._columns
        kept = Figures(*({name: values[columns] for name, values in part.items()} for part in figures))
        return group_table(columns.tolist(), kept, source.n_omitted, self._settings.on_undefined)

    def _check_scale(self, source: MatrixRows | MatrixBins, metrics: Mapping[str, Metric]) -> None:
        """Scores outside [0, 1] may need an option that was not given. Their range is all that decides it."""
        if not self.from_logits and getattr(self, self._SCALE_OPTION) is None:
            read_for(self._stand_in(score_range=source.score_range()), metrics)

    def _check_distributions(self, source: MatrixRows | MatrixBins, metrics: Mapping[str, Metric]) -> None:
        """As `Averaged` does, for the routes that give it no rows."""
        losses = [key for key, metric in metrics.items() if metric.over_classes and metric.needs_probabilities]
        if losses and self._KIND == "multiclass" and not self.from_logits:
            source.check_distributions(losses[0])

    @property
    def _columns(self) -> Array:
        """Those that are averaged and listed: all but a class that is ignored."""
        columns = np.arange(self._width)
        return columns[columns != self.ignore_index] if self._KIND == "multiclass" else columns

    @property
    def _thresholds(self) -> Any:
        """As `Labelled` holds them. Where the default does not suit the scores, `_check_scale` refuses it."""
        if self._KIND == "multiclass":
            return np.nan
        if self.threshold is None:
            return USUAL_THRESHOLD
        return np.array(self.threshold, object) if np.ndim(self.threshold) else self.threshold

    def _source(self) -> MatrixRows | MatrixBins:
        if self._settings.max_bins is not None:
            return self._bins()
        if self._joined("folded_sizes").numel():
            raise matrices.foreign_state_error()
        return self._rows()

    def _bins(self) -> MatrixBins:
        pools = self.average == "micro"
        logits = bool(self.from_logits)
        bins = MatrixBins(self._KIND, self._width, self._settings, self._rules(), self._thresholds, logits, pools)
        sizes = self._joined("folded_sizes").tolist()
        if sizes:
            bins.absorb([record.numpy().tobytes() for record in self._joined("folded").cpu().split(sizes)])
        rows = self._rows()
        bins.n_omitted += rows.n_omitted
        if not rows.is_empty:
            bins.add(rows.on_host())
        return bins

    def _rows(self) -> MatrixRows:
        columns = {name: self._joined(name) for name in ROW_STATES}
        return matrices.read_rows(
            columns, self._KIND, self._width, self._settings, self.ignore_index, self.from_logits, self._thresholds
        )
