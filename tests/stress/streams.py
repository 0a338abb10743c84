"""Stress checks of rows that come in batches, or from files."""

import json
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner

import fastmetrics as fm
from fastmetrics.cli.app import app
from tests.holding import little_room
from tests.oracles.sums import Claim, Curve, exactly
from tests.stress.inputs import any_score, binary_rows, cut_points, pick, with_frequency_as_weight
from tests.stress.whole import claims_of_evaluation, claims_of_values, some_metrics


def accumulated(rng, rows, max_bins):
    """The batches are shared between two accumulators, which are then merged."""
    parts = [fm.Accumulator(max_bins, direction=rows.direction, on_undefined="nan") for _ in range(2)]
    for start, stop in pairwise(cut_points(rng, len(rows.labels))):
        batch = rows.take(slice(start, stop))
        pick(rng, parts).update(batch.labels, batch.scores, batch.weights)
    return parts[0].merge(parts[1])


def accumulators(rng, size):
    rows = with_frequency_as_weight(binary_rows(rng, size))
    curve = Curve(rows)
    threshold = any_score(rng, rows.scores)
    metrics = some_metrics(rng)
    enough_bins = max(len(curve.thresholds), 16)
    found = accumulated(rng, rows, pick(rng, [None, enough_bins])).compute(threshold, metrics=metrics)
    yield from claims_of_evaluation("exact", found, curve, threshold)
    yield from claims_of_values("exact", found, curve, metrics, threshold)

    low, high = accumulated(rng, rows, max_bins=8).compute().roc_auc_bounds
    yield exactly("the bounds of bins hold the AUC", low <= curve.value("roc_auc") <= high, True)


def spilled_file(rng, size):
    rows = binary_rows(rng, size)
    curve = Curve(rows)
    threshold = any_score(rng, rows.scores)
    metrics = some_metrics(rng)
    columns = {"label": rows.labels, "score": rows.scores, "weight": rows.weights, "frequency": rows.frequency}
    columns = {name: values for name, values in columns.items() if values is not None}
    options = {name: name for name in columns} | {"direction": rows.direction, "on_undefined": "nan"}
    with tempfile.TemporaryDirectory() as folder, little_room(max(size // 5, 8), pick(rng, [3, 256])):
        path = Path(folder, "rows.parquet")
        pq.write_table(pa.table(columns), path, row_group_size=size // 3 + 1)
        found = fm.evaluate_file(path, threshold=threshold, metrics=metrics, memory_limit=1, **options)
    yield from claims_of_evaluation("spilled", found, curve, threshold)
    yield from claims_of_values("spilled", found, curve, metrics, threshold)


def joined_files(rng, size):
    """Rows are paired by ids in text."""
    rows = binary_rows(rng, size, dtypes=["f4", "f8"])._replace(weights=None, frequency=None)
    prefix = pick(rng, ["u", "例", "a start of more than two words "])
    ids = np.array([f"{prefix}{number}" for number in rng.permutation(size)])
    shuffled = rng.permutation(size)
    with tempfile.TemporaryDirectory() as folder:
        labels = str(Path(folder, "labels.parquet"))
        scores = str(Path(folder, "scores.parquet"))
        pq.write_table(pa.table({"id": ids, "y": rows.labels}), labels)
        pq.write_table(pa.table({"id": ids, "s": rows.scores}).take(shuffled), scores, row_group_size=size // 3 + 1)
        arguments = ["evaluate", scores, "--labels", labels, "--on", "id", "--label", "y", "--score", "s"]
        arguments += ["--direction", rows.direction, "--json"]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    yield Claim("roc_auc", json.loads(result.stdout)["roc_auc"], Curve(rows).value("roc_auc"))
