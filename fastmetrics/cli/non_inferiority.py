"""The gate of `compare --fail-if-worse`."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastmetrics.analysis.contrasting import contrast
from fastmetrics.analysis.requests import read_request
from fastmetrics.cli.gates import Check, Gate
from fastmetrics.data.reading import Data
from fastmetrics.errors import InputError
from fastmetrics.inference.plans import Plan
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.display import Verbatim

ALPHA = 0.05


def check_margin(margin: float | None, metric: Metric) -> None:
    lowest, highest = metric.bounds
    if margin is not None and not 0 <= margin < highest - lowest:
        raise InputError(
            f"--fail-if-worse is {margin:g}; pass the loss in {metric.key} that you can accept, from 0 to below "
            f"{highest - lowest:g}, such as 0.005."
        )


def non_inferiority_gate(data: Data, metric: Metric, margin: float, baseline: str | None, plan: Plan) -> Gate:
    """Each other model, in each slice, must be shown to be less than `margin` worse than the baseline."""
    baseline = next(iter(data.models)) if baseline is None else baseline
    # All tests must pass, so without adjustment a worse model gets through with a chance of ALPHA at most.
    request = read_request(metric, baseline, "better", margin, adjust=None)
    one_sided = plan._replace(level=1 - 2 * ALPHA)  # each end is then the bound of a one-sided test
    with warnings.catch_warnings(action="ignore"):  # the comparison beside the gate has given them all
        comparison = contrast(replace(data, on_undefined="nan"), request, one_sided)

    result = comparison.to_dict()
    keys = [] if comparison._slices is None else comparison._slices.column_names
    estimates = {(*map(row.get, keys), row["model"]): row["estimate"] for row in result["models"]}
    copies = {name for name in data.models if _are_identical(name, baseline, data)}
    checks = []
    for pair in result["pairs"]:
        slice_ = {key: pair[key] for key in keys}
        model = pair["first"]
        value = estimates[*slice_.values(), model]
        baseline_value = estimates[*slice_.values(), baseline]
        figures = {
            "model": model,
            "slice": slice_,
            "value": value,
            "baseline_value": baseline_value,
            "worse_by": metric.merit(baseline_value) - metric.merit(value),
            "worse_by_at_most": _greatest_loss(pair, metric),
            "p_value": pair["p_value"],
            "identical": model in copies,
        }
        row = (
            *map(Verbatim, slice_.values()),
            model,
            figures["worse_by"],
            figures["worse_by_at_most"],
            pair["p_value"],
        )
        checks.append(Check(figures, row, _failure(figures, metric, margin, baseline)))

    title = f"{metric.key} within {margin:g} of {baseline!r}" + (" in every slice" if keys else "")
    title += f" (one-sided at {ALPHA:.0%}, {result['method']})"
    settings = {"baseline": baseline, "margin": margin, "alpha": ALPHA, "method": result["method"]}
    return Gate(title, (*keys, "model", "worse by", "at most", "p"), len(keys) + 1, settings, checks)


def _are_identical(first: str, second: str, data: Data) -> bool:
    one, other = data.models[first], data.models[second]
    are_read_alike = one.scale == other.scale and data.thresholds.get(first) == data.thresholds.get(second)
    return are_read_alike and np.array_equal(one.scores, other.scores)


def _greatest_loss(pair: Mapping[str, Any], metric: Metric) -> float:
    if metric.ideal is not None:  # the interval is of the difference, and the test of the distance from the ideal
        return math.nan
    return 0.0 - pair["low"] if metric.better == "higher" else pair["high"]


def _failure(figures: Mapping[str, Any], metric: Metric, margin: float, baseline: str) -> str | None:
    loss = figures["worse_by"]
    place = "".join(f", {key} {value!r}" for key, value in figures["slice"].items())
    subject = f"{figures['model']!r} against {baseline!r}{place}"
    if math.isnan(loss):
        return f"{subject}: {metric.key} is undefined."
    if figures["identical"] or figures["p_value"] < ALPHA:
        return None
    found = f"{subject}: {metric.key} is {'worse' if loss > 0 else 'better'} by {abs(loss):.3g}"
    if math.isnan(figures["p_value"]):
        return f"{found}, but these rows are too few or vary too little for a test."
    most = figures["worse_by_at_most"]
    if most > margin:
        found += f" and may be worse by {most:.3g}, which is {most - margin:.3g} past the margin of {margin:g}"
    else:
        found += f" and is not shown to be within {margin:g}"
    return f"{found} (p = {figures['p_value']:.3g})."
