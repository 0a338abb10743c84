"""Many models on many data sets."""

import numpy as np
import pytest

import fastmetrics as fm
from bench.data import draw, scaled

SHAPE = {"dataset": 100, "model": 100, "run": 5}


@pytest.mark.huge
def test_benchmark_of_models(race):
    rows_per_run = scaled(1000)
    runs = np.indices(tuple(SHAPE.values()), np.int8).reshape(len(SHAPE), -1)
    keys = {name: key.repeat(rows_per_run) for name, key in zip(SHAPE, runs)}
    labels = np.empty((SHAPE["dataset"], runs.shape[1] // SHAPE["dataset"] * rows_per_run), np.int8)
    scores = np.empty(labels.shape, np.float32)
    for dataset in range(len(labels)):  # one at a time, since `draw` works in float64
        labels[dataset], scores[dataset] = draw(labels.shape[1], seed=dataset)
    labels, scores = labels.ravel(), scores.ravel()
    labels[::rows_per_run] = 1  # so that a run has both classes at any scale
    labels[1::rows_per_run] = 0
    data = keys | {"y": labels, "p": scores}

    def ours():
        return fm.benchmark(data, model="model", dataset="dataset", run="run", label="y", score="p")

    def grouped():
        return fm.by_group(labels, scores, keys, "roc_auc")

    means = grouped()["roc_auc"].to_numpy().reshape(-1, SHAPE["run"]).mean(axis=1)
    assert np.allclose(ours().cells["mean"].to_numpy(), means)
    race.relative("`benchmark`, 100 models, 100 data sets, 5 runs of 1,000 rows", ours, "`by_group`", grouped, turns=3)
