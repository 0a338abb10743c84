"""The public functions on columns that are read already, as the command line and the report call them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fastmetrics.api.comparisons import compare
from fastmetrics.api.intervals import interval
from fastmetrics.inputs.columns import Columns
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.intervals import Interval

REPORTED = (
    *("roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"),
    *("accuracy", "f1", "youden", "lr_pos", "lr_neg"),
)
BACKWARDS_AUC = 0.4


def resamples_for(rows: int) -> int:
    """2,000, falling to 200 for millions of rows, where intervals are narrow and resamples are slow."""
    return min(max(500_000_000 // rows // 100 * 100, 200), 2000)


def _options(columns: Columns, seed: int, progress: bool) -> dict[str, Any]:
    resampling = {"n_resamples": resamples_for(len(columns.labels)), "rng": seed, "progress": progress}
    return {"direction": columns.scale.direction, "sample_weight": columns.weights} | resampling


def _as_compared(columns: Columns, threshold: float) -> float:
    """The threshold rounded to the half type that the scores were widened from, if any."""
    return float(columns.scale.cutoff(threshold)) if columns.scale.half else threshold


def reported_intervals(columns: Columns, threshold: float, seed: int, progress: bool) -> dict[str, Interval]:
    options = _options(columns, seed, progress) | {"threshold": _as_compared(columns, threshold)}
    found = interval(columns.labels, columns.scores, REPORTED, **options)
    return {name: replace(each, n_omitted=columns.n_omitted) for name, each in found.items()}


def compare_models(
    models: Mapping[str, Columns], metric: str, threshold: float, seed: int, progress: bool
) -> Comparison:
    first, scores = next(iter(models.values())), {name: each.scores for name, each in models.items()}
    thresholds = {name: _as_compared(each, threshold) for name, each in models.items()}
    result = compare(first.labels, scores, metric, threshold=thresholds, **_options(first, seed, progress))
    return replace(result, n_omitted=first.n_omitted)
