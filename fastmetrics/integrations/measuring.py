"""A metric named once with its options, to be called by another library's loop."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from fastmetrics.api.curves import curve_of_columns, partial_roc_auc
from fastmetrics.api.points import confusion_of_columns
from fastmetrics.errors import InputError, check_on_undefined, warn
from fastmetrics.inputs.columns import Columns, check_options, read_columns
from fastmetrics.inputs.scores import read_fraction, read_number
from fastmetrics.integrations.logits import DEFAULT_THRESHOLD, as_logits, warn_if_not_probabilities
from fastmetrics.metrics.catalog import LOSSES, ROC_AUC, find
from fastmetrics.metrics.cutpoints import NoThresholdError, read_goal
from fastmetrics.typing import Direction, NanPolicy, OnUndefined

Label: TypeAlias = int | float | str | np.generic

SAME_FOR_EITHER_CLASS = ("roc_auc", "gini", "ks", "brier", "log_loss", "accuracy", "balanced_accuracy", "mcc", "kappa")


def measure_columns(columns: Columns, names: Sequence[str], threshold: float, on_undefined: OnUndefined) -> list[float]:
    """Any metrics of the catalog, with at most one sort."""
    at_threshold = [find(name).formula is not None for name in names]
    table = confusion_of_columns(columns, threshold, on_undefined) if any(at_threshold) else None
    curve = None if all(at_threshold) else curve_of_columns(columns, on_undefined)
    return [getattr(table if at else curve, name) for name, at in zip(names, at_threshold)]


class Measure:
    """With `at_least` or `at_most`: the metric's best value under those limits, or its worst if none meets them."""

    # Defaults for pickles that lack these attributes.
    from_logits = False
    warned_of_scale = False
    warned_of: frozenset[str] = frozenset()

    logits_advice = "If they are logits, as under a custom objective, pass from_logits=True; otherwise pass threshold."

    def __init__(
        self,
        name: str,
        *,
        threshold: float = DEFAULT_THRESHOLD,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        max_fpr: float | None = None,
        from_logits: bool = False,
        pos_label: Label | None = None,
        direction: Direction = "higher",
        nan_policy: NanPolicy = "raise",
        on_undefined: OnUndefined = "warn",
    ) -> None:
        check_options(direction, nan_policy)
        check_on_undefined(on_undefined)
        self.name = name
        self.higher_is_better = find(name).better == "higher"
        self.limited = at_least is not None or at_most is not None
        if self.limited:
            read_goal(name, at_least, at_most)
        if max_fpr is not None and find(name) is not ROC_AUC:
            raise InputError(f"max_fpr applies to 'roc_auc', not to {name!r}; leave it out.")
        self.max_fpr = 1.0 if max_fpr is None else read_fraction(max_fpr, "max_fpr", one=True)
        self.threshold = threshold if threshold is DEFAULT_THRESHOLD else read_number(threshold, "threshold")
        if from_logits and not 0 <= self.threshold <= 1:
            raise InputError(f"threshold is {threshold!r}, but with from_logits=True it is a probability in [0, 1].")
        self.at_least = at_least
        self.at_most = at_most
        self.from_logits = from_logits
        self.pos_label = pos_label
        self.direction = direction
        self.nan_policy = nan_policy
        self.on_undefined = on_undefined

    @property
    def is_loss(self) -> bool:
        return find(self.name) in LOSSES

    @property
    def at_fixed_threshold(self) -> bool:
        return find(self.name).formula is not None and not self.limited

    @property
    def ranks_only(self) -> bool:
        """Whether the order of the scores is all that matters."""
        return not (self.is_loss or self.at_fixed_threshold)

    @property
    def same_for_either_class(self) -> bool:
        """Whether the value stays when the classes swap places, each with its own probability."""
        has_options = self.limited or self.max_fpr != 1 or self.threshold != DEFAULT_THRESHOLD
        return find(self.name).name in SAME_FOR_EITHER_CLASS and not has_options

    def but(self, **changes: Any) -> Self:
        """A copy with some options changed."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def warn_once(self, subject: str, message: str, category: type[Warning] = UserWarning) -> None:
        """A loop calls the metric hundreds of times, and the figures in a message differ each time."""
        if subject not in self.warned_of:
            warn(message, category)
            self.warned_of |= {subject}

    def check_scale(self, y_score: Any) -> None:
        """Warn, once, if the default threshold meets scores that are no probabilities."""
        expects_probabilities = self.at_fixed_threshold and self.threshold is DEFAULT_THRESHOLD and not self.from_logits
        if self.warned_of_scale or not expects_probabilities:
            return
        scores = np.asarray(y_score)
        if scores.dtype.kind in "iuf" and scores.size:
            # Unlike min and max, these pass over missing scores.
            lowest = np.fmin.reduce(scores, axis=None)
            highest = np.fmax.reduce(scores, axis=None)
            if not np.isnan(lowest):
                self.warned_of_scale = warn_if_not_probabilities(self.name, lowest, highest, self.logits_advice)

    def of(self, y_true: Any, y_score: Any, sample_weight: Any) -> float:
        """The metric's value. This is the adapters' one call into the engine."""
        columns = read_columns(y_true, y_score, None, self.pos_label, self.direction, sample_weight, self.nan_policy)
        if self.from_logits:
            columns = as_logits(columns)
        if find(self.name) is ROC_AUC:
            return partial_roc_auc(columns, self.max_fpr, self.on_undefined)
        if not self.limited:
            return measure_columns(columns, [self.name], self.threshold, self.on_undefined)[0]
        try:
            curve = curve_of_columns(columns, self.on_undefined)
            return curve.best(self.name, at_least=self.at_least, at_most=self.at_most).value
        except NoThresholdError:
            return find(self.name).bounds[0 if self.higher_is_better else 1]
