"""Every usual option reaches every function, also past the routes that skip the reading."""

import inspect

import numpy as np
import pytest
from sklearn import metrics as peer

import fastmetrics as fm
from fastmetrics.options import Options, UsualOptions

RNG = np.random.default_rng(0)
LABELS, SCORES, COUNTS = RNG.integers(0, 2, 300), RNG.normal(size=300), RNG.integers(0, 4, 300)
# Each option, and the labels, scores and weights that scikit-learn needs for the same answer.
CASES = {
    "data": ({"y": LABELS}, LABELS, SCORES, None),
    "pos_label": (0, 1 - LABELS, SCORES, None),
    "direction": ("lower", LABELS, -SCORES, None),
    "from_logits": (True, LABELS, SCORES, None),
    "sample_weight": (COUNTS / 2, LABELS, SCORES, COUNTS),
    "frequency": (COUNTS, LABELS, SCORES, COUNTS),
    "nan_policy": ("omit", LABELS, SCORES, None),
    "on_undefined": ("raise", LABELS, SCORES, None),
    "ignore_index": (-100, LABELS, SCORES, None),
}
CALLS = {
    "roc_auc": lambda **options: fm.roc_auc(LABELS, SCORES, **options),
    "measure": lambda **options: fm.measure(LABELS, SCORES, "roc_auc", **options),
    "evaluate": lambda **options: fm.evaluate(LABELS, SCORES, **options).roc_auc,
    "interval": lambda **options: fm.interval(LABELS, SCORES, **options).estimate,
    "by_column": lambda **options: fm.by_column(LABELS, SCORES[:, None], **options)["roc_auc"][0].as_py(),
}
WITH_OWN_OPTIONS = {"compare_folds", "evaluate_file", "screen", "youden_index"}
WITHOUT_ROWS = {"sample_size", "set_num_threads", "show", "threshold_metric", "warmup"}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("option", Options._fields)
def test_each_option_has_its_effect(option, call):
    value, labels, scores, weights = CASES[option]
    assert CALLS[call](**{option: value}) == pytest.approx(peer.roc_auc_score(labels, scores, sample_weight=weights))


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("option", ["data", "direction", "nan_policy", "on_undefined"])
def test_a_bad_option_is_refused_beside_clean_arrays(option, call):
    with pytest.raises(fm.InputError, match=option):
        CALLS[call](**{option: "neither"})


@pytest.mark.parametrize("call", CALLS)
def test_an_ignored_label_is_absent_whatever_its_score(call, monkeypatch):
    expected = peer.roc_auc_score(LABELS[COUNTS > 0], SCORES[COUNTS > 0])
    monkeypatch.setitem(globals(), "SCORES", np.where(COUNTS > 0, SCORES, np.nan))
    monkeypatch.setitem(globals(), "LABELS", np.where(COUNTS > 0, LABELS, -1))
    assert CALLS[call](ignore_index=-1) == pytest.approx(expected)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("ignored", "problem"), [(1, "positive label"), ("-1", "holds numbers"), ([-1, 2], "one label")]
)
def test_an_ignore_index_that_cannot_be_meant_is_refused(call, ignored, problem):
    with pytest.raises(fm.InputError, match=problem):
        CALLS[call](ignore_index=ignored)


@pytest.mark.parametrize("name", sorted(set(fm.__all__) - WITH_OWN_OPTIONS - WITHOUT_ROWS))
def test_each_function_takes_them_all(name):
    function = getattr(fm, name)
    assert inspect.isclass(function) or set(Options._fields) <= set(inspect.signature(function).parameters)


def test_the_overloads_know_them_all():
    assert tuple(UsualOptions.__annotations__) == Options._fields
