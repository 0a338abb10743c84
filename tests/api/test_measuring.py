import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import fastmetrics as fm
from fastmetrics.results.attributes import STANDARD
from tests.oracles import exact as oracle
from tests.strategies import cases


def close(expected):
    return approx(float(expected), rel=1e-12, abs=1e-14, nan_ok=True)


def assert_evaluation(result, case, threshold):
    rows = case.rows
    assert result.roc_auc == close(oracle.roc_auc(rows))
    assert result.average_precision == close(oracle.average_precision(rows))
    assert result.gini == close(2 * oracle.roc_auc(rows) - 1)
    assert result.ks == close(oracle.ks(rows))
    assert tuple(result.confusion) == oracle.cells(rows, case.sign * threshold)
    assert isinstance(result.n_pos, int if case.weights is None else float)
    points = oracle.curve(rows)
    for cutpoint, name in ((result.best_youden, "youden"), (result.best_f1, "f1")):
        value, ties = oracle.best(points, name)
        assert cutpoint.value == close(value)
        assert [case.sign * tie for tie in cutpoint.ties] == ties
        assert tuple(cutpoint.confusion) == oracle.cells(rows, ties[0])


@given(cases())
def test_areas(route, case):
    auc = fm.roc_auc(case.labels, case.scores, **case.options)
    assert auc == float(oracle.roc_auc(case.rows))
    assert auc == fm.roc_auc(case.labels, case.scores, pos_label=1, **case.options)  # never by a shortcut's checks
    assert fm.average_precision(case.labels, case.scores, **case.options) == close(oracle.average_precision(case.rows))


@given(cases(both_classes=False))
def test_evaluate(route, case):
    threshold = case.scores[-1].item()
    with warnings.catch_warnings(action="ignore", category=fm.UndefinedMetricWarning):
        assert_evaluation(fm.evaluate(case.labels, case.scores, threshold, **case.options), case, threshold)


@given(cases())
def test_curve(route, case):
    curve, points = fm.curve(case.labels, case.scores, **case.options), oracle.curve(case.rows)
    assert [case.sign * level for level in curve.thresholds.tolist()] == [level for level, _ in points]
    assert list(zip(curve.tp, curve.fp, curve.tn, curve.fn)) == [table for _, table in points]
    assert curve.tp.dtype == (np.int64 if case.weights is None else np.float64)
    assert curve.roc_auc == close(oracle.roc_auc(case.rows))
    assert curve.average_precision == close(oracle.average_precision(case.rows))
    assert curve.ks == close(oracle.ks(case.rows))
    expected = [oracle.metrics(*table) for _, table in points]
    for name in STANDARD:
        assert getattr(curve, name).tolist() == [close(values[name]) for values in expected], name


@given(cases())
def test_a_reported_threshold_reproduces_its_counts(route, case):
    curve = fm.curve(case.labels, case.scores, **case.options)
    for threshold in curve.thresholds[::3]:
        expected = oracle.cells(case.rows, case.sign * threshold.item())
        assert tuple(curve.at(threshold)) == expected
        assert tuple(fm.confusion_matrix(case.labels, case.scores, threshold, **case.options)) == expected


@given(cases(dtypes=("i8", "u8", "i4", "f8")), st.floats(allow_nan=False) | st.sampled_from([0.5, 2.5, -0.5]))
def test_any_threshold(case, threshold):
    expected = oracle.cells(case.rows, case.sign * threshold)
    assert tuple(fm.confusion_matrix(case.labels, case.scores, threshold, **case.options)) == expected
    assert tuple(fm.evaluate(case.labels, case.scores, threshold, **case.options).confusion) == expected
    assert tuple(fm.curve(case.labels, case.scores, **case.options).at(threshold)) == expected


@pytest.mark.parametrize("name", STANDARD)
@given(case=cases(dtypes=("f8",)), floor=st.sampled_from([0, 50, 80]))
def test_best(name, case, floor):
    curve = fm.curve(case.labels, case.scores, **case.options)

    def allowed(values):
        return values["specificity"] >= Fraction(floor, 100) and values["fnr"] <= Fraction(9, 10)

    value, ties = oracle.best(oracle.curve(case.rows), name, STANDARD[name].sign, allowed)
    limits = {"at_least": {"tnr": floor / 100}, "at_most": {"fnr": 0.9}}
    if value is None:
        with pytest.raises(fm.InputError, match="No threshold"):
            curve.best(name, **limits)
    else:
        found = curve.best(name, **limits)
        assert (found.value, [case.sign * tie for tie in found.ties]) == (close(value), ties)
