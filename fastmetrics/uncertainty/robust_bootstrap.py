"""What `method="robust"` makes of resamples."""

import math

import numpy as np

from fastmetrics.metrics.metric import Metric
from fastmetrics.uncertainty.bootstrap import Replicates
from fastmetrics.uncertainty.evidence import Evidence
from fastmetrics.uncertainty.inference import Estimate, Outcome, Question, critical_value


def name_for(metric: Metric) -> str:
    return "bias_corrected_bootstrap" if metric.is_maximum else "widened_bootstrap"


def degrees_of_freedom(evidence: Evidence) -> float:
    return max(evidence.units - 1, 1)


def robust_interval(replicates: Replicates, metric: Metric, evidence: Evidence, level: float) -> Estimate:
    found = _corrected(replicates, metric, evidence, level).interval(level)
    low, high = np.clip([found.low, found.high], *metric.bounds).tolist()
    return found._replace(low=low, high=high)


def robust_contrast(
    first: Replicates, second: Replicates, metric: Metric, evidence: Evidence, question: Question, level: float
) -> tuple[Estimate, Outcome]:
    difference = _corrected(first.minus(second), metric, evidence, level)
    return difference.interval(level), difference.test(question)


def _corrected(replicates: Replicates, metric: Metric, evidence: Evidence, level: float) -> Replicates:
    values = replicates.resampled
    if not math.isfinite(replicates.value) or not np.isfinite(values).any():
        return replicates
    df = degrees_of_freedom(evidence)
    widening = math.sqrt((df + 1) / df) * critical_value(level, df) / critical_value(level)
    bias = values[np.isfinite(values)].mean() - replicates.value if metric.is_maximum else 0.0
    return replicates._replace(resampled=replicates.value - bias + widening * (values - bias - replicates.value))
