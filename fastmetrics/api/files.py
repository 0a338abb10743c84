"""`evaluate_file`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastmetrics.api.accumulators import evaluate_store
from fastmetrics.api.curves import evaluate_columns
from fastmetrics.inputs.columns import NanPolicy
from fastmetrics.inputs.scores import Direction, read_number
from fastmetrics.inputs.sizes import read_bytes
from fastmetrics.metrics.definition import OnUndefined, check_on_undefined
from fastmetrics.results.evaluations import Evaluation, evaluation_of
from fastmetrics.streams.settings import read_settings
from fastmetrics.streams.spill import Spill
from fastmetrics.streams.store import Store

if TYPE_CHECKING:
    from fastmetrics.inputs.files.reader import Reader


def evaluate_file(
    path: str | os.PathLike[str],
    label: str,
    score: str,
    *,
    weight: str | None = None,
    threshold: float = 0.5,
    max_bins: int | None = None,
    memory_limit: int | str | None = None,
    pos_label: Any = None,
    direction: Direction = "higher",
    nan_policy: NanPolicy = "raise",
    on_undefined: OnUndefined = "warn",
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Evaluation:
    """Evaluate columns of a CSV, Parquet, Arrow or Excel file, or of a Parquet folder.

    Past `memory_limit` the rows spill to a temporary folder, and the result stays exact. With `max_bins` they are
    binned as by an `Accumulator`, and no disk is used.
    """
    from fastmetrics.inputs.files.reader import Reader, Request, read_whole

    check_on_undefined(on_undefined)
    threshold = read_number(threshold, "threshold")
    request = Request(Path(path), label, [score], weight, None, pos_label, direction, nan_policy, encoding, sheet)
    if max_bins is None and memory_limit is None:
        return evaluate_columns(read_whole(request)[0], threshold, on_undefined)
    return evaluate_stream(Reader(request), threshold, max_bins, memory_limit, on_undefined)


def evaluate_stream(
    reader: "Reader", threshold: float, max_bins: int | None, memory_limit: int | str | None, on_undefined: OnUndefined
) -> Evaluation:
    limit = None if memory_limit is None else read_bytes(memory_limit, "memory_limit")
    batches, direction = (models[0] for models in reader.batches()), reader.request.direction
    if limit is not None and max_bins is None:
        spill = Spill(limit)
        summary = spill.summary(batches, threshold)
        return evaluation_of(summary, spill.totals, threshold, direction, reader.n_omitted, on_undefined)
    store = Store(read_settings(max_bins, None, direction, "raise", on_undefined))
    for batch in batches:
        store.add(batch)
    store.n_omitted = reader.n_omitted
    return evaluate_store(store, threshold)
