"""Intervals of an AUC, in every slice at once."""

from typing import Any

import numpy as np

from fastmetrics.inference.delong import Placements
from fastmetrics.inference.design import Design
from fastmetrics.inference.estimates import (
    Estimate,
    Estimates,
    Question,
    critical_value,
    furthest_inside,
    wald_interval,
    wald_test,
)
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.metric import Metric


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


def _on_logit_scale(auc: Array, error: Array) -> tuple[Array, Array]:
    from scipy.special import logit

    with np.errstate(all="ignore"):
        return logit(auc), error / (auc * (1 - auc))


def _logit(placements: Placements, level: float) -> Estimates:
    """Where the rows show no variance, Newcombe's stands in."""
    from scipy.special import expit

    auc = placements.auc
    variance, df = placements.spread()
    error = np.sqrt(variance)
    with np.errstate(invalid="ignore"):
        ends = wald_interval(*_on_logit_scale(auc, error), level, df)
    low, high = expit(ends.low), expit(ends.high)
    found = Estimates.by("logit", Estimate(auc, low, high, error), df)
    is_flat = (variance == 0) | (((auc == 0) | (auc == 1)) & (variance > 0))  # the latter by rounding alone
    if is_flat.any():
        low[is_flat], high[is_flat] = _newcombe(auc[is_flat], placements.design.effective_units[is_flat], level)
        found.methods[is_flat] = "newcombe"
    return found


def p_value_against_chance(robust: Estimates, design: Design) -> Array:
    """Two-sided: the level at which the AUC's robust interval would just reach 0.5."""
    auc, _, _, error = robust.estimate
    error_by_chance = np.sqrt(_newcombe_variance(0.5, design.effective_units))
    by_score = wald_test(auc - 0.5, error_by_chance, Question())
    by_logit = wald_test(*_on_logit_scale(auc, error), Question(), robust.df)
    return np.where(robust.methods == "newcombe", by_score.p_value, by_logit.p_value)


def _newcombe_variance(auc: Any, class_sizes: Array) -> Array:
    """What an AUC's variance would be from its value alone (Newcombe, 2006, method 5)."""
    positives, negatives = class_sizes.T
    others = (positives + negatives) / 2 - 1
    skew = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return auc * (1 - auc) * (1 + others * skew) / (positives * negatives)


def _newcombe(auc: Array, class_sizes: Array, level: float) -> tuple[Array, Array]:
    """The AUCs within reach of this one by their own variance."""
    z = critical_value(level)

    def is_inside(true: Array) -> Array:
        return (auc - true) ** 2 <= z * z * _newcombe_variance(true, class_sizes)

    return furthest_inside(is_inside, auc, 0.0), furthest_inside(is_inside, auc, 1.0)
