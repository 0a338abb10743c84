"""Rows stay paired, whatever Dask does to their order and their partitions."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from fastmetrics.integrations.dask import by_group, evaluate
from tests.integrations.dask.cluster import local_client

PART_ROWS = 400
RNG = np.random.default_rng(0)
ROWS = np.arange(600)
DATA = pd.DataFrame({"i": ROWS, "y": RNG.integers(2, size=600), "w": RNG.random(600), "g": ROWS % 3})
DATA["s"] = (DATA["y"] + RNG.normal(size=600)).round(1)
AUC = roc_auc_score(DATA["y"], DATA["s"])


def merged():
    labels = dd.from_pandas(DATA[["i", "y", "g"]], 4)
    scores = dd.from_pandas(DATA[["i", "s", "w"]].sample(frac=1, random_state=0), 3, sort=False)
    return labels.merge(scores, on="i", broadcast=False)


FRAMES = {
    "merge": merged,
    "sort": lambda: dd.from_pandas(DATA, 4).sort_values("g"),
    "group-by": lambda: dd.from_pandas(DATA, 4).groupby("i").max(split_out=3),
    "unknown divisions": lambda: dd.from_pandas(DATA.set_index("g", drop=False), 4).clear_divisions(),
}


def check_series(frame):
    weighted = roc_auc_score(DATA["y"], DATA["s"], sample_weight=DATA["w"])
    assert evaluate(None, frame.y, frame.s).roc_auc == approx(AUC)
    assert evaluate(None, frame.y == 1, frame.s * 2, weight=frame.w).roc_auc == approx(weighted)
    assert evaluate({"y": frame.y, "s": frame.s}, "y", "s", max_bins=4096).roc_auc == approx(AUC)
    expected = [roc_auc_score(rows["y"], rows["s"]) for _, rows in DATA.groupby("g")]
    assert by_group(None, frame.y, frame.s, frame.g, "roc_auc")["roc_auc"].to_pylist() == approx(expected)


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.long(keep=1)
def test_series_of_one_frame(name):
    check_series(FRAMES[name]())


def test_series_of_a_filtered_merge():
    frame = merged()
    kept = frame.w > 0.3
    rows = DATA[DATA["w"] > 0.3]
    assert evaluate(None, frame.y[kept], frame[kept].s).roc_auc == approx(roc_auc_score(rows["y"], rows["s"]))


def test_a_series_that_the_optimiser_cannot_see_through():
    frame = merged()
    assert evaluate(None, frame.y, frame.map_partitions(lambda rows: rows.s)).roc_auc == approx(AUC)


def test_series_sorted_separately():
    labels = dd.from_pandas(DATA[["w", "y"]], 3).set_index("w").y
    scores = dd.from_pandas(DATA[["w", "s"]], 2).set_index("w").s
    assert evaluate(None, labels, scores).roc_auc == approx(AUC)


@pytest.mark.parametrize("npartitions", [1, 3])
@pytest.mark.parametrize("sort", ["set_index", "sort_values"])
def test_series_sorted_separately_on_a_tied_key_are_refused(sort, npartitions):
    shuffled = DATA.sample(frac=1, random_state=0).reset_index(drop=True)
    labels, scores = (getattr(dd.from_pandas(rows, npartitions), sort)("g") for rows in (DATA, shuffled))
    with pytest.raises(fm.InputError, match="key with ties.*join the columns.*by position"):
        evaluate(None, labels.y, scores.s)


def test_one_index_in_two_orders_is_refused():
    frame = dd.from_pandas(DATA, 4)
    shuffled = dd.from_pandas(DATA.sample(frac=1, random_state=0), 3, sort=False)
    for scores in (shuffled.s, frame.sort_values("w").s):
        with pytest.raises(fm.InputError, match="same index in different orders"):
            evaluate(None, frame.y, scores)
    by_position = roc_auc_score(DATA["y"], shuffled.s.compute())
    assert evaluate(None, frame.y, shuffled.s.persist().to_dask_array()).roc_auc == approx(by_position)


def test_partitions_that_each_count_from_zero_pair_by_position():
    def cut_at(name, row):
        parts = [rows.reset_index(drop=True) for rows in (DATA[name][:row], DATA[name][row:])]
        return dd.from_delayed([dask.delayed(part) for part in parts], meta=parts[0][:0])

    assert evaluate(None, cut_at("y", 200), cut_at("s", 400)).roc_auc == approx(AUC)


def test_series_of_parquet_files(tmp_path):
    dd.from_pandas(DATA, 7).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    check_series(frame)
    assert evaluate(None, frame.y, frame.map_partitions(lambda rows: rows.s)).roc_auc == approx(AUC)
    assert evaluate(None, frame.y, da.from_array(DATA["s"].to_numpy(), 170)).roc_auc == approx(AUC)


def test_series_of_separate_frames_pair_by_position():
    words = dd.from_pandas(DATA["y"].map({0: "well", 1: "ill"}).astype("category"), 5)
    assert evaluate(None, words, dd.from_pandas(DATA["s"], 3), pos_label="ill").roc_auc == approx(AUC)
    with pytest.raises(fm.InputError, match="equal lengths"):
        evaluate(None, words, dd.from_pandas(DATA["s"][1:], 3), pos_label="ill")


def check_arrays(frame):
    matrix = frame[["y", "s"]].to_dask_array()
    assert evaluate(matrix, 0, 1).roc_auc == approx(AUC)
    assert evaluate(None, matrix[:, 0], matrix[:, 1]).roc_auc == approx(AUC)
    with pytest.raises(fm.InputError, match="separate shuffles"):
        evaluate(None, frame.y.to_dask_array(), frame.s.to_dask_array())
    kept = frame.persist()
    assert evaluate(None, kept.y.to_dask_array(), kept.s.to_dask_array()).roc_auc == approx(AUC)


def test_arrays_of_a_merge():
    check_arrays(merged())


@pytest.mark.long
def test_a_merge_on_a_cluster():
    with local_client():
        assert evaluate(None, merged().y, merged().s).roc_auc == approx(AUC)
        check_arrays(merged())


def test_a_series_beside_a_frame_is_refused_with_advice():
    frame = dd.from_dict({"y": [0, 1], "s": [0.1, 0.9]}, npartitions=1)
    with pytest.raises(fm.InputError, match="With a frame, columns are given by name"):
        evaluate(frame, "y", 1 - frame["s"])
