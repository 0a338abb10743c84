"""A multilabel or multiclass task in the store: a score for each row and column, and an average over the curves."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import torch

from fastmetrics.analysis.matrices import AVERAGES, Averaged, read_for
from fastmetrics.analysis.matrix_routes import (
    ByDistance,
    ByRow,
    Pooled,
    PooledTables,
    Route,
    TopClasses,
    TopLabel,
    route_of,
)
from fastmetrics.analysis.tabulating import check_by_column, tabulate
from fastmetrics.data.batches import Labelled
from fastmetrics.data.class_scores import refuse_rows_off_one
from fastmetrics.data.labelled import read_labelled
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import Scale
from fastmetrics.data.thresholds import USUAL_THRESHOLD
from fastmetrics.errors import InputError, check_choice, listing
from fastmetrics.integrations.torch.bins import MatrixBins
from fastmetrics.integrations.torch.rows import IGNORED, INVALID, MISSING, Rows
from fastmetrics.integrations.torch.states import HostOptions
from fastmetrics.integrations.torch.store import KINDS, SHARED_STATES, StoringMetric, bits, kind_of, shapes_error
from fastmetrics.metrics.metric import Metric, values_of
from fastmetrics.metrics.spelling import MetricLike, read_metrics
from fastmetrics.options import Options
from fastmetrics.results.group_tables import figures_of, group_table, join_figures
from fastmetrics.streams.settings import Settings
from fastmetrics.typing import Array, Average, Thresholds

if TYPE_CHECKING:
    import pyarrow as pa

ROW_STATES = {
    "scores": torch.int32,
    "wide_scores": torch.int64,
    "kinds": torch.uint8,
    "labels": torch.int8,
    "classes": torch.int32,
    "calls": torch.int32,
    "weights": torch.int64,
}
MOST_COLUMNS = 1 << 24  # class numbers are held as float32
NOT_ONE_HOT = math.inf
"""Held in place of a class number."""
OF_WHOLE_ROWS = (ByRow, TopClasses, TopLabel, ByDistance)


class MatrixRowMetric(StoringMetric[MatrixBins]):
    """All that `MultilabelMetrics` and `MulticlassMetrics` share."""

    _COLUMNS = ROW_STATES | SHARED_STATES
    _FOLD_ROWS = 1 << 12
    _KIND: Literal["multilabel", "multiclass"]
    _width: int
    average: Average | None
    class_axis: int | None = None
    _seen_axis: int | None = None
    """That of the classes in the latest batch whose shapes left no doubt."""

    def __init__(
        self,
        width: int,
        metrics: MetricLike | Iterable[MetricLike],
        average: Average | None,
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
        routes = [route_of(metric, self._KIND == "multiclass", None) for metric in self._metrics().values()]
        if average == "none" or (average is None and None in routes):
            raise InputError(f"average is {average!r}, but compute() gives scalars; table() has a value per column.")
        if average is not None:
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
        return read_labelled(
            labels, scores, Options(direction=self._settings.direction, from_logits=None), threshold=threshold
        )

    def _check_rows_are_kept(self, metrics: Mapping[str, Metric]) -> None:
        for key, metric in metrics.items():
            if self._route_of(metric) in OF_WHOLE_ROWS and self._settings.max_bins is not None:
                raise InputError(f"{key} needs whole rows, which max_bins does not keep; leave one of them out.")

    def _route_of(self, metric: Metric) -> type[Route] | None:
        return route_of(metric, self._KIND == "multiclass", self.average)

    def _rules(self) -> str:
        """All that shapes the states. Folded bins store it, so its form must stay."""
        settings = self._settings
        rules: list[object] = [self._KIND, self._width, self.ignore_index]
        if settings.max_bins is not None:
            rules += [settings.max_bins, settings.direction, settings.nan_policy]
            threshold = USUAL_THRESHOLD if self.threshold is None else self.threshold
            rules += [threshold, bool(self.from_logits), self.average == "micro"]
        return repr(rules)

    def _share_only_with(self, settings: object) -> None:
        super()._share_only_with(settings if self.class_axis in (None, 1) else (settings, self.class_axis))

    def _shape_of_rows(self, scores: torch.Tensor, labels: torch.Tensor) -> tuple[int, ...]:
        if scores.shape == labels.shape == (0,):
            return (0,)
        if self._is_predicted(scores, labels):
            if self._settings.max_bins is not None:
                raise InputError(
                    "preds holds predicted classes, and max_bins is for scores; pass those, or leave it out."
                )
            self._refuse_one_hot(scores, labels)
            return tuple(labels.shape)
        axis = self._axis_of_columns(scores, labels)
        return tuple(scores.shape[:axis] + scores.shape[axis + 1 :])

    def _is_predicted(self, scores: torch.Tensor, labels: torch.Tensor) -> bool:
        return self._KIND == "multiclass" and scores.shape == labels.shape and not scores.is_floating_point()

    def _refuse_one_hot(self, scores: torch.Tensor, labels: torch.Tensor) -> None:
        """Beside integers. Only a shape that could be read so makes this wait for the device."""
        for axis in {1, labels.ndim - 1} if labels.ndim > 1 and labels.numel() else ():
            if labels.shape[axis] == self._width and (labels.sum(axis) == 1).all() and (labels >= 0).all():
                advice = "If target is one-hot, pass preds.float(). If it holds tokens, flatten both."
                raise shapes_error(scores, labels, advice, is_transposed=False)

    def _axis_of_columns(self, scores: torch.Tensor, labels: torch.Tensor) -> int:
        width, shape = self._width, scores.shape
        if self._KIND == "multilabel":
            if shape[1:2] == (width,) and labels.shape == shape:
                return 1
            is_reordered = labels.shape != shape and sorted(labels.shape) == sorted(shape)
            advice = f"Pass both with the shape (N, {width}, ...), which has the labels along the second axis."
            raise shapes_error(scores, labels, advice, is_reordered or self._has_columns_elsewhere(shape))

        stated = self.class_axis
        tried = {1, len(shape) - 1} if stated is None else {stated if stated > 0 else len(shape) + stated}
        axes = [
            axis
            for axis in tried
            if 0 < axis < len(shape)
            and shape[axis] == width
            and labels.shape in (shape, shape[:axis] + shape[axis + 1 :])
        ]
        if len(axes) == 1:
            return axes[0]
        if not axes:
            advice = (
                f"Pass scores of the shape (N, {width}, ...) or (N, ..., {width}), or predicted classes as integers; "
                "and class numbers of the shape (N, ...)."
            )
            raise shapes_error(scores, labels, advice, self._has_columns_elsewhere(shape))
        if self._seen_axis is None:
            advice = "The classes may lie along the second axis or the last; create the metric with class_axis=1 or -1."
            raise shapes_error(scores, labels, advice, is_transposed=False)
        return self._seen_axis % len(shape)

    def _has_columns_elsewhere(self, shape: torch.Size) -> bool:
        return len(shape) > 1 and shape[1] != self._width and self._width in shape

    def _hold(self, scores: torch.Tensor, labels: torch.Tensor) -> None:
        """Row by row. The scores go to the column of their width, and `kinds` has the type of each row."""
        device = self._device
        if self._is_predicted(scores, labels):
            self._append(calls=bits(scores, device, torch.float32), classes=bits(labels, device, torch.float32))
            return
        axis = self._axis_of_columns(scores, labels)
        if scores.ndim > 2:
            self.__dict__["_seen_axis"] = 1 if axis == 1 else -1  # Module.__setattr__ is slow
        kind = kind_of(scores.dtype)
        column, dtype = _home_of(kind)
        kinds = torch.full((scores.numel() // self._width,), list(KINDS).index(kind), dtype=torch.uint8, device=device)
        self._append(**{column: bits(_columns_last(scores, axis), device, dtype)}, kinds=kinds)
        if self._KIND == "multilabel":
            self._append(labels=_label_codes(labels.to(device), self.ignore_index))
        else:
            classes = _classes_of_one_hot(labels, axis) if labels.shape == scores.shape else labels
            self._append(classes=bits(classes, device, torch.float32))

    def _held(self) -> tuple[torch.Tensor, torch.Tensor, Scale]:
        states = {name: self._joined(name) for name in ROW_STATES}
        length, width = len(states["kinds"]), self._width
        if len(states["calls"]):
            if length:
                raise InputError("Some batches held scores and some predicted classes; pass one kind in all of them.")
            calls, classes = (states[name].view(torch.float32) for name in ("calls", "classes"))
            return calls.unsqueeze(1), classes, self._scale_of([], [])
        n_scores = len(states["scores"]) + len(states["wide_scores"])
        if not n_scores == length * width == len(states["labels"]) + len(states["classes"]) * width:
            raise MatrixBins.foreign_error()
        scores, scale = self._scores_in(states)
        if self._KIND == "multilabel":
            return scores, states["labels"].view(length, width), scale
        return scores, states["classes"].view(torch.float32), scale

    def _scores_in(self, states: Mapping[str, torch.Tensor]) -> tuple[torch.Tensor, Scale]:
        kinds = states["kinds"]
        seen = {code: list(KINDS)[code] for code in kinds.unique().tolist()}
        is_wide = torch.tensor([kind.itemsize == 8 for kind in KINDS], device=kinds.device)[kinds.long()]
        blocks = {}
        for code, kind in seen.items():
            column, dtype = _home_of(kind)
            rows = states[column].view(dtype).view(-1, self._width)
            blocks[code] = rows if len(seen) == 1 else rows[kinds[is_wide == (kind.itemsize == 8)] == code]
        scale = self._scale_of(seen.values(), [block for block in blocks.values() if not block.is_floating_point()])
        if len(seen) == 1:
            return blocks.popitem()[1], scale
        scores = kinds.new_empty((len(kinds), self._width), dtype=getattr(torch, scale.dtype.name))
        for code, block in blocks.items():
            scores[kinds == code] = block.to(scores.dtype)
        return scores, scale

    def _labelled(self, rows: Rows) -> Rows:
        rows = rows._replace(threshold=self._thresholds, from_logits=bool(self.from_logits))
        if self._KIND == "multiclass":
            _check_classes(rows.labels, self._width)
            n_predicted = self._width if rows.scores.shape[1] == 1 else 0
            return rows._replace(labels=rows.labels.long(), n_predicted=n_predicted)
        flags = rows.labels.view(torch.bool) if rows.present is None else rows.labels == 1
        return rows._replace(labels=flags, scale=replace(rows.scale, logits=rows.from_logits))

    def _empty_bins(self) -> MatrixBins:
        return MatrixBins(
            self._width,
            self._settings,
            self._rules(),
            self._thresholds,
            has_classes=self._KIND == "multiclass",
            logits=bool(self.from_logits),
            pools=self.average == "micro",
        )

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
        return self._results()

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

    def _measure(self, source: Rows | MatrixBins, metrics: Mapping[str, Metric]) -> dict[str, float]:
        self._check_rows_are_kept(metrics)
        self._check_scale(source, metrics)
        average, on_undefined = self.average, self._settings.on_undefined
        values = {}
        if isinstance(source, Rows):
            on_host = {
                key: metric
                for key, metric in metrics.items()
                if _is_for_host(source) or self._route_of(metric) in (ByRow, TopLabel, ByDistance)
            }
            values = Averaged(self._on_host(source), on_host, average, on_undefined).values() if on_host else {}
            metrics = {key: metric for key, metric in metrics.items() if key not in on_host}
            if not metrics:
                return values

        plan = Averaged(self._with_columns(self._stand_in()), metrics, average, on_undefined)
        self._check_distributions(source, metrics)
        matrix = source.read_for(metrics)
        of_cells, of_curves = {}, {}
        for key, metric in metrics.items():
            if self._route_of(metric) is TopClasses:
                assert isinstance(source, Rows) and metric.top_classes
                values[key] = source.top_k_accuracy(metric.top_classes)
            elif self._route_of(metric) in (Pooled, PooledTables):
                of_cells[key] = metric
            else:
                of_curves[key] = metric
        if of_cells:
            values |= values_of(matrix.pooled(self._columns), of_cells, on_undefined)
        batches = matrix.map_columns(lambda sample: plan.averaging.parts(sample, of_curves)) if of_curves else []
        for key, metric in of_curves.items():
            values[key] = plan.averaging.settled(metric, np.concatenate([batch[key] for batch in batches], axis=-1))
        return values

    def _on_host(self, rows: Rows) -> Labelled:
        labelled = self._with_columns(rows.on_host())
        return replace(labelled, rows=labelled.rows._replace(n_omitted=rows.n_omitted))

    def _with_columns(self, labelled: Labelled) -> Labelled:
        judged = np.zeros(labelled.scores.width, bool)  # which is greater where a prediction is no class
        judged[self._columns] = True
        return replace(labelled, judged=None if judged.all() else judged, are_named=False)

    def _table(self, metrics: Mapping[str, Metric]) -> "pa.Table":
        source, on_undefined = self._source(), self._settings.on_undefined
        check_by_column(metrics, self._KIND)
        self._check_scale(source, metrics)
        if isinstance(source, Rows) and _is_for_host(source):
            return tabulate(Data({None: self._on_host(source)}, on_undefined=on_undefined), metrics).table
        figures = join_figures(source.read_for(metrics).map_columns(lambda sample: figures_of(sample, metrics)))
        return group_table(self._columns.tolist(), figures.take(self._columns), source.n_omitted, on_undefined)

    def _check_scale(self, source: Rows | MatrixBins, metrics: Mapping[str, Metric]) -> None:
        """Scores outside [0, 1] may need an option that was not given. Their range is all that decides it."""
        stated = self.threshold if self._KIND == "multilabel" else self.from_logits
        has_scores = not (isinstance(source, Rows) and source.n_predicted)
        if has_scores and stated is None and not self.from_logits:
            read_for(self._stand_in(score_range=source.score_range()), metrics)

    def _check_distributions(self, source: Rows | MatrixBins, metrics: Mapping[str, Metric]) -> None:
        """As `Averaged` does, for the routes that give it no rows."""
        losses = [key for key, metric in metrics.items() if metric.over_classes and metric.needs_probabilities]
        if losses and self._KIND == "multiclass" and not self.from_logits:
            refuse_rows_off_one(source.n_off_one, losses[0])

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


def _home_of(kind: torch.dtype) -> tuple[str, torch.dtype]:
    """The column that holds such scores, and their type there."""
    return "wide_scores" if kind.itemsize == 8 else "scores", torch.float32 if kind.itemsize < 4 else kind


def _is_for_host(rows: Rows) -> bool:
    """Predicted classes need no sort, and are few bytes to move."""
    return not rows.on_device or rows.n_predicted > 0


def _columns_last(batch: torch.Tensor, axis: int = 1) -> torch.Tensor:
    """Each place along the other axes is then a row."""
    return batch if axis == batch.ndim - 1 else batch.movedim(axis, -1)


def _classes_of_one_hot(labels: torch.Tensor, axis: int) -> torch.Tensor:
    """No value is waited for."""
    is_one = labels == 1
    is_one_hot = (is_one.sum(axis) == 1) & ((labels != 0).sum(axis) == 1)
    return is_one.byte().argmax(axis).float().masked_fill(~is_one_hot, NOT_ONE_HOT)


def _label_codes(labels: torch.Tensor, ignore_index: int | None) -> torch.Tensor:
    """A byte for each cell of a multilabel target, row by row. No value is waited for."""
    if labels.dtype == torch.uint16:  # which torch can hardly compute with
        labels = labels.int()
    if labels.is_floating_point():
        codes = labels.where((labels == 0) | (labels == 1), INVALID).masked_fill(labels.isnan(), MISSING)
    elif labels.dtype == torch.bool:
        codes = labels.to(torch.int8)
    else:
        codes = labels.clamp(-1 if labels.is_signed() else 0, INVALID)
    if ignore_index is not None and _can_hold(labels.dtype, ignore_index):
        codes = codes.masked_fill(labels == ignore_index, IGNORED)
    return _columns_last(codes).to(torch.int8, copy=True, memory_format=torch.contiguous_format).view(-1)


def _can_hold(dtype: torch.dtype, number: int) -> bool:
    """torch would compare with a number that wraps round, so that -1 matched 255."""
    if dtype == torch.bool:
        return number in (0, 1)
    return dtype.is_floating_point or torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max


def _check_classes(classes: torch.Tensor, width: int) -> None:
    is_a_class = (classes >= 0) & (classes < width) & (classes == classes.floor())
    outside = classes[~is_a_class].unique().tolist()
    if NOT_ONE_HOT in outside:
        raise InputError(
            "target has the shape of the scores, but not a single 1 among zeros in each row. Pass class numbers or, "
            "for many labels, use MultilabelMetrics."
        )
    if outside:
        shown = [int(label) if label.is_integer() else label for label in outside]
        raise InputError(
            f"target holds {listing(shown)}, but the classes are 0 to {width - 1}. Correct it or, if it marks rows to "
            "leave out, pass it as ignore_index."
        )
