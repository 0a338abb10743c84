"""What the Dask functions take the scores for: probabilities, logits, a marker or predicted labels."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics.integrations.dask import by_group, evaluate

RNG = np.random.default_rng(0)
LABELS = RNG.integers(2, size=90)
LOGITS = LABELS - 0.5 + RNG.normal(size=90)
CALLS = (LOGITS >= 0).astype(int)
each_route = pytest.mark.parametrize("route", ["shuffle", "bins", "groups"])


def value_of(route, name, labels, scores, **options):
    """The rows are sorted, so that no one partition shows what the scores are."""
    rows = pd.DataFrame({"y": labels, "s": scores, "g": 0}).sort_values("s", ignore_index=True)
    frame = dd.from_pandas(rows, 3)
    if route == "groups":
        return by_group(frame, "y", "s", "g", name, **options)[name][0].as_py()
    return evaluate(frame, "y", "s", metrics=[name], max_bins=256 if route == "bins" else None, **options)[name]


@each_route
def test_logits_need_to_be_stated(route):
    with pytest.raises(fm.InputError, match="recall needs a threshold"):
        value_of(route, "recall", LABELS, LOGITS)
    assert value_of(route, "recall", LABELS, LOGITS, from_logits=True) == approx(sk.recall_score(LABELS, CALLS))
    assert value_of(route, "log_loss", LABELS, LOGITS, from_logits=True) == approx(sk.log_loss(LABELS, expit(LOGITS)))


@pytest.mark.parametrize("max_bins", [None, 256])
def test_a_marker_has_areas_and_no_table(max_bins):
    frame = dd.from_dict({"y": LABELS, "s": LOGITS + 20}, npartitions=2)
    result = evaluate(frame, "y", "s", max_bins=max_bins)
    assert (result.threshold, result.confusion) == (None, None)
    assert result.roc_auc == approx(sk.roc_auc_score(LABELS, LOGITS))


@each_route
@pytest.mark.parametrize("pos_label", [1, 2])
def test_predicted_labels(route, pos_label):
    expected = sk.f1_score(LABELS + 1, CALLS + 1, pos_label=pos_label)
    assert value_of(route, "f1", LABELS + 1, CALLS + 1, pos_label=pos_label) == approx(expected)


@each_route
def test_flags_and_what_could_be_flags(route):
    assert value_of(route, "f1", LABELS, CALLS == 0, pos_label=0) == approx(sk.f1_score(LABELS, CALLS, pos_label=0))
    with pytest.raises(fm.InputError, match="predicted label or a flag"):
        value_of(route, "f1", LABELS, CALLS, pos_label=0)


@each_route
def test_an_ignored_label_is_absent_though_it_fill_a_partition(route):
    kept = LOGITS > 0
    found = value_of(route, "f1", np.where(kept, LABELS, -100), expit(LOGITS - 1), ignore_index=-100)
    assert found == approx(sk.f1_score(LABELS[kept], LOGITS[kept] >= 1))
