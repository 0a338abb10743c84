"""`per=`: a metric within each group, averaged over the groups. The groups are what is independent."""

import functools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fastmetrics.analysis.curves import Scope
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes, group_numbers, outer_of_each
from fastmetrics.data.reading import WEIGHTING_OF_AVERAGE, Data
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError
from fastmetrics.inference.averaged import MeanTrial
from fastmetrics.inference.averaged_influence import of_mean, on_design
from fastmetrics.inference.bootstrap import replicate
from fastmetrics.inference.derivations import Derivation
from fastmetrics.inference.draws import Draws
from fastmetrics.inference.estimates import TooFewUnits
from fastmetrics.inference.evidence import design_of_average, evidence_of_average
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import unit_codes, units_in_strata
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric, needing_threshold, read_all
from fastmetrics.samples.grouped import Grouped
from fastmetrics.typing import Array


class PerGroup(Scope):
    def __init__(self, data: Data, metrics: Mapping[str, Metric], for_inference: bool = False) -> None:
        super().__init__(data, metrics)
        self.rows = data.rows
        self.models: list[Columns] = list(data.models.values())
        self.thresholds = [data.threshold_of(name, needing_threshold(metrics)) for name in data.models]
        assert self.rows.groups is not None
        if for_inference:  # the order of the groups decides which a resample draws
            self.codes, keys = group_codes(self.rows.groups)
            self.size = len(keys)
        else:
            self.codes, self.size = group_numbers(self.rows.groups)
        self._for_inference = for_inference

    def within(self, rows: Array) -> "PerGroup":
        models = {name: model.take(rows)._replace(slices=None) for name, model in self.data.models.items()}
        data = replace(self.data, models=models, thresholds=dict(zip(models, self.thresholds)))
        return PerGroup(data, self.metrics, self._for_inference)

    def _averaging(self, metric: Metric) -> Averaging:
        average = self.data.average or ("macro" if metric.is_of_queries else "rows")
        return Averaging(WEIGHTING_OF_AVERAGE[average], "groups", self.data.on_undefined)

    def values(self, model: int = 0) -> dict[str, float]:
        """Groups of one class are normal, and nothing for a user to mend. Only having no usable group is reported."""
        values = {}
        for key, parts in self._parts(model).items():
            metric = self.metrics[key]
            mean = float(self._averaging(metric).combine(metric, parts))
            values[key] = self._averaging(metric).settled(metric, parts) if np.isnan(mean) else mean
        return values

    def derive(self, key: str, plan: Plan) -> Derivation:
        metric = self.metrics[key]
        groups, by_model = self._usable(key, plan)
        design = design_of_average(groups)
        models = [
            on_design(float(self._averaging(metric).combine(metric, np.array(terms))), of_mean(terms), design)
            for terms in by_model
        ]
        return Derivation(metric, models, design, evidence_of_average(design), n_groups=len(groups.labels))

    def resample(self, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Draws]:
        return {key: self._resample(key, plan) for key in metrics}

    def have_equal_scores(self, first: int, second: int) -> bool:
        return np.array_equal(self.models[first].scores, self.models[second].scores)

    def _parts(self, model: int) -> dict[str, Array]:
        sample = Grouped(self.models[model], self.codes, self.size, self.thresholds[model])
        readings = read_all(sample, self.metrics)
        return {
            key: self._averaging(metric).parts_of(metric, readings[key], sample) for key, metric in self.metrics.items()
        }

    @functools.cached_property
    def _parts_by_model(self) -> list[dict[str, Array]]:
        return [self._parts(model) for model in range(len(self.models))]

    def _resample(self, key: str, plan: Plan) -> Draws:
        metric = self.metrics[key]
        groups, by_model = self._usable(key, plan)
        codes = unit_codes(groups)
        units = units_in_strata(codes, np.zeros(codes.max() + 1, np.int64))
        trials = [MeanTrial({metric.key: terms}, units.of_row, {metric.key: metric}) for terms in by_model]
        evidence = evidence_of_average(design_of_average(groups))
        return Draws(metric, [replicate(trials, units, plan)], evidence, len(codes))

    def _usable(self, key: str, plan: Plan) -> tuple[Columns, list[Terms]]:
        """The groups that are usable for all models, as rows; and what they bring to each model's mean."""
        if plan.stratified:
            raise InputError("With per, whole groups are drawn, which hold both classes; leave stratified out.")
        metric, parts_by_model = self.metrics[key], [parts[key] for parts in self._parts_by_model]
        weights = Terms(*parts_by_model[0]).weights
        is_left_out = np.any([Terms(*parts).is_left_out for parts in parts_by_model], axis=0)
        is_usable = ~is_left_out & (weights > 0)
        groups = self._as_rows(weights).take(is_usable)
        n_groups = len(groups.labels)
        codes = unit_codes(groups) if n_groups else np.empty(0, int)
        n_units = int(codes.max()) + 1 if n_groups else 0
        if n_units < 2:
            clusters = "" if groups.clusters is None else f", in {n_units} clusters"
            raise TooFewUnits(
                f"{metric.key} is defined for {n_groups:,} of {self.size:,} groups{clusters}, and an interval needs "
                "at least 2. Check per and pos_label, or collect more."
            )
        return groups, [Terms(*parts[:, is_usable]) for parts in parts_by_model]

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
