"""The markers of a diagnostic study: where each is cut, its figures there, and the table of them all."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.estimating import as_intervals, asked_method, estimate
from fastmetrics.analysis.measuring import ROC_AUC
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import read_fraction, threshold_on
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.errors import UndefinedMetricWarning, for_each_score, warn
from fastmetrics.inference.delong import p_value_against_chance
from fastmetrics.inference.derivations import require_variance
from fastmetrics.inference.design import Design, design_of
from fastmetrics.inference.estimates import Estimate, Estimates, Question, wald_test
from fastmetrics.inference.methods import is_robust, refuse_if_unused
from fastmetrics.inference.optimism import SHIFTED, Optimism, optimism_of
from fastmetrics.inference.plans import LEVEL, Plan
from fastmetrics.inference.rank_sum import rank_sum_p_value
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_metric
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import as_rule, threshold_text
from fastmetrics.results.two_by_two import cutpoint_of
from fastmetrics.samples.pooled import pooled, pooled_as
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array, OnUndefined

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

Test = Literal["mann_whitney", "variance"]


class Marker(NamedTuple):
    """One row of the summary."""

    columns: Columns
    threshold: float
    is_chosen: bool
    """Whether the threshold is Youden's, from these rows."""
    intervals: dict[str, Interval]
    optimism: Optimism
    """Of the choice; 0 for a threshold that was given."""
    p_value: float
    test: Test
    """Of the AUC against 0.5: by ranks, or by the variance of its interval."""

    def row(self) -> dict[str, Any]:
        positives, negatives = Whole(self.columns).totals()[0].tolist()
        row = {"n_pos": positives, "n_neg": negatives, "n_omitted": self.columns.n_omitted}
        row |= self._with_ends("roc_auc")
        row |= {"p_value": self.p_value, "threshold": self.columns.scale.spelled(self.threshold)}
        for name in AT_THRESHOLD:
            row |= self._with_ends(name)
        return row | {f"{name}_optimism": value for name, value in self.optimism._asdict().items()}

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
    # A paper's table has no place for a conventional value.
    on_undefined: OnUndefined = "raise" if data.on_undefined == "raise" else "nan"
    marker = judge_at(Data.of(columns, cutoff, on_undefined), is_chosen, metrics, plan)
    undefined = [key for key, interval in marker.intervals.items() if math.isnan(interval.estimate)]
    if undefined and data.on_undefined == "warn":
        warn(f"Every row gets the same result, which leaves {', '.join(undefined)} undefined.", UndefinedMetricWarning)
    return marker


def judge_at(data: Data, is_chosen: bool, metrics: Mapping[str, Metric], plan: Plan) -> Marker:
    """One marker at its threshold, which may be Youden's. The metrics include the AUC, sensitivity and specificity."""
    if is_chosen:
        metrics = {**metrics, "youden": read_metric("youden@best")}
    curves = Curves(data, metrics, for_inference=True)
    found = estimate(curves, plan)
    intervals = as_intervals(found, curves, plan)
    optimism = Optimism()
    if is_chosen:
        optimism, intervals = _allowing_for_choice(intervals, curves, plan)
    p_value, test = _against_chance(found["roc_auc"], curves, plan)
    return Marker(data.rows, curves.thresholds[0], is_chosen, intervals, optimism, p_value, test)


def _allowing_for_choice(
    intervals: dict[str, Interval], curves: Curves, plan: Plan
) -> tuple[Optimism, dict[str, Interval]]:
    """The robust intervals at the threshold are shifted. The textbook's stay as R gives them."""
    sample = curves.sample()
    cells = sample.cells().take(0)
    if _are_independent(curves.data.rows):
        curve = pooled(sample)
    else:
        worth = _effective_sizes(intervals, curves.design) / sample.totals()[0]
        curve = pooled_as(sample, worth)
        cells = Cells.between(worth * (cells.tp, cells.fp), worth * (cells.fn, cells.tn))
    optimism = optimism_of(read_rule("youden"), curve, cells)
    shifted = {}
    for key, metric in curves.metrics.items():
        is_default = is_robust(asked_method(curves, metric, plan))
        if is_default and isinstance(metric, CellMetric) and metric.uses_call_threshold:
            found = intervals[key]
            ends = Estimate(found.estimate, found.low, found.high, found.standard_error)
            _, low, high, _ = optimism.shifted(ends, metric, cells, plan.level)
            shifted[key] = replace(found, low=low, high=high, method=SHIFTED + found.method)
    return optimism, intervals | shifted


def _are_independent(columns: Columns) -> bool:
    return columns.clusters is None and not columns.is_weighted


def _effective_sizes(intervals: Mapping[str, Interval], design: Design) -> Array:
    """As many independent cases and controls would give sensitivity and specificity their standard errors."""
    rates = intervals["sensitivity"], intervals["specificity"]
    values, errors = np.array([(rate.estimate, rate.standard_error) for rate in rates]).T
    with np.errstate(all="ignore"):
        sizes = values * (1 - values) / errors**2
    return np.where(sizes > 0, np.minimum(sizes, design.effective_people[0]), design.effective_units[0])


def _against_chance(auc: Estimates, curves: Curves, plan: Plan) -> tuple[float, Test]:
    """The textbook's z test goes with a textbook interval, as long as that has a variance to go on."""
    is_default = is_robust(asked_method(curves, ROC_AUC, plan))
    if is_default and _are_independent(curves.data.rows):
        return rank_sum_p_value(curves.sample()), "mann_whitney"
    if auc.methods[0] not in ROBUST_FOR_AN_AUC:
        value, _, _, error = auc.estimate
        if error > 0 and not is_default:
            return wald_test(value - 0.5, error, Question()).p_value.item(), "variance"
        auc = curves.derive(ROC_AUC.key, plan).estimates(0, "logit", LEVEL)
    return p_value_against_chance(auc, curves.design).item(), "variance"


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
    return {"rule": _rule_of(marker), "is_chosen": marker.is_chosen, "methods": methods, "test": marker.test}


def _rule_of(marker: Marker) -> str:
    """Which results are positive, as a paper writes it."""
    rows = marker.columns
    text = threshold_text(marker.threshold, rows.scale, rows.scores if marker.is_chosen else None)
    is_only_positive = rows.scale.is_qualitative and marker.threshold == study_cutoff(rows)
    return text if is_only_positive else as_rule(text, rows.scale, gap="")
