"""Resamples in SIMD lanes, against a comparison of every pair."""

import numpy as np
import pytest

from fastmetrics.engine.compiled.resample_lanes import STRIP
from fastmetrics.samples.resampled import Resampled, SortedModel
from tests.columns import read_columns


def resampled(negatives, resamples, decimals, most_times=4):
    rng = np.random.default_rng(negatives)
    labels = rng.permutation(negatives + 40) < 40
    scores = rng.normal(labels).round(decimals)
    unit_of_row = rng.integers(len(labels) // 2, size=len(labels), dtype=np.uint32)
    times = rng.integers(1, most_times, (resamples, len(labels) // 2), np.uint8, endpoint=True)
    model = SortedModel(read_columns(labels, scores), unit_of_row)
    return labels, scores, times[:, unit_of_row].astype(np.int64), Resampled(model, times)


@pytest.mark.parametrize("decimals", [-2, 0, 2, 9])
@pytest.mark.parametrize(
    ("negatives", "resamples"), [(1, 1), (7, 3), (STRIP - 1, 4), (STRIP, 8), (STRIP + 1, 9), (2 * STRIP, 17)]
)
def test_pairs_are_counted_across_strips_and_lanes(negatives, resamples, decimals):
    labels, scores, times, sample = resampled(negatives, resamples, decimals, most_times=255)
    wins = (np.sign(scores[labels, None] - scores[~labels]) + 1) / 2
    positives, others = times[:, labels], times[:, ~labels]
    totals = np.stack([positives.sum(axis=1), others.sum(axis=1)], axis=1)
    assert sample.roc_area() == pytest.approx((positives @ wins * others).sum(axis=1) / totals.prod(axis=1), abs=1e-15)
    assert sample.totals().tolist() == totals.tolist()


@pytest.mark.parametrize("resamples", [1, 3, 4, 8, 9, 17])
def test_each_resample_has_its_own_curve(resamples, route):
    labels, scores, times, sample = resampled(60, resamples, decimals=1)
    called = scores[:, None] >= np.unique(scores)[::-1]
    tp, fp = (times[:, rows] @ called[rows] for rows in (labels, ~labels))
    owners, points = np.indices(tp.shape).reshape(2, -1)
    cells = sample.cells_of_points(owners, points + 1)
    assert [each.reshape(tp.shape).tolist() for each in cells] == [
        each.tolist() for each in (tp, fp, fp[:, -1:] - fp, tp[:, -1:] - tp)
    ]
    rises = np.diff(tp, prepend=0) / tp[:, -1:]
    assert sample.precision_area() == pytest.approx((rises * tp / (tp + fp)).sum(axis=1), abs=1e-14)
