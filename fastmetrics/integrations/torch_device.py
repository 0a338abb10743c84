"""The sort and the reductions in torch operations, for tensors on an accelerator. Only scalars leave the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from fastmetrics.inputs.labels import check_labels
from fastmetrics.inputs.scores import Scale, check_probabilities
from fastmetrics.metrics import catalog
from fastmetrics.metrics.areas import area
from fastmetrics.metrics.definition import Metric, unit_of
from fastmetrics.results.evaluations import settle_area
from fastmetrics.results.two_by_two import Confusion
from fastmetrics.typing import OnUndefined


def is_clean(scores: Any, labels: Any, weights: Any) -> bool:
    """Anything missing or invalid is left to the engine, which names it or drops it."""
    faults = scores.isnan() | labels.isnan() | ~((weights >= 0) & (weights < 1e280))
    return bool(~faults.any() & (weights > 1e-280).any())


def measure_on_device(
    scores: Any,
    labels: Any,
    weights: Any,
    names: Sequence[str],
    scale: Scale,
    threshold: float,
    pos_label: Any,
    on_undefined: OnUndefined,
) -> list[float]:
    check_labels(labels.unique().tolist(), pos_label, "target")
    positive = labels == (1 if pos_label is None else pos_label)
    by_class = torch.stack([weights * positive, weights * ~positive])
    totals, metrics = np.array(by_class.sum(1).tolist()), [catalog.find(name) for name in names]
    ranked = any(metric.formula is None and metric not in catalog.LOSSES for metric in metrics)
    sums, ks = _walk(scores, by_class, scale, totals) if ranked else (np.zeros(2), 0.0)
    table = Confusion(*_cells(scores, by_class, scale, threshold), on_undefined=on_undefined)

    def value(name: str, metric: Metric) -> float:
        if metric.formula is not None:
            return float(getattr(table, name))
        if metric in catalog.LOSSES:
            return _total_loss(metric, scores[weights > 0], by_class[:, weights > 0], scale) / float(totals.sum())
        return settle_area(metric, ks if metric is catalog.KS else area(metric, sums, totals), totals, on_undefined)

    return list(map(value, names, metrics))


def _cells(scores: Any, by_class: Any, scale: Scale, threshold: float) -> list[float]:
    cutoff = scale.cutoff(threshold)
    called = torch.zeros_like(scores, dtype=torch.bool)
    if cutoff is not None:
        called = scores >= cutoff.item() if scale.direction == "higher" else scores <= cutoff.item()
    return (by_class * called).sum(1).tolist() + (by_class * ~called).sum(1).tolist()[::-1]


def _walk(scores: Any, by_class: Any, scale: Scale, totals: Any) -> tuple[Any, float]:
    """The two sums that `area` takes, and KS."""
    ordered, order = scores.sort(descending=scale.direction == "higher")
    last_of_tie = torch.ones_like(ordered, dtype=torch.bool)
    last_of_tie[:-1] = ordered[1:] != ordered[:-1]
    tp, fp = torch.nn.functional.pad(by_class[:, order].cumsum(1)[:, last_of_tie], (1, 0))
    pos_unit, neg_unit = unit_of(totals).tolist()
    pairs = (fp.diff() * neg_unit * ((tp[1:] + tp[:-1]) * pos_unit)).sum()
    precision = (tp.diff() * pos_unit * (tp / (tp + fp)).nan_to_num()[1:]).sum()
    ks = (tp / tp[-1] - fp / fp[-1]).nan_to_num().abs().max()
    return np.array([pairs.item(), precision.item()]), ks.item()


def _total_loss(metric: Metric, scores: Any, by_class: Any, scale: Scale) -> float:
    check_probabilities(np.array([scores.min().item(), scores.max().item()]), scale, metric.name)
    probabilities = scores.double().sigmoid() if scale.logits else scores.double()
    given = torch.stack([probabilities, 1 - probabilities])
    floor = scale.epsilon
    lost = (1 - given) ** 2 if metric is catalog.BRIER else -given.clip(floor, 1 - floor).log()
    return float((by_class * lost).sum())
