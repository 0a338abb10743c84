"""The influence of a row on an average: the sum of its cells' influence on the curves, each times that curve's part."""

import functools
from typing import Any, NamedTuple

import numpy as np

from fastmetrics.data.batches import Batch, Labelled
from fastmetrics.data.groups import Slices
from fastmetrics.engine.arithmetic import share
from fastmetrics.inference.design import Design
from fastmetrics.inference.ends import bias_of_a_row
from fastmetrics.inference.influence import Derived, Trace, derive
from fastmetrics.inference.slopes import NUDGE
from fastmetrics.metrics.averages import Averaging, Terms
from fastmetrics.metrics.metric import Metric
from fastmetrics.samples.segments import sample_of
from fastmetrics.samples.whole import Whole
from fastmetrics.typing import Array

TRIAL_ENTRIES = 1 << 20
"""Of the parts of all classes, nudged at a time."""


class OnRows(NamedTuple):
    """As in `Derived`, before the rows' design is known."""

    influence: Array
    bias: Any = 0.0
    jumps: Any = (0.0, 0.0)


def of_curves(labelled: Labelled, averaging: Averaging, metric: Metric, parts: Array) -> OnRows:
    """`parts` are those that gave the average."""
    form = averaging.form_of(metric)
    slopes = _slopes_of_mean(averaging, metric, parts) if form is None else _slopes_of_form(averaging, metric, parts)

    def of_batch(batch: Batch) -> tuple[Array, Array, Array]:
        sample = sample_of(batch)
        design = Design(batch.cells, batch.cells.labels, Slices(sample.owners, sample.size))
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
        lengths = np.diff(batch.offsets)
        if not shares.all():  # a curve that is left out may have no derivative
            by_cell[(shares == 0).repeat(lengths)] = 0
        if per_positive.any():
            by_cell += per_positive.repeat(lengths) * batch.cells.labels
        counts = shares != 0
        biases = np.array([derived.bias, *derived.slight_biases])[:, counts] @ shares[counts]
        squared_jumps = derived.jumps[:, counts] ** 2 @ shares[counts] ** 2
        return _by_row(by_cell, batch, labelled), biases, squared_jumps

    # The curves' biases add up, while their jumps come by chance, and add as errors do.
    by_row, biases, squared_jumps = (functools.reduce(np.add, each) for each in zip(*labelled.map(of_batch)))
    bias, flattery, shortfall = biases
    jumps = np.sqrt(squared_jumps) + np.maximum([shortfall, -shortfall], 0)  # lest it cancel the flattery
    return OnRows(by_row[labelled.rows.scores], bias + flattery, jumps)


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
    terms = Terms(*parts)
    weights = np.where(terms.is_left_out, 0, terms.weights)
    gaps = np.zeros_like(weights)
    if averaging.weighting == "positives":
        with np.errstate(invalid="ignore"):
            gaps = np.where(weights > 0, terms.values - averaging.combine(metric, parts), 0)
    return np.array([weights, gaps]) / (weights.sum() or 1)


def _slopes_of_form(averaging: Averaging, metric: Metric, parts: Array) -> Array:
    """In each part of each class. The trials stand along a further axis, as resamples do."""
    nudges = NUDGE * parts
    moved = np.argwhere(nudges)
    slopes = np.zeros(parts.shape)
    at_a_time = max(TRIAL_ENTRIES // parts.size, 1)
    for start in range(0, len(moved), at_a_time):
        part, curve = moved[start : start + at_a_time].T
        shifts = np.zeros((len(parts), len(part), parts.shape[1]))
        shifts[part, np.arange(len(part)), curve] = nudges[part, curve]
        above, below = (averaging.combine(metric, parts[:, None] + sign * shifts) for sign in (1, -1))
        slopes[part, curve] = (above - below) / (2 * nudges[part, curve])
    return slopes


def of_pooled_cells(labelled: Labelled, metric: Metric, threshold: float) -> OnRows:
    cells, row_numbers = labelled.flattened()
    design = Design(cells, cells.labels, Slices())
    derived = derive(Whole(cells, threshold), design, metric)
    by_cell = design.flat(derived.influence) * design.weight_unit
    by_row = np.bincount(row_numbers, by_cell, labelled.scores.rows)
    return OnRows(by_row[labelled.rows.scores], derived.bias[0], derived.jumps[:, 0])


def of_mean(terms: Terms) -> OnRows:
    """Of values that each belong to one row or group as a whole."""
    weights = np.where(terms.is_left_out, 0, terms.weights)
    values = np.where(weights > 0, terms.values, 0)
    with np.errstate(invalid="ignore"):
        gaps = np.where(weights > 0, values - share(weights, weights.sum()) @ values, 0)
    return OnRows(share(gaps, weights.sum()))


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
