"""The AUCs of small groups, from all their pairs, against the oracle."""

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.engine.compiled.small_groups import as_small_groups
from tests.columns import read_columns
from tests.engine.test_sorting import clustered_scores
from tests.oracles import delong as oracle_delong
from tests.oracles import exact as oracle

pytestmark = pytest.mark.compiled

SIZES = [1, 2, 5, 13, 30, 31, 70, 100, 3, 40]  # on either side of a SIMD stride, and one that ends the array


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(tuning, "PAIRED_ROWS", 1)
    monkeypatch.setattr(tuning, "TASK_ROWS", 32)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i4", "i8", "u8"])
def test_each_group(dtype, direction):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.arange(len(SIZES)).repeat(SIZES))
    labels = rng.random(len(groups)) < rng.random(len(SIZES))[groups]
    scores = rng.choice(clustered_scores(rng, 150, np.dtype(dtype)), len(groups))
    small = as_small_groups(read_columns(labels, scores, direction=direction), groups, len(SIZES))
    areas, totals = small.roc_areas(), small.totals
    for group, size in enumerate(SIZES):
        own = groups == group
        positives = labels[own].sum()
        assert totals[group].tolist() == [positives, size - positives]
        if 0 < positives < size:
            assert areas[group] == approx(oracle.roc_auc(oracle.rows_of(labels[own], scores[own], None, direction)))


@pytest.mark.filterwarnings("ignore::fastmetrics.UndefinedMetricWarning")
@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("decimals", [0, 9])
def test_each_groups_interval_needs_no_sort(decimals, direction, monkeypatch):
    monkeypatch.delattr("fastmetrics.samples.rows.rank_numbered")
    rng = np.random.default_rng(1)
    groups = rng.permutation(np.arange(len(SIZES)).repeat(SIZES))
    labels = rng.random(len(groups)) < 0.4
    scores = rng.normal(labels).round(decimals)
    given = scores if direction == "higher" else -scores
    table = fm.by_group(labels, given, groups, "roc_auc", intervals=True, direction=direction).to_pylist()
    for row, size in zip(table, SIZES):
        own = groups == row["group"]
        found = row["roc_auc"], row["roc_auc_low"], row["roc_auc_high"]
        if min(row["n_pos"], row["n_neg"]) < 2:
            assert np.isnan(found[1:]).all()
        elif size > 5:
            assert found == approx(oracle_delong.logit_interval(labels[own], scores[own]), rel=1e-12)


def test_a_group_without_variance_has_exactly_none():
    labels, groups = np.tile([1, 1, 1, 0, 0, 0, 0], 2), np.repeat([0, 1], 7)
    scores = np.append(labels[:7], np.full(7, 0.3))
    table = fm.by_group(labels, scores, groups, "roc_auc", intervals=True, method="delong")
    assert table["roc_auc_low"].to_pylist() == table["roc_auc_high"].to_pylist() == [1.0, 0.5]


def test_both_zeros_tie_and_so_do_infinities():
    table = fm.by_group([1, 0, 1, 0], [0.0, -0.0, np.inf, np.inf], [0, 0, 1, 1], "roc_auc")
    assert table["roc_auc"].to_pylist() == [0.5, 0.5]


def test_one_large_group_among_small_ones_is_sorted():
    groups = np.append(np.arange(100), np.zeros(1000, int))
    columns = read_columns(np.arange(1100) % 2, np.arange(1100.0))
    assert as_small_groups(columns, groups, 100) is None
