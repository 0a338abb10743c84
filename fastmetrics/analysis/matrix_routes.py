"""The ways from a matrix to one number. Each gives values, influence values and resamples of the metrics it serves."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.class_scores import top_k_credit
from fastmetrics.data.columns import Columns
from fastmetrics.data.decisions import Decisions
from fastmetrics.data.thresholds import pooled_threshold
from fastmetrics.errors import InputError, listing, mention
from fastmetrics.inference.averaged import (
    CurvesTrial,
    DecisionsTrial,
    KappaTrial,
    MeanTrial,
    PooledTrial,
    sorted_columns,
    weights_of,
)
from fastmetrics.inference.averaged_influence import (
    OnRows,
    of_curves,
    of_decisions,
    of_mean,
    of_pooled_cells,
    of_pooled_decisions,
    of_weighted_kappa,
)
from fastmetrics.inference.bootstrap import Resampling, Trial
from fastmetrics.inference.influence import NoDerivative
from fastmetrics.metrics.averages import Averaging, Terms, settled_over_classes
from fastmetrics.metrics.metric import Metric, read_all, values_of
from fastmetrics.metrics.multiclass import weighted_kappa
from fastmetrics.samples.counted import Decided
from fastmetrics.samples.grouped import Grouped
from fastmetrics.samples.resampled import SortedModel
from fastmetrics.samples.segments import sample_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array


@dataclass
class Route:
    labelled: Labelled
    metrics: Mapping[str, Metric]
    averaging: Averaging

    def values(self) -> dict[str, float]:
        """By the user's rule where a metric is undefined."""
        raise NotImplementedError

    def influence(self, key: str) -> OnRows:
        raise NoDerivative

    def trial(self, units: Array) -> Resampling:
        """For resamples that draw rows, the same for every column. `units` has the unit of each row that counts."""
        raise NotImplementedError

    @property
    def _threshold(self) -> float:
        return pooled_threshold(self.labelled.threshold)


class ByCurve(Route):
    """A mean over the columns, or a formula of their sums."""

    @functools.cached_property
    def _parts(self) -> dict[str, Array]:
        batches = self.labelled.map(lambda batch: self.averaging.parts(sample_of(batch), self.metrics), compact=True)
        return {key: np.concatenate([batch[key] for batch in batches], axis=-1) for key in self.metrics}

    def values(self) -> dict[str, float]:
        return {key: self.averaging.settled(metric, self._parts[key]) for key, metric in self.metrics.items()}

    def influence(self, key: str) -> OnRows:
        return of_curves(self.labelled, self.averaging, self.metrics[key], self._parts[key])

    def trial(self, units: Array) -> Resampling:
        return CurvesTrial(sorted_columns(self.labelled, self.labelled.by_row(units)), self.averaging, self.metrics)


class Pooled(Route):
    """All cells as one curve."""

    def values(self) -> dict[str, float]:
        return values_of(Whole(self.labelled.pooled(), self._threshold), self.metrics, self.averaging.on_undefined)

    def influence(self, key: str) -> OnRows:
        return of_pooled_cells(self.labelled, self.metrics[key], self._threshold)

    def trial(self, units: Array) -> Resampling:
        cells, rows = self.labelled.flattened()
        return PooledTrial(SortedModel(cells, self.labelled.by_row(units)[rows]), self._threshold, self.metrics)


class OfDecisions(Route):
    """For metrics that need only the class that each row is called."""

    @functools.cached_property
    def _decisions(self) -> Decisions:
        return self.labelled.decisions()

    def _sample(self, tables: Array) -> Decided:
        return Decided(tables, self.labelled.rows.is_weighted)

    def _of_tables(self, tables: Array) -> list[Array]:
        """Each metric in each resample."""
        raise NotImplementedError

    def trial(self, units: Array) -> Resampling:
        return DecisionsTrial(self._decisions, units, self.metrics, self._of_tables)


class ByClassTable(OfDecisions):
    """As `ByCurve`."""

    @functools.cached_property
    def _parts(self) -> dict[str, Array]:
        return self.averaging.parts(self._sample(self._decisions.tables), self.metrics)

    def values(self) -> dict[str, float]:
        return {key: self.averaging.settled(metric, self._parts[key]) for key, metric in self.metrics.items()}

    def influence(self, key: str) -> OnRows:
        return of_decisions(self._decisions, self.averaging, self.metrics[key], self._parts[key])

    def _of_tables(self, tables: Array) -> list[Array]:
        parts = self.averaging.parts(self._sample(tables), self.metrics)
        return [
            self.averaging.combine(metric, parts[key].reshape(-1, *tables.shape[1:]))
            for key, metric in self.metrics.items()
        ]


class PooledTables(OfDecisions):
    """As `Pooled`."""

    def _pooled(self, tables: Array) -> Decided:
        judged = self.labelled.judged
        return self._sample((tables if judged is None else tables[..., judged]).sum(axis=-1, dtype=float))

    def values(self) -> dict[str, float]:
        return values_of(self._pooled(self._decisions.tables), self.metrics, self.averaging.on_undefined)

    def influence(self, key: str) -> OnRows:
        return of_pooled_decisions(self._decisions, self.metrics[key], self.labelled.judged)

    def _of_tables(self, tables: Array) -> list[Array]:
        return [reading.or_nan() for reading in read_all(self._pooled(tables), self.metrics).values()]


class ByDistance(Route):
    """Weighted kappa, for classes in an order."""

    @functools.cached_property
    def _places(self) -> tuple[Array, Array]:
        """Of each row's class and of its call, in that order."""
        labelled, key = self.labelled, next(iter(self.metrics))
        names = labelled.names
        classes = names if labelled.judged is None else [names[column] for column in np.flatnonzero(labelled.judged)]
        if labelled.stated_order is None and not all(isinstance(name, int | float) for name in classes):
            raise InputError(
                f"{key} needs the order of the classes {listing(classes)}. Pass y_true as numbers or as an ordered ",
                mention("categorical or, with predicted classes, list them in order as {classes}."),
            )
        if labelled.stated_order == []:
            raise InputError(
                f"{key} needs the order of the classes, but y_true's categories and ",
                mention("{classes} state different ones. List them in the categories' order."),
            )
        place_of = {name: place for place, name in enumerate(labelled.stated_order or sorted(classes))}
        places = np.array([place_of.get(name, -1) for name in names])
        decisions = labelled.decisions()
        for columns in (decisions.actual, decisions.called):
            if (is_stray := places[columns] < 0).any():
                raise InputError(
                    f"{key} counts each mistake by its distance, but {names[columns[is_stray.argmax()]]!r} has no "
                    "place among the classes. Drop the rows that hold it, or use kappa without weights."
                )
        return places[decisions.actual], places[decisions.called]

    def values(self) -> dict[str, float]:
        actual, called = self._places
        size = max(actual.max(), called.max()) + 1
        sums = [np.bincount(each, self.labelled.rows.weights, size) for each in (actual, called, abs(actual - called))]
        values = {}
        for key, metric in self.metrics.items():
            value = float(weighted_kappa(*sums, power=metric.power_of_distance or 1))
            values[key] = settled_over_classes(metric, value, 0.0, self.averaging.on_undefined)
        return values

    def influence(self, key: str) -> OnRows:
        return of_weighted_kappa(*self._places, self.labelled.rows.weights, self.metrics[key].power_of_distance or 1)

    def trial(self, units: Array) -> Resampling:
        return KappaTrial(*self._places, self.labelled.rows, units, self.metrics)


class MeanOfRows(Route):
    """Of a value that each row has by itself. A row's weight weighs that value."""

    def _terms_of_rows(self) -> dict[str, Terms]:
        raise NotImplementedError

    @functools.cached_property
    def _terms(self) -> dict[str, Terms]:
        weights = weights_of(self.labelled.rows)
        return {key: terms._replace(weights=weights) for key, terms in self._terms_of_rows().items()}

    @property
    def _by_row(self) -> Averaging:
        return Averaging("uniform", "rows", self.averaging.on_undefined)

    def values(self) -> dict[str, float]:
        return {key: self._by_row.settled(metric, np.array(self._terms[key])) for key, metric in self.metrics.items()}

    def influence(self, key: str) -> OnRows:
        return of_mean(self._terms[key])

    def trial(self, units: Array) -> Resampling:
        return MeanTrial(self._terms, units, self.metrics)


class ByRow(MeanOfRows):
    """Each row's cells are a curve, or a query."""

    def _terms_of_rows(self) -> dict[str, Terms]:
        size = len(self.labelled.rows.scores)
        # An ignored class keeps its place in the ranking, since to predict it is wrong.
        cells, row_numbers = replace(self.labelled, judged=None).flattened()
        codes = self.labelled.by_row(np.arange(size))[row_numbers]
        sample = Grouped(cells._replace(weights=None, frequencies=None), codes, size, self._threshold)
        of_rows = {key: metric.of_whole_rows or metric for key, metric in self.metrics.items()}
        return {key: Terms(*parts) for key, parts in self._by_row.parts(sample, of_rows).items()}


class TopClasses(MeanOfRows):
    """Whether a row's class is among its best few."""

    def _terms_of_rows(self) -> dict[str, Terms]:
        none = np.zeros(len(self.labelled.rows.scores))
        credits = {key: top_k_credit(self.labelled, metric.top_classes or 1) for key, metric in self.metrics.items()}
        return {key: Terms(credit, none, none, none) for key, credit in credits.items()}


class TopLabel(Route):
    """Each row's best score against whether its class is right, as one curve."""

    def _rows(self) -> Columns:
        def best_cells(batch: Batch) -> tuple[Columns, Array]:
            calls = batch.cells.calls
            return batch.cells.take(calls)._replace(calls=None), batch.row_numbers()[calls]

        parts, row_numbers = zip(*self.labelled.map(best_cells))
        return self.labelled.joined(list(parts)).take(np.concatenate(row_numbers).argsort())

    def values(self) -> dict[str, float]:
        return values_of(Whole(self._rows()), self.metrics, self.averaging.on_undefined)

    def trial(self, units: Array) -> Resampling:
        return Trial(SortedModel(self._rows(), units), np.nan, self.metrics)


def route_of(metric: Metric, is_multiclass: bool, average: str | None) -> type[Route] | None:
    """`None` if it needs an average, and there is none."""
    if metric.is_of_queries or (metric.of_whole_rows and not is_multiclass):
        return ByRow
    of_decisions = is_multiclass and metric.needs_only_decisions
    if is_multiclass:
        if metric.top_classes:
            return TopClasses
        if metric.power_of_distance:
            return ByDistance
        if metric.over_classes:
            return ByClassTable if of_decisions else ByCurve
        if metric.judges_top_label and average is None:
            return TopLabel
    if average is None:
        return None
    if average == "micro":
        return PooledTables if of_decisions else Pooled
    return ByRow if average == "samples" else ByClassTable if of_decisions else ByCurve
