"""Hints that an option was probably forgotten."""

from collections.abc import Mapping

import numpy as np

from fastmetrics.analysis.markers import BACKWARDS_AUC
from fastmetrics.cli.cutoffs import spelled
from fastmetrics.cli.notes import Hint
from fastmetrics.data.columns import Columns
from fastmetrics.errors import warn


def hint_if_backwards(aucs: Mapping[str, float]) -> None:
    backwards = [f"of {name!r} is {auc:.3f}" for name, auc in aucs.items() if auc < BACKWARDS_AUC]
    if backwards:
        warn(
            f"the AUC {' and '.join(backwards)}, well under the 0.5 of guessing. Check that --positive names the "
            "condition, and whether --direction should be the other way.",
            Hint,
        )


def hint_if_outside(thresholds: Mapping[str, float], models: Mapping[str, Columns]) -> None:
    for name, threshold in thresholds.items():
        scale = models[name].scale
        ends = np.array([models[name].scores.min(), models[name].scores.max()])
        lowest_called, highest_called = scale.called(ends, threshold)
        if lowest_called != highest_called or scale.cutoff(threshold) in ends.tolist():
            continue
        if scale.is_graded:
            warn(f"at the grade {spelled(threshold, scale)!r}, every row of {name!r} gets the same result.", Hint)
        else:
            low, high = scale.as_thresholds(ends)
            warn(
                f"the threshold {threshold:g} is outside the range of {name!r} ({low:g} to {high:g}), so "
                "every row gets the same result. Choose another with --threshold.",
                Hint,
            )
