"""A scope is what a value is taken over. `Curves` is the plain one; see also `per_group.py` and `matrices.py`."""

import copy
import functools
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, Self

import numpy as np

from fastmetrics import threads
from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.columns import Columns
from fastmetrics.data.groups import Slices, group_codes, key_columns_of
from fastmetrics.data.held import is_held
from fastmetrics.data.reading import Data
from fastmetrics.data.vectors import Vector
from fastmetrics.errors import mention, warn
from fastmetrics.inference.bootstrap import Replicates, replicate_models
from fastmetrics.inference.derivations import Derivation
from fastmetrics.inference.design import Design, design_of
from fastmetrics.inference.draws import Draws, in_each_slice
from fastmetrics.inference.estimates import Estimate
from fastmetrics.inference.evidence import evidence_by_slice, evidence_of
from fastmetrics.inference.influence import derive
from fastmetrics.inference.plans import Plan, check_resampled_values
from fastmetrics.inference.shortfalls import Finding, warn_if_counts, warn_of_shortfalls
from fastmetrics.metrics.metric import Metric, needing_threshold, values_of
from fastmetrics.results.group_tables import Figures, figures_of, refuse_undefined
from fastmetrics.samples.grouped import Grouped, NumberedGroups
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.segments import Segments
from fastmetrics.samples.streamed import sample_of_rows
from fastmetrics.typing import Array


class Scope:
    """The models of `Data`, ready to give values, influence values and resamples of some metrics."""

    def __init__(self, data: Data, metrics: Mapping[str, Metric]) -> None:
        self.data = data
        self.metrics = metrics
        self.n_scores: int = data.model.n_scores if data.is_matrix else data.n_rows_in_all or len(data.rows.labels)
        """Of one model, which the cost of resampling grows with."""
        self.is_held = is_held(data.rows.labels)

    def values(self, model: int = 0) -> dict[str, float]:
        """By the user's rule where a metric is undefined."""
        raise NotImplementedError

    def derive(self, key: str, plan: Plan) -> Derivation:
        """The influence values of one metric, for all models."""
        raise NotImplementedError

    def resample(self, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Draws]:
        """All models on the same resamples."""
        raise NotImplementedError

    def only(self, key: str) -> Self:
        """For one of its metrics."""
        one = copy.copy(self)
        one.metrics = {key: self.metrics[key]}
        return one

    def within(self, rows: Array) -> "Scope":
        """For an average, the same over some of the rows."""
        raise NotImplementedError

    def have_equal_scores(self, first: int, second: int) -> Array | bool:
        """By slice, whether two models may be copies of each other."""
        return True


class Curves(Scope):
    """One score per row, so that each model has a curve in each slice."""

    def __init__(self, data: Data, metrics: Mapping[str, Metric], for_inference: bool = False) -> None:
        super().__init__(data, metrics)
        needed_by = needing_threshold(metrics)
        self.models: list[Columns] = list(data.models.values())
        self.thresholds: list[Any] = [data.threshold_of(name, needed_by) for name in data.models]
        self.slices = data.slices
        self.is_sliced = self.slices.are_named
        self._for_inference = for_inference
        self._samples: dict[int, Any] = {}
        self._figures: dict[int, Figures] = {}
        if for_inference:
            for metric, model in product(metrics.values(), self.models):
                metric.check_scale(model.scale)

    def sample(self, model: int = 0) -> Any:
        """It is kept, so that values and intervals share a sort."""
        if model not in self._samples:
            self._samples[model] = self._new_sample(model)
        return self._samples[model]

    def _new_sample(self, model: int) -> RowSample:
        rows, threshold = self.models[model], self.thresholds[model]
        codes, size, _ = self.slices
        if codes is None:
            return sample_of_rows(rows, threshold, self._for_inference)
        return (NumberedGroups if self._for_inference else Grouped)(rows, codes, size, threshold)

    @functools.cached_property
    def design(self) -> Design:
        return design_of(self.models[0], self.models[0].labels, self.slices)

    def values(self, model: int = 0) -> dict[str, float]:
        return values_of(self.sample(model), self.metrics, self.data.on_undefined)

    def figures(self, model: int = 0) -> Figures:
        """The values in every slice, NaN where undefined."""
        if model not in self._figures:
            self._figures[model] = figures_of(self.sample(model), self.metrics)
        return self._figures[model]

    def settled(self, estimate: Estimate, key: str, model: int = 0) -> Estimate:
        """Where a method gave no value, a slice may still have one; and if it has none, the user's rule holds."""
        has_value = ~np.isnan(estimate.value)
        if has_value.all():
            return estimate
        if not self.is_sliced:
            metric = self.metrics[key]
            value = metric.read(self.sample(model)).settled(metric.key, self.data.on_undefined)
            return estimate._replace(value=np.array([value]))
        if self.data.on_undefined == "raise":
            refuse_undefined(self.figures(model), key_columns_of(self.slices.keys))
        return estimate.where(has_value)._replace(value=self.figures(model).columns[key])

    def warn_of_doubts(self, findings: Iterable[Finding], paired: bool = False) -> None:
        """One warning at most: of weights that look like counts or, for a single slice, of too few cases."""
        has_warned = self.data.n_rows_in_all is None and warn_if_counts(self.data.rows)
        if not has_warned and not self.is_sliced:
            warn_of_shortfalls(evidence_of(self.design), findings, paired)

    def have_equal_scores(self, first: int, second: int) -> Array:
        return self.slices.n_rows(self.models[first].scores != self.models[second].scores) == 0

    def derive(self, key: str, plan: Plan) -> Derivation:
        metric, design = self.metrics[key], self.design
        _ = design.totals  # before threads ask for them at once
        if len(self.models) == 1:
            models = [derive(self.sample(), design, metric, alone=True)]
        else:  # no sort is kept. Placements take so little memory that models may go side by side.
            positions = range(len(self.models))
            models = threads.run(
                lambda model: derive(self._new_sample(model), design, metric),
                positions,
                self.n_scores if metric.is_auc and not self.is_held else 0,
            )
        return Derivation(metric, models, design, evidence_by_slice(design), plan.stratified)

    def resample(
        self, metrics: Mapping[str, Metric], plan: Plan, alone: int | None = None, chosen: Array | bool = True
    ) -> dict[str, Draws]:
        """In the chosen slices. With `alone`, only that model, on the resamples that it gets without the others."""
        positions = range(len(self.models)) if alone is None else [alone]
        models = [self.models[model] for model in positions]
        thresholds = [self.thresholds[model] for model in positions]
        design = self.design
        chosen = chosen & design.has_variance

        def of_rows(rows: Array, plan: Plan) -> list[Replicates]:
            own = [at[self.sample().owners[rows[0]]] if np.ndim(at) else at for at in thresholds]  # by column
            return replicate_models([model.take(rows) for model in models], own, metrics, plan)

        size = int(np.count_nonzero(chosen)), self.n_scores
        if len(models) > 1:
            check_resampled_values(*size, len(models), "models", plan)
        elif self.is_sliced:
            check_resampled_values(*size, len(metrics), "metrics", plan)
        by_slice: list[list[Replicates] | None]
        if self.is_sliced:
            by_slice = in_each_slice(design, chosen, plan, of_rows)
        else:
            by_slice = [replicate_models(models, thresholds, metrics, plan)]
        evidence = evidence_by_slice(design)
        draws = {}
        for position, (key, metric) in enumerate(metrics.items()):
            draws[key] = Draws(metric, [found and found[position :: len(metrics)] for found in by_slice], evidence)
            if self.is_sliced and plan.warns:
                _warn_of_undefined_resamples(key, draws[key])
        return draws


class BatchCurves(Curves):
    """Some columns of a matrix, as slices."""

    def __init__(self, labelled: Labelled, batch: Batch, metrics: Mapping[str, Metric]) -> None:
        cells = batch.cells
        if labelled.rows.clusters is not None:
            codes, _ = group_codes(labelled.rows.clusters)
            cells = cells._replace(clusters=Vector("cluster", labelled.by_row(codes)[batch.row_numbers()]))
        sample = Segments(cells, batch.offsets, batch.threshold)
        data = Data.of(cells, batch.threshold, "nan")
        data.slices = Slices(sample.owners, sample.size)
        super().__init__(data, metrics, for_inference=True)
        self._samples[0] = sample
        self.n_scores = labelled.n_scores


def _warn_of_undefined_resamples(key: str, draws: Draws) -> None:
    affected = sum(any(each.n_undefined for each in models or ()) for models in draws.by_slice)
    if affected:
        size = len(draws.by_slice)
        warn(
            mention(
                "{key} is undefined in some resamples of {affected:,} of {size:,} groups; those are left out.",
                key=key,
                affected=affected,
                size=size,
            )
        )
