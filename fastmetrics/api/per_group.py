"""`per=`: a metric within each group, averaged over the groups. A resample draws whole groups."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmetrics.api.contests import Request, Setting, comparison_of
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes
from fastmetrics.data.matrices import width_of
from fastmetrics.data.nesting import outer_of_each
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inference import paired
from fastmetrics.inference.averaged import MeanTrial
from fastmetrics.inference.bootstrap import Plan, Replicates, replicate
from fastmetrics.inference.estimates import Estimate
from fastmetrics.inference.estimation import name_of, resampled_interval
from fastmetrics.inference.evidence import Evidence, evidence_of_rows
from fastmetrics.inference.methods import ROBUST_BOOTSTRAP, choose_resampling
from fastmetrics.inference.resamples import unit_codes, units_in_strata
from fastmetrics.kernels.compiler import Array
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric
from fastmetrics.results.comparisons import Comparison
from fastmetrics.samples.grouped import Grouped
from fastmetrics.typing import OnUndefined

WEIGHTINGS: dict[str, Literal["rows", "uniform", "positives"]] = {
    "rows": "rows",
    "macro": "uniform",
    "weighted": "positives",
}


def is_per_call(per: object, y_score: Any, data: Any, average: object, classes: object, by: object = None) -> bool:
    """Whether there are groups to average over. The options that do not go with them are refused."""
    if per is None:
        if isinstance(average, str) and average == "rows":
            raise InputError("average='rows' weights groups by their rows; pass the groups as per=.")
        return False
    if by is not None:
        raise InputError("per averages over groups and by reports slices apart; pass one, and filter by the other.")
    if classes is not None or (width_of(y_score, data) or 1) > 1:
        raise InputError("per takes one score per row, with no matrix and no classes; pass one column at a time.")
    check_choice("With per, average", average, (None, *WEIGHTINGS))
    return True


class MeanEstimate(NamedTuple):
    estimate: Estimate
    method: str
    n_groups: int


class _Resamples(NamedTuple):
    by_model: list[Replicates]
    evidence: Evidence
    n_groups: int


class PerGroup:
    """The groups of some rows, and how to average over them. Models share the rows."""

    def __init__(self, rows: Columns, average: str | None, on_undefined: OnUndefined) -> None:
        assert rows.groups is not None
        self.rows = rows
        self.codes, keys = group_codes(rows.groups)
        self.size = len(keys)
        self.averaging = Averaging(WEIGHTINGS[average or "rows"], "groups", on_undefined)

    def values(self, metrics: Mapping[str, Metric], threshold: float) -> dict[str, float]:
        """Groups of one class are normal, and nothing for a user to mend. Only having no usable group is reported."""
        values = {}
        for key, parts in self._parts(self.rows, metrics, threshold).items():
            mean = float(self.averaging.combine(metrics[key], parts))
            values[key] = self.averaging.settled(metrics[key], parts) if np.isnan(mean) else mean
        return values

    def estimates(
        self, metrics: Mapping[str, Metric], threshold: float, method: str | None, plan: Plan
    ) -> dict[str, MeanEstimate]:
        method = choose_resampling(method)
        estimates = {}
        for key, parts in self._parts(self.rows, metrics, threshold).items():
            metric = metrics[key]
            found = self._resample([parts], metric, method, plan)
            estimate = resampled_interval(found.by_model[0], metric, method, found.evidence, plan.level)
            estimates[key] = MeanEstimate(estimate, name_of(method, metric), found.n_groups)
        return estimates

    def compare(
        self, models: Sequence[Columns], thresholds: Sequence[float], request: Request, method: str | None, plan: Plan
    ) -> Comparison:
        metric = request.metric
        method = choose_resampling(method)
        parts = [self._parts(model, {metric.key: metric}, at)[metric.key] for model, at in zip(models, thresholds)]
        found = self._resample(parts, metric, method, plan)
        contest = paired.of_replicates([found.by_model], len(models), metric, method, [found.evidence], plan.level)
        setting = Setting(
            n_omitted=self.rows.n_omitted,
            is_robust=method == ROBUST_BOOTSTRAP,
            have_equal_scores=lambda first, second: np.array_equal(models[first].scores, models[second].scores),
            n_groups=found.n_groups,
        )
        return comparison_of(contest, request, setting)

    def _parts(self, model: Columns, metrics: Mapping[str, Metric], threshold: float) -> dict[str, Array]:
        return self.averaging.parts(Grouped(model, self.codes, self.size, threshold), metrics)

    def _resample(self, parts_by_model: Sequence[Array], metric: Metric, method: str, plan: Plan) -> _Resamples:
        """Of the groups that are usable for all models."""
        if plan.stratified:
            raise InputError("With per, a resample draws whole groups, which hold both classes; leave stratified out.")
        weights = Terms(*parts_by_model[0]).weights
        is_left_out = np.any([Terms(*parts).is_left_out for parts in parts_by_model], axis=0)
        is_usable = ~is_left_out & (weights > 0)
        groups = self._as_rows(weights).take(is_usable)
        n_groups = len(groups.labels)
        codes = unit_codes(groups) if n_groups else np.empty(0, int)
        n_units = int(codes.max()) + 1 if n_groups else 0
        if n_units < 2:
            clusters = "" if groups.clusters is None else f", in {n_units} clusters"
            raise InputError(
                f"{metric.key} is defined for {n_groups:,} of {self.size:,} groups{clusters}, and the bootstrap needs "
                "at least 2 to draw from. Check per and pos_label, or collect more."
            )
        units = units_in_strata(codes, np.zeros(n_units, np.int64))
        usable_parts = [parts[:, is_usable] for parts in parts_by_model]
        trials = [MeanTrial({metric.key: Terms(*parts)}, units.of_row, {metric.key: metric}) for parts in usable_parts]
        return _Resamples(replicate(trials, units, plan, bca=method == "bca"), evidence_of_rows(groups), n_groups)

    def _as_rows(self, weights: Array) -> Columns:
        """A row for each group, with its weight in the mean and its cluster."""
        groups = Columns(np.ones(self.size, bool), np.zeros(self.size), self.rows.scale, weights)
        if self.rows.clusters is None:
            return groups
        cluster_of_group, n_split = outer_of_each(self.codes, self.size, group_codes(self.rows.clusters)[0])
        if n_split:
            raise InputError(
                f"{n_split:,} groups of per have rows in more than one cluster. A resample draws whole groups; pass "
                "clusters that each hold whole groups, or leave cluster out."
            )
        return groups._replace(clusters=Vector("cluster", cluster_of_group))
