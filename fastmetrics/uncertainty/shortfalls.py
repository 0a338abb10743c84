"""Warnings for where the coverage study (docs/coverage.md) shows a method to fall short. A call gives at most one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastmetrics.errors import SmallSampleWarning, warn
from fastmetrics.inputs.columns import Columns
from fastmetrics.metrics.metric import Metric
from fastmetrics.uncertainty.evidence import Evidence
from fastmetrics.uncertainty.inference import Estimate
from fastmetrics.uncertainty.methods import is_classic_default

FEWEST_TO_TEST = 5
"""Of each class. Below it, the smaller class cannot show how much it varies."""
ENOUGH_CASES = 30
ENOUGH_CLUSTERS = 30
ENOUGH_ERRORS = 5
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
    what = f"The {'test' if paired else 'interval'} of {finding.metric.key} by {finding.method!r}"
    if finding.is_classic_default and (reason := _why_classic_falls_short(finding, evidence)):
        return f"{what} is too confident {reason}. {USE_ROBUST}"
    if finding.is_robust and finding.metric.ranks_the_classes and evidence.cases < FEWEST_TO_TEST:
        return f"{what} rests on {evidence.cases:.3g} rows of the smaller class and may not hold. Collect more."
    return None


def _why_classic_falls_short(finding: Finding, evidence: Evidence) -> str | None:
    if finding.method not in ("delong", "bootstrap"):
        return None
    if evidence.clusters < ENOUGH_CLUSTERS:
        return f"with {evidence.clusters:.0f} clusters"
    if evidence.units < ENOUGH_CASES:
        return f"with {evidence.units:.0f} in the smaller class"
    value = finding.estimate.value
    if finding.metric.is_auc and evidence.cases * (finding.metric.bounds[1] - value) < ENOUGH_ERRORS:
        return f"at {value:.3g} with {evidence.cases:.0f} in the smaller class"
    return "for a maximum, which resamples overstate" if finding.metric.is_maximum else None
