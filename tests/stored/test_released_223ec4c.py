"""What users stored with commit 223ec4c opens whole and keeps working. Only public names are used here."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression

import fastmetrics as fm
from tests.oracles import exact as oracle

FOLDER = Path(__file__).parent / "released-223ec4c"
FIELDS = json.loads((FOLDER / "fields.json").read_text())
ROWS = {name: np.array(values) for name, values in json.loads((FOLDER / "rows.json").read_text()).items()}
LABELS, SCORES, LOGITS, WEIGHTS = ROWS["labels"], ROWS["scores"], ROWS["logits"], ROWS["weights"]
STORED = 48  # the rows that the accumulators and the torch metrics hold
AUCS, COVARIANCE = oracle.delong(LABELS, [SCORES, ROWS["rival"]])


def load(name):
    """As stored, and then through a pickle of today."""
    return pickle.loads(pickle.dumps(pickle.loads((FOLDER / f"{name}.pickle").read_bytes())))


def cells_at(threshold, scores=SCORES):
    return oracle.cells(oracle.rows_of(LABELS, scores), threshold)


def assert_holds(found, stored):
    """A later release may add fields."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value)
    elif isinstance(stored, list):
        for found_item, stored_item in zip(found, stored, strict=True):
            assert_holds(found_item, stored_item)
    else:
        assert found == pytest.approx(stored, nan_ok=True)


@pytest.mark.parametrize("name", FIELDS)
def test_a_result_keeps_every_field_and_prints(name):
    result = load(name)
    assert_holds(json.loads(json.dumps(result.to_dict())), FIELDS[name])
    assert repr(result)
    assert "<table" in result._repr_html_()


def test_evaluations_and_tables():
    result = load("evaluation")
    assert (result.roc_auc, result["brier"]) == pytest.approx((AUCS[0], peer.brier_score_loss(LABELS, SCORES)))
    assert result["length"] == pytest.approx(math.hypot(*cells_at(0.4)))
    assert tuple(result.confusion) == tuple(load("confusion")) == cells_at(0.4)
    assert tuple(load("evaluation-logits").confusion) == cells_at(0.5, LOGITS)
    cutpoint = load("cutpoint")
    value, thresholds = oracle.best(oracle.curve(oracle.rows_of(LABELS, SCORES)), "youden")
    assert (cutpoint.value, cutpoint.threshold) == pytest.approx((float(value), thresholds[0]))
    assert load("cutpoint-interval").threshold == thresholds[0]


@pytest.mark.parametrize(
    ("name", "scores", "weights"),
    [("curve", SCORES, None), ("curve-weighted", SCORES, WEIGHTS), ("curve-logits", LOGITS, None)],
)
def test_curve(name, scores, weights):
    curve = load(name)
    assert curve.roc_auc == pytest.approx(peer.roc_auc_score(LABELS, scores, sample_weight=weights))
    assert tuple(curve.at(0.3)) == oracle.cells(oracle.rows_of(LABELS, scores, weights), 0.3)
    if scores is SCORES:
        assert curve.log_loss == pytest.approx(peer.log_loss(LABELS, scores, sample_weight=weights))
        assert sum(curve.calibration(4)["count"].to_pylist()) == (len(LABELS) if weights is None else weights.sum())


def test_intervals_and_comparisons():
    interval = load("interval")
    assert (interval.low, interval.high) == pytest.approx(stats.norm.interval(0.9, AUCS[0], COVARIANCE[0, 0] ** 0.5))
    contrast = np.array([1, -1])
    p_value = 2 * stats.norm.sf(abs(contrast @ AUCS) / (contrast @ COVARIANCE @ contrast) ** 0.5)
    for test in (load("difference"), load("omnibus"), load("comparison").pair("second", "first")):
        assert test.p_value == pytest.approx(p_value)

    in_groups = [ROWS["groups"] == group for group in (0, 1)]
    first, second = (oracle.delong(LABELS[rows], [SCORES[rows], ROWS["rival"][rows]])[0] for rows in in_groups)
    assert load("comparison-slices").pair("first", "second", by=1).difference == pytest.approx(contrast @ second)
    assert load("comparison-groups").pair(0, 1).difference == pytest.approx(first[0] - second[0])


def test_calibration_benchmark_and_shown_tables():
    assert load("calibration").oe_ratio.estimate == pytest.approx(LABELS.sum() / SCORES.sum())
    assert load("benchmark").omnibus.p_value == pytest.approx(stats.friedmanchisquare(*ROWS["figures"].T).pvalue)
    assert f"{peer.recall_score(LABELS, SCORES >= 0.4):.2f}" in str(load("shown"))
    for shown in (load("shown-summary"), fm.show(load("summary"))):
        assert f"{AUCS[0]:.3f}" in str(shown)


def test_custom_metrics():
    values = fm.measure(LABELS, SCORES, load("custom-metrics"))
    assert list(values.values()) == pytest.approx([math.hypot(*cells_at(threshold)) for threshold in (0.5, 0.3)])


def accumulator_from(form, kind):
    if form == "pickle":
        return load("accumulators")[kind]
    if form == "file":
        return fm.Accumulator.load(FOLDER / f"accumulator-{kind}.fm")
    accumulator = fm.Accumulator()
    accumulator.load_state_dict(load("accumulator-states")[kind])
    return accumulator


ACCUMULATORS = ["empty", "rows", "weighted", "bins", "logits", "logits-bins", "logits-lower"]


@pytest.mark.parametrize(
    ("form", "kind"),
    [(form, kind) for form in ("pickle", "state") for kind in ACCUMULATORS]
    + [("file", "logits"), ("file", "logits-bins")],
)
def test_accumulator(form, kind):
    accumulator = accumulator_from(form, kind)
    scores = LOGITS if kind.startswith("logits") else SCORES
    weights = WEIGHTS if kind == "weighted" else np.ones(len(LABELS))
    sign = -1 if kind == "logits-lower" else 1
    rest = slice(0 if kind == "empty" else STORED, None)
    accumulator.update(LABELS[rest], sign * scores[rest], weights[rest] if kind == "weighted" else None)
    assert accumulator.compute().roc_auc == pytest.approx(peer.roc_auc_score(LABELS, scores, sample_weight=weights))
    expected = oracle.cells(oracle.rows_of(LABELS, scores, weights), 0.3)
    assert tuple(accumulator.compute(sign * 0.3).confusion) == expected


ADAPTERS = {
    "ranks": lambda risk: peer.roc_auc_score(LABELS, risk),
    "default": lambda risk: peer.f1_score(LABELS, risk >= 0.5),
    "half": lambda risk: peer.f1_score(LABELS, risk >= 0.5),
    "written": lambda risk: peer.f1_score(LABELS, risk >= 0.3),
    "logits": lambda risk: peer.f1_score(LABELS, risk >= 0.5),
    "logits-written": lambda risk: peer.f1_score(LABELS, risk >= 0.3),
    "logits-loss": lambda risk: peer.log_loss(LABELS, risk),
    "custom": lambda risk: math.hypot(*cells_at(0.3, risk)),
}


@pytest.mark.parametrize("kind", [*ADAPTERS, "predict"])
def test_scorer(kind):
    features = LOGITS[:, None]
    model = LogisticRegression().fit(features, LABELS)
    expected = ADAPTERS.get(kind, ADAPTERS["default"])(model.predict_proba(features)[:, 1])
    assert abs(load("scorer")[kind](model, features, LABELS)) == pytest.approx(expected)


@pytest.mark.parametrize("host", ["xgboost", "lightgbm"])
def test_boosting_metrics(host):
    def value(kind, scores):
        found = stored[kind](LABELS, scores)
        return found[1] if host == "lightgbm" else found

    stored = load(host)
    for kind, expected in ADAPTERS.items():
        scores = LOGITS if kind.startswith("logits") else expit(LOGITS)
        assert value(kind, scores) == pytest.approx(expected(expit(LOGITS))), kind
    assert value("half", LOGITS) == pytest.approx(peer.f1_score(LABELS, LOGITS >= 0.5))
    with pytest.raises(fm.InputError, match="needs a threshold"):
        value("default", LOGITS)


def test_lightgbm_metrics_of_queries():
    stored = load("lightgbm")
    by_query = [peer.roc_auc_score(*rows) for rows in zip(LABELS.reshape(2, -1), SCORES.reshape(2, -1))]
    assert stored["per-query"](LABELS, SCORES, None, [40, 40])[1] == pytest.approx(np.mean(by_query))
    assert stored["pooled"](LABELS, SCORES, None, [40, 40])[1] == pytest.approx(AUCS[0])


TORCH_TASKS = {
    "binary": ("BinaryMetrics", [["roc_auc", "f1"]], LOGITS, LABELS),
    "scalar": ("ScalarMetric", ["f1"], LOGITS, LABELS),
    "multilabel": ("MultilabelMetrics", [3, ["roc_auc", "f1"]], ROWS["tag_logits"], ROWS["tags"]),
    "multiclass": ("MulticlassMetrics", [3, ["roc_auc", "f1"]], ROWS["class_logits"], ROWS["classes"]),
}


def torch_metric_from(form, task, kind, max_bins, **options):
    import torch

    from fastmetrics.integrations import torch as torch_metrics

    if form == "pickle":
        return load(f"torch-{task}")[kind, max_bins]
    name, arguments, *_ = TORCH_TASKS[task]
    metric = getattr(torch_metrics, name)(*arguments, max_bins=max_bins, **options)
    metric.persistent(True)
    metric.load_state_dict(torch.load(FOLDER / f"torch-{task}-states.pt", weights_only=True)[kind, max_bins])
    return metric


@pytest.mark.filterwarnings("ignore:.*was called before the ``update``")  # torchmetrics stores no count of updates
@pytest.mark.parametrize("form", ["pickle", "state dict"])
@pytest.mark.parametrize("max_bins", [None, 256])
@pytest.mark.parametrize("kind", ["plain", "logits", "as they are"])
@pytest.mark.parametrize("task", TORCH_TASKS)
def test_torch_metric(task, kind, max_bins, form):
    pytest.importorskip("torchmetrics")
    *_, logits, labels = TORCH_TASKS[task]
    has_classes = task == "multiclass"
    probabilities = softmax(logits, axis=1) if has_classes else expit(logits)
    preds, target, scores, counts, options = logits, labels.copy(), probabilities, np.ones(len(labels), bool), {}
    if kind == "plain":
        preds = probabilities
    elif kind == "logits":
        options = {"from_logits": True, "ignore_index": -100}
        counts = ~ROWS["ignored"]
        target[~counts] = -100
    else:
        kind, options = ("raw", {"from_logits": False}) if has_classes else ("half", {"threshold": 0.5})
        scores = logits
    truth = np.eye(3)[labels] if has_classes else labels
    calls = np.eye(3)[scores.argmax(axis=1)] if has_classes else scores >= 0.5

    def assert_of_rows(found, stop):
        rows = np.flatnonzero(counts[:stop])
        found = found if isinstance(found, dict) else {"f1": found}
        f1 = peer.f1_score(truth[rows], calls[rows], average="macro" if truth.ndim == 2 else "binary")
        assert found["f1"].item() == pytest.approx(f1)
        if task != "scalar":
            slack = 2e-3 if has_classes else 1e-12  # the last digit of a softmax decides whether equal rows tie
            assert found["roc_auc"].item() == pytest.approx(peer.roc_auc_score(truth[rows], scores[rows]), abs=slack)

    metric = torch_metric_from(form, task, kind, max_bins, **options)
    assert_of_rows(metric.compute(), STORED)
    metric.update(preds[STORED:], target[STORED:])
    assert_of_rows(metric.compute(), None)


@pytest.mark.filterwarnings("ignore:.*was called before the ``update``")
@pytest.mark.parametrize("form", ["pickle", "state dict"])
@pytest.mark.parametrize("max_bins", [None, 256])
@pytest.mark.parametrize("task", TORCH_TASKS)
def test_a_torch_metric_of_unstated_logits_opens_and_is_refused(task, max_bins, form):
    pytest.importorskip("torchmetrics")
    metric = torch_metric_from(form, task, "unstated", max_bins)
    with pytest.raises(fm.InputError, match="from_logits=True"):
        metric.compute()
