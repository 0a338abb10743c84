"""Warnings for where the coverage study (docs/reference/coverage.md) shows the robust method to fall short."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastmetrics.data.columns import Columns
from fastmetrics.errors import SmallSampleWarning, Worded, mention, warn
from fastmetrics.inference.ends import FEWEST_PAST_A_LIMIT
from fastmetrics.inference.evidence import Evidence
from fastmetrics.metrics.metric import Metric

FEWEST_TO_TEST = 5
"""Of each class. Below it, the smaller class cannot show how much it varies."""
FEWEST_FOR_A_CUTPOINT = 20
NEARLY_NO_ERRORS = 0.5
"""An area's errors are its distance from perfection, times the rows of the smaller class."""
FEWEST_FOR_A_NARROW_INTERVAL = 30
"""Of the larger class. With fewer, the interval of a high AUC is wide enough to hold."""
MOST_ROWS_OF_A_TABLE = 50
LEAST_MEAN_COUNT = 3


class Finding(NamedTuple):
    """An interval as it will be reported."""

    metric: Metric
    method: str
    value: float


def warn_of_shortfalls(evidence: Evidence, findings: Iterable[Finding], paired: bool = False) -> None:
    for finding in findings:
        if reason := _why_nothing_holds(finding, evidence):
            what = "comparison" if paired else "interval"
            warn(
                mention(
                    "The {what} of {key} {reason}", what=mention(what), key=Worded(finding.metric.key), reason=reason
                ),
                SmallSampleWarning,
            )
            return


def warn_if_cutpoint_has_few_cases(evidence: Evidence) -> None:
    if evidence.units < FEWEST_FOR_A_CUTPOINT:
        warn(
            mention(
                "The interval of a cut-point is too confident with {units:.0f} independent rows or clusters in the "
                "smaller class. Collect more.",
                units=evidence.units,
            ),
            SmallSampleWarning,
        )


def warn_if_counts(columns: Columns) -> bool:
    """Whether it warned."""
    if not _looks_like_counts(columns):
        return False
    warn(
        mention(
            "{sample_weight} holds whole numbers for only {count} rows, and each row counts as one person. If "
            "they are numbers of people, pass them as {frequency=} instead.",
            count=len(columns.labels),
        ),
        SmallSampleWarning,
    )
    return True


def _looks_like_counts(columns: Columns) -> bool:
    weights = columns.weights
    if weights is None or columns.frequencies is not None or len(weights) > MOST_ROWS_OF_A_TABLE:
        return False
    return bool((weights == np.floor(weights)).all() and weights.mean() >= LEAST_MEAN_COUNT)


def _why_nothing_holds(finding: Finding, evidence: Evidence) -> str | None:
    if finding.metric.ranks_the_classes and evidence.cases < FEWEST_TO_TEST:
        return mention(
            "rests on {cases:.3g} rows of the smaller class and may not hold. Collect more.", cases=evidence.cases
        )
    past_limit = evidence.rows_past_limit(finding.metric)
    if past_limit < FEWEST_PAST_A_LIMIT:
        return mention(
            "cannot say how bad it may be: the limit allows {mistakes:.2g} mistakes in these rows, so its threshold "
            "lies beyond them. Loosen the limit, or collect more rows.",
            mistakes=past_limit,
        )
    can_be_narrow = max(evidence.positives, evidence.negatives) >= FEWEST_FOR_A_NARROW_INTERVAL
    is_logit_auc = finding.method == "logit" and finding.metric.is_auc
    if is_logit_auc and can_be_narrow and _errors(finding, evidence) < NEARLY_NO_ERRORS:
        return mention(
            "may be too narrow: {cases:.0f} rows of the smaller class, nearly all ranked right, "
            "can miss a tail of hard ones. Collect more.",
            cases=evidence.cases,
        )
    return None


def _errors(finding: Finding, evidence: Evidence) -> float:
    """An AUC near 0 is as extreme as one near 1."""
    auc = finding.metric.as_share(finding.value)
    return float(evidence.cases * min(auc, 1 - auc))
