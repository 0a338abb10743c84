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
from tests.holding import assert_same, predictions
from tests.integrations.dask.cluster import local_client
from tests.strategies import sample
from tests.streams.test_spill import SHAPES, flat

PART_ROWS = 2000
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
    """Ends the process of each worker when it first starts on a range of scores."""

    def __init__(self, mark):
        self.mark = mark

    def setup(self, worker):
        self.own_mark = self.mark / str(worker.name)

    def transition(self, key, start, finish, **details):
        if finish == "executing" and str(key).startswith("ask_range") and not os.path.exists(self.own_mark):
            os.makedirs(self.own_mark)
            os._exit(1)


@pytest.mark.long(keep=1)
def test_a_lost_worker_changes_nothing(client, tmp_path):
    client.register_plugin(DiesOnce(tmp_path / "died"))
    assert flat(distributed.evaluate(partitioned(DATA), "y", "s")) == approx(
        flat(fm.evaluate(LABELS, SCORES)), rel=1e-12
    )
    assert (tmp_path / "died").exists()


def test_a_frame_that_differs_once_a_worker_is_lost_is_refused(client, tmp_path):
    def read(part):
        rows = DATA[part::6]
        return rows[::-1] if (tmp_path / "died").exists() else rows

    client.register_plugin(DiesOnce(tmp_path / "died"))
    frame = dd.from_delayed([dask.delayed(read)(part) for part in range(6)], meta=DATA[:0])
    with pytest.raises(fm.InputError, match="held other rows when it was read again"):
        fm.interval("y", "s", "average_precision", data=frame)


@pytest.mark.parametrize(
    "options",
    [{}, {"sample_weight": "w", "cluster": "patient"}, {"by": ["site"]}, {"per": "user", "by": "day"}],
    ids=["plain", "clusters", "slices", "per"],
)
def test_intervals_and_comparisons_stay_on_the_cluster(client, monkeypatch, options):
    table = predictions(6000)
    frame = partitioned(table.to_pandas())
    metrics = ["roc_auc", "average_precision", "recall@fpr=0.1", "accuracy"]
    monkeypatch.setattr("tempfile.TemporaryFile", None)
    monkeypatch.setattr(dd.DataFrame, "compute", None)
    for function, scores in {fm.compare: ["old", "tied"], **({} if "by" in options else {fm.interval: "new"})}.items():
        assert_same(*(function("y", scores, metrics, data=data, **options) for data in (frame, table)))


def test_what_a_cluster_cannot_hold_is_read_whole_or_refused(client):
    options = {"method": "bootstrap", "n_resamples": 20}
    assert fm.interval("y", "s", data=partitioned(DATA), **options) == fm.interval("y", "s", data=DATA, **options)
    with pytest.raises(fm.InputError, match="takes a bootstrap"):
        fm.interval("y", "s", data=partitioned(DATA), memory_limit="1GB", **options)


def test_a_key_that_changes_its_type(client):
    pieces = [DATA[:3000], DATA[3000:].assign(g=DATA["g"].astype(str))]
    frame = dd.from_delayed(list(map(dask.delayed, pieces)), meta=DATA[:0], verify_meta=False)
    with pytest.raises(fm.InputError, match="one type throughout"):
        fm.interval("y", "s", cluster="g", data=frame)
