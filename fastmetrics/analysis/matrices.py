"""`average=`: the metrics of a matrix of labels or classes as one number each, and the defaults that they decide."""

import copy
import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from fastmetrics.analysis.curves import Scope
from fastmetrics.analysis.matrix_routes import ByRow, Route, TopClasses, TopLabel, route_of
from fastmetrics.data.batches import Labelled
from fastmetrics.data.class_scores import (
    as_classes,
    one_hot_classes,
    refuse_rows_off_one,
    rows_off_one,
    through_softmax,
)
from fastmetrics.data.masks import one_score_of_two
from fastmetrics.data.predictions import labels_or_flags_error
from fastmetrics.data.reading import Data
from fastmetrics.data.thresholds import NO_THRESHOLD, USUAL_THRESHOLD, no_threshold_error
from fastmetrics.errors import InputError, Option, check_choice, listing, mention
from fastmetrics.inference.averaged import strata_of_matrix, units_of_matrix
from fastmetrics.inference.averaged_influence import OnRows, on_design
from fastmetrics.inference.bootstrap import Resampling, replicate
from fastmetrics.inference.derivations import Derivation
from fastmetrics.inference.design import Design
from fastmetrics.inference.draws import Draws
from fastmetrics.inference.evidence import design_of_average, evidence_of_average
from fastmetrics.inference.plans import Plan
from fastmetrics.inference.resamples import Units
from fastmetrics.metrics.averages import Averaging
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.typing import Array, OnUndefined

AVERAGES = {
    "multilabel": ("macro", "weighted", "micro", "samples"),
    "multiclass": ("macro", "weighted", "micro"),
}


class Matrices(Scope):
    def __init__(self, data: Data, metrics: Mapping[str, Metric], models: "list[Averaged] | None" = None) -> None:
        super().__init__(data, metrics)
        if models is None and data.average not in (None, "samples") and needing_threshold(metrics):
            for model in data.models.values():
                _refuse_a_lone_column_of_decisions(model)
        self.models = models or [
            Averaged(model, metrics, data.average, data.on_undefined) for model in data.models.values()
        ]

    def within(self, rows: Array) -> "Matrices":
        models = [model.take(rows) for model in self.models]
        data = replace(self.data, models={name: model.labelled for name, model in zip(self.data.models, models)})
        return Matrices(data, self.metrics, models)

    def values(self, model: int = 0) -> dict[str, float]:
        return self.models[model].values()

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
        trials = [model.trials(units, metrics) for model in models]
        replicates = iter(replicate([trial for of_model in trials for trial in of_model], units, plan))
        found = [{key: next(replicates) for trial in of_model for key in trial.metrics} for of_model in trials]
        evidence = evidence_of_average(self._design)
        draws = {}
        for key, metric in metrics.items():
            of_models = [by_key[key]._replace(value=own[key]) for own, by_key in zip(values, found)]
            draws[key] = Draws(metric, [of_models], evidence)
        return draws


class Averaged:
    """The metrics of one matrix, each on the route that serves it."""

    def __init__(
        self, labelled: Labelled, metrics: Mapping[str, Metric], average: str | None, on_undefined: OnUndefined
    ) -> None:
        are_rows_judged = average == "samples" or all(metric.is_of_queries for metric in metrics.values())
        if labelled.kind == "multilabel" and are_rows_judged:
            labelled = with_default_threshold(labelled, metrics)
        self.metrics = metrics
        self.labelled = read_for(labelled, metrics)
        is_multiclass = self.labelled.kind == "multiclass"
        self.averaging = Averaging(
            weighting="positives" if average == "weighted" else "uniform",
            curves="classes" if is_multiclass else "labels",
            on_undefined=on_undefined,
            judged=self.labelled.judged,
            counts_absent=self.labelled.are_named,
        )
        if average is not None:
            check_choice(Option("average", text=f"For {self.labelled.kind} input, average"), average, self._choices)

        served = defaultdict[type[Route], dict[str, Metric]](dict)
        for key, metric in metrics.items():
            kind = route_of(metric, is_multiclass, average)
            if kind is None:
                raise self._no_average_error(key)
            served[kind][key] = metric
        of_distributions = (
            key
            for key, metric in metrics.items()
            if key in served.get(TopLabel, ()) or (self.averaging.form_of(metric) and metric.needs_probabilities)
        )
        if (needed_by := next(of_distributions, None)) and not self.labelled.logits:
            refuse_rows_off_one(rows_off_one(self.labelled), needed_by)
        if TopLabel in served:
            self.labelled = self.labelled.with_decisions()
        self._as_given = self.labelled
        """Without any softmax, whose rounding could make ties."""
        if self.labelled.scores is not labelled.scores and (TopClasses in served or ByRow in served):
            self._as_given = replace(self.labelled, scores=labelled.scores, logits=False)
        self.routes = [self._route(kind, own) for kind, own in served.items()]

    def _route(self, kind: type[Route], metrics: Mapping[str, Metric]) -> Route:
        return kind(self._as_given if kind in (TopClasses, ByRow) else self.labelled, metrics, self.averaging)

    def take(self, rows: Array) -> Self:
        """Some rows, under the defaults and the classes that all have settled."""
        taken = copy.copy(self)
        taken.labelled = self.labelled.take(rows)
        taken._as_given = taken.labelled if self._as_given is self.labelled else self._as_given.take(rows)
        taken.routes = [taken._route(type(route), route.metrics) for route in self.routes]
        return taken

    def values(self) -> dict[str, float]:
        values = {key: value for route in self.routes for key, value in route.values().items()}
        return {key: values[key] for key in self.metrics}

    def influence(self, key: str) -> OnRows:
        return next(route for route in self.routes if key in route.metrics).influence(key)

    def trials(self, units: Units, wanted: Mapping[str, Metric]) -> list[Resampling]:
        """Each row weighs what one draw of its unit brings."""
        trials = []
        for route in self.routes:
            if metrics := {key: metric for key, metric in route.metrics.items() if key in wanted}:
                drawn = replace(route.labelled, rows=units.as_drawn(route.labelled.rows))
                trials.append(replace(route, labelled=drawn, metrics=metrics).trial(units.of_row))
        return trials

    @property
    def _choices(self) -> tuple[str, ...]:
        return AVERAGES[self.labelled.kind]

    def _no_average_error(self, key: str) -> InputError:
        labelled = self.labelled
        table, advice = "by_class", ""
        found = f"y_score has shape {labelled.scores.shape}, which gives {key} a value per column. Pass "
        if labelled.is_predicted:
            found = f"{key} has a value for each of the classes {listing(labelled.names)}. Pass "
        elif labelled.kind == "multilabel":
            table, advice = "by_column", " For a single 2-D mask, pass y_true.ravel() and y_score.ravel()."
        elif labelled.scores.width == 2:
            advice = f" For two classes, {one_score_of_two('y_score')}."
        choices = Option("average", text=f"average={' or '.join(map(repr, self._choices))}")
        return InputError(found, choices, f", or use fm.{table} for a table.{advice}")


def _refuse_a_lone_column_of_decisions(labelled: Labelled) -> None:
    """scikit-learn averages its two classes, where a matrix of that width has one label."""
    is_open = labelled.threshold is None and labelled.pos_label is None and not labelled.from_logits
    if not (is_open and labelled.kind == "multilabel" and labelled.scores.width == 1):
        return
    if labelled.predicted is not None or np.isin(labelled.pooled().scores, (0, 1)).all():
        raise InputError(
            f"y_true and {labelled.scores.name} have shape {labelled.scores.shape}, which may be two classes or one "
            "label. To average over both classes, pass them with .ravel(); for the positive one alone, leave out ",
            mention("{average}."),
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
    for key, metric in metrics.items():
        if labelled.is_predicted and not metric.needs_only_decisions:
            raise InputError(
                f"{key} needs scores, but y_true holds the {len(labelled.names):,} classes "
                f"{listing(labelled.names)}, and {labelled.scores.name} a predicted one for each row. Pass a score for "
                "each class, or a metric of decisions, such as f1."
            )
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
            f"The classes' scores run from {low:.6g} to {high:.6g}, and a softmax would change {changed}. ",
            mention("Pass {from_logits=True} if they are logits"),
            Option("in_python", text=f", or from_logits=False to judge each column as it is.{two_classes}"),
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
