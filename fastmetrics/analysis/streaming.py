"""The evaluation of rows that come in batches: from a store, or from a file into bins."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from fastmetrics.analysis.measuring import evaluation
from fastmetrics.data.columns import Columns
from fastmetrics.data.predictions import predicted_labels
from fastmetrics.data.thresholds import threshold_if_any
from fastmetrics.metrics.metric import Metric, needing_threshold
from fastmetrics.results.evaluations import Evaluation
from fastmetrics.samples.whole import Whole
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.store import Store, were_flags

if TYPE_CHECKING:
    from fastmetrics.files.reader import Reader

ROUNDING = 1e-12  # added to the bounds, so that they hold for the exact AUC as it is computed, weights and all


def evaluate_store(store: Store, threshold: float, metrics: Mapping[str, Metric]) -> Evaluation:
    columns = rows_of_store(store)
    doubt = store.doubt()
    result = evaluation(Whole(columns), threshold, metrics, store.settings.on_undefined)
    return result if doubt is None else replace(result, exact=False, _doubt=doubt + ROUNDING)


def rows_of_store(store: Store) -> Columns:
    """Only all the batches together tell whether the scores are predicted labels."""
    columns = store.columns()
    if store.doubt() is not None:
        return columns
    predicted = predicted_labels(columns.scores, columns.found, store.settings.pos_label)
    return columns if predicted is None or were_flags(columns.scores) else columns.predicting(predicted)


def evaluate_in_bins(
    reader: "Reader", threshold: float | None, max_bins: int, metrics: Mapping[str, Metric]
) -> Evaluation:
    """Of a file's one score, batch by batch."""
    on_undefined = reader.request.options.on_undefined
    batches = (model for (model,) in reader.stream())
    first = next(batches)
    direction = first.scale.direction  # predicted labels have their own
    # The reader has applied pos_label and nan_policy already.
    store = Store(
        read_settings(max_bins, pos_label=None, direction=direction, nan_policy="raise", on_undefined=on_undefined)
    )
    for batch in chain([first], batches):
        store.add(batch)
    store.n_omitted = reader.scan.n_omitted
    if threshold is None:
        threshold = threshold_if_any(reader.ends[reader.request.scores[0]], None, needing_threshold(metrics))
    return evaluate_store(store, threshold, metrics)
