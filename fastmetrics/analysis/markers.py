"""The markers of a diagnostic study: where each is cut, its figures there, and the table of them all."""

import json
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.estimating import as_intervals, estimate
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import read_fraction, threshold_on
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.errors import UndefinedMetricWarning, for_each_score, warn
from fastmetrics.inference.delong import p_value_against_chance
from fastmetrics.inference.derivations import require_variance
from fastmetrics.inference.design import design_of
from fastmetrics.inference.estimates import Estimates, Question, wald_test
from fastmetrics.inference.methods import refuse_if_unused
from fastmetrics.inference.plans import LEVEL, Plan, read_plan
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import as_rule, threshold_text
from fastmetrics.results.two_by_two import cutpoint_of
from fastmetrics.samples.whole import Whole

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
AT_THRESHOLD = ("youden", "sensitivity", "specificity", "ppv", "npv", "lr_pos", "lr_neg")
ROBUST_FOR_AN_AUC = ("logit", "newcombe")
SETTINGS = b"fastmetrics.summary"
"""In the table's metadata, as JSON: what its notes must say."""


class Marker(NamedTuple):
    """One row of the summary."""

    columns: Columns
    threshold: float
    is_chosen: bool
    """Whether the threshold is Youden's, from these rows."""
    intervals: dict[str, Interval]
    p_value: float

    def row(self) -> dict[str, Any]:
        positives, negatives = Whole(self.columns).totals()[0].tolist()
        row = {"n_pos": positives, "n_neg": negatives, "n_omitted": self.columns.n_omitted}
        row |= self._with_ends("roc_auc")
        row |= {"p_value": self.p_value, "threshold": self.columns.scale.spelled(self.threshold)}
        for name in AT_THRESHOLD:
            row |= self._with_ends(name)
        return row

    def _with_ends(self, name: str) -> dict[str, float]:
        found = self.intervals[name]
        return {name: found.estimate, f"{name}_low": found.low, f"{name}_high": found.high}


def has_two_results(columns: Columns) -> bool:
    """Whether the test says only yes or no, in words or in numbers, which leaves no cut-off to choose."""
    if columns.scale.words or columns.scale.logits:
        return columns.scale.is_qualitative
    scores = columns.scores
    are_flags = scores.min() == 0 and scores.max() == 1 and np.isin(scores, (0, 1)).all()
    return bool(are_flags) or columns.predicted is not None


def study_cutoff(columns: Columns) -> float:
    """Where a study cuts a marker unless it is told: at the positive of two results, or else at Youden's best."""
    if columns.predicted is not None:
        return threshold_for(columns, None, needed_by="sensitivity")
    if has_two_results(columns):
        return 1 if columns.scale.direction == "higher" else 0
    rule = read_rule("youden", None, None)
    sample = Whole(columns)
    best = cutpoint_of(rule.choose(sample), rule.metric, sample, columns.n_omitted, "nan")
    if columns.scale.dtype == np.float32 and not columns.scale.logits:
        return float(str(np.float32(best.threshold)))  # through text, a float32 0.1 stays 0.1
    return threshold_on(columns.scale, best)


def judge_markers(data: Data, prevalence: float | None, plan: Plan) -> dict[Any, Marker]:
    """A marker without a stated threshold gets the `study_cutoff`."""
    metrics = _metrics(prevalence)
    refuse_if_unused(plan.method, data.rows, metrics.values())
    return for_each_score(data.models, lambda name: _judge(data, name, metrics, plan))


def _metrics(prevalence: float | None) -> dict[str, Metric]:
    spellings = {name: name for name in ("roc_auc", *AT_THRESHOLD)}
    if prevalence is not None:
        share = read_fraction(prevalence, "prevalence")
        spellings |= {name: f"{name}:prevalence={share!r}" for name in ("ppv", "npv")}
    return {name: read_metric(spelling) for name, spelling in spellings.items()}


def _judge(data: Data, name: Any, metrics: dict[str, Metric], plan: Plan) -> Marker:
    columns = data.models[name]
    given = data.thresholds.get(name)
    require_variance(design_of(columns, columns.labels))
    cutoff = study_cutoff(columns) if given is None else given
    is_chosen = given is None and not has_two_results(columns)
    if is_chosen:
        metrics = metrics | {"youden": read_metric("youden@best")}
    # A paper's table has no place for a conventional value.
    marker = Data.of(columns, cutoff, "raise" if data.on_undefined == "raise" else "nan")
    curves = Curves(marker, metrics, for_inference=True)
    found = estimate(curves, plan)
    intervals = as_intervals(found, curves, plan)
    undefined = [key for key, interval in intervals.items() if math.isnan(interval.estimate)]
    if undefined and data.on_undefined == "warn":
        warn(f"Every row gets the same result, which leaves {', '.join(undefined)} undefined.", UndefinedMetricWarning)
    return Marker(columns, cutoff, is_chosen, intervals, _p_against_chance(found["roc_auc"], curves))


def _p_against_chance(auc: Estimates, curves: Curves) -> float:
    """The textbook's z test goes with a textbook interval, as long as that has a variance to go on."""
    if auc.methods[0] not in ROBUST_FOR_AN_AUC:
        value, _, _, error = auc.estimate
        if error > 0:
            return wald_test(value - 0.5, error, Question()).p_value.item()
        auc = curves.derive("roc_auc", read_plan()).estimates(0, "logit", LEVEL)
    return p_value_against_chance(auc, curves.design).item()


def summary_table(markers: Mapping[Any, Marker], prevalence: float | None, level: float) -> "pa.Table":
    import pyarrow as pa

    rows: list[dict[str, Any]] = [{"score": name} | marker.row() for name, marker in markers.items()]
    has_words = any(isinstance(row["threshold"], str) for row in rows)
    for row in rows:
        row["threshold"] = str(row["threshold"]) if has_words else float(row["threshold"])
    settings = {
        "columns": list(rows[0]),
        "rows": {str(name): _described(marker) for name, marker in markers.items()},
        "confidence_level": level,
        "prevalence": None if prevalence is None else float(prevalence),
        "clustered": any(marker.columns.clusters is not None for marker in markers.values()),
        "weighted": any(isinstance(row["n_pos"], float) for row in rows),
    }
    return pa.Table.from_pylist(rows, metadata={SETTINGS: json.dumps(settings)})


def _described(marker: Marker) -> dict[str, Any]:
    methods = {name: interval.method for name, interval in marker.intervals.items()}
    return {"rule": _rule_of(marker), "is_chosen": marker.is_chosen, "methods": methods}


def _rule_of(marker: Marker) -> str:
    """Which results are positive, as a paper writes it."""
    rows = marker.columns
    text = threshold_text(marker.threshold, rows.scale, rows.scores if marker.is_chosen else None)
    is_only_positive = rows.scale.is_qualitative and marker.threshold == study_cutoff(rows)
    return text if is_only_positive else as_rule(text, rows.scale, gap="")
