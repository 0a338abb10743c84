"""`Rows`: a metric's rows once they are checked, and their columns as samples, on their device or on the CPU."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from fastmetrics.data.batches import Labelled
from fastmetrics.data.class_scores import rows_off_one, through_softmax
from fastmetrics.data.columns import Columns, missing_error
from fastmetrics.data.labelled import read_scored
from fastmetrics.data.predicted_classes import read_predicted
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.data.shapes import Given
from fastmetrics.data.thresholds import pooled_threshold
from fastmetrics.data.vectors import Vector
from fastmetrics.data.weights import keep_rows
from fastmetrics.errors import InputError
from fastmetrics.integrations.torch.device import DeviceSample, called_at
from fastmetrics.integrations.torch.states import is_broadcast
from fastmetrics.metrics.metric import Metric
from fastmetrics.options import Options
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.segments import Segments
from fastmetrics.samples.whole import Whole
from fastmetrics.streams.store import outline_of
from fastmetrics.typing import Array, NanPolicy

Result = TypeVar("Result")

DEVICE_BATCH_CELLS = 1 << 22  # a sort and its sums take about a hundred bytes a cell
SAFE_WEIGHT = 1e280  # well inside what the checks on the CPU allow, for any number of rows

# A multilabel target is held in a byte: 0, 1, one of these, or any other number if it was invalid.
INVALID = 2
MISSING = 3
IGNORED = 4
MOST_REPEATED = 0.1
"""Of the entries. A sampler repeats fewer, or else the model gives them the same scores."""
HALF_ROUNDING = 0.01


class Rows(NamedTuple):
    """The rows that count. There may be none. A binary task is a matrix of labels with one column."""

    scores: torch.Tensor
    labels: torch.Tensor
    """For labels, a flag per cell. For classes, each row's column."""
    scale: Scale
    weights: torch.Tensor | None = None
    present: torch.Tensor | None = None
    """For labels, a flag per cell, unless all are there."""
    n_omitted: int = 0
    any_zero_weight: bool = False
    on_device: bool = False
    """Whether they are measured where they lie, by torch."""
    found: tuple[Any, ...] = ()
    """The distinct targets of a binary task."""
    threshold: Any = math.nan
    from_logits: bool = False
    top_columns: torch.Tensor | None = None
    """For classes, once `read_for` their metrics: each row's best column."""
    n_predicted: int = 0
    """The number of classes, if the one column of scores holds each row's predicted class."""

    @property
    def has_classes(self) -> bool:
        return self.labels.ndim == 1

    @property
    def is_empty(self) -> bool:
        return not len(self.scores) or (self.present is not None and not self.present.any())

    def outline(self) -> Columns:
        """A lone column, as `Store.outline` gives it."""
        return Columns(np.empty(0, bool), outline_on_host(self.scores, self.on_device), self.scale, found=self.found)

    def column(self, scale: Scale, threshold: float) -> Sample:
        """A lone column, read on this scale."""
        if self.on_device:
            return self._replace(scale=scale, threshold=threshold)._columns(slice(0, 1))
        return Whole(self.column_on_host()._replace(scale=scale), threshold)

    def column_on_host(self) -> Columns:
        labels, scores = (cells.numpy(force=True).ravel() for cells in (self.labels, self.scores))
        weights = None if self.weights is None else self.weights.numpy(force=True)
        return Columns(labels, scores, self.scale, weights, n_omitted=self.n_omitted, found=self.found)

    def on_host(self) -> Labelled:
        labels = self.labels.numpy(force=True)
        if self.n_predicted:
            options = Options(direction=self.scale.direction, sample_weight=self.weights)
            given = Given(labels, {"preds": self.scores.long()}, options)
            return read_predicted(given, "preds", np.arange(self.n_predicted), None, may_tally=True)
        half = self.scale.half
        nan_policy: NanPolicy = "raise" if self.present is None else "omit"
        given = Given(
            labels if self.present is None else np.ma.MaskedArray(labels, (~self.present).numpy(force=True)),
            {"preds": self.scores if half is None else self.scores.to(getattr(torch, half))},
            Options(direction=self.scale.direction, sample_weight=self.weights, nan_policy=nan_policy),
        )
        labelled = read_scored(given, "preds", classes=range(self.scores.shape[1]) if self.has_classes else None)
        return replace(labelled, threshold=self.threshold, logits=self.scale.logits, from_logits=self.from_logits)

    def score_range(self) -> list[float]:
        scores = self.scores if self.present is None else self.scores[self.present]
        return torch.stack(scores.aminmax()).tolist()

    @property
    def n_off_one(self) -> int:
        return rows_off_one(self.on_host())

    def top_k_accuracy(self, k: int) -> float:
        """With ties in a random order."""
        own = self.scores.gather(1, self.labels[:, None])
        is_better = self.scores > own if self.scale.direction == "higher" else self.scores < own
        credits = ((k - is_better.sum(1)).double() / (self.scores == own).sum(1)).clamp(0, 1)
        return float(credits.mean() if self.weights is None else (credits * self.weights).sum() / self.weights.sum())

    def read_for(self, metrics: Mapping[str, Metric]) -> "Rows":
        """Ready for these metrics on the device: classes get their decisions, and a softmax where it matters."""
        if not self.has_classes:
            return self
        top_columns = self.scores.argmax(1) if self.scale.direction == "higher" else self.scores.argmin(1)
        if not self.from_logits or all(metric.ranks_within_rows for metric in metrics.values()):
            return self._replace(top_columns=top_columns)
        log_odds = _log_odds(self.scores.double(), top_columns)
        if _has_nan(log_odds):
            through_softmax(self.on_host())  # refuses the row by its number
        scale = scale_for(np.dtype(float), "higher", None, True)
        return self._replace(scores=log_odds, scale=scale, top_columns=top_columns)

    def map_columns(self, work: Callable[[Sample], Result]) -> list[Result]:
        """`work` on a batch of columns at a time, on the device."""
        length, width = self.scores.shape
        step = max(DEVICE_BATCH_CELLS // length, 1)
        return [work(self._columns(slice(start, min(start + step, width)))) for start in range(0, width, step)]

    def _columns(self, span: slice) -> Sample:
        scores = self.scores.T[span].contiguous()
        threshold = self.threshold[span] if np.ndim(self.threshold) else self.threshold
        weights = self._cell_weights(span)
        if weights is not None and not weights.any():
            return Segments(no_cells(self.scale), np.zeros(len(scores) + 1, np.int64), threshold)
        calls = None if self.top_columns is None else _against_the_rest(self.top_columns, span)
        return DeviceSample(scores, self._positives(span), weights, self.scale, threshold, calls)

    def pooled(self, columns: Array) -> Sample:
        """The cells of these columns as one curve, on the device."""
        span = slice(0, self.scores.shape[1])
        scores = self.scores.T
        if self.top_columns is None:
            calls = called_at(scores, self.threshold, self.scale)
        else:
            calls = _against_the_rest(self.top_columns, span)
        weights = self._cell_weights(span)

        def in_one_row(cells: torch.Tensor) -> torch.Tensor:
            return cells.expand_as(scores)[columns].reshape(1, -1)

        return DeviceSample(
            in_one_row(scores),
            in_one_row(self._positives(span)),
            None if weights is None else in_one_row(weights),
            self.scale,
            pooled_threshold(self.threshold),
            in_one_row(calls),
        )

    def _positives(self, span: slice) -> torch.Tensor:
        return _against_the_rest(self.labels, span) if self.has_classes else self.labels.T[span]

    def _cell_weights(self, span: slice) -> torch.Tensor | None:
        if self.present is None:
            return self.weights
        return self.present.T[span] if self.weights is None else self.present.T[span] * self.weights


def without_repeats(
    ids: torch.Tensor, lengths: torch.Tensor, scores: torch.Tensor, targets: torch.Tensor, ignore_index: int | None
) -> torch.Tensor:
    """Flags the rows of the first entry with each id. An entry has so many rows, one after another."""
    if lengths.sum() != len(targets):
        raise InputError("Some batches came with index and some without; pass it with all of them, on every rank.")
    entries = torch.arange(len(ids), device=ids.device)
    distinct, codes = ids.unique(return_inverse=True)
    firsts = torch.zeros_like(distinct).scatter_reduce(0, codes, entries, "amin", include_self=False)[codes]

    # A repeat may be padded to another length, so only the targets that count are compared, by their sum.
    has_cell_codes = targets.ndim == 2
    marks = targets.nan_to_num(0, 0, 0).long() + 2
    if has_cell_codes:
        marks = (marks * (targets != IGNORED) * (1 + torch.arange(targets.shape[1], device=ids.device))).sum(1)
    elif ignore_index is not None:
        marks *= targets != ignore_index
    entry_of_row = entries.repeat_interleave(lengths)
    sums = torch.zeros_like(ids).index_add(0, entry_of_row, marks)
    if len(clashes := ids[sums != sums[firsts]]):
        raise InputError(
            f"The index {int(clashes[0])} comes more than once, with different targets. Pass a number that names the "
            "row in the whole data set, and call reset() between data sets."
        )
    if len(distinct) <= (1 - MOST_REPEATED) * len(ids) and len(scores):
        first_rows = scores[(lengths.cumsum(0) - lengths).clamp(max=len(scores) - 1)].reshape(len(ids), -1).double()
        differ = ~first_rows.isclose(first_rows[firsts], HALF_ROUNDING, HALF_ROUNDING, equal_nan=True).all(1)
        if differ.sum() >= max(MOST_REPEATED * len(ids), 2):
            raise InputError(
                f"{int(differ.sum()):,} of the {len(ids):,} entries repeat an index with other scores, and would be "
                "left out. Pass a number that names the row, not its patient or user, and call reset() between epochs."
            )
    return (firsts == entries)[entry_of_row]


def rows_that_count(
    scores: torch.Tensor,
    targets: torch.Tensor,
    weights: torch.Tensor,
    scale: Scale,
    ignore_index: int | None,
    nan_policy: NanPolicy,
) -> Rows:
    """Checked on their device, and still with their `targets` for labels: a number per row, or a code per cell."""
    if not len(scores):
        return Rows(scores, targets, scale)
    has_cell_codes = targets.ndim == 2
    is_weighted = not (is_broadcast(weights) or (weights == 1).all())
    by_row = {} if has_cell_codes else {"target": targets, "preds": scores}
    if is_weighted:
        by_row["sample_weight"] = weights
    gaps = {name: values.isnan().view(len(scores), -1).any(1) for name, values in by_row.items() if _has_nan(values)}
    if not (is_weighted or gaps or has_cell_codes) and ignore_index is None:
        return Rows(scores, targets, scale)

    is_wanted = weights != 0
    any_zero_weight = not is_wanted.all()
    if ignore_index is not None and not has_cell_codes:
        is_wanted &= targets != ignore_index
    counts = _without_gaps(is_wanted, gaps, nan_policy)
    present = _present_cells(scores, targets, counts, nan_policy) if has_cell_codes else None
    n_omitted = int(is_wanted.sum() - counts.sum()) if gaps else 0
    if not counts.all():
        scores, targets, weights = scores[counts], targets[counts], weights[counts]
        present = None if present is None else present[counts]
    return Rows(scores, targets, scale, _checked(weights) if is_weighted else None, present, n_omitted, any_zero_weight)


def _has_nan(values: torch.Tensor) -> bool:
    """In one pass, which writes no flags."""
    return math.isnan(values.max())


def _checked(weights: torch.Tensor) -> torch.Tensor | None:
    """`None` if all are 1. They come to the CPU only if one may be invalid."""
    if (weights == 1).all():
        return None
    least, greatest = weights.aminmax()
    if not (least > 0 and 1 / SAFE_WEIGHT < greatest < SAFE_WEIGHT):
        keep_rows({"sample_weight": Vector("sample_weight", weights.numpy(force=True))})  # names the fault
    return weights


def _present_cells(
    scores: torch.Tensor, codes: torch.Tensor, counts: torch.Tensor, nan_policy: NanPolicy
) -> torch.Tensor | None:
    """Checks a multilabel matrix in the rows that count. `None` if every cell is there."""
    least, greatest = codes.aminmax()
    if least >= 0 and greatest <= 1 and not _has_nan(scores):
        return None
    is_wanted = (codes != IGNORED) & counts[:, None]
    is_invalid = is_wanted & ((codes < 0) | (codes == INVALID))
    if is_invalid.any():
        row, column = is_invalid.nonzero()[0].tolist()
        raise InputError(
            f"target holds a value other than 0 and 1, the first at row {row} of label {column} (counting from 0). "
            "Correct it or, if it marks cells to leave out, pass it as ignore_index."
        )
    return _without_gaps(is_wanted, {"target": codes == MISSING, "preds": scores.isnan()}, nan_policy)


def _without_gaps(is_wanted: torch.Tensor, gaps: Mapping[str, torch.Tensor], nan_policy: NanPolicy) -> torch.Tensor:
    for name, is_missing in gaps.items():
        is_gap = is_missing & is_wanted
        if nan_policy == "omit":
            is_wanted = is_wanted & ~is_gap
        elif is_gap.any():
            raise missing_error(name, int(is_gap.sum()), int(is_gap.nonzero()[0, 0]))
    return is_wanted


def outline_on_host(column: torch.Tensor, on_device: bool) -> Array:
    """As `outline_of`. Only those three values leave the device."""
    values = column.view(-1)
    if on_device and len(values):
        ends = torch.stack(values.aminmax())
        _, first_inside = ((values > ends[0]) & (values < ends[1])).max(0, keepdim=True)
        values = torch.cat([ends, values[first_inside]])
    return outline_of(values.numpy(force=True))


def _log_odds(logits: torch.Tensor, top_columns: torch.Tensor) -> torch.Tensor:
    """Of each class against the rest, as `through_softmax` gives them."""
    best = logits.gather(1, top_columns[:, None])
    is_top = _against_the_rest(top_columns, slice(0, logits.shape[1])).T
    others = (logits - best).masked_fill_(is_top, -math.inf)
    log_of_others = others.logsumexp(1, keepdim=True)
    odds = others - (log_of_others.exp() - others.exp()).clamp_(min=0).log1p_()
    return odds.where(logits != best, -log_of_others)


def _against_the_rest(columns_of_rows: torch.Tensor, span: slice) -> torch.Tensor:
    return torch.arange(span.start, span.stop, device=columns_of_rows.device)[:, None] == columns_of_rows


def no_cells(scale: Scale) -> Columns:
    return Columns(np.empty(0, bool), np.empty(0, scale.dtype), scale)
