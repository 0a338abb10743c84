"""One column of scores: the areas, the curve and `evaluate`."""

import numpy as np
import pyarrow as pa
import pytest

import fastmetrics as fm
from bench import by_hand, peers
from bench.data import MILLION, draw, rows, scaled
from bench.race import near
from fastmetrics.integrations import sklearn as drop_in

LARGE = scaled(10 * MILLION)


def numpy_aucs(labels, scores):
    return {
        "NumPy": lambda: by_hand.roc_auc(labels, scores),
        "NumPy ranks": lambda: by_hand.roc_auc_from_ranks(labels, scores),
    }


def rounded():
    labels, scores = rows(LARGE, np.float64)
    return labels, scores.round(3)


def rare_in_tiers():
    labels, scores = draw(LARGE, np.float64, prevalence=0.005)
    return labels, 1000 * np.random.default_rng(1).integers(5, size=LARGE) + scores


AUC_ROWS = {
    "auc_float32": ("10M float32", lambda: rows(LARGE), {"job": "usual AUC", "turns": 9}),
    "auc_float64": ("10M float64", lambda: rows(LARGE, np.float64), {"turns": 9}),
    "auc_rounded": ("10M float64, 3 decimals", rounded, {"quick": ["polars-ds"]}),
    "auc_rare": ("10M, 0.1% positives, 2.5 apart", lambda: draw(LARGE, prevalence=0.001, separation=2.5), {"turns": 9}),
    "auc_rare_tiers": ("10M float64, 0.5% positives, five tiers", rare_in_tiers, {"turns": 9}),
    "auc_medium": ("100,000", lambda: draw(100_000), {"turns": 15, "calls": 1, "repeats": 10, "quick": ["scors"]}),
    "auc_small": ("1,000", lambda: draw(1000), {"turns": 31, "calls": 1, "repeats": 200, "quick": ["scors"]}),
}


@pytest.mark.parametrize("row", AUC_ROWS)
def test_area(race, row):
    title, make, options = AUC_ROWS[row]
    data = make()
    libraries = peers.roc_auc(*data)
    if data[1].max() > 1:  # it would take the scores for logits, whose sigmoid ties them all
        del libraries["torchmetrics"]
    race.rivals(f"`roc_auc`, {title}", lambda: fm.roc_auc(*data), numpy_aucs(*data), libraries, **options)


def test_auc_drop_in(race):
    data = rows(LARGE)
    race.rivals(
        "Drop-in `roc_auc_score`, 10M",
        lambda: drop_in.roc_auc_score(*data),
        numpy_aucs(*data),
        {"scikit-learn": peers.roc_auc(*data)["scikit-learn"]},
        job="usual AUC",
        turns=2,
    )


def test_auc_weighted(race):
    labels, scores = rows(LARGE)
    weights = np.random.default_rng(1).random(LARGE)
    race.rivals(
        "`roc_auc`, 10M, float64 weights",
        lambda: fm.roc_auc(labels, scores, sample_weight=weights),
        {"NumPy": lambda: by_hand.weighted_roc_auc(labels, scores, weights)},
        peers.weighted_roc_auc(labels, scores, weights),
        quick=["rapidstats"],
        turns=3,
    )


def test_average_precision(race):
    data = rows(LARGE)
    race.rivals(
        "`average_precision`, 10M",
        lambda: fm.average_precision(*data),
        {"NumPy": lambda: by_hand.average_precision(*data)},
        peers.average_precision(*data),
    )


def test_recall_at_fpr(race):
    data = rows(LARGE)
    race.rivals(
        "`recall@fpr=0.01`, 10M",
        lambda: fm.measure(*data, "recall@fpr=0.01"),
        {"NumPy": lambda: by_hand.recall_at_fpr(*data, 0.01)},
        {},
        agree=lambda ours, theirs: ours == theirs,
    )


def test_curve_with_rates(race):
    data = rows(LARGE)

    def ours():
        curve = fm.curve(*data)
        return curve.thresholds, curve.tpr, curve.fpr

    def same_rates(mine, theirs):
        if isinstance(theirs, tuple):
            return all(np.allclose(one, other, rtol=0, atol=1e-12) for one, other in zip(mine, theirs))
        _, tpr, _ = mine
        return np.allclose(np.sort(np.asarray(theirs))[-len(tpr) :], tpr, atol=1e-6)

    race.rivals(
        "`curve` with `tpr` and `fpr` read, 10M",
        ours,
        {"NumPy": lambda: by_hand.curve(*data)},
        peers.curve(*data),
        agree=same_rates,
        quick=["rapidstats"],
        turns=3,
        calls=2,
    )


def test_curve_counts_alone(race):
    data = rows(LARGE)
    with_rates = peers.curve(*data)["rapidstats"]
    race.relative("`curve`, 10M, no rate read", lambda: fm.curve(*data), "rapidstats with rates", with_rates, turns=7)


def test_sort_all_threads(race):
    labels, scores = rows(LARGE)
    title = "`roc_auc`, 10M, all threads"
    race.relative(title, lambda: fm.roc_auc(labels, scores), "`np.sort` (one thread)", lambda: np.sort(scores))


@pytest.mark.parametrize(
    ("title", "size", "repeats"), [("10M", LARGE, 1), ("1,000", 1000, 100)], ids=["evaluate_large", "evaluate_small"]
)
def test_whole_result(race, title, size, repeats):
    data = rows(size)
    assert fm.evaluate(*data).roc_auc == fm.roc_auc(*data)
    title = f"`evaluate`, {title}"
    race.relative(title, lambda: fm.evaluate(*data), "`roc_auc`", lambda: fm.roc_auc(*data), repeats=repeats)


def test_measure_small(race):
    data = rows(1000)

    def ours():
        return fm.measure(*data, "roc_auc", pos_label=1)

    assert ours() == fm.roc_auc(*data)
    title = "`measure` of the AUC with `pos_label=1`, 1,000"
    race.relative(title, ours, "`roc_auc`", lambda: fm.roc_auc(*data), repeats=100)


def logit(scores):
    return np.log(scores / (1 - scores))


def chunked(array):
    return pa.chunked_array(np.array_split(array, 100))


VARIANTS = {
    "arrow_whole": ("Arrow input", lambda y, s: (pa.array(y), pa.array(s))),
    "arrow_boolean": ("Arrow input, boolean labels", lambda y, s: (pa.array(y == 1), pa.array(s))),
    "arrow_chunks": ("Arrow input in 100 chunks", lambda y, s: (chunked(y), chunked(s))),
    "sorted_scores": ("sorted scores", lambda y, s: (y[s.argsort()], np.sort(s))),
    "reversed_scores": ("reversed scores", lambda y, s: (y[(-s).argsort()], -np.sort(-s))),
    "constant_scores": ("constant scores", lambda y, s: (y, np.full_like(s, 0.5))),
    "few_positives": ("1% positives", lambda y, s: draw(len(y), prevalence=0.01)),
    "heavy_tailed_scores": ("heavy-tailed scores", lambda y, s: (y, np.tan(np.pi * (s - 0.5)) ** 3)),
    "saturated_scores": ("saturated scores", lambda y, s: (y, 1 / (1 + np.exp(-15 * logit(s).clip(-5))))),
    "overconfident_scores": ("overconfident scores", lambda y, s: (y, 1 / (1 + np.exp(-6 * logit(s) - 14)))),
    "int64_labels": ("int64 labels", lambda y, s: (y.astype(np.int64), s)),
    "float64_labels": ("float64 labels", lambda y, s: (y.astype(np.float64), s)),
}


@pytest.mark.parametrize("row", VARIANTS)
def test_other_input(race, row):
    title, change = VARIANTS[row]
    usual = rows(LARGE)
    data = change(*usual)
    assert near(fm.roc_auc(*data), by_hand.roc_auc(*map(np.asarray, data)))
    race.relative(f"`roc_auc`, {title}", lambda: fm.roc_auc(*data), "usual input", lambda: fm.roc_auc(*usual))
