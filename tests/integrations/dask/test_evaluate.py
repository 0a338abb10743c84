import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import WorkerPlugin
from pytest import approx

import fastmetrics as fm
from fastmetrics.integrations import dask as distributed
from tests.integrations.dask.cluster import local_client
from tests.strategies import sample
from tests.streams.test_spill import SHAPES, flat

LABELS, SCORES = sample(6000)
LABELS[:500] = 1
DATA = pd.DataFrame({"y": LABELS, "s": SCORES, "w": np.random.default_rng(1).random(6000), "g": np.arange(6000) % 13})


@pytest.fixture(scope="module")
def client():
    with local_client() as client:
        yield client


def partitioned(data):
    """With an empty partition, and one of a single class."""
    pieces = [data[start:stop] for start, stop in ((0, 500), (0, 0), (500, 3000), (3000, 3001), (3001, 6000))]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=data[:0])


@pytest.mark.parametrize(("weight", "direction"), [(None, "higher"), ("w", "lower")])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.long(keep=3)
def test_a_frame_equals_memory(client, shape, weight, direction):
    data = DATA.assign(s=SHAPES[shape](SCORES))
    result = distributed.evaluate(partitioned(data), "y", "s", weight=weight, direction=direction)
    expected = fm.evaluate("y", "s", data=data, sample_weight=weight, direction=direction)
    assert flat(result) == approx(flat(expected), rel=1e-12, abs=1e-11 * bool(weight))
    assert type(result.n_pos) is type(expected.n_pos)


def test_arrays_and_bins(client):
    scores = (SCORES * 1000).astype(np.int64) + 2**60
    arrays = {"y": da.from_array(LABELS, 700), "s": da.from_array(scores, 450)}
    threshold = 2**60 + 500
    shuffled = distributed.evaluate(arrays, "y", "s", threshold=threshold)
    for result in (shuffled, distributed.evaluate(None, *arrays.values(), threshold=threshold, max_bins=2000)):
        assert flat(result) == approx(flat(fm.evaluate(LABELS, scores, threshold)), rel=1e-12)
        assert result.best_youden == fm.evaluate(LABELS, scores).best_youden
    accumulator = fm.Accumulator(50)
    accumulator.update(LABELS, SCORES)
    assert distributed.evaluate(partitioned(DATA), "y", "s", max_bins=50) == accumulator.compute()


@pytest.mark.parametrize("keys", [DATA["g"], DATA["g"].astype(str), DATA["g"].astype(str).astype("category")])
def test_groups(client, keys):
    data = DATA.assign(g=keys, s=DATA["s"].where(DATA.index != 7))
    table = distributed.by_group(partitioned(data), "y", "s", "g", ["roc_auc", "f1"], nan_policy="omit")
    assert table.equals(
        fm.by_group("y", "s", "g", ["roc_auc", "f1"], data=data, nan_policy="omit"), check_metadata=True
    )


@pytest.mark.parametrize("max_bins", [None, 50])
def test_errors_reach_the_caller(client, max_bins):
    for change, message in (
        ({"s": DATA["s"].where(DATA.index != 4000)}, "y_score has 1 missing"),
        ({"y": DATA["y"].where(DATA.index != 3000, -1)}, "3 labels"),
    ):
        with pytest.raises(fm.InputError, match=message):
            distributed.evaluate(partitioned(DATA.assign(**change)), "y", "s", max_bins=max_bins)
    with pytest.raises(fm.InputError, match="no column 'risk'"):
        distributed.evaluate(partitioned(DATA), "y", "risk", max_bins=max_bins)


class DiesOnce(WorkerPlugin):
    """Ends the process of the first worker that starts on a shuffled range."""

    def __init__(self, mark):
        self.mark = mark

    def transition(self, key, start, finish, **details):
        if finish == "executing" and str(key).startswith("summarise") and not os.path.exists(self.mark):
            os.mkdir(self.mark)
            os._exit(1)


@pytest.mark.long(keep=1)
def test_a_lost_worker_changes_nothing(client, tmp_path):
    client.register_plugin(DiesOnce(tmp_path / "died"))
    assert flat(distributed.evaluate(partitioned(DATA), "y", "s")) == approx(
        flat(fm.evaluate(LABELS, SCORES)), rel=1e-12
    )
    assert (tmp_path / "died").exists()
