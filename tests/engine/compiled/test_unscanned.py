"""Long plain input is not scanned before its sort, and is still refused for all that a scan would find."""

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx
from sklearn.metrics import average_precision_score, roc_auc_score

import fastmetrics as fm
from fastmetrics import tuning
from fastmetrics.engine.auc import unchecked_roc_area
from fastmetrics.engine.compiled.unscanned import read_and_rank

pytestmark = pytest.mark.compiled

ROWS = 1200
CUTS = [0, 100, 100, 101, 777]


@pytest.fixture(autouse=True)
def as_if_long(monkeypatch):
    sizes = {"TASK_ROWS": 200, "NUMPY_SORT_BYTES": 16, "PARTITION_ROWS": 150, "RARE_ROWS": 1}
    for name, size in sizes.items():
        monkeypatch.setattr(tuning, name, size)


def draw(dtype, prevalence=0.3, centre=0):
    rng = np.random.default_rng(0)
    labels = (rng.random(ROWS) < prevalence).astype(np.int8)
    return labels, (rng.normal(centre, size=ROWS) + labels).astype(dtype)


def chunked(values, cuts=CUTS):
    whole = pa.array(np.append(values[:3], values))[3:]  # so that each chunk has an offset
    return pa.chunked_array([whole[start:stop] for start, stop in zip([0, *cuts], [*cuts, len(values)])])


@pytest.mark.parametrize("label_type", ["?", "i1", "i8", "f8"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_numpy_and_arrow(dtype, label_type):
    labels, scores = draw(dtype)
    labels = labels.astype(label_type)
    expected = approx(roc_auc_score(labels, scores), rel=1e-12)
    for given in (labels, scores), (pa.array(labels), pa.array(scores)), (chunked(labels), chunked(scores)):
        assert unchecked_roc_area(*given, None, "higher") == expected
        assert fm.roc_auc(*given) == fm.evaluate(*given).roc_auc == expected
        assert fm.average_precision(*given) == approx(average_precision_score(labels, scores), rel=1e-12)
    assert fm.roc_auc(chunked(labels, [0, 100, 100, 102, 777]), chunked(scores)) == expected


@pytest.mark.parametrize("centre", [-9, 0, 9])
@pytest.mark.parametrize("prevalence", [0.3, 0.005])
@pytest.mark.parametrize("nan", [np.nan, -np.nan], ids=["positive", "negative"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nan_of_either_sign_in_either_class(dtype, nan, prevalence, centre):
    labels, clean = draw(dtype, prevalence, centre)
    for row in labels.argmin(), labels.argmax():
        scores = clean.copy()
        scores[row] = nan
        for function in fm.roc_auc, fm.average_precision, fm.evaluate:
            with pytest.raises(fm.InputError, match=f"1 missing value .* row {row} "):
                function(labels, scores)
        with pytest.raises(fm.InputError, match=f"1 missing value .* row {row} "):
            fm.roc_auc(chunked(labels), chunked(scores))


@pytest.mark.parametrize("prevalence", [0.3, 0.005])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_infinities_and_other_labels(dtype, prevalence):
    labels, scores = draw(dtype, prevalence)
    scores[:2] = np.inf, -np.inf
    assert fm.roc_auc(labels, scores) == approx(roc_auc_score(labels, scores.clip(-99, 99)), rel=1e-12)
    labels[-1] = 2
    for given in (labels, scores), (chunked(labels), chunked(scores)):
        with pytest.raises(fm.InputError, match="y_true"):
            fm.roc_auc(*given)


def test_a_null_is_not_read_as_what_stands_in_its_place():
    labels, scores = draw("f4")
    with pytest.raises(fm.InputError, match="1 missing value"):
        fm.roc_auc(pa.array(labels), pa.array(scores, mask=np.arange(ROWS) == 5))


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("pos_label", [None, 1, True, 0, False])
def test_every_spelling_is_ranked_unscanned(pos_label, direction):
    labels, scores = draw("f4")
    assert read_and_rank(labels, scores, pos_label, direction) is not None
    positives = labels == (1 if pos_label is None else pos_label)
    expected = average_precision_score(positives, scores if direction == "higher" else -scores)
    assert fm.average_precision(labels, scores, pos_label=pos_label, direction=direction) == approx(expected, rel=1e-12)
