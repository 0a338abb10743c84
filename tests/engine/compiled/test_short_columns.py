"""Many short columns are sorted by rounded scores, which must change no area."""

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.engine.compiled.short_columns import TRIED_COLUMNS, rank_rounded
from fastmetrics.engine.plain import rank_segments
from tests.columns import read_columns

ROWS = 30
WIDTH = 40


def with_close_scores(dtype):
    """Some columns hold scores that only their last bit, or nothing, tells apart."""
    rng = np.random.default_rng(0)
    labels = rng.random((ROWS, WIDTH)) < 0.4
    scores = rng.normal(size=labels.shape).astype(dtype)
    limits = np.finfo(dtype)
    close = scores[:, TRIED_COLUMNS:]
    close[:, 0] = 1 + limits.eps * rng.permutation(ROWS)
    close[:, 1] = close[:, 1].round()
    close[:, 2] = rng.choice([0.0, -0.0, limits.smallest_subnormal, -limits.smallest_subnormal], ROWS)
    close[:, 3] = limits.max / 8 * rng.uniform(-1, 1, ROWS) / ROWS
    close[:, 4] = np.where(labels[:, TRIED_COLUMNS + 4], 1 + limits.eps * np.arange(ROWS), close[:, 4])
    close[:, 5] = np.where(labels[:, TRIED_COLUMNS + 5], close[:, 5], 0)
    return labels, scores


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("names", [["roc_auc"], ["auprc"], ["roc_auc", "auprc", "ks"]], ids="+".join)
def test_areas_are_exact(dtype, direction, names):
    labels, scores = with_close_scores(dtype)
    table = fm.by_column(labels, scores, names, direction=direction)
    rising = scores.astype(float) if direction == "higher" else -scores.astype(float)
    peers = {"roc_auc": sk.roc_auc_score, "auprc": sk.average_precision_score}
    for name in peers.keys() & names:
        assert table[name].to_pylist() == approx(peers[name](labels, rising, average=None), rel=1e-12)
    assert table["n_pos"].to_pylist() == labels.sum(axis=0).tolist()
    assert table["n_neg"].to_pylist() == (~labels).sum(axis=0).tolist()


def test_a_column_of_one_class_is_undefined():
    labels, scores = with_close_scores(np.float64)
    labels[:, 0] = False
    labels[:, 1] = True
    areas = fm.by_column(labels, scores, "roc_auc", on_undefined="nan")["roc_auc"].to_numpy()
    assert np.flatnonzero(np.isnan(areas)).tolist() == [0, 1]


@pytest.mark.compiled
def test_only_columns_with_a_tied_positive_are_sorted_in_full():
    labels, scores = with_close_scores(np.float64)
    offsets = np.arange(WIDTH + 1) * ROWS
    ranking = rank_rounded(read_columns(labels.T.ravel(), scores.T.ravel()), offsets)
    assert (np.flatnonzero(ranking.is_doubtful) - TRIED_COLUMNS).tolist() == [0, 1, 2, 3, 4]
    assert rank_rounded(read_columns(labels.T.ravel(), scores.T.ravel().round()), offsets) is None


@pytest.mark.parametrize("weights", [None, np.ones(3)])
def test_segments_without_rows(weights):
    columns = read_columns([0, 1, 1], [-1.0, 2.0, 3.0], sample_weight=weights)
    runs = rank_segments(columns, np.array([0, 0, 2, 2, 3, 3]))
    assert runs.edges.tolist() == [0, 0, 0, 1, 2, 2, 2, 3, 3, 3, 3]
