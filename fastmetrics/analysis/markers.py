"""A marker of a diagnostic study: where it is cut, and its figures there."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from fastmetrics.analysis.curves import Curves
from fastmetrics.analysis.estimating import as_intervals, asked_method, estimate
from fastmetrics.analysis.measuring import ROC_AUC
from fastmetrics.data.cohorts import Indeterminate
from fastmetrics.data.columns import Columns
from fastmetrics.data.reading import Data
from fastmetrics.data.scores import threshold_on
from fastmetrics.data.thresholds import threshold_for
from fastmetrics.inference.delong import p_value_against_chance
from fastmetrics.inference.design import Design
from fastmetrics.inference.estimates import Estimate, Estimates, Question, wald_test
from fastmetrics.inference.methods import is_robust
from fastmetrics.inference.optimism import SHIFTED, Optimism, optimism_of
from fastmetrics.inference.plans import LEVEL, Plan
from fastmetrics.inference.rank_sum import rank_sum_p_value
from fastmetrics.metrics.cell_metric import CellMetric
from fastmetrics.metrics.cutpoints import read_rule
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.spelling import read_cell_metric, read_metric
from fastmetrics.results.intervals import Interval
from fastmetrics.results.rounding import threshold_text
from fastmetrics.results.two_by_two import cutpoint_of
from fastmetrics.samples.pooled import pooled, pooled_as
from fastmetrics.samples.steps import Cells
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array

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
COMBINATIONS = ("series", "parallel")
ROBUST_FOR_AN_AUC = ("logit", "newcombe")

Test = Literal["mann_whitney", "variance"]
Origin = Literal["given", "default", "youden", "derived", "qualitative", "series", "parallel"]
"""A cut-off is "derived" where it is Youden's in another cohort. The last two are those of combined tests."""


class Cutoff(NamedTuple):
    value: float
    origin: Origin
    text: str
    """The grade, the limit, or a number that calls the same rows in every cohort."""

    @classmethod
    def on(cls, columns: Columns, value: float, origin: Origin) -> "Cutoff":
        """Only one that was chosen here is written shorter."""
        scores = columns.scores if origin == "youden" else None
        return cls(value, origin, threshold_text(value, columns.scale, scores))

    def as_written(self, columns: Columns) -> float:
        """The number in the text of one that was shortened, for where more than the calls depend on it."""
        if self.origin not in ("youden", "derived") or self.value in dict(columns.scale.words):
            return self.value
        exact, written = (columns.scale.called(columns.scores, at) for at in (self.value, float(self.text)))
        return float(self.text) if np.array_equal(exact, written) else self.value


class Marker(NamedTuple):
    """One row of the summary."""

    columns: Columns
    cutoff: Cutoff
    intervals: dict[str, Interval]
    optimism: Optimism | None
    """`None` unless the figures rest on a choice that was made on these rows."""
    p_value: float
    test: Test
    """Of the AUC against 0.5: by ranks, or by the variance of its interval."""
    indeterminate: Indeterminate | None = None
    right_at_worst: Indeterminate = Indeterminate()
    """Those of them that a combination's other markers decide."""

    @property
    def is_combination(self) -> bool:
        return self.cutoff.origin in COMBINATIONS

    @property
    def class_sizes(self) -> list[float]:
        return list(Whole(self.columns).totals()[0].tolist())

    @property
    def worst_case(self) -> dict[str, float]:
        """Each rate if every indeterminate result were wrong."""
        assert self.indeterminate is not None
        cells = Whole(self.columns, self.cutoff.value).cells()
        found, cleared = self.right_at_worst
        missed, flagged = np.subtract(self.indeterminate, self.right_at_worst)
        worst = Cells(cells.tp + found, cells.fp + flagged, cells.tn + cleared, cells.fn + missed)
        return {rate: read_cell_metric(rate).of_cells_or_nan(worst).item() for rate in Optimism._fields}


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
    return youden_cutoff(columns)


def youden_cutoff(columns: Columns) -> float:
    rule = read_rule("youden", None, None)
    sample = Whole(columns)
    best = cutpoint_of(rule.choose(sample), rule.metric, sample, columns.n_omitted, "nan")
    if columns.scale.dtype == np.float32 and not columns.scale.logits:
        return float(str(np.float32(best.threshold)))  # through text, a float32 0.1 stays 0.1
    return threshold_on(columns.scale, best)


def judge_at(
    data: Data, cutoff: Cutoff, metrics: Mapping[str, Metric], plan: Plan, inherited: Optimism | None = None
) -> Marker:
    """The metrics include the AUC, sensitivity and specificity. A combination has the `inherited` optimism."""
    is_chosen = cutoff.origin == "youden"
    if is_chosen:
        metrics = {**metrics, "youden": read_metric("youden@best")}
    curves = Curves(replace(data, thresholds={None: cutoff.value}), metrics, for_inference=True)
    found = estimate(curves, plan)
    intervals = as_intervals(found, curves, plan)
    if not curves.design.has_variance.all():
        return Marker(data.rows, cutoff, intervals, None, math.nan, "variance")
    optimism = None
    if is_chosen or inherited is not None:
        optimism, intervals = _allowing_for_choice(intervals, curves, plan, inherited)
    p_value, test = _against_chance(found["roc_auc"], curves, plan)
    return Marker(data.rows, cutoff, intervals, optimism, p_value, test)


def _allowing_for_choice(
    intervals: dict[str, Interval], curves: Curves, plan: Plan, inherited: Optimism | None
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
    optimism = inherited or optimism_of(read_rule("youden"), curve, cells)
    shifted = {}
    for key, metric in curves.metrics.items():
        is_default = is_robust(asked_method(curves, metric, plan))
        if (
            is_default
            and isinstance(metric, CellMetric)
            and metric.uses_call_threshold
            and metric.robust_table_interval
        ):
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
