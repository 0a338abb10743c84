"""Intervals and comparisons by slice equal those of each slice taken alone."""

import math
import pickle

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.multitest import multipletests

import fastmetrics as fm

RNG = np.random.default_rng(14)
ROWS = 900
LABELS = RNG.random(ROWS) < 0.35
DATA = {
    "y": LABELS,
    "champion": (RNG.normal(size=ROWS) + 1.3 * LABELS).round(1),
    "challenger": (RNG.normal(size=ROWS) + 1.1 * LABELS).round(1),
    "segment": RNG.choice(["new", "old", "vip"], ROWS),
    "week": RNG.integers(2, size=ROWS),
    "weight": RNG.uniform(0.3, 3, ROWS),
    "site": RNG.integers(12, size=ROWS),
}
KEYS = ["segment", "week"]
MODELS = ["champion", "challenger"]
DESIGNS = [{}, {"sample_weight": "weight"}, {"cluster": "site"}, {"sample_weight": "weight", "cluster": "site"}]


def slice_of(row):
    rows = (DATA["segment"] == row["segment"]) & (DATA["week"] == row["week"])
    return {name: values[rows] for name, values in DATA.items()}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("metric", ["roc_auc", "gini", "recall", "ppv@threshold=1"])
def test_closed_forms_by_group(metric, design):
    design = design | {"threshold": 0.5}
    table = fm.by_group("y", "champion", KEYS, metric, data=DATA, intervals=True, confidence_level=0.9, **design)
    assert table.column_names == [*KEYS, "n_pos", "n_neg", metric, f"{metric}_low", f"{metric}_high"]
    for row in table.to_pylist():
        alone = fm.interval(
            "y", "champion", metric, method="robust", data=slice_of(row), confidence_level=0.9, **design
        )
        assert (row[metric], row[f"{metric}_low"], row[f"{metric}_high"]) == approx(
            (alone.estimate, alone.low, alone.high)
        )
        assert table.schema.metadata[f"{metric}_method".encode()].decode() == alone.method


def test_resampled_metrics_by_group():
    metrics = ["average_precision", "f1@best"]
    table = fm.by_group("y", "champion", KEYS, metrics, data=DATA, intervals=True, n_resamples=30, rng=5)
    for row in table.to_pylist():
        for key, alone in fm.interval(
            "y", "champion", metrics, method="robust", data=slice_of(row), n_resamples=30, rng=5
        ).items():
            assert (row[f"{key}_low"], row[f"{key}_high"]) == approx((alone.low, alone.high))


def test_groups_too_small_for_an_interval_keep_their_value():
    labels, scores, groups = [1, 0, 0, 0, 0, 1, 1, 0, 0], [5, 1, 6, 2, 3, 9, 8, 1, 2], list("aaabbcccc")
    table = fm.by_group(labels, scores, groups, intervals=True, n_resamples=20, rng=0).to_pydict()
    assert table["roc_auc"] == approx([0.5, math.nan, 1], nan_ok=True)
    assert (
        np.isnan(table["roc_auc_low"]).tolist()
        == np.isnan(table["average_precision_low"]).tolist()
        == [True, True, False]
    )
    assert table["roc_auc_low"][2] < 0.5


def test_options_of_intervals_need_intervals():
    with pytest.raises(fm.InputError, match="cluster is an option of the intervals"):
        fm.by_group("y", "champion", KEYS, data=DATA, cluster="site")


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("metric", ["roc_auc", "specificity", "average_precision"])
@pytest.mark.long(keep=4)
def test_comparison_by_slice(metric, design):
    options = {"baseline": "champion", "alternative": "worse", "threshold": 0.5, "n_resamples": 30, **design}
    result = fm.compare("y", MODELS, metric, by=KEYS, data=DATA, rng=7, **options)
    pairs = result.pairs.to_pylist()
    assert result.models.column_names == [*KEYS, "model", "estimate", "low", "high"]
    assert len(pairs) == 6
    for index, row in enumerate(pairs):
        alone = fm.compare("y", MODELS, metric, method="robust", data=slice_of(row), rng=7, **options)
        for name in ("difference", "low", "high", "p_value"):
            assert row[name] == approx(getattr(alone.pair("challenger", "champion"), name))
        assert result.models["model"].to_pylist()[2 * index : 2 * index + 2] == alone.models["model"].to_pylist()
        assert result.pair("champion", "challenger", by=(row["segment"], row["week"])).difference == approx(
            -row["difference"]
        )
    expected = multipletests([row["p_value"] for row in pairs], method="holm")[1]
    assert [row["p_adjusted"] for row in pairs] == approx(expected)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision"])
@pytest.mark.parametrize("positives", [0, 1, 2, 4])
def test_a_small_slice_is_not_tested_or_counted(metric, positives):
    is_small = np.zeros(ROWS, bool)
    is_small[np.flatnonzero(LABELS)[:positives]] = is_small[np.flatnonzero(~LABELS)[:40]] = True
    with pytest.warns(fm.SmallSampleWarning, match="1 of 2 slices") as caught:
        result = fm.compare("y", MODELS, metric, by=is_small, data=DATA, n_resamples=30, rng=0)
    large, small = result.pairs.to_pylist()
    assert len(caught) == 1
    assert math.isnan(small["p_value"]) and math.isnan(small["low"])
    assert large["p_adjusted"] == large["p_value"]
    values = [fm.measure(LABELS[is_small], DATA[name][is_small], metric, on_undefined="nan") for name in MODELS]
    assert small["difference"] == approx(values[0] - values[1], nan_ok=True)


@pytest.mark.parametrize(
    ("n_models", "n_slices", "metric", "message"),
    [
        (200, 500, "roc_auc", "9,950,000 tests"),
        (20, 500, "ece", "95,000 tests"),
        (2, 15_000, "ece", "60,000,000 values"),
    ],
)
def test_too_many_models_and_slices_are_refused_at_once(n_models, n_slices, metric, message):
    rows = np.arange(4 * n_slices)
    with pytest.raises(fm.InputError, match=message):
        fm.compare(rows % 2, dict.fromkeys(range(n_models), rows / len(rows)), metric, by=rows // 4)


def test_too_many_groups_to_resample_are_refused_at_once():
    rows = np.arange(4 * 30_000)
    with pytest.raises(fm.InputError, match="60,000,000 values"):
        fm.by_group(rows % 2, rows, rows // 4, "average_precision", intervals=True, method="bootstrap")


def test_a_pair_needs_its_slice():
    result = fm.compare("y", MODELS, by="segment", data=DATA)
    assert result.pair(*MODELS, by="vip").p_value == result.pairs["p_value"][2].as_py()
    with pytest.raises(fm.InputError, match="name one of the slices"):
        result.pair(*MODELS)
