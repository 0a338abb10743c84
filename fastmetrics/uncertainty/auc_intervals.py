"""Intervals of an AUC, in every slice at once."""

import numpy as np

from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric
from fastmetrics.uncertainty.delong import Placements
from fastmetrics.uncertainty.inference import Estimate, Estimates, critical_value, furthest_inside, wald_interval


def auc_estimates(placements: Placements, metric: Metric, method: str, level: float) -> Estimates:
    """Of a metric that is linear in the AUC, by "delong" or "logit"."""
    found = _delong(placements, level) if method == "delong" else _logit(placements, level)
    auc = found.estimate
    value, low, high = map(metric.of_auc, (auc.value, auc.low, auc.high))
    return found._replace(estimate=Estimate(value, low, high, slope_of(metric) * auc.standard_error))


def slope_of(metric: Metric) -> float:
    return metric.of_auc(1.0) - metric.of_auc(0.0)


def _delong(placements: Placements, level: float) -> Estimates:
    wald = wald_interval(placements.auc, np.sqrt(placements.spread().variance), level)
    return Estimates.by("delong", wald._replace(low=np.maximum(wald.low, 0.0), high=np.minimum(wald.high, 1.0)))


def _logit(placements: Placements, level: float) -> Estimates:
    from scipy.special import expit, logit

    auc = placements.auc
    variance, df = placements.spread()
    error = np.sqrt(variance)
    with np.errstate(all="ignore"):
        on_logit_scale = wald_interval(logit(auc), error / (auc * (1 - auc)), level, df)
    low, high = expit(on_logit_scale.low), expit(on_logit_scale.high)
    found = Estimates.by("logit", Estimate(auc, low, high, error), df)

    is_flat = (variance == 0) | (((auc == 0) | (auc == 1)) & (variance > 0))  # the latter by rounding alone
    if is_flat.any():
        low[is_flat], high[is_flat] = _newcombe(auc[is_flat], placements.design.effective_units[is_flat], level)
        found.methods[is_flat] = "newcombe"
    return found


def _newcombe(auc: Array, class_sizes: Array, level: float) -> tuple[Array, Array]:
    """The AUCs within reach of this one by their own variance (Newcombe, 2006, method 5). It needs no observed one."""
    positives, negatives = class_sizes.T
    others = (positives + negatives) / 2 - 1
    z = critical_value(level)

    def is_inside(true: Array) -> Array:
        skew = (1 - true) / (2 - true) + true / (1 + true)
        variance = true * (1 - true) * (1 + others * skew) / (positives * negatives)
        return (auc - true) ** 2 <= z * z * variance

    return furthest_inside(is_inside, auc, 0.0), furthest_inside(is_inside, auc, 1.0)
