"""The arrays and the tables that a `Curve` computes from its counts."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from fastmetrics import threads, tuning
from fastmetrics.changeover import shortcut
from fastmetrics.data.scores import Scale
from fastmetrics.engine.values import Counts
from fastmetrics.errors import InputError, mention
from fastmetrics.inference.proportions import wilson
from fastmetrics.metrics.cell_metric import CellMetric, Proportion
from fastmetrics.metrics.families.costs import NetBenefit
from fastmetrics.metrics.metric import Metric
from fastmetrics.metrics.score_bins import quantile_bins, uniform_bins
from fastmetrics.metrics.spelling import read_cell_metric
from fastmetrics.results.attributes import STANDARD
from fastmetrics.results.confusion import CELLS, without_warning
from fastmetrics.samples.counted import HeldCurve
from fastmetrics.samples.goals import WEIGHT_SLACK
from fastmetrics.samples.steps import Cells, owner_starts
from fastmetrics.typing import Array, OnUndefined


def at_every_score(metric: CellMetric, counts: Counts, scale: Scale, on_undefined: OnUndefined) -> Array:
    """A piece at a time, so that the formula's intermediate arrays stay in the cache."""
    sample = HeldCurve(counts, scale)
    metric.check_scores(sample)
    values = np.empty(len(counts.thresholds))

    def fill(task: slice) -> None:
        for start in range(task.start, task.stop, tuning.CHUNK_STEPS):
            piece = slice(start, min(start + tuning.CHUNK_STEPS, task.stop))
            at_scores = metric.for_threshold(scale.as_thresholds(counts.thresholds[piece]))
            values[piece] = without_warning(at_scores, sample.cells_of_scores(piece), on_undefined)

    def by_formula() -> Array:
        threads.run(fill, threads.slices(len(values)))
        return values

    is_long_and_whole = len(values) >= tuning.TASK_ROWS and not sample.is_weighted
    if is_long_and_whole and on_undefined != "nan" and isinstance(metric, Proportion) and metric.counts_rows:
        return shortcut(partial(_filled_with_proportion, metric, counts, values), by_formula)
    return by_formula()


def _filled_with_proportion(metric: Proportion, counts: Counts, values: Array) -> Array:
    """Its hits and misses are linear in TP and FP, so three tables tell them all along the curve, and exactly."""
    from fastmetrics.engine.compiled.walk import linear_shares

    called = np.array([[0, 0], [1, 0], [0, 1]])
    hits, misses = metric.hits_and_misses(Cells.between(called, counts.totals - called))
    part, whole = (np.append(rows[0], rows[1:] - rows[0]) for rows in (hits, hits + misses))
    tasks = threads.slices(len(values))
    threads.run(lambda some: linear_shares(counts.tp[some], counts.fp[some], part, whole, values[some]), tasks)
    return values


def threshold_columns(
    counts: Counts, scale: Scale, thresholds: Array | None, metrics: Mapping[str, Metric], on_undefined: OnUndefined
) -> dict[str, Array]:
    """Without thresholds, at every distinct score."""
    sample = HeldCurve(counts, scale)
    if thresholds is None:
        thresholds = scale.as_thresholds(counts.thresholds)
        cells = sample.cells_of_scores(slice(None))
    else:
        cells = sample.cells_at_each(thresholds.tolist())

    columns = {"threshold": thresholds}
    columns |= {name: cell.astype(counts.tp.dtype, copy=False) for name, cell in zip(CELLS, cells)}
    for key, each in metrics.items():
        metric = read_cell_metric(each)
        metric.check_scores(sample)
        columns[key] = without_warning(metric.for_threshold(thresholds), cells, on_undefined)
    return columns


def net_benefit_columns(counts: Counts, scale: Scale, risks: list[float], prevalence: float | None) -> dict[str, Array]:
    metric = NetBenefit(prevalence)
    sample = HeldCurve(counts, scale)
    metric.check_scores(sample)
    positives, negatives = counts.totals.tolist()
    if prevalence is not None and not (positives and negatives):
        raise InputError(mention("A net benefit at another prevalence needs rows of both classes; check {pos_label}."))

    policies = {
        "model": sample.cells_at_each(risks),
        "treat_all": Cells.of(tp=positives, fp=negatives, tn=0, fn=0),
        "treat_none": Cells.of(tp=0, fp=0, tn=negatives, fn=positives),
    }
    benefits = {name: metric.for_threshold(risks).of_cells(cells) for name, cells in policies.items()}
    return {"threshold": np.array(risks), **benefits}


def gains_columns(counts: Counts, scale: Scale, parts: int, on_undefined: OnUndefined) -> dict[str, Array]:
    positives, negatives = counts.totals.astype(float)
    called = counts.tp + counts.fp
    top = np.arange(1, parts + 1) / parts
    ends = np.arange(1, parts + 1) * (positives + negatives) / parts
    found = np.interp(ends, np.append(0, called), np.append(0, counts.tp))
    last_scores = called[:-1].searchsorted(ends * (1 - WEIGHT_SLACK))

    def when_called(rows: Array, tp: Array, metric: str) -> Array:
        cells = Cells(tp, rows - tp, negatives - (rows - tp), positives - tp)
        return without_warning(STANDARD[metric], cells, on_undefined)

    rows_in_part, found_in_part = np.diff(ends, prepend=0), np.diff(found, prepend=0)
    return {
        "top": top,
        "threshold": scale.as_thresholds(counts.thresholds[last_scores]),
        "rows": rows_in_part,
        "positives": found_in_part,
        "capture": when_called(ends, found, "sensitivity"),
        "lift": when_called(ends, found, "lift"),
        "part_lift": when_called(rows_in_part, found_in_part, "lift"),
    }


def calibration_columns(
    counts: Counts, scale: Scale, bins: int, strategy: str, level: float, effective_rows: Array | None
) -> dict[str, Array]:
    """Empty bins are left out. With weights, the ends are NaN without the `effective_rows` at each score."""
    scores = counts.thresholds[::-1]
    positives, negatives = (rows[::-1] for rows in counts.steps())
    rows = positives + negatives
    if strategy == "uniform":
        bin_of_score = uniform_bins(scores, scale, bins)
    else:
        reached = rows.cumsum(dtype=float)
        bin_of_score = quantile_bins(np.append(0, reached[:-1]), reached[-1], np.all(rows % 1 == 0), bins)
    starts = owner_starts(bin_of_score)
    hits = np.add.reduceat(positives, starts)
    size = np.add.reduceat(rows, starts)
    expected = np.add.reduceat(rows * scale.probabilities(scores), starts)
    rate = hits / size
    if rows.dtype.kind == "i":
        low, high = wilson(hits, size - hits, level)
    elif effective_rows is None:
        low = high = np.full(len(size), np.nan)
    else:
        share_of_bin = rows / size.repeat(np.diff(starts, append=len(scores)))
        effective = 1 / np.add.reduceat(share_of_bin**2 / effective_rows[::-1], starts)  # Kish's
        low, high = wilson(effective * rate, effective * (1 - rate), level)
    return {"mean_score": expected / size, "observed_rate": rate, "low": low, "high": high, "count": size}
