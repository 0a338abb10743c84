import dataclasses
import math
import pickle

import numpy as np
import pytest
from pytest import approx

import fastmetrics as fm
from fastmetrics.results.attributes import STANDARD, ThresholdMetrics
from tests.strategies import sample

LABELS, SCORES = sample(60)


@pytest.mark.parametrize("make", [fm.evaluate, fm.curve, fm.confusion_matrix, lambda *rows: fm.curve(*rows).best()])
def test_results_are_frozen_picklable_and_readable(make):
    result = make(LABELS, SCORES)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert "<table>" in result._repr_html_()
    assert len(str(result).splitlines()) > 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.threshold = 1


def test_a_curve_cannot_be_written_to():
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(fm.curve(LABELS, SCORES))).tp[0] = 9


def test_every_name_is_a_typed_attribute():
    names = {name for metric in STANDARD.values() for name in (metric.name, *metric.aliases)}
    names -= {"dice", "tar", "far", "frr"}  # which `result[name]` gives, lest every printout and `to_dict` grow
    assert set(ThresholdMetrics.__annotations__) == names
    assert set(fm.Confusion(tp=1, fp=2, tn=3, fn=4).to_dict()) == names | {"tp", "fp", "tn", "fn", "n_omitted"}
    curve = fm.curve(LABELS, SCORES)
    assert all(hasattr(curve, name) for name in (*names, "roc_auc", "auprc", "ks", "gini", "brier", "log_loss"))
    assert names < set(fm.evaluate(LABELS, SCORES).to_dict())


def test_a_published_table():
    table = fm.Confusion(tp=20, fp=180, tn=1820, fn=10)
    assert tuple(table) == (20, 180, 1820, 10)
    assert (table.recall, table.specificity, table.precision) == (2 / 3, 0.91, 0.1)
    lines = [line.split()[-3:] for line in str(table).splitlines()[2:5]]
    assert lines == [["20", "10", "30"], ["180", "1,820", "2,000"], ["200", "1,830", "2,030"]]
    with pytest.raises(fm.InputError, match="fn is -1"):
        fm.Confusion(tp=1, fp=1, tn=1, fn=-1)


def test_table():
    table = fm.curve([1, 0, 1], [0.9, 0.5, 0.2]).table([1, 0.5], ["precision", "tnr"])
    assert table.to_pylist() == [
        {"threshold": 1, "tp": 0, "fp": 0, "tn": 1, "fn": 2, "precision": 0, "tnr": 1},
        {"threshold": 0.5, "tp": 1, "fp": 1, "tn": 0, "fn": 1, "precision": 0.5, "tnr": 0},
    ]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda curve: curve.best("sensitivty"), "Did you mean 'sensitivity'"),
        (lambda curve: curve.table(metrics="roc_auc"), "over all thresholds"),
        (lambda curve: curve.table([0.5, np.nan]), "NaN"),
        (lambda curve: curve.partial_auc(), "one of"),
        (lambda curve: curve.partial_auc(specificity=(1, 0.9)), "low < high"),
        (lambda curve: curve.partial_auc(specificity=(90, 100)), r"\[0, 1\]"),
        (lambda curve: curve.brier, r"\[0, 1\]"),
        (lambda curve: curve.log_loss, r"\[0, 1\]"),
    ],
)
def test_bad_questions(ask, message):
    with pytest.raises(fm.InputError, match=message):
        ask(fm.curve(LABELS, SCORES * 3))


@pytest.mark.parametrize(
    ("function", "labels", "value", "empty"),
    [
        (fm.roc_auc, [1, 1], 0.5, "no negative rows"),
        (fm.roc_auc, [0, 0], 0.5, "no positive rows"),
        (fm.average_precision, [0, 0], 0, "no positive rows"),
        (fm.precision, [0, 1], 0, "no row is predicted positive"),
        (fm.f1, [0, 0], 0, "no row is positive or predicted"),
        (lambda *rows, **options: fm.confusion_matrix(*rows, **options).mcc, [0, 1], 0, "predicted positive"),
        (lambda *rows, **options: fm.confusion_matrix(*rows, **options).kappa, [0, 0], 0, "one class"),
        (lambda *rows, **options: fm.curve(*rows, **options).roc_auc, [1, 1], 0.5, "no negative rows"),
    ],
)
def test_undefined_values(function, labels, value, empty):
    with pytest.warns(fm.UndefinedMetricWarning, match=empty) as caught:
        assert function(labels, [0.1, 0.2]) == value
    assert caught[0].filename == __file__
    assert math.isnan(function(labels, [0.1, 0.2], on_undefined="nan"))
    with pytest.raises(fm.InputError, match=empty):
        function(labels, [0.1, 0.2], on_undefined="raise")


def test_curve_points_and_ratios_are_silent():
    assert fm.curve([1, 0], [2, 1], on_undefined="raise").npv.tolist() == [1, 0]
    assert math.isnan(fm.curve([1, 0], [2, 1], on_undefined="nan").npv[1])
    assert fm.Confusion(tp=1, fp=0, tn=1, fn=0).lr_pos == math.inf
    assert math.isnan(fm.Confusion(tp=0, fp=0, tn=1, fn=1).dor)


def test_youden_index_demo():
    state = np.random.RandomState(42)
    labels, scores = state.randint(0, 2, 50), state.rand(50)
    table, *_ = fm.youden_index(labels, scores, 1, 5)
    published = [0.05, 0.540, 0.543, 0.500, 0.926, 0.087, 0.013, 0.685, 27, 23, 46, 4, 25, 21, 2, 2]
    assert table.iloc[1].tolist() == approx(published, abs=5e-4)
    assert fm.youden_index(1 - labels, scores, pos_label=0)[0].equals(table)
    assert fm.youden_index([0, 1], [0.1, 0.2])[0]["F1"].iloc[-1] == 0
    with pytest.raises(fm.InputError, match="hundredths"):
        fm.youden_index(labels, scores, step=0.05)
