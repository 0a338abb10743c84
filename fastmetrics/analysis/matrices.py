"""`average=`: the metrics of a matrix of labels or classes as one number each, and the defaults that they decide."""

import copy
import functools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fastmetrics.analysis.curves import Scope
from fastmetrics.data.batches import Labelled
from fastmetrics.data.class_scores import (
    as_classes,
    check_distributions,
    one_hot_classes,
    rows_off_one,
    through_softmax,
    top_k_credit,
)
from fastmetrics.data.columns import Columns
from fastmetrics.data.masks import one_score_of_two
from fastmetrics.data.predictions import labels_or_flags_error
from fastmetrics.data.reading import Data
from fastmetrics.data.thresholds import NO_THRESHOLD, USUAL_THRESHOLD, no_threshold_error
from fastmetrics.errors import InputError, check_choice
from fastmetrics.inference.averaged import (
    CurvesTrial,
    MeanTrial,
    PooledTrial,
    sorted_columns,
    strata_of_matrix,
    units_of_matrix,
)
from fastmetrics.inference.averaged_influence import OnRows, of_curves, of_mean, of_pooled_cells, on_design
from fastmetrics.inference.bootstrap import Resampling, replicate
from fastmetrics.inference.derivations import Derivation
from fastmetrics.inference.design import Design
from fastmetrics.inference.draws import Draws
from fastmetrics.inference.evidence import design_of_average, evidence_of_average
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import Units
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric, needing_threshold, values_of
from fastmetrics.samples.counted import Decided
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.samples.segments import sample_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array, OnUndefined

AVERAGES = {
    "multilabel": ("macro", "weighted", "micro", "samples"),
    "multiclass": ("macro", "weighted", "micro"),
}


class Matrices(Scope):
    def __init__(self, data: Data, metrics: Mapping[str, Metric]) -> None:
        super().__init__(data, metrics)
        self.models = [Averaged(model, metrics, data.average, data.on_undefined) for model in data.models.values()]

    def values(self) -> dict[str, float]:
        return self.models[0].values()

    @functools.cached_property
    def _values_by_model(self) -> list[dict[str, float]]:
        """For an interval, with the user's rule for what is undefined."""
        if len({model.labelled.kind for model in self.models}) > 1:
            raise InputError(
                "The labels are one-hot, but only some models' rows sum to 1. Pass y_true.argmax(1) to compare them by "
                "class, or a threshold to compare them by label."
            )
        for model in self.models:
            model.labelled.scores.check_held()
        return [model.values() for model in self.models]

    @functools.cached_property
    def _design(self) -> Design:
        return design_of_average(self.data.rows)

    def derive(self, key: str, plan: Plan) -> Derivation:
        values, design = self._values_by_model, self._design
        strata = strata_of_matrix(self.models[0].labelled, plan.stratified)
        models = [on_design(own[key], model.influence(key), design, strata) for own, model in zip(values, self.models)]
        return Derivation(self.metrics[key], models, design, evidence_of_average(design))

    def resample(self, metrics: Mapping[str, Metric], plan: Plan) -> dict[str, Draws]:
        """A resample draws rows, the same for every column."""
        models, values = self.models, self._values_by_model
        units = units_of_matrix(models[0].labelled, plan.stratified)
        trials = [model.as_drawn(units).trials(units.of_row, metrics) for model in models]
        replicates = iter(replicate([trial for of_model in trials for trial in of_model], units, plan))
        found = [{key: next(replicates) for trial in of_model for key in trial.metrics} for of_model in trials]
        evidence = evidence_of_average(self._design)
        draws = {}
        for key, metric in metrics.items():
            of_models = [by_key[key]._replace(value=own[key]) for own, by_key in zip(values, found)]
            draws[key] = Draws(metric, [of_models], evidence)
        return draws


class Averaged:
    """The metrics of one matrix, split by how each is taken: curve by curve, over all cells pooled, or row by row."""

    def __init__(
        self, labelled: Labelled, metrics: Mapping[str, Metric], average: str | None, on_undefined: OnUndefined
    ) -> None:
        if average == "samples" and labelled.threshold is None:
            labelled = with_default_threshold(labelled, metrics)
        self._given_scores = labelled.scores
        labelled = read_for(labelled, metrics)
        is_multiclass = labelled.kind == "multiclass"
        self.metrics = metrics
        self.average = average
        self.on_undefined = on_undefined
        self.labelled = labelled
        self.by_curve = Averaging(
            weighting="positives" if average == "weighted" else "uniform",
            curves="classes" if is_multiclass else "labels",
            on_undefined=on_undefined,
        )
        self.of_ranks = {key: metric for key, metric in metrics.items() if is_multiclass and metric.top_classes}
        others = {key: metric for key, metric in metrics.items() if key not in self.of_ranks}
        to_average = {key: metric for key, metric in others.items() if not self.by_curve.form_of(metric)}
        _check_average(average, labelled, to_average)
        self.of_cells = to_average if average in ("micro", "samples") else {}
        self.of_curves = {key: metric for key, metric in others.items() if key not in self.of_cells}
        for key, metric in metrics.items():
            if self.by_curve.form_of(metric) and metric.needs_probabilities:
                check_distributions(labelled, key)
                break

    def values(self) -> dict[str, float]:
        values = {}
        if self.of_curves:
            for key, parts in self._parts_of_curves.items():
                values[key] = self.by_curve.settled(self.metrics[key], parts)
        if self.of_cells and self.average == "micro":
            values |= values_of(Whole(self.labelled.pooled(), self._threshold), self.of_cells, self.on_undefined)
        elif self.of_cells:
            for key, parts in self._parts_of_rows().items():
                values[key] = self._by_row.settled(self.metrics[key], parts)
        for key, terms in self._terms_of_ranks().items():
            values[key] = float(np.average(terms.values, weights=terms.weights))
        return {key: values[key] for key in self.metrics}

    def influence(self, key: str) -> OnRows:
        metric = self.metrics[key]
        if key in self.of_curves:
            return of_curves(self.labelled, self.by_curve, metric, self._parts_of_curves[key])
        if key in self.of_ranks:
            return of_mean(self._terms_of_ranks()[key])
        if self.average == "micro":
            return of_pooled_cells(self.labelled, metric, self._threshold)
        return of_mean(Terms(*self._parts_of_rows()[key]))

    def as_drawn(self, units: Units) -> "Averaged":
        """With each row weighing what one draw of its unit brings."""
        drawn = copy.copy(self)
        drawn.labelled = replace(self.labelled, rows=units.as_drawn(self.labelled.rows))
        return drawn

    def trials(self, unit_of_row: Array, wanted: Mapping[str, Metric]) -> list[Resampling]:
        """For resamples that draw rows, the same for every column. `unit_of_row` covers the rows that count."""
        of_curves, of_cells, of_ranks = (
            {key: metric for key, metric in kind.items() if key in wanted}
            for kind in (self.of_curves, self.of_cells, self.of_ranks)
        )
        trials: list[Resampling] = []
        units = self.labelled.by_row(unit_of_row)
        if of_curves:
            trials.append(CurvesTrial(sorted_columns(self.labelled, units), self.by_curve, of_curves))
        if of_cells and self.average == "micro":
            cells, rows = self.labelled.flattened()
            trials.append(PooledTrial(SortedModel(cells, units[rows]), self._threshold, of_cells))
        elif of_cells:
            terms = {key: Terms(*parts) for key, parts in self._parts_of_rows().items()}
            trials.append(MeanTrial(terms, unit_of_row, of_cells))
        if of_ranks:
            trials.append(MeanTrial(self._terms_of_ranks(), unit_of_row, of_ranks))
        return trials

    @property
    def _threshold(self) -> float:
        """For cells of all columns together. Where each column has its own, the cells carry their decisions."""
        threshold = self.labelled.threshold
        return np.nan if np.ndim(threshold) else threshold

    @property
    def _by_row(self) -> Averaging:
        return Averaging("uniform", "rows", self.on_undefined)

    @functools.cached_property
    def _parts_of_curves(self) -> dict[str, Array]:
        labelled = self.labelled
        needs_only_decisions = all(
            metric.uses_call_threshold and not metric.needs_probabilities for metric in self.of_curves.values()
        )
        if needs_only_decisions and labelled.top_columns is not None and labelled.rows.weights is None:
            return self.by_curve.parts(Decided(labelled), self.of_curves)
        batches = labelled.map(lambda batch: self.by_curve.parts(sample_of(batch), self.of_curves), compact=True)
        return {key: np.concatenate([batch[key] for batch in batches], axis=-1) for key in self.of_curves}

    def _terms_of_ranks(self) -> dict[str, Terms]:
        """From the scores as they were given, whose ties are exact."""
        rows: Columns = self.labelled.rows
        as_given = replace(self.labelled, scores=self._given_scores)
        weights = np.ones(len(rows.scores)) if rows.weights is None else rows.weights.astype(float)
        none = np.zeros(len(rows.scores))
        return {
            key: Terms(top_k_credit(as_given, metric.top_classes or 1), weights, none, none)
            for key, metric in self.of_ranks.items()
        }

    def _parts_of_rows(self) -> dict[str, Array]:
        """A row's weight weighs its value, and not its cells."""
        rows: Columns = self.labelled.rows
        cells, row_numbers = self.labelled.flattened()
        codes = self.labelled.by_row(np.arange(len(rows.scores)))[row_numbers]
        sample = Grouped(cells._replace(weights=None, frequencies=None), codes, len(rows.scores), self._threshold)
        parts = self._by_row.parts(sample, self.of_cells)
        if rows.weights is None:
            return parts
        return {key: np.array(Terms(*each)._replace(weights=rows.weights)) for key, each in parts.items()}


def _check_average(average: str | None, labelled: Labelled, to_average: Mapping[str, Metric]) -> None:
    choices = AVERAGES[labelled.kind]
    if average is not None:
        check_choice(f"For {labelled.kind} input, average", average, choices)
    elif to_average:
        table = "by_class" if labelled.kind == "multiclass" else "by_column"
        is_binary = labelled.kind == "multiclass" and labelled.scores.width == 2
        advice = f" For two classes, {one_score_of_two('y_score')}." if is_binary else ""
        if labelled.kind == "multilabel":
            advice = " For a single 2-D mask, pass y_true.ravel() and y_score.ravel()."
        raise InputError(
            f"y_score has shape {labelled.scores.shape}, which gives {next(iter(to_average))} a value per column. Pass "
            f"average={' or '.join(map(repr, choices))}, or use fm.{table} for a table.{advice}"
        )


def read_for(labelled: Labelled, metrics: Mapping[str, Metric], *, by_label: bool = False) -> Labelled:
    """Ready for these metrics: with its kind settled, and its threshold or its decisions.

    `by_label` says that the caller asked for the columns to be judged apart.
    """
    if labelled.kind == "multilabel" and labelled.threshold is None:
        labelled = _as_classes_if_one_hot(labelled, by_label)
    if labelled.kind == "multiclass":
        return _of_classes(labelled, metrics)
    return with_default_threshold(labelled, metrics)


def with_default_threshold(labelled: Labelled, metrics: Mapping[str, Metric]) -> Labelled:
    """Each column is then judged apart, even beside one-hot labels."""
    labelled = replace(labelled, logits=labelled.logits or bool(labelled.from_logits))
    if labelled.threshold is not None:
        return labelled
    return replace(labelled, threshold=_default_threshold(labelled, needing_threshold(metrics)))


def _as_classes_if_one_hot(labelled: Labelled, by_label: bool) -> Labelled:
    """One-hot labels are classes, unless the scores are probabilities of each label apart."""
    classes = one_hot_classes(labelled)
    if classes is None:
        return labelled
    if labelled.from_logits:
        are_class_scores = True
    elif labelled.holds_probabilities():
        are_class_scores = not rows_off_one(labelled)
    else:
        are_class_scores = not by_label
    return as_classes(labelled, classes) if are_class_scores else labelled


def _of_classes(labelled: Labelled, metrics: Mapping[str, Metric]) -> Labelled:
    if any(metric.uses_call_threshold or metric.top_classes for metric in metrics.values()):
        labelled = labelled.with_decisions()
    changed = next((key for key, metric in metrics.items() if not metric.ranks_within_rows), None)
    if changed is None or labelled.logits:
        return labelled
    if labelled.from_logits:
        return through_softmax(labelled)
    if labelled.from_logits is None and not labelled.holds_probabilities():
        low, high = labelled.score_range()
        two_classes = f" For two classes, {one_score_of_two('y_score')}." if labelled.scores.width == 2 else ""
        raise InputError(
            f"The classes' scores run from {low:.6g} to {high:.6g}, and a softmax would change {changed}. Pass "
            f"from_logits=True if they are logits, or from_logits=False to judge each column as it is.{two_classes}"
        )
    return labelled


def _default_threshold(labelled: Labelled, needed_by: str | None) -> float:
    if needed_by is None:
        return NO_THRESHOLD
    predicted = labelled.predicted
    if predicted is not None and predicted.direction == labelled.direction:
        return predicted.positive
    if predicted is not None and predicted.could_be_flags:
        raise labels_or_flags_error(labelled.scores.name, predicted)
    if labelled.logits or labelled.holds_probabilities():
        return USUAL_THRESHOLD
    raise no_threshold_error(needed_by, *labelled.score_range().astype(np.float64))
