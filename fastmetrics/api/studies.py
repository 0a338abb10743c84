"""The public functions on columns that are read already, as the command line and the report call them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.api.calibrations import calibration
from fastmetrics.api.comparisons import compare
from fastmetrics.api.groups import table_with_intervals
from fastmetrics.api.intervals import interval
from fastmetrics.errors import InputError
from fastmetrics.inputs.columns import Columns
from fastmetrics.inputs.groups import Combinations, group_codes
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import MetricLike, read_metric, read_metrics
from fastmetrics.results.calibrations import Calibration
from fastmetrics.results.comparisons import Comparison
from fastmetrics.results.group_tables import key_columns_of
from fastmetrics.results.intervals import Interval
from fastmetrics.typing import Adjustment, Alternative, OnUndefined
from fastmetrics.uncertainty.bootstrap import read_plan
from fastmetrics.uncertainty.methods import choose_method

if TYPE_CHECKING:
    import pyarrow as pa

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


class GroupIntervals(NamedTuple):
    ends: dict[str, "pa.ChunkedArray"]
    """The columns `<metric>_low` and `<metric>_high`, with the groups in the order of their keys."""
    methods: dict[str, str]


def method_for(asked: str | None, metric: Metric, columns: Columns, paired: bool = False) -> str | None:
    """The method that was asked for, or "robust" if it cannot serve this metric."""
    try:
        choose_method(asked, metric, columns, paired)
    except InputError:
        return "robust"
    return asked


def _by_method(asked: str | None, metrics: Mapping[str, Metric], columns: Columns) -> dict[Any, dict[str, Metric]]:
    shares: dict[str | None, dict[str, Metric]] = {}
    for key, metric in metrics.items():
        shares.setdefault(method_for(asked, metric, columns), {})[key] = metric
    return shares


def _sample_weight(columns: Columns) -> Array | None:
    return columns.one_person_each().weights if columns.is_weighted else None


def _options(columns: Columns, seed: int) -> dict[str, Any]:
    return {
        "sample_weight": _sample_weight(columns),
        "frequency": columns.frequencies,
        "cluster": None if columns.clusters is None else columns.clusters.values,
        "n_resamples": resamples_for(len(columns.labels)),
        "rng": seed,
    }


def key_names(columns: Columns) -> list[str]:
    """The columns that tell the slices of a comparison apart."""
    if columns.groups is None:
        return []
    combinations = columns.groups.categories
    return list(combinations.names) if isinstance(combinations, Combinations) else ["group"]


def _keys_by_row(columns: Columns) -> dict[str, "pa.Array"] | None:
    if columns.groups is None:
        return None
    codes, keys = group_codes(columns.groups)
    return {name: column.take(codes) for name, column in key_columns_of(keys).items()}


def _stored_scores(columns: Columns) -> Array:
    """The scores in the file's own type, which decides how a threshold rounds and where a loss is clipped."""
    return columns.scores.astype(np.float16) if columns.scale.half == "float16" else columns.scores


def reported_intervals(
    columns: Columns,
    threshold: float,
    method: str | None,
    seed: int,
    also: Iterable[MetricLike] = (),
    is_chosen: bool = False,
) -> dict[str, Interval]:
    """Of the metrics in `also`, then of the usual ones. All share their resamples.

    If the threshold `is_chosen` by Youden's index on these rows, the interval of that index allows for the choice.
    """
    metrics = dict(read_metrics((*also, *REPORTED)))
    if is_chosen:
        metrics["youden"] = read_metric("youden@best")
    for metric in metrics.values():
        metric.check_scale(columns.scale)
    found: dict[str, Interval] = {}
    for its_method, served in _by_method(method, metrics, columns).items():
        found |= interval(
            columns.labels,
            _stored_scores(columns),
            list(served.values()),
            method=its_method,
            threshold=threshold,
            direction=columns.scale.direction,
            **_options(columns, seed),
        )
    return {key: replace(found[metric.key], n_omitted=columns.n_omitted) for key, metric in metrics.items()}


def calibration_of(columns: Columns) -> Calibration:
    """Its intervals take the rows to be independent, whatever their clusters."""
    return calibration(
        columns.labels,
        _stored_scores(columns),
        sample_weight=_sample_weight(columns),
        frequency=columns.frequencies,
        on_undefined="nan",
    )


def group_intervals(
    columns: Columns, metrics: Mapping[str, Metric], threshold: float, method: str | None, seed: int
) -> GroupIntervals:
    """Without a method, they are robust."""
    found = GroupIntervals({}, {})
    for its_method, served in _by_method(method or "robust", metrics, columns).items():
        plan = read_plan(0.95, resamples_for(len(columns.labels)), stratified=False, rng=seed, progress=None)
        table = table_with_intervals(columns, served, threshold, its_method, plan, "nan")
        for key in served:
            found.ends.update({name: table[name] for name in (f"{key}_low", f"{key}_high")})
            found.methods[key] = table.schema.metadata[f"{key}_method".encode()].decode()
    return found


def compare_models(
    models: Mapping[str, Columns],
    metric: MetricLike,
    thresholds: Mapping[str, float],
    method: Any,
    seed: int,
    baseline: str | None = None,
    *,
    alternative: Alternative = "two-sided",
    margin: float = 0.0,
    adjust: Adjustment | None = "holm",
    confidence_level: float = 0.95,
    on_undefined: OnUndefined = "warn",
) -> Comparison:
    """In each group, if there are groups. Each model keeps its own direction, and its threshold if it has one."""
    wanted = read_metric(metric)
    for columns in models.values():
        wanted.check_scale(columns.scale)  # the stored scores do not tell that they stand for grades
    first = next(iter(models.values()))
    result = compare(
        first.labels,
        {name: _stored_scores(columns) for name, columns in models.items()},
        wanted,
        method=method,
        by=_keys_by_row(first),
        baseline=baseline,
        alternative=alternative,
        margin=margin,
        adjust=adjust,
        confidence_level=confidence_level,
        threshold=thresholds,
        direction={name: columns.scale.direction for name, columns in models.items()},
        on_undefined=on_undefined,
        **_options(first, seed),
    )
    return replace(result, n_omitted=first.n_omitted)
