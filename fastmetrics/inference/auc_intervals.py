"""Intervals of an AUC, in every slice at once."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics.inference.delong import Placements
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


class _Logit(NamedTuple):
    """An AUC on the logit scale. Where it `is_flat`, it shows no variance, and Newcombe's stands in."""

    value: Array
    error: Array
    df: Array
    auc_error: Array
    is_flat: Array


def _on_logit_scale(placements: Placements) -> _Logit:
    from scipy.special import logit

    auc = placements.auc
    variance, df = placements.spread()
    is_flat = (variance == 0) | (((auc == 0) | (auc == 1)) & (variance > 0))  # the latter by rounding alone
    with np.errstate(all="ignore"):
        return _Logit(logit(auc), np.sqrt(variance) / (auc * (1 - auc)), df, np.sqrt(variance), is_flat)


def _logit(placements: Placements, level: float) -> Estimates:
    from scipy.special import expit

    auc = placements.auc
    value, error, df, auc_error, is_flat = _on_logit_scale(placements)
    with np.errstate(invalid="ignore"):
        ends = wald_interval(value, error, level, df)
    low, high = expit(ends.low), expit(ends.high)
    found = Estimates.by("logit", Estimate(auc, low, high, auc_error), df)
    if is_flat.any():
        low[is_flat], high[is_flat] = _newcombe(auc[is_flat], placements.design.effective_units[is_flat], level)
        found.methods[is_flat] = "newcombe"
    return found


def p_value_against_chance(placements: Placements) -> Array:
    """Two-sided: the level at which the robust interval would just reach 0.5."""
    value, error, df, _, is_flat = _on_logit_scale(placements)
    error_by_chance = np.sqrt(_newcombe_variance(0.5, placements.design.effective_units))
    by_score = wald_test(placements.auc - 0.5, error_by_chance, Question())
    return np.where(is_flat, by_score.p_value, wald_test(value, error, Question(), df).p_value)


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
