"""The variance of an AUC and of differences of AUCs (DeLong, DeLong and Clarke-Pearson, 1988), and its intervals."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.changeover import shortcut
from fastmetrics.data.columns import Columns
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.plain import stricter_by_row, stricter_in_blocks
from fastmetrics.inference.design import Clusters, Design, Spread, Summary
from fastmetrics.inference.estimates import (
    Estimate,
    Estimates,
    Outcome,
    Question,
    critical_value,
    furthest_inside,
    require_both_classes,
    wald_interval,
    wald_test,
)
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.grouped import NumberedGroups
from fastmetrics.typing import Array


class Placements(NamedTuple):
    """One model, in each slice of a design whose sides are the classes."""

    design: Design
    stricter: Summary
    """Of each row: twice the weight of the other class that is stricter than it, a tie counting half."""
    auc: Array
    """NaN with one class."""

    def spread(self, minus: "Placements | None" = None) -> Spread:
        """Of the AUC, or of a difference: taken row by row, since var + var - 2 cov cancels for similar models."""
        values = self.stricter if minus is None else self.stricter.minus(minus.stricter)
        positives, negatives = self.design.totals.T
        # Negatives ahead of a positive lower the AUC, and positives ahead of a negative raise it.
        slopes = np.stack([share(-0.5, negatives), share(0.5, positives)], axis=1)
        variance, df = self.design.spread(values, slopes)
        return Spread(np.where(variance < _rounding(self.design) ** 2, 0.0, variance), df)

    def difference(self, other: "Placements") -> Array:
        """Of the AUCs. Models that rank the rows alike differ by exactly 0, however their weights were summed."""
        difference = self.auc - other.auc
        return np.where(np.abs(difference) < _rounding(self.design), 0.0, difference)


def _rounding(design: Design) -> float:
    """How far rounding alone may move an AUC, or a row's share of it."""
    return WEIGHT_SLACK if design.is_weighted else 0.0


def place(columns: Columns, design: Design) -> Placements:
    codes, groups, _ = design.slices

    def by_partition() -> Array | None:
        from fastmetrics.engine.compiled.placements import stricter_by_partition

        return stricter_by_partition(columns) if codes is None else None

    stricter = shortcut(by_partition, lambda: stricter_by_row(columns, codes, groups))
    return _placements(_summary_of(stricter, design), design)


def place_groups(sample: NumberedGroups, design: Design) -> Placements:
    """The same from the work that the groups' other figures share. These cannot be subtracted from another model's."""
    found = sample.placement_sums
    if found is None:
        return _placements(_summary_of(stricter_in_blocks(sample.blocks(), sample.rows()), design), design)
    return _placements(Summary(np.empty(0), share(found.sums, design.totals), found.squares), design)


def _summary_of(stricter: Array, design: Design) -> Summary:
    if design.is_weighted:
        stricter *= design.weight_unit
    return design.summarise(stricter)


def _placements(summary: Summary, design: Design) -> Placements:
    _, of_negatives = summary.means.T
    auc = share(of_negatives, 2 * design.totals[:, 0])
    auc[auc < _rounding(design)] = 0.0
    auc[auc > 1 - _rounding(design)] = 1.0
    return Placements(design, summary, np.where(design.totals.all(axis=1), auc, np.nan))


def require_variance(design: Design) -> None:
    """Refuse a single sample that has too few units for one. Among several slices, such a one gets NaN."""
    if design.slices.codes is not None:
        return
    positives, negatives = design.units[0].astype(np.int64).tolist()
    require_both_classes(
        positives, negatives, "DeLong's method", "clusters" if isinstance(design, Clusters) else "rows"
    )


def joint_test(aucs: Array, variances: Array, df_of_variances: float | None = None) -> Outcome:
    """The test that all AUCs are equal. `variances[i, j]` is that of model i minus model j.

    By chi-square, or given the variances' degrees of freedom, by Hotelling's F. Models that repeat each other lower the
    degrees of freedom.
    """
    from scipy import special

    gaps = aucs[1:] - aucs[0]
    covariance = (variances[1:, :1] + variances[:1, 1:] - variances[1:, 1:]) / 2
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    varies = eigenvalues > 1e-12 * eigenvalues.max()
    df = int(varies.sum())
    rotated_gaps = gaps @ eigenvectors
    statistic = float((rotated_gaps[varies] ** 2 / eigenvalues[varies]).sum())
    if not df:
        return Outcome(statistic, 1.0, df)
    if df_of_variances is None:
        return Outcome(statistic, float(special.chdtrc(df, statistic)), df)
    denominator_df = df_of_variances - df + 1
    f = statistic * denominator_df / (df * df_of_variances)
    return Outcome(statistic, float(special.fdtrc(df, denominator_df, f)) if denominator_df > 0 else math.nan, df)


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
