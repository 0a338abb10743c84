"""The AUC's influence values, which are the placements of DeLong, DeLong and Clarke-Pearson (1988)."""

from functools import partial
from typing import Any

import numpy as np

from fastmetrics.changeover import shortcut
from fastmetrics.engine.arithmetic import share
from fastmetrics.engine.plain import placement_type, stricter_in_blocks
from fastmetrics.inference.design import Design, Influence
from fastmetrics.inference.estimates import Estimates, Question, critical_value, furthest_inside, wald_test
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.grouped import NumberedGroups
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.streamed import Streamed
from fastmetrics.samples.whole import Range, Whole
from fastmetrics.typing import Array


def place(sample: RowSample, design: Design, may_keep_only_squares: bool = False) -> tuple[Array, Influence]:
    """The AUC of each curve and its influence, from the weight of the other class that is stricter than each row."""
    sums = sample.placement_sums if may_keep_only_squares and isinstance(sample, NumberedGroups) else None
    if sums is None:
        found = design.summarise(_stricter(sample, design))
    else:
        means = share(sums.sums, design.totals)
        found = Influence(np.empty(0), means, means, means, sums.squares)
    positives, negatives = design.totals.T
    auc = share(found.means[:, 1], 2 * positives)
    if design.is_weighted:
        auc[auc < WEIGHT_SLACK] = 0.0
        auc[auc > 1 - WEIGHT_SLACK] = 1.0
    # Negatives ahead of a positive lower the AUC, and positives ahead of a negative raise it.
    return auc, found._replace(scales=np.outer(share(share(0.5, positives), negatives), [-1, 1]))


def _stricter(sample: RowSample, design: Design) -> Array:
    if design.blocks is not None:
        stricter = stricter_in_blocks(design.blocks, np.arange(len(design.blocks.keys), dtype=np.uint32))
    elif isinstance(sample, Streamed):
        dtype = placement_type(len(sample.columns.labels), sample.columns.weights)
        stricter = sample.by_row(partial(_stricter_in_range, dtype), fills_memory=False)  # it needs no steps
    else:
        stricter = _stricter_in_memory(sample)
    if design.weight_unit != 1:
        stricter *= design.weight_unit
    return stricter


def _stricter_in_range(dtype: type, own: Range) -> Array:
    assert own.outside is not None
    stricter: Array = _stricter_in_memory(Whole(own.columns)).astype(dtype, copy=False)
    positives, negatives = (2 * own.outside.stricter).astype(dtype)
    stricter += negatives * own.columns.labels
    stricter += positives * ~own.columns.labels
    return stricter


def _stricter_in_memory(sample: RowSample) -> Array:
    def by_partition() -> Array | None:
        from fastmetrics.engine.compiled.placements import stricter_by_partition

        return stricter_by_partition(sample.columns) if sample.owners is None else None

    return shortcut(by_partition, lambda: stricter_in_blocks(*sample.numbered()))


def p_value_against_chance(robust: Estimates, design: Design) -> Array:
    """Two-sided: the level at which the AUC's robust interval would just reach 0.5."""
    from scipy.special import logit

    auc, _, _, error = robust.estimate
    error_by_chance = np.sqrt(newcombe_variance(0.5, design.effective_units))
    by_score = wald_test(auc - 0.5, error_by_chance, Question())
    with np.errstate(all="ignore"):
        by_logit = wald_test(logit(auc), error / (auc * (1 - auc)), Question(), robust.df)
    return np.where(robust.methods == "newcombe", by_score.p_value, by_logit.p_value)


def newcombe_variance(auc: Any, class_sizes: Array) -> Array:
    """What an AUC's variance would be from its value alone (Newcombe, 2006, method 5)."""
    positives, negatives = class_sizes.T
    others = (positives + negatives) / 2 - 1
    skew = (1 - auc) / (2 - auc) + auc / (1 + auc)
    return auc * (1 - auc) * (1 + others * skew) / (positives * negatives)


def newcombe(auc: Array, class_sizes: Array, level: float) -> tuple[Array, Array]:
    """The AUCs within reach of this one by their own variance."""
    z = critical_value(level)

    def is_inside(true: Array) -> Array:
        return (auc - true) ** 2 <= z * z * newcombe_variance(true, class_sizes)

    return furthest_inside(is_inside, auc, 0.0), furthest_inside(is_inside, auc, 1.0)
