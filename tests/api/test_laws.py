from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from pytest import approx
from scipy.stats import ks_2samp, rankdata
from sklearn import metrics as sk

import fastmetrics as fm
from tests.engines import held_mix
from tests.strategies import cases, sample


def figures(labels, scores, **options):
    result = fm.evaluate(labels, scores, **options)
    cutpoints = (*result.best_youden.confusion, *result.best_f1.confusion)
    return [result.roc_auc, result.average_precision, result.ks, result.n_pos, *cutpoints]


def same(expected):
    return approx(expected, rel=1e-12, abs=1e-15)


@given(cases())
def test_row_order_changes_nothing(route, case):
    order = np.random.default_rng(0).permutation(len(case.labels))
    options = case.options | {"sample_weight": None if case.weights is None else case.weights[order]}
    with held_mix(case.labels.tolist()) if route == "mixed" else nullcontext():
        assert figures(case.labels[order], case.scores[order], **options) == figures(*case[:2], **case.options)


@given(cases())
def test_an_increasing_map_changes_nothing(route, case):
    ranks = np.unique(case.scores, return_inverse=True)[1] - 3.0
    assert figures(case.labels, ranks, **case.options) == same(figures(*case[:2], **case.options))


@given(cases(weighted=True))
def test_whole_weights_are_repeated_rows(route, case):
    repeats = (case.weights * 4).astype(int)
    repeated = figures(case.labels.repeat(repeats), case.scores.repeat(repeats))
    assert figures(case.labels, case.scores, sample_weight=repeats) == same(repeated)


@given(cases(dtypes=("f4", "f8")))
def test_lower_is_higher_negated(route, case):
    assert figures(case.labels, case.scores, direction="lower") == same(figures(case.labels, -case.scores))


@pytest.mark.parametrize("factor", [1e-250, 1e250])
def test_the_unit_of_the_weights_changes_no_metric(factor):
    labels, scores = sample(200)
    weights = np.random.default_rng(1).random(200)
    plain, scaled = (fm.evaluate(labels, scores, sample_weight=weights * unit) for unit in (1, factor))
    for name in ("roc_auc", "average_precision", "ks", "mcc", "kappa", "dor", "lift"):
        assert getattr(scaled, name) == same(getattr(plain, name))


@pytest.mark.parametrize("weighted", [False, True])
def test_thread_count_changes_nothing(weighted):
    labels, scores = sample(700_000, dtype=np.float32)
    weights = np.random.default_rng(1).random(len(labels)) if weighted else None
    results = []
    for threads in (1, 2, 7):
        fm.set_num_threads(threads)
        results.append(fm.evaluate(labels, scores - 0.3, 0.1, sample_weight=weights))
    fm.set_num_threads(None)
    assert results[0] == results[1] == results[2]


SHAPES = {
    "probabilities": lambda s: s,
    "float32": lambda s: s.astype(np.float32),
    "logits": lambda s: np.log(s / (1 - s)).astype(np.float32),
    "few values": lambda s: s.round(2),
    "short ties": lambda s: s.round(6),
    "middling ties": lambda s: s.round(5),
    "long ties": lambda s: s.round(4),
    "half constant": lambda s: np.maximum(s, 0.4),
    "clustered": lambda s: np.where(s < 0.1, s * 1e-200, 1 + s * 1e-11),
    "ranks": lambda s: rankdata(s).astype(np.int64) - 1000,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.long(keep=5)
def test_large_inputs_match_scikit_learn(shape, weighted, monkeypatch):
    monkeypatch.setattr("fastmetrics.tuning.NUMPY_SORT_BYTES", 2**20)
    labels, scores = sample(300_000)
    scores = SHAPES[shape](scores)
    options = {"sample_weight": np.random.default_rng(1).random(len(labels)) if weighted else None}
    wide = scores.astype(float)  # the same values; scikit-learn 1.10 would round its counts to float32
    fpr, tpr, levels = sk.roc_curve(labels, wide, drop_intermediate=False, **options)
    result, curve = fm.evaluate(labels, scores, **options), fm.curve(labels, scores, **options)
    assert fm.roc_auc(labels, scores, **options) == result.roc_auc == same(sk.auc(fpr, tpr))
    assert result.average_precision == same(sk.average_precision_score(labels, wide, **options))
    assert result.best_youden.threshold == levels[np.argmax(tpr - fpr)]
    assert [result.ks, fm.evaluate(labels, scores, direction="lower", **options).ks] == same([max(tpr - fpr)] * 2)
    assert result.best_f1 == curve.best("f1")
    np.testing.assert_array_equal(curve.thresholds, levels[1:])
    np.testing.assert_allclose(curve.tpr, tpr[1:], rtol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_every_metric_matches_its_peer(route, seed, weighted):
    labels, scores = sample(150, seed)
    scores = scores.round(2)
    options = {"sample_weight": np.random.default_rng(seed).random(150) if weighted else None}
    result, curve, called = fm.evaluate(labels, scores, **options), fm.curve(labels, scores, **options), scores >= 0.5
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = same(getattr(sk, f"{name}_score")(labels, called, **options))
        assert getattr(fm, name)(labels, scores, **options) == expected
        assert getattr(result, name) == expected
    assert result.balanced_accuracy == same(sk.balanced_accuracy_score(labels, called, **options))
    assert result.mcc == same(sk.matthews_corrcoef(labels, called, **options))
    assert result.kappa == same(sk.cohen_kappa_score(labels, called, **options))
    assert (result.lr_pos, result.lr_neg) == same(sk.class_likelihood_ratios(labels, called, **options))
    assert curve.brier == same(sk.brier_score_loss(labels, scores, **options))
    assert curve.log_loss == same(sk.log_loss(labels, scores, **options))
    for max_fpr in (0.01, 0.3, 1):
        expected = same(sk.roc_auc_score(labels, scores, max_fpr=max_fpr, **options))
        assert fm.roc_auc(labels, scores, max_fpr=max_fpr, **options) == expected
        assert curve.partial_auc(specificity=(1 - max_fpr, 1), standardize=True) == expected
    if not weighted:
        assert fm.evaluate(labels, -scores).ks == same(ks_2samp(scores[labels == 1], scores[labels == 0]).statistic)


def test_sums_of_equal_weights_do_not_drift():
    labels, scores = sample(2_000_000)
    weighted = fm.evaluate(labels, scores.round(1), sample_weight=np.full(len(labels), 0.1))
    assert tuple(weighted.confusion) == same([0.1 * cell for cell in fm.confusion_matrix(labels, scores.round(1))])
