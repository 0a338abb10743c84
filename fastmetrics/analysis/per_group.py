"""`per=`: a metric within each group, averaged over the groups. The groups are what is independent."""

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastmetrics.analysis.curves import Scope
from fastmetrics.data import held
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import group_codes, group_numbers, outer_of_each
from fastmetrics.data.reading import WEIGHTING_OF_AVERAGE, Data
from fastmetrics.data.regrouping import one_part_each, regrouped
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import InputError
from fastmetrics.inference.averaged import MeanTrial
from fastmetrics.inference.averaged_influence import of_mean, on_design
from fastmetrics.inference.bootstrap import replicate
from fastmetrics.inference.derivations import Derivation
from fastmetrics.inference.design import Design
from fastmetrics.inference.draws import Draws
from fastmetrics.inference.estimates import TooFewUnits
from fastmetrics.inference.evidence import design_of_average, evidence_of_average
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import unit_codes, units_in_strata
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.cell_metric import Top
from fastmetrics.metrics.metric import Metric, needing_threshold, read_all
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.sample import Sample
from fastmetrics.samples.streamed import Streamed
from fastmetrics.typing import Array

CLUSTERS, COUNTS = "clusters", "counts"


class PerGroup(Scope):
    def __init__(self, data: Data, metrics: Mapping[str, Metric], for_inference: bool = False) -> None:
        super().__init__(data, metrics)
        self.rows = data.rows
        self.models: list[Columns] = list(data.models.values())
        self.thresholds = [data.threshold_of(name, needing_threshold(metrics)) for name in data.models]
        self._for_inference = for_inference
        self._find_groups()

    def _find_groups(self) -> None:
        assert self.rows.groups is not None
        if self._for_inference:  # the order of the groups decides which a resample draws
            self.codes, keys = group_codes(self.rows.groups)
            self.size = len(keys)
        else:
            self.codes, self.size = group_numbers(self.rows.groups)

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
        groups, by_model, design = self._usable(key, plan)
        models = [
            on_design(float(self._averaging(metric).combine(metric, terms)), of_mean(terms), design)
            for terms in by_model
        ]
        return Derivation(metric, models, design, evidence_of_average(design), n_groups=len(groups.labels))

    def resample(self, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Draws]:
        return {key: self._resample(key, plan) for key in metrics}

    def have_equal_scores(self, first: int, second: int) -> bool:
        return bool((self.models[first].scores == self.models[second].scores).all())

    def _parts(self, model: int) -> dict[str, Any]:
        for key, metric in self.metrics.items():
            self._refuse_calling_the_unretrieved(key, metric, self.models[model])
        return self._parts_of(Grouped(self.models[model], self.codes, self.size, self.thresholds[model]))

    def _refuse_calling_the_unretrieved(self, key: str, metric: Metric, rows: Columns) -> None:
        """Minus infinity marks an item that was not retrieved, but `@k=` would call it to fill a short list."""
        where = getattr(metric, "where", None)
        if not isinstance(where, Top) or where.is_share or rows.scores.dtype.kind != "f":
            return
        are_last = rows.scores == -rows.scale.calling_none
        missed = self.codes[are_last & rows.labels]
        if len(missed) and (np.bincount(self.codes, ~are_last, self.size)[missed] < where.amount).any():
            raise InputError(
                f"{key} would count a relevant item with an infinite score as retrieved, since its group has fewer "
                "than k others. Lower k or, if it truly ranks last, give it a finite score."
            )

    def _parts_of(self, sample: Sample) -> dict[str, Array]:
        readings = read_all(sample, self.metrics)
        return {
            key: self._averaging(metric).parts_of(metric, readings[key], sample) for key, metric in self.metrics.items()
        }

    @functools.cached_property
    def _parts_by_model(self) -> list[dict[str, Array]]:
        return [self._parts(model) for model in range(len(self.models))]

    def _resample(self, key: str, plan: Plan) -> Draws:
        metric = self.metrics[key]
        groups, by_model, design = self._usable(key, plan)
        codes = unit_codes(groups)
        units = units_in_strata(codes, np.zeros(codes.max() + 1, np.int64))
        trials = [MeanTrial({metric.key: terms}, units.of_row, {metric.key: metric}) for terms in by_model]
        return Draws(metric, [replicate(trials, units, plan)], evidence_of_average(design), len(codes))

    def _usable(self, key: str, plan: Plan) -> tuple[Columns, list[Terms], Design]:
        """The groups that are usable for all models, as rows; what they bring to each model's mean; their design."""
        if plan.stratified:
            raise InputError("With per, whole groups are drawn, which hold both classes; leave stratified out.")
        by_model = [Terms(*parts[key]) for parts in self._parts_by_model]
        weights = by_model[0].weights
        is_usable = (sum(terms.is_left_out for terms in by_model) == 0) & (weights > 0)
        everywhere = weights >= 0
        groups = Columns(everywhere, weights, self.rows.scale, weights, clusters=self._clusters())
        groups, by_model = held.selected((groups, by_model), is_usable)
        n_groups = len(groups.labels)
        design = design_of_average(groups) if n_groups else None
        n_units = 0 if design is None else int(design.units[0, 0])
        if design is None or n_units < 2:
            clusters = "" if groups.clusters is None else f", in {n_units} clusters"
            raise TooFewUnits(
                f"{self.metrics[key].key} is defined for {n_groups:,} of {self.size:,} groups{clusters}, and an "
                "interval needs at least 2. Check per and pos_label, or collect more."
            )
        return groups, by_model, design

    def _clusters(self) -> Vector | None:
        """That of each group."""
        if self.rows.clusters is None:
            return None
        cluster_of_group, n_split = outer_of_each(self.codes, self.size, group_codes(self.rows.clusters)[0])
        _refuse_split_groups(n_split)
        return Vector("cluster", cluster_of_group)


class HeldGroups(PerGroup):
    """Whole groups are measured a part at a time. Their terms are held too, since they may be as many as the rows."""

    def _find_groups(self) -> None:
        assert self.rows.groups is not None
        models, ranges = regrouped(self.models, self.rows.groups.values)
        firsts, of_long = one_part_each(models, ranges, self._of_one_group)
        settings = replace(self.data, models={}, thresholds=dict(enumerate(self.thresholds)))
        self._column = held.kept(
            functools.partial(_of_whole_groups, settings, self.metrics), firsts, of_long, fills_memory=True
        )
        counts = self._column(COUNTS)
        n_groups, n_split = np.transpose(held.each(np.asarray, counts))
        counts.layout.sizes = n_groups.tolist()  # its rows are now the groups
        self.size, self._n_split = int(n_groups.sum()), int(n_split.sum())

    def _of_one_group(self, models: list[Columns]) -> held.Record:
        by_model = [self._parts_of(Streamed(model, at)) for model, at in zip(models, self.thresholds)]
        clusters = models[0].clusters
        ids = np.zeros(1, np.int64) if clusters is None else np.array([clusters.values.min()])
        return _record_of(by_model, ids, int(clusters is not None and clusters.values.max() != ids[0]))

    def _parts(self, model: int) -> dict[str, Any]:
        return {key: Terms(*(self._column((model, key, field)) for field in Terms._fields)) for key in self.metrics}

    def _clusters(self) -> Vector | None:
        _refuse_split_groups(self._n_split)
        return None if self.rows.clusters is None else Vector("cluster", self._column(CLUSTERS))


def _of_whole_groups(
    settings: Data, metrics: Mapping[str, Metric], models: list[Columns], of_long: held.Record | None
) -> held.Record:
    if of_long is not None:
        return of_long
    scope = PerGroup(replace(settings, models=dict(enumerate(models))), metrics)
    ids, n_split = np.zeros(scope.size, np.int64), 0
    if scope.rows.clusters is not None:
        ids, n_split = outer_of_each(scope.codes, scope.size, scope.rows.clusters.values)
    return _record_of(scope._parts_by_model, ids, n_split)


def _record_of(by_model: list[dict[str, Array]], clusters: Array, n_split: int) -> held.Record:
    record: dict[Any, Array] = {CLUSTERS: clusters, COUNTS: np.array([len(clusters), n_split])}
    for model, by_metric in enumerate(by_model):
        for key, parts in by_metric.items():
            record |= {(model, key, field): values for field, values in zip(Terms._fields, parts)}
    return record


def _refuse_split_groups(n_split: int) -> None:
    if n_split:
        raise InputError(
            f"{n_split:,} groups of per have rows in more than one cluster. A resample draws whole groups; pass "
            "clusters that each hold whole groups, or leave cluster out."
        )
