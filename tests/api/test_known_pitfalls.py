"""Small inputs of the kinds on which metric libraries go wrong, each worked out by hand."""

import math

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm

LABELS = np.array([1, 0, 1, 1, 1, 0, 0, 0])
RANKS = np.array([5, 2, 7, 4, 1, 6, 3, 0])  # 11 of the 16 pairs are in order


def test_ties_count_half():
    assert fm.roc_auc([0, 1, 0, 0, 1, 0, 0, 1, 1], [4, 6, 2, 6, 4, 6, 1, 4, 2]) == 21 / 40


def test_a_cutpoint_never_splits_a_tie():
    best = fm.curve([1, 0, 1, 1, 0, 0, 1, 1, 0, 0], [5, 4, 2, 6, 5, 3, 7, 5, 3, 1]).best("youden")
    assert (best.value, best.ties) == (approx(0.6), (5,))


def test_rounding_does_not_break_a_true_tie():
    labels = [1, 0] * 10  # Youden is 1/10 ten times over, and 0.3 - 0.2 != 0.1 in floats
    assert fm.evaluate(labels, -np.arange(20)).best_youden.ties == tuple(range(0, -20, -2))


def test_a_constant_score_has_the_prevalence_as_average_precision():
    assert fm.average_precision([1, 0, 0, 0, 0] * 2, [0.25] * 10) == 0.2


def test_direction_is_never_guessed():
    assert fm.roc_auc(LABELS, -RANKS) == 5 / 16


@pytest.mark.parametrize(
    "scores",
    [(RANKS / 8192).astype("f4"), (RANKS * 3 + 19).astype("f4"), RANKS + 2**60, RANKS.astype("u8") + 2**63],
    ids=["tiny", "large logits", "past 2^53", "past 2^63"],
)
def test_scores_are_compared_exactly(scores):
    assert fm.roc_auc(LABELS, scores) == fm.roc_auc(LABELS, scores.tolist()) == 11 / 16


def test_the_two_zeros_tie(route):
    assert fm.roc_auc([0, 0, 1, 1, 1, 0, 0], [-0.0, -0.0, 0.0, 0.5, 0.0, -0.0, 0.25]) == 7 / 12


def test_a_score_on_the_threshold_is_positive():
    assert tuple(fm.confusion_matrix([0, 1, 0, 1, 1], [0.5, 0.75, 0.25, 0.5, 0.125])) == (2, 1, 1, 1)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize(("threshold", "cells"), [(0.7, (2, 1, 2, 1)), (0.3, (3, 2, 1, 0)), (1e300, (0, 0, 3, 3))])
def test_the_threshold_is_rounded_to_the_scores_type(dtype, threshold, cells):
    labels, scores = [0, 1, 0, 0, 1, 1], np.array([0.7, 0.3, 0.3, 0.1, 0.9, 0.7], dtype)
    assert tuple(fm.confusion_matrix(labels, scores, np.float64(threshold))) == cells
    assert tuple(fm.evaluate(labels, scores, threshold).confusion) == cells
    assert tuple(fm.curve(labels, scores).at(threshold)) == cells


def blocks(table, dtype):
    scores, *sizes = np.array(table).T
    repeats = np.concatenate(sizes).astype(int)
    return np.repeat([1, 0], len(table)).repeat(repeats), np.tile(scores.astype(dtype), 2).repeat(repeats)


def test_counts_past_the_integers_of_float32():
    table = [(7, 1200001, 500000), (5, 500000, 2500000), (3, 200000, 14000001), (1, 99998, 1000000)]
    result = fm.evaluate(*blocks(table, "f4"), threshold=3)
    assert (result.confusion.tp, result.confusion.fp) == (1900001, 17000001)
    assert result.roc_auc == 31075018550001 / 35999983999999


def test_mcc_does_not_overflow():
    rows = blocks([(0.75, 90000, 20000), (0.25, 10000, 80000)], "f8")
    assert fm.evaluate(*rows).mcc == fm.curve(*rows).mcc[0] == approx(math.sqrt(49 / 99), rel=1e-15)


def test_the_positive_class_is_the_same_for_every_metric():
    for pos_label, auc, precision in ((2, 11 / 16, 251 / 336), (1, 5 / 16, 19 / 40)):
        assert fm.roc_auc(LABELS + 1, RANKS, pos_label=pos_label) == auc
        assert fm.average_precision(LABELS + 1, RANKS, pos_label=pos_label) == approx(precision)


def test_small_weights_after_huge_ones_are_not_lost(route):
    rows, weights = ([1, 0, 1, 0], [0.9, 0.8, 0.2, 0.1]), [1e12, 1e12, 1e-6, 1e-6]
    curve, accumulator = fm.curve(*rows, sample_weight=weights), fm.Accumulator(max_bins=4)
    accumulator.update(*rows, weights)
    assert curve.at(0.5).npv == curve.npv[1] == curve.table([0.5])["npv"][0].as_py() == 0.5
    assert (curve.fn.tolist(), curve.tn[1:].tolist()) == ([1e-6, 1e-6, 0, 0], [1e-6, 1e-6, 0])
    assert accumulator.curve().at(0.5).npv == 0.5
    assert curve.best("npv").threshold == 0.9 and curve.best("npv", at_most={"fnr": 0.5}).value == 1
    assert fm.evaluate(*rows, sample_weight=weights).best_youden.confusion.fn == 1e-6
    assert curve.calibration(2, "uniform")["count"].to_pylist() == [2e-6, 2e12]
    resampled = fm.interval(*(each * 20 for each in rows), "npv", sample_weight=weights * 20, n_resamples=20, rng=0)
    assert resampled.estimate == approx(0.5)


def test_a_few_rows_of_a_very_long_tie_keep_their_digits():
    found = fm.measure([1, 0, 0], [0.9, 0.9, 0.1], "precision@k=3", frequency=[10**9 + 1, 2 * 10**9, 5])
    assert found == pytest.approx((10**9 + 1) / (3 * 10**9 + 1), rel=1e-14)
