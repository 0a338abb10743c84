"""Metrics for LightGBM's training loop."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fastmetrics.data.labels import plain_label
from fastmetrics.docstrings import with_shared_parameters
from fastmetrics.errors import InputError, listing
from fastmetrics.integrations.measuring import BoostingMeasure, Queries, calling_frames
from fastmetrics.metrics.spelling import MetricLike
from fastmetrics.typing import Average, Direction, Label, NanPolicy, OnUndefined, Threshold

__all__ = ["metric"]

METRIC_PARAMETERS = ("metric", "metrics", "metric_types")

_name_holders: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()
"""For each booster and plain name, the full name of the metric that is logged under it."""


class _Metric(BoostingMeasure):
    per_query: bool | None = None

    def __call__(self, first: Any, second: Any, weight: Any = None, group: Any = None) -> tuple[str, float, bool]:
        """An estimator counts these parameters and passes (y_true, y_score, weight, group); `train` passes two."""
        if hasattr(second, "get_label"):
            queries = self._queries_to_average(second.get_group())
            value = self.of_round(second.get_label(), first, second.get_weight(), self.pos_label, queries)
        elif (classes := self._recoded_classes(second)) is not None:
            # Labels given as eval_y may arrive as they were.
            labels = classes[first.astype(np.intp)] if np.isin(first, range(len(classes))).all() else first
            value = self.of_matrix(labels, second, weight, classes)
        else:
            queries = self._queries_to_average(group)
            value = self.of_round(first, second, weight, self._coded_pos_label(first), queries)
        return self._logged_name(), value, self.higher_is_better

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(metric, **self.chosen_options()), (self.as_given,)

    def chosen_options(self) -> dict[str, Any]:
        options = super().chosen_options()
        return options if self.per_query is None else options | {"per_query": self.per_query}

    def _queries_to_average(self, query_sizes: Any) -> Queries | None:
        if self.per_query and query_sizes is None:
            raise InputError("per_query is True, but the evaluation set has no queries; give it a group.")
        # LightGBM's own losses are means over rows, whatever the queries.
        per_query = not self.metric.is_loss if self.per_query is None else self.per_query
        return Queries(np.asarray(query_sizes, np.int64)) if per_query and query_sizes is not None else None

    def _recoded_classes(self, scores: Any) -> Any:
        """`LGBMClassifier` numbers its classes from 0, but `ignore_index` and an order speak of the user's own."""
        are_minded = self.ignore_index is not None or self.metric.power_of_distance
        classifier = _calling("LGBMClassifier") if are_minded and np.ndim(scores) == 2 else None
        return None if classifier is None else classifier._classes

    def _coded_pos_label(self, labels: Any) -> Any:
        """`LGBMClassifier` recodes its classes to 0 and 1, so the 1 of labels {1, 2} arrives as 0."""
        classifier = None if self.pos_label is None else _calling("LGBMClassifier")
        if classifier is None:
            return self.pos_label
        # `classes_` cannot be read until the fit ends.
        classes = classifier._classes.tolist()
        positive = plain_label(self.pos_label)
        if positive not in classes:
            raise InputError(f"pos_label is {positive!r}, but the classes are {listing(classes)}; pass one of them.")
        recoded = np.min(labels) >= 0 and np.max(labels) <= 1  # labels given as eval_y may arrive as they were
        return classes.index(positive) if recoded else positive

    def _logged_name(self) -> str:
        """LightGBM keeps one history per name. The first metric gets the plain name, and later ones their options."""
        booster = _calling("Booster")
        if booster is None:
            return self.name
        chosen = [f"{option}={value!r}" for option, value in self.chosen_options().items()]
        full_name = f"{self.name}({', '.join(chosen)})"
        if self.name in _built_in_metrics(booster):
            return full_name
        holder = _name_holders.setdefault(booster, {}).setdefault(self.name, full_name)
        return self.name if holder == full_name else full_name


def _calling(class_name: str) -> Any:
    """The LightGBM object of this class from whose method we were called, if any.

    LightGBM hands a metric neither the classifier's labels nor the other metrics' names. Only the stack has them.
    """
    owners = (frame.f_locals.get("self") for frame in calling_frames("lightgbm"))
    return next((owner for owner in owners if isinstance(owner, getattr(sys.modules["lightgbm"], class_name))), None)


def _built_in_metrics(booster: Any) -> list[str]:
    names: list[str] = []
    for parameter in METRIC_PARAMETERS:
        given = booster.params.get(parameter) or []
        names += given.split(",") if isinstance(given, str) else list(given)
    return names


@with_shared_parameters
def metric(
    name: MetricLike,
    *,
    threshold: Threshold | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
    max_fpr: float | None = None,
    from_logits: bool = False,
    pos_label: Label | None = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    average: Average | None = None,
    ignore_index: Label | None = None,
    per_query: bool | None = None,
) -> _Metric:
    """A metric for `lightgbm.train(feval=...)`, `lightgbm.cv` and `LGBMClassifier.fit(eval_metric=...)`.

    Parameters
    ----------
    name : str or metric
        Written ``name[:option=value,...][@where]``, or made by `fastmetrics.threshold_metric`.
    {loop_limits}
    {booster}
    per_query : bool, optional
        On data with a `group`: the mean over queries, or one value for all rows. By default the former, except for a
        loss. LightGBM's own "auc" is the latter.

    Returns
    -------
    callable
        It is logged as `name` or, if another metric has that name, with its options: ``recall(threshold=0.7)``.

    Examples
    --------
    >>> from fastmetrics.integrations.lightgbm import metric
    >>> metric("recall", from_logits=True)([1, 1, 0], [0.2, -1.0, -2.0])
    ('recall', 0.5, True)
    """
    measure = _Metric.among(name, locals())
    measure.per_query = per_query
    return measure
