"""The public functions on columns that are read already, as the command line and the report call them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastmetrics.api.comparisons import compare
from fastmetrics.api.intervals import interval
from fastmetrics.inputs.columns import Columns
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.intervals import Interval

REPORTED = (
    "roc_auc",
    "average_precision",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "accuracy",
    "f1",
    "youden",
    "lr_pos",
    "lr_neg",
)
BACKWARDS_AUC = 0.4
MOST_DRAWN_ROWS = 500_000_000


def resamples_for(rows: int) -> int:
    """2,000, falling to 200 for millions of rows, where intervals are narrow and resamples are slow."""
    affordable = MOST_DRAWN_ROWS // rows
    in_whole_hundreds = affordable - affordable % 100
    return min(max(in_whole_hundreds, 200), 2000)


def _options(columns: Columns, seed: int, progress: bool) -> dict[str, Any]:
    return {
        "sample_weight": columns.one_person_each().weights if columns.is_weighted else None,
        "frequency": columns.frequencies,
        "n_resamples": resamples_for(len(columns.labels)),
        "rng": seed,
        "progress": progress,
    }


def _stored_scores(columns: Columns) -> Array:
    """The scores in the file's own type, which decides how a threshold rounds and where a loss is clipped."""
    return columns.scores.astype(np.float16) if columns.scale.half == "float16" else columns.scores


def reported_intervals(
    columns: Columns, threshold: float, seed: int, progress: bool, also: Iterable[MetricLike] = ()
) -> dict[str, Interval]:
    """Of the metrics in `also`, then of the usual ones. All share their resamples."""
    found = interval(
        columns.labels,
        _stored_scores(columns),
        (*also, *REPORTED),
        threshold=threshold,
        direction=columns.scale.direction,
        **_options(columns, seed, progress),
    )
    return {name: replace(each, n_omitted=columns.n_omitted) for name, each in found.items()}


def compare_models(
    models: Mapping[str, Columns], metric: str, thresholds: Mapping[str, float], seed: int, progress: bool
) -> Comparison:
    """Each model keeps its own direction. One without an entry in `thresholds` has the default."""
    first = next(iter(models.values()))
    result = compare(
        first.labels,
        {name: _stored_scores(columns) for name, columns in models.items()},
        metric,
        threshold=thresholds,
        direction={name: columns.scale.direction for name, columns in models.items()},
        **_options(first, seed, progress),
    )
    return replace(result, n_omitted=first.n_omitted)
