"""NDCG, MRR, hit rate and average precision at k."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse, stats
from sklearn import metrics as peer

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.metrics.catalog import CLASSES
from tests.oracles.rankings import of_query

SPELLINGS = ["ndcg", "ndcg@k=3", "mrr", "mrr@k=2", "hit_rate@k=1", "hit_rate@k=3"]
SPELLINGS += ["average_precision@k=3", "average_precision@k=100"]


def run(seed, queries=40, longest=7, ties=True):
    """Shuffled rows. Some relevant items were never retrieved, and some queries have none."""
    rng = np.random.default_rng(seed)
    query = rng.permutation(np.arange(queries).repeat(rng.integers(1, longest + 1, queries)))
    gains = rng.choice([0, 0, 0, 1, 2, 5], len(query))
    scores = rng.normal(size=len(query)) + gains / 3
    scores = np.where(rng.random(len(query)) < 0.1, -np.inf, scores.round() if ties else scores)
    return gains, scores, query


def by_query(spelling, gains, scores, query):
    values = [
        of_query(spelling, gains[query == each].tolist(), scores[query == each].tolist()) for each in np.unique(query)
    ]
    return np.array(values, float)


@pytest.fixture(params=["sorted", "counted"])
def way(request, monkeypatch):
    monkeypatch.setattr(tuning, "PAIRED_ROWS", 1 if request.param == "counted" else 10**9)


def test_these_are_all_the_metrics_of_queries():
    assert {kind.name for kind in CLASSES if kind.is_of_queries} <= {each.partition("@")[0] for each in SPELLINGS}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_mean_over_all_orders_of_ties(seed, dtype, engine, way):
    gains, scores, query = run(seed)
    gains = gains / 10 if seed % 2 else gains
    scores = scores.astype(dtype)
    found = fm.measure(gains, scores, SPELLINGS, per=query)
    table = fm.by_group(gains, scores, query, SPELLINGS)
    for spelling in SPELLINGS:
        expected = by_query(spelling, gains, scores, query)
        assert found[spelling] == approx(np.nanmean(expected), rel=1e-12)
        assert table[spelling].to_numpy() == approx(expected, nan_ok=True)
    order = np.random.default_rng(seed).permutation(len(query))
    assert fm.measure(gains[order], -scores[order], SPELLINGS, per=query[order], direction="lower") == approx(
        found, rel=1e-14
    )


@pytest.mark.parametrize("k", [None, 1, 5])
@pytest.mark.parametrize("width", [12, 700])
def test_ndcg_is_scikit_learns(k, width, engine, way):
    rng = np.random.default_rng(0)
    gains, scores = rng.integers(0, 4, (30, width)), rng.integers(-20, 20, (30, width)) / 4
    weights = rng.random(30)
    spelling = "ndcg" if k is None else f"ndcg@k={k}"
    query = np.arange(30).repeat(width)
    expected = peer.ndcg_score(gains, scores, k=k)
    assert fm.measure(gains.ravel(), scores.ravel(), spelling, per=query) == approx(expected)
    assert fm.measure(gains.ravel(), (4 * scores).astype(int).ravel(), spelling, per=query) == approx(expected)
    for labels in (gains, pd.DataFrame(gains), sparse.csr_array(gains)):
        assert fm.measure(labels, scores, spelling) == approx(expected)
    weighted = peer.ndcg_score(gains, scores, k=k, sample_weight=weights)
    assert fm.measure(gains, scores, spelling, average="samples", sample_weight=weights) == approx(weighted)
    assert fm.measure(gains.ravel(), scores.ravel(), spelling, per=query, sample_weight=weights[query]) == approx(
        weighted
    )


def test_against_trec_eval(engine, way):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    gains, scores, query = run(5, queries=200, longest=40, ties=False)
    judged, retrieved = {}, {}
    for item, (gain, score, each) in enumerate(zip(gains.tolist(), scores.tolist(), query.astype(str))):
        if gain:
            judged.setdefault(each, {})[str(item)] = gain
        if score > -np.inf:
            retrieved.setdefault(each, {})[str(item)] = score
    names = {"ndcg": "ndcg", "ndcg_cut_10": "ndcg@k=10", "recip_rank": "mrr", "success_5": "hit_rate@k=5"}
    names["map_cut_10"] = "average_precision@k=10"
    results = pytrec_eval.RelevanceEvaluator(judged, set(names)).evaluate(retrieved)
    expected = {name: sum(each[name] for each in results.values()) / len(judged) for name in names}
    assert fm.measure(gains, scores, names, per=query) == approx(expected)


def test_a_long_tie_has_the_harmonic_mean_rank():
    n = 100_000
    found = fm.measure(
        np.arange(n) == 7, np.zeros(n), ["mrr", "hit_rate@k=10", f"average_precision@k={n}"], per=np.zeros(n)
    )
    harmonic = (1 / np.arange(1, n + 1)).sum()
    assert list(found.values()) == approx([harmonic / n, 10 / n, harmonic / n], rel=1e-10)


def test_class_scores_rank_the_true_class():
    scores = np.array([[3.0, 2, 1], [3, 2, 1], [3, 2, 1]])
    assert fm.measure([0, 1, 2], scores, ["mrr", "hit_rate@k=2"]) == approx(
        {"mrr": (1 + 1 / 2 + 1 / 3) / 3, "hit_rate@k=2": 2 / 3}
    )


def test_other_metrics_beside_them_keep_their_own_average_and_take_any_gain_as_positive():
    gains, scores, query = run(1)
    found = fm.measure(gains, scores, ["ndcg", "roc_auc"], per=query)
    assert found["roc_auc"] == fm.measure(gains > 0, scores, "roc_auc", per=query)
    values, sizes = by_query("ndcg", gains, scores, query), np.bincount(query)
    by_rows = np.average(values[~np.isnan(values)], weights=sizes[~np.isnan(values)])
    assert fm.measure(gains, scores, "ndcg", per=query, average="rows") == approx(by_rows)


def test_words_and_ignored_labels():
    gains, scores, query = run(2)
    words = np.where(gains > 0, "relevant", "not")
    assert fm.measure(words, scores, "mrr", per=query, pos_label="relevant") == fm.measure(
        gains, scores, "mrr", per=query
    )
    kept = gains != 2
    expected = np.nanmean(by_query("ndcg", gains[kept], scores[kept], query[kept]))
    assert fm.measure(np.where(kept, gains, -1), scores, "ndcg", per=query, ignore_index=-1) == approx(expected)


@pytest.mark.parametrize("spelling", ["ndcg@k=3", "mrr"])
def test_intervals_and_tests_are_over_the_queries(spelling):
    gains, scores, query = run(3, queries=300, longest=5)
    other = scores + np.random.default_rng(0).normal(size=len(scores))
    first, second = (
        values[~np.isnan(values)] for values in (by_query(spelling, gains, each, query) for each in (scores, other))
    )
    found = fm.interval(gains, scores, spelling, per=query)
    assert (found.estimate, found.standard_error, found.n_groups) == approx(
        (first.mean(), stats.sem(first), len(first))
    )
    pair = fm.compare(gains, {"a": scores, "b": other}, spelling, per=query).pair("a", "b")
    assert pair.p_value == approx(stats.ttest_rel(first, second).pvalue)


def test_slices_and_benchmarks_go_with_per():
    gains, scores, query = run(4, queries=120, longest=5)
    site, other = query % 3, -np.abs(scores)
    expected = [
        np.nanmean(by_query("ndcg", gains[site == each], scores[site == each], query[site == each]))
        for each in range(3)
    ]
    table = fm.by_group(gains, scores, site, "ndcg", per=query // 3, intervals=True)  # ids repeat between the slices
    assert table["ndcg"].to_pylist() == approx(expected)
    assert (
        table["ndcg_low"][1].as_py()
        == fm.interval(gains[site == 1], scores[site == 1], "ndcg", per=query[site == 1]).low
    )
    compared = fm.compare(gains, {"a": scores, "b": other}, "ndcg", per=query, by=site)
    alone = fm.compare(gains[site == 2], {"a": scores[site == 2], "b": other[site == 2]}, "ndcg", per=query[site == 2])
    assert compared.pair("a", "b", by=2).p_value == alone.pair("a", "b").p_value
    data = {
        "gain": np.tile(gains, 2),
        "score": np.append(scores, other),
        "query": np.tile(query, 2),
        "site": np.tile(site, 2),
    }
    data["model"] = np.repeat(["a", "b"], len(gains))
    cells = fm.benchmark(
        data, model="model", dataset="site", label="gain", score="score", metric="ndcg", per="query"
    ).cells
    assert cells["mean"].to_pylist()[::2] == approx(expected)


GAINS, SCORES, QUERY = np.array([1, 0, 2, 0]), np.array([0.9, 0.1, 0.5, 0.6]), np.array([0, 0, 1, 1])


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: fm.measure(-GAINS, SCORES, "ndcg", per=QUERY), "not negative, but y_true holds -2"),
        (lambda: fm.measure(GAINS + np.inf, SCORES, "mrr", per=QUERY), "finite"),
        (lambda: fm.measure(list("abab"), SCORES, "mrr", per=QUERY), "holds text"),
        (lambda: fm.measure(GAINS, SCORES, "ndcg"), "ndcg judges the ranking within each query"),
        (lambda: fm.interval(GAINS, SCORES, "mrr"), "mrr judges"),
        (lambda: fm.compare(GAINS, {"a": SCORES, "b": -SCORES}, "mrr", by=QUERY), "mrr judges"),
        (lambda: fm.compare_groups([1, 0] * 10, range(20), [0] * 10 + [1] * 10, "mrr"), "mrr judges"),
        (lambda: fm.evaluate(GAINS > 0, SCORES, metrics="average_precision@k=2"), "average_precision@k=2 judges"),
        (lambda: fm.by_column(GAINS > 0, np.c_[SCORES, SCORES], "ndcg"), "ndcg is one figure"),
        (lambda: fm.measure(GAINS, SCORES, "hit_rate", per=QUERY), "hit_rate@k=10"),
        (lambda: fm.measure(GAINS, SCORES, "ndcg@k=2.5", per=QUERY), "whole number"),
        (lambda: fm.measure(GAINS, SCORES, "ndcg@fpr=0.1", per=QUERY), "whole number"),
        (lambda: fm.measure(GAINS, SCORES, "ndcg", per=QUERY, sample_weight=[1, 2, 1, 1]), "differs within one"),
        (lambda: fm.measure(GAINS, SCORES, "ndcg", per=QUERY, frequency=[2, 2, 1, 1]), "frequency"),
        (lambda: fm.measure(GAINS, SCORES - np.inf, "ndcg", per=QUERY, direction="lower"), "plus infinity"),
        (lambda: fm.measure(0 * GAINS, SCORES, "ndcg", per=QUERY, on_undefined="raise"), "all 2 groups"),
    ],
)
def test_refusals(call, problem):
    with pytest.raises(fm.InputError, match=problem):
        call()


@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_recall_at_k_never_counts_an_item_that_was_not_retrieved(direction, sign):
    labels, scores = [1, 0, 1], sign * np.array([0.9, 0.7, -np.inf])
    assert fm.measure(labels, scores, "recall@k=2", per=[7, 7, 7], direction=direction) == 1 / 2
    with pytest.raises(fm.InputError, match="as retrieved"):
        fm.measure(labels, scores, "recall@k=3", per=[7, 7, 7], direction=direction)
