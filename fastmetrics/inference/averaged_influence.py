"""The influence of a row on an average: the sum of its cells' influence on the curves, each times that curve's part."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.changeover import shortcut
from fastmetrics.data.batches import Batch, Labelled, batch_of
from fastmetrics.data.columns import Columns
from fastmetrics.data.decisions import Decisions
from fastmetrics.data.groups import Slices
from fastmetrics.data.vectors import gathered
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.design import Design, SortedKeys
from fastmetrics.inference.ends import bias_of_a_row
from fastmetrics.inference.influence import Derived, Trace, derive
from fastmetrics.inference.slopes import NUDGE, slopes_of
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.multiclass import MulticlassForm, distances_from, unit_of_parts
from fastmetrics.samples.rows import RowSample
from fastmetrics.samples.segments import sample_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array


class OnRows(NamedTuple):
    """As in `Derived`, before the rows' design is known."""

    influence: Array
    bias: Any = 0.0
    jumps: Any = (0.0, 0.0)


def of_curves(labelled: Labelled, averaging: Averaging, metric: Metric, parts: Array) -> OnRows:
    """`parts` are those that gave the average."""
    on_cells = _on_cells(averaging, metric, parts)

    def of_batch(batch: Batch) -> tuple[Array, Array, Array]:
        by_cell, biases, squared_jumps = on_cells(batch)
        return _by_row(by_cell, batch, labelled), biases, squared_jumps

    by_row, biases, squared_jumps = (functools.reduce(np.add, each) for each in zip(*labelled.map(of_batch)))
    return _with_slack(by_row[labelled.rows.scores], biases, squared_jumps)


def of_decisions(decisions: Decisions, averaging: Averaging, metric: Metric, parts: Array) -> OnRows:
    """The same where all the rows of a class's cell have one influence on it."""
    by_cell, biases, squared_jumps = _on_cells(averaging, metric, parts)(batch_of(decisions))
    with np.errstate(invalid="ignore"):
        return _with_slack(decisions.by_row(by_cell), biases, squared_jumps)


def _with_slack(by_row: Array, biases: Array, squared_jumps: Array) -> OnRows:
    """The curves' biases add up, while their jumps come by chance, and add as errors do."""
    bias, flattery, shortfall = biases
    jumps = np.sqrt(squared_jumps) + np.maximum([shortfall, -shortfall], 0)  # lest it cancel the flattery
    return OnRows(by_row, bias + flattery, jumps)


def _on_cells(averaging: Averaging, metric: Metric, parts: Array) -> Callable[[Batch], tuple[Array, Array, Array]]:
    """For a batch: the influence of each cell on the average, and its curves' biases and squared jumps."""
    form = averaging.form_of(metric)
    slopes = _slopes_of_mean(averaging, metric, parts) if form is None else _slopes_of_form(form, parts)

    def of_batch(batch: Batch) -> tuple[Array, Array, Array]:
        sample = sample_of(batch)
        design, key_of_cell = _design_of_cells(sample, is_of_an_area=form is None and metric.is_one_area)
        own_slopes = slopes[:, batch.span]
        if form is None:
            derived = derive(sample, design, metric)
            shares, per_positive = own_slopes
            # A curve's few positives show only (n - 1) / n of their variance, and the rows' count cannot make that up.
            people = np.maximum(design.people, 2)
            scales = derived.influence.scales * shares[:, None] * np.sqrt(people / (people - 1))
            if metric.is_ratio:
                derived = _with_bias_of_ratio(derived, design, metric)
        else:
            trace = Trace(sample, design, metric)

            def linearised() -> Array:
                return np.asarray((own_slopes * form.parts(trace)).sum(axis=0))

            values = linearised()
            derived = trace.joined(values, trace.parts(linearised, values))
            shares, per_positive = np.ones(sample.size), np.zeros(sample.size)
            scales = derived.influence.scales
        with np.errstate(invalid="ignore"):
            by_cell = design.flat(derived.influence._replace(scales=scales * design.weight_unit))
        owners = 0 if design.slices.codes is None else design.slices.codes
        if not shares.all():  # a curve that is left out may have no derivative
            by_cell[shares[owners] == 0] = 0
        if per_positive.any():
            by_cell += per_positive[owners] * design.first_side
        if key_of_cell is not None:
            by_cell = gathered(by_cell, key_of_cell)
        counts = shares != 0
        biases = np.array([derived.bias, *derived.slight_biases])[:, counts] @ shares[counts]
        squared_jumps = derived.jumps[:, counts] ** 2 @ shares[counts] ** 2
        return by_cell, biases, squared_jumps

    return of_batch


def _design_of_cells(sample: RowSample, is_of_an_area: bool) -> tuple[Design, Array | None]:
    """Around rare positives it is that of a few keys, and then comes with the key of each cell."""
    cells = sample.columns

    def of_slots() -> tuple[Design, Array] | None:
        slots = sample.slots() if is_of_an_area else None
        if slots is None:
            return None
        return SortedKeys(cells, slots.blocks), slots.key_of_each_row()

    return shortcut(of_slots, lambda: (Design(cells, cells.labels, Slices(sample.owners, sample.size)), None))


def _with_bias_of_ratio(derived: Derived, design: Design, metric: Metric) -> Derived:
    """Chance in its denominator raises a ratio more than it lowers it."""
    _, shortfall = derived.slight_biases
    with np.errstate(all="ignore"):
        overstated = bias_of_a_row(derived.value, design.spread(derived.influence).variance, metric)
    return derived._replace(slight_biases=np.array([overstated, shortfall]))


def _by_row(by_cell: Array, batch: Batch, labelled: Labelled) -> Array:
    if batch.kept is None:
        return np.asarray(by_cell.reshape(-1, labelled.scores.rows).sum(axis=0))
    return np.bincount(batch.row_numbers(), by_cell, labelled.scores.rows)


def _slopes_of_mean(averaging: Averaging, metric: Metric, parts: Array) -> Array:
    """In each curve's value, and in its positives where those weight it."""
    terms = averaging.terms(parts)
    weights = np.where(terms.is_left_out, 0, terms.weights)
    gaps = np.zeros_like(weights)
    if averaging.weighting == "positives":
        with np.errstate(invalid="ignore"):
            gaps = np.where(weights > 0, terms.values - averaging.combine(metric, parts), 0)
    return np.array([weights, gaps]) / (weights.sum() or 1)


def _slopes_of_form(form: MulticlassForm, parts: Array) -> Array:
    """In each part of each class, by the chain rule through the form's sums. So all classes are nudged at once."""

    def slopes_at(figures: Array, formula: Callable[[Array], Array]) -> Array:
        return slopes_of(formula, figures, NUDGE * np.array([figures, figures]))

    unit = unit_of_parts(parts)
    in_sums = slopes_at(form.sums(parts * unit), lambda sums: form.formula(*sums))
    return unit * slopes_at(parts * unit, lambda moved: in_sums @ np.asarray(form.terms(moved), float))


def of_pooled_cells(labelled: Labelled, metric: Metric, threshold: float) -> OnRows:
    cells, row_numbers = labelled.flattened()
    found = _of_one_curve(cells, metric, threshold)
    by_row = np.bincount(row_numbers, found.influence, labelled.scores.rows)
    return found._replace(influence=by_row[labelled.rows.scores])


def of_pooled_decisions(decisions: Decisions, metric: Metric, judged: Array | None) -> OnRows:
    cells, offsets = decisions.compact()
    is_pooled = slice(None) if judged is None else judged.repeat(np.diff(offsets))
    found = _of_one_curve(cells.take(is_pooled), metric, np.nan)
    by_cell = np.zeros(len(cells.labels))
    by_cell[is_pooled] = found.influence
    with np.errstate(invalid="ignore"):
        return found._replace(influence=decisions.by_row(by_cell))


def _of_one_curve(cells: Columns, metric: Metric, threshold: float) -> OnRows:
    design = Design(cells, cells.labels, Slices())
    derived = derive(Whole(cells, threshold), design, metric)
    return OnRows(design.flat(derived.influence) * design.weight_unit, derived.bias[0], derived.jumps[:, 0])


def of_weighted_kappa(actual: Array, called: Array, weights: Array | None, power: int) -> OnRows:
    """Of 1 - O N / E: with N rows, O their summed distance, and E that of every row's class from every call."""
    size = max(actual.max(), called.max()) + 1
    total = len(actual) if weights is None else weights.sum()
    shares = [np.bincount(each, weights, size) / total for each in (actual, called)]
    from_labels, from_calls = (distances_from(each, power) for each in shares)
    distances = np.abs(actual - called).astype(float) ** power
    observed, by_chance = np.average(distances, weights=weights), shares[0] @ from_calls
    with np.errstate(all="ignore"):
        rise_by_chance = (from_calls[actual] + from_labels[called]) / by_chance
        return OnRows((observed * (rise_by_chance - 1) - distances) / by_chance / total)


def of_mean(terms: Terms) -> OnRows:
    """Of values that each belong to one row or group as a whole."""
    weights = np.where(terms.is_left_out, 0, terms.weights)
    values, total = np.where(weights > 0, terms.values, 0), weights.sum()
    with np.errstate(invalid="ignore"):
        gaps = np.where(weights > 0, values - (share(weights, total) * values).sum(), 0)
    return OnRows(share(gaps, total))


def on_design(value: float, found: OnRows, design: Design, strata: Array | None = None) -> Derived:
    """`design` is that of an average, with all rows on its first side. Each stratum keeps its number of people."""
    by_row = found.influence
    if strata is not None:
        people = np.ones(len(by_row)) if design.frequencies is None else design.frequencies
        weights = people if design.weights is None else design.weights
        means = share(np.bincount(strata, by_row * weights), np.bincount(strata, people))
        by_row = by_row - means[strata] * people / weights
    scales = np.array([[1 / design.weight_unit, 0]])
    influence = design.summarise(by_row)._replace(centres=np.zeros((1, 2)), scales=scales)
    return Derived(np.array([value]), influence, np.reshape(found.bias, 1), np.reshape(found.jumps, (2, 1)))
