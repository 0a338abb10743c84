"""The interval of a chosen threshold."""

import math

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.inference.cutpoint_spread import choose_in_resamples
from fastmetrics.inference.design import design_of
from fastmetrics.inference.evidence import evidence_of
from fastmetrics.inference.methods import is_robust
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import in_order, units_of
from fastmetrics.inference.robust_bootstrap import widened_tail
from fastmetrics.inference.shortfalls import warn_if_cutpoint_has_few_cases
from fastmetrics.metrics.cutpoints import CutpointRule
from fastmetrics.results.intervals import CutpointInterval, warn_if_degenerate
from fastmetrics.results.two_by_two import Cutpoint


def threshold_interval(columns: Columns, best: Cutpoint, rule: CutpointRule, plan: Plan) -> CutpointInterval:
    """`best` is what the rule chooses on all rows."""
    columns, ranking = in_order(columns)
    units = units_of(columns, plan.stratified)
    spread = choose_in_resamples(units.model_of(columns, ranking), units, rule, plan)
    evidence = evidence_of(design_of(columns, columns.labels))
    tail = widened_tail(evidence, plan.level) if is_robust(plan.method) else (1 - plan.level) / 2
    if is_robust(plan.method):
        warn_if_cutpoint_has_few_cases(evidence)
    low, high = np.quantile(spread.thresholds, [tail, 1 - tail], method="inverted_cdf").tolist()
    warn_if_degenerate("the threshold", low, high)
    with np.errstate(all="ignore"):
        error = float(spread.thresholds.astype(float).std(ddof=1)) if len(spread.thresholds) > 1 else math.nan
    found = CutpointInterval(
        estimate=best.threshold,
        low=low,
        high=high,
        standard_error=error,
        method="widened_bootstrap" if is_robust(plan.method) else "bootstrap",
        metric=f"threshold of best {rule.metric.key}",
        confidence_level=plan.level,
        n_omitted=columns.n_omitted,
        oob_sensitivity=spread.sensitivity,
        oob_specificity=spread.specificity,
    )
    if columns.scale.logits:  # as a threshold it then serves as exactly as the cut-point does
        object.__setattr__(found, "_logit", best._logit)
    return found
