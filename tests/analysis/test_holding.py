"""Rows past a memory limit give what they give in memory, which other tests hold against the oracles."""

import tempfile
import tracemalloc
import warnings
from itertools import chain, product

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import fastmetrics as fm
from fastmetrics.streams import spill
from tests.holding import assert_same, little_room, predictions, stream_of
from tests.metrics.test_every_route import SPELLINGS

ROWS = predictions()
DESIGNS = {
    "plain": {},
    "weights": {"sample_weight": "w"},
    "frequencies": {"frequency": "people"},
    "clusters": {"cluster": "patient"},
    "all, stratified": {"sample_weight": "w", "frequency": "people", "cluster": "user", "stratified": True},
}
KINDS = [
    *("roc_auc", "average_precision", "roc_auc@fpr=0.2", "recall@fpr=0.1", "precision@k=100", "f1@best", "eer"),
    *("recall@precision=0.6", "sensitivity", "accuracy", "mcc", "log_loss", "calibration_slope", "oe_ratio"),
]
each_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)


@pytest.fixture(autouse=True)
def _little_room():
    with little_room(600, most_targets=6):
        yield


def assert_as_in_memory(function, *arguments, table=ROWS, **options):
    """Its warnings too."""
    with warnings.catch_warnings(record=True, action="always") as in_memory:
        expected = function(*arguments, data=table, **options)
    with warnings.catch_warnings(record=True, action="always") as held:
        found = function(*arguments, data=stream_of(table), memory_limit=1, **options)
    assert_same(found, expected)
    assert {each.category for each in held} == {each.category for each in in_memory}
    return found


@pytest.mark.parametrize("score", ["old", "tied"])
@pytest.mark.parametrize("weight", [None, "w"])
def test_values_are_exact(score, weight):
    found = fm.measure("y", score, SPELLINGS, data=stream_of(ROWS), sample_weight=weight, memory_limit=1)
    assert found == approx(fm.measure("y", score, SPELLINGS, data=ROWS, sample_weight=weight), rel=1e-9)
    assert found["roc_auc"] == approx(roc_auc_score(ROWS["y"], ROWS[score], sample_weight=weight and ROWS[weight]))
    assert_as_in_memory(fm.evaluate, "y", score, sample_weight=weight)


@each_design
@pytest.mark.parametrize("score", ["old", "tied"])
@pytest.mark.long(keep=3)
def test_intervals(design, score):
    assert_as_in_memory(fm.interval, "y", score, KINDS, **design)


@each_design
@pytest.mark.long(keep=2)
def test_comparisons(design):
    assert_as_in_memory(fm.compare, "y", ["old", "new", "tied"], KINDS, **design)


@pytest.mark.parametrize("engine", ["compiled", "plain"], indirect=True)
def test_models_that_hardly_differ_and_lower_scores(engine):
    areas = ["roc_auc", "average_precision"]
    found = assert_as_in_memory(fm.compare, "y", ["old", "nearly"], areas, direction="lower")
    assert 0 < found["roc_auc"].pair("old", "nearly").standard_error < 1e-4


@each_design
@pytest.mark.parametrize("by", ["site", ["site", "day"], "user"], ids=["one past the limit", "two keys", "many"])
@pytest.mark.long(keep=4)
def test_slices(design, by):
    metrics = ["roc_auc", "average_precision", "f1@best", "sensitivity"]
    assert_as_in_memory(fm.by_group, "y", "old", by, metrics, intervals=True, **design)
    assert_as_in_memory(fm.compare, "y", ["old", "new"], metrics, by=by, **design)


@pytest.mark.parametrize(
    "options",
    [
        {"per": "query"},
        {"per": "user", "average": "weighted", "sample_weight": "w"},
        {"per": "user", "cluster": "patient", "average": "macro"},
        {"per": ["site", "day"]},
    ],
    ids=["small groups", "one past the limit", "in clusters", "two keys"],
)
def test_means_over_groups(options):
    metrics = ["roc_auc", "precision"]
    assert_as_in_memory(fm.interval, "y", "old", metrics, **options)
    assert_as_in_memory(fm.compare, "y", ["old", "new"], metrics, **options)
    assert_as_in_memory(fm.by_group, "y", "old", "site", metrics, intervals=True, **options)
    assert_as_in_memory(fm.compare, "y", ["old", "new"], by="site", **options)


def test_queries():
    assert_as_in_memory(fm.measure, "gain", "old", ["ndcg@k=5", "mrr"], per="query")
    assert_as_in_memory(fm.compare, "gain", ["old", "new"], "ndcg", per="query", by="day")
    assert_as_in_memory(fm.by_group, "gain", "old", "query", "ndcg")
    for call in ({"per": "user"}, {"groups": "user"}):
        with pytest.raises(fm.InputError, match="ranks each query as a whole"):
            (fm.measure if "per" in call else fm.by_group)(
                "gain", "old", metrics="ndcg", data=ROWS, memory_limit=1, **call
            )


def test_gaps_labels_and_thresholds():
    rng = np.random.default_rng(1)
    labels = np.where(rng.random(len(ROWS)) < 0.1, "unsure", np.where(ROWS["y"], "ill", "well"))
    table = ROWS.append_column("status", [labels]).append_column("logit", [np.log(ROWS["new"])])
    table = table.append_column("gappy", pa.array(np.array(ROWS["old"]), mask=rng.random(len(ROWS)) < 0.1))
    usual = {"table": table, "pos_label": "ill", "ignore_index": "unsure", "nan_policy": "omit"}
    thresholds = {"gappy": 0.3, "logit": -1}
    found = assert_as_in_memory(fm.compare, "status", ["gappy", "logit"], "f1", threshold=thresholds, **usual)
    assert found.n_omitted == np.count_nonzero(np.array(table["gappy"].is_null()) & (labels != "unsure"))
    assert_as_in_memory(fm.by_group, "status", "logit", "site", ["recall", "log_loss"], from_logits=True, **usual)
    with pytest.raises(fm.InputError, match=r"from row 0 on: .* missing values"):
        fm.measure("y", "gappy", "roc_auc", data=stream_of(table), memory_limit=1)
    with pytest.raises(fm.InputError, match="recall needs a threshold"):
        fm.by_group("y", "logit", "site", "recall", data=stream_of(table), memory_limit=1)


def test_predicted_labels_and_yes_or_no_models():
    called = np.array(ROWS["new"]) > 0.4
    table = ROWS.append_column("class", [2 - np.array(ROWS["y"])]).append_column("called", [2 - called])
    assert_as_in_memory(fm.interval, "class", "called", ["f1", "roc_auc"], table=table, pos_label=1)
    table = ROWS.append_column("called", [called])
    assert_as_in_memory(fm.compare, "y", ["old", "called"], table=table, by="query")
    with pytest.raises(fm.InputError, match="yes/no model.*by sensitivity and specificity"):
        fm.compare("y", ["old", "called"], data=table, memory_limit=1)


def test_arrays_and_tables_take_a_limit_too():
    y, old, site = (np.array(ROWS[name]) for name in ("y", "old", "site"))
    assert_same(fm.by_group(y, old, site, memory_limit=1), fm.by_group(y, old, site))
    assert_same(fm.interval("y", "old", data=ROWS.to_pandas(), memory_limit=1), fm.interval(y, old))


def test_an_undefined_slice_is_named():
    with pytest.raises(fm.InputError, match="undefined for") as in_memory:
        fm.by_group("y", "old", "user", data=ROWS, on_undefined="raise")
    with pytest.raises(fm.InputError) as held:
        fm.by_group("y", "old", "user", data=stream_of(ROWS), on_undefined="raise", memory_limit=1)
    assert str(held.value) == str(in_memory.value)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (fm.interval, {"method": "bootstrap"}, "takes a bootstrap.*Leave out method"),
        (fm.interval, {"method": "classic", "sample_weight": "w"}, "takes a bootstrap"),
        (fm.interval, {"method": "bca", "per": "user"}, "takes a bootstrap"),
        (fm.interval, {"metric": "ece"}, "ece takes a bootstrap.*another metric"),
        (fm.interval, {"average": "macro"}, "average is for classes"),
        (fm.interval, {"sample_weight": np.ones(len(ROWS))}, "pass no array"),
        (fm.interval, {"threshold": np.nan}, "threshold"),
        (fm.by_group, {"groups": "site", "intervals": True, "method": "bootstrap"}, "takes a bootstrap"),
        (fm.compare, {"y_score": ["old", "new"], "metric": "f1", "method": "classic"}, "takes a bootstrap"),
        (fm.measure, {"y_score": ["old", "new"], "metrics": "f1"}, "list of columns"),
    ],
)
def test_what_needs_all_rows_is_refused_before_any_reading(function, options, message):
    stream = stream_of(ROWS)
    with pytest.raises(fm.InputError, match=message):
        function("y", **{"y_score": "old"} | options, data=stream, memory_limit="1GB")
    assert len(stream.read_all()) == len(ROWS)


def test_rows_that_fit_touch_no_disk(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", None)
    assert fm.interval("y", "old", data=stream_of(ROWS), memory_limit="1GB") == fm.interval("y", "old", data=ROWS)


@pytest.mark.parametrize(
    "options",
    [{}, {"sample_weight": "w", "cluster": "user"}, {"by": ["site", "day"]}, {"by": "day"}, {"per": "query"}],
    ids=["plain", "clusters", "slices", "long slices", "per"],
)
@pytest.mark.long(keep=1)
def test_a_comparison_keeps_within_its_limit(tmp_path, options):
    pq.write_table(predictions(400_000), tmp_path / "rows.parquet")
    with little_room(20_000):
        for _ in range(2):  # the first run compiles
            tracemalloc.start()
            areas = ["roc_auc", "average_precision"]
            fm.compare("y", ["old", "new"], areas, data=tmp_path / "rows.parquet", memory_limit="8MB", **options)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    assert peak < 8e6


@pytest.mark.parametrize("metric", KINDS)
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.long(keep=2)
def test_tasks_keep_within_the_limit_however_they_overlap(monkeypatch, metric, weight):
    """Each is measured alone, since two threads reach their peaks together only now and then."""
    results_of, peaks = spill._results_of, []

    def one_at_a_time(tasks):
        for task in tasks:
            tracemalloc.start()
            (result,) = results_of([task])
            peaks.append((tracemalloc.get_traced_memory()[1] * (1 if task.fills_memory else 2), task.name))
            tracemalloc.stop()
            yield result

    rows = predictions(200_000)
    monkeypatch.setattr(spill, "_results_of", one_at_a_time)
    for _ in range(2):  # the first run compiles
        peaks.clear()
        fm.compare("y", ["old", "new"], metric, data=stream_of(rows), sample_weight=weight, memory_limit="8MB")
    assert max(peaks) < (8e6,)


def test_no_two_keys_share_an_id():
    """Small numbers beside short texts are where a hash of sums would cancel."""
    texts = ["", *map("".join, chain.from_iterable(product("01AB\0", repeat=length) for length in (1, 2, 3)))]
    keys = pa.table(list(map(list, zip(*product(range(-1, 5), texts, range(3))))), ["day", "text", "part"])
    rows = pa.concat_tables([keys.append_column("y", [[label] * len(keys)]) for label in (0, 1)])
    rows = rows.append_column("s", [np.random.default_rng(0).random(len(rows))])
    for by in (["day", "text"], ["text", "day"], ["day", "part", "text"]):
        assert_as_in_memory(fm.by_group, "y", "s", by, table=rows)
        assert_as_in_memory(fm.measure, "y", "s", "roc_auc", per=by, table=rows)


def test_predicted_words_in_parts_of_one_class():
    truth, said = (np.where(flags, "ill", "well") for flags in (ROWS["y"], np.array(ROWS["new"]) > 0.4))
    table = pa.table({"y": truth, "said": said}).sort_by([("y", "ascending"), ("said", "ascending")])
    with little_room(200):
        assert_as_in_memory(fm.evaluate, "y", "said", table=table, pos_label="ill")
        unknown = table.set_column(1, "said", [np.where(np.array(table["y"]) == "ill", "unsure", "well")])
        with pytest.raises(fm.InputError, match="unsure"):
            fm.evaluate("y", "said", data=stream_of(unknown), pos_label="ill", memory_limit=1)


def test_a_value_without_a_standard_error_gets_no_interval():
    table = ROWS.append_column("sure", [np.array(ROWS["old"]) * np.array(ROWS["y"])])
    with pytest.warns(UserWarning, match="no standard error"):
        found = fm.interval("y", "sure", "dor", sample_weight="w", data=table, memory_limit=1)
    assert found.estimate == np.inf and np.isnan([found.low, found.high]).all()
    with pytest.warns(UserWarning) as caught:
        pair = fm.compare("y", ["sure", "old"], "dor", sample_weight="w", data=table, memory_limit=1).pairs.to_pylist()
    assert any("no standard error" in str(each.message) for each in caught)
    assert np.isnan([pair[0][name] for name in ("low", "high", "p_value")]).all()
