"""A sample set whose rows are tensors, sorted and summed by torch on the device that holds them.

No operation here is among those that `torch.use_deterministic_algorithms(True)` refuses on CUDA.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from fastmetrics import tuning
from fastmetrics.data.columns import Columns
from fastmetrics.data.scores import Scale
from fastmetrics.samples.counted import CountedSample, PointSteps
from fastmetrics.samples.sample import Loss, precision_rectangles, roc_trapezoids
from fastmetrics.samples.steps import Cells, Steps
from fastmetrics.samples.whole import losses_of_rows
from fastmetrics.typing import Array


class Curves(NamedTuple):
    """A row per curve. One with fewer distinct scores than the longest ends in steps that hold no rows."""

    scores: torch.Tensor
    """The distinct scores, strictest first."""
    cells: torch.Tensor
    """TP, FP, TN and FN along the first axis, and the points along the last."""
    totals: Array


class DeviceSample(CountedSample):
    """A curve for each row of a k by n matrix of scores. They are sorted once, if a question needs the order.

    `is_positive` and `weights` are broadcast to the scores' shape. `weights` are float64, or a mask of booleans. A cell
    where they are zero is absent, whatever its score. The other cells have been checked, and there is at least one.
    `calls` flags the cells that are called positive, where no threshold tells.
    """

    def __init__(
        self,
        scores: torch.Tensor,
        is_positive: torch.Tensor,
        weights: torch.Tensor | None,
        scale: Scale,
        threshold: Any = 0.5,
        calls: torch.Tensor | None = None,
    ) -> None:
        self.size = len(scores)
        self.scale = scale
        self.threshold = threshold
        self.is_weighted = weights is not None and weights.is_floating_point()
        self._is_positive = is_positive.expand_as(scores)
        self._by_class = torch.stack([self._is_positive, ~self._is_positive])
        self._scores = scores
        self._calls = calls
        if weights is not None:
            self._by_class = self._by_class * weights
            self._scores = _with_absent_as_ties(scores, (weights != 0).expand_as(scores))
        self._curves: Curves | None = None

    def curves(self) -> Curves:
        if self._curves is None:
            self._curves = _count(self._scores, self._by_class, self.scale)
        return self._curves

    @property
    def length(self) -> int:  # type: ignore[override]
        return self.curves().scores.shape[1]

    def cells_of_points(self, owners: Array, points: Array) -> Cells:
        return Cells(*_fetch(self.curves().cells[:, self._send(owners), self._send(points)]))

    def scores_of_steps(self, owners: Array, points: Array) -> Array:
        """In place of `scores_of_points`, since each curve has scores of its own."""
        return _fetch(self.curves().scores[self._send(owners), self._send(points - 1)])

    def steps(self, owners: Array, points: Array) -> Steps:
        return FetchedSteps(self, owners, points)

    def score_range(self) -> Array:
        return _fetch(torch.stack([self._scores.min(), self._scores.max()]))

    def totals(self) -> Array:
        return self._totals_of_rows if self._curves is None else self._curves.totals

    @functools.cached_property
    def _totals_of_rows(self) -> Array:
        return _class_totals(self._by_class)

    def cells(self) -> Cells:
        return super().cells() if self._calls is None else self._cells_of_calls(self._calls)

    def cells_at(self, threshold: Any) -> Cells:
        return self._cells_of_calls(called_at(self._scores, threshold, self.scale))

    def _cells_of_calls(self, called: torch.Tensor) -> Cells:
        return Cells.between(_class_totals(self._by_class * called), _class_totals(self._by_class * ~called))

    def roc_area(self) -> Array:
        return _fetch(roc_trapezoids(TensorSteps(self.curves())).sum(-1))

    def precision_area(self) -> Array:
        return _fetch(precision_rectangles(TensorSteps(self.curves())).sum(-1))

    def total_loss(self, loss: Loss) -> Array:
        """A loss is written for NumPy, so the rows come to the CPU, a chunk at a time and unsorted."""
        totals = np.zeros(self.size)
        for start in range(0, self._scores.shape[1], tuning.CHUNK_STEPS):
            chunk = slice(start, start + tuning.CHUNK_STEPS)
            labels = _fetch(self._is_positive[:, chunk]).ravel()
            scores = _fetch(self._scores[:, chunk]).ravel()
            weights = _fetch(self._by_class[..., chunk].sum(0)).ravel()
            lost = losses_of_rows(Columns(labels, scores, self.scale, weights), loss)
            totals += lost.reshape(self.size, -1).sum(axis=1)
        return totals

    def _send(self, array: Array) -> torch.Tensor:
        return torch.tensor(array, device=self._scores.device)


class FetchedSteps(PointSteps):
    """Some steps, brought to the CPU as they are read."""

    _sample: DeviceSample

    @functools.cached_property
    def scores(self) -> Array:
        return self._sample.scores_of_steps(self.owners, self._points)


class TensorSteps(Steps):
    """All steps, a row per curve, left on the device. They serve a term that is plain arithmetic on the cells."""

    def __init__(self, curves: Curves) -> None:
        self.before = Cells(*curves.cells[..., :-1])
        self.after = Cells(*curves.cells[..., 1:])


def called_at(scores: torch.Tensor, threshold: Any, scale: Scale) -> torch.Tensor:
    """Which scores are called positive, at one threshold or at an array with one for each row of `scores`."""
    thresholds = [threshold] if np.ndim(threshold) == 0 else threshold.tolist()
    cutoffs, calls_any = (torch.tensor(each[:, None], device=scores.device) for each in scale.cutoffs(thresholds))
    reached = scores >= cutoffs if scale.direction == "higher" else scores <= cutoffs
    return reached & calls_any


def _fetch(tensor: torch.Tensor) -> Array:
    return tensor.numpy(force=True)


def _class_totals(by_class: torch.Tensor) -> Array:
    """The positives and the negatives, in a row per curve."""
    return _fetch(by_class.sum(-1)).T


def _with_absent_as_ties(scores: torch.Tensor, is_present: torch.Tensor) -> torch.Tensor:
    """Each absent cell takes a score that its curve has anyway, so that it makes no step and widens no range."""
    has_any, first = is_present.to(torch.uint8).max(dim=1, keepdim=True)
    stand_ins = scores.gather(1, first)
    is_filled = has_any.bool()
    stand_ins = stand_ins.where(is_filled, stand_ins[is_filled][0])  # an empty curve borrows one
    return scores.where(is_present, stand_ins)


def _count(scores: torch.Tensor, by_class: torch.Tensor, scale: Scale) -> Curves:
    """The sort and the cumulative pass."""
    ordered, order = scores.sort(descending=scale.direction == "higher")
    rows_called = _rows_called(ordered)
    by_class = by_class.gather(-1, order.expand_as(by_class))
    called = scores.new_zeros((2, *rows_called.shape), dtype=torch.float64)
    rest = torch.zeros_like(called)
    for amounts, unit in _in_whole_units(by_class):
        running = torch.nn.functional.pad(amounts.cumsum(-1), (1, 0))
        reached = running.gather(-1, rows_called.expand_as(called))
        called += reached.double() * unit
        rest += (running[..., -1:] - reached).double() * unit
    cells = torch.stack([called[0], called[1], rest[1], rest[0]])
    distinct = ordered.gather(-1, rows_called[:, 1:] - 1)
    # Fetching waits for the device, after which a walk's threads, on streams of their own, may read the curves.
    return Curves(distinct, cells, _class_totals(cells[:2, :, -1:].to(torch.promote_types(by_class.dtype, torch.long))))


def _rows_called(ordered: torch.Tensor) -> torch.Tensor:
    """For each point of each curve, how many of the sorted rows it calls positive. Ties are called together."""
    starts_a_step = torch.ones_like(ordered, dtype=torch.bool)
    starts_a_step[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    step_of_row = starts_a_step.cumsum(-1).contiguous()
    most_steps = int(step_of_row[:, -1].max())
    points = torch.arange(most_steps + 1, device=ordered.device).repeat(len(ordered), 1)
    return torch.searchsorted(step_of_row, points, right=True)


def _in_whole_units(weights: torch.Tensor) -> Iterator[tuple[torch.Tensor, float]]:
    """Integers and their units, largest first, whose products add up to the weights exactly.

    CUDA has no deterministic running sum of floats. Integers also sum without rounding, so the order of ties never
    matters, and what is left at the lenient end is exact however small. Usual weights take one part or two.
    """
    if not weights.is_floating_point():
        yield weights, 1.0
        return
    bits = 62 - weights.shape[-1].bit_length()  # so that a curve's sum fits in int64
    remainder = weights
    largest = float(remainder.max())
    while largest > 0:
        _, exponent = math.frexp(largest)
        unit = max(math.ldexp(1, exponent - bits), math.ulp(0))
        amounts = (remainder / weights.new_tensor(unit)).floor()  # a plain number would be inverted, and may overflow
        yield amounts.long(), unit
        remainder = remainder - amounts * unit
        largest = float(remainder.max())
