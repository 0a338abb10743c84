"""What `fastmetrics evaluate` and `fastmetrics table` work out."""

import math
import sys
from decimal import Decimal
from typing import Any

import numpy as np

from fastmetrics.api.files import evaluate_stream
from fastmetrics.api.groups import table_of_columns
from fastmetrics.api.studies import BACKWARDS_AUC, reported_intervals
from fastmetrics.errors import InputError, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.results.curves import Curve
from fastmetrics.results.display import Section
from fastmetrics.results.evaluations import Evaluation

GROUP_METRICS = ["roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"]
MOST_STEPS = 100_000


def hint_if_backwards(auc: float, name: str) -> None:
    if auc < BACKWARDS_AUC:
        warn(
            f"Hint: the AUC of {name!r} is {auc:.3f}, well under the 0.5 of guessing. Check that --positive names the "
            "condition, and whether --direction should be the other way."
        )


def hint_if_outside(threshold: float, columns: Columns, name: str) -> None:
    ends, scale = np.array([columns.scores.min(), columns.scores.max()]), columns.scale
    if scale.called(ends, threshold).sum() in (0, 2) and scale.cutoff(threshold) not in ends.tolist():
        warn(
            f"Hint: the threshold {threshold:g} is outside the range of {name!r} ({ends[0]:g} to {ends[1]:g}), so "
            "every row gets the same result. Choose another with --threshold."
        )


def streamed(request: Any, threshold: float, max_bins: int | None, memory_limit: str | None) -> Evaluation:
    from fastmetrics.inputs.files.reader import Reader, joined

    reader = Reader(request)
    result = evaluate_stream(reader, threshold, max_bins, memory_limit, "warn")
    hint_if_outside(threshold, joined(reader.ends), request.scores[0])
    return result


def table_section(title: str, table: Any) -> Section:
    return Section(title, table.column_names, [tuple(row.values()) for row in table.to_pylist()])


def extras(columns: Columns, threshold: float, with_intervals: bool, seed: int) -> tuple[dict[str, Any], list[Section]]:
    """Intervals and groups, for JSON and for reading."""
    values: dict[str, Any] = {}
    sections = []
    if with_intervals:
        found = reported_intervals(columns, threshold, seed, sys.stderr.isatty())
        values["intervals"] = {name: each.to_dict() for name, each in found.items()}
        rows = [(name, each.estimate, each.low, each.high, each.method) for name, each in found.items()]
        sections.append(Section("95% intervals", ("", "estimate", "low", "high", "method"), rows))
    if columns.groups is not None:
        table = table_of_columns(columns, GROUP_METRICS, threshold, "nan")
        values["groups"] = table.to_pylist()
        sections.append(table_section("By group", table))
    return values, sections


def steps_over(curve: Curve, step: float) -> list[float]:
    """The multiples of `step` that span the scores, or 0 to 1 if they lie within that, as exact decimals."""
    finite = curve.thresholds[abs(curve.thresholds) < math.inf]
    low, high = (float(str(end)) for end in (finite.min(), finite.max())) if len(finite) else (0, 1)
    if 0 <= low <= high <= 1:
        low, high = 0, 1
    if not 0 < step < math.inf or (high - low) / step > MOST_STEPS:
        raise InputError(
            f"--step is {step:g}; pass one above 0 that spans {low:g} to {high:g} in {MOST_STEPS:,} steps or fewer."
        )
    size = Decimal(repr(step))
    first, last = math.floor(Decimal(repr(low)) / size), math.ceil(Decimal(repr(high)) / size)
    return [float(index * size) for index in range(first, last + 1)]
