"""Warnings for where the coverage study (docs/coverage.md) shows a method to fall short. A call gives at most one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastmetrics.errors import SmallSampleWarning, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.metric import Metric
from fastmetrics.uncertainty.design import Design
from fastmetrics.uncertainty.evidence import Evidence, evidence_of
from fastmetrics.uncertainty.inference import Estimate
from fastmetrics.uncertainty.methods import is_classic_default
from fastmetrics.uncertainty.robust_bootstrap import FEWEST_PAST_A_LIMIT

FEWEST_TO_TEST = 5
"""Of each class. Below it, the smaller class cannot show how much it varies."""
ENOUGH_CASES = {"delong": 20, "bootstrap": 30}
"""For each classic method that can fall short. Wilson's interval and McNemar's test hold at any size."""
ENOUGH_CLUSTERS = 30
ENOUGH_ERRORS = 5
"""An area's errors are its distance from perfection, times the rows of the smaller class."""
MANY_CASES = 200
ENOUGH_ERRORS_OF_MANY = 2
ENOUGH_FOR_A_MAXIMUM = 20_000
"""Its bias falls against its standard error only as the sixth root of the rows."""
NEARLY_NO_ERRORS = 0.5
FEWEST_FOR_A_NARROW_INTERVAL = 30
"""Of the larger class. With fewer, the interval of a high AUC is wide enough to hold."""
MOST_ROWS_OF_A_TABLE = 50
LEAST_MEAN_COUNT = 3
USE_ROBUST = "Pass method='robust'."


class Finding(NamedTuple):
    """An interval as it will be reported."""

    metric: Metric
    method: str
    estimate: Estimate
    is_classic_default: bool
    is_robust: bool


def finding_of(metric: Metric, asked: str | None, used: str, estimate: Estimate) -> Finding:
    is_classic = is_classic_default(asked, metric)
    return Finding(metric, used, estimate, is_classic, is_robust=asked in (None, "robust") and not is_classic)


def warn_of_shortfalls(columns: Columns, evidence: Evidence, findings: Iterable[Finding], paired: bool = False) -> None:
    if warn_if_counts(columns):
        return
    for finding in findings:
        if message := _shortfall(finding, evidence, paired):
            warn(message, SmallSampleWarning)
            return


def warn_if_few_cases(designs: Iterable[Design], what: str, advice: str) -> None:
    """For a call that has no robust method."""
    cases = min(evidence_of(design).cases for design in designs)
    if cases < ENOUGH_CASES["delong"]:
        warn(f"{what} is too confident with {cases:.0f} in the smaller class. {advice}", SmallSampleWarning)


def warn_if_counts(columns: Columns) -> bool:
    """Whether it warned."""
    if not _looks_like_counts(columns):
        return False
    warn(
        f"sample_weight holds whole numbers for only {len(columns.labels)} rows, and each row counts as one person. "
        "If they are numbers of people, pass them as frequency= (--frequency) instead.",
        SmallSampleWarning,
    )
    return True


def _looks_like_counts(columns: Columns) -> bool:
    weights = columns.weights
    if weights is None or columns.frequencies is not None or len(weights) > MOST_ROWS_OF_A_TABLE:
        return False
    return bool((weights == np.floor(weights)).all() and weights.mean() >= LEAST_MEAN_COUNT)


def _shortfall(finding: Finding, evidence: Evidence, paired: bool) -> str | None:
    what = f"The {'comparison' if paired else 'interval'} of {finding.metric.key} by {finding.method!r}"
    if finding.is_classic_default and (reason := _why_classic_falls_short(finding, evidence)):
        return f"{what} is too confident {reason}. {USE_ROBUST}"
    if finding.is_robust and (reason := _why_nothing_holds(finding, evidence)):
        return f"{what} {reason}"
    return None


def _why_classic_falls_short(finding: Finding, evidence: Evidence) -> str | None:
    if finding.method not in ENOUGH_CASES:
        return None
    if evidence.clusters < ENOUGH_CLUSTERS:
        return f"with {evidence.clusters:.0f} clusters"
    if evidence.units < ENOUGH_CASES[finding.method]:
        are_counted = evidence.clusters == np.inf and float(evidence.units).is_integer()
        return f"with {'' if are_counted else 'in effect '}{evidence.units:.0f} in the smaller class"
    if finding.metric.is_maximum:
        return "for a maximum, which resamples overstate" if evidence.cases < ENOUGH_FOR_A_MAXIMUM else None
    enough_errors = ENOUGH_ERRORS if evidence.cases < MANY_CASES else ENOUGH_ERRORS_OF_MANY
    if finding.metric.ranks_only and _errors(finding, evidence) < enough_errors:
        return f"at {finding.estimate.value:.3g} with {evidence.cases:.0f} in the smaller class"
    return None


def _why_nothing_holds(finding: Finding, evidence: Evidence) -> str | None:
    if finding.metric.ranks_the_classes and evidence.cases < FEWEST_TO_TEST:
        return f"rests on {evidence.cases:.3g} rows of the smaller class and may not hold. Collect more."
    past_limit = evidence.rows_past_limit(finding.metric)
    if past_limit < FEWEST_PAST_A_LIMIT:
        return (
            f"cannot say how bad it may be: the limit allows {past_limit:.2g} mistakes in these rows, so its threshold "
            "lies beyond them. Loosen the limit, or collect more rows."
        )
    can_be_narrow = max(evidence.positives, evidence.negatives) >= FEWEST_FOR_A_NARROW_INTERVAL
    is_logit_auc = finding.method == "logit" and finding.metric.is_auc
    if is_logit_auc and can_be_narrow and _errors(finding, evidence) < NEARLY_NO_ERRORS:
        return (
            f"may be too narrow: {evidence.cases:.0f} rows of the smaller class, nearly all ranked right, "
            "can miss a tail of hard ones. Collect more."
        )
    return None


def _errors(finding: Finding, evidence: Evidence) -> float:
    """An AUC near 0 is as extreme as one near 1."""
    lowest, highest = finding.metric.bounds
    missing = (highest - finding.estimate.value) / (highest - lowest)
    return evidence.cases * (min(missing, 1 - missing) if finding.metric.is_auc else missing)
