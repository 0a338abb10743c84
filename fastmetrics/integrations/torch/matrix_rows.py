"""Batches of labels or classes on their way into a metric's states, and the checked matrix that comes back out."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from fastmetrics.data.checking import read_columns
from fastmetrics.data.columns import missing_error
from fastmetrics.data.options import Options
from fastmetrics.data.scores import Scale, scale_for
from fastmetrics.data.widening import common_scale
from fastmetrics.errors import InputError, listing
from fastmetrics.integrations.torch.matrix_samples import MatrixKind, MatrixRows
from fastmetrics.integrations.torch.rows import KINDS, kind_of, shapes_error
from fastmetrics.streams.settings import Settings
from fastmetrics.typing import Direction, NanPolicy

# A multilabel target is held in a byte: 0, 1, one of these, or any other number if it was invalid.
INVALID = 2
MISSING = 3
IGNORED = 4


def check_shapes(kind: MatrixKind, width: int, scores: torch.Tensor, labels: torch.Tensor) -> None:
    has_columns = scores.shape[1:2] == (width,)
    if kind == "multilabel":
        fits = labels.shape == scores.shape
        is_reordered = not fits and sorted(labels.shape) == sorted(scores.shape)
        advice = f"Pass both with the shape (N, {width}, ...), which has the labels along the second axis."
    else:
        fits = labels.shape == scores.shape[:1] + scores.shape[2:]
        is_reordered = False
        advice = f"Pass scores of the shape (N, {width}, ...), and class numbers of the shape (N, ...)."
    if not (has_columns and fits):
        columns_are_elsewhere = not has_columns and scores.ndim > 1 and width in scores.shape
        raise shapes_error(scores, labels, advice, is_transposed=is_reordered or columns_are_elsewhere)


def score_pieces(scores: torch.Tensor) -> dict[str, torch.Tensor]:
    """The bits of the scores, row by row, in the column of their width; and each row's type as its place in `KINDS`."""
    kind = kind_of(scores.dtype)
    held = _row_by_row(scores, _held_type(kind))
    kinds = torch.full(
        (held.numel() // scores.shape[1],), list(KINDS).index(kind), dtype=torch.uint8, device=held.device
    )
    if kind.itemsize == 8:
        return {"wide_scores": held.view(torch.int64), "kinds": kinds}
    return {"scores": held.view(torch.int32), "kinds": kinds}


def label_codes(labels: torch.Tensor, ignore_index: int | None) -> torch.Tensor:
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
    return _row_by_row(codes, torch.int8)


def _can_hold(dtype: torch.dtype, number: int) -> bool:
    """torch would compare with a number that wraps round, so that -1 matched 255."""
    if dtype == torch.bool:
        return number in (0, 1)
    return dtype.is_floating_point or torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max


def _row_by_row(batch: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """A flat copy, in which each place along the further axes is a row."""
    columns_last = batch if batch.ndim == 2 else batch.movedim(1, -1)
    return columns_last.to(dtype, copy=True, memory_format=torch.contiguous_format).view(-1)


def _held_type(kind: torch.dtype) -> torch.dtype:
    return torch.float32 if kind.itemsize < 4 else kind


def scores_of(columns: Mapping[str, torch.Tensor], width: int, direction: Direction) -> tuple[torch.Tensor, Scale]:
    """The matrix that `score_pieces` took apart, in the narrowest type that holds all of it."""
    kinds = columns["kinds"]
    seen = {code: list(KINDS)[code] for code in kinds.unique().tolist()}
    is_wide = torch.tensor([kind.itemsize == 8 for kind in KINDS], device=kinds.device)[kinds.long()]
    blocks = {}
    for code, kind in seen.items():
        name, is_in_column = ("wide_scores", is_wide) if kind.itemsize == 8 else ("scores", ~is_wide)
        rows = columns[name].view(_held_type(kind)).view(-1, width)
        blocks[code] = rows if len(seen) == 1 else rows[kinds[is_in_column] == code]
    scales = [scale_for(np.dtype(KINDS[kind][0]), direction, KINDS[kind][1]) for kind in seen.values()]
    if len(seen) == 1:
        return blocks.popitem()[1], scales[0]
    scale = common_scale(
        scales, [block.numpy(force=True).ravel() for block in blocks.values() if not block.is_floating_point()]
    )
    scores = kinds.new_empty((len(kinds), width), dtype=getattr(torch, scale.dtype.name))
    for code, block in blocks.items():
        scores[kinds == code] = block.to(scores.dtype)
    return scores, scale


def read_rows(
    columns: Mapping[str, torch.Tensor],
    kind: MatrixKind,
    width: int,
    settings: Settings,
    ignore_index: int | None,
    from_logits: bool | None,
    threshold: Any,
) -> MatrixRows:
    """The rows in a metric's joined states. Their values are checked here, on the device that holds them."""
    length = len(columns["kinds"])
    n_scores = len(columns["scores"]) + len(columns["wide_scores"])
    if not n_scores == length * width == len(columns["labels"]) + len(columns["classes"]) * width:
        raise foreign_state_error()
    if not length:
        nothing = columns["kinds"]
        scale = scale_for(np.dtype(float), settings.direction)
        return MatrixRows(kind, nothing, nothing, None, None, scale, threshold, bool(from_logits), 0)
    scores, scale = scores_of(columns, width, settings.direction)
    weights = columns["weights"].view(torch.float64)
    is_wanted = torch.ones_like(weights, dtype=torch.bool)
    present = None
    if kind == "multilabel":
        codes = columns["labels"].view(length, width)
        counts, n_omitted = _weighted_rows(weights, is_wanted, settings.nan_policy)
        present = _present_cells(scores, codes, counts, settings.nan_policy)
        labels = codes.view(torch.bool) if present is None else codes == 1
        scale = replace(scale, logits=bool(from_logits))
    else:
        classes = columns["classes"].view(torch.float32)
        if ignore_index is not None:
            is_wanted = classes != ignore_index
        weighted, n_omitted = _weighted_rows(weights, is_wanted, settings.nan_policy)
        counts = _complete_rows(scores, classes, weighted, settings.nan_policy)
        n_omitted += int(weighted.sum() - counts.sum())
        labels = classes.long()
    kept: Any = slice(None) if counts.all() else counts
    return MatrixRows(
        kind,
        scores[kept],
        labels[kept],
        present=None if present is None else present[kept],
        weights=None if (weights[kept] == 1).all() else weights[kept],
        scale=scale,
        threshold=threshold,
        from_logits=bool(from_logits),
        n_omitted=n_omitted,
    )


def _weighted_rows(weights: torch.Tensor, is_wanted: torch.Tensor, nan_policy: NanPolicy) -> tuple[torch.Tensor, int]:
    """Which of the wanted rows have a weight, and how many were omitted for lack of one. The CPU checks them."""
    if (weights == 1).all():
        return is_wanted, 0
    numbers = np.arange(len(weights))
    wanted_weights = weights.where(is_wanted, 0)
    options = Options(sample_weight=wanted_weights, nan_policy=nan_policy)
    (rows,) = read_columns(numbers < 0, {"y_score": numbers}, options, is_batch=True)
    return wanted_weights > 0, rows.n_omitted


def _present_cells(
    scores: torch.Tensor, codes: torch.Tensor, counts: torch.Tensor, nan_policy: NanPolicy
) -> torch.Tensor | None:
    """Checks a multilabel matrix in the rows that count. `None` if every cell is there."""
    least, greatest = codes.aminmax()
    if least >= 0 and greatest <= 1 and not scores.max().isnan():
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


def _complete_rows(
    scores: torch.Tensor, classes: torch.Tensor, counts: torch.Tensor, nan_policy: NanPolicy
) -> torch.Tensor:
    """Checks a multiclass matrix in the rows that count, and flags those of them that have no gap."""
    width = scores.shape[1]
    is_a_class = (classes >= 0) & (classes < width) & (classes == classes.floor())
    outside = classes[counts & ~is_a_class & ~classes.isnan()].unique().tolist()
    if outside:
        shown = [int(label) if label.is_integer() else label for label in outside]
        raise InputError(
            f"target holds {listing(shown)}, but the classes are 0 to {width - 1}. Correct it or, if it marks rows to "
            "leave out, pass it as ignore_index."
        )
    return _without_gaps(counts, {"target": classes.isnan(), "preds": scores.amax(1).isnan()}, nan_policy)


def _without_gaps(is_wanted: torch.Tensor, gaps: Mapping[str, torch.Tensor], nan_policy: NanPolicy) -> torch.Tensor:
    for name, is_missing in gaps.items():
        is_gap = is_missing & is_wanted
        if nan_policy == "raise" and is_gap.any():
            raise missing_error(name, int(is_gap.sum()), int(is_gap.nonzero()[0, 0]))
        is_wanted = is_wanted & ~is_gap
    return is_wanted


def foreign_state_error() -> InputError:
    return InputError(
        "The metric's state was made with another number of columns or other options. Create it like the metric whose "
        "state it loaded or merged, and do not list unlike metrics in one of compute_groups."
    )
